"""Where a cursor stands in each generation."""

from typing import NamedTuple

import stringzilla as sz

from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.reader import END, Fingerprint, Reader
from notes_diag.trust.roots import Roots

COUNTED_BYTES = 1 << 20  # a tail numbers its lines only in files up to this size
_CHECK_BYTES = 256


class Mark(NamedTuple):
    log: str
    generation: Generation
    position: int  # reading goes on with the records that start here or above; backwards, below
    line: int | None = None  # the newlines before the position
    fingerprint: Fingerprint | None = None
    check: int | None = None  # a digest of the bytes just before the position
    held: int = 0  # an unfinished last line was given already, when the file ended here
    drained: bool = False  # nothing was left to read, at the generation's size then
    fence: int = 0  # where the file once ended: lines after it cannot join a record that was given then
    rank: int = 0  # among the files of a summary, whose examples come from the first
    previous: float | None = None  # when the generation before it was last written
    due: float | None = None  # where its next match comes in a merge, if that is known
    copy: tuple[int, ...] = ()  # the fingerprint of a copy seen beside it, which may lack its last lines


def check_before(reader: Reader, position: int) -> int | None:
    if reader.sequential or position > reader.end:
        return None
    return int(sz.hash(reader.read(max(position - _CHECK_BYTES, 0), position)))


def secure(roots: Roots, mark: Mark) -> Mark:
    """Add what is needed to find the place again, if it is missing."""
    if mark.fingerprint and mark.position < END and (mark.check is not None or not mark.generation.live):
        return mark
    try:
        with Reader(roots, mark.generation) as reader:
            if not reader.has(mark.fingerprint):
                return mark
            position = reader.end if mark.position == END else mark.position  # later writes stay out
            return mark._replace(
                position=position, fingerprint=reader.fingerprint(), check=check_before(reader, position)
            )
    except OSError:
        return mark


def at_the_end(roots: Roots, log: str, generation: Generation) -> Mark:
    """The mark from which only later writes are read."""
    with Reader(roots, generation) as reader:
        position, held, line = END, 0, None
        if not reader.compressed:
            reader.read(END - 1, END)  # a UTF-16 file has to be decoded to find its end
            position = reader.last_line()
            held = reader.end if position < reader.end else 0
            line = reader.read(0, position).count(b"\n") if generation.size <= COUNTED_BYTES else None
        fingerprint, check = reader.fingerprint(), check_before(reader, position)
        return Mark(log, generation, position, line, fingerprint, check, held, drained=True, fence=position)
