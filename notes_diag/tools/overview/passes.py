"""The two counts of an overview, over as many calls as they take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import tzinfo
from itertools import starmap
from typing import NamedTuple

from notes_diag.query.columns import HOUR
from notes_diag.query.filters.window import Window
from notes_diag.query.grouping import Key
from notes_diag.query.subsets import Log, Phase
from notes_diag.query.tally import Tally
from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.levels import WARNING
from notes_diag.records.instants import SECOND
from notes_diag.tools.counting import BadBaseline, Counting, reading_again
from notes_diag.tools.groups import examples
from notes_diag.tools.overview.census import Errors, Reading
from notes_diag.tools.overview.closer import Bits
from notes_diag.tools.overview.columns import PHRASE, SPOKEN
from notes_diag.tools.overview.history import Logs, look_near
from notes_diag.tools.overview.judging import LOOK_BACK, Asked, Judgement, judge
from notes_diag.tools.overview.requests import requests_of
from notes_diag.tools.overview.survey import Span, joined, now

_SHORT_WINDOW = 3 * HOUR * SECOND  # a longer one's look back is read only if there is time
_LONG_WINDOW = 6 * HOUR * SECOND  # in large logs, a longer one is not counted by the second,
_COUNTS, _WIDEST = 500, 4096  # but in about so many parts, of at most so many seconds
_MOST_SENTENCES = 200_000  # records; a duration in a sentence is read from each by itself
_EXAMPLES, _FEWEST_EXAMPLES = 600, 12  # of the commonest patterns: in all small logs, and of any log
_WORTH_READING = 10  # records of a pattern; fewer show no change in their durations or steps
_MUCH_MORE = 0.5
_RECOUNT_SECONDS = 5


def ask(logs: Logs, window: tuple[str, str], baseline: tuple[str, str], zone: tzinfo | None) -> Asked:
    """After an age, such as 15m, the window ends now. Otherwise it ends where the logs do."""
    given, calm = Window.between(*window, zone), Window.between(*baseline, zone)
    since, until = given.since if given.since is not None else calm.until, given.until
    if until is None and not re.search(r"[smhdw]( ago)?$", window[0].strip()):
        until = logs.survey.end(logs.work)
    if until is None or (given.until is None and since is not None and until <= since):
        until = max(now(), since or 0) + 1
    is_named = since is not None
    if since is None:
        known = until - (calm.since or logs.survey.start() or 0)
        since = until - min(
            HOUR * SECOND, known // (2 * SECOND) * SECOND if known > SECOND * 2 else HOUR * SECOND
        )
    if since >= until or max(calm.until or 0, (calm.since or 0) + 1) > max(since, 1):
        raise BadBaseline
    return Asked(
        Span(since, until), is_named, calm.since, calm.until, zone, given.zone_assumed or calm.zone_assumed
    )


def _fuller_reading(logs: Logs, reading: Reading, tally: Tally) -> Reading | None:
    """If the patterns' examples show durations or ids that the logs' ends did not.

    That takes a second count, so in large logs it must add much to what one of them has.
    """
    survey, firsts, timed = logs.survey, dict[tuple[str, str], Key](), Counter[str]()
    records = defaultdict[str, Counter[str]](Counter)  # of each log's ordinary templates
    for number, key in tally.in_order():
        if (count := tally.counts[number]) >= _WORTH_READING and key[2] not in LEVELS[WARNING:]:
            records[log := survey.log_of(key[0])][key[4]] += count
            timed[log] += count * bool(key[3])
            firsts.setdefault((log, key[4]), key)
    most = max(_EXAMPLES * survey.is_small // max(len(survey.samples), 1), _FEWEST_EXAMPLES)
    wanted = [
        firsts[log, template] for log in survey.samples for template, _ in records[log].most_common(most)
    ]
    lines: dict[str, dict[Key, bytes]] = defaultdict(dict)
    for key, record in examples(logs.source, logs.selector, logs.query, tally, wanted, logs.work).items():
        lines[survey.log_of(key[0])][key] = (
            (record.text if record else "").partition("\n")[0].encode(errors="replace")
        )
    samples = [x._replace(lines=(*x.lines, *lines[log].values())) for log, x in survey.samples.items()]
    fuller = Reading.of(samples, tally.total <= _MOST_SENTENCES, reading.width)
    added = {x.field for x in fuller.duration_field.parts} - {x.field for x in reading.duration_field.parts}
    signs = [PHRASE if x == SPOKEN.field else re.escape(x.rpartition(".")[2]) for x in added]

    def adds_much(log: str, own: dict[Key, bytes]) -> bool:
        def having(test: Callable[[Key, bytes], object]) -> int:
            return sum(records[log][key[4]] for key, line in own.items() if test(key, line))

        ids, more_ids = (having(lambda _, line: x and x.in_line(line)) for x in (reading.id, fuller.id))  # noqa: B023
        durations = having(lambda key, line: not key[3] and any(re.search(x, line.decode()) for x in signs))
        share = 0 if survey.is_small else _MUCH_MORE
        return more_ids - ids > share * ids or durations > share * timed[log]

    return fuller if any(starmap(adds_much, lines.items())) else None


def _merged(counting: Counting) -> Tally:
    """A copy, since a cursor may bring the same counting back twice."""
    first, *others = counting.tallies
    whole = first.regrouped(lambda key: key) if others else first
    for each in others:
        whole.merge(each)
    return whole


class Passes(NamedTuple):
    """It is never changed, since a cursor may bring it back twice."""

    asked: Asked
    reading: Reading
    spans: list[Span]
    first: Counting
    judgement: Judgement | None = None
    bits: Bits = Bits({}, {})
    second: Counting | None = None  # unless the first has all that is to be shown

    @classmethod
    def begin(cls, logs: Logs, asked: Asked) -> "Passes":
        window, baseline = asked.window, asked.baseline
        if logs.survey.is_small:
            since = 0
        else:
            since = window.since - window.length * (LOOK_BACK if window.length <= _SHORT_WINDOW else 1)
        since = max(since, min(asked.baseline_until or asked.baseline_since or since, window.since))
        spans = joined([Span(since, window.until), baseline])
        is_fine = logs.survey.is_small or window.length <= _LONG_WINDOW
        width = 1 if is_fine else min(1 << (window.length // SECOND // _COUNTS).bit_length(), _WIDEST)
        reading = Reading.of(logs.survey.samples.values(), logs.survey.is_small, width)
        grouping = reading.grouping(
            Log(logs.survey.rotated), Phase([*baseline, window.since], (spans[-1].since, window.since))
        )
        return cls(
            asked, reading, spans, Counting([x.of(logs.query) for x in spans], grouping, pinned=Errors())
        )

    @property
    def finished(self) -> bool:
        return bool(self.judgement) and (not self.second or self.second.finished)

    @property
    def weight(self) -> int:
        """The census takes about as much again as the first count."""
        return sum(x.weight for each in (self.first, self.first, self.second) if each for x in each.tallies)

    @property
    def tally(self) -> Tally:
        """The one whose figures are shown."""
        return _merged(self.second if self.second and self.second.finished else self.first)

    def go_on(self, logs: Logs) -> "Passes":
        passes = self
        if not passes.judgement:
            passes = passes._replace(first=passes.first.go_on(logs.source, logs.selector, logs.work))
            passes = passes._judged(logs) if passes.first.finished else passes
        if passes.second:
            with reading_again(logs.work):
                passes = passes._replace(second=passes.second.go_on(logs.source, logs.selector, logs.work))
        return passes

    def _judged(self, logs: Logs) -> "Passes":
        asked, reading, spans, tally = self.asked, self.reading, self.spans, _merged(self.first)
        if fuller := _fuller_reading(logs, reading, tally):
            again = Tally(fuller.grouping(*tally.grouping.keys[:2]), Errors())
            if all(logs.add(again, span, _RECOUNT_SECONDS) for span in spans):
                reading, tally = fuller, again
        first = self.first._replace(tallies=(tally,), queries=self.first.queries[-1:])
        if not logs.survey.is_small and asked.baseline_since is asked.baseline_until is None:
            spans = [
                look_near(logs, tally, spans[-1], asked.window.since - LOOK_BACK * asked.window.length, 0)
            ]
        judgement = judge(logs, asked, reading, tally, spans)
        bits = Bits.of(judgement.signals, requests_of(judgement.census, judgement.signals, judgement.spans))
        edges = judgement.window, judgement.baseline
        if not judgement.signals and not tally.approximate and edges == (asked.window, asked.baseline):
            return self._replace(first=first, judgement=judgement)
        phase = Phase(
            [*judgement.baseline, *judgement.window], (judgement.spans[-1].since, judgement.window.since)
        )
        grouping = bits.grouping(judgement.census, phase, judgement.spans)
        second = Counting([span.of(logs.query) for span in judgement.spans], grouping, pinned=_Everything())
        return self._replace(first=first, judgement=judgement, bits=bits, second=second)


class _Everything:
    """The second count has a few groups for each file, and needs them all."""

    def __contains__(self, key: object) -> bool:
        return True
