"""What a source must provide for scan.py to answer the read tools."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any

from notes_diag.query.coverage import Coverage
from notes_diag.query.tally import Tally
from notes_diag.query.work import OutOfTime, Work
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.rows import EntryRow

POLL_SECONDS = 0.05  # how soon a wait notices that its call was cancelled
LEAST_WAIT = 3.0  # for a call whose budget is shorter
_MOMENT = 0.7

Entries = Generator[Entry, None, None]


class NoAnswer(OutOfTime):
    """The source was still silent when the call's time ran out."""


class Advice(StrEnum):
    """A reason under `files` about a log that was read in full all the same."""

    @property
    def is_advice(self) -> bool:
        return True


def wait_limit(work: Work) -> float:
    """When to stop waiting for a source. One that was only just asked gets a moment, so that calls get on."""
    return max(work.deadline + _MOMENT, work.deadline - work.seconds + LEAST_WAIT)


def any_glob(spellings: Iterable[str], globs: Iterable[str]) -> bool:
    return any(fnmatchcase(spelling, glob) for spelling in spellings for glob in globs)


def wanted_glob(selector: str) -> str:
    """A selector is only ever compared with names that a source has listed. It is never sent to one."""
    return selector.partition(":")[2].strip() or "*"


class Feed(ABC):
    """The logs that a selector names, for the length of one call."""

    format: str

    def __init__(self, judge: Judge, work: Work) -> None:
        self.judge = judge
        self.work = work
        self.names: list[str] = []  # as results show them

    @abstractmethod
    def entries(self, newest: bool, after: Any, expected: int) -> Entries:
        """Every entry after the place that may match, and perhaps others. `expected` is a guess at how many
        will be taken."""

    @abstractmethod
    def beside(self, name: str, newest: bool, after: Any, most: int) -> list[Entry]:
        """One log's entries next to a place or, without one, at an end. With all their fields."""

    def end(self) -> Any:
        """For the default tail, once `entries` has read back from the end: where later entries will start."""
        raise NotImplementedError

    def match(self, entry: Entry, coverage: Coverage) -> EntryRow | None:
        return self.judge.match(entry, coverage)

    def count_ahead(self, tally: Tally, after: Any) -> Generator[Any, None, None]:
        """Count what the source can count itself, yielding each place reached. `entries` gives the rest."""
        yield from ()

    def scanned(self, passed: int, matched: int, earlier: int, finished: bool) -> int:
        """This call's scanned_lines. `earlier` is the sum over the calls before it."""
        return passed

    def sizes(self) -> dict[str, int]:
        return {}

    def groups(self) -> dict[str, str]:
        """For each name that is one of several replicas, the log that they make together."""
        return {}

    def lose(self, names: Iterable[str], reason: StrEnum) -> None:
        for name in names:
            if isinstance(reason, Advice):
                self.work.skipped.setdefault(name, reason)
            else:
                self.work.skipped[name], self.work.incomplete = reason, True
