"""Where a cursor stands in each generation, and how to find that place again after a rotation."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import stringzilla as sz

from notes_diag.logs.files.blocks import Cutter
from notes_diag.logs.files.catalog import Log
from notes_diag.logs.files.reader import END, Fingerprint, Generation, Reader
from notes_diag.trust.roots import Roots

COUNTED_BYTES = 1 << 20  # a tail numbers its lines only in files up to this size
_CHECK_BYTES = 256


class Mark(NamedTuple):
    log: str
    generation: Generation
    position: int  # the edge of a record: reading goes on above it, or below it for newest first
    line: int | None = None  # the newlines before the position
    fingerprint: Fingerprint | None = None
    check: int | None = None  # a digest of the bytes just before the position
    held: int = 0  # see Piece
    drained: bool = False  # nothing was left to read, at the generation's size then


class Bookmark(NamedTuple):
    """A file source's position."""

    marks: tuple[Mark, ...]
    skipped: Mapping[str, StrEnum]  # by the pages so far
    patience: int = 1  # grows while calls run out of time before they get anywhere

    @property
    def weight(self) -> int:
        return 800 * len(self.marks)


def _check(reader: Reader, position: int) -> int | None:
    if reader.sequential or position > reader.end:
        return None
    return int(sz.hash(reader.read(max(position - _CHECK_BYTES, 0), position)))


def secure(roots: Roots, mark: Mark) -> Mark:
    """Add what is needed to find the place again, if it is missing."""
    if mark.fingerprint and (mark.check is not None or not mark.generation.live):
        return mark
    try:
        with Reader(roots, mark.generation, bool) as reader:
            if mark.fingerprint and not reader.has(mark.fingerprint):
                return mark
            return mark._replace(fingerprint=reader.fingerprint(), check=_check(reader, mark.position))
    except OSError:
        return mark


def at_the_end(roots: Roots, log: str, generation: Generation) -> Mark:
    """The mark from which only later writes are read."""
    with Reader(roots, generation, bool) as reader:
        position, held, line = END, 0, None
        if not reader.compressed:
            reader.read(END - 1, END)  # a UTF-16 file has to be decoded to find its end
            position = Cutter(reader).last_line_start(reader.end)
            held = reader.end if position < reader.end else 0
            line = reader.read(0, position).count(b"\n") if generation.size <= COUNTED_BYTES else None
        return Mark(
            log, generation, position, line, reader.fingerprint(), _check(reader, position), held, True
        )


class Finder:
    """Pairs a cursor's marks with the files that are there now."""

    def __init__(self, roots: Roots, logs: list[Log], marks: tuple[Mark, ...]) -> None:
        self._roots = roots
        self.found: dict[str, Mark] = {}  # by the generation's present name
        self.cut_short = False  # a file was truncated to before its mark, and not emptied
        by_inode = {each[2:4]: each for log in logs for each in log.generations}
        moved = [mark for mark in marks if not self._claim(mark, by_inode.get(mark.generation[2:4]))]
        members = {log.name: log.generations for log in logs}
        # What is left was copied or compressed: it has another inode, and the same first bytes.
        self.lost = [
            mark for mark in moved if not any(self._claim(mark, each) for each in self._copies(mark, members))
        ]
        self.lost = [
            mark for mark in self.lost if not self._claim_cut(mark, by_inode.get(mark.generation[2:4]))
        ]

    def _copies(self, mark: Mark, members: dict[str, list[Generation]]) -> Iterator[Generation]:
        if mark.fingerprint and mark.fingerprint.length:
            yield from (each for each in members.get(mark.log, ()) if each[2:4] != mark.generation[2:4])

    def _claim(self, mark: Mark, generation: Generation | None) -> bool:
        if generation is None or generation.name in self.found:
            return False
        if generation[2:7] != mark.generation[2:7]:
            try:
                with Reader(self._roots, generation, bool) as reader:
                    if not self._same_text(mark, generation, reader):
                        return False
            except OSError:
                return False
        same_file = generation[2:5] == mark.generation[2:5]
        self.found[generation.name] = mark._replace(generation=generation, drained=mark.drained and same_file)
        return True

    @staticmethod
    def _same_text(mark: Mark, generation: Generation, reader: Reader) -> bool:
        known = mark.fingerprint
        if known and known.length and not reader.has(known):
            return False
        if generation[2:4] == mark.generation[2:4] and generation.size < mark.generation.size:
            return False
        return mark.check is None or _check(reader, mark.position) in (mark.check, None)

    def _claim_cut(self, mark: Mark, generation: Generation | None) -> bool:
        """A file that lost only its end: reading it again from the start would repeat its lines."""
        if not generation or generation.name in self.found or not mark.fingerprint:
            return False
        try:
            with Reader(self._roots, generation, bool) as reader:
                if not reader.has(mark.fingerprint) or generation.size >= mark.generation.size:
                    return False
                position = min(
                    mark.position, Cutter(reader).last_line_start(min(reader.end, generation.size))
                )
        except OSError:
            return False
        self.cut_short = True
        self.found[generation.name] = Mark(mark.log, generation, position, None, mark.fingerprint)
        return True

    def is_copy(self, log: Log, generation: Generation) -> bool:
        """copytruncate's copy is there a moment before the original is emptied; its turn comes then."""
        live = self.found.get(log.generations[-1].name)
        if not live or not live.generation.live or not live.fingerprint or not live.fingerprint.length:
            return False
        try:
            with Reader(self._roots, generation, bool) as copy:
                return copy.has(live.fingerprint) and _check(copy, live.position) in (live.check, None)
        except OSError:
            return False
