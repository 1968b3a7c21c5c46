"""The order of a log's generations."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import groupby, pairwise
from typing import Generic, NamedTuple, TypeVar

from notes_diag.sources.files.discover.generations import Place

T = TypeVar("T")

_COPY_SECONDS = 60  # modification times closer than this may come from copying the folder
_ROLLS_ON = ("", "_")  # winston's app1.log and Serilog's log_001.txt may be newer than the bare name


class Member(NamedTuple, Generic[T]):
    place: Place
    modified: float
    file: T
    folder: str = ""  # each folder has a numbering of its own


def oldest_first(
    members: Iterable[Member[T]], started: Callable[[T], float | None] = lambda _: None
) -> list[Member[T]]:
    """Order one log's files. `started` gives the time of a file's first record.

    Names decide among dated files and among numbered ones, as a copy loses times, and a writer that
    holds an archive open keeps changing its time. Modification times decide only between the schemes.
    """
    members = _day_first(list(members))
    aside = [each for each in members if each.place.aside]
    members = [each for each in members if not each.place.aside]
    rolling = next((each for each in members if each.place.inside in _ROLLS_ON), None)
    schemes: dict[object, list[Member[T]]] = {}
    for member in members:
        bare = not member.place.date and member.place.number is None
        like = rolling if bare and rolling and rolling.folder == member.folder else member
        key = "dated" if like.place.date else (like.folder, like.place.live, like.place.number is None)
        schemes.setdefault(key, []).append(member)
    runs = []
    for scheme in schemes.values():
        scheme.sort(key=lambda member: member.place.date)
        days = groupby(scheme, key=lambda member: member.place.date)
        runs.append([member for _, day in days for member in _by_number(list(day), started)])
    runs.sort(key=lambda run: (run[-1].place.live, _ended(run[-1])))
    ordered = [member for run in runs for member in run]
    for member in aside:
        at = len(ordered)
        while at and _follows(ordered[at - 1], member, started):
            at -= 1
        ordered.insert(at, member)
    return ordered


def _follows(other: Member[T], aside: Member[T], started: Callable[[T], float | None]) -> bool:
    """The name of a file that was set aside says nothing of its turn, as the others are renumbered."""
    if other.place.live:
        return True
    theirs, own = started(other.file), started(aside.file)
    if theirs is None or own is None or theirs == own or not math.isfinite(theirs + own):
        return other.modified > aside.modified
    return theirs > own


def _day_first(members: list[Member[T]]) -> list[Member[T]]:
    """One name such as 25-03-2026 shows that 01-04-2026 is in April."""
    if not any(each.place.year_last and each.place.date[4:6] > "12" for each in members):
        return members

    def swapped(place: Place) -> Place:
        date = place.date
        return place._replace(date=date[:4] + date[6:8] + date[4:6] + date[8:])

    return [each._replace(place=swapped(each.place)) if each.place.year_last else each for each in members]


def _by_number(members: list[Member[T]], started: Callable[[T], float | None]) -> list[Member[T]]:
    """Order the files of one date, or of none."""
    if len(members) == 1:
        return members
    inside = {each.place.inside for each in members} - {None}
    dated = bool(members[0].place.date)
    way = 1 if dated or "_" in inside else -1
    members.sort(
        key=lambda each: (way * (-1 if (n := each.place.number) is None else n), not each.place.compressed)
    )
    if dated and not (inside and members[0].place.number is None):
        return members
    # Libraries count either way, by their settings. The records tell which, where they have times.
    times = [started(each.file) for each in members] if inside else [None]
    if None not in times and len(set(times)) == len(times):
        return [each for _, each in sorted(zip(times, members, strict=True), key=lambda pair: pair[0] or 0)]
    margin = 0 if "" in inside else _COPY_SECONDS
    backwards = all(one.modified > other.modified + margin for one, other in pairwise(members))
    return members[::-1] if backwards else members


def _ended(member: Member[T]) -> float:
    """A file named for the moment of its rotation was live until then, even if silent."""
    stamp = re.fullmatch(r"(\d{8}) 0{6}(\d{6}) \d{12}", member.place.date)
    try:
        rotated = datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}Z").timestamp() if stamp else 0
    except ValueError:
        rotated = 0
    return max(member.modified, rotated)
