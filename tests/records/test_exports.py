"""What log stores answer and export. The layouts follow their makers' references; the values are made up."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import Tools, in_this_process
from tests.records.logs import tools_for

EPOCH = 1773478800  # 2026-03-14T09:00:00Z
WINDOW = {"since": "2026-03-14T09:00", "until": "2026-03-14T09:01"}


def entries(count):
    """Each with its time in seconds and in ISO 8601, and a line. Only the line says that it is an error."""
    for n in range(count):
        line = f"ERROR card {n} declined" if n % 10 == 7 else f"paid {n}"
        yield EPOCH + n % 60, f"2026-03-14T09:00:{n % 60:02}.000Z", line


def hit(iso, line):
    source = {"@timestamp": iso, "log": {"level": "info"}, "message": line, "app": "shop"}
    return {"_index": "logs", "_id": "a", "_score": None, "_source": source, "sort": [1]}


def datadog(iso, line):
    attributes = {"status": "info", "service": "pay", "app": "shop", "message": line, "timestamp": iso}
    return {"id": "AQ", "type": "log", "attributes": attributes}


def insights(iso, line):
    pairs = {"@timestamp": iso[:-1].replace("T", " "), "@message": line, "app": "shop", "@ptr": "Cm"}
    return [{"field": field, "value": value} for field, value in pairs.items()]


REPLIES = {
    "elasticsearch": lambda every: {
        "took": 3,
        "_shards": {"total": 1, "failures": []},
        "hits": {"total": {"value": 1}, "hits": [hit(iso, line) for _, iso, line in every]},
        "aggregations": {"days": {"buckets": [{"key_as_string": "2026-03-14T00:00:00Z", "doc_count": 3}]}},
    },
    "elasticsearch's fields": lambda every: [
        {"_id": "a", "fields": {"@timestamp": [iso], "message": [line], "app": ["shop"]}}
        for _, iso, line in every
    ],
    "its hits alone": lambda every: [hit(iso, line) for _, iso, line in every],
    "es|ql": lambda every: {
        "columns": [{"name": name, "type": "keyword"} for name in ("@timestamp", "message", "app")],
        "values": [[iso, line, "shop"] for _, iso, line in every],
    },
    "loki": lambda every: {
        "status": "success",
        "data": {
            "resultType": "streams",
            "result": [
                {
                    "stream": {"app": "shop", "level": "info"},
                    "values": [[f"{epoch}000000000", line] for epoch, _, line in half],
                }
                for half in (every[:3], every[3:])
            ],
            "stats": {"summary": {"execTime": 0.1}},
        },
    },
    "cloudwatch insights": lambda every: {
        "results": [insights(iso, line) for _, iso, line in every],
        "status": "Complete",
    },
    "cloudwatch events": lambda every: {
        "nextForwardToken": "f/3",
        "events": [{"timestamp": epoch * 1000, "message": line, "app": "shop"} for epoch, _, line in every],
    },
    "datadog": lambda every: {
        "data": [datadog(iso, line) for _, iso, line in every],
        "meta": {"page": {"after": "ey"}, "status": "done"},
    },
    "splunk": lambda every: {
        "preview": False,
        "messages": [{"type": "INFO", "text": "Your timerange was substituted"}],
        "fields": [{"name": "_raw"}, {"name": "_time"}],
        "results": [{"_raw": line, "_time": iso, "app": "shop"} for _, iso, line in every],
    },
    "splunk rows": lambda every: {
        "fields": ["_raw", "_time", "app"],
        "rows": [[line, iso, "shop"] for _, iso, line in every],
    },
    "azure": lambda every: {
        "tables": [
            {
                "name": "PrimaryResult",
                "columns": [{"name": name} for name in ("TimeGenerated", "Message", "SeverityLevel", "app")],
                "rows": [[iso, line, 1, "shop"] for _, iso, line in every],
            }
        ]
    },
    "graylog": lambda every: {
        "messages": [{"message": {"timestamp": x, "message": y, "app": "shop"}} for _, x, y in every]
    },
    "under any name": lambda every: {
        "auditTrail": [{"time": iso, "msg": line, "app": "shop"} for _, iso, line in every]
    },
}


def check(tools, count):
    assert tools("log_summary", group_by="file")["total"] == count
    errors = tools("log_summary", level="error", where="app=shop", **WINDOW)
    assert ([group["count"] for group in errors["matches"]], errors["complete"]) == ([count // 10], True)
    (match,) = tools("log_search", text="card 17 declined")["matches"]
    assert (match["time"], match["level"]) == ("2026-03-14T09:00:17+00:00", "error")
    return match


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("maker", REPLIES)
def test_a_reply_is_its_records(tmp_path, maker, indent):
    text = json.dumps(REPLIES[maker](list(entries(40))), indent=indent)
    match = check(tools_for(tmp_path, text), 40)
    assert 0 <= text.index("card 17") - match["offset"] < 400
    assert match["line"] == text.count("\n", 0, match["offset"]) + 1


@pytest.mark.parametrize("name", ["reply.json", "reply.json.gz"])
def test_long_replies_one_after_another(tmp_path, monkeypatch, name):
    in_this_process(monkeypatch)
    every = list(entries(3000))
    replies = (REPLIES["loki"](every[:2000]), REPLIES["azure"](every[2000:]))
    text = "".join(json.dumps(reply, indent=4) + "\n" for reply in replies).replace("\n", "\r\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    check(tools := Tools(tmp_path, block=1 << 16), 3000)
    found = tools.texts(text="declined", limit=100)
    assert len(found) == 300 and tools.texts(text="declined", limit=100, order="newest") == found[::-1]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("extra", [0, 7, 9, 12])
def test_a_reply_that_was_cut_off(tmp_path, indent, extra):
    text = json.dumps(REPLIES["elasticsearch"](list(entries(40))), indent=indent)
    check(tools_for(tmp_path, text[: text.index("paid 29") + extra]), 30)


@pytest.mark.parametrize(
    "wrap", [hit, datadog, lambda x, y: {"result": {"_time": x, "_raw": y, "app": "shop"}}]
)
def test_a_wrapped_record_on_each_line(tmp_path, wrap):
    check(tools_for(tmp_path, "".join(json.dumps(wrap(*each[1:])) + "\n" for each in entries(20))), 20)


def test_a_reply_that_is_not_quite_json(tmp_path):
    text = json.dumps(REPLIES["elasticsearch"](list(entries(40))), indent=2)
    check(tools_for(tmp_path, text.replace("null", "NaN").replace('"shop"', '"shop",')), 40)


def test_a_long_reply_that_is_damaged_is_said(tmp_path):
    text = json.dumps(REPLIES["loki"](list(entries(9000)))).replace('"paid 8999"', "paid")
    result = tools_for(tmp_path, text, block=1 << 16)("log_summary")
    assert not result["complete"] and "damaged" in result["files"][0]["reason"]


def test_batches_with_nothing_between_them(tmp_path):
    events = [{"timestamp": epoch * 1000, "message": line, "app": "shop"} for epoch, _, line in entries(40)]
    batches = ({"logGroup": "/shop", "logEvents": events[at : at + 8]} for at in range(0, 40, 8))
    match = check(tools_for(tmp_path, "".join(map(json.dumps, batches))), 40)
    assert json.loads(match["text"])["logGroup"] == "/shop"


@pytest.mark.parametrize(
    "text", ['[{"id":1},{"msg":"a"},{"id":3}]', '{"id":1}{"events":[{"msg":"a"}]}{"id":3}']
)
def test_an_item_that_does_not_look_the_part_is_kept(tmp_path, text):
    assert tools_for(tmp_path, text + "\n").texts() == ['{"id":1}', '{"msg":"a"}', '{"id":3}']


def test_a_batch_that_first_comes_late(tmp_path):
    batch = {"Records": [{"eventTime": iso, "message": line, "app": "shop"} for _, iso, line in entries(20)]}
    tools = tools_for(tmp_path, "2026-03-14 08:00:00 INFO waiting\n" * 9000 + json.dumps(batch) + "\n")
    assert [tools("log_summary", **ask)["total"] for ask in ({}, {"level": "error"})] == [9020, 2]


def test_a_programs_own_object_stays_whole_and_keeps_its_level(tmp_path):
    lines = [{"level": "info", "msg": "paid", "items": [{"date": "2026-03-14"}] * 9}] * 6
    lines.append({"level": "info", "msg": "ERROR count is 0"})
    tools = tools_for(tmp_path, "".join(json.dumps(line) + "\n" for line in lines))
    assert [match["level"] for match in tools.everything()] == ["info"] * 7


def test_a_credential_is_masked_under_its_columns_name(tmp_path):
    reply = {"fields": ["_time", "password"], "rows": [["2026-03-14T09:00:01Z", "hunter2-Xy"]]}
    tools = tools_for(tmp_path, json.dumps(reply, indent=1))
    assert "hunter2" not in tools.texts()[0] and not tools.texts(text="hunter2")


REMOTE = Path("/lib/systemd/systemd-journal-remote")


@pytest.mark.skipif(
    not (REMOTE.exists() and shutil.which("journalctl")), reason="needs systemd-journal-remote"
)
def test_what_journalctl_writes(tmp_path):
    export = ""
    for epoch, _, line in entries(20):
        export += f"__REALTIME_TIMESTAMP={epoch}000000\n__MONOTONIC_TIMESTAMP={epoch}\n_BOOT_ID={'a' * 32}\n"
        line = line.replace("ERROR", "\x1b[31mERROR\x1b[0m")
        export += f"PRIORITY=6\n_HOSTNAME=web\nSYSLOG_IDENTIFIER=shop\n_PID=7\nMESSAGE={line}\n\n"
    journal = tmp_path / "shop.journal"
    subprocess.run([REMOTE, "-o", journal, "-"], input=export.encode(), check=True, capture_output=True)
    for output in ("json", "json-pretty", "short-full", "short-iso", "with-unit"):
        command = [
            "journalctl",
            "--file",
            journal,
            "--utc",
            "-o",
            output,
            *["--all"] * ("json" not in output),
        ]
        tools = tools_for(tmp_path / output, subprocess.check_output(command))
        assert tools("log_summary", **WINDOW)["total"] == 20, output
        assert tools("log_summary", level="error", text="ERROR card", **WINDOW)["total"] == 2, output
