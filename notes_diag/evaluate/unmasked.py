"""Whether a block's times and levels can be read without masking it, which is over half the work.

Masking never changes a header such as `2026-03-14 09:00:01 INFO `. A line that has one, and is a whole
record, has that time and level whatever is masked in its message. Only the other lines need masking.
"""

from typing import NamedTuple

import numpy as np

from notes_diag.evaluate.columns import Columns, Lines
from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.heads import details
from notes_diag.evaluate.columns.lines import Flags
from notes_diag.records.formats.memory import remembered
from notes_diag.records.formats.opening import Opening, read_opening
from notes_diag.records.formats.severity import severity_reader
from notes_diag.records.frame import syslog
from notes_diag.records.passage import Passage
from notes_diag.trust.masking import header_end

_SAMPLED, _HEADED = 16, 13  # it is worth trying if so many of so many lines have a header
_LEVEL_BYTES = 8


class _Header(NamedTuple):
    reach: int  # see `memory`. A line that is wrongly taken not to decide only costs time.
    opening: Opening
    decides: bool = False  # nothing after it has a say in the line's time and level


def _read_header(shape: bytes) -> _Header:
    end, opening = header_end(shape), read_opening(shape)
    severities = {severity_reader(opening.follows, each)(shape[opening.end :]) for each in (False, True)}
    reach, level, _ = severities.pop()
    is_plain = opening.form and level and not (severities or opening.level or opening.code)
    is_wrapped = syslog.HEADER.match(shape[:end] + b"shop[0]: ")  # then its message may be a crash's
    if is_plain and max(opening.reach, opening.end + reach) <= end and not is_wrapped:
        return _Header(end, opening._replace(level=level), True)
    return _Header(opening.reach + (_LEVEL_BYTES if opening.form else 0), opening)


_header = remembered(_read_header)


def unmasked_columns(passage: Passage) -> tuple[Columns, Flags] | None:
    """Of its lines, masked only where that could change a record, time or level. None if that is most.

    With them, which lines surely start a record.
    """
    text = passage.text
    samples = (text.rfind(b"\n", 0, len(text) * nth // _SAMPLED) + 1 for nth in range(_SAMPLED))
    if passage.origin.dialect.layouts or sum(header_end(text, at) > at for at in samples) < _HEADED:
        return None
    lines = Lines(text)
    headers = Alike(lines, lines.starts, lines.ends, _header)
    others = headers.flags(lambda header: not header.decides)
    others[details(lines)] = True
    sure = ~others
    others[:-1] |= others[1:]  # a record's first line has a say in what goes on with it
    if 2 * others.sum() > len(lines):
        return None
    edges = np.flatnonzero(np.diff(others, prepend=False, append=False))
    if len(edges):
        if (masked := passage.masked_between(np.append(lines.starts, len(text))[edges].tolist())) is None:
            return None
        if masked is not text:
            lines = Lines(masked)
            headers = Alike(lines, lines.starts, lines.ends, _header)
    return Columns(lines, passage.origin.dialect, headers.mapped(lambda header: header.opening)), sure
