"""The journal, Docker, Kubernetes and OpenSearch against the same work done directly: python -m bench.sources

Run `source .ci/services` first. A tool's time is a whole call in this process: look-ups, masking and the
result. For OpenSearch, "direct" is the searches that the call made, sent again by a bare client, with the
cluster's caches cleared before either. For the journal it is `journalctl -o json` over the same unit,
and for a container `podman logs --timestamps`. For pods, see `bench_pods`.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from unittest import mock

from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.journal import JournalPolicy
from notes_diag.sources.opensearch import OpenSearchPolicy
from tests.harness import Tools, served
from tests.sources.pods import VARIABLE, Namespace, container, eventually
from tests.sources.relay import answering, passing_to
from tests.sources.stores import (
    CLUSTER_VARIABLE,
    PODMAN_VARIABLE,
    PRIORITIES,
    Cluster,
    Journal,
    Podman,
    has_journal,
    stamp,
)

SHARDS, PODS = 4, 50
DAY = 86_400
RATIO, SLACK = 1.3, 0.020
WINDOW = {"since": stamp(DAY // 2), "until": stamp(DAY // 2 + 3600)}
CLUSTER_CASES = {
    "search: rare substring": ("log_search", {"text": "ointerExcep"}),
    "search: no match": ("log_search", {"text": "no such thing"}),
    "search: level, newest": ("log_search", {"level": "error", "order": "newest"}),
    "search: field, one hour": ("log_search", {"where": "status>=500", **WINDOW}),
    "count: by level": ("log_summary", {"group_by": "level"}),
    "count: 5xx by path": ("log_summary", {"group_by": "path", "where": "status>=500"}),
    "count: errors by hour": ("log_summary", {"group_by": "hour", "level": "error"}),
    "count: error patterns": ("log_summary", {"level": "error"}),
}
LINE_CASES = {
    "search: no match": ("log_search", {"text": "no such thing"}),
    "count: by level": ("log_summary", {"group_by": "level"}),
    "count: by field": ("log_summary", {"group_by": "status"}),
    "count: patterns": ("log_summary", {}),
}


def records(count: int) -> Iterator[tuple[float, str, str, dict[str, object]]]:
    chance = random.Random(1)
    for number in range(count):
        status = chance.choices([200, 404, 503], [94, 5, 1])[0]
        level = {200: "info", 404: "warning", 503: "error"}[status]
        path = f"/api/{chance.choice(['orders', 'users', 'carts', 'search'])}"
        message = f"request {chance.getrandbits(48):012x} to {path} took {chance.randrange(900)}ms"
        if number % (count // 5 or 1) == 7:
            level, message = "error", "java.lang.NullPointerException in checkout"
        yield number * DAY / count, level, message, {"status": status, "path": path}


def seconds_of(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def compare(
    label: str,
    ours: Callable[[], object],
    direct: Callable[[], object],
    runs: int,
    reset: Callable[[], object],
) -> None:
    """Taken in turns, so that a busy machine slows both alike."""
    times = [[(reset(), seconds_of(job))[1] for job in (ours, direct)] for _ in range(runs)]
    tool, bare = (statistics.median(column) for column in zip(*times, strict=True))
    slack = SLACK if label.startswith("opensearch") else 0
    verdict = "met" if tool <= max(bare * RATIO, bare + slack) else "MISSED"
    print(f"{label:<38}{tool * 1000:>10.0f}{bare * 1000:>11.0f}{tool / bare:>7.2f}  {verdict}", flush=True)


def call(tools: Tools, tool: str, file: str, arguments: dict[str, str]) -> None:
    tools.seconds = 3600
    result = tools(tool, file=file, **arguments)
    assert result["complete"] or result["stop_reason"] in ("limit", "size_budget"), result


def searches_of(cluster: Cluster, tool: str, arguments: dict[str, str]) -> list[dict[str, object]]:
    """The searches that fetch hits or buckets. Counts and the sample for secrets are the tool's overhead."""
    with answering(passing_to(cluster)) as (url, requests):
        tools = Tools(opensearch=OpenSearchPolicy(url, (cluster.prefix + "*",)))
        call(tools, tool, "opensearch:*", arguments)
    bodies = [json.loads(each.body) for each in requests if "/_search" in each.path]
    return [body for body in bodies if (body["size"] or "aggs" in body) and "terminate_after" not in body]


def bench_cluster(url: str, count: int, runs: int) -> None:
    from opensearchpy import OpenSearch

    cluster, client = Cluster(url), OpenSearch(url, timeout=600)
    index = cluster.prefix + "logs"
    documents = (
        {"@timestamp": stamp(seconds), "message": message, "log": {"level": level}, **fields}
        for seconds, level, message, fields in records(count)
    )
    try:
        cluster.create("logs", SHARDS, refresh_interval=-1)
        while batch := list(islice(documents, 5000)):
            cluster.write("logs", batch, refresh=False)
        cluster.send("POST", f"{index}/_forcemerge?max_num_segments=5")
        cluster.send("POST", f"{index}/_refresh")
        tools = Tools(opensearch=OpenSearchPolicy(url, (cluster.prefix + "*",)))
        for label, (tool, arguments) in CLUSTER_CASES.items():
            bodies = searches_of(cluster, tool, arguments)
            compare(
                f"opensearch {label}",
                lambda: call(tools, tool, "opensearch:*", arguments),  # noqa: B023
                lambda: [client.search(index=index, body=body) for body in bodies],  # noqa: B023
                runs * 5,
                lambda: cluster.send("POST", f"{index}/_cache/clear?request=true&query=true"),
            )
    finally:
        cluster.drop()


def bench_journal(count: int, runs: int) -> None:
    host = {"_SYSTEMD_UNIT": "app.service", "_HOSTNAME": "web-1", "_PID": 812, "_TRANSPORT": "journal"}
    with tempfile.TemporaryDirectory() as folder:
        Journal(Path(folder)).write(
            (seconds, host | {"MESSAGE": message, "PRIORITY": PRIORITIES[level], "STATUS": fields["status"]})
            for seconds, level, message, fields in records(count)
        )
        tools = Tools(journal=JournalPolicy(("app",), folder))
        tools.seconds = 3600
        assert tools("log_summary", file="journal:app", group_by="file")["total"] == count
        command = ["journalctl", "-D", folder, "-u", "app.service", "-o", "json"]
        for label, (tool, arguments) in LINE_CASES.items():
            compare(
                f"journal {label}",
                lambda: call(tools, tool, "journal:app", arguments),  # noqa: B023
                lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True),
                runs,
                lambda: None,
            )


def bench_docker(home: str, count: int, runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        podman = Podman(home, Path(folder))
        lines = (
            (seconds, f"{level.upper()} {message} status={fields['status']}")
            for seconds, level, message, fields in records(count)
        )
        podman.write("app", lines)
        tools = Tools(docker=DockerPolicy((podman.prefix + "*",)))
        command = ["podman", "logs", "--timestamps", podman.prefix + "app"]
        try:
            with mock.patch.dict(os.environ, podman.environment("podman")):
                for label, (tool, arguments) in LINE_CASES.items():
                    compare(
                        f"docker {label}",
                        lambda: call(tools, tool, "docker:*", arguments),  # noqa: B023
                        lambda: subprocess.run(
                            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
                        ),
                        runs,
                        lambda: None,
                    )
        finally:
            podman.drop()


def _cpu_seconds(*names: str) -> float:
    """Of all the processes with these names."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            ticks += sum(map(int, rest.split()[11:13])) * (name in names)
    return ticks / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> float:
    """Of a process and all below it, each at its own peak."""
    own = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    below = (each.read_text().split() for each in Path(f"/proc/{pid}/task").glob("*/children"))
    return int(own[1]) / 1024 + sum(_peak_megabytes(int(child)) for child in chain(*below))


def bench_pods(home: str, count: int, runs: int) -> None:
    """One rare text in 50 pods, against `kubectl logs -l ... --tail=-1 | rg`.

    "first" is a new server's first call, with the start of its kubectl, and "again" is its next one.
    "cluster" is the CPU time that the API server and the kubelet spent meanwhile, on the same cores.
    """
    with tempfile.TemporaryDirectory() as folder:
        namespace = Namespace(home, Path(folder))
        try:
            namespace.apply(namespace.deployment("web", PODS, container("exec sleep 99999")))
            pods = eventually(lambda: (found := namespace.running())[PODS - 1 :] and found, 300)
            lines = [(at, f"{stamp(at)} {level.upper()} {said}") for at, level, said, _ in records(count)]
            for number, pod in enumerate(pods):
                namespace.write(pod, lines[number::PODS])
            _compare_on_pods(namespace, sum("ointerExcep" in line for _, line in lines), runs)
        finally:
            namespace.drop()


def _compare_on_pods(namespace: Namespace, expected: int, runs: int) -> None:
    path, flags = namespace.path(), ["--k8s", f"{namespace.name}/*"]
    peer = f"{path}/kubectl logs -n {namespace.name} -l app=web --tail=-1 | rg -i ointerExcep"
    own = f"{path}/kubectl -n {namespace.name}"
    spread = f"{own} get pods -l app=web -o name | xargs -n1 -P8 {own} logs | rg -i ointerExcep"
    ours = [sys.executable, "-m", "notes_diag", "search", "ointerExcep", "k8s:*", *flags]
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def timed(label: str, job: Callable[[], Sized]) -> None:
        busy, started = _cpu_seconds("kubelet", "kube-apiserver"), time.perf_counter()
        assert len(job()) == expected, label
        times[label].append((time.perf_counter() - started, _cpu_seconds("kubelet", "kube-apiserver") - busy))

    def search() -> Sized:
        return server.everything(file="k8s:*", text="ointerExcep")

    for _ in range(runs):
        timed("kubectl logs | rg", lambda: subprocess.check_output(peer, shell=True).splitlines())
        timed("8 kubectls at once | rg", lambda: subprocess.check_output(spread, shell=True).splitlines())
        timed("command line", lambda: subprocess.check_output(ours, env={"PATH": path}).splitlines())
        with served(*flags, PATH=path) as server:
            timed("MCP, first", search)
            timed("MCP, again", search)
    with served(*flags, PATH=path) as server:
        search()
        server("log_overview", file="k8s:*", since=stamp(DAY - 600), until=stamp(DAY))
        memory = _peak_megabytes(server.wire.process.pid)
    print(f"{f'{PODS} pods':<38}{'ms':>10}{'cluster':>11}{'speed':>7}")
    medians = {label: list(map(statistics.median, zip(*own, strict=True))) for label, own in times.items()}
    for label, (wall, cluster) in medians.items():
        speed = medians["kubectl logs | rg"][0] / wall
        print(f"{label:<38}{wall * 1000:>10.0f}{cluster * 1000:>11.0f}{speed:>7.2f}")
    print(f"peak memory of a search and an overview, with kubectl: {memory:.0f} MB")


def main() -> None:
    url, home = os.environ.get(CLUSTER_VARIABLE, ""), os.environ.get(PODMAN_VARIABLE, "")
    cluster = os.environ.get(VARIABLE, "")
    benches = {
        "opensearch": (url, partial(bench_cluster, url)),
        "journal": (has_journal(), bench_journal),
        "docker": (home, partial(bench_docker, home)),
        "kubernetes": (cluster, partial(bench_pods, cluster)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of each case; five times that in a cluster")
    parser.add_argument("--only", choices=list(benches))
    args = parser.parse_args()
    chosen = [benches[name] for name in benches if args.only in (None, name)]
    if not all(service for service, _ in chosen):
        parser.error("a service is missing: run `source .ci/services` first")
    print(f"{args.records:,} records, {SHARDS} shards; medians. Target: {RATIO}x, or 20 ms more in a cluster")
    print(f"{'':<38}{'tool, ms':>10}{'direct, ms':>11}{'ratio':>7}")
    for _, bench in chosen:
        bench(args.records, args.runs)


if __name__ == "__main__":
    main()
