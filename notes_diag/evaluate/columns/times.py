"""The instants of many stamps: the calendar is asked once for each hour, and the rest is a sum."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from notes_diag.evaluate.columns.groups import Alike, as_words, equal_columns
from notes_diag.evaluate.columns.lines import Bytes, Ints, Lines
from notes_diag.records.formats import Clock
from notes_diag.records.formats.instants import (
    LONGEST_VALUE,
    Instant,
    form_of_value,
    read_value,
    reader,
    ticks,
)
from notes_diag.records.formats.opening import Opening
from notes_diag.records.formats.patterns import SHAPE
from notes_diag.records.formats.stamps import Form

_FEW = 16
NO_TIME = -(2**63)
Instants = tuple[Ints, Bytes]  # microseconds since the epoch or NO_TIME, and the ASSUMED flags


def as_instants(instants: Iterable[Instant]) -> Instants:
    pairs = [(NO_TIME if time is None else time, assumed) for time, _, assumed in instants]
    times, assumed = np.array(pairs, np.int64).reshape(-1, 2).T
    return times.copy(), assumed.astype(np.uint8)


def read_stamps(lines: Lines, openings: Alike[Opening], clock: Clock) -> Instants:
    """The time in each line's opening."""
    starts = lines.starts + openings.column(lambda opening: opening.at)
    forms = list({opening.form for opening in openings.answers})
    if len(forms) == 1 and forms[0]:
        return _stamps(forms[0]).read(lines, starts, clock)
    times, assumed = np.full(len(lines), NO_TIME), np.zeros(len(lines), np.uint8)
    numbers = openings.column(lambda opening: forms.index(opening.form))
    for number, form in enumerate(forms):
        if form:
            rows = np.flatnonzero(numbers == number)
            times[rows], assumed[rows] = _stamps(form).read(lines, starts[rows], clock)
    return times, assumed


def read_values(values: list[str], clock: Clock, time_format: str = "") -> Instants:
    """`instants.read_value` for each."""

    def opening(value: bytes) -> Opening:
        return Opening(
            len(value) + 1, form=form_of_value(value[:LONGEST_VALUE].translate(SHAPE), time_format)
        )

    text = "\n".join([*values, ""])
    if len(values) < _FEW or "e+09" in text or len(lines := Lines(text.encode())) != len(values):
        return as_instants(read_value(value, clock, time_format) for value in values)
    return read_stamps(lines, Alike(lines, lines.starts, lines.ends, opening), clock)


class _Stamps:
    def __init__(self, form: Form) -> None:
        self._size, self._read = form.size, reader(form)
        self._places, worths, tops = np.array(ticks(form), np.int64).reshape(-1, 3).T
        self._worths, self._tops = worths.astype(float), tops.astype(np.uint8)[:, None]
        self._span = int(worths @ tops)
        coarse = np.where(np.arange(-(-form.size // 8) * 8) < form.size, 255, 0).astype(np.uint8)
        coarse[self._places] = 0
        self._coarse = as_words(coarse[None])

    def read(self, lines: Lines, starts: Ints, clock: Clock) -> Instants:
        if len(starts) < _FEW:
            return self._one_by_one(lines, starts, clock)
        stamps = lines.windows(starts, 8 * len(self._coarse))
        digits = stamps.T[self._places] - np.uint8(ord("0"))
        hours = as_words(stamps) & self._coarse
        changes = np.flatnonzero(np.append(True, (hours[:, 1:] != hours[:, :-1]).any(axis=0)))
        leaders, group = (changes, None) if len(changes) < 8 else equal_columns(hours)
        if len(leaders) > len(starts) // 2:
            return self._one_by_one(lines, starts, clock)
        counts = np.diff(changes, append=len(starts))

        def spread(by_hour: NDArray[Any]) -> NDArray[Any]:
            return np.repeat(by_hour, counts) if group is None else by_hour.take(group)

        first, last = stamps[leaders, : self._size], stamps[leaders, : self._size]
        first[:, self._places], last[:, self._places] = ord("0"), self._tops.T + ord("0")
        (bases, flags), (ends, _) = (
            as_instants(map(self._read, edge.view(f"V{self._size}").ravel().tolist(), repeat(clock)))
            for edge in (first, last)
        )
        times: Ints = spread(bases) + np.einsum("ij,i->j", digits, self._worths).astype(np.int64)
        assumed, odd = spread(flags), (digits > self._tops).any(axis=0)
        # In an hour that is not plain (no such date, or the clocks change within it), a sum is wrong.
        if (uneven := ends != bases + self._span).any():
            void = spread((bases == NO_TIME) & (ends == NO_TIME))  # no time at either end, so none between
            times[void], odd = NO_TIME, (odd | spread(uneven)) & ~void
        if odd.any():
            times[odd], assumed[odd] = self._one_by_one(lines, starts[odd], clock)
        return times, assumed

    def _one_by_one(self, lines: Lines, starts: Ints, clock: Clock) -> Instants:
        return as_instants(self._read(stamp, clock) for stamp in lines.slices(starts, starts + self._size))


_stamps = lru_cache(maxsize=128)(_Stamps)
