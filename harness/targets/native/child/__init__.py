"""The process that loads the library.

It imports this folder as a package of its own, so imports here are relative. The rest of the harness would bring
numpy, whose threads and libraries have no place beside the code under test.
"""
