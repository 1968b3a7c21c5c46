"""All that the rest of the program knows of a source before its first call."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from notes_diag.sources.base import Source
from notes_diag.trust.policy import Policy
from notes_diag.trust.policy.readers import Reader


class Section(NamedTuple):
    """A source's part of the policy."""

    key: str
    empty: Any  # its settings if it is left out: a NamedTuple that starts with the globs that are offered
    reader: Callable[[Reader], Reader]  # is given the reader of a path
    flag_help: str = ""  # with this, a flag of the source's name adds a glob
    status: Callable[[Any], str] = lambda settings: ", ".join(settings[0])

    def of(self, policy: Policy) -> Any:
        return policy.sources.get(self.key, self.empty)

    def with_globs(self, policy: Policy, globs: list[str]) -> Policy:
        offered, *rest = self.of(policy)
        return policy._replace(
            sources={**policy.sources, self.key: self.empty._make([(*offered, *globs), *rest])}
        )


class Kind(NamedTuple):
    channel: str  # what results call it, and how its logs' names start
    maker: str = ""  # module:class, imported at its first call
    section: Section | None = None  # files have none
    log_name: str = ""  # what follows the prefix, as help shows it
    searches_message: bool = False  # whether `text` looks only at a record's message, and not at its fields
    open_world: bool = False  # whether hosts are told that reading it leaves this machine
    other_names: Callable[[str], list[str]] = (
        lambda _: []
    )  # that select a log too, so that their labels cover it

    @property
    def prefix(self) -> str:
        return f"{self.channel}:" if self.section else ""

    def is_offered(self, policy: Policy) -> bool:
        return not self.section or bool(self.section.of(policy)[0])

    def connect(self, policy: Policy) -> Source:
        """Nothing is asked of the source until its first call."""
        module, _, name = self.maker.partition(":")
        source: Source = getattr(importlib.import_module(module), name)(policy)
        return source
