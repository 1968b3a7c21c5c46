"""A search in a bundle, beside unpacking it into ripgrep."""

import json
import shlex
import subprocess
import tempfile
from pathlib import Path

from bench.inputs import RARE, Inputs
from bench.measure import Table, beside, command_line, median_of, run, server

# The bundle's name, how many members share the text, and the commands that pack it and print it.
BUNDLES = (
    ("one.tar.gz", 1, "tar czf", "tar xzOf"),
    ("100.tar.gz", 100, "tar czf", "tar xzOf"),
    ("20000.tar.gz", 20_000, "tar czf", "tar xzOf"),
    ("100.zip", 100, "zip -qr", "unzip -p"),
)


def _bundle(inputs: Inputs, size: int, name: str, members: int, pack: str) -> Path:
    def write(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as loose, (inputs.log("real", size) / "app.log").open("rb") as log:
            for number in range(members):
                path = Path(loose, f"var/log/host{number // 50}/job{number}x.log")
                path.parent.mkdir(parents=True, exist_ok=True)
                is_last = number == members - 1
                path.write_bytes(log.read(-1 if is_last else size // members) + log.readline())
            subprocess.run([*pack.split(), folder / name, "var"], cwd=loose, check=True)

    return inputs.made(f"bundle-{size}-{name}", write)


def _texts(result: dict) -> list[str]:
    return sorted(match["text"] for match in result["matches"])


def _search(table: Table, folder: Path, name: str, unpack: str, runs: int) -> None:
    texts = RARE[:2]
    peers = [
        median_of(runs, lambda x=x: run(["sh", "-c", f"{unpack} {name} | rg -iF {shlex.quote(x)}"], folder))
        for x in texts
    ]
    calls, equal, memory = [], True, 0.0
    for _ in range(runs):
        with server(folder) as served:
            answers = [served.call("log_search", {"text": text}) for text in texts]
            memory = max(memory, served.megabytes())
        calls.append([ms for ms, _ in answers])
        for (_, ours), (_, theirs) in zip(answers, peers, strict=True):
            equal &= ours["complete"] and _texts(ours) == sorted(theirs.splitlines())
    first, later = (sorted(column)[runs // 2] for column in zip(*calls, strict=True))
    line, output = median_of(runs, lambda: command_line("search", "--json", texts[0], str(folder / name)))
    equal &= _texts(json.loads(output)) == sorted(peers[0][1].splitlines())
    cells = beside(first, peers[0][0]), beside(later, peers[1][0]), beside(line, peers[0][0])
    table.row(name, peers[0][0], *cells, memory, equal=equal)


def _paging(folder: Path) -> None:
    """Through the matches in ten seconds of each day, which lie all along the bundle."""
    table = Table("Paging, ms a page", "Pages", "The first", *(f"Quarter {n}" for n in range(1, 5)))
    for order in ("oldest", "newest"):
        with server(folder) as served:
            arguments, times = {"text": "T12:00:0", "limit": 20, "order": order}, []
            while True:
                ms, result = served.call("log_search", arguments)
                times.append(ms)
                if not (cursor := result.get("cursor")):
                    break
                arguments["cursor"] = cursor
        first, *rest = times
        quarters = [rest[n * len(rest) // 4 : (n + 1) * len(rest) // 4] for n in range(4)]
        means = (sum(each) / max(len(each), 1) for each in quarters)
        table.row(f"{order.title()} first", len(times), first, *means, equal=result["complete"])


def bundles(inputs: Inputs, size: int, runs: int, only: str) -> None:
    table = Table(
        "Bundles, ms", "Unpacked into ripgrep", "First call", "Next call", "Command line", "Peak MB"
    )
    for name, members, pack, unpack in BUNDLES:
        if only in name:
            _search(table, _bundle(inputs, size, name, members, pack), name, unpack, runs)
    if only in "paging":
        _paging(_bundle(inputs, size, *BUNDLES[0][:3]))
