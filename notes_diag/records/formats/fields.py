"""A line's fields, from all the places where logs keep them."""

from notes_diag.records.formats.access import read_bare_request, read_request
from notes_diag.records.formats.derived import with_derived
from notes_diag.records.formats.keys import MESSAGE_KEYS
from notes_diag.records.formats.layouts import find_layout
from notes_diag.records.formats.objects import read_object, trailing_object
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.pairs import read_pairs
from notes_diag.records.formats.patterns import fields_at, first_line
from notes_diag.records.formats.processes import read_pid
from notes_diag.records.formats.syslog import read_tag


def read_fields(line: bytes) -> dict[str, str]:
    return with_derived(written_fields(line))


def written_fields(line: bytes, unwrap: bool = True) -> dict[str, str]:
    """Of two sources that give one name, the later in each union wins."""
    opening = read_opening(line)
    if opening.format == "json":
        members = read_object(line[opening.end :])
        return written_fields(wrapped_line(members), False) | members if unwrap else members
    # auditd quotes the pairs of a program's own message.
    pairs = read_pairs(
        line.replace(b" msg='", b" ").replace(b"'", b" ") if opening.format == "auditd" else line
    )
    request = read_request(line, opening.format)
    fields = {} if request else read_bare_request(line, opening.format)
    fields |= fields_at(read_pid(line).fields + read_tag(line).fields, line) | pairs | request
    fields |= fields_at(opening.fields, line)
    if found := find_layout(line, opening.format):
        fields |= found[0].fields(found[1])
    return fields | trailing_object(line)


def wrapped_line(members: dict[str, str]) -> bytes:
    """An object's message, which may be a whole log line that a collector wrapped."""
    return first_line(next((members[key] for key in MESSAGE_KEYS if key in members), ""))
