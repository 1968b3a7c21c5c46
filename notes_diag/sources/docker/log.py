"""One container's lines, from any of them on, in either direction.

The engine only reads forwards. It finds `--tail` quickly, but for `--since` it reads the whole log.

Docker stores a long line in parts, each with the time of the first. So that line may be finished far below
its place in time, and a tail that begins inside it starts with a time that says nothing of the tail.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from enum import StrEnum
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from notes_diag.sources.docker.engine import Container, Engine
from notes_diag.sources.docker.lines import NANOSECONDS, Interleaver, Key, Line
from notes_diag.sources.remote.program import ProgramFailed

RECENT_LINES = 1000
_LARGEST_STEP = 200_000
_LINE_BYTES = 300  # what Python spends on a line, apart from its text
# How far apart the parts of a split line may be, and how far back the clock may have been set.
SLACK = 60 * NANOSECONDS


class Trouble(StrEnum):
    NO_READING = "the container's logging driver does not let its log be read back"
    FAILED = "the container's log could not be read in full; `docker logs` in a terminal says why"
    TOO_LARGE = "a line of more than 8 MiB was left out"


_NO_READING = (b"does not support reading", b"cannot read logs")


class Mark(NamedTuple):
    key: Key
    depth: int = 0  # about how many lines come after it, if it was reached from the end
    other: Key | None = None  # how far the other stream has been given, if not as far as `key`

    @property
    def earliest(self) -> int:
        """The time from which lines may still come."""
        return min(self.key, self.other or self.key).time

    def after(self, line: Line) -> "Mark":
        given = (self.other or self.key) if line.key.stream == self.key.stream else self.key
        return Mark(line.key, 0, max(given, line.owed or line.key))


Lines = Generator[tuple[Line, Mark], None, None]


class _Slice(NamedTuple):
    """The last lines before a mark that one run gave, and that there was room for."""

    lines: deque[Line]
    dropped: int  # before them, for lack of room
    first: Key | None  # from here on, no line is missing
    is_start: bool  # no line of the log comes before `lines`, but for those dropped
    owed: Key | None


def _weight(line: Line) -> int:
    return _LINE_BYTES + len(line.text)


def _with_first_whole(lines: Iterator[Line]) -> tuple[Key | None, Iterator[Line]]:
    """A tail may begin inside each stream's first line. What it leaves out is older than any other."""
    head: list[Line] = []
    for line in lines:
        if any(line.key.stream == each.key.stream for each in head):
            return line.key, chain(head, [line], lines)
        head.append(line)
    return None, iter(head)


def _from(time: int, lines: Iterable[Line]) -> Iterator[Line]:
    """Each stream from its first line of that time on, even if the clock then goes back."""
    reached = set()
    for line in lines:
        if line.key.time >= time or line.key.stream in reached:
            reached.add(line.key.stream)
            yield line


class ContainerLog:
    def __init__(
        self, engine: Engine, container: Container, room: int, lose: Callable[[Trouble], None]
    ) -> None:
        """`room` is how many bytes of lines it may hold at a time."""
        self._engine = engine
        self._container = container
        self._room = room
        self._lose = lose
        self._printed = 0  # bytes, by the latest reading

    def forwards(self, after: Mark | None, since: int | None) -> Lines:
        mark = after or Mark(Key(0, "", 0))
        with closing(self._after(after) if after else self._since(since)) as lines:
            yield from ((line, mark := mark.after(line)) for line in lines)

    def forwards_in_turns(self, after: Mark | None, since: int | None) -> Lines:
        """The same, but no process is left running while other containers are read."""
        while True:
            taken, size = [], 0
            with closing(self.forwards(after, since)) as lines:
                for each in lines:
                    taken.append(each)
                    if (size := size + _weight(each[0])) > self._room:
                        break
            yield from taken
            if size <= self._room:
                return
            after = taken[-1][1]

    def backwards(self, before: Mark | None, until: int | None) -> Lines:
        """Reads ever longer tails, each as far as the lines already given."""
        key, depth, _ = before or (None, 0, None)
        step, first, from_start = RECENT_LINES, None, False
        while True:
            asked = depth + step
            found = self._slice(None if from_start else asked, key, until)
            lines, cut = found.lines, 0
            # A tail may begin inside a split line, or among lines that only their number tells apart.
            while lines and not found.is_start and lines[0].key.time <= (found.first or lines[0].key).time:
                lines.popleft()
                cut += 1
            from_start = found.first == first and not lines  # a longer tail began no earlier
            for number in range(len(lines), 0, -1):
                line = lines.pop()
                key, depth = line.key, max(asked - found.dropped - cut - number, 0)
                step = min(step, _LARGEST_STEP)
                yield line, Mark(key, depth, found.owed if found.owed and found.owed < key else None)
            if found.is_start and not found.dropped:
                return
            step, first = step * 4, found.first

    def _slice(self, tail: int | None, before: Key | None, until: int | None) -> _Slice:
        latest = before.time + SLACK if before else until
        kept: deque[Line] = deque()
        passed = held = 0
        owed = None
        reached: dict[str, Key] = {}  # by stream
        is_reached = is_past = False
        with closing(self._read(*([f"--tail={tail}"] if tail else []))) as read:
            first, lines = _with_first_whole(read)
            if before and tail and first and first > before:
                return _Slice(kept, 0, first, False, None)
            for line in lines:
                key, owed = line.key, line.owed
                reached[key.stream] = key
                is_late = key < max(reached.values())
                if before and not is_past:
                    is_reached = key == before or (owed is not None and owed[:2] == before[:2])
                    self._engine.work.gap |= not tail and not passed and not is_reached and key > before
                is_past = is_past or is_reached or (latest is not None and key.time > latest)
                if is_late and (not before or key < before):
                    place = bisect_left(kept, key, key=attrgetter("key"))
                    if place or passed == len(kept):  # or else it belongs among those that were dropped
                        kept.insert(place, line)
                        held += _weight(line)
                elif not is_past:
                    kept.append(line)
                    held += _weight(line)
                elif owed and (not before or owed < before):
                    continue
                else:
                    break
                passed += 1
                while held > self._room and len(kept) > 1:
                    held -= _weight(kept.popleft())
        # The engine may count each part of a split line.
        is_start = not tail or (not is_past and 2 * passed + self._printed // 4096 < tail)
        earlier = deque(line for line in kept if line.key < before) if before and not is_reached else kept
        return _Slice(earlier, passed - len(kept), first, is_start, owed)

    def _after(self, mark: Mark) -> Generator[Line, None, None]:
        """The mark's own stream goes on after that very line, even if the clock was set back around it."""
        own, other = mark.key, mark.other or mark.key
        for is_there in (True, False):
            is_found = is_resumed = False
            with closing(self._since(mark.earliest)) as lines:
                for line in lines:
                    key = line.key
                    if key.stream != own.stream:
                        if is_resumed := is_resumed or key > other:
                            if is_there and not is_found and key > own and not line.owed:
                                break
                            other = key
                            yield line
                    elif is_found := is_found or (not is_there and key > own):
                        yield line
                    elif key.time > own.time + SLACK:
                        break
                    else:
                        is_found = key == own
            if is_found:
                return
            self._engine.work.gap = True  # the log was rotated past it

    def _since(self, time: int | None) -> Generator[Line, None, None]:
        if time is None or time <= SLACK:
            yield from self._read()
            return
        earliest = None
        for tail in (RECENT_LINES * 8**n for n in range(4)):
            with closing(self._read(f"--tail={tail}")) as read:
                first, lines = _with_first_whole(read)
                if first and first.time < time:
                    yield from _from(time, lines)
                    return
            if first == earliest:  # the whole log, most likely
                break
            earliest = first
        with closing(self._read(f"--since={(time - SLACK) // NANOSECONDS}")) as read:
            yield from _from(time, read)

    def _read(self, *options: str) -> Generator[Line, None, None]:
        interleaver = Interleaver(self._engine, self._container)
        try:
            with closing(self._engine.logs(self._container, *options)) as chunks:
                yield from interleaver.lines(chunks)
        except ProgramFailed:
            self._lose(
                Trouble.NO_READING
                if any(sign in interleaver.said for sign in _NO_READING)
                else Trouble.FAILED
            )
        finally:
            self._printed = interleaver.size
            if interleaver.left_out:
                self._lose(Trouble.TOO_LARGE)
