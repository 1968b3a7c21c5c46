"""Make a learner's working folder."""

import shutil
from pathlib import Path

from notes_diag.course.lab import make_lab
from notes_diag.course.stages import client_source, stage_source, write_stages

_HERE = Path(__file__).resolve().parent
# A wheel carries these under shipped/; a checkout has them at its root.
SHIPPED = ("client_check.py", "lab/README.md", "docs/course", "answers", "examples")
_LAUNCHER = '''\
"""{usage}"""

import sys
from pathlib import Path

# Where notes-diag was when this folder was made. An installed copy comes first.
sys.path.append({home!r})

from {module} import main

raise SystemExit(main({arguments}))
'''
_LAUNCHERS = {
    "check.py": {
        "usage": "Grade your server: python check.py --chapter N diag_server.py",
        "module": "notes_diag.cli",
        "arguments": '["check", *sys.argv[1:]]',
    },
    "make_lab.py": {
        "usage": "Make the lab: python make_lab.py [DIR] [--force]",
        "module": "notes_diag.course.lab",
        "arguments": 'Path(__file__).resolve().parent / "lab"',
    },
}


class NotEmpty(Exception):
    """The folder may hold someone's work."""


def start(chapter: int, folder: Path) -> None:
    """Fill a new or empty folder with what a learner needs to begin this chapter."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise NotEmpty
    home = _HERE.parents[1]
    (folder / "diag_server.py").write_text(stage_source(chapter - 1), encoding="utf-8")
    (folder / "my_client.py").write_text(client_source(chapter - 1), encoding="utf-8")
    for name, parts in _LAUNCHERS.items():
        (folder / name).write_text(_LAUNCHER.format(home=str(home), **parts), encoding="utf-8")
    make_lab(folder / "lab")
    write_stages(folder)
    source = _HERE / "shipped" if (_HERE / "shipped").is_dir() else home
    for name in SHIPPED:
        if (source / name).is_dir():
            # pip compiles the examples' scripts, and the audit rightly distrusts a skill with compiled code.
            shutil.copytree(source / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source / name, folder / name)


def lesson(chapter: int, folder: Path, language: str) -> Path:
    lessons = folder / "docs" / "course" / ("ru" if language == "ru" else "")
    return next(lessons.glob(f"{chapter:02}-*.md"))
