"""Logs, notes and tools that are closed until a person grants reading them.

Every answer leaves through `View.answer`. Sources ask the view what to leave out, and an answer that has
something closed in it all the same is not given.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any

from notes_diag.guard import grants, refusals
from notes_diag.guard.grants import Grant
from notes_diag.guard.labels import Held, Labels, Links
from notes_diag.query.work import Work
from notes_diag.sources.base import NoLogs, NoSuchLog
from notes_diag.tools.notes.files import NoSuchNote
from notes_diag.tools.seal import Result
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.closed import JUDGE
from notes_diag.trust.policy.guard import READ, Label
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.roots import OutsideRoots, check_relative

_OPEN_ONE_FILE = ("note_read", "log_rotate_plan")  # and so select nothing that could be left out

Locks = Mapping[str, Iterable[str]]  # for each label that closes something, the names by which it does


class Said(StrEnum):
    LEFT_OUT = "What needs a grant is left out. A person can open it with `notes-diag grant read`."


class Closed:
    """What one connection keeps between its calls."""

    def __init__(self, workspace: Workspace) -> None:
        self.policy = workspace.policy
        self.globs = {glob for glob, label in self.policy.labels.items() if label.needs_grant}
        self.labels = Labels(workspace)
        self.cursors: dict[str, tuple[dict[str, str], bool]] = {}  # a page's grants, and `left_out`
        self._known: tuple[Links | None, dict[str, Locks]] = None, {}

    def locks_now(self) -> Callable[[str], Locks]:
        """A name is judged once, for as long as no folder changes."""
        if (links := self.labels.links()) != self._known[0]:
            self._known = links, {}
        known = self._known[1] if self._known[0] == links else {}

        def locks(name: str) -> Locks:
            if name not in known:
                token = JUDGE.set(None)  # finding an archive's log may itself list a bundle
                try:  # a folder is as closed as what is in it
                    known[name] = self.labels.by_name(name + "_" * name.endswith("/"), links, self.globs)
                finally:
                    JUDGE.reset(token)
            return known[name]

        return locks


class View:
    """What one call may see, by the grants that were in force when it began."""

    def __init__(self, closed: Closed, tool: str, selector: str = "", cursor: str = "") -> None:
        self._closed, self._tool, self._selector = closed, tool, selector
        self._grants = grants.in_force(closed.policy, READ) if closed.globs else []
        used, self._left_out = closed.cursors.get(cursor, ({}, False))
        self.used = dict(used)  # the purposes of the grants that its answer rests on, by id
        self.held: set[Held] = set()  # where what they opened may go
        self._check_grants()
        if not self._opens({glob: [tool] for glob in closed.labels.of_tool(tool) & closed.globs}):
            raise refusals.NeedsGrant

    @cached_property
    def _locks(self) -> Callable[[str], Locks]:
        return self._closed.locks_now()

    def _keys(self, glob: str, names: Iterable[str]) -> list[Grant]:
        covers = self._closed.labels.is_named
        return [x for x in self._grants if x.glob == glob or any(covers(name, x.glob) for name in names)]

    def _opens(self, locks: Locks, uses: bool = True) -> bool:
        keys = {glob: self._keys(glob, names) for glob, names in locks.items()}
        if not all(keys.values()):
            return False
        for glob, found in keys.items() if uses else ():
            self.used |= {grant.id: grant.purpose for grant in found}
            self.held.add(
                (glob, Label(allowed_sinks=tuple(sorted({x for each in found for x in each.sinks}))))
            )
        return True

    def _check_grants(self) -> None:
        if self.used and self.used.keys() - {x.id for x in grants.in_force(self._closed.policy, READ)}:
            raise refusals.GrantEnded

    def closed_among(self, selected: Iterable[str], near: Iterable[str] = ()) -> set[str]:
        self._check_grants()  # a waiting tail comes by here each time it looks
        found = {name for name in selected if not self._opens(self._locks(name))}
        if not self._left_out:
            near = near if re.search(r"[*?[]", self._selector) else ()
            self._left_out = bool(found) or not all(self._opens(self._locks(x), uses=False) for x in near)
        return found

    def _tells_of_closed(self, refusal: Refusal) -> bool:
        """What is closed and what does not exist get the same words."""
        if type(refusal) in (NoSuchLog, NoLogs, NoSuchNote):
            return True
        if self._tool in _OPEN_ONE_FILE or isinstance(refusal, OutsideRoots):
            with contextlib.suppress(OutsideRoots):
                check_relative(self._selector)
                return bool(self.closed_among([self._selector, f"{self._selector}/"]))
        return False

    def answer(self, tool: Callable[[], Mapping[str, Any]], work: Work) -> Result:
        not_found = refusals.NoOpenNote if self._tool.startswith("note_") else refusals.NoOpenLog
        token = JUDGE.set(self.closed_among)
        try:
            result = dict(tool())
        except Refusal as refusal:
            self._check_grants()
            raise not_found if self._tells_of_closed(refusal) else refusal from None
        finally:
            JUDGE.reset(token)
            work.grants |= self.used
        if self.closed_among({*work.read, *_names_in(result)}):
            raise not_found
        work.grants |= self.used
        if self._left_out and "complete" in result:
            result |= {"complete": False, "hints": [*(result.get("hints") or ()), Said.LEFT_OUT]}
        return self.leaving(result)

    def leaving(self, result: Result) -> Result:
        """Its cursor lasts only as long as its grants do."""
        self._check_grants()
        if result.get("cursor") and (self.used or self._left_out):
            self._closed.cursors[result["cursor"]] = self.used, self._left_out
        return result


def with_grants(tool: Callable[..., Result], workspace: Workspace) -> Callable[..., Result]:
    """A read tool for the command line, which then shows what an agent would see."""
    closed, name = Closed(workspace), getattr(tool, "func", tool).__name__  # it may be a partial

    def call(work: Work, **arguments: Any) -> Result:
        view = View(closed, name, arguments.get("file") or "", arguments.get("cursor") or "")
        return view.answer(lambda: tool(workspace, work, **arguments), work)

    return call


def _names_in(result: Result) -> Iterator[str]:
    for item in (item for key in ("matches", "files", "notes") for item in result.get(key) or ()):
        if (
            isinstance(item, Mapping)
            and "reason" not in item
            and (name := item.get("file") or item.get("name"))
        ):
            yield name
