"""A Selection that judges all the records of a block at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from notes_diag.evaluate.block import admit, groups_of
from notes_diag.evaluate.record_selection import Selection
from notes_diag.evaluate.table import RecordTable
from notes_diag.query.aggregates.base import NEVER
from notes_diag.query.coverage import Coverage
from notes_diag.query.query import Query
from notes_diag.query.table import Array
from notes_diag.query.tally import Tally
from notes_diag.records.passage import Passage, StreamRow


class TableSelection(Selection):
    table: RecordTable
    counted: tuple[Array, Array] | None = None  # the rows that `count` added, and their groups

    def __init__(self, passages: Sequence[Passage], query: Query, table: RecordTable | None = None) -> None:
        self.table, self._query = table or RecordTable(passages), query

    def _admitted(self, coverage: Coverage) -> tuple[Array, list[tuple[str, Array, Array]]]:
        table, matcher = self.table, self._query.matcher
        if matcher and not table.lines_holding(matcher).any():
            return np.empty(0, np.int64), []  # and the records need not be framed
        verdicts = admit(self._query, table, table.rows, coverage)
        return verdicts.admitted, list(verdicts.counts(np.ones_like(table.unrecognised), table.unrecognised))

    def rows(self, coverage: Coverage, backwards: bool = False) -> Iterator[StreamRow]:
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
