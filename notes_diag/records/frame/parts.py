"""Divide a run, which is a header's line and the lines up to the next header, into records."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.layouts import find_layout
from notes_diag.records.formats.levels import ERROR, WARNING, level_of
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.frame import syslog
from notes_diag.records.frame.crashes import Kind, Role
from notes_diag.records.frame.entries import JUL_LINES, NO_RECORD
from notes_diag.records.frame.exceptions import SINATRA_LEAD, by_line, root_exception
from notes_diag.records.frame.heads import has_header
from notes_diag.records.frame.scanning import Mark, Scanner, Takes

__all__ = ["NO_RECORD", "Part", "divide"]


class Part(NamedTuple):
    """A record that starts on this line of the run, and goes on until the next part."""

    line: int
    caption: bytes = b""  # the line that is read for time, level, fields and pattern, if not its first
    level: int = 0  # overrides the caption's
    crash: bool = False  # it is a crash of its own, and not a logger's line with a trace attached
    exception: str = ""  # the class of its root exception
    unrecognised: int = 0  # unindented lines that joined it only because nothing recognised them
    format: str = ""  # overrides the caption's


# An access log's level comes from a status, and no trace is ever attached to it.
_REQUEST = by_line(r'(?!.*\b(?:ERROR|WARN)).* HTTP/[\d.]++"? \d\d\d\b')
_BEGINS_TRACE = by_line(rf".*(?:Error|Exception|[Ff]atal error|Traceback|panic|[Ss]tack)|{SINATRA_LEAD}")
# No `except` is above these frames of Python's.
_UNCAUGHT = by_line(r"in _run_module_as_main$|in <module>\n +(?:sys\.exit|raise SystemExit)\(")
# A logger may well catch what `main()` raises, but not as a mere warning.
_FROM_MAIN = by_line(r"in <module>\n +(?:main|[\w.]*+(?<=run))\(")

# A log repeats a few traces, apart from their exceptions' messages. (.NET may put a cause after " ---> ".)
_MESSAGE = by_line(r": (?:(?<=\wError: )|(?<=\wException: )|(?<=\wTimeout: ))[^\n>]++$")
_ROW_OF_LINES = by_line(r'(?=[^"\n]*+(?>(?:"[^"\n]*+"[^"\n]*+)*)")[^"]*+(?>(?:"[^"]*+"[^"\n]*+)+)\n')
_LATER_LINES = by_line(r'("(?>(?:[^"\n]++|"")*))(?:\n(?>(?:[^"]++|"")*))?"')  # of a quoted cell
_UNFINISHED = tuple(bytes([sign]) for sign in b":,([{=\\")
_LONGEST_REMEMBERED = 32_000


def divide(run: bytes, level: int | None, joins: bool, dialect: Dialect) -> Sequence[Part]:
    """`run` is masked lines, each with its line end. The first part starts on line 0.

    `level` is that of the first line, or None if that has no header. Unless `joins`, an unindented
    line that nothing recognises is a record of its own.
    """
    second = run.find(b"\n") + 1
    if dialect.is_csv and level is not None:
        row = _ROW_OF_LINES.match(run)
        return _under_row(run, row.end(), dialect) if row else _divide(run, level, False, dialect)
    if jul := JUL_LINES.match(run):
        caption, level = b" ".join(jul.groups()), level_of(jul[2].decode())
        return _under_two_lines(run[second:], caption, level, joins, dialect)
    if turns := syslog.unwrapped(run):
        return _under_syslog(turns, level, dialect)
    if level is not None and _is_request(run[: second - 1], dialect):
        return _divide(run, level, joins, dialect, is_request=True)
    if level and level >= WARNING and len(run) < _LONGEST_REMEMBERED and _says_only_its_level(run, second):
        parts = _under_any_line(_MESSAGE.compiled.sub(b": .", run[second:]), level, joins, dialect)
        if len(parts) == 1:
            return parts if parts[0].exception else [parts[0]._replace(exception=root_exception(run))]
    return _divide(run, level, joins, dialect)


def _is_request(line: bytes, dialect: Dialect) -> bool:
    """Whether it is a line of an access log, in any layout."""
    format = read_opening(line).format
    if format == "access" or (b" HTTP/" in line and format != "json" and _REQUEST.match(line)):
        return True
    found = dialect.own_layout(line) or find_layout(line, format, of_requests=True)
    return bool(found and found[0].is_of_requests)


def _says_only_its_level(run: bytes, second: int) -> bool:
    """Whether nothing else about the first line bears on the lines after it."""
    return not (run.startswith(b"{") or run.startswith(b"{", second)) and run.find(b" HTTP/", 0, second) < 0


@lru_cache(512)
def _under_any_line(lines: bytes, level: int, joins: bool, dialect: Dialect) -> tuple[Part, ...]:
    return tuple(_divide(b"-\n" + lines, level, joins, dialect))


def _divide(
    run: bytes, level: int | None, joins: bool, dialect: Dialect, is_request: bool = False
) -> list[Part]:
    if b" \n" in run:  # as when text was copied from a terminal
        run = b"\n".join(line.rstrip(b" ") for line in run.split(b"\n"))
    takes = Takes.NOTHING if is_request else Takes.ANY_LINE if _may_go_on(run, level) else Takes.INDENTED
    scanner = Scanner(run, dialect, headed=level is not None, joins=joins, stamped=False, takes=takes)
    return _parts(run, scanner.marks(), None if is_request else level)


def _may_go_on(run: bytes, level: int | None) -> bool:
    """Whether an unindented line may be more of the first line's message.

    A problem is often told at length. After any other message, such a line is rather another writer's.
    """
    if level is None or level >= WARNING:
        return True
    line = run[: run.find(b"\n")]
    return (
        line.endswith(_UNFINISHED)
        or line.count(b'"') % 2 == 1
        or bool(not level and _BEGINS_TRACE.match(line))
    )


def _under_row(run: bytes, end: int, dialect: Dialect) -> list[Part]:
    """A row with a cell of several lines is read as if each cell had only its first."""
    caption = _LATER_LINES.compiled.sub(rb'\1"', run[: end - 1])
    first, lines = Part(0, caption, exception=_exception_under(run[:end])), run.count(b"\n", 0, end)
    others = _divide(run[end:], None, False, dialect) if end < len(run) else ()
    return [first, *(part._replace(line=part.line + lines) for part in others)]


def _under_two_lines(rest: bytes, caption: bytes, level: int, joins: bool, dialect: Dialect) -> list[Part]:
    """java.util.logging's second line is what a trace is attached to."""
    if rest.find(b"\n") + 1 == len(rest):
        return [Part(0, caption, level)]
    first, *others = divide(rest, level, joins, dialect)
    return [
        first._replace(caption=caption, level=first.level or level),
        *(part._replace(line=part.line + 1) for part in others),
    ]


def _under_syslog(turns: list[syslog.Turn], level: int | None, dialect: Dialect) -> list[Part]:
    """Every line has a time, so only what is recognised joins."""
    parts, first = [], 0
    for headers, messages in turns:
        text = b"\n".join([*messages, b""])
        scanner = Scanner(text, dialect, headed=has_header(messages[0], dialect), joins=False, stamped=True)
        for part in _parts(text, scanner.marks(), None if first else level):
            caption = part.caption and headers[part.line] + part.caption
            parts.append(part._replace(line=first + part.line, caption=caption))
        first += len(messages)
    return parts


def _parts(text: bytes, marks: list[Mark], level: int | None) -> list[Part]:
    """`level` is that of the first line, if a logger wrote it."""
    ends = [*(mark.start for mark in marks[1:]), len(text)]
    parts: list[Part] = []
    line = 0
    for nth, (mark, end) in enumerate(zip(marks, ends, strict=True)):
        own, kind, unrecognised = text[mark.start : end], mark.kind, mark.unrecognised
        if mark.entry:
            _, caption, given, format = mark.entry
            parts.append(Part(line, caption, given, unrecognised=unrecognised, format=format))
        elif not kind:
            exception = _exception_under(own) if level is not None and not nth else ""
            parts.append(Part(line, exception=exception, unrecognised=unrecognised))
        elif nth == 1 and level is not None and _is_attached(text, marks[0], level, kind, own):
            parts[0] = parts[0]._replace(
                level=0 if level else ERROR,
                exception=_exception_under(text[:end]),
                unrecognised=parts[0].unrecognised + unrecognised,
            )
        else:
            crash, exception = kind.role is not Role.LOGGED, root_exception(own)
            parts.append(Part(line, kind.headline(own), kind.level_of(own), crash, exception, unrecognised))
        line += own.count(b"\n")
    return parts


def _exception_under(record: bytes) -> str:
    """A logger's own line is searched last, and only if it has further lines."""
    lines = record.partition(b"\n")[2]
    return (root_exception(lines) or root_exception(record)) if lines else ""


def _is_attached(text: bytes, head: Mark, level: int, kind: Kind, trace: bytes) -> bool:
    """Whether the logger that wrote the first line wrote the trace after it too."""
    if head.kind or kind.role not in (Role.TRACE, Role.FRAMES):
        return False
    if level < WARNING:
        return kind.role is Role.FRAMES and bool(_BEGINS_TRACE.match(text))
    if _REQUEST.match(text) or _UNCAUGHT.compiled.search(trace):
        return False
    # A JSON logger keeps a trace inside its object, but a format string that only imitates one does not.
    return level > WARNING or not (head.entry or _FROM_MAIN.compiled.search(trace))
