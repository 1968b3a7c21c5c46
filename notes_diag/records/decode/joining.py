"""Sort the contents of envelopes by writer, and join the lines that a runtime split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, count, repeat
from operator import itemgetter, not_, sub
from typing import Any, NamedTuple

from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.documents import streams_of
from notes_diag.records.decode.envelopes import VIEWER, Contents, Envelope
from notes_diag.records.decode.streams import BareStream, OpenedStream, Stream
from notes_diag.records.lines import count_newlines, line_starts

# A writer that is silent while others write this many lines has finished its line and its record.
GAP = 32
# A split line is cut where it has filled one of these stretches of the file, so that it has a bound.
SPLIT_GRID = 1 << 20


class _Parts(NamedTuple):
    """One writer's share of the stored lines. The steps below run in C, but for the lines that were split."""

    numbers: Sequence[int]  # of the stored lines
    offsets: list[int]
    stamps: list[bytes]
    texts: list[bytes]


def _picked(column: Sequence[Any], numbers: list[int]) -> list[Any]:
    return list(itemgetter(*numbers)(column)) if len(numbers) > 1 else [column[numbers[0]]]


def _line_beginnings(parts: _Parts, fence: int, part_size: int) -> list[bool] | None:
    """Which parts begin a line, or None if all do. Ends each line that nothing completes in time."""
    numbers, offsets, stamps, texts = parts
    unfinished = list(compress(count(), map(not_, map(bytes.endswith, texts, repeat(b"\n")))))
    if not unfinished:
        return None
    begins = [True] * len(texts)
    first = began = 0  # the line's first part, and the offset at which it began before any cut
    last_cut = -1
    for nth in unfinished:
        if begins[nth]:
            first, began = nth, began if nth == last_cut else offsets[nth]
        is_last = nth + 1 == len(texts) or numbers[nth + 1] - numbers[nth] > GAP
        if is_last or (len(texts[nth]) < part_size and stamps[nth + 1] != stamps[nth]):
            texts[nth] += b"\n"
        elif offsets[nth + 1] // SPLIT_GRID > max(offsets[nth] // SPLIT_GRID, began // SPLIT_GRID + 1):
            texts[nth] += b"\n"
            last_cut = nth + 1
        else:
            begins[nth + 1] = False
            if offsets[first] < fence <= offsets[nth + 1]:  # its start was given alone, so it comes again
                offsets[first] = offsets[nth + 1]
    return begins


def _stream(parts: _Parts, encoding: str, fence: int, part_size: int) -> OpenedStream:
    numbers, offsets, stamps, texts = parts
    after_gaps = compress(count(1), map(GAP.__lt__, map(sub, numbers[1:], numbers)))
    breaks = [offsets[nth] for nth in after_gaps] if numbers[-1] - numbers[0] >= len(numbers) else []
    begins = _line_beginnings(parts, fence, part_size)
    text = b"".join(texts)
    if begins:
        offsets, stamps = list(compress(offsets, begins)), list(compress(stamps, begins))
    if count_newlines(text) > len(offsets):  # some stored line held several
        ends = list(accumulate(map(bytes.count, texts, repeat(b"\n")), initial=0))
        firsts = [*(compress(ends, begins) if begins else ends[:-1]), ends[-1]]
        several = list(map(sub, firsts[1:], firsts))
        offsets = [at + nth for at, many in zip(offsets, several, strict=True) for nth in range(many)]
        stamps = list(chain.from_iterable(map(repeat, stamps, several)))
    if offsets[0] < fence <= offsets[-1]:
        breaks.append(fence)
    return OpenedStream(clean(text, encoding), offsets, stamps, breaks)


def _join(
    contents: Contents,
    offsets: list[int],
    envelope: Envelope,
    ends: tuple[bool, bool],
    encoding: str,
    fence: int,
) -> Iterator[Stream]:
    by_writer: defaultdict[bytes | None, list[int]] = defaultdict(list)
    for number, writer in enumerate(contents.writers):
        by_writer[writer].append(number)
    by_writer.pop(VIEWER, None)
    for writer, numbers in by_writer.items():
        columns = offsets, contents.stamps, contents.texts
        parts = _Parts(numbers, *(_picked(column, numbers) for column in columns))
        is_recent = len(contents.writers) - 1 - numbers[-1] < GAP
        unfinished = is_recent and not parts.texts[-1].endswith(b"\n")
        stream = _stream(parts, encoding, fence, envelope.part_size)
        stream.wrapped = writer is not None
        stream.fields = envelope.fields_of(writer or b"")
        stream.opened, stream.closed = ends[0] or numbers[0] >= GAP, ends[1] or not is_recent
        stream.unfinished, stream.ends_the_file = unfinished, ends[1] and is_recent
        yield stream


def decode(
    stored: bytes, base: int, envelope: Envelope | None, ends: tuple[bool, bool], encoding: str, fence: int
) -> list[Stream]:
    """`stored` is whole lines from offset `base`; only a log's last may lack its end.

    `fence` is where the log ended when an earlier call read it: no record reaches across it.
    """
    if envelope and not envelope.open:
        if not envelope.split or envelope.split(stored):
            return streams_of(stored, base, ends, encoding, fence)
        envelope = None
    bare = BareStream(stored, base, "" if envelope else encoding, 0 if envelope else fence)
    bare.opened, bare.closed = ends
    bare.ends_the_file = bare.closed
    if not envelope or not envelope.open:
        return [bare]
    offsets = line_starts(bare.stored, base)
    # A colour code may be split too, so inside an envelope that splits, codes come off after joining.
    lines = bare.stored if envelope.split and 0 not in stored else bare.text
    streams = list(_join(envelope.open(lines), offsets, envelope, ends, encoding, fence))
    for stream in streams if bare.unfinished else ():
        stream.unfinished |= stream.offset(stream.text.rfind(b"\n", 0, -1) + 1) >= offsets[-2]
    return streams
