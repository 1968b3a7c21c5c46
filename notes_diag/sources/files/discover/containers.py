"""The folders that Docker and the kubelet keep: whose log a file is, and what is no log."""

import json
import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from notes_diag.sources.files.io.generation import Fields, Generation, Site
from notes_diag.sources.files.io.reader import Reader
from notes_diag.trust.roots import Roots
from notes_diag.trust.walk import Folder, Skipped

_CONFIG = "config.v2.json"
_LARGEST_CONFIG = 4 << 20
_LOG_END = "-json.log"
_ID = "[0-9a-f]{64}"
_NAME = re.compile(r"/?([a-zA-Z0-9][a-zA-Z0-9_.-]{0,127})")  # as Docker allows; all else in the file is data
_DOCKERS_OWN = re.compile(
    r"(\.tmp-)?(config\.v2\.json|hostconfig\.json|hostname|hosts|resolv\.conf(\.hash)?)\d*"
    r"|container-cached\.log.*"
)
_DOCKERS_FOLDERS = ("mounts", "checkpoints")  # secrets, shared memory and process images
_POD_FOLDER = re.compile(
    r"(/pods)?/(?P<namespace>[a-z0-9-]+)_(?P<pod>[a-z0-9.-]+)_(?(1)[^/_]+|[0-9a-f-]{32,36})"
    r"/(?P<container>[a-z0-9-]+)/$"
)
_POD_LINK = re.compile(
    rf"(?P<pod>[a-z0-9.-]+)_(?P<namespace>[a-z0-9-]+)_(?P<container>[a-z0-9-]+)-{_ID}\.log"
)
_BEING_PACKED = re.compile(r"\d+\.log\.\d{8}-\d{6}\.tmp")  # the kubelet's copy, before it is named .gz

FileIn = Callable[[str, str, str, Site], Generation]  # see Unfolding.file


class Alias(NamedTuple):
    """A Docker container's folder, whose names are shown with the container's name for its id."""

    prefix: str  # as on disk
    id: str
    name: str

    def on_disk(self, file: str) -> str:
        return self.id + file[len(self.name) :] if file.startswith(self.name + _LOG_END) else file

    def shown(self, file: str) -> str:
        return self.name + file[len(self.id) :] if file.startswith(self.id + _LOG_END) else file


class Shown(NamedTuple):
    """A folder under the names that results give."""

    folder: Folder
    fields: Fields = ()
    alias: Alias | None = None


def is_container(prefix: str) -> bool:
    return len(prefix) > 64 and bool(re.fullmatch(f"/?{_ID}/", prefix[-66:]))


def _fields(found: re.Match[str] | None) -> Fields:
    return tuple(sorted(found.groupdict().items())) if found else ()


def fields_of_folder(path: str) -> Fields:
    """/var/log/pods/NAMESPACE_POD_UID/CONTAINER/"""
    return _fields(_POD_FOLDER.search(path[-512:])) if "_" in path else ()


def fields_of_file(name: str) -> Fields:
    """/var/log/containers/POD_NAMESPACE_CONTAINER-ID.log"""
    return _fields(_POD_LINK.match(name)) if len(name) > 64 else ()


class Containers:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._name_in = lru_cache(4096)(self._read_name)

    def show(self, folder: Folder, taken: dict[str, str], file_in: FileIn) -> Shown:
        """`taken` has the prefixes given out so far, each with its folder's path."""
        if fields := fields_of_folder(folder.path):
            names = [name for name in folder.names if not _BEING_PACKED.fullmatch(name)]
            return Shown(folder._replace(names=names), fields)
        if not (_CONFIG in folder.names or is_container(folder.path)):
            return Shown(folder)
        above, _, own = folder.path[:-1].rpartition("/")
        ids = [name.partition(_LOG_END)[0] for name in folder.names if _LOG_END in name]
        if not ids and not (_CONFIG in folder.names and is_container(folder.path)):
            return Shown(folder)
        identifier = min(ids, default=own)
        name = self._name(folder, file_in) or identifier
        prefix = re.sub(rf"(?<![^/]){re.escape(identifier)}/$", lambda _: f"{name}/", folder.prefix)
        if prefix != folder.prefix and (
            os.path.lexists(f"{above}/{name}") or taken.setdefault(prefix, folder.path) != folder.path
        ):
            alias, prefix = Alias(folder.prefix, identifier, identifier), folder.prefix
        else:
            alias = Alias(folder.prefix, identifier, name)
        dockers = [file for file in folder.names if _DOCKERS_OWN.fullmatch(file)]
        folder.below[:] = [each for each in folder.below if each not in _DOCKERS_FOLDERS]
        folder = folder._replace(
            prefix=prefix,
            names=[alias.shown(file) for file in folder.names if file not in dockers],
            skipped=[(prefix + file, Skipped.RUNTIME_FILE) for file in dockers]
            + [(prefix + alias.shown(file.removeprefix(folder.prefix)), why) for file, why in folder.skipped],
        )
        return Shown(folder, (("container", name),), alias)

    def _name(self, folder: Folder, file_in: FileIn) -> str | None:
        try:
            return self._name_in(file_in(folder.path, _CONFIG, _CONFIG, Site(folder.path)))
        except (OSError, KeyError):
            return None

    def _read_name(self, config: Generation) -> str | None:
        with Reader(self._roots, config) as reader:
            data = reader.stored(0, _LARGEST_CONFIG)
        try:
            found = _NAME.fullmatch(json.loads(data)["Name"])
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        return found[1] if found else None
