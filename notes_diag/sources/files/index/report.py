"""What a scan tells the index about the blocks that it read. The index learns in no other way."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from notes_diag.query.table import NO_TIMES, BlockFacts
from notes_diag.records.formats import Header
from notes_diag.sources.files.index import store
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import Ending, Reader
from notes_diag.sources.files.io.window import Check, Window
from notes_diag.sources.files.skip.facts import stretches_of

if TYPE_CHECKING:
    from notes_diag.evaluate.table import RecordTable

# What a tally is of: the signature of the filters that its records passed, its keys, and what it measured.
TallyKind = tuple[str, tuple[str, ...], str]
TABLE = "table"  # in place of a signature. Its keys are then a table's columns.
Tried = tuple[int, TallyKind]  # a run's first block, and a tally that was built for it if it could be


class Blob(NamedTuple):
    """A file beside the entry, with a tally of some blocks, their table or their text filters."""

    name: str
    first: int
    stop: int
    kind: TallyKind | None  # None for text filters
    size: int
    built: bool  # ahead of any query, for many to use

    @property
    def blocks(self) -> range:
        return range(self.first, self.stop)

    @property
    def is_table(self) -> bool:
        return bool(self.kind and self.kind[0] == TABLE)


class Report(NamedTuple):
    reading: tuple[object, ...]  # see LogFile.reading; empty if the file was not opened
    first_timed: Header | None
    facts: Mapping[int, BlockFacts]
    checks: Mapping[int, Check]  # of the blocks that were read as records
    blobs: tuple[Blob, ...]
    tried: frozenset[Tried]
    ending: Ending | None
    stored_digest: int | None  # of an archive that was read to its end


def stored_digest(reader: Reader) -> int:
    """Of the file as it is on disk, which for an archive is quicker than reading its text."""
    step = 1 << 20
    parts = (reader.stored(at, at + step) for at in range(0, reader.generation.size, step))
    return store.digest(repr(list(map(store.digest, parts))).encode())


class Reporter:
    """Puts a Report together. Blobs are written at once, so that they need not pass between processes."""

    def __init__(self, file: LogFile, folder: str) -> None:
        self._file, self._folder = file, folder
        self.facts: dict[int, BlockFacts] = {}
        self.checks: dict[int, Check] = {}
        self.unwritten = False  # some blob could not be stored
        self._blobs: list[Blob] = []

    def lines(self, block: int, newlines: int) -> None:
        self.facts[block] = BlockFacts(newlines)

    def records(self, block: int, window: Window, table: "RecordTable | None", with_times: bool) -> bool:
        """With no table, no record starts in the block. False if no more than its lines can be kept."""
        newlines = window.newlines_to(window.hi)
        facts = table.facts(newlines, with_times) if table else BlockFacts(newlines, NO_TIMES, 0, 0)
        if not facts or window.abridged:
            self.lines(block, newlines)
            return False
        envelope = self._file.envelope
        if table and facts.times and (not envelope or envelope.verbatim):
            facts = facts._replace(stretches=stretches_of(table, block, self._file.settings.block_bytes))
        self.facts[block], self.checks[block] = facts, window.check()
        return True

    def blob(self, blocks: range, kind: TallyKind | None, built: bool, make: Callable[[str], bytes]) -> int:
        """`make` is given the path, which checksums include. Returns the size."""
        name = store.new_blob_name()
        data = make(path := f"{self._folder}/{name}")
        if store.write_bytes(path, data):
            self._blobs.append(Blob(name, blocks.start, blocks.stop, kind, len(data), built))
        else:
            self.unwritten = True
        return len(data)

    def report(self, ending: Ending | None, tried: frozenset[Tried] = frozenset()) -> Report:
        file, blobs = self._file, tuple(self._blobs)
        # Line counts alone are made again as soon as they would be checked.
        digest = stored_digest(file.reader) if ending and file.reader.compressed and self.checks else None
        return Report(file.reading, file.first_timed, self.facts, self.checks, blobs, tried, ending, digest)
