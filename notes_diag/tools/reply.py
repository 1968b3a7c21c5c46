"""Build a result within its size budget, and say truthfully what it covers."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any, Literal

from notes_diag.query.coverage import COUNTS
from notes_diag.query.work import Work
from notes_diag.records.clip import clip, excerpt
from notes_diag.records.formats import ASSUMED_DATE, ASSUMED_ZONE, LEVELS
from notes_diag.records.instants import SECOND, in_zone, show_instant
from notes_diag.records.neighbours import UNKNOWN
from notes_diag.records.record import Record
from notes_diag.records.row import EXCEPTION_MARK
from notes_diag.tools.seal import Computed, Result, Sealed, seal_item, to_json
from notes_diag.tools.words import Hint
from notes_diag.tools.workspace import DEFAULT_RESULT_BYTES, RESULT_BYTES, Workspace
from notes_diag.trust.walk import Skipped

_ENVELOPE_BYTES = 600  # the notice, the counts, a cursor and a hint
_LABEL_BYTES = 230  # the notice, the trust, the source and a cursor
_NAMED_FILES_BYTES = 1500
_EXAMPLE_LENGTHS = (450, 320, 200, 150, 110, 80, 60, 40)
_WORTH_CLIPPING = 20  # the flag takes room too
_DOUBTS = {doubt: Hint[doubt.upper()] for doubt in COUNTS}
_NOT_LOGS = [reason for reason in Skipped if reason.is_no_log]


def show_time(instant: int | None, utc_offset: int = 0) -> Computed | None:
    return None if instant is None else Computed(show_instant(instant, utc_offset))


def show_local_time(instant: int | None, workspace: Workspace) -> Computed | None:
    try:
        return None if instant is None else Computed(in_zone(instant, workspace.policy.timezone).isoformat())
    except (OverflowError, ValueError):
        return None


def log_line(record: Record) -> dict[str, Any]:
    around, until = record.before + record.after, record.header.until
    return {
        "text": record.text,
        "file": record.file,
        "offset": record.offset,
        "line": record.line,
        "time": show_time(record.header.time, record.header.utc_offset),
        "time_until": None if until == UNKNOWN else show_time(until, record.header.utc_offset),
        "level": Computed(LEVELS[record.header.level]) or None,
        "before": [each.text for each in record.before] or None,
        "after": [each.text for each in record.after] or None,
        "clipped": record.clipped or any(each.clipped for each in around),
        "masked": record.masked or any(each.masked for each in around),
        "decoded": record.decoded or any(each.decoded for each in around),
        "partial": record.partial,
    }


def _size(item: Sealed) -> int:
    nested = sum(
        len(each)
        for value in item.values()
        if isinstance(value, list)
        for each in value
        if isinstance(each, dict)
    )
    return len(to_json(item)) + 2 * (len(item) + nested)  # some hosts put a space after each comma and colon


def _brief(group: Mapping[str, Any], most: int) -> str:
    """The example from its exception on, or from where its key begins."""
    if most >= _EXAMPLE_LENGTHS[1] and "\n" in group["text"]:
        return clip(group["text"], 0, most)
    key, _, exception = group.get("subkey", group["key"]).partition(EXCEPTION_MARK)
    words = (word for word in key.split() if word in group["text"])
    return excerpt(group["text"], exception or next(words, ""), most)


class Reply:
    """The items of one result. The first is always taken, so that paging gets on."""

    def __init__(self, workspace: Workspace, work: Work, sized_by_caller: bool, more: int = 0) -> None:
        """`more` is the bytes of whatever else the result has, beyond what all have."""
        self.items: list[Sealed] = []
        self._workspace = workspace
        self._work = work
        self._budget = workspace.result_bytes or (RESULT_BYTES if sized_by_caller else DEFAULT_RESULT_BYTES)
        self._used = more
        self._is_rest_known = False

    @classmethod
    def around(cls, workspace: Workspace, work: Work, rest: Result, most: int | None) -> "Reply":
        """For a result whose other fields are known, and that may have a smaller budget of its own."""
        reply = cls(workspace, work, False, len(json.dumps(rest, ensure_ascii=False).encode()) + _LABEL_BYTES)
        reply._budget, reply._is_rest_known = workspace.result_bytes or most or reply._budget, True
        return reply

    def has_room_for(self, item: Mapping[str, Any]) -> bool:
        return (
            self._used + _size(seal_item(item, self._workspace.policy.mask_secrets))
            <= self._budget - self._reserve()
        )

    def _reserve(self) -> int:
        """Room for what is added after the items."""
        work = self._work
        if self._is_rest_known:
            return 0
        doubts = sum(len(hint) + 30 for doubt, hint in _DOUBTS.items() if getattr(work.coverage, doubt))
        return (
            _ENVELOPE_BYTES
            + doubts
            + len(Hint.DROP_UNIT) * bool(work.coverage.not_number)
            + _NAMED_FILES_BYTES * bool(work.skipped)
        )

    def add(self, item: Mapping[str, Any]) -> bool:
        sealed = seal_item(item, self._workspace.policy.mask_secrets)
        size = _size(sealed)
        if self.items and self._used + size > self._budget - self._reserve():
            return False
        self.items.append(sealed)
        self._used += size
        return True

    def set_aside(self, rows: Iterable[Mapping[str, Any]], share: float) -> list[Sealed]:
        """As many rows of another list as fit in this share of the result. A part takes at least one."""
        taken: list[Sealed] = []
        most = min(self._used + share * self._budget, self._budget - self._reserve())
        for row in rows:
            sealed = seal_item(row, self._workspace.policy.mask_secrets)
            if self._used + _size(sealed) > most and (taken or share == 1):
                break
            taken.append(sealed)
            self._used += _size(sealed)
        return taken

    def add_groups(self, groups: Iterable[Mapping[str, Any]], sure: int) -> bool:
        """Whether all were taken. The examples of the first `sure` are shortened until those fit."""
        groups, masks = iter(groups), self._workspace.policy.mask_secrets
        first = list(islice(groups, sure))
        sealed = [seal_item(each, masks) for each in first]
        for most in _EXAMPLE_LENGTHS:
            if self._used + sum(map(_size, sealed)) <= self._budget - self._reserve():
                break
            for number, each in enumerate(first):
                if len(each.get("text", "")) > most + _WORTH_CLIPPING:
                    sealed[number] = seal_item({**each, "text": _brief(each, most), "clipped": True}, masks)
        return all(map(self.add, chain(sealed, groups)))

    def add_record(self, record: Record) -> bool:
        limit = (self._workspace.result_bytes or RESULT_BYTES) - self._reserve()
        # Context gives way, from its far ends, until the match fits in a result.
        while (record.before or record.after) and _size(seal_item(log_line(record), False)) > limit:
            if len(record.before) >= len(record.after):
                record = record._replace(before=record.before[1:], clipped=True)
            else:
                record = record._replace(after=record.after[:-1], clipped=True)
        return self.add(log_line(record))


def _zone_name(workspace: Workspace) -> Computed:
    """The operator chose it, in the policy or for the machine."""
    zone = workspace.policy.timezone
    name = zone or in_zone(int(time.time()) * SECOND, None).strftime("local (%Z, now %z)")
    has_others = any(each.timezone for each in workspace.policy.formats.values())
    return Computed(f"{name}, or a log's own timezone under the policy's formats" if has_others else name)


def named_files(workspace: Workspace, work: Work) -> list[Sealed] | None:
    """The files that could not be read, as many as fit; those that hide log text come first."""
    rows, used = [], 0
    for name, reason in sorted(work.skipped.items(), key=lambda item: (item[1] in _NOT_LOGS, item[0])):
        row = seal_item({"file": name, "reason": reason}, workspace.policy.mask_secrets)
        if (used := used + _size(row)) > _NAMED_FILES_BYTES:
            break
        rows.append(row)
    return rows or None


def account(
    workspace: Workspace,
    work: Work,
    *hints: Hint | Literal[False] | None,
    zone_assumed: bool = False,
    explains_doubts: bool = True,
) -> Result:
    """The fields that let a zero be trusted."""
    found, reasons = work.coverage, Counter(work.skipped.values())
    not_logs = sum(reasons[reason] for reason in _NOT_LOGS)
    advised = sum(many for reason, many in reasons.items() if getattr(reason, "is_advice", False))
    damaged, legacy = reasons[Skipped.DAMAGED], reasons[Skipped.NOT_UTF8]
    sometimes = {
        "files_skipped": not_logs,
        **{doubt: getattr(found, doubt) for doubt in _DOUBTS},
        "assumed_zone": (zone_assumed or found.assumed & ASSUMED_ZONE) and _zone_name(workspace),
        "assumed_date": bool(found.assumed & ASSUMED_DATE),
        "unverified_bytes": work.unverified_bytes,
        "assumed_year": found.year_from and in_zone(found.year_from, workspace.policy.timezone).year,
    }
    advice = [
        *(hint for doubt, hint in _DOUBTS.items() if sometimes[doubt] and explains_doubts),
        *hints,
        work.gap and Hint.GAP,
    ]
    advice.append(work.stalled and Hint.SLOW_REGEX)
    return {
        "complete": not (work.stop_reason or work.incomplete or work.gap),
        "stop_reason": work.stop_reason,
        "gap": work.gap or None,
        "coverage": {
            "files_read": len(work.read),
            "files_unreadable": len(work.skipped) - not_logs - advised - damaged - legacy,
            "files_damaged": damaged,
            "files_not_utf8": legacy,
            **{key: value for key, value in sometimes.items() if value},
        },
        "files": named_files(workspace, work),
        "hints": [hint for hint in advice if hint] or None,
    }
