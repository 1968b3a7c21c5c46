"""What log_list says of a file beyond its size: format, first and last time, and field names."""

from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from notes_diag.query.work import OutOfTime, Work
from notes_diag.records.record import Record
from notes_diag.records.row import Row
from notes_diag.sources.base import SAMPLED_LINE_BYTES, Details
from notes_diag.sources.files.io.content import starts_in_code_page, why_unread
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import END, Reader
from notes_diag.sources.files.io.settings import Settings
from notes_diag.sources.files.io.unpacker import NeedsRoom
from notes_diag.trust.walk import Skipped

_RECORDS = 50  # looked at from each end
_SAMPLE_BYTES = 1 << 13
_SMALL_ARCHIVE = 1 << 20  # the last time of a larger one would cost decompressing it all


def _sample(file: LogFile, lo: int, hi: int, backwards: bool) -> list[Row]:
    return [row for each in file.window(lo, hi).passages for row in islice(each.rows(backwards), _RECORDS)]


def _ends(file: LogFile) -> tuple[str, list[Row], list[Row]]:
    reader = file.reader
    head, tail = _sample(file, reader.origin, reader.origin + _SAMPLE_BYTES, False), []
    with suppress(NeedsRoom, OutOfTime):
        if reader.sequential and reader.generation.size <= _SMALL_ARCHIVE:
            reader.read(64 * _SMALL_ARCHIVE, 64 * _SMALL_ARCHIVE + 1)
        if reader.end < END:
            tail = _sample(file, max(reader.origin, reader.end - _SAMPLE_BYTES), reader.end, True)
    formats = Counter(row.header.format for row in head + tail)  # which reads them while the file is open
    plain = formats.pop("", 0) > 4 * formats.total()
    name = "plain" if plain or not formats else formats.most_common(1)[0][0]
    return file.envelope.name if file.envelope and file.envelope.fields else name, head, tail


class Sample(NamedTuple):
    """A file of a listing, which is read only if it is shown. It holds little, since there may be 100,000."""

    settings: Settings
    log: str
    generation: Generation

    def details(self, work: Work) -> Details:
        return _details(*self, work)


def _details(settings: Settings, log: str, generation: Generation, work: Work) -> Details:
    name = generation.name
    try:
        with Reader(settings.roots, generation, work.out_of_time) as reader:
            if reason := why_unread(reader):
                work.skipped[name] = reason
                return Details()
            format, head, tail = _ends(LogFile(settings, reader, log))
            if trouble := reader.trouble or (starts_in_code_page(reader) and Skipped.NOT_UTF8):
                work.skipped[name] = trouble
    except OutOfTime:
        return Details()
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
