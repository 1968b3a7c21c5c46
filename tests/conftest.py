import gc
import os
import shlex
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from tests.fork_server import forked_python
from tests.harness import THOROUGH

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection():
    gc.disable()  # collecting makes many objects and little garbage


def pytest_collection_modifyitems(items):
    """Skip the cases that `one_in` leaves to a thorough run."""
    seen = Counter()
    for item in () if THOROUGH else items:
        if mark := item.get_closest_marker("one_in"):
            if seen[item.function] % mark.args[0]:
                item.add_marker(pytest.mark.skip("one of many slow cases; set NOTES_DIAG_TEST_THOROUGH=1"))
            seen[item.function] += 1


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)  # as the command line has it
    gc.enable()


@pytest.fixture(autouse=True, scope="session")
def own_state(tmp_path_factory):
    """No test touches the user's state folder, index or lab."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("DIAG_LAB", None)


def _python(folder, loaded):
    python = folder / "python"
    command = forked_python(python, loaded)
    for path, arguments in ((python, []), (python.with_name("notes-diag"), ["-m", "notes_diag"])):
        path.write_text(f'#!/bin/sh\nexec {shlex.join(command + arguments)} "$@"\n')
        path.chmod(0o755)
    return python


@pytest.fixture(scope="session")
def quick_python(tmp_path_factory):
    """A `python`, with a `notes-diag` beside it, that has the SDK imported already. So have its children."""
    return _python(tmp_path_factory.mktemp("bin"), "sdk")


@pytest.fixture(scope="session")
def our_python(tmp_path_factory):
    """The same, with notes-diag imported too."""
    return str(_python(tmp_path_factory.mktemp("bin"), "product"))


def pytest_terminal_summary(terminalreporter):
    """Say what was skipped, once for each reason."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:4} {reason}")
