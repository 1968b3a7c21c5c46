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
        """The format that the policy gives this file or its log."""
        if not self.formats:
            return None
        names = [each for name in (file, log) for each in (name, name.rpartition("/")[2])]
        fitting = (each for glob, each in self.formats.items() if any(fnmatchcase(x, glob) for x in names))
        return next(fitting, None)
