"""A record as a source delivers it: not yet masked, filtered or clipped."""

import json
from collections.abc import Callable, Hashable, Mapping
from datetime import tzinfo
from enum import StrEnum
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct

from notes_diag.records.frame.parts import Part
from notes_diag.records.instants import SECOND, in_zone
from notes_diag.records.row import Origin

Document = dict[str, Any]  # JSON, with each fraction kept as the text it was written in

_NONE: Mapping[str, str] = MappingProxyType({})
_QUARTER_HOUR = 900 * SECOND
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class Framed(NamedTuple):
    """A record that was made of a writer's lines, which had to be masked for that."""

    text: bytes
    masked: bool
    decoded: bool
    part: Part
    origin: Origin


class Entry(Struct, frozen=True):
    name: str  # as results show it; empty for an entry that is not the caller's to see
    place: Any  # the source's note of where to go on after it
    message: bytes
    time: int | None
    utc_offset: int | None = None  # None if the source keeps only the instant
    level: int = 0  # 0 leaves it to the message's own header
    document: Callable[[], Document] = dict
    message_field: str = ""
    default_level: int = 0  # for a message without one
    paths: Mapping[str, str] = _NONE  # where the document has a field that goes by another name
    envelope: Mapping[str, str] = _NONE  # fields that those in the message count for more than
    writer: Hashable = None  # set if the message is one line of a program's output; tells whose
    goes_on: bool = False  # the writer's next entry has more of the same line
    framed: Framed | None = None
    crash: bool = False  # the source knows that a process died, whatever the message says
    # For an entry with no name: a log that lacks lines here, and why. It counts if a scan gets this far.
    lost: tuple[str, StrEnum] | None = None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _ENCODER.encode(value)


def as_bytes(value: Any) -> bytes:
    return as_text(value).encode(errors="backslashreplace")


def values_at(node: Any, path: str) -> list[Any]:
    """The plain values at a dotted path, whether the keys are nested or dotted, and through arrays."""
    if type(node) is not dict:
        if type(node) is list:
            return [value for item in node for value in values_at(item, path)]
        return [] if path else [node]
    values = values_at(node[path], "") if path and path in node else []
    dot = path.find(".")
    while dot > 0:
        if path[:dot] in node:
            values += values_at(node[path[:dot]], path[dot + 1 :])
        dot = path.find(".", dot + 1)
    return values


def value_at(document: Document, path: str) -> str | None:
    """As text. Several different values are one value, an array, as in a file of JSON lines."""
    values = values_at(document, path)
    if len(values) > 1:
        values = list({as_text(each): each for each in values}.values())
    return as_text(values if len(values) > 1 else values[0]) if values else None


@lru_cache(maxsize=1024)
def _offset(quarter: int, zone: tzinfo | None) -> int:
    offset = in_zone(quarter * _QUARTER_HOUR, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def utc_offset(instant: int, zone: tzinfo | None) -> int:
    return _offset(instant // _QUARTER_HOUR, zone)


def showable(instant: int) -> int | None:
    """None for an instant that no calendar date can show, as a mistaken unit of time gives."""
    return instant if -60_000_000_000 * SECOND < instant < 250_000_000_000 * SECOND else None
