"""How far a call has got in each generation and log: what was scanned, and what the caller took."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from operator import add

from notes_diag.query.coverage import Counts
from notes_diag.query.work import Work
from notes_diag.sources.files.cursor.direction import FORWARDS
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.scan.contract import Hit, Job, Piece, Place, Result, State
from notes_diag.sources.files.scan.plan import Planner, is_small, whole
from notes_diag.trust.walk import Skipped


class Phase(Enum):
    WAITING = auto()
    READING = auto()
    DONE = auto()


class Progress:
    """Of one generation."""

    def __init__(self, job: Job, start: Mark, stop: int | None = None) -> None:
        self.job, self.start = job, start
        self.phase = Phase.DONE if start.drained else Phase.WAITING
        self.reached = Place(start.position)
        self.timed = False
        self.newlines: int | None = start.line  # before the start
        self.trouble: Skipped | None = None
        self.unused: list[Hit] = []  # scanned and not yet taken by the caller; the next is last
        self._held = start.held
        self._has_met_end = self._roomy = False
        self._next = start.position  # where the next piece to be accepted begins
        self._stop = job.direction.end if stop is None else stop
        self._planner: Planner | None = None

    @property
    def done(self) -> bool:
        return self.phase is Phase.DONE

    def _plan(self, index: Index, work: Work) -> None:
        job, mark = self.job, self.start
        is_forwards = job.direction is FORWARDS
        # The scan meets the same error or change, and reports it.
        with suppress(OSError), Reader(job.settings.roots, mark.generation) as reader:
            if not reader.has(mark.fingerprint):
                return
            self.start = mark = mark._replace(fingerprint=mark.fingerprint or reader.fingerprint())
            if is_forwards and self._next < reader.origin - job.settings.block_bytes:
                self.reached, self._next = Place(reader.origin), reader.origin
            # Past a fence or a line given unfinished, records differ from those that the index knows.
            is_usable = job.selective and not mark.fence and not (mark.held and is_forwards)
            entry = index.load(mark, reader, job.query, work) if is_usable else None
            if entry and job.query and job.grouping:
                entry.ask(job.query, job.grouping)
            self._planner = Planner(job, reader, entry, self._stop)

    def pieces(self, index: Index, quota: int, work: Work) -> Iterator[Piece]:
        """From where the last accepted result ended; pieces planned beyond that are forgotten."""
        if not self._planner and not is_small(self.start.generation, self.job.settings.block_bytes):
            self._plan(index, work)
        at = self._next
        while not self.done:
            piece = (
                self._planner.piece(self.start, at) if self._planner else whole(self.start, at, self._stop)
            )
            yield piece._replace(quota=quota, roomy=self._roomy)
            if self.job.direction * ((at := piece.stop) - self._stop) >= 0:
                return

    def accept(self, piece: Piece, result: Result) -> bool:
        """False for a piece that got nowhere, or was scanned ahead of one that then stopped short."""
        state = result.state
        if self._planner and (entry := self._planner.entry):
            entry.lose(result.damaged)
            if result.report:
                entry.absorb(result.report)
        self._roomy |= state is State.NEEDS_ROOM
        if self.done or piece.start != self._next:
            return False
        if state in (State.STOPPED, State.NEEDS_ROOM) and not result.reached:
            return False
        is_at_stop = state is State.FINISHED and piece.stop == self._stop
        self.phase = Phase.DONE if is_at_stop or state in (State.DRAINED, State.FAILED) else Phase.READING
        self.timed |= result.timed
        self.trouble = result.trouble or self.trouble
        if result.fingerprint and result.fingerprint != self.start.fingerprint:
            self.start = self.start._replace(fingerprint=result.fingerprint)
        if result.newlines is not None:
            self.newlines = result.newlines
        self._advance(result)
        self._next = self.reached.edge if state is State.STOPPED else piece.stop
        if state is State.STOPPED and self.job.grouping and self._planner:
            self._planner.shorten(self._next - piece.start)
        return True

    def _advance(self, result: Result) -> None:
        begun, is_forwards = self.reached, self.job.direction is FORWARDS
        hits = (Hit(x.record, _after(begun, x.before), begun.passed + x.line) for x in reversed(result.hits))
        self.unused = [*hits, *self.unused]
        if result.reached:
            self.reached = _after(begun, result.reached)
        if is_forwards and (result.ending or self.reached.edge != begun.edge):
            self._held = 0
        if ending := result.ending:
            self._has_met_end = is_forwards
            if ending.last_line < ending.length:
                self._held = ending.length

    def line_of(self, hit: Hit) -> int | None:
        return None if self.newlines is None else self.newlines + 1 + self.job.direction * hit.line

    def consumed(self) -> tuple[Mark, int, Counts]:
        """The mark after what the caller took; and the lines, and what was left out, from the start to it."""
        start, direction, held = self.start, self.job.direction, self._held
        edge, passed, left_out = self.unused[-1].before if self.unused else self.reached
        has_moved = edge != start.position
        if self.unused and direction is FORWARDS:
            held = 0 if has_moved else start.held
        mark = start._replace(
            position=edge,
            line=None if self.newlines is None else self.newlines + direction * passed,
            check=None if has_moved else start.check,
            held=held,
            drained=self.done
            and not self.unused
            and self.trouble not in (Skipped.UNREADABLE, Skipped.VANISHED),
            fence=edge if self._has_met_end and not self.unused else start.fence,
            due=start.due if not has_moved and self.phase is Phase.WAITING else None,
        )
        # The line that was given unfinished was counted then, and is again once it is whole.
        return mark, passed + (held > start.held), left_out


def _after(begun: Place, further: Place) -> Place:
    """`further` counts from `begun`, and the result from where that does."""
    left_out = tuple(map(add, begun.left_out, further.left_out)) if any(further.left_out) else begun.left_out
    return Place(further.edge, begun.passed + further.passed, left_out)


class LogProgress:
    """Of one log: its generations, in the order of the scan."""

    def __init__(self, generations: list[Progress]) -> None:
        self.generations = generations
        self.time: int | None = None  # of the last record that had one
        self.due: float | None = None  # where its next hit comes in a merge
        self.outranked = False  # by more logs than the page has room for
        self._first = 0

    def front(self) -> Progress | None:
        """The first generation that has hits to give or is not done."""
        for each in self.generations[self._first :]:
            if each.unused or not each.done:
                return each
            self._first += 1
        return None

    def reached(self) -> list[Progress]:
        """The generations that the caller's page has come to."""
        self.front()
        return self.generations[: self._first + 1]

    def has(self, quota: int) -> bool:
        """Whether so many hits, or all that there are, can be taken without scanning further."""
        for each in self.generations[self._first :]:
            quota -= len(each.unused)
            if quota <= 0 or not each.done:
                return quota <= 0
        return True

    def pieces(self, index: Index, quota: int, ahead: bool, work: Work) -> Iterator[tuple[Progress, Piece]]:
        """Unless `ahead`, a further generation is begun only once some other has proved too short."""
        for each in self.generations:
            if each.done:
                ahead |= each.job.selective and not each.start.drained
                continue
            if self.has(quota):
                return
            for piece in each.pieces(index, quota, work):
                yield each, piece
                if self.has(quota):
                    return
            if not (ahead or each.done):
                return
