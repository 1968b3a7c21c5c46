"""The codes with which a terminal colours text."""

import re

ESCAPE = 0x1B
COLOUR = rb"\x1b(?:\[[0-9;:]{0,48}[mK]|\(B)"


def uncoloured(data: bytes) -> bytes:
    return re.sub(COLOUR, b"", data) if ESCAPE in data else data
