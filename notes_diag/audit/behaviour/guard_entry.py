"""The lines of a policy that put an audited server behind the guard."""

import os
import re
from collections.abc import Mapping, Sequence

from notes_diag.audit.wire import Json

_OFFERABLE = re.compile(r"[A-Za-z0-9_./:-]{1,64}")  # the names that a policy can list
_FILLER = {"mcp", "server", "servers"}


def guard_entry(
    server_name: str | None, command: Sequence[str], env: list[str], pin: str, reads: Mapping[str, bool]
) -> Json:
    """`env` names the variables that it was audited with, since the guard passes on no others.

    `reads` says of each tool whether it only reads. Any other writes to a sink named after the server.
    """
    words = re.findall(r"[a-z][a-z0-9]*", (server_name or "").lower())
    name = "_".join(word for word in words if word not in _FILLER)[:24].rstrip("_") or "server"
    sink = "reader" if name == "read" else name
    entry = {
        # The guard starts it from whatever folder the host was launched in.
        "command": [os.path.abspath(word) if _is_path(word) else word for word in command],
        "env": list(dict.fromkeys(env)),
        "pin": pin,
        "tools": {
            tool: "read" if only_reads else sink
            for tool, only_reads in reads.items()
            if _OFFERABLE.fullmatch(f"{name}_{tool}")
        },
    }
    return {"servers": {name: entry}}


def _is_path(word: str) -> bool:
    return os.path.exists(word) and ("/" in word or "." in word)
