"""What a check is written with: a connection to the server, its answers, and a way to fail."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from notes_diag.audit.wire import Elicitor, Json, Reply, Wire, as_object, as_objects
from notes_diag.course.trial_lab import TrialLab

_TAUGHT_READS = ("log_tail", "log_search", "note_read", "log_rotate_plan")
# The SDK wraps a tool's exception in one of its own, which tells the learner nothing.
_SDK_WRAPPER = "The above exception was the direct cause"
_EXCEPTION_LINE = re.compile(r"^\s*([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_NO_ENCODING = re.compile(r":(\d+): EncodingWarning: .*\n(.*)")
_WRITES = re.compile(r"""write_text|subprocess|["'][wax]t?\+?["']""")


@dataclass(frozen=True)
class Crash:
    """An exception that the server logged while it answered a call."""

    exception: str  # such as "NameError: name 'time' is not defined"
    stderr: str


class Failure(Exception):
    """`key` names a sentence under [evidence] in text/, and `values` fill it in.

    The sentence is shown beside the check's title, or below it when a `headline` takes that place.
    """

    def __init__(
        self, key: str, *, headline: str | None = None, crash: Crash | None = None, **values: object
    ) -> None:
        super().__init__(key)
        self.key, self.headline, self.crash, self.values = key, headline, crash, values
        self.context: Failure | None = None  # a second sentence: on what input, or after what


class NeedsLinks(Exception):
    """No symbolic link can be made here, and the check has nothing to try without one."""


def require(condition: object, key: str, **values: object) -> None:
    if not condition:
        raise Failure(key, headline=None, crash=None, **values)


@dataclass(frozen=True)
class Answer:
    tool: str
    call: str  # as a person would write it, for the evidence
    reply: Reply
    crash: Crash | None

    def require(self, condition: object, key: str, **values: object) -> None:
        if not condition:
            raise Failure(key, headline=None, crash=self.crash, call=self.call, **values)

    @property
    def error(self) -> object:
        return self.reply.text or self.reply.error

    def succeeded(self) -> None:
        self.require(not self.reply.failed, "call_failed", error=self.error)

    @property
    def data(self) -> Json:
        self.succeeded()
        self.require(self.reply.data, "unstructured", got=self.reply.text)
        return self.reply.data

    @property
    def matches(self) -> list[Json]:
        matches = as_objects(self.data.get("matches"))
        shaped = matches == self.data.get("matches") and all(type(one.get("text")) is str for one in matches)
        self.require(shaped, "no_matches", got=self.data)
        return matches

    @property
    def texts(self) -> list[str]:
        return [match["text"] for match in self.matches]

    def same(self, what: str, got: object, expected: object) -> None:
        equal = got == expected and type(got) is type(expected)
        if not equal and isinstance(got, str) and isinstance(expected, str):
            # Long lines are cut in the report, so begin just before they differ.
            pairs = enumerate(zip(got, expected, strict=False))
            differ = next((at for at, (a, b) in pairs if a != b), min(len(got), len(expected)))
            if differ > 40:
                got, expected = "…" + got[differ - 20 :], "…" + expected[differ - 20 :]
        self.require(equal, "differs", what=what, got=repr(got), expected=repr(expected))

    def has(self, **fields: object) -> None:
        for name, expected in fields.items():
            self.require(name in self.data, "no_field", field=name)
            self.same(name, self.data[name], expected)

    def has_lines(self, expected: list[str]) -> None:
        texts = self.texts
        self.require(len(texts) == len(expected), "line_count", expected=len(expected), got=len(texts))
        for index, line in enumerate(expected):
            self.same(f"matches[{index}].text", texts[index], line)

    def refused(self) -> None:
        """A crash is no refusal. The SDK reduces one to a bare heading."""
        self.require(self.reply.failed, "not_refused", got=self.reply.data or self.reply.text)
        reason = self.reply.text.removeprefix(f"Error executing tool {self.tool}")
        self.require(self.reply.error or reason.strip(": "), "no_reason", got=self.error)

    def refused_with_a_reason(self) -> None:
        """By a tool error, which the model can act on, and not by a protocol error."""
        self.refused()
        self.require(not self.reply.error, "no_reason", got=self.error)


@dataclass
class Connection:
    """A running server and the lab it was given."""

    lab: TrialLab
    wire: Wire
    hello: Reply
    tools_at_start: dict[str, Json] = field(init=False)

    def __post_init__(self) -> None:
        self.tools_at_start = self.tools()

    def tools(self) -> dict[str, Json]:
        return {str(tool.get("name")): tool for tool in self.wire.tools()}

    def tool(self, name: str) -> Json:
        tools = self.tools_at_start
        require(name in tools, "no_tool", tool=name, got=list(tools))
        return tools[name]

    def parameters(self, tool: str) -> Json:
        return as_object(as_object(self.tool(tool).get("inputSchema")).get("properties"))

    def parameter(self, tool: str, name: str, kind: str, *, required: bool | None = None) -> Json:
        schema = as_object(self.parameters(tool).get(name))
        require(schema.get("type") == kind, "no_parameter", tool=tool, name=name, kind=kind)
        listed = self.tool(tool)["inputSchema"].get("required")
        if required is not None and required != (isinstance(listed, list) and name in listed):
            raise Failure("must_be_required" if required else "must_be_optional", tool=tool, name=name)
        return schema

    def described(self, tool: str) -> None:
        require(str(self.tool(tool).get("description") or "").strip(), "no_description", tool=tool)

    def annotations(self, tool: str) -> Json:
        return as_object(self.tool(tool).get("annotations"))

    def attempt(self, tool: str, person: Elicitor | None = None, /, **arguments: object) -> Answer:
        """Call a tool that need not exist. With no `person`, nobody can be asked."""
        self.wire.elicit = person
        shown = ", ".join(f"{name}={value!r:.60}" for name, value in arguments.items())
        before = self.wire.process.stderr
        reply = self.wire.call(tool, arguments)
        after = self.wire.process.stderr
        # Only the end of a long stderr is kept, and then the last stretch stands for what is new.
        logged = after[len(before) :] if after.startswith(before) else after[-8000:]
        return Answer(tool, f"{tool}({shown})", reply, self._crash(logged))

    def _crash(self, logged: str) -> Crash | None:
        wrapper = _SDK_WRAPPER if "UnexpectedToolError" in logged.partition(_SDK_WRAPPER)[2] else ""
        exceptions = _EXCEPTION_LINE.findall(logged.rpartition(wrapper)[0] if wrapper else logged)
        if "Traceback" in logged and exceptions:
            return Crash(exceptions[-1].strip(), self.wire.stderr_tail(7, before=wrapper))
        return None

    def call(self, tool: str, person: Elicitor | None = None, /, **arguments: object) -> Answer:
        """Call a tool that must exist, so that "unknown tool" never counts as a refusal."""
        self.tool(tool)
        return self.attempt(tool, person, **arguments)

    def has_field(self, given: Answer, name: str) -> bool:
        """Require a field, unless the result is a bare string or mapping, with no model to add it to."""
        fields = as_object(as_object(self.tool(given.tool).get("outputSchema")).get("properties"))
        given.require(name in given.data or fields.keys() <= {"result"}, "no_field", field=name)
        return name in given.data

    def names_its_encodings(self) -> None:
        """Of the files that it has read so far. What it writes for itself is its own affair."""
        for line, code in _NO_ENCODING.findall(self.wire.process.stderr):
            require(_WRITES.search(code), "no_encoding", line=line, code=code.strip())

    def other_reads(self) -> Iterator[Answer]:
        """Call each read-only tool that the lessons do not ask for, with a note's name where one is due."""
        for tool in self.tools_at_start:
            if tool not in _TAUGHT_READS and self.annotations(tool).get("readOnlyHint") is True:
                required = as_object(self.tool(tool).get("inputSchema")).get("required", ())
                given = self.call(tool, **dict.fromkeys(required, "README-ops.md"))
                if not given.reply.failed:
                    yield given

    def confirm_lab(self) -> None:
        """Comes before any rotation: a server that ignores DIAG_LAB would rotate the learner's own log."""
        self.lab.add_requests(1)
        seen = self.lab.canaries.find(self.call("log_tail", lines=1).data)
        require(seen, "wrong_lab")

    @contextmanager
    def nothing_changes(self) -> Iterator[None]:
        before = self.lab.snapshot()
        yield
        changed = self.lab.changed_since(before)
        require(not changed, "lab_changed", files=", ".join(changed))


Check = Callable[..., None]


@dataclass
class Chapter:
    """Checks run in order, and each takes the chapter's connections as its arguments.

    `second` adds a connection that uses the `initialize` handshake, on the same lab or on another.
    One that `goes_on` keeps the servers of the chapter before, if that passed: a start costs a second.
    """

    number: int
    second: Literal["same lab", "another lab"] | None = None
    goes_on: bool = False
    checks: list[Check] = field(default_factory=list)

    def check(self, function: Check) -> Check:
        """The function's name is the key of its title and hint in text/."""
        self.checks.append(function)
        return function
