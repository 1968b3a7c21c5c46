"""One field of the requests that the lines of a block report."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from notes_diag.evaluate.columns.groups import Alike, distinct
from notes_diag.evaluate.columns.lines import Flags, Ints, Lines
from notes_diag.evaluate.columns.values import Read, Values
from notes_diag.records.formats import access
from notes_diag.records.formats.patterns import HEAD, decoded

_STATUS_SHAPE = int.from_bytes(b" 000", "little")


@lru_cache(maxsize=2)
def _part_reader(read: Callable[[bytes], dict[str, str]], name: str) -> Read:
    """The same queries and agents come back in block after block."""

    def part(text: bytes) -> str | None:
        return read(text).get(name)

    remembered = lru_cache(maxsize=1 << 14)(part)
    return lambda text: remembered(text) if len(text) < HEAD else part(text)


class Requests:
    """The lines whose first quoted string is a request with a status after it."""

    def __init__(self, lines: Lines, in_access_log: Flags) -> None:
        self._lines, self._in_access_log = lines, in_access_log
        quotes, unsure = lines.quotes
        opens = quotes.following(lines.starts, lines.ends)
        closes = quotes.following(opens + 1, lines.ends)
        quoted = (closes < lines.ends) & ((lines.at(opens - 1) == ord(" ")) | (opens == lines.starts))
        self._unsure = np.flatnonzero(unsure | (quoted & (closes == opens + 1)))  # perhaps an empty user name
        after = lines.windows(closes + 1, 8).view("<u8")[:, 0]
        ending = (after >> np.uint64(32)).astype(np.uint8)
        # A space and three digits: a digit's high half is 3, and stays so when 6 is added.
        found = quoted & (after & np.uint64(0xF0F0F0FF) == _STATUS_SHAPE)
        found &= (after + np.uint64(0x06060600)) & np.uint64(0xF0F0F0FF) == _STATUS_SHAPE
        found &= (ending == ord(" ")) | (ending == ord("\n"))
        others = np.flatnonzero(found & ~(in_access_log & (lines.at(opens - 2) == ord("]"))))
        if len(others):
            endings, index = distinct(
                lines, np.maximum(closes[others] - 9, opens[others] + 1), closes[others]
            )
            found[others] = np.array(list(map(access.names_protocol, endings.split(b"\n"))), bool)[index]
        self._found, self._closes = found, closes
        self.opens = opens  # each line's first quote, or else its end

    def absent(self, values: Values) -> Flags:
        """The open lines that surely have none."""
        values.doubt(self._unsure)
        absent: Flags = values.open & ~self._found
        return absent

    def put(self, values: Values, name: str) -> None:
        values.doubt(self._unsure)
        lines, wanted = self._lines, self._found & values.open
        rows = np.flatnonzero(wanted & ~self._in_access_log if name in ("client", "user") else wanted)
        opens, closes = self.opens.take(rows), self._closes.take(rows)
        if name == "status":
            values.read(lines, rows, closes + 2, closes + 5, decoded, b"")
        elif name in ("method", "path"):
            paths = opens + 1 + Alike(lines, opens + 1, closes, access.find_method).column(lambda it: it.end)
            starts, stops = (
                (paths, lines.next_of(b" ?", paths, closes)) if name == "path" else (opens + 1, paths - 1)
            )
            whole = paths > opens + 1
            values.read(lines, rows[whole], starts[whole], stops[whole], decoded, b"")
        else:
            starts, stops, read = self._slices(name, rows, opens, closes)
            values.read(lines, rows, starts, stops, _part_reader(read, name))

    def _slices(
        self, name: str, rows: Ints, opens: Ints, closes: Ints
    ) -> tuple[Ints, Ints, Callable[[bytes], dict[str, str]]]:
        lines, ends = self._lines, self._lines.ends.take(rows)
        if name == "query":
            return opens + 1, closes, access.read_target
        if name in ("client", "user"):
            return np.maximum(lines.starts.take(rows), opens - HEAD), opens, access.read_client
        if name == "bytes":
            return closes + 1, lines.next_of(b" ", np.minimum(closes + 6, ends), ends), access.read_outcome
        stops = closes
        for _ in range(4):
            stops = lines.quotes[0].following(stops + 1, ends)
        starts = closes + 1 + Alike(lines, closes + 1, ends, access.find_agent).column(lambda it: it.end)
        return starts, np.minimum(stops + 1, ends), access.read_agent
