"""Make visible the characters that could hide text, forge a line or drive a terminal."""

import re

_HIDDEN = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls, apart from tab and line feed
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # bidi marks, overrides and isolates
    r"\u2028\u2029"  # line and paragraph separators, which many viewers break a line at
    r"\ud800-\udfff"  # bytes that did not decode, and lone surrogates
    r"\U000e0000-\U000e007f"  # tag characters
)
_IN_TEXT = re.compile(f"[{_HIDDEN}]")
_IN_LINE = re.compile(f"[{_HIDDEN}\n\t]")


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def escape(text: str) -> str:
    """Escape text that may have tabs and line feeds of its own."""
    return _IN_TEXT.sub(_visible, text)


def escape_line(text: str) -> str:
    """Escape text that must stay on one line, such as a file's name."""
    return _IN_LINE.sub(_visible, text)
