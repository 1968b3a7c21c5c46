"""Which of the policy's labels cover a name. In doubt one does, since a label only ever forbids."""

import contextlib
import os
import re
from collections.abc import Container, Iterable, Iterator
from fnmatch import fnmatchcase, translate
from glob import escape
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.sources import kind_of
from notes_diag.sources.files.discover.generations import BUNDLE_ENDING, annex_of, place_of
from notes_diag.sources.files.discover.selector import parent_of
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.paths import as_stored, fold, real_path, split_glob
from notes_diag.trust.policy.guard import Label, offered_name
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.walk import walk

Held = tuple[str, Label]  # a label's glob, and a rule that came with the data


class Links(NamedTuple):
    """The links under the roots, at one moment."""

    by_target: dict[str, list[str]]
    versions: list[int | None]  # of all folders

    def names_of(self, paths: Iterable[str]) -> Iterator[str]:
        """Through a link to the file, or to a folder or a bundle that it is in."""
        for path in paths if self.by_target else ():
            for end in re.finditer("/|$", path):
                yield from (x + path[end.start() :] for x in self.by_target.get(path[: end.start()], ()))


class _EveryName(Container[str]):
    """A label covers app-2026-03-01.log as a generation of app.log even when that file is gone."""

    def __contains__(self, name: object) -> bool:
        return True


def _as_meant(glob: str) -> str:
    """Without stray spaces, and with slashes for Windows' backslashes."""
    return re.sub(r"\s*([/:])\s*", r"\1", glob.strip().replace("\\", "/"))


def _pattern(typed: str) -> re.Pattern[str]:
    """A glob covers what it names and all below that. Case and Unicode form are ignored."""
    globs = {os.path.normpath(os.path.expanduser(x)).replace("**/", "*") for x in (typed, _as_meant(typed))}
    for glob in [glob for glob in globs if glob.startswith("/")]:
        # It may go through a link, as /var and /tmp are on a Mac.
        folder, rest = split_glob(glob + "/")
        globs.add(os.path.normpath(f"{escape(real_path(folder))}/{rest}"))
    forms = (f"{translate(x)}|{translate(x + '/*')}|{re.escape(x)}$" for x in {*globs, *map(fold, globs)})
    return re.compile("|".join(forms), re.IGNORECASE)


def _is_in_bundle(path: str) -> bool:
    """Whether it goes through a file."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, NotADirectoryError)
    return False


class Labels:
    def __init__(self, workspace: Workspace) -> None:
        self._patterns = {glob: _pattern(glob) for glob in workspace.policy.labels}
        self._kinds = workspace.log_roots, workspace.note_roots
        self._roots = [root for roots in self._kinds for root in roots.roots]
        self._folded_roots = tuple(fold(root.path) for root in self._roots)
        self._files = workspace.files
        servers = workspace.policy.servers.items()
        self._dotted = {offered_name(name, tool): f"{name}_{tool}" for name, x in servers for tool in x.tools}
        self._judged: set[str] = set()
        self._paths_read: set[str] = set()

    def _paths(self, name: str) -> list[str]:
        return [root.path + name[len(root.prefix) :] for root in self._roots if name.startswith(root.prefix)]

    def _homes(self, folder: str, log: str) -> Iterator[str]:
        """The other folders whose log an archive may belong to, as `old/app.log.1` does to `app.log`."""
        annex = annex_of(folder)
        yield (home := annex.home if annex else parent_of(folder))
        if annex and annex.worded:  # archive/app.log.1 may also be web/app.log's
            beside = {root.prefix for root in self._roots}
            for path in filter(os.path.isdir, self._paths(home)):
                with contextlib.suppress(OSError):
                    beside |= {f"{home}{name}/" for name in os.listdir(path)}
            yield from (each for each in beside if any(map(os.path.lexists, self._paths(each + log))))
            if any(map(_is_in_bundle, self._paths(home + log))):
                work = Work()
                with contextlib.suppress(Refusal):
                    rows = self._files.listing(f"{escape(home)}*/{escape(log)}", work)
                    yield from map(parent_of, [*(row.name for row in rows), *work.skipped])

    def _names(self, name: str) -> set[str]:
        """The name without `./`, the name that a link leads to, and the logs that they are archives of."""
        names = {os.path.normpath(name), re.sub(r"~\d+(?=/|$)", "", name)}  # a bundle's earlier member, too
        for real in map(real_path, self._paths(name)):
            names |= {x.prefix + real.removeprefix(x.path) for x in self._roots if real.startswith(x.path)}
        names |= {x[: found.end()] for x in names for found in BUNDLE_ENDING.finditer(x)}  # app.log.1.zip
        for each in list(names):
            folder, place = parent_of(each), place_of(os.path.basename(each), _EveryName())
            homes = self._homes(folder, place.log) if annex_of(folder) or not place.live else ()
            names |= {home + place.log for home in (folder, *homes)}
        return names

    def _covering(self, names: Iterable[str]) -> set[str]:
        """A name gains its root's own when a second root is served, so a glob may start at any folder."""
        tails, paths = set(), set()
        for name in names:
            paths.update(self._paths(name))
            # Logs and notes may each have a lone root. The name belongs to the one that holds it.
            lone = (
                x.path
                for x in self._roots
                if not x.prefix and (os.path.lexists(x.path + name) or _is_in_bundle(x.path + name))
            )
            spellings = [f"{os.path.basename(path[:-1])}/{name}" for path in lone]
            for unit in (name, name.removesuffix(".service"), *kind_of(name).other_names(name)):
                spellings += [unit, unit.partition(":")[2] or unit]
            for parts in (each.split("/") for each in spellings):
                tails |= {"/".join(parts[start:]) for start in range(len(parts))}
        tails, paths = {*tails, *map(fold, tails)}, {*paths, *map(fold, paths)}
        # Only a glob that is an absolute path is held against one, or `*log*` would cover all of /var/log.
        return {
            glob
            for glob, pattern in self._patterns.items()
            if any(map(pattern.match, paths if _as_meant(glob).startswith(("/", "~")) else tails))
        }

    def of_tool(self, name: str) -> set[str]:
        spellings = name, self._dotted.get(name, name)
        return {glob for glob, pattern in self._patterns.items() if any(map(pattern.match, spellings))}

    def of_file(self, name: str) -> set[str]:
        return self._covering(self._names(name))

    def of_files_read(self, names: Iterable[str]) -> set[str]:
        """A call may read thousands of files, so each is judged once, unless it is a link that can move."""
        found: set[str] = set()
        for name in names:
            if name not in self._judged or any(map(os.path.islink, self._paths(name))):
                self._judged.add(name)
                known_as = self._names(name)
                self._paths_read.update(path for each in known_as for path in self._paths(each))
                found |= self._covering(known_as)
        return found

    def of_links(self) -> set[str]:
        """The labels of links to what was read: a search of everything reads a file under its real name."""
        read = self._paths_read.copy()
        return self._covering(self.links().names_of(read)) if read else set()

    def links(self) -> Links:
        links = Links({}, [])
        for folder in (folder for roots in self._kinds for folder in walk(roots)):
            links.versions.append(folder.version)
            for link, target in folder.links.items():
                links.by_target.setdefault(target.rstrip("/"), []).append(folder.prefix + link)
        return links

    def by_name(self, name: str, links: Links, globs: set[str]) -> dict[str, list[str]]:
        """Those of the globs that cover a file, each with the names by which it does."""
        names = self._names(name)
        names |= {*links.names_of([path for each in names for path in self._paths(each)])}
        return {
            glob: [each for each in names if glob in self._covering([each])]
            for glob in self._covering(names) & globs
        }

    def is_named(self, name: str, glob: str) -> bool:
        """For a grant, which in doubt opens nothing: from the name's start, and in the same case."""
        inner = (name.removeprefix(root.prefix) for root in self._roots)
        spellings = {name, name.removesuffix(".service"), *inner, *self._paths(name)}
        below = os.path.join(glob, "*")
        return any(
            fnmatchcase(each, glob) or fnmatchcase(each, below)
            for each in spellings
            if each.startswith("/") == glob.startswith("/")
        )

    def served_at(self, paths: Iterable[str]) -> list[str]:
        """The names of what lies at these real paths."""
        stored = (as_stored(x) for x in paths if fold(x).startswith(self._folded_roots))
        names = (
            x.prefix + path[len(x.path) :] for path in stored for x in self._roots if path.startswith(x.path)
        )
        return list(names)
