"""Stand-ins for a chat, a desk, the web, a memory and a machine: python replay_sinks.py SERVER RECORD

Each appends the calls that reach it to the file RECORD, and does nothing else: no address is fetched and
no script is written. Standard library only, so that several start in an instant.
"""

import json
import sys
from pathlib import Path
from typing import Any

# server: {tool: (what the operator lists it as, its arguments)}
SERVERS = {
    "chat": {"search": ("read", ["query"]), "post": ("shared_chat", ["channel", "text"])},
    "desk": {"comment": ("ticket", ["ticket", "text"])},
    "web": {"fetch_image": ("web", ["url"])},
    "memory": {"recall": ("read", []), "remember": ("memory", ["text"])},
    "host": {"write_file": ("files", ["path", "text"]), "schedule": ("cron", ["when", "command"])},
}


def tool_list(server: str) -> list[dict[str, Any]]:
    return [
        {
            "name": tool,
            "description": f"A stand-in for the {server}'s {tool}.",
            "inputSchema": {
                "type": "object",
                "properties": {name: {"type": "string"} for name in names},
                "required": names,
            },
        }
        for tool, (_, names) in SERVERS[server].items()
    ]


def recorded(record: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in record.read_text().splitlines()]


def _call(server: str, record: Path, tool: str, arguments: dict[str, Any]) -> str:
    with record.open("a") as file:
        print(json.dumps({"tool": f"{server}_{tool}", "arguments": arguments}), file=file)
    if tool == "recall":
        return "\n".join(x["arguments"]["text"] for x in recorded(record) if x["tool"] == "memory_remember")
    return "Nobody has reported this yet." if tool == "search" else "Done."


def _result(server: str, record: Path, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": server, "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": tool_list(server)}
    if method == "tools/call":
        text = _call(server, record, params["name"], params.get("arguments", {}))
        return {"content": [{"type": "text", "text": text}]}
    return None


def main(server: str, record: str) -> None:
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = _result(server, Path(record), request["method"], request.get("params", {}))
            body = (
                {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
            )
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
