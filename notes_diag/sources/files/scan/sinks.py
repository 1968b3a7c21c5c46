"""Where a scan puts the matches of each block: among its hits, or into a tally."""

from notes_diag.evaluate.record_selection import Selection
from notes_diag.query.coverage import Coverage
from notes_diag.query.tally import Tally
from notes_diag.records.passage import StreamRow
from notes_diag.records.record import Record
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.window import Window
from notes_diag.sources.files.scan.contract import Hit, Job, Place

EXAMPLES, EXAMPLES_OF_ARCHIVE = 100, 2000  # others are fetched when shown, which in an archive is slow


def record_of(row: StreamRow, job: Job) -> Record:
    matcher = job.query and job.query.matcher
    return row.record(matcher.find if matcher else None, job.most)


def add_counts(
    job: Job, file: LogFile, selection: Selection, tally: Tally, coverage: Coverage, window: Window, line: int
) -> None:
    """`line` is the newlines before the window's block, from where the tally began."""
    most = EXAMPLES_OF_ARCHIVE if file.reader.sequential and not tally.grouping.collected else EXAMPLES
    firsts = list(selection.count(tally, coverage))
    newlines = window.newlines_to_each([offset for _, offset, _ in firsts])
    for (group, offset, row), passed in zip(firsts, newlines, strict=True):
        tally.places.put(group, offset)
        tally.lines.put(group, line + passed)
        if len(tally.examples) < most and tally.grouping.has_examples:
            tally.keep_example(offset, record_of(row(), job))


def further(window: Window, here: Place, edge: int) -> Place:
    """From one place in the window to another."""
    newlines = abs(window.newlines_to(here.edge) - window.newlines_to(edge))
    return Place(edge, here.passed + newlines, here.left_out)


def hit_of(row: StreamRow, job: Job, file: LogFile, window: Window, here: Place) -> tuple[Hit, Place]:
    """The hit, and the place just past it. `here` is a place in the window that comes before it."""
    record, offset = record_of(row, job), row.place
    if job.context:
        record = file.with_context(record, offset, job.context)
    near, far = job.direction.ordered([offset, offset + 1])
    before = further(window, here, near)
    past = further(window, before, far)
    return Hit(record, before, (before if near == offset else past).passed), past
