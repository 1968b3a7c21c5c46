"""notes-diag after chapter 2: instructions, annotations and errors.

UNSAFE ON PURPOSE: do not point it at real files. Chapter 6 finds and fixes the fault.
НАМЕРЕННО НЕБЕЗОПАСЕН: не запускайте на настоящих файлах. Ошибку найдёт и исправит глава 6.
"""

import os
import sys
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

# A host may start the server in any folder, so no path depends on the working directory.
LAB = Path(os.environ.get("DIAG_LAB") or Path(__file__).parent / "lab").resolve()
LOG = LAB / "app" / "logs" / "app.log"
NOTES = LAB / "app" / "notes"

READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer(
    "notes-diag",
    version="0.2.0",
    instructions=(NOTES / "README-ops.md").read_text(encoding="utf-8"),
)


def read_log() -> list[tuple[int, str]]:
    """Numbered lines, read afresh each time: the application keeps writing."""
    if not LOG.is_file():
        raise ToolError("The log is missing. Run make_lab.py.")
    return list(enumerate(LOG.read_text(encoding="utf-8").splitlines(), start=1))


@server.tool(annotations=READ_ONLY)
def log_tail(lines: int = 50) -> dict[str, Any]:
    """Show the last lines of the application's log, oldest first."""
    if lines < 1:
        raise ToolError("lines must be 1 or more.")
    return {"matches": [{"line": number, "text": line} for number, line in read_log()[-lines:]]}


if __name__ == "__main__":
    print("notes-diag is starting", file=sys.stderr)  # stdout belongs to the protocol
    server.run()
