"""A month of daily archives beside `rg -z -c` over the same folder, with the index and without."""

import json
import tempfile
from datetime import timedelta
from pathlib import Path

from bench.inputs import FIRST_DAY, Inputs
from bench.measure import Table, as_flags, beside, command_line, median_of, run, server


def _count(folder: Path, *pattern: str) -> tuple[float, int]:
    ms, output = run(["rg", "-z", "-c", "--no-filename", *pattern, "."], folder)
    return ms, sum(map(int, output.split()))


def _total(result: dict) -> int:
    if "total" in result:
        return result["total"]
    return sum(row["records"] for row in result["files"]) if "files" in result else len(result["matches"])


def _month(name: str, folder: Path, rare: list[str], days: int, runs: int) -> None:
    last = FIRST_DAY + timedelta(days - 1)
    hour = {"since": f"{last}T23:00Z"}
    # Each question's tool, its arguments for each run, and the pattern with which ripgrep counts the same.
    questions = {
        "A rare id": ("search", [{"text": each} for each in rare], ["-F", rare[0]]),
        "The last hour's errors": ("summary", [hour | {"level": "error"}], [f"^{last}T23\\S+ ERROR"]),
        "The last hour's overview": ("overview", [hour], [f"^{last}T23"]),
        "Patterns of the month": ("summary", [{}], ["^"]),
        "Errors by day": ("summary", [{"level": "error", "group_by": "day"}], [r"^\S+ ERROR"]),
    }
    peer, _ = median_of(runs, lambda: _count(folder, "-F", rare[0]))
    table = Table(f"{name}, ms (`rg -z -c`: {peer:,.0f})", "No index", "MCP", "Command line", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch)
        built, _ = command_line("index", "--logs", str(folder), cache=cache)
        size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
        for question, (tool, asked, pattern) in questions.items():
            expected, calls, lines, memory = _count(folder, *pattern)[1], [], [], 0.0
            for arguments in (asked * runs)[:runs]:
                with server(folder, cache) as served:
                    calls.append(served.call(f"log_{tool}", arguments))
                    memory = max(memory, served.megabytes())
                ms, output = command_line(
                    tool, "--json", "--logs", str(folder), *as_flags(arguments), cache=cache
                )
                lines.append((ms, json.loads(output)))
            with server(folder) as served:
                bare, result = served.call(f"log_{tool}", asked[0])
                memory = max(memory, served.megabytes())
            finished = [result] if result["stop_reason"] != "time_budget" else []
            equal = all(_total(each) == expected for each in [*finished, *(x for _, x in calls + lines)])
            times = (beside(sorted(ms for ms, _ in each)[runs // 2], peer) for each in (calls, lines))
            table.row(
                question, beside(bare, peer) if finished else "out of time", *times, memory, equal=equal
            )
    print(f"\nBuilding: {built / 1000:.1f} s, or {built / peer:.1f} runs of ripgrep; {size / 2**20:.0f} MiB")


def month(inputs: Inputs, size: int, runs: int, huge: bool, only: str) -> None:
    for name, kind in (("real messages", "real"), ("50 patterns", "text"), ("1,200 patterns", "varied")):
        if only.lower() in name:
            _month(f"30 days, {name}", *inputs.month(kind, size), 30, runs)
    if huge:
        _month("300 days, real messages", *inputs.month("real", 10 * size, 300), 300, 1)
