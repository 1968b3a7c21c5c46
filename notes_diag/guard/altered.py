"""Where a server's text was changed on its way to the model. Written back, it would destroy the original."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from notes_diag.guard.bounds import strings

# A mask, an escape, and what a server puts for bytes that it could not decode.
_MARK = re.compile(r"\*\*\*|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U[0-9a-f]{8}|\ufffd")
_ASSIGNS = re.compile(r"[=:][ \t\\\"']*$")
_CONTEXT = 10
_LONG = 5000
SEAM = 200  # characters by which the edge of a page is known


def _signs(lines: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Each mark, in several ways, so that it is known after an edit beside it. Other stars are no mask."""
    for line in lines:
        for mark in _MARK.finditer(line):
            if mark[0] != "***":
                yield (mark[0],)
                continue
            before = line[max(mark.start() - _CONTEXT, 0) : mark.start()].strip()
            after = line[mark.end() : mark.end() + _CONTEXT].strip()
            yield "before", before if before else f"\n{after}"
            if after:
                yield "after", after
            if _ASSIGNS.search(before):
                yield ("a value",)


class Altered:
    """Of one server, on one connection."""

    def __init__(self) -> None:
        self._signs: set[tuple[str, ...]] = set()
        self._joints: set[str] = set()
        self._unfinished: dict[str, tuple[str, str, int]] = {}  # by the cursor that has not been followed

    def note(self, sent: str, shown: str) -> None:
        if shown != sent:
            self._signs.update(_signs(Counter(shown.split("\n")) - Counter(sent.split("\n"))))
        if "\ufffd" in sent:
            self._signs.add(("\ufffd",))

    def note_joint(self, joint: str) -> None:
        """Where the guard put something after the text."""
        self._joints.add(joint)

    def note_page(self, followed: str, text: str, end: int, cursor: str) -> None:
        self._unfinished.pop(followed, None)
        if end == len(text):  # an earlier attempt at the same text no longer matters
            self._unfinished = {x: each for x, each in self._unfinished.items() if each[2] != hash(text)}
        else:
            self._unfinished[cursor] = text[:SEAM], text[max(end - SEAM, 0) : end], hash(text)

    def is_changed(self, arguments: Any) -> bool:
        return any(
            any(joint in text for joint in self._joints)
            or (self._signs and not self._signs.isdisjoint(_signs(text.split("\n"))))
            for text in strings(arguments)
        )

    def is_cut_short(self, arguments: Any) -> bool:
        """By a page's end, or by its start in a long text: many files start with the same licence."""
        return any(
            end in text or (len(text) > _LONG and start in text)
            for text in strings(arguments)
            for start, end, _ in self._unfinished.values()
        )
