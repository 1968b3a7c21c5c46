"""A real server on stdio, and rotations through it beside a live writer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from notes_diag.audit.wire import answer
from tests.harness import served
from tests.rotation.writers import Writer, on_one_core

YES = answer("accept")


def serving(logs, *flags, handshake="discover", elicit=YES):
    state = str(logs.parent / "state")  # the benchmark has no fixture to set it
    return served("--logs", logs, *flags, handshake=handshake, elicit=elicit, XDG_STATE_HOME=state)


def refusal(reply):
    assert reply.failed, reply.message
    error = json.loads(reply.text)
    return error["gate"], error["error"]


def new_plan(server):
    return server("log_rotate_plan", file="app.log")["plan_id"]


def rotate_beside(kind, logs, times):
    """Rotate with the writer and the server on one core. Returns the number of lines written."""
    with (
        on_one_core(),
        serving(logs, "--rotate", "*.log") as server,
        Writer(kind, logs / "app.log") as writer,
    ):
        for _ in range(times):
            server("log_rotate_apply", plan_id=new_plan(server))
            writer.hang_up()
    return writer.written


@contextmanager
def tailing(logs):
    """Poll a log_tail cursor in another server. The list gets its lines; a gap counts as an extra one."""
    seen, stop = [], threading.Event()

    def poll(server, cursor):
        while True:
            last = stop.wait(0.005)
            page = server("log_tail", file="app.log", lines=1000, cursor=cursor)
            seen.extend(["a false gap"] * page.get("gap", False))
            seen.extend(match["text"] for match in page["matches"] if not match.get("partial"))
            cursor = page["cursor"]
            if last and not page["matches"]:
                return

    with serving(logs) as server, ThreadPoolExecutor() as pool:
        polling = pool.submit(poll, server, server("log_tail", file="app.log")["cursor"])
        try:
            yield seen
        finally:
            stop.set()
        polling.result()
