"""What the names in a header say: which columns hold an edge's ends, and whether these are of two kinds."""

from collections.abc import Iterable, Sequence

from pytest_leakage.tables import Table, words

Ends = tuple[int, int]

# The words by which a header's two names differ: `from_id`, `to_id`; `user1`, `user2`.
SURE_PAIRS = [
    ("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest"), ("src", "tgt"),
    ("from", "to"), ("origin", "destination"), ("sender", "receiver"), ("sender", "recipient"),
    ("caller", "callee"), ("follower", "followee"), ("follower", "followed"), ("citing", "cited"),
    ("ego", "alter"), ("user", "friend"), ("parent", "child"), ("left", "right"), ("start", "end"),
    ("payer", "payee"),
]  # fmt: skip
PAIRS_OF_ONE_KIND = [
    ("sender", "receiver"), ("sender", "recipient"), ("caller", "callee"), ("follower", "followee"),
    ("citing", "cited"), ("ego", "alter"), ("user", "friend"), ("1", "2"),
]  # fmt: skip
"""Unlike `source,target`, these are not written above users and items."""
_COUNTED_PAIRS = [("1", "2"), ("a", "b"), ("u", "v"), ("i", "j")]
_EDGE_WORDS = {"weight", "value", "count", "rating", "score", "sign", "time", "timestamp", "date", "type", "amount"}
_THINGS = {"item", "movie", "product", "book", "song", "track", "artist", "venue", "place", "group", "page"}
_ID_WORDS = {"id", "node", "vertex", "key"}
_NODE_WORDS = {"name", "label", "user", "person", "customer", "member", "age", "sex", "gender", "who", "whom"}
_VOCABULARY = _EDGE_WORDS | _THINGS | _ID_WORDS | _NODE_WORDS


def is_header(names: list[str]) -> bool | None:
    """Whether these cells name the columns of an edge list or a node table; None if they may be data too."""
    if named_ends(names, SURE_PAIRS):
        return True
    known = sum(bool(words(name)) and _VOCABULARY.issuperset(words(name)) for name in names[:100])
    return None if known > 1 or names_ids(names[0]) or named_ends(names, _COUNTED_PAIRS) else False


def named_ends(names: Sequence[str], pairs: Sequence[tuple[str, str]] = (*SURE_PAIRS, *_COUNTED_PAIRS)) -> Ends | None:
    """The positions of the two names that say they are an edge's ends."""
    position = {tuple(words(name)): at for at, name in enumerate(names[:100])}
    for first, second in pairs:
        for name, at in position.items():
            other = tuple(second if word == first else word for word in name)
            # A bare `a,b` or `1,2` is an edge, and `start_time` is no node.
            bare = len(name) == 1 and first in ("1", "a")
            if other != name and other in position and not bare and not _EDGE_WORDS.intersection(name):
                return at, position[other]
    return None


def chosen_ends(table: Table, columns: Sequence[str | int]) -> Ends:
    ends = [] if isinstance(columns, str) else [table.find(column, "columns=") for column in columns]
    if len(ends) != 2 or ends[0] == ends[1]:
        raise table.error("columns= takes two different columns, those that hold an edge's ends.")
    return ends[0], ends[1]


def names_ids(name: str) -> bool:
    """Whether this is what a node table calls its ids: `Id`, `node`, `node_id`."""
    return bool(words(name)) and _ID_WORDS.issuperset(words(name))


def describes_edge(name: str) -> bool:
    return not _EDGE_WORDS.isdisjoint(words(name))


def names_ratings(names: Iterable[str]) -> bool:
    return any(word in ("rating", "stars") for name in names for word in words(name))


def names_people_and_things(names: Sequence[str]) -> bool:
    """Under `user_id,movie_id`, user 1 is not movie 1."""
    return sum(_THINGS.isdisjoint(words(name)) for name in names) == 1
