"""Every path of the scan agrees with the plain reference, with the index absent, partial, whole or stale."""

import gzip
import os
import random
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from notes_diag.evaluate import framed, selection, table_selection
from notes_diag.query.buckets import TooManyBuckets
from notes_diag.query.columns import Field, Template
from notes_diag.query.coverage import COUNTS
from notes_diag.query.needles import needle
from notes_diag.query.regexes import Regex
from notes_diag.query.work import Work
from notes_diag.records import neighbours
from notes_diag.records.frame import anchors, runs
from notes_diag.records.lines import ends_lines_in_cr
from notes_diag.sources.files.discover import catalog
from notes_diag.sources.files.index import counts, entry, verifying
from notes_diag.sources.files.io import window
from notes_diag.sources.files.scan import indexing, merge, piece, sinks
from notes_diag.sources.files.scan import run as runner
from notes_diag.sources.files.scan.plan import Planner
from notes_diag.sources.files.skip import facts, hiding, sieve, text_filter
from notes_diag.sources.files.skip.probe import Probe
from notes_diag.tools.fields import UnknownField
from notes_diag.tools.log_summary import NoNumbers
from notes_diag.trust.escape import escape
from tests.harness import THOROUGH, Tools, in_this_process
from tests.logs import reference
from tests.logs.random_logs import random_log, random_query

ROUNDS = int(os.environ.get("ROUNDS", "8"))
GROUPINGS = ["status", "level", "minute", "5m,level", "status,took", "level,hour", "stream"]
# How to switch each shortcut off. The rounds take turns; WITHOUT=probe makes all of them do without that one.
SHORTCUTS = {
    "facts": (facts, "cannot_match"),
    "stretches": (facts, "part_that_may_match"),
    "text filter": (text_filter, "cannot_match"),
    "probe": (Probe, "cannot_match"),
    "reach": (Planner, "_reach"),
    "choice of needles": (Probe, "_choose"),
    "few lines": (Probe, "few_lines"),
    "kept tallies": (counts, "serves"),
    "unmasked headers": (framed, "unmasked_columns"),
    "sieve": (sieve, "lacks_needles"),
    "shared tables": (merge, "can_join"),
}


def switch_off(monkeypatch, shortcut):
    if shortcut := os.environ.get("WITHOUT", shortcut):
        monkeypatch.setattr(*SHORTCUTS[shortcut], lambda *_: ())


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
            (neighbours, "REACH", 300),
            (runs, "CALM_AFTER", 12),
            (window, "FIRST_MARGIN", 16),
            (window, "KEY_REACH", 400),
        ),
        *(
            (piece, "MOST_LINES", 40),
            (indexing, "MOST_LINES", 40),
            (piece, "_FIRST_SLICE", 50),
            (table_selection, "_WORTH_A_GUESS", 0),
            (sinks, "EXAMPLES", 1),
            (sinks, "EXAMPLES_OF_ARCHIVE", 2),
        ),
        *(
            (entry, "RUN", 4),
            (indexing, "RUN", 4),
            (indexing, "TABLED_SHARE", 0.8),
            (indexing, "_TABLE_BLOCKS", 3),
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


def check_summary(rng, tools, expected, doubts, arguments, since):
    by_file = tools("log_summary", **arguments, group_by="file")
    assert (by_file["total"], doubts_of(by_file)) == (len(expected), doubts)
    assert places(by_file["matches"]) == shown(expected[:1]) or by_file["matches"][0]["clipped"]
    names, stats = rng.choice(GROUPINGS).split(","), rng.choice(["", "took"])
    summary = tools("log_summary", **arguments, group_by=",".join(names), stats=stats, limit=1000)
    wanted = {}
    for each in expected:
        if None not in (key := tuple(reference.key(each, name, since) for name in names)):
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
def test_the_scan_equals_the_reference(path, seed, tmp_path, monkeypatch):
    if path != "workers":  # which would not see it
        turns = {
            "records": ["facts", "text filter", "few lines", "probe", "reach", "choice of needles"],
            "tables": ["facts", "text filter", "few lines", "probe", "stretches", "kept tallies"],
        }
        switch_off(monkeypatch, ["", "", *turns[path]][seed % 8])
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
            modified = datetime(2026, 3, 1, 10, rng.randrange(60), tzinfo=UTC).timestamp()
            os.utime(folder / name, (modified, modified))
        tools, every = Tools(folder, block=block), reference.entries(data, modified)
        tools.workspace.result_bytes = 1 << 30
        if state == "whole":
            tabled = [Template(), *map(Field, ["status", "took", "stream"])][: rng.choice([0, 2, 4, 4])]
            tools.workspace.files.build_index("", Work(), False, lambda *_, own=tabled: own)
        count = rng.choice([1, 5, 1000])
        assert places(tools("log_tail", lines=count)["matches"]) == shown(every[-count:])
        end = b"\r" if ends_lines_in_cr(data[:4096]) else b"\n"
        lines = len(data.split(end)) - (data[-1:] in end)
        for _ in range(3 if THOROUGH else 1):
            query, arguments = random_query(rng)
            expected, doubts = reference.search(every, **query)
            with suppress(UnknownField, NoNumbers):  # each has tests of its own
                check_search(rng, tools, every, lines, expected, doubts, arguments)
                check_patterns(tools, expected, arguments)
                check_summary(rng, tools, expected, doubts, arguments, query.get("window", [0])[0])


@pytest.mark.parametrize("seed", range(max(ROUNDS // 4, 1)))
def test_many_small_files_give_the_same_answer_without_each_shortcut(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    in_this_process(monkeypatch)
    monkeypatch.setattr(merge, "FEWEST_TOGETHER", 2)
    monkeypatch.setattr(catalog, "MANY_FILES", 2)
    logs = [random_log(rng)[:3000] for _ in range(14)]
    logs += [b"23:59:00 ERROR disk\n00:01:00 INFO disk\n", b"12:00:00 ERROR disk\n"]
    logs += [b"Dec 31 23:59:00 web cron[1]: disk\n"] * 3
    for number, data in enumerate(logs):
        (path := tmp_path / f"{chr(97 + number)}.log").write_bytes(data)
        os.utime(path, (0, 1772400000 - rng.choice([0, 0, 60, 400 * 86400])))

    def answer(shortcut, arguments):
        with monkeypatch.context() as patch, suppress(UnknownField, NoNumbers, TooManyBuckets):
            switch_off(patch, shortcut)
            tools = Tools(tmp_path)
            tools.workspace.result_bytes = 1 << 30
            result = tools("log_summary", **arguments, limit=1000)
            if arguments.get("text"):  # what the times of a file without the text assume has no bearing
                result["coverage"] = {k: x for k, x in result["coverage"].items() if "assumed" not in k}
            return result | {"cursor": "", "matches": sorted(result["matches"], key=repr)}

    for query in [{}, {"text": "timeout"}, *(random_query(rng)[1] for _ in range(3))]:
        arguments = query | {"group_by": rng.choice(["pattern", "file,level", "day", *GROUPINGS])}
        expected = answer("shared tables", arguments)
        assert answer("", arguments) == expected == answer("sieve", arguments), arguments


@pytest.mark.parametrize("filler", [100, 6000])
def test_the_probe_passes_over_no_line_whatever_part_it_lies_in(tmp_path, filler):
    wanted = [
        b"job " + b"x" * filler + b" stalled for 12 ms",
        b"job sta\x1b[1mlled for 12 ms",
        b"job stalled for 1\x1b[0m2 ms",
        b"JOB STALLED FOR 12 MS\r",
        "job stalled for 12\N{NO-BREAK SPACE}ms".encode(),
        "job stalled\N{NARROW NO-BREAK SPACE}for 1\x1b[0m2 ms".encode(),
        "job ſtalled for 12 mſ".encode(),
        rb'{"m":"job st\u0061lled for 12 ms"}',
        rb'{"m":"job stalled for \u00312 ms"}',
        rb'{"m":"job sta\u001b[1mlled for 12 m\u001B(Bs"}',
        rb'{"m":"job sta\u001b\u005b1mlled for 12 ms"}',
    ]
    calm = b"2026-03-01T10:00:00Z INFO stalled for now in C:\\logs\n" + b"2026-03-01T10:00:00Z INFO ok\n" * 99
    for number, line in enumerate(wanted):
        header = b"2026-03-01T10:00:00Z INFO " * (line[:1] != b"{")
        (tmp_path / f"{chr(97 + number)}.log").write_bytes(calm * 11 + header + line + b"\n" + calm * 3)
    tools = Tools(tmp_path, block=1 << 15, index=False)
    for regex in (r"(stalled|aborted) for \d+ ms", r"\d\d ms"):
        assert tools("log_summary", text=regex, regex=True, group_by="file")["total"] == len(wanted)


def test_the_probe_knows_every_letter_that_folds_to_ascii():
    folds = {letter: letter.casefold() for letter in map(chr, range(0x80, 0x10000))}
    for letter, fold in folds.items():
        for part in re.findall("[a-z]+", fold):
            for text in {f"--{part}--" if part == fold else part, part[:1], part[-1:]}:
                assert hiding.may_hide((needle(text, True),), letter.encode()), (letter, text)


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
                for needles in regex.required:
                    assert any(needle.find(text) >= 0 for needle in needles), (pattern, text)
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
