"""Pods, read through the user's own kubectl.

kubectl   the one process that talks to the cluster, and what its failures mean
pods      which pods there are, with their runs and events
copies    what has been fetched of each run's log
selected  the pods of one call, fetched side by side
reading   a copy's lines from any of them on, less those that cannot match
streams   each run, event and hole from its mark on
feed      all of those in the order of time
"""

from itertools import accumulate
from typing import NamedTuple

from notes_diag.sources.kind import Kind, Section
from notes_diag.trust.policy import readers as read


class KubernetesPolicy(NamedTuple):
    pods: tuple[str, ...] = ()
    context: str = ""  # by default, kubectl's current one


def _workloads(name: str) -> list[str]:
    """A pod's name starts with its workload's, as in api-7d9f8-x2x4k."""
    namespace, slash, pod = name.partition("/")
    return [namespace + slash + each for each in accumulate(pod.split("-"), "{}-{}".format)]


SECTION = Section(
    "kubernetes",
    KubernetesPolicy(),
    lambda _: read.section(KubernetesPolicy, pods=read.list_of(read.text), context=read.text),
    "pods to offer, as NAMESPACE/POD",
    lambda policy: f"{', '.join(policy.pods)}; context: {policy.context or 'the current one'}",
)
KIND = Kind(
    "k8s",
    f"{__name__}.source:KubernetesSource",
    SECTION,
    "NAMESPACE/POD",
    open_world=True,
    other_names=_workloads,
)
