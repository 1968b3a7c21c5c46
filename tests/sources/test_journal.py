"""What only the journal has: units, priorities, byte arrays, cursors, and a child process."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from notes_diag.guard.closed import with_grants
from notes_diag.query.work import Cancelled, Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.journal import JournalPolicy, command, units
from notes_diag.sources.remote import feed, line_feed
from notes_diag.sources.remote.program import LONGEST_LINE
from notes_diag.tools.log_search import log_search
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy.guard import Label
from tests.harness import Tools
from tests.masking.samples import key_rows
from tests.sources.stores import Journal, stamp

APP = "journal:app.service"


def said(seconds, message, unit="app.service", **fields):
    return seconds, {"_SYSTEMD_UNIT": unit, "MESSAGE": message, **fields}


def tools_for(journal, *globs, logs=()):
    return Tools(*logs, journal=JournalPolicy(globs or ("app*",), str(journal.folder)))


def texts(result):
    return [match["text"] for match in result["matches"]]


def test_a_private_key_with_a_header_before_each_row(journal):
    digest = "3f9a" * 16
    journal.write([said(0, f"INFO tls: {key_rows()[3]}"), said(1, f"INFO pulled {digest}")])
    assert tools_for(journal).texts(file=APP) == ["INFO tls: ***", f"INFO pulled {digest}"]


def test_entries_of_no_unit(mixed, tmp_path):
    tools = tools_for(mixed, "*")
    assert tools("log_summary", file="journal:*")["total"] == len(tools.texts(file="journal:*")) == 9
    assert tools.texts(file="journal:no-unit") == ["no unit at all"]
    assert tools_for(mixed, "no-unit").texts(file="journal:*") == ["no unit at all"]
    with pytest.raises(NoSuchLog):
        tools_for(mixed, "n*")("log_search", file="journal:*")
    (tmp_path / "bare").mkdir()
    bare = Journal(tmp_path / "bare")
    bare.write([(0, {"MESSAGE": "alone"})])
    assert tools_for(bare, "*").texts(file="journal:*") == ["alone"]


@pytest.fixture
def mixed(journal):
    journal.write(
        [
            said(0, "from app"),
            said(1, "from sshd", "sshd.service"),
            said(2, "app failed", "init.scope", _PID=1, UNIT="app.service"),
            said(3, "sshd failed", "init.scope", _PID=1, UNIT="sshd.service"),
            said(4, "forged", "sshd.service", _PID=77, _UID=5, UNIT="app.service"),
            said(5, "from the worker", "app-worker@1.service"),
            said(6, "odd name", "sshd.service", UNIT="app --merge\n+"),
            (7, {"MESSAGE": "out of memory", "_TRANSPORT": "kernel"}),
            (8, {"MESSAGE": "no unit at all"}),
        ]
    )
    return journal


@pytest.mark.parametrize("most_matched", [100, 0], ids=["matched by journalctl", "filtered here"])
def test_only_the_policys_units_are_visible(mixed, monkeypatch, most_matched):
    monkeypatch.setattr(units, "_MOST_MATCHED", most_matched)
    tools = tools_for(mixed)
    assert [row["file"] for row in tools("log_list")["files"]] == ["journal:app-worker@1.service", APP]
    found = tools("log_search", file="journal:*")
    assert (texts(found), found["scanned_lines"]) == (["from app", "app failed", "from the worker"], 3)
    assert texts(tools("log_tail", file="journal:app", lines=5)) == ["from app", "app failed"]
    (match,) = tools("log_search", file="journal:*", text="failed", context=5)["matches"]
    assert (match["file"], match["before"], match.get("after")) == (APP, ["from app"], None)


def test_the_kernel_is_a_unit_of_its_own(mixed):
    assert tools_for(mixed, "kernel").texts(file="journal:*") == ["out of memory"]


def test_a_slice_holds_what_journalctl_shows_for_it(journal):
    journal.write(
        [
            said(0, "made", "init.scope", _PID=1, UNIT="my.slice"),
            said(1, "inside", _SYSTEMD_SLICE="my.slice"),
            said(2, "outside", "sshd.service", _SYSTEMD_SLICE="system.slice"),
            said(3, "also inside", "job.scope", _SYSTEMD_SLICE="my.slice"),
        ]
    )
    shown = subprocess.check_output(
        ["journalctl", "-D", journal.folder, "-u", "my.slice", "-o", "cat"], text=True
    )
    assert tools_for(journal, "my.slice").texts(file="journal:my.slice") == shown.splitlines()
    both = tools_for(journal, "my.slice", "app").everything(file="journal:*")
    assert [each["file"] for each in both] == ["journal:my.slice", APP, "journal:my.slice"]
    policy = tools_for(journal, "my.slice").workspace.policy._replace(labels={APP: Label(needs_grant=True)})
    found = with_grants(log_search, Workspace(policy))(Work(), file="journal:my.slice")
    assert [each["text"] for each in found["matches"]] == ["made", "also inside"] and not found["complete"]


@pytest.mark.parametrize(
    "name", ["sshd.service", "absent.service", "kernel", "--merge", "app + sshd", "_PID=1", "app,sshd", "a\0"]
)
def test_a_unit_outside_the_policy_is_refused_like_an_absent_one(mixed, name):
    for tool in ("log_list", "log_tail", "log_search", "log_summary"):
        with pytest.raises(NoSuchLog):
            tools_for(mixed)(tool, file=f"journal:{name}")


def test_priority_is_the_level_unless_journald_made_it_up(journal):
    journal.write(said(n, "ERROR in the text", PRIORITY=n) for n in range(8))
    journal.write(said(9, text, PRIORITY=6, _TRANSPORT="stdout") for text in ("ERROR no disk", "hello"))
    levels = [match["level"] for match in tools_for(journal).everything(file=APP)]
    assert levels == [*["fatal"] * 3, "error", "warning", "info", "info", "debug", "error", "info"]


def test_a_containers_level_is_in_its_message_and_its_split_lines_are_joined(journal):
    def wrote(priority, message, **fields):
        return said(0, message, PRIORITY=priority, CONTAINER_NAME="api", _TRANSPORT="journal", **fields)

    half = wrote(6, "WARN retry password=", CONTAINER_PARTIAL_MESSAGE="true")
    journal.write(
        [wrote(6, "ERROR db down"), half, wrote(3, "INFO: up\n"), wrote(6, "hunter2"), wrote(3, "hello")]
    )
    tools = tools_for(journal)
    assert [(each["text"], each.get("level")) for each in tools.everything(file=APP)] == [
        *(
            ("ERROR db down", "error"),
            ("WARN retry password=***", "warning"),
            ("INFO: up", "info"),
            ("hello", None),
        )
    ]
    assert tools.texts(file=APP, where="container=api stream=stderr") == ["INFO: up", "hello"]


TRACE = ["Traceback (most recent call last):", '  File "a.py", line 1, in f', "    pay()", "KeyError: 7"]


def printed(seconds, line, unit="app.service"):
    return said(seconds, line, unit, PRIORITY=6, _TRANSPORT="stdout", _PID=7)


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_a_crash_printed_line_by_line_is_one_record_among_other_units_lines(journal, monkeypatch, order):
    monkeypatch.setattr(line_feed, "_FIRST_BATCH", 1)
    monkeypatch.setattr(line_feed, "_LARGEST_BATCH", 3)
    own = ["INFO paying", *TRACE, "INFO restarted", "listening"]
    journal.write(
        each
        for n, line in enumerate(own)
        for each in (printed(n / 10, line), printed(n / 10, f"INFO n{n}", "app2.service"))
    )
    tools, step = tools_for(journal), 1 if order == "oldest" else -1
    expected = [own[0], "INFO n0", "\n".join(TRACE), *(f"INFO n{n}" for n in range(1, 5))]
    expected += [own[5], "INFO n5", own[6], "INFO n6"]
    assert tools.texts(file="journal:*", order=order, limit=2) == expected[::step]
    (crash,) = tools.everything(file="journal:*", order=order, level="error", until=stamp(0.15), context=1)
    assert (crash["text"], crash["before"], crash["after"]) == ("\n".join(TRACE), own[:1], own[5:6])
    assert not tools.texts(file=APP, order=order, since=stamp(0.15), text="KeyError")
    assert tools("log_summary", file=APP, level="error")["matches"][0]["key"].endswith("KeyError")


def test_the_tail_gives_the_rest_of_a_trace_that_was_half_written(journal):
    journal.write(printed(0, line) for line in TRACE[:2])
    tools = tools_for(journal)
    first = tools("log_tail", file=APP)
    journal.write(printed(0, line) for line in TRACE[2:])
    assert "\n".join(texts(first) + texts(tools("log_tail", file=APP, cursor=first["cursor"]))) == "\n".join(
        TRACE
    )


def test_fields_by_their_own_names_and_by_syslogs(journal):
    journal.write([said(0, "a", _PID=12, ORDER_ID=b"7\xff", TAG=["x", "y"]), said(1, "b", _PID=13)])
    tools = tools_for(journal)
    for where in ("_PID=12", "pid<13", "order_id~7", "TAG~y"):
        assert tools.texts(file=APP, where=where) == ["a"]
    assert {"_PID", "ORDER_ID"} <= set(tools("log_list", file=APP)["files"][0]["fields"])


def test_credentials_in_fields_are_masked(journal):
    fields = {"DB_PASSWORD": "two words", "_CMDLINE": "mysql -phunter2", "API_TOKEN_PROD": "hunter2"}
    journal.write([said(0, "start", **fields)])
    tools = tools_for(journal)
    keys = [tools("log_summary", file=APP, group_by=name)["matches"][0]["key"] for name in fields]
    assert keys == ["***", "mysql -p***", "***"]


def test_a_private_key_printed_row_by_row_is_masked(journal):
    rows = [
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj",
        "dn/RsYEONbwQSjIfMPkvxF+8HQ==",
    ]
    lines = ["-----BEGIN PRIVATE KEY-----", *rows, "-----END PRIVATE KEY-----", "Starting", "9f86d081" * 8]
    journal.write(said(n, line) for n, line in enumerate(lines))
    assert tools_for(journal).texts(file=APP, order="newest")[::-1] == [lines[0], "***", "***", *lines[3:]]


def test_unusual_messages(journal):
    messages = [b"bad \xff byte", b"\x1b[31mred", "one\r\ntwo\n", "x" * 70_000 + " end", ["a", b"b\xff"], ""]
    journal.write(
        [*(said(n, each) for n, each in enumerate(messages)), (9, {"_SYSTEMD_UNIT": "app.service"})]
    )
    tools = tools_for(journal)
    bad, coloured, lines, long, repeated, empty, absent = tools.everything(file=APP)
    assert (bad["text"], bad["escaped"]) == ("bad \\xff byte", True)
    assert (coloured["text"], coloured["decoded"]) == ("red", True)
    assert (lines["text"], repeated["text"], empty["text"], absent["text"]) == (
        "one\ntwo",
        "a\nb\\xff",
        "",
        "",
    )
    assert long["clipped"] and tools.texts(file=APP, text="x end")[0].endswith("x end")


def test_an_entry_too_large_to_hold_is_reported(journal):
    journal.write([said(0, "a"), said(1, "x" * LONGEST_LINE), said(2, "b")])
    found = tools_for(journal)("log_search", file=APP)
    assert (texts(found), found["complete"]) == (["a", "b"], False)
    assert found["files"][0]["reason"] == command.Trouble.TOO_LARGE


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("files", [("system@1.journal", "system.journal"), ("remote-a.journal",) * 2])
def test_a_window_survives_a_clock_that_went_back(journal, order, files):
    for file, times in zip(files, ([10, 20, 9000], [5, 25, 30, 100]), strict=True):
        journal.write((said(seconds, str(seconds)) for seconds in times), file)
    found = tools_for(journal).texts(file=APP, since=stamp(15), until=stamp(50), order=order, limit=1)
    assert found == ["20", "25", "30"][:: 1 if order == "oldest" else -1]


def test_the_tail_gives_late_and_simultaneous_entries_once(journal):
    journal.write([said(100, "old"), said(100, "last"), said(100, "hidden", "sshd.service")])
    tools = tools_for(journal)
    first = tools("log_tail", file="journal:*", lines=1)
    journal.write([said(100, "same"), said(100, "same"), said(5, "late")])
    journal.write([said(101, "new unit, new file", "app2.service")], "system@2.journal")
    pages = list(tools.pages("log_tail", file="journal:*", lines=3, cursor=first["cursor"]))
    assert [texts(first), *map(texts, pages)] == [["last"], ["same", "same", "late"], ["new unit, new file"]]
    assert pages[-1]["complete"]
    assert not texts(tools("log_tail", file="journal:*", cursor=pages[-1]["cursor"]))


def test_a_vacuumed_cursor_is_a_gap_and_skips_nothing_more(journal):
    journal.write([said(0, "gone")], "system@1.journal")
    tools = tools_for(journal)
    cursor = tools("log_tail", file=APP)["cursor"]
    journal.write([said(1, "kept"), said(2, "too")])
    (journal.folder / "system@1.journal").unlink()
    found = tools("log_tail", file=APP, cursor=cursor)
    assert (texts(found), found["gap"], found["complete"]) == (["kept", "too"], True, False)


def test_paging_among_entries_of_one_instant(journal):
    journal.write(said(0, f"n{n}") for n in range(1500))
    assert tools_for(journal).texts(file=APP, limit=1000) == [f"n{n}" for n in range(1500)]


def test_a_damaged_file_makes_the_answer_incomplete(mixed):
    (mixed.folder / "system@1.journal").write_bytes((mixed.folder / "system.journal").read_bytes()[:5000])
    found = tools_for(mixed)("log_search", file=APP)
    assert (len(found["matches"]), found["complete"]) == (2, False)
    assert found["files"] == [{"file": "journal:*", "reason": command.Trouble.DAMAGED}]


def test_a_journalctl_that_is_too_old_for_a_file(mixed):
    newer = bytearray((mixed.folder / "system.journal").read_bytes())
    newer[14] |= 1  # one of the header's incompatible flags
    (mixed.folder / "system@1.journal").write_bytes(newer)
    found = tools_for(mixed)("log_search", file=APP)
    assert (found["complete"], found["files"][0]["reason"]) == (False, command.Trouble.TOO_NEW)
    (mixed.folder / "system.journal").unlink()
    with pytest.raises(command.JournalctlTooOld):
        tools_for(mixed)("log_search", file=APP)


def test_a_journalctl_that_lacks_an_option(mixed, tmp_path, monkeypatch):
    """The real one, made to meet an option that it does not know, as one before 236 does."""
    script = tmp_path / "journalctl"
    real = shutil.which("journalctl")
    script.write_text(f'#!/bin/sh\ncase "$*" in *--output-fields*) set -- --later;; esac\nexec {real} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(command.JournalctlTooOld):
        tools_for(mixed)("log_search", file=APP)


@pytest.mark.parametrize("folder", ["", "absent"])
def test_no_journal(journal, folder):
    with pytest.raises(command.NoJournal):
        tools_for(Journal(journal.folder / folder))("log_tail", file=APP)


def test_without_journalctl_the_files_are_still_listed(tmp_path, monkeypatch):
    (tmp_path / "a.log").write_text("hello\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    tools = tools_for(Journal(tmp_path), logs=[tmp_path])
    with pytest.raises(command.NoJournalctl):
        tools("log_search", file=APP)
    listing = tools("log_list")
    assert [row.get("reason") for row in listing["files"]] == [None, command.NoJournalctl.message]
    assert not listing["complete"] and tools.texts() == ["hello"]


def test_a_user_who_may_not_read_the_journal(journal_tools, monkeypatch):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        os.chmod(name, 0o755)
        journal = Journal(Path(name))
        journal.write([said(0, "private")])
        journal.write([said(1, "own")], "user-1.journal")
        if os.geteuid() == 0:
            real = subprocess.Popen
            nobody = {"user": 65534, "group": 65534, "extra_groups": []}
            monkeypatch.setattr(subprocess, "Popen", lambda *args, **kwargs: real(*args, **kwargs, **nobody))
        (journal.folder / "system.journal").chmod(0)
        (journal.folder / "user-1.journal").chmod(0o644)
        found = tools_for(journal)("log_search", file=APP)
        assert (texts(found), found["complete"]) == (["own"], False)
        assert found["files"][0]["reason"] == command.Trouble.DENIED
        (journal.folder / "user-1.journal").chmod(0)
        with pytest.raises(command.JournalDenied):
            tools_for(journal)("log_search", file=APP)


@pytest.fixture
def hung(mixed, tmp_path, monkeypatch):
    """A journalctl that lists units, but hangs on reading entries. Gives the file that it puts its id in."""
    started = tmp_path / "started"
    script = tmp_path / "journalctl"
    script.write_text(
        f"#!{sys.executable}\nimport os, sys, time\n"
        f"if '--output=json' not in sys.argv: os.execv({shutil.which('journalctl')!r}, sys.argv)\n"
        f"with open({str(started)!r}, 'w') as file: file.write(str(os.getpid()))\ntime.sleep(600)\n"
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return started


def test_the_time_budget_ends_a_silent_journalctl(mixed, hung, monkeypatch):
    monkeypatch.setattr(feed, "LEAST_WAIT", 2.0)
    with pytest.raises(command.JournalSlow):
        log_search(tools_for(mixed).workspace, Work(0), file=APP)
    assert not Path("/proc", hung.read_text()).exists()


def test_cancelling_ends_journalctl(mixed, hung):
    work, done = Work(60), threading.Event()

    def cancel_once_started():
        while not done.wait(0.02):
            work.cancelled = hung.exists() and bool(hung.read_text())

    threading.Thread(target=cancel_once_started).start()
    try:
        with pytest.raises(Cancelled):
            log_search(tools_for(mixed).workspace, work, file=APP)
    finally:
        done.set()
    assert not Path("/proc", hung.read_text()).exists()
