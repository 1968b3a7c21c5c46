"""What a filter is. Only `parse` and `judge` must be written: the rest saves time, and changes no answer."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, cast

from notes_diag.query.columns import Captured, Column, Field
from notes_diag.query.coverage import FAIL, PASS, Coverage
from notes_diag.query.regexes import compiled
from notes_diag.query.table import Array, BlockFacts, Records, Table
from notes_diag.records.row import Row

MAX_CHARACTERS = 1000
SHORT = 64


class Argument(NamedTuple):
    name: str
    help: str
    longest: int = MAX_CHARACTERS  # 0 makes it a switch
    flag: str = ""  # a short one, for the command line


class Given(NamedTuple):
    """A call's arguments."""

    values: Mapping[str, Any]
    zone: tzinfo | None

    def text(self, name: str) -> str:
        return str(self.values.get(name, ""))

    def field(self, name: str) -> Column:
        """A named group of the regex in `text` is a field, and counts for more than the record's own."""
        pattern, case_sensitive = self.text("text"), bool(self.values.get("case_sensitive"))
        if pattern and self.values.get("regex") and name in compiled(pattern, not case_sensitive).group_names:
            return Captured(name, pattern, case_sensitive)
        return Field(name)


class Filter:
    arguments: ClassVar[tuple[Argument, ...]] = ()
    # What it needs of a record: these columns, or with None, the masked text.
    columns: tuple[Column, ...] | None = None
    # Whether it judges by the header, so that lines joined to a record may be left out unfairly.
    by_header = False

    @classmethod
    def parse(cls, given: Given) -> Self | None:
        """None if the call does not ask for it."""
        raise NotImplementedError

    @cached_property
    def signature(self) -> str:
        """Its class and all that it made of its arguments, under which the index keeps what it counted."""
        import io
        import pickle

        pickler = pickle.Pickler(stream := io.BytesIO())
        pickler.fast = True  # or equal values would be written differently when they are one object
        pickler.dump(self)
        return stream.getvalue().hex()

    @property
    def judges_groups(self) -> bool:
        """Whether it can judge a group of the index's counts, which has `columns` but is no record."""
        return type(self).judge_all is not Filter.judge_all

    def judge(self, row: Row, coverage: Coverage) -> int:
        """PASS, FAIL, or the doubts that keep it from telling."""
        raise NotImplementedError

    def judge_all(self, table: Table, rows: Array, coverage: Coverage) -> Array:
        import numpy as np

        records = cast(Records, table)
        return np.array([self.judge(records.row(number), coverage) for number in rows.tolist()], np.uint8)

    def rules_out(self, facts: BlockFacts) -> bool:
        """Whether the index shows that every record of a block fails."""
        return False


class ValueFilter(Filter):
    """Judges by one column. For a block, `holds` is asked once for each distinct value."""

    column: Column

    def holds(self, value: Any) -> int:
        raise NotImplementedError

    def holds_all(self, values: Sequence[Any]) -> bytes:
        return bytes(map(self.holds, values))

    def judge(self, row: Row, coverage: Coverage) -> int:
        if (value := self.column.of(row)) is None:
            return self.column.doubt
        coverage.saw(self.column.field)
        return self.holds(value)

    def judge_all(self, table: Table, rows: Array, coverage: Coverage) -> Array:
        import numpy as np

        values, codes = table.values(self.column, rows)
        if codes.max(initial=-1) >= 0:
            coverage.saw(self.column.field)
        return np.frombuffer(self.holds_all(values) + bytes([self.column.doubt]), np.uint8).take(codes)


def verdict(holds: bool) -> int:
    return PASS if holds else FAIL
