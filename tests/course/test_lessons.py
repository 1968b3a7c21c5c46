import os
import re
import tomllib

import pytest

from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.language import LANGUAGES, load_text
from notes_diag.course.stages import client_source, stage_source
from notes_diag.course.start import SHIPPED, lesson, start
from tests.course.learner import blocks_of, follow_chapter_8, sessions
from tests.harness import REPO


def placeholders(table):
    return {
        key: placeholders(value) if isinstance(value, dict) else set(re.findall(r"\{(\w+)\}", str(value)))
        for key, value in table.items()
    }


def test_both_languages_have_every_sentence():
    english = load_text("en")
    assert placeholders(load_text("ru")) == placeholders(english)
    assert list(english["checks"]) == [check.__name__ for chapter in CHAPTERS for check in chapter.checks]


def test_every_failure_has_a_sentence():
    source = "".join(path.read_text(encoding="utf-8") for path in REPO.glob("notes_diag/course/**/*.py"))
    named = re.findall(r'Failure\(\s*"(\w+)"', source) + re.findall(
        r'require\(.*?, "(\w+)"(?:\)\n|, \w+=)', source
    )
    assert len(set(named)) > 30 and set(named) <= set(load_text("en")["evidence"])


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("number", range(1, 9))
def test_a_lesson_promises_the_true_last_line_and_its_answer_quotes_the_stage(number, language):
    page = lesson(number, REPO, language)
    total = sum(len(chapter.checks) for chapter in CHAPTERS[:number])
    last_line = load_text(language)["total"].format(ran=total, total=total, passed=total)
    assert f"--chapter {number} diag_server.py\n{last_line}\n" in page.read_text(encoding="utf-8")

    answer = (REPO / "answers" / page.relative_to(REPO / "docs/course")).read_text(encoding="utf-8")
    blocks = [block for block in re.findall(r"```python\n(.*?)```", answer, re.S) if "client." not in block]
    assert blocks
    for piece in "\n\n".join(blocks).split("\n\n"):
        assert piece.strip("\n") in stage_source(number)


def test_chapter_8_has_the_same_commands_in_both_languages():
    assert sessions(REPO, "ru") == sessions(REPO, "en")


@pytest.mark.skipif(bool(os.environ.get("NOTES_DIAG_TEST_INSTALL")), reason="test_install.py does it")
def test_chapter_8_quotes_what_its_commands_print(tmp_path, quick_python):
    start(8, tmp_path)
    follow_chapter_8(tmp_path, quick_python.parent)


@pytest.mark.parametrize("language", LANGUAGES)
def test_lesson_1_shows_the_client_that_start_gives(language):
    assert client_source(0) in blocks_of(lesson(1, REPO, language), "python")


def test_the_wheel_carries_what_start_copies():
    build = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert {name: f"notes_diag/course/shipped/{name}" for name in SHIPPED}.items() <= included.items()


def test_links_work_in_a_learners_folder(tmp_path):
    start(1, tmp_path)
    pages = [*tmp_path.glob("docs/**/*.md"), *tmp_path.glob("answers/**/*.md")]
    assert len(pages) == 34
    for page in pages:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).is_file(), (page, target)
