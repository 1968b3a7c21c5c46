"""Read the servers out of a host's settings."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from notes_diag.audit.host.places import Host, existing, project_folders
from notes_diag.audit.text import Unreadable, read_object
from notes_diag.audit.wire import Json, as_object

_MAX_BYTES = 64 << 20  # Claude Code keeps its history in the same file
# Hosts take comments and trailing commas. A string is matched first, so that `https://` stays.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}|^\$(\w+)$")
# Where servers stand besides under the host's own key: the portable form, and VS Code's other files.
_KEYS = ("mcpServers", "mcp.servers", "settings.mcp.servers", "customizations.vscode.mcp.servers")
_MANIFESTS = ".mcp.json mcp.json plugin.json .*-plugin/plugin.json gemini-extension.json manifest.json"
_OFF = "it is switched off"
_OFF_LISTS = ("disabledMcpServers", "deniedMcpServers", "mcp.excluded")
_ADDRESSES = {"url", "httpUrl", "serverUrl"}


@dataclass(frozen=True)
class Entry:
    """`hindrance` says why the audit does not start it."""

    name: str
    source: Path
    command: list[str]
    env: dict[str, str]
    cwd: Path
    is_remote: bool
    is_off: bool
    hindrance: str


class Settings:
    """All the files of one host. `unreadable` has the cause for each that could not be understood."""

    def __init__(self, host: Host) -> None:
        self.unreadable: dict[Path, str] = {}
        self._key = host.key
        self._own = existing(host.settings)
        self._plugins = existing(f"{folder}/{name}" for folder in host.plugins for name in _MANIFESTS.split())
        self._switches = {path: self._sections(path) for path in existing(host.switches)}

    def entries(self) -> Iterator[Entry]:
        found: dict[object, tuple[str, Path, Json]] = {}
        for path in self._own | self._plugins:
            for name, given in self._servers(path):
                # Codex lays one file's table over the next one's. Other hosts' entries are whole.
                key = name if path.name == "config.toml" else (name, str(given), path in self._own and path)
                _, source, preferred = found.get(key, (name, path, {}))
                found[key] = name, source, given | preferred
        off: set[str] = set()  # a name that the project switches off is off in the user's file too
        is_known = self.unreadable.keys().isdisjoint(self._switches)
        for name, path, given in found.values():
            if given.get("disabled") is True or given.get("enabled") is False:
                off.add(name)
            hindrances = {
                _OFF: name in off or self._is_listed_off(name, path),
                "it belongs to a plug-in; use `notes-diag audit server`": path in self._plugins,
                "a file that may switch it off could not be read": not is_known,
            }
            yield _entry(name, path, given, self._own.get(path, Path.cwd()), hindrances)

    def _sections(self, path: Path) -> list[Json]:
        """Claude Code keeps each project's private settings in the user's file."""
        try:
            document = read_object(path, tomllib.loads if path.suffix == ".toml" else _jsonc, _MAX_BYTES)
        except Unreadable as error:
            self.unreadable[path] = str(error)
            return []
        projects = as_object(document.get("projects"))
        return [*(as_object(projects.get(str(folder))) for folder in project_folders()), document]

    def _servers(self, path: Path, may_refer: bool = True) -> Iterator[tuple[str, Json]]:
        for section in self._sections(path):
            given = [value for key in dict.fromkeys((self._key, *_KEYS)) for value in _at(section, key)]
            given += [{str(section.get("name")): server} for server in _at(section, "server.mcp_config")]
            if not given and (path.name.endswith("mcp.json") or not may_refer):  # servers at the top level
                given = [{k: v for k, v in section.items() if as_object(v).keys() & {"command", *_ADDRESSES}}]
            for servers in given:
                if isinstance(servers, dict):
                    yield from ((name, as_object(server)) for name, server in servers.items())
                elif isinstance(servers, str) and path.name == "plugin.json" and may_refer:
                    root = path.parents[path.parent.name.endswith("-plugin")]
                    yield from self._servers(root / servers, may_refer=False)
                else:
                    self.unreadable[path] = "its servers are not an object"

    def _is_listed_off(self, name: str, path: Path) -> bool:
        off_lists = (*_OFF_LISTS, *["disabledMcpjsonServers"] * (path.name == ".mcp.json"))
        off, allowed = [], []
        for file, sections in self._switches.items():
            for section in sections:
                off += [as_object(x).get("serverName", x) for key in off_lists for x in _at(section, key)]
                allowed += [str(each).lower() for each in _at(section, "mcp.allowed")]
                if file.name == "mcp-server-enablement.json":
                    off += [key for key, state in section.items() if _at(state, "enabled") == [False]]
        name = name.lower()  # as Gemini compares them
        return name in (str(each).lower() for each in off) or name not in (allowed or [name])


def _at(value: object, key: str) -> list[object]:
    """What stands under a key such as `mcp.excluded`, as a list."""
    for part in key.split("."):
        value = as_object(value).get(part)
    return value if isinstance(value, list) else [] if value is None else [value]


def _jsonc(text: str) -> object:
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return json.loads(_TRAILING_COMMA.sub(r"\1", text).rstrip() or "{}")


def _entry(name: str, source: Path, given: Json, project: Path, hindrances: dict[str, bool]) -> Entry:
    known = {**os.environ, "workspaceFolder": str(project), "userHome": str(Path.home())}
    unknown: list[str] = []

    def value(variable: re.Match[str]) -> str:
        found = known.get(variable[1] or variable[3], variable[2])
        if found is None:
            unknown.append(variable[0])
        return variable[0] if found is None else found

    command = [_VARIABLE.sub(value, str(word)) for word in (*_at(given, "command"), *_at(given, "args"))]
    env = {name: os.environ[name] for name in map(str, _at(given, "env_vars")) if name in os.environ}
    env |= {each: _VARIABLE.sub(value, str(text)) for each, text in as_object(given.get("env")).items()}
    cwd = project / os.path.expanduser(_VARIABLE.sub(value, str(given.get("cwd") or "")))
    is_remote = not given.get("command") and bool(given.keys() & _ADDRESSES)
    hindrances |= {
        "it is remote, and only stdio servers can be audited": is_remote,
        "it has no command": not given.get("command"),
        f"{', '.join(dict.fromkeys(unknown))} has no value here": bool(unknown),
    }
    hindrance = next(filter(hindrances.get, hindrances), "")
    return Entry(name, source, command, env, cwd, is_remote, hindrances[_OFF], hindrance)
