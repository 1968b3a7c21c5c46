"""What passes between a call and the process that scans for it: a Job and a Piece, and back a Result.

A *block* is one MiB of a generation, and a *piece* is some blocks that are scanned in one go.
A record belongs to the block and the piece in which it starts.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from notes_diag.query.coverage import NO_COUNTS, Counts, Coverage
from notes_diag.query.grouping import Grouping
from notes_diag.query.query import Query
from notes_diag.query.table import BlockFacts
from notes_diag.query.tally import Tally
from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.record import Record
from notes_diag.sources.files.cursor.direction import FORWARDS, Direction
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index.answers import Known
from notes_diag.sources.files.index.report import Blob, Report
from notes_diag.sources.files.io.reader import Ending, Fingerprint
from notes_diag.sources.files.io.settings import Settings
from notes_diag.trust.walk import Skipped


class Job(NamedTuple):
    """What is asked of every file."""

    settings: Settings
    query: Query | None = None  # None only counts lines
    direction: Direction = FORWARDS
    context: int = 0
    most: int | None = RECORD_LIMIT  # characters of each record
    grouping: Grouping | None = None  # set: count the matches instead of returning them

    @property
    def selective(self) -> bool:
        """Whether the scan may have to go far. A tail with no filter does not."""
        return self.query is None or bool(self.query.filters) or self.grouping is not None


class Piece(NamedTuple):
    """The records of a generation that start between two offsets. Backwards, `start` is the greater."""

    mark: Mark
    start: int
    stop: int
    quota: int = 1  # how many hits are enough
    weight: int = 0  # about how many bytes must be read
    roomy: bool = False  # see NeedsRoom
    folder: str = ""  # of its index entry, if it is to have one
    facts: Mapping[int, BlockFacts] | None = None  # what the index has of its blocks
    tables: Mapping[int, Blob] | None = None  # and of their records, by block
    reach: int | None = None  # an offset by which its records have all ended
    known: Known | None = None  # set: the index knows enough of it, so the file need not be opened


class Place(NamedTuple):
    """How far a scan has got."""

    edge: int  # the offset from which it would go on
    passed: int = 0  # newlines between where it began and the edge
    left_out: Counts = NO_COUNTS  # records on the way that a filter could not judge


class Hit(NamedTuple):
    record: Record
    before: Place  # from where a scan finds this record again
    line: int  # newlines between where the scan began and the record


class State(Enum):
    STOPPED = auto()  # short of the piece's end: it had enough, or time was up
    FINISHED = auto()  # with the piece
    DRAINED = auto()  # and with the generation
    NEEDS_ROOM = auto()  # it must be run again, as the only one of its kind
    FAILED = auto()  # `trouble` says why the generation cannot be read


class Result(NamedTuple):
    state: State
    reached: Place | None = None  # None if it got nowhere
    hits: tuple[Hit, ...] = ()
    tally: Tally | None = None  # its lines count from the piece's start
    coverage: Coverage | None = None  # what it assumed and saw. What it left out is in `reached`.
    timed: bool = False  # the file's records have times, or most do
    ending: Ending | None = None  # if the scan met the generation's end
    newlines: int | None = None  # in the whole generation, if it had to find out
    fingerprint: Fingerprint | None = None
    trouble: Skipped | None = None
    report: Report | None = None  # for the index
    damaged: tuple[Blob, ...] = ()  # of the index's
