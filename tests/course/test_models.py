"""The comparison with the lessons' models: what it tells a learner, and that it is fair on any seed."""

from zlib import crc32

import pytest

from bench.mutants import PASSED, every_mutant, labels, verdict
from notes_diag.course import samples
from notes_diag.course.stages import stage_source
from tests.course.grading import PATIENT, checks, edited, graded, solution


def test_a_sample_of_the_mutants_that_break_a_lesson_fail():
    """Chosen by name, so that an edit of a stage leaves most of the sample as it was."""
    every = every_mutant()
    sample = sorted(every.keys() - labels().keys(), key=lambda name: crc32(name.encode()))[:5]
    assert [name for name in sample if verdict(*every[name], timeout=PATIENT) == PASSED] == []


def test_a_difference_is_shown_on_the_one_line_that_causes_it():
    source = edited(stage_source(1), '"text": line}', '"text": line.rstrip()}')
    check = checks(graded(source, 1), "failed")["1.3"]
    assert check["evidence"].startswith("log_tail(lines=1): matches[0].text should be")
    assert "(lines: 1)" in check["detail"] and check["detail"].endswith(r"write lock \t \n']")


@pytest.mark.parametrize(("most", "failed"), [(999, ["3.8"]), (1001, ["3.8"]), (500, [])])
def test_a_bound_may_be_lower_than_the_lessons_but_not_off_by_one(most, failed):
    source = edited(stage_source(3), "le=1000", f"le={most}")
    assert list(checks(graded(source, 3), "failed")) == failed


def test_a_plans_failure_says_what_happened_before():
    source = edited(stage_source(7), "    PLANS[plan_id] =", "    PLANS.clear()\n    PLANS[plan_id] =")
    assert "another plan was made" in checks(graded(source, 7), "failed")["7.8"]["detail"]


def test_a_correct_server_passes_on_another_seed(monkeypatch):
    monkeypatch.setattr(samples, "SEED", 1)
    assert checks(graded(solution("typed_dicts"), 1, 3, 4, 5), "failed") == {}
