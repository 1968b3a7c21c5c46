"""Lines that someone put above a log, which are no records: a Markdown fence, or a comment above JSON."""

import re
from collections.abc import Iterable

from notes_diag.records.formats.patterns import Pattern, decoded

_FENCE = b"```"
# Only one comment: several such lines may be the banner of a JVM that crashed.
_TITLES = Pattern(r'\n*+(?:```\w*+\n++)?(?:(?:#|//)[^\n]*+\n++(?=\{\s*"|\[\s*[\[{]))?')


def below_titles(head: bytes) -> tuple[list[bytes], bytes]:
    """A file's titles, and what follows them."""
    found = head.startswith((_FENCE, b"#", b"//", b"\n")) and _TITLES.match(head)
    return (list(filter(None, found[0].split(b"\n"))), head[found.end() :]) if found else ([], head)


def any_title(titles: Iterable[bytes]) -> str:
    """A regex for each of them, and for the line that closes a fence among them."""
    lines = [line for each in titles if each for line in (each, _FENCE)[: 1 + each.startswith(_FENCE)]]
    return "|".join(re.escape(decoded(line)) for line in lines)
