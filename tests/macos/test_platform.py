"""What a Mac does otherwise, apart from spelling."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from notes_diag.guard.labels import Labels
from tests.harness import Tools, served

LINE = "2026-03-01T10:00:00Z ERROR disk full\n"
on_a_mac = pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS, or .ci/macos")


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/app.log").write_text(LINE)
    return tmp_path / "logs"


@pytest.mark.skipif("NOTES_DIAG_TEST_PROC" not in os.environ, reason="needs macOS, or .ci/macos")
def test_the_simulation_reaches_new_processes():
    probe = "import os, sys; print(sys.platform, os.listdir('/proc'), hasattr(os, 'O_PATH')); os.fork()"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert done.stdout == "darwin [] False\n" and "not safe on macOS" in done.stderr


@on_a_mac
def test_rotation_is_said_to_be_unavailable_and_is_refused(logs):
    flags = "--logs", logs, "--rotate", "*.log"
    status = [sys.executable, "-m", "notes_diag", "status", *flags]
    assert "rotation   unavailable: it needs Linux\n" in subprocess.check_output(status, text=True)
    assert json.loads(subprocess.check_output([*status, "--json"]))["rotation"]["available"] is False
    with served(*flags) as server:
        assert server.refusal("log_rotate_plan", file="app.log")["error"] == "rotation_unsupported"


@on_a_mac
def test_a_worker_imports_nothing_from_the_folder_that_the_command_runs_in(logs):
    """There, every worker is a new Python, and `python -c` would look in that folder first."""
    (logs / "multiprocessing.py").write_text("open('imported', 'w')")
    (logs / "app.log").write_text(LINE * 400_000)
    command = [os.path.join(os.path.dirname(sys.executable), "notes-diag"), "summary", "--json"]
    done = subprocess.run([*command, "disk", "--logs", "."], cwd=logs, capture_output=True)
    assert not (logs / "imported").exists()
    assert json.loads(done.stdout)["total"] == 400_000


def test_a_labels_path_may_go_through_a_link_as_var_does(logs, tmp_path):
    (tmp_path / "var").symlink_to(tmp_path)
    globs = {f"{tmp_path}/var/logs{rest}" for rest in ("", "/*", "/app.log", "/a*.log")}
    workspace = Tools(
        tmp_path / "var/logs", labels=dict.fromkeys([*globs, f"{tmp_path}/var/logs/b*"])
    ).workspace
    assert Labels(workspace).of_file("app.log") == globs


def test_the_finders_own_files_are_no_logs(logs):
    (logs / ".DS_Store").write_bytes(b"\0\0\0\1Bud1" + bytes(6140))
    (logs / "._app.log").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2" + bytes(4070))
    shutil.move(shutil.make_archive(logs.parent / "copy", "gztar", logs), logs)
    summary = Tools(logs)("log_summary")
    assert (summary["total"], summary["complete"]) == (2, True)
