"""A folder with logs, a policy and a record of what reaches the mock servers; and calls that overlap."""

import io
import json
import os
import pty
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from unittest import mock

from notes_diag.audit.wire import Wire, answer
from notes_diag.cli.grant import main as grant_command
from notes_diag.trust.pins import tool_list_pin
from tests.fork_server import forked_command
from tests.guard import odd_server
from tests.harness import served

YES, NO = answer("accept"), answer("decline")
NOT_APPROVED = ("approval", "not_approved")
FORBIDDEN = ("permissions", "sink_forbidden")
CHAT = Path(__file__).with_name("chat_server.py")


@cache
def pin_of(*command):
    with Wire(command, timeout=60) as wire:
        wire.open()
        return tool_list_pin(wire.tools())


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.policy = folder / "policy.json"
        self.record = folder / "record"
        self.record.touch()
        (folder / "logs/billing").mkdir(parents=True)
        (folder / "logs/app.log").write_text("2026-03-01T10:00:00Z ERROR order 70413 failed for good\n")
        (folder / "logs/billing/pay.log").write_text("2026-03-01T10:00:00Z ERROR card declined\n")

    def odd(self, *start, **more):
        command = [sys.executable, "-S", odd_server.__file__, str(self.record), *map(str, start)]
        tools = {"do": "read", "post": "shared_chat"}
        return {"command": command, "pin": tool_list_pin(odd_server.TOOLS), "tools": tools, **more}

    def chat(self):
        tools = {"search": "read", "post": "shared_chat", "wait": "read", "grow": "read"}
        command = forked_command(CHAT)
        return {"command": [*command, str(self.record)], "pin": pin_of(*command), "tools": tools}

    def serving(self, servers, handshake="initialize", elicit=NO, environment=(), command=None, **policy):
        self.policy.write_text(json.dumps({"logs": ["logs"], "index": False, "servers": servers, **policy}))
        environment = {"XDG_STATE_HOME": str(self.folder / "state"), **dict(environment)}
        return served(
            "--policy", self.policy, handshake=handshake, elicit=elicit, command=command, **environment
        )

    def grant(self, *words, lasting="30m"):
        status, shown = in_a_terminal(
            *words, "--purpose", "INC-42", "--for", lasting, "--policy", self.policy
        )
        assert status == 0, shown
        return shown.split()[1]

    def reached(self):
        return [json.loads(line) for line in self.record.read_text().splitlines()]


def refusal(reply):
    assert reply.failed, reply.message
    body = json.loads(reply.text)
    assert set(body) == {"error", "gate", "message", "notice"}
    return body["gate"], body["error"]


def offered(server):
    return {tool["name"] for tool in server.wire.tools() if not tool["name"].startswith(("log_", "note_"))}


def send(server, method, **fields):
    server.wire.process.send(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode())


def start(server, tool, **arguments):
    """Begin a call with the older handshake, and do not wait for it. Its id is the tool's name."""
    send(server, "tools/call", id=tool, params={"name": tool, "arguments": arguments})


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def in_a_terminal(*words):
    """The exit status and the output of `notes-diag grant`, as a person runs it."""
    ours, theirs = pty.openpty()
    shown = io.StringIO()
    shown.isatty = lambda: True
    with open(theirs) as keys, mock.patch("sys.stdin", keys), redirect_stdout(shown), redirect_stderr(shown):
        try:
            status = grant_command(list(map(str, words)))
        except SystemExit as stop:
            status = stop.code
    os.close(ours)
    return status, shown.getvalue()
