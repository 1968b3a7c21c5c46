"""The lines of a policy that put an audited server behind the guard."""

import os
import re

from notes_diag.audit.behaviour.powers import OUTWARD, is_marked_read_only, powers_of
from notes_diag.audit.behaviour.run import ServerReport
from notes_diag.audit.wire import Json

_OFFERABLE = re.compile(r"[A-Za-z0-9_./:-]{1,64}")  # the names that a policy can list
_FILLER = {"mcp", "server", "servers"}


def guard_entry(report: ServerReport, env: list[str], tools: list[Json]) -> Json:
    """`env` names the variables that it was audited with, since the guard passes on no others."""
    words = re.findall(r"[a-z][a-z0-9]*", (report.server_name or "").lower())
    name = "_".join(word for word in words if word not in _FILLER)[:24].rstrip("_") or "server"
    sink = "reader" if name == "read" else name  # every tool that does more than read writes to it
    reads = {str(t.get("name")): is_marked_read_only(t) and powers_of(t).isdisjoint(OUTWARD) for t in tools}
    listed = {t: "read" if reads[t] else sink for t in reads if _OFFERABLE.fullmatch(f"{name}_{t}")}
    # The guard starts it from whatever folder the host was launched in.
    command = [os.path.abspath(x) if os.path.exists(x) and {"/", "."} & set(x) else x for x in report.command]
    return {"servers": {name: {"command": command, "env": env, "pin": report.pin, "tools": listed}}}
