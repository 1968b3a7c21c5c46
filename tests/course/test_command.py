import json
import os
import signal
import subprocess
import sys
import time

import pytest

from notes_diag.course.lab import make_lab
from notes_diag.course.language import from_locale
from notes_diag.course.stages import stage_path, stage_source
from notes_diag.course.start import start
from tests.course.grading import PATIENT, saved
from tests.course.processes import is_gone
from tests.harness import REPO

NO_LOCALE = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}
CHECK = [sys.executable, REPO / "check.py", "--timeout", str(PATIENT)]


def run(*command, cwd=None, **env):
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=NO_LOCALE | env)


def test_chapter_6_on_stage_05_reads_as_the_lesson_says(quick_python):
    done = run(quick_python, *CHECK[1:], "--chapter", "6", "--only", stage_path(REPO, 5))
    lines = done.stdout.splitlines()
    assert [line for line in lines if "✗" in line] == [
        "  ✗ инструкции сервера и описания инструментов не содержат текста из учебных файлов",
        "  ✗ текст журнала только в matches, а поле notice помечает его как данные"
        " — {'summary': 'Найдено строк: 1. Последняя: …",
    ]
    assert "  ✓ текстовая часть ответа — тот же JSON" in lines
    assert (lines[-1], done.returncode) == ("Итог: выполнено 7 из 7 проверок, пройдено 5.", 1)


def test_the_full_server_passes_six_chapters(quick_python):
    done = run(quick_python, *CHECK[1:], "--chapter", "6", cwd=REPO)
    assert done.stdout.endswith("Итог: выполнено 42 из 42 проверок, пройдено 42.\n"), done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("environment", "language"),
    [
        ({}, "ru"),
        ({"LANG": "C.UTF-8"}, "ru"),
        ({"LC_ALL": "POSIX", "LANG": "en_US.UTF-8"}, "ru"),
        ({"LC_ALL": "", "LC_MESSAGES": "ru_UA.UTF-8", "LANG": "en_GB"}, "ru"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
    ],
)
def test_the_locale_chooses_the_language(environment, language):
    assert from_locale(environment) == language


def test_the_report_is_utf_8_whatever_the_locale(tmp_path):
    done = run(*CHECK, cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (1, "") and "выполнено 0 из 60" in done.stdout


@pytest.mark.parametrize(
    "arguments", ["--only", "--chapter 9", "--start 0 x", "--start x 1", "--timeout nan"]
)
def test_usage_errors(arguments, tmp_path):
    done = run(*CHECK, *arguments.split(), cwd=tmp_path)
    assert done.returncode == 2 and "error:" in done.stderr and not list(tmp_path.iterdir())


def test_start_makes_a_folder_that_works_by_itself(tmp_path):
    folder = tmp_path / "моя папка"
    started = run(*CHECK, "--start", "2", folder)
    assert started.returncode == 0 and "docs/course/ru/02-protocol.md" in started.stdout
    assert (folder / "diag_server.py").read_text(encoding="utf-8") == stage_source(1)
    # -S: the launcher finds the course even where it is not installed.
    assert run(sys.executable, "-S", "make_lab.py", cwd=folder).stdout == f"The lab is in {folder / 'lab'}\n"
    done = run(sys.executable, "check.py", *CHECK[2:], "--chapter", "1", cwd=folder, LANG="en_US.UTF-8")
    assert (done.stdout.splitlines()[-1], done.returncode) == ("Total: ran 6 of 6 checks, passed 6.", 0)


@pytest.mark.parametrize("chapter", [3, 8])
def test_start_gives_the_client_that_the_lesson_adds_to(chapter, tmp_path, quick_python):
    start(chapter, tmp_path)
    assert "'line': 1535" in run(quick_python, "my_client.py", cwd=tmp_path).stdout
    assert ("elicitation_callback=ask_me" in (tmp_path / "my_client.py").read_text()) == (chapter == 8)


def test_start_leaves_a_used_folder_alone(tmp_path):
    mine = saved(tmp_path, "mine")
    for target, reason in ((tmp_path, "is not empty"), (mine, "Cannot make")):
        done = run(*CHECK, "--lang", "en", "--start", "1", target)
        assert done.returncode == 2 and reason in done.stderr
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"


def test_watch_grades_each_save(tmp_path, quick_python):
    server = saved(tmp_path, "def broken(:")
    with subprocess.Popen(
        [quick_python, *CHECK[1:], "--chapter", "1", "--watch", "--json", server], stdout=subprocess.PIPE
    ) as watch:
        try:
            assert json.loads(watch.stdout.readline())["ran"] == 0
            (tmp_path / "draft").write_text(stage_source(1), encoding="utf-8")
            (tmp_path / "draft").replace(server)
            assert json.loads(watch.stdout.readline())["passed"] == 6
        finally:
            watch.terminate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    "command",
    [
        CHECK,
        [sys.executable, "-m", "notes_diag", "audit", "server", "--timeout", "90", "--", sys.executable],
        [sys.executable, "-m", "notes_diag", "replay", "--", sys.executable],
    ],
    ids=["check", "audit", "replay"],
)
@pytest.mark.one_in(4)
def test_an_interrupted_command_leaves_nothing_behind(command, number, tmp_path):
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    pids.mkdir()
    scratch.mkdir()
    server = saved(tmp_path, f"import os, time; open(f'{pids}/{{os.getpid()}}', 'x'); time.sleep(600)")
    with subprocess.Popen(
        [*command, server],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job may ignore it
    ) as grader:
        while not any(pids.iterdir()) and grader.poll() is None:
            time.sleep(0.05)
        grader.send_signal(number)
        assert (grader.wait(60), grader.stderr.read()) == (128 + number, b"")
    assert all(is_gone(int(pid.name)) for pid in pids.iterdir()) and not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("server", "static"),
    [(stage_path(REPO, 5), "FAIL"), (stage_path(REPO, 6), "OK"), (REPO / "diag_server.py", "OK")],
)
def test_the_companion_client(server, static, tmp_path, quick_python):
    done = run(quick_python, REPO / "client_check.py", server, DIAG_LAB=str(tmp_path / "lab"))
    assert {f"{static} инструкции статичны", "OK строка — в данных, дословно"} <= set(
        done.stdout.splitlines()
    )
    assert done.returncode == (static == "FAIL")


def test_the_companion_client_reports_a_dead_server(tmp_path, quick_python):
    make_lab(tmp_path)
    done = run(
        quick_python, REPO / "client_check.py", "--lang", "en", saved(tmp_path, ""), DIAG_LAB=str(tmp_path)
    )
    assert (done.stdout, done.returncode) == ("FAIL the server did not answer\n", 1)
    assert "ExceptionGroup" not in done.stderr
