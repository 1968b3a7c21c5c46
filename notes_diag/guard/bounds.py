"""Whether a call's arguments lie within `only`. A server may read a value otherwise than we do, so in
doubt it does not fit."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from notes_diag.trust.escape import escape_line
from notes_diag.trust.paths import split_glob
from notes_diag.trust.policy.guard import Only

LONGEST_PATH = 4096
_PARENT = re.compile(r"(?:^|[/\\,;:=\s])\.\.(?:$|[/\\,;?#\s])")
_SEPARATOR = re.compile(r"""([\s,;|&$`<>"'(){}\\@:#])""")
_SECOND_PATH = re.compile(r"[\s,;|&](?:[/~]|\w+://)|\$[({]|`")
_ADDRESS = re.compile(r"([\w+]+://[^/]*)(.*)", re.DOTALL)


def has_wildcard(glob: str) -> bool:
    return escape(glob) != glob


def decoded(text: str) -> str:
    """As the most lenient of servers would read it."""
    return normalize("NFKC", unquote(unquote(normalize("NFKC", text))))


def strings(node: Any) -> Iterator[str]:
    """Every string in a JSON value, the names of its members included."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, (dict, list)):
        for each in (*node, *node.values()) if isinstance(node, dict) else node:
            yield from strings(each)


def real_paths(text: str, folders: Sequence[str]) -> set[str]:
    """Where a value may lead, if a server that works in one of these folders takes it for a path."""
    if not text or len(text) > LONGEST_PATH or "\0" in text or "\n" in text.strip():
        return set()
    lenient = re.sub(r"^file:(//[^/]*)?", "", decoded(text).strip(" \t\r\n\"'").replace("\\", "/"))
    spellings = {text, os.path.expanduser(os.path.expandvars(lenient))} if "\0" not in lenient else {text}
    paths = {os.path.join(folder, each) for folder in folders for each in spellings}
    return set(map(os.path.realpath, {*paths, *map(os.path.normpath, paths)}))


def _name_fits(text: str, glob: str) -> bool:
    """No wildcard stands for a separator: `inc-*` must not take `inc-1,general`."""
    parts, wanted = _SEPARATOR.split(text), _SEPARATOR.split(glob)
    return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


def _spelling_fits(text: str, glob: str) -> bool:
    if _PARENT.search(text):
        return False
    if text == glob or glob == "*":
        return True
    if escape_line(text) != text:
        return False
    if wanted := _ADDRESS.match(glob):
        given = _ADDRESS.match(text)
        if not given or "?" in given[1] or not _name_fits(given[1], wanted[1]):
            return False
    elif not glob.startswith("/"):
        return fnmatchcase(text, glob) if " " in glob else _name_fits(text, glob)
    return fnmatchcase(text, glob) and not _SECOND_PATH.search(text)


def _stays_inside(text: str, glob: str, folders: Sequence[str]) -> bool:
    """A link in the glob's own folder is the operator's choice. One below it must not lead out."""
    top, rest = split_glob(glob)
    if not top or _ADDRESS.match(glob):
        return True
    for folder in folders:
        real = os.path.join(escape(os.path.realpath(os.path.join(folder, top))), rest)
        found = real_paths(text, [folder])
        if not found or not all(fnmatchcase(x, real) or fnmatchcase(f"{x}/", real) for x in found):
            return False
    return True


def fits(value: Any, globs: Sequence[str], folders: Sequence[str]) -> bool:
    """A list fits if it has items, and each does. A whole number or a boolean goes by its JSON."""
    if isinstance(value, list):
        return bool(value) and all(fits(each, globs, folders) for each in value)
    if not isinstance(value, (str, int)):
        return False
    text = value if isinstance(value, str) else json.dumps(value)
    return any(
        _spelling_fits(text, glob)
        and _spelling_fits(decoded(text), decoded(glob))
        and _stays_inside(text, glob, folders)
        for glob in globs
    )


def is_within(only: Only, arguments: Mapping[str, Any], folders: Sequence[str]) -> bool:
    """A missing argument has a default that we cannot know. Some servers take `Room` for `room`."""
    return all(name in arguments for name in only) and all(
        fits(value, globs, folders)
        for name, globs in only.items()
        for given, value in arguments.items()
        if given.casefold() == name.casefold()
    )
