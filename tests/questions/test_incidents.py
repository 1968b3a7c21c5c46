"""log_overview on what real programs wrote during staged incidents."""

import json
import re
from datetime import datetime

import pytest

from tests.harness import THOROUGH, Tools, served
from tests.questions.incidents import RECORDED, SHOP, STAGED, folder_of, misses

ALERTS = SHOP + STAGED + RECORDED
FAULTS = [alert for alert in ALERTS if not alert.is_calm]
# The service whose code is at fault must lead, and not those that it made fail.
FAULTY = {
    "returns-early": "pricing.log",
    "wrong-value": "riders.log",
    "throws": "dispatch.log",
    "swallows": "stock.log",
    "returns-early-in-a-loop": "rates.log",
    "call-left-out": "booking.log",
    "throws-unlogged": "billing.log",
}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    parent = tmp_path_factory.mktemp("incidents")
    return lambda alert: folder_of(alert, parent)


def size(result):
    return len(json.dumps(result, ensure_ascii=False).encode())


def named(name):
    return next(alert for alert in FAULTS if alert.name == name)


def each_figure_is_what_a_summary_gives(tools, result):
    window = {end: result[end] for end in ("since", "until")}
    baseline = {end: result[f"baseline_{end}"] for end in ("since", "until")}
    for each in result["matches"]:
        assert (
            tools("log_read", file=each["file"], offset=each["offset"])["matches"][0]["line"] == each["line"]
        )
        if each["finding"] == "slower":
            assert tools("log_search", file=each["file"], where=each["where"], **window)["matches"]
            groups = tools(
                "log_summary", file=each["file"], group_by=each["group_by"], stats=each["field"], **window
            )
            assert each["stats"] == next(x["stats"] for x in groups["matches"] if x["key"] == each["key"])
        elif each["finding"] != "unfinished" and "rare" not in each:
            assert (
                tools("log_summary", file=each["file"], pattern=each["key"], **window)["total"]
                == each["count"]
            )
    for row in result["files"][:2]:
        assert tools("log_summary", file=row["file"], **window)["total"] == row["records"]
        assert tools("log_summary", file=row["file"], level="error", **window)["total"] == row["errors"]
    row = result["files"][0]
    assert tools("log_summary", file=row["file"], **baseline)["total"] == row["baseline_records"]


@pytest.mark.parametrize("alert", FAULTS, ids=lambda alert: alert.name)
@pytest.mark.one_in(2)
def test_the_first_two_findings_have_the_cause_its_value_and_its_onset(folder, alert):
    tools, kinds = Tools(folder(alert)), ["late", "early", "exact"]
    for kind in kinds if THOROUGH else [kinds[FAULTS.index(alert) % 3]]:
        result = tools("log_overview", **alert.window(kind))
        # The first request that this fault struck came 11 s after it was switched on.
        expected = ["onset"] if alert.name == "call-left-out" else []
        assert misses(alert, result) == expected, kind
        assert alert.name not in FAULTY or result["matches"][0]["file"] == FAULTY[alert.name]
        if kind == "exact":
            each_figure_is_what_a_summary_gives(tools, result)
        assert result["complete"] and size(result) <= 4000
        times = [
            x[name]
            for x in result["matches"] + result["files"]
            for name in ("since", "last_time")
            if name in x
        ]
        assert max(map(datetime.fromisoformat, times)) < datetime.fromisoformat(result["until"])


@pytest.mark.parametrize("alerts", [SHOP + RECORDED, STAGED], ids=["shop", "staged"])
@pytest.mark.one_in(2)
def test_nine_of_ten_calm_windows_have_no_finding(folder, alerts):
    calm = [Tools(folder(x))("log_overview", **x.window("exact")) for x in alerts if x.is_calm]
    assert sum(bool(result["matches"]) for result in calm) <= len(calm) / 10
    assert all(size(result) <= 2000 for result in calm if not result["matches"])


def test_each_alert_of_the_shop_takes_one_small_call_over_stdio(folder):
    with served("--logs", folder(SHOP[0])) as server:
        results = [server("log_overview", **alert.window("exact")) for alert in SHOP]
    assert [misses(*pair) for pair in zip(SHOP, results, strict=True)] == [[]] * 6
    assert sum(map(size, results)) < 14_000
    busiest = results[0]["files"][0]
    assert busiest["file"] == "haproxy.log" and busiest["p95"] < 2 * busiest["baseline_p95"]


def test_an_expired_certificate_is_one_story_that_its_cause_leads(folder):
    (story,) = Tools(folder(alert := named("cert")))("log_overview", **alert.window("exact"))["matches"]
    assert "certificate has expired" in story["key"] and "restarted" not in story
    assert {"haproxy.log", "payments/puma.log"} <= {each["file"] for each in story["also"]}
    assert all(each.keys() == {"file", "key", "count"} for each in story["also"])


def test_a_reload_joins_the_story_that_it_began(folder):
    (story,) = Tools(folder(alert := named("reload")))("log_overview", **alert.window("late"))["matches"]
    assert story["restarted"]["time"] == story["since"] == "2027-01-02T17:10:20+00:00"
    assert {(x["field"], x["value"]) for x in story["explained_by"]} == {
        ("pid", "8469"),
        ("termination_state", "sH--"),
    }


def test_two_unrelated_events_are_two_stories(folder):
    alert = named("two-at-once-comments")
    first, second = Tools(folder(alert))("log_overview", **alert.window("exact"))["matches"]
    assert "maxmemory" in first["key"] and "photos" not in json.dumps(first)
    assert "status=403" in second["key"] and "comments" not in json.dumps(second)


def test_a_value_in_another_log_of_the_same_requests_explains_a_failure(folder):
    alert = named("wrong-value-same-lines")
    (story,) = Tools(folder(alert))("log_overview", **alert.window("exact"))["matches"]
    value = {"field": "currency", "value": "XXX", "share": 1, "baseline_share": 0, "file": "rates.log"}
    assert story["file"] == "billing.log" and story["explained_by"][0] == value


def test_a_fall_is_one_story_with_the_value_that_went_missing(folder):
    alert = named("fewer-requests")
    (story,) = Tools(folder(alert))("log_overview", **alert.window("exact"))["matches"]
    assert story["finding"] == "fallen" and 0 < story["count"] < story["baseline_count"] / 2
    (lost,) = story["explained_by"]
    assert lost["value"] == "android" and lost["share"] < 0.2 < 0.5 < lost["baseline_share"]


def test_with_no_window_it_is_the_latest_trouble_and_lists_the_earlier_ones(folder):
    tools = Tools(folder(SHOP[0]))
    *earlier, latest = (alert for alert in SHOP if not alert.is_calm)
    result = tools("log_overview")
    assert misses(latest, result) == []
    for alert, episode in zip(earlier, result["episodes"], strict=True):
        assert abs(datetime.fromisoformat(episode["since"]) - alert.since).total_seconds() <= 10
        if THOROUGH or alert is earlier[-1]:
            assert misses(alert, tools("log_overview", until=episode["until"])) == []


def test_every_field_finds_the_server_and_the_client_with_exact_counts(folder):
    tools, lines = Tools(folder(SHOP[0])), (folder(SHOP[0]) / "haproxy.log").read_text().splitlines()
    window = named("disk").window("exact") | {"file": "haproxy.log"}
    groups = tools("log_summary", group_by="*", where="status>=500", **window)["matches"]
    server = next(each for each in groups[:3] if each["key"] == "server")
    failed = tools("log_summary", where="status>=500 server=cart2", **window)["total"]
    others = tools("log_summary", where="status<500 server=cart2", **window)["total"]
    assert (server["subkey"], server["count"], server["baseline_count"]) == ("cart2", failed, others)
    assert "cart/cart2" in server["text"] and "status" not in [each["key"] for each in groups]

    times = {"since": "2027-01-02T17:13:30Z", "baseline_since": "2027-01-02T17:12Z"}
    first = tools("log_summary", group_by="*", file="haproxy.log", examples=False, **times)["matches"][0]
    count = sum(bool(re.search(r" 127\.0\.4\.177:", line)) for line in lines)
    assert (first["key"], first["subkey"], first["count"], first["baseline_share"]) == (
        "client",
        "127.0.4.177",
        count,
        0,
    )
    assert "text" not in first
