"""The interface that every source gives the read tools.

A *position* is a source's own note of where to go on. Cursors keep it, and may bring the same one
back twice, so it is never changed. Every method counts in `work` what it read and could not read,
and sets `work.stop_reason` to Stop.TIME when it stops because `work.out_of_time()`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from notes_diag.query.grouping import Key
from notes_diag.query.query import EVERYTHING, Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import Page, Work
from notes_diag.records.record import Record
from notes_diag.trust.refusal import Refusal

Position = Any
SAMPLED_LINE_BYTES = 1000


class NoSuchLog(Refusal):
    code = "no_such_file"
    message = "`file` selects no log. Call log_list for the names; a glob such as *.log also works."


class NoLogs(NoSuchLog):
    message = "The served folders hold no log file. log_list shows any other source, which `file` must name."


class NoRecordThere(Refusal):
    code = "no_such_record"
    message = (
        "No record starts at that `offset`, or the file has no such `line`. Take both from a match, with its "
        "`file`; after a rotation the record is in another file, so search again."
    )


class NotOneFile(NoSuchLog):
    message = "`file` must be one file's name, exactly as a match gives it."


class Details(NamedTuple):
    format: str = ""
    first: Record | None = None  # the first and last records that have a time
    last: Record | None = None
    fields: tuple[str, ...] = ()
    lines: tuple[bytes, ...] = ()  # the masked first line of each record that was looked at


class Listed(NamedTuple):
    name: str
    details: Callable[[Work], Details]  # called only for the rows that a result shows
    bytes: int | None = None
    modified: int | None = None
    log: str = ""  # for a rotated generation or a replica, the log it belongs to
    log_bytes: int | None = None  # the size of all its log's generations, if it has several
    is_replica: bool = False  # the parts of its log are written side by side, as a workload's pods are


class Source(ABC):
    @abstractmethod
    def listing(self, selector: str, work: Work) -> list[Listed]: ...

    @abstractmethod
    def last(self, selector: str, page: Page, work: Work, query: Query = EVERYTHING) -> Position:
        """Offer the page the last matches, newest first. Returns where later records will start."""

    @abstractmethod
    def follow(self, selector: str, query: Query, position: Position, page: Page, work: Work) -> Position:
        """Offer the page the matches that were written after the position, oldest first."""

    @abstractmethod
    def search(
        self,
        selector: str,
        query: Query,
        newest: bool,
        context: int,
        position: Position,
        page: Page,
        work: Work,
    ) -> Position:
        """Offer the page the matches. The position is None at the start, and returned as None at the end."""

    @abstractmethod
    def count(self, selector: str, query: Query, position: Position, tally: Tally, work: Work) -> Position:
        """Add the matches to the tally, with positions as in `search`."""

    def read(self, selector: str, offset: int | None, line: int, context: int, work: Work) -> Record:
        """The whole record that starts at the offset or, with None for that, holds the line."""
        raise NoRecordThere

    def examples(
        self, selector: str, query: Query, tally: Tally, keys: Sequence[Key], work: Work
    ) -> list[Record | None]:
        """The first record of each of these groups. A source that kept only some fetches the rest."""
        return list(map(tally.example, keys))
