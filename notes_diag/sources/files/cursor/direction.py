"""Which way a scan goes through a file."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TypeVar

from notes_diag.sources.files.io.reader import END

T = TypeVar("T")


class Direction(IntEnum):
    """As a number it is the sign of a step: `offset + direction * size` is further on."""

    FORWARDS = 1
    BACKWARDS = -1

    @property
    def start(self) -> int:
        """The offset at which a scan of a whole file begins."""
        return 0 if self is FORWARDS else END

    @property
    def end(self) -> int:
        return END - self.start

    def ordered(self, ascending: Sequence[T]) -> Sequence[T]:
        return ascending[::self]

    def block_at(self, offset: int, block_bytes: int) -> int:
        """The block that a scan from this offset reads first."""
        return (offset if self is FORWARDS else offset - 1) // block_bytes

    def edge_of(self, block: int, block_bytes: int) -> int:
        """The offset at which a scan enters this block."""
        return (block if self is FORWARDS else block + 1) * block_bytes


FORWARDS, BACKWARDS = Direction
