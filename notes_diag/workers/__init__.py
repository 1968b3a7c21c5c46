"""Worker processes, so that a scan has several cores, and a crash or a stall ends only that scan."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from notes_diag.workers.pool import Pool

COUNT = 2  # with a third, the hard cases of `bench memory` pass the limit of 300 MB

_pool: "Pool | None" = None  # one for the process, whatever it serves
_starting = threading.Lock()


def are_started() -> bool:
    return _pool is not None


def start(warm_up: Callable[[], None] | None = None) -> "Pool":
    """New workers run `warm_up` before any task."""
    global _pool
    with _starting:
        if _pool is None:
            from notes_diag.workers.pool import Pool

            _pool = Pool(COUNT, warm_up)
        return _pool
