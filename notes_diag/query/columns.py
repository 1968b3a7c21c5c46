"""The values that a record has, by which it can be filtered, grouped and measured."""

import math
from collections.abc import Iterable
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any

from notes_diag.query.coverage import NO_FIELD, NO_LEVEL, NO_TIME
from notes_diag.query.matcher import compile_matcher
from notes_diag.query.regexes import compiled
from notes_diag.query.table import UNTIMED, Array, Records, Table, Values, numbered
from notes_diag.records.formats import LEVELS
from notes_diag.records.instants import SECOND, in_zone
from notes_diag.records.row import Row

MINUTE, HOUR, DAY = 60, 3600, 86400
_ZONE_STEP = 900  # every zone is whole quarters of an hour from UTC


class Column:
    """Only `of` must be written. `of_all` and `is_among` save time."""

    name = ""  # under which the index keeps counts by it; with none, it keeps none
    field = ""  # the field that it reads, if any
    doubt = NO_FIELD  # about a record that has no value
    parts: tuple["Column", ...] = ()  # the columns that it is made from

    def of(self, row: Row) -> Any:
        raise NotImplementedError

    def of_all(self, table: Records, rows: Array) -> Values:
        return numbered([self.of(table.row(number)) for number in rows.tolist()])

    def is_among(self, names: tuple[str, ...]) -> bool:
        """Whether records that agree in the named columns agree in this one."""
        return self.name in names


class Level(Column):
    name, doubt = "level", NO_LEVEL

    def of(self, row: Row) -> str | None:
        return LEVELS[row.header.level] or None

    def of_all(self, table: Records, rows: Array) -> Values:
        return LEVELS[1:], table.levels.take(rows).astype("int64") - 1


class Template(Column):
    """What one record shows of its pattern. Templates are joined into patterns once all are counted."""

    name = "pattern"

    def of(self, row: Row) -> str:
        return row.template

    def of_all(self, table: Records, rows: Array) -> Values:
        return table.templates(rows)


class File(Column):
    def of(self, row: Row) -> str:
        return row.origin.name

    def of_all(self, table: Table, rows: Array) -> Values:
        return table.files(rows)

    def is_among(self, names: tuple[str, ...]) -> bool:
        return True


class Crash(Column):
    """Whether a record is a crash of its own, and not a logger's line with a trace attached."""

    def of(self, row: Row) -> bool:
        return row.part.crash

    def of_all(self, table: Records, rows: Array) -> Values:
        return (False, True), table.crashes.take(rows).astype("int64")


class FirstOf(Column):
    """The value of the first of some columns that a record has or, with `named`, that column's field."""

    def __init__(self, parts: Iterable[Column], named: bool = False) -> None:
        self.parts, self._named = tuple(parts), named

    def of(self, row: Row) -> Any:
        for part in self.parts:
            if (value := part.of(row)) is not None:
                return part.field if self._named else value
        return None

    def of_all(self, table: Records, rows: Array) -> Values:
        values: list[Any] = []
        codes = rows * 0 - 1
        for part in self.parts:
            if len(lacking := (codes < 0).nonzero()[0]):
                own, index = table.values(part, rows[lacking])
                codes[lacking[index >= 0]] = len(values) + (0 if self._named else index[index >= 0])
                values += [part.field] if self._named else own
        return values, codes


class Field(Column):
    def __init__(self, field: str) -> None:
        self.field, self.name = field, f"field:{field}"

    def of(self, row: Row) -> str | None:
        return row.field(self.field)

    def of_all(self, table: Records, rows: Array) -> Values:
        return table.field(self.field, rows)


class Captured(Column):
    """A named group of the regex in `text`."""

    def __init__(self, field: str, pattern: str, case_sensitive: bool) -> None:
        self.field, self._pattern, self._case_sensitive = field, pattern, case_sensitive

    def of(self, row: Row) -> str | None:
        regex = compiled(self._pattern, not self._case_sensitive)
        for text in compile_matcher(self._pattern, True, self._case_sensitive).readings(row.text):
            if (value := regex.group(text, self.field)) is not None:
                return value
        return None

    def of_all(self, table: Records, rows: Array) -> Values:
        holding = table.holding(compile_matcher(self._pattern, True, self._case_sensitive)).take(rows)
        codes = rows * 0 - 1
        values, codes[holding] = super().of_all(table, rows[holding])
        return values, codes


@lru_cache(maxsize=4096)
def _bucket_start(second: int, width: int, zone: tzinfo | None) -> int:
    local = in_zone(second * SECOND, zone)
    offset = local.utcoffset()
    east = int(offset.total_seconds()) if offset else 0
    start = second - (second + east) % width
    if width <= HOUR:
        return start * SECOND
    # A wide bucket's start may have another offset than this moment, on a day when the clocks change.
    return int(in_zone((start + east) * SECOND, UTC).replace(tzinfo=zone).timestamp()) * SECOND


class Bucket(Column):
    """The instant at which a record's time bucket starts. Buckets follow the zone's wall clock."""

    doubt = NO_TIME

    def __init__(self, seconds: int, zone: tzinfo | None) -> None:
        self.seconds, self.zone, self.name = seconds, zone, f"time:{seconds}"
        self.step = math.gcd(seconds, _ZONE_STEP)  # no bucket starts inside such a step of UTC

    def start(self, time: int) -> int:
        return _bucket_start(time // (self.step * SECOND) * self.step, self.seconds, self.zone)

    def of(self, row: Row) -> int | None:
        return None if (time := row.time) is None else self.start(time)

    def of_all(self, table: Table, rows: Array) -> Values:
        import numpy as np

        times, step = table.times.take(rows), self.step * SECOND
        timed = times != UNTIMED
        codes = np.full(len(rows), -1)
        steps, codes[timed] = np.unique(times[timed] // step, return_inverse=True)
        return [self.start(each * step) for each in steps.tolist()], codes

    def is_among(self, names: tuple[str, ...]) -> bool:
        widths = [int(name[5:]) for name in names if name.startswith("time:")]
        return any(width == self.seconds or self.step % width == 0 for width in widths)
