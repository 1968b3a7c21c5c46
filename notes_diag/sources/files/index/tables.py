"""Tables in the index: a row for each of a log's newest records, with its time, level and some columns.

A tally answers only for whole blocks and for its own keys. A table answers any count that reads just its
columns, however finely that cuts time, and it knows where each record is to be found.
"""

import marshal
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from isal import isal_zlib

from notes_diag.evaluate.block import admit, groups_of
from notes_diag.evaluate.table import RecordTable, Valued
from notes_diag.evaluate.times import Bounds
from notes_diag.query.columns import Column
from notes_diag.query.coverage import Coverage
from notes_diag.query.query import Query
from notes_diag.query.table import Array, Values
from notes_diag.query.tally import Tally
from notes_diag.records.passage import StreamRow
from notes_diag.sources.files.index import store
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.window import Window

_MOST_READ = 2000  # records, one by one. For more it is quicker to read the blocks whole.


class Lacking(Exception):
    """The count needs more than the table has."""


def _packed_numbers(numbers: Array) -> tuple[int, bytes]:
    """Byte by byte, since the high bytes are mostly alike; and as differences, if those are smaller."""

    def packed(each: Array) -> bytes:
        unsigned = (each << 1 ^ each >> 63).view(np.uint64)
        narrow = unsigned.astype(np.min_scalar_type(unsigned.max(initial=0)))
        return isal_zlib.compress(narrow.view(np.uint8).reshape(-1, narrow.itemsize).T.tobytes(), 1)

    return min(enumerate(map(packed, (numbers, np.diff(numbers, prepend=0)))), key=lambda each: len(each[1]))


def _numbers(packed: tuple[int, bytes], size: int) -> Array:
    planes = np.frombuffer(isal_zlib.decompress(packed[1]), np.uint8).reshape(-1, size)
    unsigned = np.stack(list(planes), axis=1).view(f"u{len(planes)}").ravel()
    numbers = ((unsigned >> 1) ^ -(unsigned & 1)).view(f"i{len(planes)}").astype(np.int64)
    return numbers.cumsum() if packed[0] else numbers


class Writer:
    """Takes blocks that follow each other."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._numbers: dict[Column, dict[Any, int]] = {column: {} for column in columns}  # of their values
        self._blocks: list[dict[str, Array]] = []
        self._edges = [(0, 0)]  # the rows and the newlines before each block

    def add(self, window: Window, table: RecordTable | None) -> None:
        size, newlines = self._edges[-1]
        self._edges.append(
            (size + len(table.rows if table else ()), newlines + window.newlines_to(window.hi))
        )
        if not table or not len(rows := table.rows):
            return
        earliest, latest, assumed = table.bounds
        own = {"earliest": earliest, "later_by": latest - earliest, "assumed": assumed}
        own |= {name: getattr(table, name) for name in ("levels", "unrecognised", "crashes", "offsets")}
        own = {name: each.take(rows).astype(np.int64) for name, each in own.items()}
        own["lines"] = newlines + np.array(window.newlines_to_each(own["offsets"].tolist()))
        for column, numbers in self._numbers.items():
            values, codes = table.values(column, rows)
            renumbered = [numbers.setdefault(value, len(numbers)) for value in values]
            own[column.name] = np.array([*renumbered, -1]).take(codes)
        self._blocks.append(own)

    def packed(self, first: int) -> bytes | None:
        if not self._blocks:
            return None
        arrays = {name: np.concatenate([each[name] for each in self._blocks]) for name in self._blocks[0]}
        values = {x.name: isal_zlib.compress(store.pack(list(own)), 1) for x, own in self._numbers.items()}
        return store.pack(
            (first, self._edges, {name: _packed_numbers(x) for name, x in arrays.items()}, values)
        )


class StoredTable(Valued):
    """Some blocks of a table of this file."""

    def __init__(self, stored: Any, blocks: range, file: LogFile) -> None:
        super().__init__()
        self._first, edges, self._arrays, self._texts = stored
        self._row_edges, self._file = [rows for rows, _ in edges], file
        (start, line), (stop, last_line) = (edges[each - self._first] for each in (blocks.start, blocks.stop))
        self._part, self.newlines = slice(start, stop), last_line - line
        self._lines = self._array("lines") - line
        self._window = lru_cache(maxsize=1)(file.block)
        self._columns: dict[str, Values] = {}
        self._read = 0
        self.levels, self.unrecognised = self._array("levels"), self._array("unrecognised")
        self.crashes, self.offsets = self._array("crashes") > 0, self._array("offsets")
        earliest, later_by, self.assumed = map(self._array, ("earliest", "later_by", "assumed"))
        self._bounds = Bounds(earliest, earliest + later_by if later_by.any() else earliest, self.assumed)

    @property
    def bounds(self) -> Bounds:
        return self._bounds

    def _array(self, name: str) -> Array:
        return _numbers(self._arrays[name], self._row_edges[-1])[self._part]

    def _worked_out(self, column: Column, rows: Array) -> Values:
        if (name := column.name) not in self._texts:
            return column.of_all(self, rows)
        if name not in self._columns:
            self._columns[name] = marshal.loads(isal_zlib.decompress(self._texts[name])), self._array(name)
        return self._columns[name][0], self._columns[name][1].take(rows)

    def files(self, rows: Array) -> Values:
        return [self._file.reader.generation.name], rows * 0

    def _lacks(self, *_: Any, **__: Any) -> NoReturn:
        raise Lacking

    field = templates = first_lines = holding = _lacks

    def row(self, number: int) -> StreamRow:
        self._read += 1
        offset, block = (
            int(self.offsets[number]),
            bisect_right(self._row_edges, self._part.start + number) - 1,
        )
        for passage in self._window(self._first + block).passages if self._read <= _MOST_READ else ():
            for row in passage.rows_at([passage.stream.position(offset) - passage.span.start]):
                if row.place == offset:
                    row.since = self.since
                    return row
        raise Lacking

    def count(self, query: Query, tally: Tally, coverage: Coverage, line: int) -> None:
        """Its blocks begin after `line` lines. No example is kept: those that are shown can be fetched."""
        verdicts = admit(query, self, np.arange(len(self.offsets)), coverage)
        for name, _, added in verdicts.counts(np.ones_like(self.unrecognised), self.unrecognised):
            coverage.count(name, int(added.sum()))
        if len(rows := verdicts.admitted):
            self.since = query.since
            groups = groups_of(tally, self, rows)
            for aggregate in tally.aggregates.values():
                aggregate.add_many(groups, self, rows)
            tally.places.put_many(groups, self.offsets.take(rows))
            tally.lines.put_many(groups, line + self._lines.take(rows))
