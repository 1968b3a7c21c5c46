"""Fill the index ahead of queries: on request, or when a server has nothing else to do."""

import os
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count, groupby, takewhile
from typing import NamedTuple

from notes_diag import workers
from notes_diag.query.columns import Bucket, Column, Field, Level, Template
from notes_diag.query.coverage import Coverage
from notes_diag.query.grouping import Grouping
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import OutOfTime, Work
from notes_diag.records.decode.escapes import escaped_lines, unescaped
from notes_diag.records.record import EXAMPLE_CHARACTERS
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index import counts, store
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.index.entry import COUNTS_SHARE, RUN, Entry
from notes_diag.sources.files.index.report import TABLE, Reporter, TallyKind, Tried
from notes_diag.sources.files.io.content import is_legacy, starts_in_code_page
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import END, Reader
from notes_diag.sources.files.io.settings import Settings
from notes_diag.sources.files.io.window import Window
from notes_diag.sources.files.scan.contract import Job, Piece, Result, State
from notes_diag.sources.files.scan.piece import MOST_LINES, with_file
from notes_diag.sources.files.scan.sinks import add_counts
from notes_diag.sources.files.skip import text_filter
from notes_diag.workers.pool import Task

_MOST_GROUP_BYTES = 6 << 20
# A table takes about a twelfth of its blocks' size, so only a log's newest blocks have one.
TABLED_SHARE, _MOST_TABLED = 1 / 32, 64
_TABLE_BLOCKS = 8


class _Order(NamedTuple):
    """What one task is to build."""

    mark: Mark
    folder: str
    blocks: range
    groupings: dict[TallyKind, Grouping]
    with_filters: bool
    tabled: Sequence[Column] = ()  # the columns of a table, if one is wanted


def _groupings(settings: Settings, entry: Entry) -> dict[TallyKind, Grouping]:
    """Each has the level too, which most queries filter by. The first is built with the text filters."""
    keys: list[tuple[tuple[Column, ...], str]] = [
        ((Template(),), ""),
        *(((Bucket(seconds, settings.zone),), "") for seconds in (60, 900)),
        *((tuple(map(Field, fields)), measured) for fields, measured in entry.asked),
    ]
    groupings = (Grouping((Level(), *own), Field(measured) if measured else None) for own, measured in keys)
    return {kind: each for each in groupings if (kind := counts.kind_of(Query(), each))}


def _kind_of_table(columns: Sequence[Column]) -> TallyKind:
    return TABLE, tuple(sorted(column.name for column in columns)), ""


class _Builder:
    def __init__(self, job: Job, order: _Order, file: LogFile) -> None:
        self._job, self._order, self._file, self._size = job, order, file, job.settings.block_bytes
        self._reporter = Reporter(file, order.folder)
        self._tried: set[Tried] = set()
        self._begin(max(order.blocks.start, file.reader.origin // self._size))

    def _begin(self, block: int) -> None:
        """A run of blocks that follow each other, and are counted together."""
        from notes_diag.sources.files.index.tables import Writer

        self._first, self._newlines = block, 0
        self._table = Writer(self._order.tabled) if self._order.tabled else None
        self._tallies = {kind: Tally(grouping) for kind, grouping in self._order.groupings.items()}
        self._filters: list[bytes] = []

    def run(self) -> Result:
        reader, blocks, ending = self._file.reader, self._order.blocks, None
        stop = blocks.stop * self._size
        if starts_in_code_page(reader):
            return Result(State.FAILED)
        for block in range(blocks.start, self._first - RUN + 1, RUN):  # before the text there is only padding
            self._note_tried(block)
        with suppress(OutOfTime):
            for block in takewhile(lambda n: n * self._size < reader.end, range(self._first, blocks.stop)):
                reader.check()
                self._take(block)
                if (block + 1) % RUN == 0 or (block + 1) * self._size >= min(reader.end, stop):
                    self._end(block + 1)
                    self._note_tried(block)
            ending = reader.ending() if stop >= reader.end else None
        if self._reporter.unwritten:
            return Result(State.STOPPED, report=self._reporter.report(ending))
        return Result(State.FINISHED, report=self._reporter.report(ending, frozenset(self._tried)))

    def _note_tried(self, block: int) -> None:
        self._tried |= {(block - block % RUN, kind) for kind in self._order.groupings}

    def _take(self, block: int) -> None:
        from notes_diag.evaluate.table_selection import TableSelection

        file, reporter = self._file, self._reporter
        window = file.block(block)
        if window.at_end and not file.reader.sequential:  # so that an append spoils only this block
            self._end(block)
        reporter.lines(block, newlines := window.newlines_to(window.hi))
        is_usual = not window.abridged and newlines < MOST_LINES
        selection = TableSelection(window.passages, Query()) if window.passages and is_usual else None
        if selection:
            _ = selection.table.rows, selection.table.levels
        if not is_usual or not reporter.records(block, window, selection.table if selection else None, True):
            self._end(block)  # it is of a kind that the index leaves to every scan
            self._begin(block + 1)
            return
        if self._table:
            self._table.add(window, selection.table if selection else None)
        for tally in self._tallies.values():
            if selection:
                add_counts(self._job, file, selection, tally, Coverage(), window, self._newlines)
        self._tallies = {kind: x for kind, x in self._tallies.items() if x.weight < _MOST_GROUP_BYTES}
        self._filters.append(self._filter_of(window) if self._order.with_filters else b"")
        self._newlines += newlines

    def _filter_of(self, window: Window) -> bytes:
        reader = self._file.reader
        if not reader.encoding and is_legacy(window.data, stray=0):
            return b""  # a search must be able to say that the block is in an unnamed code page
        texts = [passage.masked for passage in window.passages]
        texts += [unescaped(b"\n".join(line for _, line in escaped_lines(text))) for text in texts]
        return text_filter.bits_of(texts, min(window.hi, reader.end) - window.lo)

    def _end(self, stop: int) -> None:
        """Store the run, and begin the next."""
        reader, reporter, first = self._file.reader, self._reporter, self._first
        for size, alike in groupby(self._filters, len):
            blocks = range(first, first := first + len(filters := list(alike)))
            if size:
                reporter.blob(blocks, None, True, partial(text_filter.table_of, filters))
        blocks = range(self._first, stop)
        room = (min(stop * self._size, reader.end) - self._first * self._size) // COUNTS_SHARE
        for kind, tally in sorted(self._tallies.items(), key=lambda each: len(each[1])) if blocks else ():
            if data := counts.packed(tally, None, reader.sequential, room):
                room -= reporter.blob(blocks, kind, True, partial(store.sealed, data))
        if self._table and (data := self._table.packed(self._first)):
            reporter.blob(blocks, _kind_of_table(self._order.tabled), True, partial(store.sealed, data))
        self._begin(stop)


def _lower_priority() -> None:
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def _build(job: Job, order: _Order, politely: bool, roomy: bool, stop: Callable[[], bool]) -> Result:
    piece = Piece(order.mark, 0, END, roomy=roomy, folder=order.folder)
    build = partial(with_file, job, piece, stop, lambda file: _Builder(job, order, file).run())
    if not politely:
        return build()
    # In a thread of its own, since a priority that was lowered cannot be raised again.
    with ThreadPoolExecutor(1, initializer=_lower_priority) as thread:
        return thread.submit(build).result()


def _orders(settings: Settings, mark: Mark, entry: Entry, sequential: bool) -> Iterator[_Order]:
    """For the runs that the entry lacks. An archive is one task, since it can only be read from its start."""
    groupings = _groupings(settings, entry)

    def order(first: int, stop: int) -> _Order:
        runs = range(first, min(stop, first + RUN * (len(entry.tried) + 1)), RUN)
        lacking = {
            kind: x for kind, x in groupings.items() if any((at, kind) not in entry.tried for at in runs)
        }
        return _Order(mark, entry.folder, range(first, stop), lacking, next(iter(groupings)) in lacking)

    length = entry.ending.length if entry.ending else END if sequential else mark.generation.size
    total = -(-length // settings.block_bytes)
    if sequential:
        first = next(at for at in count(0, RUN) if order(at, at + 1).groupings)
        orders = [order(first, total)]
    else:
        orders = [order(at, min(at + RUN, total)) for at in reversed(range(0, total, RUN))]
    return (each for each in orders if each.groupings)


def _table_orders(
    size: int, files: list[tuple[Mark, Entry, bool]], columns: Sequence[Column]
) -> Iterator[tuple[_Order, Entry]]:
    """For one log's files, the newest first. An archive gets none: its sampled records are slow to reach."""
    blocks = [-(-entry.ending.length // size) if entry.ending else 0 for _, entry, _ in files]
    left = min(int(sum(blocks) * TABLED_SHARE), _MOST_TABLED) if columns else 0
    for (mark, entry, sequential), total in zip(files, blocks, strict=True):
        wanted, left = range(0 if sequential else total)[max(total - left, 0) :], max(left - total, 0)
        lacking = (entry.checks.keys() & wanted) - entry.keep_tables(_kind_of_table(columns), wanted)
        for first in sorted({block - block % _TABLE_BLOCKS for block in lacking}):
            own = range(max(first, wanted.start), min(first + _TABLE_BLOCKS, total))
            yield _Order(mark, entry.folder, own, {}, False, columns), entry


def build(
    index: Index, settings: Settings, marks: list[Mark], work: Work, politely: bool, tabled: Sequence[Column]
) -> None:
    """Index the generations, the newest first, until all are whole or the work is cancelled."""
    job = Job(settings, Query(), most=EXAMPLE_CHARACTERS)
    work.planned = sum(mark.generation.size for mark in marks)
    flying: deque[tuple[Task[Result], _Order, Entry, int]] = deque()

    def submit(order: _Order, roomy: bool) -> Task[Result]:
        return workers.start().submit(_build, (job, order, politely, roomy), work, roomy)

    def land() -> None:
        task, order, entry, size = flying.popleft()
        if (result := task.result()) and result.state is State.NEEDS_ROOM:
            result = submit(order, roomy=True).result()
        if result and result.report:
            entry.absorb(result.report)
            work.incomplete |= not index.commit(work) or result.state is State.STOPPED
        work.done += size

    def start(order: _Order, entry: Entry, size: int) -> None:
        flying.append((submit(order, roomy=False), order, entry, size))
        while len(flying) >= (1 if politely else workers.COUNT + 1):
            land()

    room = store.MAX_BYTES * 9  # of logs; indexing more would only push out what was just built
    logs: dict[str, list[tuple[Mark, Entry, bool]]] = defaultdict(list)
    for mark in sorted(marks, key=lambda each: -each.generation.modified):
        size, entry = mark.generation.size, None
        with suppress(OSError), Reader(settings.roots, mark.generation) as reader:
            if room > 0 and not work.out_of_time() and reader.has(mark.fingerprint):
                entry = index.load(mark, reader, job.query, work)
        if not entry:
            continue
        orders = list(_orders(settings, mark, entry, reader.sequential))
        work.read.add(mark.generation.name)
        work.done += 0 if orders else size
        for order in orders:
            start(order, entry, size // len(orders))
        room -= entry.ending.length if entry.ending else size * (10 if reader.sequential else 1)
        logs[mark.log].append((mark, entry, reader.sequential))
    while flying:
        land()
    for files in logs.values():
        for order, entry in _table_orders(settings.block_bytes, files, tabled):
            start(order, entry, 0)
    while flying:
        land()
    index.commit(work)
