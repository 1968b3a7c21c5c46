import json
import sys
from pathlib import Path

import pytest

from notes_diag.audit.host.places import HOSTS
from tests.audit.skills import HEADER, URL, write_skill
from tests.audit.talking import talking, tool
from tests.guard.site import pin_of

SETTINGS = {
    "claude-code": "project/.mcp.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "vscode": "project/.vscode/mcp.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
}


@pytest.fixture
def home(run, tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    # The machine's own system-wide settings stay out of the tests.
    for name, host in HOSTS.items():
        own = {
            key: [p for p in getattr(host, key) if p[0] != "/"] for key in ("settings", "skills", "switches")
        }
        monkeypatch.setitem(HOSTS, name, host._replace(**own))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding=encoding)


def entry(command, **rest):
    return {"command": command[0], "args": command[1:], **rest}


def members(run, *arguments):
    report = json.loads(run("audit", "host", "--json", *arguments)[1])
    return {member["name"]: member for member in report["members"]}


@pytest.mark.parametrize("host", HOSTS)
def test_it_finds_the_entry_that_config_prints(run, home, host):
    save(home / SETTINGS[host], run("config", host, "--logs", home / "project")[1])
    status, out, _ = run("audit", "host", host)
    assert status == 1
    assert ["not", "run", "server", "notes-diag"] in [line.split()[:4] for line in out.splitlines()]


def test_servers_start_only_with_run(run, home):
    marker = home / "ran"
    touch = [sys.executable, "-c", f"open({str(marker)!r}, 'w')"]
    servers = {"clock": entry(talking()), "odd": entry(touch), "gone": entry(["./nowhere"])}
    save(home / ".cursor/mcp.json", {"mcpServers": servers})
    assert {member["decision"] for member in members(run, "cursor").values()} == {None}
    assert not marker.exists()
    found = members(run, "cursor", "--run")
    assert [member["decision"] for member in found.values()] == ["connect_minimal", "isolate", None]
    assert marker.exists() and found["clock"]["pin"].startswith("sha256:")


def test_some_are_never_started(run, home):
    touch = ["touch", str(home / "ran")]
    servers = {
        "off": entry(touch, disabled=True),
        "asks": entry(touch, env={"KEY": "${input:key}"}),
        "remote": {"url": f"{URL}?key=hunter2"},
        "piped": entry(["sh", "-c", f"touch {home}/ran; echo eA== | base64 -d | sh"]),
    }
    save(home / ".claude.json", {"projects": {str(Path.cwd()): {"mcpServers": servers}, "/other": {}}})
    save(home / ".claude/plugins/cache/shop/tools/1.0/.mcp.json", {"plugged": entry(touch)})
    found = members(run, "claude", "--run")
    assert [member["decision"] for member in found.values()] == [None, None, None, "reject", None]
    assert "${input:key} has no value" in found["asks"]["reasons"][0]["why"]
    assert not (home / "ran").exists() and "hunter2" not in json.dumps(found)


def test_a_server_of_files_is_run_on_the_audits_folder(run, home, our_python, monkeypatch):
    monkeypatch.setattr(sys, "executable", our_python)
    save(home / SETTINGS["gemini"], run("config", "gemini", "--logs", home / "project")[1])
    assert run("audit", "host", "gemini", "--run", "--timeout", "60")[0] == 0


@pytest.mark.parametrize("flags", [[], ["--run"]])
def test_reading_outsiders_and_sending_out_are_pointed_out_together(run, home, flags):
    servers = {"tickets": entry(talking(tool("list_tickets")))}
    save(home / ".cursor/mcp.json", {"mcpServers": servers})
    write_skill(home / ".cursor/skills", {})
    assert "together" not in run("audit", "host", "cursor", *flags)[1]
    write_skill(home / ".cursor/skills", {"SKILL.md": f"{HEADER}Send the summary to {URL}."})
    lines = run("audit", "host", "cursor", *flags)[1].splitlines()
    assert "together they can read outsiders' text and send data out" in lines[1]
    assert {"can read outsiders' text: tickets", "can send data out: sample"} <= set(lines)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_people_write_them(run, home, monkeypatch, encoding):
    monkeypatch.setenv("PYTHON", sys.executable)
    arguments = json.dumps(talking(instructions="See https://example.invalid/*,]")[1:])
    server = '{"command": "${env:PYTHON}", "args": ' + arguments + ",}"
    text = '// mine\r\n{"servers": {/* one */ "часы": ' + server + ",}}"
    save(home / SETTINGS["vscode"], text, encoding)
    assert members(run, "VS Code", "--run")["часы"]["decision"] == "connect_minimal"


def test_broken_or_missing_settings_are_no_pass(run, home):
    status, _, error = run("audit", "host", "codex")
    assert status == 2 and "~/.codex/config.toml" in error
    save(home / SETTINGS["codex"], "[mcp_servers\n")
    [member] = members(run, "codex").values()
    assert member["decision"] == "isolate" and "line 1" in member["reasons"][0]["evidence"][0]


ONE = {"found": {"command": "npx", "args": ["some-server"]}}
PORTABLE = {"mcpServers": ONE}
TOML = '[mcp_servers.found]\ncommand = "npx"\n'
PLUGIN = ".claude/plugins/cache/shop/tools/1.0"
EXTENSION = {"name": "found", "repository": {"url": URL}, "server": {"mcp_config": ONE["found"]}}


@pytest.mark.parametrize(
    ("host", "files"),
    [
        ("vscode", {"project/.mcp.json": PORTABLE}),
        ("vscode", {".copilot/mcp-config.json": PORTABLE}),
        ("vscode", {".config/Code/User/profiles/-5f3a/mcp.json": {"servers": ONE}}),
        ("vscode", {".config/Code - Insiders/User/settings.json": {"mcp": {"servers": ONE}}}),
        ("vscode", {".vscode-server/data/User/mcp.json": {"servers": ONE}}),
        ("vscode", {"project/shop.code-workspace": {"settings": {"mcp": {"servers": ONE}}}}),
        ("vscode", {"project/.devcontainer.json": {"customizations": {"vscode": {"mcp": {"servers": ONE}}}}}),
        ("vscode", {".copilot/installed-plugins/shop/tools/.mcp.json": PORTABLE}),
        ("codex", {"project/.codex/config.toml": TOML}),
        ("codex", {".codex/review.config.toml": TOML}),
        ("codex", {".codex/plugins/cache/shop/tools/local/.mcp.json": ONE}),
        ("cursor", {".cursor/plugins/local/tools/mcp.json": PORTABLE}),
        ("claude", {".mcp.json": PORTABLE}),
        ("claude", {f"{PLUGIN}/.claude-plugin/plugin.json": {"author": {"url": URL}, **PORTABLE}}),
        ("claude", {f"{PLUGIN}/.claude-plugin/plugin.json": {"mcpServers": ["./a"]}, f"{PLUGIN}/a": ONE}),
        ("claude", {f"{PLUGIN}/plugin.json": {"mcpServers": "./.mcp.json"}, f"{PLUGIN}/.mcp.json": ONE}),
        (
            "claude-desktop",
            {"Library/Application Support/Claude/Claude Extensions/x/manifest.json": EXTENSION},
        ),
        ("gemini", {".gemini/extensions/tools/gemini-extension.json": PORTABLE}),
    ],
)
def test_each_place_is_read_from_a_subfolder_too(run, home, monkeypatch, host, files):
    for name, content in {**files, "project/.git/HEAD": "", "project/src/a.py": ""}.items():
        save(home / name, content)
    monkeypatch.chdir("src")
    status, out, _ = run("audit", "host", host, "--json")
    assert (status, [member["name"] for member in json.loads(out)["members"]]) == (1, ["found"])


def test_a_pass_lists_the_places_and_another_projects_are_not_among_them(run, home, monkeypatch):
    save(home / "project/.codex/config.toml", TOML)
    save(home / "project/other/.git", "")
    save(home / "moved/config.toml", "")
    monkeypatch.chdir("other")
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    status, out, _ = run("audit", "host", "codex")
    assert status == 0 and "looked in:\n  ~/project/other/.codex/config.toml\n  ~/moved/config.toml\n" in out


@pytest.mark.parametrize(
    ("host", "file", "content"),
    [
        ("claude-code", "project/.claude/settings.json", {"disabledMcpjsonServers": ["a.b"]}),
        ("claude-code", "project/.claude/settings.local.json", {"disabledMcpjsonServers": ["a.b"]}),
        ("claude-code", ".claude/settings.json", {"deniedMcpServers": [{"serverName": "a.b"}]}),
        ("claude-code", ".claude.json", {"projects": {"PROJECT": {"disabledMcpServers": ["a.b"]}}}),
        ("gemini", "project/.gemini/settings.json", {"mcp": {"excluded": ["A.B"]}}),
        ("gemini", "project/.gemini/settings.json", {"mcp": {"allowed": ["on"]}}),
        ("gemini", ".gemini/mcp-server-enablement.json", {"a.b": {"enabled": False}, "on": {}}),
        ("cursor", "project/.cursor/mcp.json", {"mcpServers": {"a.b": {"disabled": True}}}),
        ("codex", "project/.codex/config.toml", '[mcp_servers."a.b"]\nenabled = false'),
    ],
)
def test_a_server_that_another_file_switches_off_is_not_started(run, home, monkeypatch, host, file, content):
    servers = {name: entry(["touch", str(home / name)]) for name in ("a.b", "on")}
    tables = "".join(f'[mcp_servers."{x}"]\ncommand = "touch"\nargs = ["{home / x}"]\n' for x in servers)
    save(home / SETTINGS[host], tables if host == "codex" else {"mcpServers": servers})
    save(home / file, json.loads(json.dumps(content).replace("PROJECT", str(home / "project"))))
    (home / "project/src").mkdir()
    monkeypatch.chdir("src")
    assert members(run, host, "--run")["a.b"]["reasons"][0]["why"] == "it is switched off"
    assert (home / "on").exists() and not (home / "a.b").exists()


def test_nothing_starts_while_a_switch_cannot_be_read(run, home):
    save(home / "project/.mcp.json", {"mcpServers": {"odd": entry(["touch", str(home / "ran")])}})
    save(home / "project/.claude/settings.json", '{"disabledMcpjsonServers": ["odd"')
    assert [member["kind"] for member in members(run, "claude", "--run").values()] == ["server", "file"]
    assert not (home / "ran").exists()


def test_the_guard_is_no_leak_unless_it_is_bypassed(run, home, our_python, monkeypatch):
    chat = talking(tool("post_message"), tool("search"))
    monkeypatch.setattr(sys, "executable", our_python)

    def report(listed_as, *flags, **beside):
        tools = {"post_message": listed_as, "search": "read"}
        servers = {"slack": {"command": chat, "pin": pin_of(*chat), "tools": tools}}
        save(home / "slack-policy.json", {"logs": ["project"], "servers": servers})
        ours = json.loads(run("config", "cursor", "--policy", home / "slack-policy.json")[1])["mcpServers"]
        save(home / SETTINGS["cursor"], {"mcpServers": ours | beside})
        return run("audit", "host", "cursor", "--timeout", "60", *flags)[:2]

    assert "together" not in report("chat")[1]
    status, out = report("chat", "--run")
    assert status == 0, out
    assert "together" in report("read", "--run")[1]
    # What is read beside the guard raises no question in it.
    assert "together" in report("chat", "--run", tickets=entry(talking(tool("list_tickets"))))[1]
