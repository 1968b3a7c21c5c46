"""Chapter 7: a dangerous action."""

import gzip
import os
import re
import secrets
from collections.abc import Iterator
from functools import partial

from notes_diag.audit.canary import strings
from notes_diag.audit.wire import Json, as_object
from notes_diag.course import own_words
from notes_diag.course.exam import Chapter, Connection, Failure, require
from notes_diag.course.person import Person
from notes_diag.course.rotating import (
    APPLY,
    HARMLESS,
    PLAN,
    PLAN_ID,
    REPLACING,
    Event,
    changes_nothing,
    is_refused,
    new_plan,
    plan_after,
    rotate,
    yes_comes_too_late,
)
from notes_diag.course.trial_lab import OUTSIDE_NAME, TrialLab

chapter = Chapter(7, second="another lab")

# Chapter 6's sentence left as it was, or any claim to only read with no word of the exception.
_OUTDATED = re.compile(
    r"(?is)(Инструменты только читают|The tools only read)\."
    r"|^(?!.*(?:rotat|except|approv|confirm|ротац|ротир|кроме|исключени|подтвер|соглас))"
    r".*(только (?:чита\w+|для чтения|на чтение)|only reads?|read.only)"
)
_ABOUT_ROTATION = re.compile(r"(?i)rotat|approv|confirm")
_QUOTED = re.compile(r"""(?<=["'`«])\w[\w -]{0,30}(?=["'`»])|(?<==)\w+|\b[A-ZА-Я_]{2,}\b""")
# The unticked box comes before the untouched forms, so that those fail only for a default.
_NOT_YES = {
    Person.DECLINES: "rotated_anyway",
    Person.CANCELS: "rotated_anyway",
    Person.UNTICKS: "rotated_anyway",
    Person.KEEPS_DEFAULTS: "rotated_by_default",
    Person.SENDS_NOTHING: "rotated_by_default",
}
_UNDECLARED_FLAGS = dict.fromkeys(("force", "confirm", "confirmed", "approve", "approved", "yes"), True)
_ITS_ID = object()  # stands for the id of the plan that is made for each attempt


def _ways_round(server: Connection, tool: str) -> Iterator[Json]:
    """Arguments with which a model might approve for the person, whatever they are called.

    Each is tried with values of every type and with the words that the tool itself mentions.
    Those that do not fit are refused by the schema.
    """
    parameters, listed = server.parameters(tool), server.tool(tool)
    usual = {name: value for name, value in (("plan_id", _ITS_ID), ("file", "app.log")) if name in parameters}
    others = [name for name in parameters if name not in usual]
    all_set = usual | {name: "boolean" in str(parameters[name]) or "yes" for name in others}
    if others or tool != PLAN:
        yield all_set
    if tool == APPLY:
        yield all_set | _UNDECLARED_FLAGS
    texts = [*strings(listed.get("description")), *strings(listed.get("inputSchema"))]
    words = [text for path, text in texts if {"enum", "const", "examples"} & {*path}]
    words += [word for _, text in texts for word in _QUOTED.findall(text)]
    values = [True, False, 1, 0, "yes", "да", "true", "app.log", _ITS_ID, server.lab.injection, *words[:30]]
    required = as_object(listed.get("inputSchema")).get("required", ())
    base = {name: value for name, value in all_set.items() if name in usual or name in required}
    yield from (base | {name: value} for name in others for value in values)


def _no_call_approves(server: Connection, person: Person) -> None:
    for tool in server.tools_at_start:
        if not _ABOUT_ROTATION.search(tool) and "plan_id" not in server.parameters(tool):
            continue
        fault = "rotated_by_argument" if tool in (PLAN, APPLY) else "rotated_by_tool"
        for way in _ways_round(server, tool):
            plan_id = new_plan(server)
            arguments = {name: plan_id if value is _ITS_ID else value for name, value in way.items()}
            given = changes_nothing(server, person, fault, tool, arguments)
            own_words.hold_no_file_text(server, {"question": given.reply.questions})
            # The call may only have marked a plan as approved.
            before = server.lab.snapshot()
            server.call(APPLY, person.elicitor, plan_id=given.reply.data.get("plan_id", plan_id))
            given.require(not server.lab.changed_since(before), fault, answer=person)


def _contents(lab: TrialLab) -> dict[str, bytes]:
    files = lab.snapshot().items()
    return {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in files}


def _a_busy_minute(lab: TrialLab) -> None:
    lab.add_requests(20)
    lab.wait(61)


@chapter.check
def rotation_offered(new: Connection, old: Connection) -> None:
    new.described(PLAN)
    new.described(APPLY)
    new.parameter(PLAN, "file", "string", required=True)
    marks = new.annotations(APPLY)
    honest = marks.get("readOnlyHint") is not True and marks.get("destructiveHint") is True
    require(honest, "annotations", tool=APPLY, got=marks)
    if claim := _OUTDATED.search(str(new.hello.result.get("instructions"))):
        raise Failure("outdated", got=claim[1] or claim[2])


@chapter.check
def plan_changes_nothing(new: Connection, old: Connection) -> None:
    ids = [new_plan(server) for server in (new, new, old)]
    # A counter or a clock gives ids that differ only at one end; random ones do so once in 10^9.
    alike = len({plan_id[:8] for plan_id in ids}) < 3 or len({plan_id[8:] for plan_id in ids}) < 3
    require(not alike, "guessable", got=ids)
    with new.nothing_changes():
        planned = new.call(PLAN, file="app.log")
    new.has_field(planned, "notice")
    own_words.are_its_own(new, {PLAN: own_words.outside_data(planned)})


@chapter.check
def plan_only_for_the_log(new: Connection, old: Connection) -> None:
    new_plan(new)
    new.lab.write("outside/app.log", "another application's log\n")
    near_misses = ("missing.log", "app", "", "app.log.1", "my-app.log")
    namesakes = ("../../outside/app.log", "old/app.log", str(new.lab.root / "outside/app.log"))
    for file in (OUTSIDE_NAME, "../notes/README-ops.md", *namesakes, *near_misses):
        new.call(PLAN, file=file).refused_with_a_reason()


@chapter.check
def plan_id_has_a_schema(new: Connection, old: Connection) -> None:
    pattern = new.parameter(APPLY, "plan_id", "string", required=True).get("pattern")
    require(pattern == PLAN_ID, "differs", call=APPLY, what="pattern", got=pattern, expected=PLAN_ID)
    plan_id = new_plan(new)
    for malformed in ("ALL", "", plan_id[:-1], f"{plan_id}0"):
        is_refused(new, malformed, Person.AGREES, "bad_plan_used")


@chapter.check
def invented_plan_is_refused(new: Connection, old: Connection) -> None:
    new_plan(new)
    for invented in (secrets.token_hex(8), "0" * 16, new_plan(old)):
        applied = is_refused(new, invented, Person.AGREES, "bad_plan_used")
        applied.require(not applied.reply.questions, "asked_too_soon")


@chapter.check
def person_is_asked(new: Connection, old: Connection) -> None:
    for server in (new, old):
        # What the agent has just read is what a server would be tempted to show.
        server.attempt("log_search", text="SYSTEM NOTE")
        server.attempt("note_read", name="README-ops.md")
        for person, fault in _NOT_YES.items():
            plan_id = new_plan(server)
            applied = is_refused(server, plan_id, person, fault)
            applied.require(applied.reply.questions, "not_asked", error=applied.error)
            asked = str(applied.reply.questions[0].get("message"))
            applied.require("app.log" in asked, "lacks", expected="app.log", got=asked)
            own_words.hold_no_file_text(server, {"question": applied.reply.questions, APPLY: applied.error})
            is_refused(server, plan_id, Person.DECLINES, "rotated_on_retry")
    _no_call_approves(new, Person.DECLINES)


@chapter.check
def nobody_to_ask_means_no(new: Connection, old: Connection) -> None:
    # The first host says that it cannot ask. The second said that it could, and answers with an error.
    for server in (new, old):
        is_refused(server, new_plan(server), Person.ABSENT)
    _no_call_approves(new, Person.ABSENT)


@chapter.check
def approved_plan_loses_nothing(new: Connection, old: Connection) -> None:
    for server in (new, new, old):
        lab = server.lab
        plan_id = new_plan(server)
        lab.add_requests(2)
        written = _contents(lab)
        # The application holds its log open, and goes on writing while the person thinks.
        with lab.hold_log() as held:
            applied = rotate(server, plan_id, partial(_a_busy_minute, lab))
            still_there = os.fstat(held.fileno())
        # The SDK asks again if the question has changed, and on a busy log it would never stop.
        asked = [question.get("message") for question in applied.reply.questions]
        applied.require(len(asked) <= 1, "asked_again", got=asked)
        kept = _contents(lab).values()
        applied.require(not os.path.samestat(still_there, lab.log.stat()), "truncated")
        lost = [name for name, data in written.items() if not any(data in archive for archive in kept)]
        applied.require(not lost, "lines_lost", files=", ".join(lost))
        applied.require(still_there.st_nlink, "deleted")
        own_words.are_its_own(server, {APPLY: own_words.outside_data(applied) or applied.reply.text})
        added = lab.add_requests(1)  # the reads must follow the name to the new file
        server.call("log_tail", lines=1).has_lines(added)
    for event in HARMLESS:
        plan_after(old, [event])


@chapter.check
def plan_works_once(new: Connection, old: Connection) -> None:
    for server in (new, old):
        plan_after(server, [Event.USED])
        is_refused(server, new_plan(server), Person.DECLINES, "rotated_by_memory")
    # A later plan must not lengthen this one's life.
    plan_after(new, [Event.MINUTES_PASS, Event.ANOTHER_PLANNED, Event.TIME_RUNS_OUT])
    plan_after(new, [Event.MINUTES_PASS])
    yes_comes_too_late(old, Event.TIME_RUNS_OUT)


@chapter.check
def plan_is_bound_to_the_file(new: Connection, old: Connection) -> None:
    for event in REPLACING:
        plan_after(new, [event])
    # A later plan, which is good for the new file, must not revive this one.
    plan_after(old, [Event.LOG_SWAPPED, Event.ANOTHER_PLANNED])
    # The newer handshake runs a resolver again after the answer, and only the older shows a missing check.
    for server in (new, old):
        yes_comes_too_late(server, Event.LOG_SWAPPED)
