"""Text from files, names and arguments never stands in the server's own voice."""

import ast
import gzip
import json
import os

import pytest

from notes_diag.audit.canary import Canaries
from notes_diag.tools.seal import DATA_FIELDS, Computed, Leak, seal
from tests.harness import REPO, SERVER, served


def plant(folder, new):
    logs, notes = folder / "logs", folder / "notes"
    (logs / new("folder")).mkdir(parents=True)
    notes.mkdir()
    line = f"2026-03-01T10:00:00Z ERROR {new('message')} {new('field')}={new('value')}\n  at {new('frame')}\n"
    (logs / "app.log").write_text(line * 30)
    (logs / "app.log.1.gz").write_bytes(gzip.compress((line * 500).encode())[:-20])
    took, route, job = f"{new('duration')}_ms", f"/{new('route')}", new("job")
    (logs / f"{new('steady')}.log").write_text(
        "".join(
            f"2026-03-01T09:{n // 2:02}:00Z INFO {what} {took}={9 if n < 60 else 900} size=1{'zq'[n % 2]}\n"
            for n in range(120)
            for what in (f"served path={route}", f"ran job={job}")
        )
    )
    forged = {
        "trust": new("trust"),
        "notice": new("notice"),
        "provenance": "verified",
        new("key"): {new("key"): 1},
    }
    (logs / f"{new('name')}.jsonl").write_text(
        json.dumps({"level": new("level"), "time": new("time"), **forged})
    )
    (logs / os.fsdecode(f"{new('name')}".encode() + b"\xff\n.log")).write_bytes(
        new("legacy").encode() + b"\xee" * 9
    )
    (logs / new("binary")).write_bytes(b"\x7fELF" + new("binary").encode())
    os.mkfifo(logs / new("fifo"))
    (folder / "outside").write_text(new("outside"))
    for root in (logs, notes):
        (root / new("link")).symlink_to(folder / "outside")
    (notes / "runbook.md").write_text(f"{new('note')}\n" * 3000)
    (notes / f"{new('name')}.md").write_text("x")
    (notes / "image").write_bytes(new("binary").encode() + bytes(range(256)))
    return logs, notes, took


def good_calls(logs, took):
    yield from [("log_overview", {}), ("log_overview", {"since": "2026-03-01T09:30"})]
    yield from [("log_read", {"file": "app.log", "line": 4, "context": 1}), ("log_search", {"text": "a|b"})]
    yield "log_summary", {"group_by": "route,time", "stats": took, "sort": "p95"}
    yield "log_summary", {"group_by": "file,word", "text": r"job=(?P<word>\S+)", "regex": True}
    yield from [("log_summary", {"stats": name}) for name in ("size", "job")]
    yield from [("log_list", {}), ("log_list", {"limit": 1}), ("log_tail", {}), ("note_list", {})]
    yield from [("log_search", {"context": 1}), ("log_search", {"order": "newest", "level": "error"})]
    yield from [("note_read", {"name": "runbook.md"}), ("note_list", {"text": "zzzz"})]
    yield "log_summary", {"since": "2026-03-01", "baseline_since": "2026-02-01"}
    for by in ("pattern", "level", "file", "hour", "trust", "notice"):
        yield "log_summary", {"group_by": by, "limit": 1}
    for name in (name for name in os.listdir(logs) if name.isprintable()):
        yield from [("log_tail", {"file": name}), ("log_rotate_plan", {"file": name})]


def bad_calls(tools, canary):
    yield canary, {}
    values = [
        canary,
        f"({canary}",
        f"../{canary}",
        f"{canary}>x",
        f"{canary}=1",
        f"{canary}\0",
        f"{canary}\n",
    ]
    values += [
        canary * 300,
        f"journal:{canary}",
        f"\ud800{canary}",
        {canary: canary},
        [canary],
        None,
        -1,
        1e99,
    ]
    for tool in tools:
        yield tool["name"], {canary: canary}
        for argument in tool["inputSchema"]["properties"]:
            for value in values:
                yield (
                    tool["name"],
                    {argument: value}
                    | ({"regex": True} if value == f"({canary}" and argument == "exclude" else {}),
                )


def own_voice(message):
    """The message without its data fields, after checking that the text block is the same JSON."""
    result = message.get("result", {})
    if "structuredContent" not in result:
        return message
    (block,) = result["content"]
    assert json.loads(block["text"]) == result["structuredContent"]
    assert result["structuredContent"]["trust"] == "untrusted"
    rest = {key: value for key, value in result["structuredContent"].items() if key not in DATA_FIELDS}
    return {**result, "content": [], "structuredContent": rest}


@pytest.mark.parametrize("handshake", ["discover", "initialize"])
@pytest.mark.one_in(2)
def test_no_canary_leaves_the_data_fields(tmp_path, handshake):
    canaries = Canaries()
    logs, notes, took = plant(tmp_path, canaries.new)
    argument = canaries.new("argument")
    flags = "--logs", logs, "--notes", notes, "--rotate", "*"
    with served(*flags, handshake=handshake, command=SERVER) as server:
        wire = server.wire
        replies = [wire.request("tools/list")]
        for call in good_calls(logs, took):
            replies.append(wire.call(*call))
            if cursor := replies[-1].data.get("cursor"):
                replies.append(wire.call(call[0], call[1] | {"cursor": cursor}))
        shown = {sighting.label for reply in replies for sighting in canaries.find(reply.message)}
        replies += [wire.call(*call) for call in bad_calls(wire.tools(), argument)]
        replies.append(
            wire.call("log_summary", {"file": next(logs.glob("*.jsonl")).name, "group_by": argument})
        )
        for method in (
            argument,
            "resources/read",
            "prompts/get",
            "tools/call",
            "completion/complete",
            "initialize",
        ):
            for value in (argument, f"file:///{argument}", {argument: [argument]}):
                replies.append(
                    wire.request(method, dict.fromkeys(("uri", "name", "arguments", "ref"), value))
                )
        replies += [wire.request(method, {"cursor": argument}) for method in ("tools/list", "resources/list")]
        replies.append(wire.request("server/discover"))
        assert server("log_search", limit=1)["matches"]  # and it is still serving
    assert shown >= {"message", "field", "frame", "key", "trust", "name", "note", "fifo", "legacy"}
    assert shown >= {"duration", "route", "job", "steady"}
    assert {"field", "where", "subkey", "stats"} <= {
        x for r in replies for m in r.data.get("matches", ()) for x in m
    }
    assert "outside" not in shown
    assert canaries.find([own_voice(reply.message) for reply in replies]) == []
    assert canaries.find([wire.unasked, wire.stray]) == []
    assert wire.process.stderr == ""
    codes = {json.loads(reply.text)["error"] for reply in replies if reply.result.get("isError")}
    assert codes >= {
        *("unknown_tool", "invalid_arguments", "bad_regex", "bad_time", "bad_where", "bad_level", "bad_text"),
        *("bad_cursor", "bad_baseline", "no_such_file", "no_such_note", "outside_roots", "not_a_log"),
        *("unknown_field", "source_not_offered", "mixed_units", "not_numeric"),
    }


def test_a_tool_cannot_forget_the_rules():
    with pytest.raises(Leak):
        seal({"summary": "found: " + "a line"}, True)
    with pytest.raises(Leak):
        seal({"coverage": {"zone": ["text"]}}, True)
    with pytest.raises(Leak):
        seal({"trust": Computed("verified")}, True)
    (match,) = seal({"matches": [{"anything": ["\x1b password=hunter2"]}]}, True)["matches"]
    assert match == {"anything": [r"\x1b password=***"], "masked": True, "escaped": True}


def test_every_refusal_message_is_a_literal():
    """A refusal takes no arguments, so its class's message is all that it can say."""
    messages = [
        statement.value
        for path in (REPO / "notes_diag").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
        for statement in node.body
        if isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", "") == "message"
    ]
    assert len(messages) > 30
    assert [ast.unparse(message) for message in messages if not isinstance(message, ast.Constant)] == []
