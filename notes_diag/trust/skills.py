"""Which Agent Skills under the notes roots the agent is offered."""

import os
from collections.abc import Mapping, Sequence

_MANIFESTS = ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD")


def is_skill(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in _MANIFESTS)


class Skills:
    def __init__(self, notes: Sequence[str], decisions: Mapping[str, str]) -> None:
        self._roots = tuple(os.path.join(os.path.realpath(folder), "") for folder in notes)
        self._decisions = dict(decisions)

    def keys(self, folder: str) -> list[str]:
        """How the policy names a skill: by its path under the root, or else by its folder's name.

        The name that a SKILL.md gives itself counts for nothing.
        """
        return [
            *(folder[len(root) :] for root in self._roots if folder.startswith(root)),
            os.path.basename(folder),
        ]

    def decision(self, folder: str) -> str | None:
        return next((self._decisions[key] for key in self.keys(folder) if key in self._decisions), None)

    def hides(self, real_path: str) -> bool:
        """Whether the path lies in a skill that is not connected. A folder's path ends in a slash."""
        folder = os.path.dirname(real_path)
        while (folder + "/").startswith(self._roots) and folder != "/":
            if is_skill(folder) and self.decision(folder) != "connect_minimal":
                return True
            folder = os.path.dirname(folder)
        return False
