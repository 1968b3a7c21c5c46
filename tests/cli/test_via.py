"""`config --via`: a server on another machine, or in WSL."""

import getpass
import json
import shlex
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from notes_diag.cli.config import HOSTS, main
from notes_diag.cli.via import Via
from tests.cli.sshd import ODD
from tests.harness import served


@pytest.fixture
def config(capsys):
    def run(host, *flags):
        try:
            status = main([host, *map(str, flags)])
        except SystemExit as end:
            status = end.code
        printed, said = capsys.readouterr()
        if status:
            assert not printed
            return SimpleNamespace(command=None, said=said)
        (servers,) = (tomllib.loads(printed) if host == "codex" else json.loads(printed)).values()
        entry = servers["notes-diag"]
        return SimpleNamespace(command=[entry["command"], *entry["args"]], env=entry.get("env"), said=said)

    return run


def search(command):
    """With the SDK's client, which like a host passes on few variables."""

    async def call():
        async with Client(StdioServerParameters(command=command[0], args=command[1:])) as client:
            return (await client.call_tool("log_search", {"text": "disk"})).structured_content

    return [match["file"] for match in anyio.run(call)["matches"]]


def test_the_other_machine_gives_the_paths_and_every_host_gets_the_same_command(far, config):
    asked = config("codex", "--via", far.web1, "--logs", f"~/{ODD}")  # there is no such folder in our ~
    assert "NOT CHECKED" not in asked.said
    assert search(asked.command) == ["app.log"]
    for host in HOSTS:
        *ssh, line = config(host, "--via", far.web1, "--here", "--logs", far.home / ODD).command
        assert ssh == asked.command[:-1] and shlex.split(line)[1:] == shlex.split(asked.command[-1])[1:]


def test_a_restricted_key_starts_the_server_and_nothing_else(far, config):
    options = config("cursor", "--via", far.web1, "--here", "--logs", far.home / ODD).said.splitlines()[-1]
    with open(far.top / "authorized_keys", "a") as keys:
        keys.write(f"{options} {far.public['restricted']}")
    wider = config("cursor", "--via", f"{far.ssh} restricted", "--logs", far.top, "--rotate", "*")
    assert "restricted to one command" in wider.said
    with served(command=wider.command) as server:
        assert [row["file"] for row in server("log_list")["files"]] == ["app.log"]
        assert server.refusal("log_rotate_plan", file="app.log")["gate"] == "allowlist"

    def ssh(*words):
        return subprocess.run([*shlex.split(far.ssh), *words], input="", capture_output=True, text=True)

    assert ssh("web1", "echo ran").stdout == "ran\n"
    assert ssh("restricted", "echo ran").stdout == ""
    forward = "-o", "ExitOnForwardFailure=yes", "-R", "127.0.0.1:0:127.0.0.1:9"
    assert "forwarding failed" in ssh(*forward, "restricted").stderr


def test_a_folder_that_the_other_machine_lacks_gives_no_entry(far, config):
    done = config("vscode", "--via", far.web1, "--logs", "~/missing")
    assert not done.command and "logs folder number 1 cannot be served" in done.said


def test_a_shell_that_greets_gives_no_entry(far, config):
    (far.home / ".bashrc").write_text("echo Welcome\n")
    try:
        done = config("vscode", "--via", far.web1)
    finally:
        (far.home / ".bashrc").unlink()
    assert not done.command and "must start in silence" in done.said


def test_a_machine_without_the_program_gives_no_entry(far, config, monkeypatch):
    monkeypatch.setattr(sys, "executable", f"{far.top}/bin/python")
    assert "was not found on the other machine" in config("vscode", "--via", far.web1).said


def test_an_entry_for_a_machine_that_cannot_be_asked_holds_nothing_of_this_one(far, config):
    done = config("gemini", "--via", f"{far.ssh} stranger", "--logs", "~/my logs")
    assert "Permission denied" in done.said and "NOT CHECKED" in done.said
    assert done.command[-1] == "notes-diag serve --logs '~/my logs'"


def test_a_command_that_is_not_ssh_gets_each_argument_as_it_is(config, tmp_path):
    (tmp_path / ODD).mkdir()
    command = config("cursor", "--via", f"env -C {tmp_path}", "--logs", ODD).command
    assert command[:3] == ["env", "-C", str(tmp_path)] and command[-1] == str(tmp_path / ODD)


@pytest.mark.parametrize("host", HOSTS)
def test_wsl_gets_this_distributions_paths_and_no_shell(config, host, tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    wsl = ["wsl.exe", "--distribution", "Debian", "--user", getpass.getuser(), "--exec"]
    local = config(host, "--logs", ODD).command
    assert config(host, "--via", "wsl.exe", "--logs", ODD).command == wsl + local


@pytest.mark.parametrize(
    ("typed", "words", "leads_here"),
    [
        ("wsl -d debian -u ops --", "wsl -d debian -u ops --exec a b", True),
        (
            r"C:\Windows\WSL.EXE -u ops -e",
            r"C:\Windows\WSL.EXE -u ops --distribution Debian --exec a b",
            True,
        ),
        ("wsl.exe -d Alpine", "wsl.exe -d Alpine --exec a b", False),
        ("wsl.exe -d Debian -u ops ssh web1", "wsl.exe -d Debian -u ops --exec ssh web1 'a b'", False),
        ("tsh ssh web1", "tsh ssh web1 'a b'", False),
    ],
)
def test_what_was_typed_is_kept(typed, words, leads_here, monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    via = Via(typed)
    assert (via.around(["a", "b"]), via.leads_here) == (shlex.split(words.replace("\\", "\\\\")), leads_here)


@pytest.mark.parametrize("host", ["codex", "claude-desktop"])
def test_windows_ssh_gets_its_backslashes_and_its_variable(config, host):
    done = config(host, "--here", "--via", r'ssh.exe -i "C:\Users\A B\key" -T web1')
    assert done.command[:3] == ["ssh.exe", "-i", r"C:\Users\A B\key"]
    assert done.env == {"PROGRAMDATA": r"C:\ProgramData"}


@pytest.mark.parametrize(("typed", "cause"), [(" ", "takes a command"), ("ssh 'web1", "quote is not closed")])
def test_a_bad_command_is_refused(config, typed, cause):
    assert cause in config("cursor", "--via", typed).said


@settings(max_examples=60)
@given(st.lists(st.text("a ${}'\"\\`*~;!\né"), min_size=1, max_size=4))
def test_a_shell_gives_back_the_words_and_a_host_sees_no_variable(words):
    line = Via("ssh web1").around(["printf", r"%s\0", *words])[-1]
    assert subprocess.check_output(["sh", "-c", line], text=True).split("\0")[:-1] == words
    assert "$a" not in line and "${" not in line
