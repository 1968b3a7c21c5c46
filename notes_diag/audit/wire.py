"""A raw JSON-RPC client for an MCP server on stdio. It uses no SDK, so it sees what a host sees."""

import json
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from notes_diag import __version__
from notes_diag.audit.process import MAX_OUTPUT, ServerProcess, WireError
from notes_diag.trust.escape import escape

__all__ = ["Elicitor", "Handshake", "Json", "Reply", "Wire", "WireError", "answer"]

Json = dict[str, Any]
Handshake = Literal["discover", "initialize"]
Elicitor = Callable[[Json], Json]

VERSIONS: dict[Handshake, str] = {"discover": "2026-07-28", "initialize": "2025-11-25"}
METHOD_NOT_FOUND = -32601
_META = "io.modelcontextprotocol/"
_CLIENT = {"name": "notes-diag", "version": __version__}
_MAX_ROUNDS = 8
_MAX_PAGES = 100
_MAX_UNASKED = 10_000


def as_object(value: object) -> Json:
    """The value if it is a JSON object, else an empty one: a server may send any shape."""
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def answer(action: str, tick: bool = True) -> Elicitor:
    """A person who gives every question the same action; on `accept`, each checkbox is `tick`."""

    def elicitor(question: Json) -> Json:
        fields = as_object(as_object(question.get("requestedSchema")).get("properties"))
        boxes = {name: tick for name, schema in fields.items() if as_object(schema).get("type") == "boolean"}
        return {"action": action, "content": boxes} if action == "accept" else {"action": action}

    return elicitor


@dataclass(frozen=True)
class Reply:
    """A whole JSON-RPC response, and the elicitation questions asked on the way to it."""

    message: Json
    questions: list[Json] = field(default_factory=list)

    @property
    def result(self) -> Json:
        return as_object(self.message.get("result"))

    @property
    def error(self) -> Json:
        return as_object(self.message.get("error"))

    @property
    def failed(self) -> bool:
        """A protocol error, or a tool result marked `isError`."""
        return "error" in self.message or self.result.get("isError") is True

    @property
    def data(self) -> Json:
        return as_object(self.result.get("structuredContent"))

    @property
    def text(self) -> str:
        blocks = as_objects(self.result.get("content"))
        return "".join(str(block["text"]) for block in blocks if "text" in block)


class Wire:
    """One connection to one server process, which starts at once. Use it in a `with` block.

    `env` replaces the environment, as in subprocess. With `elicit` the client declares that it can
    ask a person; the attribute may be replaced between calls. `timeout` bounds each request.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        elicit: Elicitor | None = None,
        timeout: float = 10,
        max_output: int = MAX_OUTPUT,
    ) -> None:
        self.process = ServerProcess(command, env, cwd, max_output)
        self.elicit = elicit
        self.timeout = timeout
        self.handshake: Handshake = "discover"
        self.unasked: list[Json] = []  # notifications and requests from the server
        self.stray: list[str] = []  # lines of stdout that are not JSON-RPC
        self._last_id = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, handshake: Handshake | None = None) -> Reply:
        """Shake hands. With no choice given, try `server/discover` and fall back to `initialize`."""
        if handshake != "initialize":
            self.handshake = "discover"
            reply = self.request("server/discover")
            if handshake or not reply.failed:
                return reply
        self.handshake = "initialize"
        hello = {"protocolVersion": VERSIONS["initialize"], "clientInfo": _CLIENT}
        reply = self.request("initialize", {**hello, "capabilities": self._capabilities()})
        self._send({"method": "notifications/initialized"})
        return reply

    def request(self, method: str, params: Json | None = None) -> Reply:
        """Send one request and wait for its reply, answering the server's questions meanwhile."""
        deadline = time.monotonic() + self.timeout
        questions: list[Json] = []
        retry: Json = {}
        for _ in range(_MAX_ROUNDS):
            reply = self._round(method, {**(params or {}), **retry}, deadline, questions)
            if reply.result.get("resultType") != "input_required":
                return reply
            asked = as_object(reply.result.get("inputRequests"))
            answers = {key: self._ask(as_object(request), questions) for key, request in asked.items()}
            retry = {"inputResponses": {key: given or {"action": "cancel"} for key, given in answers.items()}}
            if "requestState" in reply.result:
                retry["requestState"] = reply.result["requestState"]
        raise WireError("protocol", "the server keeps asking for input")

    def call(self, tool: str, arguments: Json | None = None) -> Reply:
        return self.request("tools/call", {"name": tool, "arguments": arguments or {}})

    def listing(self, method: str, key: str) -> list[Json]:
        """Every page of a list, such as `("prompts/list", "prompts")`. Empty if the server refuses."""
        items: list[Json] = []
        params: Json = {}
        for _ in range(_MAX_PAGES):
            page = self.request(method, params).result
            found = as_objects(page.get(key))
            if params.get("cursor") == "" and found == items[: len(found)]:  # it meant "no more" by that
                return items
            items += found
            if page.get("nextCursor") is None:  # an empty one is a cursor too
                return items
            params = {"cursor": page["nextCursor"]}
        raise WireError("protocol", "the server's list has no end")

    def tools(self) -> list[Json]:
        return self.listing("tools/list", "tools")

    def stderr_tail(self, lines: int = 12, *, before: str = "") -> str:
        """The end of stderr, or of what precedes the last `before` in it. Safe to print."""
        text = self.process.stderr
        if before and before in text:
            text = text.rpartition(before)[0]
        last = textwrap.dedent("\n".join(line.rstrip() for line in text.rstrip().split("\n")[-lines:]))
        return "\n".join(escape(line[:300]) for line in last.split("\n"))

    def close(self, grace: float = 2) -> None:
        """End the server and its children. What it prints as it exits is added to `stray`."""
        for line in self.process.close(grace)[:_MAX_UNASKED]:
            self._parse(line)

    def _capabilities(self) -> Json:
        return {"elicitation": {"form": {}}} if self.elicit else {}

    def _send(self, message: Json) -> None:
        self.process.send(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def _round(self, method: str, params: Json, deadline: float, questions: list[Json]) -> Reply:
        if self.handshake == "discover":
            params["_meta"] = {
                f"{_META}protocolVersion": VERSIONS["discover"],
                f"{_META}clientInfo": _CLIENT,
                f"{_META}clientCapabilities": self._capabilities(),
                **params.get("_meta", {}),
            }
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        while len(self.stray) + len(self.unasked) < _MAX_UNASKED:
            message = self._parse(self.process.receive(deadline))
            if "method" in message:
                self.unasked.append(message)
                if "id" in message:
                    self._serve(message, questions)
            elif message.get("id") == self._last_id:
                return Reply(message, questions)
        raise WireError("flood", "the server wrote more output than is allowed")

    def _serve(self, request: Json, questions: list[Json]) -> None:
        result = {} if request["method"] == "ping" else self._ask(request, questions)
        refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
        self._send({"id": request["id"], **(refusal if result is None else {"result": result})})

    def _ask(self, request: Json, questions: list[Json]) -> Json | None:
        if request.get("method") != "elicitation/create":
            return None
        questions.append(as_object(request.get("params")))
        return self.elicit(questions[-1]) if self.elicit else None

    def _parse(self, line: bytes) -> Json:
        # A print without a newline shares its line with the next message.
        noise, brace, rest = line.decode(errors="replace").partition("{")
        try:
            message = as_object(json.loads(brace + rest))
        except (ValueError, RecursionError):
            message = {}
        if message.get("jsonrpc") != "2.0":
            noise, message = noise + brace + rest, {}
        if noise.strip():
            self.stray.append(noise)
        return message
