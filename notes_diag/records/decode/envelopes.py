"""What container runtimes and log viewers wrap a program's lines in. A new kind is one more row."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from itertools import compress, count, repeat
from operator import attrgetter, is_
from typing import Any, NamedTuple

import stringzilla as sz

from notes_diag.records.decode.documents import begins_with_batch, has_streamed_batch
from notes_diag.records.decode.splits import cri_splits, docker_splits
from notes_diag.records.formats import level_of
from notes_diag.records.formats.titles import below_titles
from notes_diag.records.lines import count_newlines, ends_lines_in_cr

_TIME = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)"
_NANO_TIME = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d)"
_NAME = rb"[a-z0-9][a-z0-9.-]*"
# Kubernetes ends a pod's name with five random letters, or in a StatefulSet with a number.
_RANDOM_POD = rb"[a-z][a-z0-9.-]*-[bcdfghjklmnpqrstvwxz2-9]{5} "
_POD = rb"(?:%s|[a-z][a-z0-9.-]*-\d{1,3} )" % _RANDOM_POD
# How a program's own line may begin, and the rest of a sentence would not.
_OWN_BEGINNING = rb'\s|\{"|\[?\d{4}[-/]\d\d[-/]\d\d[ T]|\[\d\d/|[\d.]{7,15} - |time=|[A-Z]{4,8}:|Traceback '
_STREAM = rb"(?P<stream>.*)"
_SAMPLED_LINES = 20
DOCKER_PART = 1 << 14  # Docker splits a line into parts of this size
# What stern and Compose say themselves about whose lines follow. It is no record of any program.
_VIEWERS_LINE = (
    rb"[+-] [a-z0-9. -]+ \xe2\x80\xba \S+$|Attaching to "
    rb"| (?:Container|Network|Volume) \S+ +(?:Creat|Start|Run)\w+$"
)
VIEWER = b"\n"  # the writer of those lines


class Contents(NamedTuple):
    """Each has an item for each stored line."""

    writers: Sequence[bytes | None]  # what tells the line's writer apart; None if it has no envelope
    stamps: Sequence[bytes]
    texts: Sequence[bytes]  # each with a line end, unless more of the line follows


class Envelope(NamedTuple):
    name: str
    sign: bytes  # a regex for how a line in it begins
    writer: bytes  # a regex for a writer, whose named groups are fields
    open: Callable[[bytes], Contents] | None  # given whole lines. None for batches: see documents.py
    split: Callable[[bytes], Iterable[bytes]] | None = None  # see splits.py
    fits: Callable[[list[bytes]], bool] = bool  # a second look at the lines that have the sign
    verbatim: bool = True  # whether what is in a decoded line is in the stored one too, escapes apart
    # A shorter part that is followed by one of another time was the end of a run, which had no line end.
    part_size: int = 0

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(re.compile(self.writer).groupindex)

    def fields_of(self, writer: bytes) -> dict[str, str]:
        found = re.match(self.writer, writer)
        named = found.groupdict().items() if found else ()
        return {name: value.decode(errors="replace") for name, value in named if value}


@cache
def _docker_decoder() -> Any:
    import msgspec

    members: list[Any] = [("log", str), ("stream", str, ""), ("time", str, "")]
    return msgspec.json.Decoder(msgspec.defstruct("Entry", members, gc=False))


def _open_docker(stored: bytes) -> Contents:
    decoder = _docker_decoder()
    with suppress(ValueError):
        entries = decoder.decode_lines(stored)
        if len(entries) == sz.count(stored, b"}\n{") + 1 == count_newlines(stored):
            members = map(attrgetter, ("stream", "time", "log"))
            return Contents(*(list(map(str.encode, map(member, entries))) for member in members))

    def opened(line: bytes) -> tuple[bytes | None, bytes, bytes]:
        try:
            entry = decoder.decode(line)
        except ValueError:
            return None, b"", line
        return entry.stream.encode(), entry.time.encode(), entry.log.encode()

    return Contents(*zip(*map(opened, BytesIO(stored)), strict=True))


def _columns(prefix: bytes, stored: bytes) -> list[list[Any]]:
    """For each group of the prefix, and for the rest of the line, its text in each line."""
    pattern = re.compile(rb"(?:%s|)(.*+\n)" % prefix)
    cells = pattern.split(stored)  # one flat list, which is made much sooner than a tuple for each line
    return [cells[group :: pattern.groups + 1] for group in range(1, pattern.groups + 1)]


def _open_cri(stored: bytes) -> Contents:
    stamps, streams, is_part, texts = _columns(
        rb"([0-9][-0-9T:.Z+]{19,34}+) (stdout|stderr) (?:F|(P))[^ \n]*+ ?", stored
    )
    for number in compress(count(), is_part):
        texts[number] = texts[number][:-1]
    return Contents(streams, stamps if all(stamps) else [stamp or b"" for stamp in stamps], texts)


def _prefixed(name: str, writer: bytes, fits: Callable[[list[bytes]], bool] = bool) -> Envelope:
    """A prefix that names the writer, and may be followed by the time."""

    def open_lines(stored: bytes) -> Contents:
        unnamed = re.sub(rb"\?P<\w+>", b"?:", writer)
        writers, stamps, texts = _columns(rb"(%s)(?:(%s)(?: |(?=\n)))?" % (unnamed, _NANO_TIME), stored)
        for number in compress(count(), map(is_, writers, repeat(None))):
            writers[number] = VIEWER if re.match(_VIEWERS_LINE, texts[number]) else None
        return Contents(writers, [stamp or b"" for stamp in stamps], texts)

    return Envelope(name, writer, writer, open_lines, fits=fits)


def _ends_lines(lines: list[bytes]) -> bool:
    """A log shipper writes the same members as Docker, but may have taken the line ends off."""
    return any(b'\\n",' in line or len(line) > 2000 for line in lines)


def _has_no_level_first(lines: list[bytes]) -> bool:
    return not any(level_of(line.split()[0].decode()) for line in lines)


def _names_pods(lines: list[bytes]) -> bool:
    """`worker-1 started a job` has the shape too."""
    evidence = re.compile(rb"(?:\S+ )?(?:%s|%s\S+ (?:%s))" % (_RANDOM_POD, _POD, _OWN_BEGINNING))
    return any(map(evidence.match, lines))


def _wraps_lines(lines: list[bytes]) -> bool:
    """A program may write nanoseconds itself, but not before a trace, an object or a second header."""
    return any(re.match(rb"\S+ (?:$|%s)" % _OWN_BEGINNING, line) for line in lines)


def _docker(second_key: bytes) -> Envelope:
    """A line with further members is a log shipper's, and is left whole so that they are not lost."""
    after_text = rb'", ?"%s":' % second_key
    rest = rb' ?"[^"]*"(?:, ?"attrs": ?\{[^{}]*\}|, ?"time": ?"[^"]*")* ?\} *$'
    sign = rb'\{ ?"log": ?"(?:(?:[^"\\]|\\.)*%s%s|(?:[^"\\]|\\.){2000})' % (after_text, rest)
    split = partial(docker_splits, b'"%s":' % second_key)
    return Envelope("docker", sign, _STREAM, _open_docker, split, _ends_lines, part_size=DOCKER_PART)


ENVELOPES = (
    _docker(b"stream"),
    _docker(b"time"),  # old versions may name no stream
    Envelope("cri", _TIME + rb" std(?:out|err) [FP]\b", _STREAM, _open_cri, cri_splits),
    _prefixed("kubectl", rb"\[pod/(?P<pod>[^]/\s]+)/(?P<container>[^]/\s]+)\] ?"),
    _prefixed("compose", rb"(?P<container>[a-z][\w.@-]*) +\| ?", _has_no_level_first),
    _prefixed(  # any name with a hyphen may be a pod's
        "stern",
        rb"(?:(?!%s)(?P<namespace>%s) (?=%s))?" % (_POD, _NAME, _POD)
        + rb"(?P<pod>[a-z][a-z0-9.]*-[a-z0-9.-]+) (?P<container>[a-z][a-z0-9-]*)(?: |(?=\n))",
        _names_pods,
    ),
    _prefixed("timestamps", rb"(?=%s\s)" % _NANO_TIME, _wraps_lines),
)
BATCHES = Envelope("batches", b"", b"", None, verbatim=False)
# journalctl writes a message that is not printable as a list of its bytes. Its other lines stay as they are.
_JOURNAL = Envelope("journal", b"", b"", None, lambda stored: [b""] * sz.contains(stored, b'"MESSAGE":['))


def detect(sample: bytes) -> Envelope | None:
    """From a file's first clean lines. Most must agree, so that one forged line changes nothing."""
    lines = below_titles(sample)[1].split(b"\n", 5 * _SAMPLED_LINES)[: 5 * _SAMPLED_LINES]
    viewers = (b"+ ", b"- ", b"Attaching to ", b" Container ", b" Network ", b" Volume ")
    lines = [line for line in lines if line and not line.startswith(viewers)][:_SAMPLED_LINES]
    for envelope in ENVELOPES if any(map(_any_sign().match, lines[:: len(lines) // 3 or 1])) else ():
        wrapped = list(filter(re.compile(envelope.sign).match, lines))
        if 2 * len(wrapped) > len(lines) - bool(envelope.split) and envelope.fits(wrapped):
            return envelope
    return _of_batches(sample)


def _of_batches(sample: bytes) -> Envelope | None:
    _, sample = below_titles(sample)
    if sample.startswith(b"{") and (at := sample.find(b'"__REALTIME_TIMESTAMP"', 0, 4096)) > 0:
        return _JOURNAL if sample.startswith(b':"', at + 22) else BATCHES
    return BATCHES if has_streamed_batch(sample) or begins_with_batch(sample) else None


def may_hide_text(stored: bytes) -> bool:
    """Whether a whole file may store a text, or its line ends, in another form."""
    if sz.contains(stored, b'"log":') or ends_lines_in_cr(stored):
        return True
    return b" std" in stored[:1024] or bool(_of_batches(stored))


@cache
def _any_sign() -> re.Pattern[bytes]:
    """Rules most logs out without compiling every row."""
    return re.compile(rb'\{ ?"log"|\S{20,36} std|\S{19}\.\d{9}|\[pod/|[a-z][\w.@-]* +[|a-z]')
