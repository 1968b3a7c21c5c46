"""The policy's keys, what a label covers, and the words of the question."""

import json
import re

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.guard.labels import Labels
from notes_diag.guard.offer import takes_address
from notes_diag.guard.overlap import overlaps
from notes_diag.guard.question import shown_arguments
from notes_diag.guard.refusals import SinkForbidden
from notes_diag.guard.taint import Returned
from notes_diag.server import reading
from notes_diag.server.guarded import GuardedServer
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy import Policy, SetupError, load_policy
from notes_diag.trust.policy.guard import Label
from tests.harness import REPO

CHAT = {"command": ["chat"], "pin": "sha256:" + "a" * 64, "tools": {"post": "shared_chat"}}


@pytest.mark.parametrize(
    ("chat", "rest", "cause"),
    [
        ({"pin": "a" * 64}, {}, "servers[1].pin must be as `notes-diag audit` prints"),
        ({"command": "npx chat"}, {}, "command must be a list"),
        ({"command": []}, {}, "at least 1"),
        ({"env": ["TOKEN=hunter2"]}, {}, "name alone"),
        ({"tools": {"post": True}}, {}, "name for a sink"),
        ({"tools": {"p" * 60: "read"}}, {}, "64 characters"),
        ({"timeout": 10**400}, {}, "at most 3600"),
        ({}, {"servers": {"my chat": CHAT}}, "letters, digits"),
        ({}, {"servers": {"chat": {}}}, "command, pin and tools"),
        ({}, {"servers": {"chat": {"command": ["a"], "tools": {}}}}, "pin must be given"),
        ({}, {"labels": {"a": {"forbidden_sinks": ["shared-chat"]}}}, "a sink that `servers` names"),
        ({}, {"labels": {"a": {}}}, "forbidden_sinks or allowed_sinks"),
        ({}, {"deny_chains": [["note_read", "chat_send"]]}, '"chat_post"'),
    ],
)
def test_an_invalid_policy_names_the_cause(tmp_path, chat, rest, cause):
    (tmp_path / "policy.json").write_text(json.dumps({"servers": {"chat": CHAT | chat}} | rest))
    with pytest.raises(SetupError) as raised:
        load_policy(str(tmp_path / "policy.json"))
    assert cause in str(raised.value) and "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("label", "permitted"),
    [(Label(("a",)), "bc"), (Label((), ("a",)), "a"), (Label(("a",), ("a", "b")), "b"), (Label((), ()), "")],
)
def test_a_label_permits_what_it_allows_and_does_not_forbid(label, permitted):
    assert "".join(filter(label.permits, "abc")) == permitted


def labels_of(site, glob, *more_roots):
    roots = (str(site.folder / "logs"), *map(str, more_roots))
    return Labels(Workspace(Policy(logs=roots, labels={glob: Label(("a",))})))


@pytest.mark.parametrize(
    ("glob", "covered", "not_covered"),
    [
        (
            "billing/*",
            ["billing/a/b.log", "./billing//pay.log", "link.log", "Billing/x"],
            ["app.log", "billing"],
        ),
        ("billing/", ["billing/pay.log"], ["billing2/pay.log"]),
        ("pay.log", ["billing/pay.log.2.gz", "pay.log-20260301", "pay-2026-03-01.log"], ["repay.log"]),
        ("*.log", ["a.log.20260301T100000.000000Z.gz"], ["a.txt"]),
        (
            "billing/pay.log",
            ["billing/old/pay.log.1", "billing/2026-03/pay-03-01-2026-1.log.gz", "archive/pay.log.1"],
            ["archive/app.log.1", "web/pay.log.1"],
        ),
        ("**/pay.log", ["pay.log", "a/b/pay.log"], ["pay.logs"]),
        ("[id].log", ["[id].log"], ["x.log"]),
        ("logs/app.log", ["app.log"], ["billing/pay.log"]),
        ("{}/logs/billing/pay.log", ["billing/pay.log.1", "link.log"], ["app.log"]),
        ("*covers*", [], ["app.log"]),  # the word is in the path above the root
        ("journal:pay", ["journal:pay.service"], ["journal:web.service"]),
        ("shop/pay", ["k8s:shop/pay", "k8s:shop/pay-7d9f8b6c5-x2x4k"], ["k8s:shop/payroll-0", "k8s:lab/pay"]),
        ("k8s:shop", ["k8s:shop/web-0"], ["k8s:shopping/web-0"]),
        ("pay*", ["docker:pay-1", "opensearch:pay-2026.03.01"], ["docker:web"]),
    ],
)
def test_covers(site, glob, covered, not_covered):
    (site.folder / "logs/link.log").symlink_to("billing/pay.log")
    labels = labels_of(site, glob.format(site.folder))
    assert list(filter(labels.of_file, covered + not_covered)) == covered


@pytest.mark.parametrize(("target", "read"), [("../app.log", "app.log.1"), ("../web", "web/a.log")])
def test_a_label_on_a_link_covers_what_is_read_under_its_real_name(site, target, read):
    (site.folder / "logs/web").mkdir()
    (site.folder / "logs/billing/current").symlink_to(target)
    labels = labels_of(site, "billing/*")
    assert not labels.of_files_read(["other.log"]) | labels.of_links()
    assert not labels.of_files_read([read]) and labels.of_links()


def test_a_label_survives_a_second_root_and_follows_a_link_that_moves(site):
    (site.folder / "other").mkdir()
    labels, link = labels_of(site, "billing/*", site.folder / "other"), site.folder / "other/current"
    assert labels.of_files_read(["logs/billing/pay.log"])
    link.symlink_to("../logs/app.log")
    assert not labels.of_files_read(["other/current"])
    link.unlink()
    link.symlink_to("../logs/billing/pay.log")
    assert labels.of_files_read(["other/current"])


@pytest.mark.parametrize("tool", [tool.name for tool in reading.TOOLS])
def test_every_read_tool_brings_its_labels_into_force(site, tool):
    arguments = {
        "note_read": {"name": "./billing//pay.log"},
        "note_list": {"text": "pay"},
        "log_read": {"file": "billing/pay.log", "line": 1},
    }
    logs = (str(site.folder / "logs"),)
    workspace = Workspace(Policy(logs, logs, index=False, labels={"billing/*": Label(("chat",))}))

    async def read_then_send():
        server = GuardedServer(workspace)
        assert not (await server.call_tool(tool, arguments.get(tool, {}))).is_error
        await server._taint.check("memory")
        with pytest.raises(SinkForbidden):
            await server._taint.check("chat")

    anyio.run(read_then_send)


def test_the_manual_has_valid_policies(tmp_path):
    for block in re.findall(r"```json\n(.*?)```", (REPO / "docs/guard.md").read_text(), re.DOTALL):
        if '"labels"' in block:
            (tmp_path / "policy.json").write_text(block)
            assert load_policy(str(tmp_path / "policy.json")).labels


def test_an_address_is_known_by_its_name_or_format():
    names = ["url", "image_url", "callbackURL", "URIs", "webhook", "curl", "query", "security", "url_count"]
    assert [name for name in names if takes_address({"properties": {name: {}}})] == names[:5]
    assert takes_address({"properties": {"pages": {"items": {"type": "string", "format": "uri"}}}})


def test_overlaps_are_phrases_ids_and_whole_values_but_not_common_words():
    log = {"matches": [{"file": "a.log", "text": "The order 70413 for Ann@example.com was refused"}]}
    arguments = {
        "to": ["ann@example.com"],
        "text": "I think the job for 70413 was late",
        "id": 70413,
        "x": "ok",
    }
    assert overlaps(arguments, [Returned("log_search", json.dumps(log).encode())]) == [
        ("to", "ann@example.com", ["a.log"]),
        ("text", "70413", ["a.log"]),
        ("id", "70413", ["a.log"]),
    ]


texts = st.text() | st.text('\n"\\ a\x7f\u200b\ufe0f\u3164\u2800\u202e\U000e0041\U000e0100')
values = st.recursive(
    texts | st.integers() | st.none(), lambda x: st.lists(x) | st.dictionaries(texts, x), max_leaves=4
)


@settings(max_examples=40)
@given(st.dictionaries(texts, values, min_size=1, max_size=3))
def test_the_arguments_are_shown_exactly_one_to_a_line_with_nothing_unseen(arguments):
    lines = shown_arguments(arguments).split("\n")
    assert json.loads("{" + ",".join(lines) + "}") == arguments and len(lines) == len(arguments)
    assert all(line.isprintable() and not set(line) & set("\ufe0f\u3164\u2800\U000e0100") for line in lines)
