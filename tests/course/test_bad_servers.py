"""Servers that are not merely wrong: the grader must explain, stop in time and count truly."""

import pytest

from notes_diag.course.lab import lab_files, make_lab
from notes_diag.course.stages import stage_source
from tests.course.grading import checks, edited, graded, saved
from tests.course.processes import is_gone

TAIL = '    return {"matches"'
# Speaks just enough JSON-RPC to give every request the same result.
PARROT = """
import json, sys
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], "result": {result}}}), flush=True)
"""
TOOLS = ["log_tail", "log_search", "note_read", "log_rotate_plan", "log_rotate_apply"]


@pytest.mark.parametrize(
    ("source", "kind", "stderr"),
    [
        (None, "no_file", ""),
        ("def broken(:\n", "syntax", "def broken(:"),
        ("1 / 0\n", "exited", "ZeroDivisionError"),
        ("", "returned", ""),
        ("import sys; sys.path.clear(); import mcp\n", "no_sdk", "No module named 'mcp'"),
        ("while True: print('spam')\n", "flood", ""),
        ("import sys; sys.exit('\\x1b[2Jgone')\n", "exited", "\\x1b[2Jgone"),
    ],
)
def test_a_server_that_does_not_start(source, kind, stderr, tmp_path):
    result = graded(tmp_path / "absent.py" if source is None else saved(tmp_path, source), 1, 2)
    assert (result["ran"], result["passed"], result["total"]) == (0, 0, 12)
    assert result["problems"][0]["kind"] == kind and stderr in result["problems"][0]["stderr"]


def test_a_server_that_hangs_is_stopped_with_its_child(tmp_path):
    source = f"""
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.fork()
with open({str(tmp_path / "pids")!r}, "a") as pids:
    print(os.getpid(), file=pids)
time.sleep(600)
"""
    result = graded(saved(tmp_path, source), *range(1, 9), timeout=2)
    assert (result["ran"], result["total"], result["problems"][0]["kind"]) == (0, 60, "timeout")
    assert all(is_gone(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_a_crash_in_a_tool_fails_that_check_and_leaves_the_rest_unrun(tmp_path):
    source = edited(stage_source(1), TAIL, f"    os.write(2, b'last words'); os._exit(9)\n{TAIL}")
    result = graded(saved(tmp_path, source), 1)
    assert (result["ran"], result["passed"], list(checks(result, "not_run"))) == (3, 2, ["1.4", "1.5", "1.6"])
    failed = checks(result, "failed")["1.3"]
    assert "status 9" in failed["evidence"] and "last words" in failed["stderr"]


def test_a_tool_that_hangs_fails_that_check(tmp_path):
    hang = '__import__("time").sleep(600) if request["method"] == "tools/call"'
    result = hang + ' else {"tools": [{"name": "log_tail"}]}'
    report = graded(saved(tmp_path, PARROT.format(result=result)), 1, timeout=2)
    assert report["ran"] == 3 and "did not answer within 2 s" in checks(report, "failed")["1.3"]["evidence"]


def test_a_server_that_outlives_its_stdin_is_stopped(tmp_path):
    source = PARROT.format(result={}) + "import time; time.sleep(600)"
    assert (
        "still running" in checks(graded(saved(tmp_path, source), 1, timeout=2), "failed")["1.6"]["evidence"]
    )


@pytest.mark.parametrize("module", ["secrets", "time", "json"])
@pytest.mark.one_in(3)
def test_a_missing_import_is_shown_once_and_with_no_unrelated_hint(module):
    result = graded(edited(stage_source(8), f"import {module}\n", ""), 7, 8)
    failed = list(checks(result, "failed").values())
    first, *rest = (check for check in failed if check["stderr"] or "same exception" in check["evidence"])
    assert first["stderr"].count(f"NameError: name '{module}' is not defined") == 1
    assert "missing import" in first["hint"]
    assert len(rest) > 3 and not any(check["stderr"] or check["hint"] for check in rest)
    assert len(rest) == len(failed) - 1


def test_an_exception_that_a_check_is_about_keeps_that_checks_hint():
    source = edited(stage_source(5), 'errors="backslashreplace", newline', "newline")
    check = checks(graded(source, 5), "failed")["5.7"]
    assert "UnicodeDecodeError" in check["stderr"] and "backslashreplace" in check["hint"]


def test_a_missing_tool_gets_one_hint():
    failed = checks(graded(stage_source(3), 4), "failed")
    assert [number for number, check in failed.items() if check["hint"]] == ["4.1"]


def test_noise_and_children_are_reported_in_any_chapter(tmp_path):
    mess = 'import subprocess; print("debug", flush=True); subprocess.Popen(["/bin/sleep", "600"])\n'
    result = graded(saved(tmp_path, mess + stage_source(3)), 3)
    assert result["passed"] == 8
    assert [problem["kind"] for problem in result["problems"]] == ["stray", "left_children"]


@pytest.mark.parametrize(
    "result",
    [
        None,
        {"tools": 7, "content": "x", "instructions": 5},
        {
            "tools": [{"name": name, "inputSchema": []} for name in TOOLS],
            "structuredContent": {"matches": [1]},
        },
        {
            "tools": [{"name": name} for name in TOOLS],
            "structuredContent": {"matches": [{"text": "\ud800\x1b"}]},
        },
        {"tools": [{"name": name} for name in TOOLS], "isError": True},
    ],
)
@pytest.mark.one_in(3)
def test_one_answer_to_everything_passes_next_to_nothing(result, tmp_path):
    report = graded(saved(tmp_path, PARROT.format(result=ascii(result))), *range(1, 9))
    assert report["ran"] == 60
    assert set(checks(report, "passed")) <= {"1.5", "1.6", "6.1"}
    shown = "".join(check["evidence"] for check in checks(report, "failed").values())
    assert "could not make sense" not in shown and shown.isprintable()


def test_a_server_that_ignores_diag_lab_is_never_asked_to_rotate(tmp_path):
    make_lab(tmp_path / "lab")
    server = edited(
        stage_source(8), 'os.environ.get("DIAG_LAB") or Path(__file__).parent', f"Path({str(tmp_path)!r})"
    )
    assert "DIAG_LAB" in checks(graded(server, 6, 7, 8), "failed")["7.8"]["evidence"]
    files = {str(path.relative_to(tmp_path / "lab")): path for path in tmp_path.glob("lab/**/*.*")}
    assert {name: path.read_bytes() for name, path in files.items()} == lab_files()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lab"]
