"""What the records of a block say, as arrays: their times, levels, fields and patterns."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import stringzilla as sz

from notes_diag.evaluate.columns import Columns, Lines
from notes_diag.evaluate.framed import FramedBlock
from notes_diag.query.columns import Column
from notes_diag.query.matcher import Literal, Matcher
from notes_diag.query.table import NO_TIMES, UNTIMED, Array, BlockFacts, Values
from notes_diag.records.formats import ASSUMED_YEAR
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.passage import Passage
from notes_diag.records.row import with_exception

_LOWER = bytes(range(256)).lower()


class RecordTable(FramedBlock):
    def __init__(self, passages: Sequence[Passage]) -> None:
        super().__init__(passages)
        self._held: dict[Matcher, Array] = {}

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

    @cached_property
    def _stamps(self) -> tuple[Array, Array] | None:
        """The time that each row's envelope gives, and which rows have one."""
        streams = [passage.stream for passage in self._passages]
        if not any(any(stream.stamps) for stream in streams):
            return None
        stamps = Lines.of(
            [each for n, stream in enumerate(streams) for each in self._opened(n, stream.stamps)]
        )
        times = Columns(stamps, Dialect(self._origin.dialect.clock)).times()
        return self._by_row(times), self._by_row(stamps.ends > stamps.starts)

    @cached_property
    def _written(self) -> tuple[Array, Array]:
        """Each row's time and what was assumed for it: its envelope's, its own, or that of its run."""
        if self._stamps and self._stamps[1].all():
            return self._stamps[0], np.zeros(len(self._first_lines), np.uint8)
        times, assumed = self._read(Columns.times), self._read(Columns.assumed)
        if self._run_of_line:
            heirs, leads = np.searchsorted(
                self._first_lines, list(zip(*self._run_of_line.items(), strict=True))
            )
            heirs, leads = heirs[times[heirs] == UNTIMED], leads[times[heirs] == UNTIMED]
            times[heirs], assumed[heirs] = times[leads], assumed[leads]
        if self._stamps:
            return np.where(self._stamps[1], self._stamps[0], times), np.where(self._stamps[1], 0, assumed)
        return times, assumed

    @property
    def assumed(self) -> Array:
        return self._written[1]

    @cached_property
    def has_moving_times(self) -> bool:
        """Whether some time depends on its record's place in the file."""
        timeline, (times, flags) = self._origin.timeline, self._written
        if not timeline or not (assumed := int(np.bitwise_or.reduce(flags))):
            return False
        times = times[times != UNTIMED]
        return bool(len(times)) and timeline.moves(int(times.min()), int(times.max()), assumed)

    @cached_property
    def times(self) -> Array:
        if self._origin.timeline and self.has_moving_times:
            return self._origin.timeline.settle_all(*self._written, self.offsets)
        return self._written[0]

    @cached_property
    def levels(self) -> Array:
        levels = self._read(Columns.levels)
        if (given := self._of_parts(lambda part: max(part.level, 0))).any():
            np.copyto(levels, given, "unsafe", given > 0)
        return levels

    @cached_property
    def unrecognised(self) -> Array:
        return self._of_parts(lambda part: part.unrecognised).astype(np.int64)

    @property
    def crashes(self) -> Array:
        return self._of_parts(lambda part: part.crash) > 0

    def facts(self, newlines: int, with_times: bool) -> BlockFacts | None:
        """What it has worked out so far, for the index; `with_times`, its times in any case.

        None if that is nothing, or depends on more than this block.
        """
        worked_out = vars(self)
        if "rows" not in worked_out:
            return None
        if not len(rows := self.rows):
            return BlockFacts(newlines, NO_TIMES, levels=0, unrecognised=0)
        facts = BlockFacts(newlines, unrecognised=int(self.unrecognised.take(rows).sum()))
        if with_times or "times" in worked_out:
            if self.has_moving_times:
                return None
            own = self.times.take(rows)
            times = (int(own.min()), int(own.max())) if own.min() != UNTIMED else None
            facts = facts._replace(times=times, yearless=bool((self.assumed & ASSUMED_YEAR).any()))
        if "levels" in worked_out:
            facts = facts._replace(levels=int(np.bitwise_or.reduce(1 << self.levels.take(rows))))
        return facts

    def values(self, column: Column, rows: Array) -> Values:
        return column.of_all(self, rows)

    def field(self, name: str, rows: Array) -> Values:
        texts, codes = self._columns.field(name)
        values, codes = list(texts), self._by_row(codes)
        if self._captions:
            captioned, lines, captions = self._captions
            texts, own = captions.field(name)
            codes[captioned] = np.where(own < 0, -1, own + len(values)).take(lines)
            values += texts
        for number, passage in enumerate(self._passages):
            if name in passage.fields:
                own = codes[slice(*np.searchsorted(self._first_lines, self._tops[number : number + 2]))]
                own[own < 0] = len(values)
                values.append(passage.fields[name])
        return values, codes.take(rows)

    def templates(self, rows: Array) -> Values:
        values: list[str] = []
        codes, lines = np.zeros(len(rows), np.int64), np.full(len(self._first_lines), -1)
        readers = [(self._columns, self._first_lines, np.ones(len(rows), bool))]
        if self._captions:
            lines[self._captions[0]] = self._captions[1]
            captioned = lines.take(rows) >= 0
            readers = [(self._columns, self._first_lines, ~captioned), (self._captions[2], lines, captioned)]
        for columns, line_of_row, chosen in readers:
            if chosen.any():
                texts, own = columns.templates(line_of_row.take(rows[chosen]))
                codes[chosen] = own + len(values)
                values += texts
        if len(raised := np.flatnonzero(self._of_parts(lambda part: bool(part.exception)).take(rows))):
            size, kinds = len(values), self._kind_of_row[rows[raised]].astype(np.int64)
            pairs, index = np.unique(kinds * size + codes[raised], return_inverse=True)
            values += [
                with_exception(values[x % size], self._parts[x // size].exception) for x in pairs.tolist()
            ]
            codes[raised] = size + index
        return values, codes

    @cached_property
    def _folded(self) -> Lines:
        text = self._lines.text
        return Lines(sz.translate(text, _LOWER) if text.isascii() else sz.utf8_uncased_fold(text))

    def lines_holding(self, matcher: Matcher) -> Array:
        if matcher not in self._held:
            lines, found = self._lines, np.zeros(len(self._lines), bool)
            starts = list(matcher.escaped_matches(lines.text))
            if not isinstance(matcher.shown, Literal):
                starts += matcher.shown.matching_lines(lines.text[:-1])
            else:
                for text, caseless in matcher.shown.spellings:
                    found |= (
                        self._folded.holding(sz.utf8_uncased_fold(text)) if caseless else lines.holding(text)
                    )
            found[np.searchsorted(lines.starts, starts)] = True
            self._held[matcher] = found
        return self._held[matcher]

    def holding(self, matcher: Matcher) -> Array:
        found = self.lines_holding(matcher)
        return (
            found
            if len(self._first_lines) == len(found)
            else np.logical_or.reduceat(found, self._first_lines)
        )
