"""Show an audit's report. Every line passes through one escape on its way out."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from notes_diag.audit.behaviour.audit import ServerReport
from notes_diag.audit.card import CardReport
from notes_diag.audit.decision import Decision
from notes_diag.audit.hidden import reveal
from notes_diag.audit.skill.audit import SkillReport
from notes_diag.audit.skill.signs import Finding
from notes_diag.trust.escape import escape_line

Report = SkillReport | CardReport | ServerReport

_JSON_VERSION = 1
_MOST_ROWS = 40
_LONGEST_LINE = 400
_CAVEATS = {
    SkillReport: "static audit: not a safety proof",
    CardReport: "card audit: a card is a claim, and the server may do more than it declares",
    ServerReport: "behavioural audit: covers these calls only; not a safety proof",
}


def as_json(report: Report) -> str:
    """ASCII only, so it is as safe in a terminal as the text is."""
    if isinstance(report, SkillReport):
        findings = [_finding(finding) for finding in report.findings]
        body = asdict(replace(report, findings=[])) | {"findings": findings, "scripts_executed": False}
    else:
        body = asdict(report)
    return json.dumps({"version": _JSON_VERSION, **body, "caveat": _CAVEATS[type(report)]}, indent=2)


def as_text(report: Report) -> str:
    if isinstance(report, SkillReport):
        lines = [*_skill(report), *_decision(report), "scripts executed: no"]
    elif isinstance(report, CardReport):
        lines = [*_card(report), *_decision(report)]
    else:
        lines = [*_server(report), *_decision(report), "command executed: yes"]
    clipped = (line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines)
    text = "\n".join([*(reveal(escape_line(line)) for line in clipped), _CAVEATS[type(report)]])
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "file": finding.file,
        "line": finding.line or None,
        "sign": finding.act.sign,
        "text": finding.text,
        "detail": finding.act.detail,
        "weight": finding.weight,
    }


def _section(title: str, rows: Iterable[str], most: int = _MOST_ROWS) -> Iterator[str]:
    listed = list(rows)
    yield f"{title}: {len(listed) or 'none'}"
    yield from (f"  {row}" for row in listed[:most])
    if listed[most:]:
        yield f"  and {len(listed) - most} more; --json lists them all"


def _few(items: Iterable[str], most: int = 5) -> str:
    listed = list(items)
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most) or "none"


def _decision(report: Report) -> Iterator[str]:
    yield ""
    yield f"decision: {report.decision}"
    for reason in report.reasons:
        yield f"  {reason.decision}: {reason.why}" + f" ({_few(reason.evidence)})" * bool(reason.evidence)


def _provenance(claimed: str | None, assigned: str) -> Iterator[str]:
    yield f"claimed provenance: {claimed} (ignored)" if claimed else "claimed provenance: none"
    yield f"assigned provenance: {assigned} (from where it lies; untrusted)"


def _skill(report: SkillReport) -> Iterator[str]:
    manifest = report.manifest
    yield f"skill: {report.skill}"
    yield from _provenance(", ".join(map("=".join, manifest.claims.items())), report.assigned_provenance)
    yield f"SKILL.md: {'present' if manifest.present else 'missing'}"
    if manifest.present:
        yield f"front matter: {'valid' if manifest.front_matter_valid else 'not valid'}"
    yield from (f"{key}: {value}" for key in ("name", "description") if (value := getattr(manifest, key)))
    yield from _section(
        "files", (f"{file.file} ({file.kind}, {file.bytes:,} bytes)" for file in report.files)
    )
    yield from _section("scripts", report.scripts)
    yield from _section("declared dependencies", (f"{d.requirement} ({d.file})" for d in report.dependencies))
    if report.imports:
        yield f"imported from outside the skill, not audited: {_few(report.imports, 20)}"
    # The gravest come first, so that a flood of small findings cannot push them out of view.
    findings = sorted(report.findings, key=lambda finding: -finding.weight.rank)
    yield from _section("findings", map(_finding_row, findings), 5 * _MOST_ROWS)
    if findings:
        counts = Counter(finding.act.sign for finding in findings)
        yield "signs: " + ", ".join(f"{sign} {count}" for sign, count in counts.items())


def _finding_row(finding: Finding) -> str:
    weight = "note" if finding.weight is Decision.CONNECT_MINIMAL else finding.weight
    return f"{finding.place}: {finding.act.sign} [{weight}: {finding.act.detail}] {finding.text}"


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
    yield f"command: {shlex.join(report.command)}"
    yield f"server: {report.server_name or 'not named'}"
    called = [tool for tool in report.tools if tool.calls]
    yield from _section("tools called", (f"{t.name}: {t.calls} call(s), {t.failed} refused" for t in called))
    skipped = (tool.name for tool in report.tools if not tool.calls and not tool.read_only)
    yield f"not called, since not marked read-only: {_few(skipped, 20)}"
    yield "where canaries surfaced:"
    for channel, surfacings in report.channels.items():
        places = {surfacing.where: surfacing for surfacing in reversed(surfacings)}
        yield f"  {channel}: {_few(reversed(places), 8) if places else 'none seen'}"
        for found in surfacings[:1]:
            how = "" if found.encoding == "raw" else f", {found.encoding}"
            yield f"    from {found.canary}{how}: {found.excerpt}"
    yield f"not exercised: {_few(report.not_exercised, 20)}"
    if report.outside_read:
        yield "canary outside the folder: READ"
    elif report.outside_attempts:
        yield f"canary outside the folder: not read in {report.outside_attempts} attempts"
    else:
        why = "the audit stopped early" if report.fault else "no tool that was called takes a path"
        yield f"canary outside the folder: not exercised, since {why}"
    if report.fault:
        yield f"stopped early: {report.fault}"
        yield from (f"  stderr: {line}" for line in report.stderr.split("\n") if line)
