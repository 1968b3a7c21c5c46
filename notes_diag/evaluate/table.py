"""What the records of a block say, as arrays: their times, levels, fields and patterns."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np
import stringzilla as sz

from notes_diag.evaluate.columns import Columns, Lines
from notes_diag.evaluate.times import Bounds, TimedBlock
from notes_diag.query.columns import Column
from notes_diag.query.matcher import Literal, Matcher
from notes_diag.query.table import NO_TIMES, UNTIMED, Array, BlockFacts, Records, Values
from notes_diag.records.formats import ASSUMED_YEAR
from notes_diag.records.passage import Passage
from notes_diag.records.row import with_exception

_LOWER = bytes(range(256)).lower()


class Valued:
    """What a table of records makes of their bounds and columns."""

    since: int | None = None  # of the window that its records are counted in

    def __init__(self) -> None:
        self._values: dict[Column, tuple[Array, int | None, Values]] = {}
        self._times: dict[int | None, Array] = {}

    @property
    def bounds(self) -> Bounds:
        raise NotImplementedError

    @property
    def times(self) -> Array:
        """As `Row.time`."""
        earliest, latest, _ = self.bounds
        if earliest is latest:
            return earliest
        if self.since not in self._times:
            times = np.where(earliest == UNTIMED, latest, earliest)
            is_bounded = (latest != earliest) & (self.since is not None)
            self._times[self.since] = np.where(is_bounded, np.maximum(times, self.since or 0), times)
        return self._times[self.since]

    def values(self, column: Column, rows: Array) -> Values:
        """A count's keys and aggregates ask for the same columns of the same rows."""
        if (known := self._values.get(column)) is None or known[0] is not rows or known[1] != self.since:
            known = self._values[column] = rows, self.since, self._worked_out(column, rows)
        return known[2]

    def _worked_out(self, column: Column, rows: Array) -> Values:
        return column.of_all(cast(Records, self), rows)


class RecordTable(TimedBlock, Valued):
    def __init__(self, passages: Sequence[Passage], headers_only: bool = False) -> None:
        TimedBlock.__init__(self, passages, headers_only)
        Valued.__init__(self)
        self._held: dict[Matcher, Array] = {}

    @cached_property
    def levels(self) -> Array:
        levels = self._read(Columns.levels)
        if (given := self._of_parts(lambda part: max(part.level, 0))).any():
            np.copyto(levels, given, "unsafe", given > 0)
        return levels

    @cached_property
    def unrecognised(self) -> Array:
        return self._of_parts(lambda part: part.unrecognised).astype(np.int64)

    def facts(self, newlines: int, with_times: bool) -> BlockFacts | None:
        """What it has worked out so far, for the index; `with_times`, its times in any case.

        None if that is nothing, or depends on more than this block.
        """
        worked_out = vars(self)
        if "rows" not in worked_out:
            return None
        if not len(rows := self.rows):
            return BlockFacts(newlines, NO_TIMES, levels=0, unrecognised=0)
        unrecognised = int(self.unrecognised.take(rows).sum()) if self.unrecognised.any() else 0
        facts = BlockFacts(newlines, unrecognised=unrecognised)
        if with_times or "bounds" in worked_out:
            if self.has_moving_times:
                return None
            earliest, latest = (bound.take(rows) for bound in self.bounds[:2])
            times = (int(earliest.min()), int(latest.max())) if latest.min() != UNTIMED else None
            facts = facts._replace(
                modified=self._origin.dialect.clock.modified if self._ends_untimed else None
            )
            facts = facts._replace(times=times, yearless=bool((self.assumed & ASSUMED_YEAR).any()))
        if "levels" in worked_out:
            facts = facts._replace(levels=int(np.bitwise_or.reduce(1 << self.levels.take(rows))))
        return facts

    @cached_property
    def _masked(self) -> "RecordTable":
        """The same rows, for whatever reads more of them than was expected."""
        return RecordTable(self._passages)

    def first_lines(self, rows: Array) -> list[bytes]:
        table = self if self._is_masked else self._masked
        return list(table._lines.each(table._first_lines.take(rows)))

    def field(self, name: str, rows: Array) -> Values:
        if not self._is_masked:
            return self._masked.field(name, rows)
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
        if not self._is_masked:
            return self._masked.templates(rows)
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
        if not self._is_masked:
            return self._masked.lines_holding(matcher)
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
