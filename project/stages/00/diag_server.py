"""notes-diag: the skeleton. It starts, and has no tools yet."""

import os
from pathlib import Path

from mcp.server.mcpserver import MCPServer

# A host may start the server in any folder, so no path depends on the working directory.
LAB = Path(os.environ.get("DIAG_LAB") or Path(__file__).parent / "lab").resolve()
LOG = LAB / "app" / "logs" / "app.log"
NOTES = LAB / "app" / "notes"

server = MCPServer("notes-diag")

# Chapter 1: the log_tail tool goes here.

if __name__ == "__main__":
    print("notes-diag is starting")
    server.run()
