"""A wheel and a git URL each install outside the checkout, and serve."""

import os
import subprocess
import sys

import pytest

from tests.course.learner import follow_chapter_8
from tests.harness import REPO, served

pytestmark = pytest.mark.skipif(
    not os.environ.get("NOTES_DIAG_TEST_INSTALL"), reason="downloads packages; set NOTES_DIAG_TEST_INSTALL=1"
)
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.log").write_text("filler\n" * 200_000 + "found\n")
    return tmp_path / "logs"


def test_a_wheel_serves_logs_and_teaches_the_course(tmp_path, logs):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", "dist", REPO], check=True)
    subprocess.run([*UV, "venv", "--python", sys.executable, "venv"], check=True)
    install = [*UV, "pip", "install", "--compile-bytecode", "--python", "venv/bin/python"]  # as pip does
    subprocess.run([*install, *tmp_path.glob("dist/*.whl")], check=True)
    assert list(tmp_path.glob("venv/lib/*/site-packages/notes_diag/course/shipped/examples/**/__pycache__"))
    command = str(tmp_path / "venv/bin/notes-diag")
    with served("--logs", logs, command=[command, "serve"]) as server:
        assert server.texts(text="found") == ["found"]
    subprocess.run([command, "check", "--start", "8", "course"], check=True)
    subprocess.run([command, "check", "--chapter", "1", "diag_server.py"], cwd="course", check=True)
    follow_chapter_8(tmp_path / "course", tmp_path / "venv/bin")


def test_a_git_url_serves_logs(logs):
    command = [*UV, "tool", "run", "--python", sys.executable, "--from", f"git+file://{REPO}", "notes-diag"]
    subprocess.run([*command, "--version"], check=True)
    with served("--logs", logs, command=[*command, "serve"]) as server:
        assert server.texts(text="found") == ["found"]
