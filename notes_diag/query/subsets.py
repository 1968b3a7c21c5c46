"""Columns that tell which span of time and which of some subsets a record is in, and which id it carries."""

import re
import zlib
from bisect import bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from notes_diag.query.columns import Column
from notes_diag.query.quantities import quantity
from notes_diag.query.table import Array, Records, Values, numbered
from notes_diag.records.neighbours import UNKNOWN
from notes_diag.records.row import Row

MOST_SUBSETS = 62  # of one file: each is a bit of a 64-bit number

Test = tuple[Column, Container[Any]]  # holds if the column's value, or None, is in the container


class Phase(Column):
    """How many of some instants a record is at or after. Every record must have a time.

    With `lead_in`, a record with no time of its own that may lie in that span or after it counts as
    after it, just as a window that begins there would select it.
    """

    def __init__(self, edges: Iterable[int], lead_in: tuple[int, int] = (0, 0)) -> None:
        self.edges, self._lead_in = sorted(set(edges)), lead_in

    def between(self, since: int, until: int) -> range:
        """The phases from one edge to another, or to the end."""
        return range(bisect_right(self.edges, since), bisect_right(self.edges, until - 1) + 1)

    def _placed(self, time: Any, latest: Any) -> Any:
        start, end = self._lead_in
        return time + (end - time) * ((start <= time) & (time < end) & (end <= latest) & (latest != UNKNOWN))

    def of(self, row: Row) -> int:
        return bisect_right(self.edges, self._placed(row.time or 0, row.header.until or 0))

    def of_all(self, table: Records, rows: Array) -> Values:
        import numpy as np

        times = self._placed(table.times.take(rows), table.bounds[1].take(rows))
        return range(len(self.edges) + 1), np.searchsorted(self.edges, times, "right")


class Instant(Column):
    def of(self, row: Row) -> int | None:
        return row.time

    def of_all(self, table: Records, rows: Array) -> Values:
        return numbered(table.times.take(rows).tolist())


class Log(Column):
    """A record's file or, if that is a rotated one, its log."""

    def __init__(self, log_of_file: Mapping[str, str]) -> None:
        self._logs = log_of_file

    def of(self, row: Row) -> str:
        return self._logs.get(row.origin.name, row.origin.name)

    def of_all(self, table: Records, rows: Array) -> Values:
        files, codes = table.files(rows)
        return [self._logs.get(file, file) for file in files], codes


class Above(NamedTuple):
    """Holds the values that are numbers over the bar."""

    bar: float

    def __contains__(self, value: Any) -> bool:
        return bool(value and (found := quantity(value)) and found[0] > self.bar)


class Among(Column):
    """A bit for each of its file's subsets that a record is in. It is in one if it passes all the tests."""

    def __init__(self, subsets: Mapping[str, Sequence[Sequence[Test]]]) -> None:
        self._subsets = subsets

    def of(self, row: Row) -> int:
        value = cache(lambda column: column.of(row))
        subsets = enumerate(self._subsets.get(row.origin.name, ()))
        return sum(all(value(column) in kept for column, kept in tests) << bit for bit, tests in subsets)

    def of_all(self, table: Records, rows: Array) -> Values:
        import numpy as np

        values = cache(lambda column: table.values(column, rows))

        @cache
        def passing(tests: int) -> Array:
            inside = np.ones(len(rows), bool)
            for column, kept in subsets[tests]:
                if inside.any():
                    own, codes = values(column)
                    inside &= np.fromiter(map(kept.__contains__, (*own, None)), bool).take(codes)
            return inside

        (files, file_of_row), bits = table.files(rows), np.zeros(len(rows), np.int64)
        subsets = {id(tests): tests for file in files for tests in self._subsets.get(file, ())}
        for number, file in enumerate(files):
            own = np.flatnonzero(file_of_row == number)
            for bit, tests in enumerate(self._subsets.get(file, ())):
                bits[own[passing(id(tests))[own]]] |= 1 << bit
        distinct, codes = np.unique(bits, return_inverse=True)
        return distinct.tolist(), codes


class Greatest(Column):
    """For each file, a number for all its records and one for each subset. A record has its greatest."""

    def __init__(self, among: Among, numbers: Mapping[str, Sequence[float]]) -> None:
        self._among, self._numbers = among, numbers

    def _number(self, file: str, bits: int) -> float:
        numbers = enumerate(self._numbers.get(file, ()))
        return max((number for place, number in numbers if (bits << 1 | 1) >> place & 1), default=0)

    def of(self, row: Row) -> float:
        return self._number(row.origin.name, self._among.of(row))

    def of_all(self, table: Records, rows: Array) -> Values:
        import numpy as np

        (files, file_codes), (bits, codes) = table.files(rows), table.values(self._among, rows)
        pairs, codes = np.unique(file_codes * len(bits) + codes, return_inverse=True)
        return [self._number(files[x // len(bits)], bits[x % len(bits)]) for x in pairs.tolist()], codes


class IsIn(Column):
    """1 if a column's value is one of some, and otherwise 0."""

    def __init__(self, column: Column, values: Container[Any]) -> None:
        self._column, self._values = column, values

    def of(self, row: Row) -> int:
        return int(self._column.of(row) in self._values)

    def of_all(self, table: Records, rows: Array) -> Values:
        import numpy as np

        values, codes = table.values(self._column, rows)
        return (0, 1), np.fromiter(map(self._values.__contains__, (*values, None)), np.int64).take(codes)


class OneOf(Column):
    """A column's value if it is one of some, "" if it is another, and None if there is none."""

    def __init__(self, column: Column, values: Container[str]) -> None:
        self.parts, self._values = (column,), values

    def _kept(self, value: str | None) -> str | None:
        return value if value is None or value in self._values else ""

    def of(self, row: Row) -> str | None:
        return self._kept(self.parts[0].of(row))

    def of_all(self, table: Records, rows: Array) -> Values:
        values, codes = table.values(self.parts[0], rows)
        kept, places = numbered([*map(self._kept, values), None])
        return kept, places.take(codes)


def id_number(text: bytes) -> int:
    return zlib.crc32(text)


class Id(Column):
    """A number for the request or job that a record belongs to.

    It is made of the first of some regexes' groups that its first line has, or else of some fields.
    """

    def __init__(self, regexes: Iterable[bytes], fields: Iterable[Column]) -> None:
        self.regexes, self.parts = tuple(map(re.compile, regexes)), tuple(fields)
        self.name = f"id:{[each.pattern for each in self.regexes]}{[each.name for each in self.parts]}"

    def in_line(self, line: bytes) -> int | None:
        for regex in self.regexes:
            if found := regex.search(line):
                return id_number(found[1])
        return None

    def of(self, row: Row) -> int | None:
        if (found := self.in_line(row.text.partition(b"\n")[0])) is not None:
            return found
        return self.in_fields(part.of(row) for part in self.parts)

    @staticmethod
    def in_fields(values: Iterable[str | None]) -> int | None:
        value = next(filter(None, values), "")
        return id_number(value.encode(errors="replace")) if value.strip("*-") else None

    def of_all(self, table: Records, rows: Array) -> Values:
        if self.parts:
            return super().of_all(table, rows)
        return numbered(list(map(self.in_line, table.first_lines(rows))))
