"""A copy's lines from any of them on, in either direction, less the blocks that cannot hold a match."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from notes_diag.query.needles import Needle
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.heads import ORDINARY, is_head
from notes_diag.records.frame.runs import CALM_AFTER, CALM_SIDE
from notes_diag.sources.files.skip.hiding import finders, may_hide, sturdy
from notes_diag.sources.kubernetes.copies import BLOCK_BYTES, Copy, Mark
from notes_diag.sources.remote.framing import MOST_BYTES

# In a mark, these stand for no line: they are before and after all lines of its time.
BEFORE, AFTER = -1, 1 << 30
_REACH = 2 * MOST_BYTES // BLOCK_BYTES  # blocks, more than any record has
_CALM_LINES = CALM_AFTER + 4 * CALM_SIDE
_CALM = re.compile(b"(?:%s){%d}" % (ORDINARY.source.encode(), _CALM_LINES))


class Skipped(NamedTuple):
    lines: int


def _starts_afresh(stored: bytes, dialect: Dialect) -> bool:
    """Whether one of the first lines surely starts a record: a header, or a calm line (see runs.py)."""

    def first(many: int) -> bytes:
        return b"".join(line.partition(b" ")[2] + b"\n" for line in stored.split(b"\n", many)[:many])

    few = first(5)  # the lines before a header have a say
    has_header = few.count(b"\n") == 5 and is_head(few, few.rfind(b"\n", 0, -1) + 1, len(few) - 1, dialect)
    return has_header or bool(_CALM.match(first(_CALM_LINES)))


class Sieve:
    """A block is needed if it may hold a needle, or a part of the same record as one that does."""

    def __init__(self, copy: Copy, needles: tuple[Needle, ...], dialect: Dialect) -> None:
        needles = tuple(map(sturdy, needles))

        @cache
        def look(number: int) -> tuple[bool, bool]:
            """Whether it may hold one, and whether records end in it."""
            if not 0 <= number < len(copy.blocks):
                return number < 0 and bool(copy.since), True
            text = copy.blocks[number].text()
            if 0 in text or may_hide(needles, text) or any(find(0) >= 0 for find in finders(needles, text)):
                return True, False
            return False, _starts_afresh(text, dialect)

        self._look = look

    def _leads_to_needle(self, number: int, step: int) -> bool:
        for other in range(number + step, number + step * _REACH, step):
            may_hold, ends_records = self._look(other)
            if may_hold or ends_records:
                return may_hold
        return False

    def needs(self, number: int) -> bool:
        return self._look(number)[0] or self._leads_to_needle(number, -1) or self._leads_to_needle(number, 1)


def is_a_line(mark: Mark) -> bool:
    return BEFORE < mark[1] < AFTER


def lines_from(
    copy: Copy, mark: Mark, newest: bool, since: int, until: int, sieve: Sieve | None
) -> Iterator[tuple[int, int, bytes | Skipped]]:
    """Those beyond the mark, from `since` to `until` inclusive."""
    step = -1 if newest else 1
    numbers, start, at = range(len(copy.blocks))[::step], None, 0
    if is_a_line(mark) and (place := copy.find(mark)):  # from that very line, even if the clock went back
        start, at = place
        numbers = numbers[numbers.index(start) :]
    elif newest:
        until = min(until, mark[0] - (mark[1] < AFTER))
    else:
        since = max(since, mark[0] + (mark[1] > BEFORE))
    for number in numbers:
        block = copy.blocks[number]
        if block.latest < since or block.earliest > until:
            continue
        if number == start:
            is_spent = at == (0 if newest else block.size - 1)
            lines = [] if is_spent else block.lines()[:at] if newest else block.lines()[at + 1 :]
        elif sieve and since <= block.earliest and block.latest <= until and not sieve.needs(number):
            yield *(block.first if newest else block.last), Skipped(block.size)
            continue
        else:
            lines = block.lines()
        yield from (line for line in lines[::step] if since <= line[0] <= until)
