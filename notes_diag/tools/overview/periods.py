"""Choose the window when the caller names none, and a calm time to compare it with."""

from collections.abc import Sequence

from notes_diag.tools.overview.noise import FEWEST
from notes_diag.tools.overview.signals import Kind, Signal
from notes_diag.tools.overview.survey import Span

SAME_ONSET = 15  # seconds
_GRAVE = 2  # lesser trouble makes no episode if there is any of this gravity


def onset_of(signals: Sequence[Signal]) -> int:
    """Of one trouble, by the signals whose start is sharp.

    A silence began some time after its last record, and a faint rise may take in records that came by chance.
    """
    rises = [each for each in signals if each.kind is not Kind.STOPPED and each.evidence]
    rises = rises or [max(signals, key=lambda each: (each.evidence, -each.since))]
    clearest = max(each.evidence for each in rises)
    sharp = min((x.since for x in rises if x.kind in (Kind.NEW, Kind.CRASH)), default=None)
    clear = [each for each in rises if each.evidence >= clearest / 4]
    if sharp is None:
        return min(each.since for each in clear)
    return min([sharp, *(each.since for each in clear if each.run.total(until=sharp) >= FEWEST)])


def episodes(signals: Sequence[Signal]) -> list[Span]:
    """The times of trouble, in order. Signals that begin together or mostly overlap are one."""
    troubles = [each for each in signals if each.is_trouble]
    troubles = [each for each in troubles if not each.rare] or troubles
    troubles = [each for each in troubles if each.gravity <= _GRAVE] or troubles
    found: list[tuple[int, int]] = []
    for since, until in sorted((each.since, each.until) for each in troubles):
        if found:
            first, last = found[-1]
            if since - first <= SAME_ONSET or min(until, last) - since >= (max(until, last) - first) / 3:
                since, until = first, max(until, found.pop()[1])
        found.append((since, until))
    return [Span.of_seconds(*each) for each in found]


def baseline(window: Span, onset: int, start: int, troubles: Sequence[Span]) -> Span:
    """As long as the window, and as late as it can be: before the onset, and clear of earlier trouble.

    `start` is where the history begins. If there is too little of it, the baseline is shorter.
    """
    latest = until = min(window.since, onset)
    if until - start < window.length / 2 and window.since < onset < window.until:
        return Span(start, onset) if start < onset else Span(until - window.length, until)
    for trouble in sorted(troubles, reverse=True):
        if trouble.since < until and until - window.length < trouble.until:
            until = trouble.since
    until = until if until - window.length >= start else latest
    return Span(until - window.length, until)
