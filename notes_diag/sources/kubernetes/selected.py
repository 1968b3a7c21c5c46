"""The pods that a selector names, and the copies of their runs, for the length of one call."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum

from notes_diag.query.work import Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.kubernetes.copies import Copies, Copy, Removed
from notes_diag.sources.kubernetes.kubectl import Failed, Forbidden, Missing, Silent
from notes_diag.sources.kubernetes.pods import Listing, Pod, Run, Trouble, fits, name_of
from notes_diag.sources.remote.line_feed import MOST_PROCESSES
from notes_diag.trust.closed import closed_among

_TRIES = 3
_STATUS_LAG = 0.3  # seconds by which the cluster may learn of a restart later than the kubelet
_TROUBLES: dict[type[Exception], Trouble] = {
    Forbidden: Trouble.NO_LOGS,
    Missing: Trouble.DELETED,
    Removed: Trouble.EARLIER_RUNS,
    Silent: Trouble.SILENT_NODE,
    Failed: Trouble.FAILED,
    OSError: Trouble.FAILED,
}


def _names(pod: Pod) -> tuple[str, str]:
    return pod.name, name_of(pod.fields["namespace"], pod.fields["workload"])


class Selected:
    def __init__(
        self,
        listings: Sequence[Listing],
        wanted: str,
        copies: Callable[[], Copies],
        work: Work,
    ) -> None:
        self._copies = copies
        self._listings: list[Listing] = []
        self.unlisted: dict[str, StrEnum] = {}  # by a glob for the namespace
        self.pods: dict[str, Pod] = {}  # by uid
        self.loaded: dict[str, Copy | Trouble] = {}  # by a run's stream
        self.has_fetched = False  # more than an earlier call had
        with ThreadPoolExecutor(MOST_PROCESSES) as pool:
            listed = [x for pods in pool.map(lambda x: self._list(x, work), listings) for x in pods.items()]
        for uid, pod in listed:
            if any(fits(wanted, pod.fields["namespace"], pod.fields[x]) for x in ("pod", "workload")):
                self.pods[uid] = pod
        near = (name for _, pod in listed for name in _names(pod))
        closed = closed_among((name for pod in self.pods.values() for name in _names(pod)), near)
        self.pods = {uid: pod for uid, pod in self.pods.items() if closed.isdisjoint(_names(pod))}
        if not self.pods:
            raise Forbidden if Trouble.NO_PODS in self.unlisted.values() else NoSuchLog

    def _list(self, listing: Listing, work: Work) -> dict[str, Pod]:
        name = name_of(listing.namespace or "*", "*")
        try:
            pods = listing.pods(work)
        except Forbidden:
            self.unlisted[name] = Trouble.NO_PODS
            return {}
        self._listings.append(listing)
        try:
            listing.add_events(pods, work)
        except (Forbidden, Failed):
            self.unlisted[name] = Trouble.NO_EVENTS
        return pods

    def named(self, names: Sequence[str]) -> list[Pod]:
        wanted = set(names)
        return [pod for pod in self.pods.values() if pod.name in wanted]

    def _load(self, run: Run, work: Work, since: int, tail: int, keeps: bool) -> None:
        copies, own = self._copies(), self.loaded.get(run.stream)
        if isinstance(own, Trouble) or (own and own.covers(since, tail)):
            return
        try:
            self.loaded[run.stream] = copy = copies.of(run, work, since, tail)
        except tuple(_TROUBLES) as error:
            trouble = next(each for kind, each in _TROUBLES.items() if isinstance(error, kind))
            is_present = trouble is Trouble.EARLIER_RUNS and not run.ending
            self.loaded[run.stream] = Trouble.FAILED if is_present else trouble
            return
        if keeps:
            self.has_fetched |= run.id not in copies.held or copies.held[run.id].since != copy.since
            copies.held[run.id] = copy

    def _begins(self, run: Run) -> int:
        return copy.begins if isinstance(copy := self.loaded[run.stream], Copy) else 0

    def _mistaken(self, runs: Sequence[Run], work: Work) -> list[Run]:
        """The kubelet knows only a "current" and a "previous" run, and a restart gives both other meanings.

        So the pods are listed again. Where that listing is behind too, two runs have the same first line.
        """
        namespaces = {"", *(run.fields["namespace"] for run in runs)}
        starts = Counter((run.pod, run.fields["container"], self._begins(run)) for run in runs)
        twins = [
            x for x in runs if self._begins(x) and starts[x.pod, x.fields["container"], self._begins(x)] > 1
        ]
        mistaken = []
        for listing in (each for each in self._listings if each.namespace in namespaces):
            for uid, pod in listing.pods(work).items():
                now = {(run.id, run.is_previous) for run in pod.runs}
                before = self.pods[uid].runs if uid in self.pods else []
                if wrong := [x for x in before if x in twins or (x.id, x.is_previous) not in now]:
                    mistaken += wrong
                    self.pods[uid] = pod._replace(events=self.pods[uid].events)
        return mistaken

    def load(
        self, names: Sequence[str], work: Work, since: Callable[[Run], int], tail: int, checks: bool
    ) -> None:
        """Fetch side by side. Only copies that are checked against the listing are kept for later calls."""
        for _ in range(1 if self.loaded else _TRIES):  # once reading has begun, it cannot start over
            runs = [run for pod in self.named(names) for run in pod.runs]
            known = [self._copies().held.get(run.id, Copy()).begins for run in runs]
            with ThreadPoolExecutor(MOST_PROCESSES) as pool:
                list(pool.map(lambda run: self._load(run, work, since(run), tail, checks), runs))
            changed = [was for was, run in zip(known, runs, strict=True) if self._begins(run) not in (0, was)]
            if not (checks and changed):
                return
            work.sleep(_STATUS_LAG * any(changed))  # a known run has another start: a rotation, or a restart
            if not (mistaken := self._mistaken(runs, work)):
                return
            for run in mistaken:
                self._copies().held.pop(run.id, None)
                self.loaded.pop(run.stream, None)
            work.sleep(_STATUS_LAG)
        for pod in self.named(names):
            self.loaded |= {x.stream: Trouble.RESTARTING for x in pod.runs if x.stream not in self.loaded}
