"""The layouts that the policy declares: a regular expression, nginx's log_format, or only keys and levels."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, cast

from notes_diag.records.formats import keys
from notes_diag.records.formats.fields import written_fields
from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.levels import LEVELS, level_of
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.patterns import HEAD, decoded
from notes_diag.trust.policy.formats import NGINX_VARIABLE, Declared, linear_test

_LONGEST = 16384
_HEADER_WORDS = 5
_PATIENCE = 0.02  # seconds of processor time for one line

_NGINX_NAMES = {
    **dict.fromkeys(("time_iso8601", "time_local", "msec"), "time"),
    **dict.fromkeys(("args", "query_string"), "query"),
    **dict.fromkeys(("bytes_sent", "body_bytes_sent"), "bytes"),
    **dict.fromkeys(("http_x_forwarded_for", "proxy_add_x_forwarded_for"), "_clients"),
    "remote_addr": "client",
    "remote_user": "user",
    "request": "_request",
    "request_method": "method",
    "request_uri": "_target",
    "uri": "path",
    "http_referer": "referer",
    "http_user_agent": "user_agent",
    "request_time": "_s",
}
# The variables that may hold a space, or that may be followed at once by another.
_NGINX_VALUES = {
    "time_local": r"\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}",
    "status": r"\d{3}",
    "request": r"[A-Z]++ \S++ HTTP/[\d.]++",
    "is_args": r"\??",
    "uri": r'[^\s?"]*+',
    **dict.fromkeys(("host", "http_host", "server_name"), r'[^\s/"]*+'),
}


class Expression(Layout):
    """An operator's regular expression, which a line in the log must not be able to stall.

    An engine that takes linear time says whether a line matches, so only lines that do reach the
    backtracking engine that finds the groups. That one is given up on if it is slow all the same.
    """

    @cached_property
    def _compiled(self) -> Any:
        import regex

        return regex.compile(self.source)

    @cached_property
    def match(self) -> Callable[[str], Match | None]:
        fits, groups = linear_test(self.source), self._compiled.match

        def match(line: str) -> Match | None:
            line = line[:_LONGEST]
            try:
                return groups(line, concurrent=False, timeout=_PATIENCE) if fits(line) else None
            except TimeoutError:
                return None

        return match


class Nginx(Layout):
    def __init__(self, log_format: str) -> None:
        pieces = re.split(NGINX_VARIABLE, log_format)
        texts, self._variables = pieces[::2], [name.strip("{}") for name in pieces[1::2]]
        source = re.escape(texts[0])
        for name, before, after in zip(self._variables, texts, texts[1:], strict=False):
            source += f"({_nginx_value(name, before[-1:], after[:1])}){re.escape(after)}"
        super().__init__("nginx", source, aliases=_NGINX_NAMES)

    def _groups(self) -> Iterable[tuple[str, int]]:
        return [(name, nth + 1) for nth, name in enumerate(self._variables)]


def _nginx_value(name: str, before: str, after: str) -> str:
    """A value runs up to the character that follows it in the format."""
    if before == after == '"':
        return r'(?>(?:[^"\\]++|\\.)*)'
    if name in _NGINX_VALUES:
        return _NGINX_VALUES[name]
    if not after:
        return ".*+"
    value = f"[^{re.escape(after)}]*+"
    # A request that went to several servers has a value for each: 0.5, 0.1 : 0.2
    is_list = after == " " and (name.startswith("upstream_") or name.endswith("forwarded_for"))
    return f"{value}(?>(?:(?:(?<=,) | : ){value})*)" if is_list else value


class Keyed(Layout):
    """JSON, pairs or a plain header, read as usual but for the declared keys and levels.

    A match is the line's time, level and message. With `timed`, only a line that has the time matches.
    """

    def __init__(self, timed: bool) -> None:
        super().__init__("declared", "")
        self._timed = timed

    def _groups(self) -> Iterable[tuple[str, int]]:
        return [("time", 0), ("level", 1), ("message", 2)][not self._timed :]

    @cached_property
    def _named(self) -> dict[str, int]:
        return dict(self._groups())

    @cached_property
    def match(self) -> Callable[[str], Match | None]:
        return cast(Any, self._read)  # type: ignore[no-any-return]

    def _read(self, text: str) -> tuple[str | None, ...] | None:
        if not text[:1].strip():
            return None
        fields = _fields(text)
        time, level, message = (
            fields.get(self._keys.get(role, "\n")) for role in ("time", "level", "message")
        )
        if level is None and self.levels:
            level = _first_of(keys.LEVEL_KEYS, fields) or self._level_in_header(text.encode())
        has_level = level in self.levels or (level and "level" in self._keys)
        if time is None and message is None and not has_level:
            return None
        if message is not None:  # a line's own time and level count before those in its message
            time = time or _first_of(keys.MAIN_TIME_KEYS, fields)
            level = level or LEVELS[keys.level_by(keys.LEVEL_RULES, fields)]
        return (time, level, message) if time or not self._timed else None

    def _level_in_header(self, line: bytes) -> str | None:
        """The first of its first few words that is a level of any kind."""
        opening = read_opening(line)
        rest = "" if opening.format == "json" else decoded(line[opening.end :][:HEAD])
        words = re.findall(r"[^][\s()<>|:,;]+", decoded(line[: opening.at]) + " " + rest)
        words = words[: _HEADER_WORDS if opening.format else 1]
        return next((word for word in words if word in self.levels or level_of(word)), None)


@lru_cache(maxsize=1)
def _fields(line: str) -> dict[str, str]:
    return written_fields(line.encode())


def _first_of(names: tuple[str, ...], fields: dict[str, str]) -> str | None:
    return next((fields[name] for name in names if name in fields), None)


@lru_cache(maxsize=64)
def declared_layouts(declared: Declared) -> tuple[Layout, ...]:
    layouts: list[Layout] = [Keyed(True), Keyed(False)] if declared.keys or declared.levels else []
    if declared.nginx or declared.regex:
        layouts = [Nginx(declared.nginx) if declared.nginx else Expression("declared", declared.regex)]
    return tuple(layout.as_declared(declared) for layout in layouts)
