"""What the index knows of one generation, and what a scan adds to that."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from notes_diag.query.filters.window import Window
from notes_diag.query.grouping import Grouping
from notes_diag.query.needles import Needle
from notes_diag.query.query import Query
from notes_diag.query.table import NO_TIMES, UNTIMED, BlockFacts
from notes_diag.records.formats import ASSUMED_YEAR, Header
from notes_diag.sources.files.index import grams
from notes_diag.sources.files.io import window
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.window import Check
from notes_diag.sources.files.schedule.pieces import Ending, Job, Outcome, Piece, State

if TYPE_CHECKING:
    from notes_diag.evaluate.table import RecordTable

COUNTS_SHARE = 36  # counts take at most this fraction of a log, which with its filters is under a tenth
RUN = 32  # blocks that are built together. A window's edge inside them means reading them again.
_MOST_ASKED = 4

Asked = tuple[tuple[str, ...], str]  # the fields that a summary read, and the one that it measured
Tried = tuple[
    int, object
]  # the first block of a run, and a kind of tally that was built for it if it could be


def signature(query: Query) -> str | None:
    """What tells the filters, apart from the window, from others. None if they need the records' text."""
    from notes_diag.sources.files.index.store import name_for

    filters = query.without(Window).filters
    if not all(each.columns is not None and all(column.name for column in each.columns) for each in filters):
        return None
    return name_for([each.signature for each in filters]) if filters else ""


class Counted(NamedTuple):
    """A tally of the records of some blocks, in a blob of its own."""

    first: int
    stop: int
    filters: str  # the signature of those that the records passed
    columns: tuple[str, ...]
    measured: str
    blob: str
    size: int
    built: bool = False  # ahead of any query, for many to use

    @property
    def blocks(self) -> range:
        return range(self.first, self.stop)

    def serves(self, query: Query, grouping: Grouping) -> bool:
        """Whether the query can be answered from it, for blocks that lie wholly in its window."""
        needed, own = list(grouping.keys), signature(query)
        if own is None or grouping.collected or (self.filters and self.filters != own):
            return False
        if not self.filters:
            needed += [column for each in query.filters for column in each.columns or ()]
        measured = not grouping.measured or grouping.measured.name == self.measured != ""
        return measured and all(column.is_among(self.columns) for column in needed)


class Learned:
    """By one piece's scan."""

    def __init__(self, reading: tuple[object, ...], origin: int, first_timed: Header | None) -> None:
        self.reading = (*reading, origin)
        self.first_timed = first_timed
        self.facts: dict[int, BlockFacts] = {}
        self.checks: dict[int, Check] = {}
        self.filters: dict[int, grams.Place] = {}
        self.counted: list[Counted] = []
        self.tried: set[Tried] = set()
        self.unwritten = False  # some blob could not be stored
        self.lost: list[str] = []  # blobs that could not be read
        self.ending: Ending | None = None
        self.stored_digest: int | None = None
        self.yearless = False

    def learn(self, block: int, table: "RecordTable | None", read: window.Window, timed: bool) -> None:
        """Note what the table has worked out anyway; with `timed`, its times in any case.

        With no table, no line starts in the block.
        """
        import numpy as np

        if table and "rows" not in vars(table):
            return
        if not table or not len(table.rows):
            self.facts[block] = self.facts[block]._replace(times=NO_TIMES, levels=0, unrecognised=0)
            self.checks[block] = read.check()
            return
        rows, times, levels = table.rows, None, None
        if timed or "times" in vars(table):
            if table.has_moving_times:  # those depend on more than this block
                return
            own = table.times.take(rows)
            times = (int(own.min()), int(own.max())) if own.min() != UNTIMED else None
            self.yearless |= bool((table.assumed & ASSUMED_YEAR).any())
        if "levels" in vars(table):
            levels = int(np.bitwise_or.reduce(1 << table.levels.take(rows)))
        unrecognised = int(table.unrecognised.take(rows).sum())
        self.facts[block] = self.facts[block]._replace(times=times, levels=levels, unrecognised=unrecognised)
        self.checks[block] = read.check()

    def note_ending(self, ending: Ending | None, reader: Reader, stored_size: int) -> None:
        self.ending = ending
        if ending and reader.sequential:
            self.stored_digest = reader.stored_digest(stored_size)

    def finish(self, job: Job, piece: Piece, outcome: Outcome, reader: Reader) -> None:
        """Nothing is kept of a file that could not be read in full, since that must be said every time."""
        if outcome.trouble:
            outcome.learned = None
            return
        self.note_ending(outcome.ending, reader, piece.mark.generation.size)
        if outcome.tally is None or not job.query or outcome.state is State.STOPPED:
            return
        size, period = job.block_bytes, job.query.window
        blocks = range(max(piece.lo, reader.origin) // size, -(-min(piece.hi, reader.end) // size))
        inside = not period or all(n in self.facts and period.holds(self.facts[n]) for n in blocks)
        filters = signature(job.query)
        if blocks and inside and filters is not None and all(block in self.checks for block in blocks):
            from notes_diag.sources.files.index.counts import keep

            room = (min(piece.hi, reader.end) - piece.lo) // COUNTS_SHARE
            self.counted += keep(
                piece.folder, blocks, filters, outcome.tally, outcome.coverage, reader.sequential, room
            )


def _better(old: BlockFacts, new: BlockFacts) -> BlockFacts:
    known: dict[str, Any] = {name: x for name, x in new._asdict().items() if x is not None and x is not False}
    return old._replace(**known)


class Entry:
    def __init__(self, folder: str, stored: Any = None) -> None:
        self.folder = folder
        self.changed = False
        self.dropped: set[str] = set()  # blobs
        self._open: tuple[str, int] = "", -1
        self.version: object = None  # of the file, when all this was known to hold
        self.identity: object = None
        self.day = 0  # of its modification time, from which times with no year got theirs
        self.asked: list[Asked] = []
        self.forget()
        if stored:
            self._unpack(stored)

    def forget(self) -> None:
        self.dropped |= self.blobs() if hasattr(self, "facts") else set()
        self.reading: tuple[object, ...] = ()
        self.first_timed: Header | None = None
        self.ending: Ending | None = None
        self.stored_digest: int | None = None
        self.yearless = False
        self.blocks = 0  # none is known from this one on
        self.facts: dict[int, BlockFacts] = {}
        self.checks: dict[int, Check] = {}
        self.filters: dict[int, grams.Place] = {}
        self.counted: dict[int, list[Counted]] = {}  # by first block
        self.tried: set[Tried] = set()

    def packed(self) -> tuple[object, ...]:
        tables = (
            {n: tuple(row) for n, row in table.items()} for table in (self.facts, self.checks, self.filters)
        )
        rows = (self.first_timed, self.ending)
        return (
            (
                self.version,
                self.identity,
                self.day,
                self.asked,
                self.reading,
                self.stored_digest,
                self.yearless,
            ),
            self.tried,
            *(row and tuple(row) for row in rows),
            *tables,
            list(map(tuple, self.all_counted())),
        )

    def _unpack(self, stored: Any) -> None:
        own, self.tried, first_timed, ending, facts, checks, filters, counted = stored
        self.version, self.identity, self.day, self.asked, self.reading, self.stored_digest, self.yearless = (
            own
        )
        self.first_timed, self.ending = first_timed and Header(*first_timed), ending and Ending(*ending)
        new = tuple.__new__
        self.facts = {n: new(BlockFacts, row) for n, row in facts.items()}
        self.blocks = max(facts, default=-1) + 1
        self.checks = {n: new(Check, row) for n, row in checks.items()}
        self.filters = {n: new(grams.Place, row) for n, row in filters.items()}
        for row in counted:
            self.counted.setdefault(row[0], []).append(Counted(*row))

    def all_counted(self) -> list[Counted]:
        return [each for runs in self.counted.values() for each in runs]

    def blobs(self) -> set[str]:
        return {each.blob for each in self.filters.values()} | {each.blob for each in self.all_counted()}

    def absorb(self, learned: "Learned | Entry") -> None:
        if not learned.reading:
            return
        if learned.reading != self.reading:
            self.forget()
        self.changed |= (
            learned.ending not in (None, self.ending)
            or isinstance(learned, Entry)
            or bool(learned.counted or learned.filters or learned.tried)
        )
        self.reading, self.first_timed = learned.reading, learned.first_timed
        self.yearless |= learned.yearless
        self.ending = learned.ending or self.ending
        self.stored_digest = learned.stored_digest or self.stored_digest
        self.drop_blocks(n for n, check in learned.checks.items() if self.checks.get(n, check) != check)
        for block, facts in learned.facts.items():
            if (old := self.facts.get(block)) != (facts := _better(old, facts) if old else facts):
                self.facts[block], self.changed = facts, True
        self.checks |= learned.checks
        self.filters |= {n: place for n, place in learned.filters.items() if place.blob not in self.dropped}
        if isinstance(learned, Learned) and learned.lost:
            self.lose(learned.lost)
        for new in learned.counted if isinstance(learned, Learned) else learned.all_counted():
            self._add(new)
        self.tried |= learned.tried if isinstance(learned, Learned) or not self.dropped else set()
        self.blocks = max(self.blocks, max(learned.facts, default=-1) + 1)

    def _add(self, new: Counted) -> None:
        """It replaces those of its kind that it covers."""
        kind = new.filters, new.columns, new.measured
        if new.blob in self.dropped or new in self.counted.get(new.first, ()):
            return
        same = (each for each in self.all_counted() if (each.filters, each.columns, each.measured) == kind)
        self.drop_blobs([each.blob for each in same if new.first <= each.first and each.stop <= new.stop])
        self.counted.setdefault(new.first, []).append(new)

    def _retry(self, blocks: Iterable[int]) -> None:
        runs = {block - block % RUN for block in blocks}
        self.tried = {each for each in self.tried if each[0] not in runs}

    def lose(self, blobs: Sequence[str]) -> None:
        """They are missing or damaged, and so are built again."""
        self._retry(n for n, place in self.filters.items() if place.blob in blobs)
        self._retry(each.first for each in self.all_counted() if each.blob in blobs)
        self.drop_blobs(blobs)

    def drop_blobs(self, blobs: Iterable[str]) -> None:
        if gone := set(blobs):
            self.dropped |= gone
            self.filters = {n: place for n, place in self.filters.items() if place.blob not in gone}
            self.counted = {n: [x for x in runs if x.blob not in gone] for n, runs in self.counted.items()}
            self.changed = True

    def drop_blocks(self, blocks: Iterable[int]) -> None:
        if gone := set(blocks):
            for block in gone:
                for table in (self.facts, self.checks, self.filters):
                    table.pop(block, None)
            self._retry(gone)
            self.drop_blobs(each.blob for each in self.all_counted() if not gone.isdisjoint(each.blocks))
            self.changed = True

    def keep_within_bounds(self, block_bytes: int) -> None:
        """What queries left goes before what was built for many of them, and the older first."""
        length = self.ending.length if self.ending else self.blocks * block_bytes
        room, large = length // COUNTS_SHARE, []
        for each in sorted(self.all_counted(), key=lambda each: (each.built, each.blob), reverse=True):
            room -= each.size
            large += [each.blob] * (room < 0)
        self.drop_blobs(large)

    def ask(self, query: Query, grouping: Grouping) -> None:
        """Note the fields of a summary, so that idle time can count by them for others like it."""
        columns = [*grouping.keys, *(column for each in query.filters for column in each.columns or ())]
        measured = grouping.measured.field if grouping.measured and grouping.measured.name else ""
        asked = tuple(sorted({column.field for column in columns if column.name and column.field})), measured
        if any(asked) and asked not in self.asked:
            self.asked, self.changed = [asked, *self.asked][:_MOST_ASKED], True

    def lacks(self, block: int, needles: tuple[Needle, ...]) -> bool:
        """Whether the block's filter shows that it holds none of the needles."""
        if not (place := self.filters.get(block)):
            return False
        try:
            if self._open[0] != place.blob:
                self.close()
                self._open = place.blob, os.open(f"{self.folder}/{place.blob}", os.O_RDONLY | os.O_NONBLOCK)
            for needle in needles:
                if not (lacking := grams.lacks(self._open[1], place, grams.hashes_of(needle))):
                    break
        except OSError:
            lacking = None
        if lacking is None:
            self.lose([place.blob])
        return bool(lacking)

    def close(self) -> None:
        if self._open[0]:
            os.close(self._open[1])
            self._open = "", -1
