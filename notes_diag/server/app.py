"""The path of every call: gates, the tool, the seal, the audit trail."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import anyio
import anyio.to_thread
import mcp_types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.subscriptions import SubscriptionBus
from mcp_types import CallToolResult, InputRequiredResult, TextContent

from notes_diag import __version__
from notes_diag.query.work import Work
from notes_diag.server import gates, reading
from notes_diag.server.protocol import constant_errors
from notes_diag.server.schemas import publish
from notes_diag.server.tool import Arguments, Tool
from notes_diag.tools.seal import seal, to_json
from notes_diag.tools.workspace import Workspace
from notes_diag.trust import faults
from notes_diag.trust.chains import Chains
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.trail import Trail

PROGRESS_SECONDS = 0.2
_MOST_FILES_READ = 10_000


async def _report_progress(context: Context[Any, Any], work: Work) -> None:
    told = -1
    while True:
        await anyio.sleep(PROGRESS_SECONDS)
        told = max(work.done, told + 1)  # the protocol wants each report to be larger
        await context.report_progress(told, max(work.planned, told) or None)


class Steps(NamedTuple):
    """What is left of a call that has passed the first two gates."""

    approve: Callable[[], Awaitable[InputRequiredResult | None]] | None
    run: Callable[[Work], Awaitable[bytes]]  # gives the sealed result
    sends: bool = False  # to a connected server's sink


class DiagServer(MCPServer[Any]):
    def __init__(
        self,
        workspace: Workspace,
        instructions: str = reading.INSTRUCTIONS,
        subscriptions: SubscriptionBus | Literal[False] = False,
    ) -> None:
        super().__init__(
            "notes-diag",
            version=__version__,
            instructions=instructions,
            log_level=None,
            subscriptions=subscriptions,
        )
        self.middleware.insert(0, constant_errors)
        tools = list(reading.TOOLS)
        if workspace.policy.rotation.files:
            from notes_diag.server import rotation

            tools += rotation.TOOLS
        self._workspace = workspace
        self._tools: dict[str, Tool] = {tool.name: tool for tool in tools}
        self._limiters = {tool.name: anyio.CapacityLimiter(tool.at_once) for tool in tools}
        self._published: list[mcp_types.Tool] = []
        self._chains = Chains(workspace.policy.deny_chains)
        self._trail = Trail()

    async def list_tools(self) -> list[mcp_types.Tool]:
        remote = any(kind.open_world for kind in self._workspace.offered)
        self._published = self._published or [
            publish(tool, open_world=remote and tool in reading.TOOLS and tool.name.startswith("log_"))
            for tool in self._tools.values()
        ]
        return self._published

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        work, text, sent = Work(), b"", False
        known = name if self._knows(name) else ""
        try:
            steps = await self._steps(name, gates.as_meant(arguments), context or Context(mcp_server=self))
            self._chains.check(name)
            if steps.approve:
                if question := await steps.approve():
                    return question
                self._chains.check(name)  # other calls may have come while the person thought
                work = Work()  # and their time is not the call's
            self._chains.record(name)
            sent = steps.sends
            text = await steps.run(work)
        except anyio.get_cancelled_exc_class():
            work.cancelled = True
            self._trail.write(known, work.read, "cancelled", None, sent, work.grants)
            raise
        except Exception as error:
            if not isinstance(error, Refusal):
                faults.report(error)
            refusal = error if isinstance(error, Refusal) else gates.InternalError()
            self._trail.write(known, (), refusal.code, refusal.gate, sent, work.grants)
            return gates.refused(refusal)
        finally:
            # A refusal, or the progress of a cancelled call, also tells something of what it has read.
            self._note(known, sorted(work.read), text)
        # Both copies come from the same bytes, so they cannot differ.
        result, content = json.loads(text), TextContent(type="text", text=text.decode())
        self._trail.write(name, work.read, result.get("error", "ok"), None, sent, work.grants)
        return CallToolResult(content=[content], structured_content=result, is_error="error" in result)

    def _knows(self, name: str) -> bool:
        return name in self._tools

    async def _steps(self, name: str, arguments: dict[str, Any], context: Context[Any, Any]) -> Steps:
        tool = gates.offered(self._tools, name)
        valid = gates.validated(tool, arguments)
        approve = partial(tool.approve, self._workspace, context, valid) if tool.approve else None
        return Steps(approve, partial(self._run, tool, valid, context))

    def _note(self, name: str, files: list[str], result: bytes) -> None:
        """Remember what the agent has read, for the questions that a person is asked."""
        reads_text = name not in self._tools or self._tools[name].reads_text
        if reads_text and len(self._workspace.files_read) < _MOST_FILES_READ:
            self._workspace.files_read |= dict.fromkeys(files)

    async def _run(self, tool: Tool, arguments: Arguments, context: Context[Any, Any], work: Work) -> bytes:
        def call() -> bytes | Exception:
            try:
                return to_json(
                    seal(tool.run(self._workspace, work, arguments), self._workspace.policy.mask_secrets)
                )
            except Exception as error:  # returned, since a task group would wrap it
                return error

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_report_progress, context, work)
            # A cancelled read is left to notice by itself. A change is always seen through to its end.
            outcome = await anyio.to_thread.run_sync(
                call, abandon_on_cancel=tool.read_only, limiter=self._limiters[tool.name]
            )
            tasks.cancel_scope.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
