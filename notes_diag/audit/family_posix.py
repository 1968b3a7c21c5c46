"""A server and all that it starts, on Linux and macOS: a process group."""

import contextlib
import os
import signal
from glob import glob
from typing import Any

START_OPTIONS: dict[str, Any] = {"start_new_session": True}


def _descendants(pid: int) -> list[int]:
    """Finds children that left the process group too. Empty where there is no /proc."""
    children: list[int] = []
    for listing in glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError), open(listing, "rb") as file:
            children += map(int, file.read().split())
    return children + [found for child in children for found in _descendants(child)]


class Family:
    def __init__(self, pid: int) -> None:
        self._pid, self._members = pid, {-pid}

    def take_stock(self) -> None:
        """Once the server has exited, its children can no longer be found."""
        self._members = self._members.union(_descendants(self._pid))

    def kill(self, number: int = signal.SIGKILL) -> bool:
        reached = False
        for pid in self._members:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)
                reached = True
        return reached

    def is_running(self) -> bool:
        return self.kill(0)
