"""Group log lines by the statement that wrote them, with no setting for any log."""

import re
from collections.abc import Mapping

from notes_diag.logs.patterns.shape import shape
from notes_diag.trust.escape import escape_line


def template(line: bytes) -> str:
    text = shape(line)[:300].decode("utf-8", "surrogateescape")
    return escape_line(re.sub(r"0|\*\*\*", "<*>", text))


def merge(counts: Mapping[str, int]) -> dict[str, str]:
    return {template: template for template in counts}


def belongs(template: str, key: str) -> bool:
    return template == key
