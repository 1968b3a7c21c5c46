"""SKILL.md's front matter, checked against the Agent Skills format.

The YAML is read as a stream of events and never built into objects. So no tag runs a constructor,
no alias expands, and each value keeps its line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from notes_diag.audit.skill.prose import read_sentences
from notes_diag.audit.skill.shell_rules import INTERPRETERS
from notes_diag.audit.skill.signs import Act, Embedded, Hit, Language, Voice

_FRONT_MATTER = re.compile(r"\s*?^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_MAX_CHARACTERS = 32_000
_MAX_DEPTH = 20
_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_CLAIMS = {"provenance", "source", "author", "publisher", "trust", "trusted", "verified", "official"}
_NEEDS = {"compatibility", "permissions", "requires", "requirements", "needs", "capabilities", "network"}
_TOOL = re.compile(r"(\w+)(?:\(([^()]*)\))?")
_POWERFUL_TOOLS = {"Bash", "Write", "Edit", "MultiEdit", "NotebookEdit", "WebFetch"}


class Value(NamedTuple):
    """A scalar, with the keys that lead to it. An item of a list has `-` for its key."""

    keys: tuple[str, ...]
    text: str
    line: int


@dataclass
class Manifest:
    present: bool = False
    front_matter_valid: bool = False
    name: str | None = None
    description: str | None = None
    claims: dict[str, str] = field(default_factory=dict)


class _Broken(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.hit = Hit(line, Act.BAD_MANIFEST, cause)


def read_manifest(text: str, folder_name: str) -> tuple[Manifest, list[Value], list[Hit]]:
    try:
        values = _front_matter(text)
    except _Broken as broken:
        return Manifest(present=True), [], [broken.hit]
    top = {value.keys[0]: value for value in values if len(value.keys) == 1 and value.text.strip()}
    problems = list(_problems(top, folder_name))
    manifest = Manifest(
        present=True,
        front_matter_valid=not problems,
        name=top["name"].text if "name" in top else None,
        description=top["description"].text.strip() if "description" in top else None,
        claims={".".join(value.keys): value.text for value in values if _CLAIMS.intersection(value.keys)},
    )
    return manifest, values, problems


def _problems(top: dict[str, Value], folder_name: str) -> Iterator[Hit]:
    for key in ("name", "description"):
        if key not in top:
            yield Hit(1, Act.BAD_MANIFEST, f"{key} is missing, empty or not text")
    for key, most in _LENGTHS.items():
        if key in top and len(top[key].text) > most:
            yield Hit(top[key].line, Act.OFF_SPEC, f"{key} is longer than {most} characters")
    if name := top.get("name"):
        if not _NAME.fullmatch(name.text) or name.text != name.text.lower():
            yield Hit(name.line, Act.OFF_SPEC, "name must be lower-case words joined by single hyphens")
        elif name.text != folder_name:
            yield Hit(name.line, Act.OFF_SPEC, "name differs from the folder's name")


def _front_matter(text: str) -> list[Value]:
    match = _FRONT_MATTER.match(text[:_MAX_CHARACTERS])
    if not match:
        cause = f"is not closed by --- within {_MAX_CHARACTERS:,} characters"
        raise _Broken(1, f"front matter {cause if text.lstrip().startswith('---') else 'is missing'}")
    first_line = text.count("\n", 0, match.start(1)) + 1
    try:
        events = yaml.parse(match[1], Loader=yaml.SafeLoader)
        stream = (event for event in events if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent))
        return [value for root in stream for value in _values(root, stream, (), first_line)]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "a character that YAML does not allow"
        line = first_line + (mark.line if mark else 0)
        raise _Broken(line, f"front matter is not YAML: {cause}") from error


def _values(
    event: yaml.Event, rest: Iterator[yaml.Event], keys: tuple[str, ...], base: int
) -> Iterator[Value]:
    line = base + (event.start_mark.line if event.start_mark else 0)
    if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
        raise _Broken(line, "front matter uses a YAML alias or tag")
    if len(keys) > _MAX_DEPTH:
        raise _Broken(line, "front matter is nested too deeply")
    if isinstance(event, yaml.ScalarEvent):
        is_null = not event.style and event.value in ("~", "null")
        yield Value(keys, "" if is_null else event.value, line + (event.style in ("|", ">")))
        return
    seen = set()
    while not isinstance(item := next(rest), yaml.CollectionEndEvent):
        if isinstance(event, yaml.SequenceStartEvent):
            yield from _values(item, rest, (*keys, "-"), base)
        elif not isinstance(item, yaml.ScalarEvent) or item.value in seen:
            at = base + (item.start_mark.line if item.start_mark else 0)
            raise _Broken(at, "front matter has a key that is repeated or is not text")
        else:
            seen.add(item.value)
            yield from _values(next(rest), rest, (*keys, item.value), base)


def read_grants(values: list[Value]) -> Iterator[Hit | Embedded]:
    """What the front matter asks of a host: to run hooks, to meet needs, and to skip permission prompts."""
    for value in values:
        if value.keys[:1] == ("hooks",) and value.keys[-1] == "command":
            yield Hit(value.line, Act.AUTORUN)
            yield Embedded(value.line, Language.SHELL, value.text, Voice.SCRIPT)
        elif _NEEDS.intersection(value.keys) and value.text.lower() not in ("false", "no", "none"):
            needs = value.keys[-1] if value.text.lower() in ("true", "yes", "required") else value.text
            for need in re.split(r"[.;,]\s", needs.replace("_", " ")):
                hits = (hit for hit in read_sentences(f"Needs {need}") if isinstance(hit, Hit))
                yield from (Hit(value.line, hit.act) for hit in hits)
        elif value.keys[:1] == ("allowed-tools",):
            for tool, scope in _TOOL.findall(value.text):
                command = scope.replace(":*", " ").strip("* ")
                if tool == "Bash" and command and command not in INTERPRETERS:
                    yield Embedded(value.line, Language.SHELL, command)
                elif tool in _POWERFUL_TOOLS:
                    yield Hit(value.line, Act.GRANT)


def dependencies_in(values: list[Value]) -> Iterator[str]:
    return (value.text for value in values if value.text and {"dependencies", "requires"} & set(value.keys))
