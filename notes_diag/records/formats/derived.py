"""The standard fields that are worked out from whatever names a log has for them."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from notes_diag.records.formats import keys
from notes_diag.records.formats.layout import in_unit
from notes_diag.records.formats.levels import http_status
from notes_diag.records.formats.memory import Memo
from notes_diag.records.formats.routes import path_of, route_of

Read = Callable[[str], str | None]


class Source(NamedTuple):
    """`read` makes the field of the key's value, in a record that also has one of the keys `beside`."""

    key: str
    read: Read = str
    beside: tuple[str, ...] = ()


def _each(names: tuple[str, ...], read: Read) -> tuple[Source, ...]:
    return tuple(Source(name, read) for name in names)


def _with_own_unit(value: str) -> str | None:
    return value if value[:1].isdigit() and value.endswith("s") else None


def _without_port(value: str) -> str:
    """`192.0.2.1:5122`, `[::1]:5122` and `[192.0.2.1]` give the bare address. `shop:7` is a name."""
    found = (
        re.fullmatch(r"\[([\w.:%]+)\](?::\d+)?|/?(\w[\w-]*\.[\w.-]+|localhost):\d+", value)
        if ":" in value or "[" in value
        else None
    )
    return found[1] or found[2] if found else value


_address = Memo(_without_port).__getitem__
_OF_CADDY = ("request.remote_ip", "request.remote_addr")
_OF_TRAEFIK = ("DownstreamStatus",)

# The first source that gives a value counts.
DERIVED: dict[str, tuple[Source, ...]] = {
    "status": (
        Source("status", lambda value: http_status(value) or value),
        *_each(keys.STATUS_KEYS[1:], http_status),
    ),
    "route": (Source("route"), *_each(keys.PATH_KEYS, Memo(route_of).__getitem__)),
    "path": (Source("path"), *_each(keys.PATH_KEYS[1:], path_of)),
    "method": _each(keys.METHOD_KEYS, str),
    "client": _each(("client", *keys.CLIENT_KEYS), _address),
    "duration": (
        Source("duration", in_unit("s"), _OF_CADDY),
        Source("duration"),
        Source("Duration", in_unit("ns"), _OF_TRAEFIK),
        Source("responseTime", in_unit("ms"), ("res.statusCode",)),  # pino-http
        *(source for unit, names in keys.DURATION_KEYS.items() for source in _each(names, in_unit(unit))),
        *_each(keys.SPELLED_DURATION_KEYS, _with_own_unit),
    ),
}
SOURCE_KEYS = {name: frozenset(source.key for source in sources) for name, sources in DERIVED.items()}


@cache
def keys_for(name: str) -> tuple[str, ...]:
    """Every key that has a say in a field."""
    sources = DERIVED.get(name, ())
    return tuple(dict.fromkeys([name, *(key for source in sources for key in (source.key, *source.beside))]))


def with_derived(written: dict[str, str]) -> dict[str, str]:
    fields = dict(written)
    for name, sources in DERIVED.items():
        for key, read, beside in () if SOURCE_KEYS[name].isdisjoint(written) else sources:
            is_there = key in written and (not beside or written.keys() & beside)
            if is_there and (value := read(written[key])) is not None:
                fields[name] = value
                break
    return fields
