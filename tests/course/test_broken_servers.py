import sys

import pytest

from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.stages import stage_source
from tests.course.broken_servers import BROKEN
from tests.course.grading import checks, edited, graded, saved, solution
from tests.course.mistakes import MISTAKES

EVERY_MISTAKE = [
    pytest.param(style, row, id=name) for style in MISTAKES for name, row in MISTAKES[style].items()
]


def first_failure(server, caught):
    result = graded(server, int(caught[0]))
    assert result["ran"] == result["total"], result["problems"]
    failed = checks(result, "failed")
    assert list(failed) == caught.split(), failed
    assert not any("could not make sense" in check["evidence"] for check in failed.values())
    return next(iter(failed.values()))


def test_each_of_the_60_checks_has_a_broken_server():
    every = {f"{chapter.number}.{index + 1}" for chapter in CHAPTERS for index in range(len(chapter.checks))}
    rows = [row for table in (BROKEN, *MISTAKES.values()) for row in table.values()]
    assert [len(chapter.checks) for chapter in CHAPTERS] == [6, 6, 8, 8, 7, 7, 10, 8]
    assert {number for caught, *_ in rows for number in caught.split()} == every


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.one_in(4)
def test_exactly_these_checks_catch_the_fault(fault, tmp_path):
    caught, *edits = BROKEN[fault]
    source = edited(stage_source(7), *edits)
    of_the_process = caught in ("1.5", "1.6")
    first_failure(saved(tmp_path, source) if of_the_process else source, caught)


@pytest.mark.parametrize(("style", "mistake"), EVERY_MISTAKE)
@pytest.mark.one_in(5)
def test_a_learners_mistake_is_caught_and_named(style, mistake):
    caught, evidence, *edits = mistake
    if evidence == "socket.md" and sys.platform != "linux":
        pytest.skip("only Linux lets the grader make a socket's file")
    check = first_failure(edited(solution(style), *edits), caught)
    assert evidence in check["evidence"] + check["detail"]
