"""Rule a block out by the times and levels that it is known to hold."""

from notes_diag.query.query import Query
from notes_diag.query.table import BlockFacts


def cannot_match(block: BlockFacts, query: Query) -> bool:
    """If so, all its unrecognised lines count as left out."""
    if block.unrecognised is None:
        return False
    # Such lines count only in records that hold the text, and the facts do not tell which do.
    if block.unrecognised and not all(each.by_header for each in query.filters):
        return False
    return any(each.rules_out(block) for each in query.filters)
