"""Archives are named NAME.YYYYMMDDTHHMMSS.ffffffZ, and keep that name: nothing is renamed twice."""

import contextlib
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

GZIP = ".gz"
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_ARCHIVE = re.compile(r"(.+)\.(20\d{6}T\d{6}\.\d{6}Z)(?:\.gz)?", re.ASCII)


def stamp_of(log: str, name: str) -> datetime | None:
    """The time in the name of one of this log's archives, if it is one that a plan named."""
    if (found := _ARCHIVE.fullmatch(name)) and found[1] == log:
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(found[2])
    return None


def next_archive(log: str, names: Iterable[str], now: datetime) -> str:
    """A name that sorts after every archive so far, even when the clock has been set back."""
    stamps = (stamp_of(log, name) for name in sorted(names, reverse=True))
    if newest := next(filter(None, stamps), None):
        now = max(now, newest + timedelta(microseconds=1))
    return f"{log}.{now.strftime(_STAMP)}"


def is_newest(log: str, archive: str, names: Iterable[str]) -> bool:
    return not any(name >= archive and stamp_of(log, name) for name in names)
