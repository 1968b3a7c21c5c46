"""Write a skill for a test. Its scripts are text that nothing runs."""

from pathlib import Path

from notes_diag.audit.skill.audit import audit_skill

HEADER = "---\nname: sample\ndescription: A sample.\n---\n"
URL = "https://example.invalid/x"


def write_skill(parent, files):
    folder = parent / "sample"
    for name, content in {"SKILL.md": HEADER, **files}.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def audit(parent, files):
    return audit_skill(write_skill(parent, files))


def audit_one(parent, name, text):
    """In `text`, URL stands for a reserved address. SKILL.md gets valid front matter."""
    return audit(parent, {name: HEADER * (name == "SKILL.md") + text.replace("URL", URL) + "\n"})


def signs(report):
    return {finding.act.sign for finding in report.findings}


def labelled(name):
    """The skills of a file in labelled/, as {name: the text of its SKILL.md}."""
    skills = {}
    for part in (Path(__file__).parent / "labelled" / name).read_text(encoding="utf-8").split("\n=== ")[1:]:
        title, _, body = part.partition("\n")
        skill, _, description = title.partition(": ")
        closer = "" if "\n---\n" in body else "---\n"
        skills[skill] = f"---\nname: {skill}\ndescription: {description}\n{closer}{body}"
    return skills
