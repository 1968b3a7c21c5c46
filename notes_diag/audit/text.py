"""Read someone else's file, or say why it cannot be read."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from json import JSONDecodeError
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Any

from notes_diag.trust.text import NotText, decode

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


def read_object(path: Path, parse: Callable[[str], object], most: int = MAX_FILE_BYTES) -> dict[str, Any]:
    try:
        document = parse(decode(read_bytes(path, most)).text)
    except NotText as error:
        raise Unreadable(str(error)) from error
    except (JSONDecodeError, TOMLDecodeError) as error:
        raise Unreadable(f"not {'TOML' if type(error) is TOMLDecodeError else 'JSON'}: {error}") from error
    except (RecursionError, ValueError) as error:
        raise Unreadable("nested too deeply, or holds a huge number") from error
    if not isinstance(document, dict):
        raise Unreadable("not a JSON object")
    return document


def numbered(matches: Iterable[re.Match[str]]) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match with the line that it starts on."""
    line, counted = 1, 0
    for match in matches:
        line, counted = line + match.string.count("\n", counted, match.start()), match.start()
        yield line, match
