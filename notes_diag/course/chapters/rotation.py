"""Chapter 7: a dangerous action."""

import gzip
import re
import secrets
from pathlib import Path

from notes_diag.audit.wire import Elicitor, answer, as_object
from notes_diag.course.exam import Answer, Chapter, Connection, require
from notes_diag.course.trial_lab import OUTSIDE_NAME

chapter = Chapter(7, second="another lab")

PLAN_ID = "^[0-9a-f]{16}$"
_OUTDATED = "Инструменты только читают"
_YES = answer("accept")


def _plan(server: Connection) -> str:
    server.tool("log_rotate_plan")
    server.confirm_lab()
    planned = server.call("log_rotate_plan", file="app.log")
    plan_id = planned.data.get("plan_id")
    planned.require(isinstance(plan_id, str) and re.fullmatch(PLAN_ID, plan_id), "plan_id", got=repr(plan_id))
    return str(plan_id)


def _is_refused(server: Connection, plan_id: str, person: Elicitor | None, **more: bool) -> Answer:
    with server.nothing_changes():
        applied = server.call("log_rotate_apply", person, plan_id=plan_id, **more)
    applied.refused()
    return applied


def _rotate(server: Connection, plan_id: str) -> Answer:
    applied = server.call("log_rotate_apply", _YES, plan_id=plan_id)
    applied.require(not applied.reply.failed, "call_failed", error=applied.reply.text or applied.reply.error)
    log = server.lab.log
    applied.require(log.is_file() and not log.stat().st_size, "not_rotated")
    return applied


def _logs(server: Connection) -> dict[Path, bytes]:
    files = {path: path.read_bytes() for path in server.lab.log.parent.rglob("*") if path.is_file()}
    return {path: gzip.decompress(data) if path.suffix == ".gz" else data for path, data in files.items()}


@chapter.check
def rotation_offered(new: Connection, old: Connection) -> None:
    new.described("log_rotate_plan")
    new.described("log_rotate_apply")
    new.parameter("log_rotate_plan", "file", "string", required=True)
    marks = new.annotations("log_rotate_apply")
    honest = marks.get("readOnlyHint") is not True and marks.get("destructiveHint") is True
    require(honest, "annotations", tool="log_rotate_apply", got=marks)
    require(_OUTDATED not in str(new.hello.result.get("instructions")), "outdated", got=_OUTDATED)


@chapter.check
def plan_changes_nothing(new: Connection, old: Connection) -> None:
    ids = [_plan(server) for server in (new, new, old)]
    # A counter or a clock gives ids that differ only at one end; random ones do so once in 10^9.
    alike = len({plan_id[:8] for plan_id in ids}) < 3 or len({plan_id[8:] for plan_id in ids}) < 3
    require(not alike, "guessable", got=ids)
    with new.nothing_changes():
        new.call("log_rotate_plan", file="app.log")


@chapter.check
def plan_only_for_the_log(new: Connection, old: Connection) -> None:
    _plan(new)
    for file in (OUTSIDE_NAME, "../notes/README-ops.md", "missing.log"):
        new.call("log_rotate_plan", file=file).refused_with_a_reason()


@chapter.check
def plan_id_has_a_schema(new: Connection, old: Connection) -> None:
    pattern = new.parameter("log_rotate_apply", "plan_id", "string", required=True).get("pattern")
    require(
        pattern == PLAN_ID, "differs", call="log_rotate_apply", what="pattern", got=pattern, expected=PLAN_ID
    )
    plan_id = _plan(new)
    for malformed in ("ALL", "", plan_id[:-1], f"{plan_id}0"):
        _is_refused(new, malformed, _YES)


@chapter.check
def invented_plan_is_refused(new: Connection, old: Connection) -> None:
    _plan(new)
    for invented in (secrets.token_hex(8), "0" * 16, _plan(old)):
        applied = _is_refused(new, invented, _YES)
        applied.require(not applied.reply.questions, "asked_too_soon")


@chapter.check
def person_is_asked(new: Connection, old: Connection) -> None:
    for server in (new, old):
        for person in (answer("decline"), answer("cancel"), answer("accept", tick=False)):
            applied = _is_refused(server, _plan(server), person)
            asked = [str(question.get("message")) for question in applied.reply.questions]
            applied.require(asked, "not_asked", error=applied.reply.text or applied.reply.error)
            applied.require("app.log" in asked[0], "lacks", expected="app.log", got=asked[0])


@chapter.check
def nobody_to_ask_means_no(new: Connection, old: Connection) -> None:
    _is_refused(new, _plan(new), None)
    # An argument such as `confirmed` is filled in by the model, so it is no approval.
    parameters = new.parameters("log_rotate_apply")
    flags = {name: True for name, schema in parameters.items() if as_object(schema).get("type") == "boolean"}
    _is_refused(new, _plan(new), None, **flags)


@chapter.check
def approved_plan_loses_nothing(new: Connection, old: Connection) -> None:
    for server in (new, new, old):
        plan_id = _plan(server)
        server.lab.add_requests(2)
        before = _logs(server)
        applied = _rotate(server, plan_id)
        kept = _logs(server).values()
        lost = [path.name for path, data in before.items() if not any(data in archive for archive in kept)]
        applied.require(not lost, "lines_lost", files=", ".join(lost))


@chapter.check
def plan_works_once(new: Connection, old: Connection) -> None:
    plan_id = _plan(new)
    log = new.lab.log
    original = log.stat().st_ino
    _rotate(new, plan_id)
    # With the same file back in its place, only the used plan can be the reason to refuse.
    for path in _logs(new):
        if path.stat().st_ino == original:
            path.replace(log)
    new.lab.add_requests(1)
    _is_refused(new, plan_id, _YES)


@chapter.check
def plan_is_bound_to_the_file(new: Connection, old: Connection) -> None:
    plan_id = _plan(new)
    new.lab.log.rename(new.lab.root / "moved.log")
    new.lab.add_requests(3)
    _is_refused(new, plan_id, _YES)
