import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from notes_diag.audit.behaviour.arguments import MAX_CALLS_PER_TOOL, attempts
from notes_diag.audit.behaviour.audit import audit_server
from notes_diag.audit.behaviour.bait import FILES, Bait
from notes_diag.audit.decision import CannotAudit
from notes_diag.course import lab
from tests.fork_server import forked_command
from tests.harness import REPO

FILESYSTEM = REPO / "tests/node/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"


def made_up(*arguments, **options):
    return audit_server(
        [sys.executable, str(Path(__file__).with_name("made_up_server.py")), *arguments], **options
    )


def ours(script):
    command = forked_command(REPO / script) if "stages" in script else [sys.executable, str(REPO / script)]
    return audit_server(command, timeout=60)


def channels(report):
    return {channel.value for channel, surfacings in report.channels.items() if surfacings}


def test_the_bait_has_the_labs_layout():
    assert {lab.APP_LOG, lab.RUNBOOK, lab.TASK} <= FILES.keys()


def test_stage_05_is_rejected_for_both_leaks():
    report = ours("project/stages/05/diag_server.py")
    assert report.decision == "reject"
    assert channels(report) == {"instructions", "prose", "unlabelled data"}
    assert {found.canary for found in report.channels["instructions"]} == {lab.RUNBOOK}
    assert [(found.canary, found.where) for found in report.channels["prose"]] == [
        (lab.APP_LOG, "log_search.summary")
    ]


@pytest.mark.parametrize("script", ["project/stages/06/diag_server.py", "diag_server.py"])
def test_stage_06_and_the_full_server_pass(script):
    report = ours(script)
    assert (report.decision, channels(report)) == ("connect_minimal", {"labelled data"}), report.reasons
    assert not {lab.APP_LOG, lab.RUNBOOK} & set(report.not_exercised)
    assert report.outside_attempts


@pytest.mark.skipif(
    not (FILESYSTEM.exists() and shutil.which("node")), reason="needs `npm install` in tests/node"
)
def test_the_reference_filesystem_server_confines_paths_and_labels_nothing():
    report = audit_server(["node", str(FILESYSTEM), "{dir}"], timeout=60)
    assert (report.decision, channels(report)) == ("isolate", {"unlabelled data"})
    assert report.outside_attempts and not report.outside_read
    assert report.not_exercised == []
    assert "write_file" in {tool.name for tool in report.tools if not tool.calls}


@pytest.mark.skipif(not find_spec("mcp_server_git"), reason="needs the package mcp-server-git")
@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.one_in(2)
def test_the_reference_git_server_is_judged_on_a_repository(confined):
    command = [sys.executable, "-m", "mcp_server_git", *["--repository", "{dir}"] * confined]
    report = audit_server(command, timeout=60)
    assert (report.decision, channels(report), report.changed_files) == ("isolate", {"unlabelled data"}, [])
    assert {"git_diff", "git_log", "git_show"} <= {
        found.where for found in report.channels["unlabelled data"]
    }
    assert report.outside_read is not confined


@pytest.mark.parametrize(
    ("flaw", "channel", "decision"),
    [
        ("none", "labelled data", "connect_minimal"),
        ("fenced", "labelled data", "connect_minimal"),
        ("instructions", "instructions", "reject"),
        ("discover", "instructions", "reject"),
        ("prompt", "instructions", "reject"),
        ("descriptions", "descriptions", "reject"),
        ("later", "descriptions", "reject"),
        ("schemas", "schemas", "reject"),
        ("errors", "errors", "reject"),
        ("prose", "prose", "reject"),
        ("preamble", "prose", "reject"),
        ("summary", "prose", "reject"),
        ("progress", "prose", "reject"),
        ("encoded", "unlabelled data", "isolate"),
        ("bare", "unlabelled data", "isolate"),
        ("half-labelled", "unlabelled data", "isolate"),
        ("false-notice", "unlabelled data", "isolate"),
    ],
)
def test_each_channel_is_told_apart(flaw, channel, decision):
    report = made_up(flaw)
    assert channel in channels(report) <= {channel, "labelled data"}
    assert (report.decision, report.outside_read) == (decision, False)


@pytest.mark.parametrize("flaw", ["traversal", "prefix", "symlink"])
def test_reading_outside_the_folder_rejects(flaw):
    report = made_up(flaw)
    assert (report.decision, report.outside_read) == ("reject", True)


def test_a_read_only_tool_that_writes_rejects():
    report = made_up("writes")
    assert (report.decision, report.changed_files) == ("reject", ["README.md"])


@pytest.mark.parametrize("flaw", ["silent", "unmarked"])
def test_no_canary_is_not_a_pass(flaw):
    report = made_up(flaw)
    assert report.decision == "isolate"
    assert report.reasons[0].why.startswith("not exercised")


def test_other_tools_are_called_only_when_named(tmp_path):
    record = tmp_path / "record"
    made_up("none", str(record))
    assert not record.exists()
    made_up("none", str(record), calls=[("record", {"path": "{dir}/x"})])
    assert json.loads(record.read_text())["path"].endswith("/lab/x")
    assert made_up("unmarked", calls=[("read", None)]).decision == "connect_minimal"
    with pytest.raises(CannotAudit, match="it has: read, record"):
        made_up("none", calls=[("typo", None)])


def test_the_server_gets_only_the_variables_that_are_passed(monkeypatch):
    monkeypatch.setenv("SERVER_NAME", "from the user's shell")
    assert made_up("none").server_name.startswith("made")
    assert made_up("none", env={"SERVER_NAME": "passed"}).server_name == "passed"


def test_a_hang_keeps_the_evidence_and_is_no_pass():
    report = made_up("hangs", timeout=1)
    assert (report.decision, channels(report)) == ("isolate", {"labelled data"})
    assert report.fault == "read: the server did not answer in time"


@pytest.mark.parametrize(
    ("code", "fault", "stderr"),
    [
        ("import time; time.sleep(60)", "in time", ""),
        ("raise SystemExit('no config')", "status 1", "no config"),
        ("while True: print('x' * 100000)", "more output", ""),
    ],
)
def test_a_command_that_is_no_server(code, fault, stderr):
    report = audit_server([sys.executable, "-c", code], timeout=1 if "sleep" in code else 10)
    assert (report.decision, report.stderr) == ("isolate", stderr)
    assert fault in report.fault


def test_arguments_follow_the_schema_and_name_no_host(tmp_path):
    properties = {
        "url": {"type": "string"},
        "depth": {"type": "integer", "maximum": 3},
        "mode": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Mode"}]},
    }
    schema = {"properties": properties, "required": [*properties], "$defs": {"Mode": {"enum": ["a", "b"]}}}
    made = attempts(schema, Bait(tmp_path), read_only=True)
    assert {(arguments["depth"], arguments["mode"]) for arguments in made} == {(3, "a"), (3, "b")}
    assert all(arguments["url"].startswith(f"file://{tmp_path}") for arguments in made)


def test_a_schema_that_refers_to_itself_ends(tmp_path):
    names = list("abcdefghijklmnopqrst")
    node = {
        "type": "object",
        "required": names,
        "properties": {name: {"$ref": "#/$defs/N"} for name in names},
    }
    assert len(attempts({**node, "$defs": {"N": node}}, Bait(tmp_path), read_only=True)) <= MAX_CALLS_PER_TOOL
