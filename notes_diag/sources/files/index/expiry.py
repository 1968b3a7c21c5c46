"""An entry has example lines and field values, so it must not outlive its log."""

import os
from collections.abc import Container
from contextlib import suppress

from notes_diag.sources.files.index import store
from notes_diag.sources.files.io.reader import Fingerprint, Reader
from notes_diag.trust.roots import Roots


def note_owner(folder: str, reader: Reader) -> None:
    """Every version of the program reads this file, so that it can remove the entries of the others."""
    file, path = reader.generation, reader.generation.path
    if stretch := file.site.stretch:
        # Bundles are not unpacked to look for their members. So spelled, a path counts as another server's.
        file, path = stretch.bundle, f"/{stretch.bundle.path}"
    owner = os.fsencode(path), file.inode, file.size, file.modified, tuple(reader.fingerprint())
    if store.read(path := f"{folder}/{store.OWNER}") != owner:
        store.write(path, store.pack(owner))


def _seems_there(path: bytes, inode: int, size: int, modified: float) -> bool:
    """Another server's log may not be opened. It is taken to be there, under any name, unless it shrank."""
    with suppress(OSError), os.scandir(os.path.dirname(path)) as files:
        for file in files:
            if file.inode() == inode or file.path == path:
                now = file.stat(follow_symlinks=False)
                if now.st_ino == inode and (
                    now.st_size > size or (now.st_size, now.st_mtime) == (size, modified)
                ):
                    return True
    return False


def remove_deleted(cache: str, roots: Roots, present: Container[object]) -> None:
    """`present` are the first bytes of all the files in the roots that are large enough for an entry."""
    for folder in store.folders(cache):
        if owner := store.read(f"{folder}/{store.OWNER}"):
            path, inode, size, modified, fingerprint = owner
            if roots.allows(os.fsdecode(path)):
                if Fingerprint(*fingerprint) in present:
                    continue
            elif _seems_there(path, inode, size, modified):
                continue
        store.remove(folder)
