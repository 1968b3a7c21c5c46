import pytest

from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.stages import stage_source
from tests.course.broken_servers import BROKEN
from tests.course.grading import checks, edited, graded, saved

# Importing the SDK is nearly all of each case's time, and a fifth of that is garbage collection.
QUICK_START = "import gc; gc.disable()\n"


def test_each_of_the_52_checks_has_a_broken_server():
    every = {f"{chapter.number}.{index + 1}" for chapter in CHAPTERS for index in range(len(chapter.checks))}
    assert [len(chapter.checks) for chapter in CHAPTERS] == [6, 6, 8, 8, 7, 7, 10]
    assert {number for caught, *_ in BROKEN.values() for number in caught.split()} == every


@pytest.mark.parametrize("fault", BROKEN)
def test_exactly_these_checks_catch_the_fault(fault, tmp_path):
    caught, *edits = BROKEN[fault]
    source = QUICK_START + edited(stage_source(7), *edits)
    result = graded(saved(tmp_path, source), int(caught[0]))
    assert result["ran"] == result["total"], result["problems"]
    failed = checks(result, "failed")
    assert list(failed) == caught.split(), failed
    assert not any("could not make sense" in check["evidence"] for check in failed.values())
