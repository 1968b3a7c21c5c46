"""A line's fields, from all the places where logs keep them."""

from notes_diag.logs.formats.access import read_request
from notes_diag.logs.formats.objects import flatten, parse_object
from notes_diag.logs.formats.opening import Opening, read_opening
from notes_diag.logs.formats.pairs import read_pairs
from notes_diag.logs.formats.patterns import decoded, uncoloured
from notes_diag.logs.formats.syslog import read_tag

OBJECT_MARK = b'{"'


def read_fields(line: bytes) -> dict[str, str]:
    """What the program wrote counts for more than what syslog or Docker wrapped it in."""
    line = uncoloured(line)
    opening = read_opening(line)
    fields = own_fields(line, opening)
    if opening.format == "docker" and (inner := payload(fields)):
        return fields | own_fields(inner, read_opening(inner))
    return fields


def own_fields(line: bytes, opening: Opening) -> dict[str, str]:
    if opening.format in ("json", "docker"):
        return flatten(parse_object(line[opening.end :]))
    tag = {name: decoded(value) for name, value in read_tag(line, opening)[0].items()}
    start, members = trailing_object(line)
    text = line[:start]
    return tag | read_pairs(text) | read_request(text, opening.format) | members


def trailing_object(line: bytes) -> tuple[int, dict[str, str]]:
    """Where the JSON object that ends a text line begins, and its fields."""
    start = line.find(OBJECT_MARK)
    # Monolog adds an empty array after it.
    if start >= 0 and (members := flatten(parse_object(line[start:].removesuffix(b" []")))):
        return start, members
    return len(line), {}


def payload(envelope: dict[str, str]) -> bytes:
    """The line that a container wrote."""
    return uncoloured(envelope.get("log", "").rstrip("\r\n").encode())
