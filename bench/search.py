"""log_search and log_tail beside ripgrep, tail and the cost of just reading the file."""

import json
import os
import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import stringzilla as sz
from isal import igzip

from bench.inputs import RARE, RARE_RU, REGEXES, Inputs
from bench.measure import COMMAND, Table, as_flags, beside, command_line, evict, median_of, run, server, timed
from notes_diag.query.needles import Needle
from notes_diag.records.lines import count_newlines
from notes_diag.sources.files.skip.hiding import may_hide


class Case(NamedTuple):
    name: str
    folder: Path
    texts: list[str]  # the first for a server's first call, the others for later ones
    arguments: dict[str, Any]
    peer: str  # a shell command, run in the folder; {} is the text
    cold: bool = False


def _of_rare_text(folder: Path) -> Iterator[Case]:
    yield Case("Literal, rare", folder, RARE, {"case_sensitive": True}, "rg -nF {} app.log")
    yield Case("Caseless, rare", folder, RARE, {}, "rg -niF {} app.log")
    yield Case("Regex", folder, REGEXES, {"regex": True}, "rg -ni {} app.log")


def cases(inputs: Inputs, size: int, huge: bool) -> Iterator[Case]:
    real, text = inputs.log("real", size), inputs.log("text", size)
    exact, regex = {"case_sensitive": True}, {"regex": True}
    yield from _of_rare_text(real)
    yield Case("Literal, tidy lines", text, RARE, exact, "rg -nF {} app.log")
    grown = inputs.appended(size)
    yield Case("Literal, appended log", grown, RARE, exact, "rg -nF {} app.log")
    yield Case("Caseless, appended log", grown, RARE, {}, "rg -niF {} app.log")
    yield Case("Regex, appended log", grown, REGEXES, regex, "rg -ni {} app.log")
    blind = [r"[a-z]{7} [a-z]{7} [a-z]{3} \d{4} [a-z]{2}\d", r"\d{3}-\d{2}-\d{4}\s"]
    yield Case("Regex with no literal", real, blind, regex | exact, "rg -n {} app.log")
    yield Case(
        "Regex, common literal", text, [r"took=\d{4}ms", r"status=[6-9]\d\d"], regex, "rg -ni {} app.log"
    )
    yield Case("One character, absent", text, ["#", "~", "%"], {}, "rg -niF {} app.log")
    yield Case("One character, common", text, ["e", "7", "s"], {}, "rg -niF -m20 {} app.log")
    yield Case("Very common", text, ["request", "status", "took"], {}, "rg -niF -m20 {} app.log")
    rejecting = "rg -niF {} app.log | rg -ivF req="
    yield Case("Common, exclude rejects all", text, ["info", "api"], {"exclude": "req="}, rejecting)
    rejecting = "rg -niF {} app.log | rg ' status=[6-9]'"
    yield Case("Common, where rejects all", text, ["request", "took"], {"where": "status>=600"}, rejecting)
    newest = {"order": "newest"}
    yield Case("Newest first, rare", real, RARE, newest, "rg -niF {} app.log | tac")
    yield Case("Newest first, common", text, ["reset", "slow"], newest, "rg -niF {} app.log | tail -20 | tac")
    for kind in ("json", "access", "traces"):
        yield Case(f"Caseless, {kind}", inputs.log(kind, size), RARE, {}, "rg -niF {} app.log")
    for kind in ("docker", "cri"):
        yield Case(f"Literal, {kind}", inputs.log(kind, size), RARE, exact, "rg -nF {} app.log")
        yield Case(f"Caseless, {kind}", inputs.log(kind, size), RARE, {}, "rg -niF {} app.log")
    cyrillic = inputs.log("cyrillic", size)
    yield Case("Literal, Cyrillic", cyrillic, RARE_RU, exact, "rg -nF {} app.log")
    yield Case("Caseless, Cyrillic", cyrillic, RARE_RU, {}, "rg -niF {} app.log")
    for files in (1, 8):
        yield Case(f"gzip, {files} file(s)", inputs.gzipped(size // 4, files), RARE, {}, "rg -zniFI {} .")
    yield Case("5,000 files of 10 KB", inputs.small_files(5000), RARE, {}, "rg -niFI {} .")
    yield Case("10 KB", inputs.log("text", 10_000), RARE, {}, "rg -niF {} app.log")
    yield Case("Cold page cache", real, RARE[:2], {}, "rg -niF {} app.log", cold=True)
    if huge:
        yield Case("Ten times the size", inputs.log("real", 10 * size), RARE, {}, "rg -niF {} app.log")


def _same(result: dict[str, Any], output: str) -> bool:
    """The same lines, by number and text. A container's line is compared with what is inside its envelope."""
    ours = sorted((match["line"], match["text"], match.get("decoded")) for match in result["matches"])
    theirs = sorted(
        (int(number), text) for number, _, text in (x.partition(":") for x in output.splitlines())
    )
    return len(ours) == len(theirs) and all(
        line == number and (text in stored if decoded else text == stored)
        for (line, text, decoded), (number, stored) in zip(ours, theirs, strict=True)
    )


def _measure(case: Case, table: Table, runs: int, cache: Path | None = None) -> None:
    def prepared(action):
        return (case.cold and evict(case.folder)) or action()

    def peer(text: str) -> tuple[float, str]:
        command = case.peer.format(shlex.quote(text))
        words = ["sh", "-c", command] if " | " in command else shlex.split(command)
        return median_of(runs, lambda: prepared(lambda: run(words, case.folder)))

    peer(case.texts[0])  # and the file is in the page cache
    peers = [peer(text) for text in case.texts]
    calls, equal, memory = [], True, 0.0
    for _ in range(runs):
        with server(case.folder, cache) as served:
            asked = [case.arguments | {"text": text} for text in case.texts]
            answers = [prepared(lambda each=each: served.call("log_search", each)) for each in asked]
            equal &= all(_same(ours, theirs) for (_, ours), (_, theirs) in zip(answers, peers, strict=True))
            calls.append([ms for ms, _ in answers])
            memory = max(memory, served.megabytes())
    first, *later = (sorted(column)[runs // 2] for column in zip(*calls, strict=True))
    words = ["search", "--json", "--logs", str(case.folder), *as_flags(asked[0])]
    line, output = median_of(runs, lambda: prepared(lambda: command_line(*words, cache=cache)))
    equal &= _same(json.loads(output), peers[0][1])
    later_peers = sum(ms for ms, _ in peers[1:]) / len(later)
    cells = (
        beside(first, peers[0][0]),
        beside(sum(later) / len(later), later_peers),
        beside(line, peers[0][0]),
    )
    table.row(case.name, peers[0][0], *cells, memory, equal=equal)


def _bare_loop(path: Path, passes: int) -> float:
    """Two processes, with no server, that read the file and make the first of a literal search's passes."""
    text, size = RARE[0].encode(), 1 << 18
    steps = [lambda data: sz.find(data, text), count_newlines, partial(may_hide, (Needle(text, False),))]

    def half(first: int) -> None:
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[-first]])
        with path.open("rb") as file:
            for at in range(first * size, path.stat().st_size, 2 * size):
                data = os.pread(file.fileno(), size, at)
                for step in steps[:passes]:
                    step(data)

    halves = [get_context("fork").Process(target=half, args=(first,)) for first in (0, 1)]
    return timed(lambda: [[each.start() for each in halves], [each.join() for each in halves]])[0]


def _bare_inflating(path: Path) -> None:
    with igzip.open(path) as file:
        while file.read(1 << 18):
            pass


def searches(inputs: Inputs, size: int, runs: int, only: str, huge: bool) -> None:
    table = Table("Search, ms", "ripgrep", "First call", "Later calls", "Command line", "Peak MB")
    for case in cases(inputs, size, huge):
        if only.lower() in case.name.lower():
            _measure(case, table, runs)
    path = inputs.log("real", size) / "app.log"
    floors = [round(min(_bare_loop(path, passes) for _ in range(3))) for passes in range(4)]
    print("\nA bare loop, ms: read {}, and find {}, count lines {}, rule out hiding {}".format(*floors))
    (packed,) = inputs.gzipped(size // 4, 1).glob("*.gz")
    inflating, _ = median_of(runs, lambda: timed(partial(_bare_inflating, packed)))
    print(f"Only decompressing the one gzip file: {inflating:.0f}")


def indexed(inputs: Inputs, size: int, runs: int, only: str) -> None:
    """The same searches once `notes-diag index` has run, each on a new server."""
    table = Table("Indexed search, ms", "ripgrep", "First call", "Later calls", "Command line", "Peak MB")
    with tempfile.TemporaryDirectory() as cache:
        command_line("index", "--logs", str(inputs.log("real", size)), cache=Path(cache))
        for case in _of_rare_text(inputs.log("real", size)):
            if only.lower() in case.name.lower():
                _measure(case, table, runs, Path(cache))


def paging(inputs: Inputs, size: int, runs: int) -> None:
    table = Table("Tail, list and paging, ms", "Peer", "Peer's time", "MCP", "Command line")
    for name, folder in (("10 KB", inputs.log("text", 10_000)), ("the large log", inputs.log("text", size))):
        with server(folder) as served:
            for command, tool, arguments, peer in (
                ("tail", "log_tail", {"lines": 50}, ["tail", "-50", "app.log"]),
                ("list", "log_list", {}, ["ls", "-lS"]),
            ):
                ms, result = median_of(25, lambda t=tool, a=arguments: served.call(t, a))
                theirs, output = median_of(runs, lambda peer=peer, folder=folder: run(peer, folder))
                words = [*COMMAND, command, "--logs", str(folder)]
                line, _ = median_of(runs, lambda words=words: run(words))
                texts = [match["text"] for match in result.get("matches", ())]
                equal = texts == output.splitlines() if texts else str(result["total_bytes"]) in output
                table.row(f"{tool} of {name}", peer[0], theirs, beside(ms, theirs), line, equal=equal)
    with server(folder) as served:
        arguments = {"text": "reset", "limit": 20}
        for _ in range(100):
            ms, result = served.call("log_search", arguments)
            arguments["cursor"] = result["cursor"]
        peer = ["sh", "-c", "rg -ni -m2000 reset app.log | tail -20"]
        theirs, output = median_of(runs, lambda: run(peer, folder))
        table.row("The 100th page", "rg", theirs, beside(ms, theirs), "", equal=_same(result, output))
