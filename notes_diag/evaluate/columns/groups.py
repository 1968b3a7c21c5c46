"""Collapsing many slices of a block to the few that differ, so that each is read only once."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from functools import cache
from typing import Any, Generic, TypeVar, cast

import numpy as np
import stringzilla as sz
from numpy.typing import NDArray

from notes_diag.evaluate.columns.lines import Bytes, Flags, Ints, Lines
from notes_diag.records.formats.memory import Answer, Reaching
from notes_diag.records.formats.patterns import HEAD, SHAPE

Words = NDArray[np.uint64]  # bytes, eight to a number: one row for each eight, one column for each slice
Item = TypeVar("Item")
Other = TypeVar("Other", bound=Reaching)

_HANDFUL = 24  # so few slices are quicker to read one by one
_CROWD = 200
_ROUNDS = 8
_MIXERS = np.array([pow(0x9E3779B97F4A7C15, nth + 1, 2**64) for nth in range(HEAD // 8 + 8)], np.uint64)


class Alike(Generic[Answer]):
    """What `ask` says of each slice, asked once for all whose shapes agree as far as it reached."""

    def __init__(self, lines: Lines, starts: Ints, ends: Ints, ask: Callable[[bytes], Answer]) -> None:
        self._lines, self._starts, self._ask = lines, starts, ask
        self._sizes = np.minimum(ends - starts, HEAD)
        self._numbers: dict[Answer, int] = {}
        self.index: Ints = np.zeros(len(starts), np.int64)
        rows = np.arange(len(starts))
        if len(rows) > _HANDFUL:
            rows = self._in_rounds(rows)
        self.index[rows] = self._answer(rows)[0]
        self.answers = list(self._numbers)

    def mapped(self, pick: Callable[[Answer], Other]) -> "Alike[Other]":
        """A part of each answer."""
        other: Any = copy(self)
        other.answers = list(map(pick, self.answers))
        return cast(Alike[Other], other)

    def column(self, pick: Callable[[Answer], int]) -> Ints:
        return self._spread([pick(answer) for answer in self.answers], np.int64)

    def flags(self, pick: Callable[[Answer], object]) -> Flags:
        return self._spread([bool(pick(answer)) for answer in self.answers], bool)

    def _spread(self, picked: list[Any], kind: type) -> NDArray[Any]:
        if len(set(picked)) == 1:
            return np.full(len(self.index), picked[0], kind)
        return np.array(picked, kind).take(self.index)

    def _answer(self, rows: Ints) -> tuple[Ints, Ints]:
        starts, sizes = self._starts[rows], self._sizes[rows]
        answers = list(map(self._ask, self._lines.slices(starts, starts + sizes)))
        numbers = [self._numbers.setdefault(answer, len(self._numbers)) for answer in answers]
        reaches = np.array([answer.reach for answer in answers], np.int64)
        return np.array(numbers, np.int64), np.minimum(np.minimum(reaches, sizes + 1), HEAD)

    def _least_reach(self, rows: Ints, samples: int) -> int:
        return int(self._answer(rows[:: len(rows) // samples])[1].min())

    def _shapes(self, rows: Ints, size: int) -> Words:
        windows = self._lines.windows(self._starts.take(rows), -(-size // 8) * 8)
        sz.translate(windows.reshape(-1).data, SHAPE, True)
        return as_words(windows)

    def _in_rounds(self, rows: Ints) -> Ints:
        """Settles most rows, and returns the rest."""
        for turn in range(_ROUNDS):
            # A few samples suggest how many bytes decide. A wrong guess costs time, never an answer.
            guess = self._least_reach(rows, 5)
            shapes = self._shapes(rows, guess)
            leaders, group = by_hash(masked(shapes.copy(), guess), turn)
            if len(leaders) > _CROWD and (less := self._least_reach(rows[leaders], 12)) < guess:
                leaders, group = by_hash(masked(shapes.copy(), less), turn)
            numbers, reaches = self._answer(rows[leaders])
            if (farthest := int(reaches[np.bincount(group) > 1].max(initial=0))) > 8 * len(shapes):
                shapes = self._shapes(rows, min(farthest, guess + 32))
            followed = np.minimum(reaches, 8 * len(shapes))
            if len(leaders) == 1:
                differences = masked(shapes ^ shapes[:, leaders], int(followed[0]))
            else:
                differences, whole = shapes[:, leaders].take(group, axis=1), int(followed.min()) // 8
                differences ^= shapes
                differences[whole:] &= _masks(len(shapes))[whole:, followed].take(group, axis=1)
            unsettled = np.bitwise_or.reduce(differences) != 0
            if (followed < reaches).any():
                unsettled |= (followed < reaches).take(group)
            unsettled[leaders] = False
            self.index[rows if turn else slice(None)] = numbers.take(group)
            rows = rows[unsettled]
            if len(rows) <= _HANDFUL:
                break
        return rows


def distinct(lines: Lines, starts: Ints, stops: Ints) -> tuple[bytes, Ints]:
    """The slices that differ, each with a line end, and each slice's index among them. A few may repeat."""
    sizes = stops - starts
    if len(sizes) <= _HANDFUL:
        return b"\n".join([*lines.slices(starts, stops), b""]), np.arange(len(sizes))
    longest = int(sizes.max())
    count = min(longest, HEAD - 1) // 8 + 1
    windows = lines.windows(starts, 8 * count)
    words = as_words(windows) & _masks(count).take(np.minimum(sizes, 8 * count), axis=1)
    # The last byte is free for the size, so that a NUL is not taken for the end. Long slices stay apart.
    words[-1] |= sizes.view(np.uint64) << np.uint64(56)
    leaders, group = equal_columns(words, longest >= HEAD and sizes >= HEAD)
    if longest >= HEAD or len(leaders) <= _HANDFUL:
        return b"\n".join([*lines.slices(starts[leaders], stops[leaders]), b""]), group
    windows, sizes = windows.take(leaders, axis=0), sizes.take(leaders)
    windows[np.arange(len(leaders)), sizes] = ord("\n")
    return windows[np.tri(8 * count, dtype=bool).take(sizes, axis=0)].tobytes(), group


def numbered(items: Iterable[Item]) -> tuple[list[Item], Ints]:
    """The items that differ, and each item's index among them."""
    numbers: dict[Item, int] = defaultdict(itertools.count().__next__)
    index = np.fromiter(map(numbers.__getitem__, items), np.int64)
    return list(numbers), index


def equal_columns(words: Words, apart: Flags | bool = False) -> tuple[Ints, Ints]:
    """One column for each group of equal ones, and each column's group. Groups may repeat."""
    leaders, group = by_hash(words, 0)
    strays = np.flatnonzero((words != words[:, leaders].take(group, axis=1)).any(axis=0) | apart)
    group[strays] = np.arange(len(strays)) + len(leaders)
    return np.concatenate((leaders, strays)), group


def by_hash(words: Words, turn: int) -> tuple[Ints, Ints]:
    """As `equal_columns`, but now and then unequal columns share a group."""
    count = words.shape[1]
    if (words[:, -1] == words[:, 0]).all() and (words == words[:, :1]).all():
        return np.zeros(1, np.int64), np.zeros(count, np.int64)
    mixed = np.einsum("ij,i->j", words, _MIXERS[turn : turn + len(words)])
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MIXERS[0]
    slots = (mixed >> np.uint64(48)).view(np.int64)
    table, columns = np.empty(1 << 16, np.int32), np.arange(count, dtype=np.int32)
    table[slots] = columns
    leaders = np.flatnonzero(table.take(slots) == columns)
    table[slots[leaders]] = columns[: len(leaders)]
    return leaders, table.take(slots).astype(np.int64)


def as_words(windows: Bytes) -> Words:
    return np.ascontiguousarray(windows.view("<u8").T)


def masked(words: Words, size: int) -> Words:
    """Keeps the first `size` bytes of each column, in place."""
    words[size // 8 :] &= _masks(len(words))[size // 8 :, size, None]
    return words


@cache
def _masks(count: int) -> Words:
    """Column n keeps the first n bytes of `count` words."""
    return as_words(np.tri(8 * count + 1, 8 * count, -1, np.uint8) * np.uint8(255))
