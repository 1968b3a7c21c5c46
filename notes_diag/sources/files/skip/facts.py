"""Rule a block out, or a part of it, by the times and levels that it is known to hold."""

from array import array
from typing import TYPE_CHECKING

from notes_diag.query.query import Query
from notes_diag.query.table import NO_TIMES, BlockFacts

if TYPE_CHECKING:
    from notes_diag.evaluate.table import RecordTable

STRETCHES = 16


def cannot_match(block: BlockFacts, query: Query) -> bool:
    """If so, all its unrecognised lines count as left out."""
    if block.unrecognised is None:
        return False
    # Such lines count only in records that hold the text, and the facts do not tell which do.
    if block.unrecognised and not all(each.by_header for each in query.filters):
        return False
    return any(each.rules_out(block) for each in query.filters)


def _edges(block: int, size: int) -> list[int]:
    return [block * size + size * number // STRETCHES for number in range(STRETCHES + 1)]


def stretches_of(table: "RecordTable", block: int, size: int) -> bytes:
    import numpy as np

    rows, offsets = table.rows, table.offsets.take(table.rows)
    if (offsets[1:] < offsets[:-1]).any():  # its writers took turns
        rows, offsets = rows.take(offsets.argsort()), np.sort(offsets)
    firsts = np.append(0, offsets.searchsorted(_edges(block, size)[1:-1]))
    filled = np.diff(firsts, append=len(rows)) > 0
    times = np.repeat(NO_TIMES, STRETCHES).reshape(2, -1)
    for own, keep, bounds in zip(times, (np.minimum, np.maximum), table.bounds, strict=False):
        own[filled] = keep(own[filled], keep.reduceat(bounds.take(rows), firsts[filled]))
    return times.T.tobytes()


def part_that_may_match(facts: BlockFacts, query: Query, block: int, size: int) -> tuple[int, int] | None:
    """The offsets between which the records in the window start. None if that may be anywhere."""
    window = query.window
    if not window or not facts.stretches or facts.unrecognised != 0 or window.holds(facts):
        return None
    times, edges = array("q", facts.stretches), _edges(block, size)
    stretches = enumerate(zip(times[::2], times[1::2], strict=True))
    inside = [number for number, own in stretches if not window.rules_out(BlockFacts(0, own))]
    return (edges[inside[0]], edges[inside[-1] + 1]) if inside else (edges[0], edges[0])
