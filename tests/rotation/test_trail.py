import json
import shutil
import subprocess
import sys

from notes_diag.cli.trail import main
from notes_diag.trust import trail
from notes_diag.trust.trail import Trail, read_trail


def test_an_entry_is_a_versioned_line_in_a_private_file(state):
    Trail().write("note_read", ["b.md", "a.md"], "outside_roots", "permissions")
    entry = json.loads((state / "trail/calls.jsonl").read_text())
    assert entry.pop("time").endswith("+00:00") and entry.pop("pid")
    refusal = {"outcome": "outside_roots", "gate": "permissions"}
    assert entry == {"v": 1, "tool": "note_read", "files": ["a.md", "b.md"], "more_files": 0, **refusal}
    assert not any(path.stat().st_mode & 0o077 for path in state.rglob("*"))


def test_names_are_capped_masked_and_escaped(capsys):
    names = ["x?token=abcdef123456", "a\n\x1b[2J\udcff", "y" * 5000, *map(str, range(5000))]
    Trail().write("log_search", names, "ok", None)
    assert main([]) == 0
    _, row = capsys.readouterr().out.splitlines()
    assert r"a\x0a\x1b[2J\xff" in row and "abcdef123456" not in row
    assert row.endswith("and 4979 more") and len(row) < 600


def test_the_size_is_bounded_and_reads_cannot_push_a_change_out(state, monkeypatch):
    monkeypatch.setattr(trail, "MAX_BYTES", 2000)
    writer = Trail()
    writer.write("log_rotate_apply", ["app.log"], "ok", None)
    for number in range(500):
        writer.write("log_tail", [str(number)], "ok", None)
    assert sum(path.stat().st_size for path in (state / "trail").iterdir()) < 4500
    entries, unreadable = read_trail()
    numbers = [int(entry.files[0]) for entry in entries[1:]]
    assert (entries[0].tool, unreadable) == ("log_rotate_apply", 0)
    assert numbers == list(range(numbers[0], 500)) and len(numbers) > 10


def test_several_processes_lose_no_entry_across_a_rollover(state):
    code = (
        "from notes_diag.trust import trail; trail.MAX_BYTES = 100_000; t = trail.Trail()\n"
        "for n in range(300): t.write('log_tail', [str(n)], 'ok', None)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    entries, unreadable = read_trail()
    assert (state / "trail/calls.1.jsonl").exists()
    assert (len({(entry.pid, *entry.files) for entry in entries}), unreadable) == (900, 0)


def test_an_unusable_state_folder_costs_one_warning_and_no_call(state, capsys):
    writer = Trail()
    writer.write("log_tail", [], "ok", None)
    shutil.rmtree(state)
    state.write_text("in the way")
    for _ in range(3):
        writer.write("log_tail", [], "ok", None)
    assert capsys.readouterr().err.count("\n") == 1
    state.unlink()
    writer.write("log_list", [], "ok", None)
    assert [entry.tool for entry in read_trail()[0]] == ["log_list"]


def test_damaged_lines_are_counted_and_harm_no_other(state, capsys):
    writer = Trail()
    writer.write("log_tail", [], "ok", None)
    path = state / "trail/calls.jsonl"
    good = path.read_bytes()
    path.write_bytes(good + good.replace(b'"v": 1', b'"v": 2') + b"[]\n\xff\n" + good[:30])
    writer.write("", [], "unknown_tool", "allowlist")
    assert main(["--refused", "--json"]) == 0
    shown = capsys.readouterr()
    assert json.loads(shown.out)["gate"] == "allowlist"
    assert "4 line(s) skipped" in shown.err


def test_the_command_filters_and_says_what_it_left_out(capsys):
    assert main([]) == 0
    assert capsys.readouterr().out.startswith("No calls are recorded")
    for number, tool in enumerate(["log_tail", "log_list", "log_tail", "log_tail"]):
        Trail().write(tool, [f"{number}.log"], "ok", None)
    assert main(["--tool", "log_tail", "-n", "2"]) == 0
    shown = capsys.readouterr()
    assert [row.split()[-1] for row in shown.out.splitlines()] == ["FILES", "2.log", "3.log"]
    assert shown.err.startswith("1 earlier")
