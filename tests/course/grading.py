import tempfile
from functools import cache
from pathlib import Path

from notes_diag.course import clock, report
from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.grader import grade
from notes_diag.course.language import load_text
from tests.fork_server import forked_python

PATIENT = 90  # seconds, for a busy machine
_text = cache(load_text)


def graded(server, *numbers, timeout=PATIENT):
    """The report on these chapters. It is worded in both languages, so no sentence can be missing.

    A path is started in the ordinary way. A source is forked, which is much quicker.
    """
    chapters = [CHAPTERS[number - 1] for number in numbers]
    if isinstance(server, Path):
        results = grade(server, chapters, timeout)
    else:
        with tempfile.TemporaryDirectory() as folder:
            results = grade(
                saved(Path(folder), server), chapters, timeout, [*forked_python(), clock.__file__]
            )
    list(report.lines(report.build(results, _text("ru")), _text("ru")))
    return report.build(results, _text("en"))


def checks(result, status):
    every = [check for chapter in result["chapters"] for check in chapter["checks"]]
    return {check["id"]: check for check in every if check["status"] == status}


def edited(source, *edits):
    """Apply old, new, old, new... Each old text must be there, so that an edit cannot quietly do nothing."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


def solution(style):
    return (Path(__file__).parent / "solutions" / f"{style}.py").read_text(encoding="utf-8")


def saved(folder, source):
    path = folder / "diag_server.py"
    path.write_text(source, encoding="utf-8")
    return path
