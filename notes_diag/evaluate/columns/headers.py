"""`formats.header` for a block. Each function takes the same steps as its counterpart there, for all
lines at once, and hands that counterpart the lines that it is unsure of.
"""

from collections.abc import Callable
from datetime import UTC

import numpy as np

from notes_diag.evaluate.columns.fields import put_bare_request
from notes_diag.evaluate.columns.groups import Alike, distinct
from notes_diag.evaluate.columns.lines import Bytes, Flags
from notes_diag.evaluate.columns.pairs import put_pairs
from notes_diag.evaluate.columns.parts import Parts
from notes_diag.evaluate.columns.times import NO_TIME, Instants, as_instants, read_stamps, read_values
from notes_diag.evaluate.columns.values import Values
from notes_diag.records.formats import ASSUMED_DATE, Clock, Header, keys, read_header
from notes_diag.records.formats.header import NO_SEVERITY
from notes_diag.records.formats.levels import INFO, level_of_status
from notes_diag.records.formats.severity import severity_reader

_NO_CLOCK = Clock(UTC, 0)


def heads_of(parts: Parts) -> Flags:
    heads = ~parts.of_format("")
    heads[parts.without_opening] = True
    return heads


def times_of(parts: Parts, clock: Clock) -> Instants:
    times, assumed = read_stamps(parts.lines, parts.openings, clock)
    if all(opening.form for opening in parts.openings.answers):
        return times, assumed
    late = parts.openings.flags(lambda opening: not opening.form)
    rows, found = parts.laid_out(late, lambda layout: "time" in layout.columns)
    times[rows], assumed[rows] = read_values([layout.stamp(match) for layout, match in found], clock)
    if (late := late & parts.is_json).any():
        unsure = _put_object_times(parts, clock, late.copy(), (times, assumed))
        for key in keys.DATE_KEYS if (undated := late & (assumed & ASSUMED_DATE > 0)).any() else ():
            unsure |= undated & ~parts.member(key, undated).open
        instants = ((each.time, 0, each.assumed) for each in _headers(parts, unsure, clock, False))
        times[unsure], assumed[unsure] = as_instants(instants)
    return times, assumed


def _put_object_times(parts: Parts, clock: Clock, wanted: Flags, instants: Instants) -> Flags:
    (times, assumed), unsure = instants, np.zeros(len(wanted), bool)
    for source in keys.TIME_SOURCES:
        if not parts.objects or not all(map(parts.objects.may_have, source)):
            continue
        columns = [parts.member(key, wanted) for key in source]
        unsure |= columns[0].unsure | columns[-1].unsure
        rows = np.flatnonzero((columns[0].index >= 0) & (columns[-1].index >= 0))
        stamps = list(map(" ".join, zip(*(column.of(rows) for column in columns), strict=True)))
        found, flags = read_values(stamps, clock)
        is_whole = (found != NO_TIME) & (flags & ASSUMED_DATE == 0)
        better = is_whole | (times[rows] == NO_TIME)
        times[rows[better]], assumed[rows[better]] = found[better], flags[better]
        wanted[rows[is_whole]] = False
        if not (wanted := wanted & ~unsure).any():
            return unsure
    if parts.unwrap and (wanted := wanted & (times == NO_TIME)).any():
        messages, inner = parts.wrapped(wanted)
        rows = np.flatnonzero(wanted & (messages.index >= 0))
        times[rows], assumed[rows] = (column.take(messages.index[rows]) for column in times_of(inner, clock))
        unsure |= messages.unsure & wanted
    return unsure


def levels_of(parts: Parts, level_column: bool = False) -> Bytes:
    levels, by_syslog = _written_levels(parts, level_column)
    if levels.all():
        return levels
    rows, found = parts.laid_out(levels == 0, lambda it: "level" in it.columns or "status" in it.columns)
    levels[rows] = [layout.level(match) for layout, match in found]
    late, unsure = (levels == 0) & ~parts.of_format(""), np.zeros(len(levels), bool)

    def put(values: Values, numbers: np.ndarray) -> None:
        np.copyto(levels, numbers, "unsafe", late)
        unsure[values.unsure & late] = True
        late[(levels > 0) | unsure] = False

    def by_rules(rules: tuple[keys.LevelRule, ...], column: Callable[[str, Flags], Values | None]) -> None:
        for key, read, beside in rules:
            if late.any() and (values := column(key, late)):
                numbers = values.mapped(read)
                alone = numbers > 0 if beside else np.zeros(len(late), bool)
                for other in beside:
                    if alone.any() and (neighbours := column(other, alone)):
                        values.unsure |= neighbours.unsure
                        alone = neighbours.open
                put(values, np.where(alone, 0, numbers))

    def member(key: str, wanted: Flags) -> Values | None:
        return parts.member(key, wanted) if parts.objects and parts.objects.may_have(key) else None

    def pair(key: str, wanted: Flags) -> Values | None:
        if not parts.lines.has(f"{key}=".encode()):
            return None
        put_pairs(values := Values(wanted), parts.lines, key)
        return values

    by_rules(keys.LEVEL_RULES, member)
    if parts.unwrap and late.any() and parts.objects:
        messages, inner = parts.wrapped(late)
        put(messages, np.append(levels_of(inner), 0).take(np.where(late, messages.index, -1)))
    by_rules(keys.STATUS_RULES, member)
    late &= ~parts.is_json
    if late.any() and parts.requests:
        parts.requests.put(statuses := Values(late), "status")
        put(statuses, statuses.mapped(level_of_status))
    by_rules(keys.PAIR_RULES, pair)
    if late.any():
        put_bare_request(statuses := Values(late), parts, "status")
        put(statuses, statuses.mapped(level_of_status))
    levels[by_syslog & (levels == 0)] = INFO
    levels[unsure] = [each.level for each in _headers(parts, unsure, _NO_CLOCK, level_column)]
    return levels


def _written_levels(parts: Parts, level_column: bool) -> tuple[Bytes, Flags]:
    """With the lines whose `info` is only syslog's, and counts last."""
    lines, openings = parts.lines, parts.openings
    levels = openings.column(lambda opening: opening.level).astype(np.uint8)
    unlevelled = [opening for opening in openings.answers if not opening.level]
    for code in {opening.code for opening in unlevelled if opening.code}:
        rows = np.flatnonzero(openings.flags(lambda it: it.code == code and not it.level))  # noqa: B023
        texts, index = distinct(lines, lines.starts[rows] + code.start, lines.starts[rows] + code.end)
        levels[rows] = np.array(list(map(code.read, texts.decode("latin-1").split("\n")[:-1])), np.uint8)[
            index
        ]
    followed = {opening for opening in unlevelled if opening.format not in NO_SEVERITY}
    by_syslog = settled = np.zeros(len(levels), bool)
    if any(opening.code for opening in followed):
        coded = openings.flags(lambda it: it in followed and it.code)
        by_syslog = coded & (levels == INFO)
        settled = coded & ~by_syslog
    for follows in {opening.follows for opening in followed}:
        rows = np.flatnonzero(openings.flags(lambda it: it in followed and it.follows == follows) > settled)  # noqa: B023
        starts = (lines.starts + openings.column(lambda opening: opening.end)).take(rows)
        found = Alike(lines, starts, lines.ends.take(rows), severity_reader(follows, level_column))
        levels[rows] = found.column(lambda severity: severity.level)
    return levels, by_syslog


def _headers(parts: Parts, wanted: Flags, clock: Clock, level_column: bool) -> list[Header]:
    lines = parts.lines.each(np.flatnonzero(wanted))
    return [read_header(line, clock, level_column, parts.unwrap) for line in lines]
