"""log_list: the logs, largest first."""

from enum import StrEnum
from typing import Any

from notes_diag.query.work import Stop, Work
from notes_diag.records.record import Record
from notes_diag.sources.base import Details, Listed
from notes_diag.tools.reply import Reply, show_local_time, show_time
from notes_diag.tools.seal import Computed, Result
from notes_diag.tools.words import Hint
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.refusal import Refusal

DEFAULT_LIMIT = 50
_FIELDS_OF_ONE, _FIELDS_OF_MANY = 100, 16
_LONGEST_FIELD = 100


def _everything(workspace: Workspace, file: str, work: Work) -> list[tuple[Listed, str | StrEnum | None]]:
    """Each row, with the reason why it cannot be read, if that is known already."""
    rows = workspace.source(file)[1].listing(file, work)
    reasons: dict[str, str] = {}
    for prefix in () if file else filter(None, (kind.prefix for kind in workspace.offered)):
        try:
            rows += workspace.source(prefix)[1].listing(f"{prefix}*", work)
        except Refusal as refusal:
            reasons[f"{prefix}*"] = refusal.message
            work.incomplete = True
    rows.sort(key=lambda row: (-(row.bytes or 0), row.name))
    unread = sorted((reasons | work.skipped).items())
    return [(row, None) for row in rows] + [(Listed(name, lambda _: Details()), why) for name, why in unread]


def _time(record: Record | None) -> Computed | None:
    return show_time(record.header.time, record.header.utc_offset) if record else None


def _item(workspace: Workspace, row: Listed, reason: str | None, fields: int, work: Work) -> dict[str, Any]:
    details = row.details(work)
    names = [name for name in details.fields if len(name) <= _LONGEST_FIELD]
    return {
        "file": row.name,
        "bytes": row.bytes,
        "modified": show_local_time(row.modified, workspace),
        "format": details.format or None,
        "first_time": _time(details.first),
        "last_time": _time(details.last),
        "rotated": bool(row.log) and not row.is_replica,
        "log": row.log or None,
        "log_bytes": row.log_bytes,
        "fields": names[:fields] or None,
        "clipped": len(details.fields) > min(len(names), fields),
        "reason": reason or work.skipped.get(row.name),
    }


def log_list(
    workspace: Workspace, work: Work, *, file: str = "", limit: int | None = None, cursor: str = ""
) -> Result:
    call = "log_list", file
    rows, start = workspace.cursors.get(call, cursor) if cursor else (_everything(workspace, file, work), 0)
    reply = Reply(workspace, work, limit is not None)
    alone = len({row.log or row.name for row, _ in rows}) == 1
    for row, reason in rows[start:]:
        if len(reply.items) == (limit or DEFAULT_LIMIT):
            work.stop_reason = Stop.LIMIT
        elif reply.items and work.out_of_time():
            work.stop_reason = Stop.TIME
        elif not reply.add(_item(workspace, row, reason, _FIELDS_OF_ONE if alone else _FIELDS_OF_MANY, work)):
            work.stop_reason = Stop.SIZE
        if work.stop_reason:
            break
        work.read.add(row.name)
    return {
        "source": Computed(workspace.source(file)[0].channel),
        "files": reply.items,
        "total": len(rows),
        "total_bytes": sum(row.bytes or 0 for row, _ in rows),
        "complete": not (work.stop_reason or work.incomplete),
        "stop_reason": work.stop_reason,
        "cursor": work.stop_reason
        and workspace.cursors.put(call, rows, start + len(reply.items), 900 * len(rows)),
        "hints": None if rows else [Hint.NO_LOGS],
    }
