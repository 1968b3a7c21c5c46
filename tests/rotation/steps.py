"""Rotation without a server, and ways to look at a folder and to interrupt the work."""

import gzip
import os
import sys
import traceback
from contextlib import contextmanager

from notes_diag.rotation import store
from notes_diag.rotation.apply import apply_plan
from notes_diag.rotation.planner import make_plan
from notes_diag.trust.policy import RotationPolicy
from notes_diag.trust.roots import Roots
from notes_diag.trust.walk import SCRATCH_PREFIX


def planned(logs, name="app.log", keep=None, globs=("*",), read=()):
    plan = make_plan(Roots("logs", [str(logs)]), RotationPolicy(globs, keep), name)
    store.save(plan, store.reading_of(read))
    return store.load(plan.id)


def approved(logs, **how):
    plan = planned(logs, **how)
    store.approve(plan)
    return plan


def rotate(logs, then=b"", **how):
    done = apply_plan(approved(logs, **how))
    append(logs / how.get("name", "app.log"), then)
    return done


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def history(logs):
    """The bytes of app.log and its archives, oldest first. A copy beside its plain file counts once."""
    files = {
        name: gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in snapshot(logs).items()
        if not name.startswith(SCRATCH_PREFIX)
    }
    names = [name for name in files if not (name.endswith(".gz") and files.get(name[:-3]) == files[name])]
    return b"".join(files[name] for name in sorted(names, key=lambda name: (name == "app.log", name)))


@contextmanager
def at_step(number, act):
    """Call `act` just before the given system call. The list that is yielded shows whether it came."""
    seen, came = 0, []

    def watch(frame, event, function):
        nonlocal seen
        system_call = event == "c_call" and getattr(function, "__module__", "") in ("posix", "fcntl")
        if system_call or (event == "call" and frame.f_code.co_name == "_rename"):
            seen += 1
            if seen == number:
                came.append(number)
                act()

    sys.setprofile(watch)
    try:
        yield came
    finally:
        sys.setprofile(None)


def in_child(work):
    """Run it in a forked process, and return the exit code: minus the signal, if one killed it."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
