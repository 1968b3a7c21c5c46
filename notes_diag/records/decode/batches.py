"""One stored line that holds several records: an OTLP batch, an array export, CloudTrail's `Records`."""

from collections.abc import Iterator
from typing import Any

from notes_diag.records.formats.patterns import Pattern

_LIST_KEYS = ("Records", "records")  # CloudTrail, Azure
_OTLP_OPENINGS = (b'{"resourceLogs"', b'{ "resourceLogs"')
BATCH_OPENINGS = (*_OTLP_OPENINGS, *(f'{{"{key}"'.encode() for key in _LIST_KEYS), b'[{"', b'[ {"', b'[{ "')

# A program may print any list of objects. It is a list of records only if they look the part.
_RECORD_KEY = Pattern(r'(?i:time|stamp|date|level|severity|message|msg|"ts|"@t)"\s*:')
# Each record repeats its resource, so a crafted batch could otherwise grow with the square of its size.
_MOST_GROWTH = 64


class NoBatch(Exception):
    pass


def unbatched(line: bytes) -> list[bytes] | None:
    """One JSON object for each record, or None if the line is no batch."""
    try:
        return (list(records_of(line)) or None) if line.startswith(BATCH_OPENINGS) else None
    except NoBatch:
        return None


def records_of(line: bytes) -> Iterator[bytes]:
    """One at a time, so that a long line is held only once. NoBatch may be raised after some."""
    try:
        yield from _otlp_lines(line) if line.startswith(_OTLP_OPENINGS) else _items(line)
    except (ValueError, RecursionError, TypeError, AttributeError):  # not JSON, or not of that shape
        raise NoBatch from None


def _list(text: Any, key: str = "") -> list[Any]:
    """The items, not yet parsed, of a list or of an object's member that is one."""
    import msgspec  # slow to import, and most logs hold no batch

    text = _members(text).get(key, b"[]") if key else text
    return msgspec.json.decode(text, type=list[msgspec.Raw])


def _members(text: Any) -> dict[str, Any]:
    import msgspec

    return msgspec.json.decode(text, type=dict[str, msgspec.Raw])


def _items(line: bytes) -> Iterator[bytes]:
    (items,) = [line] if line.startswith(b"[") else _members(line).values()
    for number, record in enumerate(map(bytes, _list(items))):
        if not record.startswith(b"{") or not (number or _RECORD_KEY.compiled.search(record)):
            raise NoBatch
        yield record


def _otlp_lines(line: bytes) -> Iterator[bytes]:
    from msgspec import json

    room = _MOST_GROWTH * len(line)
    for resource in _list(line, "resourceLogs"):
        of_resource = _attributes(json.decode(_members(resource).get("resource", b"{}")))
        for scope in _list(resource, "scopeLogs"):
            name = json.decode(_members(scope).get("scope", b"{}")).get("name")
            shared = of_resource | ({"scope": name} if name else {})
            for record in _list(scope, "logRecords"):
                flat = json.encode(_flat_record(json.decode(record), shared))
                if (room := room - len(flat)) < 0:
                    raise NoBatch
                yield flat


def _flat_record(record: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """The record's own members come first, and no attribute can take their place."""
    time = record.get("timeUnixNano")
    leading = {
        "timeUnixNano": record.get("observedTimeUnixNano") if time in (None, 0, "0") else time,
        "severityText": record.get("severityText"),
        "severityNumber": record.get("severityNumber"),
        "body": _plain(record.get("body", {})),
    }
    others = {key: value for key, value in record.items() if key not in leading and key != "attributes"}
    own = {key: value for key, value in (leading | others).items() if value not in (None, "")}
    return own | {key: value for key, value in (shared | _attributes(record)).items() if key not in own}


def _attributes(holder: dict[str, Any], under: str = "attributes") -> dict[str, Any]:
    return {str(pair.get("key", "")): _plain(pair.get("value", {})) for pair in holder.get(under, ())}


def _plain(value: dict[str, Any]) -> Any:
    """OTLP wraps each value in the name of its type: {"stringValue": "paid"}."""
    if "arrayValue" in value:
        return [_plain(item) for item in value["arrayValue"].get("values", ())]
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values")
    return next(iter(value.values()), None)
