"""A file source's position: a mark in each generation, kept small, since there may be 100,000."""

import marshal
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.io.generation import STATUS_BYTES, Generation, Site
from notes_diag.sources.files.io.reader import Fingerprint

_NOWHERE = Site("")


class Marks:
    """By the name that each generation had."""

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self.packed: dict[str, bytes] = {}
        for mark in marks:
            self.add(mark)

    def add(self, mark: Mark) -> None:
        log, generation, position, line, fingerprint, *rest = mark
        log = "" if log == generation.name else log
        own = log, generation.live, position, line, fingerprint and tuple(fingerprint), *rest
        self.packed[generation.name] = generation.status + marshal.dumps(own)

    def is_untouched(self, generation: Generation) -> bool:
        return self.packed.get(generation.name, b"").startswith(generation.status)

    def get(self, name: str, now: Generation | None = None) -> Mark:
        """Without the generation as it is `now`, the mark says what the file was like, but not where."""
        packed = self.packed[name]
        log, live, position, line, fingerprint, *rest = marshal.loads(packed[STATUS_BYTES:])
        generation = now or Generation(name, _NOWHERE, packed[:STATUS_BYTES], live)
        return Mark(log or name, generation, position, line, fingerprint and Fingerprint(*fingerprint), *rest)


class Sifted(NamedTuple):
    """Small files that were found to hold no match, and have no mark."""

    sizes: Mapping[str, int]
    at: float

    def has(self, generation: Generation) -> bool:
        return self.sizes.get(generation.name) == generation.size and generation.modified <= self.at


NOTHING_SIFTED = Sifted({}, 0)


class Bookmark(NamedTuple):
    marks: Marks
    skipped: Mapping[str, StrEnum]  # by the pages so far
    sifted: Sifted = NOTHING_SIFTED
    patience: int = 1  # grows while calls run out of time before they get anywhere

    @property
    def weight(self) -> int:
        return 250 * len(self.marks.packed) + 150 * len(self.sifted.sizes)
