"""Compress or delete an earlier generation, under a lease that shows nobody is writing to it."""

import gzip
import os
import zlib
from collections.abc import Callable

from isal import isal_zlib

from notes_diag.rotation import system
from notes_diag.rotation.folder import TRASH, LogFolder, has_identity
from notes_diag.rotation.plan import Action, Change, Remark
from notes_diag.rotation.refusals import ArchiveExists, DiskFull, NoSuchLog, NotLive, refusing
from notes_diag.trust.refusal import Refusal

BUSY = {system.Writers.SOME: Remark.IN_USE, system.Writers.UNKNOWN: Remark.MAYBE_IN_USE}

_CHUNK = 1 << 20
_RESERVE = 16 << 20  # left free for the live log: a copy that filled the disk would cost it lines
_GZIP_WINDOW = 31
_REMARKS: dict[type[Refusal], Remark] = {
    NoSuchLog: Remark.CHANGED,
    NotLive: Remark.CHANGED,
    ArchiveExists: Remark.NAME_TAKEN,
    DiskFull: Remark.NO_SPACE,
}


class _Leave(Exception):
    def __init__(self, remark: Remark) -> None:
        self.remark = remark


def carry_out(folder: LogFolder, change: Change, give_up: Callable[[], bool]) -> Change:
    """The change if it was made. If not, the file is as it was, and the answer says why."""
    if change.action is Action.LEAVE:
        return change
    try:
        with refusing(), folder.read(change.file) as source, system.lease(source) as writers:
            if writers in BUSY:
                raise _Leave(BUSY[writers])
            # The person agreed to delete what was there then, not lines that came since.
            grown = change.action is Action.DELETE and os.fstat(source).st_size != change.size
            if grown or not has_identity(source, change.identity):
                raise _Leave(Remark.CHANGED)

            def check() -> None:
                if not system.lease_holds(source):
                    raise _Leave(Remark.IN_USE)
                if give_up():
                    raise _Leave(Remark.NO_TIME)

            check()
            if change.action is Action.COMPRESS:
                _compress(folder, change, source, check)
            else:
                _remove(folder, change.file, source)
        return change
    except _Leave as leave:
        remark = leave.remark
    except Refusal as refusal:
        remark = _REMARKS.get(type(refusal), Remark.FAILED)
    return change._replace(action=Action.LEAVE, to="", remark=remark)


def _remove(folder: LogFolder, name: str, leased: int) -> None:
    """The name goes first, so that a writer who arrives at the last moment can still be given it back."""
    if not folder.holds(name, leased):
        raise _Leave(Remark.CHANGED)
    folder.move(name, TRASH)
    if not (system.lease_holds(leased) and folder.holds(TRASH, leased)):
        folder.move(TRASH, name)
        raise _Leave(Remark.IN_USE)
    folder.unlink(TRASH)


def _compress(folder: LogFolder, change: Change, source: int, check: Callable[[], None]) -> None:
    _drop_leftover(folder, change.to, source, check)
    status = os.fstat(source)
    packer = isal_zlib.compressobj(wbits=_GZIP_WINDOW)
    with folder.draft(change.to, like=source) as target, open(target, "wb", closefd=False) as packed:
        for offset in range(0, status.st_size, _CHUNK):
            check()
            data = packer.compress(os.pread(source, _CHUNK, offset))
            disk = os.fstatvfs(target)
            if disk.f_bavail * disk.f_frsize - len(data) < min(_RESERVE, disk.f_blocks * disk.f_frsize // 20):
                raise DiskFull
            packed.write(data)
        packed.write(packer.flush())
        packed.flush()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))  # a syslog line's year comes from it
    try:
        folder.sync()
        _remove(folder, change.file, source)
    except (OSError, _Leave):
        if folder.holds(change.file, source):
            folder.unlink(change.to)
        raise


def _drop_leftover(folder: LogFolder, name: str, source: int, check: Callable[[], None]) -> None:
    """A killed rotation can leave both copies. The compressed one goes if the plain one has all it holds."""
    try:
        with folder.read(name) as old, open(old, "rb", closefd=False) as raw, gzip.open(raw) as unpacked:
            offset = 0
            while data := unpacked.read(_CHUNK):
                check()
                if data != os.pread(source, len(data), offset):
                    raise ArchiveExists
                offset += len(data)
    except FileNotFoundError:
        return
    except (NotLive, EOFError, gzip.BadGzipFile, zlib.error):
        raise ArchiveExists from None
    folder.unlink(name)
