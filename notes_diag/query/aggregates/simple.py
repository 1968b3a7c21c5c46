"""The aggregates that every summary has."""

from notes_diag.query.aggregates.base import NEVER, Fold
from notes_diag.query.table import UNTIMED, Array, Records
from notes_diag.records.row import Row


class Count(Fold):
    def __init__(self) -> None:
        super().__init__("add", 0)

    def add(self, group: int, row: Row) -> None:
        self.numbers[group] += 1

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        self.put_many(groups, 1)


class _Time(Fold):
    def add(self, group: int, row: Row) -> None:
        if (time := row.time) is not None:
            self.put(group, time)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        times = table.times.take(rows)
        times[times == UNTIMED] = self.start
        self.put_many(groups, times)

    def of(self, group: int) -> int | None:
        return None if self.numbers[group] == self.start else self.numbers[group]


class First(_Time):
    def __init__(self) -> None:
        super().__init__("minimum", NEVER)


class Last(_Time):
    def __init__(self) -> None:
        super().__init__("maximum", UNTIMED)


class Assumed(Fold):
    """What had to be assumed for the times of a group's records."""

    def __init__(self) -> None:
        super().__init__("bitwise_or", 0)

    def add(self, group: int, row: Row) -> None:
        self.put(group, row.header.assumed)

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        flags = table.assumed.take(rows)
        while most := int(flags.max()):  # nearly always one value, which numpy's `at` would be slow for
            having = flags == most
            self.view()[groups[having]] |= most
            flags[having] = 0


class Unrecognised(Fold):
    """Lines that were joined to the group's records. A filter on the index's counts must report them."""

    def __init__(self) -> None:
        super().__init__("add", 0)

    def add(self, group: int, row: Row) -> None:
        self.numbers[group] += row.part.unrecognised

    def add_many(self, groups: Array, table: Records, rows: Array) -> None:
        if table.unrecognised.any():
            self.put_many(groups, table.unrecognised.take(rows))
