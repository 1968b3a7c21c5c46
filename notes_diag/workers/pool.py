"""Hand tasks to the workers, and end a worker that will not stop."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from multiprocessing import get_context
from queue import LifoQueue
from select import select
from typing import Any, Generic, Protocol, TypeVar

from notes_diag.trust.refusal import Refusal
from notes_diag.workers.process import POLL_SECONDS, WarmUp, serve

_GRACE = 0.6  # for a worker that was told to stop, while a caller waits for it
_LONG_GRACE = 3.0  # and when nobody does

_SAFE_PATH, _environment = "PYTHONSAFEPATH", threading.Lock()

T = TypeVar("T")


class ScanFailed(Refusal):
    code = "scan_failed"
    message = "The process that scans ended twice in this call; the machine may be short of memory."


class Caller(Protocol):
    cancelled: bool

    def should_stop(self) -> bool: ...


class _Stalled(Exception):
    pass


class Task(Generic[T]):
    """The function's last argument says whether to stop. It then returns what it has."""

    def __init__(self, function: Callable[..., T], arguments: tuple[object, ...], caller: Caller) -> None:
        self.message = function, arguments
        self.caller = caller
        self.abandoned = False  # the caller no longer waits
        self.started = self.stalled = False
        self.future: Future[T | None]

    def result(self) -> T | None:
        """None if time ran out before it began, or it had to be ended."""
        while not self.started and not self.future.done():  # other calls have the workers
            try:
                return self.future.result(POLL_SECONDS)
            except TimeoutError:
                if self.caller.should_stop() and not self.started:
                    return None
        return self.future.result()


@contextmanager
def _no_imports_from_the_current_folder() -> Iterator[None]:
    """A spawned worker is `python -c`, which would look there first, and that may be a folder of logs."""
    with _environment:
        before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH), "1"
        try:
            yield
        finally:
            if not before:
                del os.environ[_SAFE_PATH]


class _Worker:
    def __init__(self, number: int, warm_up: WarmUp) -> None:
        self._core = os.getpid() + number  # another server's workers start on other cores
        self._start(warm_up)

    def _start(self, warm_up: WarmUp) -> None:
        # A fork is nearly free, but safe only while there is one thread.
        fork = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
        context = get_context("fork") if fork else get_context("spawn")
        self.connection, theirs = context.Pipe()
        arguments = theirs, self.connection if fork else None, self._core, warm_up
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        with nullcontext() if fork else _no_imports_from_the_current_folder():
            self.process.start()
        theirs.close()

    def run(self, task: Task[T]) -> T:
        self.connection.send(task.message)
        told = 0.0
        while not select([self.connection], [], [], POLL_SECONDS)[0]:  # poll() builds a selector each time
            if not told and (task.abandoned or task.caller.should_stop()):
                self.connection.send(None)
                told = time.monotonic()
            if told and time.monotonic() - told > (
                _LONG_GRACE if task.abandoned or task.caller.cancelled else _GRACE
            ):
                raise _Stalled
        result: T
        result, refusal = self.connection.recv()
        if refusal:
            raise refusal
        return result

    def restart(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()
        self._start(None)


class Pool:
    def __init__(self, count: int, warm_up: WarmUp) -> None:
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for number in range(count):
            self._idle.put(_Worker(number, warm_up))
        self._feeders = ThreadPoolExecutor(count)
        self._room = threading.Lock()

    def submit(
        self,
        function: Callable[..., T],
        arguments: tuple[Any, ...],
        caller: Caller,
        roomy: bool = False,
    ) -> Task[T]:
        """A `roomy` task needs so much memory that only one runs at a time."""
        task = Task(function, arguments, caller)
        task.future = self._feeders.submit(self._run, task, roomy)
        return task

    def _run(self, task: Task[T], roomy: bool) -> T | None:
        with self._room if roomy else nullcontext():
            worker = self._idle.get()
            try:
                for _ in range(2):  # a scan changes nothing, so it is safe to try again
                    if task.abandoned or task.caller.should_stop():
                        return None
                    task.started = True
                    try:
                        return worker.run(task)
                    except (EOFError, OSError, _Stalled) as error:
                        task.stalled = isinstance(error, _Stalled)
                        worker.restart()
                raise ScanFailed
            finally:
                self._idle.put(worker)
