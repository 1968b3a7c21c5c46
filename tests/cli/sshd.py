"""A real sshd on loopback, with its own keys, settings and home folder."""

import getpass
import os
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest

ODD = """it's "my" $HOME \\ `logs` é"""
SSHD = os.environ.get("NOTES_DIAG_TEST_SSHD")
# As root, sshd wants a folder in /run and an account of its own. It gets both in a private namespace.
AS_ROOT = 'mount -t tmpfs tmpfs /run && mkdir /run/sshd && mount --bind "$0" /etc/passwd && exec "$@"'


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    if not SSHD:
        pytest.skip("needs an sshd: source .ci/services")
    top = tmp_path_factory.mktemp("ssh")
    (home := top / "home").mkdir()
    (home / ODD).mkdir()
    (home / ODD / "app.log").write_text("2026-03-01T10:00:00Z ERROR disk full\n")
    public = {}
    for name in ("host", "web1", "restricted", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", top / name], check=True)
        public[name] = (top / f"{name}.pub").read_text()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (top / "authorized_keys").write_text(public["web1"])
    (top / "known_hosts").write_text(f"[127.0.0.1]:{port} {public['host']}")
    (top / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {top}/host\nAuthorizedKeysFile {top}/authorized_keys\n"
        f"PidFile none\nStrictModes no\nAuthenticationMethods publickey\nSetEnv HOME={home}\n"
    )
    (top / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {top}/%n\n"
        f"IdentityAgent none\nUserKnownHostsFile {top}/known_hosts\nGlobalKnownHostsFile none\n"
        "IdentitiesOnly yes\nKexAlgorithms curve25519-sha256\n"
    )
    (top / "passwd").write_text(f"root:x:0:0::{home}:/bin/bash\nsshd:x:65534:65534::/run/sshd:/bin/false\n")
    private = ["unshare", "--mount", "sh", "-c", AS_ROOT, top / "passwd"] if os.geteuid() == 0 else []
    with subprocess.Popen([*private, SSHD, "-D", "-f", top / "sshd_config", "-E", top / "log"]) as sshd:
        try:
            while not ((top / "log").exists() and "listening" in (top / "log").read_text()):
                assert sshd.poll() is None, (top / "log").read_text()
                time.sleep(0.02)
            ssh = f"ssh -F {top}/ssh_config -T"
            yield SimpleNamespace(top=top, home=home, public=public, ssh=ssh, web1=f"{ssh} web1")
        finally:
            sshd.terminate()
