"""notes-diag after chapter 1: one tool, which shows the end of a log."""

import os
import sys
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer

# A host may start the server in any folder, so no path depends on the working directory.
LAB = Path(os.environ.get("DIAG_LAB") or Path(__file__).parent / "lab").resolve()
LOG = LAB / "app" / "logs" / "app.log"
NOTES = LAB / "app" / "notes"

server = MCPServer("notes-diag")


def read_log() -> list[tuple[int, str]]:
    """Numbered lines, read afresh each time: the application keeps writing."""
    return list(enumerate(LOG.read_text(encoding="utf-8").splitlines(), start=1))


@server.tool()
def log_tail(lines: int = 50) -> dict[str, Any]:
    """Show the last lines of the application's log, oldest first."""
    return {"matches": [{"line": number, "text": line} for number, line in read_log()[-lines:]]}


if __name__ == "__main__":
    print("notes-diag is starting", file=sys.stderr)  # stdout belongs to the protocol
    server.run()
