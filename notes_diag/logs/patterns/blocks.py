"""Templates for a whole block of lines."""

import numpy as np
from numpy.typing import NDArray

from notes_diag.logs.columns import Lines
from notes_diag.logs.patterns import template


def templates(lines: Lines, rows: NDArray[np.int64]) -> tuple[list[str], NDArray[np.intp]]:
    found: dict[str, int] = {}
    edges = zip(lines.starts[rows].tolist(), lines.ends[rows].tolist(), strict=True)
    index = [found.setdefault(template(lines.text[a:b]), len(found)) for a, b in edges]
    return list(found), np.array(index, np.intp)
