"""The Source for pods."""

from functools import partial

from notes_diag.query.work import Work
from notes_diag.sources.kubernetes import SECTION
from notes_diag.sources.kubernetes.copies import Copies
from notes_diag.sources.kubernetes.feed import KubernetesFeed
from notes_diag.sources.kubernetes.kubectl import Kubectl, Lease, Slow
from notes_diag.sources.kubernetes.pods import listings
from notes_diag.sources.kubernetes.selected import Selected
from notes_diag.sources.remote.feed import wanted_glob
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.scan import ScanningSource
from notes_diag.trust.policy import Policy


class KubernetesSource(ScanningSource[KubernetesFeed]):
    too_slow = Slow

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._kubectl = Kubectl(SECTION.of(policy).context)
        self._copies = partial(Lease[Copies]().get, partial(Copies, self._kubectl))

    def open(self, selector: str, judge: Judge, work: Work) -> KubernetesFeed:
        wanted = wanted_glob(selector)
        places = listings(self._kubectl, SECTION.of(self.policy).pods, wanted)
        return KubernetesFeed(Selected(places, wanted, self._copies, work), judge, work)
