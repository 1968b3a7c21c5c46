"""A server's process, trusted with nothing: every wait is bounded and so is its output."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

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
    fatal = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _descendants(pid: int) -> list[int]:
    """Finds children that left the process group too. Empty where there is no /proc."""
    children: list[int] = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                children += map(int, listing.read_text().split())
    return children + [found for child in children for found in _descendants(child)]


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


class ServerProcess:
    """Starts at once, in a process group of its own. One thread at a time may use it."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str] | None, cwd: Path | None, max_output: int
    ) -> None:
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True
            )
        except OSError as error:
            raise WireError("cannot_start", f"the command could not be started: {error.strerror}") from error
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._in, self._out, self._err = self._child.stdin, self._child.stdout, self._child.stderr
        self.pid = self._child.pid
        self._selector = selectors.DefaultSelector()
        os.set_blocking(self._in.fileno(), False)
        for stream in (self._out, self._err):
            self._selector.register(stream, selectors.EVENT_READ)
        self._allowance = max_output
        self._unsent = bytearray()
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
        return self._stderr.decode(errors="replace")

    def send(self, line: bytes) -> None:
        """Queue a line. What the pipe cannot take now is written while `receive` waits."""
        self._unsent += line + b"\n"
        self._write()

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
        family = _descendants(self._child.pid) if self.exit_code is None else []
        try:
            self._unsent.clear()
            self._in.close()
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and self._allowance >= 0 and self._exchange():
                pass
        finally:
            self.had_to_be_killed = self.exit_code is None
            self._child.kill()
            self._child.wait()
            killed = [_kill(pid) for pid in (-self._child.pid, *family)]
            self.left_children = any(killed)
            self._selector.close()
            self._out.close()
            self._err.close()
        return [*self._lines, bytes(self._partial)]

    def kill(self) -> None:
        """Make a wait in another thread end now. That thread still calls `close`."""
        if self.exit_code is None:
            for pid in (*_descendants(self._child.pid), -self._child.pid):
                _kill(pid)

    def _write(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._in.fileno(), self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()

    def _exchange(self) -> bool:
        """Move what can be moved. False once the server has exited and its pipes are empty."""
        self._write()
        # The exit status decides, not end of file: a child may keep the pipes open.
        running = self.exit_code is None
        ready = self._selector.select(_EXIT_POLL if running else 0)
        for key, _ in ready:
            data = os.read(key.fd, 1 << 16)
            self._allowance -= len(data)
            if not data:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._err:
                self._stderr += data
                del self._stderr[:-_STDERR_KEPT]
            else:
                self._partial += data
                if b"\n" in data:
                    *whole, self._partial = self._partial.split(b"\n")
                    self._lines.extend(map(bytes, whole))
        return running or bool(ready)
