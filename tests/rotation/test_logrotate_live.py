import pytest

from tests.rotation.stress import LOGROTATE, SCHEMES, stress


@pytest.mark.skipif(not LOGROTATE, reason="logrotate is not installed")
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_tail_gives_each_line_on_disk_once_and_in_order(tmp_path, scheme):
    outcome = stress(tmp_path, scheme, rotations=8, pause=0.08)
    assert outcome.on_disk and not outcome.faults
