"""A server's process, trusted with nothing: every wait is bounded and so is its output."""

import asyncio
import contextlib
import locale
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, cast

if sys.platform == "win32":
    from notes_diag.audit.family_windows import START_OPTIONS, Family
else:
    from notes_diag.audit.family_posix import START_OPTIONS, Family

Fault = Literal["cannot_start", "exited", "timeout", "flood", "protocol"]

MAX_OUTPUT = 32 << 20
_STDERR_KEPT = 256 << 10
_LINGER = 1.0  # seconds for which a process that is ending may still count as running


class WireError(Exception):
    """The conversation cannot go on. The message is ours and holds no text from the server."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A server has a session of its own, so a kill or a closed terminal reaches it only through `close`."""
    # One that is already ignored, as under nohup, stays so.
    known = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK"))
    fatal = [each for each in known if signal.getsignal(each) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


class ServerProcess(asyncio.SubprocessProtocol):
    """Starts at once. One thread at a time may use it, and its pipes move only while that thread waits."""

    left_children = had_to_be_killed = False  # known once it is closed

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None, cwd: Path | None, room: int):
        self._room = room  # bytes that it may still write
        self._partial, self._stderr = bytearray(), bytearray()
        self._lines: deque[bytes] = deque()
        self._loop = asyncio.new_event_loop()
        start = self._loop.subprocess_exec(lambda: self, *command, env=env, cwd=cwd, **START_OPTIONS)
        try:
            self._child, _ = self._loop.run_until_complete(start)
        except OSError as error:
            self._loop.close()
            raise WireError("cannot_start", f"the command could not be started: {error.strerror}") from error
        self.pid = self._child.get_pid()
        self._stdin = cast("asyncio.WriteTransport", self._child.get_pipe_transport(0))
        self._family = Family(self.pid)

    @property
    def exit_code(self) -> int | None:
        self._wait(0)
        return self._child.get_returncode()

    @property
    def stderr(self) -> str:
        """The last 256 KiB of stderr, unescaped. What was logged before a reply is there with it."""
        while self._wait(0):
            pass
        return self._stderr.decode(locale.getpreferredencoding(False), "replace")

    def send(self, line: bytes) -> None:
        """Queue a line. It never waits for the server to read."""
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    def receive(self, deadline: float) -> bytes:
        """The next line of stdout, by a `time.monotonic()` deadline."""
        while self._room >= 0:
            if time.monotonic() > deadline:
                raise WireError("timeout", "the server did not answer in time")
            if self._lines:
                return self._lines.popleft()
            if not self._may_say_more(deadline):
                raise WireError("exited", f"the server exited with status {self.exit_code}")
        raise WireError("flood", "the server wrote more output than is allowed")

    def close_input(self) -> None:
        if self.exit_code is None:
            self._family.take_stock()
        self._stdin.close()
        self._wait(0)

    def close(self, grace: float) -> list[bytes]:
        """End stdin, wait `grace` seconds, kill whatever is left, and return the unread lines."""
        if self._loop.is_closed():
            return []
        deadline = time.monotonic() + grace
        try:
            self.close_input()
            while time.monotonic() < deadline and self._room >= 0 and self._may_say_more(deadline):
                pass
        finally:
            self.had_to_be_killed = self.exit_code is None
            self.left_children = not self.had_to_be_killed and self._outlasts(self._family.is_running)
            self._family.kill()
            # Windows deletes no folder while a process works in it.
            self._outlasts(lambda: self.exit_code is None or (os.name == "nt" and self._family.is_running()))
            self._child.close()
            self._wait(0)
            self._loop.close()
        return [*self._lines, bytes(self._partial)]

    def kill(self) -> None:
        """Make a wait in another thread end now. That thread still calls `close`."""
        if self._child.get_returncode() is None:
            self._family.take_stock()
            self._family.kill()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._room -= len(data)
        self._loop.stop()
        if fd == 2:
            self._stderr += data
            del self._stderr[:-_STDERR_KEPT]
        elif self._room >= 0:
            self._partial += data
            if b"\n" in data:
                *whole, self._partial = self._partial.split(b"\n")
                self._lines.extend(bytes(line).removesuffix(b"\r") for line in whole)

    def process_exited(self) -> None:
        self._loop.stop()

    def _outlasts(self, is_running: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _LINGER
        while (is_left := is_running()) and time.monotonic() < deadline:
            self._wait(0.001)
        return is_left

    def _may_say_more(self, deadline: float) -> bool:
        # The exit status decides, not end of file: a child may keep the pipes open.
        is_running = self._child.get_returncode() is None
        return self._wait(deadline - time.monotonic() if is_running else 0) or is_running

    def _wait(self, seconds: float) -> bool:
        """Until output comes or the server exits. True if output came, and no more than is allowed."""
        room = self._room
        # What one turn of the loop reads, the next one hands over.
        for delay in () if self._loop.is_closed() else (seconds, 0):
            timer = self._loop.call_later(delay, self._loop.stop)
            self._loop.run_forever()
            timer.cancel()
        return 0 <= self._room < room
