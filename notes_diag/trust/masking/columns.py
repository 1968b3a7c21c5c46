"""Mask the cells under a heading that names a credential."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notes_diag.trust.masking.lookalikes import is_harmless
from notes_diag.trust.masking.names import STEMS, Name, classify
from notes_diag.trust.masking.values import MASK, Span, compiled

_MOST_TITLES = 12  # lines that may stand above a file's header row
_DIRECTIVE = rb"(?i)#fields:?[ \t]++"  # of IIS, CloudFront and Zeek
_HEADING = rb"""[ "'`*]*+(?:[^\W\d]|[#@\x80-\xff])[\w ./#@%()\[\]\x80-\xff-]{0,63}+["'`* ]*+|[" ]*+"""
_MAY_BE_HEADER = rb"(?m)^(?:#[Ff]ields:)?+[^\n:={]{3,8000}+$"
_RECORD = rb"\W?(?:\d{4}-\d\d-\d\d|(?:DEBUG|INFO|WARN|WARNING|ERROR)\b)|\{"
_FREE_TEXT = rb"(?i)(?:message|msg|text|description|comment|details?)\W*+\Z"
_RULE = rb"[ |+:]*+-{2,200}+:? ?[|+][ |+:-]*+"  # under the header row, in Markdown and in a database's client


def secret_names(headings: Iterable[bytes]) -> dict[int, Name]:
    """By their places, the headings that name a credential: `"API Key"`, `Password (old)`, `cs(Cookie)`."""
    bare = (compiled(rb" [(\[].*").sub(b"", each.strip()).strip(b"\\\"'`*[]()") for each in headings)
    return {place: name for place, name in enumerate(map(classify, bare)) if name.kind}


def holds_secret(name: Name, text: bytes, start: int, end: int) -> bool:
    look = name.kind and name.kind.value
    if text[start:end] in (b"", b"-", MASK) or is_harmless(text, name.spelled, start, end):
        return False
    return not look or look.fits(text, start, end)


def _cells(row: bytes, delimiter: bytes, at: int = 0) -> Iterator[tuple[int, int]]:
    """Where each cell's text is. A quoted cell that is not closed reaches to the end of the line."""
    mark = re.escape(delimiter)
    gap = b"" if delimiter == b" " else b" *+"
    cell = compiled(rb'%s(?:"((?:[^"]++|"")*+)(?:"%s(?=%s|\Z)|\Z)|([^%s]*+))' % (gap, gap, mark, mark))
    while at <= len(row) and (found := cell.match(row, at)):
        start, end = found.span(found.lastindex or 0)
        yield start, start + len(row[start:end].rstrip(b" "))
        at = found.end() + 1


class Columns(NamedTuple):
    """A table's header row, where it names a credential."""

    header: bytes
    delimiter: bytes
    width: int
    names: dict[int, Name]
    ends_in_text: bool  # so that any surplus delimiters are that column's

    @classmethod
    def of(cls, header: bytes, delimiters: bytes = b",;\t|") -> "Columns | None":
        if not compiled(STEMS.replace("$", "").encode()).search(header.lower()):
            return None
        directive = compiled(_DIRECTIVE).match(header)
        row = header[directive.end() :] if directive else header
        delimiter = bytes([max(delimiters, key=row.count)])
        delimiter = b" " if directive and delimiter not in row else delimiter
        headings = [row[start:end] for start, end in _cells(row, delimiter)]
        if len(headings) < 2 or not all(map(compiled(_HEADING).fullmatch, headings)):
            return None
        names = secret_names(headings)
        # "wrong password, try again" is a sentence: a heading has few words, and no space after its comma.
        is_prose = delimiter in b",;" and delimiter + b" " in row and any(b" " in each for each in headings)
        if not names or (is_prose and (len(headings) < 3 or max(each.count(b" ") for each in headings) > 1)):
            return None
        return cls(header, delimiter, len(headings), names, bool(compiled(_FREE_TEXT).search(row)))

    def spans(self, row: bytes) -> list[Span]:
        """A line is judged alone, though a quoted cell may have begun on an earlier one."""
        if self.delimiter not in row or row == self.header or row[:1] == self.header[:1] == b"#":
            return []
        closes = row.count(b'"') % 2 and compiled(rb'(?:[^"]++|"")*+"').match(row)
        if closes and row.startswith(self.delimiter, closes.end()):
            cells = [(0, closes.end() - 1), *_cells(row, self.delimiter, closes.end() + 1)]
            cells[:0] = [(0, 0)] * (self.width - len(cells))
        else:
            cells = list(_cells(row, self.delimiter))
        if (
            compiled(_DIRECTIVE).match(self.header) and len(cells) != self.width
        ):  # written under a later #Fields line
            return []
        # With an unquoted delimiter in some cell, the credential may be in any of several.
        surplus = 0 if self.ends_in_text else max(len(cells) - self.width, 0)
        return sorted(
            {
                (start, end, MASK)
                for place, name in self.names.items()
                for start, end in cells[place : place + surplus + 1]
                if holds_secret(name, row, start, end)
            }
        )

    def spans_in(self, text: bytes) -> Iterator[Span]:
        for row in compiled(rb"[^\r\n]++").finditer(text):
            yield from ((row.start() + a, row.start() + b, MASK) for a, b, _ in self.spans(row[0]))


def secret_columns(head: bytes) -> Columns | None:
    """From a file's first lines, if it is a table with a column of credentials."""
    lines = head[:16384].splitlines()
    for nth, line in enumerate(lines[:_MOST_TITLES]):
        if compiled(_RECORD).match(line):  # so no header follows
            break
        if compiled(_MAY_BE_HEADER).match(line) and (columns := Columns.of(line)):
            rows = [
                row.rstrip() for row in lines[nth + 1 : nth + 20] if row.strip() and not row.startswith(b"#")
            ]
            if columns.delimiter == b"|" and rows and compiled(_RULE).fullmatch(rows[0]):
                break  # a drawn table may be followed by anything, and is masked only as far as it goes
            if not rows or rows[0].count(columns.delimiter) or rows[0].count(b'"') % 2:
                return columns
    return None


def drawn_table(header: bytes, rows: Iterator[tuple[int, bytes]]) -> Iterator[Span]:
    """The cells of a table with `|` between its columns and a rule under its header, anywhere in a text."""
    if not compiled(_RULE).fullmatch(next(rows, (0, b""))[1]) or not (columns := Columns.of(header, b"|")):
        return
    for at, row in rows:
        if b"|" not in row or row[:1] not in b"| ":
            return
        yield from ((at + start, at + end, MASK) for start, end, _ in columns.spans(row))
