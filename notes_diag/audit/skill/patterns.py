"""Try many patterns on a line at once, in time that is linear whatever the line holds."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import re2

from notes_diag.audit.skill.signs import Act


class Patterns:
    """A row is an act and the patterns that must all occur in one line."""

    def __init__(self, *rows: tuple[Act, *tuple[str, ...]]) -> None:
        self._terms = list(dict.fromkeys(term for row in rows for term in row[1:]))
        self._rows = [(row[0], frozenset(map(self._terms.index, row[1:]))) for row in rows]

    @cached_property
    def _set(self) -> Any:
        options = re2.Options()
        options.max_mem = 64 << 20
        terms = re2.Set.SearchSet(options)
        for term in self._terms:
            terms.Add(term)
        terms.Compile()
        return terms

    def acts(self, line: str) -> set[Act]:
        found = self._set.Match(line.encode(errors="replace"))
        return {act for act, terms in self._rows if terms.issubset(found)} if found else set()


def either(alternatives: str | Iterable[str]) -> str:
    """A group of alternatives; a string is split at white space."""
    return f"(?:{'|'.join(alternatives.split() if isinstance(alternatives, str) else alternatives)})"
