"""Join the lines of a program's output into records, as in a file, while reading in either direction.

The journal and Docker keep each line as an entry of its own, and several writers take turns. Lines are
read a batch at a time. Those at the far edge of a batch may belong with lines that have not been read, so
they stay in the backlog, which a cursor keeps.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from notes_diag.records.colours import ESCAPE
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.parts import NO_RECORD, Part, divide
from notes_diag.records.frame.runs import ALONE, CALM_AFTER, CALM_SIDE, frame
from notes_diag.records.instants import SECOND
from notes_diag.records.lines import line_starts
from notes_diag.records.row import Origin
from notes_diag.sources.remote.entry import Entry, Framed
from notes_diag.sources.remote.masking import mask_message

SILENCE = 2 * SECOND  # a writer that pauses for longer has finished its record
MOST_LINES, MOST_BYTES = 8192, 4 << 20  # in the backlog; past either, a record is cut where it has got to
_BATCH_BYTES = 1 << 19
_CONTEXT_LINES = 4  # the first line may be the end of a split one, and a header is judged by three before it

Numbered = tuple[int, Entry]  # by the order in which lines were read; a record has its first line's number
_number = itemgetter(0)


class Backlog(NamedTuple):
    read: Any = None  # the place of the last line read
    numbered: int = 0  # how many lines were read
    lines: Sequence[Numbered] = ()  # not yet part of a record
    waiting: Sequence[Numbered] = ()  # records that one made of those lines may have to come before
    ready: Sequence[Entry] = ()

    @property
    def weight(self) -> int:
        held = (*self.ready, *(entry for _, entry in (*self.lines, *self.waiting)))
        return sum(1000 + 2 * len(entry.message) for entry in held)


def take_batch(lines: Iterator[Entry], most: int) -> list[Entry]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line.message)
        if len(batch) == most or size > _BATCH_BYTES:
            break
    return batch


def _apart(one: Entry, other: Entry) -> bool:
    return abs((one.time or 0) - (other.time or 0)) > SILENCE


class Framer:
    def __init__(self, origins: Mapping[str, Origin], joins: bool, newest: bool) -> None:
        """With `joins`, a line that nothing recognises continues a line that has a header."""
        self._origins = origins
        self._joins = joins
        self._newest = newest

    def advance(self, backlog: Backlog, batch: Sequence[Entry]) -> Backlog:
        """An empty batch means that there are no more lines."""
        records, count = list(backlog.waiting), backlog.numbered + len(batch)
        writers: dict[Hashable, list[Numbered]] = {}
        for line in (*backlog.lines, *enumerate(batch, backlog.numbered)):
            if line[1].writer and line[1].name:
                writers.setdefault((line[1].name, line[1].writer), []).append(line)
            else:
                records.append(line)
        held = sum(len(entry.message) for _, entry in (*backlog.lines, *backlog.waiting))
        left: list[Numbered] = []
        for lines in writers.values():
            too_much = count - lines[0][0] > MOST_LINES or held > MOST_BYTES
            finished = not batch or too_much or (_apart(lines[-1][1], batch[-1]) and not lines[-1][1].goes_on)
            left += self._frame(lines[::-1] if self._newest else lines, finished, records)
        records.sort(key=_number)
        left.sort(key=_number)
        cut = bisect_left(records, left[0][0], key=_number) if left else len(records)
        read = batch[-1].place if batch else backlog.read
        return Backlog(read, count, left, records[cut:], [record for _, record in records[:cut]])

    def _frame(self, entries: list[Numbered], finished: bool, records: list[Numbered]) -> list[Numbered]:
        """Of one writer's entries, oldest first, add the records that are certain and return the rest."""
        firsts = [0, *(n for n in range(1, len(entries)) if not entries[n - 1][1].goes_on), len(entries)]
        stored = b"".join(entry.message + b"\n" * (not entry.goes_on) for _, entry in entries)
        stored += b"\n" * entries[-1][1].goes_on
        origin, plain = self._origins[entries[0][1].name], clean(stored)
        text = mask_message(plain, origin.dialect.secret_columns) if origin.masks else plain
        starts = line_starts(text)
        breaks = [n for n, at in enumerate(firsts[:-1]) if n and _apart(entries[at - 1][1], entries[at][1])]
        dialect = origin.dialect
        framed = frame(text, starts, breaks, dialect)
        begin, end = (0, len(starts) - 1) if finished else self._certain(framed, len(starts) - 1)
        parts = [(line, part) for line, part, _ in framed if begin <= line < end]
        if not self._joins:
            parts = list(_unjoined(parts, end, text, starts, dialect))
        is_masked = text != plain
        stored_lines, plain_lines, lines = (each.split(b"\n") for each in (stored, plain, text))
        for (line, part), stop in zip(parts, [*(line for line, _ in parts[1:]), end], strict=False):
            if part.level != NO_RECORD:
                number, first = entries[firsts[line]]
                was_split = firsts[stop] - firsts[line] > stop - line
                coloured = any(ESCAPE in each for each in stored_lines[line:stop])
                decoded = was_split or coloured or bool(first.envelope)
                masked = is_masked and lines[line:stop] != plain_lines[line:stop]
                own = Framed(text[starts[line] : starts[stop] - 1], masked, decoded, part, origin)
                records.append((number, replace(first, framed=own)))
        return entries[: firsts[begin]] + entries[firsts[end] :]

    def _certain(self, framed: list[tuple[int, Part, int]], total: int) -> tuple[int, int]:
        """The lines that are framed the same whatever lies beyond the edge: up to a header, a break or a
        calm line (see runs.py)."""
        if self._newest:
            for line, part, run in framed:
                is_calm = part is ALONE and line >= CALM_AFTER + 4 * CALM_SIDE
                if is_calm or _CONTEXT_LINES <= line == run:
                    return line, total
            return total, total
        anchors = (line for line, part, run in reversed(framed) if line == run or part is ALONE)
        return 0, next((line for line in anchors if line < total - 1), 0)


def _unjoined(
    parts: list[tuple[int, Part]], end: int, text: bytes, starts: Sequence[int], dialect: Dialect
) -> Iterator[tuple[int, Part]]:
    for (line, part), stop in zip(parts, [*(line for line, _ in parts[1:]), end], strict=False):
        if part.unrecognised:
            run = text[starts[line] : starts[stop]]
            level = None if part.crash else dialect.header(run.partition(b"\n")[0]).level
            yield from ((line + each.line, each) for each in divide(run, level, False, dialect))
        else:
            yield line, part
