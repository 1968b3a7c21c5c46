"""Run a source's own program, such as journalctl, for no longer than the call lasts."""

import fcntl
import os
import selectors
import signal
import subprocess
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from time import monotonic

from notes_diag.query.work import Work
from notes_diag.sources.remote.feed import POLL_SECONDS, NoAnswer, wait_limit

LONGEST_LINE = 8 << 20
MOST_SAID = 1 << 16  # bytes of a program's own complaints that are kept
_PIPE_BYTES = 1 << 18


class ProgramFailed(Exception):
    """It could not be started, or its exit status was not 0."""


def users_environment() -> dict[str, str]:
    """The user's contexts, sockets and ssh agent apply. Another source's login is no business of theirs."""
    return {name: value for name, value in os.environ.items() if "OPENSEARCH_" not in name}


def output(
    command: Sequence[str], environment: Mapping[str, str], work: Work
) -> Generator[tuple[bytes, bytes], None, None]:
    """Stdout and stderr as they come. The process ends when the generator does, however that happens.

    Each pair empties both pipes, so it holds all that was written before the pair ahead of it was read.
    """
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            process_group=0,  # docker may start ssh, which has to end with it
        )
    except OSError:
        raise ProgramFailed from None
    with process:
        try:
            yield from _pairs(process, work)
            if process.wait():
                raise ProgramFailed
        finally:
            if process.returncode is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)


def _pairs(process: "subprocess.Popen[bytes]", work: Work) -> Generator[tuple[bytes, bytes], None, None]:
    assert process.stdout and process.stderr
    out, err, limit = process.stdout.fileno(), process.stderr.fileno(), wait_limit(work)
    with selectors.DefaultSelector() as pipes:
        for pipe in (out, err):
            pipes.register(pipe, selectors.EVENT_READ)
            with suppress(OSError, AttributeError):  # with room to run ahead, it gets a core of its own
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        while pipes.get_map():
            ready = pipes.select(POLL_SECONDS)
            if work.out_of_time() and monotonic() > limit:
                raise NoAnswer
            chunks = {key.fd: os.read(key.fd, _PIPE_BYTES) for key, _ in ready}
            for pipe, chunk in chunks.items():
                if not chunk:
                    pipes.unregister(pipe)
            if any(chunks.values()):
                yield chunks.get(out, b""), chunks.get(err, b"")


class LineSplitter:
    """Turns chunks into lines, leaving out any line that is too long to hold."""

    def __init__(self) -> None:
        self.left_out = False
        self._begun: list[bytes] = []
        self._size = 0

    def lines(self, chunk: bytes) -> list[bytes]:
        """Those that this chunk finishes."""
        *lines, rest = chunk.split(b"\n")
        if lines:
            if self._size + len(lines[0]) > LONGEST_LINE:
                self.left_out = True
                del lines[0]
            else:
                lines[0] = b"".join([*self._begun, lines[0]])
            self._begun, self._size = [], 0
        self._size += len(rest)
        if rest and self._size <= LONGEST_LINE:
            self._begun.append(rest)
        return lines

    @property
    def begun(self) -> bytes:
        """The start of the line that is not finished yet."""
        return b"".join(piece[:64] for piece in self._begun[:2])

    def unfinished(self) -> list[bytes]:
        """The last line, if it has no line end."""
        return self.lines(b"\n") if self._size else []
