"""The time and level that begin a line are never a value, so they can be read before masking."""

from collections.abc import Iterable

from notes_diag.trust.masking.values import Span, compiled

_HEADER = (
    rb"\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]? {1,3}(?:- )?"
    rb"\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\]? "
)
_LONGEST = 64


def header_end(text: bytes, line: int = 0) -> int:
    """Where the header of the line that starts here ends. With none, that is its start."""
    found = compiled(_HEADER).match(text, line)
    return found.end() if found else line


def beside_headers(text: bytes, spans: Iterable[Span]) -> list[Span]:
    """What is left of the spans outside the headers of their lines."""
    kept = []
    for start, end, stand_in in spans:
        line = text.rfind(b"\n", max(start - _LONGEST, 0), start) + 1
        free = header_end(text, line)
        if start >= free or end > free:
            kept.append((max(start, free), end, stand_in))
    return kept
