"""Type the lessons' commands as a learner would."""

import contextlib
import os
import pty
import re
import select
import subprocess
import termios
import textwrap

from notes_diag.course.language import LANGUAGES
from notes_diag.course.stages import stage_source
from notes_diag.course.start import lesson
from tests.course.grading import PATIENT

QUESTION = "An AI agent asks"


def blocks_of(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    return [textwrap.dedent(block) for block in found]


def sessions(folder, language=LANGUAGES[0]):
    """Chapter 8's commands, each with the pieces that it is shown to print. `…` stands for anything."""
    examples = re.split(r"(?m)^\$ ", "".join(blocks_of(lesson(8, folder, language), "console")))[1:]
    assert len(examples) > 12
    return [
        (command, list(filter(None, map(str.strip, re.split("[…\n]", shown)))))
        for command, _, shown in (example.partition("\n") for example in examples)
    ]


def in_a_terminal(command, replies=(), **options):
    """The exit status and the screen. `replies` are pairs: text to wait for, and what to type then."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (100, 500))
    modes = termios.tcgetattr(theirs)
    modes[0] &= ~termios.ICRNL  # Wine's console takes only a CR for Enter
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    screen, pending = b"", list(replies)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, **streams, **options) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how a terminal says that its other end is closed
            while select.select([ours], [], [], PATIENT * 3)[0] and (data := os.read(ours, 1 << 16)):
                screen += data
                if pending and pending[0][0].encode() in screen:
                    os.write(ours, pending.pop(0)[1].encode())
        try:
            process.wait(PATIENT)
        finally:
            process.kill()
            os.close(ours)
    return process.returncode, screen.decode()


def finish_chapter_8(folder):
    (folder / "diag_server.py").write_text(stage_source(8), encoding="utf-8")
    (folder / "policy.json").write_text(blocks_of(folder / "answers/08-gates.md", "json")[-1])


def follow_chapter_8(folder, programs):
    finish_chapter_8(folder)
    env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in sessions(folder):
        status, screen = in_a_terminal(["sh", "-c", command], [("[y/N]", "n\n")], cwd=folder, env=env)
        assert status < 2 and all(part in screen for part in shown), (command, screen)
        if "agent.py" in command:
            assert (QUESTION in screen) == (QUESTION in shown[0]), (command, screen)
