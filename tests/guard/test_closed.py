"""`needs_grant`, and labels that follow the data."""

import gzip
import json
import os
import shutil
import time
import zipfile

import pytest

from notes_diag.cli import main as command_line
from notes_diag.guard import followed
from notes_diag.guard.closed import Closed, View
from notes_diag.guard.refusals import NoOpenLog
from notes_diag.query.work import Work
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.policy import Policy, load_policy
from notes_diag.trust.policy.guard import Label
from notes_diag.trust.trail import read_trail
from tests.guard.site import FORBIDDEN, YES, eventually, in_a_terminal, refusal, start

CLOSED = {"billing/*": {"needs_grant": True}}
ENDED = ("permissions", "grant_ended")
LINE = "2026-03-01T10:00:{:02}Z ERROR {} declined card={}\n"
SELECTORS = ["", "*.log", "*pp*", "*a*", "billing", "billing/pay.log", "billing/p*", "link.log", "old/*"]
SELECTORS += ["all.zip", "all.zip/*a*", "all.zip/billing/pay.log", "billing/out/a", "billing/pay.log.1.gz"]


def fill(logs, name, count):
    """Closed logs in every guise, beside an open log and an open member of a bundle."""
    shutil.rmtree(logs / "billing")
    text = "".join(LINE.format(number % 60, name, number) for number in range(count))
    for folder in ("billing", "old"):
        (logs / folder).mkdir(exist_ok=True)
    for path in (f"billing/{name}.log", f"old/{name}.log.2", f"{name}-real.txt"):
        (logs / path).write_text(text)
    (logs / f"billing/{name}.log.1.gz").write_bytes(gzip.compress(text.encode()))
    (logs / f"billing/{name}.zip").write_bytes(b"PK\x03\x04 damaged")
    (logs / "billing/current").symlink_to(f"../{name}-real.txt")
    if name == "pay":
        (logs / "link.log").symlink_to("billing/pay.log")
        (logs / "billing/out").symlink_to(logs.parent)
    with zipfile.ZipFile(logs / "all.zip", "w") as bundle:
        bundle.writestr(zipfile.ZipInfo("web/a.log", (2026, 3, 1, 10, 0, 0)), LINE.format(0, "web", 0))
        bundle.writestr(f"billing/{name}.log", text)


def answers(server):
    calls = [("note_list", {}), ("note_list", {"text": "declined"})]
    calls += [
        ("note_read", {"name": x}) for x in ("billing/pay.log", "billing", "link.log", "billing/pay.zip")
    ]
    calls += [("log_rotate_plan", {"file": x}) for x in ("billing/pay.log", "billing/pay.log.1.gz")]
    for file in SELECTORS:
        calls += [(f"log_{tool}", {"file": file}) for tool in ("list", "tail", "summary")]
        calls += [("log_search", {"file": file, "text": "declined"}), ("log_read", {"file": file, "line": 1})]
    calls += [
        ("log_overview", {}),
        ("log_search", {"where": "card=7"}),
        ("log_summary", {"group_by": "file"}),
    ]
    found = {str(call): json.loads(server.wire.call(*call).text) for call in calls}
    for answer in found.values():
        answer.pop("cursor", None)
        answer.get("notes", []).sort(key=str)
    return found


def test_no_answer_depends_on_a_closed_log(site):
    logs, notes = site.folder / "logs", site.folder / "notes"
    (notes / "billing").mkdir(parents=True)
    (notes / "ops.md").write_text("A card was declined.")
    (notes / "billing/pay.log").write_text("A card was declined, in private.")
    (notes / "link.log").symlink_to("billing/pay.log")
    fill(logs, "pay", 40)
    with site.serving({}, labels=CLOSED, notes=["notes"], rotation={"files": ["*"]}) as server:
        first = answers(server)
        for path in ("link.log", "old/pay.log.2", "pay-real.txt", "../notes/link.log"):
            (logs / path).unlink()
        (notes / "billing/pay.log").rename(notes / "billing/other.md")
        fill(logs, "fees", 3)
        assert answers(server) == first
        everything, one = server("log_search"), server("log_search", file="app.log")
        assert [match["file"] for match in everything["matches"]] == ["all.zip/web/a.log", "app.log"]
        assert (everything["complete"], one["complete"]) == (False, True)
        assert "grant read" in everything["hints"][-1] and not server("note_list")["complete"]
        site.grant("read", "billing/*")
        assert len(server("log_search", text="fees")["matches"]) > 10 and server("note_list")["complete"]


def test_what_a_grant_opens_may_go_only_to_its_sinks_and_its_cursors_end_with_it(site, capsys):
    (site.folder / "logs/billing/cards.log").write_text(LINE.format(0, "cards", 0))
    servers = {"chat": site.odd(), "desk": site.odd("fussy", tools={"post": "ticket", "search": "read"})}
    labels = CLOSED | {"desk_search": {"needs_grant": True}}
    with site.serving(servers, elicit=YES, labels=labels) as server:
        for call in (("desk_search", {}), ("chat_do", {"value": f"{site.folder}/logs/billing/pay.log"})):
            assert refusal(server.wire.call(*call)) == ("permissions", "needs_grant")
        grant = site.grant("read", "billing/pay.log", "--sink", "ticket")
        open_tail = server("log_tail", file="app.log")["cursor"]
        server("chat_post", text="nothing closed has been read")
        tail = server("log_tail", file="billing")
        assert [x["file"] for x in tail["matches"]] == ["billing/pay.log"] and not tail["complete"]
        assert refusal(server.wire.call("chat_post")) == FORBIDDEN
        server("desk_post")

        start(server, "log_tail", file="billing", cursor=tail["cursor"], wait=20)
        time.sleep(0.2)
        in_a_terminal("--revoke", grant)
        with (site.folder / "logs/billing/pay.log").open("a") as log:
            log.write(LINE.format(1, "late", 1))
        waited = server.wire.process.receive(time.monotonic() + 10)
        assert b"grant_ended" in waited and b"late" not in waited
        assert refusal(server.wire.call("log_tail", {"file": "billing", "cursor": tail["cursor"]})) == ENDED
        assert server("log_tail", file="app.log", cursor=open_tail)["complete"]
        assert refusal(server.wire.call("chat_post")) == FORBIDDEN
    assert ["billing/pay.log"] in [x.files for x in read_trail()[0] if x.tool == "log_tail" and x.grants]
    assert command_line(["search", "declined", "--policy", str(site.policy)]) == 1
    for command in ("overview", "list", "tail", "summary"):
        command_line([command, "--policy", str(site.policy)])
    assert "pay" not in capsys.readouterr().out


def test_the_index_answers_nothing_of_a_log_whose_grant_has_expired(site, monkeypatch):
    (site.folder / "logs/billing/pay.log").write_text(LINE.format(0, "pay", 0) * 60_000)
    cache = {"XDG_CACHE_HOME": str(site.folder / "cache")}
    with site.serving({}, labels=CLOSED, index=True, environment=cache) as server:
        monkeypatch.chdir(site.folder)
        grant = site.grant("read", "logs/billing/pay.log")
        assert server("log_summary")["total"] == server("log_summary")["total"] == 60_001
        in_a_terminal("--revoke", grant)
        site.grant("read", "billing/*", lasting="1s")
        time.sleep(1)
        assert server("log_summary")["total"] == 1


def test_a_source_that_does_not_ask_what_is_closed_gives_no_answer(site):
    closed = Closed(Workspace(Policy(labels={"queue:pay*": Label(needs_grant=True)})))
    with pytest.raises(NoOpenLog):
        View(closed, "log_list").answer(lambda: {"files": [{"file": "queue:pay-1"}]}, Work())


def test_a_label_follows_the_data_until_a_person_clears_it(site):
    def recall_and_post(servers, **policy):
        with site.serving(servers, elicit=YES, **policy) as server:
            server(f"{next(iter(servers))}_do")
            return server.wire.call("chat_post")

    memory, chat = site.odd("fussy", tools={"do": "read", "post": "memory"}), site.odd()
    servers = {"memory": memory, "chat": chat}
    labels = {" billing\\* ": {"forbidden_sinks": ["shared_chat"]}, "biling": {"allowed_sinks": []}}
    with site.serving(servers, elicit=YES, labels=labels) as server:
        server("chat_do", value=f"{site.folder}/logs/billing/pay.log")  # a file server reads it
        (blocked := site.folder / "state/notes-diag/labels").symlink_to("nowhere")
        assert server.refusal("memory_post")["error"] == "state_unusable" and not site.reached()
        blocked.unlink()
        server("memory_post")
        eventually(lambda: "label number 2 covers no" in server.wire.process.stderr)
    assert "label number 1" not in server.wire.process.stderr
    assert "never to shared_chat" in in_a_terminal("--list", "--policy", site.policy)[1]

    assert refusal(recall_and_post({"renamed": memory, "chat": chat})) == FORBIDDEN
    policy, (record,) = load_policy(str(site.policy)), blocked.iterdir()
    assert json.loads(record.read_text())["v"] == 1 and not os.stat(record).st_mode & 0o077
    for damage in (record.read_bytes().replace(b"shared", b"shaved"), b"{}", b""):
        record.write_bytes(damage)
        assert followed.held_by(policy, "renamed") == {followed.DAMAGED}
    assert not followed.held_by(policy, "chat")
    assert in_a_terminal("--clear", "renamed", "--policy", site.policy)[0] == 0
    assert not recall_and_post(servers, labels=labels).failed
