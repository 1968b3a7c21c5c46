"""log_tail: the last records that pass the filters, and then those that are written next."""

import time
from collections.abc import Callable
from typing import Any

from notes_diag.query.query import Query, parse_query
from notes_diag.query.work import Page, Stop, Work
from notes_diag.sources.base import Position, Source
from notes_diag.tools.advice import advice
from notes_diag.tools.fields import UnknownField, check_fields
from notes_diag.tools.reply import Reply, account
from notes_diag.tools.seal import Computed, Result
from notes_diag.tools.words import Hint
from notes_diag.tools.workspace import Workspace

DEFAULT_LINES = 50
_POLL_SECONDS = 0.1
_REST = 3  # a source that is slow to ask is left alone for so many times as long as it took
_LAST_POLL_SECONDS = 1.0  # kept back from the call's budget, so that waiting never ends in `time_budget`
_FEWER_THAN_ASKED = {Stop.SIZE: Hint.SHORT_TAIL, Stop.TIME: Hint.SHALLOW_TAIL}


def _wait(
    follow: Callable[[Position], Position], position: Position, seconds: float, reply: Reply, work: Work
) -> Position:
    """Ask again and again, until there is something to tell or the time has passed."""
    deadline, took = work.deadline, 0.0
    until = deadline - work.seconds + seconds
    while not (reply.items or work.stop_reason or work.gap):
        left = min(until, deadline - _LAST_POLL_SECONDS - 2 * took) - time.monotonic()
        if left <= 0:
            break
        work.sleep(min(max(_POLL_SECONDS, _REST * took), left))
        work.deadline = deadline  # a source may move it, for its own pass
        began = time.monotonic()
        position = follow(position)
        took = time.monotonic() - began
    return position


def _unseen_field(source: Source, file: str, query: Query, work: Work) -> Hint | None:
    """Only a hint, since the record that is waited for may be the first to have the field."""
    try:
        return check_fields(source, file, query, None, work)
    except UnknownField:
        return Hint.FIELD_UNSEEN


def log_tail(
    workspace: Workspace,
    work: Work,
    *,
    file: str = "",
    lines: int | None = None,
    wait: int = 0,
    cursor: str = "",
    **filters: Any,
) -> Result:
    call = "log_tail", file, {name: value for name, value in filters.items() if value}
    kind, source = workspace.source(file)
    reply = Reply(workspace, work, lines is not None)
    page = Page(work, lines or DEFAULT_LINES, reply.add_record)
    hints: list[Hint | None] = []
    with work.running():
        if cursor:
            query, position = workspace.cursors.get(call, cursor)[0]
            position = source.follow(file, query, position, page, work)
        else:
            query = parse_query(workspace.policy.timezone, **filters)
            position = source.last(file, page, work, query)
            reply.items.reverse()
            if not page.room:
                work.stop_reason = None  # all that was asked for is there
            hints += [_FEWER_THAN_ASKED.get(work.stop_reason)] if work.stop_reason else []
            hints += [] if reply.items else [_unseen_field(source, file, query, work)]
        position = _wait(lambda at: source.follow(file, query, at, page, work), position, wait, reply, work)
    hints += advice(kind, source, file, query, work, found=bool(reply.items or cursor))
    return {
        "source": Computed(kind.channel),
        "matches": reply.items,
        "scanned_lines": work.scanned_lines if query.filters else None,
        "cursor": workspace.cursors.put(call, (query, position), weight=getattr(position, "weight", 0)),
        **account(workspace, work, *hints, zone_assumed=bool(query.window and query.window.zone_assumed)),
    }
