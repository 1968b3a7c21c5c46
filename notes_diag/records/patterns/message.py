"""The part of a shape that says what happened: its text, or the telling fields of a structured line."""

from notes_diag.records.formats import keys
from notes_diag.records.formats.levels import http_status
from notes_diag.records.formats.objects import read_object
from notes_diag.records.formats.pairs import read_pairs
from notes_diag.records.formats.patterns import Pattern, decoded
from notes_diag.records.formats.routes import path_of
from notes_diag.records.formats.severity import message_start
from notes_diag.records.frame.exceptions import root_exception
from notes_diag.records.patterns.shape import split_mark
from notes_diag.records.patterns.words import tells_outcome

_LONGEST = 1500
_REQUEST = Pattern(
    r'(?:[^"]|""){0,300}?\] "(?:([A-Z]{3,16}) ([^\s"\\?]*+))?(?>(?:[^"\\]|\\.)*)" (\d++)(?: |$)'
)
_LOGFMT = Pattern(r"""(?:[\w.@-]++=(?:"[^"]*+"|'[^']*+'|\S*+) ++){0,8}?(?:msg|message)=(?!audit\()""")
_HEADER_PAIRS = Pattern(
    rf'(?>(?:(?:{"|".join(keys.PAIR_LEVEL_KEYS)}|date|time|ts|timestamp)=(?:"[^"]*+"|\S*+) ++)*)'
)
_CLASS = Pattern(r"[A-Za-z_$][\w$.:\\]{0,200}$")
_HEADER_KEYS = frozenset(keys.TIME_KEYS + keys.LEVEL_KEYS)
_EXCEPTION_KEYS = frozenset(keys.TRACE_KEYS + keys.EXCEPTION_KEYS)
# Beside a message, these fields tell one outcome from another.
_DETAILS = frozenset(
    (*keys.METHOD_KEYS, *keys.STATUS_KEYS, "error", "err", "err.message", "error.message", "reason")
)


def message(shaped: bytes, level_column: bool, unwrap: bool = True) -> tuple[str, bool]:
    """The message, and whether a field may hold an exception."""
    follows, rest = split_mark(shaped)
    if not rest.startswith(b"{"):
        if b'] "' in rest and (request := _REQUEST.match(rest)):
            method, target, status = (decoded(part or b"0") for part in request.groups())
            return f"{method} {path_of(target) or 0} status={status}", False
        rest = rest[message_start(rest, follows, level_column, tells_outcome) :].strip()
    if rest.startswith((b'{"', b'{ "')):
        fields = read_object(rest)
    elif b"=" in rest and _LOGFMT.match(rest):
        fields = read_pairs(rest)
    else:
        header = _HEADER_PAIRS.match(rest)
        fields, rest = {}, rest[header.end() if header else 0 :]
    if not fields.keys() - _HEADER_KEYS:
        return rest[:_LONGEST].decode("utf-8", "surrogateescape"), False
    has_exception = any(fields[key] not in ("", "null") for key in _EXCEPTION_KEYS.intersection(fields))
    return _of_fields(fields, unwrap)[:_LONGEST], has_exception


def exception_in(fields: dict[str, str]) -> str:
    """The class of the root exception in a trace that a field holds, or else the one that a field names."""
    for key in keys.TRACE_KEYS:
        trace = fields.get(key, "")
        if trace.startswith('["'):  # one string for each line
            trace = trace[2:-2].replace('","', "\n").replace('\\"', '"').replace("\\t", "\t")
        if trace and (name := root_exception(b"\n" + trace.encode())):
            return name
    names = (fields.get(key, "") for key in keys.EXCEPTION_KEYS)
    return next((name for name in names if name != "null" and _CLASS.match(name.encode())), "")


def _of_fields(fields: dict[str, str], unwrap: bool) -> str:
    key = next(filter(fields.get, keys.MESSAGE_KEYS), None)
    if key is None:
        names = [name for name in fields if name not in _HEADER_KEYS]
        return " ".join(_pair(name, fields[name]) for name in names[:40])
    details = [_pair(name, fields[name]) for name in sorted(_DETAILS.intersection(fields))]
    if any(http_status(fields[name]) for name in keys.STATUS_KEYS if name in fields):
        paths = (path_of(fields[name]) for name in ("route", *keys.PATH_KEYS) if name in fields)
        details += [f"route={path}" for path in filter(None, paths)][:1]
    text = _first_line(fields[key])  # which may be a whole log line
    return " ".join([message(text.encode(), False, False)[0] if unwrap else text, *details])


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _pair(name: str, value: str) -> str:
    value = (name in keys.STATUS_KEYS and http_status(value)) or _first_line(value).replace('"', "'")
    return f'{name}="{value}"' if " " in value else f"{name}={value}"
