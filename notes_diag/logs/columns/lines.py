"""A block of text, seen as lines."""

import numpy as np
from numpy.typing import NDArray


class Lines:
    """`text` is whole lines, each ending in LF. `ends` exclude the LF."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.array = np.frombuffer(text, np.uint8)
        self.ends = np.flatnonzero(self.array == 10)
        self.starts = np.concatenate(([0], self.ends + 1))[:-1]

    def holding(self, needle: bytes) -> NDArray[np.bool_]:
        return np.array([needle in line for line in self.text.split(b"\n")[:-1]], bool)
