"""Read someone else's file as text, or say why it cannot be read."""

import os
import stat
from pathlib import Path

from charset_normalizer import from_bytes

MAX_FILE_BYTES = 1024 * 1024
_ENCODINGS = ["utf_16", "utf_32", "cp1251", "cp1252"]


class Unreadable(Exception):
    """Its message is the cause."""


def read_bytes(path: Path) -> bytes:
    try:
        # Opening a device can act on it, and opening a FIFO waits for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unreadable("not a regular file")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES) + 1)
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"larger than {MAX_FILE_BYTES:,} bytes")
    return data


def decode(data: bytes) -> str:
    """Text with LF line ends."""
    try:
        # Valid UTF-8 is never guessed at: to a detector, hidden characters look like a wrong encoding.
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = str(from_bytes(data, cp_isolation=_ENCODINGS).best() or "\0")
    if "\0" in text:
        raise Unreadable("binary, or in an unknown encoding")
    return text.replace("\r\n", "\n").replace("\r", "\n")
