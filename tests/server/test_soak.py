"""A few seconds of the soak; `python -m bench.soak` runs it for ten minutes."""

import asyncio
import os

import pytest

from bench.soak import soak


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="looks at processes in /proc")
def test_concurrent_calls_are_right_while_logs_change(tmp_path):
    callers, samples = asyncio.run(soak(tmp_path, 6))
    assert callers.wrong == []
    assert callers.counts["cancellations"] and callers.logs.rotations and callers.logs.epoch
    assert max(megabytes for megabytes, _ in samples) < 300
