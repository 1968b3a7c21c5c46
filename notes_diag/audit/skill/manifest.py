"""SKILL.md's front matter, checked against the Agent Skills format.

The YAML is never built into objects, so no tag runs a constructor, and each value keeps its line.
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
    """Its arguments are the cause, and the line counted from 0."""


def read_manifest(text: str, folder_name: str) -> tuple[Manifest, list[str], list[Hit | Embedded]]:
    """With the packages that it names, and what is wrong with it or asked for in it."""
    try:
        values = _front_matter(text[:_MAX_CHARACTERS])
    except _Broken as broken:
        cause, line = broken.args
        return Manifest(present=True), [], [Hit(line + 1, Act.BAD_MANIFEST, f"front matter {cause}")]
    top = {value.keys[0]: value for value in values if len(value.keys) == 1 and value.text.strip()}
    problems = list(_problems(top, folder_name))
    manifest = Manifest(
        present=True,
        front_matter_valid=not problems,
        name=top["name"].text if "name" in top else None,
        description=top["description"].text.strip() if "description" in top else None,
        claims={".".join(value.keys): value.text for value in values if _CLAIMS.intersection(value.keys)},
    )
    packages = [each.text for each in values if each.text and {"dependencies", "requires"} & set(each.keys)]
    return manifest, packages, [*problems, *_grants(values)]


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
    if not (match := _FRONT_MATTER.match(text)):
        cause = f"is not closed by --- within {_MAX_CHARACTERS:,} characters"
        raise _Broken(cause if text.lstrip().startswith("---") else "is missing", 0)
    source = "\n" * text.count("\n", 0, match.start(1)) + match[1]  # so that lines keep their numbers
    try:
        root = yaml.compose(source, yaml.SafeLoader)
        for token in yaml.scan(source, yaml.SafeLoader):
            if isinstance(token, yaml.AliasToken | yaml.TagToken):
                raise _Broken("uses a YAML alias or tag", token.start_mark.line if token.start_mark else 0)
        return list(_values(root, ())) if root else []
    except RecursionError as error:
        raise _Broken("is nested too deeply", 0) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = getattr(error, "problem", None) or "a character that YAML does not allow"
        mark = getattr(error, "problem_mark", None)
        raise _Broken(f"is not YAML: {cause}", mark.line if mark else 0) from error


def _values(node: yaml.Node, keys: tuple[str, ...]) -> Iterator[Value]:
    if isinstance(node, yaml.ScalarNode):
        line = node.start_mark.line + 1 + (node.style in ("|", ">"))
        yield Value(keys, "" if node.tag.endswith(":null") else node.value, line)
    elif isinstance(node, yaml.SequenceNode):
        yield from (value for item in node.value for value in _values(item, (*keys, "-")))
    elif len({key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)}) < len(node.value):
        raise _Broken("has a key that is repeated or is not text", node.start_mark.line)
    else:
        yield from (value for key, item in node.value for value in _values(item, (*keys, key.value)))


def _grants(values: list[Value]) -> Iterator[Hit | Embedded]:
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
