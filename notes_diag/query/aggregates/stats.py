"""`stats`: exact counts, sums and extremes of a field, and its percentiles within half a percent.

The sketch counts each value rounded to three digits, so it merges exactly, and gives values of three
digits or fewer back as they were. The libraries' sketches take one value per Python call, or bound the
error in rank, which on a long tail is no bound on the value.
"""

import math
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from notes_diag.query.aggregates.base import Aggregate, Fold, Frequencies
from notes_diag.query.columns import Column
from notes_diag.query.quantities import quantity
from notes_diag.query.table import Array, Records
from notes_diag.records.row import Row

_ZERO = 1 << 20  # codes above it are positive values, in the values' order
_LEAST_POWER = -200
_NO_UNIT = 0  # a bare 0 goes with any unit


class Summary(NamedTuple):
    size: int  # how many records had a number
    min: float
    max: float
    sum: float
    p50: float
    p95: float
    p99: float


def _code(value: float) -> int:
    if not value:
        return _ZERO
    digits, _, power = f"{abs(value):.2e}".partition("e")
    size = (int(power) - _LEAST_POWER) * 1000 + int(digits.replace(".", ""))
    return _ZERO + size if value > 0 else _ZERO - size


def _value(code: int) -> float:
    power, digits = divmod(abs(code - _ZERO), 1000)
    return math.copysign(float(f"{digits}e{power + _LEAST_POWER - 2}"), code - _ZERO)


def _unit_code(unit: str) -> int:
    """A unit has at most three characters, all of which Latin-1 has."""
    return int.from_bytes(b"\1" + unit.replace("μ", "µ").encode("latin-1"))


@lru_cache(maxsize=1 << 12)
def _reading(text: str) -> tuple[float, int, int]:
    """The value, its code and its unit's. The code is -1 for what is no number."""
    if not (found := quantity(text)):
        return 0.0, -1, _NO_UNIT
    return found[0], _code(found[0]), _NO_UNIT if found == (0, "") else _unit_code(found[1])


def _plain(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


class Stats(Aggregate):
    def __init__(self, column: Column) -> None:
        self._column = column
        self._folds = Fold("minimum", math.inf), Fold("maximum", -math.inf), Fold("add", 0.0)
        self._sketch, self._units = Frequencies(), Frequencies()
        self.present = Fold("add", 0)  # records that have the field, as a number or not

    def _parts(self) -> tuple[Any, ...]:
        return *self._folds, self._sketch, self._units, self.present

    def grow(self, groups: int) -> None:
        for part in self._parts():
            part.grow(groups)

    def add(self, group: int, row: Row) -> None:
        if (text := self._column.of(row)) is None:
            return
        self.present.put(group, 1)
        value, code, unit = _reading(text)
        if code >= 0:
            for fold in self._folds:
                fold.put(group, value)
            self._sketch.put(group, code)
            self._units.put(group, unit)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        import numpy as np

        texts, index = table.values(self._column, rows)
        self.present.put_many(groups[index >= 0], 1)
        values, codes, units = map(np.array, zip(*map(_reading, texts), (0.0, -1, 0), strict=True))
        numeric = codes.take(index) >= 0
        groups, index = groups[numeric], index[numeric]
        for fold in self._folds:
            fold.put_many(groups, values.take(index))
        self._sketch.put_many(groups, codes.take(index))
        self._units.put_many(groups, units.take(index))

    def merge(self, other: "Stats", groups: Sequence[int]) -> None:
        for mine, theirs in zip(self._parts(), other._parts(), strict=True):
            mine.merge(theirs, groups)

    def arrays(self) -> "list[array[Any]]":
        return [each for part in self._parts() for each in part.arrays()]

    def weight(self) -> int:
        return sum(part.weight() for part in self._parts())

    def standings(self, sort: str) -> Sequence[float]:
        """How each group stands in that order. For a percentile it is the maximum, which none exceeds."""
        _, most, total = self._folds
        return (total if sort == "sum" else most).numbers

    def above(self, group: int, bar: float) -> int:
        """How many of the group's numbers are larger, to three digits."""
        least = _code(bar)
        return sum(count for code, count in self._sketch.of(group) if code > least)

    def units(self, group: int) -> list[str]:
        """Those of the group's numbers: "" for none, and "ms" for every duration."""
        codes = (code for code, _ in self._units.of(group) if code != _NO_UNIT)
        return [code.to_bytes(4).lstrip(b"\0")[1:].decode("latin-1") for code in codes]

    def of(self, group: int) -> Summary | None:
        """Percentiles lie between the two nearest values, as numpy's do."""
        if not (counted := self._sketch.of(group)):
            return None
        least, most, total = (fold.of(group) for fold in self._folds)
        ends = list(accumulate(count for _, count in counted))

        def ranked(rank: int) -> float:
            if rank in (0, ends[-1] - 1):
                return float(most if rank else least)
            return float(min(max(_value(counted[bisect_right(ends, rank)][0]), least), most))

        def percentile(share: float) -> float:
            place = share * (ends[-1] - 1)
            below, above = ranked(math.floor(place)), ranked(math.ceil(place))
            return min(max(float(f"{below + (above - below) * (place % 1):.4g}"), least), most)

        # Sums of fractions differ in their last digits with the order of adding, so those are dropped.
        total = total if total.is_integer() else float(f"{total:.12g}")
        numbers = least, most, total, percentile(0.5), percentile(0.95), percentile(0.99)
        return Summary(ends[-1], *map(_plain, numbers))
