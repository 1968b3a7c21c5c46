"""What happened just as a trouble began: a restart, or a line that is seldom written.

A cause is often one quiet line, such as a reload's or DROP INDEX. Alone, such a line means nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from notes_diag.query.aggregates.sample import Sampled
from notes_diag.records.formats.levels import ERROR
from notes_diag.records.instants import SECOND
from notes_diag.tools.field_names import is_version, words
from notes_diag.tools.overview import vocabulary
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.noise import FEWEST, Series
from notes_diag.tools.overview.periods import SAME_ONSET
from notes_diag.tools.overview.signals import By, Kind, Signal, of_pattern

_SLACK = 2  # seconds by which a cause may be logged after its first effect
_NEAREST, _FURTHEST = 30, 300  # how far before the onset to look: a tenth of the history, within these
# The chance that such a line would stand so near by accident: a restart's, and any other.
_RESTART_CHANCE, _CHANCE = 0.3, 0.01
_QUIET_LINES, _RESTARTS = 2, 3


class _Near(NamedTuple):
    since: int
    onset: int
    until: int
    history: float

    @classmethod
    def of(cls, census: Census, onset: int) -> "_Near":
        history = float(census.clock(onset))
        reach = int(min(max(history / 10, _NEAREST), _FURTHEST, history / 2))
        return cls(onset - reach, onset, onset + SAME_ONSET, history)

    def distance(self, second: int) -> float:
        """A line after the onset is more likely an effect."""
        return max(self.onset - second, 4 * (second - self.onset)) + _SLACK


def _lines(census: Census, near: _Near, told: set[tuple[str, str]]) -> Iterator[tuple[float, Signal]]:
    split, width = census.patterns, census.frame.width
    earlier = np.add.reduceat(split.seconds < near.since, split.firsts, dtype=int)
    inside = np.add.reduceat(split.seconds < near.until, split.firsts, dtype=int) - earlier
    in_any_log = Counter[str]()
    for (_, _, key), many in zip(split.keys, earlier.tolist(), strict=True):
        in_any_log[key] += many
    # Where unheard-of lines come all the time, one more is no surprise.
    surprises = ((earlier == 1) & (census.clock(split.seconds[split.firsts]) > near.history / 3)).sum()
    for number in np.flatnonzero((inside > 0) & (inside <= FEWEST) & (earlier < near.history / 20)).tolist():
        unit, _, key = split.keys[number]
        if (unit, key) in told or vocabulary.request_status(key):
            continue
        second = min(split[number].between(near.since, near.until).seconds.tolist(), key=near.distance)
        share = near.distance(second) / near.history
        if is_restart := vocabulary.is_lifecycle(key):
            is_odd = earlier[number] * share < _RESTART_CHANCE
        else:
            is_odd = (
                in_any_log[key] * share < _CHANCE and surprises * share < 1 and second <= near.onset + _SLACK
            )
        # A line with no time of its own may be from long after, as the banner of the restart that ended it.
        if is_odd and not any(
            near.until <= x.reach for x in split.groups[number] if second == split[number].seconds[-1]
        ):
            kind = Kind.RESTARTED if is_restart else Kind.GROWN if earlier[number] else Kind.NEW
            signal = of_pattern(census, number, kind, second, second + width, 0)
            signal.alone, signal.rare, signal.is_lead = False, not is_restart, True
            yield (earlier[number] + 0.5) * share / (1 + signal.level), signal


def _new_logs(census: Census, near: _Near) -> Iterator[Signal]:
    """A log that begins where its siblings are older is a new pod's or process's."""
    began = census.beginnings
    new = sorted(
        (near.distance(at), n) for n, at in enumerate(began.values()) if near.since <= at < near.until
    )
    for _, number in new[:_RESTARTS]:
        log, series = census.logs.keys[number], census.logs[number]
        if min(map(began.__getitem__, census.siblings[log])) < near.since:
            span = began[log], began[log] + census.frame.width
            yield Signal(
                Kind.RESTARTED, (log,), By.FILE, log, 0, *span, 0, series, [], alone=False, is_lead=True
            )


def leads(census: Census, onset: int, signals: Sequence[Signal]) -> list[Signal]:
    near = _Near.of(census, onset)
    if near.history < _NEAREST / 2:
        return []
    # An error that goes on is no quiet line, even where the history is too short to call it a trouble.
    told = {
        (x.logs[0], x.key) for x in signals if x.alone or x.is_lead or (x.level >= ERROR and x.records > 2)
    }
    lines = [signal for _, signal in sorted(_lines(census, near, told), key=lambda each: each[0])]
    restarts = [each for each in lines if each.kind is Kind.RESTARTED] + list(_new_logs(census, near))
    by_log = {each.logs[0]: each for each in reversed(restarts)}
    # The rest of a start's banner is no further lead.
    quiet = [each for each in lines if each.kind is not Kind.RESTARTED and each.logs[0] not in by_log]
    return [each for each in restarts if by_log[each.logs[0]] is each][:_RESTARTS] + quiet[:_QUIET_LINES]


def new_identity(census: Census, onset: int, log: str, records: Sequence[Sampled]) -> Signal | None:
    """A pid or a version that the log's sampled records begin to have, where a few had lasted until then."""
    near, records = _Near.of(census, onset), sorted(records, key=lambda each: each.time)
    names = {name for each in records for name in each.fields}
    names = {name for name in names if is_version(name) or re.search("^_?pid$", words(name))}
    for name in sorted(names, key=lambda name: (name.lower().endswith("pid"), name)):
        having = [each for each in records if name in each.fields]
        counts, seen = Counter(each.fields[name] for each in having), set[str]()
        for place, each in enumerate(having):
            value, second = each.fields[name], each.time // SECOND
            is_first = value not in seen and place >= max(2 * FEWEST, FEWEST * len(seen))
            seen.add(value)
            if is_first and counts[value] >= FEWEST and second >= near.since:
                # It changed at some time since the sampled record before.
                if (since := having[place - 1].time // SECOND) >= near.until:
                    break
                since = min(max(since, onset), second)
                series, key = Series(np.array([since]), np.array([1])), f"{name}={value}"
                signal = Signal(Kind.RESTARTED, (log,), By.FIELD, key, 0, since, since + 1, 0, series, [])
                signal.alone, signal.is_lead = False, True
                return signal
    return None
