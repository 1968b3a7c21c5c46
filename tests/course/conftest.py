import shlex

import pytest

from tests.course.grading import forked_python


@pytest.fixture(scope="session")
def quick_python(tmp_path_factory):
    """A `python`, with a `notes-diag` beside it, that has the SDK imported already. So have its children."""
    python = tmp_path_factory.mktemp("bin") / "python"
    command = forked_python(python)
    for path, arguments in ((python, []), (python.with_name("notes-diag"), ["-m", "notes_diag"])):
        path.write_text(f'#!/bin/sh\nexec {shlex.join(command + arguments)} "$@"\n')
        path.chmod(0o755)
    return python
