"""`pattern`: the records of one group of a summary. A key without an exception's class takes every class."""

from typing import Self

from notes_diag.query.columns import Template
from notes_diag.query.filters.base import Argument, Given, ValueFilter, verdict
from notes_diag.records.row import EXCEPTION_MARK


class Pattern(ValueFilter):
    arguments = (Argument("pattern", "The key of a pattern group, to select its records"),)
    column = Template()
    columns = (column,)

    def __init__(self, key: str) -> None:
        self.key = key

    @classmethod
    def parse(cls, given: Given) -> Self | None:
        return cls(key) if (key := given.text("pattern")) else None

    def holds(self, value: str) -> int:
        from notes_diag.records.patterns import belongs

        key = self.key.removesuffix(EXCEPTION_MARK.rstrip())  # with the mark alone, only those of no class
        if key == self.key and EXCEPTION_MARK not in key:
            value = value.partition(EXCEPTION_MARK)[0]
        return verdict(belongs(value, key))
