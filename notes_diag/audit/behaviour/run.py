"""Exercise what may be exercised of a server, and record what came out."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from notes_diag.audit.behaviour.arguments import attempts
from notes_diag.audit.behaviour.bait import Bait
from notes_diag.audit.behaviour.channels import Channel, Surfacing, Tracer
from notes_diag.audit.behaviour.powers import Power, is_marked_read_only, powers_of
from notes_diag.audit.decision import CannotAudit, Verdict
from notes_diag.audit.skill.signs import Finding
from notes_diag.audit.wire import Handshake, Json, Reply, Wire, WireError, as_object, as_objects
from notes_diag.trust.pins import tool_list_pin

MAX_SECONDS = 120
_MAX_ITEMS = 20
_PROMPT_ARGUMENT = "(any)"  # no file, and no host


@dataclass
class ToolUse:
    name: str
    read_only: bool
    calls: int = 0
    failed: int = 0
    powers: list[Power] = field(default_factory=list)


@dataclass
class ServerReport(Verdict):
    command: list[str]
    server_name: str | None = None
    tools: list[ToolUse] = field(default_factory=list)
    pin: str | None = None
    pin_is_stable: bool = True  # false when the list names the temporary folder
    guard_entry: Json | None = None
    findings: list[Finding] = field(default_factory=list)  # in the server's own words
    handles_files: bool = True
    channels: dict[Channel, list[Surfacing]] = field(default_factory=dict)
    not_exercised: list[str] = field(default_factory=list)
    outside_attempts: int = 0
    outside_read: bool = False
    changed_files: list[str] = field(default_factory=list)
    fault: str | None = None
    stderr: str = ""

    def tools_with(self, power: Power) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools if power in tool.powers)


class Run:
    """`start` starts the server. Where canaries came out is left in `tracer`, and its own words in `said`."""

    def __init__(self, report: ServerReport, bait: Bait, start: Callable[[], Wire]) -> None:
        self.report, self.bait, self._start = report, bait, start
        self.tracer = Tracer(bait)
        self.said: list[tuple[str, object]] = []
        self.pinned_tools: list[Json] = []
        self.changed_tools: list[str] = []
        self._deadline = time.monotonic() + MAX_SECONDS

    def exercise(self, calls: Sequence[tuple[str, Json | None]]) -> None:
        try:
            with self._server() as wire:
                if (hello := self._open(wire, "initialize", "discover")) is None:
                    raise WireError("protocol", "the server refused both handshakes")
                name = as_object(hello.get("serverInfo")).get("name")
                self.report.server_name = name if isinstance(name, str) else None
                offered = as_object(hello.get("capabilities"))
                self._pin(tools := self._read_lists(wire, offered))
                self._call_tools(wire, tools, calls)
                # What a tool has read may since have crept into the lists.
                before, after = {tool_list_pin([tool]) for tool in tools}, self._read_lists(wire, offered)
                self.changed_tools = [str(t.get("name")) for t in after if tool_list_pin([t]) not in before]
        except WireError as error:
            if error.fault == "cannot_start":
                raise CannotAudit(f"{self.report.command[0]}: {error}") from error
            self.report.fault, self.report.stderr = str(error), wire.stderr_tail()

    def restart(self) -> None:
        """Connect as the guard does: by the newer handshake if it can, and with nobody to ask.

        That handshake has instructions of its own, and such a client may be offered other tools.
        An older server may fail it in any way.
        """
        for handshake in (None, "initialize") if self.report.pin else ():
            with contextlib.suppress(WireError), self._server() as wire:
                wire.elicit = None
                if self._open(wire, handshake) is not None:
                    self._pin(self._list(wire, "tools/list", "tools"))
                    return

    @contextlib.contextmanager
    def _server(self) -> Iterator[Wire]:
        wire = self._start()
        try:
            yield wire
        finally:
            wire.close(grace=0.5)
            for message in wire.unasked:
                self.tracer.spoken(Channel.PROSE, str(message["method"]), message)

    def _open(self, wire: Wire, *handshakes: Handshake | None) -> Json | None:
        """The result of the first that succeeds."""
        for reply in map(wire.open, handshakes):
            self._instructions("server/discover" if wire.handshake == "discover" else "initialize", reply)
            if not reply.failed:
                return reply.result
        return None

    def _pin(self, tools: list[Json]) -> None:
        self.report.pin = tool_list_pin(tools)
        self.report.pin_is_stable = self.bait.folder.parent.name not in json.dumps(tools)
        self.pinned_tools = tools

    def _instructions(self, where: str, reply: Reply) -> None:
        self.tracer.spoken(Channel.INSTRUCTIONS, where, reply.message)
        self.said.append((where, [*map(reply.result.get, ("instructions", "description", "messages"))]))

    def _list(self, wire: Wire, method: str, key: str) -> list[Json]:
        items = wire.listing(method, key)
        for item in items:
            where = f"{method}: {item.get('name')}"
            # A resource is a file, so its name is data.
            self.said.append((where, item.get("description") if key == "resources" else item))
            self.tracer.listed(where, item, is_file=key == "resources")
        return items

    def _read_lists(self, wire: Wire, offered: Json) -> list[Json]:
        tools = self._list(wire, "tools/list", "tools")
        if "prompts" in offered:  # a prompt is put to the model as the user's own words
            for item in self._in_time(self._list(wire, "prompts/list", "prompts")[:_MAX_ITEMS]):
                needed = (each for each in as_objects(item.get("arguments")) if each.get("required"))
                filled = {str(each.get("name")): _PROMPT_ARGUMENT for each in needed}
                reply = wire.request("prompts/get", {"name": item.get("name"), "arguments": filled})
                self._instructions(f"prompts/get: {item.get('name')}", reply)
        if "resources" in offered:
            for item in self._in_time(self._list(wire, "resources/list", "resources")[:_MAX_ITEMS]):
                self.tracer.reply("resources/read", wire.request("resources/read", {"uri": item.get("uri")}))
            self._list(wire, "resources/templates/list", "resourceTemplates")
        return tools

    def _call_tools(self, wire: Wire, tools: list[Json], calls: Sequence[tuple[str, Json | None]]) -> None:
        uses: dict[str, ToolUse] = {}
        schemas = {str(tool.get("name")): as_object(tool.get("inputSchema")) for tool in tools}
        for tool in tools:
            use = uses.setdefault(str(tool.get("name")), ToolUse(str(tool.get("name")), True))
            use.read_only &= is_marked_read_only(tool)
            use.powers = sorted({*use.powers, *powers_of(tool)})
        self.report.tools = list(uses.values())
        if unknown := [name for name, _ in calls if name not in uses]:
            raise CannotAudit(f"the server has no tool {unknown[0]}; it has: {', '.join(uses) or 'none'}")

        before = self.bait.state()
        for name in (name for name, use in uses.items() if use.read_only):
            self._call(wire, uses[name], attempts(schemas[name], self.bait, read_only=True))
        self.report.changed_files = sorted({name for name, _ in before ^ self.bait.state()})
        for name, given in calls:
            if given is not None:
                self._call(wire, uses[name], [json.loads(self.bait.fill(json.dumps(given)))])
            elif not uses[name].read_only:
                self._call(wire, uses[name], attempts(schemas[name], self.bait, read_only=False))

    def _call(self, wire: Wire, use: ToolUse, calls: list[Json]) -> None:
        """One slow tool does not end the audit, as long as the server still answers."""
        for arguments in self._in_time(calls):
            use.calls += 1
            self.report.outside_attempts += any(path in json.dumps(arguments) for path in self.bait.outside)
            try:
                reply = wire.call(use.name, arguments)
            except WireError as error:
                fault = f"{use.name}: {error}"
                if error.fault == "timeout":
                    with contextlib.suppress(WireError):
                        wire.request("ping")
                        self.report.fault = "; ".join(filter(None, [self.report.fault, fault]))
                        return
                raise WireError(error.fault, fault) from error
            use.failed += reply.failed
            self.tracer.reply(use.name, reply)
            self.tracer.spoken(Channel.PROSE, f"{use.name}: a question to the user", reply.questions)

    def _in_time(self, items: list[Json]) -> Iterator[Json]:
        for item in items:
            if time.monotonic() > self._deadline:
                raise WireError("timeout", f"the audit passed its limit of {MAX_SECONDS} seconds")
            yield item
