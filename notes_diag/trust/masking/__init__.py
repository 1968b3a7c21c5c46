"""Replace the values of credentials, and nothing else, before text is searched or shown."""

from collections.abc import Iterable

from notes_diag.trust.masking.finder import HINT, shapes_in, suspect_lines, warm
from notes_diag.trust.masking.private_keys import KEY_REACH, MARKER, key_spans
from notes_diag.trust.masking.values import MASK, Line, Span

__all__ = ["KEY_REACH", "MASK", "mask", "warm"]

_SHORT = 1024
_PASSES = 4


def mask(text: bytes, before: bytes = b"") -> bytes:
    """Mask whole lines. `before` is what precedes them in the file, and may open a private key.

    The same object comes back when there is nothing to mask.
    """
    if len(text) < _SHORT and not HINT.search(text.lower()) and before.rfind(MARKER, -KEY_REACH) < 0:
        return text
    lines, has_marker = suspect_lines(text)
    if (has_marker or before.rfind(MARKER, -KEY_REACH) >= 0) and (keys := key_spans(text, before)):
        text = _replace(text, keys)
        lines, _ = suspect_lines(text)
    changes = []
    for start, end in lines:
        line = text[start:end]
        if (masked := _mask_line(line)) is not line:
            changes.append((start, end, masked))
    return _replace(text, changes) if changes else text


def _mask_line(text: bytes) -> bytes:
    """Mask until nothing changes, since removing one value can alter how the next is quoted."""
    for _ in range(_PASSES):
        line = Line(text)
        shapes, hints = shapes_in(line.lower)
        spans = [span for shape in shapes for span in shape.spans(line)]
        if not spans:
            return text
        text = _replace(text, sorted(spans))
        if hints == 1 and len(spans) == 1:
            return text
    # Only a line built for the purpose gets here, and it is not worth quadratic time.
    return MASK


def _replace(text: bytes, spans: Iterable[Span]) -> bytes:
    """Put each span's stand-in in its place. Spans come in order; those that overlap become one."""
    pieces = []
    done = 0
    for start, end, stand_in in spans:
        if start >= done:
            pieces += [text[done:start], stand_in]
        done = max(done, end)
    pieces.append(text[done:])
    return b"".join(pieces)
