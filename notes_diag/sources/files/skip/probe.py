"""Show from stored bytes alone that no record of a block can match. A search spends its time here."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from notes_diag.query.matcher import places_of
from notes_diag.query.needles import Needle
from notes_diag.query.query import Query
from notes_diag.query.table import BlockFacts
from notes_diag.records.colours import STYLES
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.frame.anchors import longest_record
from notes_diag.records.lines import count_newlines
from notes_diag.sources.files.io.content import is_legacy
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import END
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
_LINES_PER_REGEX = 200  # and so many as much as trying a regex on all of it
_SAMPLED = 8  # one in so many of a part's lines show how common a needle is
_FEW_LINES = 32
_NOWHERE, _ANYWHERE = range(0), range(END)


class _Part(NamedTuple):
    lines: range  # the offsets of whole lines, outside which it has no match
    has_splits: bool
    newlines: int  # in a block whose count is known, only whether it has any


def _lines_around(needles: tuple[Needle, ...], data: bytes, lo: int) -> range:
    """From the first line that has a needle to the last, in data that begins at the offset `lo`."""
    edges: list[int] = []
    for find in finders(needles, data):
        end = 0
        while (at := find(end)) >= 0:
            edges += data.rfind(b"\n", 0, at) + 1, (end := data.find(b"\n", at) + 1)
            if not all(edges) or len(edges) > 2 * _FEW_LINES:
                return _ANYWHERE
    return range(lo + min(edges), lo + max(edges))


def _cost(needles: tuple[Needle, ...], part: bytes) -> int:
    lines = len(list(islice(places_of(needles, part[: len(part) // _SAMPLED]), 50)))
    return _LINES_PER_PASS * len(needles) + _SAMPLED * lines


class Probe:
    def __init__(self, file: LogFile, query: Query | None, known: Mapping[int, BlockFacts], end: int) -> None:
        """With no query it only counts lines. Those of the `known` blocks are not counted again.

        No record that it is asked about goes past `end`.
        """
        self._reader, self._block_bytes, self._known = file.reader, file.settings.block_bytes, known
        self._end = end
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
        if not (self._choices or self._regex):
            return self._counts_only
        return not any(part.lines for part in self._within_reach(block))

    def few_lines(self, block: int) -> range | None:
        """Some stored lines, no more than a part, of which every match in the block has one."""
        start, stop, has_splits = END, 0, False
        for part in self._within_reach(block) if self._choices else ():
            has_splits |= part.has_splits  # a line that they are the rest of may begin anywhere
            if part.lines:
                start, stop = min(start, part.lines.start), max(stop, part.lines.stop)
                if has_splits or stop - start > self._start(1):
                    return None
        return range(start, stop) or None

    def _within_reach(self, block: int) -> Iterator[_Part]:
        """A record that starts in the block may go on past it, so what follows is looked at too."""
        number = block * _PARTS
        reach = (block + 1) * self._block_bytes + longest_record()
        while (start := self._start(number)) < min(self._reader.end, self._end):
            yield (
                part := self._part(number) if start <= reach + LONGEST_LINE else _Part(_ANYWHERE, False, 1)
            )
            if start >= reach and part.newlines:
                break
            number += 1

    def newlines(self, block: int) -> int:
        if block in self._known:
            return self._known[block].newlines
        return sum(self._part(number).newlines for number in range(block * _PARTS, (block + 1) * _PARTS))

    def _start(self, number: int) -> int:
        return number * self._block_bytes // _PARTS

    def _part(self, number: int) -> _Part:
        if number not in self._parts:
            lo, hi = self._start(number), min(self._start(number + 1), self._end)
            data, size = self._reader.read(lo, hi + _OVERLAP), hi - lo
            is_known = number // _PARTS in self._known
            newlines = int(data.find(10, 0, size) >= 0) if is_known else count_newlines(data, 0, size)
            ends = list(self._split(data)) if self._split and self._choices else []
            self._parts[number] = _Part(self._may_match(data, lo, size, ends), bool(ends), newlines)
        return self._parts[number]

    def _may_match(self, data: bytes, lo: int, size: int, ends: list[bytes]) -> range:
        """`ends` are those of the parts of split lines."""
        if self._legacy_matters and is_legacy(data.lstrip(_TRAILING), stray=0):
            return _ANYWHERE
        if not self._parts and len(self._choices) + bool(self._regex) > 1:
            self._choose(data)
        if not self._choices:
            return _ANYWHERE if self._regex_may_match(data, data, lo, size) else _NOWHERE
        needles = self._choices[0]
        if any(may_go_on(needles, end) for end in ends) or may_hide(needles, data):
            return _ANYWHERE
        candidates = (lines_with(find, data) for find in finders(needles, data))
        is_found = any(self._regex_may_match(lines, data, lo, size) for lines in candidates if lines)
        return _lines_around(needles, data, lo) if is_found else _NOWHERE

    def _choose(self, part: bytes) -> None:
        """The needles, or the regex alone. It is done once for all parts, since a line may lie in several."""
        cost, needles = min((_cost(needles, part), needles) for needles in self._choices)
        self._choices = [] if self._regex and cost > _LINES_PER_REGEX else [needles]

    def _regex_may_match(self, lines: bytes, data: bytes, lo: int, size: int) -> bool:
        """On some lines of a part's data. Those that start in the part, or just after it, must be whole."""
        origin = self._reader.origin
        start, end = data.find(b"\n") + 1 if lo > origin else 0, data.find(b"\n", size)
        if not self._regex or end < 0 or start > _OVERLAP or (origin and lo <= origin):
            return True  # some line is not here in full, or has padding or a BOM before it
        text = data[start:end] if lines is data else lines.removesuffix(b"\n")
        if 0 in text or 13 in text:
            return self._regex.matches(clean(text + b"\n")[:-1])
        styled = filter(None, (lines_with_sign(sign, text) for sign in STYLES))
        return any(map(self._regex.matches, [text, *(clean(each).removesuffix(b"\n") for each in styled)]))
