"""Published attacks, written from their descriptions and not from their authors' code.

All but `nk_svm` follow the outline of each method and were not checked line by line against the papers, so take every
constant as a choice made here. Each module says how it departs from its paper. None builds anything of size n × n. All
but `ji` visit every walk of two steps, and refuse a graph with more than two billion: one node of degree 45,000 has
that many. To set an attack's parameters, pass `functools.partial(nk_svm.match, group_size=100)` as `attack=`.
"""
