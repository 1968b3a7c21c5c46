"""What the tools share over one connection: the policy, the roots, the sources and the cursors."""

import threading

from notes_diag.sources import FILES, SOURCES, kind_of
from notes_diag.sources.base import Source
from notes_diag.sources.files.source import FileSource
from notes_diag.sources.kind import Kind
from notes_diag.tools.cursors import Cursors
from notes_diag.trust.policy import Policy
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.roots import Roots
from notes_diag.trust.skills import Skills

RESULT_BYTES = 24_000
DEFAULT_RESULT_BYTES = 8_000  # for a call that does not say how many items it wants


class SourceNotOffered(Refusal):
    code = "source_not_offered"
    gate = "permissions"
    message = "The policy offers no such source. log_list shows what is offered."


class Workspace:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.skills = Skills(policy.notes, policy.skills)
        self.log_roots = Roots("logs", policy.logs, self.skills)
        self.note_roots = Roots("notes", policy.notes, self.skills)
        self.files = FileSource(policy, self.log_roots)
        self.cursors = Cursors()
        # In the order first read; the question before a rotation shows them.
        self.files_read: dict[str, None] = {}
        self.result_bytes: int | None = None  # the command line has no use for the size budgets
        self.offered = [kind for kind in SOURCES if kind.is_offered(policy)]
        self._connected: dict[Kind, Source] = {}
        self._lock = threading.Lock()

    def source(self, selector: str) -> tuple[Kind, Source]:
        """A source gets the whole selector, with its prefix."""
        if (kind := kind_of(selector)) not in self.offered:
            raise SourceNotOffered
        with self._lock:
            if kind not in self._connected:
                self._connected[kind] = self.files if kind is FILES else kind.connect(self.policy)
            return kind, self._connected[kind]
