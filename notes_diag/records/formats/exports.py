"""Files of pretty-printed JSON, in which a bare `{` at one depth begins each record.

Only a file's beginning tells which depth that is: a line alone looks like any nested object.
"""

import re
from collections.abc import Callable, Iterable

LIST_KEYS = ("Records", "records", "events", "logEvents", "entries", "logs")  # CloudTrail, Azure, CloudWatch

_LIST = rb'\s*(?:\[|\{\s*"(?:%s)" ?: ?\[)\n( *\{)\n' % "|".join(LIST_KEYS).encode()
_OTLP = rb'(?s)\s*\{\s*"resourceLogs".*?"logRecords" ?: ?\[\n( +\{)\n'
_LONGEST_BATCH = 200 << 10  # less than anchors.GRID, at which a record with no header may be cut


def record_opening(head: bytes, blocks: Callable[[], Iterable[bytes]] = tuple) -> bytes:
    """The line that begins each record of a file that starts with `head`, or b"" if it is no such file.

    `blocks()` is the whole file.
    """
    if head.startswith((b"[{\n", b"[ {\n")):  # Jackson and protobuf begin a record where the last one ends
        return b"}, {"
    if not head[:64].lstrip().startswith((b"[\n", b"{\n")):
        return b""
    if found := re.match(_LIST, head):
        return found[1]
    # An OTLP batch is read whole if it can be, so that its records get their resource's attributes.
    if (found := re.match(_OTLP, head)) and b"\n}" not in head and not _closes_soon(blocks()):
        return found[1]
    return b"{" if head.lstrip().startswith(b"{") else b""


def _closes_soon(blocks: Iterable[bytes]) -> bool:
    text = b""
    for block in blocks:
        if len(text := text + block) >= _LONGEST_BATCH:
            break
    return b"\n}" in text[:_LONGEST_BATCH]
