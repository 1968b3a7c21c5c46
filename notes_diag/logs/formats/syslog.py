"""The host, program and process id that syslog puts before a message."""

from notes_diag.logs.formats.opening import Opening
from notes_diag.logs.formats.patterns import HEAD, Pattern
from notes_diag.logs.formats.tokens import read_token

FIELDS = ("host", "program", "pid")
_HOST = r" (?P<host>[\w.:/@-]++)(?<!:) (?:[a-z0-7]++\.[a-z]++ (?=\S+: ))?"
_PID = r"\[(?P<pid>\d++)\](?: \([^()]*+\))?"
_TRADITIONAL = Pattern(
    rf"(?:{_HOST}| ) *+(?P<program>[^\s:\[]++(?:(?: [\w.-]++){{1,3}}(?=\[\d))?)(?:{_PID})?:(?: |$)"
)
_AFTER_ISO = Pattern(rf"{_HOST}(?P<program>[^\s:\[]++(?=\[)|[a-z][\w-]*+|CRON)(?:{_PID})?:(?: |$)")
_RFC5424 = Pattern(
    r' (?P<host>\S++) (?P<program>\S++) (?P<pid>\S++) \S++ (?:-|(?:\[(?:[^]"]|"(?:[^"\\]|\\.)*+")*+\])++)'
    r"(?: (?:\xef\xbb\xbf)?|$)"
)
_HOST_ALONE = Pattern(_HOST)


def read_tag(line: bytes, opening: Opening) -> tuple[dict[str, bytes], int]:
    """The fields, and where the message begins; no fields if this is not syslog."""
    at, found = opening.end, None
    if opening.format == "syslog":
        if opening.code and opening.form and opening.form.format == "iso8601":
            found = _RFC5424.match(line, at)
        found = found or _TRADITIONAL.match(line, at, at + HEAD) or _HOST_ALONE.match(line, at, at + HEAD)
    elif opening.format == "iso8601" and line[opening.at + 10] == ord("T"):
        found = _AFTER_ISO.match(line, at, at + HEAD)
    if not found or (found["host"] and read_token(found["host"], 0).level):
        return {}, at
    return {name: value for name, value in found.groupdict().items() if value and value != b"-"}, found.end()
