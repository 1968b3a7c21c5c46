"""The flags that say what to serve, shared by every command that reads logs or notes."""

import argparse
import os
import sys
from typing import Any, NoReturn

from notes_diag.sources import FLAGS, READERS, REMOTE
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy import Policy, SetupError, load_policy
from notes_diag.trust.roots import is_inside
from notes_diag.trust.state import private_folder, state_folder


def root_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"notes-diag {command}", description=description, allow_abbrev=False
    )
    group = parser.add_argument_group("what is served (with none of these, the course's lab)")
    group.add_argument(
        "--logs", metavar="DIR", action="append", default=[], help="a folder of logs; repeatable"
    )
    group.add_argument("--notes", metavar="DIR", action="append", default=[], help="a folder of runbooks")
    for name, section in FLAGS.items():
        group.add_argument(f"--{name}", metavar="GLOB", action="append", default=[], help=section.flag_help)
    group.add_argument(
        "--rotate", metavar="GLOB", action="append", default=[], help="logs that may be rotated"
    )
    group.add_argument("--policy", metavar="FILE", help="a policy in JSON; the other flags add to it")
    return parser


def _lab(default: str | None) -> str:
    folder = os.path.abspath(os.environ.get("DIAG_LAB") or default or os.path.join(state_folder(), "lab"))
    if not os.path.isdir(os.path.join(folder, "app")):
        from pathlib import Path

        from notes_diag.course.lab import make_lab

        try:
            if is_inside(folder, [state_folder()]):
                private_folder()
            make_lab(Path(folder))
        except OSError as error:
            raise SetupError(f"the lab could not be made: {error.strerror}") from None
    return folder


def uses_lab(args: argparse.Namespace) -> bool:
    return args.policy is None and not any(getattr(args, name) for name in ("logs", "notes", *FLAGS))


def policy_from(args: argparse.Namespace, lab: str | None = None, **instead: Any) -> Policy:
    """`lab` is where the lab is when DIAG_LAB does not say; by default, in the state folder."""
    policy = Policy() if args.policy is None else load_policy(args.policy, READERS)
    for name, section in FLAGS.items():
        policy = section.with_globs(policy, getattr(args, name))
    if not all(args.logs + args.notes):
        raise SetupError("--logs or --notes was given an empty name")
    policy = policy._replace(
        logs=(*policy.logs, *(os.path.abspath(os.path.expanduser(each)) for each in args.logs)),
        notes=(*policy.notes, *(os.path.abspath(os.path.expanduser(each)) for each in args.notes)),
        rotation=policy.rotation._replace(files=(*policy.rotation.files, *args.rotate)),
    )._replace(**instead)
    if not (policy.logs or policy.notes or policy.servers or any(kind.is_offered(policy) for kind in REMOTE)):
        app = os.path.join(_lab(lab), "app")
        policy = policy._replace(
            logs=(os.path.join(app, "logs"),),
            notes=tuple(filter(os.path.isdir, [os.path.join(app, "notes")])),
            # A policy that says nothing of rotation does not get it by falling back to the lab.
            rotation=policy.rotation._replace(files=policy.rotation.files or ("*",) * uses_lab(args)),
        )
    if args.policy is not None and "logs" not in instead:
        # Whoever can write where the file is, or where a link to it is, could change the policy.
        places = args.policy, os.path.dirname(os.path.abspath(args.policy))
        if any(is_inside(place, policy.logs + policy.notes) for place in places):
            raise SetupError(
                "the policy file is inside a served folder, where data could change it. Move it out"
            )
    return policy


def open_workspace(
    args: argparse.Namespace, lab: str | None = None, keeps_state: bool = True, **instead: Any
) -> Workspace:
    """Exits with the cause if the flags or the policy are at fault. `instead` overrides the policy."""
    try:
        policy = policy_from(args, lab, **instead)
        if keeps_state and is_inside(state_folder(), policy.logs + policy.notes):
            raise SetupError(
                "the state folder is inside a served folder, where data could change it. "
                "Serve a narrower folder, or point XDG_STATE_HOME elsewhere"
            )
        return Workspace(policy)
    except SetupError as error:
        fail(error)


def fail(message: object) -> NoReturn:
    print(f"notes-diag: {message}", file=sys.stderr)
    raise SystemExit(2)
