"""A Selection that judges all the records of a block at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from notes_diag.evaluate.block import admit, groups_of
from notes_diag.evaluate.record_selection import Selection
from notes_diag.evaluate.table import RecordTable
from notes_diag.query import columns
from notes_diag.query.aggregates.base import NEVER
from notes_diag.query.coverage import Coverage
from notes_diag.query.filters.level import Levels
from notes_diag.query.filters.window import Window
from notes_diag.query.query import Query
from notes_diag.query.table import Array
from notes_diag.query.tally import Tally
from notes_diag.records.passage import Passage, StreamRow

_OF_HEADERS = columns.Level, columns.Bucket, columns.File, columns.Crash
_WORTH_A_GUESS = 1 << 17  # bytes, which take longer to mask than two records do to read


class TableSelection(Selection):
    counted: tuple[Array, Array] | None = None  # the rows that `count` added, and their groups

    def __init__(self, passages: Sequence[Passage], query: Query) -> None:
        self._passages, self._query = passages, query
        self._headers_only = False  # until it is known what is asked

    @cached_property
    def table(self) -> RecordTable:  # type: ignore[override]
        filters = self._query.filters
        by_header = all(isinstance(each, (Window, Levels)) for each in filters)
        return RecordTable(self._passages, (self._headers_only and by_header) or self._seems_outside_window())

    def _seems_outside_window(self) -> bool:
        """By its last record or its first. A wrong guess only costs time."""
        query, passage = self._query, self._passages[0]
        if query.matcher or len(passage.text) < _WORTH_A_GUESS:
            return False

        def time_at_end(backwards: bool) -> int | None:
            return row.header.time if (row := next(passage.rows(backwards), None)) else None

        if query.since and (last := time_at_end(True)) and last < query.since:
            return True
        return bool(query.until and (first := time_at_end(False)) and first >= query.until)

    def _admitted(self, coverage: Coverage) -> tuple[Array, list[tuple[str, Array, Array]]]:
        table, matcher = self.table, self._query.matcher
        if matcher and not table.lines_holding(matcher).any():
            return np.empty(0, np.int64), []  # and the records need not be framed
        verdicts = admit(self._query, table, table.rows, coverage)
        return verdicts.admitted, list(verdicts.counts(np.ones_like(table.unrecognised), table.unrecognised))

    def rows(self, coverage: Coverage, backwards: bool = False) -> Iterator[StreamRow]:
        self._headers_only = True
        rows, doubts = self._admitted(coverage)
        if not len(rows) and not doubts:
            return
        ranks = -self.table.offsets if backwards else self.table.offsets
        passed = -NEVER
        for row in [*rows[ranks[rows].argsort()].tolist(), None]:
            reached = NEVER if row is None else ranks[row]
            for name, doubted, added in doubts:
                coverage.count(name, int(added[(ranks[doubted] > passed) & (ranks[doubted] < reached)].sum()))
            passed = reached
            if row is not None:
                yield self.table.row(row)

    def count(self, tally: Tally, coverage: Coverage) -> Iterator[tuple[int, int, Callable[[], StreamRow]]]:
        grouping = tally.grouping
        self._headers_only = not grouping.collected and all(
            isinstance(x, _OF_HEADERS) for x in grouping.columns
        )
        table, (rows, doubts) = self.table, self._admitted(coverage)
        for name, _, added in doubts:
            coverage.count(name, int(added.sum()))
        if not len(rows):
            return
        known, table.since = len(tally), self._query.since
        groups = groups_of(tally, table, rows)
        self.counted = rows, groups
        for aggregate in tally.aggregates.values():
            aggregate.add_many(groups, table, rows)
        if len(tally) > known:
            rows, groups = rows[groups >= known], groups[groups >= known]
            order = np.lexsort((table.offsets[rows], table.files(rows)[1]))
            firsts = order[np.sort(np.unique(groups[order], return_index=True)[1])]
            rows = rows[firsts]
            makers = (partial(table.row, row) for row in rows.tolist())
            yield from zip(groups[firsts].tolist(), table.offsets[rows].tolist(), makers, strict=True)
