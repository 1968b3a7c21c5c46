"""When a group's records were written, and about how long each took: enough to see a change in either."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

from notes_diag.query.aggregates.base import Fold, Frequencies
from notes_diag.query.columns import Column
from notes_diag.query.quantities import quantity
from notes_diag.query.table import Array, Records
from notes_diag.records.instants import SECOND
from notes_diag.records.neighbours import UNKNOWN
from notes_diag.records.row import Row

# A duration is kept as its step: it is over LADDER[step - 2], and at most LADDER[step - 1]. 0 is none.
LADDER = [
    float(f"{digits}e{power}")
    for power in range(-6, 12)
    for digits in (10, 12, 15, 18, 22, 27, 33, 40, 50, 60, 70, 80)
]
_STEP_BITS, _SECOND_BITS = 8, 34
_LAST_SECOND = (1 << _SECOND_BITS) - 1
_MOST_PAIRS = 120_000


@lru_cache(maxsize=1 << 11)
def _step(text: str | None) -> int:
    found = text and quantity(text)
    return bisect_left(LADDER, found[0]) + 1 if found else 0


class Reach(Fold):
    """The latest that a group's records may have been written, where they have no time of their own."""

    def __init__(self) -> None:
        super().__init__("maximum", 0)

    def add(self, group: int, row: Row) -> None:
        if (until := row.header.until) is not None and until != UNKNOWN:
            self.put(group, until)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        earliest, latest, _ = table.bounds
        if latest is not earliest:
            latest = latest.take(rows)
            self.put_many(groups, latest * ((latest != earliest.take(rows)) & (latest != UNKNOWN)))


class Moments(Frequencies):
    """Counts by second. When those are too many, by two seconds, then by four, and so on."""

    code_bits = _SECOND_BITS + _STEP_BITS

    def __init__(self, duration: Column | None, width: int = 1) -> None:
        super().__init__()
        self._duration = duration
        self.width = width  # a power of two

    def add(self, group: int, row: Row) -> None:
        second = min(max((row.time or 0) // SECOND, 0), _LAST_SECOND)
        step = _step(self._duration.of(row)) if self._duration else 0
        self.put(group, (second & -self.width) << _STEP_BITS | step)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        import numpy as np

        codes = ((table.times.take(rows) // SECOND).clip(0, _LAST_SECOND) & -self.width) << _STEP_BITS
        if self._duration:
            texts, index = table.values(self._duration, rows)
            codes |= np.array([*map(_step, texts), 0]).take(index)
        self.put_many(groups, codes)

    def merge(self, other: Frequencies, groups: Sequence[int]) -> None:
        assert isinstance(other, Moments)
        self.width = max(self.width, other.width)
        super().merge(other, groups)

    def _tidy(self) -> None:
        while self._sorted != len(self._pairs):
            if self.width > 1:
                import numpy as np

                np.frombuffer(self._pairs, np.int64)[:] &= ~((self.width - 1) << _STEP_BITS)
            super()._tidy()
            if len(self._pairs) > _MOST_PAIRS and self.width < _LAST_SECOND:
                self.width, self._sorted = self.width * 2, 0

    def columns(self) -> tuple[Array, Array, Array, Array]:
        """Groups, seconds, steps, and how many records have the three."""
        import numpy as np

        pairs, counts = map(np.array, self.arrays())
        seconds = pairs >> _STEP_BITS & _LAST_SECOND
        return pairs >> self.code_bits, seconds, pairs & (1 << _STEP_BITS) - 1, counts
