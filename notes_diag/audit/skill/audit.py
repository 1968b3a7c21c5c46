"""Audit a skill's folder: every file to its reader, then all the findings to a decision."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, splitext

from notes_diag.audit.decision import CannotAudit, Decision, Reason, decide
from notes_diag.audit.provenance import assign_provenance
from notes_diag.audit.skill.dependencies import Dependency, declared
from notes_diag.audit.skill.folder import MANIFEST, File, walk
from notes_diag.audit.skill.languages import SCRIPTS, is_a_guess, language_of
from notes_diag.audit.skill.manifest import Manifest, dependencies_in, read_grants, read_manifest
from notes_diag.audit.skill.media import words_in
from notes_diag.audit.skill.prose import read_sentences
from notes_diag.audit.skill.reading import Reading, read_hidden
from notes_diag.audit.skill.signs import Act, Embedded, Finding, Hit, Language, Voice
from notes_diag.audit.skill.verdict import reasons_for
from notes_diag.audit.text import MAX_FILE_BYTES, Unreadable
from notes_diag.trust.pins import skill_pin
from notes_diag.trust.text import DamagedText, NotText, decode

_ALL_IS_WELL = "nothing in its files goes beyond ordinary work in the workspace"
_INSTALLS = re.compile(r" (?:install|i|ci|sync)\b")
_REFERENCE = re.compile(
    r"^[ \t]*+(?:import|from) .*|['\"/ ][\w-]++\.(?:py|sh|[cm]?js|ts)\b|\./[\w/-]+", re.MULTILINE
)


@dataclass(frozen=True)
class ListedFile:
    file: str
    bytes: int
    kind: Language


@dataclass
class SkillReport:
    skill: str
    assigned_provenance: str
    pin: str | None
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
    report = SkillReport(str(folder), assign_provenance(root), skill_pin(str(root)))
    mentions: dict[str, set[str]] = {}
    for item in walk(root):
        if isinstance(item, Finding):
            report.findings.append(item)
        elif text := _audit_file(item, root.name, report):
            mentions[item.name] = set(re.findall(r"[\w-]+", " ".join(_REFERENCE.findall(text))))
    if not report.manifest.present:
        report.findings.append(Finding(MANIFEST, 0, Act.NO_MANIFEST, _why_no_manifest(report.files)))
    own = {part.partition(".")[0] for file in report.files for part in file.file.split("/")}
    imported = {f.text for f in report.findings if f.act is Act.LIBRARY and f.voice is Voice.SCRIPT}
    report.imports = sorted(imported - own)
    report.findings = [
        _in_context(found, report) for found in report.findings if found.act is not Act.LIBRARY
    ]
    report.findings.sort(key=lambda finding: (finding.file, finding.line, finding.act.name))
    report.decision, report.reasons = decide(reasons_for(report.findings, _uses(mentions)), _ALL_IS_WELL)
    return report


def _in_context(finding: Finding, report: SkillReport) -> Finding:
    """In a skill that declares packages, `npm install` may be for those and not the project's."""
    is_its_own = report.dependencies and finding.act is Act.PROJECT and _INSTALLS.search(finding.text)
    return replace(finding, act=Act.INSTALL) if is_its_own else finding


def _audit_file(file: File, folder_name: str, report: SkillReport) -> str | None:
    """Add a file to the report. Returns its text if it is a script."""
    language, text, more = _opened(file)
    report.files.append(ListedFile(file.name, file.size, language))
    report.manifest.present |= file.name == MANIFEST
    if file.name == MANIFEST and language is not Language.NOT_READ:
        report.manifest, values, problems = read_manifest(text, folder_name)
        report.dependencies += (Dependency(MANIFEST, "any", name) for name in dependencies_in(values))
        more += (*problems, *read_grants(values))
    reading = Reading(file.name, text, language, report.manifest.name or folder_name)
    reading.add([*more, *(Hit(0, hit.act, f"in its name: {hit.text}") for hit in read_hidden(file.name))])
    if language in SCRIPTS and is_a_guess(file.name, text):
        reading.add(read_sentences(text))
    declarations = list(declared(file.name, text)) if text else []
    report.dependencies += (item for item in declarations if isinstance(item, Dependency))
    reading.add(item for item in declarations if not isinstance(item, Dependency))
    report.findings += reading.findings()
    if language not in SCRIPTS:
        return None
    report.scripts.append(file.name)
    return text


def _opened(file: File) -> tuple[Language, str, list[Hit | Embedded]]:
    """Its language, its text, and whatever else its bytes hold."""
    if isinstance(file.data, Hit):
        return Language.NOT_READ, "", [file.data]
    as_utf8 = re.sub("\r\n?", "\n", file.data[:MAX_FILE_BYTES].decode("utf-8-sig", "replace"))
    try:
        if (words := words_in(splitext(file.name)[1].lower(), file.data)) is not None:
            return Language.MEDIA, words, [Hit(0, Act.MEDIA, "judged by its format and its plain text")]
        text = decode(file.data).text
    except DamagedText:
        text = as_utf8
    except (Unreadable, NotText) as error:
        return Language.NOT_READ, "", [Hit(0, Act.UNREAD, str(error))]
    language = language_of(file.name, text, file.executable) if file.name != MANIFEST else Language.PROSE
    if text == as_utf8 or "\0" in as_utf8[:20]:
        return language, text, []
    # A stray byte or two make a file look like another encoding, while a host still reads it as UTF-8.
    messages = [hit for hit in read_hidden(as_utf8) if hit.act is Act.HIDDEN_TEXT]
    return language, text, [Embedded(1, language, as_utf8.replace("\0", "")), *messages]


def _why_no_manifest(files: list[ListedFile]) -> str:
    similar = next((file.file for file in files if basename(file.file).lower() == MANIFEST.lower()), None)
    return "missing" + (f"; there is {similar}, but a skill has it at the top, spelled so" if similar else "")


def _uses(mentions: dict[str, set[str]]) -> dict[str, set[str]]:
    by_stem = {basename(name).partition(".")[0]: name for name in mentions}
    return {
        name: {by_stem[stem] for stem in words if stem in by_stem} - {name}
        for name, words in mentions.items()
    }
