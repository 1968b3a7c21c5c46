"""How a line opens: whether it has a header, where its stamp is, and a level written before it."""

from collections.abc import Callable
from typing import NamedTuple

from notes_diag.records.formats.access import find_client
from notes_diag.records.formats.dates import DATE, LEADING_DATE
from notes_diag.records.formats.instants import Reader, reader
from notes_diag.records.formats.keys import LEVEL_KEYS, MAIN_TIME_KEYS
from notes_diag.records.formats.levels import (
    LETTERS,
    level_of,
    level_of_priority,
    level_of_value,
    level_of_word,
)
from notes_diag.records.formats.memory import remembered
from notes_diag.records.formats.patterns import Pattern, Spans
from notes_diag.records.formats.stamps import Form, find_form, form_or_reach
from notes_diag.records.formats.tokens import GAP, ID, LABEL, PROSE, WORD, read_token

# What may stand right before a stamp. A named group is the format, or holds a level's letter.
_LEAD = Pattern(
    r"(?P<priority><0{1,3}>)(?:0 |0+: [*.]?)?"
    r"|(?P<letter>[IWEF](?=0000(?:0000)? 00:)|[DIWEFA](?=, \[0))(?:, \[)?|\[(?P<tornado>[DIWEC]) "
    r"|(?P<event>Information|Warning|Error|Critical|Verbose)[,\t]"  # Event Viewer
    r"|(?P<mysql># Time: )|(?P<apt>Start-Date: |Log started: )|(?P<weblogic>(?:####)?<(?! ))"
    r'|(?P<logfmt>(?<!SET )(?:time|ts|t|timestamp|@timestamp|datetime|date)="?)|(?P<auditd>msg=audit\()'
    r'|(?P<redis>0+:[MSCX] )|(?P<weekday>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) (?=0000-))|(?:[\[("]|< )?'
)
_ALMOST_A_LEAD = Pattern(
    r"[IWEF]0[0 :]*|[DIWEFA], ?\[?|\[[DIWEC]|0+:[MSCX]?|<0*>?0*:? ?|msg=\w{0,5}"
    r"|# ?[Time:]{0,5}#*|Log [a-z:]{0,8}"
)
_WORD_IN_BRACKET = Pattern(r"\[([A-Za-z]{1,16}+) {1,4}+(?=0)")  # [INFO 2026-03-14 09:00:01 main]
_SERVER_COLUMN = Pattern(r" (?:0+\.0+\.0+\.0+ |W0SVC)")
_NEXT_WORD = Pattern(r"(?: 000(?= ))?[ ,]?(?:[AaPp]\. ?|[(\[])?[\w.:+/\x80-\xff-]{0,40}")
_MAY_GO_ON = Pattern(r"[.,:/+-]| ?(?:[(\[][A-Z+-]|[A-Zap0+\xce\xcf-])")
_MEMBER = Pattern(r' ?"([^"\\]{0,32})(?:" ?: ?(?:"([^"\\]{0,48})"|([0.]{1,24})) ?[,}])?')
_UPTIME = Pattern(r"\[ *0+\.000000\] ")
_PRIORITY = Pattern(r"<(0{1,3})>(0 -(?= ))?")
# As far as a date right after a time could reach.
_DATE_AFTER = Pattern(r"[][( ,|]{0,3}+(?:(?:0|[A-Za-z]{3,9}+[ ./-]0).{0,14}|[A-Za-z]{0,9}+.?)")
_PADDED = (b" INFO ", b" WARN ", " 0月".encode(), " 0월".encode())  # on the left, as by log4j's %5p
_MOST_TOKENS = 12

# What follows an opening: how the rest of the header is written.
NOTHING, NAMES, LEVEL, REDIS, SYSLOG, ISO_SYSLOG, RFC5424 = range(7)


class Code(NamedTuple):
    """A level written in digits, which a shape does not keep."""

    start: int
    end: int
    read: Callable[[str], int]


class Opening(NamedTuple):
    reach: int  # see `memory`
    format: str = ""  # a line that has one starts a record
    end: int = 0  # of what was read; for JSON, where the object begins
    level: int = 0
    code: Code | None = None
    at: int = 0  # where the stamp begins
    form: Form | None = None
    read: Reader | None = None
    follows: int = NOTHING
    wordy: bool = False  # words or pairs that may belong to the message stand before `end`
    fields: Spans = ()


def stamp_at(shape: bytes, at: int) -> Opening:
    """The stamp that the token at `at` begins, if any, with whatever belongs to it."""
    lead = _LEAD.match(shape, at)
    assert lead
    start, kind = lead.end(), lead.lastgroup
    form = form_or_reach(shape, start)
    if isinstance(form, int):
        almost = _ALMOST_A_LEAD.match(shape, at)
        return Opening(max(form, almost.end() + 1 if almost else 0))
    end, name, level, code = start + form.size, form.format, 0, None
    if kind == "priority":
        name, code = "syslog", Code(at + 1, lead.end(kind) - 1, level_of_priority)
    elif kind in ("letter", "tornado"):
        level = LETTERS[lead[kind][0]]
    elif kind == "event":
        level = level_of_value(lead[kind].decode())
    elif kind and kind != "weekday":
        name = kind
    reach = end + 2 + shape.startswith((b" [", b" ("), end)
    reach = _word_end(shape, end) + 1 if _MAY_GO_ON.match(shape, end) else reach
    if form.format in ("syslog", "redis"):  # ctime has a zone and a year here
        reach = max(reach, _word_end(shape, reach - 1) + 1 if shape[end + 1 : end + 2].isupper() else 0)
    elif form.format == "named-month" and b", " in shape[start:end]:  # AM or PM may be in any language
        reach = max(reach, _word_end(shape, end) + 1)
    if name == "access" and "fraction" in form.spans and "zone" not in form.spans:
        name = "haproxy"
    if name == "iso8601" and _SERVER_COLUMN.match(shape, end):
        name = "w3c"
    if shape[end : end + 1] == {"logfmt": b'"', "weblogic": b">"}.get(name):
        end += 1
    is_iso = form.format == "iso8601" and (shape[start + 10] == ord("T") or kind == "weekday")
    if name == "syslog":
        follows = SYSLOG if not is_iso else RFC5424 if lead[0].endswith(b">0 ") else ISO_SYSLOG
    else:
        follows = REDIS if name == "redis" else ISO_SYSLOG if is_iso and name == "iso8601" else LEVEL
    return Opening(reach, name, end, level, code, start, form, reader(form), follows)


def _word_end(shape: bytes, at: int) -> int:
    word = _NEXT_WORD.match(shape, at)
    return word.end() if word else at


def _opening(shape: bytes) -> Opening:
    """Walks over file names, ids and a level, up to a stamp or to the first word of prose."""
    at = reach = level = level_end = 0
    words, numbered, wrapped, wordy = 1, shape.startswith((b"0", b"::", b"unix: ")), True, False
    if shape[:1].isspace():
        if not shape.startswith(_PADDED):
            return Opening(6 if shape.startswith((b" I", b" W", b" 0")) else 2)
        at = 1
    elif shape.startswith(b"unix: "):  # nginx's client on a socket
        at = 6
    for _ in range(_MOST_TOKENS):
        if wrapped and not level and shape.startswith((b'{"', b'{ "'), at):
            found = _object(shape, at)
            return found._replace(reach=max(reach, found.reach))
        if not at and shape.startswith(b'[{"'):  # the first record of an array
            return _object(shape, 1)
        stamp = stamp_at(shape, at)
        if not stamp.form and (word := _WORD_IN_BRACKET.match(shape, at)):
            inner = stamp_at(shape, word.end())
            reach = max(reach, stamp.reach, inner.reach)
            if inner.form and inner.form.format != "epoch":
                stamp = inner._replace(level=level_of(word[1].decode()))
        if stamp.form and _believable(stamp, shape, at, level, words, numbered):
            stamp = _unless_an_id(stamp, shape) if stamp.format == "epoch" else stamp
            assert stamp.form
            stamp = _unless_dated(stamp, shape) if stamp.form.format == "time-only" else stamp
            return _stamped(shape, stamp._replace(reach=max(reach, stamp.reach)), level, wordy)
        if not at and (priority := _PRIORITY.match(shape)):  # syslog with no time
            code, follows = Code(*priority.span(1), level_of_priority), RFC5424 if priority[2] else NAMES
            reach = max(stamp.reach, priority.end(1) + 5)
            return Opening(reach, "syslog", priority.end(), code=code, follows=follows)
        token = read_token(shape, at)
        reach = max(reach, token.reach, stamp.reach, at + 3)
        gap = GAP.match(shape, token.end)
        assert gap
        reach = max(reach, gap.end() + 1 + shape.startswith((b"-", b'"'), gap.end()))
        text = shape[at : token.end]
        if (
            token.level
            and not level
            and (wrapped or token.kind == ID)
            and _leads(shape, at, token.end, wrapped)
        ):
            level, level_end = token.level, token.end
        elif numbered and text.isalpha() and not gap[0].startswith(b":"):
            wordy = True  # after a leading number or host, any word may be a column
        elif token.kind == PROSE or (gap[0].startswith(b": ") and not level):
            break
        elif token.kind in (WORD, LABEL) and gap[0] != b":" and b"|" not in gap[0]:
            words, wordy = words - 1, True
            if words < 0 or level:
                break
        if b"|  " in gap[0] and not level:  # an indented line behind a container's name
            break
        numbered = numbered or (at == 0 and gap[0] == b" - " and shape[:1].islower())  # an access log's host
        wrapped = gap[0] == b":" or b"|" in gap[0]
        if text.startswith(b"[") and not level and shape.startswith(b'{"', gap.end()):  # [web] {"level":30,
            wrapped = True
        at = gap.end()
    if level and not shape.startswith(b"panic:"):  # framing knows a crash
        is_logfmt = b"=" in shape[:level_end]
        name = "logfmt" if is_logfmt else "level"
        return Opening(reach, name, level_end, level, follows=NAMES, wordy=is_logfmt)
    if shape.startswith(b"[") and (uptime := _UPTIME.match(shape)):
        return Opening(reach, "dmesg", uptime.end(), follows=LEVEL)
    return Opening(reach)


def _stamped(shape: bytes, stamp: Opening, level: int, wordy: bool) -> Opening:
    """The opening that ends in this stamp, given what stood before it."""
    if stamp.format == "access":
        return stamp._replace(level=level, fields=find_client(shape[: stamp.end]))
    level = level or stamp.level
    follows = NAMES if level and stamp.follows == LEVEL else stamp.follows
    if stamp.format == "named-month" and shape.startswith(b"[0") and shape.endswith(b"0] ", 0, stamp.at):
        follows = REDIS
    wordy = wordy or b"=" in shape[: stamp.at]
    return stamp._replace(level=level, follows=follows, wordy=wordy)


def _unless_an_id(epoch: Opening, shape: bytes) -> Opening:
    """A whole number that a date and time follow, perhaps after a name, is likelier to be an id."""
    at, reach = epoch.end, epoch.reach
    for may_be_name in () if b"." in shape[epoch.at : at] else (True, False):
        gap = GAP.match(shape, at)
        assert gap
        stamp = stamp_at(shape, gap.end())
        reach = max(reach, stamp.reach, gap.end() + 2)
        if stamp.form and "year" in stamp.form.spans:
            return stamp._replace(reach=reach)
        if not may_be_name or gap[0].startswith(b": "):  # the message begins
            break
        token = read_token(shape, gap.end())
        at, reach = token.end, max(reach, token.reach)
        if token.kind == PROSE or token.level:
            break
    return epoch._replace(reach=reach)


def _unless_dated(stamp: Opening, shape: bytes) -> Opening:
    """A time of day beside a date that could not be read is no time: the file's date may be another."""
    after = _DATE_AFTER.match(shape, stamp.end)
    assert after
    stamp = stamp._replace(reach=max(stamp.reach, after.end() + 1))
    is_dated = DATE.compiled.search(shape, 0, stamp.at) or LEADING_DATE.match(shape, stamp.end, after.end())
    return stamp._replace(form=None, read=None) if is_dated else stamp


def _leads(shape: bytes, at: int, end: int, first: bool) -> bool:
    """Whether a level with no stamp before it is beyond doubt. `Error: ` opens a Node trace."""
    text = shape[at:end]
    if text[0] in b"[<" or b"=" in text:
        return len(text) > 3 or first
    if text.startswith(b"PHP "):
        return first
    if text.isupper():
        return first or shape[at - 2 : at] in (b"] ", b"- ")
    return first and text.islower() and shape[end : end + 1] in (b":", b"\t")


def _believable(stamp: Opening, shape: bytes, at: int, level: int, words: int, numbered: bool) -> bool:
    """A bare number or time of day needs better company than a full date does."""
    assert stamp.form
    if stamp.form.format == "time-only":
        return words > 0 and not shape.endswith(b":", 0, at)
    if stamp.form.format != "epoch" or stamp.at > at or at == 0:
        return True
    return not level and words > 0 and shape.endswith((b" ", b"\t"), 0, at)


def _object(shape: bytes, start: int) -> Opening:
    """Most loggers begin an object with its time and level, and then nothing else need be read."""
    found, at = Opening(start + 8, "json", start), start + 1
    while member := _MEMBER.match(shape, at):
        key, value = member[1].decode("latin-1"), member.lastindex or 1
        is_time = key in MAIN_TIME_KEYS and not found.form
        is_level = key in LEVEL_KEYS and not found.level and not found.code
        if not is_time and not is_level:
            return found._replace(reach=max(found.reach, at, member.end(1) + 1))
        if value == 1:
            break
        (first, last), at = member.span(value), member.end()
        if is_level and value == 2:
            found = found._replace(level=level_of_word(member[value].decode("latin-1")))
        elif is_level and shape.startswith(b'"time":0000000000000,', at):  # pino, so 40 is a warning
            found = found._replace(code=Code(first, last, level_of_value))
        elif is_level:
            found = found._replace(reach=at + 21)
        elif (form := find_form(shape[:last], first)) and form.format != "time-only":
            found = found._replace(at=first, form=form, read=reader(form))
        if found.form and (found.level or found.code):
            return found._replace(reach=max(found.reach, at))
    return found._replace(reach=at + 96)


read_opening = remembered(_opening)
