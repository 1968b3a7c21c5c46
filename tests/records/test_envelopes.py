"""What runtimes and log viewers really write, and what only looks like it."""

import json

import pytest

from notes_diag.records.frame import anchors
from notes_diag.sources.files.io.log_file import LogFile
from tests.harness import in_this_process
from tests.records.logs import records, tools_for

LINE = "2026-03-14 09:00:01 ERROR the till is shut"
TIME = "2026-03-14T09:00:01.123456789Z"
POD = "web-5d9c7b-x2k4q"


def entry(**members):
    return json.dumps(members, separators=(",", ":")) + "\n"


@pytest.mark.parametrize(
    ("stored", "where"),
    [
        (entry(log=LINE + "\r\n", stream="stdout", attrs={"tag": "web"}, time=TIME), "stream=stdout"),
        (entry(log=LINE + "\n", time=TIME), ""),
        (f"2026-03-14T10:00:01.1+01:00 stderr P:x {LINE}\n{TIME} stderr F\n", "stream=stderr"),
        (f"[pod/{POD}/app] {TIME} {LINE}\n", f"pod={POD} container=app"),
        (f"+ shop {POD} › app\nshop {POD} app {TIME} {LINE}\n- shop {POD} › app\n", "namespace=shop"),
        (f"\x1b[96mdb-0\x1b[0m \x1b[36mpostgres\x1b[0m {LINE}\n", "pod=db-0 container=postgres"),
        (
            f" Container shop-web-1  Created\nAttaching to web-1\n\x1b[36mweb-1  | \x1b[0m{LINE}\n",
            "container=web-1",
        ),
        (f"shop_web.1.k3j2@node-1    | {LINE}\n", "container~shop_web"),
        (f"{TIME} {LINE}\n", ""),
    ],
)
def test_an_envelope_comes_off(tmp_path, stored, where):
    tools = tools_for(tmp_path, stored)
    assert tools.texts() == [LINE]
    (match,) = tools.everything(level="error", since="2026-03-14T09:00:01", where=where)
    assert match["decoded"]


@pytest.mark.parametrize(
    "line",
    [
        entry(log=LINE, stream="stdout", time=TIME),
        entry(log=LINE + "\n", stream="stdout", time=TIME, kubernetes={"pod_name": POD}),
        "worker-1 started a job\n",
        "error | the till is shut\n",
        f"{TIME} [main] the till is shut\n",
    ],
)
def test_a_look_alike_stays_as_it_is(tmp_path, line):
    assert [match["text"] + "\n" for match in records(tmp_path, line * 3)] == [line] * 3


def test_a_trace_outlasts_other_writers_lines(tmp_path):
    trace = ["ERROR charge failed", "Traceback (most recent call last):", '  File "a.py", line 1', "OSError"]
    stored = "".join(f"{POD} app {line}\netcd-node etcd INFO compacted\n" for line in trace)
    assert tools_for(tmp_path, stored).texts(level="error") == ["\n".join(trace)]


def test_whole_blocks_of_the_viewers_own_words(tmp_path):
    stored = f"{POD} app {LINE}\n" + f"- {POD} › app\n" * 500 + f"{POD} app {LINE}\n"
    tools = tools_for(tmp_path, stored, block=512)
    assert tools.texts() == tools.texts(order="newest") == [LINE] * 2
    assert len(tools("log_tail", file="app.log")["matches"]) == 2


def _stored(kind, parts):
    stamp = "2026-03-01T10:00:00.000000001Z"
    if kind == "docker":
        entries = ({"log": part, "stream": "stdout", "time": stamp} for part in parts)
        return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    return "".join(f"{stamp} stdout " + (f"F {x}" if x.endswith("\n") else f"P {x}\n") for x in parts)


@pytest.mark.parametrize("kind", ["docker", "cri"])
@pytest.mark.parametrize(
    ("written", "text"),
    [("Disk Full", "disk full"), ("disk \x1b[1;31mfull", "disk full"), ('{"m":"a\\u003cb>c"}', "a<b>c")],
)
def test_a_text_is_found_wherever_its_line_was_split(tmp_path, monkeypatch, kind, written, text):
    monkeypatch.setattr(anchors, "GRID", 600)
    calm, start = ["INFO all is well, and has been for some time\n"] * 40, "ERROR " + "x" * 70 + " "
    cuts = range(1, len(written))
    parts = [part for cut in cuts for part in (*calm, start + written[:cut], written[cut:] + "\n")]
    tools = tools_for(tmp_path, _stored(kind, parts).encode(), block=1024)
    assert len(tools.everything(text=text, limit=200)) == len(cuts)


@pytest.mark.parametrize("kind", ["docker", "cri"])
def test_lines_that_were_split_elsewhere_are_passed_over(tmp_path, monkeypatch, kind):
    in_this_process(monkeypatch)
    opened, read = [], LogFile.window
    monkeypatch.setattr(LogFile, "window", lambda *given: opened.append(given) or read(*given))
    parts = ["INFO a long line " + "0123456789" * 9, " that goes on\n", *["INFO calm\n"] * 700] * 20
    tools = tools_for(tmp_path, _stored(kind, parts).encode(), block=1 << 16)
    assert tools("log_search", text="disk full")["scanned_lines"] == len(parts)
    assert len(opened) <= 2
