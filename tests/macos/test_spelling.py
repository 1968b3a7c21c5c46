"""On a disk that ignores letter case or Unicode form, another spelling works, and gets round no rule."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unicodedata import normalize

import pytest

from notes_diag.cli.status import main as status
from notes_diag.guard.labels import Labels
from notes_diag.rotation.planner import make_plan
from notes_diag.rotation.refusals import NotRotatable
from notes_diag.trust.policy import RotationPolicy
from notes_diag.trust.roots import OutsideRoots, Roots
from tests.harness import Tools, served

DISKS = os.environ.get("NOTES_DIAG_TEST_DISKS")
pytestmark = pytest.mark.skipif(not DISKS, reason="needs the disks that .ci/macos mounts")
LINE = "2026-03-01T10:00:00Z ERROR disk full\n"
CAFE = normalize("NFD", "Café")  # as the Finder stores it; a keyboard gives the other form


@pytest.fixture(params=["exfat", "folding"])
def disk(request):
    """Files are made in `behind` and read in `top`. exFAT has no links, and minds the Unicode form."""
    folds = request.param == "folding"
    behind = Path(tempfile.mkdtemp(dir=f"{DISKS}/{'behind' if folds else 'exfat'}"))
    for name in (
        "Logs/App.log",
        f"Logs/{CAFE}/Pay.log",
        f"Notes/{CAFE}/Plan.md",
        "Notes/Ops/triage/SKILL.md",
    ):
        (behind / name).parent.mkdir(parents=True, exist_ok=True)
        (behind / name).write_text(LINE)
    yield SimpleNamespace(
        behind=behind,
        top=Path(DISKS, request.param, behind.name),
        cafe=normalize("NFC" if folds else "NFD", "CAFÉ"),
    )
    shutil.rmtree(behind)


on_the_model = pytest.mark.parametrize("disk", ["folding"], indirect=True)


def test_a_root_in_another_spelling_is_served_once(disk):
    roots = "--logs", disk.top / "LOGS" / disk.cafe, "--logs", disk.top / "Logs" / CAFE
    with served(*roots, "--notes", disk.top / "notes") as server:
        found = server("log_search", text="disk full")
        assert [match["file"] for match in found["matches"]] == ["Pay.log"] and found["complete"]
        assert server("note_read", name=f"{disk.cafe}/plan.MD")["text"] == LINE
        assert server.refusal("note_read", name="OPS/TRIAGE/skill.md")["error"] == "outside_roots"


def test_a_log_in_another_case_is_refused_and_not_taken_for_empty(disk):
    with served("--logs", disk.top / "Logs") as server:
        for name in ("APP.LOG", "*.LOG", disk.cafe):
            assert server.refusal("log_search", text="disk", file=name)["error"] == "no_such_file"


def test_the_state_and_the_policy_are_found_inside_a_root(disk, monkeypatch, capsys):
    (disk.behind / "Logs" / CAFE / "policy.json").write_text("{}")
    with pytest.raises(SystemExit):
        status(["--logs", f"{disk.top}/Logs/{CAFE}", "--policy", f"{disk.top}/LOGS/{disk.cafe}/policy.json"])
    assert "the policy file is inside" in capsys.readouterr().err
    monkeypatch.setenv("XDG_STATE_HOME", f"{disk.top}/logs/not-made-yet")
    with pytest.raises(SystemExit):
        status(["--logs", f"{disk.top}/LOGS"])
    assert "the state folder is inside" in capsys.readouterr().err


@pytest.mark.parametrize("rejected", ["Ops/triage", "ops/Triage"])
@pytest.mark.parametrize("name", ["Ops/triage/SKILL.md", "OPS/triage/SKILL.md"])
def test_a_rejected_skill_does_not_pass_for_its_connected_namesake(disk, rejected, name):
    connected = {"triage": "connect_minimal"}
    assert Tools(notes=[disk.top / "NOTES"], skills=connected)("note_read", name=name)["text"] == LINE
    with pytest.raises(OutsideRoots):
        Tools(notes=[disk.top / "NOTES"], skills=connected | {rejected: "reject"})("note_read", name=name)


@on_the_model
def test_a_spelling_that_only_the_disk_knows_gets_round_nothing(disk):
    skills = {"triage": "connect_minimal", "Ops/triage": "reject"}
    tools = Tools(notes=[disk.top / "No\u200ctes"], skills=skills, labels={"Plan.md": None})
    assert tools("note_read", name=(name := f"{CAFE}/P\u200clan.md"))["text"] == LINE
    assert Labels(tools.workspace).of_files_read([name]) == {"Plan.md"}
    with pytest.raises(OutsideRoots):
        tools("note_read", name="O\u200cps/triage/SKILL.md")


@on_the_model
def test_a_link_in_another_spelling_is_followed_but_not_into_a_skill(disk):
    (disk.behind / "Logs/skill.log").symlink_to(disk.top / "notes/ops/TRIAGE/skill.md")
    (disk.behind / "Logs/now.log").symlink_to(disk.top / "LOGS" / disk.cafe / "pay.log")
    tools = Tools(disk.top / "Logs")
    assert tools.texts(text="disk", file="now.log") == [LINE.strip()]
    assert len(tools.texts(text="disk")) == 2
    with pytest.raises(OutsideRoots):
        Tools(disk.top, notes=[disk.top / "Notes"]).texts(text="disk", file="Logs/skill.log")


def test_a_label_covers_every_spelling(disk):
    typed = normalize("NFC", "café")
    globs = {typed, f"{CAFE}/*", f"{disk.top}/notes/{typed}/*.MD"}
    tools = Tools(notes=[disk.top / "NOTES"], labels=dict.fromkeys([*globs, "cafe"]))
    for name in (f"{CAFE}/Plan.md", f"{disk.cafe}/PLAN.md"):
        assert tools("note_read", name=name)["text"] == LINE
        assert Labels(tools.workspace).of_files_read([name]) == globs


@on_the_model
def test_a_label_follows_a_link_that_spells_the_root_otherwise(disk):
    (disk.behind / "Logs/now.log").symlink_to(disk.top / "LOGS" / disk.cafe / "pay.log")
    labels = Labels(Tools(disk.top / "Logs", labels={"café/*": None}).workspace)
    assert labels.of_files_read(["now.log"]) == {"café/*"}


@pytest.mark.skipif(sys.platform != "linux", reason="rotation needs Linux")
def test_a_log_that_may_not_be_rotated_may_not_in_another_case(disk):
    with pytest.raises(NotRotatable):
        make_plan(Roots("logs", [f"{disk.top}/Logs"]), RotationPolicy(files=("[!A]*",)), "app.log")
