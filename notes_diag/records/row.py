"""One masked record, as filters and keys see it. Each thing about it is worked out when first asked for."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.formats import Header
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.parts import Part
from notes_diag.records.frame.runs import ALONE
from notes_diag.records.record import Record, make_record

EXCEPTION_MARK = " :: "  # in a pattern's key, before the class of the record's root exception


class Timeline(Protocol):
    """Corrects the times that depend on a record's place in its file."""

    def settle(self, header: Header, offset: int) -> Header: ...

    def moves(self, earliest: int, latest: int, assumed: int) -> bool: ...

    def settle_all(self, times: Any, assumed: Any, offsets: Any) -> Any: ...


class Origin(NamedTuple):
    """What is the same for every record of a file."""

    name: str
    dialect: Dialect
    masks: bool
    fields: Mapping[str, str] = {}
    timeline: Timeline | None = None


class Row:
    """A source that knows a record's time, level or fields by itself overrides how they are read."""

    masked = decoded = partial = False
    since: int | None = None  # of the window that it is counted in

    def __init__(self, text: bytes, origin: Origin, part: Part = ALONE) -> None:
        self.text = text  # without its last line end
        self.origin = origin
        self.part = part
        self._header: Header | None = None
        self._fields: Mapping[str, str] | None = None

    @property
    def caption(self) -> bytes:
        """The line that gives the record's time, level, fields and pattern."""
        return self.part.caption or self.text.partition(b"\n")[0]

    @property
    def header(self) -> Header:
        self._header = self._header or self.read_header()
        return self._header

    @property
    def time(self) -> int | None:
        """Where it is counted. With no time of its own, that is the earliest that it can be in the window."""
        time, until = self.header.time, self.header.until
        if until is None:
            return time
        time = until if time is None else time
        return time if self.since is None else max(time, self.since)

    def read_header(self) -> Header:
        header = self.origin.dialect.header(self.caption)
        level, format = self.part.level or header.level, self.part.format or header.format
        return header if self.part is ALONE else header._replace(level=level, format=format)

    def read_fields(self) -> Mapping[str, str]:
        return {**self.origin.fields, **self.origin.dialect.fields(self.caption)}

    def field(self, name: str) -> str | None:
        if self._fields is None:
            self._fields = self.read_fields()
        return self._fields.get(name)

    @property
    def template(self) -> str:
        from notes_diag.records.patterns import template

        return with_exception(template(self.caption, self.origin.dialect), self.part.exception)

    @property
    def place(self) -> int:
        """Orders the records of a log. A group's example is the one with the least."""
        return self.header.time or 0

    def record(self, focus: Callable[[bytes], int] | None = None, most: int | None = RECORD_LIMIT) -> Record:
        """As a result shows it: clipped to `most` characters, around the place that `focus` finds."""
        record = make_record(self.text, self.origin.name, self.header, focus, most)
        return record._replace(masked=self.masked, decoded=self.decoded, partial=self.partial)


def with_exception(template: str, exception: str) -> str:
    return template.partition(EXCEPTION_MARK)[0] + EXCEPTION_MARK + exception if exception else template
