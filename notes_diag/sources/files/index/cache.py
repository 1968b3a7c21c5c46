"""Find each file's entry, and store what a call has added."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from notes_diag.query.query import Query
from notes_diag.query.work import Work
from notes_diag.records.record import Record
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index import counts, expiry, store, verifying
from notes_diag.sources.files.index.entry import Entry
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.settings import Settings
from notes_diag.sources.files.skip import text_filter
from notes_diag.trust.policy import Policy
from notes_diag.trust.roots import is_inside

_DAY = 86400


class _InUse(NamedTuple):
    entry: Entry
    generation: Generation  # as it was when the entry was checked


class Index:
    def __init__(self, policy: Policy, settings: Settings) -> None:
        self._policy, self._settings = policy, settings
        self._calls: WeakKeyDictionary[Work, dict[object, _InUse]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    @cached_property
    def cache(self) -> str:
        """Its folder; empty if there is to be no index. With masking off, it would hold credentials."""
        policy, folder = self._policy, store.cache_folder()
        wanted = policy.index and policy.mask_secrets and not is_inside(folder, policy.logs + policy.notes)
        return folder if wanted and store.is_private(folder) else ""

    @cached_property
    def _key(self) -> object:
        zone = self._settings.zone
        local = time.tzname, time.timezone, os.environ.get("TZ"), os.path.realpath("/etc/localtime")
        return store.code_version(), str(zone) if zone else local, self._settings.block_bytes

    def _folder(self, mark: Mark) -> str:
        """A log is known by its first bytes, so its entry follows it through renaming and compression."""
        file = mark.generation
        reading = self._key, self._settings.declared(file.name, mark.log), file.encoding, file.fields
        return f"{self.cache}/{store.name_for(reading, tuple(mark.fingerprint or ()))}"

    def _in_use(self, work: Work) -> dict[object, _InUse]:
        with self._lock:
            return self._calls.setdefault(work, {})

    def load(self, mark: Mark, reader: Reader, query: Query | None, work: Work) -> Entry | None:
        """The generation's entry, holding only what is true of it now. `commit` stores what is added."""
        if not self.cache:
            return None
        generation, folder, in_use = mark.generation, self._folder(mark), self._in_use(work)
        earlier = in_use.get((folder, generation.identity))
        if earlier and earlier.generation.status == generation.status:
            return earlier.entry
        # An overview asks several times, and a live log grows meanwhile. It is checked once in a call.
        has_grown = bool(earlier and earlier.generation.size < generation.size)
        entry = earlier.entry if earlier and has_grown else Entry(folder)
        version = b"" if has_grown else verifying.version_of(reader, self._settings.block_bytes)
        day, times = int(generation.modified // _DAY), (None, generation.modified)
        if entry.day != day and any(facts.yearless for facts in entry.facts.values()):
            entry.forget()
        if moved := [block for block, facts in entry.facts.items() if facts.modified not in times]:
            entry.drop_blocks(moved)
            entry.ending = entry.stored_digest = None
        expiry.note_owner(folder, reader)
        if entry.reading and not (version and version == entry.version):
            if not has_grown and not _repays_checking(entry, query, reader):
                return None
            unchecked = verifying.verify(entry, LogFile(self._settings, reader, mark.log), has_grown, work)
            if unchecked is None:
                return None
            work.unverified_bytes += unchecked * self._settings.block_bytes
            work.incomplete |= bool(unchecked)
            version, entry.changed = b"" if unchecked else version, True
        entry.version, entry.identity, entry.day = version, generation.identity, day
        in_use[folder, generation.identity] = _InUse(entry, generation)
        return entry

    def commit(self, work: Work) -> bool:
        """Returns whether all was stored."""
        entries = [each.entry for each in self._in_use(work).values()]
        changed = [entry for entry in entries if entry.changed and entry.reading]
        grown = [entry for entry in changed if entry.save(self._settings.block_bytes)]
        for entry in entries:
            with suppress(OSError):
                os.utime(entry.folder)  # the least recently used go first
        if grown:
            store.trim(self.cache, store.MAX_BYTES)
        return not any(entry.changed for entry in changed)

    def examples(self, mark: Mark) -> Callable[[int], Record | None]:
        """Finds the examples that are kept for an archive, by offset."""
        entry = Entry(self._folder(mark)) if self.cache else None
        if not entry or entry.version != mark.generation.status:
            return lambda _: None
        read: Callable[[Any], dict[int, Any]] = cache(lambda blob: counts.examples(entry.folder, blob))

        def find(offset: int) -> Record | None:
            block = offset // self._settings.block_bytes
            kept = (read(x) for x in entry.blobs.values() if x.kind and block in x.blocks and not x.is_table)
            return next((counts.example(each[offset]) for each in kept if offset in each), None)

        return find


def _repays_checking(entry: Entry, query: Query | None, reader: Reader) -> bool:
    """Checking a plain file takes about as long as counting its lines, and half as long as a search."""
    if reader.sequential or not entry.checks:
        return True
    if query and query.matcher and len(query.filters) == 1:
        return text_filter.can_judge(query) and any(not blob.kind for blob in entry.blobs.values())
    return query is not None
