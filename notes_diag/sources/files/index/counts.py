"""Tallies in the index: keeping one, and answering a query from it as if each of its groups were a record."""

import marshal
from typing import Any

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
from notes_diag.sources.files.index.report import Blob, TallyKind

_GROUPS, _EXAMPLES = range(2)  # the sections of a blob


def signature(query: Query) -> str | None:
    """What tells the filters, apart from the window, from others. None if they need the records' text."""
    filters = query.without(Window).filters
    if not all(each.columns is not None and all(column.name for column in each.columns) for each in filters):
        return None
    return store.name_for([each.signature for each in filters]) if filters else ""


def kind_of(query: Query, grouping: Grouping) -> TallyKind | None:
    """None if such a tally cannot be kept."""
    filters = signature(query)
    if filters is None or grouping.collected or not all(column.name for column in grouping.columns):
        return None
    measured = grouping.measured.name if grouping.measured else ""
    return filters, tuple(column.name for column in grouping.keys), measured


def serves(kind: TallyKind, query: Query, grouping: Grouping) -> bool:
    """Whether the query can be answered from such a tally, for blocks that lie wholly in its window."""
    (filters, keys, measured), needed, own = kind, list(grouping.keys), signature(query)
    if own is None or grouping.collected or (filters and filters != own):
        return False
    if not filters:
        if not all(each.judges_groups for each in query.filters):
            return False
        needed += [column for each in query.filters for column in each.columns or ()]
    has_measure = not grouping.measured or grouping.measured.name == measured != ""
    return has_measure and all(column.is_among(keys) for column in needed)


def _parts(tally: Tally) -> dict[str, Any]:
    return {**tally.aggregates, "places": tally.places, "lines": tally.lines}


def packed(tally: Tally, judged: Coverage | None, with_examples: bool, room: int) -> bytes | None:
    """None if it takes more room. `judged` is what the filters that its records passed could not judge."""
    from isal import isal_zlib

    columns = [numbered([key[n] for key in tally.numbers]) for n in range(len(tally.grouping.keys))]
    groups = (
        [(values, codes.astype("int32").tobytes()) for values, codes in columns],
        {name: [each.tobytes() for each in part.arrays()] for name, part in _parts(tally).items()},
        judged and (judged.counts(), sorted(judged.fields_seen)),
    )
    records = {at: (x.text, tuple(x.header), *x[3:8]) for at, x in tally.examples.items() if with_examples}
    for kept in (records, {}):
        data = store.pack(tuple(isal_zlib.compress(store.pack(each), 1) for each in (groups, kept)))
        if len(data) <= room:
            return data
    return None


def _load(folder: str, blob: Blob, section: int) -> Any:
    from isal import isal_zlib

    sections = store.read(f"{folder}/{blob.name}")
    return sections and marshal.loads(isal_zlib.decompress(sections[section]))


def examples(folder: str, blob: Blob) -> dict[int, Any]:
    """By offset, each as `example` takes it."""
    return _load(folder, blob, _EXAMPLES) or {}


def example(stored: Any) -> Record:
    return Record(stored[0], "", Header(*stored[1]), *stored[2:])


class _CountedTable:
    """A row is a group. It has the time of its first record, which is in the same bucket as the others."""

    def __init__(self, name: str, names: tuple[str, ...], columns: Any, tally: Tally) -> None:
        import numpy as np

        self._name = name
        self._columns = dict(zip(names, columns, strict=True))
        firsts = np.array(tally.aggregates["first"].arrays()[0])
        self.times = np.where(firsts == NEVER, UNTIMED, firsts)

    def files(self, rows: Array) -> Values:
        return [self._name], rows * 0

    def values(self, column: Column, rows: Array) -> Values:
        import numpy as np

        if isinstance(column, (Bucket, File)):
            return column.of_all(self, rows)
        values, codes = self._columns[column.name]
        return values, np.frombuffer(codes, "int32").take(rows).astype(np.int64)


def add_to(
    tally: Tally, coverage: Coverage, query: Query, name: str, folder: str, blob: Blob, line: int
) -> bool:
    """Add a blob of the file with this name, which begins after so many lines. False if it is damaged."""
    import numpy as np

    from notes_diag.evaluate.block import admit, groups_of

    if not (stored := _load(folder, blob, _GROUPS)) or not blob.kind:
        return False
    columns, arrays, judged = stored
    kept = Tally(Grouping((), tally.grouping.measured))
    for part_name, part in _parts(kept).items():
        for array, data in zip(part.arrays(), arrays[part_name], strict=True):
            array.frombytes(data)
    kept.lines = kept.lines.shifted(line)
    table, rows = _CountedTable(name, blob.kind[1], columns, kept), np.arange(len(kept.counts))
    if judged:
        coverage.add_counts(judged[0])
        coverage.fields_seen |= frozenset(judged[1])
    else:
        verdicts = admit(query.without(Window), table, rows, coverage)
        weights = (np.array(kept.aggregates[each].arrays()[0]) for each in ("count", "unrecognised"))
        for doubt, _, added in verdicts.counts(*weights):
            coverage.count(doubt, int(added.sum()))
        rows = verdicts.admitted
    if len(rows):
        groups = np.full(len(kept.counts), -1)
        groups[rows] = groups_of(tally, table, rows)
        tally.merge(kept, groups)
    return True
