"""Which Agent Skills under the notes roots the agent is offered."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from notes_diag.trust.paths import as_stored, fold, real_folder
from notes_diag.trust.policy.skills import Pinned

if TYPE_CHECKING:
    from notes_diag.trust.pins import Stamp

_MANIFESTS = ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD")
# A listing asks about each file in turn, so looking at all the others each time would take quadratic
# time. In a skill of more files than this, the others are looked at once a second.
_MANY_FILES = 200


def is_skill(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in _MANIFESTS)


class Skills:
    def __init__(self, notes: Sequence[str], decisions: Mapping[str, str]) -> None:
        self._roots = tuple(map(real_folder, notes))
        self._folded_roots = tuple(map(fold, self._roots))
        self._decisions = dict(decisions)
        # To connect a skill takes its exact name. To keep one out, any spelling does.
        self._refusals = {fold(key): each for key, each in decisions.items() if each != "connect_minimal"}
        self._verified: dict[str, tuple[float, dict[str, Stamp]]] = {}

    def keys(self, folder: str) -> list[str]:
        """How the policy names a skill: by its path under the root, or else by its folder's name.

        The name that a SKILL.md gives itself counts for nothing.
        """
        return [
            *(folder[len(root) :] for root in self._roots if folder.startswith(root)),
            os.path.basename(folder),
        ]

    def decision(self, folder: str) -> str | None:
        found = (self._decisions.get(key) or self._refusals.get(fold(key)) for key in self.keys(folder))
        return next(filter(None, found), None)

    def differs(self, folder: str, asked: str = "") -> bool:
        """Whether the skill's decision has a pin that its content no longer matches."""
        decision = self.decision(folder)
        if not isinstance(decision, Pinned):
            return False
        from notes_diag.trust.pins import Stamp, skill_pin, stamps

        try:
            until, files = self._verified.get(folder, (0, {}))
            if time.monotonic() < until and asked in files and files[asked] == Stamp.of(asked):
                return False
            self._verified.pop(folder, None)
            files = stamps(folder)
        except OSError:
            return True
        if skill_pin(folder, files) != decision.pin:
            return True
        if len(files) > _MANY_FILES:
            self._verified[folder] = time.monotonic() + 1, files
        return False

    def hides(self, real_path: str) -> bool:
        """Whether the path lies in a skill that is not connected. A folder's path ends in a slash."""
        folder = os.path.dirname(real_path)
        while fold(folder + "/").startswith(self._folded_roots) and folder != "/":
            skill = as_stored(folder) if is_skill(folder) else None
            if (
                skill
                and f"{skill}/".startswith(self._roots)
                and (self.decision(skill) != "connect_minimal" or self.differs(skill, real_path.rstrip("/")))
            ):
                return True
            folder = os.path.dirname(folder)
        return False
