"""The tail with filters, and its waiting."""

import random
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from notes_diag.query.filters.window import EmptyWindow, Window
from notes_diag.query.work import Cancelled, Work
from notes_diag.records.instants import BadTime, in_zone
from notes_diag.sources.files.io.reader import Reader
from notes_diag.tools.cursors import WrongCursor
from notes_diag.tools.log_tail import log_tail
from notes_diag.tools.words import Hint
from tests.harness import Tools, in_this_process, served
from tests.logs.test_cursors import Log, texts

INFO, ERROR = "2026-03-01T10:00:00Z INFO fine status=200\n", "2026-03-01T10:00:01Z ERROR broke status=502\n"


@pytest.fixture(autouse=True)
def here(monkeypatch):
    in_this_process(monkeypatch)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("seed", range(12))
def test_each_match_comes_once_across_rotations(tmp_path, seed):
    rng = random.Random(seed)
    log, tools = Log(tmp_path), Tools(tmp_path, block=rng.choice([128, 1 << 20]))
    filters = rng.choice([{"text": "7 "}, {"text": r"\d*7 ", "regex": True}])
    log.write(100)
    log.disturb(rng)
    earlier = sum("7 " in line for line in log.written)
    result = tools("log_tail", lines=4, **filters)
    seen = texts(result)
    for turn in range(1000):
        if turn <= 12:
            log.disturb(rng)
        elif not result["stop_reason"]:
            break
        result = tools("log_tail", lines=rng.choice([1, 25]), cursor=result["cursor"], **filters)
        assert "gap" not in result
        seen += texts(result)
    assert seen == [line for line in log.written if "7 " in line][earlier - 4 :]


def test_a_cursor_keeps_its_filters_and_reads_nothing_twice(tmp_path):
    (path := tmp_path / "a.log").write_text(ERROR + INFO * 500)
    tools = Tools(tmp_path, block=1024)
    result = tools("log_tail", level="error")
    assert (texts(result), result["scanned_lines"], result["complete"]) == ([ERROR[:-1]], 501, True)
    with pytest.raises(WrongCursor):
        tools("log_tail", cursor=result["cursor"])
    for more, matches in [(INFO * 3, 0), ("", 0), (INFO + ERROR, 1), ("", 0)]:
        append(path, more)
        result = tools("log_tail", level="error", cursor=result["cursor"])
        assert (len(result["matches"]), result["scanned_lines"]) == (matches, more.count("\n"))


def test_a_tail_that_runs_out_of_time_says_so_and_still_follows(tmp_path, monkeypatch):
    (path := tmp_path / "a.log").write_text(ERROR + INFO * 5000 + ERROR.replace("broke", "again"))
    tools, read = Tools(tmp_path, block=1024), Reader.read

    def tiring(reader, lo, hi):
        if 50_000 < hi < 100_000:
            work.deadline = 0
        return read(reader, lo, hi)

    monkeypatch.setattr(Reader, "read", tiring)
    result = log_tail(tools.workspace, work := Work(), level="error")
    assert not result["complete"] and result["stop_reason"] == "time_budget"
    assert Hint.SHALLOW_TAIL in result["hints"] and 0 < result["scanned_lines"] < 5000
    assert len(result["matches"]) == 1 and "again" in result["matches"][0]["text"]
    append(path, ERROR)
    assert texts(tools("log_tail", level="error", cursor=result["cursor"])) == [ERROR[:-1]]


def test_a_wait_ends_with_the_first_match(tmp_path, monkeypatch):
    (path := tmp_path / "a.log").write_text(INFO)
    tools, writes = Tools(tmp_path), [INFO, "", ERROR, ERROR]
    monkeypatch.setattr(Work, "sleep", lambda *_: append(path, writes.pop(0)))
    result = tools("log_tail", where="status>=500", wait=20)
    assert (texts(result), result["complete"], writes) == ([ERROR[:-1]], True, [ERROR])


def test_a_wait_ends_with_a_gap(tmp_path, monkeypatch):
    (path := tmp_path / "a.log").write_text(INFO)
    monkeypatch.setattr(Work, "sleep", lambda *_: path.write_text("other\n"))
    assert Tools(tmp_path)("log_tail", text="broke", wait=20)["gap"]


def test_waiting_for_all_of_a_call_is_not_running_out_of_time(tmp_path):
    (tmp_path / "a.log").write_text(INFO)
    tools = Tools(tmp_path)
    tools.seconds = 1.3
    result = tools("log_tail", where="code=7", wait=20)
    assert (result["matches"], result["complete"]) == ([], True) and Hint.FIELD_UNSEEN in result["hints"]


def test_a_wait_can_be_cancelled(tmp_path):
    (tmp_path / "a.log").write_text(INFO)
    work = Work()
    threading.Timer(0.2, setattr, (work, "cancelled", True)).start()
    with pytest.raises(Cancelled):
        log_tail(Tools(tmp_path).workspace, work, level="error", wait=20)


def test_a_server_waits(tmp_path):
    (path := tmp_path / "a.log").write_text(INFO)
    with served("--logs", tmp_path) as server:
        cursor = server("log_tail", level="error")["cursor"]
        threading.Timer(0.3, append, (path, INFO + ERROR)).start()
        assert texts(server("log_tail", level="error", cursor=cursor, wait=20)) == [ERROR[:-1]]
        assert server.refusal("log_tail", wait=21)["error"] == "invalid_arguments"


@pytest.mark.parametrize(
    ("now", "since", "until", "expected"),
    [
        ("03-10T18:00", "17:07", "", ("03-10T17:07", None)),
        ("03-10T17:00", "17:07", "", ("03-09T17:07", None)),
        ("03-10T18:00", "", "9:05", (None, "03-10T09:05")),
        ("03-10T18:00", "17:07", "17:09", ("03-10T17:07", "03-10T17:09")),
        ("03-10T17:08", "17:07", "17:09", ("03-10T17:07", "03-10T17:09")),
        ("03-10T17:00", "17:07", "17:09", ("03-09T17:07", "03-09T17:09")),
        ("03-10T00:05", "23:50", "00:10", ("03-09T23:50", "03-10T00:10")),
        ("03-10T17:08", "1h", "17:09", ("03-10T16:08", "03-10T17:09")),
        ("03-10T18:00", "3d", "17:09", ("03-07T18:00", "03-10T17:09")),
        ("03-10T18:00", "2026-03-01T14:00", "14:30", ("03-01T14:00", "03-01T14:30")),
        ("03-10T18:00", "14:00", "2026-03-01T14:30", ("03-01T14:00", "03-01T14:30")),
        ("03-10T18:00", "16:07:30Z", "", ("03-10T17:07", None)),
        ("03-29T12:00", "17:07", "", ("03-28T17:07", None)),  # the clocks went forward in the night
        ("03-10T18:00", "17:09", "17:07", EmptyWindow),
        ("03-10T18:00", "17:09", "17:09", EmptyWindow),
        ("03-10T18:00", "17:61", "", BadTime),
        ("03-10T18:00", "9999-12-31T00:00", "17:00", BadTime),
    ],
)
def test_a_time_of_day(monkeypatch, now, since, until, expected):
    zone = ZoneInfo("Europe/Berlin")
    monkeypatch.setattr(time, "time", datetime.fromisoformat(f"2026-{now}").replace(tzinfo=zone).timestamp)
    if isinstance(expected, type):
        with pytest.raises(expected):
            Window.between(since, until, zone)
        return
    window = Window.between(since, until, zone)
    assert tuple(x and f"{in_zone(x, zone):%m-%dT%H:%M}" for x in (window.since, window.until)) == expected
