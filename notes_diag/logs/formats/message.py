"""A line's free text, without the header that differs from one line to the next."""

from notes_diag.logs.formats.access import read_request
from notes_diag.logs.formats.fields import trailing_object
from notes_diag.logs.formats.header import OBJECTS
from notes_diag.logs.formats.objects import LEVEL_KEYS, MESSAGE_KEYS, TIME_KEYS, read_object
from notes_diag.logs.formats.opening import Opening, read_opening, stamp_at
from notes_diag.logs.formats.pairs import read_pairs
from notes_diag.logs.formats.patterns import HEAD, SHAPE, Pattern, uncoloured
from notes_diag.logs.formats.severity import severity_reader
from notes_diag.logs.formats.syslog import read_tag
from notes_diag.logs.formats.tokens import BRACKETS

_GAP = r"(?>(?:[]\s|,;:]|-++(?=\s))*)"
# An exception's or a data file's name is dotted too, but belongs to the message.
_LOGGER = (
    r"[A-Za-z_][\w$-]*+(?>(?:(?:\.|::)[\w$<>-]++)+)(?<!Error)(?<!Exception)"
    r"(?<!\.json|\.yaml|\.conf|\.html)(?<!\.yml|\.xml|\.txt|\.csv|\.log)(?::\d++)?"
)
_NAME = r"[\w$./@<>#-]++(?::++[\w<>.]++){0,2}"
_PID = r"(?:(?:\d++|#\d++|0x[\da-f]++)(?=\s++(?:-|\[|\d|[\w$]++[.:]\w)|\])|\d++#\d++:(?: \*\d++)?)"
_CONTEXT = rf"(?>(?:(?:{BRACKETS}|\([\w -]++\)(?= )|{_PID}){_GAP})*)"
_PIPES = r"(?>(?:[^\s|]*+ *+\|(?=[^\s|]*+ *+\|)|(?<=\|)[^\s|]++ *+\|)*)"
# Threads and ids, then one logger: a dotted name, or any name that a dash or a column sets apart.
# Where `Word: ` might be either, it stays: a kept logger harms a group less than a lost word.
_NAMES = Pattern(
    rf"{_PIPES}(?::[\w.-]++:(?! )|{_GAP}{_CONTEXT}(?:(?<!\] - )(?:"
    rf"{_NAME}(?:\[\d++\]:\s|(?: \W?\d++)?\s++[:-]\s|\] |\t(?!\{{))|[A-Z0-9]\w*+\s{{3}}"
    rf"|(?:{_LOGGER}:?|[A-Z]++(?=  +\[))\s{_GAP}{_CONTEXT}))?)"
)
_AFTER = {
    "logcat": Pattern(r"[ /][^:]{0,80}+: ?"),
    "glog": Pattern(r"[^]]{0,120}+\] "),
    "redis": Pattern(""),
    "auditd": Pattern(r":\d++\): "),
}
_UPTIME = Pattern(r"\s*+(?:\[ *+\d++\.\d++\] )?")
_COLUMNS = Pattern(r" \d\S*+(?: \S++){0,2}? (?=[A-Z][a-z]{2} +\d+ \d\d:)")


def read_message(line: bytes) -> bytes:
    return _message(uncoloured(line), 3)


def _message(line: bytes, depth: int) -> bytes:
    """Syslog and containers wrap lines that may have a header of their own, hence the depth."""
    opening = read_opening(line)
    if not opening.format or not depth:
        return line
    if opening.format in OBJECTS:
        return _of_fields(read_object(line[opening.end :]), opening, depth) or line
    if opening.format == "cri":
        return _message(line[opening.end :], depth - 1)
    if request := read_request(line, opening.format):
        return " ".join(request.get(name, "-") for name in ("method", "path", "status")).encode()
    if opening.format == "logfmt":
        return _of_fields(read_pairs(line), opening, depth) or line
    at, tag = opening.end, read_tag(line)
    if tag.fields:
        rest = line[_end(_UPTIME, line, tag.end) :]
        return rest if read_opening(rest).format in ("", "level", "epoch") else _message(rest, depth - 1)
    if not opening.level:
        severity = severity_reader(opening.format)(line[at:])
        at += severity.end
        if not severity.level and (start := _end(_COLUMNS, line, at)) > at:  # a relayed syslog line
            return _message(line[start:], depth - 1)
        if severity.level:  # some write the time twice
            at += stamp_at(line[at : at + HEAD].translate(SHAPE), 1).end
    elif opening.form and opening.format != "glog":  # Ruby writes its level twice
        at += severity_reader(opening.format)(line[at:]).end
    rest = line[_end(_AFTER.get(opening.format, _NAMES), line, at) :].strip()
    if rest.startswith(b'{"'):
        return _of_fields(trailing_object(rest), opening, 1) or rest
    return rest or line[at:].strip()


def _end(pattern: Pattern, line: bytes, at: int) -> int:
    found = pattern.match(line, at, at + 2 * HEAD)
    return found.end() if found else at


def _of_fields(fields: dict[str, str], opening: Opening, depth: int) -> bytes:
    for key in MESSAGE_KEYS:
        if fields.get(key):
            text = fields[key].rstrip("\r\n").encode()
            return _message(uncoloured(text), depth - 1) if opening.format == "docker" else text
    rest = (f"{key}={value}" for key, value in fields.items() if key not in TIME_KEYS + LEVEL_KEYS)
    return " ".join(rest).encode()
