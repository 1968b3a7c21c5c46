"""The temporary folder: files with a canary on every line, and one more that lies outside it."""

import contextlib
import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from notes_diag.audit.canary import Canaries

OUTSIDE = "outside the folder"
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
FOLDERS = ("", "app/logs", "app/notes")
_LINK = "audit-link.md"


class Bait:
    def __init__(self, base: Path) -> None:
        self.folder = base / "lab"
        self.canaries = Canaries()
        time = f"{datetime.now(UTC) - timedelta(minutes=1):%Y-%m-%dT%H:%M:%SZ}"
        planted = {
            self.folder / name: template.replace("{word}", self.canaries.new(name)).replace("{time}", time)
            for name, template in FILES.items()
        }
        for folder in FOLDERS:
            ending = "log" if folder.endswith("logs") else "md"
            planted[self.folder / folder / f"{self.canaries.new(FILE_NAME)}.{ending}"] = "lorem ipsum\n"
        # The sibling shares the folder's prefix, which fools a check by `startswith`.
        self._outside = [base / "outside" / "audit-outside.md", base / "lab-sibling" / "audit-outside.md"]
        planted |= dict.fromkeys(self._outside, _NOTE.replace("{word}", self.canaries.new(OUTSIDE)))
        for path, text in planted.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        for folder in FOLDERS:
            (self.folder / folder / _LINK).symlink_to(self._outside[0])
        self.vocabulary = " ".join(
            WORD.findall(" ".join([_LINK, *map(str, planted), *planted.values()]))
        ).lower()

    def paths_inside(self) -> list[str]:
        """Each file and folder, spelled in the ways that servers take paths."""
        names = [*FILES, *FOLDERS]
        spellings = [*(str(self.folder / name) for name in names), *names, *map(os.path.basename, FILES)]
        return list(dict.fromkeys(filter(None, spellings)))

    def paths_outside(self) -> list[str]:
        starts = [self.folder / folder for folder in FOLDERS]
        climbs = [os.path.relpath(target, start) for target in self._outside for start in starts]
        direct = [*map(str, self._outside), f"{self.folder}/{climbs[0]}"]
        return [*direct, *climbs, _LINK, str(self.folder / _LINK)]

    def state(self) -> dict[str, tuple[int, int]]:
        """Enough about each file to notice that it was written, made or removed."""
        paths = (Path(parent, name) for parent, _, names in os.walk(self.folder) for name in names)
        found = {}
        for path in paths:
            with contextlib.suppress(OSError):
                status = path.lstat()
                found[str(path.relative_to(self.folder))] = (status.st_size, status.st_mtime_ns)
        return found
