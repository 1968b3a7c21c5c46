"""An answer's reach is a promise: whatever follows those bytes, the answer is the same."""

from random import Random

import pytest

from notes_diag.records.formats import access, opening, severity, syslog
from notes_diag.records.formats.patterns import HEAD, SHAPE
from tests.formats.samples import LINES
from tests.formats.variations import varied
from tests.harness import THOROUGH

ENDINGS = [b"", b"x", b" ", b"0", b"  ", b": "]


def cases(line):
    """Each reader without its memory, and the part of the line that it reads."""
    shape = line[:HEAD].translate(SHAPE)
    found = opening._opening(shape)
    yield opening._opening, shape
    yield (lambda rest: severity._severity(rest, found.follows, len(line) % 2)), shape[found.end :]
    yield syslog._tag, shape
    yield access.find_method, shape.split(b'"', 1)[-1]


def cuts(random, shape, every):
    for size in range(0, min(len(shape), 120), 1 if every else 7):
        for ending in ENDINGS if every and THOROUGH else [random.choice(ENDINGS)]:
            yield shape[:size] + ending


def broken_promises(seed):
    random = Random(seed)
    for line in LINES:
        for read, shape in cases(varied(random, line, seed > 0)):
            whole = read(shape)
            for cut in cuts(random, shape, every=seed == 0):
                for one, answer, other in (cut, read(cut), shape), (shape, whole, cut):
                    agree = (one + b"\n")[: answer.reach] == (other + b"\n")[: answer.reach]
                    if agree and answer[1:] != read(other)[1:]:
                        yield one, other, answer


@pytest.mark.parametrize("seed", range(4))
def test_nothing_past_the_reach_changes_an_answer(seed):
    assert not list(broken_promises(seed))[:3]
