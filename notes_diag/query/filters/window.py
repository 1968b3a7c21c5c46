"""`since` and `until`."""

from datetime import tzinfo
from typing import Any, Self, cast

from notes_diag.query.coverage import FAIL, NO_TIME, PASS, Coverage
from notes_diag.query.filters.base import SHORT, Argument, Filter, Given, verdict
from notes_diag.query.table import UNTIMED, Array, BlockFacts, Records, Table
from notes_diag.records.instants import parse_bounds
from notes_diag.records.neighbours import UNKNOWN
from notes_diag.records.row import Row
from notes_diag.trust.refusal import Refusal

_NEVER = 2**63 - 1


class EmptyWindow(Refusal):
    code = "empty_window"
    gate = "schema"
    message = "The window is empty: `since` must be earlier than `until`, and likewise for the baseline."


class Window(Filter):
    arguments = (
        Argument("since", "Inclusive. 2026-03-01T14:00, 14:00 (the latest), or an age: 15m, 2h, 7d", SHORT),
        Argument("until", "Exclusive; like since", SHORT),
    )
    by_header = True

    def __init__(self, since: int | None, until: int | None, zone_assumed: bool = False) -> None:
        self.since, self.until = since, until
        self.zone_assumed = zone_assumed  # a bound was given without a zone
        self._start, self._end = UNTIMED if since is None else since, _NEVER if until is None else until
        if self._start >= self._end:
            raise EmptyWindow

    @classmethod
    def between(cls, since: str | int | None, until: str | int | None, zone: tzinfo | None) -> Self:
        """Each bound is an instant, or a time as a caller writes it."""
        return cls(*parse_bounds(since, until, zone))

    @classmethod
    def parse(cls, given: Given) -> Self | None:
        since, until = given.text("since"), given.text("until")
        return cls.between(since, until, given.zone) if since or until else None

    def judge(self, row: Row, coverage: Coverage) -> int:
        time, until = row.header.time, row.header.until
        if until is None:
            return NO_TIME if time is None else verdict(self._start <= time < self._end)
        time = UNTIMED if time is None else time
        if until < self._start or time >= self._end:
            return FAIL
        return NO_TIME if self._is_unsure(time, until) else PASS

    def _is_unsure(self, earliest: Any, latest: Any) -> Any:
        """Whether only the bound that a record lacks could bring it into the window."""
        return ((earliest == UNTIMED) & (latest >= self._end)) | (
            (latest == UNKNOWN) & (earliest < self._start)
        )

    def judge_all(self, table: Table, rows: Array, coverage: Coverage) -> Array:
        """A table of counts is never asked: it stands only for blocks that a window holds."""
        first, last, _ = cast(Records, table).bounds
        earliest = first.take(rows)
        latest = earliest if last is first else last.take(rows)
        verdicts = ((latest < self._start) | (earliest >= self._end)).view("uint8") * FAIL
        if last is not first:
            verdicts[(verdicts == PASS) & self._is_unsure(earliest, latest)] = NO_TIME
        verdicts[latest == UNTIMED] = NO_TIME
        return verdicts

    def rules_out(self, facts: BlockFacts) -> bool:
        return facts.times is not None and (facts.times[1] < self._start or facts.times[0] >= self._end)

    def holds(self, facts: BlockFacts) -> bool:
        """Whether every record of the block is in the window."""
        return facts.times is not None and self._start <= facts.times[0] and facts.times[1] < self._end
