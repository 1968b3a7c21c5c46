"""Every path of the scan agrees with the plain reference, with the index absent, partial, whole or stale."""

import gzip
import os
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from notes_diag.evaluate import selection
from notes_diag.query.coverage import COUNTS
from notes_diag.query.regexes import Regex
from notes_diag.query.work import Work
from notes_diag.records.frame import anchors, runs
from notes_diag.sources.files.index import entry, verifying
from notes_diag.sources.files.io import window
from notes_diag.sources.files.scan import indexing, piece, sinks
from notes_diag.sources.files.scan import run as runner
from notes_diag.tools.fields import UnknownField
from notes_diag.tools.log_summary import NoNumbers
from notes_diag.trust.escape import escape
from tests.harness import Tools, in_this_process
from tests.logs import reference
from tests.logs.random_logs import random_log, random_query

ROUNDS = int(os.environ.get("ROUNDS", "8"))
GROUPINGS = ["status", "level", "minute", "5m,level", "status,took", "level,hour", "stream"]


@pytest.fixture(params=["records", "tables", "workers"])
def path(request, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(verifying, "is_settled", lambda _: True)
    if request.param == "workers":
        monkeypatch.setattr(runner, "INLINE_BYTES", 0)
        monkeypatch.setattr(runner, "INLINE_BYTES_COLD", 0)
        return request.param
    in_this_process(monkeypatch)
    monkeypatch.setattr(selection, "TABLE_RECORDS", 0 if request.param == "tables" else 1 << 30)
    # Every bound is made small enough for a log of a few KB to meet it.
    for module, name, value in (
        *(
            (anchors, "GRID", 600),
            (runs, "CALM_AFTER", 12),
            (window, "FIRST_MARGIN", 16),
            (window, "KEY_REACH", 400),
        ),
        *(
            (piece, "MOST_LINES", 40),
            (indexing, "MOST_LINES", 40),
            (sinks, "EXAMPLES", 1),
            (sinks, "EXAMPLES_OF_ARCHIVE", 2),
        ),
        *(
            (entry, "RUN", 4),
            (indexing, "RUN", 4),
            (entry, "COUNTS_SHARE", 0.01),
            (indexing, "COUNTS_SHARE", 0.01),
        ),
    ):
        monkeypatch.setattr(module, name, value)
    return request.param


def shown(entries):
    return [(escape(entry.text.rstrip("\n")), entry.offset, entry.line) for entry in entries]


def places(matches):
    return [(match["text"], match["offset"], match["line"]) for match in matches]


def doubts_of(*results):
    sums = {name: sum(result["coverage"].get(name, 0) for result in results) for name in COUNTS}
    return {name: count for name, count in sums.items() if count}


def check_search(rng, tools, every, lines, expected, doubts, arguments):
    order, context = rng.choice(["oldest", "newest"]), rng.choice([0, 0, 0, 2]) * (len(expected) < 60)
    limit = rng.choice([2 + len(expected) // 5, 1000])
    pages = list(tools.pages("log_search", **arguments, order=order, limit=limit, context=context))
    matches = [match for page in pages for match in page["matches"]]
    assert places(matches) == shown(expected)[:: -1 if order == "newest" else 1], (arguments, order)
    assert sum(page["scanned_lines"] for page in pages) == lines
    assert doubts_of(*pages) == doubts, (arguments, order)
    assert pages[-1]["complete"] or pages[-1]["coverage"]["files_not_utf8"]
    for match in matches if context else ():
        at = [entry.offset for entry in every].index(match["offset"])
        around = every[max(at - 2, 0) : at], every[at + 1 :][:2]
        assert [match.get("before", []), match.get("after", [])] == [[x[0] for x in shown(y)] for y in around]


def check_stats(stats, entries):
    numbers = [each for entry in entries if (each := reference.number(entry.row.field("took")))]
    assert stats["count"] == len(numbers)
    if numbers:
        assert [stats["min"], stats["max"], stats["sum"]] == [min(numbers), max(numbers), sum(numbers)]
        percentiles = [stats["p50"], stats["p95"], stats["p99"]]
        assert percentiles == pytest.approx(np.percentile(numbers, [50, 95, 99]), rel=0.01)


def check_summary(rng, tools, expected, doubts, arguments):
    by_file = tools("log_summary", **arguments, group_by="file")
    assert (by_file["total"], doubts_of(by_file)) == (len(expected), doubts)
    assert places(by_file["matches"]) == shown(expected[:1]) or by_file["matches"][0]["clipped"]
    names, stats = rng.choice(GROUPINGS).split(","), rng.choice(["", "took"])
    summary = tools("log_summary", **arguments, group_by=",".join(names), stats=stats, limit=1000)
    wanted = {}
    for each in expected:
        if None not in (key := tuple(reference.key(each, name) for name in names)):
            wanted.setdefault(tuple(map(escape, key)), []).append(each)
    groups = {tuple(each[x] for x in ("key", "subkey") if x in each): each for each in summary["matches"]}
    assert {key: x["count"] for key, x in groups.items() if x["count"]} == {
        k: len(x) for k, x in wanted.items()
    }
    for key, entries in wanted.items():
        if "text" in (group := groups[key]):
            assert (group["offset"], group["line"]) == entries[0][:2]
        if stats:
            check_stats(group["stats"], entries)
    if stats:
        check_stats(summary["stats"], expected)


def check_patterns(tools, expected, arguments):
    groups = tools("log_summary", **arguments, limit=1000)["matches"]
    assert sum(group["count"] for group in groups) == len(expected)
    for group in groups[:2]:
        exactly = group["key"] + " ::" * (" :: " not in group["key"])
        found = tools.everything(**arguments, pattern=exactly, limit=1000)
        assert (len(found), found[0]["offset"]) == (group["count"], group["offset"])


def change(rng, data):
    """An edit in place, an append, or both."""
    edited = data.replace(
        *rng.choice([(b"INFO", b"WARN"), (b"10:0", b"10:1"), (b"disk", b"dusk"), (b"", b"")]), 3
    )
    return edited + data[: rng.choice([0, 200, 2000])]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_the_scan_equals_the_reference(path, seed, tmp_path):
    rng, folder = random.Random(f"{path}{seed}"), tmp_path / "logs"
    folder.mkdir()
    data = random_log(rng)
    block = 16 + len(data) // rng.choice([1, 4, 4, 12]) // 4 * 4
    for state in ("absent", "whole", "stale"):  # and partial, as each query meets what earlier ones left
        if state != "whole":
            data = change(rng, data) if state == "stale" else data
            name = "x.log.gz" if rng.random() < 0.3 else "x.log"
            for other in {*folder.iterdir()} - {folder / name}:
                other.unlink()
            (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        tools, every = Tools(folder, block=block), reference.entries(data)
        tools.workspace.result_bytes = 1 << 30
        if state == "whole":
            tools.workspace.files.build_index("", Work(), politely=False)
        count = rng.choice([1, 5, 1000])
        assert places(tools("log_tail", lines=count)["matches"]) == shown(every[-count:])
        lines = len(data.split(b"\n")) - (data[-1:] in b"\n")
        for _ in range(3):
            query, arguments = random_query(rng)
            expected, doubts = reference.search(every, **query)
            with suppress(UnknownField, NoNumbers):  # each has tests of its own
                check_search(rng, tools, every, lines, expected, doubts, arguments)
                check_patterns(tools, expected, arguments)
                check_summary(rng, tools, expected, doubts, arguments)


def test_a_regex_never_matches_without_one_of_its_needles():
    rng = random.Random(1)
    atoms = ["abc", "bca", "a", "b", "ab", "[ab]", ".", r"\.", r"\b", "(", "(", ")", ")", "(?:", "(?i)", "|"]
    atoms += [
        "?",
        "*",
        "+",
        "{0}",
        "{2}",
        "{0,2}",
        "+?",
        r"\x61",
        "[]a]",
        "[[:alpha:]]",
        "[a[b]]",
        "(?x)",
        " ",
    ]
    checked = 0
    for _ in range(6000):
        pattern = "".join(rng.choices(atoms, k=rng.randint(1, 7)))
        try:
            regex = Regex(pattern, caseless=False)
        except Exception:
            continue
        for _ in range(30 if regex.needles else 0):
            text = "".join(
                rng.choices(["abc", "bca", "a", "b", "c", "ABC", ".", " "], k=rng.randint(0, 6))
            ).encode()
            if regex.matches(text):
                checked += 1
                assert any(needle.find(text) >= 0 for needle in regex.needles), (pattern, text)
    assert checked > 1000


@pytest.mark.skipif(not os.environ.get("LOGHUB"), reason="set LOGHUB to a folder of loghub's 2k samples")
def test_paging_gives_back_every_line_of_real_logs():
    folder = Path(os.environ["LOGHUB"])
    tools = Tools(folder)
    logs = sorted(folder.glob("*.log"))
    for log in logs:
        lines = log.read_bytes().decode().replace("\r\n", "\n").removesuffix("\n").split("\n")
        for line, match in zip(lines, tools.everything(file=log.name, limit=1000), strict=True):
            assert match["text"] == (line if len(line) <= 2000 else line[:1999] + "…")
    assert logs
