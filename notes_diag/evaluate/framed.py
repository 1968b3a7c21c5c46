"""A block divided into records, with a row for each: records/frame/runs.py for many lines at once."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, repeat
from typing import TypeVar, cast

import numpy as np

from notes_diag.evaluate.columns import Columns, Lines
from notes_diag.evaluate.columns.heads import heads
from notes_diag.evaluate.unmasked import unmasked_columns
from notes_diag.query.table import Array, Values, numbered
from notes_diag.records.decode.streams import BareStream, OpenedStream
from notes_diag.records.frame.heads import is_head
from notes_diag.records.frame.parts import NO_RECORD, Part
from notes_diag.records.frame.runs import ALONE, parts_of
from notes_diag.records.lines import count_newlines
from notes_diag.records.passage import Passage, StreamRow

T = TypeVar("T")


class FramedBlock:
    """Rows go passage by passage, and include the neighbours that framing needed. `rows` has the others."""

    def __init__(self, passages: Sequence[Passage], headers_only: bool = False) -> None:
        """`headers_only` expects that no more than times and levels will be read. It only saves time."""
        self._passages = passages
        self._origin = passages[0].origin
        unmasked = unmasked_columns(passages[0]) if headers_only and len(passages) == 1 else None
        self._is_masked = not unmasked
        self._texts = [unmasked[0].lines.text] if unmasked else [passage.masked for passage in passages]
        self._columns = (
            unmasked[0] if unmasked else Columns(Lines(b"".join(self._texts)), self._origin.dialect)
        )
        self._sure = unmasked[1] if unmasked else None
        self._lines = self._columns.lines
        sizes = list(accumulate(map(len, self._texts), initial=0))
        self._tops: list[int] = np.searchsorted(self._lines.starts, sizes).tolist()  # each one's first line
        self._kinds: dict[Part, int] = {ALONE: 0}  # the distinct things that framing said of a record
        self._kind_of_line = np.zeros(len(self._lines), np.int32)

    def _line_at(self, number: int, position: int) -> int:
        """Of a position in the stream of this passage."""
        passage = self._passages[number]
        text, span = passage.stream.text, passage.span
        if self._texts[number] is passage.text:
            top = self._lines.starts[self._tops[number]]
            return int(np.searchsorted(self._lines.starts, top + position - span.start))
        if span.end - position < position - span.start:
            return self._tops[number + 1] - count_newlines(text, position, span.end)
        return self._tops[number] + count_newlines(text, span.start, position)

    @cached_property
    def _first_lines(self) -> Array:
        """The line on which each record starts: `frame`, with Python only for runs of several lines."""
        lines, dialect = self._lines, self._origin.dialect
        is_first = heads(lines, self._columns, dialect, self._sure)
        if is_first.all():
            return np.arange(len(lines))
        has_header, is_first = is_first.copy(), is_first.copy()
        for number, passage in enumerate(self._passages):
            is_first[[self._line_at(number, at) for at in (passage.span.start, *passage.breaks)]] = True
            if number:  # the lines before it in the table are another writer's
                top = passage.masked[: passage.masked.find(b"\n") + 1]
                has_header[self._tops[number]] = is_head(top, 0, len(top) - 1, dialect)
        firsts = np.flatnonzero(is_first)
        stops = np.append(firsts[1:], len(lines))
        runs = (stops - firsts > 1) | ~has_header[firsts]
        firsts, stops = firsts[runs], stops[runs]
        levels = np.where(has_header[firsts], self._columns.levels()[firsts].astype(int), -1).tolist()
        texts = lines.slices(lines.starts[firsts], lines.ends[stops - 1] + 1)
        given = [None if level < 0 else level for level in levels]
        divided = list(map(parts_of, texts, (stops - firsts).tolist(), given, repeat(dialect)))
        kinds = self._kinds
        self._kind_of_line[firsts] = [kinds.setdefault(cast(Part, parts[0]), len(kinds)) for parts in divided]
        for first, parts in zip(firsts.tolist(), divided, strict=True):
            for part in parts[1:]:
                if isinstance(part, range):
                    is_first[first + part.start : first + part.stop] = True
                    continue
                is_first[line := first + part.line] = True
                self._kind_of_line[line] = kinds.setdefault(part._replace(line=0), len(kinds))
        return np.flatnonzero(is_first)

    @cached_property
    def _kind_of_row(self) -> Array:
        return self._kind_of_line.take(self._first_lines)

    @cached_property
    def _parts(self) -> list[Part]:
        """By kind."""
        _ = self._first_lines
        return list(self._kinds)

    def _of_parts(self, pick: Callable[[Part], int]) -> Array:
        """A number for each row."""
        numbers = list(map(pick, self._parts))
        if not any(numbers):
            return np.zeros(len(self._first_lines), np.int8)
        return np.array(numbers, np.int64).take(self._kind_of_row)

    @cached_property
    def rows(self) -> Array:
        firsts = self._first_lines
        edges = [
            np.searchsorted(firsts, [self._line_at(number, at) for at in passage.span[1:3]]).tolist()
            for number, passage in enumerate(self._passages)
        ]
        rows = np.concatenate([np.arange(*edge) for edge in edges])
        void = np.flatnonzero(self._of_parts(lambda part: part.level == NO_RECORD)).tolist()
        if (headings := self._columns.headings()) is not None:
            named = np.flatnonzero(self._by_row(headings)).tolist()
            void += [row for row in named if self._origin.dialect.is_heading(self.row(row).text)]
        return np.setdiff1d(rows, void) if void else rows

    def _by_row(self, by_line: Array) -> Array:
        return by_line.copy() if len(by_line) == len(self._first_lines) else by_line.take(self._first_lines)

    @cached_property
    def _captions(self) -> tuple[Array, Array, Columns] | None:
        """The rows that are read from a caption, and the line of each among the captions' own columns."""
        if not len(rows := np.flatnonzero(self._of_parts(lambda part: bool(part.caption)))):
            return None
        kinds, lines = np.unique(self._kind_of_row[rows], return_inverse=True)
        captions = Lines.of([self._parts[kind].caption for kind in kinds.tolist()])
        return rows, lines, Columns(captions, self._origin.dialect)

    def _read(self, column: Callable[[Columns], Array]) -> Array:
        """For each row, from its caption or else its first line."""
        found = self._by_row(column(self._columns))
        if self._captions:
            rows, lines, captions = self._captions
            found[rows] = column(captions).take(lines)
        return found

    def _captions_of(self, rows: Array) -> list[bytes]:
        kinds, lines = self._kind_of_row[rows].tolist(), self._lines.each(self._first_lines[rows])
        return [self._parts[kind].caption or line for kind, line in zip(kinds, lines, strict=True)]

    @property
    def crashes(self) -> Array:
        return self._of_parts(lambda part: part.crash) > 0

    @cached_property
    def _positions(self) -> Array:
        """Of each line in its stream, and of the end of each passage after its lines."""
        found = []
        for number, passage in enumerate(self._passages):
            if self._texts[number] is passage.text:
                starts = self._lines.starts[self._tops[number] : self._tops[number + 1]]
                starts = starts - starts[0]
            else:
                starts = Lines(passage.text).starts
            found += [starts + passage.span.start, [passage.span.end]]
        return np.concatenate(found)

    def _opened(self, number: int, of_lines: Sequence[T]) -> Sequence[T]:
        """A passage's share of something that its stream has for each line."""
        stream, span = self._passages[number].stream, self._passages[number].span
        assert isinstance(stream, OpenedStream)
        return of_lines[stream.number(span.start) : stream.number(span.end)]

    @cached_property
    def offsets(self) -> Array:
        return self._by_row(self._line_offsets)

    @cached_property
    def _line_offsets(self) -> Array:
        found = []
        for number, passage in enumerate(self._passages):
            stream = passage.stream
            if isinstance(stream, OpenedStream):
                found.append(np.array(self._opened(number, stream.offsets), np.int64))
            elif isinstance(stream, BareStream) and stream.text is stream.stored:
                top, bottom = self._tops[number : number + 2]
                found.append(self._positions[top + number : bottom + number] + stream.base)
            elif isinstance(stream, BareStream):
                start, end = (stream.offset(at) for at in passage.span[::3])
                found.append(Lines(stream.stored[start - stream.base : end - stream.base]).starts + start)
        return np.concatenate(found)

    @cached_property
    def _files(self) -> Values:
        names, codes = numbered([passage.origin.name for passage in self._passages])
        return names, codes.take(np.searchsorted(self._tops, self._first_lines, "right") - 1)

    def files(self, rows: Array) -> Values:
        """Small files whose lines are read alike may share a table."""
        names, codes = self._files
        return names, codes.take(rows)

    def row(self, number: int) -> StreamRow:
        lines, firsts = self._lines, self._first_lines
        first = int(firsts[number])
        stop = int(firsts[number + 1]) if number + 1 < len(firsts) else len(lines)
        part = self._parts[self._kind_of_line[first]]
        passage = bisect_right(self._tops, first) - 1
        start, end = int(self._positions[first + passage]), int(self._positions[stop + passage])
        text = lines.text[lines.starts[first] : lines.ends[stop - 1]]
        if not self._is_masked:
            text = (own := self._passages[passage]).mask(own.stream.text[start:end], start)[:-1]
        return StreamRow(text, part, self._passages[passage], start, end)
