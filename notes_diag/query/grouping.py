"""Which group a record falls in, and which of its fields is measured. A new key is a column and a row."""

import re
from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any, NamedTuple

from notes_diag.query.aggregates import AGGREGATES
from notes_diag.query.columns import DAY, Bucket, Column, File, Level, Template
from notes_diag.query.filters import Given
from notes_diag.query.where import unquoted
from notes_diag.records.instants import UNIT_SECONDS
from notes_diag.trust.refusal import Refusal

Key = tuple[Any, ...]  # a value for each column; None where a record has none

FITTING = "time"  # the bucket whose width is picked to fit the window
KEYS: dict[str, Callable[[tzinfo | None], Column]] = {
    "pattern": lambda _: Template(),
    "level": lambda _: Level(),
    "file": lambda _: File(),
    "minute": lambda zone: Bucket(60, zone),
    "hour": lambda zone: Bucket(3600, zone),
    "day": lambda zone: Bucket(DAY, zone),
    FITTING: lambda zone: Bucket(60, zone),
}


class BadGroupBy(Refusal):
    code = "bad_group_by"
    gate = "schema"
    message = (
        "`group_by` takes one key, or two different ones with a comma between, at most one a time. "
        "A key is pattern, level, file, time, minute, hour, day, a duration from 1s to 366d, or a field."
    )


class Collected(NamedTuple):
    """An aggregate that one count asks for. The index keeps none, so such a count reads the records."""

    name: str
    make: Callable[[], Any]
    reads: tuple[Column, ...] = ()
    shown: bool = False  # the caller asked for it, with `stats`


class Grouping(NamedTuple):
    keys: tuple[Column, ...]
    measured: Column | None = None  # the field of `stats`
    collected: tuple[Collected, ...] = ()
    sort: str = "count"  # decides which groups are kept when there is no room for all

    @property
    def columns(self) -> tuple[Column, ...]:
        own = (*self.keys, self.measured) if self.measured else self.keys
        own += tuple(column for each in self.collected for column in each.reads)
        return (*(part for column in own for part in column.parts), *own)

    @property
    def fields(self) -> list[str]:
        return [column.field for column in self.columns if column.field]

    @property
    def shown(self) -> tuple[Collected, ...]:
        return tuple(each for each in self.collected if each.shown)

    @property
    def bucket(self) -> Bucket | None:
        return next((key for key in self.keys if isinstance(key, Bucket)), None)

    @property
    def has_examples(self) -> bool:
        """Time buckets show none, unless the other key is a pattern."""
        return not self.bucket or any(isinstance(key, Template) for key in self.keys)

    def with_bucket(self, bucket: Bucket) -> "Grouping":
        return self._replace(keys=tuple(bucket if isinstance(key, Bucket) else key for key in self.keys))


def key_names(group_by: str) -> list[str]:
    return [name.strip() for name in re.findall(r"""(?:"[^"]*"|[^,])+""", group_by.strip() or "pattern")]


def _key(name: str, given: Given) -> Column:
    """`field:` in front, or quotes, reach a field that is called `file`, say."""
    if name in KEYS:
        return KEYS[name](given.zone)
    if width := re.fullmatch(r"([0-9]{1,9}) ?(ms|[smhdw])", name):
        if not 0 < (seconds := int(width[1]) * UNIT_SECONDS.get(width[2], 0)) <= 366 * DAY:
            raise BadGroupBy
        return Bucket(seconds, given.zone)
    return given.field(unquoted(name.removeprefix("field:")))


def _field(name: str, given: Given) -> Column | None:
    name = unquoted(name.strip().removeprefix("field:"))
    return given.field(name) if name else None


def parse_grouping(group_by: str, stats: str, given: Given, sort: str = "count") -> Grouping:
    names = key_names(group_by)
    keys = tuple(_key(name, given) for name in names)
    if not 0 < len(set(names)) == len(names) <= 2 or sum(isinstance(key, Bucket) for key in keys) > 1:
        raise BadGroupBy
    if (asked := re.fullmatch(r"(\w+)\((.*)\)", stats.strip())) and asked[1] in AGGREGATES:
        column = _field(asked[2], given)
        collected = Collected(
            asked[1], partial(AGGREGATES[asked[1]], column), (column,) if column else (), True
        )
        return Grouping(keys, collected=(collected,))
    return Grouping(keys, _field(stats, given), sort=sort)
