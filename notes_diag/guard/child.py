"""A connected server's process, as a transport for the SDK's client.

The SDK's own transport adds variables to the child's environment, buffers a line of any length, and
leaves the child running if this process is killed.
"""

import asyncio
import contextlib
import json
import math
import os
import shutil
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCRequest, jsonrpc_message_adapter

from notes_diag.guard.refusals import Exited, Flooded, Missing, Withheld
from notes_diag.trust.policy.guard import ServerPolicy

# What a child may write after each request to it, or in a quiet minute. A line counts as at least
# _LINE_BYTES, since many short lines cost more to handle than one long one.
MAX_OUTPUT = 32 << 20
_LINE_BYTES = 2 << 10
_QUIET_SECONDS = 60
_GRACE_SECONDS = 0.5

# Waits until its stdin ends, which happens however this process dies, and then ends its process group.
_REAPER = "trap '' TERM HUP; read line; kill -TERM 0; sleep 0.3; kill -KILL 0"


@contextlib.contextmanager
def _process_group() -> Iterator[int]:
    """A group that ends with this block or with this process, along with whatever its members started."""
    command = ["/bin/sh", "-c", _REAPER]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={"PATH": os.defpath}, process_group=0
    ) as reaper:
        try:
            yield reaper.pid
        finally:
            _signal_group(reaper.pid, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


class _Pipes(asyncio.SubprocessProtocol):
    """Lines from the child become `messages`. It is also the stream that the client writes to."""

    def __init__(self, failed: Callable[[type[Withheld]], None]) -> None:
        self._deliver, self.messages = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self.exited = anyio.Event()
        self._failed = failed
        self._partial = bytearray()
        self._open = True
        self._renew_allowance()

    def _renew_allowance(self) -> None:
        self._allowance = MAX_OUTPUT - len(self._partial)
        self._renewed = time.monotonic()

    def _end(self, cause: type[Withheld]) -> None:
        if not self._open:
            return
        self._open = False
        self._partial.clear()
        self._failed(cause)
        self._deliver.close()

    def connection_made(self, transport: Any) -> None:
        self._stdin: asyncio.WriteTransport = transport.get_pipe_transport(0)
        self._stdout: asyncio.ReadTransport = transport.get_pipe_transport(1)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if not self._open:
            return
        if time.monotonic() > self._renewed + _QUIET_SECONDS:
            self._renew_allowance()
        lines = data.count(b"\n")
        self._allowance -= len(data) + lines * _LINE_BYTES
        if self._allowance < 0:
            self._stdout.pause_reading()
            self._end(Flooded)
            return
        self._partial += data
        if lines:
            *whole, self._partial = self._partial.split(b"\n")
            for line in whole:
                # Servers do print banners to stdout, and hosts pass over them.
                with contextlib.suppress(ValueError, RecursionError, anyio.BrokenResourceError):
                    self._deliver.send_nowait(SessionMessage(_parsed(line)))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._end(Exited)

    def process_exited(self) -> None:
        self.exited.set()
        # Its last answer may still be in the pipe, and a process that it started may keep the pipe open.
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._end, Exited)

    async def send(self, item: SessionMessage) -> None:
        if isinstance(item.message, JSONRPCRequest):
            self._renew_allowance()
        self._stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def aclose(self) -> None:
        self._stdin.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _parsed(line: bytearray) -> Any:
    """Text that is not valid Unicode must not cost a call its answer, which would look like a hang."""
    return jsonrpc_message_adapter.validate_python(json.loads(line.decode(errors="replace")), by_name=False)


@contextlib.asynccontextmanager
async def started(server: ServerPolicy, failed: Callable[[type[Withheld]], None]) -> AsyncIterator[Any]:
    """The client's two streams. `failed` is told why they end, before the client finds that they have."""
    program, *arguments = server.command
    # Looked up on our PATH, which the child gets only if the policy says so.
    found = shutil.which(os.path.join(server.folder, program) if "/" in program else program)
    with _process_group() as group:
        try:
            process, pipes = await asyncio.get_running_loop().subprocess_exec(
                lambda: _Pipes(failed),
                os.path.abspath(found) if found else program,
                *arguments,
                stderr=subprocess.DEVNULL,  # it could quote data, and our stderr holds only constants
                env={name: os.environ[name] for name in server.env if name in os.environ},
                cwd=server.folder,
                process_group=group,
            )
        except OSError:
            failed(Missing)
            raise
        with contextlib.closing(process):
            try:
                yield pipes.messages, pipes
            finally:
                await pipes.aclose()
                for number in (signal.SIGTERM, signal.SIGKILL):
                    with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                        await pipes.exited.wait()
                    _signal_group(group, number)
