"""The command line, as a person uses it."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
import tomllib

import pytest

from notes_diag.cli.config import HOSTS
from tests.harness import served

COMMAND = [sys.executable, "-m", "notes_diag"]
LOG = "2026-03-01T10:00:00Z INFO fine\n"
LOG += "2026-03-01T10:03:00Z ERROR disk \x1b]0;owned\x07\x1b[2J full\n  at save\n"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/app.log").write_text(LOG)
    return tmp_path / "logs"


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def test_search_prints_records_and_exits_like_grep(logs):
    found = run("search", "DISK", "--logs", logs, "app.log")
    assert (
        found.stdout
        == "app.log:2: 2026-03-01T10:03:00Z ERROR disk \\x1b]0;owned\\x07\\x1b[2J full\n  |   at save\n"
    )
    nothing, broken = run("search", "zzz", "--logs", logs), run("search", "-E", "(", "--logs", logs, "--json")
    assert [done.returncode for done in (found, nothing, broken)] == [0, 1, 2]
    assert "no match in 3 lines" in nothing.stderr
    assert json.loads(broken.stdout)["error"] == "bad_regex"


@pytest.mark.parametrize("command", ["overview", "list", "tail", "search", "summary"])
@pytest.mark.one_in(2)
def test_json_is_the_tools_result_and_mcp_is_not_imported(logs, command):
    done = run(
        command, "--logs", logs, "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "TZ": "UTC"}
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "notes_diag.tools.workspace" in imported and not imported & {"mcp", "pydantic"}
    assert ("numpy" in imported) == (command == "overview")
    with served("--logs", logs) as server:
        result = server(f"log_{command}")
    result.pop("cursor", None)
    assert json.loads(done.stdout) == result


def test_a_terminal_gets_our_colours_and_none_of_the_logs_sequences(logs):
    leader, follower = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*COMMAND, "tail", "--logs", logs], stdout=follower, env=environment, check=True)
    shown = os.read(leader, 10_000).decode()
    os.close(leader)
    os.close(follower)
    assert "\x1b[31m" in shown
    assert not any(sequence in shown for sequence in ("\x1b]", "\x07", "\x1b[2J"))


def test_a_histogram_shows_quiet_minutes(logs):
    rows = run("summary", "--logs", logs, "--group-by", "minute").stdout.splitlines()
    assert [(row.split()[0], "█" in row) for row in rows] == [
        ("1", True),
        ("0", False),
        ("0", False),
        ("1", True),
    ]


def test_all_pages_are_printed(logs):
    (logs / "app.log").write_text("".join(f"line {n}\n" for n in range(2500)))
    assert run("search", "line", "--all", "--logs", logs).stdout.splitlines() == [
        f"app.log:{n + 1}: line {n}" for n in range(2500)
    ]


def test_tail_follows_across_a_rotation(logs):
    with subprocess.Popen(
        [*COMMAND, "tail", "-f", "--json", "--logs", logs], stdout=subprocess.PIPE
    ) as process:
        try:
            assert len(json.loads(process.stdout.readline())["matches"]) == 2
            with (logs / "app.log").open("a") as held:
                (logs / "app.log").rename(logs / "app.log.1")
                held.write("2026-03-01T10:04:00Z INFO old\n")
            (logs / "app.log").write_text("2026-03-01T10:05:00Z INFO new\n")
            seen = []
            while len(seen) < 2:
                seen += [match["text"][-3:] for match in json.loads(process.stdout.readline())["matches"]]
            assert seen == ["old", "new"]
        finally:
            process.kill()


def test_tail_takes_filters(logs):
    assert run("tail", "--logs", logs, "--text", "absent").returncode == 1
    command = [*COMMAND, "tail", "-f", "--level", "error", "--exclude", "save", "--json", "--logs", logs]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["matches"] == []
            with (logs / "app.log").open("a") as log:
                log.write("2026-03-01T10:04:00Z INFO fine\n2026-03-01T10:05:00Z ERROR late\n")
            assert [x["text"][-4:] for x in json.loads(process.stdout.readline())["matches"]] == ["late"]
        finally:
            process.kill()


def test_a_hosts_entry_starts_the_server_from_anywhere(logs):
    commands = set()
    for host in HOSTS:
        printed = run("config", host, "--logs", "logs", cwd=logs.parent).stdout
        (servers,) = (tomllib.loads(printed) if host == "codex" else json.loads(printed)).values()
        commands.add((servers["notes-diag"]["command"], *servers["notes-diag"]["args"]))
    for command in commands:
        with served(command=command) as server:
            assert server("log_list")["files"][0]["file"] == "app.log"


def test_status_shows_which_skills_are_connected(logs):
    for name in ("good", "new"):
        (logs / name).mkdir()
        (logs / name / "SKILL.md").touch()
    policy = {"notes": ["logs"], "skills": {"good": "connect_minimal", "typo": "reject"}}
    (logs.parent / "policy.json").write_text(json.dumps(policy))
    shown = run("status", "--policy", logs.parent / "policy.json").stdout
    for fact in (
        str(logs),
        "rotation   off" if sys.platform == "linux" else "rotation   unavailable",
        "good: connected",
        "new: not connected (no decision)",
        "typo: not found",
    ):
        assert fact in shown


def test_a_zero_from_the_lab_is_not_taken_for_ones_own_logs(logs):
    done = run("search", "disk full", "app.log", cwd=logs.parent)
    assert done.returncode == 1 and "the course's lab" in done.stderr


@pytest.fixture
def spooling(tmp_path):
    """An environment with its own temporary folder and index."""
    for name in ("tmp", "cache"):
        (tmp_path / name).mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "tmp"), "XDG_CACHE_HOME": str(tmp_path / "cache")}


def test_a_pipe_is_read_and_leaves_nothing_behind(tmp_path, spooling):
    done = run("summary", "--level", "error", input=LOG * 30_000, env=spooling)
    assert done.stdout.split()[0] == "30,000" and "stdin:2: 2026-03-01T10:03:00Z ERROR disk" in done.stdout
    assert [path for name in ("tmp", "cache") for path in (tmp_path / name).rglob("*")] == []
    empty = run("summary", input="")
    assert (empty.returncode, empty.stdout) == (1, "") and "the pipe was empty" in empty.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_pipes_copy_goes_however_the_command_ends(tmp_path, spooling, ending):
    def until(holds):
        deadline = time.monotonic() + 20
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def heed_ctrl_c():  # a suite that was started in the background passes on that it ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*COMMAND, "summary"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=spooling, preexec_fn=heed_ctrl_c) as process:
        os.write(process.stdin.fileno(), b"line\n")
        until(lambda: list((tmp_path / "tmp").rglob("stdin")))
        process.send_signal(ending)
        until(lambda: not list((tmp_path / "tmp").iterdir()))


def test_a_pipe_that_never_closes_is_ignored_when_logs_are_named(logs):
    with subprocess.Popen([*COMMAND, "summary", "--logs", logs], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == 0


@pytest.mark.parametrize("words", [["summary"], ["summary", "--logs"], ["search", "fine"], ["tail"]])
def test_one_file_is_read_without_its_neighbours(logs, words):
    (logs / "other.log").write_text(LOG)
    done = run(*words, logs / "app.log", "--json", input="not this")
    assert {match["file"] for match in json.loads(done.stdout)["matches"]} == {"app.log"}


def test_read_takes_a_place_as_search_prints_it(logs):
    assert run("read", f"{logs}/app.log:3", "-C", 1).stdout.startswith(
        "- 2026-03-01T10:00:00Z INFO fine\napp.log:2: "
    )
    assert "No record starts" in run("read", "app.log", "--offset", 3, "--logs", logs).stderr


def test_a_histogram_is_whole_and_shows_stats(logs):
    (logs / "app.log").write_text(
        "2026-03-01T00:00:00Z INFO x took=2s\n2026-03-02T00:00:00Z INFO x took=4ms\n"
    )
    rows = run("summary", "--logs", logs, "--by", "minute", "--stats", "took").stdout.splitlines()
    assert len(rows) == 1441 and "p95 2,000ms" in rows[0] and "max 4ms" in rows[-1]


def test_status_shows_a_formats_glob_that_covers_no_log(logs):
    formats = {glob: {"timezone": "UTC"} for glob in ("nothing*", "*", "*.log")}
    (logs.parent / "formats.json").write_text(json.dumps({"logs": [str(logs)], "formats": formats}))
    shown = run("status", "--policy", logs.parent / "formats.json").stdout
    assert [line.split()[1] for line in shown.splitlines() if "covers NO log" in line] == [
        "nothing*:",
        "*.log:",
    ]
