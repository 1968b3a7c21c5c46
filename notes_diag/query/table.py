"""Many records at once, as filters, keys and aggregates see them. evaluate/ has the kinds there are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from notes_diag.query.matcher import Matcher
    from notes_diag.records.row import Row

Array = Any  # numpy's, which a small query does without loading
Values = tuple[Sequence[Any], Array]  # some values, and for each row its index among them, or -1

UNTIMED = -(2**63)
NO_TIMES = 2**63 - 1, UNTIMED  # the earliest and the latest of no records


class Table(Protocol):
    @property
    def times(self) -> Array:
        """As `Row.time`; UNTIMED where a record has none."""

    def files(self, rows: Array) -> Values: ...

    def values(self, column: Any, rows: Array) -> Values:
        """Of a Column, which is defined in terms of tables."""


class Records(Table, Protocol):
    """A table with a row for each record."""

    @property
    def levels(self) -> Array: ...

    @property
    def bounds(self) -> tuple[Array, Array, Array]:
        """Each header's `time`; its `until`, or else its time again; and its ASSUMED flags."""

    @property
    def assumed(self) -> Array: ...

    @property
    def unrecognised(self) -> Array: ...

    @property
    def offsets(self) -> Array: ...

    @property
    def crashes(self) -> Array: ...

    def field(self, name: str, rows: Array) -> Values: ...

    def templates(self, rows: Array) -> Values: ...

    def first_lines(self, rows: Array) -> list[bytes]: ...

    def holding(self, matcher: "Matcher") -> Array: ...

    def row(self, number: int) -> "Row": ...


class BlockFacts(NamedTuple):
    """What the index knows of the records that start in one block. None is unknown."""

    newlines: int
    times: tuple[int, int] | None = None  # the earliest and the latest, if no record lacks one
    levels: int | None = None  # a bit for each that occurs, 0 among them
    unrecognised: int | None = None
    yearless: bool | None = None  # whether some time took its year from the file's modification time
    modified: float | None = None  # the file's modification time, if that is the later bound of a record
    stretches: bytes | None = None  # `times` for each of some equal parts of the block


def numbered(values: Sequence[Any]) -> Values:
    """One value for each row, as Values. None is no value."""
    import numpy as np

    distinct = [value for value in dict.fromkeys(values) if value is not None]
    numbers = {None: -1, **{value: number for number, value in enumerate(distinct)}}
    return distinct, np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))
