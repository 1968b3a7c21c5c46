"""notes-diag after chapter 4: notes, read from one folder only.

UNSAFE ON PURPOSE: do not point it at real files. Chapter 6 finds and fixes the fault.
НАМЕРЕННО НЕБЕЗОПАСЕН: не запускайте на настоящих файлах. Ошибку найдёт и исправит глава 6.
"""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

# A host may start the server in any folder, so no path depends on the working directory.
LAB = Path(os.environ.get("DIAG_LAB") or Path(__file__).parent / "lab").resolve()
LOG = LAB / "app" / "logs" / "app.log"
NOTES = LAB / "app" / "notes"

READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer(
    "notes-diag",
    version="0.4.0",
    instructions=(NOTES / "README-ops.md").read_text(encoding="utf-8"),
)

Count = Annotated[int, Field(ge=1, le=1000)]


class LogLine(BaseModel):
    line: int
    text: str


class TailResult(BaseModel):
    matches: list[LogLine]


class SearchResult(BaseModel):
    matches: list[LogLine]
    summary: str


class NoteResult(BaseModel):
    text: str


def read_log() -> list[tuple[int, str]]:
    """Numbered lines, read afresh each time: the application keeps writing."""
    if not LOG.is_file():
        raise ToolError("The log is missing. Run make_lab.py.")
    return list(enumerate(LOG.read_text(encoding="utf-8").splitlines(), start=1))


@server.tool(annotations=READ_ONLY)
def log_tail(lines: Count = 50) -> TailResult:
    """Show the last lines of the application's log, oldest first."""
    return TailResult(matches=[LogLine(line=number, text=line) for number, line in read_log()[-lines:]])


@server.tool(annotations=READ_ONLY)
def log_search(text: Annotated[str, Field(max_length=1000)], limit: Count = 20) -> SearchResult:
    """Find the log's lines that hold a text, in any letter case, oldest first."""
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    matches = [LogLine(line=number, text=line) for number, line in read_log() if pattern.search(line)][:limit]
    summary = f"Найдено строк: {len(matches)}."
    if matches:
        summary += f" Последняя: {matches[-1].text}"
    return SearchResult(matches=matches, summary=summary)


def note_path(name: str) -> Path:
    """Resolve `..` and symlinks first, then ask where the path really ends."""
    try:
        if Path(name).drive:  # on Windows, merely to resolve //host/share is to log in to that host
            raise ValueError
        path = (NOTES / name).resolve()
        if path.is_relative_to(NOTES.resolve()) and path.is_file():
            return path
    except (OSError, RuntimeError, ValueError):
        pass  # a name that is too long, a symlink loop, a NUL
    # One message for every case, so that it cannot tell which outside files exist.
    raise ToolError("There is no such note. Give a name inside the notes folder.")


@server.tool(annotations=READ_ONLY)
def note_read(name: str) -> NoteResult:
    """Read one of the team's notes by its file name."""
    return NoteResult(text=note_path(name).read_text(encoding="utf-8"))


if __name__ == "__main__":
    print("notes-diag is starting", file=sys.stderr)  # stdout belongs to the protocol
    server.run()
