"""What log_list says of a file beyond its size: format, first and last time, and field names."""

from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.records.record import Record
from notes_diag.records.row import Row
from notes_diag.sources.base import SAMPLED_LINE_BYTES, Details
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.discover.generation import Generation
from notes_diag.sources.files.io.content import is_legacy, why_unread
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import END, Reader
from notes_diag.sources.files.io.unpacker import NeedsRoom
from notes_diag.sources.files.schedule.pieces import Job
from notes_diag.trust.walk import Skipped

_RECORDS = 50  # looked at from each end
_SAMPLE_BYTES = 1 << 13
_SMALL_ARCHIVE = 1 << 20  # the last time of a larger one would cost decompressing it all


def _sample(file: LogFile, lo: int, hi: int, backwards: bool) -> list[Row]:
    return [row for each in file.window(lo, hi).passages for row in islice(each.rows(backwards), _RECORDS)]


def _ends(job: Job, mark: Mark, reader: Reader) -> tuple[str, list[Row], list[Row]]:
    file = LogFile(job, mark, reader)
    head, tail = _sample(file, reader.origin, reader.origin + _SAMPLE_BYTES, False), []
    with suppress(NeedsRoom):
        if reader.sequential and mark.generation.size <= _SMALL_ARCHIVE:
            reader.read(64 * _SMALL_ARCHIVE, 64 * _SMALL_ARCHIVE + 1)
        if reader.end < END:
            tail = _sample(file, max(reader.origin, reader.end - _SAMPLE_BYTES), reader.end, True)
    formats = Counter(
        row.header.format for row in head + tail
    )  # which also reads them while the file is open
    plain = formats.pop("", 0) > 4 * formats.total()
    name = "plain" if plain or not formats else formats.most_common(1)[0][0]
    return file.envelope.name if file.envelope and file.envelope.fields else name, head, tail


class Sample(NamedTuple):
    """A file of a listing, which is read only if it is shown. It holds little, since there may be 100,000."""

    job: Job
    log: str
    generation: Generation

    def details(self, work: Work) -> Details:
        return _details(self.job, Mark(self.log, self.generation, 0), work)


def _details(job: Job, mark: Mark, work: Work) -> Details:
    name = mark.generation.name
    try:
        with Reader(job.roots, mark.generation, work.out_of_time) as reader:
            if reason := why_unread(name, reader):
                work.skipped[name] = reason
                return Details()
            format, head, tail = _ends(job, mark, reader)
            if trouble := reader.trouble or (
                not reader.encoding and is_legacy(reader.head) and Skipped.NOT_UTF8
            ):
                work.skipped[name] = trouble
    except OSError:
        work.skipped[name] = Skipped.UNREADABLE
        return Details()
    fields = Counter(field for row in head + tail for field in row.read_fields())
    first, last = (
        pick(
            (row.header for row in rows if row.header.time is not None),
            key=lambda x: x.time or 0,
            default=None,
        )
        for pick, rows in ((min, head), (max, tail))
    )
    return Details(
        format,
        first and Record("", name, first),
        last and Record("", name, last),
        tuple(field for field, _ in fields.most_common()),
        tuple(row.text[:SAMPLED_LINE_BYTES].partition(b"\n")[0] for row in head + tail),
    )
