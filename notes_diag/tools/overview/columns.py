"""Find, from some lines of each log, where its records keep a duration and a request's or job's id."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import inf
from string import hexdigits

from notes_diag.query.columns import Captured, Column, Field
from notes_diag.query.quantities import DURATION, quantity
from notes_diag.query.subsets import Id
from notes_diag.sources.base import Details
from notes_diag.tools.field_names import is_duration, is_setting, words

_SECONDARY = r"upstream|^urt$|connect|header|db|sql|view|queue|wait|^time_ms"  # part of the time, or a stamp
# A duration in a sentence. As `text`, it makes the same field for the next call.
PHRASE = r"\b(?:took|in|after|elapsed):? (?P<lasted>[0-9.]+ ?(?:ms|us|s|seconds))\b"
SPOKEN = Captured("lasted", PHRASE, case_sensitive=False)
_PAIR = re.compile(r'(?<![\w.-])([A-Za-z][\w.-]{0,40}+)(?:=|": ?)"?([0-9][\w.µ]{0,20})')
_MOST_FIELDS = 12

# Names of ids, from the one that follows a request furthest. Any other name serves if it ends in `id`.
_ID_NAMES = (
    r"trace|correlation|\bcorr?\b|\bcid\b",
    r"req|\brid\b",
    r"job|task|txn|transaction|\brun\b|batch|workflow",
    r"order|upload|export|message|invoice|payment|shipment|booking|ticket|event",
    r"\b(?:uu)?id$",
)
_UNNAMED, _BRACKETED = 1.5, 5  # the ranks of an id that is known by its shape alone
_NO_ID = r"span|parent|user|session|tenant|account|client|customer|size|length|bytes|count|port\b"
# It has a digit, or is long with capitals inside. It is no part of a time or an address.
_TOKEN = rb"((?=[\w-]*\d|(?=[\w-]{9})[\w-]*[A-Z][\w-]?[A-Z])[\w-]{2,64})(?![\w-]|[.:]\d)"
_NAMED = re.compile(rb"""(?<![\w.-])([A-Za-z][\w.-]{1,30}+)(["']?[ :=#\[(]{1,3}["']?)(?=%s)""" % _TOKEN)
_PREFIXED = re.compile(rb"(?<![\w-])(([a-z]{2,8}[_-])(?=[\w-]*[0-9A-Z])[\w-]{6,64})(?![\w-])")
# Each regex with its rank, and with what a line must have for it, once all hexadecimal digits are 0.
_SHAPES = (
    (re.compile(rb"(?<![\w-])([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"), _UNNAMED, b"-0000-0000-"),
    (re.compile(rb"(?<![\w-])((?=[0-9]*[a-fA-F])[0-9a-fA-F]{10,32})(?![\w-])"), _UNNAMED + 0.1, b"0" * 10),
    (re.compile(rb"\[((?=[\w-]*\d)\w{6,40})[\],]"), _BRACKETED, b"["),
)
_HEXADECIMAL = bytes.maketrans(hexdigits.encode(), b"0" * len(hexdigits))
_MANY_LINES, _FEW_STATEMENTS = 60, 5
_MOST_ID_REGEXES = 8
_REMEMBERED_LINES = 2048  # an overview looks at its samples twice, the second time with more
_DIGITS = re.compile(rb"(?<![\w-])[A-Za-z_-]*+\d[\w-]*")


@lru_cache(maxsize=_REMEMBERED_LINES)
def _pairs(line: bytes) -> list[tuple[str, str]]:
    return _PAIR.findall(line.decode(errors="replace")) if b"=" in line or b'":' in line else []


def _duration_fields(sampled: Sequence[str], lines: Iterable[bytes]) -> list[str]:
    """Those whose name says so, and those whose value has a unit of time in one of the lines."""
    names = dict.fromkeys(filter(is_duration, sampled))
    for name, value in sorted({pair for line in lines for pair in _pairs(line)}):
        if (found := quantity(value)) and (found[1] == DURATION or is_duration(name)):
            # The text shows only the last part of a nested field's name.
            names[next((each for each in sampled if each.endswith(f".{name}")), name)] = None
    return [name for name in names if not is_setting(name)]


def duration_columns(samples: Iterable[Details], with_sentences: bool) -> list[Column]:
    """A record's duration is the first of these that it has."""
    names, has_sentences = Counter[str](), False
    for sample in samples:
        names.update(fields := _duration_fields(sample.fields, sample.lines))
        if with_sentences and not (fields or has_sentences):
            has_sentences = bool(re.search(PHRASE, b"\n".join(sample.lines).decode(errors="replace")))

    def place(name: str) -> tuple[bool, bool, int, str]:
        return name != "duration", bool(re.search(_SECONDARY, words(name))), -names[name], name

    columns: list[Column] = list(map(Field, sorted(names, key=place)[:_MOST_FIELDS]))
    return columns + [SPOKEN] * has_sentences


@lru_cache(maxsize=4096)
def _id_rank(name: str) -> float | None:
    """None for a name that says nothing, and infinite for one of something else."""
    spaced = words(name).replace("_", " ").strip()
    if re.search(_NO_ID, spaced) or is_duration(name):
        return inf
    return next((rank for rank, names in enumerate(_ID_NAMES) if re.search(names, spaced)), None)


@lru_cache(maxsize=1024)
def _named(label: bytes) -> bytes:
    return re.escape(label) + _TOKEN


@lru_cache(maxsize=_REMEMBERED_LINES)
def _slots(line: bytes) -> list[tuple[float, bytes, bytes]]:
    """Each place in the line that may hold an id: its rank, a regex for it, and its value."""
    slots, others = [], set()
    for name, joint, value in _NAMED.findall(line):
        if (rank := _id_rank(name.decode())) == inf:
            others.add(value)
        elif rank is not None:
            slots.append((rank, _named(name + joint), value))
    for value, prefix in _PREFIXED.findall(line):
        if value not in others and (rank := _id_rank(prefix.decode())) not in (None, inf):
            slots.append(((rank or 0) + 0.1, rb"(%s[\w-]{6,64})" % prefix, value))
    shape = line.translate(_HEXADECIMAL)
    for regex, rank, sign in _SHAPES:
        if sign in shape and (found := regex.search(line)) and found[1] not in others:
            slots.append((rank, regex.pattern, found[1]))
    return slots


def _id_regexes(lines: Sequence[bytes]) -> list[bytes]:
    """A slot holds ids if it has several values and stands in several statements. A pid has one value."""
    seen: dict[tuple[float, bytes], dict[bytes, bytes]] = defaultdict(dict)
    for line in lines:
        for rank, regex, value in _slots(line):
            seen[rank, regex][line] = value
    regexes, covered = [], set[bytes]()
    for (rank, regex), values in sorted(
        seen.items(), key=lambda each: (each[0][0], -len(each[1]), each[0][1])
    ):
        statements = set[bytes]()
        for line, value in values.items():
            if len(statements) <= _FEW_STATEMENTS:
                statements.add(_DIGITS.sub(b"", line.replace(value, b"")))
        distinct = len(set(values.values()))
        if distinct == len(values) >= _MANY_LINES and len(statements) > _FEW_STATEMENTS:
            covered.update(values)  # each line has an id of its own, so none leads to another
        elif distinct > 2 and len(statements) > 1 and len(values.keys() - covered) > 1:
            regexes.append((rank, regex))
            covered.update(values)
    return [
        regex for _, regex in sorted(regexes[:_MOST_ID_REGEXES])
    ]  # in an order that new lines do not change


def id_column(samples: Collection[Details]) -> Id | None:
    fields: dict[str, float] = {}
    for sample in samples:
        text = b"\n".join(sample.lines)
        for field in sample.fields:  # a document's fields are not in its message
            is_written = field.rpartition(".")[2].encode(errors="replace") in text
            if not is_written and words(field).endswith("id") and (rank := _id_rank(field)) in (0, 1, 2):
                fields[field] = rank or 0
    regexes = _id_regexes([line for sample in samples for line in sample.lines])
    return Id(regexes, map(Field, sorted(fields, key=fields.__getitem__))) if regexes or fields else None
