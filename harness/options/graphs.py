"""The options that describe one check of a graph."""

from pytest_leakage.harness import option_kinds as kinds
from pytest_leakage.harness.options.option import Option, Use

SWEEPING = ("sweep", "write_release")
"""Either of these makes a check of a graph a sweep."""

GRAPHS = (
    Option("graph", kinds.PATH, Use.GRAPHS, "Attack this graph, which is about to be published."),
    Option("nodes", kinds.PATH, Use.GRAPHS, "A table with a row for each node of the graph."),
    Option(
        "two_mode",
        kinds.YES_OR_NO,
        Use.GRAPHS,
        "Whether the ends of an edge are two kinds of node, such as users and items, if that is in doubt.",
    ),
    Option(
        "people",
        kinds.PEOPLE,
        Use.GRAPHS,
        "The nodes that count as people: a column that holds ends of edges, or two or more ids.",
    ),
    Option("earlier", kinds.PATHS, Use.GRAPH, "Earlier releases under the same pseudonyms."),
    Option("original", kinds.PATH, Use.GRAPH, "The graph before it was anonymized."),
    Option(
        "original_nodes",
        kinds.PATH,
        Use.GRAPH,
        "A table with a row for each node of the original.",
        needs=("original",),
    ),
    Option(
        "original_columns",
        kinds.COLUMNS,
        Use.GRAPH,
        "The two columns that hold an edge's ends in the original, if they differ.",
        needs=("original",),
    ),
    Option(
        "truth",
        kinds.PATH,
        Use.GRAPH,
        "A file with two columns: each published id, and the original id that it stands for.",
    ),
    Option(
        "complete_truth",
        kinds.SWITCH,
        Use.GRAPH,
        "Vouch that whoever the truth leaves out is in only one of the graphs.",
        needs=("truth",),
    ),
    Option(
        "trust_truth",
        kinds.SWITCH,
        Use.GRAPH,
        "Vouch that the truth belongs to this release, although the release does not bear it out.",
        needs=("original",),
    ),
    Option("attacker", kinds.TEXT, Use.GRAPHS, "Try only this attacker: `blind` or `seeded`."),
    Option("attack", kinds.TEXT, Use.GRAPHS, "Use this matching method in place of the strongest."),
    Option("trials", kinds.whole(1), Use.GRAPHS, "How many times each attacker tries. The worst trial counts."),
    Option("noise", kinds.SHARE, Use.GRAPHS, "The share of the edges that are wrong in the attacker's copy."),
    Option("node_sample", kinds.SHARE, Use.GRAPHS, "The share of the nodes that the attacker's copy has."),
    Option("edge_sample", kinds.SHARE, Use.GRAPHS, "The share of the edges that the attacker's copy has."),
    Option("overlap", kinds.SHARE, Use.GRAPHS, "The share of the people in the attacker's copy who are real."),
    Option(
        "known",
        kinds.KNOWN,
        Use.GRAPHS,
        "The identities that the seeded attacker knows: a share, a count, or a file of pairs.",
    ),
    Option("known_wrong", kinds.SHARE, Use.GRAPHS, "The share of those identities that are mistaken."),
    Option("sweep", kinds.SWITCH, Use.GRAPHS, "Take the graph as the original, and look for a defence that passes."),
    Option(
        "methods", kinds.METHODS, Use.SWEEP, "The defences that a sweep tries. By default it tries all.", needs=SWEEPING
    ),
    Option(
        "write_release",
        kinds.PATH,
        Use.SWEEP,
        "Sweep, and write the release that passed, and its truth, into this folder.",
    ),
)
