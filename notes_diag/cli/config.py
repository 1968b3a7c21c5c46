"""`notes-diag config HOST`: an entry for an MCP host's configuration, with absolute paths."""

import json
import os
import sys

from notes_diag.audit.host.places import HOSTS, host_name
from notes_diag.cli.options import open_workspace, root_parser, uses_lab
from notes_diag.sources import FLAGS

NAME = "notes-diag"


def main(argv: list[str]) -> int:
    parser = root_parser("config", "Print the entry that makes a host launch this server with these flags.")
    parser.add_argument("host", type=host_name, choices=HOSTS)
    args = parser.parse_args(argv)
    if not uses_lab(args):
        open_workspace(args)  # an entry that would not start is found out here, not in the host's logs

    # -P keeps the host's working directory, which may hold anything, off the import path.
    arguments = ["-P", "-m", "notes_diag", "serve"]
    paths = {"logs": args.logs, "notes": args.notes, "policy": [args.policy] if args.policy else []}
    for flag, values in paths.items():
        arguments += [
            part for value in values for part in (f"--{flag}", os.path.abspath(os.path.expanduser(value)))
        ]
    for flag in (*FLAGS, "rotate"):
        arguments += [part for value in getattr(args, flag) for part in (f"--{flag}", value)]

    section, typed, place, *_ = HOSTS[args.host]
    entry = {"command": sys.executable, "args": arguments}
    if args.host == "codex":  # a JSON string or list of strings is TOML too
        rows = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        print(f"[{section}.{NAME}]", *rows, sep="\n")
    else:
        print(json.dumps({section: {NAME: {"type": "stdio", **entry} if typed else entry}}, indent=2))
    print(f"Add this to {place}.", file=sys.stderr)
    if "/uv/archive-" in sys.prefix:
        print(
            "This Python is in uv's cache, which may be cleaned: `uv tool install` gives a lasting one.",
            file=sys.stderr,
        )
    return 0
