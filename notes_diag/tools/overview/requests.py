"""Choose some requests that a trouble struck and some that it spared, whose records are then all sampled.

The value that explains a failure is often in another record of the same request, in another log.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notes_diag.query.aggregates.steps import Steps
from notes_diag.records.instants import SECOND
from notes_diag.tools.overview.census import Census
from notes_diag.tools.overview.signals import Kind, Signal
from notes_diag.tools.overview.survey import Span

_MOST_SIGNALS = 8
_STRUCK = (30, 15, 8)  # requests of each signal: the first of these whose records are not too many
_SPARED = 2  # for each of those
_MOST_RECORDS = 3000


class Requests(NamedTuple):
    struck: frozenset[int]
    spared: frozenset[int]  # they reached the same log


def requests_of(census: Census, signals: Sequence[Signal], spans: Sequence[Span]) -> dict[Signal, Requests]:
    """An id's number is a hash, so the lowest are a fair sample, and signals of one trouble share them."""
    steps = census.tally.aggregates.get("steps")
    troubles = [x for x in signals if x.is_trouble and x.groups and x.kind is not Kind.STOPPED]
    if not isinstance(steps, Steps) or not troubles:
        return {}
    columns = steps.columns()
    groups, times, ids = columns[
        :, np.any([(x.since <= columns[1]) & (columns[1] < x.until) for x in spans], 0)
    ]
    found = {}
    for signal in troubles[:_MOST_SIGNALS]:
        showing = np.isin(ids, list(signal.due)) if signal.due else np.isin(groups, signal.groups)
        struck = np.unique(ids[showing & (signal.since * SECOND <= times) & (times < signal.until * SECOND)])
        family = set(census.siblings[signal.logs[0]])
        reached = ids[np.isin(groups, [group.number for group in census.groups if group.log in family])]
        if len(struck):
            found[signal] = struck, np.setdiff1d(reached, ids[showing])
    for size in _STRUCK if found else ():
        chosen = {x: (struck[:size], spared[: size * _SPARED]) for x, (struck, spared) in found.items()}
        if np.isin(ids, np.concatenate([x for own in chosen.values() for x in own])).sum() <= _MOST_RECORDS:
            return {x: Requests(*(frozenset(each.tolist()) for each in own)) for x, own in chosen.items()}
    return {}
