"""`notes-diag status`: what a server started with the same flags would offer."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from notes_diag.cli.options import open_workspace, root_parser
from notes_diag.query.work import Work
from notes_diag.rotation import system
from notes_diag.sources import SECTIONS
from notes_diag.sources.files.io.settings import format_glob
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.escape import escape_line
from notes_diag.trust.policy import Policy
from notes_diag.trust.policy.guard import Label
from notes_diag.trust.roots import Roots
from notes_diag.trust.skills import is_skill
from notes_diag.trust.state import state_folder
from notes_diag.trust.walk import walk


def _skills(workspace: Workspace) -> list[dict[str, Any]]:
    rows, keys = [], set()
    for folder in walk(Roots("notes", workspace.policy.notes)):  # these roots hide nothing
        if is_skill(folder.path):
            path = folder.path.rstrip("/")
            name = folder.prefix.rstrip("/") or os.path.basename(path)
            connected = not workspace.skills.hides(folder.path)
            rows.append({"name": name, "decision": workspace.skills.decision(path), "connected": connected})
            if workspace.skills.differs(path):
                rows[-1]["pin_differs"] = True
            keys |= set(workspace.skills.keys(path))
    absent = ((name, decision) for name, decision in workspace.policy.skills.items() if name not in keys)
    return rows + [{"name": name, "decision": x, "connected": False, "missing": True} for name, x in absent]


def _formats(workspace: Workspace) -> list[dict[str, Any]]:
    """How many files each entry counts for, so that a glob which misses, or is never reached, is noticed."""
    if not workspace.policy.formats:
        return []
    listed = workspace.files.listing("", Work()) if workspace.policy.logs else []
    globs = workspace.policy.formats
    files = Counter(format_glob(globs, each.name, each.log or each.name) for each in listed)
    return [{"glob": glob, "files": files[glob]} for glob in globs]


def _format_line(entry: dict[str, Any]) -> str:
    if ":" in entry["glob"] and not entry["files"]:
        return f"{entry['glob']}: covers no file; other sources' logs are not counted here"
    return f"{entry['glob']}: covers " + (f"{entry['files']} file(s)" if entry["files"] else "NO log")


def _guard(workspace: Workspace) -> dict[str, Any]:
    if not (workspace.policy.servers or workspace.policy.closes_some):
        return {}
    from notes_diag.guard import health

    return {"servers": health.probe(workspace.policy), "labels": health.label_reach(workspace)}


def _server_lines(server: dict[str, Any]) -> Iterator[str]:
    yield f"{server['name']}: {server['state']}" + (f" ({server['error']})" if server["error"] else "")
    if server["message"]:
        yield f"  {server['message']}"
    if server["error"] == "server_changed":
        yield f"  Its tool list now has the pin {server['found_pin']}"
    if fault := server["last_fault"]:
        when = f"process {fault['pid']}, since" if fault["running"] else "an earlier run, at"
        yield f"  A fresh start works, but in {when} {fault['time']}: {fault['message']}"
    yield from (f"  Holds the label {label}" for label in server["holds"])
    if server["unset_env"]:
        yield f"  Not set here: {', '.join(server['unset_env'])}"
    for tool in () if server["error"] else server["tools"]:
        if not tool["offered"]:
            yield f"  {tool['name']}: withheld ({tool['error']})"
        else:
            role = f"sink {tool['sink']}" if tool["sink"] else "read"
            role += "".join(f", only {name}={' or '.join(x)}" for name, x in tool.get("only", {}).items())
            yield f"  {tool['name']}: {role}" + (f" ({tool['warning']})" if "warning" in tool else "")


def _label_line(label: dict[str, Any], rule: Label) -> str:
    reach = f"{label['files']} file(s) and {label['tools']} tool(s)"
    covers = reach if label["files"] or label["tools"] else "NO file or tool"
    return f"{label['glob']}: {rule.in_words()}; covers {covers}"


def _lines(status: dict[str, Any], policy: Policy) -> list[tuple[str, str]]:
    rotation = status["rotation"]
    pruning = f"keeps {rotation['keep']} generations" if rotation["keep"] else "deletes nothing"
    lines = [(kind, path) for kind in ("logs", "notes") for path in status[kind] or ["none"]]
    lines += [(each.key, each.status(each.of(policy))) for each in SECTIONS.values() if status[each.key]]
    rotates = f"{', '.join(rotation['files'])}; {pruning}" if rotation["files"] else "off"
    lines.append(("rotation", rotates if rotation["available"] else "unavailable: it needs Linux"))
    lines.append(("masking", "on" if status["mask_secrets"] else "OFF"))
    lines += [("denied", " -> ".join(chain)) for chain in status["deny_chains"]]
    for server in status.get("servers", ()):
        lines += [("" if line[0] == " " else "server", line) for line in _server_lines(server)]
    lines += [("format", _format_line(entry)) for entry in status["formats"]]
    lines += [
        ("label", _label_line(label, policy.labels[label["glob"]])) for label in status.get("labels", ())
    ]
    lines.append(("state", status["state"]))
    for skill in status["skills"]:
        state = "not found" if "missing" in skill else "connected" if skill["connected"] else "not connected"
        why = (
            "its content differs from the pin; audit it again"
            if "pin_differs" in skill
            else skill["decision"]
        )
        lines.append(("skill", f"{skill['name']}: {state} ({why or 'no decision'})"))
    return lines


def main(argv: list[str]) -> int:
    parser = root_parser(
        "status", "Show the roots, rotation, skills and servers that these flags would serve."
    )
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args(argv)
    workspace = open_workspace(args)
    policy = workspace.policy
    status = {
        "logs": [root.path for root in workspace.log_roots.roots],
        "notes": [root.path for root in workspace.note_roots.roots],
        **{section.key: section.of(policy)[0] for section in SECTIONS.values()},
        "rotation": policy.rotation._asdict() | {"available": system.is_supported()},
        "mask_secrets": policy.mask_secrets,
        "deny_chains": policy.deny_chains,
        "state": state_folder(),
        "skills": _skills(workspace),
        "formats": _formats(workspace),
        **_guard(workspace),
    }
    if args.json:
        print(json.dumps(status, indent=2))
    else:
        print("\n".join(f"{label:<11}{escape_line(text)}" for label, text in _lines(status, policy)))
    return 0
