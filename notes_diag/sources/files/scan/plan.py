"""Cut what is left of a generation into pieces, leaving out the blocks that the index answers for."""

import os
from contextlib import suppress

from notes_diag.query.work import OutOfTime, Work
from notes_diag.records.frame.anchors import longest_record
from notes_diag.sources.files.cursor.direction import BACKWARDS, FORWARDS
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index.answers import Answers
from notes_diag.sources.files.index.entry import Entry
from notes_diag.sources.files.io.generation import Files, Generation
from notes_diag.sources.files.io.reader import END, Reader
from notes_diag.sources.files.scan.contract import Job, Piece
from notes_diag.trust.walk import Folder

# In blocks: the pieces of a file grow up to this, and those of a search for text, which is far faster, more.
_LARGEST, _LARGEST_FOR_TEXT = 48, 128
_SMALL, _SMALL_ARCHIVE = 2, 1 / 32  # in blocks: a file up to this is one piece, and has no index
_PACKED_COST = 20  # an archive holds about so many times its size
_COST_OF_MANY_GROUPS = 16  # so that each such piece is a task of its own
_TALLY_WEIGHT = 1 << 19


def is_small(generation: Generation, block_bytes: int) -> bool:
    return generation.size <= block_bytes * (_SMALL_ARCHIVE if generation.is_compressed else _SMALL)


def small_files(block_bytes: int, work: Work, folders: list[tuple[Folder, Files]]) -> list[dict[str, None]]:
    """A sieve for the catalog: looking for large files among very many is then light, and can be stopped."""
    found: list[dict[str, None]] = [{} for _ in folders]
    for (folder, names), small in zip(folders, found, strict=True):
        for name in names:
            if work.out_of_time():
                raise OutOfTime
            with suppress(OSError):
                if (
                    isinstance(name, str)
                    and os.stat(folder.path + name).st_size <= block_bytes * _SMALL_ARCHIVE
                ):
                    small[name] = None
    return found


def whole(mark: Mark, start: int, stop: int) -> Piece:
    size = mark.generation.size
    weight = size * _PACKED_COST if mark.generation.is_compressed else abs(min(stop, size) - min(start, size))
    return Piece(mark, start, stop, weight=weight)


class Planner:
    def __init__(self, job: Job, reader: Reader, entry: Entry | None, stop: int) -> None:
        """The last piece ends at `stop`."""
        self._job, self._direction, self._block_bytes = job, job.direction, job.settings.block_bytes
        self._size, self._sequential, self._origin = reader.generation.size, reader.sequential, reader.origin
        self.entry, self._stop, self._cost = entry, stop, 1
        # A short first piece often has all that is wanted; but the index learns only from whole blocks.
        blocks = 4 if job.grouping else 1 if job.query and job.query.window else 1 / 8
        self._step = int(self._block_bytes * blocks)
        is_quick = job.query is None or job.query.needles
        self._largest = self._block_bytes * (_LARGEST_FOR_TEXT if is_quick else _LARGEST)
        self._answers = entry and Answers(entry, job.query, job.grouping, self._whole_blocks(entry))
        self._tables = self._answers.tables if self._answers and not self._sequential else {}

    @property
    def _length(self) -> int:
        if not self._sequential:
            return self._size
        return self.entry.ending.length if self.entry and self.entry.ending else END

    def _whole_blocks(self, entry: Entry) -> int:
        """The index cannot answer for a block that `stop` cuts, or for the last without the file's ending."""
        ceiling = min(
            self._stop if self._direction is FORWARDS else END, END if entry.ending else self._length - 1
        )
        return ceiling // self._block_bytes

    def shorten(self, length: int) -> None:
        """A piece had too many groups to get further, so what was read ahead of it was wasted."""
        self._step = self._largest = max(length // 2, self._block_bytes)
        self._cost = _COST_OF_MANY_GROUPS

    def piece(self, mark: Mark, at: int) -> Piece:
        if known := self._known_piece(mark, at):
            self._step = max(self._step, self._block_bytes)  # a match may lie anywhere in the next block
            return known
        if self._sequential:
            stop = self._next_known(at, self._stop)
            weight = min(max(at, stop), self._size * _PACKED_COST)
        else:
            stop = self._next_known(at, self._stride(min(at, self._size)))
            weight = abs(min(stop, self._size) - min(at, self._size)) * self._cost
        if not self.entry:
            return Piece(mark, at, stop, weight=weight)
        lo, hi = (min(each, self._length) // self._block_bytes for each in sorted((at, stop)))
        all_facts = self.entry.facts
        blocks = range(lo, hi + 2) if hi - lo < len(all_facts) else all_facts
        facts = {block: all_facts[block] for block in blocks if block in all_facts}
        piece = Piece(mark, at, stop, weight=weight, folder=self.entry.folder)
        return piece._replace(facts=facts, tables=self._tables, reach=self._reach(self.entry, at, stop))

    def _reach(self, entry: Entry, *ends: int) -> int | None:
        """How far the records between two offsets went when they were indexed."""
        lo, hi = sorted(ends)
        blocks = range(lo // self._block_bytes, -(-hi // self._block_bytes))
        is_known = blocks and all(block in entry.checks for block in blocks)
        return max(entry.checks[block].end for block in blocks) if is_known else None

    def _stride(self, at: int) -> int:
        """Where a piece of a plain file ends. They shrink towards its end, so workers end together."""
        job, size, largest = self._job, self._block_bytes, self._largest
        left = abs(min(self._direction.end, self._size) - at)
        step = min(self._step, max(left // 3, largest // 12, size))
        self._step = min(self._step * (2 if job.grouping else 8), largest)
        far = at + self._direction * step
        far -= far % size if step >= size else 0
        if table := self._tables.get(at // size):  # each piece that has a part of it would load it
            far = table.stop * size
        if self._direction is BACKWARDS:
            return max(far, 0)
        # The last piece takes in the file's last record, which may still grow.
        return min(far if far + longest_record() < self._size else END, self._stop)

    def _next_known(self, at: int, far: int) -> int:
        """The first edge of a block after `at` from which the index answers, or else `far`."""
        direction, size, answers = self._direction, self._block_bytes, self._answers
        if not answers or min(at, self._length) == END:
            return far
        block = min(
            direction.block_at(min(at, self._length), size) + direction, answers.blocks - (direction < 0)
        )
        while 0 <= block < answers.blocks and direction * (far - direction.edge_of(block, size)) > 0:
            if answers.has(block):
                return direction.edge_of(block, size)
            block += direction
        return far

    def _known_piece(self, mark: Mark, at: int) -> Piece | None:
        """The piece from this offset that needs no reading, if there is one."""
        direction, size = self._direction, self._block_bytes
        text_start = self._origin if direction is FORWARDS else self._length
        is_at_start = direction * (at - text_start) <= 0
        if not (self._answers and self.entry) or (at % size and not is_at_start):
            return None
        first = direction.block_at(text_start if is_at_start else at, size)
        if not (known := self._answers.known_from(first, direction)):
            return None
        stop = direction.edge_of(first + direction * known.blocks, size)
        if direction is BACKWARDS and stop <= self._origin:
            stop = 0
        elif direction is FORWARDS and known.ending and stop >= known.ending.length:
            stop = END
        weight = _TALLY_WEIGHT * len(known.tallies)
        return Piece(mark, at, stop, weight=weight, folder=self.entry.folder, known=known)
