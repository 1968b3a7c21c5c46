"""Real hosts start the entry that `notes-diag config` prints: no login, a scratch home and no network."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.cli.sshd import ODD
from tests.harness import REPO

MODULES = REPO / "tests/hosts/node_modules"
OFFLINE = ["unshare", "--map-root-user", "--net"]
# host: (its launcher, where the entry goes, the file in which a person's trust in it is kept)
HOSTS = {
    "claude-code": (
        "@anthropic-ai/claude-code/cli-wrapper.cjs",
        "project/.mcp.json",
        ".claude/settings.json",
    ),
    "gemini": ("@google/gemini-cli/bundle/gemini.js", ".gemini/settings.json", ".gemini/trustedFolders.json"),
}


@pytest.fixture(params=["local", "ssh"])
def flags(request):
    if request.param == "local":
        yield ["--logs", "logs"]
        return
    # A host has no network, not even this loopback, so its ssh shares a connection that is made out here.
    far = request.getfixturevalue("far")
    ssh = [*shlex.split(far.ssh), "-S", f"{far.top}/shared", "web1"]
    subprocess.run([*ssh, "-M", "-N", "-f"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    yield ["--via", shlex.join(ssh), "--logs", f"~/{ODD}"]
    subprocess.run([*ssh, "-O", "exit"], capture_output=True, check=True)


@pytest.mark.parametrize("host", HOSTS)
def test_the_hosts_own_mcp_list_connects(tmp_path, host, flags):
    launcher, settings, trust = HOSTS[host]
    if not ((MODULES / launcher).exists() and shutil.which("node")):
        pytest.skip("needs `npm install` in tests/hosts")
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"], capture_output=True).returncode:
        pytest.skip("needs `unshare`, to keep the hosts off the network")
    project = tmp_path / "project"
    (project / "logs").mkdir(parents=True)
    (tmp_path / trust).parent.mkdir()
    trusted = (
        {str(project): "TRUST_FOLDER"} if host == "gemini" else {"enabledMcpjsonServers": ["notes-diag"]}
    )
    (tmp_path / trust).write_text(json.dumps(trusted))
    config = [sys.executable, "-m", "notes_diag", "config", host, *flags]
    (tmp_path / settings).write_bytes(subprocess.check_output(config, cwd=project))

    listing = subprocess.run(
        [*OFFLINE, "node", MODULES / launcher, "mcp", "list"],
        cwd=project,
        env={
            "HOME": str(tmp_path),
            "PATH": os.environ["PATH"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    ).stdout
    [row] = [line for line in listing.splitlines() if "notes-diag:" in line]
    assert row.endswith(" Connected"), listing
