"""What the agent has been given over this connection. It only ever grows."""

import contextlib
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import anyio
from anyio.to_thread import run_sync

from notes_diag.guard import followed
from notes_diag.guard.labels import Held, Labels
from notes_diag.guard.refusals import SinkForbidden
from notes_diag.tools.seal import DATA_FIELDS
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy.guard import offered_name

KEPT_BYTES = 2 << 20  # of results, to tell a person where an argument's text came from


class Returned(NamedTuple):
    source: str  # for those of its items that name no file
    result: bytes

    def items(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each item of its data, with the name of the log, note or tool that it came from."""
        fields = json.loads(self.result or "{}")
        for data in (fields[key] for key in DATA_FIELDS if key in fields):
            for item in data if isinstance(data, list) else [{"text": data}]:
                yield item.get("file") or item.get("name") or self.source, item


class Taint:
    def __init__(self, workspace: Workspace) -> None:
        self.returned: deque[Returned] = deque()
        self.forgot_some = False
        self._policy, self._rules = workspace.policy, workspace.policy.labels
        servers = workspace.policy.servers.items()
        self._servers = {offered_name(name, tool): name for name, x in servers for tool in x.tools}
        self._labels = Labels(workspace)
        self._held: set[Held] = set()
        self._sources: dict[str, None] = {}  # in the order first read
        self._kept_bytes = 0
        self._connected_reads: list[str] = []
        self._own_reads: set[anyio.Event] = set()

    @property
    def sources(self) -> list[str]:
        """What has been read, or is being read. While it is empty, the connection is clean."""
        return list(self._sources | dict.fromkeys(self._connected_reads))

    @property
    def held(self) -> set[Held]:
        """The labels in force, counting the reads that are under way."""
        return self._held.union(*map(self._of_tool, self._connected_reads))

    def hold(self, labels: Iterable[Held]) -> None:
        self._held.update(labels)

    def _with_rules(self, globs: Iterable[str]) -> set[Held]:
        return {(glob, self._rules[glob]) for glob in globs}

    def _of_tool(self, tool: str) -> set[Held]:
        stored = followed.held_by(self._policy, self._servers[tool]) if tool in self._servers else set()
        return self._with_rules(self._labels.of_tool(tool)) | stored

    def add(self, tool: str, files: Sequence[str], result: bytes, source: str = "") -> None:
        """`source` is what a connected tool read, as a person is to see it."""
        sources = [source] if source else files or [tool]
        self._sources |= dict.fromkeys(sources)
        self.returned.append(returned := Returned(sources[0] if len(sources) == 1 else tool, result))
        self.hold(self._of_tool(tool))
        if self._rules:
            # A listing tells of a file without reading it.
            named = set() if source else {name for name, _ in returned.items()} - {tool}
            self.hold(self._with_rules(self._labels.of_files_read(named.union(files))))
        self._kept_bytes += len(result)
        while self._kept_bytes > KEPT_BYTES:
            self._kept_bytes -= len(self.returned.popleft().result)
            self.forgot_some = True

    @contextlib.contextmanager
    def connected_read(self, tool: str) -> Iterator[None]:
        """It counts from its start: its label goes by its name, and its end may never come."""
        self._connected_reads.append(tool)
        try:
            yield
        finally:
            self._connected_reads.remove(tool)

    @contextlib.contextmanager
    def own_read(self) -> Iterator[None]:
        """A sink waits for its end, when it is known which files it read."""
        self._own_reads.add(ended := anyio.Event())
        try:
            yield
        finally:
            self._own_reads.remove(ended)
            ended.set()

    async def check(self, sink: str) -> None:
        """Refuse a sink that a label forbids, counting the reads that are under way."""
        for ended in list(self._own_reads):
            await ended.wait()
        if self._rules:
            self.hold(self._with_rules(await run_sync(self._labels.of_links)))
        if not all(label.permits(sink) for _, label in self.held):
            raise SinkForbidden
