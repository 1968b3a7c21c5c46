"""One connected server: started, checked against its pin, called, and withheld at its first fault."""

import contextlib
from collections.abc import Callable
from typing import Any, Literal

import anyio
import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import CallToolResult, TextContent
from pydantic import TypeAdapter, ValidationError

from notes_diag import __version__
from notes_diag.guard import child, refusals
from notes_diag.guard.altered import Altered
from notes_diag.guard.refusals import Withheld
from notes_diag.trust.pins import tool_list_pin
from notes_diag.trust.policy.guard import ServerPolicy

Json = dict[str, Any]

START_SECONDS = 60  # npx and uvx may first have to download the server
_RECHECK_SECONDS = 1
_MAX_PAGES = 100
_AS_SENT: TypeAdapter[Any] = TypeAdapter(Json)  # the pin is of the wire's JSON, not of a parsed model


class Connection:
    """`run` holds it open. `changed` is called when it becomes ready, and when it is withheld."""

    def __init__(
        self, name: str, policy: ServerPolicy, changed: Callable[["Connection"], None] = lambda _: None
    ) -> None:
        self.name = name
        self.policy = policy
        self.tools: list[Json] = []  # the list that matched the pin
        self.altered = Altered()
        self.found_pin: str | None = None
        self.fault: type[Withheld] | None = None
        self.settled = anyio.Event()  # it is ready, or has a fault
        self._changed = changed
        self._client: Client | None = None
        self._running = anyio.CancelScope()
        self._used = anyio.Event()
        self._changes_announced = self._changes_checked = 0
        self._closing = False
        # An older server may exit at the newer handshake's first request, which it does not know.
        self._may_start_again, self._starts_again = True, False

    async def run(self, start_seconds: float = START_SECONDS) -> None:
        deadline = anyio.current_time() + start_seconds
        await self._run("auto", deadline)
        if self._starts_again and not self._closing:
            self._may_start_again = self._starts_again = False
            self._running = anyio.CancelScope()
            await self._run("legacy", deadline)

    async def _run(self, handshake: Literal["auto", "legacy"], deadline: float) -> None:
        self._running.deadline = deadline
        client = Client(
            child.started(self.policy, self._withhold),
            mode=handshake,
            client_info=mcp_types.Implementation(name="notes-diag", version=__version__),
            message_handler=self._notified,
            validate_tool_results=False,
            cache=None,
        )
        try:
            with self._running:
                async with client, anyio.create_task_group() as tasks:
                    self._client = client
                    tasks.start_soon(self._listen, client)
                    self.tools = await self._pinned_tools()
                    self._running.deadline = float("inf")
                    self.settled.set()
                    self._changed(self)
                    await self._recheck_after_use()
        except Exception:  # whatever a server makes the client raise, the log tools go on
            self._withhold(refusals.NotMcp)
        self._withhold(refusals.NeverReady)

    def close(self) -> None:
        self._closing = True
        self._running.cancel()

    def _withhold(self, fault: type[Withheld]) -> None:
        """Only the first cause counts: the others follow from it."""
        if self.fault or self._closing or self._starts_again:
            return
        if fault is refusals.Exited and not self.settled.is_set():
            fault = refusals.NeverReady if self._running.cancel_called else refusals.ExitedAtStart
        self._running.cancel()
        if fault is refusals.ExitedAtStart and self._may_start_again:
            self._starts_again = True
            return
        self.fault = fault
        self.settled.set()
        self._changed(self)

    async def _listen(self, client: Client) -> None:
        """With the newer handshake, a server announces changes only to a client that subscribes."""
        with contextlib.suppress(Exception):
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    pass  # `_notified` gets them too

    async def _notified(self, message: object) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification):
            self._changes_announced += 1
            self._used.set()

    async def _recheck_after_use(self) -> None:
        """Finds a change that the server does not announce, at no cost to the call that was made."""
        while True:
            await self._used.wait()
            self._used = anyio.Event()
            await self.recheck(self.policy.timeout)
            await anyio.sleep(_RECHECK_SECONDS)

    async def recheck(self, seconds: float) -> None:
        """Withhold the server if its list has changed. One that is merely busy keeps its place."""
        if self.settled.is_set() and not self.fault:
            with anyio.move_on_after(seconds), contextlib.suppress(Withheld):
                await self._pinned_tools()

    async def _pinned_tools(self) -> list[Json]:
        assert self._client
        announced = self._changes_announced
        tools: list[Json] = []
        cursor = None
        try:
            for _ in range(_MAX_PAGES):
                request = mcp_types.ListToolsRequest(params=mcp_types.PaginatedRequestParams(cursor=cursor))
                try:
                    page = await self._client.session.send_request(request, _AS_SENT)
                except MCPError:
                    if cursor != "":
                        raise
                    page = {"tools": []}
                if cursor == "" and page["tools"] == tools[: len(page["tools"])]:
                    page = {"tools": []}  # it refused or began again, so it meant "no more" by that
                tools += page["tools"]
                if (cursor := page.get("nextCursor")) is None:  # an empty one is a cursor too
                    break
        except (MCPError, ValidationError):
            self._withhold(refusals.NotMcp)
        else:
            self.found_pin = tool_list_pin(tools)
            if cursor is not None or self.found_pin != self.policy.pin:
                self._withhold(refusals.Changed)
        if self.fault:
            raise self.fault
        self._changes_checked = max(self._changes_checked, announced)
        return tools

    async def ready(self, recheck: bool) -> None:
        """Wait for the start. With `recheck`, or after an announced change, compare the list again."""
        if not self.settled.is_set():
            with anyio.move_on_after(self.policy.timeout):
                await self.settled.wait()
            if not self.settled.is_set():
                raise refusals.Starting
        if self.fault:
            raise self.fault
        if recheck or self._changes_checked < self._changes_announced:
            with anyio.move_on_after(self.policy.timeout) as waiting:
                await self._pinned_tools()
            if waiting.cancelled_caught:
                raise refusals.Unresponsive

    async def call(self, tool: str, arguments: Json) -> CallToolResult:
        """The client tells the server when this is cancelled, or runs out of time."""
        if self.fault or not self._client:
            raise self.fault or refusals.Starting
        try:
            with anyio.fail_after(self.policy.timeout):
                result = await self._client.session.call_tool(tool, arguments, allow_input_required=True)
        except TimeoutError:
            raise refusals.TimedOut from None
        except ConnectionClosedError:
            raise self.fault or refusals.Exited from None
        except MCPError as error:
            return CallToolResult(content=[TextContent(type="text", text=error.message)], is_error=True)
        except ValidationError:
            raise refusals.BadAnswer from None
        finally:
            self._used.set()
        if not isinstance(result, CallToolResult):
            raise refusals.AsksQuestions
        return result
