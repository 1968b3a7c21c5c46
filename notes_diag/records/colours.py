"""The codes with which a terminal colours text."""

import re

ESCAPE = 0x1B
COLOUR = rb"\x1b(?:\[[0-9;:]{0,48}[mK]|\(B)"
_CLOSE = 1024  # where codes follow each other within so many bytes, ever longer stretches are taken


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
