import sys

import pytest

from notes_diag.audit.wire import Wire, WireError, answer
from tests.course.processes import is_gone

ASKING_SERVER = """
from typing import Annotated
from mcp.server.mcpserver import Elicit, ElicitationResult, MCPServer, Resolve
from pydantic import BaseModel
server = MCPServer("asking", instructions="Hello.")
class Box(BaseModel):
    ticked: bool
def ask() -> Elicit[Box]:
    return Elicit("Sure?", Box)
@server.tool()
def act(reply: Annotated[ElicitationResult[Box], Resolve(ask)]) -> Box:
    print("unflushed")
    return Box(ticked=reply.action == "accept" and reply.data.ticked)
server.run()
"""
ANSWER = """print('{"jsonrpc": "2.0", "id": 1, "result": {"ok": true}}', flush=True)"""


def python(source, **options):
    return Wire([sys.executable, "-c", source], env={}, **options)


@pytest.mark.parametrize("handshake", ["discover", "initialize"])
def test_elicitation_works_with_either_handshake(handshake):
    with python(ASKING_SERVER, elicit=answer("accept"), timeout=60) as wire:
        assert wire.open(handshake).result["instructions"] == "Hello."
        assert [tool["name"] for tool in wire.tools()] == ["act"]
        reply = wire.call("act")
        assert (reply.data, [asked["message"] for asked in reply.questions]) == ({"ticked": True}, ["Sure?"])
        for wire.elicit in (answer("decline"), answer("accept", tick=False)):
            assert wire.call("act").data == {"ticked": False}
        assert wire.call("missing").failed
        wire.close(grace=30)
    assert wire.stray == ["unflushed"] * 3
    assert not wire.process.left_children and not wire.process.had_to_be_killed


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("raise SystemExit(3)", "exited"),
        ("while True: print('x' * 999, end='')", "flood"),
        ("while True: print('x')", "flood"),
        ("import sys\nwhile True: print('x' * 999, file=sys.stderr)", "flood"),
        ("print('[' * 100_000); print('{\"a\":' * 100_000); print('{}')", "exited"),
    ],
)
def test_a_bad_server_ends_the_wait(source, fault):
    with python(source, max_output=1 << 20, timeout=60) as wire, pytest.raises(WireError) as caught:
        wire.open()
    assert caught.value.fault == fault


def test_a_server_that_never_reads_cannot_block_a_large_request():
    wire = python("import time; time.sleep(600)", timeout=0.2)
    with pytest.raises(WireError) as caught:
        wire.call("tool", {"text": "x" * (1 << 20)})
    wire.close(grace=0)
    assert caught.value.fault == "timeout" and wire.process.had_to_be_killed


def test_a_missing_command_is_named_as_such(tmp_path):
    with pytest.raises(WireError, match="No such file"):
        Wire([str(tmp_path / "absent")])


def test_noise_before_a_message_is_kept_apart_and_stderr_is_escaped():
    source = f"import sys; print('\\x1b[2J', file=sys.stderr); input(); print('hi', end=''); {ANSWER}"
    with python(source) as wire:
        assert wire.open().result == {"ok": True}
    assert (wire.stray, wire.stderr_tail()) == (["hi"], "\\x1b[2J")


@pytest.mark.parametrize("own_session", [False, True])
def test_children_are_ended(own_session):
    spawn = f"subprocess.Popen(['/bin/sleep', '600'], start_new_session={own_session})"
    with python(f"import subprocess, sys; print({spawn}.pid); {ANSWER}; sys.stdin.read()") as wire:
        wire.open()
    assert wire.process.left_children and is_gone(int(wire.stray[0]))
