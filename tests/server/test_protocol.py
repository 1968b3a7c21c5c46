"""What a model is told, the gates, and the budgets, over real stdio."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from bench.measure import Processes
from notes_diag.trust.trail import read_trail
from tests.harness import REPO, SERVER, served

SNAPSHOT = REPO / "tests/server/tools.snapshot.json"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with served(DIAG_LAB=str(tmp_path_factory.mktemp("made") / "lab")) as server:
        yield server


def test_what_a_model_is_told_equals_the_snapshot(lab):
    told = {"instructions": lab.wire.open().result["instructions"], "tools": lab.wire.tools()}
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text(json.dumps(told, indent=1) + "\n")
    assert told == json.loads(SNAPSHOT.read_text()), "if this is meant, run again with UPDATE_SNAPSHOTS=1"


def test_schemas_are_small_flat_and_labelled(lab):
    tools = lab.wire.tools()
    assert sum(len(tool["description"]) + len(json.dumps(tool["inputSchema"])) for tool in tools) < 11_000
    assert "$ref" not in json.dumps(tools) and "$defs" not in json.dumps(tools)
    for tool in tools:
        assert {each["type"] for each in tool["inputSchema"]["properties"].values()} <= {
            "string",
            "integer",
            "boolean",
        }
        assert {"notice", "trust"} <= set(tool["outputSchema"]["required"])
        assert (
            tool["annotations"]["readOnlyHint"] == (tool["name"] != "log_rotate_apply")
            or "plan" in tool["name"]
        )


@pytest.mark.parametrize(
    "tool", ["log_overview", "log_list", "log_tail", "log_search", "log_summary", "note_list"]
)
def test_a_default_call_stays_under_8000_bytes(lab, tool):
    assert len(lab.wire.call(tool).text.encode()) < 8000


@pytest.mark.parametrize(
    ("tool", "arguments", "error", "gate", "cause"),
    [
        ("publish_report", {"x": 1}, "unknown_tool", "allowlist", "no tool"),
        ("log_tail", {"workspace": "/"}, "invalid_arguments", "schema", "declares"),
        ("log_tail", {"lines": "5"}, "invalid_arguments", "schema", "`lines`"),
        ("log_search", {"limit": 1001}, "invalid_arguments", "schema", "bounds"),
        ("log_search", {"text": "x" * 1001}, "invalid_arguments", "schema", "1,000"),
        ("log_search", {"text": "a(", "regex": True}, "bad_regex", "schema", "brackets"),
        ("log_search", {"text": "(?<!a)b", "regex": True}, "bad_regex", "schema", "look-around"),
        ("log_search", {"text": r"(\w{999}){999}", "regex": True}, "bad_regex", "schema", "too big"),
        ("log_search", {"since": "25:00"}, "bad_time", "schema", "time of day"),
        ("log_search", {"since": "1h", "until": "2h"}, "empty_window", "schema", "earlier"),
        ("log_search", {"where": "status>=500 or status=404"}, "bad_where", "schema", "alternatives with |"),
        ("log_search", {"where": "stauts>=500"}, "unknown_field", None, "field names"),
        ("log_summary", {"group_by": "stauts"}, "unknown_field", None, "pattern, level, file, time"),
        ("log_summary", {"group_by": "minute,file,level"}, "bad_group_by", "schema", "two different"),
        ("log_summary", {"group_by": "1s", "since": "365d"}, "too_many_buckets", "schema", "group_by=time"),
        ("log_summary", {"stats": "method"}, "not_numeric", None, "no number"),
        ("log_summary", {"sort": "p95"}, "bad_sort", "schema", "`stats`"),
        ("log_read", {"file": "app.log", "offset": 5}, "no_such_record", None, "No record starts"),
        ("log_read", {"file": "app.log"}, "invalid_arguments", "schema", "`offset`"),
        ("log_search", {"file": "nothing*"}, "no_such_file", None, "selects no log"),
        ("log_search", {"file": "../notes/*"}, "outside_roots", "permissions", "outside"),
        ("note_read", {"name": "/etc/passwd"}, "outside_roots", "permissions", "outside"),
    ],
)
def test_a_refusal_names_its_gate_and_cause(lab, tool, arguments, error, gate, cause):
    body = lab.refusal(tool, **arguments)
    assert (body["error"], body["gate"]) == (error, gate)
    assert cause in body["message"]


def test_no_result_exceeds_its_budget_whatever_the_text(tmp_path):
    fillers = ["\x01", "\U000e0041", "😀", '"', "я"]
    lines = [
        f"2026-03-01T10:00:00Z ERROR {n} k={x * 3000}\n" + f"  {x * 900}\n" * 40
        for n, x in enumerate(fillers)
    ]
    (tmp_path / f"{'я' * 100}.log").write_text("".join(lines * 2))
    for number in range(40):
        os.mkfifo(tmp_path / f"{number}{'p' * 200}")
    (tmp_path / "note.md").write_text("".join(x * 9000 for x in fillers))
    with served("--logs", tmp_path, "--notes", tmp_path) as server:
        for tool, arguments, count in [
            ("log_search", {"limit": 1000, "context": 50, "level": "error"}, 10),
            ("log_summary", {"limit": 1000, "group_by": "k"}, 5),
            ("note_read", {"name": "note.md"}, 0),
            ("log_list", {"limit": 1000}, 0),
        ]:
            pages = list(server.pages(tool, **arguments))
            assert max(len(json.dumps(page, ensure_ascii=False).encode()) for page in pages) <= 24_000
            assert sum(len(page.get("matches", ())) for page in pages) == count


def test_a_regex_that_backtracks_elsewhere_is_answered(tmp_path):
    (tmp_path / "a.log").write_text(("a" * 5000 + "!\n") * 20)
    with served("--logs", tmp_path) as server:
        result = server("log_search", text="^(a+)+$", regex=True)
    assert (result["matches"], result["complete"]) == ([], True)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A log that takes far longer to search than these tests wait: a hole after its first line."""
    folder = tmp_path_factory.mktemp("slow")
    with (folder / "a.log").open("wb") as file:
        file.write(b"first\n" * 1000)
        file.truncate(1 << 40)
    (folder / "b.log").write_text("quick\n")
    return folder


def start_search(wire):
    call = {"name": "log_search", "arguments": {"text": "never"}, "_meta": {"progressToken": "p"}}
    wire.process.send(
        json.dumps({"jsonrpc": "2.0", "id": "slow", "method": "tools/call", "params": call}).encode()
    )
    return [json.loads(wire.process.receive(time.monotonic() + 30))["params"] for _ in range(2)]


def workers(wire):
    return Processes(wire.process.pid).children()


def asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2] == "S"


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="looks at processes in /proc")
def test_progress_is_reported_and_cancelling_stops_the_work(slow, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with served("--logs", slow, handshake="initialize", command=SERVER) as server:
        first, second = start_search(server.wire)
        assert first["progress"] < second["progress"] <= second["total"]
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}}
        server.wire.process.send(json.dumps(cancel).encode())
        assert server.texts(file="b.log") == ["quick"]
        deadline, quiet = time.monotonic() + 10, 0
        while quiet < 20 and time.monotonic() < deadline:
            quiet = quiet + 1 if all(map(asleep, workers(server.wire))) else 0
            time.sleep(0.01)
        assert quiet == 20
    assert {entry.outcome for entry in read_trail()[0]} == {"cancelled", "ok"}
    assert not server.wire.process.left_children


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="looks at processes in /proc")
def test_the_server_outlives_its_workers(tmp_path):
    (tmp_path / "a.log").write_text("line\n" * 500_000 + "last\n")
    with served("--logs", tmp_path, command=SERVER) as server:
        assert server.texts(text="last") == ["last"]
        for pid in workers(server.wire):
            os.kill(pid, signal.SIGKILL)
        assert server.texts(text="last") == ["last"]
