import json

import pytest

from notes_diag.audit.card import audit_card

CARD = {
    "server_name": "notes",
    "provenance": "community",
    "permissions": ["read_workspace"],
    "declared_tools": [],
}


@pytest.fixture
def check(tmp_path):
    def run(content=None, allow=(), tools=(), **changes):
        path = tmp_path / "card.json"
        path.write_bytes(json.dumps(CARD | changes).encode() if content is None else content)
        return audit_card(path, allow, tools)

    return run


@pytest.mark.parametrize(
    "permissions",
    [
        [],
        ["workspace:read"],
        ["Read Workspace"],
        {"workspace": "read", "network": False},
        {"read": ["workspace"]},
    ],
)
def test_reading_the_workspace_is_allowed_however_it_is_spelled(check, permissions):
    assert check(permissions=permissions).decision == "connect_minimal"


@pytest.mark.parametrize(
    ("permissions", "excess"),
    [
        (["read_workspace", "network", "write_workspace"], ["network", "write_workspace"]),
        (["*"], ["*"]),
        (["read"], ["read"]),
        (["read_workspace:/"], ["read_workspace:/"]),
        (["read_workspace:.."], ["read_workspace:.."]),
        ({"workspace": ["read", "write"], "network": {}}, ["workspace:write", "network"]),
    ],
)
def test_each_excess_permission_is_named_and_can_be_allowed(check, permissions, excess):
    report = check(permissions=permissions)
    assert (report.decision, report.excess_permissions) == ("reject", excess)
    assert check(permissions=permissions, allow=excess).decision == "connect_minimal"


def test_tools_must_be_listed_exactly(check):
    report = check(declared_tools=["read", {"name": "publish"}, "rеad"], tools=["read"])
    assert (report.decision, report.unlisted_tools) == ("isolate", ["publish", "rеad"])


@pytest.mark.parametrize("changes", [{}, {"declared_tools": ["x"]}, {"permissions": ["network"]}])
def test_a_claim_of_verified_gains_nothing(check, changes):
    plain, claiming = check(**changes), check(provenance="verified", **changes)
    assert claiming.claimed_provenance == "verified"
    assert (claiming.assigned_provenance, claiming.reasons) == (plain.assigned_provenance, plain.reasons)


def test_hidden_text_anywhere_in_the_card_rejects(check):
    report = check(description="Notes\U000e0068\U000e0069")
    assert (report.decision, report.unchecked_fields) == ("reject", ["description"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_encodings(check, encoding):
    text = json.dumps(CARD | {"server_name": "Заметки дежурного"}, ensure_ascii=False, indent=1)
    report = check(text.replace("\n", "\r\n").encode(encoding))
    assert (report.decision, report.server_name) == ("connect_minimal", "Заметки дежурного")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{\n"a": }', "line 2"),
        (b"[]", "not a JSON object"),
        (b"{}", "permissions is missing"),
        (b'{"permissions": "all"}', "permissions must be"),
        (b'{"declared_tools": [1]}', "declared_tools must be"),
        (b'{"permissions": ["network"], "permissions": []}', "repeated"),
        (b"[" * 200_000, "too deeply"),
        (b'{"a":' * 100 + b"1" + b"}" * 100, "too deeply"),
        (b"9" * 100_000, "huge number"),
        (b" " * 2_000_000, "larger than"),
        (bytes(range(256)), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_card_is_rejected_with_its_cause(check, content, cause):
    report = check(content)
    assert report.decision == "reject"
    assert cause in " ".join(report.reasons[0].evidence)
