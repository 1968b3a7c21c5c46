from tests.cli.sshd import far  # noqa: F401
