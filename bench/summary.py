"""log_summary and time windows beside awk, DuckDB, drain3, lnav and ripgrep."""

import json
import re
import shutil
import tempfile
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from bench.inputs import DAY_BYTES, FIRST_DAY, Inputs
from bench.measure import Table, as_flags, beside, command_line, median_of, run, server, timed

_AS_LINES = (
    "read_csv('{}', columns={{'line': 'VARCHAR'}}, delim='\x01', quote='', header=false, auto_detect=false)"
)
_TALLY = "END { for (key in n) print key, n[key] }"

# name: (kind of log, field, an awk program, a DuckDB expression)
COUNTS = {
    "Access log by status": ("access", "status", "{ n[$9]++ }", "split_part(line, ' ', 9)"),
    "Access log by client": ("access", "client", "{ n[$1]++ }", "split_part(line, ' ', 1)"),
    "key=value text by status": (
        "text",
        "status",
        '{ at = index($0, " status="); if (at) n[substr($0, at + 8, 3)]++ }',
        "nullif(regexp_extract(line, ' status=(\\d+)', 1), '')",
    ),
    "JSON lines by status": (
        "json",
        "status",
        """{ n[substr($0, index($0, "\\"status\\":") + 9, 3)]++ }""",
        "status",
    ),
    "Real messages by level": (
        "real",
        "level",
        '{ n[$2 == "WARN" ? "warning" : tolower($2)]++ }',
        "replace(lower(split_part(line, ' ', 2)), 'warn', 'warning')",
    ),
}


def _all_groups(served, arguments) -> tuple[float, dict[str, int]]:
    ms, page = served.call("log_summary", arguments)
    counts = {}
    while True:
        counts |= {group["key"]: group["count"] for group in page["matches"]}
        if "cursor" not in page:
            return ms, counts
        _, page = served.call("log_summary", arguments | {"cursor": page["cursor"], "limit": 1000})


def _duckdb(path: Path, kind: str, key: str) -> tuple[float, dict[str, int]]:
    import duckdb

    rows = f"read_ndjson('{path}', columns={{'status': 'INT'}})" if kind == "json" else _AS_LINES.format(path)
    with duckdb.connect() as database:
        ms, found = timed(
            lambda: database.sql(f"SELECT {key} AS k, count(*) FROM {rows} GROUP BY k").fetchall()
        )
    return ms, {str(key): count for key, count in found if key is not None}


def counts(inputs: Inputs, size: int, runs: int, only: str) -> None:
    table = Table(
        "Count by field, ms", "mawk", "DuckDB", "First pass", "Once asked for", "Command line", "Peak MB"
    )
    for name, (kind, field, program, expression) in COUNTS.items():
        if only.lower() not in name.lower():
            continue
        path = inputs.log(kind, size) / "app.log"
        awk, output = median_of(runs, lambda x=program, path=path: run(["mawk", f"{x} {_TALLY}", str(path)]))
        duck, expected = median_of(runs, lambda a=(path, kind, expression): _duckdb(*a))
        firsts, agains = [], []
        for _ in range(runs):
            with server(path.parent) as served:
                (first, found), (again, kept) = (_all_groups(served, {"group_by": field}) for _ in range(2))
                firsts, agains, memory = [*firsts, first], [*agains, again], served.megabytes()
        line, _ = command_line("summary", "--logs", str(path.parent), "--group-by", field)
        equal = found == kept == expected == {key: int(n) for key, n in map(str.split, output.splitlines())}
        ours = (beside(median(each), min(awk, duck)) for each in (firsts, agains))
        table.row(name, awk, duck, *ours, line, memory, equal=equal)
    if only.lower() in "stats":
        _stats(inputs.log("text", size) / "app.log", runs, table)


def _stats(path: Path, runs: int, table: Table) -> None:
    import duckdb

    took = "try_cast(regexp_extract(line, ' took=(\\d+)ms', 1) AS INT)"
    rows = f"SELECT {took} AS t FROM {_AS_LINES.format(path)}"
    query = f"SELECT count(t), sum(t), quantile_cont(t, 0.95) FROM ({rows})"
    duck, (count, total, p95) = median_of(runs, lambda: timed(lambda: duckdb.sql(query).fetchall()[0]))
    with server(path.parent) as served:
        calls = [served.call("log_summary", {"group_by": "level", "stats": "took"}) for _ in range(2)]
        memory = served.megabytes()
    stats = [result["stats"] for _, result in calls]
    equal = all((x["count"], x["sum"]) == (count, total) and abs(x["p95"] - p95) <= p95 / 100 for x in stats)
    table.row(
        "`stats` of key=value text", "", duck, *(beside(ms, duck) for ms, _ in calls), "", memory, equal=equal
    )


def _drain_rate(path: Path, lines: int = 50_000) -> float:
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    drain = TemplateMiner(config=TemplateMinerConfig())
    with path.open() as file:
        sample = list(islice(file, lines))
    return len(sample) / timed(lambda: [drain.add_log_message(line) for line in sample])[0]


def patterns(inputs: Inputs, size: int) -> None:
    table = Table("Patterns, thousand lines/s", "drain3", "MCP", "Ratio", "Groups", "Peak MB")
    for kind in ("real", "text", "access", "traces", "cyrillic", "varied", "docker", "cri"):
        folder = inputs.log(kind, size)
        lines = int(run(["wc", "-l", "app.log"], folder)[1].split()[0])
        with server(folder) as served:
            ms, result = served.call("log_summary", {})
            memory = served.megabytes()
        theirs, ours = _drain_rate(folder / "app.log"), result["scanned_lines"] / ms
        equal = result["scanned_lines"] == lines
        table.row(kind, theirs, ours, f"{ours / theirs:.0f}x", result["groups"], memory, equal=equal)


def small_logs(inputs: Inputs, runs: int) -> None:
    """Beside the same lines in one file, each on a new server."""
    table = Table("Many small logs, ms", "In one file", "In many", "Times as long", "Peak MB")
    hour = {"since": f"{FIRST_DAY}T11:00Z", "until": f"{FIRST_DAY}T12:00Z"}

    def call(folder: Path, tool: str, arguments: dict) -> tuple[float, tuple[dict, float]]:
        with server(folder) as served:
            ms, result = served.call(f"log_{tool}", arguments)
            return ms, (result, served.megabytes())

    for tool, files, arguments in (("overview", 2000, hour), ("summary", 20_000, {})):
        (one, (whole, _)), (many, (dealt, memory)) = (
            median_of(runs, partial(call, inputs.scattered(20 * files, each), tool, arguments))
            for each in (1, files)
        )
        name = f"{tool} of {files:,} logs of 20 lines"
        if "time_budget" in (whole["stop_reason"], dealt["stop_reason"]):
            table.row(name, one, many, "out of time", memory)
        else:
            equal = dealt["complete"] and whole.get("total") == dealt.get("total")
            table.row(name, one, many, many / one, memory, equal=equal)


def windows(inputs: Inputs, size: int, runs: int) -> None:
    table = Table("Errors in ten minutes, ms", "Peer", "Peer's time", "Ours")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as cache:
        path = Path(shutil.copy(inputs.log("real", size) / "app.log", scratch))
        day = FIRST_DAY + timedelta(size // DAY_BYTES // 2)

        def ask(hour: int) -> tuple[dict[str, object], float, int]:
            window = {"since": f"{day}T{hour}:00Z", "until": f"{day}T{hour}:10Z"}
            ms, output = median_of(runs, lambda: run(["rg", "-n", rf"^{day}T{hour}:0\S+ ERROR", str(path)]))
            return window | {"level": "error", "group_by": "level"}, ms, len(output.splitlines())

        with server(path.parent, Path(cache)) as served:
            for hour, name in enumerate(("First call", "Once the file has been seen", "After an append"), 14):
                if name == "After an append":
                    with path.open("ab") as file:
                        file.write((inputs.log("real", 10_000) / "app.log").read_bytes() * 100)
                arguments, theirs, expected = ask(hour)
                ms, result = served.call("log_summary", arguments)
                table.row(name, "rg -n", theirs, beside(ms, theirs), equal=result["total"] == expected)
        ms, output = command_line(
            "summary", "--json", "--logs", scratch, *as_flags(arguments), cache=Path(cache)
        )
        table.row(
            "Command line", "rg -n", theirs, beside(ms, theirs), equal=json.loads(output)["total"] == expected
        )

        first = {name: arguments[name] for name in ("since", "until")}
        theirs, output = median_of(runs, lambda: run(["rg", "-n", "-m20", rf"^{day}T16:0", str(path)]))
        command_line("index", "--logs", scratch, cache=Path(cache))
        with server(path.parent, Path(cache)) as served:
            ms, result = served.call("log_search", first | {"limit": 20})
        equal = [str(x["line"]) for x in result["matches"]] == re.findall(r"(?m)^\d+", output)
        table.row(
            "The first 20 records, on a new server", "rg -m 20", theirs, beside(ms, theirs), equal=equal
        )

        if shutil.which("lnav"):
            folder = inputs.log("access", DAY_BYTES)
            query = ";SELECT count(*) FROM access_log WHERE sc_status >= 500 AND log_time LIKE '% 14:0%'"
            theirs, output = run(
                ["env", f"HOME={scratch}", "TZ=UTC", "lnav", "-n", "-c", query, "app.log"], folder
            )
            window = {"since": f"{FIRST_DAY}T14:00Z", "until": f"{FIRST_DAY}T14:10Z", "level": "error"}
            with server(folder) as served:
                ms, result = served.call("log_summary", window)
            equal = str(result["total"]) == output.split()[-1]
            table.row("First call, 32 MiB access log", "lnav", theirs, beside(ms, theirs), equal=equal)
