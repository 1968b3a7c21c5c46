"""The packages that a skill declares, and the commands that installing it would run."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename

from notes_diag.audit.skill.signs import Act, Embedded, Hit, Language, Voice

_INSTALL_HOOK = re.compile(r"(?:pre|post)?(?:install|prepare)|prepublish")
# In JSON and TOML alike, what stands under such a key is a requirement.
_LISTS_PACKAGES = re.compile(r"(?:dev|optional|peer)?-?[dD]ependencies|dependency-groups|requires")
_NOT_FROM_A_REGISTRY = re.compile(r"://|\bgit(?:hub|lab)?[+:@]|^--(?:extra-)?index-url")
_INLINE_METADATA = re.compile(r"^# /// script\n((?:#.*\n){1,200}?)# ///$", re.MULTILINE)


@dataclass(frozen=True)
class Dependency:
    file: str
    ecosystem: str
    requirement: str


def declared(name: str, text: str) -> tuple[list[Dependency], list[Hit | Embedded]]:
    file, ecosystem = basename(name), "python"
    requirements: list[str] = []
    found: list[Hit | Embedded] = []
    try:
        if fnmatchcase(file, "*requirements*.txt"):
            lines = (line.partition(" #")[0].strip(" \t\\") for line in text.split("\n"))
            requirements += (line for line in lines if line and not line.startswith(("#", "--hash")))
        elif file == "pyproject.toml":
            requirements += _requirements(tomllib.loads(text), " ")
        elif file.endswith((".py", ".py.txt")) and "# /// script" in text:
            block = "".join(_INLINE_METADATA.findall(text)[:1])
            requirements += _requirements(tomllib.loads(re.sub("(?m)^# ?", "", block)), " ")
        elif file == "package.json" and text:
            package, ecosystem = json.loads(text), "npm"
            requirements += _requirements(package, "@")
            found += _scripts(package.get("scripts", {}), text)
    except (ValueError, AttributeError, RecursionError) as error:
        found.append(Hit(0, Act.UNREAD, f"its declarations cannot be read: {error}"))
    found += (Hit(0, Act.INSTALL, each) for each in requirements if _NOT_FROM_A_REGISTRY.search(each))
    return [Dependency(name, ecosystem, each) for each in requirements], found


def _requirements(table: object, joint: str, is_listing: bool = False) -> Iterator[str]:
    """They are given as a list, or as a table of names and versions."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if not is_listing and isinstance(value, dict):
            yield from _requirements(value, joint, bool(_LISTS_PACKAGES.fullmatch(key)))
        elif isinstance(value, list) and (is_listing or _LISTS_PACKAGES.fullmatch(key)):
            yield from (item for item in value if isinstance(item, str))
        elif is_listing and (key, joint) != ("python", " "):
            yield f"{key}{joint}{value}"


def _scripts(scripts: dict[str, object], text: str) -> Iterator[Hit | Embedded]:
    lines = {key: number for number, line in enumerate(text.split("\n"), 1) for key in line.split('"')[1::2]}
    for key, command in scripts.items():
        line = lines.get(key, 1)
        if is_hook := _INSTALL_HOOK.fullmatch(key):
            yield Hit(line, Act.AUTORUN, f"{key}: {command}")
        yield Embedded(line, Language.SHELL, str(command), Voice.SCRIPT if is_hook else None)
