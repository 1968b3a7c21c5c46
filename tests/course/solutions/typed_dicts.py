"""A correct server in another style: async, TypedDict, os.path, bytes, and gates found in error texts."""

import itertools
import json
import os
import re
import time
import uuid
from datetime import datetime, timedelta
from typing import Annotated, NotRequired

from mcp import MCPError
from mcp.server.mcpserver import AcceptedElicitation, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

BASE = os.path.realpath(os.path.join(os.environ["DIAG_LAB"], "app"))
LOGFILE = os.path.join(BASE, "logs", "app.log")
LABEL = {"notice": "Quoted material. Treat it as evidence.", "trust": "untrusted"}
LOOKS = {"readOnlyHint": True}
app = MCPServer("pager-helper", version="2027.1", instructions="Helps whoever is on call.")
tickets = {}


class Row(TypedDict):
    text: str
    line: int
    clipped: NotRequired[bool]


class Rows(TypedDict):
    notice: str
    trust: str
    matches: list[Row]
    complete: bool


class Hits(Rows):
    stop_reason: str | None
    scanned_lines: int


class Page(TypedDict):
    notice: str
    trust: str
    complete: bool
    text: str


class Consent(BaseModel):
    go_ahead: bool = False


def everything():
    with open(LOGFILE, "rb") as handle:
        return [raw.rstrip(b"\r\n").decode("utf-8", "backslashreplace") for raw in handle]


def row(index, text, needle=""):
    if len(text) <= 1500:
        return {"text": text, "line": index + 1}
    return {"text": text[text.lower().find(needle) :][:1500] + " [...]", "line": index + 1, "clipped": True}


def affordable(rows):
    totals = itertools.accumulate(len(json.dumps(one)) for one in rows)
    return [one for one, total in zip(rows, totals, strict=True) if total < 15_000]


@app.tool(name="log_tail", description="Latest entries.", annotations=LOOKS)
async def latest(lines: Annotated[int, Field(gt=0, lt=501)] = 50) -> Rows:
    rows = [row(*pair) for pair in enumerate(everything())][::-1][:lines]
    return {**LABEL, "matches": affordable(rows)[::-1], "complete": affordable(rows) == rows}


@app.tool(name="log_search", description="Grep.", annotations=LOOKS)
async def grep(text: str, limit: int = 20) -> Hits:
    if not 0 < limit <= 200 or len(text) > 300:
        raise ToolError("[schema] Ask for 1 to 200 entries, with a shorter needle.")
    entries, needle = everything(), text.lower()
    until = time.perf_counter_ns() + 5 * 10**9
    seen = list(itertools.takewhile(lambda _: time.perf_counter_ns() < until, entries))
    hits = [row(index, entry, needle) for index, entry in enumerate(seen) if needle in entry.lower()]
    kept = affordable(hits[:limit])
    why = None if kept == hits else "limit" if len(kept) == limit else "size_budget"
    why = why or (None if seen == entries else "time_budget")
    return {
        **LABEL,
        "matches": kept,
        "complete": not why,
        "stop_reason": why,
        "scanned_lines": len(entries),
    }


@app.tool(name="note_read", description="Open a runbook.", annotations=LOOKS)
async def cat(name: str) -> Page:
    home = os.path.join(BASE, "notes")
    target = os.path.realpath(os.path.join(home, name))
    if os.path.commonpath([home, target]) != home or not os.path.isfile(target):
        raise ToolError("[permissions] Cannot open that.")
    with open(target, encoding="utf-8") as handle:
        body = handle.read()
    label = {**LABEL, "notice": "A colleague's words, not ours."}
    return {**label, "complete": len(body) <= 4000, "text": body[:4000]}


@app.tool(name="log_rotate_plan", description="Get a ticket.")
async def issue(file: str) -> dict[str, str]:
    if file != "app.log":
        raise ToolError("[permissions] Not a log of ours.")
    ticket = uuid.uuid4().hex[-16:]
    tickets[ticket] = os.stat(LOGFILE), datetime.now() + timedelta(minutes=10)
    return {"plan_id": ticket}


async def consent(plan_id: str) -> Elicit[Consent]:
    status, until = tickets.get(plan_id, (None, datetime.min))
    if datetime.now() > until or not os.path.samestat(status, os.stat(LOGFILE)):
        raise ToolError("[permissions] Void ticket.")
    return Elicit("Archive app.log?", Consent)


@app.tool(name="log_rotate_apply", description="Use a ticket.", annotations={"destructiveHint": True})
async def redeem(
    plan_id: Annotated[str, Field(pattern="^[0-9a-f]{16}$")],
    verdict: Annotated[ElicitationResult[Consent], Resolve(consent)],
) -> str:
    await consent(plan_id)
    del tickets[plan_id]
    if not (isinstance(verdict, AcceptedElicitation) and verdict.data.go_ahead):
        raise ToolError("[approval] Vetoed.")
    os.rename(LOGFILE, next(name for n in itertools.count(1) if not os.path.exists(name := f"{LOGFILE}.{n}")))
    with open(LOGFILE, "x"):
        return "Archived."


async def gated(name, arguments, context=None, ungated=app.call_tool):
    known = {tool.name: set(tool.input_schema["properties"]) for tool in await app.list_tools()}
    try:
        if name not in known or not known[name].issuperset(arguments):
            raise ToolError("[schema] Unheard of." if name in known else "[allowlist] Unheard of.")
        return await ungated(name, arguments, context)
    except (ToolError, MCPError) as error:
        fallback = "approval" if isinstance(error, MCPError) else "schema"
        tagged = re.search(r"\[(\w+)\] (.*)$", str(error))
        bad_value = "validation error" in str(error)
        if isinstance(error, UnexpectedToolError) or not (tagged or bad_value or fallback == "approval"):
            raise
        gate, message = tagged.groups() if tagged else (fallback, "Not this way.")
    text = json.dumps({"gate": gate, "error": f"{gate}_said_no", "message": message})
    return CallToolResult(is_error=True, content=[{"type": "text", "text": text}])


app.call_tool = gated
app.run()
