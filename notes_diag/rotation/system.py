"""The Linux calls that make a rotation lossless."""

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import stat
import sys
from collections.abc import Iterator
from enum import Enum, auto

from notes_diag.rotation.refusals import CannotKeepOwner, Unsupported

_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2
_FS_IOC_GETVERSION = 0x80087601
_ACCESS_ATTRIBUTES = ("system.posix_acl_access", "security.selinux")

_renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def is_supported() -> bool:
    return sys.platform == "linux" and _renameat2 is not None


def require_support() -> None:
    if not is_supported():
        raise Unsupported


def _rename(folder: int, old: str, new: str, flags: int) -> None:
    assert _renameat2 is not None
    if _renameat2(folder, os.fsencode(old), folder, os.fsencode(new), flags):
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))


def exchange(folder: int, one: str, other: str) -> None:
    """Swap two names in one step, so that a writer's open finds a file at every moment."""
    _rename(folder, one, other, _RENAME_EXCHANGE)


def move(folder: int, old: str, new: str) -> None:
    """Rename, but never over another file."""
    _rename(folder, old, new, _RENAME_NOREPLACE)


def inode_generation(descriptor: int) -> str:
    """A value that changes when an inode's number is reused; empty where the file system has none."""
    try:
        return fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8)).hex()
    except OSError:
        return ""


def _attribute(descriptor: int, name: str) -> bytes | None:
    try:
        return os.getxattr(descriptor, name)
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.ENOTSUP):
            return None
        raise


def copy_access(source: int, target: int) -> None:
    """Let exactly those use `target` who can use `source`: owner, group, ACL, SELinux label and mode."""
    status = os.fstat(source)
    try:
        os.fchown(target, status.st_uid, status.st_gid)
        for name in _ACCESS_ATTRIBUTES:
            wanted = _attribute(source, name)
            if wanted == _attribute(target, name):
                continue
            if wanted is None:
                os.removexattr(target, name)  # inherited from the folder
            else:
                os.setxattr(target, name, wanted)
        os.fchmod(target, stat.S_IMODE(status.st_mode))
    except OSError as error:
        if error.errno in (errno.EPERM, errno.EACCES, errno.EINVAL):
            raise CannotKeepOwner from None
        raise


class Writers(Enum):
    NONE = auto()
    SOME = auto()
    UNKNOWN = auto()


@contextlib.contextmanager
def lease(descriptor: int) -> Iterator[Writers]:
    """Ask the kernel who writes to a file. While the answer is NONE, a new writer waits in its open."""
    writers = Writers.NONE
    try:
        # A waiting writer is announced by SIGIO, which would kill us. SIGURG is ignored by default.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        writers = Writers.SOME if error.errno == errno.EAGAIN else Writers.UNKNOWN
    try:
        yield writers
    finally:
        if writers is Writers.NONE:
            with contextlib.suppress(OSError):  # the kernel ends a lease that was broken long ago
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def lease_holds(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_RDLCK


def writers_of(descriptor: int) -> Writers:
    with lease(descriptor) as writers:
        return writers


def writer_in_sight(status: os.stat_result, name: str) -> bool:
    """Whether /proc shows a writer. For a live log, where a lease would fail a non-blocking open."""
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), os.scandir(f"/proc/{process}/fd") as links:
            for link in links:
                with contextlib.suppress(OSError):
                    # The name comes first: a stat of every open file could hang on a dead mount.
                    if (
                        os.readlink(link).endswith(name)
                        and os.lstat(link).st_mode & stat.S_IWUSR
                        and os.path.samestat(os.stat(link), status)
                    ):
                        return True
    return False
