import gc
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection():
    gc.disable()  # collecting makes many objects and little garbage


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


def pytest_terminal_summary(terminalreporter):
    """Say what was skipped, once for each reason."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:4} {reason}")
