"""Pods in a real cluster. They are all started at once, and a test that changes a pod has one of its own."""

import http.client
import json
import os
import random
import re
import signal
import socket
import time
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import pytest
import yaml

from notes_diag.audit.canary import Canaries
from notes_diag.cli import main
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.kubernetes import KubernetesPolicy, copies, feed, kubectl, pods, reading, streams
from notes_diag.sources.kubernetes.pods import Trouble
from notes_diag.sources.remote import feed as remote
from notes_diag.trust.refusal import Refusal
from tests.guard.site import FORBIDDEN, YES, Site, refusal
from tests.harness import REPO, SERVER, Tools, served
from tests.sources.conftest import namespace_in
from tests.sources.pods import IMAGE, container, eventually
from tests.sources.stores import stamp

HIDDEN = Canaries()
STAY = "exec sleep 9999"
SERVING = 'until [ -e /cues/{} ]; do echo "INFO {} $((n += 1)) took 2$((n % 7))ms"; sleep 0.2; done; '
TRACEBACK = (
    'Traceback (most recent call last):\n  File "/app/pay.py", line 8, in <module>\nKeyError: currency'
)
PANIC = "panic: unknown setting\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:12 +0x1d"
OF_A_CRON_JOB = {
    "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "report-29123456", "uid": "1"}]
}


def once(name, first, then):
    """A script for a container's first run, and another for its next."""
    return f"if [ ! -e /cues/ran-{name} ]; then : >/cues/ran-{name}; {first}; else {then}; fi"


def _objects(lab):
    return [
        lab.deployment(
            "shop-pay", 1, container(SERVING.format("fail", "charged") + f"echo '{TRACEBACK}' >&2; exit 1")
        ),
        lab.deployment(
            "shop-cache",
            1,
            container(
                SERVING.format("fail", "stored") + "tail /dev/zero", resources={"limits": {"memory": "24Mi"}}
            ),
        ),
        lab.deployment(
            "shop-web",
            2,
            container(
                f"[ $RELEASE = 1 ] || {{ echo '{PANIC}'; exit 2; }}; " + SERVING.format("never", "served")
            ),
        ),
        lab.deployment("shop-mail", 1, container(SERVING.format("never", "sent"))),
        lab.pod(
            "many",
            container(
                "echo one >&2; : >/cues/1; cue 2; echo three; printf unfinished",
                env=[{"name": "PLAIN", "value": HIDDEN.new("environment")}],
            ),
            container(
                "echo; cue 1; sleep 0.3; echo two pod=other password=hunter2; sleep 0.3; : >/cues/2", "side"
            ),
            initContainers=[container("echo zero", "init")],
            restartPolicy="Never",
            metadata={
                "annotations": {"note": HIDDEN.new("annotation")},
                "labels": {"a": HIDDEN.new("label")},
            },
        ),
        lab.pod("loop", container("cat /proc/sys/kernel/random/uuid; exit 3")),
        lab.pod("retried", container(once("retried", "echo first; exit 1", f"echo second; {STAY}"))),
        lab.deployment(
            "api", 1, container(once("api", "echo run 0; cue api; echo bye; exit 1", f"echo again; {STAY}"))
        ),
        lab.pod("racing", container(once("racing", "echo run 0; cue racing; exit 1", f"echo run 1; {STAY}"))),
        lab.pod("rotated", container(f"echo first; cue rotated; echo after; {STAY}")),
        lab.pod(
            "report-29123456-x2x4k", container("echo done"), restartPolicy="Never", metadata=OF_A_CRON_JOB
        ),
        lab.pod("doomed", container(f"echo here; {STAY}")),
        *(lab.pod(name, container(STAY)) for name in ("written-1", "written-2", "growing")),
    ]


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    lab = namespace_in(tmp_path_factory.mktemp("pods"))
    try:
        lab.apply(*_objects(lab))
        eventually(lambda: sum(pod["status"]["phase"] != "Pending" for pod in lab.get().values()) == 16)
        lab.began, lab.usual = time.monotonic(), lab.path()
        eventually(lambda: lab.get()["many"]["status"]["phase"] == "Succeeded")
        yield lab
    finally:
        lab.drop()


@pytest.fixture
def lab(staged, monkeypatch):
    monkeypatch.setenv("PATH", staged.usual)
    monkeypatch.setenv("KUBECONFIG", f"{staged.usual}/config")
    monkeypatch.setattr(streams, "PROMPT", 60 * 10**6)  # on a busy machine, a first line may well be late
    return staged


def tools_for(lab, glob="*", **settings):
    tools = Tools(kubernetes=KubernetesPolicy((f"{lab.name}/{glob}",), **settings))
    tools.workspace.result_bytes = 1 << 22
    return tools


def output(matches):
    return [each["text"] for each in matches if not each["text"].startswith("Event ")]


def reasons(result):
    return {
        row["file"].partition("/")[2]: row["reason"] for row in result.get("files", ()) if "reason" in row
    }


def error_of(tools, file="k8s:*"):
    with pytest.raises(Refusal) as raised:
        tools("log_search", file=file)
    return raised.value.code


@pytest.fixture
def requests(monkeypatch):
    """Each as its path and arguments."""
    made, get = [], kubectl.Kubectl.get

    def noting(self, path, *rest, **query):
        made.append((path, {name: value for name, value in query.items() if value}))
        return get(self, path, *rest, **query)

    monkeypatch.setattr(kubectl.Kubectl, "get", noting)
    return made


def before_a_log_is_read(monkeypatch, act):
    acts, of = [act], copies.Copies.of
    monkeypatch.setattr(copies.Copies, "of", lambda *given: (acts and acts.pop()(), of(*given))[1])


def test_all_containers_are_merged_by_time_and_an_unfinished_line_stands_alone(lab):
    tools, file = tools_for(lab), lab.selector("many")
    found = tools("log_search", file=file)
    lines = [text for text in output(found["matches"]) if text and not text.startswith("Container")]
    assert lines == ["zero", "one", "two pod=other password=***", "three", "unfinished"] and found["complete"]
    assert tools.texts(file=file, order="newest", limit=2)[::-1] == [
        each["text"] for each in found["matches"]
    ]
    assert output(tools.everything(file=file, where="container=init")) == [
        "zero",
        "Container init stopped, exit code 0",
    ]
    where = f"namespace={lab.name} pod=many workload=many container=side node=localhost image={IMAGE}1"
    (match,) = tools.everything(file=file, text="two", where=where)
    assert match["masked"] and "stream" not in tools("log_list", file=file)["files"][0]["fields"]


def test_a_pod_is_listed_with_its_workload(lab):
    rows = (
        tools_for(lab, "[mr][ae][np]*")("log_list")["files"]
        + tools_for(lab, "shop-mail-*")("log_list")["files"]
    )
    assert {row.get("log") for row in rows} == {None, lab.selector("report"), lab.selector("shop-mail")}
    assert not any(row.get("rotated") for row in rows)


def test_an_event_of_the_newer_api(lab):
    about = {"kind": "Pod", "namespace": lab.name, "name": "unplaced", "uid": "c-d"}
    first, last = (stamp(at).replace("Z", "000Z") for at in (1.5, 7.25))
    event = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"name": "new"},
        "regarding": about,
    }
    event |= {"eventTime": first, "series": {"count": 4, "lastObservedTime": last}, "note": "no room"}
    event |= {"type": "Warning", "reason": "FailedScheduling", "action": "Scheduling"}
    lab.apply(event | {"reportingController": "test/scheduler", "reportingInstance": "one"})
    result = tools_for(lab)("log_search", file=lab.selector("unplaced"), level="error")
    assert [each["time"][17:21] for each in result["matches"]] == ["01.5", "07.2"] and result["complete"]


def test_a_crash_loop_gives_each_run_once(lab):
    def waiting():
        status = lab.statuses()["loop"]
        return status["restartCount"] and "waiting" in status["state"] and status["restartCount"]

    def seen_while_waiting():
        lab.send("label", "--overwrite", "pod/loop", f"nudge={time.time()}")  # so the kubelet looks again
        restarts, result = waiting(), tools_for(lab)("log_search", file=lab.selector("loop"))
        return restarts and restarts == waiting() and result

    result = eventually(seen_while_waiting)
    assert (
        len(texts := output(result["matches"])) == 2
        and texts[1] == "Container app failed (Error), exit code 3"
    )
    assert (result["complete"], reasons(result)) == (False, {"loop": Trouble.EARLIER_RUNS})


def test_the_kubelets_excuse_is_no_line_of_the_log(lab):
    """It comes with a status of 200, whether the run's file or its container was removed."""
    with pytest.raises(copies.Removed):
        copies.Block.of([b"unable to retrieve container logs for containerd://4f2a"])
    eventually(lambda: lab.statuses()["retried"]["restartCount"] and "retried" in lab.running())
    eventually(lambda: "second" in lab.send("logs", "retried"))
    lab.log("retried").unlink()
    assert "0.log" in lab.send("logs", "retried", "--previous")
    result = tools_for(lab)("log_search", file=lab.selector("retried"))
    assert output(result["matches"]) == ["Container app failed (Error), exit code 1", "second"]
    assert (result["complete"], reasons(result)) == (False, {"retried": Trouble.EARLIER_RUNS})


def test_a_restart_between_the_listing_and_the_reading(lab, monkeypatch):
    def restart():
        lab.cue("racing")
        eventually(lambda: lab.statuses()["racing"]["restartCount"] and "racing" in lab.running())
        eventually(lambda: "run 1" in lab.send("logs", "racing"))

    before_a_log_is_read(monkeypatch, restart)
    result = tools_for(lab)("log_search", file=lab.selector("racing"))
    assert output(result["matches"]) == ["run 0", "Container app failed (Error), exit code 1", "run 1"]
    assert result["complete"]


class Follower:
    def __init__(self, tools, file):
        self._tools, self._file = tools, file
        self.results = [tools("log_tail", file=file)]

    def poll(self):
        self.results.append(self._tools("log_tail", file=self._file, cursor=self.results[-1]["cursor"]))
        return self.results[-1]

    @property
    def texts(self):
        return [match["text"] for result in self.results for match in result["matches"]]

    @property
    def lines(self):
        return output(chain.from_iterable(result["matches"] for result in self.results))


def test_a_tail_follows_restarts_and_new_pods(lab):
    tail = Follower(tools_for(lab), lab.selector("api"))
    (first,) = (name for name in lab.running() if name.startswith("api-"))
    lab.cue("api")
    lab_lines = ["run 0", "bye", "Container app failed (Error), exit code 1", "again"]
    eventually(lambda: tail.poll() and "again" in tail.lines)
    lab.send("scale", "deployment/api", "--replicas=2")
    eventually(lambda: tail.poll() and tail.lines.count("again") == 2)
    assert tail.poll() and tail.lines == [*lab_lines, "again"]
    assert not any("gap" in result for result in tail.results)

    lab.send("delete", "pod", first, "--wait=false")
    assert tail.poll()["gap"] and "gap" not in tail.poll()


def test_what_was_rotated_away_is_said_for_a_window_that_reaches_it(lab, monkeypatch):
    monkeypatch.setattr(streams, "PROMPT", 2 * 10**6)
    file, log = lab.selector("rotated"), lab.log("rotated")
    tail = Follower(tools := tools_for(lab), file)
    with log.open("a") as filled:
        filled.write(f"{datetime.now(UTC):%FT%T.%fZ} stdout F {'x' * 1000}\n" * 11_000)
    eventually(lambda: list(log.parent.glob("0.log.*")) and log.exists() and time.monotonic() > lab.began + 3)
    lab.cue("rotated")
    eventually(lambda: "after" in log.read_text())
    assert tail.poll()["gap"] and tail.lines == ["first", "after"] and tail.poll()["complete"]

    result = tools("log_search", file=file, text="first")
    assert (result["matches"], result["complete"], reasons(result)) == (
        [],
        False,
        {"rotated": Trouble.ROTATED},
    )
    (after,) = tools.everything(file=file, text="after")
    later = (datetime.fromisoformat(after["time"]) + timedelta(milliseconds=1)).isoformat()
    assert tools("log_summary", file=file, since=later)["complete"]


def test_a_pod_that_vanishes_during_a_call_leaves_its_events(lab, monkeypatch):
    eventually(lambda: "Started" in lab.send("get", "events", "--field-selector=involvedObject.name=doomed"))
    before_a_log_is_read(monkeypatch, lambda: lab.send("delete", "pod", "doomed"))
    for _ in ("during the call", "before it"):
        result = tools_for(lab)("log_search", file=lab.selector("doomed"))
        assert (result["complete"], reasons(result)) == (False, {"doomed": Trouble.DELETED})
        assert not output(result["matches"])
        assert "Event Started: Started container app" in [each["text"] for each in result["matches"]]


def test_an_event_that_repeats_is_told_at_its_first_and_latest_time(lab, monkeypatch):
    def event(count, last):
        about = {"kind": "Pod", "namespace": lab.name, "name": "probed-7d9f8b6c5-x2x4k", "uid": "a-b"}
        said = {"type": "Warning", "reason": "Unhealthy", "message": "GET /?token=s3cr3tT0ken99 failed"}
        times = {"count": count, "firstTimestamp": stamp(0), "lastTimestamp": stamp(last)}
        return (
            {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "probe"}, "involvedObject": about}
            | said
            | times
        )

    lab.apply(event(5, 60))
    tail = Follower(tools := tools_for(lab), file := lab.selector("probed"))
    lab.apply(event(9, 90))
    assert tail.poll() and not tail.poll()["matches"]
    assert tail.texts == ["Event Unhealthy: GET /?token=*** failed"] * 3
    counts = tools("log_summary", file=file, group_by="count", level="warning")["matches"]
    assert {each["key"]: each["first_time"][11:19] for each in counts} == {"1": "12:00:00", "9": "12:01:30"}

    monkeypatch.setattr(streams, "EVENTS_KEPT", 0)
    result = tools("log_search", file=lab.selector("many"))
    assert (result["complete"], reasons(result)) == (True, {"*": streams.Expiry.EVENTS})


def _records(chance, many):
    """With traces, lines that share their time, and stretches with no header."""
    for number in range(many):
        rare = "needle" if chance.random() < 0.004 else "plain"
        login = " user=ann password=opensesame" * (number % 97 == 5)
        frames = [f"\tat shop.Cart.add{n}(Cart.java:{n})" for n in range(chance.choice([3, 90]))]
        if number % 400 > 250:
            yield [f"working on {rare} item {number}"]
        elif chance.random() < 0.02:
            frames.insert(
                chance.randrange(len(frames)), f"\tat shop.{chance.choice(['Needle', 'Hay'])}.run(A.java:1)"
            )
            yield [f"{stamp(number)} ERROR job {number}", "java.lang.IllegalStateException: no", *frames]
        else:
            yield [f"{stamp(number)} INFO {rare.replace('ee', 'e' + chr(27) + '[1me')} job {number}{login}"]


@pytest.fixture(scope="module")
def written(staged):
    """The records of two pods, in the order of their times."""
    chance, records = random.Random(5), []
    for side, name in enumerate(("written-1", "written-2")):
        own = [(n // 3 * 0.25 + side * 0.125, lines) for n, lines in enumerate(_records(chance, 900))]
        staged.write(name, ((at, line) for at, lines in own for line in lines))
        records += own
    return [
        (at, "\n".join(lines).replace("\x1b[1m", "")) for at, lines in sorted(records, key=lambda x: x[0])
    ]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(copies, "BLOCK_BYTES", 1000)  # which is also where limitBytes cuts a line
    monkeypatch.setattr(kubectl, "_CHUNK_BYTES", 700)
    monkeypatch.setattr(feed, "_STEPS", 7)


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("seed", range(3))
def test_windows_pages_and_skipped_blocks_change_no_record(lab, written, small_blocks, order, seed):
    chance, file = random.Random(seed), lab.selector("written-*")
    since, until = (chance.uniform(10, 30), chance.uniform(50, 70)) if seed else (0, 100)
    since, until = round(since, 3), round(until, 3)
    asked = {"file": file, "since": stamp(since), "until": stamp(until), "order": order}
    inside = [(at, text) for at, text in written if since <= at < until][:: -1 if order == "newest" else 1]
    whole = tools_for(lab).everything(**asked, limit=700)
    assert [each["text"][:60] for each in whole] == [
        text.replace("opensesame", "***")[:60] for _, text in inside
    ]
    found = tools_for(lab).everything(**asked, text="needle", limit=chance.randint(2, 9))
    expected = [each for each, (_, text) in zip(whole, inside, strict=True) if "needle" in text.lower()]
    assert (
        [(x["time"], x["text"][:60]) for x in found] == [(x["time"], x["text"][:60]) for x in expected] != []
    )


def test_a_search_passes_over_blocks_and_its_context_does_not(lab, written, small_blocks, monkeypatch):
    verdicts, needs = [], reading.Sieve.needs
    monkeypatch.setattr(reading.Sieve, "needs", lambda *given: verdicts.append(needs(*given)) or verdicts[-1])
    asked = {"file": lab.selector("written-1"), "text": "INFO needle job|no such words", "regex": True}
    skipping = tools_for(lab).everything(**asked, context=40, until=stamp(100))
    assert skipping and verdicts.count(False) > len(verdicts) / 2
    monkeypatch.setattr(reading.Sieve, "needs", lambda *_: True)
    assert tools_for(lab).everything(**asked, context=40, until=stamp(100)) == skipping


@pytest.mark.parametrize("tool", ["log_search", "log_summary", "log_tail"])
def test_a_right_guess_at_a_secret_gets_the_same_result_as_a_wrong_one(lab, written, small_blocks, tool):
    tools = tools_for(lab)
    asked = {"file": lab.selector("written-*"), "regex": True, "since": stamp(9), "until": stamp(70)}
    asked |= {"lines" if tool == "log_tail" else "limit": 2}
    for text, where in (("{}", ""), ("{}|needle", ""), ("{}", "user=bob")):
        right, wrong = (
            [
                page | {"cursor": None}
                for page in tools.pages(tool, text=text.format(guess), where=where, **asked)
            ]
            for guess in ("opensesame", "emasesnepo")
        )
        assert right == wrong


def test_a_tail_has_more_than_ten_lines_and_later_calls_fetch_only_what_is_new(lab, small_blocks, requests):
    def grow(first, last):
        lab.write("growing", ((n // 7, f"INFO line {n}") for n in range(first, last)))

    grow(0, 1200)
    tools, asked = tools_for(lab), {"file": lab.selector("growing"), "text": "line", "lines": 1000}
    result = tools("log_tail", **asked)
    assert output(result["matches"]) == [f"INFO line {n}" for n in range(200, 1200)]
    for first, last in ((1200, 1202), (1202, 2000), (2000, 2000)):
        requests.clear(), grow(first, last)
        result = tools("log_tail", cursor=result["cursor"], **asked)
        assert (
            output(result["matches"]) == [f"INFO line {n}" for n in range(first, last)] and result["complete"]
        )
        assert all("sinceTime" in query for path, query in requests if path.endswith("/log"))
    with lab.log("growing").open("a") as log:
        for part, lines in (("P INFO half a", []), ("F  line", ["INFO half a line"])):
            print(stamp(400), "stdout", part, file=log, flush=True)
            result = tools("log_tail", cursor=result["cursor"], **asked)
            assert output(result["matches"]) == lines


def test_only_listed_and_offered_names_are_asked_for(lab, requests, monkeypatch):
    monkeypatch.setattr(pods, "_PAGE", 12)
    tools = tools_for(lab, "m*")
    for name in ("loop", "absent", "../secrets", "many/log?follow=true", "--all", "many;id"):
        with pytest.raises(NoSuchLog):
            tools("log_search", file=lab.selector(name))
    assert {each["file"] for each in tools.everything(file="k8s:*")} == {lab.selector("many")}
    assert {path.removeprefix(f"namespaces/{lab.name}/") for path, _ in requests} == {
        "pods",
        "events",
        "pods/many/log",
    }
    everywhere = Tools(kubernetes=KubernetesPolicy((f"{lab.name[:-1]}?/m*",)))
    assert [row["file"] for row in everywhere("log_list")["files"]] == [lab.selector("many")]
    assert lab.name not in Path(lab.usual, "calls").read_text()


def test_logs_are_read_side_by_side_and_a_bounded_number_at_once(lab, monkeypatch):
    open_now, counts, of = set(), [], copies.Copies.of

    def slowly(self, run, *rest):
        open_now.add(run.id), time.sleep(0.2), counts.append(len(open_now))
        try:
            return of(self, run, *rest)
        finally:
            open_now.discard(run.id)

    monkeypatch.setattr(copies.Copies, "of", slowly)
    tools_for(lab)("log_tail", file="k8s:*", lines=1)
    assert len(counts) > 8 >= max(counts) > 1
    monkeypatch.setattr(feed, "MOST_RUNS", 8)
    assert error_of(tools_for(lab)) == "k8s_too_many"


def _status_through(path, method, target):
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(path)
        connection.request(method, target)
        with connection.getresponse() as answer:
            return answer.status


def test_over_stdio_nothing_of_the_spec_shows_and_the_proxy_is_private_and_ends(lab):
    path, file = lab.path(), lab.selector("many")
    with served("--k8s", lab.name, command=SERVER, PATH=path) as server:
        listing = server("log_list", file=file)
        results = [listing, server("log_search", file=file, context=2), server("log_overview", file=file)]
        results += [server("log_summary", file=file, group_by=by) for by in listing["files"][0]["fields"]]
        results += [
            server.refusal("log_summary", file=file, group_by=by) for by in ("env", "annotations.note")
        ]
        assert not HIDDEN.find([results, server.wire.stderr_tail()]) and "hunter2" not in json.dumps(results)

        (own,) = re.findall(r"--unix-socket=(\S+)", Path(path, "calls").read_text())
        assert Path(own).parent.stat().st_mode & 0o777 == 0o700
        here = f"/api/v1/namespaces/{lab.name}"
        asked = [("GET", f"{here}/pods"), ("GET", f"{here}/secrets"), ("POST", f"{here}/pods")]
        assert [_status_through(own, *each) for each in asked] == [200, 403, 403]
        os.kill(server.wire.process.pid, signal.SIGKILL)
        eventually(lambda: not (Path(own).parent.exists() or _processes_with(own)))


def _processes_with(argument):
    def has_it(file):
        try:
            return argument.encode() in file.read_bytes()
        except OSError:
            return False

    return list(filter(has_it, Path("/proc").glob("[0-9]*/cmdline")))


def test_a_workloads_label_keeps_its_pods_lines_from_a_sink(lab, tmp_path):
    site = Site(tmp_path)
    policy = {
        "kubernetes": {"pods": [lab.name]},
        "labels": {lab.selector("shop-mail"): {"forbidden_sinks": ["shared_chat"]}},
    }
    with site.serving({"odd": site.odd()}, elicit=YES, **policy) as server:
        server("log_tail", file=lab.selector("many"))
        assert not server.wire.call("odd_post", {"text": "fine"}).failed
        server("log_tail", file=lab.selector("*mail-*"))
        assert refusal(server.wire.call("odd_post", {"text": "fine"})) == FORBIDDEN


@pytest.mark.parametrize("without", [None, "pods", "pods/log", "events"])
def test_the_smallest_role(lab, monkeypatch, without):
    role = yaml.safe_load(
        re.search(r"```yaml\n(.*?)```", (REPO / "docs/kubernetes.md").read_text(), re.DOTALL)[1]
    )
    about = {"metadata": {"name": (name := f"without-{without}".lower().replace("/", "-"))}}
    role |= about | {"rules": [rule for rule in role["rules"] if rule["resources"] != [without]]}
    account = {"kind": "ServiceAccount", "name": name, "namespace": lab.name}
    bound = {"kind": "RoleBinding", "subjects": [account], "roleRef": {"kind": "Role", "name": name}}
    lab.apply(
        role,
        {"apiVersion": "v1", "kind": "ServiceAccount"} | about,
        {"apiVersion": role["apiVersion"]} | about | bound,
    )
    monkeypatch.setenv("PATH", lab.path({"token": lab.send("create", "token", name).strip()}))
    tools = tools_for(lab)
    if without == "pods":
        assert error_of(tools) == "k8s_forbidden"
        return
    result = tools("log_search", file=lab.selector("many"))
    texts = [each["text"] for each in result["matches"]]
    assert ("zero" in texts, len(output(result["matches"])) < len(texts)) == (
        without != "pods/log",
        without != "events",
    )
    assert reasons(result) == {"pods/log": {"many": Trouble.NO_LOGS}, "events": {"*": Trouble.NO_EVENTS}}.get(
        without, {}
    )
    assert result["complete"] == (not without)
    if not without:
        wider = Tools(kubernetes=KubernetesPolicy((f"{lab.name}/many", "default/*")))(
            "log_search", file="k8s:*"
        )
        assert wider["matches"] == result["matches"] and reasons(wider) == {"*": Trouble.NO_PODS}


PLUGIN = {
    "apiVersion": "client.authentication.k8s.io/v1",
    "command": "/bin/false",
    "interactiveMode": "Never",
}


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"user": {"token": "expired"}}, "k8s_login"),
        ({"user": {"exec": PLUGIN}}, "k8s_login"),
        ({"server": "https://127.0.0.1:6444"}, "k8s_unreachable"),  # in the cluster's own network
        (None, "no_kubectl"),
    ],
)
def test_a_failure_is_named_and_the_next_call_tries_anew(lab, monkeypatch, tmp_path, fault, error):
    monkeypatch.setenv("PATH", lab.path(**fault) if fault else str(tmp_path))
    assert error_of(tools := tools_for(lab)) == error
    monkeypatch.setenv("PATH", lab.usual)
    assert "zero" in tools.texts(file=lab.selector("many"))


def test_the_policys_context_is_used(lab, tmp_path, capsys):
    assert error_of(tools_for(lab, context="--help")) == "k8s_settings"
    (policy := tmp_path / "policy.json").write_text(json.dumps({"kubernetes": {"context": "test"}}))
    flags = ["--policy", str(policy), "--k8s", f"{lab.name}/many"]
    assert main(["status", *flags]) == main(["search", "three", "k8s:*", *flags]) == 0
    printed = capsys.readouterr().out
    assert f"kubernetes {lab.name}/many; context: test" in printed and "many: three" in printed


@pytest.fixture(scope="module")
def deaf_port(staged):
    """In the cluster's network. It takes connections, and says nothing."""
    port = random.SystemRandom().randrange(20_000, 30_000)
    staged.apply(staged.pod("deaf", container(f"echo up; exec /bin/busybox nc -ll -p {port} -e sleep 60")))
    eventually(lambda: "deaf" in staged.running())
    return port


def test_a_cluster_that_hangs(lab, deaf_port, monkeypatch):
    monkeypatch.setenv("PATH", lab.path(server=f"https://127.0.0.1:{deaf_port}"))
    with monkeypatch.context() as patch:
        patch.setattr(remote, "LEAST_WAIT", 0)
        (hurried := tools_for(lab)).seconds = 0
        assert error_of(hurried) == "k8s_slow"
    monkeypatch.setattr(kubectl, "PATIENCE", 0.5)  # the command line's only limit
    assert error_of(tools_for(lab)) == "k8s_slow"


def test_a_node_that_hangs_costs_only_its_own_pods(lab, deaf_port, monkeypatch, requests):
    node = {"addresses": [{"type": "Hostname", "address": "localhost"}]}
    node["daemonEndpoints"] = {"kubeletEndpoint": {"Port": deaf_port}}
    pod = lab.pod("marooned", container(STAY), nodeName=lab.name)
    lab.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": lab.name}, "status": node}, pod)
    running = {"name": "app", "containerID": "containerd://1", "state": {"running": {"startedAt": stamp(0)}}}
    patch = json.dumps({"status": {"containerStatuses": [running]}})
    lab.send("patch", "pod/marooned", "--subresource=status", "--type=merge", "-p", patch)
    try:
        tools = tools_for(lab, "ma*")
        tools("log_search", file=lab.selector("many"))
        monkeypatch.setattr(copies, "NODE_PATIENCE", 0.5)
        for _ in range(2):
            result = tools("log_search", file="k8s:*")
            assert "zero" in output(result["matches"]) and reasons(result) == {
                "marooned": Trouble.SILENT_NODE
            }
        assert sum("marooned" in path for path, _ in requests) == 1
    finally:
        lab.send("delete", "pod/marooned", f"node/{lab.name}", "--wait=false")


def test_one_overview_names_a_crash_loop_an_oom_kill_and_two_bad_rollouts(lab):
    eventually(lambda: time.monotonic() > lab.began + 5)  # some calm to compare with
    # As if they had expired. A crash loop then loses its first run too, and its log seems to begin late.
    for name in filter(re.compile("shop-(pay|cache)").match, lab.get()):
        lab.forget_events(name)
    since, tools = f"{datetime.now(UTC):%FT%TZ}", tools_for(lab)
    tools.workspace.result_bytes = None
    lab.cue("fail")
    lab.send("set", "image", "deployment/shop-web", f"app={IMAGE}2")
    lab.send("set", "image", "deployment/shop-mail", f"app={IMAGE}absent")

    def is_backing_off():
        """All four, so that no run is about to be replaced."""
        events = lab.get("events").values()
        failing = {
            x["involvedObject"]["name"].rsplit("-", 2)[0]
            for x in events
            if x["reason"] in ("BackOff", "Failed")
        }
        return failing >= {"shop-pay", "shop-cache", "shop-web", "shop-mail"}

    eventually(is_backing_off)

    def crashes_in(file, **window):
        found = tools("log_overview", file=lab.selector(file), **window)["matches"]
        return {each["log"].partition("/shop-")[2]: each for each in found if each["finding"] == "crash"}

    for window in ({"since": since}, {}):
        crashes = crashes_in("shop-[pcw]*", **window)
        assert crashes.keys() == {"pay", "cache", "web"}, json.dumps(crashes)
        assert crashes["pay"]["key"].endswith(":: KeyError") and "OOMKilled" in crashes["cache"]["key"]
        web = crashes["web"]
        blamed = [
            web.get("restarted", {}).get("text"),
            *(f"{x['field']}={x['value']}" for x in web.get("explained_by", ())),
        ]
        assert web["key"] == "panic: unknown setting" and f"image={IMAGE}2" in blamed, json.dumps(web)
    mail = crashes_in("shop-mail", since=since)["mail"]
    assert "ErrImageNeverPull" in mail["key"] and f"{IMAGE}absent" in json.dumps(mail)
