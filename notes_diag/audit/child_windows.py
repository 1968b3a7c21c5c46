"""child_posix.Child for Windows, where a job holds the processes and a pipe cannot be waited for."""

import contextlib
import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

assert sys.platform == "win32"

import _winapi  # noqa: E402
import msvcrt  # noqa: E402

import win32job  # noqa: E402

_CREATE_SUSPENDED = 4
_POLL = 0.001
_LINGER = 1.0  # seconds for which a process that is ending, or its console, may still count as running


def _waiting(stream: IO[bytes]) -> int:
    try:
        return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(stream.fileno()))[0]
    except OSError:  # the other end is closed
        return 0


class Child(subprocess.Popen[bytes]):
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None, cwd: Path | None) -> None:
        # However this process ends, Windows then closes the job, and that ends the server.
        self._job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, limits)
        # Suspended until it is in the job, since a venv's python.exe starts the real one at once.
        pipe, flags = subprocess.PIPE, _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        super().__init__(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, creationflags=flags)
        win32job.AssignProcessToJobObject(self._job, int(self._handle))
        ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(self._handle)))
        self._writer = ThreadPoolExecutor(1)  # a write blocks while the server does not read

    def send(self, data: bytes) -> None:
        self._writer.submit(self.stdin.write, data)
        self._writer.submit(self.stdin.flush)

    def read(self, seconds: float) -> list[tuple[object, bytes]]:
        deadline = time.monotonic() + seconds
        while True:
            # stdout first, so that whatever was logged before a reply comes with it.
            sizes = [(stream, _waiting(stream)) for stream in (self.stdout, self.stderr)]
            pieces = [(stream, os.read(stream.fileno(), size)) for stream, size in sizes if size]
            if pieces or time.monotonic() >= deadline:
                return pieces
            time.sleep(_POLL)

    def end_input(self) -> None:
        self._writer.submit(self.stdin.close)

    def kill_all(self) -> None:
        win32job.TerminateJobObject(self._job, 1)

    def finish(self) -> bool:
        left_children = self.poll() is not None and not self._empties()
        self.kill_all()
        self.wait()
        self._empties()  # a folder cannot be deleted while a process works in it
        self._writer.shutdown()
        for stream in (self.stdin, self.stdout, self.stderr):
            with contextlib.suppress(OSError):
                stream.close()
        return left_children

    def _empties(self) -> bool:
        deadline, kind = time.monotonic() + _LINGER, win32job.JobObjectBasicAccountingInformation
        while win32job.QueryInformationJobObject(self._job, kind)["ActiveProcesses"]:
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL)
        return True
