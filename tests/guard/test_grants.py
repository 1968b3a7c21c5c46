"""`only`, and grants for sinks: what they let through, and that only a person can make one."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.guard import grants
from notes_diag.guard.bounds import fits, is_within
from notes_diag.trust.policy import load_policy
from notes_diag.trust.trail import read_trail
from tests.guard.site import FORBIDDEN, NO, NOT_APPROVED, YES, in_a_terminal, refusal

OUTSIDE = ("permissions", "argument_not_allowed")
PROTECTED = ("permissions", "protected_path")
ROOMS = {"do": "read", "post": {"sink": "chat", "only": {"room": "inc-*"}}, "run.sh": "shell"}


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        (
            "inc-*",
            ["inc-42", "inc-база", ["inc-1", "inc-2"]],
            ["INC-1", "inc-1,all", "inc-1 all", "inc-1\nall", "inc-1%2Call", "inc-1，all", "inc-1/../all"],
        ),
        ("inc-*", [], [[], ["inc-1", "all"], {"inc-1": "inc-1"}, None, 1, "inc-\u200b1", "inc-1\0"]),
        ("4?", [42, "42"], [4.5, 420, True]),
        ("*", ["any words, at all"], ["a/../b", "..", None]),
        ("*@shop.example", ["ann@shop.example"], ["a@b.example,c@shop.example", "a@b.example#@shop.example"]),
        (
            "/srv/docs/*",
            ["/srv/docs/a/b c, d.md", "/srv/docs/a..b", "/srv/docs/"],
            ["/srv/docs/%2e%2e/x", "/srv/docs/%252e%252e/x", "/srv/docs/..\\x", "/srv/docs/．．/x"],
        ),
        ("/srv/docs/*", [], ["/srv/docs2/a", "/srv/docs/a /etc/x", "/srv/docs/$(x)", "/srv/docs/a/.."]),
        (
            "https://*.shop.example/*",
            ["https://a.shop.example/b?c=d%20e&f"],
            [f"https://b.example{x}.shop.example/" for x in ("/", "#", "?", "\\", ":1@a", "%2f")],
        ),
        ("INC-42: *", ["INC-42: fixed, at last"], ["INC-43: fixed"]),
    ],
)
def test_what_fits_a_glob(glob, inside, outside):
    assert [value for value in inside + outside if fits(value, [glob], ["/"])] == inside


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.sampled_from(["a", "/", ".", "..", "%2e", "%2f", "\\", " ", "\0"])).map("".join))
def test_a_path_that_fits_stays_in_the_folder(rest):
    if fits(f"/srv/docs/{rest}", ["/srv/docs/*"], ["/"]):
        plain = rest.replace("%2e", ".").replace("%2f", "/").replace("\\", "/")
        assert f"{os.path.normpath(f'/srv/docs/{plain}')}/".startswith("/srv/docs/")


def test_links_and_missing_or_respelled_arguments(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "docs").symlink_to("real")
    (tmp_path / "real/out").symlink_to(tmp_path)
    for top in (f"{tmp_path}/docs", "docs"):
        assert fits(f"{top}/new.md", [f"{top}/*"], [str(tmp_path)])
        assert not fits(f"{top}/out/new.md", [f"{top}/*"], [str(tmp_path)])
    for arguments in ({}, {"Room": "a"}, {"room": "a", "ROOM": "b"}):
        assert not is_within({"room": ["a"]}, arguments, ["/"])


def test_a_grant_holds_for_its_resource_time_and_policy(site):
    def post(room):
        reply = server.wire.call("odd_post", {"room": room})
        return refusal(reply) if reply.failed else len(reply.questions)

    servers, labels = {"odd": site.odd(tools=ROOMS)}, {"billing/*": {"forbidden_sinks": ["chat"]}}
    with site.serving(servers, labels=labels) as server:
        assert post("general") == refusal(server.wire.call("odd_post")) == OUTSIDE
        server("log_tail", file="app.log")
        assert post("inc-42") == NOT_APPROVED
        first = site.grant("odd_post", "--only", "room=inc-42")
        assert [post("inc-42"), post("inc-42"), post("inc-43")] == [0, 0, NOT_APPROVED]
        assert first in in_a_terminal("--list")[1] and in_a_terminal("--revoke", first)[0] == 0
        assert post("inc-42") == NOT_APPROVED

        site.grant("odd_post", lasting="1s")
        time.sleep(1)
        same = shutil.copy(site.policy, site.folder / "other.json")
        assert in_a_terminal("odd_post", "--purpose", "x", "--for", "1h", "--policy", same)[0] == 0
        assert post("inc-42") == NOT_APPROVED

        site.grant("odd_post", "--only", "room=*")
        assert [post("inc-7"), post("general")] == [0, OUTSIDE]
        server("log_tail", file="billing")
        assert post("inc-7") == FORBIDDEN
    assert [call["room"] for call in site.reached()] == ["inc-42", "inc-42", "inc-7"]
    used = [(x.tool, x.outcome) for x in read_trail()[0] if x.grants == {first: "INC-42"}]
    assert used == [("grant", "ok"), ("odd_post", "ok"), ("odd_post", "ok"), ("grant", "revoked")]
    site.policy.write_text(json.dumps({"servers": servers}))
    assert not grants.in_force(load_policy(str(site.policy)), "odd_post")


def test_no_guarded_tool_reaches_a_grant_or_runs_a_command_unasked(site):
    state = site.folder / "state/notes-diag"
    (site.folder / "link").symlink_to(state)
    with site.serving({"odd": site.odd(tools={**ROOMS, "post": "files"})}, elicit=YES) as server:
        spelled = [
            f"{state}/grants/a",
            "link/x",
            f"file://{state}".replace("-diag", "%2Ddiag"),
            "policy.json",
        ]
        for path in [*spelled, "logs/../state/notes-diag", "$XDG_STATE_HOME/notes-diag", [{"a": "link"}]]:
            assert refusal(server.wire.call("odd_post", {"path": path})) == PROTECTED
        assert refusal(server.wire.call("odd_do", {"value": "link/trail"})) == PROTECTED
        assert refusal(server.wire.call("odd_run_sh", {"command": f"rm -r '{state}'"})) == PROTECTED
        server.wire.elicit = NO
        assert refusal(server.wire.call("odd_run_sh", {"command": "date"})) == NOT_APPROVED  # though clean
        site.grant("odd_post")
        site.grant("odd_run.sh", "--only", "command=echo *", "--only", "command=uptime")
        assert refusal(server.wire.call("odd_post", {"source": str(state.parent)})) == NOT_APPROVED
        assert refusal(server.wire.call("odd_run_sh", {"command": "echo a; date"})) == NOT_APPROVED
        server("odd_run_sh", command="uptime")
        site.grant("odd_post", "--only", f"repo={site.folder}")
        server("odd_post", repo=str(site.folder), message="The policy lies in this repository.")
    assert [call.get("command") for call in site.reached()] == ["uptime", None]


@pytest.fixture
def policy(site):
    site.policy.write_text(json.dumps({"servers": {"odd": site.odd(tools=ROOMS)}}))
    return load_policy(str(site.policy))


def test_a_file_that_is_damaged_edited_or_copied_grants_nothing(site, policy):
    folder = site.folder / "state/notes-diag/grants"
    for change in (bytes, lambda x: x[:-9], lambda x: b"", lambda x: x.replace(b"inc-1", b"inc-*")):
        file = folder / site.grant("odd_post", "--only", "room=inc-1")
        assert grants.in_force(policy, "odd_post") and json.loads(file.read_text())["v"] == 1
        assert not (file.stat().st_mode | folder.stat().st_mode) & 0o077
        shutil.copy2(file, folder / f"copy-{file.name}")
        file.write_bytes(change(file.read_bytes()))
        assert not grants.in_force(policy, "odd_post")
    os.mkfifo(folder / "pipe")
    assert in_a_terminal("--list")[1].count("grants nothing") == 9


def test_writers_at_once_lose_no_grant(policy):
    now = time.time()
    made = [
        grants.Grant(f"{n}", policy.path, policy.digest, "x", now, now + 60, "odd_post", {})
        for n in range(16)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(grants.save, made))
    assert len(grants.in_force(policy, "odd_post")) == 16


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("odd_post --purpose x --for 8h1s", "at most 8h"),
        ("odd_post --purpose x --for 30", "such as 90s"),
        ("odd_post --for 1h", "--purpose"),
        ("odd_send --purpose x --for 1h", "odd_post"),
        ("odd_post --only room --purpose x --for 1h", "ARGUMENT=GLOB"),
        ("odd_post --only room=general --purpose x --for 1h", "cannot widen"),
        ("--revoke ../../policy.json", "--list shows"),
    ],
)
def test_a_faulty_command_names_the_cause(site, policy, words, cause):
    status, shown = in_a_terminal(*words.split(), "--policy", site.policy)
    assert status == 2 and cause in shown and not grants.stored()


def test_a_grant_needs_a_terminal(site, policy):
    words = ["grant", "odd_post", "--purpose", "x", "--for", "1h", "--policy", site.policy]
    piped = subprocess.run([sys.executable, "-m", "notes_diag", *words], capture_output=True, text=True)
    assert piped.returncode == 2 and "terminal" in piped.stderr and not grants.stored()
