"""A `Graph` by its ids, for comparing with what a test wrote down."""


def pairs(graph):
    return [(graph.ids[source], graph.ids[target]) for source, target in graph.edges.tolist()]


def about(graph, node):
    at = graph.ids.index(node)
    return {name: values[at] for name, values in graph.node_attributes.items() if values[at] is not None}
