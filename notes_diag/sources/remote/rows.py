"""An entry as filters and keys see it: masked, with the source's own time, level and fields."""

import zlib
from collections.abc import Callable, Mapping
from datetime import tzinfo

from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.colours import ESCAPE, has_hard_space
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.formats import Header
from notes_diag.records.formats.derived import DERIVED, keys_for, with_derived
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.heads import ORDINARY, has_header
from notes_diag.records.frame.parts import Part, divide
from notes_diag.records.frame.runs import ALONE
from notes_diag.records.record import Record
from notes_diag.records.row import Origin, Row
from notes_diag.sources.remote.entry import Entry, utc_offset, value_at
from notes_diag.sources.remote.masking import mask_message, masked_fields

# These sources have no offsets, so a clipped record's is its millisecond and a checksum of its text.
CHECKSUMS = 2048
_LAST_MILLISECOND = 2**53 // CHECKSUMS


def _one_part(text: bytes, dialect: Dialect) -> Part:
    """A message is one record, even where a file would have a line and then a crash."""
    first, several, _ = text.partition(b"\n")
    if not several and ORDINARY.match(text + b"\n"):
        return ALONE
    level = dialect.header(first).level if has_header(first, dialect) else None
    if level is not None and not several:
        return ALONE
    parts = divide(text + b"\n", level, True, dialect)
    worst = max(parts, key=lambda part: (part.level, bool(part.exception)))
    return Part(0, parts[0].caption, max(worst.level, 0), crash=worst.crash, exception=worst.exception)


class EntryRow(Row):
    def __init__(self, entry: Entry, origin: Origin, named: tuple[str, ...], zone: tzinfo | None) -> None:
        """`named` are the fields that will be asked for."""
        self.entry, self.origin, self._named, self._zone = entry, origin, named, zone
        self._header = self._fields = None
        self._part = Part(0, crash=True) if entry.crash else None
        if entry.framed:
            self.text, self.masked, self.decoded, self._part, _ = entry.framed
        else:
            plain = clean(entry.message).rstrip(b"\n")
            self.text = mask_message(plain) if origin.masks else plain
            self.masked = self.text != plain
            self.decoded = ESCAPE in entry.message and entry.message.count(ESCAPE) > plain.count(ESCAPE)
            self.decoded |= has_hard_space(entry.message)

    @property
    def part(self) -> Part:  # type: ignore[override]
        """Most messages fail a filter before anything asks for this."""
        self._part = self._part or _one_part(self.text, self.origin.dialect)
        return self._part

    def read_header(self) -> Header:
        time, offset = self.entry.time, self.entry.utc_offset
        if offset is None:
            offset = 0 if time is None else utc_offset(time, self._zone)
        level = self.entry.level or super().read_header().level or self.entry.default_level
        return Header(time, offset, level, "", 0)

    def field(self, name: str) -> str | None:
        if name not in self._named:  # a column that does not say what it reads
            self._named, self._fields = (*self._named, name), None
        return super().field(name)

    def read_fields(self) -> Mapping[str, str]:
        """The source's own fields, and for the rest those in the message, as in a file."""
        own = self._own_fields(self._named)
        # A source filters and groups by its own `client` as it is stored, so that keeps its port.
        for name in (DERIVED.keys() & self._named) - ({"client"} & own.keys()):
            is_settled = name in own and not DERIVED[name][0].beside
            given = {name: own[name]} if is_settled else self._own_fields(keys_for(name))
            if (value := with_derived(given).get(name)) is not None:
                own[name] = value
        if len(own) == len(self._named):
            return own
        return {**self.entry.envelope, **super().read_fields(), **own}

    def _own_fields(self, names: tuple[str, ...]) -> dict[str, str]:
        entry = self.entry
        if not (document := entry.document()):
            return {}
        paths = {name: entry.paths.get(name, name) for name in names}
        if self.origin.masks:
            values = masked_fields(document, tuple(paths.values()))
        else:
            values = {
                path: value for path in paths.values() if (value := value_at(document, path)) is not None
            }
        # The journal's MESSAGE answers to any case, and no spelling may show it with less masked.
        for path in values:
            if entry.message_field in (path, path.upper()):
                values[path] = self.text.decode(errors="replace")
        return {name: values[path] for name, path in paths.items() if path in values}

    @property
    def offset(self) -> int | None:
        time = self.entry.time
        if time is None or not 0 <= time // 1000 < _LAST_MILLISECOND:
            return None
        return time // 1000 * CHECKSUMS + zlib.crc32(self.text) % CHECKSUMS

    def record(self, focus: Callable[[bytes], int] | None = None, most: int | None = RECORD_LIMIT) -> Record:
        record = super().record(focus, most)
        may_be_read = record.clipped or most is None or self.entry.crash  # for what came before it
        return record._replace(offset=self.offset) if may_be_read else record
