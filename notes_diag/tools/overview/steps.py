"""Steps that are no longer followed by the next: a fault that needs no error line.

Within one request's or job's id, each record has a next one in its own log, and a next one in any log.
Where a step was nearly always followed by a certain other one, the share of ids in which that never
comes is a series like any other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from notes_diag.query.aggregates.steps import Steps
from notes_diag.query.subsets import Instant
from notes_diag.query.table import Array
from notes_diag.records.formats.levels import WARNING
from notes_diag.records.instants import SECOND
from notes_diag.records.patterns.variables import NAME
from notes_diag.tools.overview import noise, vocabulary
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.noise import Rise, Series
from notes_diag.tools.overview.signals import Kind, Signal, of_pattern

_FEWEST_PAIRS, _FEWEST_MISSES = 5, 3
_NEARLY_ALWAYS, _MOSTLY = 0.9, 0.7
_SUGGESTIVE = 5  # evidence that is enough beside errors in the same requests
_PATIENCE = 2  # a step is overdue after this many times the wait that nearly all kept to
_MOST_PAIRS = 1500  # the commonest
_USUAL = 100  # so many requests show what usually happens
_FREE_TEXT = 4  # so many patterns that differ only after a label are one statement


class _Pair(NamedTuple):
    step: int
    following: int
    ids: Array  # of each time that the step was taken, long enough ago
    times: Array
    missing: Array
    instead: Array  # the next step in the same log, or -1
    due: Array  # when the log went on without the next step, or else when that was to be expected
    usual_wait: int

    @property
    def was_usual(self) -> bool:
        """Whether it has misses enough to look at, and few of them at first."""
        early = self.missing[self.times.argsort()[: max(len(self.times) // 10, _FEWEST_PAIRS)]]
        return bool(self.missing.sum() >= _FEWEST_MISSES and early.mean() <= 1 - _MOSTLY)


def _steps(census: Census) -> Array:
    """Each pattern's step, which is the commonest pattern that its statement writes in any sibling log."""
    split = census.patterns
    names = [(census.siblings[unit][0], level, key) for unit, level, key in split.keys]
    opening_of = {name: (name[0], name[1], vocabulary.opening(name[2])) for name in names}
    openings = defaultdict[tuple[str, int, str], int](int)
    for (_, _, key), opening in opening_of.items():
        openings[opening] += _FREE_TEXT if key.endswith(NAME) else 1
    names = [opening_of[name] if openings[opening_of[name]] >= _FREE_TEXT else name for name in names]
    commonest = {names[number]: number for number in split.totals.argsort(kind="stable").tolist()}
    return np.array([commonest[name] for name in names], int)


class _Trail:
    """The records with ids, sorted by id and time."""

    def __init__(self, census: Census, steps: Steps) -> None:
        self.step_of_pattern, step_of_group = _steps(census), np.full(len(census.tally), -1)
        step_of_group[census.patterns.numbers] = self.step_of_pattern.take(census.patterns.owners)
        groups, times, ids = steps.columns()
        order = np.lexsort((times, ids))
        order = order[step_of_group[groups[order]] >= 0]
        self._steps, self._times, self._ids = step_of_group[groups[order]], times[order], ids[order]
        families = [census.siblings[unit][0] for unit, _, _ in census.patterns.keys]
        self._families, numbers = np.unique(families, return_inverse=True)
        self._logs = numbers[self._steps]
        order = np.lexsort((self._logs, self._ids))
        goes_on = (np.diff(self._ids[order]) == 0) & (np.diff(self._logs[order]) == 0)
        self._next_times = np.zeros(len(order), np.int64)  # of the id's next record in the same log
        self._next_times[order[:-1][goes_on]] = self._times[order[1:][goes_on]]
        self._next_steps = np.full(len(order), -1)
        self._next_steps[order[:-1][goes_on]] = self._steps[order[1:][goes_on]]
        self._by_step = self._steps.argsort(kind="stable")
        self._edges = np.searchsorted(self._steps[self._by_step], np.arange(len(families) + 1))

    def neighbours(self) -> list[tuple[int, int]]:
        """The steps that often follow each other directly, across logs or in one."""
        size, often = len(self._edges), dict[int, int]()
        for logs in (self._logs * 0, self._logs):
            order = np.lexsort((logs, self._ids))
            ids, steps, logs = self._ids[order], self._steps[order], logs[order]
            is_next = (ids[1:] == ids[:-1]) & (logs[1:] == logs[:-1]) & (steps[1:] != steps[:-1])
            pairs, counts = np.unique((steps[:-1] * size + steps[1:])[is_next], return_counts=True)
            is_often = counts >= _FEWEST_PAIRS
            often |= zip(pairs[is_often].tolist(), counts[is_often].tolist(), strict=True)
        return [divmod(pair, size) for pair in sorted(often, key=often.__getitem__)[-_MOST_PAIRS:]]

    def _rows(self, step: int) -> Array:
        return self._by_step[self._edges[step] : self._edges[step + 1]]

    def _nearest(self, step: int, other: int) -> tuple[Array, Array, Array, Array]:
        """A step's rows; the other's before and after each; and whether the one after has the same id."""
        own, theirs = self._rows(step), self._rows(other)
        places = np.searchsorted(theirs, own)
        earlier, later = theirs.take(places - 1, mode="clip"), theirs.take(places, mode="clip")
        return own, earlier, later, (self._ids[later] == self._ids[own]) & (later > own)

    def waits_for(self, pair: _Pair) -> dict[str, bool]:
        """For each family of logs that its ids reach, whether that mostly writes between its two steps."""
        own, _, later, is_followed = self._nearest(pair.step, pair.following)
        usual = list(zip(own[is_followed][:_USUAL].tolist(), later[is_followed].tolist(), strict=False))
        between = Counter(log for lo, hi in usual for log in set(self._logs[lo : hi + 1].tolist()))
        reached = sorted(set(self._logs[np.isin(self._ids, self._ids[own[is_followed][:_USUAL]])].tolist()))
        return {str(self._families[log]): between[log] >= len(usual) / 2 for log in reached}

    def pair(self, step: int, following: int, end: int) -> _Pair:
        ids, times = self._ids, self._times
        own, earlier, later, is_followed = self._nearest(step, following)
        is_in_turn = is_followed & np.append(later[:-1] < own[1:], True)
        waits = np.sort((times[later] - times[own])[is_followed])
        if self._logs[own[0]] != self._logs[later[0]]:  # whose clocks, or stamps, may differ by a second
            is_followed |= (ids[earlier] == ids[own]) & (times[own] - times[earlier] < SECOND)
        elif is_in_turn.sum() >= _MOSTLY * is_followed.sum():
            is_followed = is_in_turn  # in a loop, a later turn does not answer for this one
        usual, longest = (int(waits[len(waits) * share // 100]) for share in (50, 95))
        is_due = times[own] < end * SECOND - _PATIENCE * longest - SECOND
        own, missing = own[is_due], ~is_followed[is_due]
        due = np.where(self._next_times[own] > 0, self._next_times[own], times[own] + usual)
        return _Pair(step, following, ids[own], times[own], missing, self._next_steps[own], due, usual)


def _by_outcome(pair: _Pair) -> list[_Pair]:
    """Misses that end in a new way stand out sooner alone, than among those that always happened."""
    outcomes, counts = np.unique(pair.instead[pair.missing], return_counts=True)
    common = outcomes[counts >= _FEWEST_MISSES] if len(outcomes) > 1 else ()
    return [pair, *(pair._replace(missing=pair.missing & (pair.instead == each)) for each in common)]


def _lapses(census: Census, pair: _Pair) -> Iterator[tuple[Rise, Series]]:
    seconds = pair.times // SECOND // census.frame.width * census.frame.width
    taken = Series.of(seconds, np.ones(len(seconds)))
    missed = Series.of(seconds[pair.missing], np.ones(pair.missing.sum()))
    for rise in noise.rises(missed, taken.exposure, census.frame, _SUGGESTIVE, shares=True):
        if rise.calm_rate <= 1 - _NEARLY_ALWAYS and rise.like_bursts < 3:
            yield rise, missed


def _signal(census: Census, trail: _Trail, pair: _Pair, rise: Rise, missed: Series) -> Signal:
    split, reading = census.patterns, census.reading
    assert reading.id
    signal = of_pattern(census, pair.step, Kind.UNFINISHED, rise.since, rise.until, rise.evidence)
    signal.logs, signal.series = census.siblings[signal.logs[0]], missed
    ids, times, due = (each[pair.missing].tolist() for each in (pair.ids, pair.times, pair.due))
    signal.due, signal.taken = dict(zip(ids, due, strict=True)), dict(zip(ids, times, strict=True))
    patterns = np.flatnonzero(trail.step_of_pattern == pair.step).tolist()
    templates = {group.template for number in patterns for group in split.groups[number]}
    signal.subject = [(reading.template, templates), (reading.id, set(ids)), (Instant(), set(times))]
    unit, _, key = split.keys[pair.following]
    signal.facts = {"missing": key, "missing_in": None if unit in signal.logs else unit}
    return signal


def unfinished(census: Census, end: int) -> Iterator[Signal]:
    steps = census.tally.aggregates.get("steps")
    if not isinstance(steps, Steps) or not census.groups or census.approximate:
        return
    trail, keys = _Trail(census, steps), census.patterns.keys
    ordinary = (pair for pair in trail.neighbours() if max(keys[each][1] for each in pair) < WARNING)
    pairs = [pair for each in ordinary if (pair := trail.pair(*each, end)).was_usual]
    found = [
        (_signal(census, trail, pair, *lapse), pair)
        for whole in pairs
        for pair in _by_outcome(whole)
        for lapse in _lapses(census, pair)
    ]

    def clarity(each: tuple[Signal, _Pair]) -> tuple[float, int]:
        signal, pair = each
        return -round(log(signal.evidence) - bool(signal.facts["missing_in"]) / 2, 1), pair.usual_wait

    # Every step before the one that failed lacks its later steps too. The clearest, nearest pair tells it.
    found.sort(key=clarity)
    for place, (signal, pair) in enumerate(found):
        alike = (
            x for x, other in found[:place] if pair.step == other.step or pair.following == other.following
        )
        if not any(signal.overlaps(each.since, each.until) for each in alike):
            # Which log comes next also changes with the mix of callers.
            signal.alone = signal.evidence >= noise.enough(
                len(pairs) * (10 if signal.facts["missing_in"] else 1)
            )
            signal.facts["approximate"] = steps.one_in > 1
            waits = trail.waits_for(pair)
            signal.waits_for = {x: waits[family] for family in waits for x in census.siblings[family]}
            yield signal
