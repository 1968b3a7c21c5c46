"""What an entry can say to one query, so that blocks need not be read."""

from typing import NamedTuple

from notes_diag.query.grouping import Grouping
from notes_diag.query.query import Query
from notes_diag.records.formats import Header
from notes_diag.sources.files.cursor.direction import Direction
from notes_diag.sources.files.index import counts
from notes_diag.sources.files.index.entry import Entry
from notes_diag.sources.files.index.report import Blob
from notes_diag.sources.files.io.reader import Ending
from notes_diag.sources.files.skip import facts, text_filter


class Known(NamedTuple):
    """Of blocks that follow each other, each of which either cannot match or has been counted."""

    blocks: int
    newlines: int
    left_out: int  # unrecognised lines in those that cannot match
    tallies: tuple[tuple[Blob, int], ...]  # each with the newlines before it in these blocks
    first_timed: Header | None
    ending: Ending | None


class Answers:
    def __init__(self, entry: Entry, query: Query | None, grouping: Grouping | None, blocks: int) -> None:
        """It speaks only for so many first `blocks`. With no query, only their lines are wanted."""
        self._entry, self._query = entry, query
        self.blocks = min(blocks, max(entry.facts if query is None else entry.checks, default=-1) + 1)
        self._left_out: dict[int, int | None] = {}
        self._filters: dict[int, Blob] = {}  # by block
        self._looked_into: set[Blob] = set()
        self._tallies: dict[int, Blob] = {}  # by first block, the longest that serves
        self.tables: dict[int, Blob] = {}  # by block
        blobs = sorted(entry.blobs.values(), key=lambda each: (each.stop, -each.size))
        for blob in blobs if query and text_filter.can_judge(query) else ():
            if not blob.kind:
                self._filters |= dict.fromkeys(blob.blocks, blob)
        if query and grouping:
            kinds = {each.kind for each in blobs if each.kind}
            kinds = {kind for kind in kinds if counts.serves(kind, query, grouping)}
            self._tallies = {x.first: x for x in blobs if x.kind in kinds and self._is_wanted_whole(x, query)}
            if not query.searches and not query.beyond_ascii:
                tables = (each for each in blobs if each.is_table and each.stop <= self.blocks)
                self.tables = {block: each for each in tables for block in each.blocks}

    def _is_wanted_whole(self, blob: Blob, query: Query) -> bool:
        known, window = self._entry.facts, query.window
        return blob.stop <= self.blocks and all(
            block in known and (not window or window.holds(known[block])) for block in blob.blocks
        )

    def has(self, block: int) -> bool:
        return self._ruled_out(block) is not None or self._tally(block) is not None

    def _tally(self, block: int) -> Blob | None:
        blob = self._tallies.get(block)
        return blob if blob and blob.name in self._entry.blobs else None  # it may have proved damaged

    def _ruled_out(self, block: int) -> int | None:
        """If no record of the block can match, how many unrecognised lines that leaves out."""
        if block not in self._left_out:
            self._left_out[block] = self._judge(block)
        return self._left_out[block]

    def _judge(self, block: int) -> int | None:
        if block >= self.blocks or not (known := self._entry.facts.get(block)):
            return None
        if self._query is None:
            return 0
        if (blob := self._filters.get(block)) and blob not in self._looked_into:
            self._look_into(blob, self._query)
            if block in self._left_out:
                return 0
        return known.unrecognised if facts.cannot_match(known, self._query) else None

    def _look_into(self, blob: Blob, query: Query) -> None:
        self._looked_into.add(blob)
        try:
            blocks = text_filter.cannot_match(
                f"{self._entry.folder}/{blob.name}", blob.blocks, blob.size, query
            )
            self._left_out |= {block: 0 for block in blocks if block < self.blocks}
        except OSError:
            self._entry.lose([blob])

    def known_from(self, first: int, direction: Direction) -> Known | None:
        """As many blocks as it can answer for."""
        entry, block, newlines, left_out, tallies = self._entry, first, 0, 0, []
        while block in entry.facts:
            if (lines := self._ruled_out(block)) is not None:
                newlines, left_out = newlines + entry.facts[block].newlines, left_out + lines
                block += direction
            elif blob := self._tally(block):
                tallies.append((blob, newlines))
                newlines += sum(entry.facts[each].newlines for each in blob.blocks)
                block = blob.stop
            else:
                break
        if block == first:
            return None
        return Known(abs(block - first), newlines, left_out, tuple(tallies), entry.first_timed, entry.ending)
