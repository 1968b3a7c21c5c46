"""A server's process on Linux and macOS: a process group, and pipes that never block."""

import contextlib
import os
import selectors
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO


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


class Child(subprocess.Popen[bytes]):
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None, cwd: Path | None) -> None:
        pipe = subprocess.PIPE
        super().__init__(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True
        )
        os.set_blocking(self.stdin.fileno(), False)
        self._selector = selectors.DefaultSelector()
        for stream in (self.stdout, self.stderr):
            self._selector.register(stream, selectors.EVENT_READ)
        self._unsent = bytearray()
        self._family: list[int] = []

    def send(self, data: bytes) -> None:
        """What the pipe cannot take now is written while `read` waits."""
        self._unsent += data
        try:
            while self._unsent:
                del self._unsent[: os.write(self.stdin.fileno(), self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()

    def read(self, seconds: float) -> list[tuple[object, bytes]]:
        """What has come on stdout and stderr, each with its stream."""
        self.send(b"")
        pieces: list[tuple[object, bytes]] = []
        for key, _ in self._selector.select(seconds):
            pieces.append((key.fileobj, data := os.read(key.fd, 1 << 16)))
            if not data:
                self._selector.unregister(key.fileobj)
        return pieces

    def end_input(self) -> None:
        # Once it has exited, its children can no longer be found.
        self._family = _descendants(self.pid) if self.poll() is None else []
        self._unsent.clear()
        self.stdin.close()

    def kill_all(self) -> None:
        for pid in (*_descendants(self.pid), -self.pid):
            _kill(pid)

    def finish(self) -> bool:
        """Kill what is left, and free the pipes. True if it had left a child running."""
        self.kill()
        self.wait()
        killed = [_kill(pid) for pid in (-self.pid, *self._family)]
        for each in (self._selector, self.stdout, self.stderr):
            each.close()
        return any(killed)
