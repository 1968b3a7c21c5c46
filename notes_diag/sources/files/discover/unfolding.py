"""A zip or a tar as a folder: support.tar.gz/var/log/app.log."""

import os
import posixpath
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from notes_diag.sources.files.discover.generations import BUNDLE_ENDING, Claim, place_of
from notes_diag.sources.files.discover.selector import Selector
from notes_diag.sources.files.io.bundle import Bundle, Bundles, Listing, Tree
from notes_diag.sources.files.io.generation import Generation, Site, Span, member_status, status_of
from notes_diag.sources.files.io.members import Member, Unread
from notes_diag.trust.walk import IGNORED, Folder, Skipped

MOST_DEPTH = 3  # a bundle in a bundle in a bundle
_REAL_TIMES = 347_155_200, 1 << 32  # from 1981: packers that drop the times write 1970 or 1980
_READ_IN_PART = (None, Skipped.DAMAGED)


class _Opened(NamedTuple):
    bundle: Bundle
    file: Generation  # the bundle on disk, or one inside it
    listing: Listing
    depth: int


class _Inside(NamedTuple):
    """A folder in a bundle."""

    opened: _Opened
    way: str  # from the bundle's top, ending in a slash
    tree: Tree
    files: dict[str, Member]  # as this selection sees them


def _find(top: Tree, path: str) -> Tree | Member | None:
    *folders, name = path.split("/")
    tree: Tree | None = top
    for folder in folders:
        tree = tree and tree.folders.get(folder)
    return tree and (tree.folders.get(name) or tree.files.get(name) if name else tree)


def _log_of(bundle: str, siblings: Container[str]) -> str:
    """The log whose archive the bundle's name says that it is."""
    place = place_of(bundle, siblings)
    return bundle if place.claim is Claim.POSSIBLE else place.log


class Unfolding:
    """Lasts for one selection. It opens only the bundles that the selector reaches into."""

    def __init__(self, bundles: Bundles, selector: Selector, has_time: Callable[[], bool]) -> None:
        self._bundles, self._selector, self._has_time = bundles, selector, has_time
        self.inside: dict[str, _Inside] = {}  # by a path that goes through the bundle's own
        self.skipped: dict[str, Skipped] = {}
        self._taken_out: dict[str, Container[str]] = {}  # the bundles in each folder, by its prefix

    def has(self, path: str, name: str) -> bool:
        return name in self.inside[path].files if path in self.inside else os.path.lexists(path + name)

    def file(self, path: str, name: str, shown: str, site: Site, live: bool = True) -> Generation:
        """The file of this name in the folder at this path, as it is now. Raises Unread for some members."""
        if not (inside := self.inside.get(path)):
            return Generation(shown, site, status_of(path + name), live)
        (bundle, holder, listing, _), member = inside.opened, inside.files[name]
        if member.trouble and member.trouble not in (*_READ_IN_PART, Skipped.SAME_NAME):
            raise Unread(member.trouble)
        found, stretch = bundle.locate(holder, listing, member._replace(trouble=None), self._has_time)
        if trouble := found.trouble or member.trouble:
            self.skipped[shown] = trouble
        modified = member.modified if _REAL_TIMES[0] < member.modified < _REAL_TIMES[1] else holder.modified
        status = member_status(holder, inside.way + name, found.size, modified)
        return Generation(shown, site._replace(stretch=stretch), status, live)

    def members(self, folder: Folder, names: list[str]) -> list[Span]:
        """Those of a folder in a bundle with which nothing is wrong."""
        (bundle, holder, listing, _), _, _, files = self.inside[folder.path]
        found, first = [], None
        for name in (name for name in names if not files[name].trouble):
            with suppress(OSError):
                member, stretch = bundle.locate(holder, listing, files[name], self._has_time)
                first = first or self.file(folder.path, name, folder.prefix + name, Site(folder.path))
                if not member.trouble:
                    found.append((name, stretch.start, member.size, first))
        return found

    def folders(self, folder: Folder) -> Iterator[Folder]:
        """The folder without its bundles, and then the folders in those."""
        selector, prefix = self._selector, folder.prefix
        # Under any other name, a bundle is found only if `file` names it: no other file has to be opened.
        named = (
            selector.towards[len(prefix) :].partition("/")[0] if selector.towards.startswith(prefix) else ""
        )
        opened: dict[str, _Opened | None] = {}
        for name in folder.names:
            if not (name == named or BUNDLE_ENDING.search(name)):
                continue
            selector.note_bundle(prefix + name, prefix + _log_of(name, folder.names))
            if name == named or selector.reaches(f"{prefix}{name}/"):
                try:
                    if found := self._open(folder, name):
                        opened[name] = found
                except Unread as refusal:
                    opened[name], self.skipped[prefix + name] = None, refusal.reason
                except OSError:  # it stays a file, of which the scan says what is wrong
                    pass
        if opened:
            self._taken_out[folder.prefix] = opened
        yield self.without_bundles(folder)
        for name, bundle in opened.items():
            if bundle:
                linked = folder.linked or name in folder.links
                yield from self._walk(bundle, f"{prefix}{name}/", f"{folder.path}{name}/", linked)

    def without_bundles(self, folder: Folder) -> Folder:
        if not (bundles := self._taken_out.get(folder.prefix)):
            return folder
        return folder._replace(names=[name for name in folder.names if name not in bundles])

    def _open(self, folder: Folder, name: str) -> _Opened | None:
        file = self.file(folder.path, name, folder.prefix + name, Site(folder.path))
        if inside := self.inside.get(folder.path):
            bundle, depth = inside.opened.bundle, inside.opened.depth + 1
            if not bundle.is_bundle(file):
                return None
        elif found := self._bundles.get(file):
            bundle, depth = found, 1
        else:
            return None
        if depth > MOST_DEPTH:
            raise Unread(Skipped.TOO_DEEP)
        listing = bundle.listing(file, self._has_time)
        if listing.trouble:
            self.skipped[file.name] = listing.trouble
        return _Opened(bundle, file, listing, depth)

    def _walk(self, opened: _Opened, prefix: str, path: str, linked: bool) -> Iterator[Folder]:
        pending = [("", opened.listing.top)]
        while pending:
            way, tree = pending.pop()
            self._selector.note_folder(prefix + way)
            files = self._files(opened.listing.top, tree, prefix, way)
            self.inside[path + way] = _Inside(opened, way, tree, files)
            below = sorted(tree.folders.keys() - IGNORED, reverse=True)
            yield from self.folders(Folder(prefix + way, path + way, linked, None, [*files], below, {}, []))
            for name in below:  # of which the caller may have taken some out
                if self._selector.looks_into(f"{prefix}{way}{name}/"):
                    pending.append((f"{way}{name}/", tree.folders[name]))

    def _files(self, top: Tree, tree: Tree, prefix: str, way: str) -> dict[str, Member]:
        """A folder's members by name, each with what keeps it from being read in this selection."""
        selector, files = self._selector, dict(tree.files)
        for name, member in tree.files.items():
            if member.link is not None:
                target = posixpath.normpath(posixpath.join("/", way, member.link)).lstrip("/")
                found = _find(top, target)
                is_read_anyway = member.link == "/dev/null" or (found and selector(prefix + target))
                files[name] = member._replace(
                    trouble=Skipped.NOT_REGULAR if is_read_anyway else Skipped.BUNDLE_LINK
                )
                if isinstance(found, Tree) and selector.goes_through(f"{prefix}{way}{name}/"):
                    self.skipped[prefix + way + name] = Skipped.BUNDLE_LINK
        # Of members with one name the last counts, as when the bundle is unpacked, and a folder before all.
        for name in tree.earlier.keys() | (tree.files.keys() & tree.folders.keys()):
            hidden = list(tree.earlier.get(name, ()))
            if name in tree.folders:
                hidden.append(files.pop(name))
                if selector(prefix + way + name):
                    self.skipped[prefix + way + name] = Skipped.SAME_NAME
            else:
                files[name] = files[name]._replace(trouble=files[name].trouble or Skipped.SAME_NAME)
            for number, member in enumerate(hidden, 1):
                if selector.towards.startswith(f"{prefix}{way}{name}~{number}/") and member.link is None:
                    files.setdefault(f"{name}~{number}", member)
        return files
