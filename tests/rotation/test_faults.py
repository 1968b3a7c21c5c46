"""Something goes wrong before each system call of an apply, in turn."""

import errno
import itertools
import os
import resource
import signal
import tempfile
from pathlib import Path

import pytest

from notes_diag.rotation import refusals, system
from notes_diag.rotation.apply import apply_plan
from notes_diag.rotation.plan import Action, Remark
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.walk import SCRATCH_PREFIX
from tests.harness import Tools
from tests.rotation.steps import append, approved, at_step, history, in_child, planned, rotate, snapshot

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

DOOMED, OLDER = "app.log.20200101T000000.000000Z", "app.log.20200102T000000.000000Z"
KEPT = b"older\nlive\n"
NOBODY = 65534


def each_step(tmp_path):
    """A fresh folder for each step, with a plan that swaps one file, deletes one and compresses one."""
    for step in itertools.count(1):
        logs = tmp_path / str(step)
        logs.mkdir()
        for name, text in {DOOMED: "doomed\n", OLDER: "older\n", "app.log": "live\n"}.items():
            (logs / name).write_text(text)
            (logs / name).chmod(0o664)
        plan = approved(logs, keep=2)
        assert [change.action for change in plan.older] == [Action.DELETE, Action.COMPRESS]
        yield step, logs, plan


def searched(logs):
    found = Tools(logs)("log_search", file="app.log")
    assert found["complete"]
    return [match["text"] for match in found["matches"]]


def assert_recovers(logs):
    assert history(logs).removeprefix(b"doomed\n") == KEPT
    assert {path.stat().st_mode & 0o777 for path in logs.glob("app.log*")} == {0o664}
    append(logs / "app.log", b"next\n")
    assert all(change.action is not Action.LEAVE for change in rotate(logs))
    assert history(logs).removeprefix(b"doomed\n") == KEPT + b"next\n"
    assert not [name for name in snapshot(logs) if name.startswith(SCRATCH_PREFIX) or name == OLDER]


def test_kill_9_at_each_step_loses_nothing_and_the_next_run_recovers(tmp_path):
    states = set()
    for step, logs, plan in each_step(tmp_path):

        def work(step=step, plan=plan):
            with at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                apply_plan(plan)

        code = in_child(work)
        states.add(
            frozenset(
                (name.replace(plan.live.to, "new"), bool(data)) for name, data in snapshot(logs).items()
            )
        )
        assert searched(logs) in (["doomed", "older", "live"], ["older", "live"])
        assert_recovers(logs)
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert len(states) >= 10  # every arrangement of names between the first and the last was met


def test_an_error_at_each_step_loses_nothing(tmp_path):
    def fail():
        raise OSError(errno.ENOSPC, "a name that must not be repeated")

    refused = set()
    for step, logs, plan in each_step(tmp_path):

        def work(step=step, plan=plan, logs=logs):
            with at_step(step, fail) as came:
                try:
                    apply_plan(plan)
                except Refusal as refusal:
                    (tmp_path / "refusal").write_text(refusal.code)
            os._exit(0 if came else 3)

        exit_code = in_child(work)  # so that a descriptor whose close was made to fail is closed
        assert_recovers(logs)
        if exit_code == 3:
            break
        assert exit_code == 0
        refused |= {path.read_text() for path in tmp_path.glob("refusal")}
    assert "disk_full" in refused


def test_a_link_swapped_in_at_any_step_is_never_followed_or_moved(tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("outside\n")
    refused = 0
    for step, logs, plan in each_step(tmp_path):

        def swap(log=logs / "app.log"):
            log.rename(log.with_name("moved"))
            log.symlink_to(outside)

        with at_step(step, swap) as came:
            try:
                apply_plan(plan)
            except refusals.StalePlan:
                refused += 1
                assert set(snapshot(logs)) == {DOOMED, OLDER, "app.log", "moved"}
        if not came:
            break
        assert [path.name for path in logs.iterdir() if path.is_symlink()] == ["app.log"]
        assert b"live\n" in snapshot(logs).values()
    assert refused > 10
    assert outside.read_text() == "outside\n"


def test_a_writer_that_arrives_during_compression_gets_its_file(tmp_path):
    left = 0
    for step, logs, plan in each_step(tmp_path):
        turned_away = []

        def knock(path=logs / OLDER, turned_away=turned_away):
            try:
                os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
            except BlockingIOError:  # it broke the lease, where a blocking open would be waiting
                turned_away.append(True)
            except FileNotFoundError:
                pass

        with at_step(step, knock) as came:
            done = apply_plan(plan)
        if not came:
            break
        if turned_away:
            left += 1
            assert (done[-1].action, done[-1].remark) == (Action.LEAVE, Remark.IN_USE)
            assert [path.name for path in logs.glob(f"{OLDER}*")] == [OLDER]
        assert history(logs) == KEPT
    assert left > 10


def test_a_copy_that_does_not_fit_leaves_the_plain_archive(logs):
    data = os.urandom(300_000)
    (logs / "app.log").write_bytes(data)
    archive = rotate(logs)[0].to
    plan = approved(logs)

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        assert apply_plan(plan)[1].remark is Remark.NO_SPACE

    assert in_child(work) == 0
    assert snapshot(logs) == {"app.log": b"", plan.live.to: b"", archive: data}


def test_a_file_system_that_cannot_swap_is_refused(logs, monkeypatch):
    monkeypatch.setattr(system, "_RENAME_EXCHANGE", 1 << 20)  # a flag that the kernel does not know
    with pytest.raises(refusals.Unsupported):
        rotate(logs)
    assert snapshot(logs) == {"app.log": b"first\nsecond\n"}


def as_plain_user(work, prepare=lambda log: None):
    """Root may write anywhere, so as root the work is done by another user, in a folder it can reach."""
    with tempfile.TemporaryDirectory() as top:
        logs = Path(top, "logs")
        logs.mkdir()
        (logs / "app.log").write_text("line\n")
        for path in (top, logs, logs / "app.log") if os.geteuid() == 0 else ():
            os.chown(path, NOBODY, NOBODY)
        prepare(logs / "app.log")

        def child():
            os.environ["XDG_STATE_HOME"] = top
            if os.geteuid() == 0:
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            work(logs)

        assert in_child(child) == 0
        assert snapshot(logs) == {"app.log": b"line\n"}


def test_a_read_only_folder_is_refused_at_both_steps():
    def work(logs):
        plan = approved(logs)
        logs.chmod(0o555)
        for step in (lambda: apply_plan(plan), lambda: planned(logs)):
            with pytest.raises(refusals.NoAccess):
                step()

    as_plain_user(work)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file for someone else")
@pytest.mark.parametrize("owner", [(1234, NOBODY), (NOBODY, 1234)])
def test_an_owner_that_cannot_be_kept_is_refused(owner):
    def work(logs):
        with pytest.raises(refusals.CannotKeepOwner):
            rotate(logs)

    as_plain_user(work, lambda log: os.chown(log, *owner))
