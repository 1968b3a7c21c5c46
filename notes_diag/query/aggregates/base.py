"""What an aggregate is, and the two ways in which they keep their numbers. Groups are numbered from 0."""

import operator
import sys
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any, Self

from notes_diag.query.table import Array, Records
from notes_diag.records.row import Row

NEVER = 2**63 - 1
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "minimum": min,
    "maximum": max,
    "bitwise_or": operator.or_,
}


def is_many(count: int) -> bool:
    """Whether numpy pays for this many numbers. Loading it takes as long as a small query."""
    return count > (40 if "numpy" in sys.modules else 20_000)


class Aggregate:
    """`add_many` only saves time, and may be left out. One that has no `arrays` must give its `weight`."""

    def grow(self, groups: int) -> None:
        """Make room for this many groups in all."""

    def add(self, group: int, row: Row) -> None:
        raise NotImplementedError

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        for group, number in zip(groups.tolist(), rows.tolist(), strict=True):
            self.add(group, table.row(number))

    def merge(self, other: Self, groups: Sequence[int]) -> None:
        """The other's group n goes into `groups[n]`, or nowhere if that is -1."""
        raise NotImplementedError

    def of(self, group: int) -> Any:
        raise NotImplementedError

    def arrays(self) -> "list[array[Any]]":
        """All that it holds, for the index to store, and to fill again."""
        raise NotImplementedError

    def weight(self) -> int:
        """In bytes."""
        return sum(len(each) * each.itemsize for each in self.arrays())


class Fold(Aggregate):
    """One number for each group, combined by the numpy function of this name."""

    def __init__(self, operation: str, start: float) -> None:
        self._operation, self.start = operation, start
        self.numbers: array[Any] = array("d" if isinstance(start, float) else "q")

    def grow(self, groups: int) -> None:
        self.numbers.extend(array(self.numbers.typecode, [self.start]) * (groups - len(self.numbers)))

    def put(self, group: int, value: float) -> None:
        self.numbers[group] = _OPERATIONS[self._operation](self.numbers[group], value)

    def put_many(self, groups: Array, values: Array) -> None:
        import numpy as np

        if len(groups):
            getattr(np, self._operation).at(self.view(), groups, values)

    def view(self) -> Array:
        import numpy as np

        return np.frombuffer(self.numbers, np.float64 if isinstance(self.start, float) else np.int64)

    def shifted(self, by: int) -> "Fold":
        """The same with `by` added to every number that was put."""
        if not by:
            return self
        moved = Fold(self._operation, self.start)
        if is_many(len(self.numbers)):
            numbers = self.view()
            moved.numbers.frombytes((numbers + by * (numbers != self.start)).tobytes())
        else:
            moved.numbers.extend([each if each == self.start else each + by for each in self.numbers])
        return moved

    def merge(self, other: "Fold", groups: Sequence[int]) -> None:
        if is_many(len(groups)):
            import numpy as np

            kept = (targets := np.asarray(groups)) >= 0
            self.put_many(targets[kept], other.view()[kept])
            return
        for group, value in zip(groups, other.numbers, strict=True):
            if group >= 0 and value != self.start:
                self.put(group, value)

    def of(self, group: int) -> Any:
        return self.numbers[group]

    def arrays(self) -> "list[array[Any]]":
        return [self.numbers]


class Frequencies(Aggregate):
    """For each group, how often each of some codes occurs."""

    code_bits = 32

    def __init__(self) -> None:
        self._pairs, self._counts = array("q"), array("q")  # a pair is a group above a code
        self._sorted = 0  # this many are in order, each pair once

    def put(self, group: int, code: int, count: int = 1) -> None:
        self._pairs.append(group << self.code_bits | code)
        self._counts.append(count)
        self._tidy_if_due()

    def put_many(self, groups: Array, codes: Array, counts: Array | None = None) -> None:
        import numpy as np

        pairs = groups << self.code_bits | codes
        if counts is None:
            pairs, counts = np.unique(pairs, return_counts=True)
        self._pairs.frombytes(pairs.tobytes())
        self._counts.frombytes(counts.tobytes())
        self._tidy_if_due()

    def merge(self, other: "Frequencies", groups: Sequence[int]) -> None:
        low = (1 << self.code_bits) - 1
        if is_many(len(other._pairs)):
            import numpy as np

            pairs = np.frombuffer(other._pairs, np.int64)
            kept = (targets := np.asarray(groups).take(pairs >> self.code_bits)) >= 0
            self.put_many(targets[kept], pairs[kept] & low, np.frombuffer(other._counts, np.int64)[kept])
            return
        for pair, count in zip(other._pairs, other._counts, strict=True):
            if (group := groups[pair >> self.code_bits]) >= 0:
                self.put(int(group), pair & low, count)

    def of(self, group: int) -> list[tuple[int, int]]:
        """Each code with its count, in the codes' order."""
        self._tidy()
        base = group << self.code_bits
        start, stop = (bisect_left(self._pairs, each) for each in (base, base + (1 << self.code_bits)))
        return [
            (pair - base, n)
            for pair, n in zip(self._pairs[start:stop], self._counts[start:stop], strict=True)
        ]

    def arrays(self) -> "list[array[Any]]":
        self._tidy()
        return [self._pairs, self._counts]

    def weight(self) -> int:
        return 16 * len(self._pairs)

    def _tidy_if_due(self) -> None:
        if len(self._pairs) > self._sorted * 3 // 2 + 30_000:
            self._tidy()

    def _tidy(self) -> None:
        if self._sorted == len(self._pairs):
            return
        if is_many(len(self._pairs)):
            import numpy as np

            pairs = np.frombuffer(self._pairs, np.int64)
            order = pairs.argsort(kind="stable")
            pairs = pairs.take(order)
            firsts = np.flatnonzero(np.append(True, pairs[1:] != pairs[:-1]))
            counts = np.add.reduceat(np.frombuffer(self._counts, np.int64).take(order), firsts)
            self._pairs, self._counts = array("q", pairs.take(firsts).tobytes()), array("q", counts.tobytes())
        else:
            sums: dict[int, int] = {}
            for pair, count in sorted(zip(self._pairs, self._counts, strict=True)):
                sums[pair] = sums.get(pair, 0) + count
            self._pairs, self._counts = array("q", sums), array("q", sums.values())
        self._sorted = len(self._pairs)
