"""What a person is shown before a call reaches a sink: the same words in a host and in a terminal."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from notes_diag.guard.overlap import Overlap
from notes_diag.rotation.question import quoted, what_was_read
from notes_diag.rotation.store import reading_of
from notes_diag.trust.escape import escape_line

# The most characters of arguments that are put to a person. A host's dialog may cut off what a
# terminal can scroll through.
HOST_CHARACTERS = 4_000
TERMINAL_CHARACTERS = 32_000
_MOST_OVERLAPS = 12
_MOST_SOURCES = 3
_OVERLAP_CHARACTERS = 120
_SOURCE_CHARACTERS = 400
_NAME_NOTHING = ("query", "limit", "cursor", "guard_cursor", "offset", "head", "tail")
_NOT_ASCII = re.compile(r"[^ -~]")
_BLANK_BRAILLE = "\u2800"
# A host that renders Markdown shows an indented block as it is, and fetches no image that it names.
_VERBATIM = "    "
_LAST_LINE = "Approve only if you want exactly this sent. A yes is good for one call."


def _visible(found: re.Match[str]) -> str:
    character = found[0]
    seen = character.isprintable() and escape_line(character) == character != _BLANK_BRAILLE
    return character if seen else json.dumps(character)[1:-1].replace("\x7f", r"\u007f")


def _exact(value: Any) -> str:
    """One line of JSON that stands for this value and no other, with nothing in it unseen."""
    return _NOT_ASCII.sub(_visible, json.dumps(value, ensure_ascii=False))


def shown_arguments(arguments: dict[str, Any]) -> str:
    lines = [f"{_VERBATIM}{_exact(name)}: {_exact(value)}" for name, value in arguments.items()]
    return "\n".join(lines) or f"{_VERBATIM}(none)"


def source_name(tool: str, arguments: dict[str, Any]) -> str:
    """A connected read, with what it was asked for: `fs_read path=/srv/a.md`. A search names no one thing."""
    named = (
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
        if name not in _NAME_NOTHING
    )
    return " ".join([tool, *sorted(named, key=lambda each: "/" not in each)])[:_SOURCE_CHARACTERS]


def _overlap_lines(overlaps: Sequence[Overlap]) -> Iterator[str]:
    # The longest first, so that many short matches cannot push a copied line out of sight.
    for argument, text, sources in sorted(overlaps, key=lambda each: -len(each.text))[:_MOST_OVERLAPS]:
        part = _exact(text[:_OVERLAP_CHARACTERS]) + "…" * (len(text) > _OVERLAP_CHARACTERS)
        names = ", ".join(map(quoted, sources[:_MOST_SOURCES])) + " and more" * (len(sources) > _MOST_SOURCES)
        yield f"{_VERBATIM}{part} in {_exact(argument)}, from {names}"
    if len(overlaps) > _MOST_OVERLAPS:
        yield f"{_VERBATIM}and {len(overlaps) - _MOST_OVERLAPS:,} shorter ones"


def question(
    tool: str, sink: str, arguments: str, read: list[str], overlaps: Sequence[Overlap], searched_all: bool
) -> str:
    lines = [f'An AI agent asks to call {tool}, which sends data to the sink "{sink}".', ""]
    lines += ["The exact arguments:", "", arguments, ""]
    if not read:
        return "\n".join([*lines, "It may run a command or change notes-diag's own files.", "", _LAST_LINE])
    lines += ["The agent has read these untrusted sources, and text in them may have prompted this request:"]
    lines += ["", *(_VERBATIM + line for line in what_was_read(reading_of(read))), ""]
    where = "what was read" if searched_all else "the latest 2 MiB of what was read"
    if overlaps:
        lines += [f"These parts of the arguments appear in {where}:", "", *_overlap_lines(overlaps), ""]
    else:
        lines += [f"No part of the arguments was found in {where}."]
    lines += ["Data that was reworded or encoded is not found by this comparison.", ""]
    return "\n".join([*lines, _LAST_LINE])
