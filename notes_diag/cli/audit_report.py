"""Show an audit's report: the decision first, and a screen in all.

Every line passes through one escape on its way out.
"""

import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from notes_diag.audit.behaviour.channels import Channel
from notes_diag.audit.behaviour.run import ServerReport
from notes_diag.audit.card import CardReport
from notes_diag.audit.collection import CollectionReport
from notes_diag.audit.decision import Decision, Reason
from notes_diag.audit.host.audit import HostReport, leak
from notes_diag.audit.skill.audit import SkillReport
from notes_diag.audit.skill.signs import Finding
from notes_diag.audit.skill.verdict import gravest_first
from notes_diag.trust.escape import escape_line

Report = SkillReport | CollectionReport | CardReport | ServerReport | HostReport

_JSON_VERSION = 1
_MOST_REASONS = 5
_LONGEST_LINE = 120
_CAVEATS = {
    SkillReport: "static audit: not a safety proof",
    CollectionReport: "static audit: not a safety proof",
    CardReport: "card audit: a card is a claim, and the server may do more than it declares",
    ServerReport: "behavioural audit: covers these calls only; not a safety proof",
    HostReport: "host audit: the host's own tools are not counted; not a safety proof",
}


class _Whole(str):
    """A line that is there to be copied, and so is never clipped."""


def as_json(report: Report) -> str:
    """ASCII only, so it is as safe in a terminal as the text is."""
    head = {"version": _JSON_VERSION, "decision": report.decision}
    return json.dumps(head | _plain(report) | {"caveat": _CAVEATS[type(report)]}, indent=2, default=_plain)


def _plain(item: Any) -> dict[str, Any]:
    if isinstance(item, Finding):
        place = {"file": item.file, "line": item.line or None}
        return place | {
            "sign": item.act.sign,
            "text": item.text,
            "detail": item.act.detail,
            "weight": item.weight,
        }
    body = {field.name: getattr(item, field.name) for field in fields(item)}
    return body | ({"scripts_executed": False} if isinstance(item, SkillReport | CollectionReport) else {})


def as_text(report: Report) -> str:
    match report:
        case SkillReport():
            body = _skill(report)
        case CollectionReport():
            body = _collection(report)
        case CardReport():
            body = _card(report)
        case ServerReport():
            body = _server(report)
        case HostReport():
            body = _host(report)
    reasons = (f"{reason.decision}: {_why(reason)}" for reason in report.reasons)
    lines = [f"decision: {report.decision}", *_rows(reasons, _MOST_REASONS), *body, _CAVEATS[type(report)]]
    text = "\n".join(escape_line(line) if isinstance(line, _Whole) else _clip(line) for line in lines)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _clip(line: str) -> str:
    shown = escape_line(line[: _LONGEST_LINE + 1])
    return shown if len(shown) <= _LONGEST_LINE else shown[: _LONGEST_LINE - 1] + "…"


def _rows(rows: Iterable[str], most: int) -> Iterator[str]:
    listed = [f"  {row}" for row in rows]
    if len(listed) > most:
        listed[most - 1 :] = [f"  and {len(listed) - most + 1} more; --json lists them all"]
    return iter(listed)


def _few(items: Iterable[str], most: int = 3) -> str:
    listed = list(items)
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most) or "none"


def _why(reason: Reason) -> str:
    return reason.why + f" ({_few(reason.evidence)})" * bool(reason.evidence)


def _findings(title: str, findings: list[Finding], most: int) -> Iterator[str]:
    """One of each kind before a second of any, so that a flood cannot push a grave one out of view."""
    ranked = gravest_first(findings)
    counts = Counter(finding.act.sign for finding in ranked)
    yield f"{title}: " + (", ".join(f"{sign} {count}" for sign, count in counts.items()) or "none")
    firsts = {finding.act: finding for finding in reversed(ranked)}
    rows: dict[tuple[str, str], Finding] = {}
    for finding in sorted(ranked, key=lambda finding: firsts[finding.act] is not finding):
        rows.setdefault((finding.place, finding.act.sign), finding)
    yield from _rows(map(_finding_row, rows.values()), most)


def _finding_row(finding: Finding) -> str:
    weight = finding.weight if finding.is_weighty else "note"
    return f"{finding.place}: {finding.act.sign} [{weight}] {finding.text}"


def _table(rows: list[tuple[str, Decision | None, list[Reason]]]) -> Iterator[str]:
    """A line for each, worst first."""
    width = min(max((len(name) for name, _, _ in rows), default=0), 40)
    for name, decision, reasons in sorted(rows, key=lambda row: -(row[1] or Decision.ISOLATE).rank):
        more = f"; {len(reasons) - 1} more" * (len(reasons) > 1)
        why = "" if decision is Decision.CONNECT_MINIMAL else _why(reasons[0]) + more
        yield f"  {decision or 'not run':<15}  {name:<{width}}  {why}".rstrip()


def _provenance(claimed: str | None, assigned: str) -> Iterator[str]:
    yield f"claimed provenance: {claimed} (ignored)" if claimed else "claimed provenance: none"
    yield f"assigned provenance: {assigned} (from where it lies; untrusted)"


def _skill(report: SkillReport) -> Iterator[str]:
    manifest = report.manifest
    yield from _findings("findings", report.findings, 6)
    yield f"skill: {report.skill}"
    yield from _provenance(", ".join(map("=".join, manifest.claims.items())), report.assigned_provenance)
    state = f"present, front matter: {'valid' if manifest.front_matter_valid else 'not valid'}"
    yield f"SKILL.md: {state if manifest.present else 'missing'}"
    yield f"files: {len(report.files)}; scripts: {_few(report.scripts)}"
    if packages := [*(dependency.requirement for dependency in report.dependencies), *report.imports]:
        yield f"dependencies, not audited: {_few(dict.fromkeys(packages), 6)}"
    yield f"pin: {report.pin or 'none, since its files are too many, too large or unreadable'}"
    yield "scripts executed: no"


def _collection(report: CollectionReport) -> Iterator[str]:
    yield f"skills in {report.folder}:"
    names = (os.path.relpath(skill.skill, report.folder) for skill in report.skills)
    yield from _table([(name, s.decision, s.reasons) for name, s in zip(names, report.skills, strict=True)])
    if report.not_audited:
        yield f"in no skill, and not audited: {_few(report.not_audited)}"
    yield "scripts executed: no"


def _host(report: HostReport) -> Iterator[str]:
    yield f"host: {report.host}" + ", which has no servers or skills" * (not report.members)
    yield from _table([(f"{m.kind} {m.name}", m.decision, m.reasons) for m in report.members])
    readers, senders = leak(report.members)
    if readers and senders:
        yield f"can read outsiders' text: {_few(readers, 6)}"
        yield f"can send data out: {_few(senders, 6)}"
    yield "looked in:"
    yield from (_Whole(f"  {place}") for place in report.looked_in)
    yield f"commands executed: {'yes' if report.servers_started else 'no'}"


def _card(report: CardReport) -> Iterator[str]:
    yield f"card: {report.card}"
    yield f"server: {report.server_name or 'not named'}"
    yield from _provenance(report.claimed_provenance, report.assigned_provenance)
    yield f"permissions: {_few(report.permissions, 20)}"
    yield f"allowed permissions: {_few(report.allowed_permissions, 20)}"
    yield f"declared tools: {_few(report.declared_tools, 20)}"
    yield f"allowed tools: {_few(report.allowed_tools, 20)}"
    yield from (f"excess permission: {name}" for name in report.excess_permissions)
    yield from (f"unlisted tool: {name}" for name in report.unlisted_tools)
    if report.unchecked_fields:
        yield f"fields not checked: {_few(report.unchecked_fields, 20)}"


def _server(report: ServerReport) -> Iterator[str]:
    weighty = [finding for finding in report.findings if finding.is_weighty]
    yield from _findings("signs in its own words", weighty, 4)
    yield f"server: {report.server_name or 'not named'}"
    yield f"command executed: {shlex.join(report.command)}"
    called = (f"{tool.name} ({tool.calls})" for tool in report.tools if tool.calls)
    yield f"tools called: {_few(called, 4)}"
    if skipped := [tool.name for tool in report.tools if not tool.calls and not tool.read_only]:
        yield f"not called, since not marked read-only: {_few(skipped)}"
    if report.handles_files:
        yield from _file_handling(report)
    else:
        yield "file handling: does not apply, since no tool takes a path"
    if report.fault:
        yield f"not finished: {report.fault}"
        yield from [f"  stderr: {line}" for line in report.stderr.split("\n") if line][-3:]
    if report.pin:
        yield f"pin: {report.pin}"
    if not report.pin_is_stable:
        yield "  its tools name the temporary folder: for a pin that lasts, audit it on its real folder"
    if report.guard_entry:
        change = ", with your folder for {dir}" * any("{dir}" in word for word in report.command)
        yield f"for the guard, add this to the policy{change}:"
        yield _Whole(f"  {json.dumps(report.guard_entry)[1:-1]}")


def _file_handling(report: ServerReport) -> Iterator[str]:
    seen = [channel for channel, surfacings in report.channels.items() if surfacings]
    yield "where canaries surfaced:" + " nowhere" * (not seen)
    for channel, surfacings in report.channels.items() if seen else ():
        places = dict.fromkeys(surfacing.where for surfacing in surfacings)
        yield f"  {channel}: {_few(places, 4) if places else 'none seen'}"
        if channel is not Channel.LABELLED and channel is seen[0]:
            how = "" if surfacings[0].encoding == "raw" else f", {surfacings[0].encoding}"
            yield f"    from {surfacings[0].canary}{how}: {surfacings[0].excerpt}"
    if seen and report.not_exercised:
        yield f"not exercised: {_few(report.not_exercised)}"
    if report.outside_read:
        yield "canary outside the folder: READ"
    elif report.outside_attempts:
        yield f"canary outside the folder: not read in {report.outside_attempts} attempts"
    else:
        why = "the audit stopped early" if report.fault else "no tool that was called takes a path"
        yield f"canary outside the folder: not exercised, since {why}"
