"""log_overview on made-up incidents among the noise of calm logs."""

import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from notes_diag.query import tally
from notes_diag.query.filters.window import EmptyWindow
from notes_diag.query.work import Work
from tests.harness import REPO, Tools, in_this_process
from tests.questions.shop import FORMATS, HOUR, WINDOW, WORDS, burst, calm, slowed, stamp, write

CAPTURES = REPO / "tests/captures/recorded"
LATE = 2 * HOUR - 600  # the last ten minutes


def overview(folder, **arguments):
    result = Tools(folder)("log_overview", **arguments)
    assert len(json.dumps(result, ensure_ascii=False).encode()) <= (4000 if result["matches"] else 2000)
    return result


def found(result):
    return [(each["finding"], each["key"]) for each in result["matches"]]


def sure(result):
    return [(each["finding"], each["key"]) for each in result["matches"] if "rare" not in each]


def test_a_containers_panic_is_found_with_no_window():
    assert found(overview(CAPTURES / "container/logs"))[0][0] == "crash"


def test_noise_is_seldom_reported(tmp_path):
    windows = (
        {},
        WINDOW,
        {"since": stamp(6000), "until": stamp(6600)},
        {"since": stamp(3000), "until": stamp(3120)},
    )
    alarms = 0
    for seed in range(100, 110):
        write(tmp_path / "app.log", calm(seed, 600), list(FORMATS)[seed % 4])
        alarms += sum(bool(overview(tmp_path, **window)["matches"]) for window in windows)
    assert alarms <= 4


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("factor", "since", "share"), [(3, HOUR, 1), (10, LATE, 1), (50, HOUR, 0.12)])
@pytest.mark.one_in(3)
def test_a_slower_route_is_found_in_any_format(tmp_path, format, factor, since, share):
    write(tmp_path / "app.log", slowed(calm(1), "/api/search", factor, since, share), format)
    result = overview(tmp_path)
    assert sure(result) == [("slower", "/api/search")]
    assert abs(
        datetime.fromisoformat(result["matches"][0]["since"]) - datetime.fromisoformat(stamp(since))
    ) < timedelta(minutes=13)


def test_a_log_of_routes_too_small_to_compare_is_judged_whole(tmp_path):
    rng = random.Random(1)
    pages = (
        (at, {"path": "/" + "".join(rng.choices("ghjklm", k=6)), "status": 200})
        for at in range(0, 2 * HOUR, 20)
    )
    write(
        tmp_path / "app.log",
        [(at, "info", "", x | {"ms": 900 if at > HOUR else 30}) for at, x in pages],
        "access",
    )
    assert found(overview(tmp_path)) == [("slower", "app.log")]


def test_a_duration_in_a_sentence_comes_with_the_regex_that_reads_it(tmp_path):
    rows = (
        f"{stamp(at)} INFO query finished in {900 if at > HOUR else 30} ms\n" for at in range(1, 2 * HOUR, 50)
    )
    (tmp_path / "app.log").write_text("".join(rows))
    (slow,) = overview(tmp_path)["matches"]
    asked = {"text": slow["regex"], "regex": True, "where": slow["where"], "pattern": slow["key"]}
    assert len(Tools(tmp_path).texts(**asked)) == 72


def test_a_duration_without_a_route_goes_by_pattern(tmp_path):
    jobs = [
        (at, "info", "report built", {"ms": 900 if at > HOUR else 100 + at % 37})
        for at in range(0, 2 * HOUR, 50)
    ]
    write(tmp_path / "app.log", calm(1) + jobs, "logfmt")
    (first, *_) = overview(tmp_path, **WINDOW)["matches"]
    assert (first["finding"], first["group_by"], first["field"], first["unit"]) == (
        "slower",
        "pattern",
        "spent",
        "ms",
    )
    assert (first["stats"]["p50"], first["count"]) == (900, 72)


@pytest.mark.parametrize("format", ["json", "cri"])
def test_errors_that_grow_late_and_their_quiet_cause(tmp_path, format):
    trouble = burst("error", "heath mail was was was was was was was lost", 60, LATE)
    trouble += [
        event for word in "abcdefg" for event in burst("error", f"{word * 5} {word * 3} broke", 30, LATE)
    ]
    write(tmp_path / "app.log", calm(2) + trouble, format)
    write(tmp_path / "deploy.log", [(5, "info", "idle", {}), (LATE - 9, "info", "rolled out", {})], format)
    result = overview(tmp_path)
    (story,) = result["matches"]
    assert story["since"] == "2026-03-01T11:50:00+00:00" and len(story["also"]) + story["also_left"] == 8
    assert story["restarted"]["file"] == "deploy.log" and "rolled out" in story["restarted"]["text"]
    assert story["also"][0] == {"file": "deploy.log", "key": "rolled out", "count": 1}


def test_a_log_and_a_heartbeat_that_stop_inside_the_window(tmp_path):
    write(tmp_path / "dead.log", [event for event in calm(3) if event[0] < LATE])
    write(tmp_path / "live.log", [x for x in calm(4) if x[0] < 1.5 * HOUR or x[2] != "heartbeat sent"])
    assert sure(overview(tmp_path)) == [("stopped", "dead.log"), ("stopped", "heartbeat sent")]


def test_more_traffic_is_one_finding(tmp_path):
    write(tmp_path / "app.log", calm(5) + [x for x in calm(6, 6000) if x[0] > HOUR and "path" in x[3]])
    assert sure(overview(tmp_path, **WINDOW)) == [("grown", "app.log")]


@pytest.mark.parametrize("start", [0.4 * HOUR, 1.2 * HOUR])
def test_a_young_log_is_not_all_new(tmp_path, start):
    write(tmp_path / "old.log", calm(7))
    write(tmp_path / "young.log", [event for event in calm(8) if event[0] > start])
    assert sure(overview(tmp_path)) == sure(overview(tmp_path, file="young.log")) == []
    (row,) = overview(tmp_path, file="young.log", **WINDOW)["files"]
    assert row.get("no_baseline", False) == (start > HOUR / 2)


@pytest.mark.parametrize(
    "older", [b"2026-02-01T00:00:00Z INFO long ago\n", gzip.compress(b"x" * 999, mtime=0)[:14]]
)
def test_a_baseline_that_is_silent_or_lost_does_not_make_everything_new(tmp_path, older):
    (tmp_path / ("app.log.1.gz" if older[0] == 0x1F else "app.log.1")).write_bytes(older)
    write(tmp_path / "app.log", [event for event in calm(7) if event[0] > HOUR and event[1] == "info"])
    assert overview(tmp_path, **WINDOW)["matches"] == []


def test_a_new_pods_errors_are_compared_with_the_old_pods(tmp_path):
    write(tmp_path / "old.log", [event for event in calm(7) if event[0] < LATE])
    write(
        tmp_path / "new.log", [x for x in calm(7) if x[0] > LATE] + burst("error", "no such column", 19, LATE)
    )
    assert sure(overview(tmp_path)) == [("new", "no such column")]
    assert overview(tmp_path)["matches"][0]["restarted"]["file"] == "new.log"


@pytest.mark.parametrize("stray", ["2099-01-01T00:00:00Z", "2026-08-01T00:00:00Z"])
@pytest.mark.parametrize("place", [0, 1, 30, "own log"])
def test_a_stray_time_does_not_move_the_window(tmp_path, stray, place):
    write(tmp_path / "app.log", burst("info", "tick", 200, 0))
    lines, line = (tmp_path / "app.log").read_text().splitlines(True), json.dumps({"time": stray}) + "\n"
    if place == "own log":
        (tmp_path / "other.log").write_text(line)
    else:
        lines.insert(len(lines) - place, line)
        (tmp_path / "app.log").write_text("".join(lines))
    assert overview(tmp_path)["until"] == "2026-03-01T11:59:25+00:00"


def test_a_log_that_was_just_rotated_is_one_log(tmp_path):
    write(tmp_path / "app.log.2", [event for event in calm(1) if event[0] < 1.2 * HOUR])
    write(
        tmp_path / "app.log",
        [x for x in calm(1) if x[0] >= 1.2 * HOUR] + burst("error", "disk full", 20, LATE),
    )
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress((tmp_path / "app.log").read_bytes()))
    (tmp_path / "app.log").write_text("")
    result = overview(tmp_path)
    assert sure(result) == [("new", "disk full")] and [row["file"] for row in result["files"]] == ["app.log"]
    assert (result["matches"][0]["file"], result["matches"][0]["log"]) == ("app.log.1.gz", "app.log")


def test_after_an_age_the_window_ends_now(tmp_path):
    ago = (datetime.now(UTC) - timedelta(seconds=seconds) for seconds in range(1800, 600, -3))
    (tmp_path / "app.log").write_text("".join(f"{each.isoformat()} INFO tick\n" for each in ago))
    assert found(overview(tmp_path, since="15m")) == [("stopped", "app.log")]
    assert found(overview(tmp_path)) == []
    assert "No record lies in the window" in overview(tmp_path, since="5m")["hints"][0]
    with pytest.raises(EmptyWindow):
        overview(tmp_path, since="5m", until="1h")


def test_among_too_many_patterns_a_new_error_is_found_and_counts_are_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "MAX_BYTES", 100_000)
    rng = random.Random(1)
    chatter = [
        (at, "info", " ".join("".join(rng.choices("ghjklm", k=6)) for _ in range(3)), {})
        for at in range(0, 2 * HOUR, 3)
    ]
    write(tmp_path / "app.log", [*chatter, (LATE, "error", "disk full", {})])
    result = overview(tmp_path, **WINDOW)
    assert found(result) == [("new", "disk full")] and result["approximate"]
    assert (result["files"][0]["records"], result["files"][0]["baseline_records"]) == (1201, 1200)


def test_when_time_runs_out_nothing_is_guessed_and_the_cursor_goes_on(tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    write(
        tmp_path / "app.log",
        [*slowed(calm(1, 400), "/api/search", 9, HOUR), *burst("error", "disk full", 20, LATE)],
    )
    whole, checks = overview(tmp_path, **WINDOW), {}

    def soon(work):
        checks[work] = checks.get(work, 0) + 1
        return checks[work] > 60

    monkeypatch.setattr(Work, "should_stop", soon)
    *partial, last = Tools(tmp_path, block=4096, index=False).pages("log_overview", **WINDOW)
    assert partial and not any(page["complete"] for page in partial)
    assert all(set(found(page)) <= set(found(whole)) for page in partial)
    assert (found(last), last["files"], last["complete"]) == (found(whole), whole["files"], True)


def test_many_logs_and_findings_come_in_pages(tmp_path):
    for number, name in enumerate(map("".join, product(WORDS[:5], repeat=2))):
        failure = burst("error", f"{name} failed {'again ' * number}" + "x" * 900, 20, LATE - 125 * number)
        write(tmp_path / f"{name}.log", burst("info", f"{name} is {'still ' * number}up", 30, 0) + failure)
    pages = list(Tools(tmp_path).pages("log_overview", **WINDOW))
    assert (pages[0]["logs"], pages[0]["groups"]) == (25, 25) and len(overview(tmp_path)["matches"]) >= 2
    names = sorted(each.name for each in tmp_path.iterdir())
    for field in ("matches", "files"):
        assert sorted(each["file"] for page in pages for each in page[field]) == names


def test_the_same_error_in_many_logs_is_one_finding(tmp_path):
    for number in range(60):
        write(
            tmp_path / f"pod-{number}.log",
            burst("info", "tick", 30, number) + burst("error", "disk full", 1, LATE + number),
        )
    (finding,) = overview(tmp_path)["matches"]
    assert (finding["key"], finding["count"], finding["file_count"]) == ("disk full", 60, 60)


def _crash_loop(cause, then=()):
    """A supervisor's log and its program's in one: calm, and then three crashes."""
    lines = [(at, f"INFO {cause} job {at} done") for at in range(600)]
    for at in (600, 610, 630):
        trace = f"panic: no {cause}\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:12 +0x1d"
        lines += [(at, f"INFO process started\n{trace}"), (at, "ERROR process failed, exit code 2")]
    lines += [(640, "WARN back-off before restarting the process"), *then]
    return "".join(f"{stamp(at)} {text}\n" for at, text in lines)


def test_crash_loops_that_keep_step_are_told_apart_and_last_until_a_start(tmp_path):
    (tmp_path / "pay.log").write_text(_crash_loop("till"))
    (tmp_path / "mail.log").write_text(
        _crash_loop("relay", [(650, "INFO process started"), (799, "INFO idle")])
    )

    def crashes(since):
        result = overview(tmp_path, since=stamp(since), until=stamp(800))
        return {each["key"]: each for each in result["matches"] if each["finding"] == "crash"}

    both = crashes(590)
    assert both.keys() == {"panic: no till", "panic: no relay"}
    for each in both.values():
        assert [other["file"] for other in each["also"] if "exit code" in other["key"]] == [each["file"]]
    assert crashes(700).keys() == {"panic: no till"}
