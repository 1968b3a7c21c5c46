"""How surely two signals are of one trouble."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from notes_diag.query.aggregates.sample import Sampled
from notes_diag.query.subsets import Id, id_number
from notes_diag.records.formats.levels import ERROR
from notes_diag.records.formats.routes import route_of
from notes_diag.tools.overview import vocabulary
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.closer import Closer
from notes_diag.tools.overview.noise import FEWEST, Series
from notes_diag.tools.overview.periods import SAME_ONSET
from notes_diag.tools.overview.signals import By, Kind, Nature, Signal

# A word with a digit that is no part of a time, an address or a fraction.
_TOKEN = re.compile(rb"(?<![\w.-])(?<!\d:)(?!1\d{9}\b)(?=[\w-]*\d)\w[\w-]{4,}+(?![.:]\d)")
_PATH = re.compile(rb"\b(?:GET|POST|PUT|PATCH|DELETE|on|for|path|route|url)[ =:\"]{1,3}(/[^\s\"',;]*)")
LATEST_ONSET = 120  # seconds, for signals whose records are far apart
_ON_A_ROUTE = 0.2  # of a signal's records
_SKEW = 2  # seconds between the records that several logs have of one event
_EFFECTS = (Nature.RELAYED, Nature.FAILED_REQUEST, Nature.SILENT_LOG, Nature.SILENCE)


class Link(IntEnum):
    NONE = 0
    ONSET = 1  # they only began together
    LIKENESS = 2  # they are the same kind of symptom
    COUNT = 3
    ROUTE = 4
    PATTERN = 5
    IDS = 6


def own_id(record: Sampled, column: Id | None) -> int | None:
    if not column:
        return None
    return column.in_line(record.line) or column.in_fields(record.fields.get(x.field) for x in column.parts)


def _ids(signal: Signal, records: Sequence[Sampled], census: Census) -> dict[int, int]:
    """The tokens that only a few of its records have, each with its first time."""
    if signal.due:
        return {
            x: at
            for x, at in signal.due.items()
            if signal.since <= at // 10**6 <= signal.until + LATEST_ONSET
        }
    found: dict[int, list[int]] = defaultdict(list)
    for record in records:
        for number in {*map(id_number, _TOKEN.findall(record.line)), own_id(record, census.reading.id)}:
            if number is not None:
                found[number].append(record.time)
    return {number: min(times) for number, times in found.items() if len(times) <= max(len(records) / 5, 1)}


def _routes(signal: Signal, records: Sequence[Sampled]) -> frozenset[str]:
    def route(record: Sampled) -> str | None:
        found = _PATH.search(record.line)
        return record.fields.get("route") or (found and route_of(found[1].decode(errors="replace"))) or None

    if signal.kind is Kind.STOPPED:
        return signal.routes
    counts = Counter(map(route, records))
    return signal.routes | {
        each for each, many in counts.items() if each and many >= _ON_A_ROUTE * len(records)
    }


def _statement(signal: Signal) -> str:
    return vocabulary.statement(signal.key) if signal.by is By.PATTERN and not signal.status else signal.key


def _keep_step(one: Series, other: Series, width: int) -> bool:
    """Whether at every moment about as many records have been written of both."""
    totals = one.total(), other.total()
    tolerance = max(totals) * 0.12 + 1
    if abs(totals[0] - totals[1]) > tolerance or min(totals) < 3:
        return False
    skew = _SKEW + width
    pairs = (one, other), (other, one)
    return all(
        (x.exposure(x.seconds + 1) - y.exposure(x.seconds + skew)).max() <= tolerance / 2 for x, y in pairs
    )


class Links:
    def __init__(self, signals: Sequence[Signal], census: Census, closer: Closer) -> None:
        self._width = census.frame.width
        records = {each: closer.records(closer.showing(each)) for each in signals}
        self.ids = {x: {} if x.kind is Kind.STOPPED else _ids(x, own, census) for x, own in records.items()}
        # Those whose records name their request. Two of one trouble would share ids.
        self.with_ids = {
            x for x, own in records.items() if own and all(own_id(y, census.reading.id) for y in own)
        }
        self.routes = {each: _routes(each, own) for each, own in records.items()}
        # One error may be behind several routes' failures, and one route's in several replicas' logs.
        families: dict[object, list[Signal]] = defaultdict(list)
        for each in signals:
            if each.alone or each.status:
                families[each.logs[0], each.kind is Kind.STOPPED, each.status or each.nature].append(each)
            families[census.siblings[each.logs[0]][0], each.kind is Kind.STOPPED, each.key, each.by].append(
                each
            )
        self._runs = {each: [each.run] for each in signals}
        self._missed = {each: list(each.missed) for each in signals}
        for family in (each for each in families.values() if each[1:]):
            run = Series.of(*map(np.concatenate, zip(*(each.run for each in family), strict=True)))
            for each in family:
                self._runs[each].append(run)
                self._missed[each] += [sum(x.missed[0] for x in family if x.missed)] * bool(each.missed)

    def _began_together(self, one: Signal, other: Signal) -> bool:
        def pause(signal: Signal) -> float:
            return (signal.until - signal.since) / max(
                signal.missed[0] if signal.missed else signal.records, 1
            )

        if Kind.ONGOING in (one.kind, other.kind):
            return one.kind is other.kind
        if any(
            x.records <= FEWEST and x.since <= y.since <= x.reach for x, y in ((one, other), (other, one))
        ):
            return True
        leeway = min(3 * (pause(one) + pause(other)), LATEST_ONSET)
        return abs(one.since - other.since) <= max(SAME_ONSET, leeway, 2 * self._width)

    def _counts_agree(self, one: Signal, other: Signal) -> bool:
        silent, other = sorted((one, other), key=lambda each: not each.missed)
        if not silent.missed:
            return any(_keep_step(x, y, self._width) for x in self._runs[silent] for y in self._runs[other])
        counts = [] if other.missed else [each.total() for each in self._runs[other]]
        return any(
            abs(due - n) <= 0.25 * due + 2.5 * due**0.5 for due in self._missed[silent] for n in counts
        )

    def _are_alike(self, one: Signal, other: Signal) -> bool:
        for x, y in ((one, other), (other, one)):
            if x.nature is Nature.DEATH and (y.nature in _EFFECTS or x.logs == y.logs):
                return True
            if x.nature is Nature.SLOWNESS and (
                y.nature is Nature.SLOWNESS or vocabulary.is_about_waiting(y.key)
            ):
                return True
            if x.kind is Kind.STOPPED and (y.kind is Kind.STOPPED or (x.logs == y.logs and y.level >= ERROR)):
                return True
        is_same_log = one.logs == other.logs
        return one.status == other.status and bool(one.status or is_same_log) and one.nature is other.nature

    def between(self, one: Signal, other: Signal) -> Link:
        is_together = self._began_together(one, other)
        ids, others = self.ids[one], self.ids[other]
        if is_together or (
            one.overlaps(other.since, other.until) and Kind.ONGOING not in (one.kind, other.kind)
        ):
            shared, fewer = len(ids.keys() & others.keys()), min(one.records, other.records, 50)
            if shared >= max(fewer / 5, min(fewer, 2), 1):
                return Link.IDS
        if not is_together:
            return Link.NONE
        if one.is_only_an_end or other.is_only_an_end:
            # It belongs with its own log's errors. Another program's end reads the same, whatever the cause.
            if one.logs == other.logs and all(x.is_only_an_end or x.level >= ERROR for x in (one, other)):
                return Link.PATTERN
            if one.is_only_an_end and other.is_only_an_end:
                return Link.ONSET
        if one.nature is other.nature and one.by is not By.FILE and _statement(one) == _statement(other):
            return Link.PATTERN
        if one.kind is Kind.ONGOING and one.alone and other.alone and one.logs == other.logs:
            return Link.PATTERN  # together they are that log's share of errors
        if self.routes[one] & self.routes[other]:
            return Link.ROUTE
        if self._counts_agree(one, other):
            return Link.COUNT
        return Link.LIKENESS if self._are_alike(one, other) else Link.ONSET

    def comes_first(self, one: Signal, other: Signal) -> bool:
        """Within the requests that they share. A time without a fraction is too coarse to tell."""

        def time(signal: Signal, rival: Signal, id: int) -> int:
            """A missing step fails before a log that it does not wait for, and after one that it does."""
            if (waits := signal.waits_for.get(rival.logs[0])) is None or rival.logs[0] in signal.logs:
                return self.ids[signal][id]
            return signal.taken[id] + waits * LATEST_ONSET * 10**6

        pairs = [(time(one, other, x), time(other, one, x)) for x in self.ids[one] if x in self.ids[other]]
        earlier = sum(at + (0 if at % 10**6 and theirs % 10**6 else 10**6) < theirs for at, theirs in pairs)
        return earlier > 0.6 * len(pairs)
