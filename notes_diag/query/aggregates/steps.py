"""The records that carry a request's or a job's id: each one's group, time and id."""

from array import array
from collections.abc import Sequence

from notes_diag.query.aggregates.base import Aggregate
from notes_diag.query.columns import Column
from notes_diag.query.table import Array, Records
from notes_diag.records.row import Row

_MOST = 250_000
_WIDTH = 3


class Steps(Aggregate):
    """They stay in the order in which they were added, which tells apart those with the same time.

    When they are too many, only every second id is kept, with all its records; then every fourth, and so on.
    """

    def __init__(self, column: Column) -> None:
        self._column = column
        self._rows = array("q")
        self.one_in = 1

    def add(self, group: int, row: Row) -> None:
        if (number := self._column.of(row)) is not None and not number % self.one_in:
            self._rows.extend((group, row.time or 0, number))
            self._keep_within_bounds(self.one_in)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        import numpy as np

        numbers, codes = table.values(self._column, rows)
        found = np.column_stack([groups, table.times.take(rows), np.array([*numbers, 0]).take(codes)])
        self._extend(found[codes >= 0])

    def merge(self, other: "Steps", groups: Sequence[int]) -> None:
        import numpy as np

        self._keep_within_bounds(other.one_in)
        if other._rows:
            found = other.columns().T
            found[:, 0] = np.asarray(groups).take(found[:, 0])
            self._extend(found[found[:, 0] >= 0])

    def _extend(self, found: Array) -> None:
        self._rows.frombytes(found[found[:, 2] % self.one_in == 0].tobytes())
        self._keep_within_bounds(self.one_in)

    def _keep_within_bounds(self, one_in: int) -> None:
        if one_in > self.one_in or len(self._rows) > _MOST * _WIDTH:
            found, self._rows = self.columns().T, array("q")
            self.one_in = max(one_in, 2 * self.one_in)
            self._extend(found[found[:, 2] > 0])  # 0 is a multiple of everything

    def columns(self) -> Array:
        """Groups, times and ids."""
        import numpy as np

        return np.array(self._rows).reshape(-1, _WIDTH).T

    def weight(self) -> int:
        return 8 * len(self._rows)
