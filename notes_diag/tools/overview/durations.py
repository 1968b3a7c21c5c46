"""Routes and patterns that have become slower: a larger share of their records takes longer than a bar."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from notes_diag.query.aggregates.moments import LADDER
from notes_diag.query.aggregates.stats import Stats
from notes_diag.query.quantities import DURATION
from notes_diag.query.subsets import Above, Test
from notes_diag.query.table import Array
from notes_diag.query.where import quoted
from notes_diag.tools.field_names import milliseconds
from notes_diag.tools.overview import noise
from notes_diag.tools.overview.census import Census, Group, Split
from notes_diag.tools.overview.columns import PHRASE, SPOKEN
from notes_diag.tools.overview.noise import FEWEST, Rise, Series
from notes_diag.tools.overview.signals import By, Kind, Signal, pattern_tests
from notes_diag.tools.seal import Computed

Subject = tuple[str, str, By, str]  # a unit, the field that holds the duration, and a finding's key

_SLOWDOWN = 2
_NOTICEABLE_MS = 20
_LEAST_SHARE = 0.05
_LASTING = 5  # seconds with slow records. A machine that stalls for a moment makes everything slow.
_MOST_SUBJECTS = 200  # the largest


def _quantiles(steps: Array, counts: Array, shares: tuple[float, ...]) -> list[float]:
    ends = np.bincount(steps, counts).cumsum()
    return [LADDER[min(step, len(LADDER)) - 1] for step in np.searchsorted(ends, ends[-1] * np.array(shares))]


def _unit(census: Census, groups: list[Group]) -> str | None:
    """None if the numbers are not all durations, or all bare."""
    stats = census.tally.aggregates["stats"]
    assert isinstance(stats, Stats)
    units = {unit for group in groups[:20] for unit in stats.units(group.number)}
    return units.pop() if units in ({""}, {DURATION}) else None


class _Timed:
    def __init__(self, census: Census, rows: Array, field: str, unit: str) -> None:
        rows = rows[census.steps[rows] > 0]
        self._census, self._field, self._unit = census, field, unit
        self._seconds, self._steps, self._counts = (
            census.seconds[rows],
            census.steps[rows],
            census.counts[rows],
        )

    def _slow(self, usual: float) -> float:
        """Twice as long, and noticeably longer. If no unit is written or named, small values are seconds."""
        worth = 1 if self._unit else milliseconds(self._field) or (1e3 if usual < 1 else 1)
        return max(usual * _SLOWDOWN, usual + _NOTICEABLE_MS / worth)

    def _usual(self, since: float, until: float, shares: tuple[float, ...]) -> list[float]:
        rows = (self._seconds >= since) & (self._seconds < until)
        enough = self._counts[rows].sum() >= FEWEST
        return _quantiles(self._steps[rows], self._counts[rows], shares) if enough else []

    def _is_slower(self, rise: Rise) -> bool:
        calm = self._census.frame.calm or (0, rise.since)
        before, during = (self._usual(span[0], span[1], (0.5, 0.95)) for span in (calm, rise[:2]))
        return any(now * 1.1 >= self._slow(usual) for usual, now in zip(before, during, strict=False))

    def slowdowns(self, needed: float) -> list[tuple[Rise, float, Series]]:
        """Bars are tried that most records pass if all are slower, and one for a longer tail."""
        frame, found = self._census.frame, []
        everything = Series.of(self._seconds, self._counts)
        early = frame.calm or (0, everything.seconds[len(everything.seconds) // 3] + 1)
        usual = [*self._usual(early[0], early[1], (0.5, 0.95)), *self._usual(0, frame.end, (0.1,))]
        for step in {min(bisect_left(LADDER, self._slow(each) * 0.9), len(LADDER) - 1) for each in usual}:
            rows = self._steps > step + 1
            if len((slow := Series.of(self._seconds[rows], self._counts[rows])).seconds) < FEWEST:
                continue
            for rise in noise.rises(slow, everything.exposure, frame, needed, shares=True):
                if (
                    len(slow.between(*rise[:2]).seconds) * frame.width >= _LASTING
                    and rise.records >= _LEAST_SHARE * everything.total(*rise[:2])
                    and (rise.like_bursts < 3 and self._is_slower(rise))
                ):
                    found.append((rise, LADDER[step], slow))
        best: list[tuple[Rise, float, Series]] = []
        for each in sorted(found, key=lambda each: (-each[0].evidence, each[1])):
            if not any(each[0].since < other.until and other.since < each[0].until for other, _, _ in best):
                best.append(each)
        return best


def _slower(census: Census, split: Split[Subject], needed: float) -> Iterator[Signal]:
    reading = census.reading
    assert reading.duration
    for number in np.argsort(-split.totals, kind="stable")[:_MOST_SUBJECTS].tolist():
        (unit, field, by, key), groups = split.keys[number], split.groups[number]
        if split.totals[number] < 2 * FEWEST or (measure := _unit(census, groups)) is None:
            continue
        for rise, bar, slow in _Timed(census, split.rows(number), field, measure).slowdowns(needed):
            tests: list[Test] = [(reading.duration_field, {field})]
            tests += [(reading.route, {key})] if by is By.ROUTE else []
            tests += pattern_tests(census, groups) if by is By.PATTERN else []
            signal = Signal(
                Kind.SLOWER, census.units[unit], by, key, 0, *rise[:2], rise.evidence, slow, tests
            )
            signal.showing = [(reading.duration, Above(bar))]
            signal.routes = frozenset([key] if by is By.ROUTE else [])
            route = f"route={quoted(key)} " if by is By.ROUTE else ""
            signal.facts = {
                "field": field,
                "unit": Computed(measure) or None,
                "regex": PHRASE if field == SPOKEN.field else None,
                "where": f"{route}{quoted(field, name=True)}>{bar:.12g}{measure}",
            }
            yield signal


def slower(census: Census) -> list[Signal]:
    """A record goes by its route, or else by its pattern. A log with many small routes is judged whole."""

    def subject(group: Group) -> Subject | None:
        by, key = (By.ROUTE, group.route) if group.route else (By.PATTERN, group.pattern)
        return (census.unit_of[group.log], group.field, by, key) if group.field else None

    def log(group: Group) -> Subject | None:
        unit = census.unit_of[group.log]
        return (unit, group.field, By.FILE, unit) if group.field else None

    if not census.reading.duration:
        return []
    subjects = Split(census, subject)
    needed = noise.enough(6 * int((subjects.totals >= 2 * FEWEST).sum()))
    found = list(_slower(census, subjects, needed))
    return found + [
        whole
        for whole in _slower(census, Split(census, log), needed)
        if not any(each.logs == whole.logs and each.overlaps(whole.since, whole.until) for each in found)
    ]
