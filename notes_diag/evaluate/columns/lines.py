"""A block of text seen as lines, and the ways to look into all of them at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
import stringzilla as sz
from numpy.typing import NDArray

from notes_diag.evaluate.columns.marks import Bytes, Flags, Ints, Marks, later
from notes_diag.records.formats.patterns import SHAPE

__all__ = ["Bytes", "Flags", "Ints", "Lines"]

_PART = 1 << 17
_ENDING = 5
_SAMPLE = 2048
_FEW = 48  # up to this many hits, one search each is quicker than a pass of numpy


class Lines:
    """`text` is whole lines, each ending in LF. `ends` exclude the LF."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.array = np.frombuffer(text, np.uint8)
        self._line_ends = self.marks(lambda part: part == ord("\n"))
        self.ends: Ints = self._line_ends.positions
        self.starts: Ints = np.zeros_like(self.ends)
        np.add(self.ends[:-1], 1, out=self.starts[1:])
        self._held: dict[bytes, bool] = {}
        self._found: dict[bytes, Ints] = {}
        self._rows: dict[bytes, Ints] = {}
        self._shapes: dict[bytes, Ints] = {}

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "Lines":
        return cls(b"\n".join([*lines, b""]))

    def __len__(self) -> int:
        return len(self.ends)

    def holding(self, needle: bytes) -> Flags:
        """Which lines hold these exact bytes."""
        held = np.full(len(self), not needle)
        if needle and b"\n" not in needle:
            held[self.rows_with(needle)] = True
        return held

    def holding_shape(self, shape: bytes) -> Flags:
        """The same, where a 0 stands for any digit."""
        if b"0" not in shape:
            return self.holding(shape)
        if shape not in self._shapes:
            self._shapes[shape] = self.rows_of(
                self._sift(shape, self.text[:_SAMPLE].translate(SHAPE), _has_shape)
            )
        return np.bincount(self._shapes[shape], minlength=len(self)) > 0

    def rows_with(self, needle: bytes) -> Ints:
        """The line of each place where it is found. The caller may not change the result."""
        if needle not in self._rows:
            self._rows[needle] = self.rows_of(self.find(needle))
        return self._rows[needle]

    def has(self, needle: bytes) -> bool:
        if needle not in self._held:
            self._held[needle] = sz.find(self.text, needle) >= 0
        return self._held[needle]

    def find(self, needle: bytes) -> Ints:
        """Every position of the needle, in order. The caller may not change the result."""
        if needle not in self._found:
            self._found[needle] = self._find(needle)
        return self._found[needle]

    def find_key(self, key: bytes) -> Ints:
        """As `find`, for one of many needles that end alike: those share a pass over the text."""
        found = self.find(key[-_ENDING:])
        for back in range(1, len(key) - _ENDING + 1):
            if not len(found):
                break
            same = self.at(found - back) == key[-_ENDING - back]
            found = found if same.all() else found[same]
        return found - max(len(key) - _ENDING, 0)

    def _find(self, needle: bytes) -> Ints:
        few: list[int] = []
        at = sz.find(self.text, needle)
        while at >= 0 and len(few) < _FEW and (len(few) < 4 or at > 1024 * len(few)):
            few.append(at)
            at = sz.find(self.text, needle, at + 1)
        if at < 0:
            return np.array(few, np.int64)
        return self._sift(needle, self.text[at : at + _SAMPLE], np.equal)

    def _sift(self, needle: bytes, sample: bytes, fits: Callable[[Bytes, int], Flags]) -> Ints:
        """The needle's two bytes that are rarest in the sample pick the places to check the others at."""
        order = sorted(range(len(needle)), key=lambda nth: sample.count(needle[nth]))
        one, two = order[0], order[1 % len(order)]

        def both(part: Bytes) -> Flags:
            room = len(part) - len(needle) + 1
            hits = fits(part[one:][:room], needle[one])
            hits &= fits(part[two:][:room], needle[two])
            return hits

        found = self.where(both if len(needle) > 1 else lambda part: fits(part, needle[0]), len(needle) - 1)
        for nth in order[2:]:
            same = fits(self.array[nth:].take(found), needle[nth])
            found = found if same.all() else found[same]
        return found

    def marks(self, test: Callable[[Bytes], Flags], ahead: int = 0) -> Marks:
        """The bytes that pass a test, which is given parts of the text with `ahead` more bytes."""
        packed = np.zeros(len(self.text) // 64 * 8 + 16, np.uint8)
        for at in range(0, len(self.text) - ahead, _PART):  # a part stays in the cache
            part = np.packbits(test(self.array[at : at + _PART + ahead]), bitorder="little")
            packed[at // 8 : at // 8 + len(part)] = part
        return Marks(packed.view("<u8"))

    def where(self, test: Callable[[Bytes], Flags], ahead: int = 0) -> Ints:
        return self.marks(test, ahead).positions

    def next_of(self, wanted: bytes, starts: Ints, stops: Ints) -> Ints:
        """The first of these bytes in each slice, or the slice's stop. For slices that are mostly short."""

        def test(part: Bytes) -> Flags:
            return np.asarray(reduce(np.logical_or, (part == byte for byte in wanted)))

        # Sixteen comparisons are read as one number, whose lowest set bit is the first hit.
        hits = np.packbits(test(self.windows(starts, 16)), bitorder="little").view("<u2")
        found = starts + np.bitwise_count((hits - np.uint16(1)) & ~hits)
        if len(far := np.flatnonzero((hits == 0) & (found < stops))):
            found[far] = self.marks(test).following(found[far], stops[far])
        return np.asarray(np.minimum(found, stops))

    def rows_of(self, positions: Ints) -> Ints:
        """The line of each position."""
        return (
            self._line_ends.before(positions) if len(positions) > 500 else self.ends.searchsorted(positions)
        )

    def at(self, positions: Ints) -> Bytes:
        """The byte at each position. Before the text stands LF, as before any other line."""
        return self.array.take(positions, mode="wrap")

    def windows(self, positions: Ints, width: int) -> Bytes:
        """A row of `width` bytes from each position on, with zeros past the end of the text."""
        last = len(self.text) - width
        late = np.flatnonzero(positions > last)
        if last < 0:
            found = np.empty(len(positions), f"V{width}")
        else:
            found = _overlapping(self.text, width)[np.minimum(positions, last) if len(late) else positions]
        if len(late):
            tail = max(last, 0)
            found[late] = _overlapping(self.text[tail:] + bytes(width), width)[positions[late] - tail]
        return found.view(np.uint8).reshape(-1, width)

    def slices(self, starts: Ints, stops: Ints) -> list[bytes]:
        text = self.text
        return [text[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]

    def each(self, rows: Ints) -> Iterator[bytes]:
        return iter(self.slices(self.starts[rows], self.ends[rows]))

    @cached_property
    def backslashes(self) -> Marks | None:
        return self.marks(lambda part: part == ord("\\")) if ord("\\") in self.text else None

    @cached_property
    def quotes(self) -> tuple[Marks, Flags]:
        """The unescaped double quotes, and the lines where that is hard to tell."""
        quotes, unsure = self.marks(lambda part: part == ord('"')), np.zeros(len(self), bool)
        if not self.backslashes:
            return quotes, unsure
        escaped = later(self.backslashes.bits)
        unsure[self.rows_of(Marks(quotes.bits & escaped & later(escaped)).positions)] = True
        return Marks(quotes.bits & ~escaped), unsure


def _has_shape(some: Bytes, shape: int) -> Flags:
    return np.asarray(some - ord("0") < 10 if shape == ord("0") else some == shape)


def _overlapping(text: bytes, width: int) -> NDArray[np.void]:
    return np.ndarray((len(text) - width + 1,), f"V{width}", text, 0, (1,))
