"""`explained_by`: the few values that a finding's records hold far more often than other records."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mode

from notes_diag.query.aggregates.sample import Sampled
from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.keys import METHOD_KEYS
from notes_diag.records.formats.levels import WARNING
from notes_diag.records.instants import SECOND
from notes_diag.tools.contrast import FILE, Contrast, Weighted, contrasts
from notes_diag.tools.field_names import is_version, words
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.closer import Closer
from notes_diag.tools.overview.links import own_id
from notes_diag.tools.overview.signals import Kind, Signal
from notes_diag.tools.overview.stories import Story

MOST = 3
_LEAST_LEAD, _LEAST_EVIDENCE = 0.3, 7
_NEARLY_ALL = 0.9
_PEERS = 20  # sampled records of the same route, which are then the ones to compare with
_ASKED = 6  # of a story's signals
_OF_THE_OUTCOME = (
    r"(?:^|_)(?:err|error|errno|exc|exception|reason|status)_?(?:message|code|type)?$|^err(?:or)?_"
)


def _stands_out(each: Contrast) -> bool:
    is_far = each.share >= 2 * each.baseline_share or (each.share >= 0.97 and each.baseline_share <= 0.65)
    return is_far and each.lead >= _LEAST_LEAD and each.evidence >= _LEAST_EVIDENCE


def _holding(records: Sequence[Weighted], field: str, value: str) -> list[Weighted]:
    return [each for each in records if each[0].fields.get(field) == value]


def _follows_from(later: Contrast, earlier: Contrast, others: Sequence[Weighted]) -> bool:
    """Whether it is the same value again, or one that all records with the earlier value have anyway."""
    if earlier.value == later.value or (len(earlier.value) > 5 and later.value.startswith(earlier.value)):
        return True
    if is_version(later.field):  # a pod has only one, but it is the version that is rolled back
        return False
    alike = _holding(others, earlier.field, earlier.value)
    return len(alike) >= 5 and len(_holding(alike, later.field, later.value)) >= _NEARLY_ALL * len(alike)


def _with_log(
    closer: Closer, census: Census, keys: Sequence[tuple[object, ...]], named: bool
) -> list[Weighted]:
    return [
        (
            record._replace(fields=record.fields | {FILE: census.survey.log_of(str(key[0]))})
            if named
            else record,
            n,
        )
        for key in keys
        for record, n in closer.sample([key])
    ]


def _is_told(each: Contrast, signal: Signal) -> bool:
    """Whether the signal's key or its example says it already."""
    if re.search(_OF_THE_OUTCOME, words(each.field)):
        return True
    is_route = each.value.partition("?")[0] in signal.routes and "/" in signal.key
    return is_route or (each.value in signal.key and (len(each.value) > 3 or each.field in METHOD_KEYS))


def _standing_out(signal: Signal, selected: Sequence[Weighted], others: Sequence[Weighted]) -> list[Contrast]:
    if len(routes := {record.fields.get("route") for record, _ in selected}) == 1 and (route := routes.pop()):
        peers = _holding(others, "route", route)
        others = peers if route in signal.key and len(peers) >= _PEERS else others
    found: list[Contrast] = []
    for each in filter(_stands_out, contrasts(selected, others, _LEAST_LEAD)):
        if not (_is_told(each, signal) or any(_follows_from(each, earlier, others) for earlier in found)):
            found.append(each)
    return found[:MOST]


def _of_signal(signal: Signal, story: Story, census: Census, closer: Closer) -> list[Contrast]:
    """Its records, with the same in sibling logs, against those logs' records before the trouble, or all."""
    family = census.siblings[signal.logs[0]]
    same = [x for x in story.signals if (x.kind, x.key) == (signal.kind, signal.key) and x.logs[0] in family]
    same += [x for x in story.core if x.is_only_an_end and x.logs == signal.logs]  # crashes are few
    keys = {key: None for each in same for key in closer.showing(each)}
    other_keys = [key for log in family for key in closer.keys[log] if key not in keys]
    selected, others = (_with_log(closer, census, list(each), len(family) > 1) for each in (keys, other_keys))
    onset = story.onset * SECOND
    earlier = [each for each in others if each[0].time < onset]
    found = _standing_out(signal, selected, earlier) if len(earlier) >= _PEERS else []
    return found or _standing_out(signal, selected, others)


def _of_requests(signal: Signal, census: Census, closer: Closer) -> Iterator[tuple[str, Contrast]]:
    """In each log, all that the ordinary records of a request hold counts as one record's fields."""
    families: dict[str, dict[int | None, Sampled]] = defaultdict(dict)
    written_in: dict[tuple[str, int | None], str] = {}
    for log, keys in closer.keys.items():
        family = census.siblings.get(log, [log])
        own, named = families[family[0]], {FILE: log} if family[1:] else {}
        records = (
            x for key in keys if key[2] not in LEVELS[WARNING:] for x in closer.tally.get("requests", key)
        )
        for record in sorted(records, key=lambda each: each.time):
            earlier = own.get(number := own_id(record, census.reading.id), record)
            own[number] = record._replace(fields=earlier.fields | record.fields | named)
            written_in[family[0], number] = log
    for log, own in families.items():
        struck, spared = ([(own[x], 1.0) for x in ids if x in own] for ids in closer.requests[signal])
        if 2 * len(struck) > len(closer.requests[signal].struck):
            holder = mode(written_in[log, x] for x in closer.requests[signal].struck if x in own)
            yield from ((holder, each) for each in _standing_out(signal, struck, spared))


def _of_a_fall(signal: Signal, closer: Closer) -> list[Contrast]:
    """The values that its records used to hold, and now lack."""
    left = closer.showing(signal)
    earlier = closer.sample(key for key in closer.subject(signal) if key not in left)
    lost = _standing_out(
        signal, [x for x in earlier if x[0].time < signal.since * SECOND], closer.sample(left)
    )
    return [each._replace(share=each.baseline_share, baseline_share=each.share) for each in lost]


def explained_by(story: Story, census: Census, closer: Closer) -> list[tuple[Signal | str, Contrast]]:
    """Each value with the signal or the log whose records hold it.

    The leading signal's values come first. What the others add is often in a log with more fields.
    """
    if story.lead.facts.get("finding") is Kind.FALLEN:
        return [(story.lead, each) for each in _of_a_fall(story.lead, closer)]
    asked = [
        x for x in story.signals if x not in story.loose and x.kind is not Kind.STOPPED and not x.is_lead
    ]
    firsts = {(x.logs[0], x.kind): x for x in reversed(asked)}
    asked = [x for x in asked if x in firsts.values()][:_ASKED]
    values: list[tuple[Signal | str, Contrast]] = [
        (signal, each) for signal in asked for each in _of_signal(signal, story, census, closer)
    ]
    if traced := next((x for x in story.core if x in closer.requests), None):
        values += sorted(_of_requests(traced, census, closer), key=lambda each: -each[1].lead)
    found: list[tuple[Signal | str, Contrast]] = []
    for holder, each in values:
        is_known = any(each.value == other.value or each.field == other.field for _, other in found)
        is_of_a_route = each.field in ("route", "path") or (
            each.field in METHOD_KEYS and each.value.isupper()
        )
        if not is_known and (holder is story.lead or not is_of_a_route):
            found.append((holder, each))
    return sorted(found, key=lambda each: (each[0] is not story.lead) / 5 - each[1].lead)[:MOST]
