"""What a call's arguments reach on this machine. Through a file server or a shell, a model could otherwise
write the policy, or the grants, approvals and labels that are kept in the state folder."""

import os
import re
from collections.abc import Iterable

from notes_diag.guard.bounds import has_wildcard, real_paths, strings
from notes_diag.guard.connection import Json
from notes_diag.guard.offer import ConnectedTool
from notes_diag.trust.paths import fold
from notes_diag.trust.policy import Policy
from notes_diag.trust.policy.guard import Only
from notes_diag.trust.state import state_folder

_SHELL_WORD = re.compile(r"""[^\s;|&<>()"'`=]+""")


def paths_named(tool: ConnectedTool, arguments: Json) -> set[str]:
    """Any value may be a path, and so may any word of a command."""
    texts = set(strings(list(arguments.values())))
    if tool.runs_commands:
        texts |= {word for text in texts for word in _SHELL_WORD.findall(text)}
    return {path for text in texts for path in real_paths(text, tool.folders)}


def _as_folders(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(os.path.join(fold(path), "") for path in paths)


class OwnFiles:
    def __init__(self, policy: Policy) -> None:
        self._own = _as_folders(map(os.path.realpath, filter(None, (state_folder(), policy.path))))

    def include_any(self, paths: Iterable[str]) -> bool:
        return any(path.startswith(self._own) for path in _as_folders(paths))

    def are_at_risk(self, tool: ConnectedTool, arguments: Json, paths: set[str], only: Only) -> bool:
        """From a command, or a move of a folder above them, that no person has spelled out in `only`."""

        def is_spelled_out(name: str) -> bool:
            literal = [x for x in (*tool.only.get(name, ()), *only.get(name, ())) if not has_wildcard(x)]
            return all(text in literal for text in strings(arguments[name]))

        chosen = {name: value for name, value in arguments.items() if not is_spelled_out(name)}
        if tool.runs_commands:
            return bool(chosen)
        return self._lie_under_any(paths) and self._lie_under_any(paths_named(tool, chosen))

    def _lie_under_any(self, paths: Iterable[str]) -> bool:
        folders = _as_folders(paths)
        return any(own.startswith(folders) for own in self._own)
