"""Read someone else's file, or say why it cannot be read."""

import os
import stat
from pathlib import Path

MAX_FILE_BYTES = 1024 * 1024


class Unreadable(Exception):
    """Its message is the cause."""


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    try:
        # Opening a device can act on it, and opening a FIFO waits for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unreadable("not a regular file")
        with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, most) + 1)
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    if len(data) > most:
        raise Unreadable(f"larger than {most:,} bytes")
    return data
