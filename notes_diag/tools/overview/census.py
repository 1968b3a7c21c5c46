"""The first count of the logs, as series: when each log's patterns were written, and how long they took."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from notes_diag.query.aggregates.moments import Moments, Reach
from notes_diag.query.aggregates.steps import Steps
from notes_diag.query.columns import Column, Crash, Field, FirstOf, Level, Template
from notes_diag.query.grouping import Collected, Grouping
from notes_diag.query.subsets import Id
from notes_diag.query.table import Array
from notes_diag.query.tally import Tally
from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.levels import ERROR, WARNING
from notes_diag.records.instants import SECOND
from notes_diag.records.patterns import merge
from notes_diag.sources.base import Details
from notes_diag.tools.overview import vocabulary
from notes_diag.tools.overview.columns import duration_columns, id_column
from notes_diag.tools.overview.noise import Exposure, Frame, Series, is_first
from notes_diag.tools.overview.survey import Span, Survey

K = TypeVar("K", bound=Hashable)

_MOST_PINNED = 8000
_COMPARISONS = 20_000  # of a log with a family, at most
_MOST_REPLICAS = 8  # more logs of one kind are judged as one
_YOUNG = 0.25  # a log that misses this share of the history has too little calm time of its own


class Reading(NamedTuple):
    """What is read from each record. A subset's tests use these very columns, so that each is read once."""

    duration: FirstOf | None
    duration_field: Column
    id: Id | None
    width: int  # of the counts, in seconds
    level: Column = Level()
    template: Column = Template()
    route: Column = Field("route")

    @classmethod
    def of(cls, samples: Collection[Details], with_sentences: bool, width: int) -> "Reading":
        """Where counts are coarse, the records are too many to follow their ids."""
        durations, id = duration_columns(samples, with_sentences), id_column(samples) if width == 1 else None
        return cls(FirstOf(durations) if durations else None, FirstOf(durations, named=True), id, width)

    def grouping(self, log: Column, phase: Column) -> Grouping:
        collected = [
            Collected("moments", partial(Moments, self.duration, self.width)),
            Collected("reach", Reach),
        ]
        collected += [Collected("steps", partial(Steps, self.id), (self.id,))] if self.id else []
        keys = log, phase, self.level, self.duration_field, self.template, Crash(), self.route
        return Grouping(keys, self.duration, tuple(collected))


class Errors:
    """The groups of errors, which a tally keeps when it has too many groups and drops the small ones."""

    def __init__(self) -> None:
        self._kept: set[object] = set()

    def __contains__(self, key: Any) -> bool:
        if key and key[2] in LEVELS[ERROR:] and len(self._kept) < _MOST_PINNED:
            self._kept.add(key)
        return key in self._kept


class Group(NamedTuple):
    number: int
    log: str
    written_level: str | None
    level: int  # as it is judged: a record with none has that of its words
    field: str | None  # that holds its duration
    template: str
    pattern: str
    crash: bool
    route: str | None
    records: int
    reach: int  # the latest second at which those that have no time of their own may have been written

    @property
    def is_ordinary(self) -> bool:
        return self.level < WARNING


class Split(Generic[K]):
    """Groups sorted into series by some key. The series lie one after the other in the same arrays."""

    def __init__(self, census: "Census", key_of: Callable[[Group], K | None]) -> None:
        members: dict[K, list[Group]] = defaultdict(list)
        for group in census.groups:
            if (key := key_of(group)) is not None:
                members[key].append(group)
        self.keys, self.groups = list(members), list(members.values())
        self.numbers = [x.number for own in self.groups for x in own]  # of all their groups,
        self.owners = np.arange(len(members)).repeat(list(map(len, self.groups)))  # and each one's series
        owners = np.full(len(census.tally), len(members), np.min_scalar_type(len(members)))
        owners[self.numbers] = self.owners
        owner = owners.take(census.group_numbers)
        # The rows are in the order of time already, and narrow numbers are sorted in one pass.
        self._rows = owner.argsort(kind="stable")
        self._row_edges = owner.take(self._rows).searchsorted(np.arange(len(members) + 1, dtype=owner.dtype))
        self._rows = self._rows[: self._row_edges[-1]]
        seconds = census.seconds.take(self._rows)
        is_start = is_first(seconds)
        is_start[self._row_edges[:-1]] = True
        starts = np.flatnonzero(is_start)
        self.seconds = seconds.take(starts)
        self.counts = np.add.reduceat(census.counts.take(self._rows), starts)
        self._edges = starts.searchsorted(self._row_edges)
        self.firsts = self._edges[:-1]
        self.lasts = self._edges[1:] - 1
        self.totals = np.add.reduceat(self.counts, self.firsts)

    def __getitem__(self, number: int) -> Series:
        part = slice(*self._edges[number : number + 2])
        return Series(self.seconds[part], self.counts[part])

    def rows(self, number: int) -> Array:
        """The census's rows that make up one series."""
        return self._rows[slice(*self._row_edges[number : number + 2])]


def _are_alike(own: Counter[str], format: str, theirs: Counter[str], their_format: str) -> bool:
    """Of two logs, by their patterns' counts. One that was not sampled may be too small to have them all."""
    if format and their_format and format != their_format:
        return False
    shared = own.keys() & theirs.keys()
    return all(
        2 * sum(map(each.__getitem__, shared)) > each.total() for each in (own, theirs)[: 1 + bool(format)]
    )


class Census:
    """`spans` are what was read. With `approximate`, small groups below the level of error are missing."""

    def __init__(
        self, tally: Tally, reading: Reading, survey: Survey, spans: Sequence[Span], calm: Span | None
    ) -> None:
        self.tally, self.reading, self.survey, self.approximate = tally, reading, survey, tally.approximate
        moments = tally.aggregates["moments"]
        assert isinstance(moments, Moments)
        columns = moments.columns()
        end = -(-spans[-1].until // SECOND)
        # Without the strays after the logs' end.
        kept = columns[1].argsort()[: np.count_nonzero(columns[1] < end)]
        self.group_numbers, self.seconds, self.steps, self.counts = (each.take(kept) for each in columns)
        self.groups = self._groups()
        start = int(self.seconds.min(initial=end - 1))
        self.frame = Frame(start, end, moments.width, calm and calm.seconds)
        edges = np.array([span.seconds for span in spans]).clip(start, None)
        edges[-1, 1] += moments.width
        read = np.diff(edges).cumsum()
        self.clock: Exposure = partial(np.interp, xp=edges.ravel(), fp=np.repeat(np.append(0, read), 2)[1:-1])

    def _groups(self) -> list[Group]:
        counts = np.bincount(self.group_numbers, self.counts, len(self.tally)).astype(int).tolist()
        own = [(number, key) for number, key in self.tally.in_order() if counts[number]]
        templates = defaultdict[str, int](int)
        for number, key in own:
            templates[key[4]] += counts[number]
        reaches = self.tally.aggregates["reach"].arrays()[0]
        patterns, log_of = merge(templates), self.survey.log_of
        return [
            Group(
                number,
                log_of(file),
                level,
                vocabulary.level_of(level, template),
                field,
                template,
                patterns[template],
                crash,
                route,
                counts[number],
                reaches[number] // SECOND,
            )
            for number, (file, _, level, field, template, crash, route) in own
        ]

    def by_group(self, since: int, until: int) -> Array:
        """How many records each group has between the two."""
        rows = slice(*self.seconds.searchsorted((since, until)))
        return np.bincount(self.group_numbers[rows], self.counts[rows], len(self.tally))

    @cached_property
    def logs(self) -> Split[str]:
        return Split(self, lambda group: group.log)

    @cached_property
    def beginnings(self) -> dict[str, int]:
        return dict(zip(self.logs.keys, self.logs.seconds[self.logs.firsts].tolist(), strict=True))

    @property
    def request_logs(self) -> set[str]:
        return {
            group.log for group in self.groups if group.route and vocabulary.request_status(group.pattern)
        }

    @cached_property
    def siblings(self) -> dict[str, list[str]]:
        """Each log with those that say the same things in the same format, as replicas do."""
        families: list[tuple[str, Counter[str], list[str]]] = []
        found = {}
        for number in np.argsort(-self.logs.totals, kind="stable").tolist():
            log, own = self.logs.keys[number], Counter[str]()
            for group in self.logs.groups[number] if len(self.logs.keys) > 1 else ():
                own[group.pattern] += group.records * group.is_ordinary
            format = self.survey.format_of(log)
            alike = (
                logs
                for kind, theirs, logs in families[: _COMPARISONS // len(self.logs.keys)]
                if _are_alike(own, format, theirs, kind)
            )
            if (logs := next(alike, None)) is None:
                families.append((format, own, logs := []))
            logs.append(log)
            found[log] = logs
        return found

    @cached_property
    def units(self) -> dict[str, tuple[str, ...]]:
        """The logs that are judged together: siblings that are many, or that come and go like pods."""
        late, found = _YOUNG * self.clock(self.frame.end), dict[str, tuple[str, ...]]()
        for log, family in self.siblings.items():
            if log in found:
                continue
            is_late = self.clock(max(map(self.beginnings.__getitem__, family))) > late
            if (len(family) > _MOST_REPLICAS or is_late) and not any(map(self.survey.is_workload, family)):
                found |= dict.fromkeys(family, tuple(family))
            else:
                found |= {each: (each,) for each in family}
        return found

    @cached_property
    def unit_of(self) -> dict[str, str]:
        """A unit is known by its first log."""
        return {log: unit[0] for log, unit in self.units.items()}

    @cached_property
    def patterns(self) -> Split[tuple[str, int, str]]:
        """By unit, level and pattern."""
        unit_of = self.unit_of
        return Split(self, lambda group: (unit_of[group.log], group.level, group.pattern))

    @cached_property
    def traffic(self) -> dict[str | None, Series]:
        """The ordinary records of each unit, and under None of all."""
        split = Split(self, lambda group: self.unit_of[group.log] if group.is_ordinary else None)
        found: dict[str | None, Series] = {unit: split[number] for number, unit in enumerate(split.keys)}
        return found | {None: Series.of(split.seconds, split.counts)}
