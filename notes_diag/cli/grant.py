"""`notes-diag grant`: a person allows one action on one resource, for a purpose and a time."""

import argparse
import os
import re
import secrets
import shlex
import sys
import time
from collections.abc import Iterator

from notes_diag.cli.options import fail
from notes_diag.guard import followed, grants
from notes_diag.guard.bounds import fits, has_wildcard
from notes_diag.guard.grants import Grant
from notes_diag.sources import READERS
from notes_diag.trust.escape import escape_line
from notes_diag.trust.paths import real_path
from notes_diag.trust.policy import Policy, SetupError, load_policy
from notes_diag.trust.policy.guard import READ, Label, Only, listed, offered_name, sinks_of
from notes_diag.trust.roots import is_inside
from notes_diag.trust.state import state_folder
from notes_diag.trust.trail import GRANT, Trail

_UNITS = {"h": 3600, "m": 60, "s": 1}
_LONGEST_PURPOSE = 200


def _seconds(text: str) -> int:
    parts = re.findall(r"([0-9]{1,9})([hms])", text)
    seconds = sum(int(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != text or not 0 < seconds <= grants.LONGEST_SECONDS:
        raise argparse.ArgumentTypeError("give a time such as 90s, 30m or 1h30m, of at most 8h")
    return seconds


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="notes-diag grant",
        description="Let an agent use one sink with no question, or read a closed log, for a purpose and a "
        "time. Running servers see it at once. It never allows what the policy forbids.",
        epilog="For example: `team_post --only room=inc-42`, or `read 'billing/*' --sink ticket`, each with "
        "`--purpose INC-42 --for 30m --policy policy.json`.",
        allow_abbrev=False,
    )
    add, modes = parser.add_argument, parser.add_mutually_exclusive_group(required=True).add_argument
    modes(
        "action", metavar="TOOL", nargs="?", help="a connected tool, by the name that the agent sees; or read"
    )
    add("glob", metavar="GLOB", nargs="?", help="for read: a label's glob, or a narrower name or glob")
    add("--sink", action="append", default=[], help="for read: where it may then go; by default nowhere")
    add("--only", metavar="ARGUMENT=GLOB", action="append", default=[], help="bounds an argument; repeatable")
    add("--purpose", metavar="TEXT", help="what it is for; the audit trail keeps it")
    add("--for", dest="seconds", metavar="TIME", type=_seconds, help="such as 30m; at most 8h")
    add("--policy", metavar="FILE", help="the policy that it holds for")
    modes(
        "--list", action="store_true", help="show the grants in force, and with --policy its servers' labels"
    )
    modes("--revoke", metavar="ID", help="end a grant now")
    modes("--clear", metavar="SERVER", help="clear the labels that have followed data into a server")
    return parser


def _scope(grant: Grant) -> list[str]:
    bounds = [f"{name}={glob}" for name, globs in grant.only.items() for glob in globs]
    return [grant.action, *filter(None, [grant.glob]), *bounds, *(f"sink={sink}" for sink in grant.sinks)]


def _line(grant: Grant) -> str:
    until = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(grant.until))
    return f"{grant.id}  {' '.join(_scope(grant))}  until {until}  for {shlex.quote(grant.purpose)}"


def _bounds(policy: Policy, tool: str, given: list[str]) -> Only:
    tools = listed(policy.servers)
    if tool not in tools:
        fail(f"the policy offers no such connected tool. It has: {', '.join(tools) or 'none'}")
    server, own_name = tools[tool]
    only: dict[str, list[str]] = {}
    for name, _, glob in (each.partition("=") for each in given):
        if not (name and glob) or name != name.strip() or glob != glob.strip():
            fail("--only takes ARGUMENT=GLOB with no spaces around either, as in room=inc-42")
        glob = os.path.expanduser(glob)
        allowed = server.only.get(own_name, {}).get(name)
        if allowed and not has_wildcard(glob) and not fits(glob, allowed, [server.folder]):
            fail(f"the policy bounds {name} by {' or '.join(allowed)}, and a grant cannot widen that")
        only.setdefault(name, []).append(glob)
    return only


def _check_read(policy: Policy, args: argparse.Namespace) -> None:
    closed = [glob for glob, label in policy.labels.items() if label.needs_grant]
    if not closed:
        fail("no label of the policy has needs_grant, so there is nothing to open")
    if not args.glob or args.only:
        fail(f"read takes one glob in quotes, and no --only. The policy closes: {', '.join(closed)}")
    if unknown := set(args.sink) - (sinks := sinks_of(policy.servers)):
        fail(f"the policy has no sink {escape_line(min(unknown))}. It has: {', '.join(sorted(sinks))}")


def _name_or_path(policy: Policy, glob: str) -> str:
    """A path into a served folder, as a shell completes it, becomes absolute."""
    folder, name = os.path.split(glob := os.path.normpath(os.path.expanduser(glob.strip())))
    path = os.path.join(real_path(folder), name)
    is_served = os.path.exists(re.split(r"[^/]*[*?[]", path)[0]) and is_inside(
        path, policy.logs + policy.notes
    )
    return path if is_served else glob


def _make(args: argparse.Namespace, policy: Policy) -> Iterator[str]:
    if not (args.seconds and (purpose := (args.purpose or "").strip())) or len(purpose) > _LONGEST_PURPOSE:
        fail(f"a grant needs --for, and a --purpose of at most {_LONGEST_PURPOSE} characters")
    now, action = time.time(), offered_name(args.action)
    grant = Grant(
        secrets.token_hex(8), policy.path, policy.digest, purpose, now, now + args.seconds, action, {}
    )
    if action == READ:
        _check_read(policy, args)
        glob = args.glob if args.glob in policy.labels else _name_or_path(policy, args.glob)
        grant = grant._replace(glob=glob, sinks=args.sink)
        remark = f"A connection that reads it may then send {Label((), tuple(args.sink)).in_words()}."
        if glob not in policy.labels:
            remark += " The glob is no label's, so it must fit a name from its start."
    elif args.glob or args.sink:
        fail("a glob and --sink are for `grant read`. Bound a tool with --only ARGUMENT=GLOB")
    else:
        grant = grant._replace(only=_bounds(policy, action, args.only))
        remark = (
            f"{'Its other arguments' if grant.only else 'Its arguments'} may be whatever the policy allows."
        )
    grants.save(grant)
    Trail().write(GRANT, [" ".join(_scope(grant))], "ok", None, grants={grant.id: purpose})
    yield from (f"Granted: {_line(grant)}", remark)
    yield f"To end it sooner: notes-diag grant --revoke {grant.id}"


def _list(policy: Policy | None) -> Iterator[str]:
    for name, grant in sorted(grants.stored().items(), key=lambda each: each[1].since if each[1] else 0):
        if not grant:
            yield f"{name}  damaged, or written by another version: it grants nothing"
        elif grant.is_in_force and (not policy or policy.path == grant.policy):
            changed = policy and policy.digest != grant.digest
            yield f"{_line(grant)}  in {grant.policy}" + " as it was before it was edited" * bool(changed)


def _held(policy: Policy) -> Iterator[str]:
    for server in policy.servers:
        yield from (f"Server {server} holds the label {x}" for x in followed.in_words(policy, server))


def _clear(policy: Policy, server: str) -> Iterator[str]:
    if server not in policy.servers:
        fail(f"the policy has no such server. It has: {', '.join(policy.servers) or 'none'}")
    if not (held := followed.in_words(policy, server)):
        yield f"{server} holds no label."
        return
    followed.clear(policy, server)
    Trail().write(GRANT, [f"{server} {label}" for label in held], "cleared", None)
    yield from (f"Cleared from {server}: {label}" for label in held)
    yield "Whatever was written there is still there. A connection that has read it keeps the label."


def _revoke(name: str) -> Iterator[str]:
    if name not in (stored := grants.stored()):
        fail(f"no grant in {escape_line(state_folder())} has that id. --list shows them")
    grants.revoke(name)
    scope, purpose = (_scope(grant), grant.purpose) if (grant := stored[name]) else ([], "")
    Trail().write(GRANT, [" ".join(scope)], "revoked", None, grants={name: purpose})
    yield f"Revoked: {name}"


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    try:
        policy = load_policy(args.policy, READERS) if args.policy else None
        if args.list:
            lines = list(_list(policy)) or ["No grant is in force."]
            lines += _held(policy) if policy else ()
        elif args.revoke is not None:
            lines = list(_revoke(args.revoke))
        elif not (sys.stdin.isatty() and sys.stdout.isatty()):
            parser.error("a person must run this in a terminal; input and output cannot be redirected")
        elif not policy:
            parser.error("--policy must name the policy that the server was started with")
        elif args.clear is not None:
            lines = list(_clear(policy, args.clear))
        else:
            lines = list(_make(args, policy))
    except SetupError as error:
        fail(error)
    except OSError as error:
        fail(f"cannot use the state folder {escape_line(state_folder())}: {error.strerror}")
    print(*map(escape_line, lines), sep="\n")
    return 0
