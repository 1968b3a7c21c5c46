"""Each run, each event and each hole is a *stream*, which a reading takes up from its mark."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from notes_diag.query.columns import HOUR
from notes_diag.records.instants import SECOND
from notes_diag.sources.kubernetes.copies import DISORDER, RECENT_LINES, Copy, Mark
from notes_diag.sources.kubernetes.pods import FOREVER, Hole, Note, Pod, Run, Trouble, name_of
from notes_diag.sources.kubernetes.reading import AFTER, BEFORE, Sieve, Skipped, is_a_line, lines_from
from notes_diag.sources.kubernetes.selected import Selected
from notes_diag.sources.remote.feed import Advice
from notes_diag.sources.remote.line_feed import LineFeed, Scope

EVENTS_KEPT = HOUR * SECOND
PROMPT = 2 * SECOND  # a log that begins this soon after its run, whose time is cut to seconds, is whole
_TAILS = RECENT_LINES, 16 * RECENT_LINES, 0  # reading backwards takes ever more, and at last all
_END = AFTER + 1  # in a mark: the run's ending, which nothing follows

# Its time, its stream and its number there, which order it; the pod's name; and what it is.
Item = tuple[int, str, int, str, bytes | Note | Hole | Skipped]


class Expiry(Advice):
    EVENTS = "a cluster keeps events for about an hour, so earlier ones are not here"


class Place(NamedTuple):
    """Marks by stream, and the first of the steps that were taken from there. That list only grows."""

    base: Mapping[str, Mark]
    steps: list[tuple[str, Mark]]
    taken: int = 0
    lines: int = 0  # that lie behind it, with those that were skipped

    @property
    def weight(self) -> int:
        return 200 * (len(self.base) + len(self.steps))


def _now() -> int:
    return time.time_ns() // 1000


class Streams:
    """Of one reading."""

    def __init__(
        self, feed: LineFeed, selected: Selected, scope: Scope, newest: bool, after: Place | None
    ) -> None:
        self._feed, self._selected, self._scope, self._newest = feed, selected, scope, newest
        self._since, self._until = max(scope.since or 0, 0), scope.until or FOREVER
        self._spent = BEFORE if newest else _END  # the number in the mark of a stream that has no more
        self._wants_head = not (scope.is_scan or newest or after)
        # Context starts from one line, whichever way the scan that found it was going.
        self._beside = after.steps[after.taken - 1] if after and not scope.is_scan else None
        self.marks = {**after.base, **dict(after.steps[: after.taken])} if after and scope.is_scan else {}
        self.ends: dict[str, Mark] = {}  # where each stream ends now

    def begin(self) -> list[Iterator[Item]]:
        """Each run's, and one with the items of all the others."""
        self._load(RECENT_LINES if self._newest or self._wants_head else 0)
        pods = self._selected.named(self._scope.names)
        runs = [self._run(run, self._ending(run)) for pod in pods for run in pod.runs]
        others = [item for pod in pods for item in self._events(pod)]
        if self._scope.is_scan:
            others += (item for pod in pods for item in self._holes(pod))
            others += self._vanished()
        return [*runs, iter(sorted(others, key=lambda item: item[:3], reverse=self._newest))]

    def _mark(self, stream: str) -> Mark:
        if self._beside:
            own, mark = self._beside
            return mark if stream == own else (mark[0], AFTER if stream < own else BEFORE)
        return self.marks.get(stream, (FOREVER, AFTER) if self._newest else (0, BEFORE))

    def _is_over(self, stream: str) -> bool:
        return not self._newest and self._mark(stream)[1] == _END

    def _is_due(self, stream: str, at: int, number: int) -> bool:
        mark = self._mark(stream)
        is_beyond = (at, number) < mark if self._newest else (at, number) > mark
        return is_beyond and self._since <= at <= self._until and not self._is_over(stream)

    def _load(self, tail: int) -> None:
        def since(run: Run) -> int:
            return self._since if self._newest else max(self._since, self._mark(run.stream)[0] - DISORDER)

        self._selected.load(self._scope.names, self._feed.work, since, tail, self._scope.is_scan)

    def _events(self, pod: Pod) -> Iterator[Item]:
        for stream, notes in pod.events.items():
            self.ends[stream] = notes[-1].time, notes[-1].number
            due = (note for note in notes if self._is_due(stream, note.time, note.number))
            yield from ((note.time, stream, note.number, pod.name, note) for note in due)

    def _holes(self, pod: Pod) -> Iterator[Item]:
        """Those that the window reaches. Each stands where a scan would first miss its lines."""
        query, holes = self._feed.judge.query, dict(pod.holes)
        for run in pod.runs:
            holes |= self._holes_in(run)
        if pod.created:
            holes[f"expired/{pod.name}"] = Hole(pod.created, _now() - EVENTS_KEPT, Expiry.EVENTS)
        for stream, hole in holes.items():
            self.ends[stream] = FOREVER, _END
            is_asked = max(hole.since, query.since or 0) < min(hole.until, query.until or FOREVER)
            if is_asked and self.marks.get(stream, (0, 0))[1] != self._spent:
                name = name_of(pod.fields["namespace"], "*") if hole.reason is Expiry.EVENTS else pod.name
                yield hole.until - 1 if self._newest else hole.since, stream, self._spent, name, hole

    def _holes_in(self, run: Run) -> dict[str, Hole]:
        """A tail tells of each stream once, so a hole that is new or has grown gets a new one."""
        copy = self._selected.loaded[run.stream]
        last = run.ending.time if run.ending else _now()
        ended = last + SECOND if run.ending else FOREVER
        if isinstance(copy, Trouble):
            return (
                {}
                if self._is_over(run.stream)
                else {f"lost/{run.stream}/{last}": Hole(run.started, ended, copy)}
            )
        if copy.left_out:
            self._feed.lose([run.pod], Trouble.TOO_LARGE)
        if (copy.begins or last) - run.started <= PROMPT:
            return {}
        return {
            f"rotated/{run.stream}/{copy.begins}": Hole(run.started, copy.begins or ended, Trouble.ROTATED)
        }

    def _vanished(self) -> Iterator[Item]:
        """Forget the streams that are gone. A run may have had lines that were not read."""
        for stream in self.marks.keys() - self.ends.keys():
            at, number = self.marks[stream]
            # Events may only have failed to be listed this time.
            if not stream.startswith("event/") or at < _now() - 2 * EVENTS_KEPT:
                del self.marks[stream]
            if stream.startswith("run/") and number != self._spent:
                self._feed.work.gap = True
                yield at, "", BEFORE, "", Skipped(0)  # moves the place on, so that it is said only once

    def _ending(self, run: Run) -> Note | None:
        """The cluster gives its time in whole seconds, but it comes after the run's last line."""
        copy = self._selected.loaded[run.stream]
        last = copy.blocks[-1].last if isinstance(copy, Copy) and copy.blocks else (0, BEFORE)
        if not run.ending:
            self.ends[run.stream] = last if isinstance(copy, Copy) else (_now(), AFTER)
            return None
        self.ends[run.stream] = (at := max(run.ending.time, last[0])), _END
        return run.ending._replace(time=at)

    def _run(self, run: Run, ending: Note | None) -> Iterator[Item]:
        last: list[Item] = []
        if ending and self._is_due(run.stream, ending.time, _END):
            last = [(ending.time, run.stream, _END, run.pod, ending)]
        yield from last if self._newest else ()
        yield from () if self._is_over(run.stream) else self._lines(run)
        yield from () if self._newest else last

    def _copies(self, run: Run) -> Iterator[Copy]:
        """Backwards, each reaches further than the one before."""
        copy: Copy | Trouble | None = self._selected.loaded[run.stream]
        if not isinstance(copy, Copy):
            return
        yield Copy((copy.head,)) if self._wants_head and copy.since and copy.head else copy
        for tail in _TAILS[1:] if self._newest else ():
            if not copy.covers(self._since, tail):
                self._load(tail)
                if not isinstance(copy := self._selected.loaded.get(run.stream), Copy):
                    self._feed.lose([run.pod], copy or Trouble.RESTARTING)
                    return
                yield copy

    def _lines(self, run: Run) -> Iterator[Item]:
        feed, newest, mark = self._feed, self._newest, self._mark(run.stream)
        needles = feed.judge.query.needles if feed.skips and self._scope.is_scan else None
        for copy in self._copies(run):
            if newest and mark[0] < copy.since:
                continue
            if is_a_line(mark) and mark[0] >= copy.since and not copy.find(mark):
                feed.work.gap = True  # the log was rotated past it
                mark = mark[0], BEFORE if newest else AFTER
                yield mark[0], run.stream, mark[1], run.pod, Skipped(0)
            sieve = Sieve(copy, needles, feed.judge.dialects.of_messages(run.pod)) if needles else None
            for at, number, what in lines_from(copy, mark, newest, self._since, self._until, sieve):
                mark = at, number
                yield at, run.stream, number, run.pod, what
