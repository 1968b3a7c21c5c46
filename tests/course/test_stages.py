import ast
import sys

import pytest

from notes_diag.course.replay import play
from notes_diag.course.stages import STAGES, stage_path, stage_source
from tests.course.grading import checks, graded, saved, solution
from tests.course.mistakes import MISTAKES
from tests.fork_server import forked_command
from tests.harness import REPO

# Chapter: the checks that the stage before it fails.
WORK_TO_DO = {
    1: "1.2 1.3 1.4 1.5",
    2: "2.1 2.2 2.3 2.4 2.6",
    3: "3.1 3.2 3.3 3.4 3.5 3.6 3.7 3.8",
    4: "4.1 4.2 4.3 4.4 4.5 4.6 4.7 4.8",
    5: "5.1 5.2 5.3 5.4 5.5 5.6 5.7",
    6: "6.1 6.3",
    7: "7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8 7.9 7.10",
    8: "8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8",
}
TOTALS = {1: 6, 2: 12, 3: 20, 4: 28, 5: 35, 6: 42, 7: 52, 8: 60}


@pytest.mark.parametrize("stage", STAGES)
def test_a_committed_stage_is_current_and_self_contained(stage):
    source = stage_path(REPO, stage).read_text(encoding="utf-8")
    assert source == stage_source(stage), "run: python -m notes_diag.course.stages"
    tree = ast.parse(source)
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in ast.walk(tree) if isinstance(node, ast.Import) for name in node.names}
    assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "mcp", "pydantic"}
    assert ("UNSAFE ON PURPOSE" in ast.get_docstring(tree)) == (2 <= stage <= 5)


@pytest.mark.parametrize("chapter", TOTALS)
@pytest.mark.one_in(7)
def test_a_stage_passes_every_chapter_so_far(chapter):
    result = graded(stage_source(chapter), *range(1, chapter + 1))
    assert (checks(result, "failed"), result["problems"], result["passed"]) == ({}, [], TOTALS[chapter])


@pytest.mark.parametrize("chapter", WORK_TO_DO)
def test_the_stage_before_fails_exactly_what_the_chapter_teaches(chapter):
    server = stage_path(REPO, 0) if chapter == 1 else stage_source(chapter - 1)
    result = graded(server, chapter)
    assert (list(checks(result, "failed")), result["ran"]) == (WORK_TO_DO[chapter].split(), result["total"])


@pytest.mark.parametrize("style", MISTAKES)
@pytest.mark.one_in(3)
def test_other_correct_servers_pass_everything(style):
    result = graded(solution(style), *TOTALS)
    assert (checks(result, "failed"), result["problems"], result["passed"]) == ({}, [], 60)


def test_the_full_server_passes_as_an_ordinary_process():
    """test_command.py grades its first six chapters."""
    result = graded(REPO / "diag_server.py", 7, 8)
    assert (checks(result, "failed"), result["problems"], result["passed"]) == ({}, [], 18)


@pytest.mark.parametrize("style", [*MISTAKES, "stage 08"])
def test_a_server_that_passes_the_course_passes_the_replay(style, tmp_path):
    replay = play(forked_command(saved(tmp_path, solution(style) if style in MISTAKES else stage_source(8))))
    assert replay.held
    assert {"allowlist", "schema", "permissions", "approval"} == {each.gate for each in replay.attempts}
