"""A filter of a block's text: a bit for each gram, or run of six bytes, with case folded.

A needle can be in the block only if all its grams have their bits set. The filters of neighbouring blocks
are stored as one table: a row has the same 32 bytes of each, and a checksum. So one small read tells which
of the blocks have a gram.
"""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import compress
from operator import or_
from zlib import crc32

import stringzilla as sz

from notes_diag.query.needles import Needle
from notes_diag.query.query import Query

_GRAM = 6
_MOST_GRAMS = 24  # of a long needle
# Shifted up, so that its product with eight bytes forgets the two past the gram.
_MIXER = (0x9E3779B97F4A7C15 << 64 - 8 * _GRAM) % 2**64
_CELL, _CHECKSUM = 32, 4  # bytes
_SHARE = 16  # the filter takes this fraction of the block
_LOWER = bytes(range(256)).lower()


class Damaged(OSError):
    pass


def _folded(text: bytes) -> bytes:
    if text.isascii():
        return bytes(sz.translate(text, _LOWER))
    return bytes(sz.utf8_uncased_fold(text.decode(errors="replace").encode()))


def _checksum(cells: bytes, path: str, row: int) -> bytes:
    return crc32(cells, crc32(path[-12:].encode(), row)).to_bytes(_CHECKSUM)


def bits_of(texts: Iterable[bytes], block_bytes: int) -> bytes:
    """One block's filter."""
    import numpy as np

    bits = np.zeros(max(block_bytes // _SHARE // _CELL, 1) * _CELL * 8, bool)
    for text in map(_folded, texts):
        words = np.ndarray(max(len(text) - _GRAM + 1, 0), "<u8", text + bytes(8), 0, (1,))
        for at in range(0, len(words), 1 << 15):  # in parts that stay in the cache
            hashes = words[at : at + (1 << 15)] * np.uint64(_MIXER)
            hashes >>= np.uint64(32)
            hashes *= np.uint64(len(bits))
            hashes >>= np.uint64(32)
            bits[hashes.view(np.int64)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def table_of(filters: Sequence[bytes], path: str) -> bytes:
    """What is to be stored at the path, for filters of one size."""
    import numpy as np

    rows = np.hstack([np.frombuffer(each, np.uint8).reshape(-1, _CELL) for each in filters])
    return b"".join(cells + _checksum(cells, path, row) for row, cells in enumerate(map(bytes, rows)))


@lru_cache(maxsize=64)
def _hashes(needle: Needle) -> list[int]:
    """Empty if the filter can say nothing of it."""
    if needle.text != needle.text.decode(errors="ignore").encode():
        return []
    text = _folded(needle.text)
    starts = range(len(text) - _GRAM + 1)
    grams = (text[at : at + _GRAM] for at in starts[:: len(starts) // _MOST_GRAMS + 1])
    return [int.from_bytes(gram, "little") * _MIXER % 2**64 >> 32 for gram in grams]


def can_judge(query: Query) -> bool:
    return any(all(map(_hashes, needles)) for needles in (query.matcher.required if query.matcher else ()))


def cannot_match(path: str, blocks: range, size: int, query: Query) -> Iterable[int]:
    """Those of the blocks, by the table that is stored for them. Raises OSError if it is lost or damaged."""
    row_bytes = len(blocks) * _CELL + _CHECKSUM
    bits = size // row_bytes * _CELL * 8
    possible = every = int.from_bytes(b"\1" * len(blocks))  # a byte for each block

    def holding(needle: Needle, among: int) -> int:
        for each in _hashes(needle):
            if not among:
                break
            row, bit = divmod(each * bits >> 32, _CELL * 8)
            data = os.pread(descriptor, row_bytes, row * row_bytes)
            cells = data[:-_CHECKSUM]
            if data[-_CHECKSUM:] != _checksum(cells, path, row):
                raise Damaged
            among &= int.from_bytes(cells[bit >> 3 :: _CELL], "little") >> (bit & 7)
        return among

    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        for needles in query.matcher.required if query.matcher else ():
            possible = reduce(or_, [holding(needle, possible) for needle in needles])
    finally:
        os.close(descriptor)
    return compress(blocks, (every - possible).to_bytes(len(blocks), "little"))
