"""What passes through the guard comes to no harm: it is whole, or it cannot be written back."""

import json
import os
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.guard import pending
from notes_diag.guard.altered import Altered
from notes_diag.trust.masking import mask
from tests.guard.site import NO, YES, Site, eventually, offered, refusal
from tests.harness import served

ALTERED = ("permissions", "altered_text")
CODE = 'def login():\n    password = "hunter2"\n    return check(password)\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("passing"))
    (site.folder / "logs/key.log").write_text("password=hunter2\n")
    tools = {"do": "read", "post": "files", "lookup": "read"}
    servers = {name: site.odd(tools=tools) for name in ("odd", "other")}
    servers |= {
        "code": site.odd(mask=False),
        "old": site.odd("fussy"),
        "sink": site.odd(tools={"do": "files"}),
    }
    with site.serving(servers, elicit=YES) as server:
        eventually(lambda: {f"{name}_do" for name in servers} <= offered(server))
        yield server


def returning(text, **more):
    return {"what": "reply", "value": {"result": {"content": [{"type": "text", "text": text}], **more}}}


@pytest.mark.parametrize("sent", [CODE, "a\x0cb\n", "\ufeffimport os\n", "caf\ufffd\n", "one\rtwo"])
def test_altered_text_cannot_go_back_to_its_server(server, sent):
    shown = server("odd_do", **returning(sent))["text"]
    for text in (shown, f"# new\n{shown}".replace("password", "word"), json.dumps(shown, ensure_ascii=False)):
        assert refusal(server.wire.call("odd_post", {"edits": [{"text": text}]})) == ALTERED
    server("odd_post", text="    return check(password)  # ***important***")
    server("other_post", text=shown)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.sampled_from(["token=", "password: ", "hunter2", '"', "\n", " ", "***", "Bearer ", "x"])))
def test_whatever_masking_changed_is_known(words):
    sent, altered = "".join(words), Altered()
    altered.note(sent, shown := mask(sent.encode()).decode())
    assert altered.is_changed([shown]) == (shown != sent)


def test_a_server_of_code_is_not_masked_but_the_logs_are(server):
    sent = CODE.replace("\n", "\r\n")
    found = server("code_do", **returning(sent))
    assert found["text"] == sent and not {"masked", "escaped"} & found.keys()
    server("code_post", text=sent)
    assert server("log_tail", file="key.log")["matches"][0]["text"] == "password=***"


def test_a_long_result_has_pages_and_a_part_cannot_go_back(server):
    sent = "".join(f"строка {number}\r\n" for number in range(4000))
    first = server("code_do", **returning(sent))
    for part in (first["text"], first["text"][:-100] + "pass\n", "pass\n" + first["text"][100:]):
        assert refusal(server.wire.call("code_post", {"text": part})) == ALTERED
    assert server.refusal("odd_do", cursor=first["cursor"])["error"] == "bad_cursor"
    pages = list(server.pages("code_do", **returning(sent)))
    assert "".join(page["text"] for page in pages) == sent
    assert [page["complete"] for page in pages] == [False, False, False, True]
    server.wire.elicit = NO
    assert refusal(server.wire.call("code_post", {"text": sent[:3000]}))[0] == "approval"
    server.wire.elicit = YES


def test_a_sink_does_not_run_again_for_its_next_page(server):
    first = server("sink_do", what="repeat", value="x")
    reply = server.wire.call("sink_do", {"what": "crash", "cursor": first["cursor"]})
    assert not reply.questions and set(reply.data["text"]) == {"x"}


@pytest.mark.parametrize(
    ("text", "structured", "is_added"),
    [
        ("Found 2 rows", {"rows": [{"id": 2}, {"id": 2}]}, True),
        ("Found 0 rows", {"rows": []}, True),
        ('{"a": 1}', {"a": 1, "b": 2}, True),
        ('{\n  "a": 1\n}', {"a": 1}, False),
        ("[1, 2]", {"result": [1, 2]}, False),
        ("plain", {"content": "plain"}, False),
        ("", {"content": ""}, False),
    ],
)
def test_structured_content_comes_with_a_text_that_does_not_repeat_it(server, text, structured, is_added):
    found = server("other_do", **returning(text, structuredContent=structured))["text"]
    assert found == text + f"\n{json.dumps(structured)}" * is_added
    assert server.wire.call("other_post", {"text": found}).failed == is_added


def test_structured_content_is_masked(server):
    found = server("odd_do", **returning("1 row", structuredContent={"password": "hunter2"}))
    assert found["masked"] and "hunter2" not in found["text"]


def test_javascript_patterns_and_a_cursor_of_the_tools_own(server):
    server("odd_lookup", name="Иван", year="2026", mark="😀!", more={"name": "é"}, tags={"Ä": 1}, cursor=2)
    for bad in ({"name": "a1"}, {"year": "26"}, {"more": {"name": "1"}}):
        assert refusal(server.wire.call("odd_lookup", bad)) == ("schema", "invalid_arguments")
    (tool,) = [tool for tool in server.wire.tools() if tool["name"] == "odd_lookup"]
    assert tool["inputSchema"]["properties"]["guard_cursor"]["type"] == "string"


def test_a_server_that_exits_at_the_newer_handshake_gets_the_older(server):
    assert server("old_do")["text"] == "done"


def test_a_question_names_what_a_server_read(server):
    server("old_do", value="/srv/docs/plan.md")
    (question,) = server.wire.call("old_post").questions
    assert '- "old_do value=/srv/docs/plan.md"' in question["message"]


def test_a_question_dies_with_its_server_and_no_file_tool_can_answer_it(site):
    folder = site.folder / "state/notes-diag/requests"
    site.policy.write_text(json.dumps({"servers": {"odd": site.odd()}}))
    with served("--policy", site.policy, XDG_STATE_HOME=str(site.folder / "state")) as server:
        assert not server("log_list")["files"]  # and not the course's lab
        server.refusal("odd_post", text="private")
        (asked,) = folder.iterdir()
        asked.rename(asked.with_suffix(".approved"))
        assert server.refusal("odd_post", text="private")["error"] == "not_approved"
        (folder / f"{'0' * 16}.asked").write_bytes(asked.read_bytes())  # as a power cut leaves one
        assert [each.id for each in pending.waiting()] == [asked.stem]
        with open(f"{site.folder}/state/notes-diag/trail/calls.jsonl") as trail:
            os.kill(json.loads(trail.readline())["pid"], signal.SIGKILL)
        eventually(lambda: not os.listdir(folder))
    assert not site.reached()
