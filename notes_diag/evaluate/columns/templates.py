"""`patterns.template` for a block: the shapes of its lines, and then one look-up a line."""

from io import BytesIO
from itertools import compress

import numpy as np

from notes_diag.evaluate.columns.groups import numbered
from notes_diag.evaluate.columns.lines import Ints, Lines
from notes_diag.evaluate.columns.parts import LaidOut, Parts
from notes_diag.evaluate.columns.shapes import shapes_of
from notes_diag.records.patterns.shape import without_colours
from notes_diag.records.patterns.templates import UNFINISHED, by_shape, finished


def templates_of(
    parts: Parts, rows: Ints, own: tuple[Ints, LaidOut], level_column: bool
) -> tuple[list[str], Ints]:
    """`own` is the lines that fit one of the file's own layouts."""
    wanted = np.zeros(len(parts.lines), bool)
    wanted[rows], wanted[own[0]] = True, False
    known = parts.laid_out(wanted, lambda layout: layout.has_caption) if wanted.any() else own
    # Lines that are rewritten make a block of their own, so that the others need not be read again.
    captions = {
        row: caption
        for places, laid_out in ((own,) if known is own else (own, known))
        for row, (layout, match) in zip(places.tolist(), laid_out, strict=True)
        if (caption := layout.caption(match))
    }
    is_rewritten = parts.lines.holding(b"\\u001")
    is_rewritten[list(captions)] = True
    if not (apart := is_rewritten.take(rows)).any():
        return _of_lines(parts, rows, level_column)
    apart |= 4 * apart.sum() > len(rows)
    texts = map(captions.get, rows[apart].tolist(), parts.lines.each(rows[apart]))
    rewritten = Lines(without_colours(b"\n".join([*texts, b""])))
    found, index = _of_lines(Parts(rewritten), np.arange(len(rewritten)), level_column)
    if apart.all():
        return found, index
    others, theirs = _of_lines(parts, rows[~apart], level_column)
    together = np.empty_like(rows)
    together[apart], together[~apart] = index, theirs + len(found)
    found, numbers = numbered(found + others)
    return found, numbers.take(together)


def _of_lines(parts: Parts, rows: Ints, level_column: bool) -> tuple[list[str], Ints]:
    shapes, index = numbered(BytesIO(shapes_of(parts.lines, parts.openings)))
    index = index.take(rows)
    used = np.bincount(index, minlength=len(shapes)) > 0
    asked = b"".join(compress(shapes, used.tolist())).split(b"\n")[:-1]
    found, numbers = numbered(map(by_shape(level_column).__getitem__, asked))
    index = numbers.take(np.cumsum(used) - 1).take(index) if found else index
    if UNFINISHED in "".join(found):
        return numbered(map(finished, map(found.__getitem__, index.tolist()), parts.lines.each(rows)))
    return found, index
