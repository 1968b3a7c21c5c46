"""A signal is one thing that changed in one log. A finding tells of several that belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from notes_diag.query.subsets import Test
from notes_diag.records.formats.levels import ERROR, FATAL, WARNING
from notes_diag.records.row import EXCEPTION_MARK
from notes_diag.tools.field_names import is_version
from notes_diag.tools.overview import vocabulary
from notes_diag.tools.overview.census import Census, Group
from notes_diag.tools.overview.noise import Series


class Kind(StrEnum):
    CRASH = "crash"
    NEW = "new"
    GROWN = "grown"
    SLOWER = "slower"
    STOPPED = "stopped"
    FALLEN = "fallen"  # only in a result; until then it is treated as what has stopped
    RESTARTED = "restarted"
    UNFINISHED = "unfinished"
    ONGOING = "ongoing"


class By(StrEnum):
    """What a finding's key is."""

    PATTERN = "pattern"
    ROUTE = "route"
    FILE = "file"
    FIELD = "field"


class Nature(StrEnum):
    """From what says most about a cause to what says least."""

    DEATH = "a process died"
    EXCEPTION = "an error with an exception"
    ERROR = "an error"
    UNFINISHED = "a step that did not follow"
    RELAYED = "an error that reports another's"
    WARNING = "a warning"
    FAILED_REQUEST = "a request that failed"
    REFUSED_REQUEST = "a request that was turned down"
    SLOWNESS = "records that take longer"
    SILENT_LOG = "a log that fell silent"
    SILENCE = "a pattern that fell silent"
    CHANGE = "ordinary records that are new or more"


_PLACES = {nature: place for place, nature in enumerate(Nature)}
# How bad each is, where 0 is worst.
_GRAVITY = dict(zip(Nature, (-1, 1, 1, 1, 1, 2.5, 1, 2.5, 2, 1.5, 3.5, 5), strict=True))


@dataclass(eq=False)
class Signal:
    kind: Kind
    logs: Sequence[str]
    by: By
    key: str
    level: int
    since: int  # in seconds, as are all times here
    until: int
    evidence: float
    series: Series  # of the records that show it, over all that was read
    subject: list[Test]  # selects the records that its key names
    showing: list[Test] = field(default_factory=list)  # and among those, the ones that show it
    routes: frozenset[str] = frozenset()
    groups: Sequence[int] = ()  # of the census, if it is a pattern's
    missed: Sequence[float] = ()  # for a silence: how many records were due, in all and of each pattern
    due: dict[int, int] = field(default_factory=dict)  # for a missing step: when each id should have had it
    taken: dict[int, int] = field(default_factory=dict)  # when it had the step before
    waits_for: dict[str, bool] = field(default_factory=dict)  # and whether a log writes between the two
    facts: dict[str, Any] = field(default_factory=dict)  # under their names in a result
    reach: int = 0  # if its records have no time of their own, the latest at which they may have been written
    alone: bool = True  # false if it means something only beside another
    is_lead: bool = False  # a restart or a quiet line, of note only for when it came
    rare: bool = False  # too few records to be told from chance

    @cached_property
    def run(self) -> Series:
        return self.series.between(self.since, self.until)

    @cached_property
    def records(self) -> int:
        return int(self.run.counts.sum())

    @cached_property
    def status(self) -> str:
        return vocabulary.request_status(self.key) if self.by is By.PATTERN else ""

    @cached_property
    def nature(self) -> Nature:
        if self.kind is Kind.STOPPED:
            return Nature.SILENT_LOG if self.by is By.FILE else Nature.SILENCE
        if self.kind in (Kind.SLOWER, Kind.UNFINISHED):
            return Nature.SLOWNESS if self.kind is Kind.SLOWER else Nature.UNFINISHED
        if self.kind is Kind.CRASH and self.level == FATAL:
            return Nature.DEATH
        if self.status >= "4":
            return Nature.FAILED_REQUEST if self.status >= "5" else Nature.REFUSED_REQUEST
        if self.level < ERROR:
            return Nature.WARNING if self.level == WARNING else Nature.CHANGE
        if vocabulary.is_relayed(self.key):
            return Nature.RELAYED
        return Nature.EXCEPTION if EXCEPTION_MARK in self.key else Nature.ERROR

    @cached_property
    def is_only_an_end(self) -> bool:
        return self.by is By.PATTERN and vocabulary.tells_only_an_end(self.key)

    @property
    def is_new_version(self) -> bool:
        """As against a new pid, or any other sign of a restart, which a crash may be the cause of."""
        return self.by is By.FIELD and is_version(self.key.partition("=")[0])

    @property
    def vagueness(self) -> int:
        return _PLACES[self.nature]

    @property
    def gravity(self) -> float:
        return _GRAVITY[self.nature]

    @property
    def is_trouble(self) -> bool:
        """As against a mere change, or what has always been so."""
        return self.alone and self.nature is not Nature.CHANGE and self.kind is not Kind.ONGOING

    def overlaps(self, since: int, until: int) -> bool:
        return self.since < until and since < max(self.until, self.reach + 1)


def pattern_tests(census: Census, groups: Sequence[Group]) -> list[Test]:
    reading = census.reading
    levels, templates = {each.written_level for each in groups}, {each.template for each in groups}
    return [(reading.level, levels), (reading.template, templates)]


def of_pattern(census: Census, number: int, kind: Kind, since: int, until: int, evidence: float) -> Signal:
    """For one of the census's patterns."""
    (unit, level, key), groups = census.patterns.keys[number], census.patterns.groups[number]
    routes = frozenset(each.route for each in groups if each.route)
    series, tests = census.patterns[number], pattern_tests(census, groups)
    # A pattern that every route has says nothing of routes until its records are looked at.
    routes = routes if len(routes) == 1 else frozenset()
    signal = Signal(kind, census.units[unit], By.PATTERN, key, level, since, until, evidence, series, tests)
    signal.routes, signal.reach = routes, max(each.reach for each in groups) * (until > series.seconds[-1])
    signal.groups = [each.number for each in groups]
    return signal
