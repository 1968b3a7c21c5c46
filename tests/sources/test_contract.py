"""The same records as a file, and in a real journal, container, pod and OpenSearch, give the same answers."""

import json
import shutil
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.cli import main
from notes_diag.query.aggregates import ALWAYS_KEPT
from notes_diag.query.columns import Column, Level
from notes_diag.query.filters import ARGUMENTS
from notes_diag.query.filters.base import Filter, verdict
from notes_diag.query.grouping import KEYS, Grouping
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.sources.base import NoRecordThere, NoSuchLog
from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.docker.engine import Engine
from notes_diag.sources.journal import JournalPolicy
from notes_diag.sources.kubernetes import KubernetesPolicy
from notes_diag.sources.opensearch import OpenSearchPolicy
from notes_diag.tools.fields import UnknownField
from notes_diag.tools.words import Hint
from tests.guard.site import in_a_terminal
from tests.harness import Tools, served
from tests.sources.conftest import containers_in, namespace_in
from tests.sources.pods import container, eventually
from tests.sources.records import BEARER, CANARIES, IN_FIELD, IN_URL, INJECTED, PASSWORD, RECORDS, SECRETS
from tests.sources.stores import Cluster, Journal, stamp

FILE = "app.log"
_IN_THE_FILE = {}  # its answers are the same for every place
TEXT = {"type": "text"}
# How a cluster may keep the records: as it guesses by itself, and as people configure it.
LAYOUTS = {
    "dynamic": {},
    "keywords": {
        "properties": {
            "@timestamp": {"type": "date_nanos"},
            "message": {"type": "keyword", "ignore_above": 200},
            "log": {"properties": {"level": {"type": "keyword"}}},
            "path": {"type": "keyword"},
            "status": {"type": "keyword"},
            "password": {"type": "keyword"},
        }
    },
    "unindexed": {  # so the cluster can narrow and count by nothing but the time
        "mappings": {"dynamic": False},
        "properties": {"@timestamp": {"type": "date"}, "message": {"type": "text", "analyzer": "english"}},
    },
}


class Place(NamedTuple):
    selector: str
    policy: dict  # as the policy file has it

    def tools(self, folder, **policy):
        sections = {"journal": JournalPolicy, "opensearch": OpenSearchPolicy, "docker": DockerPolicy}
        sections["kubernetes"] = KubernetesPolicy
        tools = Tools(folder, **{key: sections[key](**value) for key, value in self.policy.items()}, **policy)
        tools.workspace.result_bytes = (
            1 << 20
        )  # an answer on one page is quicker, and has its doubts compared
        return tools


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    (logs / FILE).write_text("".join(record.line + "\n" for record in RECORDS), encoding="utf-8")
    return logs


@pytest.fixture(scope="module", params=["journal", "docker", "k8s", *LAYOUTS])
def place(request, tmp_path_factory):
    if request.param == "journal":
        request.getfixturevalue("journal_tools")
        journal = Journal(tmp_path_factory.mktemp("journal"))
        journal.write(record.entry() for record in RECORDS)
        yield Place("journal:app", {"journal": {"units": ["app*"], "directory": str(journal.folder)}})
        return
    if request.param in ("docker", "podman"):
        made = containers_in(request.param, tmp_path_factory.mktemp("containers"))
        made.write("app", ((each.seconds, line) for each in RECORDS for line in each.line.split("\n")))
        with pytest.MonkeyPatch.context() as patch:
            for name, value in made.environment().items():
                patch.setenv(name, value)
            listed = Engine(shutil.which(made.program), Work()).containers()
            patch.setattr(Engine, "containers", lambda _: listed)  # spares each call a process
            yield Place(made.selector("app"), {"docker": {"containers": [made.prefix + "*"]}})
        made.drop()
        return
    if request.param == "k8s":
        pods = namespace_in(tmp_path_factory.mktemp("pods"))
        pods.apply(pods.pod("app", container("exec sleep 9999")))
        eventually(pods.running)
        pods.forget_events("app")
        pods.write("app", ((each.seconds, line) for each in RECORDS for line in each.line.split("\n")))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", pods.path())
            yield Place(pods.selector("app"), {"kubernetes": {"pods": [f"{pods.name}/*"]}})
        pods.drop()
        return
    cluster = Cluster(request.getfixturevalue("cluster_url"))
    layout = LAYOUTS[request.param]
    cluster.create("app", 3, **layout | {"properties": {"password": TEXT} | layout.get("properties", {})})
    cluster.write("app", (record.document() for record in RECORDS))
    yield Place(
        cluster.selector("app"), {"opensearch": {"url": cluster.url, "indices": [cluster.prefix + "*"]}}
    )
    cluster.drop()


def only(*places):
    return pytest.mark.parametrize("place", places, indirect=True, scope="module")


narrowing = only("dynamic", "keywords")  # elsewhere every record is read, whatever is asked
each_source = only("journal", "docker", "k8s", "dynamic")
each_engine_too = only("journal", "docker", "k8s", "podman", "dynamic")


@pytest.fixture(scope="module")
def tools(place, folder):
    return place.tools(folder)


@each_source
def test_a_closed_log_is_left_out_until_a_grant(place, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    labels, policy = {place.selector: {"needs_grant": True}}, tmp_path / "policy.json"
    policy.write_text(json.dumps({"logs": [str(folder)], "labels": labels, **place.policy}))
    with served("--policy", policy) as server:
        listed = server("log_list")
        assert place.selector not in str(listed) and not listed["complete"]
        absent = server.refusal("log_search", file=place.selector + "x")
        assert server.refusal("log_search", file=place.selector) == absent
        in_a_terminal("read", place.selector, "--purpose", "x", "--for", "1m", "--policy", policy)
        assert server("log_summary", file=place.selector)["total"] == len(RECORDS)


def answer(tools, tool, file, **arguments):
    """All the pages as one, less what only files have."""
    pages = list(tools.pages(tool, file=file, **arguments))
    matches = [
        {key: value for key, value in match.items() if key not in ("file", "offset", "line", "decoded")}
        | ({"key": "the log"} if arguments.get("group_by") == "file" else {})
        for page in pages
        for match in page["matches"]
    ]
    whole = {
        key: pages[-1].get(key)
        for key in (
            "complete",
            "stop_reason",
            "total",
            "groups",
            "baseline_total",
            "stats",
            "baseline_stats",
            "unit",
        )
    }
    counted = pages[-1:] if tool == "log_summary" else pages
    doubts = {
        doubt: sum(page["coverage"].get(doubt, 0) for page in counted)
        for doubt in ("no_time", "no_level", "no_field", "not_number")
    }
    return whole | {"matches": matches, "doubts": doubts if len(counted) == 1 else None}


def agreed(tools, place, tool, by_id=False, **arguments):
    """`by_id`: files look only at the records that hold an id, so they have fewer doubts."""
    asked = repr((tool, arguments, tools.workspace.policy.mask_secrets))
    if asked not in _IN_THE_FILE:
        _IN_THE_FILE[asked] = answer(tools, tool, FILE, **arguments)
    expected = dict(_IN_THE_FILE[asked])
    found = answer(tools, tool, place.selector, **arguments)
    if by_id or None in (expected["doubts"], found["doubts"]):  # a page may count doubts that it read ahead
        expected["doubts"] = found["doubts"] = None
    assert found == expected
    assert found["complete"]
    return found


FILTERS = [
    ({}, len(RECORDS)),
    ({"text": "PointerExcep"}, 1),
    ({"text": "service.check"}, 1),
    ({"text": "ror: disk quo"}, 1),
    ({"text": "ошибка соед"}, 1),
    ({"text": "ошибка", "case_sensitive": True}, 0),
    ({"text": "strasse"}, 1),
    ({"text": "t, file mov"}, 1),
    ({"text": "0 kelvin"}, 1),
    ({"text": "连接"}, 1),
    ({"text": "needleinblob"}, 1),
    ({"text": "farend"}, 1),
    ({"text": "a+b (c) [d] {e} a*b OR *:*"}, 1),
    ({"text": "*:*"}, 1),
    ({"text": "d out"}, None),
    ({"text": "no such words"}, 0),
    ({"text": r"req-00[0-3]f (done|timed)", "regex": True}, 4),
    ({"text": r"^OSError|Null\w+", "regex": True}, 2),
    ({"text": r"\d{3}ms", "regex": True}, 1),
    ({"text": "request", "exclude": "/api/"}, None),
    ({"text": "password=***"}, 2),
    ({"level": "error"}, None),
    ({"where": "level=warning"}, None),
    ({"since": stamp(372.5), "until": stamp(745)}, 10),
    ({"since": "2026-03-01T12:06:12.5001Z", "until": "2026-03-01T12:12:25.0001Z"}, 10),
    ({"since": stamp(373), "until": stamp(380)}, 0),
    ({"since": "1960-01-01", "until": "2300-01-01"}, len(RECORDS)),
    ({"where": "status>=500"}, None),
    ({"where": "status=5xx path=/api/*"}, None),
    ({"where": "status=304"}, 1),
    ({"where": "status!=200 path~USER"}, None),
    ({"where": "status<99999999999999 took>100.125"}, None),
    ({"where": "took<=20.375", "level": "warning", "since": stamp(600)}, None),
    ({"where": "wait>500ms"}, 1),
    ({"where": "url~deep/deep"}, 1),
    ({"where": "password=***"}, 2),
    ({"where": "url=postgres://app:***@db/shop"}, 1),
    ({"text": "upstream lag"}, 1),
    ({"text": "офис"}, 1),
    ({"text": "\\xff"}, 0),
    ({"text": "sid=abc123"}, 0),
    ({"text": "Cookie", "level": "error"}, 0),
    ({"text": "Cookie", "where": "status=500"}, 0),
    ({"where": "status=404|5xx path~users|health level=warning|error"}, None),
    ({"where": "status!=200|404 path=/health|/api/u*"}, None),
    ({"where": "route=/api/orders/<*>"}, 2),
    ({"text": r"req-00(?P<status>\d\d) ", "regex": True, "where": "status<10"}, 10),
]


@pytest.mark.parametrize(("filters", "count"), FILTERS, ids=lambda each: json.dumps(each))
def test_search_and_count(tools, place, filters, count):
    found = agreed(tools, place, "log_search", limit=1000, **filters)["matches"]
    assert len(found) == count if count is not None else found
    if "opensearch" in place.policy:  # only a cluster counts in another way than it searches
        assert agreed(tools, place, "log_summary", group_by="level", **filters)["total"] == len(found)


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("filters", [{"level": "error"}, {"since": stamp(900), "until": stamp(2000)}])
@each_source
def test_small_pages(tools, place, order, filters):
    assert len(agreed(tools, place, "log_search", limit=11, order=order, **filters)["matches"]) > 21


@pytest.mark.parametrize("order", ["oldest", "newest"])
@each_engine_too
def test_context(tools, place, order):
    found = agreed(tools, place, "log_search", text="login", context=2, order=order)["matches"]
    assert [(len(each["before"]), len(each["after"])) for each in found] == [(2, 2)] * 2
    assert "before" not in agreed(tools, place, "log_search", until=stamp(1), context=1)["matches"][0]


SUMMARIES = [
    *({"group_by": key} for key in (*KEYS, "90s", "status", "path", "route", "took", "url", "password")),
    {"group_by": "10m,level", "where": "status>=404"},
    {"group_by": "path,status", "level": "warning"},
    {"group_by": "route", "stats": "took", "sort": "p95"},
    {"group_by": "hour", "stats": "wait", "where": "wait>0ms"},
    {
        "group_by": "end",
        "stats": "id",
        "sort": "sum",
        "text": r"req-00(?P<id>\d+) (?P<end>\w+)",
        "regex": True,
    },
    {"group_by": "path", "stats": "took", "since": stamp(4000), "baseline_since": stamp(0)},
    {"group_by": "status", "since": stamp(8800), "baseline_since": stamp(0)},
]


@pytest.mark.parametrize("arguments", SUMMARIES, ids=json.dumps)
def test_groups(tools, place, arguments):
    found = agreed(tools, place, "log_summary", limit=1000, **arguments)
    assert found["groups"]
    if arguments.get("since") == stamp(8800):
        assert any(group["count"] == 0 and group["last_time"] for group in found["matches"])


def test_the_cases_cover_every_filter_and_aggregate():
    """`pattern` has a test of its own, since its argument comes from an answer."""
    assert {name for filters, _ in FILTERS for name in filters} | {"pattern"} == {
        each.name for each in ARGUMENTS
    }
    assert set(ALWAYS_KEPT) == {"count", "first", "last", "assumed", "unrecognised"}


class Odd(Filter, Column):
    """A filter, and a key, that no source has heard of."""

    def of(self, row):
        return str(len(row.text) % 2)

    def judge(self, row, coverage):
        return verdict(self.of(row) == "1")


@pytest.mark.parametrize(("filters", "key"), [([Odd()], Level()), ([], Odd())], ids=["filter", "key"])
@each_source
def test_what_a_source_does_not_know_is_judged_record_by_record(tools, place, filters, key):
    query, counts = Query(), []
    query.filters = tuple(filters)
    for file in (FILE, place.selector):
        tally = Tally(Grouping((key,)))
        tools.workspace.source(file)[1].count(file, query, None, tally, Work())
        counts.append(dict(zip(tally.numbers, tally.counts, strict=True)))
    assert counts[0] == counts[1] and len(counts[0]) > 1


@each_source
def test_a_clipped_record_can_be_read_whole(tools, place):
    (match,) = tools("log_search", file=place.selector, text="farend")["matches"]
    found = tools("log_read", file=match["file"], offset=match["offset"], context=1)["matches"][0]
    assert (
        match["clipped"] and found["text"] in [record.line for record in RECORDS] and len(found["after"]) == 1
    )
    with pytest.raises(NoRecordThere):
        tools("log_read", file=match["file"], offset=match["offset"] ^ 1)


@each_source
def test_hours_in_a_zone_that_is_not_whole_hours_off(place, folder):
    tools = place.tools(folder, timezone=ZoneInfo("Asia/Kathmandu"))
    counts = [
        [(each["key"], each["count"]) for each in tools.everything("log_summary", file=file, group_by="hour")]
        for file in (FILE, place.selector)
    ]
    assert counts[0] == counts[1] and counts[0][0][0].endswith(":00:00+05:45")


@each_source
def test_the_overviews_account_of_a_log(tools, place):
    rows = [tools("log_overview", file=file)["files"] for file in (FILE, place.selector)]
    (ours,), (theirs,) = rows
    assert ours.pop("field", "").lower() == theirs.pop("field", "").lower()  # the journal has only capitals
    assert ours | {"file": theirs["file"]} == theirs


@each_source
def test_baseline_and_a_pattern_as_a_filter(tools, place):
    groups = agreed(tools, place, "log_summary", since=stamp(4000), baseline_since=stamp(0), limit=1000)[
        "matches"
    ]
    largest = max(groups, key=lambda group: group["count"])
    found = agreed(tools, place, "log_search", since=stamp(4000), pattern=largest["key"], limit=1000)
    assert len(found["matches"]) == largest["count"]


@each_engine_too
def test_tail_and_list(tools, place):
    tails = [tools("log_tail", file=file, lines=9) for file in (FILE, place.selector)]
    assert [each["text"] for each in tails[0]["matches"]] == [each["text"] for each in tails[1]["matches"]]
    quiet = tools("log_tail", file=place.selector, cursor=tails[1]["cursor"])
    assert (quiet["matches"], quiet["complete"]) == ([], True)
    rows = tools("log_list")["files"]
    assert len(rows) == 2 and len({(row["first_time"], row["last_time"]) for row in rows}) == 1
    assert all({"status", "path"} <= set(row["fields"]) for row in rows)


@each_engine_too
def test_pages_add_up_to_the_records_scanned(tools, place):
    pages = tools.pages("log_search", file=place.selector, text="timed out", limit=30)
    traces = sum(each.line.count("\n") for each in RECORDS) * (
        "kubernetes" in place.policy
    )  # it counts lines
    assert sum(page["scanned_lines"] for page in pages) == len(RECORDS) + traces


@each_source
def test_out_of_time_loses_and_repeats_nothing(place, folder):
    hurried, patient = place.tools(folder), place.tools(folder)
    hurried.seconds = 0
    window = {"since": stamp(1000), "until": stamp(1300)}
    pages = list(hurried.pages("log_search", file=place.selector, **window))
    assert pages[0]["stop_reason"] == "time_budget" and not pages[0]["complete"]
    assert [each["text"] for page in pages for each in page["matches"]] == patient.texts(file=FILE, **window)
    for group_by in ("pattern", "status"):
        *_, last = hurried.pages("log_summary", file=place.selector, group_by=group_by, **window)
        whole = patient("log_summary", file=place.selector, group_by=group_by, **window)
        assert last["complete"] and last["matches"] == whole["matches"]


@pytest.mark.parametrize("tool", ["log_search", "log_summary"])
@each_source
def test_a_zero_says_where_the_text_was_looked_for(tools, place, tool):
    hints = None if place.policy.keys() & {"docker", "kubernetes"} else [Hint.MESSAGE_ONLY]  # a line is all
    assert tools(tool, file=place.selector, text="nonesuch").get("hints") == hints
    assert "hints" not in tools(tool, file=FILE, text="nonesuch")


@each_source
def test_errors(tools, place):
    with pytest.raises(NoSuchLog):
        tools("log_search", file=place.selector + "-absent")
    with pytest.raises(UnknownField):
        tools("log_search", file=place.selector, where="nonesuch=1")


@pytest.mark.parametrize(
    ("secret", "guesses"),
    [
        (PASSWORD, ["text={}", "exclude={}", "where=password={}", "where=password~{}", "where=password!={}"]),
        (BEARER, ["text=Bearer {}", "where=message~{} status=200"]),
        (IN_URL, ["text={}", "where=url~{}", "where=url=postgres://app:{}@db/shop", "where=url=*{}*"]),
        ("4321", ["where=password={}", "where=password>={}", "where=password<={}"]),
    ],
    ids=["password", "bearer", "url", "number"],
)
@narrowing
def test_a_right_guess_gets_the_same_result_as_a_wrong_one(tools, place, secret, guesses):
    def result(tool, guess, value, **arguments):
        name, _, pattern = guess.partition("=")
        try:
            found = tools(tool, file=place.selector, **{name: pattern.format(value)}, **arguments)
        except UnknownField:
            return "unknown field"
        return found | {"cursor": bool(found.get("cursor"))}

    wrong = "9876" if secret.isdigit() else secret[::-1]
    for guess in guesses:
        for tool, arguments in (("log_search", {}), ("log_summary", {"group_by": "level"})):
            assert result(tool, guess, secret, **arguments) == result(tool, guess, wrong, **arguments), guess


@each_source
def test_the_operator_can_turn_masking_off(place, folder):
    tools = place.tools(folder, mask_secrets=False)
    assert len(agreed(tools, place, "log_search", True, where=f"password={PASSWORD}")["matches"]) == 1


@each_source
def test_canaries_over_stdio(place, tmp_path):
    (tmp_path / "policy.json").write_text(json.dumps(place.policy))
    with served("--policy", tmp_path / "policy.json") as server:
        file = place.selector
        results = [
            server("log_list"),
            *server.pages("log_search", file=file, limit=1000),
            server("log_search", file=file, text="login", context=3),
            server("log_tail", file=file, lines=1000),
            *(server("log_summary", file=file, group_by=by) for by in ("pattern", "user", "password", "url")),
            server.refusal("log_search", file=f"{file}{INJECTED}"),
            server.refusal("log_summary", file=file, group_by=IN_FIELD),
        ]
        stderr = server.wire.stderr_tail()
    sightings = CANARIES.find(results)
    assert {each.label for each in sightings} == {"message", "field"}
    outside = [{key: value for key, value in each.items() if key != "matches"} for each in results]
    assert not CANARIES.find([outside, stderr])
    assert not SECRETS.find([results, stderr])
    assert {(each["source"], each["trust"]) for each in results[1:-2]} == {
        (file.partition(":")[0], "untrusted")
    }


@each_source
def test_the_command_line(place, tmp_path, capsys):
    (tmp_path / "policy.json").write_text(json.dumps(place.policy))
    assert main(["search", "--policy", str(tmp_path / "policy.json"), "pointer", place.selector]) == 0
    assert "NullPointerException" in capsys.readouterr().out


@st.composite
def substrings(draw):
    line = draw(st.sampled_from([each.line for each in RECORDS if "request" not in each.words]))
    line = draw(st.sampled_from(line.split("\n")))
    start = draw(st.integers(0, len(line) - 1))
    return draw(st.sampled_from([str, str.upper, str.casefold]))(
        line[start : start + draw(st.integers(1, 40))]
    )


@narrowing
@settings(max_examples=20)
@given(substrings())
def test_any_substring_is_found_as_in_a_file(tools, place, text):
    agreed(tools, place, "log_summary", group_by="level", text=text)
