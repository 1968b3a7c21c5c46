"""One call's budget, and its account of what was read."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum

from notes_diag.query.coverage import Coverage
from notes_diag.records.record import Record

TIME_BUDGET = 20.0
_NAP_SECONDS = 0.05


class Stop(StrEnum):
    LIMIT = "limit"
    TIME = "time_budget"
    SIZE = "size_budget"


class Cancelled(Exception):
    """The caller no longer wants the answer."""


class OutOfTime(Exception):
    """Raised in the middle of a step. Whoever catches it answers with what was found before."""


class Work:
    def __init__(self, seconds: float = TIME_BUDGET) -> None:
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.cancelled = False  # set from another thread
        self.done = self.planned = 0  # progress, in any one unit; read from another thread

        self.scanned_lines = 0
        self.stop_reason: Stop | None = None
        self.gap = False  # records that a cursor was to give are gone
        self.incomplete = False  # something selected could not be read
        self.looks_back = False  # it reads history that was not asked for, so a hole there is no loss
        self.coverage = Coverage()
        self.stalled = False  # a step would not stop when time was up, and had to be ended
        self.unverified_bytes = 0  # answered by the index of a file that has changed, without a check
        self.read: set[str] = set()  # names of the files, units or indices read
        self.skipped: dict[str, StrEnum] = {}  # and of those not read in full, with the reason
        self.grants: dict[str, str] = {}  # the purpose of each grant that the call used, by its id

    def carry_on(self, earlier: "Work") -> None:
        """Take over an earlier call's account, for a result that covers both."""
        self.scanned_lines += earlier.scanned_lines
        self.gap |= earlier.gap
        self.incomplete |= earlier.incomplete
        self.coverage.add(earlier.coverage)
        self.unverified_bytes += earlier.unverified_bytes
        self.read |= earlier.read
        self.skipped |= earlier.skipped

    def start_over(self) -> None:
        """The same lines are about to be read again."""
        self.scanned_lines, self.coverage = 0, Coverage()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Lets code far below, such as a regex, find the budget that it must keep to."""
        token = RUNNING.set(self)
        try:
            yield
        finally:
            RUNNING.reset(token)

    def out_of_time(self) -> bool:
        """Call it often: it is also where a cancelled call stops."""
        if self.cancelled:
            raise Cancelled
        return self.should_stop()

    def sleep(self, seconds: float) -> None:
        """A cancelled call stops in the middle of it."""
        until = time.monotonic() + seconds
        while not self.out_of_time() and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))

    def should_stop(self) -> bool:
        """The same for other threads, which must not raise."""
        return self.cancelled or time.monotonic() >= self.deadline


RUNNING: ContextVar[Work | None] = ContextVar("work", default=None)


class Page:
    """The records of one result. It takes them until it has `limit`, or the next would not fit."""

    def __init__(self, work: Work, limit: int, fits: Callable[[Record], bool]) -> None:
        self.room = limit
        self._work = work
        self._fits = fits

    def take(self, record: Record) -> bool:
        """False if the record was not taken; the work then has its stop_reason."""
        if self.room and self._fits(record):
            self.room -= 1
            self._work.coverage.note(record.header)
            return True
        self._work.stop_reason = Stop.SIZE if self.room else Stop.LIMIT
        return False
