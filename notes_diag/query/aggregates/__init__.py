"""What is kept for each group of a summary. A new aggregate is a class and a row in AGGREGATES."""

from collections.abc import Callable

from notes_diag.query.aggregates.base import Aggregate
from notes_diag.query.aggregates.simple import Assumed, Count, First, Last, Unrecognised
from notes_diag.query.columns import Column

__all__ = ["AGGREGATES", "ALWAYS_KEPT", "Aggregate"]

# Every count pays for these, and the index stores them.
ALWAYS_KEPT: dict[str, Callable[[], Aggregate]] = {
    "count": Count,
    "first": First,
    "last": Last,
    "assumed": Assumed,
    "unrecognised": Unrecognised,
}

# Made only for a summary that asks with `stats=NAME(FIELD)`, from that field's column, or from None for
# `NAME()`. Each group's number, and that of the whole, is shown under `stats` by the same name.
AGGREGATES: dict[str, Callable[[Column | None], Aggregate]] = {}
