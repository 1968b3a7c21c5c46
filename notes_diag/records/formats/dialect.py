"""How the lines of one file are read: what a single line cannot tell, and the file's others can."""

from collections.abc import Callable, Iterable
from datetime import UTC
from typing import TYPE_CHECKING

from notes_diag.records.formats import habits
from notes_diag.records.formats.derived import with_derived
from notes_diag.records.formats.exports import record_opening
from notes_diag.records.formats.fields import wrapped_line, written_fields
from notes_diag.records.formats.header import NO_HEADER, Header, read_header, starts_record
from notes_diag.records.formats.instants import ORDERS, Clock
from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.levels import INFO
from notes_diag.records.formats.objects import read_object
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.patterns import Pattern, decoded
from notes_diag.records.formats.prefixes import CR, PREFIXED, has_prefixes, redrawn
from notes_diag.records.formats.stamps import REGIONS
from notes_diag.records.formats.titles import below_titles
from notes_diag.trust.masking import Columns, secret_columns

if TYPE_CHECKING:
    from notes_diag.trust.policy.formats import Declared


class Dialect:
    """Lines are decoded and masked, and have no line end.

    A line that fits one of the file's own `layouts` is read by it, and any other as in any file.
    `headings` matches the lines that are titles or only name columns. With a `level_column`, the word after a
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
        self.is_table = not all(layout.is_a_line for layout in layouts)
        self.is_csv = self.is_table and layouts[0].name == "csv"  # a line that is no row may be in a cell
        self.wraps = False  # a collector gave each record its level, so a message's own counts over `info`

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
        layouts: tuple[Layout, ...] = ()
        headings, clock = None, clock._replace(zone=declared.timezone or clock.zone) if declared else clock
        if not (declared and (declared.regex or declared.nginx)) and habits.may_name_columns(head):
            from notes_diag.records.formats.tables import find_table

            layouts, headings = find_table(head, tail, blocks, declared)
            if layouts and layouts[0].name == "w3c":  # also for rows whose #Fields line was not seen
                clock = clock._replace(zone=declared.timezone if declared and declared.timezone else UTC)
        head = head if layouts else below_titles(head)[1]
        if declared and not layouts:
            from notes_diag.records.formats.declared import declared_layouts

            layouts = declared_layouts(declared)
        dialect = cls(clock, layouts or ((PREFIXED,) if has_prefixes(head) else ()), headings)
        if dialect.is_table or not dialect.layouts:
            dialect.wraps = habits.wraps_lines(head, dialect._message if dialect.is_table else None)
        dialect.record_opening = record_opening(head)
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
        """Equal keys read every line alike, given the same modification day."""
        layouts, headings = [layout.key for layout in self.layouts], self.headings and self.headings.source
        secrets = self.secret_columns and self.secret_columns.header
        habits = self.level_column, self.wraps, self.record_opening
        return repr((layouts, headings, habits, str(self.clock.zone), self.clock[2:], secrets))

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

    def _message(self, line: bytes) -> bytes:
        return own[0].fallbacks(own[1], line)[0] if (own := self.own_layout(line)) else b""

    def starts_record(self, line: bytes) -> bool:
        line = redrawn(line) if CR in line else line
        if not self.is_csv and starts_record(line):
            return True
        return bool(self.layouts and self.first_fit(decoded(line))) or self.is_heading(line)

    def header(self, line: bytes) -> Header:
        """What a layout does not give may come from its message, or else from the whole line."""
        line = redrawn(line) if CR in line else line
        if not (self.layouts and (own := self.own_layout(line))):
            if self.headings and self.is_heading(line):
                return NO_HEADER
            header = read_header(line, self.clock, self.level_column)
            if self.wraps and header.level == INFO and header.format == "json":
                inner = wrapped_line(read_object(line[read_opening(line).end :]))
                return header._replace(level=read_header(inner, self.clock, unwrap=False).level or INFO)
            return header
        layout, found = own
        time, utc_offset, assumed = layout.instant(found, self.clock)
        level = layout.level(found)
        for text in layout.fallbacks(found, line):
            lacks_time = time is None and "time" not in layout.columns
            lacks_level = not level or (self.wraps and level == INFO)
            if lacks_time or lacks_level:
                other = read_header(text, self.clock)
                if lacks_time:
                    time, utc_offset, assumed = other.time, other.utc_offset, other.assumed
                level = (lacks_level and other.level) or level
        return Header(time, utc_offset, level, layout.name, assumed)

    def fields(self, line: bytes) -> dict[str, str]:
        line = redrawn(line) if CR in line else line
        if not (own := self.own_layout(line)):
            return {} if self.is_heading(line) else with_derived(written_fields(line))
        layout, found = own
        fields = layout.fields(found)
        for text in layout.fallbacks(found, line):
            fields = written_fields(text) | fields
        return with_derived(fields)
