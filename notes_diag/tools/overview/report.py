"""Stories and logs as the items of a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from notes_diag.query.grouping import Key
from notes_diag.query.work import Work
from notes_diag.records.clip import excerpt
from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.levels import ERROR
from notes_diag.records.instants import SECOND
from notes_diag.records.record import Record
from notes_diag.tools.groups import examples, show_example, show_key
from notes_diag.tools.overview.closer import Closer
from notes_diag.tools.overview.explaining import explained_by
from notes_diag.tools.overview.history import Logs
from notes_diag.tools.overview.judging import Judgement
from notes_diag.tools.overview.signals import By, Kind, Signal
from notes_diag.tools.overview.stories import Story
from notes_diag.tools.overview.survey import Span
from notes_diag.tools.reply import Reply, show_time
from notes_diag.trust.refusal import Refusal

_MOST_ALSO = 4
_LINE_CHARACTERS = 140
_CONTEXT_SECONDS = 0.5
_TREND = 30  # counts


class Report:
    def __init__(self, logs: Logs, judgement: Judgement, closer: Closer) -> None:
        self._logs, self._judgement, self._closer = logs, judgement, closer

    def _example_key(self, signal: Signal) -> Key | None:
        keys = self._closer.showing(signal)
        return min(keys, key=lambda key: (self._closer.first([key]), key[0]), default=None)

    def _log(self, signal: Signal) -> str:
        key = self._example_key(signal)
        return self._logs.survey.log_of(key[0]) if key else signal.logs[0]

    def _counted(self, signal: Signal) -> list[Key]:
        """A lead is counted where it is, which may be before the window."""
        keys = self._closer.within(self._closer.subject(signal), self._judgement.window)
        return max(keys, self._closer.showing(signal), key=self._closer.count) if signal.is_lead else keys

    def _count(self, signal: Signal) -> int:
        return 1 if signal.by is By.FIELD else self._closer.count(self._counted(signal))

    def _also(self, story: Story) -> dict[str, Any]:
        """Each log is heard once before any is heard twice."""
        others, heard = story.signals[1:], [story.lead.logs]
        turns: dict[Signal, int] = {}
        for each in others:
            is_repeat = each.kind is Kind.UNFINISHED or any(x.key == each.key for x in (story.lead, *turns))
            turns[each] = (heard.count(each.logs) + is_repeat + 2 * (each in story.loose)) * (
                not each.is_lead
            )
            heard.append(each.logs)
        shown = sorted(others, key=turns.__getitem__)[:_MOST_ALSO]
        rows = [
            {"file": self._log(x), "key": show_key("key", x.key)["key"], "count": self._count(x)}
            for x in shown
        ]
        return {"also": rows or None, "also_left": len(others) - len(shown) or None}

    def _restart(self, signal: Signal, record: Record | None) -> dict[str, Any]:
        if not record:
            return {"file": signal.logs[0], "time": show_time(signal.since * SECOND), "text": signal.key}
        time, text = show_time(record.header.time, record.header.utc_offset), record.text
        shown = excerpt(text, "", _LINE_CHARACTERS)
        return {
            "file": record.file,
            "time": time,
            "text": shown,
            "clipped": shown != text,
            "masked": record.masked,
        }

    def _before(self, crash: Record) -> dict[str, Any]:
        """What a program wrote last before it died often names what it died of."""
        aside = Work(_CONTEXT_SECONDS)
        try:
            with aside.running():
                record = self._logs.source.read(crash.file, crash.offset, 0, 1, aside)
        except Refusal:  # the source has no offsets, or the file has been rotated
            return {}
        lines = [excerpt(each.text, "", _LINE_CHARACTERS) for each in record.before]
        changed = {
            "clipped": lines != [x.text for x in record.before],
            "masked": any(x.masked for x in record.before),
        }
        return {name: value for name, value in {"before": lines, **changed}.items() if value}

    def _trend(self, story: Story) -> list[int]:
        judgement, series = self._judgement, story.lead.series
        span = Span(min(judgement.baseline.since, story.lead.since * SECOND), judgement.window.until).seconds
        bins = min(_TREND, span[1] - span[0])
        return [int(each) for each in np.histogram(series.seconds, bins, span, weights=series.counts)[0]]

    def _item(self, story: Story, records: dict[Signal, Record | None]) -> dict[str, Any]:
        closer, judgement, lead = self._closer, self._judgement, story.lead
        record, log = records[lead], self._log(lead)
        offset = record.header.utc_offset if record else 0
        counted, earlier = self._counted(lead), closer.within(closer.subject(lead), judgement.baseline)
        seen = counted or closer.showing(lead)
        exact = closer.first(closer.showing(lead)) or 0
        since = (
            exact
            if 0 <= exact // SECOND - story.onset < judgement.census.frame.width
            else story.onset * SECOND
        )
        item = {"finding": lead.kind, "group_by": lead.by, **show_key("key", lead.key), **lead.facts}
        item |= {"since": show_time(since, offset), "count": self._count(lead), "rare": lead.rare}
        item |= {"baseline_count": closer.count(earlier), "file": log}
        item |= {
            "first_time": show_time(closer.first(seen), offset),
            "last_time": show_time(closer.last(seen), offset),
        }
        if lead.kind is Kind.SLOWER:
            item |= {"stats": closer.stats(counted), "baseline_stats": closer.stats(earlier)}
        logs = len({self._logs.survey.log_of(key[0]) for key in counted})
        item["explained_by"] = [
            {"field": each.field, "value": each.value, **each.shares()}
            | ({} if holder is lead else {"file": holder if isinstance(holder, str) else self._log(holder)})
            for holder, each in explained_by(story, judgement.census, closer)
        ] or None
        item["restarted"] = story.restart and self._restart(story.restart, records[story.restart])
        item = show_example(item | self._also(story) | {"file_count": logs if logs > 1 else None}, record)
        if record and record.offset and lead.kind is Kind.CRASH:
            item |= self._before(record)
        return item | {"log": log if item["file"] != log else None}

    def findings(self, stories: Sequence[Story], with_trend: bool) -> list[dict[str, Any]]:
        logs = self._logs
        keys = {x: self._example_key(x) for story in stories for x in (story.lead, story.restart) if x}
        query = Span(0, self._judgement.window.until).of(logs.query)
        wanted = list(filter(None, dict.fromkeys(keys.values())))
        found = (
            examples(logs.source, logs.selector, query, self._closer.tally, wanted, logs.work)
            if wanted
            else {}
        )
        records = {signal: found.get(key or ()) for signal, key in keys.items()}
        return [
            self._item(each, records) | {"trend": self._trend(each) if with_trend else None}
            for each in stories
        ]

    def leading_logs(self, stories: Sequence[Story]) -> list[str]:
        return [self._log(story.lead) for story in stories if not story.lead.is_lead]


def within(finding: dict[str, Any], reply: Reply) -> dict[str, Any]:
    """A page's first finding is always taken, so if it is too large its lists give way, from their ends."""
    for name in ("also", "explained_by"):
        while finding[name] and not reply.has_room_for(
            finding | {"text": finding.get("text", "")[:_LINE_CHARACTERS]}
        ):
            left = {"also_left": (finding["also_left"] or 0) + 1} if name == "also" else {}
            finding = finding | {name: finding[name][:-1] or None} | left
    return finding


class Rows:
    """A row for each log."""

    def __init__(self, logs: Logs, closer: Closer, window: Span, baseline: Span) -> None:
        self._survey, self._closer, self._spans = logs.survey, closer, (window, baseline)
        self._own = {
            log: closer.within(closer.keys[log], window) for log in {*self._survey.files, *closer.keys}
        }
        self.records = {log: closer.count(keys) for log, keys in self._own.items()}

    def _errors(self, keys: Sequence[Key]) -> int:
        return self._closer.count(key for key in keys if key[2] in LEVELS[ERROR:])

    def in_order(self) -> list[str]:
        return sorted(self._own, key=lambda log: (-self._errors(self._own[log]), -self.records[log], log))

    def busiest(self, request_logs: set[str]) -> list[str]:
        """The busiest request log, and the busiest that has durations if that is another."""
        logs = sorted(request_logs & self._own.keys() or self._own, key=lambda log: (-self.records[log], log))
        return logs[:1] + [log for log in logs if any(key[3] for key in self._own[log])][:1]

    def _p95(self, own: Sequence[Key], earlier: Sequence[Key]) -> dict[str, Any]:
        closer = self._closer
        if not (fields := sorted({key[3] for key in own if key[3]})):
            return {}
        field = max(fields, key=lambda field: closer.count(key for key in own if key[3] == field))
        stats = [closer.stats([key for key in keys if key[3] == field]) or {} for keys in (own, earlier)]
        unit = closer.unit([key for key in own if key[3] == field])
        return {"field": field, "unit": unit, "p95": stats[0].get("p95"), "baseline_p95": stats[1].get("p95")}

    def row(self, log: str, with_p95: bool) -> dict[str, Any]:
        closer, (window, baseline), own = self._closer, self._spans, self._own[log]
        earlier, sample = closer.within(closer.keys[log], baseline), self._survey.samples.get(log)
        ended = sample.last.header if sample and sample.last else None
        last = closer.last(closer.keys[log]) or (ended.time if ended else None)
        first = closer.first(closer.keys[log])
        return {
            "file": log,
            "records": self.records[log],
            "errors": self._errors(own),
            "baseline_records": closer.count(earlier),
            "baseline_errors": self._errors(earlier),
            **(self._p95(own, earlier) if with_p95 else {}),
            "last_time": show_time(
                last if last and last < window.until else None, ended.utc_offset if ended else 0
            ),
            "no_baseline": bool(first)
            and self._survey.begins_after(log, baseline.since + baseline.length // 2),
            "no_time": not first and self._survey.is_untimed(log),
        }
