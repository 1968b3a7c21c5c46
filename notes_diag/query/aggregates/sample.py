"""Some records of each group, with all their fields.

Each record draws a lot from its place, and the lowest lots are kept. So the sample is fair, and it is
the same however the scan was divided.
"""

from bisect import insort
from collections.abc import Sequence
from typing import Any, NamedTuple

from notes_diag.query.aggregates.base import Aggregate
from notes_diag.query.columns import Column
from notes_diag.query.table import Array, Records
from notes_diag.records.row import Row

_MOST_BYTES = 3 << 20  # past it, every group keeps half as many
_MOST_FIELDS, _LONGEST_VALUE, _LONGEST_LINE = 60, 200, 600
_RECORD_BYTES, _FIELD_BYTES = 200, 10
_LOT_BITS = 31


class Sampled(NamedTuple):
    lot: int
    time: int
    line: bytes  # its first, cut short
    fields: dict[str, str]  # without those whose values are long

    @property
    def weight(self) -> int:
        return _RECORD_BYTES + len(self.line) + _FIELD_BYTES * len(self.fields)


def _lot(place: Any) -> Any:
    """Of a number or an array. No step passes 63 bits."""
    low = (1 << _LOT_BITS) - 1
    mixed = (place ^ place >> _LOT_BITS) & low
    for factor in (0x45D9F3B, 0x2C1B3C6D):
        mixed = (mixed ^ mixed >> 15) * factor & low
    return mixed ^ mixed >> 16


class Sample(Aggregate):
    def __init__(self, size: int, chance: Column | None = None) -> None:
        """`chance` gives the share of its group's records that are looked at. It is one for each group."""
        self._size, self._chance = size, chance
        self._kept: dict[int, list[Sampled]] = {}  # in the order of their lots
        self._bytes = 0

    def _is_wanted(self, group: int, lot: int) -> bool:
        kept = self._kept.get(group, [])
        return len(kept) < self._size or lot < kept[-1].lot

    def _put(self, group: int, record: Sampled) -> None:
        insort(kept := self._kept.setdefault(group, []), record, key=lambda each: each.lot)
        self._bytes += record.weight - (kept.pop().weight if len(kept) > self._size else 0)
        if self._bytes > _MOST_BYTES and self._size > 1:
            self._shrink(self._size // 2)

    def _shrink(self, size: int) -> None:
        self._size = size
        self._kept = {group: kept[:size] for group, kept in self._kept.items()}
        self._bytes = sum(each.weight for kept in self._kept.values() for each in kept)

    def _take(self, group: int, lot: int, row: Row) -> None:
        short = [each for each in row.read_fields().items() if len(each[1]) <= _LONGEST_VALUE]
        line = row.text[:_LONGEST_LINE].partition(b"\n")[0]
        self._put(group, Sampled(lot, row.time or 0, line, dict(short[:_MOST_FIELDS])))

    def add(self, group: int, row: Row) -> None:
        chance = self._chance.of(row) if self._chance else 1
        if (lot := _lot(row.place)) < chance * (1 << _LOT_BITS) and self._is_wanted(group, lot):
            self._take(group, lot, row)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        import numpy as np

        lots, order = _lot(table.offsets.take(rows)), np.arange(len(rows))
        if self._chance:
            chances, codes = table.values(self._chance, rows)
            order = np.flatnonzero(lots < np.take(chances, codes) * (1 << _LOT_BITS))
        order = order[np.lexsort((lots[order], groups[order]))]
        lowest = order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < self._size]
        lowest.sort()  # neighbours are read together
        for group, lot, number in zip(*(each[lowest].tolist() for each in (groups, lots, rows)), strict=True):
            if self._is_wanted(group, lot):
                self._take(group, lot, table.row(number))

    def merge(self, other: "Sample", groups: Sequence[int]) -> None:
        if other._size < self._size:
            self._shrink(other._size)
        for own, kept in other._kept.items():
            for record in kept if (group := int(groups[own])) >= 0 else ():
                if self._is_wanted(group, record.lot):
                    self._put(group, record)

    def of(self, group: int) -> list[Sampled]:
        return self._kept.get(group, [])

    def weight(self) -> int:
        return self._bytes
