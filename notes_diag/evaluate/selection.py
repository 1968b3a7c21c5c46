"""Find the records of a block that match: one by one if candidates are few, with a table if many."""

import heapq
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from notes_diag.evaluate.record import admits
from notes_diag.query.coverage import Coverage
from notes_diag.query.matcher import Matcher, places_of
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.records.passage import Passage, StreamRow

if TYPE_CHECKING:
    from notes_diag.evaluate.table import RecordTable

# A table costs about as much as judging this many records, and one more for each TABLE_BYTES.
TABLE_RECORDS = 30
TABLE_BYTES = 1 << 15
_RECORD_BYTES = 40  # of text that is framed whole, which costs less for each record than a lone candidate
_WORTH_NUMPY = 1 << 17  # a smaller file is answered before numpy would have loaded


def _few(places: Iterator[int], most: int) -> tuple[Iterable[int], bool]:
    """The same places, and whether there are only a few."""
    first = list(islice(places, most + 1))
    return chain(first, places), len(first) <= most


def _candidates(passage: Passage, matcher: Matcher | None, most: int) -> tuple[Iterable[int] | None, bool]:
    """A place in each line that may match, or None if any may; and whether there are only a few."""
    if matcher is None:
        return None, False
    text, shown = passage.text, matcher.shown
    places, few = _few(places_of(matcher.needles, text), most) if matcher.needles else (None, False)
    # Masking takes longer than most searches, so text is searched without it where that is sure.
    if not few and (shown.blind_to_masks or (matcher.is_regex and passage.masked is text)):
        places, few = _few(shown.matching_lines(text[:-1]), most)
    if places is not None and matcher.may_be_escaped_in(text):
        if not (shown.blind_to_masks or passage.masked is text):
            return None, False
        return _few(iter(heapq.merge(places, matcher.escaped_matches(text))), most)
    return places, few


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


def select(
    passages: Sequence[Passage], query: Query, file_bytes: int, first_few: bool, indexing: bool
) -> Selection:
    """With `first_few`, the caller wants only the first matches, in the file's order.

    With `indexing`, it wants the table that the index learns from, unless it has a text to look for.
    """
    size = sum(passage.span.end - passage.span.start for passage in passages)
    most, matcher = TABLE_RECORDS + size // TABLE_BYTES, query.matcher
    spots, few = zip(*(_candidates(passage, matcher, most) for passage in passages), strict=True)
    # Where each candidate is a match, the caller has enough before a table would pay.
    all_match = len(query.filters) == bool(matcher) and (matcher is None or None not in spots)
    is_small = size <= most * _RECORD_BYTES * 8 or (file_bytes <= _WORTH_NUMPY and "numpy" not in sys.modules)
    if all(few) or (first_few and all_match):
        return Selection(passages, spots, query)
    if is_small and TABLE_RECORDS and not (indexing and matcher is None):
        return Selection(passages, [None] * len(passages), query)
    from notes_diag.evaluate.table_selection import TableSelection

    return TableSelection(passages, query)
