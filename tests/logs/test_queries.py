"""Windows, conditions, groups and masked values, each against an answer worked out by hand."""

import gzip
import os
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from notes_diag.query import tally
from notes_diag.sources.base import NoLogs
from notes_diag.tools import cursors
from notes_diag.tools.fields import UnknownField
from tests.harness import Tools


def folder_of(tmp_path, **files):
    for name, lines in files.items():
        (tmp_path / f"{name}.log").write_text("".join(f"{line}\n" for line in lines))
    return tmp_path


def test_instants_are_compared_across_zones_and_a_window_never_stops_early(tmp_path):
    tokyo = [
        "2026-03-29T10:10:00+09:00 INFO b",
        "2026-03-29T15:00:00+09:00 INFO late",
        "2026-03-29T10:50:00+09:00 INFO d",
    ]
    berlin = ["2026-03-29 01:59:00 INFO early", "2026-03-29 03:00:00 INFO a", "2026-03-29 03:30:00 INFO c"]
    tools = Tools(
        folder_of(tmp_path, tokyo=tokyo, berlin=berlin, bare=["no time"]), timezone=ZoneInfo("Europe/Berlin")
    )
    result = tools("log_search", since="2026-03-29T01:00Z", until="2026-03-29T04:00")
    assert [match["text"].split()[-1] for match in result["matches"]] == ["a", "b", "c", "d"]
    assert (result["coverage"]["no_time"], result["coverage"]["assumed_zone"]) == (1, "Europe/Berlin")
    days = tools("log_summary", group_by="day")["matches"]
    assert [(day["key"], day["count"]) for day in days] == [("2026-03-29T00:00:00+01:00", 6)]


def test_a_syslogs_year_comes_from_the_file_and_is_reported(tmp_path):
    folder_of(tmp_path, syslog=["Dec 31 23:59:59 web cron[1]: old", "Jan  1 00:00:01 web cron[1]: new"])
    os.utime(tmp_path / "syslog.log", (0, 1_767_312_000))  # 2 January 2026
    result = Tools(tmp_path)("log_search", since="2025-12-31")
    assert [match["time"][:10] for match in result["matches"]] == ["2025-12-31", "2026-01-01"]
    assert result["coverage"]["assumed_year"] == 2026


FIELDS = [
    'level=info user=ann status=200 took=1.2s path=/api/a msg="all well"',
    "level=warn user=bob status=404 took=80ms path=/api/b",
    "level=error user=bob status=503 took=700ms path=/x",
    "level=info msg=idle",
]


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        ("status>=404 user=bob", [2, 3]),
        ("status = 5xx", [3]),
        ("user!=bob", [1]),
        ("path=/api/* and status<300", [1]),
        ('msg="all well"', [1]),
        ("msg~WELL", [1]),
        ("took>500ms", [1, 3]),
        ("level=warning", [2]),
        ("level<error", [1, 2, 4]),
    ],
)
def test_where(tmp_path, where, lines):
    folder_of(tmp_path, a=[f"time=2026-03-01T10:00:00Z {line}" for line in FIELDS])
    assert [match["line"] for match in Tools(tmp_path).everything(where=where)] == lines


def test_a_folder_without_logs_gives_no_zero(tmp_path):
    for tool in ("log_search", "log_summary"):
        with pytest.raises(NoLogs):
            Tools(tmp_path)(tool)


@pytest.mark.parametrize("calm", [0, 300], ids=["records", "tables"])
def test_no_answer_depends_on_a_masked_value(tmp_path, calm):
    def answers(secret):
        key = ["-----BEGIN RSA PRIVATE KEY-----", f"MIIEow{secret * 8}", "-----END RSA PRIVATE KEY-----"]
        lines = [
            f"2026-03-01T10:00:00Z INFO login password={secret} ok",
            f'{{"time":"2026-03-01T10:00:01Z","token":"{secret}","msg":"seen"}}',
            f"2026-03-01T10:00:02Z INFO Cookie: sid={secret}",
            f"2026-03-01T10:00:03Z INFO {'x' * 1960} password={secret} {'y' * 99}",
        ]
        lines = (lines + [f"2026-03-01T10:00:04Z INFO {'calm ' * 25}"] * calm) * (1 + calm // 20)
        tools = Tools(folder_of(tmp_path, a=lines, key=key))
        os.utime(tmp_path / "key.log", (0, 0))
        guesses = [{"text": "hunter2"}, {"exclude": "hunter2"}, {"text": "d=h"}, {"text": "password=*"}]
        guesses += [{"where": "password=hunter2"}, {"where": "token~hun"}, {"text": "login", "context": 2}]
        regexes = [r"password=(hunter2|\*)", r"password=[h*]", r"password=\w", r"=\Bh?", r"sid=(hun|...$)"]
        guesses += [{"text": regex, "regex": True} for regex in regexes]
        results = [tools("log_search", **guess) for guess in guesses]
        results += [tools("log_summary", **guess) for guess in guesses if "context" not in guess]
        results += [tools("log_summary", group_by=field) for field in ("password", "token")]
        results.append(tools("log_tail", file="key.log", lines=2))
        return [result | {"cursor": ""} for result in results]

    first = answers("hunter2")
    assert first == answers("Zq81xWv")
    assert "hunter" not in str(first)


def test_too_many_groups_keep_the_total_and_say_so(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "MAX_BYTES", 100_000)
    folder_of(tmp_path, a=[f"2026-03-01T10:00:00Z INFO id={n if n % 2 else 'top'}" for n in range(4000)])
    result = Tools(tmp_path, block=4096)("log_summary", group_by="id")
    assert (result["total"], result["approximate"]) == (4000, True) and not result["complete"]
    assert (result["matches"][0]["key"], result["matches"][0]["count"]) == ("top", 2000)


@pytest.mark.parametrize("sort", ["max", "sum", "p95"])
def test_the_groups_that_are_kept_are_those_that_the_sort_wants(tmp_path, monkeypatch, sort):
    monkeypatch.setattr(tally, "MAX_BYTES", 100_000)
    lines = [f"2026-03-01T10:00:00Z INFO user=u{n // 2} took={n % 50}" for n in range(4000)]
    for n in range(5):
        lines.insert(n * 800, f"2026-03-01T10:00:00Z INFO user=slow{n} took={9000 - n}")
    folder_of(tmp_path, a=lines)
    result = Tools(tmp_path, block=4096)("log_summary", group_by="user", stats="took", sort=sort, limit=5)
    assert [group["key"] for group in result["matches"]] == [f"slow{n}" for n in range(5)]
    assert result["approximate"] and not result["complete"] and result["stats"]["count"] == 4005


def test_a_key_without_a_class_selects_every_class(tmp_path):
    trace = '\nTraceback (most recent call last):\n  File "a.py", line 1, in f\n    f()\n{}: no'
    ends = ["", trace.format("OSError"), trace.format("KeyError")]
    lines = [
        f"2026-03-01T10:00:00Z ERROR write failed for user {x}{end}" for x in ("ann", "bob") for end in ends
    ]
    folder_of(tmp_path, a=[*lines, "2026-03-01T10:00:00Z ERROR write failed" + ends[1]])
    tools = Tools(tmp_path)
    for key, records in [("write failed for user <name>", 2), ("write failed for user ann", 1)]:
        totals = [tools("log_summary", pattern=key + end)["total"] for end in ("", " :: OSError", " ::")]
        assert totals == [3 * records, records, records]


def test_a_clipped_trace_keeps_its_match_and_root_cause(tmp_path):
    frames = [f"\tat app.Step{n}.run(Step{n}.java:{n})" for n in range(900)]
    trace = [
        *frames[:300],
        "Caused by: x.Middle: no",
        *frames[300:600],
        "Caused by: x.Root: disk full",
        *frames[600:],
    ]
    folder_of(tmp_path, a=["2026-03-01T10:00:00Z ERROR failed", *trace])
    (match,) = Tools(tmp_path).everything(text="Step450.run")
    assert match["clipped"] and len(match["text"]) <= 8000
    assert all(
        part in match["text"] for part in ("ERROR failed", "Step450.run", "x.Root: disk full", "Step899")
    )


def test_archives_that_count_upwards_are_read_in_their_order(tmp_path):
    for hour, name in enumerate(["a.log.1", "a.log.2", "a.log.3", "a.log"]):
        (tmp_path / name).write_text(f"{hour}\n")
        os.utime(tmp_path / name, (0, 3600 * hour))
    assert Tools(tmp_path).texts() == ["0", "1", "2", "3"]


@pytest.mark.skipif(not os.environ.get("LOGHUB"), reason="set LOGHUB to a folder of loghub's 2k samples")
@pytest.mark.parametrize(
    ("name", "filters", "total"),
    [
        ("Apache", {"level": "error"}, 595),
        ("Zookeeper", {"level": "error"}, 13),
        ("Zookeeper", {"since": "2015-07-29T19:00", "until": "2015-07-29T20:00"}, 1474),
        ("Hadoop", {"where": "level=error"}, 150),
        ("Hadoop", {"level": "fatal"}, 2),
        ("OpenStack", {"text": "req-01d570b0-78a7-4719-b7a3-429fd7dc5a3f"}, 12),
    ],
)
def test_counts_in_real_logs(name, filters, total):
    tools, file = Tools(Path(os.environ["LOGHUB"])), f"{name}_2k.log"
    assert (
        tools("log_summary", file=file, **filters)["total"] == total == len(tools.texts(file=file, **filters))
    )


def test_a_misspelt_field_is_refused_whatever_its_value(tmp_path):
    tools = Tools(folder_of(tmp_path, a=["2026-03-01T10:00:00Z INFO request_id=req-12345678"]))
    assert len(tools.texts(where="request_id=req-12345678")) == 1
    assert "hints" not in tools("log_search", where="request_id=req-00000000")
    for value in ("ab99", "req-00000000", "req-12345678"):
        with pytest.raises(UnknownField):
            tools("log_search", where=f"requestid={value}")


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("seconds", [1, 600])
@pytest.mark.parametrize(
    ("zone", "change"), [("Europe/Berlin", "2026-10-25T01:00Z"), ("America/New_York", "2026-11-01T06:00Z")]
)
def test_the_hour_that_repeats_is_told_by_its_place_in_the_file(tmp_path, zone, change, seconds, pack):
    change = datetime.fromisoformat(change)
    instants = [change + timedelta(seconds=n) for n in range(-9000, 9000, seconds)]
    local = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    (tmp_path / "a.log").write_bytes(
        pack("".join(f"{x:%Y-%m-%d %H:%M:%S} ERROR x\n" for x in local).encode())
    )
    tools = Tools(tmp_path, timezone=ZoneInfo(zone), block=1 << 16)
    for first in (-90, -30, 0, 30, 0):
        since, until = (change + timedelta(minutes=n) for n in (first, first + 40))
        window = {"since": since.isoformat(), "until": until.isoformat()}
        assert tools("log_summary", group_by="level", **window)["total"] == 2400 // seconds
        (last,) = tools("log_search", order="newest", limit=1, **window)["matches"]
        assert last["time"] == (until - timedelta(seconds=seconds)).astimezone(ZoneInfo(zone)).isoformat()
    assert [hour["count"] * seconds for hour in tools("log_summary", group_by="hour")["matches"]][1:-1] == [
        3600
    ] * 4


def test_a_summary_too_large_for_the_cursors_is_kept_only_until_the_next_begins(tmp_path, monkeypatch):
    monkeypatch.setattr(cursors, "MAX_BYTES", 100_000)
    tools = Tools(folder_of(tmp_path, a=[f"2026-03-01T10:00:00Z INFO id={n}" for n in range(2000)]))
    large = tools("log_summary", group_by="id")["cursor"]
    assert tools("log_summary", group_by="id", cursor=large)["matches"]
    assert "cursor" not in tools("log_summary", group_by="level")
    with pytest.raises(cursors.BadCursor):
        tools("log_summary", group_by="id", cursor=large)
