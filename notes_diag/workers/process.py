"""What runs inside a worker: take a task, do it, and send back its result or its refusal."""

import gc
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context
from multiprocessing.connection import Connection
from typing import Any

from notes_diag.trust import faults
from notes_diag.trust.refusal import Refusal
from notes_diag.workers import heap
from notes_diag.workers.caches import when_idle

POLL_SECONDS = 0.01
_IDLE, _LONG_TASK = 60.0, 0.2

WarmUp = Callable[[], None] | None


class WorkerFault(Refusal):
    code = "internal_error"
    message = "The scan failed because of a fault in the server. Other calls still work."


def _keep_to(cores: Sequence[int]) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(0, cores)


def _attempt(function: Callable[..., Any], *arguments: object) -> tuple[Any, type[Refusal] | None]:
    try:
        return Context().run(function, *arguments), None  # without the context that a fork inherits
    except Refusal as refusal:
        return None, type(refusal)
    except Exception as error:
        faults.report(error)
        return None, WorkerFault


def serve(connection: Connection, callers_end: Connection | None, core: int, warm_up: WarmUp) -> None:
    if callers_end:
        callers_end.close()  # or the caller's exit would go unnoticed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # 0 and 1 are the protocol's, and what a library prints on 2 could quote a log.
    sys.stderr = os.fdopen(os.dup(2), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.excepthook = lambda *_: None
    sys.unraisablehook = lambda _: None
    warnings.simplefilter("ignore")
    gc.enable()
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else [0]
    polled, told = 0.0, False

    def told_to_stop() -> bool:
        nonlocal polled, told
        if not told and time.monotonic() >= polled + POLL_SECONDS:
            polled, told = time.monotonic(), connection.poll()
        return told

    if warm_up:  # one core is left to the server, which is starting too
        _keep_to([each for each in cores if each != cores[os.getppid() % len(cores)]] or cores)
        _attempt(warm_up)
        _keep_to(cores)
    with suppress(EOFError, OSError):
        while True:
            for empty in () if connection.poll(_IDLE) else when_idle:
                empty()
            if task := connection.recv():  # None is an order to stop that came late
                # Left alone, the kernel often runs the workers on the one core that woke them, at half
                # the speed. So each steps onto a core of its own, and is then free to be moved again.
                _keep_to([cores[core % len(cores)]])
                _keep_to(cores)
                polled, told = time.monotonic(), False
                began, (function, arguments) = polled, task
                connection.send(_attempt(function, *arguments, told_to_stop))
                if time.monotonic() - began > _LONG_TASK:
                    heap.give_back()
