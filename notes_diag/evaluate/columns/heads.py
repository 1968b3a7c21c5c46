"""`frame.heads.is_head` for all the lines of a block.

The two differ from the formats' own answer on few lines. Cheap tests find those, and `is_head` judges them.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from notes_diag.evaluate.columns.block import Columns
from notes_diag.evaluate.columns.lines import Bytes, Flags, Ints, Lines
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame import syslog
from notes_diag.records.frame.entries import DETAIL_ENDINGS, DETAIL_MARK
from notes_diag.records.frame.heads import NO_HEADS, is_head


def _fours(words: Iterable[bytes]) -> Flags:
    """A table in which the hash of each word's first four bytes is set."""
    table = np.zeros(1 << 16, bool)
    table[_hashed(np.frombuffer(b"".join(word[:4] for word in words), np.uint8).reshape(-1, 4))] = True
    return table


def _hashed(fours: Bytes) -> NDArray[np.uint32]:
    return (fours.view(np.uint32)[:, 0] * np.uint32(0x9E3779B1)) >> np.uint32(16)


_NO_HEADS = _fours(NO_HEADS)
_BEFORE_DETAIL = _fours(DETAIL_ENDINGS)
_BEFORE_SIGN = _fours(word.encode()[-4:] for word in syslog.BEFORE_COLON)
_SIGNS = _fours(map(str.encode, (*syslog.OPENINGS, *syslog.AFTER_COLON)))
_FRAME_BYTES = np.isin(np.arange(256), list(syslog.FRAME_BYTES))
_FEW = 24  # one line in so many is quicker to try by itself than the block is to sift


def heads(lines: Lines, columns: Columns, dialect: Dialect, sure: Flags | None = None) -> Flags:
    """`sure` are lines that are known to be heads. The caller may not change the result."""
    found = columns.heads()
    if not len(lines) or (sure is not None and not dialect.record_opening and (found == sure).all()):
        return found
    openings = lines.windows(lines.starts, 32)
    doubtful = _NO_HEADS.take(_hashed(openings[:, :4]))
    doubtful[1:] |= openings[:-1, 6] == ord(",")  # after java.util.logging's "Jan 02, 2027"
    doubtful[details(lines)] = True
    doubtful[_near_crashes(lines, openings)] = True
    doubtful &= found
    if size := len(dialect.record_opening):
        doubtful |= (lines.ends - lines.starts == size) & (lines.at(lines.ends - 1) == ord("{"))
    if len(rows := np.flatnonzero(doubtful)):
        spans = zip(lines.starts[rows].tolist(), lines.ends[rows].tolist(), strict=True)
        found = found.copy()
        found[rows] = [is_head(lines.text, start, end, dialect) for start, end in spans]
    return found


def details(lines: Lines) -> Ints:
    """The lines that may be a further line of PostgreSQL's."""
    marks = lines.find(DETAIL_MARK)
    marks = marks[marks >= 4]
    return lines.rows_of(marks[_BEFORE_DETAIL.take(_hashed(lines.windows(marks - 4, 4)))])


def _near_crashes(lines: Lines, openings: Bytes) -> Ints:
    """The lines under `syslog.HEADER` that have a sign, and those after them. Most blocks have none."""

    def holds(place: int, signs: bytes) -> Flags:
        column = openings[:, place].copy()  # compared sooner once it is in one piece
        found: Flags = np.logical_or.reduce([column == sign for sign in signs])
        return found

    has_priority, is_iso, gaps = holds(0, b"<"), holds(10, b"T"), []
    is_wrapped = has_priority | holds(12, b":")
    if is_iso.any():
        in_utc, with_offset = is_iso & holds(29, b"Z"), is_iso & holds(29, b"+-")
        gaps += [lines.starts[in_utc] + 29, lines.starts[with_offset] + 34]
        is_wrapped |= in_utc | with_offset
        is_wrapped |= is_iso & (holds(19, b"+-") | holds(26, b"+-") | lines.holding(b"]: "))
    rows = np.flatnonzero(is_wrapped)
    if _FEW * len(rows) > len(lines):
        is_rfc_5424 = has_priority.any() and lines.has(b">1 ")
        gaps += map(lines.find, (b": ", b"- ", b"] ") if is_rfc_5424 else (b": ",))
        rows = _may_have_signs(lines, np.concatenate(gaps))
    rows = rows[np.fromiter(map(syslog.has_sign, lines.each(rows)), bool, len(rows))]
    near: Ints = np.minimum(rows[:, None] + np.arange(syslog.CONTEXT_LINES + 1), len(lines) - 1).ravel()
    return near


def _may_have_signs(lines: Lines, gaps: Ints) -> Ints:
    """Rows. The `gaps` are two bytes before what may be a message."""
    gaps = gaps[gaps >= 4]
    around = lines.windows(gaps - 4, 10)
    signs = _BEFORE_SIGN.take(_hashed(around[:, :4])) | _SIGNS.take(_hashed(around[:, 6:]))
    rows = np.searchsorted(lines.ends, gaps[signs | _FRAME_BYTES.take(around[:, 6])])
    return np.flatnonzero(np.bincount(rows)[: len(lines)])
