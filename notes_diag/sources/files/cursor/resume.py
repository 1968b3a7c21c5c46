"""Where each generation is read from: its start, or where a cursor's mark is found among the files now."""

from array import array
from collections.abc import Iterator
from itertools import accumulate, count

from notes_diag.query.work import OutOfTime, Work
from notes_diag.sources.files.cursor.bookmark import Bookmark, Marks
from notes_diag.sources.files.cursor.direction import BACKWARDS, FORWARDS, Direction
from notes_diag.sources.files.cursor.finder import Finder
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.discover.catalog import Catalog, Log, Selected
from notes_diag.trust.walk import Skipped

ATTEMPTS = 8
_FEW_MARKS = 2000
_TAKEN = Log("", [], None)


def _fresh(log: Log, direction: Direction, rank: int = 0) -> list[Mark]:
    """At the start of each of its generations, selected or not. Ranks count on from `rank`."""
    position, line = direction.start, 0 if direction is FORWARDS else None
    times = [None, *(each.modified for each in log.generations[:-1])]
    return [
        Mark(log.name, generation, position, line, rank=rank + number, previous=previous)
        for number, (generation, previous) in enumerate(zip(log.generations, times, strict=True))
    ]


def _in_turn(logs: list[Log], counting: bool) -> Iterator[tuple[int, Log]]:
    """By name; but for a count the newest first, since if time runs out they are the useful part.

    Each is taken out of the list, so that its memory is free for its marks.
    """
    order = array("q", range(len(logs)))
    if counting:
        order = array("q", sorted(order, key=lambda n: -logs[n].generations[-1].modified))
    for number in order:
        log, logs[number] = logs[number], _TAKEN
        yield number, log


def start(logs: list[Log], direction: Direction = FORWARDS, counting: bool = False) -> Iterator[list[Mark]]:
    ranks = array("q", accumulate((len(log.generations) for log in logs), initial=0))
    for number, log in _in_turn(logs, counting):
        marks = _fresh(log, direction, ranks[number])
        yield marks if log.picked is None else [each for each in marks if each.generation.name in log.picked]


def _layout(logs: list[Log]) -> list[object]:
    """What a rotation changes, and an append to a live file does not."""
    return [(each.name, each.identity, each.live or each.changed) for log in logs for each in log.generations]


def _is_untouched(log: Log, marks: Marks) -> bool:
    return all(map(marks.is_untouched, log.generations))


def _look(catalog: Catalog, selector: str, marks: Marks, work: Work | None = None) -> tuple[Selected, Finder]:
    """Only the logs to which something has happened need to be searched."""
    known: dict[str, list[tuple[int, int]]] = {}
    for mark in map(marks.get, marks.packed if selector or len(marks.packed) <= _FEW_MARKS else ()):
        known.setdefault(mark.log, []).append(mark.generation.identity)

    def listed() -> tuple[Selected, list[Log]]:
        selected = catalog.select(selector, also=known, work=work)
        return selected, [log for log in selected.logs if not _is_untouched(log, marks)]

    selected, touched = listed()
    for attempt in range(ATTEMPTS, 0, -1):
        still = {each.name for log in selected.logs if _is_untouched(log, marks) for each in log.generations}
        finder = Finder(
            catalog.roots, touched, tuple(marks.get(name) for name in marks.packed if name not in still)
        )
        # A generation that seems lost may only have moved as it was looked for.
        if not finder.lost or attempt == 1 or _layout((now := listed())[1]) == _layout(touched):
            break
        selected, touched = now
    return selected, finder


def find(catalog: Catalog, selector: str, marks: Marks) -> tuple[Selected, dict[str, Mark]]:
    """Those of a few marks whose text is still there, by the name that it has now."""
    selected, finder = _look(catalog, selector, marks)
    still = (each for log in selected.logs for each in log.generations if marks.is_untouched(each))
    return selected, {each.name: marks.get(each.name, each) for each in still} | finder.found


def resume(
    catalog: Catalog, selector: str, bookmark: Bookmark, direction: Direction, counting: bool, work: Work
) -> tuple[list[Log], Iterator[list[Mark]]]:
    marks = bookmark.marks
    selected, finder = _look(catalog, selector, marks, work)
    unpacking = tuple(name for name, why in selected.skipped.items() if why is Skipped.UNPACKING)
    if any(lost.generation.name.startswith(unpacking) for lost in finder.lost):
        raise OutOfTime  # they are not lost, and the next call goes on with their bundle
    if any(selected.skipped.get(log.name) is Skipped.ROTATING for log in selected.logs):
        raise OutOfTime  # going on from a listing that lacks a file would pass over its lines
    work.skipped |= selected.skipped
    work.read.update(bookmark.sifted.sizes)
    for lost in finder.lost:
        growing = lost.generation.live and direction is FORWARDS and lost.generation.size > 0
        if growing or (not lost.drained and lost.generation.size > 0):
            work.gap = True
            if not lost.drained:
                work.skipped[lost.generation.name] = Skipped.VANISHED
    work.gap |= finder.cut_short
    ranks = count(max((marks.get(name).rank for name in marks.packed if counting), default=0) + 1)

    def places(log: Log) -> Iterator[Mark]:
        untouched = _is_untouched(log, marks)
        copy: tuple[int, ...] = ()
        for new in _fresh(log, direction):
            generation = new.generation
            if untouched:
                yield marks.get(generation.name, generation)
            elif mark := finder.found.get(generation.name):
                yield mark._replace(previous=new.previous or mark.previous, due=None, copy=copy)
            elif direction is BACKWARDS or log.picked is not None or bookmark.sifted.has(generation):
                continue
            elif seen := finder.as_copy(log, generation):
                copy = seen
            else:
                yield new._replace(rank=next(ranks), copy=copy)

    found = (list(places(log)) for _, log in _in_turn(selected.logs, counting))
    return selected.logs, filter(None, found)
