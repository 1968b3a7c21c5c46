"""When the records of a block were written: `StreamRow.read_header` for many at once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from notes_diag.evaluate.columns import Columns, Lines
from notes_diag.evaluate.framed import FramedBlock
from notes_diag.query.table import UNTIMED, Array
from notes_diag.records import neighbours
from notes_diag.records.formats.dates import shows_date
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.neighbours import UNKNOWN, Timed


class Bounds(NamedTuple):
    earliest: Array
    latest: Array  # the same for a record that has a time of its own
    assumed: Array


class TimedBlock(FramedBlock):
    _has_moved = False
    _ends_untimed = False  # a bound is the file's modification time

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

    def _written(self) -> tuple[Array, Array]:
        """Each row's own time, or its envelope's, and what was assumed for it."""
        if self._stamps and self._stamps[1].all():
            return self._stamps[0], np.zeros(len(self._first_lines), np.uint8)
        times, assumed = self._read(Columns.times), self._read(Columns.assumed)
        if self._stamps:
            return np.where(self._stamps[1], self._stamps[0], times), np.where(self._stamps[1], 0, assumed)
        return times, assumed

    def _may_move(self, times: Array, flags: Array) -> bool:
        timeline = self._origin.timeline
        if not timeline or not (assumed := int(np.bitwise_or.reduce(flags))):
            return False
        times = times[times != UNTIMED]
        moves = bool(len(times)) and timeline.moves(int(times.min()), int(times.max()), assumed)
        self._has_moved |= moves
        return moves

    @property
    def has_moving_times(self) -> bool:
        """Whether some time depends on its record's place in the file."""
        return bool(self.bounds) and self._has_moved

    @property
    def assumed(self) -> Array:
        return self.bounds.assumed

    @cached_property
    def bounds(self) -> Bounds:
        times, assumed = self._written()
        if self._may_move(times, assumed) and self._origin.timeline:
            times = self._origin.timeline.settle_all(times, assumed, self.offsets)
        if not len(times) or times.min() != UNTIMED:
            return Bounds(times, times, assumed)
        bounds, untimed = Bounds(times, times.copy(), assumed), self.rows[times[self.rows] == UNTIMED]
        owners = np.searchsorted(self._tops, self._first_lines[untimed], "right") - 1
        numbers, firsts = np.unique(owners, return_index=True)
        for number, rows in zip(numbers.tolist(), np.split(untimed, firsts[1:]), strict=False):
            if self._passages[number].neighbours.give_bounds and self._has_time_near(number):
                self._bound(number, rows, bounds)
        return bounds

    def _has_time_near(self, number: int) -> bool:
        passage, (top, bottom) = self._passages[number], self._tops[number : number + 2]
        around, (start, _, _, end) = passage.neighbours, passage.span
        if passage.stream.ends_the_file or (self._columns.times()[top:bottom] != UNTIMED).any():
            return True
        return bool(around.before(start) or around.after(end - 1, end))

    def _timed_lines(self, number: int, edges: Array) -> tuple[Array, Array, Array, Array]:
        """The start, end, time and flags of the timed lines on each side of these, and of their passage."""
        passage, (top, bottom) = self._passages[number], self._tops[number : number + 2]
        times, flags = self._columns.times()[top:bottom], self._columns.assumed()[top:bottom]
        lines = np.flatnonzero(times != UNTIMED)
        is_near, after = np.zeros(len(lines) + 2, bool), lines.searchsorted(edges - top)
        is_near[after] = is_near[after + 1] = True
        lines = lines[is_near[1:-1]]
        times, flags, places = times[lines], flags[lines], self._positions[top + number :]
        if self._may_move(times, flags) and self._origin.timeline:
            times = self._origin.timeline.settle_all(times, flags, self._line_offsets[top + lines])

        def beside(line: Timed | None, far: int) -> list[int]:
            if not line:
                return [far, far, UNTIMED, 0]
            self._may_move(np.array([line.header.time]), np.array([line.header.assumed]))
            return [line.start, line.end, passage.neighbours.settled(line).time or 0, line.header.assumed]

        around, (start, _, _, end) = passage.neighbours, passage.span
        first, last = beside(around.before(start), -(1 << 40)), beside(around.after(end - 1, end), 1 << 40)
        starts, ends, all_times, all_flags = (
            np.concatenate([[before], column, [after]])
            for before, column, after in zip(
                first, (places[lines], places[lines + 1], times, flags), last, strict=True
            )
        )
        return starts, ends, all_times, all_flags

    def _bound(self, number: int, rows: Array, bounds: Bounds) -> None:
        """Gives these untimed rows of one passage the times of the lines around them."""
        passage, reach = self._passages[number], neighbours.REACH
        firsts, stops = self._first_lines[rows], np.append(self._first_lines, len(self._lines))[rows + 1]
        starts, ends, times, flags = self._timed_lines(number, np.append(firsts, stops))
        start, end = self._positions[firsts + number], self._positions[stops + number]
        before, after = np.searchsorted(ends, start, "right") - 1, np.searchsorted(starts, end)

        def is_unbroken(one: Array, other: Array) -> Array:
            breaks = np.array(passage.neighbours.breaks, np.int64)
            return np.searchsorted(breaks, one, "right") == np.searchsorted(breaks, other, "right")

        has_earlier = (start - ends[before] <= reach) & is_unbroken(starts[before], start)
        has_later = (starts[after] - end <= reach) & is_unbroken(start, starts[after])
        earlier, later = (
            np.where(has_earlier, times[before], UNTIMED),
            np.where(has_later, times[after], UNKNOWN),
        )
        assumed = (flags[before] * has_earlier) | (flags[after] * has_later)
        earlier, later = np.minimum(earlier, later), np.maximum(earlier, later)

        size, is_crash = len(passage.stream.text), self.crashes[rows]
        at_end = ~has_later & (size - end <= reach) & is_unbroken(start, size)
        at_end &= has_earlier | (is_crash & (end == size))
        if at_end.any() and (modified := passage.end_of_file(size, size)):
            later[at_end] = np.maximum(earlier[at_end], modified.header.time or 0)
            self._ends_untimed = True
        is_bounded = has_earlier | (later != UNKNOWN)
        asked = np.flatnonzero(is_bounded & ~is_crash)
        is_bounded[asked] = [not shows_date(line) for line in self._captions_of(rows[asked])]
        for column, values in zip(bounds, (earlier, later, assumed), strict=True):
            column[rows[is_bounded]] = values[is_bounded]
