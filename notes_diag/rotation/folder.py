"""A log's folder, held by descriptor, so that no link or rename can redirect a change elsewhere."""

import contextlib
import fcntl
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import Self

from notes_diag.rotation import system
from notes_diag.rotation.plan import Identity
from notes_diag.rotation.refusals import Busy, NotLive
from notes_diag.trust.walk import SCRATCH_PREFIX

# Only the holder of the folder's lock uses these, and neither is ever the only copy of a kept line.
DRAFT = f"{SCRATCH_PREFIX}draft"
TRASH = f"{SCRATCH_PREFIX}trash"

HEAD_BYTES = 4096
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def identity_of(descriptor: int, head_bytes: int = HEAD_BYTES) -> Identity:
    status = os.fstat(descriptor)
    head = os.pread(descriptor, head_bytes, 0)
    generation = system.inode_generation(descriptor)
    return Identity(status.st_dev, status.st_ino, generation, len(head), hashlib.sha256(head).hexdigest())


def has_identity(descriptor: int, known: Identity) -> bool:
    return identity_of(descriptor, known.head_bytes) == known


class LogFolder:
    def __init__(self, root: str, below: str) -> None:
        self.descriptor = os.open(root.rstrip("/") or "/", _FOLDER)
        for part in filter(None, below.split("/")):
            parent = self.descriptor
            try:
                self.descriptor = os.open(part, _FOLDER, dir_fd=parent)
            finally:
                os.close(parent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def lock(self, give_up: Callable[[], bool]) -> None:
        """Keep other rotations out until the folder is closed, and clear up after one that was killed."""
        while True:
            try:
                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if give_up():
                    raise Busy from None
                time.sleep(0.01)
        self.unlink(DRAFT)
        self.unlink(TRASH)

    def names(self) -> set[str]:
        return set(os.listdir(self.descriptor))

    def status(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self.descriptor, follow_symlinks=False)

    def holds(self, name: str, descriptor: int) -> bool:
        """Whether the name stands for this open file."""
        try:
            return os.path.samestat(self.status(name), os.fstat(descriptor))
        except FileNotFoundError:
            return False

    def is_writable(self) -> bool:
        return os.access(".", os.W_OK, dir_fd=self.descriptor, effective_ids=True)

    @contextlib.contextmanager
    def _opened(self, name: str, flags: int) -> Iterator[int]:
        descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NOCTTY, 0o600, dir_fd=self.descriptor)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextlib.contextmanager
    def read(self, name: str) -> Iterator[int]:
        # Looked at first as well, because merely opening a FIFO or a device has effects.
        if not stat.S_ISREG(self.status(name).st_mode):
            raise NotLive
        with self._opened(name, os.O_RDONLY | os.O_NONBLOCK) as descriptor:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise NotLive
            yield descriptor

    @contextlib.contextmanager
    def draft(self, name: str, like: int) -> Iterator[int]:
        """A new file with the access rights of `like`. It gets its name only when it is whole and on disk."""
        try:
            with self._opened(DRAFT, os.O_RDWR | os.O_CREAT | os.O_EXCL) as descriptor:
                system.copy_access(like, descriptor)
                yield descriptor
                os.fsync(descriptor)
            self.move(DRAFT, name)
        except BaseException:
            self.unlink(DRAFT)
            raise

    def move(self, old: str, new: str) -> None:
        system.move(self.descriptor, old, new)

    def exchange(self, one: str, other: str) -> None:
        system.exchange(self.descriptor, one, other)

    def unlink(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self.descriptor)

    def sync(self) -> None:
        os.fsync(self.descriptor)
