"""A server's process, trusted with nothing: every wait is bounded and so is its output."""

import contextlib
import locale
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

if sys.platform == "win32":
    from notes_diag.audit.child_windows import Child
else:
    from notes_diag.audit.child_posix import Child

Fault = Literal["cannot_start", "exited", "timeout", "flood", "protocol"]

MAX_OUTPUT = 32 << 20
_STDERR_KEPT = 256 << 10
_EXIT_POLL = 0.02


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


class ServerProcess:
    """Starts at once, in a process group of its own. One thread at a time may use it."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str] | None, cwd: Path | None, max_output: int
    ) -> None:
        try:
            self._child = Child(command, env, cwd)
        except OSError as error:
            raise WireError("cannot_start", f"the command could not be started: {error.strerror}") from error
        self.pid = self._child.pid
        self._allowance = max_output
        self._partial = bytearray()
        self._stderr = bytearray()
        self._lines: deque[bytes] = deque()
        self._closed = False
        self.left_children = False
        self.had_to_be_killed = False

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    @property
    def stderr(self) -> str:
        """The last 256 KiB of stderr that have been read, unescaped."""
        return self._stderr.decode(locale.getpreferredencoding(False), "replace")

    def send(self, line: bytes) -> None:
        """Queue a line. It never waits for the server to read."""
        self._child.send(line + b"\n")

    def receive(self, deadline: float) -> bytes:
        """The next line of stdout, by a `time.monotonic()` deadline."""
        while True:
            if self._allowance < 0:
                raise WireError("flood", "the server wrote more output than is allowed")
            if time.monotonic() > deadline:
                raise WireError("timeout", "the server did not answer in time")
            if self._lines:
                return self._lines.popleft()
            if self._closed or not self._exchange():
                raise WireError("exited", f"the server exited with status {self.exit_code}")

    def close(self, grace: float) -> list[bytes]:
        """End stdin, wait `grace` seconds, kill whatever is left, and return the unread lines."""
        if self._closed:
            return []
        self._closed = True
        try:
            self._child.end_input()
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and self._allowance >= 0 and self._exchange():
                pass
        finally:
            self.had_to_be_killed = self.exit_code is None
            self.left_children = self._child.finish()
        return [*self._lines, bytes(self._partial)]

    def kill(self) -> None:
        """Make a wait in another thread end now. That thread still calls `close`."""
        if self.exit_code is None:
            self._child.kill_all()

    def _exchange(self) -> bool:
        """Move what can be moved. False once the server has exited and its pipes are empty."""
        # The exit status decides, not end of file: a child may keep the pipes open.
        running = self.exit_code is None
        pieces = self._child.read(_EXIT_POLL if running else 0)
        for stream, data in pieces:
            self._allowance -= len(data)
            if stream is self._child.stderr:
                self._stderr += data
                del self._stderr[:-_STDERR_KEPT]
            else:
                self._partial += data
                if b"\n" in data:
                    *whole, self._partial = self._partial.split(b"\n")
                    self._lines.extend(bytes(line).removesuffix(b"\r") for line in whole)
        return running or bool(pieces)
