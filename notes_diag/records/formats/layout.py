"""A layout: a regular expression whose groups are the time, level, message and fields of a line."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from notes_diag.records.formats.instants import Clock, Instant, read_value
from notes_diag.records.formats.levels import http_status, level_of, level_of_status, level_of_word
from notes_diag.records.formats.patterns import first_line
from notes_diag.records.formats.routes import path_of

if TYPE_CHECKING:
    from notes_diag.trust.policy.formats import Declared

Match = re.Match[str]
Read = Callable[[str], str | None]
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:e-[0-9]+)?")


def _method(request: str) -> str | None:
    method = request.partition(" ")[0]
    return method if method.isalpha() and method.isupper() else None


def _target(request: str) -> str:
    return request.split(" ", 2)[1] if _method(request) and " " in request else ""


def _path(target: str) -> str | None:
    return path_of(target) or target.partition("?")[0] or None


def _query(target: str) -> str | None:
    return target.partition("?")[2] or None


def in_unit(unit: str) -> Read:
    """Proxies write -1 for a request that was never answered."""
    return lambda number: number + unit if _NUMBER.fullmatch(number) else None


def _sum_of_seconds(numbers: str) -> str | None:
    return None if "-" in numbers else f"{round(sum(map(float, numbers.split())), 6):.9g}s"


# A group with such a name is no field itself: these are worked out from it.
_DERIVED: dict[str, dict[str, Read]] = {
    "_request": {
        "method": _method,
        "path": lambda request: _method(request) and (path_of(request) or _path(_target(request))),
        "query": lambda request: _query(_target(request)),
    },
    "_target": {"path": _path, "query": _query},
    "_clients": {"client": lambda clients: clients.partition(",")[0].strip()},
    "_crash": {"level": lambda _: "fatal"},
    "_status": {"status": http_status},
    "_s": {"duration": in_unit("s")},
    "_ms": {"duration": in_unit("ms")},
    **{
        f"_{step}_ms": {f"time_{step}": in_unit("ms")} for step in ("request", "queue", "connect", "response")
    },
    "_spelled": {"duration": lambda text: text.replace(" msecs", "ms").replace(" micros", "us")},
    # IIS counts whole milliseconds; others follow the W3C draft, which asks for seconds with a fraction.
    "_s_or_ms": {"duration": lambda number: in_unit("s" if "." in number else "ms")(number)},
    "_sum_s": {"duration": _sum_of_seconds},
}


class Column(NamedTuple):
    group: int
    read: Read | None = None


class Layout:
    """`source` is matched from the start of a line.

    A line is tried only if it opens in one of the formats `after`, and its shape holds all `cues` (the
    rarest first). `aliases` gives a group a second name, such as `time` or a key of `_DERIVED`. A time
    in two groups is `date` and `time`.
    """

    is_a_line = True  # and not a row of cells, which would be misread as one

    def __init__(
        self,
        name: str,
        source: str,
        *,
        cues: tuple[bytes, ...] = (),
        after: tuple[str, ...] = (),
        samples: Mapping[str, str] = {},
        aliases: Mapping[str, str] = {},
    ) -> None:
        self.name, self.source, self.cues, self.after, self.samples = name, source, cues, after, samples
        self._aliases, self.time_format = aliases, ""
        self._keys: dict[str, str] = {}
        self.levels: dict[str, int] = {}

    def as_declared(self, declared: "Declared | None") -> Self:
        """Takes on the policy's time format, keys and levels. Call it before any use."""
        if declared:
            self.time_format, self._keys = declared.time_format, dict(declared.keys)
            self.levels = {word: level_of(name) for word, name in declared.levels}
        return self

    @property
    def key(self) -> object:
        return self.source, self._named, self.time_format, self._keys, self.levels

    @cached_property
    def match(self) -> Callable[[str], Match | None]:
        return self._compiled.match  # type: ignore[no-any-return]

    @cached_property
    def _compiled(self) -> Any:
        return re.compile(self.source, re.ASCII | re.DOTALL)

    def _groups(self) -> Iterable[tuple[str, int]]:
        return self._compiled.groupindex.items()  # type: ignore[no-any-return]

    @cached_property
    def _named(self) -> dict[str, int]:
        own = dict(reversed(list(self._groups())))
        second = {self._aliases[name]: group for name, group in own.items() if name in self._aliases}
        roles = {role: own[name] for role, name in self._keys.items() if name in own}
        return dict(sorted((second | own | roles).items(), key=lambda item: item[1]))

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By the field's name."""
        columns = {name: Column(group) for name, group in self._named.items() if name not in _DERIVED}
        for name, group in self._named.items():
            for field, read in _DERIVED.get(name, {}).items():
                columns.setdefault(field, Column(group, read))
        return columns

    def value(self, text: str | None, read: Read | None = None) -> str | None:
        """Of a group's text."""
        return None if not text or text == "-" else read(text) if read else text

    def field(self, found: Match, name: str) -> str | None:
        column = self.columns.get(name)
        return column and self.value(found[column.group], column.read)

    def fields(self, found: Match) -> dict[str, str]:
        values = ((name, self.value(found[group], read)) for name, (group, read) in self.columns.items())
        return {name: value for name, value in values if value is not None}

    def fallbacks(self, found: Match, line: bytes) -> tuple[bytes, ...]:
        """The texts that may give what the groups do not."""
        message = first_line(self.field(found, "message") or "")
        return (message, line) if self.is_a_line else (message,)

    @property
    def is_of_requests(self) -> bool:
        return "method" in self.columns and "status" in self.columns

    @property
    def has_caption(self) -> bool:
        return "message" in self.columns or "method" in self.columns

    def caption(self, found: Match) -> bytes:
        """What the line's pattern is made of: its message, or its request as an access log's would be."""
        if "message" in self.columns and (message := self.field(found, "message")):
            return b" " + first_line(message)  # indented, so that it is not read as an opening
        if "method" in self.columns:
            method, path = self.field(found, "method") or 0, self.field(found, "path") or 0
            status = self.field(found, "status")
            return first_line(f"{method} {path} status={status}" if status else f"{method} {path}")
        return b""

    def stamp(self, found: Match) -> str:
        date, time = self.field(found, "date") or "", self.field(found, "time") or ""
        # A column called date that stands beside a whole time is only a field.
        return f"{date} {time}" if date and ":" in time[:3] else time

    def instant(self, found: Match, clock: Clock) -> Instant:
        return read_value(self.stamp(found), clock, self.time_format)

    def read_level(self, word: str) -> int:
        return level_of_word(word)

    def level(self, found: Match) -> int:
        word = self.field(found, "level") or ""
        written = self.levels.get(word) or self.read_level(word)
        return written or level_of_status(self.field(found, "status") or "")
