"""One call's pass over many logs: scan as far as needed, then add up counts or merge matches by time."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import count, islice
from typing import TYPE_CHECKING

from notes_diag import workers
from notes_diag.query.tally import Tally
from notes_diag.query.work import Page, Stop, Work
from notes_diag.records.instants import SECOND
from notes_diag.records.record import Record
from notes_diag.sources.files.cursor.direction import BACKWARDS
from notes_diag.sources.files.cursor.marks import COUNTED_BYTES, Mark
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.io.reader import END
from notes_diag.sources.files.scan.contract import Job, Piece, Result
from notes_diag.sources.files.scan.progress import LogProgress, Phase, Progress
from notes_diag.sources.files.scan.run import run
from notes_diag.sources.files.scan.together import Together, can_join, count_together
from notes_diag.trust.walk import Skipped
from notes_diag.workers import heap

if TYPE_CHECKING:
    from notes_diag.workers.pool import Task

_LOOK_AHEAD = 1 << 24  # after a full page, this much more is read to tell whether it was the last
_SHARE = 4  # the logs together scan for this many pages' worth of hits at first
_MOST_HITS = 300  # a result has no room for more
FEWEST_TOGETHER = 32  # fewer small files are counted sooner than numpy is loaded
_TABLE_BYTES, _FILE_BYTES = 1 << 20, 1 << 11  # a file takes about as much memory as this much of its text
_AT_ONCE = 2000  # logs in hand. There may be 100,000, and each costs memory until it is retired.

Turn = tuple[float, int, LogProgress]  # when a log's next hit is due, and the log's number


def _batches(logs: Iterable[LogProgress]) -> Iterator[list[LogProgress]]:
    rest = iter(logs)
    return iter(lambda: list(islice(rest, _AT_ONCE)), [])


def _by_size(logs: Iterable[LogProgress]) -> Iterator[tuple[list[LogProgress], bool]]:
    """Files in batches, each with whether they are small ones, of which it has a table's worth."""
    small: list[LogProgress] = []
    others: list[LogProgress] = []
    size = 0
    for log in logs:
        if can_join(mark := log.generations[0].start):
            small.append(log)
            size += mark.generation.size + _FILE_BYTES
        else:
            others.append(log)
        if size >= _TABLE_BYTES or len(others) >= _AT_ONCE:
            yield from ((others, False), (small, True))
            small, others, size = [], [], 0
    yield from ((others, False), (small, True))


def _keep_within_bounds(tally: Tally) -> None:
    tally.keep_within_bounds()
    if tally.approximate:  # groups are being dropped, which leaves their pages free
        heap.give_back()


class Pass:
    def __init__(
        self,
        job: Job,
        index: Index,
        work: Work,
        retire: Callable[[LogProgress], object] = id,
        last: bool = True,
    ) -> None:
        """`retire` is given each log once the pass has no more use for it, whether or not it was read.

        Unless it is the `last` attempt, it stops when a file changes under it.
        """
        self._last = last
        self.disturbed = False  # a file changed under the scan, so the folder must be listed again
        self._job, self._index, self._work, self._retire = job, index, work, retire
        self._tally: Tally | None = None

    def _bytes_left(self, log: LogProgress) -> int:
        end, left = self._job.direction.end, 0
        for each in log.generations:
            edge, size = each.reached.edge, each.start.generation.size
            if not each.done:  # an offset past the size is in an archive's text, of which some may be left
                left += size if edge > size else abs(min(end, size) - edge)
        return left

    def _fill(self, logs: list[LogProgress], quota: int) -> bool:
        """Scan until each log has `quota` hits ready or is at its end. False if that was cut short."""
        while (logs := [log for log in logs if not log.has(quota)]) and not self.disturbed:
            if self._work.out_of_time():
                break
            asked: deque[tuple[LogProgress, Progress]] = deque()
            waiting = len(logs)
            with closing(run(self._job, self._plan(logs, quota, asked), self._work)) as answers:
                for piece, result in answers:
                    log, progress = asked.popleft()
                    passed, had = progress.reached.passed, log.has(quota)
                    if accepted := progress.accept(piece, result):
                        self._account(progress, piece, result, passed)
                    if not log.has(quota):
                        if not accepted and not progress.done:
                            break  # plan again from where the log really stands
                    elif not had:
                        waiting -= 1
                    if not waiting or self.disturbed:
                        break
        return not logs

    def _plan(
        self, logs: list[LogProgress], quota: int, asked: deque[tuple[LogProgress, Progress]]
    ) -> Iterator[Piece]:
        # Reading ahead keeps every worker busy, but several logs would wait for each other's archives.
        ahead = len(logs) == 1 and self._job.selective
        for log in logs:
            for progress, piece in log.pieces(self._index, quota, ahead, self._work):
                asked.append((log, progress))
                yield piece

    def _account(self, progress: Progress, piece: Piece, result: Result, passed: int) -> None:
        work, mark = self._work, progress.start
        work.done += abs(min(piece.stop, mark.generation.size) - min(piece.start, mark.generation.size))
        if result.coverage:
            work.coverage.add_facts(result.coverage)
        self.disturbed |= result.trouble is Skipped.VANISHED and not self._last
        if result.trouble and result.trouble is not Skipped.VANISHED:
            work.skipped[mark.generation.name] = result.trouble
        if self._tally is not None and result.tally:
            self._tally.merge(result.tally, rank=mark.rank, line=(mark.line or 0) + passed)
            self._tally.note_origins({mark.rank: mark})
            _keep_within_bounds(self._tally)

    def count(self, logs: Iterable[LogProgress], tally: Tally) -> None:
        self._tally = tally
        for some in _batches(self._count_small_files(logs, tally)):
            self._fill(some, 1)
            for log in some:
                self._retire(log)

    def _count_small_files(self, logs: Iterable[LogProgress], tally: Tally) -> Iterator[LogProgress]:
        """Yields the others, and those that could not be counted together."""
        flying: deque[tuple[list[LogProgress], Task[Together | None] | None]] = deque()
        for some, is_small in _by_size(logs):
            task, work = None, self._work
            if is_small and len(some) >= FEWEST_TOGETHER and not self.disturbed and not work.out_of_time():
                marks = [log.generations[0].start for log in some]
                task = workers.start().submit(count_together, (self._job, marks), work)
            flying.append((some, task))
            while len(flying) > workers.COUNT + 1:
                yield from self._land(*flying.popleft(), tally)
        while flying:
            yield from self._land(*flying.popleft(), tally)

    def _land(
        self, logs: list[LogProgress], task: "Task[Together | None] | None", tally: Tally
    ) -> Iterable[LogProgress]:
        if not (together := task and task.result()):
            self._work.stalled |= bool(task and task.stalled)
            return logs
        tally.merge(together.tally)
        tally.note_origins({x.rank: x for x in (logs[n].generations[0].start for n in together.results)})
        _keep_within_bounds(tally)
        self._work.coverage.add(together.coverage)
        for number, result in together.results.items():
            (progress,) = logs[number].generations
            progress.accept(Piece(progress.start, 0, END), result)
            self._work.done += progress.start.generation.size
            self._retire(logs[number])
        return [log for number, log in enumerate(logs) if number not in together.results]

    def _numbered(self, progress: Progress, tail: bool) -> Record:
        hit = progress.unused[-1]
        too_long = tail and min(progress.reached.edge, progress.start.generation.size) > COUNTED_BYTES
        if progress.newlines is None and self._job.direction is BACKWARDS and not too_long:
            progress.newlines = self._count_lines(progress)
        return hit.record._replace(line=progress.line_of(hit))

    def _count_lines(self, progress: Progress) -> int | None:
        """The newlines before where a scan from the end began."""
        (edge, passed, _), mark, job = progress.reached, progress.start, Job(self._job.settings)
        if progress.done or not edge:
            return passed
        below = Progress(job, Mark(mark.log, mark.generation, 0, 0, mark.fingerprint), stop=edge)
        counted = Pass(job, self._index, self._work)._fill([LogProgress([below])], 1)
        return below.reached.passed + passed if counted and below.trouble is not Skipped.VANISHED else None

    def _due(self, log: LogProgress) -> float | None:
        """A record without a time goes with its neighbours; a file without any, by when it was written."""
        if not (front := log.front()):
            return None
        if not front.unused:
            return front.start.due if front.phase is Phase.WAITING else None
        if (time := front.unused[-1].record.header.time) is not None:
            log.time = time
        elif log.time is None:
            if front.timed:
                return float("-inf")
            log.time = int(front.start.generation.modified * SECOND)
        return self._job.direction * (log.time or 0)

    def _first(self, logs: Iterable[LogProgress], wanted: int, most: int) -> tuple[list[Turn], bool]:
        """The logs whose next hits come first, and whether every log's next hit is known.

        A log that is set aside keeps when its hit is due, so no later page has to scan it to find out.
        """
        heads: list[Turn] = []
        known, numbers = True, count()
        for some in _batches(logs):
            quota = min(wanted, 1 + wanted * _SHARE // len(some))
            self._fill([log for log in some if self._due(log) is None], quota)
            for log in some:
                log.due = self._due(log)
                if log.due is None:
                    known &= log.has(1)
                    self._retire(log)
                else:
                    heads.append((log.due, next(numbers), log))
            heads.sort()
            while len(heads) > most:
                log = heads.pop()[2]
                log.outranked = True
                self._retire(log)
        return heads, known

    def merge(self, logs: Iterable[LogProgress], page: Page, tail: bool = False) -> None:
        """Offer the page every log's hits in order. While some log's next hit is unknown, none is next."""
        most = max(_MOST_HITS // (1 + self._job.context), 1)
        wanted = min(page.room, most) + (not tail)
        heads, known = self._first(logs, wanted, page.room + 1)
        in_hand = [log for _, _, log in heads]
        while known and heads and not self.disturbed:
            _, number, log = heads[0]
            if not log.has(1):
                self._fill([log], min(wanted, 1 + wanted * _SHARE // len(heads)))
            if (front := log.front()) and front.unused:
                if not page.take(self._numbered(front, tail)):
                    break
                front.unused.pop()
            if not log.has(1):
                if not page.room and (len(heads) > 1 or self._bytes_left(log) > _LOOK_AHEAD):
                    self._work.stop_reason = Stop.LIMIT
                    break
                self._fill([log], min(page.room, most) + 1)
                known = log.has(1)
            if (due := self._due(log)) is None:
                heapq.heappop(heads)
            else:
                heapq.heapreplace(heads, (due, number, log))
        for log in in_hand:
            log.due = self._due(log)
            self._retire(log)
