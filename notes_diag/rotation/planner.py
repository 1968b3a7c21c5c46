"""Work out a plan, and check later that it still fits. Nothing here changes a file."""

import contextlib
import os
import posixpath
import secrets
import stat
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from notes_diag.rotation import system
from notes_diag.rotation.archives import BUSY
from notes_diag.rotation.folder import LogFolder, has_identity, identity_of
from notes_diag.rotation.naming import GZIP, is_newest, next_archive, stamp_of, sure_archives
from notes_diag.rotation.plan import Action, Change, Plan, Remark
from notes_diag.rotation.refusals import (
    CannotKeepOwner,
    NoAccess,
    NoSuchLog,
    NotLive,
    NotRotatable,
    StalePlan,
    UnfitName,
    UnknownPlan,
    refusing,
)
from notes_diag.sources.files.discover.generations import Claim, Place, place_of
from notes_diag.sources.files.discover.order import Member, oldest_first
from notes_diag.trust.policy import RotationPolicy
from notes_diag.trust.roots import Root, Roots
from notes_diag.trust.walk import SCRATCH_PREFIX

MAX_OLDER = 20  # as many changes as a person will really read before saying yes


def _covers(policy: RotationPolicy, label: str, relative: str) -> bool:
    globs = [form for glob in policy.files for form in (glob, glob.replace("**/", ""))]
    return any(fnmatchcase(name, glob) for glob in globs for name in (relative, label + relative))


def make_plan(roots: Roots, policy: RotationPolicy, name: str) -> Plan:
    system.require_support()
    try:
        located = roots.locate(name)
    except UnicodeError:
        located = None
    if located is None:
        raise NoSuchLog
    root = next(root for root in roots.roots if name.startswith(root.prefix))
    relative = posixpath.normpath(f"./{located.removeprefix(root.path)}")
    log = posixpath.basename(relative)
    below = relative.removesuffix(log)
    if not _covers(policy, root.prefix, relative) or log.startswith(SCRATCH_PREFIX):
        raise NotRotatable
    with refusing(), LogFolder(root.path, below) as folder, folder.read(log) as descriptor:
        names = folder.names()
        place = place_of(log, names)
        if not place.live and place.claim is not Claim.POSSIBLE:
            raise NotLive
        now = time.time()
        archive = next_archive(log, names, datetime.fromtimestamp(now, UTC))
        too_long = len(os.fsencode(archive + GZIP)) > os.fpathconf(folder.descriptor, "PC_NAME_MAX")
        if too_long or place_of(archive, names).log != log:
            raise UnfitName
        status = os.fstat(descriptor)
        if not folder.is_writable():
            raise NoAccess
        if os.geteuid() not in (0, status.st_uid):
            raise CannotKeepOwner
        remark = Remark.WRITER_OPEN if system.writer_in_sight(status, log) else None
        live = Change(Action.ROTATE, log, status.st_size, identity_of(descriptor), archive, remark)
        older, postponed = _older_changes(folder, live, names, policy.keep)
    return Plan(secrets.token_hex(8), now, root.path, root.prefix, below, policy.keep, live, older, postponed)


def _generations(folder: LogFolder, log: str, names: set[str]) -> list[tuple[Place, str, int]]:
    """The log's sure archives that are regular files, oldest first, each with its name and size."""
    members = []
    for name in sure_archives(log, names):
        with contextlib.suppress(FileNotFoundError):
            status = folder.status(name)
            if stat.S_ISREG(status.st_mode):
                members.append(Member(place_of(name, names), status.st_mtime, (name, status.st_size)))
    return [(each.place, *each.file) for each in oldest_first(members)]


def _due(folder: LogFolder, live: Change, names: set[str], keep: int | None) -> list[tuple[Action, str]]:
    """Deletions come first, as they make room for compressing."""
    generations = _generations(folder, live.file, names)
    # An empty archive takes none of the `keep` places, or idle rotations would push out real lines.
    # A generation that is there both plain and compressed takes one.
    filled = list(dict.fromkeys((place.date, place.number) for place, _, size in generations[::-1] if size))
    kept = set(filled if keep is None else filled[: keep - bool(live.size)])
    delete, compress = [], []
    past_kept = False
    for place, name, size in generations:
        stays = bool(size) and (place.date, place.number) in kept
        past_kept |= stays
        # Without an empty app.log.1, nothing would show any more that app.log.2 is an archive.
        if not stays and (size or place.date or not past_kept):
            delete.append((Action.DELETE, name))
        elif not place.compressed and stamp_of(live.file, name):  # another rotator expects its own names
            compress.append((Action.COMPRESS, name))
    return compress if keep is None else delete + compress


def _older_changes(
    folder: LogFolder, live: Change, names: set[str], keep: int | None
) -> tuple[tuple[Change, ...], int]:
    changes: list[Change] = []
    left: list[Change] = []
    due = _due(folder, live, names, keep)
    while due and len(changes) < MAX_OLDER:
        action, name = due.pop(0)
        # What cannot be opened cannot be identified either, so it stays out of the plan.
        with contextlib.suppress(OSError, NotLive), folder.read(name) as descriptor:
            change = Change(action, name, os.fstat(descriptor).st_size, identity_of(descriptor))
            if remark := BUSY.get(system.writers_of(descriptor)):
                left.append(change._replace(action=Action.LEAVE, remark=remark))
            else:
                changes.append(change._replace(to=name + GZIP) if action is Action.COMPRESS else change)
    return tuple((changes + left)[:MAX_OLDER]), len(due)


def check_scope(plan: Plan, roots: Roots, policy: RotationPolicy) -> None:
    """Servers share the state folder, and one must not carry out what only another's policy allows."""
    relative = plan.folder + plan.live.file
    served = Root(plan.label, plan.root) in roots.roots and roots.allows(plan.root + relative)
    if not (served and _covers(policy, plan.label, relative) and plan.keep == policy.keep):
        raise UnknownPlan


@contextlib.contextmanager
def planned_folder(plan: Plan) -> Iterator[LogFolder]:
    """Inside it, a log or folder that is gone, or has become a link, means that the plan is stale."""
    try:
        with refusing(), LogFolder(plan.root, plan.folder) as folder:
            yield folder
    except (NoSuchLog, NotLive):
        raise StalePlan from None


@contextlib.contextmanager
def planned_log(plan: Plan, folder: LogFolder) -> Iterator[int]:
    live = plan.live
    with folder.read(live.file) as descriptor:
        if not has_identity(descriptor, live.identity) or not is_newest(live.file, live.to, folder.names()):
            raise StalePlan
        if not folder.is_writable():
            raise NoAccess
        yield descriptor


def check_fresh(plan: Plan) -> None:
    """Refuse a plan that can no longer work, before a person is troubled with it."""
    with planned_folder(plan) as folder, planned_log(plan, folder):
        pass
