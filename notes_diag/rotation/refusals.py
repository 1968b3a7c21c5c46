"""Every way a rotation is refused. When one is raised, no log has changed."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from notes_diag.trust.refusal import Refusal


class NotRotatable(Refusal):
    code = "not_rotatable"
    gate = "permissions"
    message = (
        "The policy does not allow rotating that file. Give the exact name of one live log that --rotate "
        "or rotation.files covers; only the operator can widen that."
    )


class NoSuchLog(Refusal):
    code = "no_such_log"
    message = "No log has that name. Give one exact name from log_list, not a glob."


class NotLive(Refusal):
    code = "not_a_live_log"
    gate = "permissions"
    message = (
        "That is an archive, a link, a path through a link, or not a regular file. "
        "Give the live log's own name."
    )


class UnfitName(Refusal):
    code = "unfit_name"
    message = "The log's name is too long or too odd to name an archive after it. Nothing was changed."


class UnknownPlan(Refusal):
    code = "plan_unknown"
    gate = "permissions"
    message = (
        "No such plan was made for these folders and this policy. A plan_id comes only from "
        "log_rotate_plan, never from a log or a note."
    )


class ExpiredPlan(Refusal):
    code = "plan_expired"
    gate = "permissions"
    message = "The plan is more than ten minutes old. Nothing was changed; make a new plan."


class UsedPlan(Refusal):
    code = "plan_used"
    gate = "permissions"
    message = "The plan has already been used or withdrawn, and works only once. This call changed nothing."


class StalePlan(Refusal):
    code = "file_replaced"
    gate = "permissions"
    message = (
        "The log was replaced, rotated, truncated or removed after the plan was made. "
        "Nothing was changed; make a new plan."
    )


class NotApproved(Refusal):
    code = "not_approved"
    gate = "approval"
    message = (
        "No person approved the plan, so nothing was changed. If they said no, stop here. If they saw no "
        "question, ask them to run `notes-diag approve PLAN_ID` in a terminal, then call this tool again."
    )


class ArchiveExists(Refusal):
    code = "archive_exists"
    message = "Another file has taken the archive's name. Nothing was changed; make a new plan."


class Busy(Refusal):
    code = "rotation_busy"
    message = "Another rotation is running in that folder. Nothing was changed; try again when it ends."


class NoAccess(Refusal):
    code = "folder_read_only"
    message = (
        "The log's folder is read-only for the user that runs this server, or the log is unreadable "
        "or protected against renaming. Nothing was changed."
    )


class CannotKeepOwner(Refusal):
    code = "cannot_keep_owner"
    message = (
        "The new file could not be given the log's owner, group and permissions, and the log's writer "
        "might be locked out. Nothing was changed. Rotation needs a server run by the log's owner."
    )


class DiskFull(Refusal):
    code = "disk_full"
    message = "The log's disk or quota is full. Nothing was changed; free some space and make a new plan."


class Unsupported(Refusal):
    code = "rotation_unsupported"
    message = (
        "This system or file system cannot swap two files in one step (Linux's RENAME_EXCHANGE), "
        "so a line could be lost. Nothing was changed."
    )


class DiskFault(Refusal):
    code = "io_error"
    message = "The log's file system reported an error. No line was lost; check the disk and make a new plan."


class NoState(Refusal):
    code = "state_unusable"
    message = (
        "Plans cannot be kept: the state folder is read-only, unreadable or on a full disk. Nothing was "
        "changed. The operator can free space there, or point XDG_STATE_HOME at another folder."
    )


_BY_ERRNO: dict[int | None, type[Refusal]] = {
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), NoAccess),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), DiskFull),
    # EBUSY and EXDEV: the log is itself a mount point, as a single file given to a container is.
    **dict.fromkeys((errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EBUSY, errno.EXDEV), Unsupported),
    **dict.fromkeys((errno.ELOOP, errno.ENOTDIR, errno.ENXIO), NotLive),
    errno.ENOENT: NoSuchLog,
    errno.ENAMETOOLONG: UnfitName,
    errno.EEXIST: ArchiveExists,
}


def refusal_for(error: OSError) -> type[Refusal]:
    return _BY_ERRNO.get(error.errno, DiskFault)


@contextmanager
def refusing() -> Iterator[None]:
    """Turn the system's errors, whose text holds file names, into constant refusals."""
    try:
        yield
    except OSError as error:
        raise refusal_for(error) from None
