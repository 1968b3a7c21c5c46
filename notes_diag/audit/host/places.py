"""Where each host keeps its servers and skills. The table is places.toml."""

import os
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Host(NamedTuple):
    key: str  # the one that holds its servers
    wants_type: bool  # whether an entry says "type": "stdio"
    advice: str  # where a new entry goes
    settings: Sequence[str]
    skills: Sequence[str] = ()
    plugins: Sequence[str] = ()  # the folders of add-ons, each with servers and skills of its own
    switches: Sequence[str] = ()  # settings that can switch off a server that another file defines


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
HOSTS = {name: Host(**row) for name, row in _TABLE.items()}
_ALIASES = {"vs-code": "vscode", "gemini-cli": "gemini", "claude": "claude-code"}
# The start of a path: the variable that moves it, and what then follows the variable's value.
_MOVED = {
    "~/.claude.json": ("CLAUDE_CONFIG_DIR", ".claude.json"),
    "~/.claude/": ("CLAUDE_CONFIG_DIR", ""),
    "~/.codex/": ("CODEX_HOME", ""),
    "~/.copilot/": ("COPILOT_HOME", ""),
    "~/.gemini/": ("GEMINI_CLI_HOME", ".gemini/"),
}


def host_name(text: str) -> str:
    name = text.lower().replace(" ", "-").replace("_", "-")
    return _ALIASES.get(name, name)


def project_folders() -> list[Path]:
    """This folder and those above it, up to the repository's root, and short of the home folder."""
    folders = [Path.cwd()]
    while not (folders[-1] / ".git").exists() and not Path.home().is_relative_to(folders[-1].parent):
        folders.append(folders[-1].parent)
    return folders


def located(pattern: str) -> list[tuple[Path, str]]:
    """Each folder that a pattern starts from, with the rest of the pattern."""
    for start, (variable, then) in _MOVED.items():
        if pattern.startswith(start) and os.environ.get(variable):
            return [(Path(os.environ[variable]), then + pattern.removeprefix(start))]
    home, (first, _, rest) = Path.home(), pattern.partition("/")
    apps = [Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"]
    starts = {"~": [home], "": [Path("/")], "APP": apps, "...": [Path.cwd(), *Path.cwd().parents]}
    return [(each, rest if first in starts else pattern) for each in starts.get(first, project_folders())]


def existing(patterns: Iterable[str]) -> dict[Path, Path]:
    """Each path that is there, with the project's folder that it counts for."""
    return {
        path: Path.cwd() if pattern.startswith(("~", "/", "APP")) else folder
        for pattern in patterns
        for folder, rest in located(pattern)
        for path in sorted(folder.glob(rest))
    }
