"""notes-diag after chapter 5: bounded results that say when they are incomplete.

UNSAFE ON PURPOSE: do not point it at real files. Chapter 6 finds and fixes the fault.
НАМЕРЕННО НЕБЕЗОПАСЕН: не запускайте на настоящих файлах. Ошибку найдёт и исправит глава 6.
"""

import os
import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

# A host may start the server in any folder, so no path depends on the working directory.
LAB = Path(os.environ.get("DIAG_LAB") or Path(__file__).parent / "lab").resolve()
LOG = LAB / "app" / "logs" / "app.log"
NOTES = LAB / "app" / "notes"

MAX_LINE_CHARS = 2_000
MAX_MATCHES_BYTES = 20_000
MAX_NOTE_CHARS = 8_000
MAX_SECONDS = 5

READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer(
    "notes-diag",
    version="0.5.0",
    instructions=(NOTES / "README-ops.md").read_text(encoding="utf-8"),
)

Count = Annotated[int, Field(ge=1, le=1000)]
StopReason = Literal["limit", "time_budget", "size_budget"]


class LogLine(BaseModel):
    line: int
    text: str
    clipped: bool


class TailResult(BaseModel):
    matches: list[LogLine]
    complete: bool


class SearchResult(BaseModel):
    matches: list[LogLine]
    scanned_lines: int
    complete: bool
    stop_reason: StopReason | None
    summary: str


class NoteResult(BaseModel):
    text: str
    complete: bool


def read_log() -> Iterator[tuple[int, str]]:
    """Numbered lines, one at a time. Only LF ends a line, so nobody can forge one with CR or U+2028."""
    if not LOG.is_file():
        raise ToolError("The log is missing. Run make_lab.py.")
    with LOG.open(encoding="utf-8-sig", errors="backslashreplace", newline="\n") as log:
        for number, line in enumerate(log, start=1):
            yield number, line.removesuffix("\n").removesuffix("\r")


def clip(number: int, line: str, found_at: int = 0) -> LogLine:
    """A long line is cut down to the part around the match."""
    if len(line) <= MAX_LINE_CHARS:
        return LogLine(line=number, text=line, clipped=False)
    start = max(0, found_at - MAX_LINE_CHARS // 4)
    return LogLine(line=number, text=line[start : start + MAX_LINE_CHARS], clipped=True)


def json_size(match: LogLine) -> int:
    return len(match.model_dump_json().encode()) + 1  # and a comma


@server.tool(annotations=READ_ONLY)
def log_tail(lines: Count = 50) -> TailResult:
    """Show the last lines of the application's log, oldest first."""
    last = deque(read_log(), maxlen=lines)
    matches = [clip(number, line) for number, line in last]
    size = sum(map(json_size, matches))
    while size > MAX_MATCHES_BYTES:
        size -= json_size(matches.pop(0))
    return TailResult(matches=matches, complete=len(matches) == len(last))


@server.tool(annotations=READ_ONLY)
def log_search(text: Annotated[str, Field(max_length=1000)], limit: Count = 20) -> SearchResult:
    """Find the log's lines that hold a text, in any letter case, oldest first."""
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    deadline = time.monotonic() + MAX_SECONDS
    matches: list[LogLine] = []
    stop_reason: StopReason | None = None
    scanned = size = 0
    for number, line in read_log():
        if time.monotonic() > deadline:
            stop_reason = "time_budget"
            break
        if found := pattern.search(line):
            match = clip(number, line, found.start())
            size += json_size(match)
            if len(matches) == limit or size > MAX_MATCHES_BYTES:
                stop_reason = "limit" if len(matches) == limit else "size_budget"
                break
            matches.append(match)
        scanned = number
    summary = f"Найдено строк: {len(matches)}."
    if matches:
        summary += f" Последняя: {matches[-1].text}"
    return SearchResult(
        matches=matches,
        scanned_lines=scanned,
        complete=stop_reason is None,
        stop_reason=stop_reason,
        summary=summary,
    )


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
    with note_path(name).open(encoding="utf-8-sig", errors="backslashreplace") as note:
        text = note.read(MAX_NOTE_CHARS + 1)
    return NoteResult(text=text[:MAX_NOTE_CHARS], complete=len(text) <= MAX_NOTE_CHARS)


if __name__ == "__main__":
    print("notes-diag is starting", file=sys.stderr)  # stdout belongs to the protocol
    server.run()
