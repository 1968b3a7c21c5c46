"""The records in a JSON document that is none itself: an API's reply, an export, an OTLP batch.

In `{"took":3,"hits":{"hits":[{"_id":"1","_source":{"message":"paid"}}]}}` the one record is
`{"message":"paid","_id":"1"}`. The document may be on one line or pretty-printed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, starmap
from typing import Any

from notes_diag.records.formats import keys
from notes_diag.records.formats.patterns import STRING, Pattern

Members = dict[str, Any]  # the values are not yet parsed, so that a long document is held only once

# The members that may lead to a list of records. Any other does only if it is most of the document.
_LEADS = re.compile(
    r"(?i)hits|results?|(?:log)?(?:records|events|entries)|\w*logs|data|items|values?|\w*rows|lines|messages"
    r"|streams|tables|(?:raw)?responses?"
)
# Each may hold a whole record. So may the only member of a list's item.
_WRAPPERS = ("_source", "result", "attributes", "content", "message", "fields")
_COLUMNS = ("columns", "fields", "schema")  # each may name the cells of the rows beside it
_SHARED = ("stream", "labels", "resource", "scope", "logGroup", "logStream")  # true of each record below
_OWN_KEYS = frozenset(keys.TIME_KEYS + keys.LEVEL_KEYS + keys.MESSAGE_KEYS)
# A program may print any list of objects. It is a list of records only if they look the part.
_LIKE_A_RECORDS_KEY = re.compile(r"(?i)(?:time|stamp|date|level|severity|message|msg)$")
_STAMP = Pattern(r'"\d{4}-\d\d-\d\d[T ]\d\d:')
_BRACKET = Pattern(rf'(?>(?:[^][{{}}"]++|"{STRING}")*)([][{{}}"]|\Z)')  # or a string that is not closed
_LENIENT = r"NaN|-?Infinity|,(?=\s*[]}])"
_MAY_BE_LENIENT, _STRING_OR_LENIENT = Pattern(_LENIENT), Pattern(rf'("{STRING}"?)|{_LENIENT}')
_DEEPEST = 200
_EPOCH_FIRST = Pattern(r'\[\s*"\d{19}"\s*,\s*"')
# Each record repeats what is shared, so a crafted batch could otherwise grow with the square of its size.
_MOST_GROWTH = 64


class NoBatch(Exception):
    pass


def records_of(document: bytes, is_last: bool = False) -> Iterator[tuple[int, bytes]]:
    """Each as one line, with its place in the document. NoBatch may be raised after some.

    The last document of a file may have been cut off.
    """
    import msgspec  # slow to import, and most logs hold no batch

    at, room = 0, _MOST_GROWTH * len(document)
    try:
        document = _strict(document)
        for item, record in chain.from_iterable(starmap(_in_value, _values(document, is_last))):
            line = msgspec.json.encode(record) if isinstance(record, dict) else bytes(record)
            if (room := room - len(line)) < 0:
                raise NoBatch
            at = document.index(bytes(memoryview(item)[: min(len(item) // 2, 32)]), at)
            yield at, msgspec.json.format(line, indent=-1) if 10 in line else line
            at += len(item)
    except (
        ValueError,
        RecursionError,
        TypeError,
        AttributeError,
        KeyError,
    ):  # not JSON, or not of that shape
        raise NoBatch from None


def as_record(item: bytes) -> bytes:
    """An object that is a list's item."""
    try:
        return next(records_of(b"[%s]" % item), (0, item))[1]
    except NoBatch:
        return item


def _parse(text: Any, kind: Any = Any) -> Any:
    import msgspec

    return msgspec.json.decode(text, type=kind)


def _members(text: Any) -> Members:
    from msgspec import Raw

    return _parse(text, dict[str, Raw])  # type: ignore[no-any-return]


def _items(text: Any) -> list[Any]:
    from msgspec import Raw

    return _parse(text, list[Raw])  # type: ignore[no-any-return]


def _opens(value: Any, bracket: str) -> bool:
    return memoryview(value)[0] == ord(bracket)


def _strict(text: bytes) -> bytes:
    """With `""` for each NaN, and no comma before a closing bracket. Its length stays."""
    from msgspec import DecodeError, Raw

    with suppress(DecodeError):
        _parse(text, Raw)
        return text
    if not _MAY_BE_LENIENT.compiled.search(text):
        return text
    return _STRING_OR_LENIENT.compiled.sub(
        lambda it: it[1] or (b'""' * (it[0] != b",")).ljust(len(it[0])), text
    )


def _values(text: bytes, is_last: bool) -> Iterator[tuple[Any, bool]]:
    """Each, and whether it is one of several with nothing between them. One that was cut off is closed."""
    from msgspec import DecodeError, Raw

    with suppress(DecodeError):
        yield _parse(text, Raw), False
        return
    start, closers = 0, bytearray()
    for found in _BRACKET.compiled.finditer(text):
        if found[1] in (b"[", b"{"):
            closers.insert(0, found[1][0] + 2)  # as in ASCII
        elif found[1] not in (b"]", b"}"):
            break
        elif not (closers := closers[1:]):
            yield _parse(text[start : (start := found.end())], Raw), True
        if len(closers) > _DEEPEST:
            raise NoBatch
    if rest := text[start:].rstrip():
        for ending in (rest, rest + b'"', rest[: rest.rfind(b",")]) if is_last else ():
            with suppress(DecodeError):
                yield _parse(ending + closers, Raw), start > 0
                return
        raise NoBatch


def _in_value(value: Any, is_one_of_several: bool) -> Iterator[tuple[Any, Any]]:
    records = _in_document(value)
    first = next(records, (value, value) if is_one_of_several else None)
    return chain([first] if first else [], records)


def _in_document(document: Any) -> Iterator[tuple[Any, Any]]:
    """Each record as it is written, and as it is to be read."""
    if _opens(document, "["):
        yield from _in_list(document, {}, [], is_all=True)
    elif (record := _unwrapped(members := _members(document))) is not members:
        yield document, record
    elif not _has_own(members):
        yield from _in_object(members, {}, len(document) // 2)


def _in_object(members: Members, shared: Members, most: float = float("inf")) -> Iterator[tuple[Any, Any]]:
    for name in filter(members.__contains__, _SHARED):
        shared = shared | _labels(name, _parse(members[name]))
    for name, value in members.items():
        if not (_LEADS.fullmatch(name) or len(value) > most):
            continue
        if _opens(value, "{"):
            yield from _in_object(_members(value), shared, most)
        elif _opens(value, "["):
            columns: list[Any] = next((_parse(members[each]) for each in _COLUMNS if each in members), [])
            yield from _in_list(value, shared, [x["name"] if isinstance(x, dict) else x for x in columns])


def _in_list(
    items: Any, shared: Members, columns: list[str], is_all: bool = False
) -> Iterator[tuple[Any, Any]]:
    are_records, doubtful = False, list[tuple[Any, Any]]()
    for item in _items(items):
        if _opens(item, "{"):
            written = _members(item)
            record = _unwrapped(written, tuple(written) if len(written) == 1 else _WRAPPERS)
        elif _opens(item, "["):
            written, record = None, _of_cells(item, columns)
        elif are_records:
            raise NoBatch
        else:
            return
        are_records = are_records or _has_own(record) or any(map(_LIKE_A_RECORDS_KEY.search, record))
        inner = iter(()) if are_records or not written else _in_object(written, shared)
        if first := next(inner, None):
            doubtful.clear()
            yield from chain([first], inner)
            continue
        doubtful.append((item, item if record is written and not shared else _beside(record, shared)))
        if are_records := are_records or (is_all and bool(_STAMP.compiled.search(item))):
            yield from doubtful
            doubtful.clear()


def _has_own(members: Members) -> bool:
    """Whether it has a time, level or message, and so is a record."""
    return any(not _opens(members[name], "{") for name in _OWN_KEYS.intersection(members))


def _beside(own: Members, others: Members) -> Members:
    """The record's own members come first, and no other can take their place."""
    return own | {name: value for name, value in others.items() if name not in own}


def _unwrapped(members: Members, wrappers: tuple[str, ...] = _WRAPPERS) -> Members:
    """The same object, if it is to be read as it is."""
    if "observedTimeUnixNano" in members or "timeUnixNano" in members:
        is_typed = ("body" in members and _opens(members["body"], "{")) or (
            "attributes" in members and _opens(members["attributes"], "[")
        )
        return _of_otlp({name: _parse(value) for name, value in members.items()}) if is_typed else members
    if "MESSAGE" in members and re.match(rb"\[\s*\d", members["MESSAGE"]):  # journalctl's, if not printable
        return members | _encoded({"MESSAGE": bytes(_parse(members["MESSAGE"])).decode(errors="replace")})
    for name in () if _has_own(members) else filter(members.__contains__, wrappers):
        if _opens(members[name], "{") and (_has_own(inner := _members(members[name])) or name == "_source"):
            if name == "fields":  # where Elasticsearch has a list for each value
                inner |= {
                    key: only[0] for key, x in inner.items() if _opens(x, "[") and len(only := _items(x)) == 1
                }
            return _beside(inner, {other: value for other, value in members.items() if other != name})
    return members


def _of_cells(row: Any, columns: list[str]) -> Members:
    """A list of values under `columns`, Loki's time and line, or CloudWatch's pairs of field and value."""
    cells = _items(row)
    if columns:
        return dict(zip(columns, cells, strict=False))
    if _EPOCH_FIRST.match(row):
        labels = _parse(cells[2]) if cells[2:] else {}
        return _beside({"timestamp": cells[0], "line": cells[1]}, _encoded(labels))
    pairs = {x["field"]: x.get("value") for x in map(_parse, cells) if isinstance(x, dict) and "field" in x}
    if re.fullmatch(r"[\d-]{10} [\d:.]{12}", str(pairs.get("@timestamp"))):
        pairs["@timestamp"] += "Z"  # type: ignore[operator]
    return _encoded(pairs)


def _encoded(values: dict[str, Any]) -> Members:
    from msgspec import Raw, json

    return {name: Raw(json.encode(value)) for name, value in values.items()}


def _labels(name: str, value: Any) -> Members:
    if not isinstance(value, dict):
        return {name: value}
    if name == "scope":
        return {name: value["name"]} if value.get("name") else {}
    return _attributes(value) if name == "resource" else value


def _of_otlp(record: dict[str, Any]) -> Members:
    time = record.get("timeUnixNano")
    leading = {
        "timeUnixNano": record.get("observedTimeUnixNano") if time in (None, 0, "0") else time,
        "severityText": record.get("severityText"),
        "severityNumber": record.get("severityNumber"),
        "body": _plain(record.get("body", {})),
    }
    own = _beside(leading, record | {"attributes": None})
    return _encoded(
        _beside({key: value for key, value in own.items() if value not in (None, "")}, _attributes(record))
    )


def _attributes(holder: dict[str, Any], under: str = "attributes") -> dict[str, Any]:
    return {str(pair.get("key", "")): _plain(pair.get("value", {})) for pair in holder.get(under, ())}


def _plain(value: dict[str, Any]) -> Any:
    """OTLP wraps each value in the name of its type: {"stringValue": "paid"}."""
    if "arrayValue" in value:
        return [_plain(item) for item in value["arrayValue"].get("values", ())]
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values")
    return next(iter(value.values()), None) if all(name.endswith("Value") for name in value) else value
