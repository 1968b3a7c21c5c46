"""Answer one piece of one file, block by block."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise

from notes_diag.evaluate.record_selection import Selection
from notes_diag.evaluate.selection import select
from notes_diag.query.coverage import Coverage
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import OutOfTime
from notes_diag.records.formats import Header
from notes_diag.records.lines import count_newlines
from notes_diag.sources.files.cursor.direction import BACKWARDS, FORWARDS
from notes_diag.sources.files.index import counts, entry, store
from notes_diag.sources.files.index.answers import Known
from notes_diag.sources.files.index.report import Blob, Reporter
from notes_diag.sources.files.io.content import is_legacy, starts_in_code_page, why_unread
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import END, Ending, Reader
from notes_diag.sources.files.io.unpacker import Changed, NeedsRoom
from notes_diag.sources.files.io.window import Window
from notes_diag.sources.files.scan.contract import Hit, Job, Piece, Place, Result, State
from notes_diag.sources.files.scan.sinks import add_counts, further, hit_of
from notes_diag.sources.files.skip import facts
from notes_diag.sources.files.skip.probe import Probe
from notes_diag.trust.walk import Skipped

MOST_LINES = 1 << 16  # a block with more is taken in slices, since its arrays would be large
_FIRST_BYTES = 1 << 13  # a scan from the end often needs only a few lines
_FIRST_SLICE = 1 << 16  # of a block in which a window begins
_LARGE_FILE = 4 << 20  # beside whose entry masking's compiled patterns take little room
_TALLY_BYTES = 4 << 20  # many groups are handed over early, so that only the caller ever drops any


class _Enough(Exception):
    """The piece has its quota of hits, or as many groups as it should hold."""


def note_times(job: Job, first_timed: Header | None, coverage: Coverage) -> bool:
    """What a file's times assume decides what a window selects, even when it selects nothing."""
    if first_timed and job.query and job.query.window:
        coverage.note(first_timed)
    return first_timed is not None


class Scan:
    def __init__(self, job: Job, piece: Piece, file: LogFile) -> None:
        self._job, self._piece, self._file, self._reader = job, piece, file, file.reader
        self._size = job.settings.block_bytes
        self._known = piece.facts or {}
        self._tables, self._damaged = piece.tables or {}, tuple[Blob, ...]()
        self._probe = Probe(file, job.query, self._known, piece.reach or END)
        self._reporter = Reporter(file, piece.folder) if piece.folder else None
        self._hits: list[Hit] = []
        self._tally = Tally(job.grouping) if job.grouping else None
        self._coverage = Coverage()
        self._reached: Place | None = None
        self._ending: Ending | None = None
        self._newlines: int | None = None
        self._trouble: Skipped | None = None

    def run(self) -> Result:
        """When time is up, what was found as far as the place reached stands."""
        job, state = self._job, State.STOPPED
        with suppress(OutOfTime, _Enough):
            state = self._forwards() if job.direction is FORWARDS else self._backwards()
        if not self._reached and state is State.STOPPED:
            return Result(state)
        needs_times = job.query and (job.query.window or self._hits)
        timed = bool(needs_times) and note_times(job, self._file.first_timed, self._coverage)
        if self._reporter and self._tally is not None and job.query and state is not State.STOPPED:
            self._keep(self._tally, job.query, self._reporter)
        return Result(
            *(state, self._reached, tuple(self._hits), self._tally, self._coverage, timed),
            *(self._ending, self._newlines),
            trouble=self._trouble,
            report=self._reporter.report(self._ending) if self._reporter else None,
            damaged=self._damaged,
        )

    def _forwards(self) -> State:
        piece, reader = self._piece, self._reader
        at = reader.end if self._has_only_given_line() else max(piece.start, reader.origin)
        while at < min(piece.stop, reader.end):
            if self._reached and self._tally is not None and self._tally.weight > _TALLY_BYTES:
                raise _Enough
            if (reached := self._count_from_table(at)) is None:
                self._take(at, reached := min(at - at % self._size + self._size, piece.stop))
            at = reached
        if piece.stop < reader.end:
            return State.FINISHED
        self._ending = reader.ending()
        self._move(
            max(self._ending.last_line, reader.origin), 0
        )  # an unfinished line is read again when whole
        return State.DRAINED

    def _count_from_table(self, at: int) -> int | None:
        """As far as one of the index's tables goes, if that has all that the count reads."""
        reader, size, query = self._reader, self._size, self._job.query
        first, stop = at // size, self._piece.stop // size
        blob = self._tables.get(first) if at == max(first * size, reader.origin) and first < stop else None
        if not blob or not query or self._tally is None:
            return None
        from notes_diag.sources.files.index import tables

        reader.check()
        self._tables = {block: each for block, each in self._tables.items() if each is not blob}
        if not (stored := store.read(f"{self._piece.folder}/{blob.name}")):
            self._damaged += (blob,)
            return None
        blocks, tally, coverage = range(first, min(stop, blob.stop)), Tally(self._tally.grouping), Coverage()
        table = tables.StoredTable(stored, blocks, self._file)
        try:
            table.count(query, tally, coverage, self._passed)
        except tables.Lacking:
            return None
        if self._tally:
            self._tally.merge(tally)
        self._tally = self._tally or tally
        self._coverage.add(coverage)
        self._move(min(blocks.stop * size, reader.end), table.newlines)
        return blocks.stop * size

    def _backwards(self) -> State:
        piece, reader = self._piece, self._reader
        if piece.start == END == reader.end:
            self._newlines = sum(self._count_to_the_end())
        at, step = min(piece.start, reader.end), _FIRST_BYTES if piece.start == END else self._size
        if at == reader.end:
            self._ending = reader.ending()
        while at > (floor := max(piece.stop, reader.origin)):
            hi, at, step = at, max(floor, (at - 1) // self._size * self._size, at - step), step * 4
            self._take(at, hi)
        return State.FINISHED if piece.stop > reader.origin else State.DRAINED

    def _count_to_the_end(self) -> Iterator[int]:
        """An archive can only be read forwards, so what the probe finds on the way is kept."""
        block = 0
        while block * self._size < self._reader.end:
            yield self._count_lines(block)
            block += 1

    def _count_lines(self, block: int) -> int:
        newlines = self._probe.newlines(block)
        if self._reporter and block not in self._known:
            self._reporter.lines(block, newlines)
        return newlines

    def _has_only_given_line(self) -> bool:
        mark, reader = self._piece.mark, self._reader
        if not mark.held or self._piece.start != mark.position:
            return False
        if not mark.generation.live and reader.end > mark.held:
            return False
        end = reader.next_line(mark.position)
        return reader.read(end - 1, end) != b"\n"

    @property
    def _passed(self) -> int:
        return self._reached.passed if self._reached else 0

    def _move(self, edge: int, newlines: int) -> None:
        self._reached = Place(edge, self._passed + newlines, self._coverage.counts())

    def _take(self, lo: int, hi: int) -> None:
        """Take in a block, or a part of one."""
        reader, size, block = self._reader, self._size, lo // self._size
        reader.check()
        is_whole = lo == max(block * size, reader.origin) and hi >= min((block + 1) * size, reader.end)
        is_probed = reader.end > size and (is_whole or 8 * (hi - lo) >= size)
        is_ruled_out = is_probed and self._probe.cannot_match(block)
        if is_ruled_out and is_whole:
            self._move(lo if self._job.direction is BACKWARDS else hi, self._count_lines(block))
        elif is_ruled_out or self._job.query is None:
            self._pass_over(lo, hi)
        elif is_probed and (lines := self._probe.few_lines(block)):
            if is_whole:
                self._count_lines(block)
            self._read_part(lo, hi, (self._file.first_record_of(lines), lines.stop), self._job.query)
        elif (known := self._known.get(block)) and (
            part := facts.part_that_may_match(known, self._job.query, block, size)
        ):
            self._read_part(lo, hi, part, self._job.query)
        else:
            self._read(self._file.window(lo, hi), self._job.query, self._reporter if is_whole else None)

    def _pass_over(self, lo: int, hi: int) -> None:
        newlines = count_newlines(self._reader.read(lo, hi))
        self._move(lo if self._job.direction is BACKWARDS else min(hi, self._reader.end), newlines)

    def _read_part(self, lo: int, hi: int, part: tuple[int, int], query: Query) -> None:
        """A search takes a little at first, which is often enough."""
        direction = self._job.direction
        near, start, stop, far = direction.ordered([lo, *(min(max(edge, lo), hi) for edge in part), hi])
        little = stop if self._job.grouping else start + direction * min(abs(stop - start), _FIRST_SLICE)
        self._pass_over(*sorted((near, start)))
        for ends in ((start, little), (little, stop)):
            if ends[0] != ends[1]:
                self._read(self._file.window(*sorted(ends)), query, None)
        self._pass_over(*sorted((stop, far)))

    def _read(self, window: Window, query: Query, reporter: Reporter | None) -> None:
        job, lo, hi, selection = self._job, window.lo, window.hi, None
        if query.beyond_ascii and not self._reader.encoding and is_legacy(window.data, stray=0):
            self._trouble = Skipped.NOT_UTF8
        if window.has_too_long_batch:
            self._trouble = Skipped.LONG_BATCH
        newlines, counting = window.newlines_to(hi), job.grouping is not None
        slices = newlines // MOST_LINES + 1
        edges = job.direction.ordered([lo + (hi - lo) * number // slices for number in range(slices + 1)])
        first_few = not counting and (job.direction is FORWARDS or not query.filters)
        for near, far in pairwise(edges):
            self._reader.check()
            here = Place(near, self._passed)
            if passages := window.passages if slices == 1 else window.passages_between(*sorted((near, far))):
                selection = select(passages, query, self._reader.end, first_few, counting and bool(reporter))
                self._sink(selection, window, here)
            here = here._replace(left_out=self._coverage.counts())
            self._reached = further(window, here, min(far, self._reader.end))
        if reporter and slices == 1 and (not selection or selection.table):
            table = selection.table if selection else None
            reporter.records(lo // self._size, window, table, with_times=counting)
        elif reporter:
            reporter.lines(lo // self._size, newlines)

    def _sink(self, selection: Selection, window: Window, here: Place) -> None:
        job, file, coverage = self._job, self._file, self._coverage
        if self._tally is not None:
            self._reached = None  # if time runs out now, the tally holds part of a slice and is of no use
            line = here.passed - window.newlines_to(here.edge)
            add_counts(job, file, selection, self._tally, coverage, window, line)
            return
        for row in selection.rows(coverage, job.direction is BACKWARDS):
            hit, here = hit_of(row, job, file, window, here._replace(left_out=coverage.counts()))
            self._hits.append(hit)
            self._reached = here
            # A file's last record may still grow. Only a scan that meets the end notes where that was.
            may_grow = job.direction is FORWARDS and row.is_last and window.at_end
            if len(self._hits) >= self._piece.quota and not may_grow:
                raise _Enough

    def _keep(self, tally: Tally, query: Query, reporter: Reporter) -> None:
        """Give the index the tally, if it is of whole blocks that lie wholly in the window."""
        reader, window, kind = self._reader, query.window, counts.kind_of(query, tally.grouping)
        lo, hi = max(self._piece.start, reader.origin), min(self._piece.stop, reader.end)
        blocks = range(lo // self._size, -(-hi // self._size))
        if not kind or not blocks or not all(block in reporter.checks for block in blocks):
            return
        if window and not all(window.holds(reporter.facts[block]) for block in blocks):
            return
        judged = self._coverage if kind[0] else None
        if data := counts.packed(tally, judged, reader.sequential, (hi - lo) // entry.COUNTS_SHARE):
            reporter.blob(blocks, kind, False, partial(store.sealed, data))


def with_file(job: Job, piece: Piece, stop: Callable[[], bool], scan: Callable[[LogFile], Result]) -> Result:
    """Open the generation for `scan`. What is wrong with the file, or happens to it, is in the result."""
    mark = piece.mark
    if piece.folder and mark.generation.size > _LARGE_FILE:
        store.keep_masking_in(os.path.dirname(piece.folder))
    sought = [each.matcher for each in job.query.searches] if job.query else []
    try:
        with Reader(job.settings.roots, mark.generation, stop, piece.roomy) as reader:
            if not reader.has(mark.fingerprint):
                raise Changed
            if reason := why_unread(reader):
                return Result(State.FAILED, fingerprint=reader.fingerprint(), trouble=reason)
            file = LogFile(job.settings, reader, mark.log, mark.previous, mark.fence, sought)
            reader.resume()
            result = scan(file)
            file.close()
            reader.confirm()
            legacy = Skipped.NOT_UTF8 if starts_in_code_page(reader) else None
            trouble = reader.trouble or result.trouble or legacy
            # The index keeps nothing of a file that cannot be read in full: that must be said each time.
            report = None if trouble else result.report
            return result._replace(fingerprint=reader.fingerprint(), trouble=trouble, report=report)
    except OutOfTime:
        return Result(State.STOPPED)
    except NeedsRoom:
        return Result(State.NEEDS_ROOM)
    except OSError as error:
        trouble = Skipped.VANISHED if isinstance(error, Changed) else Skipped.UNREADABLE
        return Result(State.FAILED, trouble=trouble)


def _recall(job: Job, piece: Piece, known: Known) -> Result | None:
    """The result from the index alone. None if some blob is damaged."""
    coverage, tally, name = Coverage(), None, piece.mark.generation.name
    coverage.unrecognised_lines = known.left_out
    if job.query and job.grouping and known.tallies:
        tally = Tally(job.grouping)
        if not all(counts.add_to(tally, coverage, job.query, name, piece.folder, *x) for x in known.tallies):
            return None
    ending = known.ending if known.ending and max(piece.start, piece.stop) >= known.ending.length else None
    reached = Place(
        ending.last_line if ending and piece.stop == END else piece.stop, known.newlines, coverage.counts()
    )
    state = State.DRAINED if piece.stop == job.direction.end else State.FINISHED
    return Result(state, reached, (), tally, coverage, note_times(job, known.first_timed, coverage), ending)


def _answer(job: Job, piece: Piece, stop: Callable[[], bool]) -> Result:
    if piece.known and (result := _recall(job, piece, piece.known)):
        return result
    result = with_file(job, piece, stop, lambda file: Scan(job, piece, file).run())
    return result._replace(damaged=tuple(blob for blob, _ in piece.known.tallies)) if piece.known else result


def scan_all(job: Job, pieces: list[Piece], stop: Callable[[], bool]) -> list[Result]:
    """Scan the pieces in order, until `stop` says so or their tallies are as much as a worker should hold."""
    results: list[Result] = []
    weight = 0
    for piece in pieces:
        if weight > 2 * _TALLY_BYTES or stop():
            break
        results.append(result := _answer(job, piece, stop))
        weight += result.tally.weight if result.tally else 0
    return results
