"""Two ways to call the tools: in this process, where block sizes can be tiny, and over real stdio."""

import importlib
import json
import os
import pickle
import sys
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from types import SimpleNamespace

from notes_diag import workers
from notes_diag.audit.process import MAX_OUTPUT
from notes_diag.audit.wire import Wire
from notes_diag.query.work import TIME_BUDGET, Work
from notes_diag.sources import READERS
from notes_diag.sources.files.io.settings import BLOCK_BYTES
from notes_diag.sources.files.source import FileSource
from notes_diag.tools.seal import seal, to_json
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy import Policy
from tests.fork_server import forked_command

REPO = Path(__file__).resolve().parent.parent
SERVER = [sys.executable, str(REPO / "diag_server.py")]
THOROUGH = bool(os.environ.get("NOTES_DIAG_TEST_THOROUGH"))  # otherwise the longest tests take a sample


class _Here:
    """Stands in for the workers, which would not see what a test has patched."""

    stalled = False

    def __init__(self, function, arguments, work, roomy=False):
        self.result = lambda: function(*pickle.loads(pickle.dumps(arguments)), work.should_stop)


def in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "start", lambda: SimpleNamespace(submit=_Here))


class Paging:
    def pages(self, tool, **arguments):
        result = self(tool, **arguments)
        yield result
        while result.get("cursor") and result["stop_reason"]:
            result = self(tool, **arguments | {"cursor": result["cursor"]})
            yield result

    def everything(self, tool="log_search", **arguments):
        return [match for page in self.pages(tool, **arguments) for match in page["matches"]]

    def texts(self, **arguments):
        return [match["text"] for match in self.everything(**arguments)]


class Tools(Paging):
    def __init__(self, *logs, block=BLOCK_BYTES, notes=(), **policy):
        usual = {"timezone": UTC, "sources": {key: policy.pop(key) for key in READERS if key in policy}}
        policy = Policy(tuple(map(str, logs)), tuple(map(str, notes)), **usual | policy)
        self.workspace = Workspace(policy)
        self.workspace.files = FileSource(policy, self.workspace.log_roots, block)
        self.seconds = TIME_BUDGET

    def __call__(self, tool, **arguments):
        module = importlib.import_module(f"notes_diag.tools.{'notes' if tool[0] == 'n' else tool}")
        result = getattr(module, tool)(self.workspace, Work(self.seconds), **arguments)
        return json.loads(to_json(seal(result, self.workspace.policy.mask_secrets)))


class Served(Paging):
    def __init__(self, wire):
        self.wire = wire

    def __call__(self, tool, **arguments):
        reply = self.wire.call(tool, arguments)
        assert not reply.failed, reply.text
        assert json.loads(reply.text) == reply.data
        return reply.data

    def refusal(self, tool, **arguments):
        reply = self.wire.call(tool, arguments)
        assert reply.failed, reply.text
        body = json.loads(reply.text)
        assert set(body) == {"error", "gate", "message", "notice"}
        return body


@contextmanager
def served(*flags, handshake="discover", command=None, elicit=None, max_output=MAX_OUTPUT, **environment):
    """A test that looks at the process or its children gives `command=SERVER`: see fork_server.py."""
    if not command:
        command = forked_command(SERVER[1], "product") if "PYTEST_CURRENT_TEST" in os.environ else SERVER
    with Wire(
        [*command, *map(str, flags)],
        env=os.environ | {"TZ": "UTC"} | environment,
        elicit=elicit,
        timeout=60,
        max_output=max_output,
    ) as wire:
        wire.open(handshake)
        yield Served(wire)
