"""Times that a line does not have, or does not have in full."""

import gzip
import os
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from notes_diag.evaluate import selection
from notes_diag.query.work import Work
from notes_diag.records.neighbours import REACH
from tests.harness import Tools, in_this_process

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC).timestamp()
NINE = "2026-03-14T09:00:00Z INFO took a job\n"
CRASH = 'Traceback (most recent call last):\n  File "job.py", line 9, in <module>\nMemoryError\n'


@pytest.fixture(params=["records", "table"])
def log(request, tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(selection, "TABLE_RECORDS", 0 if request.param == "table" else 1 << 30)

    def write(text, modified=NOON, name="app.log", **options):
        (path := tmp_path / "logs" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        os.utime(path, (modified, modified))
        return Tools(path.parent, **{"timezone": UTC, **options})

    return write


def bounds(match):
    return tuple(match.get(name, "")[11:16] for name in ("time", "time_until"))


def at(clock):
    return f"2026-03-14T{clock}Z"


def test_a_crash_after_a_silence_is_found_and_counted_in_any_window_between(log):
    tools = log(NINE + CRASH)
    (match,) = tools("log_search", text="MemoryError", since=at("11:00"))["matches"]
    assert bounds(match) == ("09:00", "12:00")
    counted = tools("log_summary", group_by="hour", since=at("10:30"), until=at("11:30"))
    assert [(each["key"][11:16], each["count"]) for each in counted["matches"]] == [
        ("10:00", 1),
        ("11:00", 0),
    ]
    assert tools("log_summary", since=at("12:01"))["total"] == 0


def test_the_next_timed_line_is_the_later_bound(log):
    tools = log("starting\n" + NINE + CRASH + NINE.replace("T09", "T10"))
    assert list(map(bounds, tools.everything())) == [
        ("", "09:00"),
        ("09:00", ""),
        ("09:00", "10:00"),
        ("10:00", ""),
    ]
    assert tools("log_summary", since=at("10:01"))["total"] == 0
    early = tools("log_summary", until=at("08:00"))
    assert (early["total"], early["coverage"]["no_time"]) == (0, 1)


def test_a_log_without_times_has_only_its_last_crash_dated(log):
    tools = log("up\n" + CRASH)
    found = tools("log_summary", since=at("11:00"))
    assert (list(map(bounds, found["matches"])), found["coverage"]["no_time"]) == ([("", "12:00")], 1)


def test_a_bound_out_of_reach_is_a_doubt(log):
    lines = REACH // 50
    tools = log(NINE + CRASH + ("x" * 99 + "\n") * lines + NINE.replace("T09", "T11"), block=1 << 12)
    found = tools("log_search", text="MemoryError", since=at("10:00"))
    assert (found["matches"], found["coverage"]["no_time"]) == ([], 1)


@pytest.mark.parametrize("name", ["app.log", "app.log.gz"])
def test_the_index_follows_the_modification_time(log, name):
    text = NINE * 400 + CRASH
    log(text, name=name, block=1 << 12).workspace.files.build_index("", Work(), politely=False)
    for modified, total in ((NOON, 0), (NOON + 7200, 1), (NOON, 0)):
        assert log(text, modified, name, block=1 << 12)("log_summary", since=at("13:00"))["total"] == total


def test_bare_lines_after_info_have_a_pattern(log):
    found = log((NINE + "could not connect to server\n") * 30)("log_summary", since=at("09:00"))["matches"]
    assert {each["key"]: each["count"] for each in found} == {
        "took a job": 30,
        "could not connect to server": 30,
    }


@pytest.mark.parametrize(
    "record",
    [
        "INFO got:\nthree jobs",
        "INFO SELECT 1\nFROM jobs\nWHERE id = 1",
        'INFO said "no\nmore"',
        "ERROR no\nmore",
    ],
)
def test_a_message_that_plainly_goes_on_stays_whole(log, record):
    assert len(log(f"2026-03-14T09:00:00Z {record}\n").everything()) == 1


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{stamp} INFO up"
            for stamp in ("Apr-07-13 07:08:36", "07 xyz. 2013 07:08:36", "07:08:36 2013/04/07")
        ),
        *(
            f"{stamp} INFO up"
            for stamp in ("2013年04月07日(日) 07:08:36", "07Apr2013 07:08:36", "2013-02-30 07:08:36")
        ),
        "level=info date=Apr-07-13 time=07:08:36",
        '{"date":"Apr-07-13","time":"07:08:36"}',
    ],
)
def test_a_line_that_shows_a_date_is_given_no_other(log, line):
    tools = log(f"{NINE}{line}\n{NINE}")
    assert bounds(tools.everything()[1]) == ("", "")
    assert tools("log_summary", since=at("00:00"))["coverage"]["no_time"] == 1


@pytest.mark.parametrize("name", ["app.log", "app.log.gz"])
@pytest.mark.parametrize(
    ("stamp", "zone", "later", "time"),
    [
        ("05:59:00 CST", UTC, 0, "05:59:00-06:00"),
        ("19:59:00 CST", UTC, 0, "19:59:00+08:00"),
        ("17:29:00 IST", UTC, 0, "17:29:00+05:30"),
        ("12:59:00 IST", UTC, 0, "12:59:00+01:00"),
        ("19:59:00 CST", ZoneInfo("America/Regina"), 0, "19:59:00+08:00"),
        ("19:59:00 CST", ZoneInfo("Asia/Shanghai"), 14 * 3600, "19:59:00+08:00"),
        ("05:59:00 CST", UTC, 86400, "05:59:00+00:00"),  # a copy's time tells nothing
    ],
)
def test_the_modification_time_settles_a_zones_name(log, name, stamp, zone, later, time):
    tools = log(f"2026-03-14 {stamp} [7] ERROR:  no till\n" * 10, NOON + later, name, timezone=zone)
    assert {match["time"][11:] for match in tools.everything()} == {time}
