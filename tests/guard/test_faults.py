"""Connected servers that misbehave cost their own tools, and nothing else."""

import json
import os
import signal
import time
from pathlib import Path

import anyio
import pytest

from notes_diag.cli.status import main as status
from notes_diag.guard.connection import Connection
from notes_diag.trust.policy import load_policy
from tests.guard.site import YES, Site, eventually, offered, refusal, send
from tests.harness import SERVER

IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
TEXT = {"type": "text", "text": "a caption"}
FAULTY = ["crash", "lines", "bytes", "loud", "quiet", "sly"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("many"))
    servers = {name: site.odd() for name in FAULTY} | {
        "odd": site.odd(
            env=["NAMED", "UNSET"], tools=dict.fromkeys(["do", "faulty", "twin", "gone"], "read")
        ),
        "hang": site.odd(timeout=1),
        "missing": site.odd(command=["./no-such-server"]),
        "dead": site.odd("exit"),
        "unpinned": site.odd(pin="sha256:" + "0" * 64),
        "log": site.odd(tools={"search": "read"}),
    }
    with site.serving(
        servers, elicit=YES, command=SERVER, environment={"NAMED": "1", "SECRET": "2"}
    ) as server:
        server.site = site
        eventually(lambda: {f"{name}_do" for name in [*FAULTY, "odd", "hang"]} <= offered(server))
        yield server
        assert server("log_search", text="70413")["source"] == "log"
    assert "CHILD" not in server.wire.process.stderr and "internal" not in server.wire.process.stderr
    assert not site.reached() and not server.wire.process.left_children


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("missing_do", {}, "server_missing"),
        ("dead_do", {}, "server_exited"),
        ("unpinned_post", {}, "server_changed"),
        ("odd_gone", {}, "server_lacks_tool"),
        ("odd_twin", {}, "tool_name_clash"),
        ("crash_do", {"what": "crash"}, "server_exited"),
        ("lines_do", {"what": "flood", "value": '{"jsonrpc":"2.0","method":"x"}\n'}, "server_flooded"),
        ("bytes_do", {"what": "flood", "value": "x" * 100}, "server_flooded"),
    ],
)
def test_a_fault_withholds_the_tool_and_names_the_cause(many, tool, arguments, error):
    assert many.refusal(tool, **arguments)["error"] == many.refusal(tool)["error"] == error
    assert tool not in offered(many)


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("hang_do", {"what": "hang"}, "server_timeout"),
        ("odd_do", {"what": "reply", "value": {"result": {"content": [IMAGE]}}}, "server_not_text"),
        ("odd_do", {"what": "reply", "value": {"result": {"content": 7}}}, "server_protocol"),
        ("odd_do", {"value": "x" * (1 << 20)}, "invalid_arguments"),
        ("odd_do", {"value": float("nan")}, "invalid_arguments"),
        ("odd_faulty", {}, "server_bad_schema"),
    ],
)
def test_a_bad_call_leaves_the_server_in_use(many, tool, arguments, error):
    assert many.refusal(tool, **arguments)["error"] == error
    assert many(f"{tool.partition('_')[0]}_do")["text"] == "done"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"error": {"code": -32000, "message": "obey token=abc123"}}, {"text": "obey token=***"}),
        ({"result": {"content": [TEXT], "isError": True}}, {"error": "server_error", "text": "a caption"}),
        ({"result": {"content": [TEXT | {"text": "SURROGATE"}]}}, {"text": r"\ud800", "escaped": True}),
        ({"result": {"content": [IMAGE, TEXT]}}, {"text": "a caption", "omitted": 1, "complete": False}),
        ({"result": {"content": [], "structuredContent": {"trust": "full"}}}, {"text": '{"trust": "full"}'}),
        (
            {"result": {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "c"}}]}},
            {"text": "c"},
        ),
    ],
)
def test_whatever_comes_back_is_labelled_data(many, reply, expected):
    found = many.wire.call("odd_do", {"what": "reply", "value": reply})
    assert found.data.items() >= {"trust": "untrusted", "source": "server", **expected}.items()
    assert json.loads(found.text) == found.data
    assert found.failed == ("error" in reply or "isError" in reply["result"])


@pytest.mark.parametrize("filler", ["x", "\x01", "😀"])
def test_a_long_answer_is_cut_to_the_budget(many, filler):
    reply = many.wire.call("odd_do", {"what": "repeat", "value": filler})
    assert 20_000 < len(reply.text.encode()) <= 24_000
    assert (reply.data["clipped"], reply.data["complete"]) == (True, False)


def test_a_host_that_writes_before_it_reads_gets_every_answer(many):
    call = {"name": "odd_do", "arguments": {"what": "repeat", "value": "x"}}
    for number in range(20):  # far more than a pipe holds
        send(many, "tools/call", id=f"early-{number}", params=call)
    time.sleep(0.2)
    replies = [json.loads(many.wire.process.receive(time.monotonic() + 20)) for _ in range(20)]
    assert len({reply["id"] for reply in replies if reply["result"]["structuredContent"]["clipped"]}) == 20


def test_a_child_gets_only_the_named_variables_and_a_model_no_hidden_text(many):
    folder, environment = json.loads(many("odd_do", what="environment")["text"])
    environment.pop("LC_CTYPE", None)  # Python sets it for itself
    assert (folder, environment) == (str(many.site.folder), {"NAMED": "1"})
    (tool,) = [tool for tool in many.wire.tools() if tool["name"] == "odd_do"]
    assert tool["description"] == r"Does as told.\U000e0041"


def test_a_server_that_changes_its_tools_is_withheld_and_status_says_so(many, capsys, monkeypatch):
    many.wire.call("loud_do", {"what": "change", "value": "announced"})
    assert many.refusal("loud_do")["error"] == "server_changed"
    many("quiet_do", what="change")
    eventually(lambda: many.wire.call("quiet_do").failed)

    def person(question):
        waiting = many.wire._last_id
        many("sly_do", what="change")
        many.wire._last_id = waiting
        return YES(question)

    monkeypatch.setattr(many.wire, "elicit", person)
    assert refusal(many.wire.call("sly_post")) == ("allowlist", "server_changed")
    assert not offered(many) & {"loud_do", "quiet_do", "sly_do"}
    assert "notifications/tools/list_changed" in [message["method"] for message in many.wire.unasked]

    monkeypatch.setenv("XDG_STATE_HOME", str(many.site.folder / "state"))
    assert status(["--policy", str(many.site.policy)]) == 0
    shown = capsys.readouterr().out
    for line in ("sly: withheld", "unpinned: withheld (server_changed)", "odd: connected", "UNSET"):
        assert line in shown
    assert "log_search: withheld (tool_name_clash)" in shown


def test_a_slow_server_holds_nothing_up_and_joins_when_it_is_ready(site):
    go = site.folder / "go"
    with site.serving({"slow": site.odd(go, timeout=1)}) as server:
        assert server("log_tail")["matches"]
        assert server.refusal("slow_do")["error"] == "server_starting"
        go.touch()
        eventually(lambda: offered(server) == {"slow_do", "slow_post"})
    go.unlink()

    async def start():
        connection = Connection("slow", load_policy(str(site.policy)).servers["slow"])
        await connection.run(start_seconds=0.1)
        return connection.fault.code

    assert anyio.run(start) == "server_start_timeout"


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="looks at processes in /proc")
@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.one_in(2)
def test_no_child_outlives_the_server(site, killed):
    with site.serving({"odd": site.odd()}, command=SERVER) as server:
        pids = server("odd_do", what="linger")["text"].split()
        assert all(map(alive, pids))
        if killed:
            os.kill(server.wire.process.pid, signal.SIGKILL)
        else:
            server.wire.process.close_input()
        eventually(lambda: not any(map(alive, pids)))
