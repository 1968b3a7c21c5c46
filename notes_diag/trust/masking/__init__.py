"""Replace the values of credentials, and nothing else, before text is searched or shown."""

from collections.abc import Iterable

import stringzilla as sz

from notes_diag.trust.masking import escapes, next_line
from notes_diag.trust.masking.columns import Columns, secret_columns
from notes_diag.trust.masking.finder import HINT, keep_compiled, shapes_in, suspect_lines, warm
from notes_diag.trust.masking.headers import beside_headers, header_end
from notes_diag.trust.masking.private_keys import MARKER, key_spans
from notes_diag.trust.masking.repeated import RepeatedToken, repeated_tokens
from notes_diag.trust.masking.values import KEY_REACH, MASK, Line, Span, compiled

__all__ = [
    "KEY_REACH",
    "MASK",
    "Columns",
    "header_end",
    "keep_compiled",
    "mask",
    "secret_columns",
    "stand_alone",
    "warm",
]

_SHORT = 1024
_PASSES = 4
_INERT = rb"[\w.+/%=~-]++"  # a value that has no bearing on how the rest of its line is read
_DEEPEST = 6  # layers of escapes, such as a string inside a string


def mask(text: bytes, before: bytes = b"", columns: Columns | None = None) -> bytes:
    """Mask whole lines. `before` is what precedes them, and may hold the name of a value in them.

    `columns` is what `secret_columns` found at the top of their file. The same object comes back when
    there is nothing to mask.
    """
    if columns and (cells := list(columns.spans_in(text))):
        text = _replace(text, cells)
    lead_in = next_line.lead_in(text, before) if before else b""
    follows_marker = before.rfind(MARKER, -KEY_REACH) >= 0
    if len(text) < _SHORT and not lead_in and not follows_marker:
        if not HINT.search(text.lower()):
            return text
        if b"\n" not in text and b"\r" not in text and MARKER not in text:
            return _mask_line(text)
    tokens = repeated_tokens(text)
    lines, has_marker = _suspects(text, tokens)
    spans = _later_values(text, lines, lead_in)
    if has_marker or follows_marker:
        spans += key_spans(text, before)
    masked = _replace(text, sorted(spans)) if spans else text
    if spans:
        lines, _ = _suspects(masked, tokens)
    masked = _mask_lines(masked, lines, tokens) if lines or tokens else masked
    return text if masked == text else masked


def stand_alone(text: bytes, starts: Iterable[int], before: bytes) -> bool:
    """Whether the lines from each of these places on are masked the same without those before them."""
    if sz.contains(text, MARKER) or sz.contains(before, MARKER):
        return False
    lines = ((text[at : text.find(b"\n", at) + 1], text[max(at - 3, 0) : at] or before) for at in starts)
    return not any(next_line.lead_in(line, ending) for line, ending in lines)


def _suspects(text: bytes, tokens: list[RepeatedToken]) -> tuple[list[tuple[int, int]], bool]:
    for token in tokens:
        text = token.overlook(text)
    return suspect_lines(text)


def _later_values(text: bytes, lines: list[tuple[int, int]], lead_in: bytes, depth: int = 0) -> list[Span]:
    """The values that are announced on an earlier line: one of `lines`, or of `lead_in`."""

    def read(line: bytes) -> list[Span]:
        return _spans(line, depth + 1)[0]

    spans = [span for start, end in lines for span in next_line.spans_after(text, start, end, read)]
    if lead_in and (earlier := suspect_lines(lead_in)[0]):
        shift = len(lead_in)
        whole = lead_in + text[: text.find(b"\n", KEY_REACH) + 1 or None]
        found = (span for line in earlier for span in next_line.spans_after(whole, *line, read))
        spans += [(start - shift, end - shift, stand_in) for start, end, stand_in in found if start >= shift]
    return spans


def _mask_lines(text: bytes, lines: list[tuple[int, int]], tokens: list[RepeatedToken]) -> bytes:
    """Read `lines` in full. The others have nothing to mask but `tokens`."""
    pieces, done = [], 0
    for start, end in [*lines, (len(text), len(text))]:
        line = text[start:end]
        if (masked := line and _mask_line(line)) is line and not tokens and end < len(text):
            continue  # so a text with nothing to mask is not copied
        others = text[done:start]
        for token in tokens:
            others = token.mask(others)
        pieces += [others, masked] if masked else [others]
        done = end
    return b"".join(pieces)


def _mask_line(text: bytes) -> bytes:
    """Mask until nothing changes, since removing one value can alter how the next is quoted."""
    for _ in range(_PASSES):
        spans, leads = _spans(text)
        if not (spans := beside_headers(text, spans)):
            return text
        is_simple = leads == len(spans) == 1 and compiled(_INERT).fullmatch(text, *spans[0][:2])
        text = _replace(text, sorted(spans))
        if is_simple:
            return text
    # Only a line built for the purpose gets here, and it is not worth quadratic time.
    return text[: header_end(text)] + MASK


def _spans(text: bytes, depth: int = 0) -> tuple[list[Span], int]:
    """What to mask in one line, and how many places in it may announce a value."""
    if depth < _DEEPEST and (view := escapes.respelled(text)):
        spans, leads = _spans(view.text, depth + 1)
        return list(map(view.source, spans)), leads
    line = Line(text)
    strings = list(escapes.texts_in_strings(text)) if b"\\" in text and depth < _DEEPEST else []
    spans = []
    for string in strings:
        line.read_apart.append((string.start, string.end))
        lines, _ = suspect_lines(string.text)
        inner = _later_values(string.text, lines, b"", depth) if b"\n" in string.text else []
        for start, end in lines:
            more, leads = _spans(string.text[start:end], depth + 1)
            inner += [(start + span[0], start + span[1], MASK) for span in more]
            line.leads += leads
        # Here a stand-in has no quotes, which would end the string.
        spans += [(*string.source(span)[:2], MASK) for span in inner]
    for shape, hinted in shapes_in(line.lower).items():
        spans += shape.spans(line, hinted)
    return spans, line.leads


def _replace(text: bytes, spans: Iterable[Span]) -> bytes:
    """Put each span's stand-in in its place. Spans come in order; those that overlap become one."""
    pieces = []
    done = 0
    for start, end, stand_in in beside_headers(text, spans):
        if start >= done:
            pieces += [text[done:start], stand_in]
        done = max(done, end)
    pieces.append(text[done:])
    return b"".join(pieces)
