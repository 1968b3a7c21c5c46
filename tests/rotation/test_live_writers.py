import pytest

from tests.rotation.served import rotate_beside, tailing
from tests.rotation.writers import KINDS, lines_in, lost_and_doubled

ROTATIONS = 30  # python -m bench.rotation does the same a thousand times


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.one_in(2)
def test_no_line_is_lost_or_doubled_on_disk_or_in_a_polling_tail(logs, kind):
    (logs / "app.log").write_text("")
    with tailing(logs) as seen:
        written = rotate_beside(kind, logs, ROTATIONS)
    assert written > ROTATIONS
    assert len(list(logs.iterdir())) == ROTATIONS + 1
    assert lost_and_doubled(lines_in(logs), written) == (0, 0)
    assert lost_and_doubled(seen, written) == (0, 0)
    assert seen == sorted(seen, key=lambda line: int(line.split()[1]))


def test_the_count_notices_a_lost_and_a_doubled_line():
    assert lost_and_doubled(["line 0", "line 3", "line 3"], 4) == (2, 1)
