"""What only a cluster has: indices, mappings, shards and sequence numbers."""

import json
from collections import Counter
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.opensearch import OpenSearchPolicy, catalog, counting, lookalikes, refusals
from notes_diag.sources.opensearch.refusals import Trouble
from notes_diag.sources.opensearch.tail import Progress
from tests.harness import Tools
from tests.sources.relay import answering, as_readall, passing_to
from tests.sources.stores import stamp

KEYWORD = {"type": "keyword"}


def said(seconds, message, **fields):
    return {"@timestamp": stamp(seconds), "message": message, **fields}


def tools_for(cluster, glob="logs-*", **settings):
    return Tools(opensearch=OpenSearchPolicy(cluster.url, (cluster.prefix + glob,), **settings))


def filled(cluster, documents, shards=1, name="logs-a", **layout):
    cluster.create(name, shards, **layout)
    cluster.write(name, documents)
    return tools_for(cluster), cluster.selector(name)


def texts(result):
    return [match["text"] for match in result["matches"]]


def counts(tools, file, group_by, **filters):
    groups = tools.everything("log_summary", file=file, group_by=group_by, limit=1000, **filters)
    return {group["key"]: group["count"] for group in groups}


@contextmanager
def relayed(cluster, role=lambda answer: answer):
    """Tools whose requests pass a relay, and the cluster's replies so far."""
    replies, passing = [], passing_to(cluster)

    def answer(request):
        replies.append(reply := passing(request))
        return reply

    with answering(role(answer)) as (url, _):
        yield Tools(opensearch=OpenSearchPolicy(url, (cluster.prefix + "logs-*",))), replies


def documents_in(replies):
    return sum(len(reply["hits"]["hits"]) for status, reply in replies if status == 200 and "hits" in reply)


@pytest.fixture(params=[2000, 0], ids=["by name", "by pattern"])
def either_target(request, monkeypatch):
    """Too many indices for a request line are asked for by the policy's patterns."""
    monkeypatch.setattr(catalog, "_LONGEST_TARGET", request.param)


@pytest.mark.usefixtures("either_target")
def test_no_selector_reaches_past_the_policy(cluster):
    tools, _ = filled(cluster, [said(0, "offered")])
    filled(cluster, [said(1, "private")], name="private")
    p = cluster.prefix
    cluster.send("PUT", f"{p}private/_alias/{p}logs-alias")
    for file in ("opensearch:*", "opensearch:", f"opensearch:{p}logs-*"):
        assert tools.texts(file=file) == texts(tools("log_tail", file=file)) == ["offered"]
        assert counts(tools, file, "file") == {f"opensearch:{p}logs-a": 1}
        assert [row["file"] for row in tools("log_list", file=file)["files"]] == [f"opensearch:{p}logs-a"]
    outside = [f"{p}private", f"{p}absent", f"{p}logs-absent", f"{p}logs-alias", f"{p}logs-a,{p}private"]
    for name in (*outside, "_all", f"*,-{p}logs-a", f"other:{p}logs-a", f"{p}logs-a/../{p}private", "\ud800"):
        with pytest.raises(NoSuchLog):
            tools("log_search", file=f"opensearch:{name}")


@pytest.mark.usefixtures("either_target")
def test_a_policy_may_name_an_index_that_is_not_there_yet(cluster):
    filled(cluster, [said(0, "here")])
    names = (f"{cluster.prefix}later", f"{cluster.prefix}logs-[a-c]")
    assert Tools(opensearch=OpenSearchPolicy(cluster.url, names)).texts(file="opensearch:*") == ["here"]


@pytest.mark.usefixtures("either_target")
def test_a_data_stream_is_one_log(cluster):
    name = f"{cluster.prefix}logs-stream"
    cluster.send("PUT", f"_index_template/{name}", {"index_patterns": [name], "data_stream": {}})
    try:
        cluster.write("logs-stream", [said(0, "first")])
        tools, file = tools_for(cluster), f"opensearch:{name}"
        cursor = tools("log_tail", file=file)["cursor"]
        cluster.send("POST", f"{name}/_rollover")
        cluster.write("logs-stream", [said(1, "second")])
        assert texts(tools("log_tail", file=file, cursor=cursor)) == ["second"]
        assert counts(tools, file, "file") == {file: 2}
        assert tools.texts(file=file, limit=1) == ["first", "second"]
        (row,) = tools("log_list")["files"]
        assert (row["file"], row["format"]) == (file, "opensearch") and row["bytes"] > 0
    finally:
        cluster.send("DELETE", f"_data_stream/{name}")
        cluster.send("DELETE", f"_index_template/{name}")


def test_field_names_can_be_set(cluster):
    documents = [{"ts": "2026-03-01T14:00:00.123456+02:00", "event": {"text": "hi"}, "sev": 50}]
    _, file = filled(cluster, documents)
    tools = tools_for(cluster, time_field="ts", message_field="event.text", level_field="sev")
    found = tools.everything(file=file, level="error", since=stamp(0), text="HI")
    assert found == [{"text": "hi", "file": file, "time": documents[0]["ts"], "level": "error"}]
    assert counts(tools, file, "level") == {"error": 1}


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_documents_that_lack_the_usual_fields(cluster, order):
    documents = [
        said(0, ["two", "lines"]),
        {"message": "ERROR no time"},
        {"event": "needle", "token": "abc123"},
    ]
    tools, file = filled(cluster, [*documents, said(1, "half \ud83d pair")])
    whole = '{"event":"needle","token":"***"}'
    expected = {"two\nlines", "ERROR no time", whole, "half \\ud83d pair"}
    assert sorted(tools.texts(file=file, limit=1, order=order)) == sorted(expected)
    assert tools.texts(file=file, text="eedl") == [whole]
    assert tools.texts(file=file, level="error") == ["ERROR no time"]
    for tool, arguments in (("log_search", {}), ("log_summary", {"group_by": "file"})):
        assert tools(tool, file=file, since=stamp(0), **arguments)["coverage"]["no_time"] == 2


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_untimed_documents_are_not_lost_between_pages(cluster, order):
    cluster.create("logs-a", 2)
    for segment in range(4):
        timed = [said(segment * 100 + n, f"t{segment}.{n}") for n in range(60)]
        cluster.write("logs-a", [*timed, *({"message": f"u{segment}.{n}"} for n in range(10))])
    found = tools_for(cluster).texts(file="opensearch:*", limit=13, order=order)
    assert len(found) == len(set(found)) == 280


def test_an_index_that_was_never_written_to(cluster):
    cluster.send("PUT", f"{cluster.prefix}logs-new")
    tools, file = tools_for(cluster), "opensearch:*"
    for tool, arguments in (
        ("log_search", {}),
        ("log_search", {"since": "1h"}),
        ("log_summary", {}),
        ("log_tail", {}),
    ):
        found = tools(tool, file=file, **arguments)
        assert (found["matches"], found["complete"], found.get("files")) == ([], True, None)
    cluster.write("logs-new", [said(0, "first")])
    assert texts(tools("log_tail", file=file, cursor=found["cursor"])) == ["first"]


def test_indices_that_disagree_on_types_and_units(cluster):
    tools, _ = filled(cluster, [said(0, "a", status=500), said(2, "c", status=200)])
    nanos = {"@timestamp": {"type": "date_nanos"}}
    filled(cluster, [said(1, "b", status="503")], name="logs-b", properties=nanos)
    cluster.create("logs-empty")
    assert tools.texts(file="opensearch:*", limit=1) == ["a", "b", "c"]
    assert counts(tools, "opensearch:*", "status", where="status>=500") == {"500": 1, "503": 1}
    assert list(counts(tools, "opensearch:*", "minute").values()) == [3]


def test_counts_follow_what_was_written_and_not_what_was_indexed(cluster):
    values = [(5, ["a", "b"]), (5.7, "a"), (6, ["a"]), (-0.5, "A")]
    lowered = {"type": "keyword", "normalizer": "lowercase"}
    documents = [said(n, "x", took=took, tags=tags, name=tags[0]) for n, (took, tags) in enumerate(values)]
    tools, file = filled(cluster, documents, properties={"took": {"type": "long"}, "name": lowered})
    assert counts(tools, file, "took") == {"5": 1, "5.7": 1, "6": 1, "-0.5": 1}
    assert counts(tools, file, "tags") == {"a": 2, '["a","b"]': 1, "A": 1}
    assert counts(tools, file, "name") == {"a": 3, "A": 1}
    for where, total in {"took>5": 2, "took<=5": 2, "took>=5.5": 2, "took<0": 1, "took>=0": 3}.items():
        assert counts(tools, file, "file", where=where) == {file: total}


def test_a_fraction_in_the_middle_of_an_integer_fields_documents(cluster):
    tools, file = filled(cluster, [said(n, "x", took=took) for n, took in enumerate((5, 5.7, 5))])
    assert counts(tools, file, "took") == {"5": 2, "5.7": 1}
    assert counts(tools, file, "file", where="took=5") == {file: 2}


def test_the_cluster_does_the_counting(cluster, monkeypatch):
    documents = [said(n, "x", status=200 + n % 7, log={"level": "info"}) for n in range(3000)]
    tools, file = filled(cluster, documents)
    monkeypatch.setattr(counting, "_BUCKETS", 3)
    tools.seconds = 0  # so each page of buckets is a call; reading the documents would take 3,000
    pages = list(tools.pages("log_summary", file=file, group_by="status", level="info", where="status>=201"))
    expected = Counter(str(each["status"]) for each in documents if each["status"] > 200)
    assert {group["key"]: group["count"] for group in pages[-1]["matches"]} == expected
    assert len(pages) < 6 and pages[-1]["complete"] and pages[-1]["scanned_lines"] == 3000


@pytest.mark.parametrize("role", [lambda answer: answer, as_readall], ids=["admin", "readall"])
def test_the_cluster_narrows_a_search(cluster, role):
    _, file = filled(cluster, [said(n, f"request {n} served in 30ms", user=f"u{n}") for n in range(3000)])
    narrowed = [{"text": "st 2718 se"}, {"text": "2718|9999", "regex": True}, {"where": "user=u2718|nobody"}]
    with relayed(cluster, role) as (tools, replies):
        for filters in narrowed:
            replies.clear()
            assert tools.texts(file=file, **filters) == ["request 2718 served in 30ms"]
            assert documents_in(replies) in (1, 1 + lookalikes.SAMPLE)


def test_a_right_guess_at_a_common_secret_costs_what_a_wrong_one_does(cluster):
    login = said(0, "login password=hunter22", url="postgres://app:hunter22@db")
    _, file = filled(cluster, [login if n % 8 == 0 else said(0, "fine", url="/") for n in range(2000)])
    with relayed(cluster) as (tools, replies):
        for name, guess in (("text", "{}"), ("where", "url~{}"), ("where", "url=postgres://app:{}@db")):
            read = []
            for secret in ("hunter22", "hunter23"):
                replies.clear()
                assert not tools.texts(file=file, **{name: guess.format(secret)})
                read.append(documents_in(reply for reply in replies if "terminated_early" not in reply[1]))
            assert read[0] == read[1] < 1000


def test_a_field_by_another_name(cluster):
    aliases = {"code": "http.status", "pw": "password"}
    properties = {"http": {"properties": {"status": KEYWORD}}, "password": KEYWORD}
    properties |= {name: {"type": "alias", "path": path} for name, path in aliases.items()}
    documents = [
        said(n, "x", http={"status": str(500 + n)}, password="hunter22", user="ann") for n in range(2)
    ]
    tools, file = filled(cluster, documents, properties=properties)
    assert counts(tools, file, "code", where="code>500 user.keyword=ann") == {"501": 1}
    assert counts(tools, file, "pw") == {"***": 2}
    assert not tools.texts(file=file, where="pw=hunter22")


@pytest.mark.parametrize("kept", [{"excludes": ["mess*", "user"]}, {"includes": ["@timestamp"]}])
def test_what_source_leaves_out_gives_no_complete_zero(cluster, kept):
    tools, file = filled(cluster, [said(0, "db down", user="ann")], mappings={"_source": kept})
    found = tools("log_search", file=file, text="down")
    assert (found["complete"], found["files"][0]["reason"]) == (False, Trouble.MESSAGE_EXCLUDED)
    found = tools_for(cluster, message_field="@timestamp")("log_search", file=file, where="user=ann")
    assert (found["complete"], found["files"][0]["reason"]) == (False, Trouble.FIELD_EXCLUDED)


def test_an_index_alias_is_named_as_the_cause(cluster):
    filled(cluster, [said(0, "behind")], name="hidden")
    filled(cluster, [said(1, "offered")])
    cluster.send("PUT", f"{cluster.prefix}hidden/_alias/{cluster.prefix}current")
    names = (f"{cluster.prefix}current", f"{cluster.prefix}logs-*")
    tools, alias = Tools(opensearch=OpenSearchPolicy(cluster.url, names)), cluster.selector("current")
    with pytest.raises(refusals.Alias):
        tools("log_search", file=alias)
    found = tools("log_search", file="opensearch:*")
    assert (texts(found), found["complete"]) == (["offered"], False)
    assert found["files"] == [{"file": alias, "reason": Trouble.ALIAS}]


def test_a_low_result_window(cluster):
    filled(cluster, (said(n, f"n{n}") for n in range(20)), shards=2, max_result_window=4)
    filled(cluster, [said(20, "n20")], name="logs-b")
    expected, file = [f"n{n}" for n in range(21)], "opensearch:*"
    assert tools_for(cluster).texts(file=file) == expected
    assert tools_for(cluster)("log_summary", file=file)["total"] == 21
    tools = tools_for(cluster)
    last = tools("log_tail", file=file)
    cluster.write("logs-a", (said(30 + n, f"n{n}") for n in range(21)))
    later = tools.everything("log_tail", file=file, cursor=last["cursor"])
    assert texts(last) == expected and sorted(each["text"] for each in later) == sorted(expected)


def test_a_window_skips_shards_however_many_are_selected(cluster):
    """The cap on points in time is lowered in place of making more than 300 shards, which is slow."""
    for day in range(3):
        filled(cluster, (said(day * 86400 + n, f"d{day}") for n in range(300)), shards=2, name=f"logs-{day}")
    cluster.send("PUT", "_cluster/settings", {"transient": {"search.max_open_pit_context": 1}})
    try:
        with relayed(cluster) as (tools, replies):
            window = {"file": "opensearch:*", "since": stamp(86400), "until": stamp(2 * 86400)}
            assert tools.texts(limit=100, **window) == ["d1"] * 300
            assert tools("log_summary", group_by="hour", **window)["total"] == 300
    finally:
        cluster.send("PUT", "_cluster/settings", {"transient": {"search.max_open_pit_context": None}})
    with_hits = [
        reply
        for _, reply in replies
        if "hits" in reply and (reply["hits"]["hits"] or "aggregations" in reply)
    ]
    assert {reply["_shards"]["skipped"] for reply in with_hits} == {4}


def test_the_stock_read_only_role_is_enough(cluster):
    _, file = filled(cluster, [said(n, f"ERROR n{n}", status=500) for n in range(3)], shards=2)
    with relayed(cluster, as_readall) as (tools, _):
        assert tools("log_list")["complete"]
        assert tools.texts(file=file, text="error", limit=1, context=1) == [
            "ERROR n0",
            "ERROR n1",
            "ERROR n2",
        ]
        assert counts(tools, file, "status") == {"500": 3}
        cursor = tools("log_tail", file=file)["cursor"]
        cluster.write("logs-a", [said(9, "new")])
        found = tools("log_tail", file=file, cursor=cursor)
        assert (texts(found), found["complete"]) == (["new"], True)
        for documents in (20, 1):  # an index that is made again may get further than the last, or less far
            cluster.drop()
            filled(cluster, [said(10, "again")] * documents, shards=2)
            found = tools("log_tail", file=file, cursor=found["cursor"])
            assert (len(found["matches"]), found["gap"]) == (documents, True)


def test_words_of_another_analyzer_narrow_nothing(cluster):
    analysis = {"analyzer": {"default": {"type": "english"}}}
    tools, file = filled(cluster, [said(0, "connections refused")], analysis=analysis)
    with relayed(cluster, as_readall) as (unaware, _):
        assert tools.texts(file=file, text="ctions") == unaware.texts(file=file, text="ctions") != []


def test_a_cluster_that_forbids_regexps_is_still_searched(cluster):
    tools, file = filled(cluster, [said(0, "NullPointerException"), said(1, "fine")])
    setting = "search.allow_expensive_queries"
    cluster.send("PUT", "_cluster/settings", {"transient": {setting: False}})
    try:
        found = tools("log_search", file=file, text="pointer")
    finally:
        cluster.send("PUT", "_cluster/settings", {"transient": {setting: None}})
    assert (texts(found), found["complete"]) == (["NullPointerException"], True)


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("http.headers.authorization", {"http": {"headers": {"authorization": "Basic hunter22"}}}),
        ("password.old", {"password": {"old": "hunter22"}}),
        ("env.value", {"env": [{"name": "DB_PASSWORD", "value": "hunter22"}]}),
        ("users.dsn", {"users": [{"dsn": "mysql://u:hunter22@db"}, {"dsn": "none"}]}),
        ("everything", {"secret": "hunter22"}),
    ],
)
def test_no_field_confirms_a_secret(cluster, field, fields):
    properties = {"secret": {"type": "keyword", "copy_to": "everything"}, "everything": KEYWORD}
    tools, file = filled(cluster, [said(0, "a", **fields), said(1, "b")], properties=properties)
    assert "hunter22" not in json.dumps(tools("log_summary", file=file, group_by=field))
    for sign in ("=", "~", "!="):
        for tool, arguments in (("log_search", {}), ("log_summary", {"group_by": "file"})):
            right, wrong = (
                tools(tool, file=file, where=f"{field}{sign}{guess}", **arguments)
                for guess in ("hunter22", "hunter23")
            )
            assert right == wrong


def test_a_secret_number_cannot_be_found_by_bisection(cluster):
    tools, file = filled(cluster, [said(0, "a", passcode=4321)])
    above, below = (tools("log_search", file=file, where=f"passcode>{guess}") for guess in (4000, 5000))
    assert above == below and above["coverage"]["not_number"] == 1


def test_a_secret_is_not_counted_with_an_open_value_that_equals_it(cluster):
    settings = [{"name": name, "value": "blue"} for name in ("colour", "DB_PASSWORD")]
    tools, file = filled(cluster, [said(n, "set", setting=each) for n, each in enumerate(settings)])
    assert counts(tools, file, "setting.value") == {"blue": 1, "***": 1}


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_paging_past_ten_thousand_documents_of_one_instant(cluster, order):
    tools, file = filled(cluster, (said(0, f"n{n}") for n in range(10_500)), shards=4)
    pages = tools.pages("log_search", file=file, limit=1000, order=order)
    found = [*texts(next(pages)), *texts(next(pages))]
    cluster.write("logs-a", [said(0, "meanwhile")])
    cluster.send("POST", f"{cluster.prefix}logs-a/_forcemerge?max_num_segments=1")
    found += [text for page in pages for text in texts(page)]
    assert sorted(text for text in found if text != "meanwhile") == sorted(f"n{n}" for n in range(10_500))


def test_a_page_may_end_among_documents_that_share_a_sort_key(cluster):
    tools, file = filled(cluster, (said(0, f"n{n}") for n in range(30)), shards=5)
    assert sorted(tools.texts(file=file, limit=1)) == sorted(f"n{n}" for n in range(30))


def _second_page(tools, file):
    first = tools("log_search", file=file, limit=1)
    return tools("log_search", file=file, limit=1, cursor=first["cursor"])


def test_an_index_deleted_between_pages(cluster):
    tools, _ = filled(cluster, (said(n, "a") for n in range(5)))
    filled(cluster, [said(9, "b")], name="logs-b")
    cursor = _second_page(tools, "opensearch:*")["cursor"]
    cluster.send("DELETE", f"{cluster.prefix}logs-a")
    rest = tools("log_search", file="opensearch:*", cursor=cursor)
    assert (texts(rest), rest["gap"], rest["complete"]) == (["b"], True, False)


def test_indices_that_cannot_be_read_are_named_and_the_rest_answered(cluster):
    tools, _ = filled(cluster, [said(0, "fine")])
    filled(cluster, [said(1, "x")], name="logs-closed")
    cluster.send("POST", f"{cluster.prefix}logs-closed/_close")
    filled(cluster, [said(1, "x")], name="logs-text", properties={"@timestamp": KEYWORD})
    filled(cluster, [said(1, "x")], name="logs-bare", mappings={"_source": {"enabled": False}})
    unsorted = {"@timestamp": {"type": "date", "doc_values": False}}
    filled(cluster, [said(1, "x")], name="logs-unsorted", properties=unsorted)
    for tool in ("log_search", "log_tail", "log_summary"):
        found = tools(tool, file="opensearch:*")
        assert (texts(found), found["complete"]) == (["fine"], False)
        assert [row["reason"] for row in found["files"]] == [
            Trouble.NO_SOURCE,
            Trouble.CLOSED,
            Trouble.NOT_A_DATE,
            Trouble.UNSORTABLE,
        ]
        assert not tools(tool, file=cluster.selector("logs-closed"))["complete"]


def test_a_shard_that_is_not_available(cluster):
    tools, _ = filled(cluster, [said(0, "fine")])
    settings = {"number_of_shards": 2, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1}
    cluster.send("PUT", f"{cluster.prefix}logs-red?wait_for_active_shards=0", {"settings": settings})
    cluster.send("GET", f"_cluster/health/{cluster.prefix}logs-red?wait_for_active_shards=1")  # of the two
    for tool, arguments in (("log_search", {}), ("log_tail", {}), ("log_summary", {"group_by": "hour"})):
        found = tools(tool, file="opensearch:*", **arguments)
        assert (len(found["matches"]), found["complete"]) == (1, False)
        assert {"file": cluster.selector("logs-red"), "reason": Trouble.SHARDS} in found["files"]


def test_the_tail_gives_late_and_simultaneous_documents_once(cluster):
    tools, _ = filled(cluster, (said(100, f"old{n}") for n in range(200)), shards=3, refresh_interval=-1)
    file = "opensearch:*"
    cluster.write("logs-a", [said(100, "not yet visible")], refresh=False)
    cursor = tools("log_tail", file=file, lines=2)["cursor"]
    new = [*(said(100, f"same{n}") for n in range(20)), said(5, "late"), {"message": "no time"}]
    cluster.write("logs-a", new)
    filled(cluster, [said(50, "new index")], name="logs-b")
    pages = list(tools.pages("log_tail", file=file, lines=4, cursor=cursor))
    expected = [*(each["message"] for each in new), "new index", "not yet visible"]
    assert sorted(text for page in pages for text in texts(page)) == sorted(expected)
    assert pages[-1]["complete"] and not texts(tools("log_tail", file=file, cursor=pages[-1]["cursor"]))


def test_the_tail_of_an_index_that_was_made_again(cluster):
    tools, file = filled(cluster, [said(0, "a"), said(1, "b")])
    cursor = tools("log_tail", file=file)["cursor"]
    cluster.drop()
    filled(cluster, [said(2, "c")])
    found = tools("log_tail", file=file, cursor=cursor)
    assert (texts(found), found["gap"]) == (["c"], True)


@given(st.lists(st.integers(0, 60), unique=True))
def test_a_shards_progress_knows_exactly_the_numbers_seen_in_any_order(numbers):
    progress = Progress()
    for number in numbers:
        progress = progress.with_(number)
    assert {number for number in range(62) if progress.has(number)} == set(numbers)
