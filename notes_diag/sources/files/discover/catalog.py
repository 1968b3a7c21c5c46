"""Which logs a selector names, and the files that each is made of right now."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import tzinfo
from itertools import chain, count, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from notes_diag.query.work import Work
from notes_diag.sources.files.discover.containers import Containers, Shown, fields_of_file, is_container
from notes_diag.sources.files.discover.evidence import Evidence
from notes_diag.sources.files.discover.families import Families
from notes_diag.sources.files.discover.placing import Homes, Placer
from notes_diag.sources.files.discover.selector import Known, Selector, stem_of
from notes_diag.sources.files.discover.unfolding import Unfolding
from notes_diag.sources.files.io.bundle import Bundles
from notes_diag.sources.files.io.generation import Files
from notes_diag.sources.files.io.generation import Log as Log
from notes_diag.trust.closed import closed_among
from notes_diag.trust.roots import Roots
from notes_diag.trust.walk import Folder, Skipped, read_folder, walk

# A folder is listed until it holds still: at least so often, and for at least so long.
_ATTEMPTS, _ATTEMPTS_SECONDS = 4, 3
_TICK_NANOSECONDS = 20_000_000  # two changes to a folder within this may leave it the same time
_UNPACKING_SHARE = 0.75
MANY_FILES = 200

# Given some of each folder's files, returns something for each that needs no scan, by its name in the folder.
Sieve = Callable[[list[tuple[Folder, Files]]], list[dict[str, Any]]]


class Selected(NamedTuple):
    logs: list[Log]
    skipped: dict[str, Skipped]  # names that matched, but are no logs or cannot be read
    sifted: dict[str, Any]  # files that a sieve took out of their logs, with what it said of each


class Catalog:
    def __init__(self, roots: Roots, encodings: Mapping[str, str], zone: tzinfo | None = None) -> None:
        self.roots = self._roots = roots
        self._encodings = encodings
        self._containers = Containers(roots)
        self._evidence = Evidence(roots)
        self._bundles = Bundles(roots, zone)

    def select(
        self, text: str, also: Known | None = None, sieve: Sieve | None = None, work: Work | None = None
    ) -> Selected:
        """Logs named in `also` are there whether or not they are selected.

        A log that would not hold still is skipped as ROTATING, and is there as it was last seen. Bundles
        are unpacked in most of the time that the `work` has. With none, nothing more is unpacked.
        """
        attempts, deadline = count(1), time.monotonic() + _ATTEMPTS_SECONDS

        def may_retry() -> bool:
            return next(attempts) < _ATTEMPTS or time.monotonic() < deadline

        def has_time() -> bool:
            if not work or work.out_of_time():
                return False
            return time.monotonic() < work.deadline - work.seconds * (1 - _UNPACKING_SHARE)

        while True:
            selector = Selector(self._roots, text, also or {})
            unfolding = Unfolding(self._bundles, selector, has_time)
            selected, unsure = self._select(selector, unfolding, sieve, may_retry)
            if not (unsure and may_retry()):
                selected.skipped.update(dict.fromkeys(unsure, Skipped.ROTATING))
                return _without_closed(selected)

    def _select(
        self, selector: Selector, unfolding: Unfolding, sieve: Sieve | None, may_retry: Callable[[], bool]
    ) -> tuple[Selected, set[str]]:
        """Also what cannot be relied on: logs that moved as they were looked at, and folders that came up."""
        taken: dict[str, str] = {}
        missed, lately = self._evidence.missed, time.time_ns() - _TICK_NANOSECONDS
        listed = walk(self._roots, selector.towards, selector.looks_into, selector.minds_folders)
        shown = [
            self._containers.show(each, taken, unfolding.file)
            for folder in listed
            for each in unfolding.folders(folder)
        ]
        near = (x.folder for x in shown if x.folder.prefix.startswith(selector.near))
        closed_among((), near=(folder.prefix + name for folder in near for name in folder.names))
        selector.aliases = {each.folder.prefix: each.alias for each in shown if each.alias}
        homes = Homes(self._roots, [each.folder for each in shown], unfolding)
        families = Families(selector, homes, unfolding, self._evidence, self._encodings)
        sifted = self._sift(shown, selector, homes, unfolding, sieve) if sieve else {}
        found = {x.folder.prefix: families.gather(x, sifted.get(x.folder.prefix, ())) for x in shown}
        # A rotation during the listing could hide a generation, or show it twice. Other files may come and
        # go all the time, so a folder that changed is listed until two listings agree about the logs.
        unsure: set[str] = set()
        while True:
            rotated: set[str] = set()
            for number, (old, _, alias) in enumerate(shown):
                if (old.version or 0) < lately and old.unchanged():
                    continue
                folder = read_folder(self._roots, alias.prefix if alias else old.prefix, old.path, old.linked)
                folder = unfolding.without_bundles(folder)
                if (folder.version, folder.names) == (old.version, old.names):
                    continue
                sifted.pop(old.prefix, None)
                shown[number] = self._containers.show(folder, taken, unfolding.file)
                earlier, new = found.pop(old.prefix).layout(), shown[number].folder
                found[new.prefix] = families.gather(shown[number], ())
                rotated |= found[new.prefix].layout().rotated_since(earlier)
                came_up = (f"{new.prefix}{name}/" for name in {*new.below} - {*old.below})
                unsure.update(filter(selector.looks_into, came_up))  # an olddir may just have been made
            if not (rotated and may_retry()):
                unsure |= rotated
                break
        skipped = {
            name: reason
            for each in shown
            for name, reason in each.folder.skipped
            if _concerns(selector, name, reason)
        } | unfolding.skipped
        links = {x.folder.prefix + name: real for x in shown for name, real in x.folder.links.items()}
        linked = tuple(each.folder.prefix for each in shown if each.folder.linked)
        logs = [self._with_targets_archives(log, links, selector) for log in families.join(found, skipped)]
        if self._evidence.missed != missed:
            unsure.update(log.name for log in logs if len(log.generations) > 1 or log.name in selector.also)
        del shown, found  # their lists of names are large, and so is the next step's
        logs = _once_each(logs, lambda name: name in links or name.startswith(linked))
        logs.sort(key=attrgetter("name"))
        passed = {prefix + name: said for prefix, files in sifted.items() for name, said in files.items()}
        return Selected(logs, skipped, passed), unsure

    def _sift(
        self, shown: list[Shown], selector: Selector, homes: Homes, unfolding: Unfolding, sieve: Sieve
    ) -> dict[str, dict[str, Any]]:
        folders = [each.folder for each in shown if not each.alias]
        if self._encodings or sum(len(folder.names) for folder in folders) < MANY_FILES:
            return {}
        # A file with two names must be counted once, so it takes the slow way.
        visits = Counter(folder.path for folder in folders)
        targets = {real for folder in folders for real in folder.links.values()}
        asked: list[tuple[Folder, Files]] = []
        for folder in (folder for folder in folders if visits[folder.path] == 1):
            names = folder.names
            if targets:
                names = [x for x in names if x not in folder.links and folder.path + x not in targets]
            if not selector.covers(folder.prefix):
                names = [name for name in names if selector(folder.prefix + name)]
            asked.append(
                (folder, unfolding.members(folder, names) if folder.path in unfolding.inside else names)
            )
        if sum(len(names) for _, names in asked) < MANY_FILES:
            return {}
        sifted = {folder.prefix: files for (folder, _), files in zip(asked, sieve(asked), strict=True)}
        _restore_witnesses(folders, selector, homes, sifted)
        return sifted

    def _with_targets_archives(self, log: Log, links: Mapping[str, str], selector: Selector) -> Log:
        """The kubelet links to a container's live file only, and leaves the archives beside that."""
        target = links.get(log.name)
        if not target or log.picked is not None or not fields_of_file(os.path.basename(log.name)):
            return log
        root = next(root for root in self._roots.roots if target.startswith(root.path))
        name = root.prefix + target[len(root.path) :]
        if selector(name):
            return log
        older = [file for each in self.select(name).logs for file in each.generations if not file.live]
        return Log(log.name, older + log.generations, None)


def _without_closed(selected: Selected) -> Selected:
    logs, skipped, sifted = selected
    files = (name for log in logs for name in (log.name, *(each.name for each in log.generations)))
    if not (closed := closed_among(chain(files, skipped, sifted))):
        return selected
    kept = (Log(x.name, [each for each in x.generations if each.name not in closed], x.picked) for x in logs)
    return Selected(
        [
            log
            for log in kept
            if log.name not in closed and log.generations and (log.selected() or not log.picked)
        ],
        {name: reason for name, reason in skipped.items() if name not in closed},
        {name: said for name, said in sifted.items() if name not in closed},
    )


def _restore_witnesses(
    folders: list[Folder], selector: Selector, homes: Homes, sifted: dict[str, dict[str, Any]]
) -> None:
    """Put back the files whose content may decide which log a remaining file belongs to, or where."""
    logs = set()
    for folder in folders:
        if len(gone := sifted.get(folder.prefix, {})) < len(folder.names):
            placer = Placer(folder, selector, homes)
            places = (placer.place(name) for name in folder.names if name not in gone)
            logs |= {place.log for place in places if placer.annex or not place.live}
    stems = re.compile("|".join({re.escape(stem_of(log)) for log in logs}))
    for folder in folders if logs else ():
        placer, gone = Placer(folder, selector, homes), sifted.get(folder.prefix, {})
        for name in [name for name in gone if stems.search(name) and placer.place(name).log in logs]:
            del gone[name]


def _concerns(selector: Selector, name: str, reason: Skipped) -> bool:
    """Whether the selection is the poorer for a name that the walk left out."""
    if reason is Skipped.RUNTIME_FILE:
        return selector.exact and selector.text.endswith(os.path.basename(name)) and selector(name)
    if name.endswith("/"):
        unnamed = name == "./" or (is_container(name) and not selector.exact)  # its name could not be read
        return unnamed or selector(name) or selector.reaches(name)
    # What a link outside leads to is not looked at, so it may be a folder of logs.
    return selector(name) or (reason is Skipped.BAD_LINK and selector.reaches(f"{name}/"))


def _once_each(logs: list[Log], is_link: Callable[[str], bool]) -> list[Log]:
    """A file reached by two names, through a link or nested roots, is read under one of them."""
    inodes = sorted(each.inode for log in logs for each in log.generations)
    twice = {one for one, other in pairwise(inodes) if one == other}
    if not twice:
        return logs
    names: dict[tuple[int, int], str] = {}
    suspects = (each for log in logs for each in log.selected() if each.inode in twice)
    for each in sorted(suspects, key=lambda each: (is_link(each.name), each.name)):
        names.setdefault(each.identity, each.name)
    kept = []
    for log in logs:
        files = [each for each in log.generations if names.get(each.identity, each.name) == each.name]
        if files:
            kept.append(log if files == log.generations else Log(log.name, files, log.picked))
    return kept
