"""How the lines of one file are read: what a single line cannot tell, and the file's others can."""

from collections.abc import Callable, Iterable
from datetime import UTC
from typing import TYPE_CHECKING

from notes_diag.records.formats import habits
from notes_diag.records.formats.derived import with_derived
from notes_diag.records.formats.exports import record_opening
from notes_diag.records.formats.fields import written_fields
from notes_diag.records.formats.header import NO_HEADER, Header, read_header, starts_record
from notes_diag.records.formats.instants import ORDERS, Clock
from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.patterns import Pattern, decoded
from notes_diag.records.formats.stamps import REGIONS
from notes_diag.trust.masking import Columns, secret_columns

if TYPE_CHECKING:
    from notes_diag.trust.policy.formats import Declared


class Dialect:
    """Lines are decoded and masked, and have no line end.

    A line that fits one of the file's own `layouts` is read by it, and any other as in any file.
    `headings` matches the lines that only name columns. With a `level_column`, the word after a
    time is a level however it is spelled.
    """

    def __init__(
        self,
        clock: Clock,
        layouts: tuple[Layout, ...] = (),
        headings: Pattern | None = None,
        level_column: bool = False,
    ) -> None:
        self.clock, self.layouts, self.headings, self.level_column = clock, layouts, headings, level_column
        self.record_opening = b""  # the line that begins each record of a pretty-printed JSON export
        self.secret_columns: Columns | None = None

    @classmethod
    def detect(
        cls,
        clock: Clock,
        head: bytes,
        tail: Callable[[], bytes],
        declared: "Declared | None" = None,
        blocks: Callable[[], Iterable[bytes]] = tuple,
    ) -> "Dialect":
        """`head` and `tail()` are whole lines from each end of the file; an archive's tail is empty.

        `blocks()` is the whole file, and is read only as far as needed when its ends cannot tell.
        """
        if declared:
            from notes_diag.records.formats.declared import declared_layout

            dialect = cls(clock, (declared_layout(declared),))
        elif habits.may_name_columns(head):
            from notes_diag.records.formats.tables import find_table

            layouts, headings = find_table(head, tail, blocks)
            if layouts and layouts[0].name == "w3c":  # also for rows whose #Fields line was not seen
                clock = clock._replace(zone=UTC)
            dialect = cls(clock, layouts, headings)
        else:
            dialect = cls(clock)
        dialect.record_opening = record_opening(head, blocks)
        dialect.secret_columns = secret_columns(head)
        dialect.level_column = habits.has_level_column(head)
        if dialect.layouts or habits.may_hide_date_order(head):
            readers = {
                order: cls(clock._replace(orders=(order,)), dialect.layouts).header for order in ORDERS
            }
            dialect.clock = clock._replace(
                orders=habits.date_orders(readers, clock.modified, head, tail, blocks)
            )
        if habits.may_name_unclear_zone(head):
            clocks = {each: dialect.clock._replace(region=each) for each in (None, *range(len(REGIONS)))}
            by_region = {region: cls(own, dialect.layouts).header for region, own in clocks.items()}
            dialect.clock = clocks[
                habits.zone_region(by_region, clock.modified, habits.last_lines(tail, blocks))
            ]
        return dialect

    @property
    def key(self) -> str:
        """Equal keys read every line alike, given the same zone and modification day."""
        layouts, headings = [layout.key for layout in self.layouts], self.headings and self.headings.source
        secrets = self.secret_columns and self.secret_columns.header
        return repr((layouts, headings, self.level_column, self.clock[2:], self.record_opening, secrets))

    def is_heading(self, text: bytes) -> bool:
        """Whether a line, or a record, is a heading and nothing else."""
        return bool(self.headings and self.headings.match(line := text.rstrip(b"\n")) and b"\n" not in line)

    def own_layout(self, line: bytes) -> tuple[Layout, Match] | None:
        return self.first_fit(decoded(line)) if self.layouts and not self.is_heading(line) else None

    def first_fit(self, text: str) -> tuple[Layout, Match] | None:
        for layout in self.layouts:
            if found := layout.match(text):
                return layout, found
        return None

    def starts_record(self, line: bytes) -> bool:
        return starts_record(line) or self.is_heading(line) or bool(self.own_layout(line))

    def header(self, line: bytes) -> Header:
        """What a layout does not give may come from its message, or else from the whole line."""
        if not (own := self.own_layout(line)):
            return NO_HEADER if self.is_heading(line) else read_header(line, self.clock, self.level_column)
        layout, found = own
        time, utc_offset, assumed = layout.instant(found, self.clock)
        level = layout.level(found)
        for text in layout.fallbacks(found, line):
            lacks_time = time is None and "time" not in layout.columns
            if lacks_time or not level:
                other = read_header(text, self.clock)
                if lacks_time:
                    time, utc_offset, assumed = other.time, other.utc_offset, other.assumed
                level = level or other.level
        return Header(time, utc_offset, level, layout.name, assumed)

    def fields(self, line: bytes) -> dict[str, str]:
        if not (own := self.own_layout(line)):
            return {} if self.is_heading(line) else with_derived(written_fields(line))
        layout, found = own
        fields = layout.fields(found)
        for text in layout.fallbacks(found, line):
            fields = written_fields(text) | fields
        return with_derived(fields)
