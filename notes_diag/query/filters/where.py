"""`where`: conditions on fields."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Self

from notes_diag.query.columns import Column
from notes_diag.query.coverage import FAIL, NOT_NUMBER, Coverage
from notes_diag.query.filters.base import Argument, Filter, Given, ValueFilter, verdict
from notes_diag.query.table import Array, Table
from notes_diag.query.where import Condition, parse_where
from notes_diag.records.row import Row


class _Test(ValueFilter):
    def __init__(self, condition: Condition, column: Column) -> None:
        self._condition, self.column = condition, column

    def holds(self, value: str) -> int:
        holds = self._condition.holds(value)
        return NOT_NUMBER if holds is None else verdict(holds)

    def holds_all(self, values: Sequence[str]) -> bytes:
        """An id differs on every line, and only a value that is one of the choices needs a closer look."""
        _, sign, choices = self._condition
        if sign != "=" or any(choice.glob for choice in choices):
            return super().holds_all(values)
        named = {choice.value for choice in choices}
        return bytes([FAIL]) * len(values) if named.isdisjoint(values) else super().holds_all(values)


class Where(Filter):
    """Every condition is tried even when one has failed, so that each field is seen if a record has it."""

    arguments = (
        Argument(
            "where", 'Field conditions, all to hold: status=502|504 took>2s path=/api/* user!=bob msg~"a b"'
        ),
    )
    by_header = True

    def __init__(self, conditions: tuple[Condition, ...], columns: tuple[Column, ...]) -> None:
        self.conditions, self.columns = conditions, columns
        self._tests = list(map(_Test, conditions, columns))

    @classmethod
    def parse(cls, given: Given) -> Self | None:
        conditions = tuple(each for each in parse_where(given.text("where")) if each.field != "level")
        return cls(conditions, tuple(given.field(each.field) for each in conditions)) if conditions else None

    def judge(self, row: Row, coverage: Coverage) -> int:
        return reduce(or_, (test.judge(row, coverage) for test in self._tests))

    def judge_all(self, table: Table, rows: Array, coverage: Coverage) -> Array:
        return reduce(or_, (test.judge_all(table, rows, coverage) for test in self._tests))
