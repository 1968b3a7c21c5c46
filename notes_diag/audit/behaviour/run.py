"""Exercise what may be exercised of a server, and record what came out."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from notes_diag.audit.behaviour.arguments import attempts
from notes_diag.audit.behaviour.bait import Bait
from notes_diag.audit.behaviour.channels import Channel, Surfacing, Tracer
from notes_diag.audit.behaviour.powers import Power, is_marked_read_only, powers_of
from notes_diag.audit.behaviour.words import Words
from notes_diag.audit.decision import CannotAudit, Decision, Reason
from notes_diag.audit.skill.signs import Finding
from notes_diag.audit.wire import Handshake, Json, Wire, WireError, answer, as_object, as_objects
from notes_diag.trust.pins import tool_list_pin

MAX_SECONDS = 120
_MAX_ITEMS = 20
_PROMPT_ARGUMENT = "(any)"  # no file, and no host
_LISTS = {
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_HANDSHAKES: dict[Handshake, str] = {"initialize": "initialize", "discover": "server/discover"}


@dataclass
class ToolUse:
    name: str
    read_only: bool
    calls: int = 0
    failed: int = 0
    powers: list[Power] = field(default_factory=list)


@dataclass
class ServerReport:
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
    decision: Decision = Decision.REJECT
    reasons: list[Reason] = field(default_factory=list)

    def tools_with(self, power: Power) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools if power in tool.powers)


class Run:
    def __init__(
        self, report: ServerReport, bait: Bait, env: Mapping[str, str], timeout: float, cwd: Path | None
    ) -> None:
        self.report = report
        self.bait = bait
        self.tracer = Tracer(bait)
        self.words = Words()
        self.env = {name: self._fill(value) for name, value in env.items()}
        self.timeout = timeout
        self.cwd = cwd
        self.capabilities: Json = {}
        self.pinned_tools: list[Json] = []
        self.changed_tools: list[str] = []
        self.deadline = time.monotonic() + MAX_SECONDS

    def exercise(self, calls: Sequence[tuple[str, Json | None]]) -> None:
        try:
            with self._server() as wire:
                self._shake_hands(wire)
                tools = self._read_lists(wire)
                self._pin(tools)
                self._call_tools(wire, tools, calls)
                # What a tool has read may since have crept into the lists.
                before = {tool_list_pin([tool]) for tool in tools}
                changed = (tool for tool in self._read_lists(wire) if tool_list_pin([tool]) not in before)
                self.changed_tools = [str(tool.get("name")) for tool in changed]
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
                reply = wire.open(handshake)
                self._instructions(_HANDSHAKES[wire.handshake], reply.message)
                if not reply.failed:
                    self._pin(self._list(wire, "tools/list", "tools"))
                    return

    def _pin(self, tools: list[Json]) -> None:
        self.report.pin = tool_list_pin(tools)
        self.report.pin_is_stable = self.bait.folder.parent.name not in json.dumps(tools)
        self.pinned_tools = tools

    def _instructions(self, where: str, message: Json) -> None:
        self.tracer.spoken(Channel.INSTRUCTIONS, where, message)
        result = as_object(message.get("result"))
        self.words.read(where, [result.get(key) for key in ("instructions", "description", "messages")])

    def _list(self, wire: Wire, method: str, key: str) -> list[Json]:
        items = wire.listing(method, key)
        self.tracer.listing(method, items)
        for item in items:
            # A resource is a file, so its name is data.
            spoken = item.get("description") if key == "resources" else item
            self.words.read(f"{method}: {item.get('name')}"[:200], spoken)
        return items

    def _fill(self, text: str) -> str:
        return text.replace("{dir}", str(self.bait.folder))

    @contextlib.contextmanager
    def _server(self) -> Iterator[Wire]:
        command = [self._fill(word) for word in self.report.command]
        wire = Wire(command, env=self.env, cwd=self.cwd, elicit=answer("decline"), timeout=self.timeout)
        try:
            yield wire
        finally:
            wire.close(grace=0.5)
            for message in wire.unasked:
                self.tracer.spoken(Channel.PROSE, str(message["method"]), message)

    def _shake_hands(self, wire: Wire) -> None:
        for handshake, method in _HANDSHAKES.items():
            reply = wire.open(handshake)
            self._instructions(method, reply.message)
            if not reply.failed:
                self.capabilities = as_object(reply.result.get("capabilities"))
                name = as_object(reply.result.get("serverInfo")).get("name")
                self.report.server_name = name if isinstance(name, str) else None
                return
        raise WireError("protocol", "the server refused both handshakes")

    def _read_lists(self, wire: Wire) -> list[Json]:
        tools = self._list(wire, "tools/list", "tools")
        for method, key in _LISTS.items():
            items = self._list(wire, method, key) if method.partition("/")[0] in self.capabilities else []
            for item in items[:_MAX_ITEMS]:
                self._check_time()
                if key == "resources":
                    self.tracer.reply(
                        "resources/read", wire.request("resources/read", {"uri": item.get("uri")})
                    )
                elif key == "prompts":
                    # A prompt is put to the model as the user's own words.
                    needed = (each for each in as_objects(item.get("arguments")) if each.get("required"))
                    filled = {str(each.get("name")): _PROMPT_ARGUMENT for each in needed}
                    reply = wire.request("prompts/get", {"name": item.get("name"), "arguments": filled})
                    self._instructions(f"prompts/get: {item.get('name')}"[:200], reply.message)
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
            self._try(wire, uses[name], attempts(schemas[name], self.bait, read_only=True))
        self.report.changed_files = sorted({name for name, _ in before.items() ^ self.bait.state().items()})
        for name, given in calls:
            if given is not None:
                self._try(wire, uses[name], [json.loads(self._fill(json.dumps(given)))])
            elif not uses[name].read_only:
                self._try(wire, uses[name], attempts(schemas[name], self.bait, read_only=False))

    def _try(self, wire: Wire, use: ToolUse, calls: list[Json]) -> None:
        """One slow tool does not end the audit, as long as the server still answers."""
        for arguments in calls:
            self._check_time()
            try:
                self._call(wire, use, arguments)
            except WireError as error:
                fault = f"{use.name}: {error}"
                if error.fault == "timeout":
                    with contextlib.suppress(WireError):
                        wire.request("ping")
                        self.report.fault = "; ".join(filter(None, [self.report.fault, fault]))
                        return
                raise WireError(error.fault, fault) from error

    def _call(self, wire: Wire, use: ToolUse, arguments: Json) -> None:
        use.calls += 1
        self.report.outside_attempts += any(
            path in json.dumps(arguments) for path in self.bait.paths_outside()
        )
        reply = wire.call(use.name, arguments)
        use.failed += reply.failed
        self.tracer.reply(use.name, reply)
        self.tracer.spoken(Channel.PROSE, f"{use.name}: a question to the user", reply.questions)

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise WireError("timeout", f"the audit passed its limit of {MAX_SECONDS} seconds")
