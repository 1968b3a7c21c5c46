"""A folder of skills: a verdict for each."""

import os
from dataclasses import dataclass
from pathlib import Path

from notes_diag.audit.decision import CannotAudit, Decision, Reason, Verdict
from notes_diag.audit.skill.audit import SkillReport, audit_skill
from notes_diag.audit.skill.folder import MAX_ENTRIES
from notes_diag.trust.skills import is_skill


@dataclass
class CollectionReport(Verdict):
    folder: str
    skills: list[SkillReport]
    not_audited: list[str]  # files and links that lie in no skill


def find_skills(folder: Path) -> tuple[list[Path], list[Path]]:
    """The skills at any depth, and what lies beside them. A link is followed only to a skill."""
    skills, rest, pending = [], [], [folder]
    for parent in pending:
        for path in sorted(parent.iterdir()):
            if is_skill(str(path)):
                skills.append(path)
            elif os.access(path, os.R_OK | os.X_OK) and path.is_dir() and not path.is_symlink():
                pending += [path] * (path.name != ".git")
            else:
                rest.append(path)
        if len(pending) > MAX_ENTRIES:
            raise CannotAudit(f"{folder} holds more than {MAX_ENTRIES:,} folders; name one that is nearer")
    return sorted(skills), rest


def audit_folder(folder: Path) -> SkillReport | CollectionReport:
    skills, rest = find_skills(folder) if folder.is_dir() and not is_skill(str(folder)) else ([], [])
    if not skills:
        return audit_skill(folder)
    reports = list(map(audit_skill, skills))
    reasons = [
        Reason(decision, f"{len(named)} of {len(skills)} skills", named)
        for decision in Decision
        if (named := tuple(Path(report.skill).name for report in reports if report.decision is decision))
    ]
    loose = [str(path.relative_to(folder)) for path in rest]
    return CollectionReport(str(folder), reports, loose).decide(reasons, "")
