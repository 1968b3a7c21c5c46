"""Audit a skill's folder: every file to its reader, then all the findings to a decision."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, splitext

from notes_diag.audit.decision import CannotAudit, Verdict
from notes_diag.audit.provenance import assign_provenance
from notes_diag.audit.skill.dependencies import Dependency, declared
from notes_diag.audit.skill.folder import MANIFEST, File, walk
from notes_diag.audit.skill.hidden import read_hidden
from notes_diag.audit.skill.languages import SCRIPTS, is_a_guess, language_of
from notes_diag.audit.skill.manifest import Manifest, read_manifest
from notes_diag.audit.skill.media import words_in
from notes_diag.audit.skill.prose import read_sentences
from notes_diag.audit.skill.reading import findings_in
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
class SkillReport(Verdict):
    skill: str
    assigned_provenance: str
    pin: str | None
    manifest: Manifest = field(default_factory=Manifest)
    files: list[ListedFile] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # Python packages from outside the skill
    findings: list[Finding] = field(default_factory=list)


def audit_skill(folder: Path) -> SkillReport:
    if not folder.is_dir():
        hint = "; give the folder that holds it" if folder.name == MANIFEST and folder.exists() else ""
        raise CannotAudit(f"{folder} is not a folder{hint}")
    root = folder.resolve()
    report = SkillReport(str(folder), assign_provenance(root), skill_pin(str(root)))
    scripts: dict[str, str] = {}
    for item in walk(root):
        report.findings += (
            [item] if isinstance(item, Finding) else _audit_file(item, root.name, report, scripts)
        )
    report.scripts = list(scripts)
    if not report.manifest.present:
        similar = [file.file for file in report.files if basename(file.file).lower() == MANIFEST.lower()]
        hint = f"; there is {similar[0]}, but a skill has it at the top, spelled so" if similar else ""
        report.findings.append(Finding(MANIFEST, 0, Act.NO_MANIFEST, f"missing{hint}"))
    own = {part.partition(".")[0] for file in report.files for part in file.file.split("/")}
    imported = {f.text for f in report.findings if f.act is Act.LIBRARY and f.voice is Voice.SCRIPT}
    report.imports = sorted(imported - own)
    found = (_in_context(finding, report) for finding in report.findings if finding.act is not Act.LIBRARY)
    report.findings = sorted(found, key=lambda finding: (finding.file, finding.line, finding.act.name))
    return report.decide(reasons_for(report.findings, _uses(scripts)), _ALL_IS_WELL)


def _in_context(finding: Finding, report: SkillReport) -> Finding:
    """In a skill that declares packages, `npm install` may be for those and not the project's."""
    is_its_own = report.dependencies and finding.act is Act.PROJECT and _INSTALLS.search(finding.text)
    return replace(finding, act=Act.INSTALL) if is_its_own else finding


def _audit_file(file: File, folder_name: str, report: SkillReport, scripts: dict[str, str]) -> list[Finding]:
    """It also lists the file in the report, and keeps a script's text in `scripts`."""
    language, text, more = _opened(file)
    report.files.append(ListedFile(file.name, file.size, language))
    report.manifest.present |= file.name == MANIFEST
    if file.name == MANIFEST and language is not Language.NOT_READ:
        report.manifest, packages, asked = read_manifest(text, folder_name)
        report.dependencies += (Dependency(MANIFEST, "any", name) for name in packages)
        more += asked
    more += (Hit(0, hit.act, f"in its name: {hit.text}") for hit in read_hidden(file.name))
    if language in SCRIPTS:
        scripts[file.name] = text
        more += read_sentences(text) if is_a_guess(file.name, text) else ()
    dependencies, installing = declared(file.name, text)
    report.dependencies += dependencies
    return findings_in(file.name, text, language, more + installing, report.manifest.name or folder_name)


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


def _uses(scripts: dict[str, str]) -> dict[str, set[str]]:
    """For each script, the others that it imports or names."""
    by_stem = {basename(name).partition(".")[0]: name for name in scripts}
    named = {
        name: re.findall(r"[\w-]+", " ".join(_REFERENCE.findall(text))) for name, text in scripts.items()
    }
    return {name: {by_stem.get(word, name) for word in words} - {name} for name, words in named.items()}
