"""Tallies in the index: keeping one, and answering a query from it as if each of its groups were a record."""

import marshal
import os
import time
from typing import Any

from isal import isal_zlib

from notes_diag.query.aggregates.base import NEVER
from notes_diag.query.columns import Bucket, Column, File
from notes_diag.query.coverage import Coverage
from notes_diag.query.filters.window import Window
from notes_diag.query.grouping import Grouping
from notes_diag.query.query import Query
from notes_diag.query.table import UNTIMED, Array, Values, numbered
from notes_diag.query.tally import Tally
from notes_diag.records.formats import Header
from notes_diag.records.record import Record
from notes_diag.sources.files.index import store
from notes_diag.sources.files.index.entry import Counted
from notes_diag.sources.files.schedule.pieces import Job, Outcome, Piece


def new_blob() -> str:
    """Names sort by age."""
    return f"{time.time_ns() >> 20:012x}{os.urandom(6).hex()}"


def _parts(tally: Tally) -> dict[str, Any]:
    return {**tally.aggregates, "places": tally.places, "lines": tally.lines}


def keep(
    folder: str, blocks: range, filters: str, tally: Tally, coverage: Coverage, examples: bool, room: int
) -> list[Counted]:
    """Empty if it cannot be kept. An archive's examples are kept too, since they are slow to fetch."""
    grouping = tally.grouping
    if grouping.collected or not all(column.name for column in grouping.columns):
        return []
    columns = [numbered([key[n] for key in tally.numbers]) for n in range(len(grouping.keys))]
    groups = (
        [(values, codes.astype("int32").tobytes()) for values, codes in columns],
        {name: [each.tobytes() for each in part.arrays()] for name, part in _parts(tally).items()},
        (coverage.counts(), sorted(coverage.fields_seen)) if filters else None,
    )
    records = {at: (x.text, tuple(x.header), *x[3:8]) for at, x in tally.examples.items() if examples}
    for kept in (records, {}):
        data = store.pack(tuple(isal_zlib.compress(store.pack(each), 1) for each in (groups, kept)))
        if len(data) <= room:
            blob, names = new_blob(), tuple(column.name for column in grouping.keys)
            measured = grouping.measured.name if grouping.measured else ""
            counted = Counted(blocks.start, blocks.stop, filters, names, measured, blob, len(data))
            return [counted] if store.write(f"{folder}/{blob}", data) else []
    return []


def _load(folder: str, counted: Counted, section: int) -> Any:
    sections = store.read(f"{folder}/{counted.blob}")
    return sections and marshal.loads(isal_zlib.decompress(sections[section]))


def examples(folder: str, counted: Counted) -> dict[int, Any]:
    """By offset, each as `example` takes it."""
    return _load(folder, counted, 1) or {}


def example(stored: Any) -> Record:
    return Record(stored[0], "", Header(*stored[1]), *stored[2:])


class _CountedTable:
    """A row is a group. It has the time of its first record, which is in the same bucket as the others."""

    def __init__(self, name: str, names: tuple[str, ...], columns: Any, tally: Tally) -> None:
        import numpy as np

        self.name = name
        self._columns = dict(zip(names, columns, strict=True))
        firsts = np.array(tally.aggregates["first"].arrays()[0])
        self.times = np.where(firsts == NEVER, UNTIMED, firsts)

    def values(self, column: Column, rows: Array) -> Values:
        import numpy as np

        if isinstance(column, (Bucket, File)):
            return column.of_all(self, rows)
        values, codes = self._columns[column.name]
        return values, np.frombuffer(codes, "int32").take(rows).astype(np.int64)


def _add(
    name: str, counted: Counted, stored: Any, query: Query, tally: Tally, coverage: Coverage, line: int
) -> None:
    import numpy as np

    from notes_diag.evaluate.block import admit, groups_of

    columns, arrays, judged = stored
    kept = Tally(Grouping((), tally.grouping.measured))
    for part_name, part in _parts(kept).items():
        for array, data in zip(part.arrays(), arrays[part_name], strict=True):
            array.frombytes(data)
    kept.lines = kept.lines.shifted(line)
    table, rows = _CountedTable(name, counted.columns, columns, kept), np.arange(len(kept.counts))
    if judged:
        coverage.add_counts(judged[0])
        coverage.fields_seen |= frozenset(judged[1])
    else:
        verdicts = admit(query, table, rows, coverage)
        weights = (np.array(kept.aggregates[each].arrays()[0]) for each in ("count", "unrecognised"))
        for doubt, _, added in verdicts.counts(*weights):
            coverage.count(doubt, int(added.sum()))
        rows = verdicts.admitted
    if len(rows):
        groups = np.full(len(kept.counts), -1)
        groups[rows] = groups_of(tally, table, rows)
        tally.merge(kept, groups)


def recount(job: Job, piece: Piece, outcome: Outcome) -> bool:
    """Give the outcome its tally. False if some blob is missing or damaged."""
    assert job.query and job.grouping
    outcome.tally, query = Tally(job.grouping), job.query.without(Window)
    for counted, line in piece.counted:
        if not (stored := _load(piece.folder, counted, 0)):
            return False
        _add(piece.mark.generation.name, counted, stored, query, outcome.tally, outcome.coverage, line)
    return True
