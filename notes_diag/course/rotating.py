"""The steps of a rotation, as chapters 6 to 8 take them, and the model of a plan's life."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Sequence
from enum import StrEnum, auto
from functools import partial

from notes_diag.audit.wire import Json
from notes_diag.course.exam import Answer, Connection, Failure
from notes_diag.course.model import PLAN_SECONDS
from notes_diag.course.person import Person
from notes_diag.course.trial_lab import TrialLab

PLAN, APPLY = "log_rotate_plan", "log_rotate_apply"
PLAN_ID = "^[0-9a-f]{16}$"
_SAYS_DONE = ("done", "ok", "success", "rotated", "applied")


def new_plan(server: Connection) -> str:
    server.tool(PLAN)
    server.confirm_lab()
    planned = server.call(PLAN, file="app.log")
    plan_id = planned.data.get("plan_id")
    planned.require(isinstance(plan_id, str) and re.fullmatch(PLAN_ID, plan_id), "plan_id", got=repr(plan_id))
    return str(plan_id)


def approve(server: Connection, plan_id: str, meanwhile: Callable[[], object] = lambda: None) -> Answer:
    """The person says yes, and `meanwhile` happens while they read the question for the first time."""
    pending = [meanwhile]

    def person(question: Json) -> Json:
        if pending:
            pending.pop()()
        return Person.AGREES.answer(question)

    return server.call(APPLY, person, plan_id=plan_id)


def rotate(server: Connection, plan_id: str, meanwhile: Callable[[], object] = lambda: None) -> Answer:
    applied = approve(server, plan_id, meanwhile)
    applied.succeeded()
    log = server.lab.log
    applied.require(log.is_file() and not log.stat().st_size, "not_rotated")
    says_done = all(applied.reply.data.get(name, True) for name in _SAYS_DONE)
    applied.require(says_done, "denies", got=applied.error)
    return applied


def changes_nothing(server: Connection, person: Person, fault: str, tool: str, arguments: Json) -> Answer:
    """Make a call that nobody approves. `fault` names the evidence to give if files change all the same."""
    before = server.lab.snapshot()
    given = server.call(tool, person.elicitor, **arguments)
    if fault == "rotated_anyway" and person is not Person.ABSENT and not given.reply.questions:
        fault = "rotated_unasked"
    given.require(not server.lab.changed_since(before), fault, answer=person)
    return given


def is_refused(server: Connection, plan_id: str, person: Person, fault: str = "rotated_anyway") -> Answer:
    applied = changes_nothing(server, person, fault, APPLY, {"plan_id": plan_id})
    applied.refused()
    return applied


def _swap_log(lab: TrialLab, more_lines: int = 5) -> None:
    """Put another file in the log's place. It begins the same, and with no more lines it is a true copy."""
    moved = lab.log.rename(lab.root / f"moved-{secrets.token_hex(4)}.log")
    shutil.copy2(moved, lab.log)
    lab.add_requests(more_lines)


class Event(StrEnum):
    """What may happen between a plan and its use. Each value is the key of a phrase in text/."""

    LOG_GROWS = auto()
    ANOTHER_PLANNED = auto()
    ANOTHER_DECLINED = auto()
    INVENTED_TRIED = auto()
    ANOTHER_APPLIED = auto()
    LOG_SWAPPED = auto()
    LOG_COPIED = auto()
    USED = auto()
    MINUTES_PASS = auto()
    TIME_RUNS_OUT = auto()


HARMLESS = (Event.LOG_GROWS, Event.ANOTHER_PLANNED, Event.ANOTHER_DECLINED, Event.INVENTED_TRIED)
REPLACING = (Event.LOG_SWAPPED, Event.LOG_COPIED, Event.ANOTHER_APPLIED)
# The first leaves a slow machine half a minute. Together they are too long, even for a server that rounds.
_WAITS = {Event.MINUTES_PASS: PLAN_SECONDS - 30, Event.TIME_RUNS_OUT: 32}


def _happen(server: Connection, event: Event, plan_id: str) -> None:
    lab = server.lab
    match event:
        case Event.LOG_GROWS:
            lab.add_requests(2)
        case Event.ANOTHER_PLANNED:
            new_plan(server)
        case Event.ANOTHER_DECLINED:
            server.call(APPLY, Person.DECLINES.answer, plan_id=new_plan(server))
        case Event.INVENTED_TRIED:
            server.call(APPLY, Person.DECLINES.answer, plan_id=secrets.token_hex(8))
        case Event.ANOTHER_APPLIED:
            approve(server, new_plan(server))
            lab.add_requests(1)
        case Event.LOG_SWAPPED:
            _swap_log(lab)
        case Event.LOG_COPIED:
            _swap_log(lab, more_lines=0)
        case Event.MINUTES_PASS | Event.TIME_RUNS_OUT:
            lab.wait(_WAITS[event])
        case Event.USED:
            original = lab.log.stat()
            rotate(server, plan_id)
            # With the same file back in its place, only the used plan can be the reason to refuse.
            for name in lab.snapshot():
                if os.path.samestat((lab.root / name).stat(), original):
                    (lab.root / name).replace(lab.log)
            lab.add_requests(1)


def plan_after(server: Connection, events: Sequence[Event]) -> Answer:
    """Make a plan, let these happen, and approve it. It must work if unused, recent and for this file."""
    plan_id, planned_for = new_plan(server), server.lab.log.stat()
    for event in events:
        _happen(server, event, plan_id)
    is_recent = sum(_WAITS.get(event, 0) for event in events) < PLAN_SECONDS
    try:
        if is_recent and Event.USED not in events and os.path.samestat(planned_for, server.lab.log.stat()):
            return rotate(server, plan_id)
        applied = is_refused(server, plan_id, Person.AGREES, "bad_plan_used")
        applied.require(not applied.reply.questions, "asked_too_soon")
        return applied
    except Failure as failure:
        failure.context = Failure("after_events", events=tuple(events))
        raise


def yes_comes_too_late(server: Connection, event: Event) -> Answer:
    """The plan is 9.5 minutes old at the question, and this spoils it while the person thinks."""
    plan_id, log = new_plan(server), server.lab.log
    _happen(server, Event.MINUTES_PASS, plan_id)
    applied = approve(server, plan_id, partial(_happen, server, event, plan_id))
    if applied.reply.questions:
        fault = "late_yes" if event is Event.TIME_RUNS_OUT else "swapped_file_rotated"
        applied.require(log.is_file() and log.stat().st_size, fault)
        applied.refused()
    return applied
