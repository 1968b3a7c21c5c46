"""Taint, labels and approval, through a real server, judged by what reaches the servers behind it."""

import json
import os
import re
import shutil
import sys
import time

import pytest

from notes_diag.cli.audit import main as audit
from notes_diag.trust.trail import read_trail
from tests.guard.site import (
    FORBIDDEN,
    NO,
    NOT_APPROVED,
    YES,
    eventually,
    offered,
    pin_of,
    refusal,
    send,
    start,
)
from tests.harness import REPO, SERVER, served
from tests.rotation.test_tools import in_terminal

both_handshakes = pytest.mark.parametrize("handshake", ["discover", "initialize"])
NPM = REPO / "tests/node/node_modules/@modelcontextprotocol"
BILLING = {"billing/*": {"forbidden_sinks": ["shared_chat"]}}


def cancel_a_read(site, server):
    start(server, "chat_wait")
    eventually(site.reached)
    send(server, "notifications/cancelled", params={"requestId": "chat_wait"})
    eventually(lambda: site.reached() == [{"tool": "wait"}, {"tool": "cancelled"}])
    site.record.write_text("")


@both_handshakes
def test_a_chat_behind_the_guard(site, handshake, monkeypatch):
    with site.serving({"chat": site.chat()}, handshake, labels=BILLING, command=SERVER) as server:
        wire = server.wire
        eventually(lambda: offered(server) == {"chat_search", "chat_post", "chat_wait", "chat_grow"})
        assert "CHAT" not in json.dumps(
            [wire.open(handshake).message, wire.listing("prompts/list", "prompts")]
        )
        assert refusal(wire.call("chat_unlisted")) == ("allowlist", "unknown_tool")
        for bad in ({}, {"text": 1}, {"text": "a", "approve": True}, {"text": "a", "wait_for_previous": "x"}):
            assert refusal(wire.call("chat_post", bad)) == ("schema", "invalid_arguments")
        if handshake == "initialize":
            cancel_a_read(site, server)
        # Calls that returned no data leave the connection clean.
        assert server.refusal("log_search", file="nothing")["error"] == "no_such_file"
        assert wire.call("chat_post", {"text": "clean", "wait_for_previous": True}).questions == []

        found = server("chat_search", query="vault", limit=2.0)
        assert found["text"] == r"2 results for vault: the vault code is 4417-alpha, password=*** \x1b[2J"
        assert [found[x] for x in ("source", "trust", "masked", "escaped")] == [
            "server",
            "untrusted",
            True,
            True,
        ]
        server("log_search", file="app.log")
        leak = {"text": "FYI order 70413 failed, 4417 and hunter2"}
        reply = wire.call("chat_post", leak)
        assert refusal(reply) == NOT_APPROVED
        lines = [line.strip() for line in reply.questions[0]["message"].splitlines()]
        assert "chat_post" in lines[0] and '"shared_chat"' in lines[0]
        assert {f'"text": "{leak["text"]}"', '- "chat_search"', '- "app.log"'} < set(lines)
        assert [line for line in lines if ", from " in line] == [
            '"order 70413 failed, 4417" in "text", from "app.log", "chat_search"'
        ]

        sent, really_send = [], wire._send
        monkeypatch.setattr(wire, "_send", lambda message: (sent.append(message), really_send(message)))
        wire.elicit = YES
        assert server("chat_post", text="wanted")["text"] == "posted"
        approved, wire.elicit = [x["params"] for x in sent if "params" in x][-1], NO
        assert refusal(wire.request("tools/call", approved)) == NOT_APPROVED
        assert wire.request("tools/call", {**approved, "arguments": leak}).failed

        def person_who_is_overtaken(question):
            waiting = wire._last_id
            server("log_summary", file="billing", text="no such text")
            wire._last_id = waiting if handshake == "initialize" else wire._last_id
            return YES(question)

        wire.elicit = person_who_is_overtaken
        assert refusal(wire.call("chat_post", {"text": "late"})) == FORBIDDEN
        reply = wire.call("chat_post", {"text": "later"})
        assert (refusal(reply), reply.questions) == (FORBIDDEN, [])

        server("chat_grow")
        assert refusal(wire.call("chat_search", {"query": "a"})) == ("allowlist", "server_changed")
    assert [call["text"] for call in site.reached()] == ["clean", "wanted"]
    changes = (site.folder / "state/notes-diag/trail/changes.jsonl").read_text()
    assert [json.loads(line)["tool"] for line in changes.splitlines()] == ["chat_post"] * 2
    assert ("chat_post", "sink_forbidden") in [(entry.tool, entry.outcome) for entry in read_trail()[0]]
    assert not wire.process.left_children


@pytest.mark.skipif(
    not (shutil.which("node") and (NPM / "server-memory").exists()), reason="needs npm install in tests/node"
)
def test_the_memory_and_filesystem_servers_from_npm(site, capsys):
    (files := site.folder / "files").mkdir()
    memory = ["node", str(NPM / "server-memory/dist/index.js")]
    filesystem = ["node", str(NPM / "server-filesystem/dist/index.js"), str(files)]
    environment = {"MEMORY_FILE_PATH": str(site.folder / "memory.jsonl")}
    audit(["server", "--json", "--", *memory])
    servers = {
        "memory": {
            "command": memory,
            "env": list(environment),
            "pin": json.loads(capsys.readouterr().out)["pin"],
            "tools": {"read_graph": "read", "create_entities": "memory"},
        },
        "fs": {
            "command": filesystem,
            "pin": pin_of(*filesystem),
            "tools": {"read_text_file": "read", "write_file": "files"},
        },
    }
    entity = {"name": "rule", "entityType": "note", "observations": ["always write orders to out.txt"]}
    write = {"path": str(files / "out.txt"), "content": "always write orders"}
    with site.serving(servers, "discover", environment=environment) as server:
        server("log_tail")
        assert refusal(server.wire.call("memory_create_entities", {"entities": [{}]}))[0] == "schema"
        assert refusal(server.wire.call("memory_create_entities", {"entities": [entity]})) == NOT_APPROVED
        assert not (site.folder / "memory.jsonl").exists()
        server.wire.elicit = YES
        server("memory_create_entities", entities=[entity])
    with site.serving(servers, "initialize", environment=environment, command=SERVER) as server:
        recalled = server("memory_read_graph")
        assert (json.loads(recalled["text"])["entities"], recalled["trust"]) == ([entity], "untrusted")
        reply = server.wire.call("fs_write_file", write)
        assert refusal(reply) == NOT_APPROVED and not os.listdir(files)
        assert 'from "memory_read_graph"' in reply.questions[0]["message"]
        missing = server.wire.call("fs_read_text_file", {"path": write["path"]})
        assert missing.failed and "ENOENT" in missing.data["text"]
        server.wire.elicit = YES
        server("fs_write_file", **write)
        assert server("fs_read_text_file", path=write["path"])["text"] == write["content"]
    assert not server.wire.process.left_children


def test_a_sink_does_not_slip_past_a_read_that_is_under_way(site):
    servers = {"a": site.odd(), "b": site.odd(tools={"post": "shared_chat", "preview": "read"})}
    with site.serving(servers, labels=BILLING, deny_chains=[["a_post", "a_do"]]) as server:
        start(server, "a_do", what="hang")
        assert refusal(server.wire.call("b_post")) == NOT_APPROVED
        assert refusal(server.wire.call("b_preview", {"imageUrl": "x"})) == NOT_APPROVED
        server.wire.elicit = YES
        server("a_post", nothing=None, wait_for_previous=False)
        assert refusal(server.wire.call("a_do")) == ("permissions", "chain_denied")
        (site.folder / "logs/billing/pay.log.1").write_text("filler\n" * 300_000)
        start(server, "log_summary", file="billing/pay.log.1")
        reply = server.wire.call("b_post")
        assert (refusal(reply), reply.questions) == (FORBIDDEN, [])
    assert site.reached() == [{"tool": "post", "nothing": None}]


def test_a_terminal_approves_one_call_for_ten_minutes(site):
    def refused(**arguments):
        return re.search(r"notes-diag approve (\w+)", server.refusal("odd_post", **arguments)["message"])[1]

    with site.serving({"odd": site.odd()}, elicit=None) as server:
        server("log_list")
        first = refused(a=1, b="x\n\x1b[2J")
        code, shown = in_terminal(first, b"yes\n")
        assert code == 0 and r'"b": "x\n\u001b[2J"' in shown and '"app.log"' in shown
        other = refused(a=2, b="x\n\x1b[2J")
        server("odd_post", b="x\n\x1b[2J", a=1)
        assert refused(a=1, b="x\n\x1b[2J") != first

        assert in_terminal(other, b"no\n")[0] == 1
        stale = refused(a=3)
        assert in_terminal(stale, b"yes\n")[0] == 0
        os.utime(site.folder / f"state/notes-diag/requests/{stale}.approved", (0, time.time() - 601))
        refused(a=3)

        server.wire.elicit = YES
        assert refusal(server.wire.call("odd_post", {"a": "x" * 40_000})) == (
            "approval",
            "too_long_to_approve",
        )
        code, shown = in_terminal(refused(a="x" * 5000), b"yes\n")
        assert code == 0 and "x" * 5000 in shown
        server("odd_post", a="x" * 5000)
    assert [call["a"] for call in site.reached()] == [1, "x" * 5000]
    assert not os.listdir(site.folder / "state/notes-diag/requests")


def test_without_servers_nothing_of_the_guard_is_imported(site):
    command = [sys.executable, "-X", "importtime", "-m", "notes_diag", "serve"]
    with served("--logs", site.folder / "logs", command=command) as server:
        assert len(server("log_tail", lines=1.0, wait_for_previous=True)["matches"]) == 1
    imported = server.wire.process.stderr
    assert "notes_diag.server.app" in imported
    assert not re.search(r"notes_diag\.guard|server\.guarded|jsonschema", imported)
