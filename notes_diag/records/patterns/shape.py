"""A line's shape: what follows its opening, with every word that holds a digit cut down to `0`.

Thousands of lines share a shape, and a template is computed from the shape alone. `columns.shapes`
does to a whole block, with vector operations, exactly what `shape` does to one line.
"""

import re

from notes_diag.records.formats.opening import NOTHING, Opening, read_opening
from notes_diag.records.formats.patterns import Pattern

# An HTTP status changes what a line means, so three digits stay after one of these (8 bytes at most).
STATUS_CUES = (
    b'] "-" ',
    *(b'/%s" ' % version for version in (b"1.0", b"1.1", b"2.0", b"3.0", b"2", b"3")),
    *(b'/%s\\" ' % version for version in (b"1.0", b"1.1", b"2.0")),
    *(
        name + mark
        for name in (b"atus", b"Code", b"code")
        for mark in (b"=", b'="', b": ", b'":', b'": ', b'":"', b'": "', b'\\":')
    ),
)
VERSION_CUE = b"/v"  # /v1/pay and /v2/pay are two routes
# So does how a process ended: 1 and 137 are two causes. The code is the group after one of the cues.
EXIT_CUES = (b"xit", b"ignal ")
EXIT = (
    r"(?:xit(?:ed)?(?:,| with)?(?: exit)?[ _]?(?:[Cc]ode|[Ss]tatus)(?:=|: |\\?\": ?| )|ignal )"
    r"([1-9][0-9]{0,2})(?![\w-]|[.:][0-9])"
)
_EXIT = Pattern(EXIT)
# UTF-8 has no use for the bytes from here up. One of them stands for the opening, and says what follows it.
MARK = 0xF8
WITHOUT_MARKS = bytes(min(byte, MARK - 1) for byte in range(256))

_WORD = re.compile(rb"(?<![\w-])[A-Za-z_-]*+[0-9][\w-]*+")


def without_colours(text: bytes) -> bytes:
    """Those that are escaped in a JSON string. Other colour codes are gone by now."""
    return re.sub(rb"\\u001[bB](?<!\\\\u001[bB])\[[0-9;]{0,48}m", b"", text) if b"\\" in text else text


def left_out(opening: Opening) -> int:
    """How many bytes of a line its shape leaves out."""
    return 0 if opening.wordy else opening.end


def shape(line: bytes) -> bytes:
    opening = read_opening(line)
    rest = line[left_out(opening) :].translate(WITHOUT_MARKS)
    text = bytes([MARK + opening.follows]) + rest if left_out(opening) else rest
    if not any(cue in text for cue in EXIT_CUES):
        return _WORD.sub(_collapse, text)
    codes = {found.start(1) for found in _EXIT.compiled.finditer(text)}
    return _WORD.sub(lambda word: word[0] if word.start() in codes else _collapse(word), text)


def exit_code_at(text: bytes, cue: int) -> int:
    """Where the code after this cue starts, or -1."""
    return found.start(1) if (found := _EXIT.match(text, cue)) else -1


def split_mark(shaped: bytes) -> tuple[int, bytes]:
    return (shaped[0] - MARK, shaped[1:]) if shaped[:1] >= bytes([MARK]) else (NOTHING, shaped)


def _collapse(word: re.Match[bytes]) -> bytes:
    line, start, text = word.string, word.start(), word[0]
    is_status = len(text) == 3 and text.isdigit() and line.endswith(STATUS_CUES, 0, start)
    is_version = text[1:2].isdigit() and line.endswith(VERSION_CUE, 0, start + 1)
    # After a backslash the word begins with an escape, which JSON needs whole.
    return text if is_status or is_version or line.endswith(b"\\", 0, start) else b"0"
