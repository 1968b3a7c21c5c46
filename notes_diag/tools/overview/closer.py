"""The second count of the logs: each signal's exact figures, and samples of its records and of others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from notes_diag.query.aggregates.sample import Sample, Sampled
from notes_diag.query.aggregates.stats import Stats
from notes_diag.query.columns import Field, File
from notes_diag.query.grouping import Collected, Grouping, Key
from notes_diag.query.quantities import DURATION
from notes_diag.query.subsets import MOST_SUBSETS, Among, Greatest, IsIn, Phase, Test
from notes_diag.query.tally import Tally
from notes_diag.records.instants import SECOND
from notes_diag.tools.contrast import Weighted, sampled, sampled_fields
from notes_diag.tools.groups import show_stats
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.requests import Requests
from notes_diag.tools.overview.signals import By, Signal
from notes_diag.tools.overview.survey import Span, Survey
from notes_diag.tools.seal import Computed

# About so many records are sampled: of a signal, of the others in its log, and of any other log, which
# may have restarted.
_SAMPLE, _OTHERS, _ONLOOKERS = 120, 500, 120
_BUSIEST = 20  # of those other logs
_SUBJECT, _SHOWING = 4, 5  # the places in a key of the two kinds of subset


class Bits(NamedTuple):
    """Which bit stands for each signal, among those of each log."""

    of_log: dict[str, list[Signal]]
    requests: dict[Signal, Requests]

    @classmethod
    def of(cls, signals: Iterable[Signal], requests: dict[Signal, Requests]) -> "Bits":
        """The first signals of a log get one."""
        of_log: dict[str, list[Signal]] = defaultdict(list)
        for signal in signals:
            if all(len(of_log[log]) < MOST_SUBSETS for log in signal.logs):
                for log in signal.logs:
                    of_log[log].append(signal)
        return cls(dict(of_log), requests)

    def has(self, signal: Signal) -> bool:
        return signal in self.of_log.get(signal.logs[0], ())

    def _chances(self, census: Census, spans: Sequence[Span]) -> dict[str, list[float]]:
        """For each file, the share to sample of all its records, and of those that show each signal."""
        logs, found = census.logs, dict[str, list[float]]()
        sizes = {x: sum(logs[n].total(*span.seconds) for span in spans) for n, x in enumerate(logs.keys)}
        busiest = sorted(sizes, key=lambda log: -sizes[log])[:_BUSIEST]
        for family in {id(x): x for x in map(census.siblings.__getitem__, [*self.of_log, *busiest])}.values():
            wanted = _OTHERS if any(log in self.of_log for log in family) else _ONLOOKERS
            chance = wanted * min(len(family), 2) / max(sum(map(sizes.__getitem__, family)), 1)
            for log in family:
                own = [chance, *(_SAMPLE / max(each.records, 1) for each in self.of_log.get(log, ()))]
                found |= dict.fromkeys(census.survey.files_of(log), own)
        return found

    def grouping(self, census: Census, phase: Phase, spans: Sequence[Span]) -> Grouping:
        survey, reading = census.survey, census.reading

        def among(tests: Callable[[Signal], list[Test]]) -> Among:
            once = cache(tests)
            of_log = {log: list(map(once, signals)) for log, signals in self.of_log.items()}
            return Among({file: own for log, own in of_log.items() for file in survey.files_of(log)})

        times = Phase(at * SECOND for own in self.of_log.values() for x in own for at in (x.since, x.until))

        def showing(x: Signal) -> list[Test]:
            return [(times, times.between(x.since * SECOND, x.until * SECOND)), *x.subject, *x.showing]

        subjects, shown = among(lambda signal: signal.subject), among(showing)
        keys = File(), phase, reading.level, reading.duration_field, subjects, shown
        if not self.of_log:
            return Grouping(keys, reading.duration)
        sample = partial(Sample, _OTHERS, Greatest(shown, self._chances(census, spans)))
        fields = reading.route, Field("pid"), *sampled_fields(survey.samples.values())
        reads = (*fields, reading.id) if reading.id else fields
        collected = [Collected("sample", sample, reads)]
        if reading.id and (ids := {x for own in self.requests.values() for x in own.struck | own.spared}):
            collected.append(
                Collected("requests", partial(Sample, 2 * _OTHERS, IsIn(reading.id, ids)), reads)
            )
        return Grouping(keys, reading.duration, tuple(collected))


class Closer:
    """Also for the first count, whose keys begin alike, when it has no signal to look at."""

    def __init__(self, tally: Tally, bits: Bits, survey: Survey) -> None:
        self.tally, self._bits, self.requests = tally, bits, bits.requests
        self.keys: dict[str, list[Key]] = defaultdict(list)  # of each log
        for _, key in tally.in_order():
            self.keys[survey.log_of(key[0])].append(key)

    def _marked(self, signal: Signal, place: int) -> list[Key]:
        if signal.by is By.FIELD:
            return []
        bits = ((log, 1 << self._bits.of_log[log].index(signal)) for log in signal.logs)
        return [key for log, bit in bits for key in self.keys[log] if key[place] & bit]

    def subject(self, signal: Signal) -> list[Key]:
        """The groups of the records that the signal's key names."""
        return self._marked(signal, _SUBJECT)

    def showing(self, signal: Signal) -> list[Key]:
        """The groups of the records that show it."""
        return self._marked(signal, _SHOWING)

    def within(self, keys: Iterable[Key], span: Span) -> list[Key]:
        phase = self.tally.grouping.keys[1]
        assert isinstance(phase, Phase)
        phases = phase.between(*span)
        return [key for key in keys if key[1] in phases]

    def _each(self, name: str, keys: Iterable[Key]) -> Iterable[int]:
        return map(
            self.tally.aggregates[name].arrays()[0].__getitem__, map(self.tally.numbers.__getitem__, keys)
        )

    def count(self, keys: Iterable[Key]) -> int:
        return sum(self._each("count", keys))

    def first(self, keys: Iterable[Key]) -> int | None:
        return min(self._each("first", keys), default=None)

    def last(self, keys: Iterable[Key]) -> int | None:
        return max(self._each("last", keys), default=None)

    def _as_one(self, keys: Sequence[Key]) -> Tally:
        one, groups = Tally(Grouping((), self.tally.grouping.measured)), np.full(len(self.tally), -1)
        groups[[self.tally.numbers[key] for key in keys]] = one.number([()])[0]
        one.aggregates["stats"].merge(self.tally.aggregates["stats"], cast(Sequence[int], groups))
        return one

    def stats(self, keys: Sequence[Key]) -> dict[str, Any] | None:
        return show_stats(self._as_one(keys), ())

    def unit(self, keys: Sequence[Key]) -> Computed | None:
        stats = self._as_one(keys).aggregates["stats"]
        return Computed(DURATION) if isinstance(stats, Stats) and stats.units(0) == [DURATION] else None

    def sample(self, keys: Iterable[Key]) -> list[Weighted]:
        return sampled(self.tally, keys)

    def records(self, keys: Iterable[Key]) -> list[Sampled]:
        return [record for record, _ in self.sample(keys)]
