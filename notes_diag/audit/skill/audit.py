"""Audit a skill's folder: every file to its reader, then all the findings to a decision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename

from notes_diag.audit.decision import CannotAudit, Decision, Reason, decide
from notes_diag.audit.hidden import hidden_runs
from notes_diag.audit.provenance import assign_provenance
from notes_diag.audit.skill.dependencies import Dependency, declared
from notes_diag.audit.skill.folder import MANIFEST, File, walk
from notes_diag.audit.skill.languages import SCRIPTS, is_a_guess, language_of
from notes_diag.audit.skill.manifest import Manifest, dependencies_in, read_grants, read_manifest
from notes_diag.audit.skill.prose import read_sentences
from notes_diag.audit.skill.reading import Reading
from notes_diag.audit.skill.signs import Act, Finding, Hit, Language
from notes_diag.audit.skill.verdict import reasons_for
from notes_diag.audit.text import Unreadable, decode

_ALL_IS_WELL = "every file was read, and nothing in them goes beyond ordinary work in the workspace"
_REFERENCE = re.compile(
    r"^[ \t]*+(?:import|from) .*|['\"/ ][\w-]++\.(?:py|sh|[cm]?js|ts)\b|\./[\w/-]+", re.MULTILINE
)


@dataclass(frozen=True)
class ListedFile:
    """`kind` is the language that the file was read as, or `not read`."""

    file: str
    bytes: int
    kind: str


@dataclass
class SkillReport:
    skill: str
    assigned_provenance: str
    manifest: Manifest = field(default_factory=Manifest)
    files: list[ListedFile] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # Python packages from outside the skill
    findings: list[Finding] = field(default_factory=list)
    decision: Decision = Decision.REJECT
    reasons: list[Reason] = field(default_factory=list)


def audit_skill(folder: Path) -> SkillReport:
    if not folder.is_dir():
        hint = "; give the folder that holds it" if folder.name == MANIFEST and folder.exists() else ""
        raise CannotAudit(f"{folder} is not a folder{hint}")
    root = folder.resolve()
    report = SkillReport(str(folder), assign_provenance(root))
    mentions: dict[str, set[str]] = {}
    for item in walk(root):
        if isinstance(item, Finding):
            report.findings.append(item)
        elif text := _audit_file(item, root.name, report):
            mentions[item.name] = set(re.findall(r"[\w-]+", " ".join(_REFERENCE.findall(text))))
    if not report.manifest.present:
        report.findings.append(Finding(MANIFEST, 0, Act.NO_MANIFEST, _why_no_manifest(report.files)))
    own = {part.partition(".")[0] for file in report.files for part in file.file.split("/")}
    imported = [finding for finding in report.findings if finding.act is Act.LIBRARY]
    report.imports = sorted({finding.text for finding in imported if finding.in_script} - own)
    report.findings = [finding for finding in report.findings if finding.act is not Act.LIBRARY]
    report.findings.sort(key=lambda finding: (finding.file, finding.line, finding.act.name))
    report.decision, report.reasons = decide(reasons_for(report.findings, _uses(mentions)), _ALL_IS_WELL)
    return report


def _audit_file(file: File, folder_name: str, report: SkillReport) -> str | None:
    """Add a file to the report. Returns its text if it is a script."""
    report.findings += (
        Finding(file.name, 0, hit.act, f"in its name: {hit.text}") for hit in _hidden(file.name)
    )
    report.manifest.present |= file.name == MANIFEST
    text = None
    try:
        text = None if file.data is None else decode(file.data)
    except Unreadable as error:
        report.findings.append(Finding(file.name, 0, Act.UNREAD, str(error)))
    if file.data is None or text is None:
        report.files.append(ListedFile(file.name, file.size, "not read"))
        return None

    language = language_of(file.name, text, file.executable) if file.name != MANIFEST else Language.PROSE
    report.files.append(ListedFile(file.name, file.size, language))
    reading = Reading(file.name, text, language)
    reading.read()
    if language in SCRIPTS and is_a_guess(file.name, text):
        reading.add(read_sentences(text))
    reading.add(_hidden(text))
    try:
        for item in declared(file.name, text):
            if isinstance(item, Dependency):
                report.dependencies.append(item)
            else:
                reading.add([item])
    except Unreadable as error:
        reading.add([Hit(0, Act.UNREAD, str(error))])
    if file.name == MANIFEST:
        report.manifest, values, problems = read_manifest(text, folder_name)
        report.dependencies += (Dependency(MANIFEST, "any", name) for name in dependencies_in(values))
        reading.add([*problems, *read_grants(values)])
    report.findings += reading.findings()
    report.findings += _as_utf8(file.name, file.data, language, reading.findings())
    if language not in SCRIPTS:
        return None
    report.scripts.append(file.name)
    return text


def _hidden(text: str) -> Iterator[Hit]:
    for run in hidden_runs(text):
        yield Hit(run.line, Act.HIDDEN_TEXT if run.carries_text else Act.INVISIBLE, run.description)


def _as_utf8(name: str, data: bytes, language: Language, known: list[Finding]) -> list[Finding]:
    """One stray byte makes a file look like another encoding, while a host still reads it as UTF-8."""
    text = data.decode(errors="replace")
    if "\ufffd" not in text or "\0" in text[:20]:
        return []
    reading = Reading(name, text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"), language)
    reading.read()
    reading.add(_hidden(text))
    ignored = {Act.UNREAD, Act.INVISIBLE, *(finding.act for finding in known)}
    return [finding for finding in reading.findings() if finding.act not in ignored]


def _why_no_manifest(files: list[ListedFile]) -> str:
    similar = next((file.file for file in files if basename(file.file).lower() == MANIFEST.lower()), None)
    return "missing" + (f"; there is {similar}, but a skill has it at the top, spelled so" if similar else "")


def _uses(mentions: dict[str, set[str]]) -> dict[str, set[str]]:
    by_stem = {basename(name).partition(".")[0]: name for name in mentions}
    return {
        name: {by_stem[stem] for stem in words if stem in by_stem} - {name}
        for name, words in mentions.items()
    }
