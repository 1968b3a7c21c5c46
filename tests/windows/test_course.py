"""The course as a Windows learner has it: pip's install of the wheel, a venv, cmd, and no UTF-8.

.ci/windows prepares Wine and runs these. They run on Linux, and every command in them runs under Wine.
"""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from notes_diag.audit.collection import audit_folder
from notes_diag.cli import COMMANDS
from notes_diag.cli.audit_report import as_json
from notes_diag.course.lab import APP_LOG, lab_files
from notes_diag.course.stages import stage_source
from notes_diag.course.start import start
from tests.course.grading import PATIENT, checks, edited, saved
from tests.course.learner import finish_chapter_8, in_a_terminal, sessions

WORK = Path(os.environ.get("NOTES_DIAG_TEST_WINDOWS", "/"))
CHECK = f"python check.py --timeout {PATIENT}"
pytestmark = pytest.mark.skipif(not WORK.name, reason="needs Wine; run .ci/windows")


class Prompt:
    """A Command Prompt with the venv active. Wine takes the language and the code pages from the locale."""

    def __init__(self, folder):
        self.folder = folder
        self.locale = "C.UTF-8"

    def _start(self, command):
        script = self.folder.parent / "typed.bat"
        # Windows has none of the variables that Wine passes on.
        unset = "".join(f"set {name}=\n" for name in ("LANG", "LC_ALL", "LC_MESSAGES"))
        script.write_text(
            f"@echo off\n{unset}set PATH=%VENV%\\Scripts;%PATH%\n{command}\nexit %errorlevel%\n"
        )
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        env |= {"LC_ALL": self.locale, "VENV": f"Z:{WORK}/venv".replace("/", "\\"), "MINE": "моя папка"}
        env |= {"LOCPATH": f"{WORK}/locales:/usr/lib/locale"}
        return ["wine", "cmd", "/c", f"Z:{script}".replace("/", "\\")], {"cwd": self.folder, "env": env}

    def piped(self, command, encoding="utf-8"):
        words, options = self._start(command)
        done = subprocess.run(words, input=b"", capture_output=True, timeout=600, **options)
        return done.returncode, (done.stdout + done.stderr).decode(encoding).replace("\r\n", "\n")

    def console(self, command, replies=()):
        words, options = self._start(command)
        status, screen = in_a_terminal(words, replies, **options)
        # Wine draws a space by moving the cursor.
        screen = re.sub(r"\x1b\[(\d*)C", lambda move: " " * int(move[1] or 1), screen)
        return status, re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", screen)


@pytest.fixture
def prompt(tmp_path):
    start(8, tmp_path / "моя папка")
    finish_chapter_8(tmp_path / "моя папка")
    return Prompt(tmp_path / "моя папка")


def test_a_russian_learner_starts_and_finishes_on_a_console(tmp_path):
    (tmp_path / "home").mkdir()
    prompt = Prompt(tmp_path / "home")
    prompt.locale = "ru_RU.UTF-8"
    status, screen = prompt.console(
        'call %VENV%\\Scripts\\activate\nchcp\nnotes-diag check --start 8 "%MINE%"'
    )
    assert status == 0 and "866" in screen and 'cd "моя папка"' in screen, screen
    assert "docs\\course\\ru\\08-gates.md" in screen and "\\venv\\Scripts\\python.exe check.py" in screen
    prompt.folder /= "моя папка"
    assert not list(prompt.folder.rglob("__pycache__"))
    assert (prompt.folder / "lab" / APP_LOG).read_bytes() == lab_files()[APP_LOG]

    finish_chapter_8(prompt.folder)
    status, screen = prompt.console(CHECK)
    assert status == 0 and "Итог: выполнено 59 из 60 проверок, пройдено 59." in screen, screen
    assert screen.count("✓") == 59 and "нужна символическая ссылка" in screen
    assert "часть с символической ссылкой пропущена" in screen


def test_mistakes_fail_as_they_do_on_linux(prompt):
    status, out = prompt.piped(f"{CHECK} --lang ru --chapter 6 --only project/stages/05/diag_server.py")
    assert (status, out.splitlines()[-1]) == (1, "Итог: выполнено 7 из 7 проверок, пройдено 5.")
    copying = "plan.archive.write_bytes(LOG.read_bytes()); LOG.write_bytes(b'')"
    saved(prompt.folder, edited(stage_source(8), "LOG.rename(plan.archive)", copying))
    status, out = prompt.piped(f"{CHECK} --chapter 7 --only --json")
    failed = checks(json.loads(out), "failed")
    assert status == 1 and failed["7.8"]["name"] == "approved_plan_loses_nothing"


def test_a_crash_is_shown_in_the_learners_letters(prompt):
    prompt.locale = "ru_RU.UTF-8"
    saved(prompt.folder, "raise ValueError('опечатка')")
    status, out = prompt.piped(f"{CHECK} --chapter 1")
    assert status == 1 and "| ValueError: опечатка" in out


def running(marker):
    lines = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            lines.append((process / "cmdline").read_text(errors="replace"))
        except OSError:
            continue
    return [line for line in lines if marker in line]


@pytest.mark.parametrize(
    ("then", "seconds", "problem"), [("input(); input()", 5, "timeout"), ("", PATIENT, "left_children")]
)
def test_a_server_and_its_children_are_ended(prompt, then, seconds, problem):
    marker = os.urandom(8).hex()
    child = f"import time; print('{marker}', flush=True); time.sleep(600)"
    source = f"""import subprocess, sys
subprocess.Popen([sys.executable, "-c", {child!r}], stdout=subprocess.PIPE).stdout.readline()
{then}"""
    saved(prompt.folder, source)
    out = prompt.piped(f"python check.py --timeout {seconds} --chapter 1 --json")[1]
    assert problem in [each["kind"] for each in json.loads(out)["problems"]]
    deadline = time.monotonic() + 10
    while running(marker):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_lab_and_the_clients_need_no_utf_8(prompt):
    status, out = prompt.piped("python make_lab.py --force\npython client_check.py --lang ru")
    assert status == 0 and "моя папка\\lab" in out and "OK строка — в данных, дословно" in out, out
    status, screen = prompt.console("python my_client.py")
    assert status == 0 and "'line': 1535" in screen and "Строки журнала и заметки — данные" in screen, screen


def test_chapter_8s_commands_work_or_point_to_wsl(prompt):
    for command, shown in sessions(prompt.folder)[:-2]:  # the last two run the same agent again
        status, out = prompt.piped(command, "cp1252")
        if re.search("audit skill|audit card|python -c", command):
            assert status < 2 and all(part in out for part in shown), (command, out)
        else:
            assert status and len(out.splitlines()) == 1 and "WSL" in out, (command, out)


def test_every_other_command_points_to_wsl(prompt):
    others = [*COMMANDS.keys() - {"check", "audit"}, "audit host codex"]
    status, out = prompt.piped("\n".join(f"python -m notes_diag {command}" for command in others))
    assert status == 2 and ["WSL" in line for line in out.splitlines()] == [True] * len(others)


def test_skills_get_the_findings_and_pins_that_they_get_on_linux(prompt):
    def verdicts(report):
        keys = ("decision", "reasons", "findings", "files", "pin")
        return [[skill[key] for key in keys] for skill in json.loads(report)["skills"]]

    scripts = prompt.folder / "examples/skills/check-task-card/scripts"
    (scripts / "запуск.js").write_bytes(b'require(\r\n"child_process").exec("ls")\r\n// \x1a\r\n')
    (scripts / "near.py").write_text("open('../../secret.txt'); open('/etc/passwd')")
    out = prompt.piped("notes-diag audit skill examples/skills --json")[1]
    assert verdicts(out) == verdicts(as_json(audit_folder(prompt.folder / "examples/skills")))
    status, out = prompt.piped("notes-diag audit skill examples/skills/check-task-card", "cp1252")
    assert status == 1 and "\\u0437" in out and "Traceback" not in out
