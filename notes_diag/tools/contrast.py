"""Which values of which fields tell some records from others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import log
from typing import NamedTuple

from notes_diag.query.aggregates.sample import Sampled
from notes_diag.query.columns import Field
from notes_diag.query.grouping import Key
from notes_diag.query.tally import Tally
from notes_diag.records.formats import keys
from notes_diag.sources.base import Details
from notes_diag.tools.field_names import is_measure, words
from notes_diag.trust.masking import MASK

Weighted = tuple[Sampled, float]  # and how many records it stands for

FILE = "file"  # a record's log, as if it were a field
_MOST_FIELDS = 40
# These say what a record is, and not who or what it is about.
_OF_THE_STATEMENT = frozenset(keys.TIME_KEYS + keys.LEVEL_KEYS + keys.MESSAGE_KEYS + keys.TRACE_KEYS)
_OF_THE_CODE = r"(?:^|_)(?:logger|caller|module|lineno|func|func_name|priority)(?:_|$)"
_FEWEST_OTHERS = 5
_PLACES = 2


class Contrast(NamedTuple):
    field: str
    value: str
    share: float  # of the selected records
    baseline_share: float  # of the others that have the field
    evidence: float  # that the two differ, from the samples' sizes

    @property
    def lead(self) -> float:
        return self.share - self.baseline_share

    def shares(self) -> dict[str, float]:
        return {"share": _shown(self.share), "baseline_share": _shown(self.baseline_share)}


def _shown(share: float) -> float:
    """Only all is 1, and only none is 0."""
    if share < 1e-9 or share > 1 - 1e-9:
        return round(share)
    return min(round(share, _PLACES), 0.99) or float(f"{share:.1g}")


def sampled(tally: Tally, groups: Iterable[Key]) -> list[Weighted]:
    samples = ((tally.get("sample", key), tally.get("count", key)) for key in groups)
    return [(record, count / len(records)) for records, count in samples for record in records]


def sampled_fields(samples: Iterable[Details]) -> list[Field]:
    """A source that is not a file gives only the fields that it is asked for."""
    names = Counter(name for sample in samples for name in sample.fields if is_candidate(name))
    return [Field(name) for name, _ in names.most_common(_MOST_FIELDS)]


@lru_cache(maxsize=4096)
def is_candidate(field: str) -> bool:
    return not (field in _OF_THE_STATEMENT or is_measure(field) or re.search(_OF_THE_CODE, words(field)))


def _fit(many: float, among: float) -> float:
    return sum(part * log(part / among) for part in (many, among - many) if part > 1e-9)


def compared(
    field: str, value: str, count: float, among: float, other: float, among_others: float
) -> Contrast:
    evidence = _fit(count, among) + _fit(other, among_others) - _fit(count + other, among + among_others)
    return Contrast(field, value, count / among, other / among_others if among_others else 0, evidence)


def _values(records: Sequence[Weighted]) -> tuple[dict[str, Counter[str]], Counter[str]]:
    """How many records have each value of each field, and how many sampled ones have the field."""
    weights: dict[str, Counter[str]] = defaultdict(Counter)
    for record, weight in records:
        for field, value in record.fields.items():
            weights[field][value] += weight  # type: ignore[assignment]
    return weights, Counter(field for record, _ in records for field in record.fields)


def contrasts(selected: Sequence[Weighted], others: Sequence[Weighted], least_share: float) -> list[Contrast]:
    """The values that the selected records hold more often, the most telling first."""
    (own, _), (theirs, having) = _values(selected), _values(others)
    total, found = sum(weight for _, weight in selected), []
    for field in own:
        if having[field] < _FEWEST_OTHERS or not is_candidate(field):
            continue
        scale = having[field] / theirs[field].total()
        for value, weight in own[field].items():
            if weight >= least_share * total and MASK.decode() not in value:
                counts = weight / total * len(selected), len(selected), theirs[field][value] * scale
                found.append(compared(field, value, *counts, having[field]))
    return sorted(
        (x for x in found if x.lead > 0), key=lambda x: (-round(x.lead, 2), len(x.field), x.field, x.value)
    )
