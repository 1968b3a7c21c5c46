"""This code beside another checkout of it, call for call and in turn, each with an empty index."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median

from bench.inputs import DAY_BYTES, FIRST_DAY, Inputs
from bench.measure import Table, as_flags, command_line, run, server
from bench.search import cases
from bench.summary import COUNTS


def _rows(inputs: Inputs, size: int) -> Iterator[tuple[str, Path, str, list[dict]]]:
    for case in cases(inputs, size, huge=False):
        if not case.cold:
            yield case.name, case.folder, "search", [case.arguments | {"text": text} for text in case.texts]
    for name, (kind, field, _, _) in COUNTS.items():
        yield name, inputs.log(kind, size), "summary", [{"group_by": field}] * 2
    for kind in ("real", "text", "access", "traces", "cyrillic"):
        yield f"Patterns, {kind}", inputs.log(kind, size), "summary", [{}] * 2
    day = FIRST_DAY + timedelta(size // DAY_BYTES // 2)
    windows = [
        {"since": f"{day}T{hour}:00Z", "until": f"{day}T{hour}:10Z", "level": "error"} for hour in (14, 15)
    ]
    yield "Errors in ten minutes", inputs.log("real", size), "summary", windows
    for tool in ("tail", "list", "summary"):
        yield f"log_{tool} of 10 KB", inputs.log("text", 10_000), tool, [{}] * 20


def _found(result: dict) -> object:
    """What two versions must agree on. They may word, mask and group the records differently."""
    return result.get("total") or [match.get("line") for match in result.get("matches", ())[-20:]]


def versus(inputs: Inputs, size: int, runs: int, only: str, other: Path) -> None:
    table = Table("Ours / theirs, ms", "First call", "Later calls", "Command line")
    for name, folder, tool, asked in _rows(inputs, size):
        if only.lower() not in name.lower():
            continue
        times: dict[Path | None, list[list[float]]] = {None: [], other: []}
        found = {}
        run(["rg", "-c", "^", str(folder)])  # or whichever goes first would pay for the disk
        for checkout in [*times] * runs:
            with server(folder, checkout=checkout) as served:
                calls = [served.call(f"log_{tool}", each) for each in asked]
            first, *later = (ms for ms, _ in calls)
            found[checkout] = [_found(result) for _, result in calls]
            line, _ = command_line(
                tool, "--json", "--logs", str(folder), *as_flags(asked[0]), checkout=checkout
            )
            times[checkout].append([first, median(later), line])
        ours, theirs = (map(median, zip(*each, strict=True)) for each in times.values())
        cells = (f"{a:,.1f} / {b:,.1f} ({a / b - 1:+.0%})" for a, b in zip(ours, theirs, strict=True))
        table.row(name, *cells, equal=found[None] == found[other])
