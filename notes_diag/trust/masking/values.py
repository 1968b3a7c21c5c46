"""Find where a value ends, in whatever quoting it stands."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache

MASK = b"***"
KEY_REACH = 16384  # how far a value may be from the earlier line that announces it
COLOUR = r"(?:\x1b|\\{1,8}u001b|#033)\[[0-9;]*m"  # raw, and as JSON and rsyslog escape it

Span = tuple[int, int, bytes]  # start, end, and what stands in for the bytes between

compiled = cache(re.compile)

QUOTE = r"""\\{0,15}["']"""

# What may stand before a string's quote: in Python, Rust, Erlang, and PHP's var_dump and serialize.
_OPENING = rb"(?:Secret(?:Str)?\(|Some\(|[bu]|<<|string\(\d++\) |s:\d++:)?(\\*+)([\"'`])"
CLOSING = rb"(?:\\*+[\"'`](?:>>)?)?"
_NUMBER = rb"-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?(?=[ \t]*+(?:[,}\]]|$))"
# A comma, semicolon or ampersand may be part of a password: it ends one only before the next field,
# whose name has two words only in a connection string.
_FIELD_NAME = (
    rb"(?![A-Za-z]*+\d[A-Za-z\d]{3,40}+=|[A-Za-z\d]{12,40}+==?(?!\S))[\w.\[\]%-]{1,40}+"
    rb"|(?i:user|initial|data|integrated|persist|connect(?:ion)?|application|min|max|trust|ssl|command)"
    rb"(?: [A-Za-z]{1,20}+){1,2}"
)
NEXT_FIELD = rb"""[,;&](?:(?!\S)|["']?(?:%s)(?:=(?!=)|["']:)|[A-Za-z][A-Za-z_]{3,24}+:)""" % _FIELD_NAME
_WORD = rb"(?>(?:[^\s,;&\x1b<\\]++|(?!%s|</)[,;&<\\])+)" % NEXT_FIELD
_WORD_IN_STRING = (
    rb"(?>(?:[^\s,;&\x1b<\\]++|(?!%s|</|\\{1,15}\"(?:[,}\] ]|$)|\\[nr]|\\{1,8}u001b)(?:\\.|[,;&<]))+)"
    % NEXT_FIELD
)
_PAIRS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<", ord("'"): b"'", ord("`"): b"`"}
_PAIR_REACH = 512


class Line:
    """One line, and where its double-quoted strings are."""

    __slots__ = ("_quotes", "leads", "lower", "read_apart", "text")

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.read_apart: list[
            tuple[int, int]
        ] = []  # the strings that are masked as texts of their own, in order
        self.leads = 0  # how many places that may announce a value have been read
        self.lower = text.lower()
        self._quotes: list[int] | None = None

    def limit(self, at: int) -> int:
        """The end of the string that `at` is inside, or else of the line. No value reaches past it."""
        text = self.text
        if len(text) < 2048 and ord("\\") not in text:
            end = text.find(b'"', at) if text.count(b'"', 0, at) % 2 else -1
        else:
            if self._quotes is None:
                self._quotes = [m.start() for m in compiled(rb'\\.|"').finditer(text) if m[0] == b'"']
            index = bisect_left(self._quotes, at)
            end = self._quotes[index] if index % 2 and index < len(self._quotes) else -1
        # A quote with a word right after it opens something, whatever the count says.
        return end if end >= 0 and text[end + 1 : end + 2] in b",:}]) \t\r" else len(text)

    def is_read_apart(self, start: int, end: int) -> bool:
        index = bisect_left(self.read_apart, (start + 1,))
        return index > 0 and end <= self.read_apart[index - 1][1]

    def opens_with_name(self, at: int) -> bool:
        """Whether nothing but indentation and the start of a name stands before `at`."""
        return at < 128 and bool(compiled(rb"[ \t]*+(?:- )?[\w.\x80-\xff-]*+").fullmatch(self.text, 0, at))


# A reader gives the spans to mask, and the place from which the search goes on, so that no byte
# is read twice for one shape.
Read = tuple[list[Span], int]
Reader = Callable[[Line, re.Match[bytes]], Read]


def skip(pattern: bytes, text: bytes, at: int, limit: int) -> int:
    found = compiled(pattern).match(text, at, limit)
    return found.end() if found else at


def hide(line: Line, start: int, end: int) -> list[Span]:
    """The span to mask, unless it is empty or holds only a stand-in."""
    return [] if line.text[start:end] in (b"", MASK, b"<*>", b"<name>") else [(start, end, MASK)]


def quoted(line: Line, at: int, limit: int) -> tuple[int, int] | None:
    """The inside of the string that opens at `at`, however many times its quotes were escaped."""
    text = line.text
    opening = compiled(_OPENING).match(text, at, limit)
    if not opening:
        return None
    depth, quote, start = len(opening[1]), opening[2], opening.end()
    if not depth and text.startswith(quote * 2, start, limit):
        end = text.find(quote * 3, start + 2, limit)
        return start + 2, limit if end < 0 else end
    end = text.find(quote, start, limit)
    while end >= 0:
        slashes = 0
        while text[end - slashes - 1] == ord("\\"):
            slashes += 1
        if slashes and not depth and quote != b'"' and limit < len(text):
            pass  # JSON has doubled these backslashes an unknown number of times: assume an escape
        elif not depth and not slashes and text.startswith(quote, end + 1, limit):
            end += 1  # doubled, as SQL, YAML and CSV escape a quote
        elif slashes % (2 * depth + 2) == depth:
            # A quote with a letter right after it is one that the writer failed to escape.
            if not text[end + 1 : min(end + 2, limit)].isalnum():
                return start, end - depth
        elif slashes < depth:
            return start, end - slashes
        end = text.find(quote, end + 1, limit)
    return start, limit


def word_end(line: Line, at: int, limit: int) -> int:
    """The end of an unquoted value, less the brackets that close something opened before it."""
    text = line.text
    end = skip(_WORD if limit == len(text) else _WORD_IN_STRING, text, at, limit)
    for _ in range(4):
        opener = _PAIRS.get(text[end - 1]) if end > at else None
        if not opener or text.find(opener, at, end - 1) >= 0:
            break
        if text.find(opener, max(at - _PAIR_REACH, 0), at) < 0:
            break
        end -= 1
    return end


def json_number(line: Line, at: int, limit: int) -> Span | None:
    """A number that follows a quoted name. It becomes a string, so that JSON stays valid."""
    number = compiled(_NUMBER).match(line.text, at, limit)
    if not number:
        return None
    return at, number.end(), b'"***"' if limit == len(line.text) else MASK
