"""Put results into words: one JSON document, and the lines that a learner reads."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from notes_diag.course.exam import Failure
from notes_diag.course.grader import ChapterResult, Outcome
from notes_diag.course.language import Text
from notes_diag.trust.escape import escape_line

Report = dict[str, Any]

_MARKS = {"passed": "✓", "failed": "✗", "not_run": "·"}
_WIDEST = 160
# These come from a slip in the code, such as a missing import, and never from what a check is about.
_SLIP = re.compile(r"(Name|UnboundLocal|Import|ModuleNotFound|Attribute|Type|Validation)Error")
# After one of these a check never reached its own subject. The value that tells one from another:
_BLOCKERS = {"no_tool": "tool", "call_failed": "error", "wrong_lab": ""}


def _shown(value: object) -> str:
    text = str(value)
    return escape_line(text if len(text) <= _WIDEST else text[:_WIDEST] + "…")


def _worded(value: object, text: Text) -> str:
    """A person's answers and the events around a plan have phrases of their own."""
    if isinstance(value, tuple):
        return "; ".join(_worded(part, text) for part in value)
    return str(text["phrases"][value]) if isinstance(value, StrEnum) else _shown(value)


def _sentence(failure: Failure, text: Text) -> str:
    values = {name: _worded(value, text) for name, value in failure.values.items()}
    return str(text["evidence"][failure.key]).format(**values)


def _shared_cause(failure: Failure) -> str | None:
    """What may fail many checks at once, and is worth explaining only the first time."""
    if failure.crash:
        return failure.crash.exception
    if failure.key in _BLOCKERS:
        return f"{failure.key} {failure.values.get(_BLOCKERS[failure.key])}"
    return None


def _explained(outcome: Outcome, failure: Failure, text: Text, causes: set[str]) -> Report:
    sentence = _sentence(failure, text)
    evidence, detail = (sentence, "") if failure.headline is None else (_shown(failure.headline), sentence)
    if failure.context:
        detail = _sentence(failure.context, text)
    cause = _shared_cause(failure)
    if cause in causes:
        evidence = text["same_crash"] if failure.crash else evidence
        return {"evidence": evidence, "detail": "", "stderr": "", "hint": ""}
    if cause:
        causes.add(cause)
    kind = "slip" if failure.crash and _SLIP.search(failure.crash.exception) else failure.key
    hint = text["hints"].get(kind, text["checks"][outcome.name]["hint"])
    return {"evidence": evidence, "detail": detail, "stderr": outcome.stderr, "hint": hint}


def _check(number: str, outcome: Outcome, text: Text, causes: set[str]) -> Report:
    title = text["checks"][outcome.name]["title"]
    check = {"id": number, "name": outcome.name, "title": title, "status": outcome.status}
    if outcome.lacked_links:
        check["note"] = text["without_links"][outcome.status]
    return check | _explained(outcome, outcome.failure, text, causes) if outcome.failure else check


def build(results: list[ChapterResult], text: Text) -> Report:
    causes: set[str] = set()
    chapters = [
        {
            "number": result.number,
            "title": text["chapters"][result.number - 1],
            "checks": [
                _check(f"{result.number}.{index}", outcome, text, causes)
                for index, outcome in enumerate(result.outcomes, start=1)
            ],
        }
        for result in results
    ]
    outcomes = [outcome for result in results for outcome in result.outcomes]
    # Each chapter meets the same broken process, so a problem is told once, and not if a check told it.
    told = {outcome.failure.key for outcome in outcomes if outcome.failure}
    problems = {problem.failure.key: problem for result in results for problem in result.problems}
    return {
        "version": 1,
        "total": len(outcomes),
        "ran": sum(outcome.status != "not_run" for outcome in outcomes),
        "passed": sum(outcome.status == "passed" for outcome in outcomes),
        "skipped": sum(outcome.status == "not_run" and outcome.lacked_links for outcome in outcomes),
        "chapters": chapters,
        "problems": [
            {"kind": kind, "message": _sentence(problem.failure, text), "stderr": problem.stderr}
            for kind, problem in problems.items()
            if kind not in told
        ],
    }


def _stderr(item: Report, text: Text) -> Iterator[str]:
    if item["stderr"]:
        yield f"      {text['stderr']}"
        yield from (f"      | {line}" for line in item["stderr"].split("\n"))


def lines(report: Report, text: Text) -> Iterator[str]:
    for chapter in report["chapters"] if report["ran"] else []:
        yield text["heading"].format(**chapter)
        for check in chapter["checks"]:
            after = text["not_run"] if check["status"] == "not_run" else check.get("evidence")
            after = check.get("note", after)
            yield f"  {_MARKS[check['status']]} {check['title']}" + (f" — {after}" if after else "")
            if check["status"] == "failed":
                if check["detail"]:
                    yield f"      {check['detail']}"
                yield from _stderr(check, text)
                if check["hint"]:
                    yield f"      {text['hint']} {check['hint']}"
    for problem in report["problems"]:
        yield f"! {problem['message']}"
        yield from _stderr(problem, text)
    yield text["total"].format(**report)
