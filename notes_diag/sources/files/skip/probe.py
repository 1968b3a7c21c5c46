"""Show from stored bytes alone that no record of a block can match. A search spends its time here."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from notes_diag.query.matcher import places_of
from notes_diag.query.needles import Needle
from notes_diag.query.query import Query
from notes_diag.query.table import BlockFacts
from notes_diag.records.colours import has_hard_space
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.frame.anchors import longest_record
from notes_diag.records.lines import count_newlines
from notes_diag.sources.files.io.content import is_legacy
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.window import LONGEST_LINE
from notes_diag.sources.files.skip.hiding import (
    finders,
    lines_with,
    lines_with_sign,
    may_go_on,
    may_hide,
    sturdy,
)

_PARTS = 4  # of a block. A part stays in the core's cache from one pass to the next, as a block would not.
_OVERLAP = 1 << 12
_TRAILING = bytes(range(0x80, 0xC0))  # a part may begin inside a character
_LINES_PER_PASS = 10  # taking so many lines out of a part costs as much as searching it once


class _Part(NamedTuple):
    cannot_match: bool
    newlines: int  # in a block whose count is known, only whether it has any


def _cost(needles: tuple[Needle, ...], sample: bytes) -> int:
    return _LINES_PER_PASS * len(needles) + len(list(islice(places_of(needles, sample), 200)))


class Probe:
    def __init__(self, file: LogFile, query: Query | None, known: Mapping[int, BlockFacts]) -> None:
        """With no query it only counts lines. Those of the `known` blocks are not counted again."""
        self._reader, self._block_bytes, self._known = file.reader, file.settings.block_bytes, known
        self._parts: dict[int, _Part] = {}
        self._counts_only = query is None
        self._legacy_matters = bool(query and query.beyond_ascii)
        envelope, encoding, matcher = file.envelope, file.reader.encoding, query and query.matcher
        self._split = envelope.split if envelope else None
        if envelope and not envelope.verbatim:
            matcher = None
        # A match holds a needle of each of these choices, so it is enough to look for those of one.
        self._choices = [
            tuple(map(sturdy, needles))
            for needles in (matcher.required if matcher else ())
            if not encoding or all(each.text.isascii() for each in needles)
        ]
        # Where stored lines are the records' lines, a regex that masking cannot affect is tried on them.
        is_as_stored = not envelope and not encoding
        self._regex = matcher if matcher and matcher.shown.blind_to_masks and is_as_stored else None

    def cannot_match(self, block: int) -> bool:
        """A record that starts in the block may go on past it, so what follows is looked at too."""
        if not (self._choices or self._regex):
            return self._counts_only
        number = block * _PARTS
        reach = (block + 1) * self._block_bytes + longest_record()
        while (start := self._start(number)) < self._reader.end:
            part = self._part(number)
            if not part.cannot_match or start > reach + LONGEST_LINE:
                return False
            if start >= reach and part.newlines:
                break
            number += 1
        return True

    def newlines(self, block: int) -> int:
        if block in self._known:
            return self._known[block].newlines
        return sum(self._part(number).newlines for number in range(block * _PARTS, (block + 1) * _PARTS))

    def _start(self, number: int) -> int:
        return number * self._block_bytes // _PARTS

    def _part(self, number: int) -> _Part:
        if number not in self._parts:
            lo, hi = self._start(number), self._start(number + 1)
            data, size = self._reader.read(lo, hi + _OVERLAP), hi - lo
            is_known = number // _PARTS in self._known
            newlines = int(data.find(10, 0, size) >= 0) if is_known else count_newlines(data, 0, size)
            self._parts[number] = _Part(not self._may_match(data, lo, size), newlines)
        return self._parts[number]

    def _may_match(self, data: bytes, lo: int, size: int) -> bool:
        if self._legacy_matters and is_legacy(data.lstrip(_TRAILING), stray=0):
            return True
        if not self._choices:
            return not self._regex or self._regex_may_match(data, data, lo, size)
        if len(self._choices) > 1:  # once for all parts, since a line may lie in several
            self._choices = [min(self._choices, key=lambda needles: _cost(needles, data))]
        needles = self._choices[0]
        ends = self._split(data) if self._split else ()
        if any(may_go_on(needles, end) for end in ends) or may_hide(needles, data):
            return True
        candidates = (lines_with(find, data) for find in finders(needles, data))
        return any(self._regex_may_match(lines, data, lo, size) for lines in candidates if lines)

    def _regex_may_match(self, lines: bytes, data: bytes, lo: int, size: int) -> bool:
        """On some lines of a part's data. Those that start in the part, or just after it, must be whole."""
        origin = self._reader.origin
        start, end = data.find(b"\n") + 1 if lo > origin else 0, data.find(b"\n", size)
        if not self._regex or end < 0 or start > _OVERLAP or (origin and lo <= origin):
            return True  # some line is not here in full, or has padding or a BOM before it
        lines = data[start : end + 1] if lines is data else lines
        is_changed = 0 in lines or 13 in lines or has_hard_space(lines)
        readings = [clean(lines)] if is_changed else [lines, clean(lines_with_sign(b"\x1b", lines))]
        return any(self._regex.matches(text.removesuffix(b"\n")) for text in readings if text)
