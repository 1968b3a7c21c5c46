import pytest

from tests.course.grading import saved
from tests.fork_server import stub_source


@pytest.fixture
def forked(tmp_path):
    """Saves a server's source, and gives a file that starts it quickly."""

    def stub_for(source):
        stub = tmp_path / "stub.py"
        stub.write_text(stub_source(saved(tmp_path, source)))
        return stub

    return stub_for
