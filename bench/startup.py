"""The first reply beside an empty MCPServer's, and the tools that read notes."""

import sys
import tempfile
from pathlib import Path

from bench.inputs import Inputs
from bench.measure import COMMAND, Table, beside, median_of, run, timed
from notes_diag.audit.wire import Wire

_EMPTY = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"


def _first_reply(command: list[str]) -> tuple[float, None]:
    started, wire = timed(lambda: Wire(command))
    with wire:
        return started + timed(wire.open)[0], None


def startup(inputs: Inputs, runs: int) -> None:
    table = Table("Start-up and notes, ms", "Peer", "Peer's time", "Ours")
    ours = [*COMMAND, "serve", "--logs", str(inputs.log("text", 10_000))]
    empty, _ = median_of(3 * runs, lambda: _first_reply([sys.executable, "-c", _EMPTY]))
    table.row(
        "First reply",
        "an empty MCPServer",
        empty,
        beside(median_of(3 * runs, lambda: _first_reply(ours))[0], empty),
    )
    with tempfile.TemporaryDirectory() as notes:
        for number in range(500):
            Path(notes, f"runbook{number}.md").write_text(
                f"# Service {number}\n" + "Check the queue depth.\n" * 200
            )
        with Wire([*COMMAND, "serve", "--notes", notes]) as wire:
            wire.open()
            ms, reply = median_of(
                runs, lambda: timed(lambda: wire.call("note_list", {"text": "service 499"}))
            )
            theirs, output = median_of(runs, lambda: run(["rg", "-li", "service 499"], Path(notes)))
            equal = [note["name"] for note in reply.data["notes"]] == output.split()
            table.row("note_list's search of 500 notes", "rg -l", theirs, beside(ms, theirs), equal=equal)
            ms, reply = median_of(25, lambda: timed(lambda: wire.call("note_read", {"name": "runbook7.md"})))
            theirs, output = median_of(runs, lambda: run(["cat", "runbook7.md"], Path(notes)))
            table.row("note_read", "cat", theirs, beside(ms, theirs), equal=reply.data["text"] == output)
