"""Where JSON documents stand among a file's lines, and the streams of a file that has batches in them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise

import stringzilla as sz

from notes_diag.records.decode.batches import NoBatch, records_of
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.streams import BareStream, OpenedStream, Stream
from notes_diag.records.formats.exports import PLAIN_LIST
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.patterns import Pattern

# No document goes on past this line end: what follows is not indented, and nothing is left open before it.
BOUNDARY = Pattern(r"\n(?=[^\s\]},])(?<![,:\[{]\n)(?<![,:\[{]\r\n)")
OPENING = Pattern(r'\{\s*"|\[\s*[\[{]')
_MAY_HOLD_RECORDS = Pattern(r"\[\s*(?:[\[{]|\d++\s*,)|[:}]\s*\{")
_STREAMED = Pattern(
    r'(?m)^\{\s*"(?:resourceLogs|[Rr]ecords)"\s*:\s*\['
)  # which programs write one after another
_SAMPLED = 3


def _documents(text: bytes) -> Iterator[tuple[int, int]]:
    edges = chain([0], (found.end() for found in BOUNDARY.compiled.finditer(text)), [len(text)])
    return ((start, end) for start, end in pairwise(edges) if OPENING.match(text, start))


def _records(text: bytes, start: int, end: int, ends_the_file: bool) -> list[tuple[int, bytes]]:
    with suppress(NoBatch):
        if _MAY_HOLD_RECORDS.compiled.search(text, start, end):
            return [
                (start + at, line)
                for at, line in records_of(text[start:end], ends_the_file and end == len(text))
            ]
    return []


def has_streamed_batch(text: bytes) -> bool:
    return 0x7B in text and sz.find(text, b'ecords"') >= 0 and bool(_STREAMED.compiled.search(text))


def begins_with_batch(head: bytes) -> bool:
    """A pretty-printed list of plain records is none: framing divides that, however long it is."""
    has_records = 0x7B in head or sz.contains(head, b"[[")
    if not has_records or (read_opening(head[:256]).form and not sz.contains(head, b"\n[{")):
        return False
    for start, end in islice(_documents(head), _SAMPLED):
        for at, record in _records(head, start, end, True)[:1]:
            is_as_written = b"".join(head[at : at + 400].split())[:24] == b"".join(record.split())[:24]
            return not (is_as_written and PLAIN_LIST.match(head, start))
    return False


def batch_stream(records: list[tuple[int, bytes]], encoding: str) -> OpenedStream:
    text = clean(b"\n".join([*(line for _, line in records), b""]), encoding)
    stream = OpenedStream(text, [offset for offset, _ in records], [b""] * len(records), [])
    stream.opened, stream.closed, stream.is_in_order = True, True, False
    return stream


def streams_of(stored: bytes, base: int, ends: tuple[bool, bool], encoding: str, fence: int) -> list[Stream]:
    """One of all the batches' records, and one for each stretch of other lines."""
    records, edges, streams = [], [0], list[Stream]()
    for start, end in _documents(stored):
        if found := _records(stored, start, end, ends[1]):
            records += [(base + at, line) for at, line in found]
            edges += start, end
    for start, end in zip(edges[::2], [*edges[1::2], len(stored)], strict=True):
        if start < end:
            streams.append(bare := BareStream(stored[start:end], base + start, encoding, fence))
            bare.opened, bare.closed = ends[0] or start > 0, ends[1] or end < len(stored)
            bare.ends_the_file = ends[1] and end == len(stored)
    return [*streams, batch_stream(records, encoding)] if records else streams
