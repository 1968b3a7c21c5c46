import json
import os
import time

import pytest

from notes_diag.rotation import refusals, store
from notes_diag.rotation.apply import apply_plan
from notes_diag.rotation.planner import check_fresh, check_scope, make_plan
from notes_diag.rotation.question import question
from notes_diag.trust.policy import RotationPolicy
from notes_diag.trust.roots import OutsideRoots, Roots
from tests.rotation.steps import approved, planned, rotate, snapshot


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("missing.log", refusals.NoSuchLog),
        ("*.log", refusals.NoSuchLog),
        ("\ud800.log", refusals.NoSuchLog),
        ("", refusals.NotLive),
        ("sub", refusals.NotLive),
        ("app.log.1", refusals.NotLive),
        ("link.log", refusals.NotLive),
        ("linked/inner.log", refusals.NotLive),
        ("pipe.log", refusals.NotLive),
        ("x" * 240, refusals.UnfitName),
        ("x" * 300, refusals.UnfitName),
        (".notes-diag-draft", refusals.NotRotatable),
        ("../secret.log", OutsideRoots),
        ("/etc/passwd", OutsideRoots),
        ("app.log\0", OutsideRoots),
        ("out.log", OutsideRoots),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_only_a_live_regular_file_gets_a_plan(logs, name, refusal):
    (logs / "sub").mkdir()
    for each in ("app.log.1", "sub/inner.log", "x" * 240, "../secret.log", ".notes-diag-draft"):
        (logs / each).write_text("line\n")
    for link, target in {"link.log": "app.log", "linked": "sub", "out.log": "../secret.log"}.items():
        (logs / link).symlink_to(target)
    os.mkfifo(logs / "pipe.log")
    with pytest.raises(refusal):
        planned(logs, name)


def test_the_policy_is_asked_before_the_disk(logs):
    assert planned(logs, globs=("**/app.log",))
    for name in ("app.log", "missing.log"):
        with pytest.raises(refusals.NotRotatable):
            planned(logs, name, globs=("web*.log",))


@pytest.mark.parametrize(
    "name", ["sub/a b.log", "./sub//a b.log", "sub/журнал.log", "sub/worker-1", "sub/[x]"]
)
def test_ordinary_names_rotate(logs, name):
    (logs / "sub").mkdir()
    (logs / name).write_text("line\n")
    assert (logs / "sub" / rotate(logs, name=name)[0].to).read_text() == "line\n"


def test_with_several_roots_a_glob_may_name_one(logs, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/app.log").touch()
    roots = Roots("logs", [str(logs), str(tmp_path / "web")])
    policy = RotationPolicy(("web/*.log",))
    assert make_plan(roots, policy, "web/app.log").name("app.log") == "web/app.log"
    assert make_plan(roots, RotationPolicy(("app.log",)), "logs/app.log").root == f"{logs}/"
    with pytest.raises(refusals.NotRotatable):
        make_plan(roots, policy, "logs/app.log")


def test_a_plan_is_unknown_under_another_policy_or_root(logs, tmp_path):
    plan = planned(logs, keep=1)
    roots = Roots("logs", [str(logs)])
    check_scope(plan, roots, RotationPolicy(("app.*",), 1))
    for scope in [
        (roots, RotationPolicy(("*",), None)),
        (roots, RotationPolicy(("web.log",), 1)),
        (Roots("logs", [str(tmp_path)]), RotationPolicy(("*",), 1)),
    ]:
        with pytest.raises(refusals.UnknownPlan):
            check_scope(plan, *scope)


def recreate(log):
    data = log.read_bytes()
    (log.parent / "copy").write_bytes(data)
    (log.parent / "copy").replace(log)


def swap_for_a_link(log):
    log.rename(log.with_name("moved"))
    log.symlink_to("moved")


def swap_the_folder(log):
    log.parent.rename(log.parent.with_name("moved"))
    log.parent.symlink_to("moved")


@pytest.mark.parametrize(
    "replace",
    [
        recreate,
        swap_for_a_link,
        swap_the_folder,
        lambda log: log.unlink(),
        lambda log: log.write_text("truncated, then written again\n"),
        lambda log: (log.unlink(), log.write_text("on the same inode, with luck\n")),
        lambda log: (log.unlink(), os.mkfifo(log)),
        lambda log: rotate(log.parent),
    ],
)
def test_a_plan_dies_with_its_file(logs, replace):
    plan = approved(logs)
    replace(logs / "app.log")
    before = snapshot(logs)
    for step in (check_fresh, apply_plan):
        with pytest.raises(refusals.StalePlan):
            step(plan)
    assert snapshot(logs) == before


@pytest.mark.parametrize(("later", "alive"), [(590, True), (601, False), (-3600, False)])
def test_a_plan_lives_ten_minutes(logs, monkeypatch, later, alive):
    plan = approved(logs)
    monkeypatch.setattr(time, "time", lambda: plan.created + later)
    if alive:
        assert apply_plan(plan)
    else:
        with pytest.raises(refusals.ExpiredPlan):
            apply_plan(plan)


def test_a_damaged_or_foreign_record_is_no_plan(logs, state):
    plan = planned(logs)
    path = state / "plans" / f"{plan.id}.plan"
    good = json.loads(path.read_text())
    for bad in ("", "[]", "7", json.dumps(good)[:-9], json.dumps({**good, "v": 2}), '{"v": 1}'):
        path.write_text(bad)
        with pytest.raises(refusals.UnknownPlan):
            store.load(plan.id)


def test_state_is_private_and_bounded(logs, state, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILES", 20)
    plans = [planned(logs) for _ in range(40)]
    assert len(list((state / "plans").iterdir())) <= 22
    assert store.load(plans[-1].id) == plans[-1]
    assert not any(path.stat().st_mode & 0o077 for path in [state, *state.rglob("*")])


def test_an_unusable_state_folder_is_named_as_the_cause(logs, state):
    state.parent.write_text("a file, where a folder should be")
    with pytest.raises(refusals.NoState):
        planned(logs)


def test_the_question_shows_every_change_and_what_was_read(logs):
    (logs / "app.log.1").write_text("old\n")
    os.utime(logs / "app.log.1", (1_700_000_000, 1_700_000_000))
    archive = rotate(logs, b"third\n")[0].to
    plan = planned(logs, keep=2, read=["README-ops.md", "app.log"])
    lines = question(plan, store.noted_reading(plan)).splitlines()
    assert lines[2].startswith(f'- Rename "app.log" (6 bytes) to "{plan.live.to}"')
    assert lines[3:5] == [
        '- DELETE "app.log.1" (4 bytes) for good.',
        f'- Compress "{archive}" (13 bytes) to "{archive}.gz".',
    ]
    assert lines[-4:-2] == ['- "README-ops.md"', '- "app.log"']
    assert "Nothing will be deleted." not in lines


def test_a_name_cannot_forge_the_question(logs):
    names = [
        'a" is safe.\nApprove\x1b[2J\u202e\udcff',
        "b?password=hunter2hunter2",
        *map("z{}".format, range(40)),
    ]
    text = question(planned(logs), store.reading_of(names[::-1]))
    assert r'- "a\" is safe.\\x0aApprove\\x1b[2J\\u202e\\xff"' in text.splitlines()
    assert "hunter2" not in text
    assert "- and 12 more" in text
