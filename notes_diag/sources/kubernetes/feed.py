"""Pods' lines, events and endings in the order of their times."""

import heapq

from notes_diag.query.work import OutOfTime, Work
from notes_diag.records.formats.levels import FATAL
from notes_diag.sources.kubernetes.copies import Mark
from notes_diag.sources.kubernetes.pods import Hole, Note, name_of
from notes_diag.sources.kubernetes.reading import Skipped
from notes_diag.sources.kubernetes.selected import Selected
from notes_diag.sources.kubernetes.streams import Place, Streams
from notes_diag.sources.remote.entry import Entry, as_bytes, showable
from notes_diag.sources.remote.feed import Entries, NoAnswer
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.line_feed import LineFeed, Scope
from notes_diag.trust.refusal import Refusal

MOST_RUNS = 1000
_STEPS = 1024  # kept one by one, before they are made into marks


class TooMany(Refusal):
    code = "k8s_too_many"
    message = "One call reads at most 1,000 runs of containers. Name a namespace or a workload in `file`."


class KubernetesFeed(LineFeed):
    format = "k8s"
    joins = True

    def __init__(self, selected: Selected, judge: Judge, work: Work) -> None:
        super().__init__(judge, work)
        self._selected = selected
        self._lines = 0  # in the whole scan, once it has ended
        self.names = sorted({pod.name for pod in selected.pods.values()})
        needles = judge.query.needles or ()
        self.skips = bool(needles) and not any(b"\n" in needle.text for needle in needles)
        for name, reason in selected.unlisted.items():
            self.lose([name], reason)

    def groups(self) -> dict[str, str]:
        pods = (
            each for each in self._selected.pods.values() if each.fields["workload"] != each.fields["pod"]
        )
        return {pod.name: name_of(pod.fields["namespace"], pod.fields["workload"]) for pod in pods}

    def sizes(self) -> dict[str, int]:
        """The cluster does not tell them, but a pod in which nothing has run has no log."""
        written = {pod.name for pod in self._selected.pods.values() if pod.runs}
        return {name: 0 for name in self.names if name not in written}

    def lines(self, scope: Scope, newest: bool, after: Place | None) -> Entries:
        selected = self._selected
        if sum(len(pod.runs) for pod in selected.named(scope.names)) > MOST_RUNS:
            raise TooMany
        streams = Streams(self, selected, scope, newest, after)
        try:
            items = heapq.merge(*streams.begin(), reverse=newest)
        except NoAnswer:
            if scope.is_scan and selected.has_fetched and (after or not newest):
                raise OutOfTime from None  # what was fetched is kept, so the next call gets further
            raise
        if scope.is_scan and newest and not after:
            self.last_line = Place(streams.ends, [])
        fields = {run.stream: run.fields.copy for pod in selected.named(scope.names) for run in pod.runs}
        base, steps, lines = streams.marks, list[tuple[str, Mark]](), after.lines if after else 0
        for at, stream, number, name, what in items:
            if len(steps) == _STEPS:
                base, steps = base | dict(steps), []
            steps.append((stream, (at, number)))
            lines += what.lines if isinstance(what, Skipped) else not isinstance(what, Hole)
            place = Place(base, steps, len(steps), lines)
            if isinstance(what, bytes):
                yield Entry(name, place, what, showable(at), document=fields[stream], writer=stream)
            elif isinstance(what, Note):
                entry = name, place, as_bytes(what.text), showable(at)
                yield Entry(*entry, level=what.level, document=what.fields.copy, crash=what.level == FATAL)
            elif isinstance(what, Hole):
                yield Entry("", place, b"", at, lost=(name, what.reason))
            else:
                yield Entry("", place, b"", at)
        if scope.is_scan:
            self._lines = lines

    def scanned(self, passed: int, matched: int, earlier: int, finished: bool) -> int:
        """A right guess at a secret keeps its block from being skipped, which no count may show."""
        if not self.skips:
            return passed
        return self._lines - earlier if finished else matched
