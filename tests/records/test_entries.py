"""Records that are written over several lines on purpose."""

import gzip
import json
import re

import pytest

from notes_diag.records.frame import anchors
from notes_diag.records.frame.anchors import GRID
from notes_diag.records.frame.heads import is_head
from notes_diag.sources.files.io import long_batches, window
from tests.harness import Tools, in_this_process
from tests.records.logs import records, tools_for


def events(count):
    return [
        {
            "labels": [{"name": "a {brace"}, {"name": 'a "quote'}],
            "message": f"order {number}",
            "severity": "ERROR" if number % 10 == 0 else "INFO",
            "timestamp": "2026-03-14T09:00:01Z",
        }
        for number in range(count)
    ]


def otlp(items):
    def record(item):
        body = {"stringValue": item["message"]}
        return {"timeUnixNano": "1773478801000000000", "severityText": item["severity"], "body": body}

    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    halves = items[:3], items[3:]
    return {
        "resourceLogs": [
            {"resource": resource, "scopeLogs": [{"logRecords": list(map(record, half))}]} for half in halves
        ]
    }


def jackson(items):
    bodies = (json.dumps(item, indent=2, separators=(",", " : "))[1:-1] for item in items)
    return "[ {" + "}, {".join(bodies) + "} ]"


EXPORTS = {
    "array": lambda items: json.dumps(items, indent=2),
    "array, one line": json.dumps,
    "array, a line each": lambda items: "[\n" + ",\n".join(map(json.dumps, items)) + "\n]",
    "array, an indented line each": lambda items: "[\n  " + ",\n  ".join(map(json.dumps, items)) + "\n]",
    "jackson": jackson,
    "jq": lambda items: "\n".join(json.dumps(item, indent=2) for item in items),
    "cloudtrail": lambda items: json.dumps({"Records": items}, indent=4),
    "cloudtrail, one line": lambda items: json.dumps({"Records": items}),
    "otlp": lambda items: json.dumps(otlp(items), indent=2),
    "otlp, one line": lambda items: json.dumps(otlp(items)),
}


@pytest.mark.parametrize("count", [20, GRID // 80], ids=["short", "longer than any record"])
@pytest.mark.parametrize("export", EXPORTS)
def test_each_object_of_an_export_is_a_record(tmp_path, export, count):
    tools = tools_for(tmp_path, EXPORTS[export](events(count)) + "\n")
    assert tools("log_summary", group_by="file")["total"] == count
    errors = tools("log_summary", level="error", since="2026-03-14")
    assert [group["count"] for group in errors["matches"]] == [-(-count // 10)]
    (match,) = tools("log_search", text='"order 11"')["matches"]
    assert match["level"] == "info"


def test_batches_are_paged_whole_in_blocks_of_any_size(tmp_path):
    text = (json.dumps({"Records": events(60)}) + "\n") * 3
    tools = tools_for(tmp_path, text, block=97)
    found = tools.texts(limit=50)
    assert [json.loads(each) for each in found] == events(60) * 3
    assert tools.texts(limit=50, order="newest") == found[::-1]


@pytest.mark.parametrize("export", ["otlp", "otlp, one line"])
def test_an_otlp_record_has_its_resources_attributes(tmp_path, export):
    tools = tools_for(tmp_path, EXPORTS[export](events(500)) + "\n")
    assert tools("log_summary", where="service.name=shop")["total"] == 500


@pytest.mark.parametrize(
    ("message", "printed", "count"),
    [
        ("got", {"order": 7}, 1),
        ("got", events(1)[0], 2),
        ("got:", events(1)[0], 1),
        ("got", events(2), 1),
    ],
)
def test_an_object_under_a_line_is_its_own_only_with_a_time_or_level(tmp_path, message, printed, count):
    text = f"2026-03-14 09:00:00 INFO {message}\n{json.dumps(printed, indent=2)}\n"
    assert len(records(tmp_path, text)) == count


def test_an_object_that_breaks_off_takes_no_other_record(tmp_path):
    text = '{"level":"info","msg":"pa\npanic: no till\n{"level":"info",\n{"level":"warn"}\n'
    assert [match["level"] for match in records(tmp_path, text)] == ["info", "fatal", "info", "warning"]


def test_mariadb_gives_a_time_once_a_second(tmp_path):
    entry = (
        "# User@Host: shop[shop] @ localhost [192.0.2.1]\n# Thread_id: 8  Schema:   QC_hit: No\n"
        "# Query_time: %d.5  Lock_time: 0.1\nuse till;\nSET timestamp=1773478801;\n"
        "SELECT *\nFROM carts WHERE Query_time=99 AND note='\"';\n"
    )
    tools = tools_for(tmp_path, "# Time: 260314  9:00:01\n" + entry % 1 + entry % 2)
    result = tools("log_summary", since="2026-03-14T09:00:01", where="user=shop database=till Query_time>2")
    assert result["total"] == 1 and not result["coverage"].get("unrecognised_lines")


def test_a_run_of_apt_has_the_fields_of_all_its_lines(tmp_path):
    run = (
        "\nStart-Date: 2026-03-14  09:00:01\nCommandline: apt install %s\n%sEnd-Date: 2026-03-14  09:00:05\n"
    )
    text = run % ("jq", "Install: jq:amd64 (1.6)\n") + run % ("nginx", "Error: dpkg returned (1)\n")
    tools = tools_for(tmp_path, text)
    assert [match.get("level") for match in tools.everything(since="2026-03-14")] == [None, "error"]
    assert tools("log_summary", where="Install~jq")["total"] == 1
    assert tools("log_summary")["total"] == 2


@pytest.fixture
def short_lines(monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setattr(window, "LONGEST_LINE", 3000)
    monkeypatch.setattr(long_batches, "LONGEST_BATCH", 30_000)
    monkeypatch.setattr(long_batches, "_CHUNK", 700)


@pytest.mark.parametrize("name", ["app.log", "app.log.gz"])
@pytest.mark.parametrize("export", ["cloudtrail, one line", "array, one line", "otlp, one line"])
@pytest.mark.parametrize("counts", [[100], [5, 60, 70, 5, 19, 40]])
@pytest.mark.one_in(3)
def test_a_batch_too_long_for_a_window_is_divided(tmp_path, short_lines, name, export, counts):
    text = "\n".join(EXPORTS[export](events(count)) for count in counts).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    tools = Tools(tmp_path, block=512)
    wanted = [(line, f"order {n}") for line, count in enumerate(counts, 1) for n in range(count)]
    for order, step in (("oldest", 1), ("newest", -1)):
        found = tools.everything(order=order, limit=37)[::step]
        assert [(each["line"], re.search(r"order \d+", each["text"])[0]) for each in found] == wanted
        assert not any(each.get("clipped") for each in found)
    errors = tools("log_summary", level="error", since="2026-03-14")
    assert (errors["total"], errors["complete"]) == (sum(-(-count // 10) for count in counts), True)
    assert tools("log_read", file=name, offset=found[50]["offset"])["matches"][0]["text"] == found[50]["text"]


def test_a_batch_past_the_limit_is_said(tmp_path, short_lines):
    result = tools_for(tmp_path, json.dumps({"Records": events(400)}), block=512)("log_summary")
    assert not result["complete"] and "32 MiB" in result["files"][0]["reason"]


def test_a_batch_of_tiny_records_keeps_those_whose_offsets_reach_the_next_block(tmp_path):
    filler = '[{"ts":1}]\n' * 3 + json.dumps({"pad": "x" * ((1 << 20) - 40_000)}) + "\n"
    text = filler + "[" + ",".join(['{"ts":1773478801}'] * 45_000) + "]\n"
    assert tools_for(tmp_path, text)("log_summary", since="2026-03-14", group_by="file")["total"] == 45_000


def test_a_long_run_of_empty_lines_is_passed_at_once(tmp_path, monkeypatch):
    judged = []
    in_this_process(monkeypatch)
    monkeypatch.setattr(anchors, "is_head", lambda *given: judged.append(given[1]) or is_head(*given))
    (tmp_path / "app.log").write_bytes(b"\n" * 3_000_000 + b"2026-03-14T09:00:00Z ERROR late\n")
    (match,) = Tools(tmp_path)("log_search", level="error")["matches"]
    assert match["line"] == 3_000_001 and 0 < len(judged) < 1000
