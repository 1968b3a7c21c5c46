"""One record of a file, by its offset or by a line of it."""

from notes_diag.query.query import Query
from notes_diag.query.work import OutOfTime, Page, Work
from notes_diag.records.lines import count_newlines, skip_lines
from notes_diag.records.record import Record
from notes_diag.sources.base import NoRecordThere
from notes_diag.sources.files.cursor.direction import BACKWARDS
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.scan.contract import Job
from notes_diag.sources.files.scan.merge import Pass
from notes_diag.sources.files.scan.progress import LogProgress, Progress
from notes_diag.trust.refusal import Refusal


class NotReached(Refusal):
    code = "scan_failed"
    message = (
        "The record could not be reached: the file changed, cannot be read, or takes longer than a call has. "
        "log_list gives the reason for a file that cannot be read."
    )


def _place(job: Job, mark: Mark, offset: int | None, line: int, work: Work) -> int:
    """The offset itself or that of the line, once it is known to lie in the file."""
    with Reader(job.settings.roots, mark.generation, work.out_of_time, roomy=True) as reader:
        reader.resume()
        at, left = reader.origin, line - 1
        while offset is None and (data := reader.read(at, at + job.settings.block_bytes)):
            reader.check()
            if (newlines := count_newlines(data)) >= left:
                offset = at + skip_lines(data, 0, left)
            at, left = at + len(data), left - newlines
        if offset is None or not reader.read(offset, offset + 1):
            raise NoRecordThere
        return offset


def read(job: Job, mark: Mark, offset: int | None, line: int, index: Index, work: Work) -> Record:
    """It is the first record that a scan backwards from there meets."""
    job, found = job._replace(query=Query(), direction=BACKWARDS, most=None), []
    try:
        place = _place(job, mark, offset, line, work)
    except (OSError, OutOfTime):
        raise NotReached from None
    progress = Progress(job, mark._replace(position=place + 1, line=None))
    try:
        Pass(job, index, work).merge([LogProgress([progress])], Page(work, 1, lambda x: not found.append(x)))  # type: ignore[func-returns-value]
    finally:
        index.commit(work)
    if not found and (progress.trouble or not progress.done):
        raise NotReached
    if not found or offset not in (None, found[0].offset):
        raise NoRecordThere
    work.read.add(mark.generation.name)
    record: Record = found[0]
    return record
