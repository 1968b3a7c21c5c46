"""Find where a container runtime has split a line, without opening the envelopes.

Each yields the last END_BYTES of every part that a later one may continue, or fewer if it cannot tell.
"""

from collections.abc import Iterator

import stringzilla as sz

END_BYTES = 64  # more than a colour code takes
_CRI_STAMP_BYTES = 36


def docker_splits(key: bytes, stored: bytes) -> Iterator[bytes]:
    """`key` follows the text, which in a whole line ends in a newline. The first 5 bytes are not judged."""
    view = memoryview(stored)
    others = sz.count(view[5:], key) - sz.count(view[1:], rb'\n",' + key)
    if (others and others != sz.count(view, rb'\n", ' + key)) or sz.contains(view, rb'\\n",'):
        for before in stored.split(key)[:-1]:
            text = before.removesuffix(b" ")
            if len(before) >= 5 and (not text.endswith(rb'\n",') or text.endswith(rb'\\n",')):
                yield text[:-2][-END_BYTES:] if text.endswith(b'",') else b""


def cri_splits(stored: bytes) -> Iterator[bytes]:
    for sign in (b"stdout P", b"stderr P"):
        end = 0
        while (at := sz.find(stored, sign, end)) >= 0:
            end = stored.find(b"\n", at)
            if len(stored[stored.rfind(b"\n", 0, at) + 1 : at].rpartition(b"\0")[2]) <= _CRI_STAMP_BYTES:
                yield stored[max(end - END_BYTES, 0) : max(end, 0)]
            if end < 0:
                break
