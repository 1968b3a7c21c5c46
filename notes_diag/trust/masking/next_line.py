"""Find values that stand on a later line than their name.

    password: |          - name: DB_PASSWORD      'X-Api-Key',      redis-cli \\
      VALUE                value: VALUE           'VALUE',            -a VALUE

Each is rewritten as the one line that says the same, and read as any other line is. Whether a line
holds a value depends on the lines before it, and never on those after it.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, takewhile

from notes_diag.trust.masking.columns import drawn_table
from notes_diag.trust.masking.commands import PROGRAM
from notes_diag.trust.masking.looks import SECRET
from notes_diag.trust.masking.members import PARENT
from notes_diag.trust.masking.named import NAME
from notes_diag.trust.masking.names import Kind, name_at
from notes_diag.trust.masking.values import KEY_REACH, MASK, Span, compiled

Spans = Callable[[bytes], list[Span]]  # reads one line
Row = tuple[int, bytes]  # where a line starts, and its text


# A line that could go on from the one before it. The first line of a record seldom can.
_GOES_ON = rb"""(?i)[\s"'|+-]|<?(?:value|string|parameter)|(?:bearer |basic )?[^\s{]++[ \t\r\\]*+(?:\n|\Z)"""
_NEW_RECORD = (
    rb"[ \t\[]*+(?:(?:[A-Za-z]{3,9}+,? ++){0,2}(?:\d{1,4}+[-/. ]){0,3}+"
    rb"(?:\w{3}[ /]\d{4}:?|T| )*+\d\d:\d\d:\d\d"
    rb"|\d{4}[-/]\d\d[-/]\d\d\b|\d{10}\.\d|[IWEF]\d{4} |(?:ts|time|level)=|\{\"(?:@?time|ts|level)"
    rb"|(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|PANIC)\b(?![-_!@#$%]))"
)
_LAST_NAME = (
    NAME + r"""(?P<quote>["']?)(?:[ \t]*+(?:[=:]|=>)[ \t]*+(?P<opener>[|>][\d+-]{0,2}|[\[{]|)"""
    r"""|(?P<tag>(?: [^<>]*+)?>)|(?P<prose> is:?)|(?P<alone>,?|</\w++>))\Z"""
)
_VALUE_FIELD = (
    rb"""(?i)(?:<(?:value|string)>|(?P<quote>["']?)(?:parameter)?value(?P=quote) ?(?:=>|[=:]))"""
    rb"[ \t]*+(?P<block>[|>][\d+-]{0,2}\Z)?"
)
_MAPPING = rb"""(?:- )?(?:"[^"]*+" ?:|'[^']*+' ?:|[^\s"':]++:(?!\S)|[A-Za-z_.-]++ ?=(?!=|\Z))"""
_ONE_VALUE = rb"""(?:(?i:bearer|basic) )?(?:b?"[^"]*+"|b?'[^']*+'|(?P<word>\S++))[ ,;\]})\\]*+\Z"""
_ITEM = rb"""[ \t]*+(?:(?:[\w"]++: )?\[ ?|- )?(b?"(?:[^"\\]|\\.)*+"|b?'[^']*+'|(?<=- )\S++)(?: ?[,\]]++)?\Z"""
# A program that is named again takes over, so that no line is read many times.
_PROGRAM = rf"""{PROGRAM}[\w.-]{{0,20}}+(?: |["']?\Z)""".encode()
_PARENT = (
    rf"""[ \t]*+["']?(?:[\w.-]{{1,40}}?(?=\w+s\b))??(?P<name>{PARENT})["']?: ?(?P<opener>[\[{{]?)""".encode()
)
_MOST_JOINED = 16
_LONGEST_LEAD = 400


def lead_in(text: bytes, before: bytes) -> bytes:
    """The last lines of `before` that a value at the start of `text` may depend on."""
    if not (before.endswith((b"\\\n", b"\\\r\n")) or compiled(_GOES_ON).match(text)):
        return b""
    before = before[-KEY_REACH:].removesuffix(b"\n")
    # Back to a line that nothing leads into, and one more: it may be the `value:` of a pair.
    top = compiled(rb"""(?s).*\n(?<!\\\n)(?<!\\\r\n)(?=[^\s"'|+-])""").match(before)
    return before[before.rfind(b"\n", 0, top.end() - 1) + 1 if top else 0 :] + b"\n"


def spans_after(text: bytes, start: int, end: int, read: Spans) -> list[Span]:
    """The values on the lines after `text[start:end]` that it announces."""
    if text.endswith(b"\\", start, end):
        return _continued(text[start:end], _rows(text, start, end, b"\r\n"), read)
    if not compiled(_GOES_ON).match(text, end + 1 + text.startswith(b"\r", end)):
        return []
    line = text[start:end].rstrip()
    spans = list(drawn_table(line, _rows(text, start, end))) if b"|" in line else []
    # Only a comma or a dash makes a list.
    if len(line) <= _LONGEST_LEAD and (item := compiled(_ITEM).match(line)) and item[1] != line.strip():
        spans += _items(item[1], _rows(text, start, end), read)
    for found in compiled(_LAST_NAME.encode()).finditer(line.lower(), max(len(line) - 200, 0)):
        kind, name = name_at(line, *found.span("name"))
        if kind:
            spans += _values(line, found, kind, name, _rows(text, start, end), read)
    if parent := compiled(_PARENT).fullmatch(line.lower()):
        lead = parent["name"] + b": " + (parent["opener"] or b"{")
        spans += _members(lead, _indent(line), _rows(text, start, end), read)
    return spans


def _rows(text: bytes, start: int, end: int, stripped: bytes | None = None) -> Iterator[Row]:
    """The lines that follow, as far as they are in reach and of the same record."""
    at = text.find(b"\n", end) + 1
    while 0 < at < min(len(text), start + KEY_REACH) and not compiled(_NEW_RECORD).match(text, at, at + 64):
        after = text.find(b"\n", at) + 1
        yield at, text[at : after or None].rstrip(stripped)
        at = after


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _read_after(lead: bytes, at: int, value: bytes, read: Spans, tail: bytes = b"") -> list[Span]:
    """The spans in `value`, which is at `at` in the text, were it to stand between `lead` and `tail`."""
    shift, limit = at - len(lead), len(lead) + len(value)
    found = read(lead + value + tail)
    return [
        (a + shift, min(b, limit) + shift, stand_in) for a, b, stand_in in found if len(lead) <= a < limit
    ]


def _continued(line: bytes, rows: Iterator[Row], read: Spans) -> list[Span]:
    """A shell command whose lines end in a backslash."""
    lead, spans = line[-_LONGEST_LEAD:-1], []
    if not compiled(_PROGRAM + rf"|(?i:{NAME}) ?=? ?\Z".encode()).search(lead):
        return []
    for at, row in islice(rows, _MOST_JOINED):
        rest = row.lstrip().removesuffix(b"\\")
        spans += _read_after(lead, at + _indent(row), rest, read)
        if not row.endswith(b"\\") or compiled(_PROGRAM).search(rest):
            break
        lead = (lead + rest)[-_LONGEST_LEAD:]
    return spans


def _items(first: bytes, rows: Iterator[Row], read: Spans) -> list[Span]:
    """A list with an item on each line."""
    is_command = compiled(_PROGRAM).search(first)
    if not is_command and not compiled(rf"""(?i){NAME}["']?\Z""".encode()).search(first):
        return []
    lead, spans = first + b", ", []
    for at, row in islice(rows, _MOST_JOINED if is_command else 1):
        if not (item := compiled(_ITEM).match(row)):
            break
        spans += _read_after(lead, at + item.start(1), item[1], read, b", ")
        if compiled(_PROGRAM).search(item[1]):
            break
        lead = (lead + item[1] + b", ")[-_LONGEST_LEAD:]
    return spans


def _values(
    line: bytes, found: re.Match[bytes], kind: Kind, name: bytes, rows: Iterator[Row], read: Spans
) -> list[Span]:
    """The lines under a name that ends its own line."""
    if not (first := next(rows, None)):
        return []
    opener, indent = found["opener"] or b"", _indent(line)
    at, value = first[0] + _indent(first[1]), first[1].lstrip()
    before_name = line[: found.end("name") - len(name)]
    owns_line = compiled(rb"""[ \t]*+(?:- )?(?:["'<](?:\w++:)?)?""").fullmatch(before_name)
    lead = (b'"%s": ' if found["quote"] else b"%s: ") % name
    if opener in (b"[", b"{"):
        return _members(lead + opener, indent, chain([first], rows), read)
    if opener:
        return _block(kind, indent, chain([first], rows))
    if (field := compiled(_VALUE_FIELD).match(value)) and (line.endswith(b">") or value[:1] != b"<"):
        if field["block"]:
            return _block(kind, _indent(first[1]), rows)
        tied = b"<%s>" if value.startswith(b"<") else b'"%s": ' if field["quote"] else b"%s: "
        return _read_after(tied % name, at + field.end(), value[field.end() :], read)
    if found["quote"] and not value and b"form-data;" in line.lower():  # a field of a posted form
        filled = takewhile(lambda row: row[1] and not row[1].startswith(b"--"), islice(rows, 1))
        return [span for at, row in filled for span in _read_after(b"%s: " % name, at, row, read)]
    if found["alone"] is not None or not _may_be_value(value):
        return []
    if found["tag"]:
        is_content = b"<" in before_name and (owns_line or _is_secret(value.partition(b"<")[0]))
        return _read_after(b"<%s>" % name, at, value, read, b"</") if is_content else []
    # In YAML a list's dashes may stand right under its name.
    dash_indent = indent if b"- " not in before_name else -1
    spans = []
    for row_at, row in chain([first], rows) if owns_line else ():
        scalar = row.lstrip().removeprefix(b"- ")
        is_under = _indent(row) > indent or (_indent(row) == dash_indent and scalar != row.lstrip())
        if not (is_under and _may_be_value(scalar) and (kind.ending == "password" or _is_one_value(scalar))):
            break
        spans += _read_after(lead, row_at + len(row) - len(scalar), scalar, read)
    return spans + (_read_after(lead, at, value, read) if _is_secret(value) else [])


def _block(kind: Kind, indent: int, rows: Iterator[Row]) -> list[Span]:
    """YAML's `|` and `>`: every line is text, whatever it looks like."""
    inside = takewhile(lambda row: not row[1] or _indent(row[1]) > indent, () if kind.value else rows)
    return [(at + _indent(row), at + len(row), MASK) for at, row in inside if row.strip() not in (b"", MASK)]


def _members(lead: bytes, indent: int, rows: Iterator[Row], read: Spans) -> list[Span]:
    """A list or an object. One inside it is left to its own names."""
    inside = takewhile(lambda row: _indent(row[1]) > indent and not row[1].endswith((b"[", b"{")), rows)
    return [span for at, row in inside for span in _read_after(lead, at + _indent(row), row.lstrip(), read)]


def _may_be_value(text: bytes) -> bool:
    """Neither a setting of its own, nor a line of which an earlier masking took only a part."""
    is_part_masked = MASK in text and text.removeprefix(b"- ").strip(b"\"',") != MASK
    return not is_part_masked and not compiled(_MAPPING).match(text)


def _is_one_value(text: bytes) -> bool:
    return bool(compiled(_ONE_VALUE).match(text))


def _is_secret(text: bytes) -> bool:
    """Whether a line is a quoted string or a secret-looking word, and nothing more."""
    one = compiled(_ONE_VALUE).match(text)
    return bool(one and (not one["word"] or SECRET.fits(one["word"])))
