"""How far back log_overview looks, and what it makes of what it finds there."""

import gzip
import os
import random
from datetime import datetime

import pytest

from notes_diag.query.aggregates import moments, steps
from notes_diag.query.work import Work
from notes_diag.tools.counting import BadBaseline
from notes_diag.tools.fields import UnknownField
from notes_diag.tools.overview import history, survey
from tests.harness import Tools, in_this_process
from tests.questions.shop import HOUR, START, arrivals, burst, stamp, write

DAY = 24 * HOUR
END = 6 * DAY
LAST = {"since": stamp(END - 600), "until": stamp(END)}


def second(time):
    return (datetime.fromisoformat(time) - START).total_seconds()


def steady(per_hour=120, end=END, start=0, seed=1, level="info", message="served", **fields):
    return [(at, level, message, fields) for at in arrivals(random.Random(seed), per_hour, start, end)]


def kinds(result):
    return [(each["finding"], each["key"]) for each in result["matches"]]


@pytest.fixture
def week(tmp_path, monkeypatch):
    """Writes a file for each day, as if they were too large to be read by the second."""
    monkeypatch.setattr(survey, "_SMALL_BYTES", 0)
    monkeypatch.setattr(history, "_NEAR_RECORDS", 0)
    monkeypatch.setattr(history, "_FAR_SECONDS", 60)

    def written(events):
        for day in range(6):
            write(path := tmp_path / "app.log", [x for x in events if day * DAY <= x[0] < (day + 1) * DAY])
            if day < 5:
                (tmp_path / f"app.log.{5 - day}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
        return Tools(tmp_path)

    return written


def test_a_daily_job_is_not_new_and_a_first_error_is(week):
    nightly = [
        x
        for day in range(1, 7)
        for x in burst("error", "report failed", 20, day * DAY - 300, day * DAY - 200)
    ]
    result = week(steady() + nightly + burst("error", "disk full", 20, END - 100, END))(
        "log_overview", **LAST
    )
    assert kinds(result) == [("new", "disk full")] and second(result["history_since"]) < HOUR


def test_an_onset_days_before_the_window_is_found_to_the_second(week):
    trouble = steady(60, start=3.3 * DAY, seed=2, level="error", message="card refused")
    result = week(steady() + trouble)("log_overview", **LAST)
    assert kinds(result) == [("new", "card refused")]
    assert abs(second(result["matches"][0]["since"]) - trouble[0][0]) < 1
    assert second(result["baseline_until"]) <= trouble[0][0] and result["matches"][0]["baseline_count"] == 0


def test_errors_as_old_as_the_history_are_ongoing(week):
    result = week(steady() + steady(60, seed=2, level="error", message="card refused"))(
        "log_overview", **LAST
    )
    assert kinds(result) == [("ongoing", "card refused")] and second(result["history_since"]) < HOUR


def test_with_no_window_the_latest_trouble_is_found_days_back(week):
    outages = [x for at in (1.5 * DAY, 4.2 * DAY) for x in burst("error", "no route", 200, at, at + 400)]
    result = week(steady() + outages)("log_overview")
    assert kinds(result) == [("grown", "no route")]
    assert abs(second(result["since"]) - 4.2 * DAY) <= 1
    assert [abs(second(each["since"]) - 1.5 * DAY) <= HOUR for each in result["episodes"]] == [True]


def test_a_look_back_that_runs_out_of_time_says_how_far_it_got(week, monkeypatch):
    tools = week(
        steady() + burst("error", "disk full", 20, END - 100, END) + burst("error", "disk full", 90, 9, 99)
    )
    monkeypatch.setattr(history, "_FAR_SECONDS", 0)
    result = tools("log_overview", **LAST)
    assert kinds(result) == [("new", "disk full")] and result["complete"]
    assert END - 2400 <= second(result["history_since"]) < END - 2000


def test_nothing_after_until_is_used(tmp_path):
    before = steady(600, HOUR) + burst("error", "disk full", 30, 3000, 3300)
    window = {"since": stamp(3200), "until": stamp(3300)}
    write(tmp_path / "app.log", before)
    first = Tools(tmp_path)("log_overview", **window)
    write(
        tmp_path / "app.log",
        before + [x for at in range(4000, 9000, 900) for x in burst("error", "disk full", 30, at, at + 300)],
    )
    assert kinds(first) == [("new", "disk full")]
    assert Tools(tmp_path)("log_overview", **window) | {"cursor": 0} == first | {"cursor": 0}


def test_the_callers_baseline_is_the_calm_time(tmp_path):
    """Two outages fill most of the log, so only the caller knows that the quiet stretch is the usual."""
    errors = [
        x for x in steady(900, 2 * HOUR, seed=2, level="error", message="timeout") if not 1000 < x[0] < 1300
    ]
    write(tmp_path / "app.log", steady(20_000, 2 * HOUR) + errors)
    tools, window = Tools(tmp_path), {"since": stamp(7000), "until": stamp(7200)}
    result = tools("log_overview", baseline_since=stamp(1001), baseline_until=stamp(1300), **window)
    (finding,) = result["matches"]
    assert (finding["key"], finding["baseline_count"], second(result["baseline_until"])) == (
        "timeout",
        0,
        1300,
    )
    with pytest.raises(BadBaseline):
        tools("log_overview", baseline_since=stamp(1001), baseline_until=stamp(7100), **window)


def test_where_narrows_it(tmp_path):
    events = [x for n, team in enumerate("ab") for x in steady(900, HOUR, seed=n, team=team)]
    write(
        tmp_path / "app.log", events + [(at, "error", "quota", {"team": "a"}) for at in range(3000, 3600, 9)]
    )
    tools = Tools(tmp_path)
    assert kinds(tools("log_overview", where="team=a")) == [("new", "quota")]
    assert kinds(tools("log_overview", where="team=b")) == []
    with pytest.raises(UnknownField):
        tools("log_overview", where="taem=a")


@pytest.mark.parametrize("field", ["pid", "version"])
def test_a_new_pid_or_version_is_a_restart_in_a_log_that_has_no_error(tmp_path, field):
    old, new = (
        steady(3000, end, start, **{field: value}) for start, end, value in ((0, 500, 71), (500, 600, 93))
    )
    write(tmp_path / "backend.log", old + new)
    write(
        tmp_path / "edge.log",
        steady(3000, 600, message="passed on") + burst("error", "bad reply", 40, 503, 600),
    )
    (finding,) = Tools(tmp_path)("log_overview")["matches"]
    assert (finding["restarted"]["file"], finding["restarted"]["text"]) == ("backend.log", f"{field}=93")
    assert abs(second(finding["restarted"]["time"]) - 500) <= 10


@pytest.mark.parametrize(
    "last_words",
    [
        'Traceback (most recent call last):\n  File "w.py", line 3, in run\nMemoryError\n',
        "could not connect\n",
    ],
)
def test_a_worker_that_dies_after_hours_of_silence_is_in_the_last_hour(tmp_path, last_words):
    write(path := tmp_path / "worker.log", steady(60, HOUR), "logfmt")
    path.write_text(path.read_text() + last_words)
    os.utime(path, (START.timestamp() + 4.5 * HOUR,) * 2)
    finding = Tools(tmp_path)("log_overview", since=stamp(4 * HOUR), until=stamp(5 * HOUR))["matches"][0]
    assert last_words.split("\n")[-2] in finding["text"] and finding["count"] == 1
    assert second(finding["time"]) < HOUR and second(finding["time_until"]) == 4.5 * HOUR


def jobs(stuck_from):
    rng = random.Random(1)
    for number, at in enumerate(arrivals(rng, 3000, 0, 900)):
        town = " ".join(
            rng.sample(["old", "new", "port", "bay", "hill", "ford", "mill", "oak", "elm"], rng.randint(1, 3))
        )
        yield at, "info", f"job {number + 100} was taken from the queue", {}
        if at < stuck_from or number % 3:
            yield at + rng.random(), "info", f"job {number + 100} has a route to town: {town}", {}


@pytest.mark.parametrize("most", [None, 600])
def test_a_step_is_known_through_its_free_text_and_among_too_many_ids(tmp_path, monkeypatch, most):
    in_this_process(monkeypatch)
    if most:
        monkeypatch.setattr(steps, "_MOST", most)
    write(tmp_path / "app.log", list(jobs(700)))
    finding = Tools(tmp_path)("log_overview", since=stamp(800), until=stamp(900))["matches"][0]
    assert (finding["finding"], finding["key"]) == ("unfinished", "job <*> was taken from the queue")
    assert finding["missing"].startswith("job <*> has a route") and finding.get("approximate", False) == bool(
        most
    )
    assert abs(second(finding["since"]) - 700) <= (40 if most else 10)
    write(tmp_path / "app.log", list(jobs(900)))
    assert Tools(tmp_path)("log_overview")["matches"] == []


def test_every_field_goes_on_after_its_time_ran_out(tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    write(
        tmp_path / "app.log", steady(900, HOUR, team="a") + steady(90, HOUR, seed=2, level="error", team="b")
    )
    whole, checks = Tools(tmp_path)("log_summary", group_by="*", level="error"), {}

    def soon(work):
        checks[work] = checks.get(work, 0) + 1
        return checks[work] > 40

    monkeypatch.setattr(Work, "should_stop", soon)
    *partial, last = Tools(tmp_path, block=4096, index=False).pages(
        "log_summary", group_by="*", level="error"
    )
    assert partial and not any(page["complete"] or page["matches"] for page in partial)
    figures = (
        [(x["key"], x["subkey"], x["count"], x["share"]) for x in each["matches"]] for each in (whole, last)
    )
    assert next(figures) == next(figures) == [("team", "b", whole["total"], 1)]


def test_when_seconds_are_too_many_the_counts_stay_exact(tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    write(tmp_path / "app.log", steady(3000, HOUR) + burst("error", "disk full", 70, 3000, 3600))
    fine = Tools(tmp_path)("log_overview", since=stamp(3333), until=stamp(3599))
    monkeypatch.setattr(moments, "_MOST_PAIRS", 400)
    coarse = Tools(tmp_path, block=4096)("log_overview", since=stamp(3333), until=stamp(3599))
    figures = [
        [x[name] for name in ("key", "count", "since", "line")] for x in fine["matches"] + coarse["matches"]
    ]
    assert figures == [["disk full", 31, "2026-03-01T10:50:00+00:00", figures[0][3]]] * 2
