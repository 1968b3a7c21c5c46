"""Files of pretty-printed JSON, in which a bare `{` at one depth begins each record.

Only a file's beginning tells which depth that is: a line alone looks like any nested object.
"""

from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.formats.titles import below_titles

LIST_KEYS = ("Records", "records", "events", "logEvents", "entries", "logs")  # CloudTrail, Azure, CloudWatch

PLAIN_LIST = Pattern(rf'\s*(?:\[(?: ?\{{)?|\{{\s*"(?:{"|".join(LIST_KEYS)})" ?: ?\[)\n')
_FIRST_ITEM = Pattern(
    rf'(?:\A\s*|"(?:logRecords|hits|data|results|{"|".join(LIST_KEYS)})" ?: ?)\[\n( *\{{)\n'
)


def record_opening(head: bytes) -> bytes:
    """The line that begins each record of a file that starts with `head`, or b"" if it is no such file."""
    _, head = below_titles(head)
    if head.startswith((b"[{\n", b"[ {\n")):  # Jackson and protobuf begin a record where the last one ends
        return b"}, {"
    if not head[:64].lstrip().startswith((b"[\n", b"{\n")):
        return b""
    if (found := _FIRST_ITEM.compiled.search(head)) and (PLAIN_LIST.match(head) or b"\n}" not in head):
        return found[1]
    return b"{" if head.lstrip().startswith(b"{") else b""
