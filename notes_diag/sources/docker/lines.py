"""From what `docker logs --timestamps` prints to the lines that the container wrote, in their order."""

import re
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from notes_diag.records.decode.envelopes import DOCKER_PART
from notes_diag.sources.docker.engine import Container, Engine
from notes_diag.sources.remote.program import MOST_SAID, LineSplitter

NANOSECONDS = 10**9
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")
_INNER_CLOCK = re.compile(rb"T\d\d:\d\d:\d\d\.\d{9}")  # starts with a literal, so it is quick to look for
_DATE = len("2026-03-01")
HELD_BACK = 256  # lines of one stream that wait, in case the other has an earlier one still to come
HELD_FOR_SPLIT = 2048  # and so many more while it is known to have one, which is not finished


class Key(NamedTuple):
    """Tells a container's lines apart, and nearly always gives their order."""

    time: int  # in nanoseconds, of the line's last part
    stream: str
    number: int  # among the stream's lines of that very time


class Line(NamedTuple):
    key: Key
    began: int
    text: bytes
    # Set if the other stream began a line before this one, which will come late: `_Stream.owed`.
    owed: Key | None = None


@lru_cache(maxsize=64)
def _second(clock: bytes, zone: bytes) -> int:
    try:
        return int(datetime.fromisoformat((clock + zone).decode()).timestamp()) * NANOSECONDS
    except ValueError:
        return 0


def _time(stamp: re.Match[bytes]) -> int:
    clock, fraction, zone = stamp.groups(b"")
    return _second(clock, zone) + int(fraction.ljust(9, b"0"))


class _Stream:
    def __init__(self, name: str, engine: Engine, container: Container) -> None:
        self.splitter = LineSplitter()
        self.waiting: deque[Line] = deque()
        self.said = b""  # what has no stamp is the engine's own word
        self._engine, self._container = engine, container
        self._last = Key(0, name, 0)
        self._withheld: Key | None = None

    @property
    def owed(self) -> Key | None:
        """If a line was begun and is not finished, a key between it and the line before."""
        stamp = _STAMP.match(self.splitter.begun)
        return max(self._last, Key(_time(stamp), self._last.stream, -1)) if stamp else self._withheld

    def add(self, lines: list[bytes]) -> None:
        stamps = list(map(_STAMP.match, lines))
        for raw, stamp, following in zip(lines, stamps, [*stamps[1:], None], strict=False):
            if not stamp:
                self.said = (self.said + raw)[:MOST_SAID]
            elif _INNER_CLOCK.search(raw, stamp.end() + _DATE):
                for each in self._unglued(stamp, following):
                    self._add(*each)
            else:
                began = _time(stamp)
                self._add(began, began, raw[stamp.end() :])

    def finish(self) -> None:
        """The present run's last line is not given until it has its line end."""
        before, count = self._last, len(self.waiting)
        self.add(self.splitter.unfinished())
        is_unfinished = self._container.running and len(self.waiting) > count
        if is_unfinished and self.waiting[-1].began > self._restart()[1]:
            self._withheld = max(before, Key(self.waiting.pop().began, before.stream, -1))

    def _restart(self) -> tuple[int, int]:
        """When the latest run began and, if it is running and is not the first, a time between two runs.

        The engine notes each time a little off, so a run's own lines may lie on either side of it.
        """
        times = list(map(_time, _STAMP.finditer(self._engine.runs(self._container))))
        started, ended = times if len(times) == 2 else (0, 0)
        return started, (started + ended) // 2 if 0 < ended < started else 0

    def _add(self, began: int, finished: int, text: bytes) -> None:
        last = self._last
        self._last = Key(finished, last.stream, last.number + 1 if finished == last.time else 0)
        self.waiting.append(Line(self._last, began, text))

    def _unglued(
        self, first: re.Match[bytes], following: re.Match[bytes] | None
    ) -> Iterator[tuple[int, int, bytes]]:
        """When each line within a printed one began and was finished, and its text.

        The engine prints a stamp before each part that it stored: of a split line, and of the next run if
        one ended with no line end. Such a stamp has nine decimals and lies between the first and the next
        line's. Docker gives all the parts of a line one time, and Podman gives each its own.
        """
        raw, start = first.string, first.end()
        began = finished = _time(first)
        latest = _time(following) if following else time.time_ns() + 60 * NANOSECONDS
        parts = []
        for stamp in _STAMP.finditer(raw, start + 1):
            if len(stamp[2] or b"") != 9 or not finished <= (stamped := _time(stamp)) <= latest:
                continue
            if stamped == finished or stamp.start() - start == DOCKER_PART:
                is_new_run = False
            elif self._engine.is_podman:
                is_new_run = finished < self._restart()[1] <= stamped
            elif not (is_new_run := finished < self._restart()[0]):
                continue  # the program's own text
            parts.append(raw[start : stamp.start()])
            if is_new_run:
                yield began, finished, b"".join(parts)
                began, parts = stamped, []
            start, finished = stamp.end(), stamped
        yield began, finished, b"".join([*parts, raw[start:]])


class Interleaver:
    """Stdout and stderr come through two pipes, and are put back in order by their times."""

    def __init__(self, engine: Engine, container: Container) -> None:
        self._streams = _Stream("stdout", engine, container), _Stream("stderr", engine, container)
        self.size = 0  # of all that was printed

    @property
    def said(self) -> bytes:
        return self._streams[1].said

    @property
    def left_out(self) -> bool:
        return any(stream.splitter.left_out for stream in self._streams)

    def lines(self, chunks: Iterable[tuple[bytes, bytes]]) -> Generator[Line, None, None]:
        for pair in chunks:
            self.size += sum(map(len, pair))
            before = [len(stream.waiting) for stream in self._streams]
            for stream, chunk in zip(self._streams, pair, strict=True):
                stream.add(stream.splitter.lines(chunk))
            fresh = sum(len(stream.waiting) for stream in self._streams) - sum(before)
            yield from self._in_order(fresh + HELD_BACK)
        for stream in self._streams:
            stream.finish()
        yield from self._in_order(0)

    def _in_order(self, held: int) -> Iterator[Line]:
        out, err = (stream.waiting for stream in self._streams)
        while out and err:
            yield (out if out[0].key < err[0].key else err).popleft()
        rest, owed = (out, self._streams[1].owed) if out else (err, self._streams[0].owed)
        while len(rest) > held and not (held and rest[0].key.time == rest[-1].key.time):
            if not owed or rest[0].key < owed:
                yield rest.popleft()
            elif not held or len(rest) > held + HELD_FOR_SPLIT:
                yield rest.popleft()._replace(owed=owed)
            else:
                return
