"""The groups of a summary and their aggregates, in bounded memory."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain, compress, islice, repeat
from sys import getsizeof
from typing import Any, cast

from notes_diag.query.aggregates import ALWAYS_KEPT
from notes_diag.query.aggregates.base import NEVER, Fold, Frequencies, is_many
from notes_diag.query.aggregates.stats import Stats
from notes_diag.query.grouping import Grouping, Key
from notes_diag.query.table import Array
from notes_diag.records.record import Record
from notes_diag.records.row import Row

MAX_BYTES = 14 << 20
DROPPED: Key = ()  # where the groups go that there was no room for, so that totals stay exact
_KEY_BYTES, _EXAMPLE_BYTES = 150, 450  # what Python spends on each, apart from its text
_MOST_EXAMPLES = 3000

# A record's place is its file's rank above its offset, and its line that rank above its line's number.
RANK_BITS = 42


class Tally:
    """Records without a key are in it too, under a key that holds None."""

    def __init__(self, grouping: Grouping, pinned: Container[Key] = ()) -> None:
        self.grouping = grouping
        self.pinned = pinned  # never dropped
        self.approximate = False  # groups were dropped, so counts are lower bounds
        self.origins: dict[Any, Any] = {}  # the source's note of what each rank stands for
        self._empty()

    def _empty(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.aggregates = {name: make() for name, make in ALWAYS_KEPT.items()}
        if self.grouping.measured:
            self.aggregates["stats"] = Stats(self.grouping.measured)
        self.aggregates |= {each.name: each.make() for each in self.grouping.collected}
        # Where each group's first record is. That record is its example.
        self.places, self.lines = Fold("minimum", NEVER), Fold("minimum", NEVER)
        self.files = Frequencies()  # by rank
        self.examples: dict[int, Record] = {}  # by place; a source can fetch those that are missing
        self._key_bytes = self._example_bytes = 0

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def counts(self) -> Sequence[int]:
        return self.aggregates["count"].arrays()[0]

    @property
    def total(self) -> int:
        return sum(self.counts)

    @property
    def weight(self) -> int:
        parts = (*self.aggregates.values(), self.places, self.lines, self.files)
        return (
            self._key_bytes
            + self._example_bytes
            + _EXAMPLE_BYTES * len(self.origins)
            + sum(part.weight() for part in parts)
        )

    def get(self, name: str, key: Key) -> Any:
        """One aggregate of one group; None if there is no such group."""
        return self.aggregates[name].of(self.numbers[key]) if key in self.numbers else None

    def in_order(self) -> list[tuple[int, Key]]:
        """The groups by their first records. Their numbers depend on how the scan was divided."""
        keys = list(self.numbers)
        return [
            (n, keys[n]) for n in sorted(range(len(keys)), key=self.places.numbers.__getitem__) if keys[n]
        ]

    def number(self, keys: Iterable[Key]) -> list[int]:
        """The groups' numbers. Those that are new are made."""
        keys, numbers = list(keys), self.numbers
        found = list(map(numbers.get, keys, repeat(-1)))
        if -1 in found:
            before = len(numbers)
            found = [numbers.setdefault(key, len(numbers)) for key in keys]
            new = islice(reversed(numbers), len(numbers) - before)
            self._key_bytes += _KEY_BYTES * (len(numbers) - before) + sum(
                map(getsizeof, chain.from_iterable(new))
            )
            for part in (*self.aggregates.values(), self.places, self.lines):
                part.grow(len(numbers))
        return found

    def add(self, row: Row) -> int:
        """Returns the record's group."""
        key = tuple([column.of(row) for column in self.grouping.keys])
        group = self.numbers[key] if key in self.numbers else self.number([key])[0]
        for aggregate in self.aggregates.values():
            aggregate.add(group, row)
        return group

    def keep_example(self, place: int, example: Record) -> None:
        self.examples[place] = example
        self._example_bytes += _EXAMPLE_BYTES + getsizeof(example.text)

    def note_origins(self, origins: dict[int, Any]) -> None:
        """By rank. Only those are kept in which some group has its first record."""
        self.origins |= origins
        if len(self.origins) > len(self) + 2000:
            needed = {place >> RANK_BITS for place in self.places.numbers}
            self.origins = {rank: origin for rank, origin in self.origins.items() if rank in needed}

    def example(self, key: Key) -> Record | None:
        return self.examples.get(self.places.of(self.numbers[key]))

    def merge(
        self,
        other: "Tally",
        groups: Sequence[int] | Array | None = None,
        rank: int | None = None,
        line: int = 0,
    ) -> None:
        """Add the other's group n to `groups[n]`, or leave it out for -1; by default, to that of its key.

        With `rank`, all the other's records are of that file, and its lines count on from `line`.
        """
        groups = self.number(other.numbers) if groups is None else groups
        if many := is_many(len(groups)):
            import numpy as np

            groups = cast(Array, np.asarray(groups))
        for name, aggregate in self.aggregates.items():
            aggregate.merge(other.aggregates[name], groups)
        shift = (rank or 0) << RANK_BITS
        self.places.merge(other.places.shifted(shift), groups)
        self.lines.merge(other.lines.shifted(shift + line), groups)
        if rank is None:
            self.files.merge(other.files, groups)
        elif many:
            self.files.put_many(groups, rank)
        else:
            for group in groups:
                self.files.put(group, rank)
        if other.examples and (rank is None or len(self.examples) < _MOST_EXAMPLES or self._tidy_examples()):
            firsts = self.places.numbers
            for place, group in zip(other.places.numbers, groups, strict=True):
                if place in other.examples and group >= 0 and firsts[group] == place + shift:
                    self.keep_example(place + shift, other.examples[place])
        self.approximate |= other.approximate
        self.origins = self.origins | other.origins if rank is None else self.origins

    def _tidy_examples(self) -> bool:
        """Drop those that an earlier record has replaced, and say whether that made room."""
        examples, self.examples, self._example_bytes = self.examples, {}, 0
        for place in examples.keys() & self.places.numbers:
            self.keep_example(place, examples[place])
        return len(self.examples) < _MOST_EXAMPLES

    def regrouped(self, rekey: Callable[[Key], Key], grouping: Grouping | None = None) -> "Tally":
        joined = Tally(grouping or self.grouping, self.pinned)
        joined.merge(self, joined.number(key and rekey(key) for key in self.numbers))
        return joined

    def as_one(self) -> "Tally":
        """All its records as one group, whose key is empty."""
        one = Tally(self.grouping._replace(keys=(), collected=self.grouping.shown))
        groups = one.number([()]) * len(self)
        for name, aggregate in one.aggregates.items():
            aggregate.merge(self.aggregates[name], groups)
        return one

    def whole(self, name: str) -> Any:
        """One aggregate over all its records."""
        aggregate = Tally(self.grouping).aggregates[name]
        aggregate.grow(1)
        aggregate.merge(self.aggregates[name], [0] * len(self))
        return aggregate.of(0)

    def keep_within_bounds(self) -> None:
        """Past the limit, the half of the groups go that the sort would put last."""
        if self.weight <= MAX_BYTES * (2 if self.pinned else 1):
            return
        import numpy as np

        by: list[Sequence[float]] = [self.counts]
        if (sort := self.grouping.sort) != "count":
            by.append(cast(Stats, self.aggregates["stats"]).standings(sort))
        best_first = np.lexsort(-np.array(by))
        is_pinned = np.fromiter(map(self.pinned.__contains__, self.numbers), bool, len(self))
        loose = best_first[~is_pinned[best_first]]
        if not len(loose):
            return
        stays = np.ones(len(self), bool)
        stays[loose[len(loose) // 2 :]] = False
        kept = Tally(self.grouping, self.pinned)
        kept.number(compress(self.numbers, stays.tolist()))
        kept.merge(self, np.where(stays, stays.cumsum() - 1, kept.number([DROPPED])[0]))
        kept.approximate = True
        vars(self).update(vars(kept))
