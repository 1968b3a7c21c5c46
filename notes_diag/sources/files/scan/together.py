"""Count many small files in one table. Each by itself would cost more to set up than its lines do to read."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from notes_diag.query.coverage import Coverage
from notes_diag.query.tally import RANK_BITS, Tally
from notes_diag.query.work import OutOfTime
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.io.content import is_legacy, why_unread
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import HELD_BYTES, Reader
from notes_diag.sources.files.io.window import Window
from notes_diag.sources.files.scan import sinks
from notes_diag.sources.files.scan.contract import Job, Place, Result, State
from notes_diag.sources.files.scan.piece import MOST_LINES, note_times

_DAY = 86400


class Together(NamedTuple):
    tally: Tally  # its places and lines have their files' ranks
    coverage: Coverage
    results: dict[int, Result]  # by each file's number among the marks. Files that are left out have none.


class _Member(NamedTuple):
    number: int
    rank: int
    file: LogFile
    window: Window
    result: Result


def can_join(mark: Mark) -> bool:
    generation = mark.generation
    is_unread = not (mark.position or mark.held or mark.fence or mark.drained)
    return is_unread and 0 < generation.size <= HELD_BYTES and not generation.is_compressed


def _members(job: Job, marks: list[Mark], stop: Callable[[], bool]) -> Iterator[_Member]:
    """The ordinary files. Whatever is odd about another, its own scan deals with."""
    lines = 0
    for number, mark in enumerate(marks):
        if lines > MOST_LINES or stop():
            return
        with suppress(OSError), Reader(job.settings.roots, mark.generation) as reader:
            if reader.sequential or reader.origin or not reader.has(mark.fingerprint) or why_unread(reader):
                continue
            file = LogFile(job.settings, reader, mark.log, mark.previous)
            window, ending = file.window(0, reader.end), reader.ending()
            if window.passages and not is_legacy(window.data, stray=0):
                reached = Place(ending.last_line, window.newlines_to(reader.end))
                result = Result(State.DRAINED, reached, ending=ending, fingerprint=reader.fingerprint())
                lines += reached.passed
                yield _Member(number, mark.rank, file, window, result)


def _count(job: Job, members: list[_Member], tally: Tally, coverage: Coverage) -> bool:
    """False, with nothing added, if some time depends on its own file's other lines."""
    import numpy as np

    from notes_diag.evaluate.table_selection import TableSelection

    assert job.query
    selection = TableSelection([passage for each in members for passage in each.window.passages], job.query)
    if selection.table.has_moving_times:
        return False
    by_name = {each.file.reader.generation.name: each for each in members}
    own = Tally(tally.grouping)
    for group, offset, make_row in selection.count(own, coverage):
        member = by_name[(row := make_row()).origin.name]
        own.places.put(group, place := member.rank << RANK_BITS | offset)
        own.lines.put(group, member.rank << RANK_BITS | member.window.newlines_to(offset))
        if len(own.examples) < sinks.EXAMPLES and own.grouping.has_examples:
            own.keep_example(place, sinks.record_of(row, job))
    if selection.counted:
        names, files = selection.table.files(selection.counted[0])
        own.files.put_many(selection.counted[1], np.array([by_name[name].rank for name in names]).take(files))
    tally.merge(own)
    for each in members if job.query.window else ():
        note_times(job, each.file.first_timed, coverage)
    return True


def count_together(job: Job, marks: list[Mark], stop: Callable[[], bool]) -> Together | None:
    assert job.grouping
    alike: dict[object, list[_Member]] = defaultdict(list)
    for member in sorted(_members(job, marks, stop), key=lambda each: each.rank):
        alike[member.file.reading, member.file.dialect.clock.modified // _DAY].append(member)
    together = Together(Tally(job.grouping), Coverage(), {})
    try:
        for members in alike.values():
            if len(members) > 1 and not stop() and _count(job, members, together.tally, together.coverage):
                together.results.update((each.number, each.result) for each in members)
    except OutOfTime:
        return None
    return together
