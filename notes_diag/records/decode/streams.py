"""The decoded lines of one writer, and where in the stored bytes each of them began."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from notes_diag.records.colours import ESCAPE, has_hard_space, unstyled
from notes_diag.records.decode.cleaning import clean, few_styled_lines
from notes_diag.records.lines import count_newlines, line_starts, next_line, skip_lines


class Stream:
    """A *position* is where a line starts in `text`; an *offset* is a place in the stored bytes."""

    text: bytes  # whole lines, each with its end
    breaks: Sequence[int] = ()  # positions that no record reaches across, in order
    fields: Mapping[str, str] = {}  # what the envelope says of every line
    stamps: Sequence[bytes] = ()  # the envelope's time for each line, if it gives times
    opened = False  # nothing before the text can be part of its first line or record
    closed = False  # nor anything after it, of its last
    is_in_order = True  # whether its lines are in the order in which they were written
    ends_the_file = False  # its last line is the last that was written to the file, or nearly so
    unfinished = False  # the last line's end has not been written yet

    def position(self, offset: int) -> int:
        """Of the first line that begins at or after the offset."""
        raise NotImplementedError

    def offset(self, position: int) -> int:
        raise NotImplementedError

    def stamp(self, position: int) -> bytes:
        return b""

    def was_decoded(self, start: int, end: int) -> bool:
        """Whether an envelope or styles came off the lines between these positions."""
        raise NotImplementedError


def _carried(at: int, own: list[int], other: list[int]) -> int:
    nearest = bisect_right(own, at) - 1
    return other[nearest] + at - own[nearest]


class BareStream(Stream):
    """Lines with no envelope: each stored line is one line."""

    def __init__(self, stored: bytes, base: int, encoding: str, fence: int) -> None:
        self.unfinished = bool(stored) and not stored.endswith(b"\n")
        self.stored = stored + b"\n" if self.unfinished else stored
        # Places in `stored`, and their positions, between which the two texts are the same.
        self._same_from: tuple[list[int], list[int]] | None = None
        styled = few_styled_lines(self.stored, encoding)
        self.text = clean(self.stored, encoding) if styled is None else self._unstyled(styled)
        self.base = base
        self._last = 0, 0  # a position and its place in `stored`, from which the next is found
        if base < fence < base + len(stored):
            self.breaks = [self.position(fence)]

    def _unstyled(self, lines: list[tuple[int, int]]) -> bytes:
        view, places, positions = memoryview(self.stored), [0], [0]
        pieces: list[bytes | memoryview] = []
        for start, end in lines:
            pieces += [view[places[-1] : start], line := unstyled(self.stored[start:end])]
            positions.append(positions[-1] + start - places[-1] + len(line))
            places.append(end)
        self._same_from = places, positions
        return self.stored if places[-1] == positions[-1] else b"".join([*pieces, view[places[-1] :]])

    def position(self, offset: int) -> int:
        at = next_line(self.stored, offset - self.base)
        if self._same_from:
            return _carried(at, *self._same_from)
        return (
            at if self.text is self.stored else skip_lines(self.text, 0, count_newlines(self.stored, 0, at))
        )

    def offset(self, position: int) -> int:
        if self.text is self.stored:
            return self.base + position
        if self._same_from:
            return self.base + _carried(position, *self._same_from[::-1])
        known, at = self._last if self._last[0] <= position else (0, 0)
        self._last = position, skip_lines(self.stored, at, count_newlines(self.text, known, position))
        return self.base + self._last[1]

    def padding(self, offset: int) -> int:
        """The NULs that a crash or a truncation left before the line at this offset."""
        at = offset - self.base
        if self.stored[at]:
            return 0
        line = self.stored[at : next_line(self.stored, at + 1)]
        return len(line) - len(line.lstrip(b"\0"))

    def was_decoded(self, start: int, end: int) -> bool:
        if self.text is self.stored:
            return False
        first = self.offset(start) - self.base
        stored = self.stored[first : self.offset(end) - self.base]
        return has_hard_space(stored) or stored.count(ESCAPE) > self.text.count(ESCAPE, start, end)


class OpenedStream(Stream):
    """Lines taken out of envelopes. Where one stored line held several, their offsets count up from its."""

    def __init__(self, text: bytes, offsets: list[int], stamps: list[bytes], breaks: list[int]) -> None:
        """`text` is clean. `breaks` are offsets."""
        self.text = text
        self.starts = line_starts(text)
        self.offsets = offsets
        self.stamps = stamps
        self.breaks = sorted(set(map(self.position, breaks)))
        self.wrapped = True

    def position(self, offset: int) -> int:
        return self.starts[bisect_left(self.offsets, offset)]

    def number(self, position: int) -> int:
        return bisect_left(self.starts, position)

    def offset(self, position: int) -> int:
        return self.offsets[self.number(position)]

    def stamp(self, position: int) -> bytes:
        return self.stamps[self.number(position)]

    def was_decoded(self, start: int, end: int) -> bool:
        return self.wrapped
