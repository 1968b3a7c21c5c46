"""Fill the index while a server has nothing else to do."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from notes_diag.query.work import OutOfTime, Work
from notes_diag.trust import faults
from notes_diag.trust.refusal import Refusal

_QUIET_SECONDS = 2.0
_UNLIMITED = 1 << 30
_REST = 10  # after a whole pass it rests this many times as long, since a live log is never done


class IdleTime:
    def __init__(self) -> None:
        self._calls = 0
        self._last_call = time.monotonic()
        self._due = threading.Event()
        self._lock = threading.Lock()
        self._work = Work()
        self._builder: threading.Thread | None = None

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Around a call that scans. It stops the building, which goes on once there is quiet again."""
        if threading.current_thread() is self._builder:  # it looks at the logs as a call would
            yield
            return
        with self._lock:
            self._calls += 1
            self._work.deadline = 0
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                self._last_call = time.monotonic()
            self._due.set()

    def use_for(self, build: Callable[[Work], None]) -> None:
        """The first quiet is counted from now."""
        self._last_call = time.monotonic()
        self._due.set()
        self._builder = threading.Thread(target=self._run, args=(build,), daemon=True)
        self._builder.start()

    def _run(self, build: Callable[[Work], None]) -> None:
        while self._due.wait() and threading.main_thread().is_alive():
            time.sleep(_QUIET_SECONDS / 4)
            with self._lock:
                if self._calls or time.monotonic() < self._last_call + _QUIET_SECONDS:
                    continue
                self._due.clear()
                self._work = work = Work(_UNLIMITED)
            began = time.monotonic()
            try:
                with suppress(Refusal, OutOfTime, RuntimeError):  # the last, if the server ends meanwhile
                    build(work)
            except Exception as error:
                faults.report(error)
                return
            time.sleep(min((time.monotonic() - began) * _REST, 30) if work.deadline else 0)
