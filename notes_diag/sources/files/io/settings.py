"""What decides how a file's bytes become records, whatever is asked of them."""

from collections.abc import Mapping
from datetime import tzinfo
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from notes_diag.trust.roots import Roots

BLOCK_BYTES = 1 << 20


class Settings(NamedTuple):
    roots: Roots
    zone: tzinfo | None
    masks: bool
    formats: Mapping[str, Any]  # by glob
    block_bytes: int = BLOCK_BYTES

    def declared(self, file: str, log: str) -> Any:
        return self.formats.get(format_glob(self.formats, file, log) or "") if self.formats else None


def format_glob(formats: Mapping[str, Any], file: str, log: str) -> str | None:
    """The first of the policy's formats that fits this file or its log."""
    names = [each for name in (file, log) for each in (name, name.rpartition("/")[2])]
    return next((glob for glob in formats if any(fnmatchcase(x, glob) for x in names)), None)
