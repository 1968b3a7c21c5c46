"""What the index knows of one generation."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from notes_diag.query.grouping import Grouping
from notes_diag.query.query import Query
from notes_diag.query.table import BlockFacts
from notes_diag.records.formats import Header
from notes_diag.sources.files.index import store
from notes_diag.sources.files.index.report import Blob, Report, TallyKind, Tried
from notes_diag.sources.files.io.reader import Ending
from notes_diag.sources.files.io.window import Check

COUNTS_SHARE = 30  # counts take at most this fraction of a log, which with its filters is under a tenth
RUN = 32  # blocks that are built together. A window's edge inside them means reading them again.
_MOST_ASKED = 4

Asked = tuple[tuple[str, ...], str]  # the fields that a summary read, and the one that it measured


class Entry:
    def __init__(self, folder: str) -> None:
        """As it is stored in the folder, or empty."""
        self.folder = folder
        self.version = b""  # of the file, when all this was known to hold
        self.identity = 0, 0
        self.day = 0  # of its modification time, from which times with no year got theirs
        self.asked: list[Asked] = []
        self.blobs: dict[str, Blob] = {}
        self._dropped: set[str] = set()  # blobs
        self.forget()
        if stored := store.read(f"{folder}/{store.ENTRY}"):
            self._unpack(stored)
        self.changed = False

    def forget(self) -> None:
        self._drop_blobs(self.blobs)
        self.reading: tuple[object, ...] = ()
        self.first_timed: Header | None = None
        self.ending: Ending | None = None
        self.stored_digest: int | None = None
        self.facts: dict[int, BlockFacts] = {}
        self.checks: dict[int, Check] = {}
        self.tried: set[Tried] = set()

    def _packed(self) -> tuple[object, ...]:
        return (
            (self.version, self.identity, self.day, self.asked, self.reading, self.stored_digest, self.tried),
            *(row and tuple(row) for row in (self.first_timed, self.ending)),
            *(
                {key: tuple(row) for key, row in table.items()}
                for table in (self.facts, self.checks, self.blobs)
            ),
        )

    def _unpack(self, stored: Any) -> None:
        own, first_timed, ending, *tables = stored
        self.version, self.identity, self.day, self.asked, self.reading, self.stored_digest, self.tried = own
        self.first_timed, self.ending = first_timed and Header(*first_timed), ending and Ending(*ending)
        new: Any = tuple.__new__  # several times quicker than each class's own
        self.facts, self.checks, self.blobs = (
            {key: new(kind, row) for key, row in table.items()}
            for kind, table in zip((BlockFacts, Check, Blob), tables, strict=True)
        )

    def save(self, block_bytes: int) -> bool:
        """With what other processes have added meanwhile. Of two that save at once, one's news is lost.

        Returns whether its folder is new or has new blobs.
        """
        stored = Entry(self.folder)
        if self.version and (stored.version, stored.reading) == (self.version, self.reading):
            self.absorb(stored._as_report(with_tried=not self._dropped))
        self._keep_within_bounds(block_bytes)
        if store.write(f"{self.folder}/{store.ENTRY}", store.pack(self._packed())):
            store.sweep(self.folder, self.blobs, self._dropped | stored.blobs.keys())
            self.changed = False
        return not stored.reading or not self.blobs.keys() <= stored.blobs.keys()

    def _as_report(self, with_tried: bool) -> Report:
        blobs, tried = tuple(self.blobs.values()), frozenset(self.tried if with_tried else ())
        return Report(
            self.reading,
            self.first_timed,
            self.facts,
            self.checks,
            blobs,
            tried,
            self.ending,
            self.stored_digest,
        )

    def absorb(self, report: Report) -> None:
        if report.reading != self.reading:
            self.forget()
        self.changed |= report.ending not in (None, self.ending) or bool(report.blobs or report.tried)
        self.reading, self.first_timed = report.reading, report.first_timed
        self.ending = report.ending or self.ending
        self.stored_digest = report.stored_digest or self.stored_digest
        self.drop_blocks(n for n, check in report.checks.items() if self.checks.get(n, check) != check)
        for block, facts in report.facts.items():
            if (old := self.facts.get(block)) and old != facts:
                facts = BlockFacts._make(x if y is None else y for x, y in zip(old, facts, strict=True))
            self.facts[block], self.changed = facts, self.changed or old != facts
        self.checks |= report.checks
        self.tried |= report.tried
        for blob in report.blobs:
            if blob.name not in self._dropped and blob.name not in self.blobs:
                self._add(blob)

    def _add(self, new: Blob) -> None:
        """It replaces those of its kind that it covers."""
        same = (each for each in self.blobs.values() if each.kind == new.kind)
        self._drop_blobs(each.name for each in same if new.first <= each.first and each.stop <= new.stop)
        self.blobs[new.name] = new

    def _drop_blobs(self, names: Iterable[str]) -> None:
        for name in list(names):
            with suppress(KeyError):
                del self.blobs[name]
            self._dropped.add(name)
            self.changed = True

    def _build_again(self, blocks: Iterable[int]) -> None:
        runs = {block - block % RUN for block in blocks}
        self.tried = {each for each in self.tried if each[0] not in runs}

    def lose(self, blobs: Iterable[Blob]) -> None:
        """They are missing or damaged."""
        for blob in blobs:
            self._build_again(blob.blocks)
            self._drop_blobs([blob.name])

    def keep_tables(self, kind: TallyKind, blocks: range) -> set[int]:
        """Drop those of another kind or of other blocks. Returns the blocks that still have one."""
        tables = [each for each in self.blobs.values() if each.is_table]
        kept = [each for each in tables if each.kind == kind and each.stop - 1 in blocks]
        self._drop_blobs(each.name for each in tables if each not in kept)
        return {block for each in kept for block in each.blocks}

    def drop_blocks(self, blocks: Iterable[int]) -> None:
        if gone := set(blocks):
            for block in gone:
                self.facts.pop(block, None)
                self.checks.pop(block, None)
            self._build_again(gone)
            self.lose([each for each in self.blobs.values() if not gone.isdisjoint(each.blocks)])
            self.changed = True

    def _keep_within_bounds(self, block_bytes: int) -> None:
        """What queries left goes before what was built for many of them, and the older first."""
        length = self.ending.length if self.ending else (max(self.facts, default=0) + 1) * block_bytes
        room = length // COUNTS_SHARE
        for blob in sorted(self.blobs.values(), key=lambda each: (each.built, each.name), reverse=True):
            if blob.kind and not blob.is_table and (room := room - blob.size) < 0:
                self._drop_blobs([blob.name])

    def ask(self, query: Query, grouping: Grouping) -> None:
        """Note the fields of a summary, so that idle time can count by them for others like it."""
        columns = [*grouping.keys, *(column for each in query.filters for column in each.columns or ())]
        measured = grouping.measured.field if grouping.measured and grouping.measured.name else ""
        asked = tuple(sorted({column.field for column in columns if column.name and column.field})), measured
        if any(asked) and not grouping.collected and asked not in self.asked:
            self.asked, self.changed = [asked, *self.asked][:_MOST_ASKED], True
