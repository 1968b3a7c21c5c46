"""Why a question may have found less than was meant: a unit, a literal or a level."""

import re
from collections.abc import Iterator

from notes_diag.query.filters.level import Levels
from notes_diag.query.filters.text import Text
from notes_diag.query.filters.where import Where
from notes_diag.query.quantities import quantity
from notes_diag.query.query import Query
from notes_diag.query.work import Work
from notes_diag.records.formats.levels import ERROR
from notes_diag.sources.base import Source
from notes_diag.sources.kind import Kind
from notes_diag.tools.words import Hint

_FEW_LOGS = 4


def _has_redis(source: Source, selector: str) -> bool:
    """Sampling a log takes time, so of many only those are looked at whose name suggests it."""
    aside = Work()
    rows = [row for row in source.listing(selector, aside) if not row.log or row.is_replica]
    named = [row for row in rows if re.search("redis|valkey|sentinel", row.name)]
    return any(
        row.details(aside).format == "redis" for row in (named if rows[_FEW_LOGS:] else rows)[:_FEW_LOGS]
    )


def advice(
    kind: Kind, source: Source, selector: str, query: Query, work: Work, found: bool
) -> Iterator[Hint]:
    if work.coverage.not_number and (where := query.find(Where)):
        bounds = (quantity(each.choices[0].value) for each in where.conditions if each.operator[0] in "<>")
        yield Hint.DROP_UNIT if any(bound and bound[1] for bound in bounds) else Hint.ADD_UNIT
    if found or work.stop_reason:
        return
    if (text := query.find(Text)) and "|" in text.text and not text.regex:
        yield Hint.LITERAL_BAR
    if text and kind.searches_message:
        yield Hint.MESSAGE_ONLY
    levels = query.find(Levels)
    if levels and min(levels.admitted, default=0) >= ERROR and _has_redis(source, selector):
        yield Hint.ONLY_WARNINGS
