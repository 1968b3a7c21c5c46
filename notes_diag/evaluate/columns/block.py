"""One array for each thing that the lines of a block say: what a `Dialect` says of each line."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from notes_diag.evaluate.columns.fields import may_have, written_field
from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.headers import heads_of, levels_of, times_of
from notes_diag.evaluate.columns.lines import Bytes, Flags, Ints, Lines
from notes_diag.evaluate.columns.parts import LaidOut, Parts
from notes_diag.evaluate.columns.times import NO_TIME, Instants, read_values
from notes_diag.evaluate.columns.values import Values
from notes_diag.records.formats.derived import DERIVED
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.levels import INFO
from notes_diag.records.formats.opening import Opening
from notes_diag.records.formats.patterns import decoded
from notes_diag.records.formats.prefixes import CR, redrawn


class Columns:
    """Every array has one item for each line, and is worked out on first use."""

    def __init__(self, lines: Lines, dialect: Dialect, openings: Alike[Opening] | None = None) -> None:
        """`openings` are those of the lines, if they have been read already."""
        self.lines, self._dialect = lines, dialect
        if CR in lines.text:
            lines, openings = Lines.of(list(map(redrawn, lines.text.split(b"\n")[:-1]))), None
        self._parts = Parts(lines)
        if openings:
            self._parts.openings = openings
        self._fields: dict[str, tuple[list[str], Ints]] = {}

    def heads(self) -> Flags:
        """Which lines start a record."""
        return self._heads

    def headings(self) -> Flags | None:
        """Which lines only name columns, if the log has such."""
        return self._headings if self._dialect.headings else None

    def times(self) -> Ints:
        """Microseconds since the epoch, or NO_TIME."""
        return self._instants[0]

    def assumed(self) -> Bytes:
        """The ASSUMED flags of each time."""
        return self._instants[1]

    def levels(self) -> Bytes:
        """Indexes into LEVELS."""
        return self._levels

    def field(self, name: str) -> tuple[list[str], Ints]:
        """Values, and each line's index into them, or -1. A value may repeat, or belong to no line."""
        if name not in self._fields:
            self._fields[name] = self._field(name)
        return self._fields[name]

    def templates(self, rows: Ints) -> tuple[list[str], Ints]:
        """The distinct templates of these lines, and each one's index among them."""
        from notes_diag.evaluate.columns.templates import templates_of

        if len(rows) * 4 < len(self.lines):
            return Columns(Lines.of(list(self.lines.each(rows))), self._dialect).templates(
                np.arange(len(rows))
            )
        return templates_of(self._parts, rows, self._own, self._dialect.level_column)

    @cached_property
    def _headings(self) -> Flags:
        headings, every = self._dialect.headings, self._parts.lines.text.split(b"\n")[:-1]
        assert headings
        return np.fromiter(map(bool, map(headings.match, every)), bool, len(every))

    @cached_property
    def _own(self) -> tuple[Ints, LaidOut]:
        """The lines that fit one of the file's own layouts."""
        if not self._dialect.layouts:
            return np.zeros(0, np.int64), []
        found = list(map(self._dialect.first_fit, decoded(self._parts.lines.text).split("\n")[:-1]))
        fits = np.fromiter(map(bool, found), bool, len(found))
        rows = np.flatnonzero(fits & ~self._headings if self._dialect.headings else fits)
        return rows, [each for row in rows.tolist() if (each := found[row])]

    @cached_property
    def _ordinary(self) -> Flags:
        """The lines that are read as in any file."""
        ordinary = ~self._headings if self._dialect.headings else np.ones(len(self.lines), bool)
        ordinary[self._own[0]] = False
        return ordinary

    def _fallbacks(self, lacking: Flags) -> Iterator[tuple[Ints, Ints, Parts]]:
        """For each `Layout.fallbacks` in turn: the rows that still lack, and their places among its lines."""
        rows, found = self._own
        if found and lacking[rows].any():
            yield rows[lacking[rows]], np.flatnonzero(lacking[rows]), self._messages
        if found and found[0][0].is_a_line and lacking[rows].any():
            yield rows[lacking[rows]], rows[lacking[rows]], self._parts

    @cached_property
    def _messages(self) -> Parts:
        return Parts.of_texts([layout.field(match, "message") or "" for layout, match in self._own[1]])

    @cached_property
    def _heads(self) -> Flags:
        if self._dialect.is_csv:
            return ~self._ordinary
        return heads_of(self._parts) | ~self._ordinary if self._dialect.layouts else heads_of(self._parts)

    @cached_property
    def _instants(self) -> Instants:
        clock, (rows, found) = self._dialect.clock, self._own
        if not self._dialect.layouts:
            return times_of(self._parts, clock)
        times, assumed = np.full(len(self.lines), NO_TIME), np.zeros(len(self.lines), np.uint8)
        ordinary, others = self._others
        times[ordinary], assumed[ordinary] = times_of(others, clock)
        stamps = [layout.stamp(match) for layout, match in found]
        times[rows], assumed[rows] = read_values(stamps, clock, self._dialect.layouts[0].time_format)
        lacking = np.zeros(len(times), bool)
        lacking[rows] = ["time" not in layout.columns for layout, _ in found]
        for rows, places, parts in self._fallbacks(lacking):
            times[rows], assumed[rows] = (column.take(places) for column in times_of(parts, clock))
            lacking &= times == NO_TIME
        return times, assumed

    @cached_property
    def _levels(self) -> Bytes:
        if not self._dialect.layouts:
            return self._levels_of(self._parts)
        levels, (ordinary, others) = np.zeros(len(self.lines), np.uint8), self._others
        levels[ordinary] = self._levels_of(others)
        levels[self._own[0]] = [layout.level(match) for layout, match in self._own[1]]
        lacking = (levels == 0) | (levels == INFO) & self._dialect.wraps
        for rows, places, parts in self._fallbacks(lacking):
            inner = levels_of(parts).take(places)
            levels[rows] = np.where(inner, inner, levels[rows])
            lacking &= levels == 0
        return levels

    def _levels_of(self, parts: Parts) -> Bytes:
        levels = levels_of(parts, self._dialect.level_column)
        if self._dialect.wraps and (wanted := (levels == INFO) & parts.is_json).any():
            messages, lines = parts.wrapped(wanted)
            inner = np.append(levels_of(lines), 0).take(np.where(wanted, messages.index, -1))
            np.copyto(levels, inner, "unsafe", inner > 0)
            unsure = np.flatnonzero(wanted & messages.unsure)
            levels[unsure] = [self._dialect.header(line).level for line in parts.lines.each(unsure)]
        return levels

    @cached_property
    def _others(self) -> tuple[Ints, Parts]:
        """The ordinary lines by themselves: the rows of a table have too many shapes to be read twice."""
        rows = np.flatnonzero(self._ordinary)
        return rows, Parts(Lines.of(list(self._parts.lines.each(rows))))

    def _field(self, name: str) -> tuple[list[str], Ints]:
        every = np.ones(len(self.lines), bool)
        values = self._derived(name) if name in DERIVED else self._written(name, every)
        if len(rows := np.flatnonzero(values.unsure)):
            values.put(rows, [self._dialect.fields(line).get(name) for line in self.lines.each(rows)])
        return values.texts, values.index

    def _derived(self, name: str) -> Values:
        values = Values(np.ones(len(self.lines), bool))
        for key, read, beside in DERIVED[name]:
            if not values.open.any():
                break
            if key != name and not self._may_have(key, values.open):
                continue
            wanted = self._having_any(beside, values) if beside else values.open
            if len(rows := np.flatnonzero(wanted)):
                values.take(self._written(key, wanted), rows, rows, None if read is str else read)
        return values

    def _having_any(self, keys: tuple[str, ...], values: Values) -> Flags:
        """The open lines that have one of these fields."""
        having = np.zeros(len(self.lines), bool)
        for key in keys:
            if self._may_have(key, lacking := values.open & ~having):
                found = self._written(key, lacking)
                values.doubt(found.unsure)
                having |= found.index >= 0
        return having & values.open

    def _may_have(self, key: str, wanted: Flags) -> bool:
        return bool(self._dialect.layouts) or may_have(self._parts, key, wanted)

    def _written(self, name: str, wanted: Flags) -> Values:
        if not self._dialect.layouts:
            return written_field(self._parts, name, wanted)
        values, (rows, found), (ordinary, others) = Values(wanted), self._own, self._others
        places = np.flatnonzero(wanted[ordinary])
        values.take(written_field(others, name, wanted[ordinary]), ordinary[places], places)
        if any(name in layout.columns for layout in self._dialect.layouts):
            texts = [layout.field(match, name) for layout, match in found]
            values.put(rows, texts, np.where(wanted[rows], np.arange(len(rows)), -1))
        for rows, places, parts in self._fallbacks(values.open):
            values.take(written_field(parts, name, np.ones(len(parts.lines), bool)), rows, places)
        return values
