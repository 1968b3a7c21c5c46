"""`notes-diag config HOST`: an entry for an MCP host's configuration, with absolute paths."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable

from notes_diag.audit.host.places import HOSTS, host_name
from notes_diag.cli.options import fail, open_workspace, root_parser, uses_lab
from notes_diag.cli.via import Via, key_options
from notes_diag.sources import FLAGS
from notes_diag.trust.escape import escape_line

NAME = "notes-diag"
_PATIENCE_SECONDS = 30
_SSH_FAILED, _NOT_FOUND = 255, 127
# ssh's PATH lacks the folder of uv, pipx and `pip --user`. $0 is the folder in which we are on this machine.
_FIND_AND_RUN = f'PATH="$PATH:$HOME/.local/bin:$0" exec {NAME} "$@"'
_OR_HERE = "run this command on the machine that serves, with --here"


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _flags(args: argparse.Namespace, path: Callable[[str], str] = str) -> list[str]:
    paths = {"logs": args.logs, "notes": args.notes, "policy": [] if args.policy is None else [args.policy]}
    values = {flag: list(map(path, given)) for flag, given in paths.items()}
    values |= {flag: getattr(args, flag) for flag in (*FLAGS, "rotate")}
    return [word for flag, given in values.items() for value in given for word in (f"--{flag}", value)]


def _command_here(args: argparse.Namespace) -> list[str]:
    if not uses_lab(args):
        open_workspace(args)  # an entry that would not start is found out here, not in the host's logs
    if "/uv/archive-" in sys.prefix:
        _say("This Python is in uv's cache, which may be cleaned: `uv tool install` gives a lasting one.")
    flags = _flags(args, lambda path: os.path.abspath(os.path.expanduser(path)))
    # -P keeps the host's working directory, which may hold anything, off the import path.
    return [sys.executable, "-P", "-m", "notes_diag", "serve", *flags]


def _command_there(via: Via, args: argparse.Namespace) -> list[str] | None:
    """Only the other machine knows its Python and its folders, so its own `config` is asked."""
    question = ["sh", "-c", _FIND_AND_RUN, os.path.dirname(sys.executable), "config", "cursor", *_flags(args)]
    try:
        done = subprocess.run(
            via.around(question),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            cwd="/",
            start_new_session=True,  # as under a host: another folder, and no terminal to ask for a password
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else "No answer in time"
        _say(f"The command of --via failed: {cause}.")
        return None
    for line in done.stderr.decode(errors="replace").splitlines():
        if not line.startswith("Add this to "):
            _say(f"--via: {escape_line(line)}")
    if via.is_ssh and done.returncode == _SSH_FAILED:
        return None
    if via.is_ssh and not (done.returncode or done.stdout):
        _say("This key seems to be restricted to one command. If so, the flags in authorized_keys count.")
        return None
    if done.returncode == _NOT_FOUND:
        fail(f"{NAME} was not found on the other machine. Install it there, or {_OR_HERE}")
    if done.returncode:
        fail("--via gave no entry. Paths are the other machine's, so put a ~ in quotes")
    try:
        entry = json.loads(done.stdout)["mcpServers"][NAME]
        return [str(word) for word in (entry["command"], *entry["args"])]
    except (ValueError, LookupError, TypeError):
        fail(
            "--via printed something other than an entry, which would break the protocol too. It must pass "
            "its arguments on and open no terminal, and the other machine's shell must start in silence"
        )


def _print_entry(host: str, command: list[str], environment: dict[str, str]) -> None:
    section, typed, place, *_ = HOSTS[host]
    entry = {"command": command[0], "args": command[1:]}
    if host == "codex":  # a JSON string or list of strings is TOML too
        rows = entry | {f"env.{name}": value for name, value in environment.items()}
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in rows.items())
        print(f"[{section}.{NAME}]", *lines, sep="\n")
    else:
        whole = ({"type": "stdio"} if typed else {}) | entry | ({"env": environment} if environment else {})
        print(json.dumps({section: {NAME: whole}}, indent=2))
    _say(f"Add this to {place}.")


def main(argv: list[str]) -> int:
    parser = root_parser("config", "Print the entry that makes a host launch this server with these flags.")
    parser.add_argument("host", type=host_name, choices=HOSTS)
    parser.add_argument(
        "--via",
        metavar="COMMAND",
        type=Via,
        help='start the server through this, such as "ssh -T web1" or wsl.exe; paths are on that machine',
    )
    parser.add_argument(
        "--here", action="store_true", help="this machine is the far end of --via, so do not connect"
    )
    args = parser.parse_args(argv)
    via: Via | None = args.via
    if not via:
        _print_entry(args.host, _command_here(args), {})
        return 0
    if via.leads_here and not (args.here or os.environ.get("WSL_DISTRO_NAME")):
        _say("This does not seem to be WSL. The entry has this machine's paths, so run the command in WSL.")
    command = _command_here(args) if args.here or via.leads_here else _command_there(via, args)
    _print_entry(args.host, via.around(command or [NAME, "serve", *_flags(args)]), via.environment)
    if not command:
        _say(f"NOT CHECKED: the flags, and that {NAME} is on the PATH there. To check them, {_OR_HERE}.")
    elif via.is_ssh and (options := key_options(command)).isprintable():
        _say(f"To let a key do only this, put it in authorized_keys there after:\n{options}")
    return 0
