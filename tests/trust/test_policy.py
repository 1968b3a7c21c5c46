"""A fault in the policy or the folders stops start-up, and names its cause."""

import json
import subprocess

import pytest

from notes_diag.sources import READERS
from notes_diag.trust.policy import SetupError, load_policy
from tests.harness import SERVER, served


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mask_secret": false}', "Did you mean mask_secrets?"),
        ('{"rotation": {"file": []}}', "number 1 in rotation"),
        ('{"logs": [], "logs": ["/"]}', "repeated (logs)"),
        ('{"external_content": "trusted"}', 'external_content must be "untrusted"'),
        ('{"mask_secrets": "false"}', "true or false"),
        ('{"logs": "/var/log"}', "logs must be a list"),
        ('{"logs": [""]}', "entry 1 of logs"),
        ('{"timezone": "Mars/Olympus"}', "IANA"),
        ('{"timezone": "../../etc/passwd"}', "IANA"),
        ('{"encodings": {"*": "base64"}}', "text encoding"),
        ('{"rotation": {"keep": 0}}', "1 or more"),
        ('{"rotation": {"keep": true}}', "1 or more"),
        ('{"deny_chains": [["note_read", "log_rotate"]]}', "log_rotate_apply"),
        ('{"skills": {"a": "allow"}}', "connect_minimal"),
        ('{"opensearch": {"url": "https://a:b@logs.invalid", "indices": []}}', "credentials"),
        ('{"opensearch": {"indices": ["a"]}}', "opensearch.url"),
        ('{\n"logs": [],\n}', "not JSON at line"),
        ("", "not JSON at line 1"),
        ("[]", "an object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 2_000_000, "at most 1 MiB", id="large"),
    ],
)
def test_an_invalid_policy_names_the_cause(tmp_path, text, cause):
    (tmp_path / "policy.json").write_text(text)
    with pytest.raises(SetupError) as raised:
        load_policy(str(tmp_path / "policy.json"), READERS)
    assert cause in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_applies_with_paths_relative_to_itself(tmp_path, encoding):
    (tmp_path / "журналы").mkdir()
    (tmp_path / "журналы/a.log").write_text("2026-07-01 10:00:00 INFO password=hunter2\n")
    policy = {"logs": ["журналы"], "timezone": "Europe/Berlin", "mask_secrets": False}
    (tmp_path / "policy.json").write_text(
        json.dumps(policy, ensure_ascii=False, indent=1), encoding, newline="\r\n"
    )
    with served("--policy", tmp_path / "policy.json") as server:
        result = server("log_search", text="hunter2", since="2026-07-01T08:00Z")
        assert server.refusal("log_rotate_plan", file="a.log")["gate"] == "allowlist"
    assert result["matches"][0]["time"] == "2026-07-01T10:00:00+02:00"
    assert result["coverage"]["assumed_zone"] == "Europe/Berlin"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--logs", "missing"], "No such file"),
        (["--notes", "policy.json"], "Not a directory"),
        (["--logs", ""], "empty name"),
        (["--policy", "missing"], "does not exist"),
        (["--policy", "logs/policy.json", "--logs", "logs"], "policy file is inside"),
        (["--policy", "logs/link.json", "--notes", "logs"], "policy file is inside"),
        (["--policy", "into.json", "--logs", "logs"], "policy file is inside"),
        (["--logs", "."], "state folder is inside"),
    ],
)
def test_start_up_stops(tmp_path, monkeypatch, flags, cause):
    (tmp_path / "logs").mkdir()
    for name in ("policy.json", "logs/policy.json"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "logs/link.json").symlink_to("../policy.json")
    (tmp_path / "into.json").symlink_to("logs/policy.json")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    done = subprocess.run([*SERVER, *flags], cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr
