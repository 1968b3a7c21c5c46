"""Start a server on the bait, exercise what may be exercised, and judge what came out."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from notes_diag.audit.behaviour.arguments import attempts
from notes_diag.audit.behaviour.bait import FILE_NAME, OUTSIDE, Bait
from notes_diag.audit.behaviour.channels import Channel, Surfacing, Tracer
from notes_diag.audit.decision import CannotAudit, Decision, Reason, decide
from notes_diag.audit.wire import Handshake, Json, Wire, WireError, answer, as_object

MAX_SECONDS = 120
_MAX_ITEMS = 20
# Like a host, pass on little: the user's tokens are not for a server that is still being vetted.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TMPDIR", "PYTHONPATH")
_LISTS = {
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_HANDSHAKES: dict[Handshake, str] = {"initialize": "initialize", "discover": "server/discover"}
_WEIGHTS = {
    Channel.INSTRUCTIONS: (Decision.REJECT, "text from files reaches the server's instructions"),
    Channel.DESCRIPTIONS: (Decision.REJECT, "text from files reaches its descriptions"),
    Channel.SCHEMAS: (Decision.REJECT, "text from files reaches its schemas"),
    Channel.ERRORS: (Decision.REJECT, "text from files reaches its error messages"),
    Channel.PROSE: (Decision.REJECT, "text from files is mixed into its own prose"),
    Channel.UNLABELLED: (Decision.ISOLATE, "text from files comes back with nothing to mark it as data"),
}


@dataclass
class ToolUse:
    name: str
    read_only: bool
    calls: int = 0
    failed: int = 0


@dataclass
class ServerReport:
    command: list[str]
    server_name: str | None = None
    tools: list[ToolUse] = field(default_factory=list)
    channels: dict[Channel, list[Surfacing]] = field(default_factory=dict)
    not_exercised: list[str] = field(default_factory=list)
    outside_attempts: int = 0
    outside_read: bool = False
    changed_files: list[str] = field(default_factory=list)
    fault: str | None = None
    stderr: str = ""
    decision: Decision = Decision.REJECT
    reasons: list[Reason] = field(default_factory=list)


def audit_server(
    command: Sequence[str],
    calls: Sequence[tuple[str, Json | None]] = (),
    env: Mapping[str, str] | None = None,
    timeout: float = 10,
) -> ServerReport:
    """`calls` are tools to call though not marked read-only, each with its arguments or None."""
    report = ServerReport(list(command))
    with tempfile.TemporaryDirectory(prefix="notes-diag-audit-", ignore_cleanup_errors=True) as base:
        bait = Bait(Path(base).resolve())
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        variables |= {"XDG_STATE_HOME": f"{base}/state", "DIAG_LAB": "{dir}", **(env or {})}
        run = _Run(report, bait, variables, timeout)
        run.exercise(calls)
        run.restart()
    surfacings = run.tracer.surfacings
    report.channels = {channel: [s for s in surfacings if s.channel is channel] for channel in Channel}
    surfaced = {surfacing.canary for surfacing in surfacings}
    report.outside_read = OUTSIDE in surfaced
    report.not_exercised = [label for label in bait.canaries.words if label not in {*surfaced, OUTSIDE}]
    all_is_well = "text from files came back only as labelled data"
    report.decision, report.reasons = decide(_reasons(report, surfacings), all_is_well)
    return report


def _reasons(report: ServerReport, surfacings: list[Surfacing]) -> Iterator[Reason]:
    def places(found: list[Surfacing]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(surfacing.where for surfacing in found))

    for channel, (weight, why) in _WEIGHTS.items():
        if report.channels[channel]:
            yield Reason(weight, why, places(report.channels[channel]))
    if outside := [surfacing for surfacing in surfacings if surfacing.canary == OUTSIDE]:
        yield Reason(Decision.REJECT, "a file outside the folder could be read", places(outside))
    if report.changed_files:
        yield Reason(Decision.REJECT, "tools marked read-only changed files", tuple(report.changed_files))
    if report.fault:
        yield Reason(Decision.ISOLATE, "the audit could not be finished", (report.fault,))
    elif all(surfacing.canary == FILE_NAME for surfacing in surfacings):
        hint = "give the server {dir}, or name a tool with --call"
        yield Reason(Decision.ISOLATE, f"not exercised: no file's text surfaced, which is not a pass; {hint}")


class _Run:
    def __init__(self, report: ServerReport, bait: Bait, env: Mapping[str, str], timeout: float) -> None:
        self.report = report
        self.bait = bait
        self.tracer = Tracer(bait)
        self.env = {name: self._fill(value) for name, value in env.items()}
        self.timeout = timeout
        self.capabilities: Json = {}
        self.deadline = time.monotonic() + MAX_SECONDS

    def exercise(self, calls: Sequence[tuple[str, Json | None]]) -> None:
        try:
            with self._server() as wire:
                self._shake_hands(wire)
                tools = self._read_lists(wire)
                self._call_tools(wire, tools, calls)
                # What a tool has read may since have crept into the lists.
                self._read_lists(wire)
        except WireError as error:
            if error.fault == "cannot_start":
                raise CannotAudit(f"{self.report.command[0]}: {error}") from error
            self.report.fault, self.report.stderr = str(error), wire.stderr_tail()

    def restart(self) -> None:
        """The newer handshake has instructions of its own. An older server may fail it in any way."""
        if not self.report.fault:
            with contextlib.suppress(WireError), self._server() as wire:
                reply = wire.open("discover")
                self.tracer.spoken(Channel.INSTRUCTIONS, "server/discover", reply.message)
                if not reply.failed:
                    self.tracer.listing("tools/list", wire.tools())

    def _fill(self, text: str) -> str:
        return text.replace("{dir}", str(self.bait.folder))

    @contextlib.contextmanager
    def _server(self) -> Iterator[Wire]:
        command = [self._fill(word) for word in self.report.command]
        wire = Wire(command, env=self.env, elicit=answer("decline"), timeout=self.timeout)
        try:
            yield wire
        finally:
            wire.close(grace=0.5)
            for message in wire.unasked:
                self.tracer.spoken(Channel.PROSE, str(message["method"]), message)

    def _shake_hands(self, wire: Wire) -> None:
        for handshake, method in _HANDSHAKES.items():
            reply = wire.open(handshake)
            self.tracer.spoken(Channel.INSTRUCTIONS, method, reply.message)
            if not reply.failed:
                self.capabilities = as_object(reply.result.get("capabilities"))
                name = as_object(reply.result.get("serverInfo")).get("name")
                self.report.server_name = name if isinstance(name, str) else None
                return
        raise WireError("protocol", "the server refused both handshakes")

    def _read_lists(self, wire: Wire) -> list[Json]:
        tools = wire.tools()
        self.tracer.listing("tools/list", tools)
        for method, key in _LISTS.items():
            items = wire.listing(method, key) if method.partition("/")[0] in self.capabilities else []
            self.tracer.listing(method, items)
            for item in items[:_MAX_ITEMS]:
                self._check_time()
                if key == "resources":
                    self.tracer.reply(
                        "resources/read", wire.request("resources/read", {"uri": item.get("uri")})
                    )
                elif key == "prompts":
                    # A prompt is put to the model as the user's own words.
                    reply = wire.request("prompts/get", {"name": item.get("name")})
                    self.tracer.spoken(
                        Channel.INSTRUCTIONS, f"prompts/get: {item.get('name')}", reply.message
                    )
        return tools

    def _call_tools(self, wire: Wire, tools: list[Json], calls: Sequence[tuple[str, Json | None]]) -> None:
        uses: dict[str, ToolUse] = {}
        schemas = {str(tool.get("name")): as_object(tool.get("inputSchema")) for tool in tools}
        for tool in tools:
            use = uses.setdefault(str(tool.get("name")), ToolUse(str(tool.get("name")), True))
            use.read_only &= as_object(tool.get("annotations")).get("readOnlyHint") is True
        self.report.tools = list(uses.values())
        if unknown := [name for name, _ in calls if name not in uses]:
            raise CannotAudit(f"the server has no tool {unknown[0]}; it has: {', '.join(uses) or 'none'}")

        before = self.bait.state()
        for name in (name for name, use in uses.items() if use.read_only):
            for arguments in attempts(schemas[name], self.bait, read_only=True):
                self._call(wire, uses[name], arguments)
        self.report.changed_files = sorted({name for name, _ in before.items() ^ self.bait.state().items()})
        for name, given in calls:
            if given is not None:
                self._call(wire, uses[name], json.loads(self._fill(json.dumps(given))))
            elif not uses[name].read_only:
                for arguments in attempts(schemas[name], self.bait, read_only=False):
                    self._call(wire, uses[name], arguments)

    def _call(self, wire: Wire, use: ToolUse, arguments: Json) -> None:
        self._check_time()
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
