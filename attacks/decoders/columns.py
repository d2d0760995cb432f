"""The fields of some observations. A column is put together only when it is asked for, as most may be rare."""

from collections.abc import Iterator, Mapping, Sequence

Atom = bytes | int | float | None

ALWAYS_KEPT = 256
RARE = 64
"""Beyond the fields that are always kept, one that fewer than 1 in so many observations have is rare."""


class Columns(Mapping[str, Sequence[Atom]]):
    """For each field its value in each observation, None where it is absent."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.texts: list[Sequence[bytes]] = []
        """For each thing observed, all of it as one text in each observation."""
        self._present: dict[str, int] = {}
        self._cells: dict[str, dict[int, Atom]] = {}
        self._lists: dict[str, dict[int, Sequence[Atom]]] = {}
        self._names: dict[str, list[str]] = {}
        self._places: dict[str, tuple[str, int]] = {}
        self._built: dict[str, Sequence[Atom]] = {}

    def put_column(self, name: str, values: Sequence[Atom]) -> None:
        self._built[name], self._present[name] = values, self.size

    def put(self, name: str, row: int, value: Atom) -> None:
        self._cells.setdefault(name, {})[row] = value
        self._present[name] = self._present.get(name, 0) + 1

    def put_list(self, group: str, row: int, values: Sequence[Atom], names: Iterator[str]) -> None:
        """Many fields at once. `names` goes on from the `width` that the group has so far."""
        self._lists.setdefault(group, {})[row] = values
        known = self._names.setdefault(group, [])
        for index, name in zip(range(len(known), len(values)), names, strict=False):
            known.append(name)
            self._places[name] = group, index
            self._present.setdefault(name, 0)

    def width(self, group: str) -> int:
        return len(self._names.get(group, ()))

    def common(self) -> list[str]:
        """The fields that are not rare, in the order in which they were met."""
        present = dict(self._present)
        for group, rows in self._lists.items():
            lengths = sorted(map(len, rows.values()), reverse=True)
            usual = lengths[self.size // RARE] if self.size // RARE < len(lengths) else 0
            present |= dict.fromkeys(self._names[group][:usual], self.size)
        return [name for at, name in enumerate(present) if at < ALWAYS_KEPT or present[name] * RARE >= self.size]

    def text(self, row: int) -> bytes:
        return b"\n".join([texts[row] for texts in self.texts])

    def __getitem__(self, name: str) -> Sequence[Atom]:
        if name not in self._built:
            if name not in self._present:
                raise KeyError(name)
            column: list[Atom] = [None] * self.size
            if name in self._places:
                group, index = self._places[name]
                for row, values in self._lists[group].items():
                    if index < len(values):
                        column[row] = values[index]
            for row, value in self._cells.get(name, {}).items():
                column[row] = value
            self._built[name] = column
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._present)

    def __len__(self) -> int:
        return len(self._present)
