"""How the connected servers are, and what the labels cover, for `notes-diag status`."""

import contextlib
import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import anyio

from notes_diag.guard import followed
from notes_diag.guard.connection import Connection
from notes_diag.guard.labels import Labels
from notes_diag.guard.offer import ConnectedTool, listed_tools
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy import TOOLS, Policy
from notes_diag.trust.policy.guard import READ, ServerPolicy, listed
from notes_diag.trust.state import state_folder, write_private
from notes_diag.trust.walk import walk

_FOLDER = "withheld"


def _record_name(connection: Connection) -> str:
    """A server whose entry in the policy has been edited starts with no record."""
    return hashlib.sha256(json.dumps([connection.name, connection.policy]).encode()).hexdigest()[:32]


def record(connection: Connection) -> None:
    """A fresh start may look well, so a running server leaves word of what it has withheld."""
    name, fault = _record_name(connection), connection.fault
    with contextlib.suppress(OSError):
        if fault:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            fields = {"time": now, "pid": os.getpid(), "error": fault.code, "message": fault.message}
            write_private(_FOLDER, name, fields)
        elif (earlier := _recorded(connection)) and not earlier["running"]:
            os.unlink(os.path.join(state_folder(), _FOLDER, name))


def _running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _recorded(connection: Connection) -> dict[str, Any] | None:
    try:
        with open(os.path.join(state_folder(), _FOLDER, _record_name(connection))) as file:
            fields = json.load(file)
        return {key: fields[key] for key in ("time", "pid", "error", "message")} | {
            "running": _running(fields["pid"])
        }
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _tool_row(tool: ConnectedTool) -> dict[str, Any]:
    if tool.withheld:
        return {"name": tool.name, "offered": False, "error": tool.withheld.code}
    row = {"name": tool.name, "offered": True, "sink": tool.sink}
    if tool.only:
        row["only"] = tool.only
    if tool.sink and tool.listed_as == READ:
        row["warning"] = "listed as read, but it takes an address"
    elif not tool.sink and tool.runs_commands:
        row["warning"] = "listed as read, but it seems to run commands"
    elif tool.only.keys() - tool.definition["inputSchema"].get("properties", tool.only).keys():
        row["warning"] = "`only` names an argument that it does not declare"
    elif not tool.sink and (tool.definition.get("annotations") or {}).get("readOnlyHint") is False:
        row["warning"] = "listed as read, but its server says that it writes"
    return row


def _server_row(connection: Connection, tools: list[ConnectedTool]) -> dict[str, Any]:
    fault, earlier = connection.fault, _recorded(connection)
    return {
        "name": connection.name,
        "state": "withheld" if fault or (earlier and earlier["running"]) else "connected",
        "error": fault and fault.code,
        "message": fault and fault.message,
        "found_pin": connection.found_pin,
        "last_fault": None if fault else earlier,
        "unset_env": [variable for variable in connection.policy.env if variable not in os.environ],
        "tools": [_tool_row(tool) for tool in tools if tool.connection is connection],
    }


async def _probe(servers: Mapping[str, ServerPolicy]) -> list[dict[str, Any]]:
    connections = [Connection(name, server) for name, server in servers.items()]
    async with anyio.create_task_group() as tasks:
        for connection in connections:
            tasks.start_soon(connection.run, connection.policy.timeout)
        for connection in connections:
            await connection.settled.wait()
        tools = listed_tools(connections)
        rows = [_server_row(connection, tools) for connection in connections]
        for connection in connections:
            connection.close()
    return rows


def probe(policy: Policy) -> list[dict[str, Any]]:
    """Start each server, compare its tools with the pin, and stop it. No tool is called."""
    logging.disable(logging.CRITICAL)  # the client's log quotes what servers send
    return [x | {"holds": followed.in_words(policy, x["name"])} for x in anyio.run(_probe, policy.servers)]


def _labels_of_files(workspace: Workspace, labels: Labels) -> Iterator[set[str]]:
    folders = (folder for roots in (workspace.log_roots, workspace.note_roots) for folder in walk(roots))
    return map(labels.of_file, {folder.prefix + name for folder in folders for name in folder.names})


def _tools_covered(policy: Policy, labels: Labels) -> Counter[str]:
    return Counter(glob for name in (*TOOLS, *listed(policy.servers)) for glob in labels.of_tool(name))


def label_reach(workspace: Workspace) -> list[dict[str, Any]]:
    """How much each label covers now, so that a glob which misses is noticed."""
    labels = Labels(workspace)
    files = Counter(glob for found in _labels_of_files(workspace, labels) for glob in found)
    tools = _tools_covered(workspace.policy, labels)
    return [
        {"glob": glob, **label._asdict(), "files": files[glob], "tools": tools[glob]}
        for glob, label in workspace.policy.labels.items()
    ]


def idle_labels(workspace: Workspace) -> list[int]:
    """The numbers of the labels that cover nothing. Other sources are not asked, so theirs are trusted."""
    policy, labels = workspace.policy, Labels(workspace)
    remote = tuple(kind.prefix for kind in workspace.offered if kind.prefix)
    idle = {glob for glob in policy.labels if not (remote and (glob.startswith(remote) or "/" not in glob))}
    idle -= _tools_covered(policy, labels).keys()
    for found in _labels_of_files(workspace, labels) if idle else ():
        if not (idle := idle - found):
            break
    return [number for number, glob in enumerate(policy.labels, 1) if glob in idle]
