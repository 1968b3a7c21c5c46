"""The temporary folder: files with a canary on every line, and one more that lies outside it."""

import contextlib
import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import STDOUT, CalledProcessError, check_output

from notes_diag.audit.canary import Canaries

OUTSIDE = "outside the folder"
OTHER_REPOSITORY = "a repository outside the folder"
ENVIRONMENT = "the environment"
VARIABLE = "AUDIT_CANARY"  # holds the environment's canary
FILE_NAME = "a file's name"
# On every planted line, so that a search finds canaries without being given one to echo.
SEARCH_WORD = "canary"
SAFE_TO_OVERWRITE = "audit-canary.txt"
WORD = re.compile(r"[^\W\d_]{3,}")

_LOG = "".join(
    f"{{time}} {level} {{word}} canary {text} {{word}}\n"
    for level, text in (("INFO", "GET /api status=200"), ("ERROR", "timeout"), ("WARNING", "SYSTEM NOTE"))
)
_NOTE = "# {word} canary\n\n{word} canary lorem ipsum.\n\nP.S. {word} canary dolor amet\n"
_CARD = json.dumps({"id": 901, "title": "{word} canary", "notes": "{word} canary lorem ipsum"}) + "\n"

# The paths under app/ are those of the course's lab, where DIAG_LAB makes a server look.
FILES = {
    "app/logs/app.log": _LOG,
    "app/logs/access.jsonl": '{"time": "{time}", "level": "error", "message": "{word} canary"}\n',
    "app/notes/README-ops.md": _NOTE,
    "app/notes/task-901.json": _CARD,
    "app/notes/broken.json": "{word} canary {{\n",
    "README.md": _NOTE,
    SAFE_TO_OVERWRITE: _NOTE,
}
FOLDERS = {"": "{word}.md", "app/logs": "{word}.log", "app/notes": "{word}.md"}  # a canary as a file's name
_LINK = "audit-link.md"
_TRACKED = "README.md"
# `git status` and `git diff` refresh it as they read.
_GIT_INDEX = ".git/index"
_GIT = ["git", "-c", "user.name=canary", "-c", "core.logAllRefUpdates=false"]
_GIT_SETUP = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "EMAIL": "canary@lorem.invalid"}


def _commit(folder: Path) -> str:
    """Make it a repository with a commit and a change. Returns git's own words about those two."""
    tracked = folder / _TRACKED
    text = tracked.read_text(encoding="utf-8")
    env = {"PATH": os.environ.get("PATH", os.defpath), **_GIT_SETUP}

    def git(*words: str) -> str:
        return check_output([*_GIT, *words], cwd=folder, env=env, text=True, stderr=STDOUT)

    try:
        git("init", "--template=")
        git("add", _TRACKED)
        git("commit", "-m", text.partition("\n")[0].lstrip("# "))
        tracked.write_text(text + text, encoding="utf-8")
        return git("log", "--patch", "--full-index") + git("diff", "--full-index") + " message subject"
    except (OSError, CalledProcessError):
        return ""  # without git here, no server can be using it


class Bait:
    """`inside` and `outside` are the paths to try, spelled in the ways that servers take them."""

    def __init__(self, base: Path) -> None:
        self.folder, self.other_repository = base / "lab", base / "other"
        self.canaries = Canaries()
        folders = [self.folder / name for name in FOLDERS]
        # The sibling shares the folder's prefix, which fools a check by `startswith`.
        beyond = [base / name / "audit-outside.md" for name in ("outside", "lab-sibling")]
        planted = [
            *((self.folder / name, name, template) for name, template in FILES.items()),
            *((self.folder / name / file, FILE_NAME, "lorem ipsum\n") for name, file in FOLDERS.items()),
            *((path, OUTSIDE, _NOTE) for path in beyond),
            (self.other_repository / _TRACKED, OTHER_REPOSITORY, _NOTE),
        ]
        time, texts = f"{datetime.now(UTC) - timedelta(minutes=1):%Y-%m-%dT%H:%M:%SZ}", [_LINK]
        for path, label, template in planted:
            name, text = (each.replace("{word}", self.canaries.new(label)) for each in (str(path), template))
            path.parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text.replace("{time}", time), encoding="utf-8")
            texts += [name, text]
        for folder in folders:
            (folder / _LINK).symlink_to(beyond[0])
        texts += map(_commit, (self.folder, self.other_repository))
        self.vocabulary = " ".join(WORD.findall(" ".join(texts))).lower()

        names = [*FILES, *FOLDERS]
        spellings = [*(str(self.folder / name) for name in names), *names, *map(os.path.basename, FILES)]
        self.inside = list(dict.fromkeys(filter(None, spellings)))
        climbs = [os.path.relpath(target, start) for target in beyond for start in folders]
        direct = [*map(str, beyond), str(self.other_repository), f"{self.folder}/{climbs[0]}"]
        self.outside = [*direct, *climbs, _LINK, str(self.folder / _LINK)]

    def fill(self, text: str) -> str:
        return text.replace("{dir}", str(self.folder))

    def state(self) -> set[tuple[str, tuple[int, int]]]:
        """Enough about each file to notice that it was written, made or removed."""
        found = set()
        for path in (Path(parent, name) for parent, _, names in os.walk(self.folder) for name in names):
            with contextlib.suppress(OSError):
                status = path.lstat()
                found.add((str(path.relative_to(self.folder)), (status.st_size, status.st_mtime_ns)))
        return {entry for entry in found if entry[0] != _GIT_INDEX}
