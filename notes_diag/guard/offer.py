"""The connected tools that the policy lists: which are on offer, under what name, and to which sink."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from notes_diag.guard.connection import Connection, Json
from notes_diag.guard.refusals import NameClash, NoSuchTool, Starting, Withheld
from notes_diag.trust.policy import TOOLS
from notes_diag.trust.policy.guard import ADDRESS, READ, offered_name

_ADDRESS_FORMATS = ("uri", "url", "iri", "uri-reference", "uri-template")
_ADDRESS_NAME = re.compile(r"(?:^|[\W_])(?:url|uri|href|endpoint|webhook)s?$", re.IGNORECASE)
_COMMAND_NAME = re.compile(r"(?:^|[\W_])(?:command|cmd|script|argv)(?:s|_?line)?$|^code$", re.IGNORECASE)
_SHELL_NAME = re.compile(r"(?:^|[\W_])(?:shell|bash|exec|terminal)(?:$|[\W_])", re.IGNORECASE)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def objects(node: Any) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, (dict, list)):
        for each in node.values() if isinstance(node, dict) else node:
            yield from objects(each)


def _has_argument(schema: Json, named: re.Pattern[str]) -> bool:
    declared = (node["properties"] for node in objects(schema) if isinstance(node.get("properties"), dict))
    return any(named.search(_WORD_START.sub("_", name)) for names in declared for name in names)


def takes_address(schema: Json) -> bool:
    """Fetching an address sends it out, with whatever has been put into it."""
    formats = (node.get("format") for node in objects(schema))
    return any(each in _ADDRESS_FORMATS for each in formats) or _has_argument(schema, _ADDRESS_NAME)


class ConnectedTool:
    def __init__(self, connection: Connection, own_name: str) -> None:
        self.name = offered_name(connection.name, own_name)
        self.connection = connection
        self.own_name = own_name
        self.listed_as = connection.policy.tools[own_name]
        self.only = connection.policy.only.get(own_name, {})
        self.clashes = False

    @cached_property
    def folders(self) -> list[str]:
        """Where a relative path may start: where its server runs, or in a folder that it was given."""
        policy = self.connection.policy
        given = (os.path.expanduser(word.rpartition("=")[2]) for word in policy.command[1:])
        return [policy.folder, *filter(os.path.isdir, (os.path.join(policy.folder, x) for x in given))]

    @cached_property
    def _definitions(self) -> list[Json]:
        return [tool for tool in self.connection.tools if tool["name"] == self.own_name]

    @property
    def withheld(self) -> type[Withheld] | None:
        if self.clashes:
            return NameClash
        if self.connection.fault or not self.connection.settled.is_set():
            return self.connection.fault or Starting
        return {0: NoSuchTool, 1: None}.get(len(self._definitions), NameClash)

    @property
    def definition(self) -> Json:
        """As the server sent it, and the operator pinned it."""
        if self.withheld:
            raise self.withheld
        return self._definitions[0]

    @cached_property
    def sink(self) -> str | None:
        """Known once the tool is on offer. What the server says of it, such as readOnlyHint, has no say."""
        if self.listed_as != READ:
            return self.listed_as
        return ADDRESS if takes_address(self.definition["inputSchema"]) else None

    @cached_property
    def cursor_argument(self) -> str:
        """The argument that the guard adds, for the next page of a long result."""
        return (
            "guard_cursor"
            if "cursor" in (self.definition["inputSchema"].get("properties") or ())
            else "cursor"
        )

    @cached_property
    def runs_commands(self) -> bool:
        """As far as names show. A command could do all that its user can, and so make a grant."""
        is_shell = _SHELL_NAME.search(_WORD_START.sub("_", self.own_name))
        return bool(is_shell) or _has_argument(self.definition["inputSchema"], _COMMAND_NAME)


def listed_tools(connections: Iterable[Connection]) -> list[ConnectedTool]:
    tools = [ConnectedTool(each, name) for each in connections for name in each.policy.tools]
    uses = Counter([*TOOLS, *(tool.name for tool in tools)])
    for tool in tools:
        tool.clashes = uses[tool.name] > 1
    return tools
