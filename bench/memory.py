"""Inputs that are hard on memory or time, with the server and its workers in a cgroup capped at 300 MB."""

import gzip
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from bench.inputs import FIRST_DAY, MIB, Inputs
from bench.measure import Table, server

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LIMIT = 300_000_000


@contextmanager
def _cap() -> Iterator[list[str]]:
    """Yields the wrapper that starts a command under the cap. The kernel kills what passes it."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    old = "memory" in own  # version 1
    # Below this process's own group, so that whatever limits that has still apply.
    parent = f"memory{own['memory']}" if old else f".{own['']}"
    group = Path("/sys/fs/cgroup", parent, f"notes-diag-bench-{os.getpid()}")
    try:
        group.mkdir()
        (group / ("memory.limit_in_bytes" if old else "memory.max")).write_text(str(LIMIT))
    except OSError as error:
        raise SystemExit(f"The memory part must make a memory cgroup: {error.strerror}") from None
    try:
        yield ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]
        events = (group / ("memory.oom_control" if old else "memory.events")).read_text()
        Table.wrong += "oom_kill 0" not in events.splitlines()
    finally:
        while (group / "cgroup.procs").read_text():
            time.sleep(0.05)
        group.rmdir()


def _small_files(folder: Path) -> None:
    for number in range(100_000):
        (folder / f"host{number % 100}").mkdir(exist_ok=True)
        lines = (f"2026-03-01T10:{n:02}:00Z INFO job {number} step {n} done\n" for n in range(5))
        (folder / f"host{number % 100}" / f"job{number}.log").write_text("".join(lines))


def _clients(folder: Path) -> None:
    with (folder / "app.log").open("w") as file:
        for hour in (10, 11):
            file.writelines(
                f"2026-03-01T{hour}:00:00Z INFO client=c{n * 7919 % 200_000} id={hour}{n:x} took={n % 97}ms\n"
                for n in range(1_000_000)
            )


def _cases(inputs: Inputs) -> Iterator[tuple[str, Path, list[tuple[str, dict]]]]:
    def long_windows(folder: Path) -> None:
        data = (inputs.log("text", 256 * MIB) / "app.log").read_bytes()
        options = zstd.CompressionParameter
        packed = zstd.compress(
            data, options={options.window_log: 27, options.enable_long_distance_matching: 1}
        )
        for name in "abc":
            (folder / f"{name}.log.zst").write_bytes(packed)

    def one(name: str, data: bytes):
        return lambda folder: (folder / name).write_bytes(
            gzip.compress(data, 1) if name.endswith("gz") else data
        )

    usual = [
        ("search", {"text": "absent"}),
        ("search", {"level": "info"}),
        ("summary", {}),
        ("tail", {}),
        ("list", {}),
    ]
    yield "100,000 small files", inputs.made("many-files", _small_files), usual
    yield "Three `zstd --long` archives", inputs.made("long-windows", long_windows), usual
    hours = {"since": "2026-03-01T11:00Z", "baseline_since": "2026-03-01T10:00Z"}
    large = [{"group_by": key} | more for key in ("id", "client", "client,took") for more in ({}, hours)]
    large.append({"group_by": "client", "stats": "took", "sort": "p95"})
    yield (
        "Seven summaries of 200,000 to 2 million groups",
        inputs.made("clients", _clients),
        [("summary", x) for x in large],
    )
    last = FIRST_DAY + timedelta(29)
    windows = [{"since": f"{last}T23:00Z"}, {}, {"since": f"{last - timedelta(2)}"}]
    yield (
        "Three overviews of a month",
        inputs.month("real", 2048 * MIB)[0],
        [("overview", x) for x in windows],
    )
    yield "40 million blank lines", inputs.made("blank", one("app.log", b"\n" * 40_000_000)), usual
    slow = [("search", {"text": r"(?:[a-z]{1,100}){1,100}\d{9}", "regex": True})]
    yield "A slow regex on a line of 1 MB", inputs.made("letters", one("app.log", b"a" * 10**6 + b"\n")), slow


def memory(inputs: Inputs, only: str) -> None:
    table = Table("Under a cap of 300 MB", "Calls", "Longest, s", "Sum of peaks, MB")
    for name, folder, calls in _cases(inputs):
        if only.lower() in name.lower():
            with _cap() as wrapper, server(folder, before=wrapper) as served:
                longest = max(served.call(f"log_{tool}", arguments)[0] for tool, arguments in calls)
                table.row(name, len(calls), longest / 1000, served.megabytes(), equal=longest < 21_000)
