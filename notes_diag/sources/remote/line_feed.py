"""A Feed for a source that gives a program's output line by line: the journal, Docker and Kubernetes."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from notes_diag.query.work import Work
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.formats.derived import keys_for
from notes_diag.records.row import Origin
from notes_diag.sources.remote.dialects import HEAD_LINES
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.feed import Entries, Feed
from notes_diag.sources.remote.framing import SILENCE, Backlog, Framer, take_batch
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.masking import mask_message

MOST_PROCESSES = 8  # that a feed waits for at once
_FIRST_BATCH, _LARGEST_BATCH = 64, 1024
_MARGIN = 3 * SILENCE  # read on each side of a window, so that a record which straddles its edge is whole


class Scope(NamedTuple):
    """Which lines are wanted. A source may give more."""

    names: Sequence[str]
    fields: Sequence[str] | None = ()  # None asks for all
    since: int | None = None
    until: int | None = None
    is_scan: bool = False  # they are wanted for the query, and not as a sample or as context


class Place(NamedTuple):
    backlog: Backlog = Backlog()
    given: int = 0  # of its ready records
    newest: bool = False

    @property
    def weight(self) -> int:
        return self.backlog.weight + getattr(self.backlog.read, "weight", 0)


class LineFeed(Feed):
    joins: bool  # whether a line that nothing recognises continues a line that has a header
    skips = False  # whether a scan leaves out lines that cannot match

    def __init__(self, judge: Judge, work: Work) -> None:
        super().__init__(judge, work)
        self._origins: dict[str, Origin] = {}
        self.last_line: Any = None  # set by `lines` when it reads back from the end: the place after them all

    @abstractmethod
    def lines(self, scope: Scope, newest: bool, after: Any) -> Entries:
        """The entries after a line's place."""

    def entries(self, newest: bool, after: Place | None, expected: int) -> Entries:
        since, until = self.judge.query.since, self.judge.query.until
        since, until = since and since - _MARGIN, until and until + _MARGIN
        place, named = after or Place(), self.judge.fields
        fields = [key for name in named for key in keys_for(name)]
        with closing(
            self.lines(Scope(self.names, fields, since, until, True), newest, place.backlog.read)
        ) as lines:
            yield from self._records(lines, newest, place)

    def beside(self, name: str, newest: bool, after: Place | None, most: int) -> list[Entry]:
        own: list[Entry] = []
        if after:
            ready, at = after.backlog.ready, after.given - 1
            known = ready[at + 1 :] if newest == after.newest else ready[:at][::-1]
            if not self.skips and len(neighbours := [entry for entry in known if entry.name == name]) >= most:
                return neighbours[:most]
            own = [replace(ready[at], framed=None)]  # its first line, which its other lines must join again
        start = own[0].place if own else None
        own = [] if newest else own
        with closing(self.lines(Scope([name], () if after else None), newest, start)) as lines:
            records = self._records(chain(own, lines), newest, Place())
            return list(islice((entry for entry in records if entry.name), len(own), len(own) + most))

    def end(self) -> Place:
        return Place(Backlog(self.last_line))

    def _records(self, lines: Iterator[Entry], newest: bool, after: Place) -> Entries:
        framer = Framer(self._origins, self.joins, newest)
        backlog, given, size, more = after.backlog, after.given, _FIRST_BATCH, True
        while True:
            for record in islice(backlog.ready, given, None):
                given += 1
                yield replace(record, place=Place(backlog, given, newest))
            if not more:
                return
            batch = take_batch(lines, size)
            writing = chain(batch, (line for _, line in backlog.lines))
            self._meet({line.name for line in writing if line.writer and line.name} - self._origins.keys())
            backlog, given, more = framer.advance(backlog, batch), 0, bool(batch)
            size = min(size * 2, _LARGEST_BATCH)

    def _meet(self, names: Collection[str]) -> None:
        if names:
            with ThreadPoolExecutor(MOST_PROCESSES) as pool:
                self._origins.update(zip(names, pool.map(self._origin, names), strict=True))

    def _origin(self, name: str) -> Origin:
        """As for a file, the dialect comes from the log's start, so that it is the same for every query."""
        dialects, masks = self.judge.dialects, self.judge.masks
        if not (dialect := dialects.learnt(name)):
            with closing(self.lines(Scope([name]), False, None)) as lines:
                first = take_batch(lines, HEAD_LINES)
            head = clean(b"".join(line.message + b"\n" for line in first if line.writer and line.name))
            dialect = dialects.learn(name, mask_message(head) if masks else head, len(first) == HEAD_LINES)
        return Origin(name, dialect, masks)
