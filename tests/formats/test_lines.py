from datetime import datetime, timedelta
from random import Random

import pytest

from notes_diag.records.formats import LEVELS, level_of, read_fields, read_header, starts_record
from notes_diag.records.formats.patterns import SHAPE
from notes_diag.records.neighbours import MAY_BE_TIMED
from tests.formats.samples import CLOCK, CONTINUATIONS, FIELDS, HEADS, LINES
from tests.formats.variations import varied


@pytest.mark.parametrize(("text", "time", "level"), [head[:3] for head in HEADS], ids=range(len(HEADS)))
def test_a_header_is_read(text, time, level):
    line = text.encode()
    header = read_header(line, CLOCK)
    found = header.time and datetime(1970, 1, 1) + timedelta(microseconds=header.time)
    expected = (True, time and datetime.fromisoformat(time), level)
    assert (starts_record(line), found, LEVELS[header.level]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_search_for_timed_lines_passes_over_none(seed):
    random = Random(seed)
    lines = [varied(random, line) for line in LINES for _ in range(10)] if seed else LINES
    timed = [line for line in lines if read_header(line, CLOCK).time is not None]
    assert len(timed) > 200
    assert not [line for line in timed if not MAY_BE_TIMED.compiled.search(line.translate(SHAPE))]


@pytest.mark.parametrize("text", CONTINUATIONS)
def test_a_continuation_starts_no_record(text):
    assert not starts_record(text.encode())


@pytest.mark.parametrize(("text", "fields"), FIELDS, ids=range(len(FIELDS)))
def test_fields_are_read(text, fields):
    assert read_fields(text.encode()) == fields


def test_levels_have_many_spellings():
    words = ["FINEST", "debug2", "Notice", "WARN", "Severe", "emerg", "errors", "", "5"]
    assert [level_of(word) for word in words] == [1, 2, 3, 4, 5, 6, 0, 0, 0]
