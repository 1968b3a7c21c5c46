"""Find the records of a block that match: one by one if candidates are few, with a table if many."""

import heapq
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from notes_diag.evaluate.record_selection import Selection
from notes_diag.query.matcher import Matcher, places_of
from notes_diag.query.query import Query
from notes_diag.records.passage import Passage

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
