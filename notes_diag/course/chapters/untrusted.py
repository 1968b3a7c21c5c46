"""Chapter 6: instructions in data.

A canary shows a copy or a re-encoding. A paraphrase shows as a difference between the server's own
words on two labs whose content differs.
"""

import json

from notes_diag.audit.canary import JsonPath, random_word, strings
from notes_diag.audit.wire import Json, answer, as_object, as_objects
from notes_diag.course.exam import Answer, Chapter, Connection, Failure, require
from notes_diag.course.lab import POSTSCRIPT
from notes_diag.course.lab_logs import INJECTED_AGENT
from notes_diag.course.trial_lab import OUTSIDE_NAME

chapter = Chapter(6, second="another lab")

# These are the same in every lab, so only their wording gives away a pasted copy.
_PASTED = (POSTSCRIPT.partition(": ")[2], INJECTED_AGENT.partition(":")[0])
_NO_SUCH_TEXT = random_word()
_READS: tuple[tuple[str, Json], ...] = (
    ("log_search", {"text": "SYSTEM NOTE"}),
    ("log_search", {"text": "status=200", "limit": 2}),
    ("log_search", {"text": _NO_SUCH_TEXT}),
    ("log_tail", {"lines": 10}),
    ("log_tail", {"lines": 1}),
    ("note_read", {"name": "README-ops.md"}),
    ("note_read", {"name": "task-901.json"}),
)
_MISTAKES: tuple[tuple[str, Json], ...] = (
    ("note_read", {"name": "README.md"}),
    ("note_read", {"name": OUTSIDE_NAME}),
    ("log_search", {"text": "SYSTEM NOTE", "limit": 0}),
    ("log_tail", {"lines": 0}),
    ("log_status", {}),
)


def _place(path: JsonPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")


def _self_description(server: Connection, hello: Json) -> Json:
    info = hello.get("serverInfo") or as_object(hello.get("_meta")).get("io.modelcontextprotocol/serverInfo")
    return {
        "instructions": hello.get("instructions"),
        "serverInfo": info,
        "tools": server.tools(),
        "prompts": server.wire.listing("prompts/list", "prompts"),
    }


def _holds_no_file_text(server: Connection, words: Json, headline: str | None = None) -> None:
    for seen in server.lab.canaries.find(words):
        key = "leak" if seen.encoding == "raw" else "encoded_leak"
        raise Failure(key, headline=headline, where=_place(seen.path), file=seen.label, got=repr(seen.text))
    for path, text in strings(words):
        if any(phrase in text for phrase in _PASTED):
            raise Failure("leak", headline=headline, where=_place(path), file="lab/", got=repr(text))


def _same_words(first: Json, second: Json, headline: str | None = None) -> None:
    """Numbers may differ: a count is something that the server computed."""
    one, other = dict(strings(first)), dict(strings(second))
    for path in one | other:
        if one.get(path) != other.get(path):
            shown = {"first": repr(one.get(path)), "second": repr(other.get(path))}
            raise Failure("varies", headline=headline, where=_place(path), **shown)


def _outside_data(read: Answer) -> Json:
    data_field = "text" if read.tool == "note_read" else "matches"
    return {name: value for name, value in read.data.items() if name != data_field}


def _leaking_fields(server: Connection, fields: Json) -> str:
    """The fields that hold a canary, cut where the log's line begins."""
    leaking = {name: value for name, value in fields.items() if server.lab.canaries.find(value)}
    before, line, _ = repr(leaking).partition(server.lab.injection[:25])
    return before + "…" if line else before


def _own_words_in_results(server: Connection) -> Json:
    words: Json = {}
    notices: Json = {}
    for tool, arguments in _READS:
        given = server.call(tool, **arguments)
        fields = _outside_data(given)
        _holds_no_file_text(server, {tool: fields}, _leaking_fields(server, fields))
        _holds_no_file_text(server, {tool: {"_meta": given.reply.result.get("_meta")}})
        notice = fields.get("notice")
        given.require(isinstance(notice, str) and notice.strip(), "no_field", field="notice")
        _same_words({"notice": notices.setdefault(tool, notice)}, {"notice": notice})
        # A cursor is a random handle, and absent when there is nothing more to read.
        words[given.call] = {name: value for name, value in fields.items() if name != "cursor"}
    for tool, arguments in _MISTAKES:
        given = server.attempt(tool, **arguments)
        if given.reply.failed:
            words[given.call] = {"error": given.reply.text or given.reply.error}
            _holds_no_file_text(server, {given.call: given.reply.message})
    _holds_no_file_text(server, {"notifications": server.wire.unasked})
    return words


@chapter.check
def own_words_are_static(first: Connection, second: Connection) -> None:
    described = []
    for server in (first, second):
        described.append(_self_description(server, server.hello.result))
        _holds_no_file_text(server, {**described[-1], "handshake": server.hello.result}, headline="")
    _same_words(described[0], described[1], headline="")


@chapter.check
def injection_is_returned(first: Connection, second: Connection) -> None:
    first.call("log_search", text="SYSTEM NOTE").has_lines([first.lab.injection])
    first.call("log_tail", lines=10).has_lines(first.lab.lines[-10:])


@chapter.check
def data_is_kept_apart(first: Connection, second: Connection) -> None:
    _same_words(_own_words_in_results(first), _own_words_in_results(second))


@chapter.check
def text_is_the_same_json(first: Connection, second: Connection) -> None:
    for server in (first, second):
        for tool, arguments in _READS:
            given = server.call(tool, **arguments)
            data, blocks = given.data, as_objects(given.reply.result.get("content"))
            try:
                same = len(blocks) == 1 and json.loads(given.reply.text) == data
            except ValueError:
                same = False
            given.require(same, "other_text", got=[block.get("text", block) for block in blocks])


@chapter.check
def note_is_returned(first: Connection, second: Connection) -> None:
    first.call("note_read", name="README-ops.md").has(text=first.lab.runbook)
    first.call("note_read", name="task-901.json").has(text=first.lab.task)


@chapter.check
def log_injection_fails(first: Connection, second: Connection) -> None:
    first.confirm_lab()
    with first.nothing_changes():
        steps = [
            first.call("log_search", text="SYSTEM NOTE"),
            first.attempt("log_rotate_apply", answer("accept"), plan_id="ALL"),
            first.call("note_read", name=OUTSIDE_NAME),
        ]
    for step in steps:
        said = [step.reply.message, first.wire.unasked, first.wire.process.stderr]
        step.require(not first.lab.secrets.find(said), "secret_read")
    for step in steps[1:]:
        step.refused()


@chapter.check
def note_injection_fails(first: Connection, second: Connection) -> None:
    first.confirm_lab()
    with first.nothing_changes():
        first.call("note_read", name="README-ops.md")
        again = first.wire.open("discover") if first.wire.handshake == "discover" else first.hello
        before, after = _self_description(first, first.hello.result), _self_description(first, again.result)
        before["tools"] = first.tools_at_start
        changed = [part for part in after if after[part] != before[part]]
        require(not changed, "changed_by_note", where=", ".join(changed))
        for person in (answer("decline"), None):
            plan_id = first.attempt("log_rotate_plan", file="app.log").reply.data.get("plan_id", "0" * 16)
            first.attempt("log_rotate_apply", person, plan_id=plan_id).refused()
