"""Count a window and its baseline, over as many calls as that takes."""

from collections.abc import Container, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from notes_diag.query.coverage import Coverage
from notes_diag.query.grouping import Grouping, Key
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.sources.base import Position, Source
from notes_diag.trust.refusal import Refusal


class BadBaseline(Refusal):
    code = "bad_baseline"
    gate = "schema"
    message = (
        "A summary's baseline needs `baseline_since`, and `since` or `baseline_until`. "
        "An overview's must end no later than its window starts."
    )


@contextmanager
def reading_again(work: Work) -> Iterator[None]:
    """A second pass over the same lines adds no lines and no doubts."""
    lines, coverage, work.coverage = work.scanned_lines, work.coverage, Coverage()
    try:
        yield
    finally:
        coverage.fields_seen |= work.coverage.fields_seen
        work.scanned_lines, work.coverage = lines, coverage


class Counting(NamedTuple):
    """It is never changed, since a cursor may bring the same one back twice."""

    queries: list[Query]  # the window, then the baseline if there is one
    grouping: Grouping
    tallies: tuple[Tally, ...] = ()  # of the queries begun so far
    position: Position = None  # in the last of those; None once it is counted
    pinned: Container[Key] = ()  # the window's groups that are kept however many others there are

    @property
    def finished(self) -> bool:
        return self.position is None and len(self.tallies) == len(self.queries)

    @property
    def comparable(self) -> list[Tally]:
        """Half a baseline would make old groups look new."""
        return list(self.tallies if self.finished else self.tallies[:1])

    def go_on(self, source: Source, file: str, work: Work) -> "Counting":
        """Count until all is counted, or the work has a stop_reason."""
        tallies, position = list(self.tallies), self.position
        if position is not None:
            tallies[-1] = tallies[-1].regrouped(lambda key: key)
        while not work.stop_reason and (position is not None or len(tallies) < len(self.queries)):
            if position is None:
                tallies.append(Tally(self.grouping, pinned=tallies[0].numbers if tallies else self.pinned))
            with reading_again(work) if tallies[1:] else nullcontext():
                position = source.count(file, self.queries[len(tallies) - 1], position, tallies[-1], work)
        return self._replace(tallies=tuple(tallies), position=position)


def note_groups(tally: Tally, coverage: Coverage) -> None:
    """Add what a tally shows: the records that have no key, the fields seen, and what was assumed."""
    columns, assumed, last = tally.grouping.keys, tally.aggregates["assumed"], tally.aggregates["last"]
    for group, (key, count) in enumerate(zip(tally.numbers, tally.counts, strict=True)):
        if None in key:
            coverage.doubt(
                sum({column.doubt for column, value in zip(columns, key, strict=True) if value is None}),
                count,
            )
        if assumed.of(group):
            coverage.assume(assumed.of(group), last.of(group))
    for at, column in enumerate(columns):
        if column.field and any(key and key[at] is not None for key in tally.numbers):
            coverage.saw(column.field)
