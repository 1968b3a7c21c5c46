"""What crashed, is new, has grown or has always failed, judged from the counts of each pattern."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from math import inf

import numpy as np

from notes_diag.records.formats.levels import ERROR, FATAL, WARNING
from notes_diag.tools.overview import noise, vocabulary
from notes_diag.tools.overview.census import Census, Group
from notes_diag.tools.overview.noise import FEWEST, Rise, Series
from notes_diag.tools.overview.signals import By, Kind, Signal, of_pattern
from notes_diag.tools.overview.survey import Span, joined

Scope = tuple[str, str | None, str | None]  # a unit, and maybe one of its routes or one of its patterns

_TRAFFIC = 20  # ordinary records; fewer say nothing of how busy a log was
_LASTING = 8  # seconds with records. An ordinary burst that is over sooner is some job's.
_MOST_EXAMINED = 400  # patterns, those with most evidence
_RARELY = 0.15  # a first error is listed if fewer first errors than this were due in the window
_LARGE_SHARE, _LARGE_SHARE_OF_ROUTE = 0.1, 0.2
_LINES_OF_A_WORK = 4  # at most
_CRASH_LOOP = 600  # seconds. Crashes that are no further apart are one trouble.
_ONGOING_OF_A_LOG, _COMPANIONS = 3, 12  # patterns, the largest
_MANY_FAILURES = 20


def outgrew(rise: Rise, series: Series, traffic: Series, needed: float) -> bool:
    """Whether it rose by more than the traffic did."""
    during, before = traffic.total(rise.since, rise.until) + 1, traffic.total(until=rise.since)
    earlier = min(series.total(until=rise.since), rise.earlier)
    is_faster = rise.records * before >= 2 * earlier * during
    return is_faster and noise.evidence(rise.records, during, earlier, before) >= needed


def _traffics(census: Census, number: int, since: int) -> Iterator[Series]:
    """What a pattern may keep in step with: the other ordinary records of its log, or else of all logs."""
    (unit, level, _), series = census.patterns.keys[number], census.patterns[number]
    own = census.traffic.get(unit)
    # When a log wakes up, everything in it is new. But a log of errors begins with its first.
    is_young = own and len(own.seconds) >= _TRAFFIC and own.seconds[0] > (census.frame.start + since) / 2
    for traffic in filter(None, (own, None if is_young else census.traffic[None])):
        traffic = traffic.without(series) if level < WARNING else traffic
        if len(traffic.seconds) >= _TRAFFIC and not census.approximate:
            yield traffic


def _is_crash(census: Census, number: int) -> bool:
    return any(group.crash for group in census.patterns.groups[number])


def _risen(census: Census, number: int, needed: float) -> Iterator[Signal]:
    (_, level, key), series = census.patterns.keys[number], census.patterns[number]
    for rise in noise.rises(series, census.clock, census.frame, needed):
        if rise.records < FEWEST:
            continue
        traffics, least = list(_traffics(census, number, rise.since)), 1 if level < WARNING else 0.5
        traffic = next(
            (x for x in traffics if len(x.between(0, rise.since).seconds) >= least * _TRAFFIC), None
        )
        if traffics and not (traffic and outgrew(rise, series, traffic, needed / (1 + (level >= ERROR)))):
            continue
        is_first = rise.since == series.seconds[0]
        kind = (Kind.CRASH if _is_crash(census, number) else Kind.NEW) if is_first else Kind.GROWN
        signal = of_pattern(census, number, kind, rise.since, rise.until, rise.evidence)
        signal.alone = is_first or level >= ERROR or rise.records >= 2 * FEWEST
        if level < WARNING:
            signal.kind = Kind.RESTARTED if vocabulary.is_lifecycle(key) else kind
            is_lasting = len(signal.run.seconds) * census.frame.width >= _LASTING
            signal.alone &= is_lasting and not rise.like_bursts and bool(traffic)
        elif rise.like_bursts >= 2:
            during = traffic.total(rise.since - _LASTING, rise.until + _LASTING) if traffic else 0
            signal.alone = (
                level >= ERROR and len(signal.run.seconds) >= _LASTING and 10 * rise.records > during
            )
        yield signal


def risen(census: Census) -> Iterator[Signal]:
    split = census.patterns
    if not split.keys:
        return
    levels = np.array([level for _, level, _ in split.keys])
    compared = (split.totals >= FEWEST) & (levels >= (ERROR if census.approximate else 0))
    needed = np.where(
        levels >= ERROR,
        noise.enough(3 * (compared & (levels >= ERROR)).sum()),
        noise.enough(3 * compared.sum()),
    )
    most = noise.most_evidence(split.firsts, split.seconds, split.counts, census.clock, census.frame)
    margin = np.where(compared, most / needed, 0) + (compared if census.frame.calm else 0)
    for number in np.argsort(-margin, kind="stable")[:_MOST_EXAMINED].tolist():
        if margin[number] >= 0.8:
            yield from _risen(census, number, needed[number])


def busier(census: Census) -> Iterator[Signal]:
    """A log whose traffic has grown as a whole, against the time just before."""
    for unit, series in () if census.approximate else census.traffic.items():
        if unit is None or series.total() < 10 * _TRAFFIC:
            continue
        frame = census.frame._replace(start=int(series.seconds[0]))
        for rise in noise.rises(series, census.clock, frame, 2 * noise.enough(len(census.traffic))):
            # The day's traffic grows too, but not in one step.
            lengths = [(rise.until - rise.since) / part for part in (1, 5)]
            sides = [
                (series.total(rise.since - x, rise.since), series.total(rise.since, rise.since + x))
                for x in lengths
            ]
            is_step = sides[0][0] >= _TRAFFIC and all(
                after >= noise.GROWTH * before for before, after in sides
            )
            if is_step and not rise.like_bursts:
                logs, span = census.units[unit], (rise.since, rise.until)
                yield Signal(Kind.GROWN, logs, By.FILE, unit, 0, *span, rise.evidence, series, [])


def _awaiting_restart(census: Census) -> dict[str, int]:
    """The units whose supervisor has backed off, and started nothing since; each with its last start."""
    split = census.patterns
    lasts = list(zip(split.keys, split.seconds[split.lasts].tolist(), strict=True))
    waits = {
        unit: at for (unit, _, key), at in sorted(lasts, key=lambda x: x[1]) if vocabulary.is_back_off(key)
    }
    starts = dict.fromkeys(waits, 0)
    for (unit, level, key), at in lasts:
        if unit in waits and level < WARNING and vocabulary.is_lifecycle(key):
            starts[unit] = max(starts[unit], at)
    return {unit: at for unit, at in starts.items() if at <= waits[unit]}


def crashes(census: Census) -> Iterator[Signal]:
    """A process that died is a finding whatever came before.

    It is dead still if its log ends there, or if it is waiting to be started again.
    """
    split, logs = census.patterns, census.logs
    awaiting = cache(lambda: _awaiting_restart(census))
    ends = dict(zip(logs.keys, logs.seconds[logs.lasts].tolist(), strict=True))
    for number, (unit, level, _) in enumerate(split.keys):
        if level == FATAL and _is_crash(census, number):
            seconds = split[number].seconds
            for run in np.split(seconds, np.flatnonzero(np.diff(seconds) > _CRASH_LOOP) + 1):
                is_dead = run[-1] == ends[unit] or run[-1] >= awaiting().get(unit, inf) - 1
                until = census.frame.end if is_dead else int(run[-1]) + census.frame.width
                yield of_pattern(census, number, Kind.CRASH, int(run[0]), until, len(run))


def first_errors(census: Census, since: int, until: int) -> Iterator[Signal]:
    """Errors never seen before the window, however few, unless such surprises come all the time."""
    split, firsts = census.patterns, census.patterns.seconds[census.patterns.firsts].tolist()
    errors = [number for number, (_, level, _) in enumerate(split.keys) if level >= ERROR]
    for number in errors:
        if firsts[number] < since and split.totals[number] <= FEWEST:  # which may lie after their first bound
            firsts[number] = max(firsts[number], min(since, *(each.reach for each in split.groups[number])))
    known = {split.keys[number][2] for number in errors if firsts[number] < since}
    earlier = np.add.reduceat(split.seconds < since, split.firsts, dtype=int).tolist()  # seconds with records
    seldom = Counter(split.keys[n][0] for n in errors if 0 < earlier[n] <= 2 and firsts[n] < since)
    history = float(census.clock(since))
    due = (float(census.clock(until)) - history) / max(history, 1)
    for number in errors:
        unit, _, key = split.keys[number]
        if key in known or firsts[number] >= until or not history:
            continue
        is_crash, series = _is_crash(census, number), split[number]
        kind, end = Kind.CRASH if is_crash else Kind.NEW, int(series.seconds[-1]) + census.frame.width
        signal = of_pattern(census, number, kind, int(series.seconds[0]), end, 0)
        # Where no error has come seldom, the history is too short to tell only if other errors are known.
        chance = (seldom[unit] + 0.1 * seldom.total() + 0.1 + 0.1 * bool(known)) * due
        # One that keeps coming back would likely have come before too.
        chance *= (due / (1 + due)) ** max(len(set((series.seconds // _LASTING).tolist())) - 2, 0)
        signal.rare, signal.alone = not is_crash, is_crash or (chance < _RARELY and not signal.status)
        yield signal


def _failing(census: Census, groups: list[Group], counts: list[float], fewest: int) -> set[Scope]:
    """Where errors are a large share: in a unit, on a route, or in one pattern. `counts` are each group's."""
    records, errors = (defaultdict[Scope, float](float) for _ in range(2))
    for group in groups:
        if many := counts[group.number]:
            unit = census.unit_of[group.log]
            for own in (records, errors) if group.level >= ERROR else (records,):
                own[unit, None, None] += many
                own[unit, None, group.pattern] += many
                if group.route is not None:
                    own[unit, group.route, None] += many
    # A piece of work may write many lines, but writes the commonest once, or one line for its request.
    works, requests = (defaultdict[str, float](float) for _ in range(2))
    for (unit, route, pattern), many in records.items():
        if pattern and many > works[unit]:
            works[unit] = many
        elif route:
            requests[unit] += many
    busiest = max(records.values(), default=0)

    def is_large(scope: Scope) -> bool:
        unit, route, pattern = scope
        if unit not in census.traffic or len(census.traffic[unit].seconds) < _TRAFFIC:
            among = busiest  # since it holds little but errors
        elif pattern:
            among = max(works[unit], requests[unit], records[unit, None, None] / _LINES_OF_A_WORK)
        else:
            among = records[scope] * (_LARGE_SHARE_OF_ROUTE / _LARGE_SHARE if route else 1)
        return errors[scope] >= _LARGE_SHARE * among

    return {scope for scope in errors if errors[scope] >= fewest and is_large(scope)}


def ongoing(
    census: Census, since: int, until: int, changed: list[Signal], troubles: list[Span]
) -> list[Signal]:
    """Errors that are no change. Where they are a small share, they can still explain a large one."""
    told = {(census.unit_of[each.logs[0]], each.level, each.key) for each in changed if each.alone}
    told = {key for key in told if key[1] >= ERROR}
    split = census.patterns
    kept = [x for key, own in zip(split.keys, split.groups, strict=True) if key not in told for x in own]
    failing = _failing(census, kept, census.by_group(since, until).tolist(), 3)
    if failing:  # and not only during some trouble
        ever = census.by_group(0, until) - sum(census.by_group(*each.seconds) for each in joined(troubles))
        failing &= _failing(census, kept, ever.tolist(), _MANY_FAILURES)
    found, alone = list[Signal](), Counter[str]()
    for number in np.argsort(-split.totals, kind="stable").tolist() if failing else ():
        (unit, level, key), series = split.keys[number], split[number]
        if level >= ERROR and (unit, level, key) not in told and (many := series.total(since, until)):
            scopes = {
                (unit, None, None),
                (unit, None, key),
                *((unit, x.route, None) for x in split.groups[number]),
            }
            is_large = many >= 3 and not scopes.isdisjoint(failing)
            if (alone[unit] if is_large else len(found)) < (_ONGOING_OF_A_LOG if is_large else _COMPANIONS):
                span = int(series.seconds[0]), int(series.seconds[-1]) + 1
                found.append(of_pattern(census, number, Kind.ONGOING, *span, many))
                found[-1].alone = is_large
                alone[unit] += is_large
    return found
