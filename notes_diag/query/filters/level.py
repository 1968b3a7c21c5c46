"""`level`, and conditions on it in `where`: the level that results show, whatever a log calls it."""

from typing import Self

from notes_diag.query.columns import Level
from notes_diag.query.filters.base import SHORT, Argument, Given, ValueFilter, verdict
from notes_diag.query.table import BlockFacts
from notes_diag.query.where import COMPARE, Choice, Condition, parse_where
from notes_diag.records.formats import LEVELS, level_of
from notes_diag.trust.refusal import Refusal


class BadLevel(Refusal):
    code = "bad_level"
    gate = "schema"
    message = "A level is one of trace, debug, info, warning, error and fatal."


class Levels(ValueFilter):
    arguments = (Argument("level", "That level or worse: trace, debug, info, warning, error, fatal", SHORT),)
    column = Level()
    columns = (column,)
    by_header = True

    def __init__(self, admitted: frozenset[int]) -> None:
        self.admitted = admitted
        self._bits = sum(1 << level for level in (0, *admitted))

    @classmethod
    def parse(cls, given: Given) -> Self | None:
        conditions = [each for each in parse_where(given.text("where")) if each.field == "level"]
        if least := given.text("level"):
            conditions.append(Condition("level", ">=", (Choice(least),)))
        admitted = set(range(1, len(LEVELS)))
        for _, sign, choices in conditions:
            levels = [level_of(choice.value) for choice in choices]
            if not all(levels) or sign not in COMPARE:
                raise BadLevel
            enough = all if sign == "!=" else any
            admitted = {each for each in admitted if enough(COMPARE[sign](each, level) for level in levels)}
        return cls(frozenset(admitted)) if conditions else None

    def holds(self, value: str) -> int:
        return verdict(LEVELS.index(value) in self.admitted)

    def rules_out(self, facts: BlockFacts) -> bool:
        return facts.levels is not None and not facts.levels & self._bits
