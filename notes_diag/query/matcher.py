"""What it means for a record to hold a caller's text. Matchers see masked text with LF line ends."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from notes_diag.query.needles import Needle, Needles, before_masking, needle
from notes_diag.query.regexes import Regex, compiled
from notes_diag.records.colours import unstyled
from notes_diag.records.decode.escapes import BACKSLASH, SHORT_ESCAPES, escaped_lines, unescaped


def _as_written(text: str) -> str:
    """Undo the escapes with which a result shows hidden characters and stray bytes."""

    def character(found: re.Match[str]) -> str:
        code = int(found[0][2:], 16)
        if found[0][1] == "x" and code >= 0x80:
            return chr(0xDC00 + code)
        return (
            found[0]
            if code > 0x10FFFF or code in range(0xD800, 0xE000) or code in range(32, 127)
            else chr(code)
        )

    written = re.sub(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", character, text)
    return text if "\n" in written else written


def _lines_with(text: bytes, wanted: Needle) -> Iterator[int]:
    at = wanted.find(text)
    while at >= 0:
        yield at
        at = wanted.find(text, text.find(b"\n", at) + 1 or len(text))


def places_of(needles: tuple[Needle, ...], text: bytes) -> Iterator[int]:
    """A place in each line that holds a needle, in order."""
    if len(needles) == 1:
        return _lines_with(text, needles[0])
    import heapq

    return iter(heapq.merge(*(_lines_with(text, each) for each in needles)))


class Literal:
    blind_to_masks = False

    def __init__(self, text: str, caseless: bool) -> None:
        spellings = dict.fromkeys([unstyled(text.encode()).decode() or text, _as_written(text)])
        self.spellings = tuple(needle(each, caseless) for each in spellings)
        raw = [before_masking(each) for each in spellings]
        self.needles: Needles = tuple(needle(each, caseless) for each in raw) if all(raw) else None
        self.required = [self.needles] if self.needles else []

    def find(self, text: bytes) -> int:
        for spelling in self.spellings:
            if (at := spelling.find(text)) >= 0:
                return at
        return -1

    def matches(self, text: bytes) -> bool:
        return self.find(text) >= 0

    def matching_lines(self, text: bytes) -> Iterator[int]:
        return places_of(self.spellings, text)


class Matcher:
    """Finds a text as a line shows it and, in a line of JSON, as the line's strings hold it."""

    def __init__(self, shown: Literal | Regex) -> None:
        self.shown = shown
        self.is_regex = isinstance(shown, Regex)
        self.needles, self.required = shown.needles, shown.required  # see regex_needles
        sought = b"".join(each.text for each in shown.spellings) if isinstance(shown, Literal) else b""
        # The escapes that could hide a needle. For a regex any could, such as a line end before its `^`.
        self._escapes = [b"\\u", *(each for char, each in SHORT_ESCAPES.items() if char in sought)]
        self._escapes = [b"\\"] if self.is_regex else self._escapes

    def may_be_escaped_in(self, text: bytes) -> bool:
        if BACKSLASH not in text or not any(Needle(each, False).find(text) >= 0 for each in self._escapes):
            return False
        read = unescaped(b"\n".join(line for _, line in escaped_lines(text)))
        return bool(read) and (self.needles is None or any(each.find(read) >= 0 for each in self.needles))

    def escaped_matches(self, text: bytes) -> Iterator[int]:
        """Where the lines start that match once their escapes are read."""
        if self.may_be_escaped_in(text):
            yield from (start for start, line in escaped_lines(text) if self.shown.matches(unescaped(line)))

    def matches(self, text: bytes) -> bool:
        return self.shown.matches(text) or (BACKSLASH in text and next(self.escaped_matches(text), -1) >= 0)

    def readings(self, text: bytes) -> Iterator[bytes]:
        return chain([text], (unescaped(line) for _, line in escaped_lines(text)))

    def find(self, text: bytes) -> int:
        """About where the first match starts, or -1."""
        if (at := self.shown.find(text)) >= 0 or (start := next(self.escaped_matches(text), -1)) < 0:
            return at
        line = text[start:].partition(b"\n")[0]
        at, steps = self.shown.find(unescaped(line)), range(0, len(line), 64)
        return start + 64 * max(bisect_left(steps, at, key=lambda cut: len(unescaped(line[:cut]))) - 1, 0)


@lru_cache(maxsize=4)
def compile_matcher(text: str, regex: bool, case_sensitive: bool) -> Matcher:
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ")  # as in records
    return Matcher((compiled if regex else Literal)(text, not case_sensitive))
