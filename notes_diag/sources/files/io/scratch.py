"""A temporary folder for log text. It holds that unmasked, so it goes however the process ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from notes_diag.trust.walk import SCRATCH_PREFIX

# After SIGKILL only another process can remove it. This one waits for the end of its input, and is nobody's
# child, since a host may kill a server with all its children.
_SWEEP = 'exec 3<&0; trap "" TERM; (read _ <&3; rm -rf -- "$0") &'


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
