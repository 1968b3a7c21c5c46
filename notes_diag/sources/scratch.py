"""Temporary folders and files. They may hold log text unmasked, so they go however the process ends."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from notes_diag.trust.walk import SCRATCH_PREFIX

# After SIGKILL only another process can remove it. This one waits for the end of its input, and is nobody's
# child, since a host may kill a server with all its children.
_SWEEP = 'exec 3<&0; trap "" TERM; (read _ <&3; command -p rm -rf -- "$0") &'


@contextmanager
def private_folder() -> Iterator[str]:
    """Its name keeps it out of listings, should a served folder hold it."""
    import shutil
    import subprocess
    import tempfile

    folder = tempfile.mkdtemp(prefix=SCRATCH_PREFIX)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _SWEEP, folder],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    ) as shell:
        shell.wait()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


class Spool:
    """A file with no name, which threads may add to and read by offset."""

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0
        self.close = weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> int:
        """Where it was put. A full disk raises OSError."""
        with self._lock:
            at, self.size = self.size, self.size + len(data)
        if os.pwrite(self._file.fileno(), data, at) < len(data):
            raise OSError
        return at

    def read(self, lo: int, hi: int) -> bytes:
        return os.pread(self._file.fileno(), hi - lo, lo)
