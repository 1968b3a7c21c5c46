"""Carry out an approved plan. After any step, every line is in a file that the read tools see."""

import contextlib
import os
from collections.abc import Callable

from notes_diag.rotation import archives, store, system
from notes_diag.rotation.folder import LogFolder, identity_of
from notes_diag.rotation.plan import Action, Change, Plan, Remark
from notes_diag.rotation.planner import planned_folder, planned_log
from notes_diag.rotation.refusals import NotApproved, StalePlan

_WRITERS = {system.Writers.SOME: Remark.WRITER_STAYS, system.Writers.UNKNOWN: Remark.WRITER_UNKNOWN}


def apply_plan(plan: Plan, give_up: Callable[[], bool] = lambda: False) -> list[Change]:
    """What was done, by file. Once the live file is swapped nothing is refused, only left undone."""
    with planned_folder(plan) as folder:
        if not store.is_approved(plan):
            raise NotApproved
        folder.lock(give_up)
        store.load(plan.id)  # it may have been used, or have expired, during the wait
        with planned_log(plan, folder) as log:
            store.use_up(plan)
            _swap(folder, plan.live, log)
            older = [archives.carry_out(folder, change, give_up) for change in plan.older]
            with contextlib.suppress(OSError):  # a rename that a power cut undoes loses nothing
                folder.sync()
            remark = _WRITERS.get(system.writers_of(log))
            return [plan.live._replace(size=os.fstat(log).st_size, remark=remark), *older]


def _swap(folder: LogFolder, live: Change, log: int) -> None:
    """The new file starts under the archive's name, so the old one is never under a hidden name."""
    with folder.draft(live.to, like=log) as new:
        unused = Change(Action.DELETE, live.to, 0, identity_of(new))
    try:
        folder.exchange(live.file, live.to)
    except OSError:
        folder.unlink(live.to)
        raise
    if not folder.holds(live.to, log):
        # Something else took the log's name since it was checked. Give that its name back.
        folder.exchange(live.file, live.to)
        archives.carry_out(folder, unused, lambda: False)
        raise StalePlan
