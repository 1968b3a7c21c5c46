"""A disk that is really full: a small tmpfs, in a mount namespace of the test's own."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from notes_diag.rotation import refusals
from notes_diag.rotation.plan import Action, Remark
from tests.harness import REPO
from tests.rotation.steps import history, rotate, snapshot


def fill(logs):
    data = os.urandom(300_000)
    (logs / "app.log").write_bytes(data)
    rotate(logs, b"next\n")

    filler = logs.with_name("filler")
    filler.mkdir()
    with suppress(OSError):
        (filler / "blocks").write_bytes(bytes(2 << 20))
    done = rotate(logs)
    assert [(each.action, each.remark) for each in done] == [
        (Action.ROTATE, None),
        (Action.LEAVE, Remark.NO_SPACE),
    ]

    with suppress(OSError):
        for number in range(100):
            (filler / str(number)).touch()
    before = snapshot(logs)
    with pytest.raises(refusals.DiskFull):
        rotate(logs)
    assert snapshot(logs) == before

    shutil.rmtree(filler)
    assert [each.action for each in rotate(logs)] == [Action.ROTATE, Action.COMPRESS, Action.COMPRESS]
    assert history(logs) == data + b"next\n"


def test_without_blocks_nothing_is_compressed_and_without_inodes_nothing_is_rotated(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=1m,nr_inodes=32 none "$0" && mkdir "$0/logs" && exec "$@"'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot have a mount namespace")
    command = [*mounted, sys.executable, "-m", "tests.rotation.test_full_disk", disk / "logs"]
    subprocess.run(command, cwd=REPO, check=True)


if __name__ == "__main__":
    fill(Path(sys.argv[1]))
