"""The records of a run: a line that surely starts one, and the lines up to the next such line.

A line with no header joins the header before it. But many such lines in a row are no continuation:
they are a log with no headers. So once CALM_AFTER lines have had none, a line with CALM_SIDE ordinary
lines on each side is *calm*: it starts a record, and the header before takes only what is recognised.
"""

from collections.abc import Iterator, Sequence

from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.frame.heads import ORDINARY, is_head
from notes_diag.records.frame.parts import Part, divide
from notes_diag.records.lines import count_newlines, skip_lines

CALM_AFTER = 100
CALM_SIDE = 4
ALONE = Part(0)  # a record of one line
_BEFORE_ODD = Pattern(rf"\n+(?!{ORDINARY.source})")


def _calm(run: bytes) -> Iterator[tuple[int, int]]:
    """The positions of the first and the last line of each stretch of calm lines."""
    start = skip_lines(run, 0, CALM_AFTER - CALM_SIDE)
    for odd in _BEFORE_ODD.compiled.finditer(run, start - 1):
        end = odd.start() + 1
        if end - start > 2 * CALM_SIDE and count_newlines(run, start, end) > 2 * CALM_SIDE:
            last = end
            for _ in range(CALM_SIDE + 1):
                last = run.rfind(b"\n", 0, last - 1) + 1
            yield skip_lines(run, start, CALM_SIDE), last
        start = run.find(b"\n", odd.end()) + 1


def parts_of(run: bytes, lines: int, level: int | None, dialect: Dialect) -> Sequence[Part | range]:
    """`level` is None if the first line has no header. Each line in a range is a record."""
    calm = list(_calm(run)) if lines > CALM_AFTER + CALM_SIDE else None
    if not calm:
        return divide(run, level, level is not None, dialect)
    parts: list[Part | range] = []
    start = line = 0
    for first, last in [*calm, (len(run), len(run))]:
        between = divide(run[start:first], None if start else level, False, dialect)
        parts += [part._replace(line=part.line + line) for part in between]
        line += count_newlines(run, start, first)
        parts.append(range(line, line := line + count_newlines(run, first, last)))
        start = last
    return parts


def frame(
    text: bytes, starts: Sequence[int], breaks: Sequence[int], dialect: Dialect
) -> list[tuple[int, Part, int]]:
    """For each record, its first line, its part and the first line of its run.

    `starts` are the positions of the lines and of the end; `breaks` are numbers of lines.
    """
    total = len(starts) - 1
    heads = {n for n in range(total) if is_head(text, starts[n], starts[n + 1] - 1, dialect)}
    firsts = sorted({0, *heads, *breaks})
    records = []
    for first, stop in zip(firsts, [*firsts[1:], total], strict=True):
        if first in heads and stop == first + 1:
            records.append((first, ALONE, first))
            continue
        level = dialect.header(text[starts[first] : starts[first + 1] - 1]).level if first in heads else None
        for part in parts_of(text[starts[first] : starts[stop]], stop - first, level, dialect):
            if isinstance(part, range):
                records += [(first + line, ALONE, first) for line in part]
            else:
                records.append((first + part.line, part, first))
    return records
