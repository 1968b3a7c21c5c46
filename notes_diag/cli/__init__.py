"""The `notes-diag` command. Each subcommand's module is imported only when it runs."""

import gc
import importlib
import io
import os
import sys

from notes_diag import __version__

# name: (module, function taking the remaining arguments, one line of help)
COMMANDS = {
    "serve": ("notes_diag.cli.serve", "main", "run the MCP server on stdio"),
    "overview": ("notes_diag.cli.read", "overview", "find what went wrong, since when and on what"),
    "list": ("notes_diag.cli.read", "list_logs", "list the logs, largest first"),
    "tail": ("notes_diag.cli.read", "tail", "show the last records; -f follows"),
    "search": ("notes_diag.cli.read", "search", "find records by text, time, level or field"),
    "summary": ("notes_diag.cli.read", "summary", "count records by pattern, level, file, time or field"),
    "read": ("notes_diag.cli.read", "read", "show one record in full, with its neighbours"),
    "index": ("notes_diag.cli.index", "main", "index the logs ahead of the first question"),
    "config": ("notes_diag.cli.config", "main", "print the entry for an MCP host's configuration"),
    "status": ("notes_diag.cli.status", "main", "show the roots, rotation and skills that would be served"),
    "approve": ("notes_diag.cli.approve", "main", "approve a rotation plan in a terminal"),
    "grant": ("notes_diag.cli.grant", "main", "allow an action in advance, for a purpose and a time"),
    "trail": ("notes_diag.cli.trail", "main", "show the audit trail of tool calls"),
    "replay": ("notes_diag.cli.replay", "main", "watch the gates stop an agent that obeys the lab"),
    "audit": ("notes_diag.cli.audit", "main", "vet someone else's skill, card or server, or a whole host"),
    "check": ("notes_diag.cli.check", "main", "grade a server written for the course"),
}
_WSL = "https://learn.microsoft.com/windows/wsl/install"


def _usage() -> str:
    rows = "".join(f"  {name:<9}{summary}\n" for name, (_, _, summary) in COMMANDS.items())
    return f"usage: notes-diag COMMAND ...\n\n{rows}\n`notes-diag COMMAND --help` lists a command's options."


def main(argv: list[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if name in ("-h", "--help", "--version"):
        print(f"notes-diag {__version__}" if name == "--version" else _usage())
        return 0
    if name not in COMMANDS:
        print(_usage(), file=sys.stderr)
        return 2
    command = " ".join([name, *rest[:1]]) if name == "audit" and rest[:1] in (["server"], ["host"]) else name
    if sys.platform == "win32" and command not in ("check", "audit"):
        print(f"notes-diag {command} does not run on Windows itself. Run it in WSL: {_WSL}", file=sys.stderr)
        return 2
    module, function, _ = COMMANDS[name]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # start-up makes many objects, and a scan few cycles
    try:
        status: int = getattr(importlib.import_module(module), function)(rest)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # `| head` closed the pipe; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
