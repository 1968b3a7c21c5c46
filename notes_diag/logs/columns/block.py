"""One array for each thing that the lines of a block say."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from notes_diag.logs.columns.lines import Lines
from notes_diag.logs.formats import Clock, Header, read_fields, read_header, starts_record

NO_TIME = -(2**63)


class Columns:
    def __init__(self, lines: Lines, clock: Clock) -> None:
        self._lines = lines.text.split(b"\n")[:-1]
        self._clock = clock

    @cached_property
    def _headers(self) -> list[Header]:
        return [read_header(line, self._clock) for line in self._lines]

    def heads(self) -> NDArray[np.bool_]:
        return np.array([starts_record(line) for line in self._lines], bool)

    def times(self) -> NDArray[np.int64]:
        return np.array([NO_TIME if h.time is None else h.time for h in self._headers], np.int64)

    def utc_offsets(self) -> NDArray[np.int64]:
        return np.array([h.utc_offset for h in self._headers], np.int64)

    def assumed(self) -> NDArray[np.uint8]:
        return np.array([h.assumed for h in self._headers], np.uint8)

    def levels(self) -> NDArray[np.uint8]:
        return np.array([h.level for h in self._headers], np.uint8)

    def field(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        seen: dict[str, int] = {}
        values = (read_fields(line).get(name) for line in self._lines)
        index = [-1 if value is None else seen.setdefault(value, len(seen)) for value in values]
        return list(seen), np.array(index, np.int64)
