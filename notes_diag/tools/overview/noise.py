"""Tell a change from chance.

A *series* is some records' counts by second. Their rate is taken against an *exposure*: the time that was
read, or the records among which they are a share. *Evidence* is the logarithm of how much likelier the
counts are with a change than without one.
"""

from collections.abc import Callable, Iterator
from math import log
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from notes_diag.query.table import Array

Exposure = Callable[[Any], Any]  # how much there was before a second, or before each of an array's

FEWEST = 5  # records, below which no rise has enough evidence
GROWTH = 2.5
_FACTORS = GROWTH, 12, 150  # by which a rate is tried to have grown
_FALSE_ALARMS = 0.005  # the chance of one among all the series compared, if their records are independent
_BURSTY = 2.5  # independent records vary so much in less than one calm time of a hundred
_BINS = 20
_NOTICEABLE, _CLEAR = 4, 9  # evidence: to be looked at as a run, and to be no part of calm time
_MOST_RUNS, _SMALLEST_RUN = 24, 3
_PAUSE, _LONGEST_PAUSE = 30, 600  # seconds between the bursts of one trouble: more after a longer calm
_FALL, _SHORTEST_FALL = 2, 20  # times fewer, and seconds
_AT_A_STEP = 150  # records just before a fall, which show whether it came at once
_HABIT = 3  # so many earlier runs are how the series behaves
_LIKE = 2.5  # a burst is like one that is up to this many times its size


def is_first(seconds: Array) -> Array:
    """Which differ from the one before."""
    return np.append(True, seconds[1:] != seconds[:-1])[: len(seconds)]


class Series(NamedTuple):
    seconds: Array  # in order, each once
    counts: Array

    @classmethod
    def of(cls, seconds: Array, counts: Array) -> "Series":
        order = seconds.argsort(kind="stable")  # which is quick for what is in order already
        seconds, counts = seconds.take(order), counts.take(order).astype(np.int64)
        firsts = np.flatnonzero(is_first(seconds))
        return cls(seconds.take(firsts), np.add.reduceat(counts, firsts))

    @property
    def exposure(self) -> Exposure:
        before = np.append(0, self.counts.cumsum())
        return lambda second: before[np.searchsorted(self.seconds, second)]

    def without(self, part: "Series") -> "Series":
        counts = self.counts.copy()
        counts[np.searchsorted(self.seconds, part.seconds)] -= part.counts
        return Series(self.seconds[counts > 0], counts[counts > 0])

    def between(self, since: float, until: float) -> "Series":
        part = slice(self.seconds.searchsorted(since), self.seconds.searchsorted(until))
        return Series(self.seconds[part], self.counts[part])

    def total(self, since: float = -np.inf, until: float = np.inf) -> int:
        return int((self if since == -until == -np.inf else self.between(since, until)).counts.sum())


class Frame(NamedTuple):
    """The time that was read, in seconds."""

    start: int
    end: int
    width: int  # each count is of so many seconds
    calm: tuple[int, int] | None = None  # if the caller said when that was


class Rise(NamedTuple):
    since: int
    until: int
    records: int
    evidence: float
    earlier: int  # records in the calm time before it
    calm_rate: float
    like_bursts: int  # how often as much came and went at other times


def enough(compared: int) -> float:
    """The evidence that a finding needs. Among many series, some will look changed by chance."""
    return log(max(compared, 1) / _FALSE_ALARMS)


def evidence(count: Any, exposure: Any, earlier: Any, earlier_exposure: Any, shares: bool = False) -> Any:
    """That the rate is higher than it was. With `shares`, records that were not counted are evidence too."""
    ln: Any = log if isinstance(count, int) and isinstance(earlier, float) else np.log  # many times quicker

    def fit(many: Any, among: Any) -> Any:
        found = many * ln((many + 1e-9) / (among + 1e-9))
        return found + (among - many) * ln((abs(among - many) + 1e-9) / (among + 1e-9)) if shares else found

    gain = fit(count, exposure) + fit(earlier, earlier_exposure)
    gain = gain - fit(count + earlier, exposure + earlier_exposure)
    return gain * (count * earlier_exposure > earlier * exposure)


def most_evidence(firsts: Array, seconds: Array, counts: Array, clock: Exposure, frame: Frame) -> Array:
    """For many series at once, which begin at `firsts`: about the most evidence that a rise could have."""
    owner = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(counts)))
    opens, closes, whole = clock(seconds), clock(seconds + frame.width), clock(frame.end) + frame.width
    before = counts.cumsum() - counts
    before, totals = before - before[firsts][owner], np.add.reduceat(counts, firsts)[owner]
    best = evidence(totals - before, whole - opens, before, opens)
    # Each series is set far below the one before it, so that a running minimum starts afresh.
    apart = owner * 20.0 * totals.max()
    for factor in (2, 10):
        gain, cost = log(factor), (factor - 1) * totals / whole
        lowest = np.minimum.accumulate(before * gain - opens * cost - apart) + apart
        best = np.maximum(best, (before + counts) * gain - closes * cost - lowest)
    return np.maximum.reduceat(best, firsts)


def _binned(places: Array, counts: Array, bins: int, start: float, end: float) -> Array:
    """The counts in equal parts of a span. The places are in order."""
    edges = places.searchsorted(start + (end - start) / bins * np.arange(bins + 1))
    edges[-1] = places.searchsorted(end, "right")
    return np.diff(np.append(0, counts.cumsum())[edges])


def _burstiness(places: Array, counts: Array, start: float, end: float) -> float:
    """How many times more the counts vary than those of independent records would."""
    bins = _binned(places, counts, _BINS, start, end)
    spread = float(bins.var(ddof=1) / bins.mean()) if bins.any() else 1
    # Calm time with bursts has seen only a few of them, and the next may well be larger.
    return max(spread, 1) * (2 if spread > _BURSTY else 1)


class _Search:
    """A run is a slice of the series in which the rate is up."""

    def __init__(self, series: Series, exposure: Exposure, frame: Frame, shares: bool) -> None:
        self.series, self.frame, self.shares = series, frame, shares
        self.opens, self.closes = exposure(series.seconds), exposure(series.seconds + frame.width)
        self.start, self.end = exposure(frame.start), max(exposure(frame.end), self.closes[-1])
        self.before = np.append(0, series.counts.cumsum())
        self._after_pauses = np.flatnonzero(np.diff(series.seconds) > _PAUSE + frame.width) + 1
        self.given = frame.calm and tuple(map(exposure, frame.calm))

    def _size(self, run: slice) -> tuple[int, float]:
        among = self.closes.item(run.stop - 1) - self.opens.item(run.start)
        return int(self.before.item(run.stop) - self.before.item(run.start)), max(float(among), 1e-6)

    def _calm_rate(self) -> float:
        """A first guess: the rate without the high bins, or that before a clear step up."""
        if self.given and self.frame.calm:
            return float((self.series.total(*self.frame.calm) + 0.5) / (self.given[1] - self.given[0] + 1))
        whole, before = self.end - self.start, self.before[:-1]
        bins = _binned(self.opens, self.series.counts, _BINS // 2, self.start, self.end)
        usual = bins[bins <= 2 * median(bins.tolist()) + 2]  # np.median and np.unique would import numpy.ma
        rate = (usual.sum() + 0.5) * len(bins) / len(usual) / whole
        passed = self.opens - self.start
        steps = evidence(self.before[-1] - before, whole - passed, before, passed, self.shares)
        at = steps.argmax()
        return float(min(rate, (before[at] + 0.5) / passed[at]) if steps[at] > _NOTICEABLE else rate)

    def _likeliest(self, part: slice, calm: float, high: float) -> slice:
        """The run that fits this high rate best."""
        if self.shares:
            high = min(high, 1 - (1 - calm) / 50)
            cost = log((1 - calm) / (1 - high))
            gain = log(high / calm) + cost
        else:
            gain, cost = log(high / calm), high - calm
        gained = self.before[part.start : part.stop + 1] * gain
        starts, ends = gained[:-1] - self.opens[part] * cost, gained[1:] - self.closes[part] * cost
        last = int((ends - np.minimum.accumulate(starts)).argmax())
        return slice(part.start + int(starts[: last + 1].argmin()), part.start + last + 1)

    def _lulls(self, run: slice) -> list[int]:
        """Where it goes on after a pause that is far too long for its rate. A few of those part troubles."""
        count, among = self._size(run)
        first, stop = self._after_pauses.searchsorted((run.start + 1, run.stop))
        rows = self._after_pauses[first:stop].tolist()
        return [row for row in rows if (self.opens[row] - self.closes[row - 1]) * count / among > 2 * _CLEAR]

    def runs(self) -> list[slice]:
        calm, found = min(self._calm_rate(), 0.9 if self.shares else np.inf), list[slice]()
        first = int(np.searchsorted(self.series.seconds, self.frame.calm[1])) if self.frame.calm else 0
        parts = [slice(first, len(self.opens))]
        while parts and len(found) < _MOST_RUNS:
            if self.before[(part := parts.pop()).stop] - self.before[part.start] < _SMALLEST_RUN:
                continue
            tried = {(x.start, x.stop): x for x in (self._likeliest(part, calm, calm * n) for n in _FACTORS)}
            scored = ((evidence(*self._size(x), calm * 1e9, 1e9, self.shares), x) for x in tried.values())
            score, run = max(scored, key=lambda each: each[0])
            count, among = self._size(run)
            if score >= _NOTICEABLE and count >= max(2 * calm * among, _SMALLEST_RUN):
                run = self._likeliest(part, calm, count / among)
                if 0 < len(lulls := self._lulls(run)) < _HABIT:
                    parts += map(slice, [part.start, *lulls], [*lulls, part.stop])
                else:
                    found.append(run)
                    parts += [slice(part.start, run.start), slice(run.stop, part.stop)]
        return sorted(found, key=lambda run: run.start)

    def _is_clear(self, run: slice) -> bool:
        count, among = self._size(run)
        rest = self.before[-1] - count, self.end - self.start - among
        return count >= FEWEST and evidence(count, among, *rest, self.shares) >= _CLEAR

    def troubles(self) -> Iterator[tuple[slice, list[slice]]]:
        """Each run, joined with those that follow it closely; and the clear ones before it."""
        seconds, chains = self.series.seconds, list[slice]()
        for run in self.runs():
            if chains and self._is_clear(last := chains[-1]):
                pause, began = seconds[run.start] - seconds[last.stop - 1], seconds[last.start]
                calm = began - (seconds[chains[-2].stop - 1] if chains[1:] else self.frame.start)
                if pause <= min(
                    max(_PAUSE, (seconds[last.stop - 1] - began) / 2, min(calm / 20, _LONGEST_PAUSE)),
                    calm / 3,
                ):
                    run = slice(chains.pop().start, run.stop)
            chains.append(run)
        clear = list(filter(self._is_clear, chains))
        return ((run, [each for each in clear if each.stop <= run.start]) for run in chains)

    def _like_bursts(self, run: slice) -> int:
        count, among = self._size(run)
        sizes = self.before[np.searchsorted(self.opens, self.opens + among)] - self.before[:-1]
        is_apart = (self.opens + among <= self.opens[run.start]) | (self.opens >= self.closes[run.stop - 1])
        starts, at, found = self.opens[is_apart & (sizes >= count / _LIKE)], -np.inf, 0
        while found < _HABIT and (place := np.searchsorted(starts, at)) < len(starts):
            found, at = found + 1, starts[place] + 2 * among
        return found

    def _burst_size(self, run: slice) -> float:
        """Where a run is some bursts with long pauses between, each burst is one event."""
        pauses, count = np.diff(self.series.seconds[run]), self._size(run)[0]
        long = pauses[pauses > max(pauses.sum() / count / 2, 3 * self.frame.width)]
        is_bursts = len(long) > 1 and long.sum() > 0.75 * pauses.sum()
        # Of the pauses between independent records, three in five are that long.
        return max(0.6 * count / (len(long) + 1), 1) if is_bursts else 1

    def rise(self, run: slice, earlier: list[slice], needed: float) -> Rise | None:
        """Against the calm time before it, of which a few earlier troubles are no part."""
        seconds, (count, among) = self.series.seconds, self._size(run)
        start, end = self.given or (self.start, self.opens[run.start])
        counts, calm = self.series.counts * ((self.opens >= start) & (self.opens < end)), end - start
        for each in earlier if len(earlier) < _HABIT and not self.given else ():
            counts[each], calm = 0, calm - self._size(each)[1]
        before = int(counts.sum())
        if calm <= 0 or count * calm < GROWTH * before * among:
            return None
        if (found := float(evidence(count, among, before, calm, self.shares))) >= needed:
            found /= max(_burstiness(self.opens, counts, start, end), self._burst_size(run))
        # A short run is the best of many that were tried.
        found -= max(log((self.end - self.start) / among / _BINS), 0)
        if found < needed:
            return None
        since, until = int(seconds[run.start]), int(seconds[run.stop - 1]) + self.frame.width
        return Rise(
            since, until, count, found, before, before / calm, 0 if self.given else self._like_bursts(run)
        )


def fall(series: Series, clock: Exposure, end: int, needed: float) -> tuple[int, int, float, float] | None:
    """When its rate fell in one step to half, as never before: since, until, evidence, and records lost."""
    seconds, before = np.append(series.seconds, end), np.append(0, series.counts.cumsum())
    at = clock(seconds)
    half = at.searchsorted((at[0] + at[-1]) / 2)  # a fall begins no sooner than it lasts
    calm = (before[half] + 1) / (at[half] - at[0] + 1)
    low = calm / _FALL**2
    for _ in range(3):  # from a guess at the two rates to the likeliest time, and from that to the rates
        gains = at * (calm - low) - before * log(calm / low)
        last = int((gains - np.minimum.accumulate(gains)).argmax())
        first = int(gains[: last + 1].argmin())
        count, among = before[last] - before[first], at[last] - at[first]
        if among < _SHORTEST_FALL or at[first] - at[0] < among:
            return None
        calm, low = before[first] / (at[first] - at[0]), count / among

    def within(since: Any, length: float) -> Any:
        return before[at[:-1].searchsorted(since + length)] - before[at[:-1].searchsorted(since)]

    if (found := float(evidence(before[first], at[first] - at[0], count, among))) < needed:
        return None
    lowest = within(at[:first][at[:first] + among <= at[first]], among).min()
    # The day's traffic falls too, but not in one step.
    lengths = among, min(among / 3, _AT_A_STEP / calm)
    is_step = all(within(at[first] - x, x) >= _FALL * within(at[first], x) for x in lengths)
    found /= _burstiness(at[:first], series.counts[:first], at[0], at[first])
    if found < needed or not is_step or lowest < 0.75 * _FALL * count:
        return None
    return int(seconds[first]), int(seconds[last]), found, within(at[first] - among, among) - count


def rises(
    series: Series, exposure: Exposure, frame: Frame, needed: float, shares: bool = False
) -> list[Rise]:
    """The times in which the rate was surely up. With `shares`, the exposure is records."""
    if not len(series.seconds):
        return []
    search = _Search(series, exposure, frame, shares)
    return list(filter(None, (search.rise(run, earlier, needed) for run, earlier in search.troubles())))
