"""The policy's declared formats, by a glob over the names of logs."""

import re
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, NamedTuple

from notes_diag.trust.policy import readers as read
from notes_diag.trust.policy.readers import SetupError

NGINX_VARIABLE = r"\$(\w+|\{\w+\})"
TIME_DIRECTIVES = "YymdebBhaAjHIMSfpzZs%"
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M"}
_SAME_PART = str.maketrans("yebBhIZ", "YdmmmHz")
_MAY_TOUCH = ("host", "http_host", "server_name", "uri", "is_args")  # where each ends is plain all the same
_LONGEST = 4000
_LEVELS = ("trace", "debug", "info", "warning", "error", "fatal")


class Declared(NamedTuple):
    regex: str = ""
    nginx: str = ""
    time_format: str = ""
    timezone: tzinfo | None = None
    keys: tuple[tuple[str, str], ...] = ()  # `time`, `level` or `message`, and the log's own name for it
    levels: tuple[tuple[str, str], ...] = ()  # the log's own word, and the level that it stands for


def linear_test(pattern: str) -> Callable[[str], bool]:
    """Whether a text begins with a match, by Rust's regex crate as pydantic-core exposes it."""
    from pydantic_core import SchemaValidator

    flags = re.match(r"(?:\(\?[a-z]+\))?", pattern)
    assert flags
    anchored = f"{flags[0]}^(?:{pattern[flags.end() :]})"
    schema: Any = {"type": "str", "pattern": anchored, "regex_engine": "rust-regex"}
    return SchemaValidator(schema).isinstance_python


def _source(value: Any, key: str) -> str:
    is_line = isinstance(value, str) and 0 < len(value) <= _LONGEST and value.replace("\t", "").isprintable()
    read.require(is_line, key, f"one line of printable text, of at most {_LONGEST} characters")
    return str(value)


def _regex(value: Any, key: str) -> str:
    import regex
    from pydantic_core import SchemaError

    try:
        linear_test(_source(value, key))
        groups = regex.compile(value).groupindex
    except (SchemaError, regex.error, RecursionError) as error:
        cause = str(error).rpartition("error: ")[2]
        if "look-around" in cause or "backreferences" in cause:
            what = "free of look-arounds and back-references, with which a line could stall the server"
        elif "exceed" in cause:
            what = "smaller: use * or + for a long counted repeat"
        else:
            what = (
                "a valid regular expression. Check that each bracket is closed, that a literal ( [ or { "
                "has a backslash, that no name is used twice, and that JSON has each backslash doubled"
            )
        raise SetupError(f"invalid policy: {key} must be {what}") from None
    read.require(groups, key, "a regular expression with a named group, such as (?P<message>.*)")
    return str(value)


def _nginx(value: Any, key: str) -> str:
    pieces = re.split(NGINX_VARIABLE, _source(value, key))
    read.require(len(pieces) > 1, key, "a log_format with a variable, such as $status")
    is_bare = not value.lstrip().startswith("log_format") and not value.rstrip().endswith(("';", '";'))
    read.require(is_bare, key, "the format's text alone, without log_format, its name, its quotes and the ;")
    for name, after in zip(pieces[1:-2:2], pieces[2::2], strict=False):
        read.require(after or name.strip("{}") in _MAY_TOUCH, key, "a format with text between its variables")
    return str(value)


def _time_format(value: Any, key: str) -> str:
    whole = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), _source(value, key))
    used = re.findall("%(.?)", whole)
    known = " ".join(sorted([*(f"%{letter}" for letter in TIME_DIRECTIVES), *_SHORTHANDS]))
    read.require(all(each and each in TIME_DIRECTIVES for each in used), key, f"made of {known}")
    parts = [letter.translate(_SAME_PART) for letter in used if letter not in "%aA"]
    read.require(len(parts) == len(set(parts)), key, "a format that gives each part of the time once")
    is_dated = ("m" in parts) == ("d" in parts) and ("Y" in parts) >= ("j" in parts)
    is_dated &= "Y" not in parts or "m" in parts or "j" in parts
    is_whole = "s" in parts or ({"H", "M"} <= set(parts) and is_dated)
    read.require(is_whole, key, "a format with %H and %M, and with both day and month (%m) or neither; or %s")
    return whole


def _keys(value: Any, key: str) -> tuple[tuple[str, str], ...]:
    return tuple(read.section(dict, time=read.text, level=read.text, message=read.text)(value, key).items())


def _levels(value: Any, key: str) -> tuple[tuple[str, str], ...]:
    return tuple(read.map_of(read.one_of(_LEVELS))(value, key).items())


def declared(value: Any, key: str) -> dict[str, Declared]:
    read.require(isinstance(value, dict), key, "an object")
    readers = {"regex": _regex, "nginx": _nginx, "time_format": _time_format}
    section = read.section(Declared, **readers, timezone=read.zone, keys=_keys, levels=_levels)
    formats = {}
    for position, (glob, each) in enumerate(value.items(), 1):
        where = f"{key} (entry {position})"
        found = formats[glob] = section(each, where)
        read.require(any(found), where, "an object with regex, nginx, timezone, keys or levels")
        read.require(not (found.regex and found.nginx), where, "an object with either regex or nginx")
        groups = re.findall(r"\(\?P?<(\w+)>", found.regex) + re.findall(r"\$\{?(\w+)", found.nginx)
        is_named = not groups or all(name in groups for _, name in found.keys)
        read.require(is_named, f"{where}.keys", "names of the regex's groups, or of the format's variables")
        has_time = (found.regex and "time" in groups) or "time" in dict(found.keys)
        read.require(
            has_time or not found.time_format,
            f"{where}.time_format",
            "beside a regex with a group time, or beside keys.time",
        )
    return formats
