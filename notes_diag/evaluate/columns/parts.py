"""Where the parts of a block's lines stand: openings, layouts, requests and JSON objects.

Each is found on first use, and shared by all the columns that need it.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from notes_diag.evaluate.columns.access import Requests
from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.lines import Flags, Ints, Lines
from notes_diag.evaluate.columns.objects import Objects
from notes_diag.evaluate.columns.values import Values
from notes_diag.records.formats.keys import MESSAGE_KEYS
from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.layouts import BY_OPENING, LAYOUTS, find_layout
from notes_diag.records.formats.objects import OBJECT_MARK
from notes_diag.records.formats.opening import Opening, read_opening
from notes_diag.records.formats.patterns import SHAPE, first_line

_SIGNS = {"json": b"{", "auditd": b"msg=audit(", "access": b"/"}  # no line of that format is without it
LaidOut = list[tuple[Layout, Match]]


class Parts:
    """`unwrap` is false for lines that were themselves a JSON object's message."""

    def __init__(self, lines: Lines, unwrap: bool = True) -> None:
        self.lines, self.unwrap = lines, unwrap
        self._laid_out: dict[int, tuple[Layout, Match] | None] = {}
        self._wrapped: tuple[Flags, Values, Parts] | None = None

    @classmethod
    def of_texts(cls, texts: list[str], unwrap: bool = True) -> "Parts":
        """The first line of each."""
        joined = "\n".join([*texts, ""])
        is_plain = joined.count("\n") == len(texts) and not any(each in joined for each in "\r\x1b\xa0\u202f")
        return cls(Lines(joined.encode()) if is_plain else Lines.of(list(map(first_line, texts))), unwrap)

    @cached_property
    def openings(self) -> Alike[Opening]:
        return Alike(self.lines, self.lines.starts, self.lines.ends, read_opening)

    @cached_property
    def formats(self) -> set[str]:
        return {opening.format for opening in self.openings.answers}

    def has_format(self, format: str) -> bool:
        """Messages that begin with ids have too many openings to read them without need."""
        if "openings" not in vars(self) and not self.lines.has(_SIGNS.get(format, b"\n")):
            return False
        return format in self.formats

    def of_format(self, format: str) -> Flags:
        if not self.has_format(format) or len(self.formats) < 2:
            return np.full(len(self.lines), self.has_format(format))
        return self.openings.flags(lambda opening: opening.format == format)

    @cached_property
    def is_json(self) -> Flags:
        return self.of_format("json")

    @cached_property
    def requests(self) -> Requests | None:
        return Requests(self.lines, self.of_format("access")) if ord('"') in self.lines.text else None

    @cached_property
    def objects(self) -> Objects | None:
        """Those that are a whole line, and those that end a text line."""
        lines, starts = self.lines, np.full(len(self.lines), -1)
        if not self.is_json.all() and len(marks := lines.find(OBJECT_MARK)):
            rows, first = np.unique(lines.rows_of(marks), return_index=True)
            ends = lines.ends[rows]
            with_array = (lines.windows(np.maximum(ends - 4, 0), 4) == list(b"} []")).all(axis=1)
            starts[rows] = np.where(with_array | (lines.at(ends - 1) == ord("}")), marks[first], -1)
        elif not self.has_format("json"):
            return None
        if self.has_format("json"):
            np.copyto(starts, lines.starts + self.openings.column(lambda it: it.end), where=self.is_json)
        return Objects(lines, starts)

    def member(self, name: str, wanted: Flags) -> Values:
        values = Values(wanted)
        if self.objects:
            self.objects.put(values, name)
        return values

    def wrapped(self, wanted: Flags) -> "tuple[Values, Parts]":
        """The message of each wanted object, and those messages as lines."""
        if not self._wrapped or (wanted > self._wrapped[0]).any():
            messages = Values(wanted)
            for key in MESSAGE_KEYS:
                if self.objects and messages.open.any():
                    self.objects.put(messages, key)
            self._wrapped = wanted.copy(), messages, Parts.of_texts(messages.texts, unwrap=False)
        return self._wrapped[1:]

    def laid_out(self, wanted: Flags, of_use: Callable[[Layout], bool]) -> tuple[Ints, LaidOut]:
        """The wanted lines that fit a layout. Only lines with the cues of one that is of use are tried."""
        rows: list[int] = []
        may_fit = "openings" in vars(self) or any(
            _has_cues(self.lines, it.cues) for it in filter(of_use, LAYOUTS)
        )
        for format in self.formats if may_fit else ():
            if not format:
                rows += self.without_opening[wanted.take(self.without_opening)].tolist()
            elif layouts := list(filter(of_use, BY_OPENING.get(format, ()))):
                rows += self._fitting(np.flatnonzero(wanted & self.of_format(format)), format, layouts)
        return np.array(rows, np.int64), [found for row in rows if (found := self._laid_out[row])]

    @cached_property
    def without_opening(self) -> Ints:
        """The lines that have no opening, and yet fit a layout."""
        rows = np.flatnonzero(self.of_format(""))
        first = self.lines.at(self.lines.starts.take(rows))
        unindented = rows[(first != ord(" ")) & (first - ord("\t") > ord("\r") - ord("\t"))]
        return np.array(self._fitting(unindented, "", BY_OPENING[""]), np.int64)

    def _fitting(self, rows: Ints, format: str, layouts: list[Layout]) -> list[int]:
        if not len(rows):
            return []
        cues = [layout.cues for layout in layouts]
        if are_few(rows, self.lines):
            rows = rows[_holding_any(Lines.of(list(self.lines.each(rows))), cues)]
        else:
            rows = rows[_holding_any(self.lines, cues).take(rows)]
        for row, line in zip(rows.tolist(), self.lines.each(rows), strict=True):
            if row not in self._laid_out:
                self._laid_out[row] = find_layout(line, format)
        return [row for row in rows.tolist() if self._laid_out[row]]


def are_few(rows: Ints, lines: Lines) -> bool:
    """So few that they are quicker to search by themselves."""
    return 8 * len(rows) < len(lines)


def _has_cues(lines: Lines, cues: tuple[bytes, ...]) -> bool:
    return all(lines.has(cue) for cue in cues if b"0" not in cue)


def _holding_any(lines: Lines, sets: list[tuple[bytes, ...]]) -> Flags:
    """The lines whose shape holds all the cues of one set."""
    held = np.zeros(len(lines), bool)
    for cues in sets:
        if not _has_cues(lines, cues):
            continue
        rows = np.flatnonzero(lines.holding_shape(cues[0]))
        for cue in cues[1:]:
            if are_few(rows, lines):
                rows = rows[np.array([cue in line.translate(SHAPE) for line in lines.each(rows)], bool)]
            else:
                rows = rows[lines.holding_shape(cue).take(rows)]
        held[rows] = True
    return held
