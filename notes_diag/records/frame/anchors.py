"""How much text around a place must be framed, so that a scan finds the same records wherever it starts.

Framing can start afresh at a header, at a break, or well before a calm line (see runs.py). Where a
whole GRID of the file has none of those, the next line is a *cut*, so that no record is unbounded.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import stringzilla as sz

from notes_diag.records.decode.streams import Stream
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame import runs
from notes_diag.records.frame.heads import ORDINARY, is_head
from notes_diag.records.lines import skip_lines

GRID = 1 << 18
_CONTEXT_LINES = 4  # the first line may be the end of a split one, and a header is judged by three before it


def longest_record() -> int:
    """Every line of a record starts within this many stored bytes of its first."""
    return 2 * GRID


class NeedsMore(Exception):
    """The answer lies beyond the text that was read: perhaps `reach` bytes beyond."""

    def __init__(self, reach: int = 0) -> None:
        self.reach = reach


class Span(NamedTuple):
    """Framing the text from `start` to `end` is right for the records that begin from `first` to `last`."""

    start: int
    first: int
    last: int
    end: int


class Anchors:
    def __init__(self, stream: Stream, dialect: Dialect) -> None:
        self.stream = stream
        self._text = stream.text
        self._dialect = dialect
        self._floor = 0 if stream.opened else skip_lines(stream.text, 0, _CONTEXT_LINES)
        self._cuts: dict[int, bool] = {}

    def around(self, first: int, last: int) -> Span:
        """For the records that have a line between these positions."""
        start, first = self._before(first)
        return Span(start, first, *self._after(last))

    def breaks(self, start: int, end: int) -> list[int]:
        """The positions between these at which a record starts whatever the line says."""
        given = self.stream.breaks
        found = given[bisect_right(given, start) : bisect_left(given, end)]
        return sorted({*found, *self._cuts_in(start, end)})

    def _is_ordinary(self, start: int) -> bool:
        return bool(ORDINARY.match(self._text, start))

    def _cell(self, position: int) -> int:
        return self.stream.offset(position) // GRID

    def _cuts_in(self, start: int, end: int) -> Iterator[int]:
        last = self._text.rfind(b"\n", 0, end - 1) + 1
        cell, final = (self._cell(start), self._cell(last)) if start < last else (0, 0)
        while cell < final:
            line = self.stream.position((cell + 1) * GRID)
            cell = self._cell(line)
            if self._is_cut(line, cell):
                yield line

    def _is_cut(self, line: int, cell: int) -> bool:
        """Of the first line in a cell of the grid."""
        if cell not in self._cuts:
            before = self._text.rfind(b"\n", 0, line - 1) + 1
            self._cuts[cell] = not (
                self._is_plainly_anchored(before, cell - 1) or self._walk_back(before, cell - 1)
            )
        return self._cuts[cell]

    def _is_plainly_anchored(self, line: int, cell: int) -> bool:
        """Among enough ordinary lines there is a header or else a calm line, so none has to be parsed."""
        text, lowest = self._text, max(self.stream.position(cell * GRID), self._floor)
        if line < lowest or is_head(text, line, text.find(b"\n", line), self._dialect):
            return line >= lowest
        for number in range(runs.CALM_AFTER + runs.CALM_SIDE):
            if line <= lowest or (number <= 2 * runs.CALM_SIDE and not self._is_ordinary(line)):
                return False
            line = text.rfind(b"\n", 0, line - 1) + 1
        return True

    def _walk_back(self, line: int, cell: int) -> tuple[int, int] | None:
        """A span's start and first, found at or before the line and not before the cell."""
        text, breaks = self._text, self.stream.breaks
        given = breaks[at - 1] if (at := bisect_right(breaks, line)) else 0 if self.stream.opened else -1
        lowest = self.stream.position(cell * GRID)
        ordinary: list[int] = []
        calm, left = 0, 0
        end = text.find(b"\n", line)
        while line >= lowest:
            if given < 0 and line < self._floor:
                raise NeedsMore
            if line == given or is_head(text, line, end, self._dialect):
                return line, line
            if calm:
                if not (left := left - 1):
                    return line, calm
            else:
                ordinary = [*ordinary, line] if self._is_ordinary(line) else []
                if len(ordinary) > 2 * runs.CALM_SIDE:
                    calm, left = ordinary[runs.CALM_SIDE], runs.CALM_AFTER - runs.CALM_SIDE
                if line == end:  # the empty lines before it are passed at once
                    first_empty = sz.find_last_not_of(text, b"\n", 0, line) + 2
                    line = min(line, max(first_empty, lowest, given + 1, self._floor))
            line, end = text.rfind(b"\n", 0, max(line - 1, 0)) + 1 if line else -1, line - 1
        return None

    def _before(self, line: int) -> tuple[int, int]:
        text = self._text
        if line >= self._floor and is_head(text, line, text.find(b"\n", line), self._dialect):
            return line, line
        cell = self._cell(line)
        if not (found := self._walk_back(line, cell - 1)):
            return (cut := self.stream.position(cell * GRID)), cut
        cut = max(self._cuts_in(found[0], line + 1), default=0)
        return (cut, cut) if cut else found

    def _after(self, line: int) -> tuple[int, int]:
        """A span's last and end, at or after the line."""
        text, stream = self._text, self.stream
        given = stream.breaks[at] if (at := bisect_left(stream.breaks, line)) < len(stream.breaks) else -1
        ordinary: list[int] = []
        walked, grid_line = 0, -1
        while line < len(text):
            end = text.find(b"\n", line)
            if end + 1 == len(text) and stream.unfinished and not stream.closed:
                raise NeedsMore
            if line == given or is_head(text, line, end, self._dialect):
                return line, line
            if grid_line < line:
                cell = self._cell(text.rfind(b"\n", 0, line - 1) + 1)
                grid_line = stream.position((cell + 1) * GRID)
            if line == grid_line and self._is_cut(line, self._cell(line)):
                return line, line
            ordinary = [*ordinary[-2 * runs.CALM_SIDE :], line] if self._is_ordinary(line) else []
            limit = min(grid_line, len(text) - 1, given if given >= 0 else grid_line)
            if line == end < limit:  # the empty lines after it are passed at once
                found = sz.find_first_not_of(text, b"\n", line, limit)
                end = (found if found >= 0 else limit) - 1
                walked += end - line
            walked, line = walked + 1, end + 1
            if len(ordinary) > 2 * runs.CALM_SIDE and walked > runs.CALM_AFTER + runs.CALM_SIDE:
                return ordinary[runs.CALM_SIDE], line
        if not stream.closed:
            raise NeedsMore
        return line, line
