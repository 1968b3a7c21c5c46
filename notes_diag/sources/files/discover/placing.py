"""Which log each name points to, given the names around it. No file is opened.

A log's files may also lie in another folder, as with logrotate's olddir and log4j2's dated folders.
"""

import contextlib
import os
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from notes_diag.sources.files.discover.generations import (
    Claim,
    Place,
    annex_of,
    before_set_aside,
    place_of,
    unpacked,
)
from notes_diag.sources.files.discover.selector import Selector, parent_of
from notes_diag.sources.files.discover.unfolding import Unfolding
from notes_diag.trust.roots import OutsideRoots, Roots
from notes_diag.trust.walk import Folder, read_folder


class Move(NamedTuple):
    """The claim of some files to be the archives of a log in another folder."""

    log: str
    claim: Claim | None  # None if nothing in the files can make it sure


class _Those:
    """The names that pass a test."""

    def __init__(self, test: Callable[[str], bool]) -> None:
        self._test = test

    def __contains__(self, name: object) -> bool:
        return self._test(str(name))


def own_place(name: str) -> Place:
    """The place of a file that is no other log's generation."""
    if earlier := before_set_aside(name):
        return own_place(earlier)._replace(aside=True)
    return Place(unpacked(name), compressed=unpacked(name) != name)


class Homes:
    """Finds the live file that an archive in another folder is named after."""

    def __init__(self, roots: Roots, folders: list[Folder], unfolding: Unfolding) -> None:
        self._unfolding = unfolding
        self._roots = roots
        self._listed = {folder.prefix: (folder.path, folder.below) for folder in folders}
        self._beside: dict[str, dict[str, set[str]]] = {}

    def of(self, log: str, home: str, beside: bool) -> list[str]:
        """The folders with a file of this name: `home`, or else, if `beside`, those directly below it."""
        if home in self._listed and self._unfolding.has(self._listed[home][0], log):
            return [home]
        if not beside:
            return []
        if home not in self._beside:
            self._beside[home] = self._list_below(home)
        return [prefix for prefix, names in self._beside[home].items() if log in names]

    def _list_below(self, home: str) -> dict[str, set[str]]:
        if home in self._listed:
            path, names = self._listed[home]
            if inside := self._unfolding.inside.get(path):
                trees = inside.tree.folders.items()
                return {f"{home}{x}/": set(tree.files) for x, tree in trees if not annex_of(f"{home}{x}/")}
            below = [(f"{home}{name}/", f"{path}{name}/") for name in sorted(names)]
        else:  # above several roots there is no folder
            below = [] if home else list(self._roots.roots)
        found = {}
        for prefix, path in below:
            if not annex_of(prefix) and not os.path.islink(path[:-1]):
                with contextlib.suppress(OutsideRoots):
                    found[prefix] = set(read_folder(self._roots, prefix, path, False).names)
        return found


class Placer:
    """For the names in one folder."""

    def __init__(self, folder: Folder, selector: Selector, homes: Homes) -> None:
        self._folder = folder
        self._selector = selector
        self._homes = homes
        self.annex = annex_of(folder.prefix)
        self._home = self.annex.home if self.annex else parent_of(folder.prefix)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(map(unpacked, self._folder.names))  # a set would take several times the memory

    def _is_sibling(self, log: str) -> bool:
        at, name = bisect_left(self._names, log), self._folder.prefix + log
        if self._names[at : at + 1] == [log] or name == self._selector.text or name in self._selector.also:
            return True
        return bool(self.annex and self._homes.of(log, self._home, self.annex.worded))

    def _is_series(self, log: str) -> bool:
        """Otherwise each dated file stays a log, so that `app-*.log` follows the next day's too."""
        return self._selector.wants(self._folder.prefix + log) or self._selector.wants(self._home + log)

    def place(self, name: str) -> Place:
        place = place_of(name, _Those(self._is_sibling), _Those(self._is_series))
        if place.claim is Claim.POSSIBLE and not (
            self.annex or self._selector.wants(self._folder.prefix + place.log)
        ):
            return own_place(name)
        return place

    @cached_property
    def _only_archives(self) -> bool:
        return not any(self.place(name).live for name in self._folder.names)

    def move(self, log: str, places: list[Place]) -> Move | None:
        """The selected log in another folder that the files at these places may be the archives of."""
        selector, annex, home = self._selector, self.annex, self._home
        live = any(place.live for place in places)
        # A plain file with a date or number inside its name may be the live file of another service.
        rotated = all(place.inside is None or place.compressed for place in places)
        if not annex:  # an olddir can have any name, but then it holds nothing else
            if live or not self._folder.prefix or not selector.wants(home + log):
                return None
            there = home + log in selector.also or self._homes.of(log, home, False)
            claim = Claim.POSSIBLE if rotated else None
            return Move(home + log, claim) if there and self._only_archives else None
        if live and not annex.date:
            return None
        homes = self._homes.of(log, home, annex.worded and not live)
        if not (wanted := [each for each in homes or [home] if selector.wants(each + log)]):
            return None
        if len(homes) > 1:
            return Move(wanted[0] + log, None)
        if live:  # a dated folder beside a live file may hold a snapshot of it
            return Move(home + log, Claim.POSSIBLE if homes else Claim.LIKELY)
        return Move(wanted[0] + log, Claim.SURE if rotated and wanted == [home] else Claim.LIKELY)
