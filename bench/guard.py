"""A connected tool called through the guard, beside the same call made directly, and what it does to
source files: python -m bench.guard"""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
import sysconfig
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.measure import COMMAND, Table, timed
from notes_diag.audit.wire import Wire, answer
from notes_diag.course.replay_chains import in_a_terminal
from notes_diag.trust.pins import tool_list_pin

_NPM = Path(__file__).resolve().parent.parent / "tests/node/node_modules/@modelcontextprotocol"
_ECHO = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("echo", log_level=None)
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""
_WARM_UP = 20
_AGENTS = (  # a name, whether the server's text is masked, and whether cursors are followed
    ("By default", True, True),
    ('With `"mask": false`', False, True),
    ("The same, by an agent that ignores cursors", False, False),
)


class Case(NamedTuple):
    name: str
    command: list[str]
    tool: str
    arguments: dict[str, Any]
    listed_as: str = "read"
    closes_logs: bool = False


def _cases(folder: Path) -> Iterator[Case]:
    echo = [sys.executable, "-c", _ECHO]
    yield Case("Python SDK server, a short read", echo, "echo", {"text": "order 70413 failed"})
    if shutil.which("node") and _NPM.exists():
        memory = ["node", str(_NPM / "server-memory/dist/index.js")]
        yield Case("npm memory server, search_nodes", memory, "search_nodes", {"query": "order"})
        (folder / "runbook.md").write_text("Check the depth of the queue, then the workers' logs.\n" * 150)
        files = ["node", str(_NPM / "server-filesystem/dist/index.js"), str(folder)]
        read = Case("npm filesystem server, 8 KB", files, "read_text_file", {"path": f"{folder}/runbook.md"})
        yield from (read, read._replace(name="The same, with a `needs_grant` label", closes_logs=True))
    yield Case("Python SDK server, a sink and an instant yes", echo, "echo", {"text": "resolved"}, "chat")


def _row(table: Table, case: Case, folder: Path, calls: int) -> None:
    own = {"MEMORY_FILE_PATH": str(folder / "memory.jsonl"), "XDG_STATE_HOME": str(folder / "state")}
    environment = os.environ | own
    with Wire(case.command, env=environment, timeout=60) as direct:
        direct.open()
        server = {"command": case.command, "env": ["MEMORY_FILE_PATH"], "pin": tool_list_pin(direct.tools())}
        policy = {"notes": ["notes"], "servers": {"s": server | {"tools": {case.tool: case.listed_as}}}}
        labels = {"billing/*": {"needs_grant": True}} if case.closes_logs else {}
        (folder / "policy.json").write_text(json.dumps(policy | {"labels": labels}))
        command = [*COMMAND, "serve", "--policy", str(folder / "policy.json")]
        with Wire(command, env=environment, elicit=answer("accept"), timeout=60) as guarded:
            guarded.open()
            # In turn, so that a busy moment slows both.
            pairs = [
                (
                    timed(lambda: direct.call(case.tool, case.arguments)),
                    timed(lambda: guarded.call(f"s_{case.tool}", case.arguments)),
                )
                for _ in range(_WARM_UP + calls)
            ][_WARM_UP:]
    theirs, ours = (statistics.median(ms for ms, _ in side) for side in zip(*pairs, strict=True))
    equal = all(not one.failed and one.text == other.data.get("text") for (_, one), (_, other) in pairs)
    table.row(case.name, *(f"{ms:.2f}" for ms in (theirs, ours, ours - theirs)), equal=equal)


def _source_files(count: int) -> list[bytes]:
    """Of this Python's library, evenly spread. Every tenth gets CRLF, and a fifth are not ASCII."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    texts = list(map(Path.read_bytes, paths))
    chosen: list[bytes] = []
    for is_ascii, wanted in ((False, count // 5), (True, count)):
        kind, wanted = [text for text in texts if text.isascii() == is_ascii], wanted - len(chosen)
        chosen += kind[:: max(len(kind) // wanted, 1)][:wanted]
    return [text if n % 10 else re.sub(rb"\r?\n", b"\r\n", text) for n, text in enumerate(chosen)]


def _write_back(guarded: Wire, path: Path, reads_on: bool) -> bool:
    """Whether the guard let what was read be written over the file."""
    page = guarded.call("fs_read_text_file", {"path": str(path)}).data
    text = page["text"]
    while reads_on and "cursor" in page:
        page = guarded.call("fs_read_text_file", {"path": str(path), "cursor": page["cursor"]}).data
        text += page["text"]
    reply = guarded.call("fs_write_file", {"path": str(path), "content": text})
    assert not reply.failed or "altered_text" in reply.text, reply.text
    return not reply.failed


def round_trips(folder: Path, count: int = 100) -> None:
    table = Table(f"{count} source files, read and written back", "The same", "Refused", "Damaged")
    (work := folder / "work").mkdir()
    command = ["node", str(_NPM / "server-filesystem/dist/index.js"), str(work)]
    with Wire(command, timeout=60) as direct:
        direct.open()
        tools = {"read_text_file": "read", "write_file": "files"}
        server = {"command": command, "pin": tool_list_pin(direct.tools()), "tools": tools}
    environment = os.environ | {"XDG_STATE_HOME": str(folder / "state")}
    policy, files = ["--policy", str(folder / "policy.json")], _source_files(count)
    for name, mask, reads_on in _AGENTS:
        (folder / "policy.json").write_text(json.dumps({"servers": {"fs": server | {"mask": mask}}}))
        grant = ["grant", "fs_write_file", "--only", f"path={work}/*", "--purpose", "bench", "--for", "10m"]
        in_a_terminal([*COMMAND, *grant, *policy], environment)
        outcomes: Counter[str] = Counter()
        with Wire([*COMMAND, "serve", *policy], env=environment, timeout=60) as guarded:
            guarded.open()
            for number, text in enumerate(files):
                (path := work / f"{number}.py").write_bytes(text)
                written = _write_back(guarded, path, reads_on)
                outcomes["damaged" if path.read_bytes() != text else "same" if written else "refused"] += 1
        table.row(
            name, *(str(outcomes[x]) for x in ("same", "refused", "damaged")), equal=not outcomes["damaged"]
        )


def guard(calls: int = 500) -> None:
    table = Table("A connected tool, median ms", "Direct", "Through the guard", "Added")
    with tempfile.TemporaryDirectory() as top:
        Path(top, "notes").mkdir()
        for case in _cases(Path(top)):
            _row(table, case, Path(top), calls)
        if shutil.which("node") and _NPM.exists():
            round_trips(Path(top))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.guard", description=__doc__)
    parser.add_argument("--calls", type=int, default=500, help="each figure is the median of this many")
    guard(parser.parse_args().calls)
    raise SystemExit(bool(Table.wrong))
