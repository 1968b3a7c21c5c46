"""The matches among some records, judged one by one."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from notes_diag.evaluate.record import admits
from notes_diag.query.coverage import Coverage
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.records.passage import Passage, StreamRow

if TYPE_CHECKING:
    from notes_diag.evaluate.table import RecordTable


def _itself(row: StreamRow) -> StreamRow:
    return row


class Selection:
    """One by one. Doubts are counted only as far as the caller takes rows."""

    table: "RecordTable | None" = None

    def __init__(
        self, passages: Sequence[Passage], spots: Sequence[Iterable[int] | None], query: Query
    ) -> None:
        self._passages, self._spots, self._query = passages, spots, query

    def rows(self, coverage: Coverage, backwards: bool = False) -> Iterator[StreamRow]:
        each = [
            passage.rows(backwards)
            if spots is None
            else reversed(list(passage.rows_at(spots)))
            if backwards
            else passage.rows_at(spots)
            for passage, spots in zip(self._passages, self._spots, strict=True)
        ]
        rows = each[0] if len(each) == 1 else heapq.merge(*each, key=lambda row: row.place, reverse=backwards)
        return (row for row in rows if admits(self._query, row, coverage))

    def count(self, tally: Tally, coverage: Coverage) -> Iterator[tuple[int, int, Callable[[], StreamRow]]]:
        """Add the matches. For each new group, yields its number, and its first record's offset and row."""
        for row in self.rows(coverage):
            known, row.since = len(tally), self._query.since
            if (group := tally.add(row)) == known:
                yield group, row.place, partial(_itself, row)
