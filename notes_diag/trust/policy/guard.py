"""The policy's `servers` and `labels`: whose tools stand behind the gates, and where data may go."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from notes_diag.trust.policy import readers as read
from notes_diag.trust.policy.readers import Reader
from notes_diag.trust.policy.skills import pin

READ = "read"
ADDRESS = "address"  # the sink of a tool that is listed as `read`, but takes an address
MAX_NAME = 64  # the longest name of a tool that the models' APIs accept
MAX_TIMEOUT = 3600

Only = Mapping[str, Sequence[str]]  # for each bounded argument, the globs of which it must fit one


class ServerPolicy(NamedTuple):
    folder: str  # where it runs: beside the policy, since a host may launch us anywhere
    command: tuple[str, ...]
    pin: str
    tools: Mapping[str, str]  # READ, or the name of a sink
    env: tuple[str, ...] = ()
    timeout: int = 20
    only: Mapping[str, Only] = {}  # by tool
    mask: bool = True


class Label(NamedTuple):
    forbidden_sinks: tuple[str, ...] = ()
    allowed_sinks: tuple[str, ...] | None = None
    needs_grant: bool = False

    def permits(self, sink: str) -> bool:
        return sink not in self.forbidden_sinks and (self.allowed_sinks is None or sink in self.allowed_sinks)

    def in_words(self) -> str:
        rules = ["closed until a grant"] * self.needs_grant
        rules += [f"never to {', '.join(self.forbidden_sinks)}"] * bool(self.forbidden_sinks)
        if self.allowed_sinks is not None:
            rules.append(f"only to {', '.join(self.allowed_sinks)}" if self.allowed_sinks else "to no sink")
        return "; ".join(rules)


def offered_name(*parts: str) -> str:
    """SERVER_TOOL. MCP allows a dot in a tool's name, but the models' APIs do not."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", "_".join(parts))


def listed(connected: Mapping[str, ServerPolicy]) -> dict[str, tuple[ServerPolicy, str]]:
    """Each connected tool's server and own name, by its offered name."""
    return {offered_name(name, tool): (x, tool) for name, x in connected.items() for tool in x.tools}


def _matching(pattern: str, what: str) -> Reader:
    def reader(value: Any, key: str) -> str:
        read.require(isinstance(value, str) and re.fullmatch(pattern, value), key, what)
        return str(value)

    return reader


_name = _matching(r"[A-Za-z0-9_.-]+", "made of letters, digits, _, - and .")
_tool_name = _matching(r"[A-Za-z0-9_./:-]+", "made of letters, digits, _, -, ., / and :")
_sink = _matching(r"\w[\w .:-]{0,63}", f'"{READ}" or a short name for a sink, such as shared_chat')
_word = _matching("[^\0\ud800-\udfff]*", "text")
_variable = _matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name alone; its value comes from the host")


def _globs(value: Any, key: str) -> tuple[str, ...]:
    globs = read.list_of(read.text, at_least=1)(value if isinstance(value, list) else [value], key)
    read.require(all(glob == glob.strip() for glob in globs), key, "a glob with no space around it")
    return tuple(map(os.path.expanduser, globs))


def _tool(value: Any, key: str) -> Any:
    if not (value and isinstance(value, dict)):
        return {"sink": _sink(value, key)}
    return read.section(dict, ("sink",), sink=_sink, only=read.map_of(_globs))(value, key)


def servers(folder: str) -> Reader:
    def build(command: tuple[str, ...], tools: Mapping[str, Any], **rest: Any) -> ServerPolicy:
        return ServerPolicy(
            folder,
            (os.path.expanduser(command[0]), *command[1:]),
            tools={name: tool["sink"] for name, tool in tools.items()},
            only={name: tool["only"] for name, tool in tools.items() if "only" in tool},
            **rest,
        )

    server = read.section(
        build,
        ("command", "tools", "pin"),
        command=read.list_of(_word, at_least=1),
        env=read.list_of(_variable),
        pin=pin,
        tools=read.map_of(_tool),
        timeout=read.count,
        mask=read.flag,
    )

    def reader(value: Any, key: str) -> dict[str, ServerPolicy]:
        read.require(isinstance(value, dict), key, "an object")
        found = {}
        for number, (name, fields) in enumerate(value.items(), 1):
            where = f"{key}[{number}]"
            read.require(fields, where, "an object with command, pin and tools")
            found[_name(name, f"the name of {where}")] = policy = server(fields, where)
            read.require(policy.timeout <= MAX_TIMEOUT, f"{where}.timeout", f"at most {MAX_TIMEOUT} seconds")
            for tool in policy.tools:
                offered = offered_name(name, _tool_name(tool, f"each name in {where}.tools"))
                read.require(
                    len(offered) <= MAX_NAME, f"each SERVER_TOOL of {where}", f"{MAX_NAME} characters or less"
                )
        return found

    return reader


labels = read.map_of(
    read.section(
        Label, forbidden_sinks=read.list_of(_sink), allowed_sinks=read.list_of(_sink), needs_grant=read.flag
    )
)


def sinks_of(connected: Mapping[str, ServerPolicy]) -> set[str]:
    return {ADDRESS, *(sink for server in connected.values() for sink in server.tools.values())} - {READ}


def check_labels(found: Mapping[str, Label], connected: Mapping[str, ServerPolicy]) -> None:
    """A label with no rule, or one that forbids a misspelt sink, would silently protect nothing."""
    sinks = sinks_of(connected)
    for number, (glob, label) in enumerate(found.items(), 1):
        where = f"labels[{number}]"
        read.text(glob.strip(), f"the glob of {where}")
        read.require(label != Label(), where, "given forbidden_sinks or allowed_sinks, or needs_grant")
        for sink in label.forbidden_sinks if connected else ():
            read.require(sink in sinks, f"each of {where}.forbidden_sinks", "a sink that `servers` names")
