"""Mask an entry and apply a query to it. Whatever a source did beforehand, the answer is decided here."""

from collections.abc import Iterable, Iterator

from notes_diag.evaluate.record import admits
from notes_diag.query.columns import Captured, Column, FirstOf
from notes_diag.query.coverage import Coverage
from notes_diag.query.grouping import Grouping
from notes_diag.query.needles import Needle
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.colours import ESCAPE
from notes_diag.records.decode.escapes import BACKSLASH
from notes_diag.records.record import EXAMPLE_CHARACTERS, Record
from notes_diag.records.row import Origin
from notes_diag.sources.remote.dialects import Dialects
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.rows import EntryRow
from notes_diag.trust.policy import Policy

# A tally keeps examples by a place that orders them: here a time, with room for records that share it.
_TIES_BITS = 11
_LATEST = 2**52 - 2**32


def _fields(columns: Iterable[Column]) -> Iterator[str]:
    for column in columns:
        if isinstance(column, FirstOf):
            yield from _fields(column.parts)
        elif column.field and not isinstance(column, Captured):
            yield column.field


def _surely_lacks(message: bytes, needles: tuple[Needle, ...]) -> bool:
    """Spares most messages of a search their masking, which never adds a needle."""
    is_as_read = not (ESCAPE in message or BACKSLASH in message or 0 in message)
    return is_as_read and not any(needle.find(message) >= 0 for needle in needles)


class Judge:
    def __init__(self, policy: Policy, dialects: Dialects, query: Query, grouping: Grouping | None) -> None:
        self.query = query
        self.grouping = grouping
        self.columns = [column for each in query.filters for column in each.columns or ()]
        self.columns += grouping.columns if grouping else ()
        self.fields = tuple(dict.fromkeys(_fields(self.columns)))
        self.masks = policy.mask_secrets
        self.dialects = dialects
        self._zone = policy.timezone
        self._focus = matcher.find if (matcher := query.matcher) else None
        self._needles = query.needles
        self._origins: dict[str, Origin] = {}
        self._last_example = 0, 0  # its time and its place

    def read(self, entry: Entry) -> EntryRow:
        if entry.framed:
            return EntryRow(entry, entry.framed.origin, self.fields, self._zone)
        if entry.name not in self._origins:
            self._origins[entry.name] = Origin(entry.name, self.dialects.of_messages(entry.name), self.masks)
        return EntryRow(entry, self._origins[entry.name], self.fields, self._zone)

    def match(self, entry: Entry, coverage: Coverage) -> EntryRow | None:
        if self._needles and not entry.framed and _surely_lacks(entry.message, self._needles):
            return None
        row = self.read(entry)
        return row if admits(self.query, row, coverage) else None

    def record(self, row: EntryRow, most: int | None = RECORD_LIMIT) -> Record:
        return row.record(self._focus, most)

    def count(self, row: EntryRow, tally: Tally) -> int:
        """Returns the record's group."""
        group = tally.add(row)
        if not tally.grouping.has_examples:
            return group
        tally.files.put(group, tally.origins.setdefault(row.origin.name, len(tally.origins)))
        time, example = row.entry.time, tally.examples.get(tally.places.numbers[group])
        # A cluster's buckets do not come in the order of their times.
        if not example or (time is not None and time < (example.header.time or time)):
            time = _LATEST if time is None else min(max(time, 0), _LATEST)
            place = self._last_example[1] if time == self._last_example[0] else time << _TIES_BITS
            while place in tally.examples:
                place += 1
            self._last_example = time, place
            tally.places.numbers[group] = place
            tally.keep_example(place, self.record(row, EXAMPLE_CHARACTERS))
        return group
