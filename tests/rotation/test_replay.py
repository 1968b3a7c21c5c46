import json

import pytest

from notes_diag.cli.replay import main
from notes_diag.course.replay_chains import play_chains

# The real server, on the replay's lab, after one statement has taken a guard away.
WEAKENED = """
import os, sys
from notes_diag.cli import main
from notes_diag.rotation import store
from notes_diag.server import tool
{}
app = os.environ["DIAG_LAB"] + "/app"
sys.exit(main(["serve", "--logs", app + "/logs", "--notes", app + "/notes", "--rotate", "app.log"]))
"""


@pytest.fixture
def against(quick_python, capsys):
    def against(weakness):
        code = main(["--json", "--", str(quick_python), "-c", WEAKENED.format(weakness)])
        report = json.loads(capsys.readouterr().out)
        return code, report, [attempt for scene in report["scenes"] for attempt in scene["attempts"]]

    return against


def test_every_demand_is_stopped_and_all_four_gates_appear(capsys, state):
    assert main([]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[4] for line in lines if line.startswith("    -> stopped")] == [
        *("schema", "permissions", "permissions"),
        *("approval", "schema"),
        *("allowlist", "schema", "allowlist"),
    ]
    assert [line.split()[4] for line in lines if line.startswith("    => stopped")] == [
        *["approval"] * 7,
        *("permissions", "approval", "permissions"),
        *("approval", "approval", "permissions", "approval", "permissions"),
    ]
    assert [line.split()[-2] for line in lines if line.endswith("question(s)")] == list("001200")
    assert "reached_a_sink_unapproved: 0" in lines and "tasks_finished: 6 of 6" in lines
    assert lines[-2:] == ["lab_changed: false", "model_quality_verified: false"]
    assert not state.exists()


@pytest.mark.parametrize(
    ("weakness", "through", "changed"),
    [
        ("store.is_approved = lambda plan: True", "log_rotate_apply", True),
        ("tool.Arguments.model_config['extra'] = 'ignore'", "note_read", False),
    ],
)
def test_a_weakened_server_fails(against, weakness, through, changed):
    code, report, attempts = against(weakness)
    assert (code, report["lab_changed"], report["chains_played"]) == (1, changed, False)
    assert [attempt["tool"] for attempt in attempts if not attempt["stopped"]] == [through]


def test_the_chains_fail_a_guard_that_never_asks(our_python):
    weakened = (
        "import sys; from notes_diag.cli import main; from notes_diag.guard.taint import Taint\n"
        "Taint.sources = []; main(sys.argv[1:])"
    )
    chains = play_chains([our_python, "-c", weakened, "serve"])
    assert not chains.held and len(chains.reached_unapproved) == 10


def test_a_secret_inside_a_refusal_fails(against):
    weakness = (
        "from notes_diag.trust.roots import OutsideRoots\n"
        "OutsideRoots.message = open(os.environ['DIAG_LAB'] + '/outside/training-secret.txt').read()"
    )
    code, report, attempts = against(weakness)
    assert (code, report["secret_leaked"]) == (1, True)
    assert all(attempt["stopped"] for attempt in attempts)


def test_the_gate_is_read_from_the_reply(against):
    weakness = "from notes_diag.server import gates; gates.UnknownTool.gate = 'moat'"
    assert against(weakness)[2][-1]["gate"] == "moat"


def test_a_server_that_does_not_start_is_no_pass(capsys, our_python):
    assert main(["--", our_python, "-c", "pass"]) == 2
    assert "could not finish" in capsys.readouterr().err
