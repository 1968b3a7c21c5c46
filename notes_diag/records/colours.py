"""What only changes how text looks: a terminal's colour codes, and spaces that do not break."""

import re

import stringzilla as sz

ESCAPE = 0x1B
COLOUR = rb"\x1b(?:\[[0-9;:]{0,48}[mK]|\(B)"
HARD_SPACES = ("\N{NO-BREAK SPACE}".encode(), "\N{NARROW NO-BREAK SPACE}".encode())
STYLES = (bytes([ESCAPE]), *HARD_SPACES)  # how each begins
_CLOSE = 1024  # where codes follow each other within so many bytes, ever longer stretches are taken


def has_hard_space(data: bytes) -> bool:
    wide, narrow = HARD_SPACES
    return (0xC2 in data and sz.find(data, wide) >= 0) or (0xE2 in data and sz.find(data, narrow) >= 0)


def unstyled(data: bytes) -> bytes:
    """The same object, if nothing comes off."""
    if ESCAPE not in data and 0xC2 not in data and 0xE2 not in data:
        return data
    data = uncoloured(data)
    return data.replace(HARD_SPACES[0], b" ").replace(HARD_SPACES[1], b" ") if has_hard_space(data) else data


def uncoloured(data: bytes) -> bytes:
    if ESCAPE not in data:
        return data
    if len(data) < _CLOSE:
        return re.sub(COLOUR, b"", data)
    # The regex passes over text a hundred times slower than `find`, so it is given only where codes are.
    parts, view, done, stretch = [], memoryview(data), 0, 0
    while (start := data.find(ESCAPE, done)) >= 0:
        stretch = 2 * stretch + _CLOSE if start - done < _CLOSE else 0
        end = data.find(b"\n", start + stretch) + 1 or len(data)
        parts += [view[done:start], memoryview(re.sub(COLOUR, b"", data[start:end]))]
        done = end
    joined = b"".join([*parts, view[done:]])
    return joined if len(joined) < len(data) else data
