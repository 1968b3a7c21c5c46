"""`columns` must give exactly what `formats` gives for each line."""

import json
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.evaluate.columns import NO_TIME, Columns, Lines
from notes_diag.records.formats import Clock, read_fields
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.patterns import template
from tests.formats.samples import CLOCK, LINES
from tests.formats.variations import varied

NAMES = [
    "status",
    "level",
    "host",
    "pid",
    "client",
    "path",
    "user_agent",
    "bytes",
    "a.b",
    "id",
    "route",
    "duration",
    "method",
    'a"b',
]
PLAIN = Dialect(CLOCK)


def assert_same(lines, dialect=PLAIN, names=NAMES):
    columns = Columns(Lines.of(lines), dialect)
    headers, fields = list(map(dialect.header, lines)), list(map(dialect.fields, lines))
    templates, codes = columns.templates(np.arange(len(lines)))
    pairs = {
        "heads": (columns.heads().tolist(), list(map(dialect.starts_record, lines))),
        "assumed": (columns.assumed().tolist(), [h.assumed for h in headers]),
        "templates": ([templates[code] for code in codes], [template(line, dialect) for line in lines]),
        "times": (columns.times().tolist(), [NO_TIME if h.time is None else h.time for h in headers]),
        "levels": (columns.levels().tolist(), [h.level for h in headers]),
    }
    for name in names:
        values, index = columns.field(name)
        expected = [each.get(name) for each in fields]
        pairs[name] = ([values[at] if at >= 0 else None for at in index], expected)
    for what, (found, expected) in pairs.items():
        wrong = [row for row in zip(lines, found, expected, strict=True) if row[1] != row[2]]
        assert not wrong[:1], what


def check_variations(seed):
    random = Random(seed)
    kinds = random.sample(LINES, random.choice([1, 1, 2, 5]))
    kinds += [varied(random, random.choice(kinds)) for _ in range(random.choice([0, 3, 30]))]
    share = random.choice([0, 0.05, 0.7])
    lines = [varied(random, random.choice(kinds), random.random() < share) for _ in range(150)]
    keys = sorted({key for line in kinds for key in read_fields(line)})
    assert_same(lines, names=random.sample(NAMES, 3) + random.sample(keys, min(3, len(keys))))


def test_every_sample_in_one_block():
    assert_same(LINES * 3)


def test_a_block_of_each_sample():
    random = Random(0)
    for line in LINES:
        assert_same([varied(random, line, False) for _ in range(40)], names=read_fields(line))


@pytest.mark.parametrize("batch", range(4))
def test_variations_of_the_samples(batch):
    for seed in range(30 * batch, 30 * batch + 30):
        check_variations(seed)


def random_object(random, depth=0):
    def value():
        simple = [random.randrange(600), 1.5, None, "x", 'a"}', "b\\", "я{", '{"a":5}', "level=warn a=7"]
        nested = depth < 3 and random.random() < 0.3
        return random_object(random, depth + 1) if nested else random.choice([*simple, [{"a": 1}], 40])

    return {
        key: value() for key in random.sample(["a", "b", "a.b", "я", "status", "level", "msg", "name"], 3)
    }


def check_objects(seed):
    random = Random(seed)
    style = {
        "separators": random.choice([(",", ":"), (", ", ": "), (" , ", " : ")]),
        "ensure_ascii": seed % 2,
    }
    lines = [json.dumps(random_object(random), **style).encode() for _ in range(60)]
    for line in lines:  # a broken object is read by other code, which must agree where both can read
        assert read_fields(line + b",") == read_fields(line)
    lines = [varied(random, random.choice([b"", b"INFO x "]) + line, random.random() < 0.3) for line in lines]
    assert_same(lines, names=["a", "a.b", "a.b.a", "b.я", "status"])


def test_nested_and_broken_objects():
    for seed in range(18):
        check_objects(seed)


@pytest.mark.parametrize("lines", [[], [b""], [b""] * 50, [b'"'], [b"{}"], [b"id="], [b"x" * 100_000] * 30])
def test_blocks_with_little_in_them(lines):
    assert_same(lines)


@pytest.mark.parametrize(("zone", "day"), [("Europe/Berlin", "03-31"), ("Australia/Lord_Howe", "10-06")])
def test_a_day_on_which_the_clocks_change(zone, day):
    lines = [f"2024-{day} {minute // 60:02}:{minute % 60:02}:60 INFO x".encode() for minute in range(300)]
    assert_same(lines + [line.replace(b":60", b":07") for line in lines], Dialect(Clock(ZoneInfo(zone), 0)))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab\0", max_size=12).map(str.encode)), st.text("ab\0\n", max_size=5).map(str.encode))
def test_holding(lines, needle):
    assert Lines.of(lines * 3).holding(needle).tolist() == [needle in line for line in lines * 3]
