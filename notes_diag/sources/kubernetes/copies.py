"""Copies of runs' logs. The kubelet only reads forwards and to the end, so each page would fetch them again.

A copy is the end of the kubelet's file, as far back as a call has needed it. The next call asks only for
what was written since. Its blocks are compressed, in a temporary file with no name.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from typing import NamedTuple

from isal import isal_zlib

from notes_diag.query.work import Work
from notes_diag.records.instants import SECOND
from notes_diag.sources.kubernetes.kubectl import Kubectl, Silent
from notes_diag.sources.kubernetes.pods import Run, instant
from notes_diag.sources.remote.program import LineSplitter
from notes_diag.sources.scratch import Spool

BLOCK_BYTES = 1 << 15
RECENT_LINES = 500
NODE_PATIENCE = 5.0  # seconds of silence, where a kubelet does not have to search its file
_SILENT_SECONDS = 30  # for so long, a node that did not answer is not asked again
_TO_THE_MICROSECOND = len("2026-03-01T12:00:00.000000")
DISORDER = SECOND  # stdout and stderr are stamped apart, so a line may be a little older than the one above

Mark = tuple[int, int]  # a line's time, and its number among those of that time
Line = tuple[int, int, bytes]  # its mark and its text


class Removed(Exception):
    """The kubelet said, with a status of 200 and in place of a log, that it has none."""


def _time(line: bytes) -> int:
    try:
        return instant(datetime.fromisoformat(line[: line.index(b" ", 0, 40)].decode()))
    except (ValueError, TypeError):
        return 0


class Block(NamedTuple):
    """Whole lines with their stamps. Those of one time are never divided."""

    text: Callable[[], bytes]
    size: int  # in lines
    first: Mark
    last: Mark
    earliest: int
    latest: int

    @classmethod
    def of(cls, lines: list[bytes]) -> "Block":
        times = [_time(line) for line in (lines[0], lines[-1], min(lines), max(lines))]
        if not all(times):
            raise Removed
        text = b"\n".join(lines)
        last = times[1], text.count(b"\n" + lines[-1][:_TO_THE_MICROSECOND]) - (times[0] != times[1])
        return cls(partial(bytes, text), len(lines), (times[0], 0), last, min(times), max(times))

    def moved_to(self, spool: Spool) -> "Block":
        start = spool.add(packed := isal_zlib.compress(self.text(), 0))
        end = start + len(packed)
        return self._replace(text=lambda: isal_zlib.decompress(spool.read(start, end)))

    def lines(self) -> list[Line]:
        found, seen, time = [], Counter[int](), self.earliest
        for line in self.text().split(b"\n"):
            time = _time(line) or time
            found.append((time, number := seen.get(time, 0), line.partition(b" ")[2]))
            seen[time] = number + 1
        return found


def _last_time_starts(lines: list[bytes]) -> int:
    at, stamp = len(lines), lines[-1][:_TO_THE_MICROSECOND]
    while at and lines[at - 1].startswith(stamp):
        at -= 1
    return at


class Copy(NamedTuple):
    blocks: tuple[Block, ...] = ()
    since: int = 0  # it has every line from this time on; with 0, the kubelet's whole file
    head: Block | None = None  # the start of that file
    is_final: bool = False  # the run had ended
    left_out: bool = False  # a line was too long

    @property
    def begins(self) -> int:
        """When the first line of the kubelet's file was written, or 0 if it has none."""
        return self.head.first[0] if self.head else 0

    def covers(self, since: int, tail: int) -> bool:
        """The kubelet's tail counts each part of a long line, so half as many lines will do."""
        return self.since <= since or 0 < tail <= 2 * sum(block.size for block in self.blocks)

    def find(self, mark: Mark) -> tuple[int, int] | None:
        """A line's block, and its place in that."""
        for number, block in enumerate(self.blocks):
            if block.earliest <= mark[0] <= block.latest:
                if mark == block.last:
                    return number, block.size - 1
                if mark in (marks := [line[:2] for line in block.lines()]):
                    return number, marks.index(mark)
        return None


class Copies:
    """Of one source's runs. A copy is never changed, so calls may share them."""

    def __init__(self, kubectl: Kubectl) -> None:
        self.held: dict[str, Copy] = {}  # by a run's id
        self._kubectl, self._spool = kubectl, Spool()
        self._silent_nodes: dict[str, float] = {}

    def _blocks(self, batches: Iterable[list[bytes]]) -> tuple[Block, ...]:
        """The last stays in memory, since it is made anew when lines are added."""
        blocks, lines, size = [], list[bytes](), 0
        for batch in batches:
            if size >= BLOCK_BYTES and (cut := _last_time_starts(lines)):
                blocks.append(Block.of(lines[:cut]).moved_to(self._spool))
                lines, size = lines[cut:], 0
            lines += batch
            size += sum(map(len, batch))
        return (*blocks, Block.of(lines)) if lines else ()

    def _fetch(self, run: Run, work: Work, since: int = 0, tail: int = 0, most: int = 0) -> Copy:
        """`since` is cut to a whole second. With `most` bytes, it is the file's start, and not a copy."""
        node, fields, splitter = run.fields.get("node", ""), run.fields, LineSplitter()
        if monotonic() < self._silent_nodes.get(node, 0):
            raise Silent
        chunks = self._kubectl.get(
            f"namespaces/{fields['namespace']}/pods/{fields['pod']}/log",
            work,
            NODE_PATIENCE if tail or not since else 0,
            container=fields["container"],
            timestamps="true",
            previous=run.is_previous and "true",
            sinceTime=since > SECOND and f"{datetime.fromtimestamp(since // SECOND, UTC):%FT%TZ}",
            tailLines=tail,
            limitBytes=most,
        )

        def batches() -> Iterator[list[bytes]]:
            whole = 0
            for lines in map(splitter.lines, chunks):
                whole += len(lines)
                yield lines
            # A last line with no line end may have been cut by the limit, or be finished later.
            rest = splitter.unfinished()
            if not whole if most else rest and (run.ending or not _time(rest[0])):
                yield rest

        try:
            with closing(chunks):
                blocks = self._blocks(batches())
        except Silent:
            self._silent_nodes[node] = monotonic() + _SILENT_SECONDS
            raise
        return Copy(blocks, since, blocks[0] if blocks else None, bool(run.ending), splitter.left_out)

    def _tail(self, run: Run, work: Work, tail: int) -> Copy:
        copy = self._fetch(run, work, tail=tail)
        parts = sum(2 * block.size + len(block.text()) // 4096 for block in copy.blocks)  # at most
        if parts < tail and not copy.left_out:
            return copy
        # It may begin inside a long line, or among lines that only their numbers tell apart.
        first = copy.blocks[0].text().split(b"\n") if copy.blocks else []
        kept = [line for line in first if line[:_TO_THE_MICROSECOND] != first[0][:_TO_THE_MICROSECOND]]
        if not (blocks := self._blocks([kept]) + copy.blocks[1:]):
            return self._fetch(run, work)
        return copy._replace(blocks=blocks, since=blocks[0].first[0])

    def of(self, run: Run, work: Work, since: int, tail: int) -> Copy:
        """An up-to-date copy with the lines since that time, or else with about `tail` lines."""
        if not run.id:  # the container runtime has lost it
            raise Removed
        held = self.held.get(run.id)
        if held and held.covers(since, tail) and (extended := self._extended(run, held, work)):
            return extended
        # The kubelet parses its whole file to find a time, so the last lines are tried first.
        copy = self._tail(run, work, tail or RECENT_LINES) if tail or (since and not held) else None
        if not copy or (not tail and copy.since > since):
            copy = self._fetch(run, work, since)
            if since and not copy.blocks:  # a quiet log. Its last lines tell a later call where it ended.
                copy = self._tail(run, work, RECENT_LINES)
        # Asked last, so that it shows a rotation that came in between.
        return copy._replace(head=self._fetch(run, work, most=BLOCK_BYTES).head) if copy.since else copy

    def _extended(self, run: Run, copy: Copy, work: Work) -> Copy | None:
        """With what was written since. None if the kubelet's file does not have its last line."""
        if copy.is_final:
            return copy
        if not copy.blocks:
            return None
        mark, old = copy.blocks[-1].last, copy.blocks[-1].text().split(b"\n")
        for tail in (RECENT_LINES, 0):
            more = self._fetch(run, work, mark[0] - DISORDER, tail)
            if place := more.find(mark):
                lines, after = more.blocks[place[0]].text().split(b"\n"), place[1] + 1
                if lines[after - 1] == old[-1]:
                    joined = self._blocks([old, lines[after:]]) if lines[after:] else copy.blocks[-1:]
                    blocks = (*copy.blocks[:-1], *joined, *more.blocks[place[0] + 1 :])
                    head = copy.head if copy.since else blocks[0]
                    return Copy(blocks, copy.since, head, more.is_final, copy.left_out or more.left_out)
        return None
