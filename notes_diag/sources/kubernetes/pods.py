"""The offered pods, with their containers' runs and their events.

Only the members that are declared here are decoded, so a pod's environment and annotations go no further.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Generic, NamedTuple, TypeVar

from msgspec import DecodeError, Struct, field, json

from notes_diag.query.work import Work
from notes_diag.records.formats.levels import ERROR, FATAL, INFO, WARNING
from notes_diag.records.instants import SECOND
from notes_diag.sources.kubernetes.kubectl import Failed, Kubectl
from notes_diag.sources.remote.entry import Document

T = TypeVar("T")

FOREVER = 1 << 62
_PAGE = 500
_GRACE = 30 * SECOND  # for which a pod may go on writing after it was told to stop
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")  # as the API allows; it can be no option and no path
# What controllers add to a workload's name: a template's hash or a CronJob's minute, then a random word.
_GENERATED = re.compile(r"(?:-[b-df-hj-np-tv-z0-9]{6,10})?-[b-df-hj-np-tv-xz24-9]{5}$")
_FAILURES = ("Failed", "Err", "Evicted", "InspectFailed")  # how the reasons of such events start


class Trouble(StrEnum):
    ROTATED = "the log is empty or begins after its container started, so the kubelet may have rotated it"
    EARLIER_RUNS = "the kubelet no longer has the log of an earlier run of a container"
    DELETED = "the pod was deleted, and its log with it"
    NO_LOGS = "the cluster's role for this user may not get pods/log"
    NO_EVENTS = "events could not be listed; the cluster's role for this user may not allow it"
    NO_PODS = "the cluster's role for this user may not list pods in this namespace"
    SILENT_NODE = "the pod's node did not answer"
    RESTARTING = "a container restarted while its log was read; ask again"
    FAILED = "a container's log could not be read; `kubectl logs` in a terminal says why"
    TOO_LARGE = "a line of more than 8 MiB was left out"


def instant(moment: datetime | None) -> int:
    return (moment - _EPOCH) // _MICROSECOND if moment else 0


class _Object(Struct, rename="camel"):
    pass


class _Reference(_Object):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""


class _Metadata(_Object):
    namespace: str = ""
    name: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    owner_references: tuple[_Reference, ...] = ()
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    rest: str = field(default="", name="continue")  # of a list


class _State(_Object):
    started_at: datetime | None = None
    finished_at: datetime | None = None
    exit_code: int = 0
    reason: str = ""
    message: str = ""
    container_id: str = field(default="", name="containerID")


class _States(_Object):
    running: _State | None = None
    terminated: _State | None = None


class _Container(_Object):
    """Its part of a pod's spec, or of its status."""

    name: str
    image: str = ""
    restart_count: int = 0
    state: _States = field(default_factory=_States)
    last_state: _States = field(default_factory=_States)
    container_id: str = field(default="", name="containerID")


class _Spec(_Object):
    node_name: str = ""
    init_containers: tuple[_Container, ...] = ()
    containers: tuple[_Container, ...] = ()
    ephemeral_containers: tuple[_Container, ...] = ()


class _Status(_Object):
    init_container_statuses: tuple[_Container, ...] = ()
    container_statuses: tuple[_Container, ...] = ()
    ephemeral_container_statuses: tuple[_Container, ...] = ()


class _Pod(_Object):
    metadata: _Metadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


class _Series(_Object):
    count: int = 0
    last_observed_time: datetime | None = None


class _Event(_Object):
    metadata: _Metadata
    involved_object: _Reference
    type: str = ""
    reason: str = ""
    message: str = ""
    count: int = 1
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None
    event_time: datetime | None = None  # the newer API has this and `series` for the three above
    series: _Series | None = None


class _List(Struct, Generic[T]):
    metadata: _Metadata
    items: list[T]


class Note(NamedTuple):
    """A record that is no line of a log: an event, or the end of a run."""

    time: int
    text: str
    level: int
    fields: Document
    number: int = 1  # among the repeats of an event


class Hole(NamedTuple):
    """A time of which lines are missing."""

    since: int
    until: int
    reason: StrEnum


class Run(NamedTuple):
    pod: str  # as results show it
    stream: str  # what a cursor calls it
    id: str
    is_previous: bool  # whether the kubelet gives it only when asked for the previous run
    started: int
    ending: Note | None
    fields: Document


class Pod(NamedTuple):
    fields: Document
    created: int  # 0 for one that only its events tell of
    images: dict[str, str]  # by container
    runs: list[Run]
    events: dict[str, list[Note]]  # these two by what a cursor calls them
    holes: dict[str, Hole]

    @property
    def name(self) -> str:
        return name_of(self.fields["namespace"], self.fields["pod"])


def name_of(namespace: str, pod: str) -> str:
    return f"k8s:{namespace}/{pod}"


def halves(glob: str) -> tuple[str, str]:
    """A glob with no slash names whole namespaces."""
    namespace, _, pod = glob.partition("/")
    return namespace, pod or "*"


def fits(glob: str, namespace: str, pod: str) -> bool:
    return all(map(fnmatchcase, (namespace, pod), halves(glob)))


def _workload(about: _Metadata) -> str:
    owner = next((each for each in about.owner_references if each.kind != "Node"), None)
    if not owner:
        return about.name
    name = owner.name.removesuffix(f"-{about.labels.get('pod-template-hash')}")
    return re.sub(r"-\d{8}$", "", name) if owner.kind == "Job" else name


def _ending(state: _State, is_stopped: bool, fields: Document) -> Note:
    """A container that was told to stop may well exit with a code. That is no crash."""
    if state.reason == "OOMKilled":
        level, what = FATAL, "OOMKilled: it ran out of memory and was killed"
    elif state.exit_code and not is_stopped:
        level, what = FATAL, f"failed ({state.reason})"
    else:
        level, what = INFO, "stopped"
    text = f"Container {fields['container']} {what}, exit code {state.exit_code}\n{state.message}"
    fields = fields | {"reason": state.reason, "exit_code": state.exit_code}
    return Note(instant(state.finished_at), text, level, fields)


def _pod(listed: _Pod) -> Pod:
    about, spec, status = listed.metadata, listed.spec, listed.status
    fields = {"namespace": about.namespace, "pod": about.name, "workload": _workload(about)}
    fields |= {"node": spec.node_name} if spec.node_name else {}
    images = {x.name: x.image for x in (*spec.containers, *spec.init_containers, *spec.ephemeral_containers)}
    pod = Pod(fields, instant(about.creation_timestamp), images, [], {}, {})
    statuses = (
        *status.init_container_statuses,
        *status.container_statuses,
        *status.ephemeral_container_statuses,
    )
    for container in statuses:
        own = fields | {"container": container.name, "image": images.get(container.name, container.image)}
        stream, number = f"run/{about.uid}/{container.name}/", container.restart_count
        # While a container waits to start again, its last state is its latest run.
        present = container.state.running or container.state.terminated
        for state in filter(None, (present, container.last_state.terminated)):
            id = state.container_id or container.container_id * (state is present)
            is_stopped = bool(about.deletion_timestamp) and state is present
            ending = None if state is container.state.running else _ending(state, is_stopped, own)
            started = instant(state.started_at) or instant(state.finished_at)
            pod.runs.append(
                Run(pod.name, f"{stream}{number}", id, state is not present, started, ending, own)
            )
            number -= 1
        if 0 <= number < container.restart_count:
            pod.holes[f"{stream}{number}"] = Hole(pod.created, pod.runs[-1].started, Trouble.EARLIER_RUNS)
    return pod


def _notes(event: _Event, pod: Pod) -> list[Note]:
    """The cluster keeps an event that repeats once, with its count and its first and latest time."""
    series = event.series or _Series(event.count, event.last_timestamp)
    first = instant(event.first_timestamp or event.event_time or event.metadata.creation_timestamp)
    fields = pod.fields | {"event": event.reason}
    if container := event.involved_object.field_path.partition("{")[2].removesuffix("}"):
        fields["container"] = container
        fields |= {"image": pod.images[container]} if container in pod.images else {}
    level = INFO if event.type != "Warning" else ERROR if event.reason.startswith(_FAILURES) else WARNING
    if level == ERROR and event.reason == "Failed":  # a container cannot start: as grave as one that died
        level = FATAL
    times = {series.count: max(instant(series.last_observed_time), first)} if series.count > 1 else {}
    text = f"Event {event.reason}: {event.message}"
    return [Note(at, text, level, fields | {"count": n}, n) for n, at in ({1: first} | times).items()]


def _deleted(notes: Sequence[Note]) -> Hole | None:
    """When a pod that is gone may have written, by its events."""
    started, killed = (
        [x.time for x in notes if x.fields["event"] == each] for each in ("Started", "Killing")
    )
    if not (started or killed):
        return None
    return Hole(min(started, default=0), max(killed) + _GRACE if killed else FOREVER, Trouble.DELETED)


class Listing(NamedTuple):
    """Of one namespace or, with an empty name, of all."""

    kubectl: Kubectl
    offered: Sequence[str]
    namespace: str

    def _items(self, kind: type[T], plural: str, work: Work, fields: str = "") -> Iterator[T]:
        path, rest = f"namespaces/{self.namespace}/" * bool(self.namespace) + plural, ""
        while True:
            body = b"".join(
                self.kubectl.get(path, work, 0, limit=_PAGE, fieldSelector=fields, **{"continue": rest})
            )
            try:
                page = json.decode(body, type=_List[kind])  # type: ignore[valid-type]
            except DecodeError:
                raise Failed from None
            yield from page.items
            if not (rest := page.metadata.rest):
                return

    def _is_offered(self, about: _Metadata | _Reference) -> bool:
        names = about.namespace, about.name
        return all(map(_NAME.fullmatch, names)) and any(fits(glob, *names) for glob in self.offered)

    def pods(self, work: Work) -> dict[str, Pod]:
        """By uid, since a new pod can take an old one's name."""
        listed = self._items(_Pod, "pods", work)
        return {each.metadata.uid: _pod(each) for each in listed if self._is_offered(each.metadata)}

    def add_events(self, pods: dict[str, Pod], work: Work) -> None:
        """A pod that was deleted is added too, for as long as its events are kept."""
        # The events of a node's own static pod name another uid than the pod has in the cluster.
        living = {(x.fields["namespace"], x.fields["pod"]): x for x in pods.values()}
        of_deleted: dict[str, list[Note]] = defaultdict(list)
        for event in self._items(_Event, "events", work, "involvedObject.kind=Pod"):
            about = event.involved_object
            if about.namespace != event.metadata.namespace or not self._is_offered(about):
                continue
            namesake = living.get((about.namespace, about.name))
            if not (pod := pods.get(about.uid) or (namesake if "-" not in about.uid else None)):
                workload = namesake.fields["workload"] if namesake else _GENERATED.sub("", about.name)
                fields = {"namespace": about.namespace, "pod": about.name, "workload": workload}
                pod = pods[about.uid] = Pod(fields, 0, {}, [], {}, {})
            pod.events[f"event/{event.metadata.name}/{event.metadata.uid}"] = notes = _notes(event, pod)
            if not pod.created:
                of_deleted[about.uid] += notes
        for uid, notes in of_deleted.items():
            if hole := _deleted(notes):
                pods[uid].holes[f"deleted/{uid}"] = hole


def listings(kubectl: Kubectl, offered: Sequence[str], wanted: str) -> list[Listing]:
    """Namespaces that the policy spells out are asked one by one, so that a role in each is enough."""
    namespaces = sorted({halves(glob)[0] for glob in offered})
    if any(re.search(r"[*?[]", each) for each in namespaces):
        return [Listing(kubectl, offered, "")]
    named = (each for each in namespaces if _NAME.fullmatch(each) and fnmatchcase(each, halves(wanted)[0]))
    return [Listing(kubectl, offered, each) for each in named]
