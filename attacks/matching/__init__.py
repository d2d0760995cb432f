"""Graph matchers: which published node is which known person?"""
