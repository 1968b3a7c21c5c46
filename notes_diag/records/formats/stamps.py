"""The table of time stamps. A new way of writing the time is one more row.

A row is matched against a line's shape, so it cannot tell one digit from another. Its groups:
year, month, day (or `one`, `two` and `three`, when their order is in doubt), hour, minute, second,
fraction, millis (a count, not padded), half (AM or PM), zone; or epoch and fraction.
`year_first` marks three numbers that are likely to begin with the year. The first row that matches wins.
"""

import re
from functools import lru_cache

from notes_diag.records.formats.patterns import Pattern

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_HOURS_EAST = {
    0: "Z UTC GMT WET",
    1: "CET WEST",
    2: "CEST EET SAST",
    3: "EEST MSK",
    8: "HKT SGT AWST",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -3: "BRT",
    -4: "EDT",
    -5: "EST",
    -6: "MDT",
    -7: "MST PDT",
    -8: "PST",
}
ZONES = {name.encode(): hours * 3600 for hours, names in _HOURS_EAST.items() for name in names.split()}
# These names mean something else in each region, in hours east. A file's modification time tells which.
REGIONS: tuple[dict[bytes, float], ...] = (
    {b"CST": -6, b"CDT": -5, b"BST": 1, b"IST": 5.5, b"AST": -4, b"ADT": -3},  # US, UK, India, Atlantic
    {b"CST": 8, b"BST": 6, b"IST": 1, b"AST": 3},  # China, Bangladesh, Ireland, Arabia
    {b"CST": -5, b"CDT": -4, b"IST": 2},  # Cuba, Israel
)
UNCLEAR_ZONES = b"|".join(REGIONS[0]).decode()
_COLUMN_GAP = r'[][\t |;,"]{1,3}'  # a date and its time may be two columns

_PARTS = {
    "YYYY": "(?P<year>0000)",
    "YY": "(?P<year>00)",
    "MM": "(?P<month>00)",
    "M": "(?P<month>00?)",
    "DD": "(?P<day>00)",
    "D": "(?P<day>00?)",
    "MON": f"(?P<month>(?i:{'|'.join(MONTHS)}))[a-z]{{0,6}}",
    "DAY": "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? ",
    "TIME": "(?P<hour>00?):(?P<minute>00?):(?P<second>00?)(?:[.,](?P<fraction>0{1,9})|:(?P<millis>0{1,3}))?",
    "HOUR_MINUTE": "(?P<hour>00?):(?P<minute>00)(?!:0)",
    "CLOCK": "(?P<hour>00?):(?P<minute>00)"
    "(?::(?P<second>00)(?:[.,](?P<fraction>0{1,9})|:(?P<millis>0{1,3}))?)?(?!:0)",
    "HHMMSS": "(?P<hour>00)(?P<minute>00)(?P<second>00)(?:[.,](?P<fraction>0{1,9}))?",
    "HALF": r"(?:(?: |\xe2\x80\xaf)?(?P<half>[AP]M|[ap]m)\b)?",
    "ZONE": r"(?: ?(?P<zone>(?:(?:GMT|UTC)?[+-]00(?::?00)?|(?:GMT|UTC)[+-]0(?::00)?)(?![\w.])"
    rf"|(?:{b'|'.join(ZONES).decode()}|{UNCLEAR_ZONES})(?![\w.+-])"
    r"|(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_/]{3,28}(?=\]|$)))?",
}
_TABLE = (
    ("iso8601", "{YYYY}-{MM}-{DD}(?:[T_]| time=|" + _COLUMN_GAP + "){TIME}{HALF}{ZONE}"),
    ("ctime", "(?:{DAY})?{MON} {1,2}{D} {TIME}{ZONE} {YYYY}(?=[]:,]|\\s|$)"),
    ("syslog", "(?:{DAY})?{MON} {1,2}{D} {TIME}"),
    ("access", "{D}/{MON}/{YYYY}[: ]{TIME}{ZONE}"),
    ("slash-date", "{YYYY}/{M}/{D}(?: - |[ T-]){TIME}{HALF}{ZONE}"),
    ("slash-date", "{YYYY}/{M}/{D} {HOUR_MINUTE}{HALF}"),
    ("dot-date", r"{YYYY}\.{MM}\.{DD}[ _-]{TIME}{ZONE}"),
    ("dot-date", r"{D}\.{M}\.{YYYY},? {CLOCK}{ZONE}"),
    ("glog", "(?<=[IWEF]){YYYY}?{MM}{DD} {TIME}"),
    ("logcat", "{MM}-{DD} {TIME}"),
    ("named-month", "(?:{DAY})?{D}[ -]{MON}[ -]{YYYY},? {TIME}{HALF}{ZONE}"),
    ("named-month", "(?:{DAY})?{MON} {1,2}{D},? {YYYY},? {TIME}{HALF}{ZONE}"),
    ("named-month", "{D}-{MON}-{YY} {CLOCK}{HALF}{ZONE}"),
    ("named-month", "{MON}[/-]{DD}[/-]{YYYY},? {CLOCK}{HALF}{ZONE}"),
    ("redis", "{D} {MON} {TIME}"),  # before version 5
    ("named-month", "{YYYY}[ -]{MON}[ -]{1,2}{D} {TIME}{ZONE}"),
    (
        "iso8601",
        r"{YYYY}-{MM}-{DD}[ T_-](?P<hour>00)[.-](?P<minute>00)[.-](?P<second>00)(?:\.(?P<fraction>0{1,9}))?",
    ),
    ("iso8601", "{YYYY}-{MM}-{DD}[ T]{HOUR_MINUTE}{HALF}{ZONE}"),
    ("compact-date", "{YYYY}{MM}{DD}[ T-]{TIME}{ZONE}"),
    ("compact-date", "{YYYY}{MM}{DD}[ T_-]?{HHMMSS}{ZONE}"),
    ("compact-date", "{YY}{MM}{DD} {1,2}{TIME}"),
    ("compact-date", "{YY}{MM}{DD} {HHMMSS}"),
    # Two-digit years give no order away, but before a log4j level this is Hadoop's and Spark's.
    (
        "slash-date",
        "(?P<year_first>(?P<one>00))/(?P<two>00)/(?P<three>00) {TIME}"
        "(?= (?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL) )",
    ),
    ("slash-date", "(?P<one>00?)[/-](?P<two>00?)[/-]{YYYY}(?:,? | - |[:-]){TIME}{HALF}{ZONE}"),
    ("slash-date", "(?P<one>00?)[/-](?P<two>00?)[/-]{YYYY},? {HOUR_MINUTE}{HALF}{ZONE}"),
    ("slash-date", "(?P<one>00?)[./-](?P<two>00?)[./-](?P<three>00),? {CLOCK}{HALF}{ZONE}"),
    ("dot-date", "(?P<one>00)[./](?P<two>00) {TIME}"),
    ("time-only", r"(?=00?:00:00){TIME}(?:(?![:.]?\w)|(?=Z\b|[AP]M\b)){HALF}{ZONE}"),
    ("time-only", "{HOUR_MINUTE}(?P<half>[AP]M)"),
    ("epoch", r"(?P<epoch>0{10})\.?(?P<fraction>(?<=\.)0{1,9}|(?:000){1,3})?(?<!\.)(?![\w.-])"),
)
# What the policy's `time_format` may hold, as in strptime.
_DIRECTIVES = {
    "Y": "{YYYY}",
    "y": "{YY}",
    "m": "{M}",
    **dict.fromkeys("de", " ?{D}"),
    **dict.fromkeys("bBh", "{MON}"),
    **dict.fromkeys("aA", "[A-Za-z]{3,9}"),
    "j": "(?P<day_of_year>0{1,3})",
    **dict.fromkeys("HI", "(?P<hour>00?)"),
    "M": "(?P<minute>00?)",
    "S": "(?P<second>00?)",
    "f": "(?P<fraction>0{1,9})",
    "p": "(?P<half>[AaPp][Mm])",
    "z": "(?P<zone>Z|[+-]00(?::?00)?)",
    "Z": "(?P<zone>[A-Za-z_/]{1,32})",
    "s": "(?P<epoch>0{10})",
    "%": "%",
}


def _row(source: str) -> Pattern:
    return Pattern(re.sub(r"\{([A-Z_]+)\}", lambda part: _PARTS[part[1]], source) + "(?!0)")


_ROWS = [(name, _row(source)) for name, source in _TABLE]
_NAMES = "|".join(f"{name.title()}|{name.upper()}" for name in MONTHS)
# Every row begins with a month's or day's name, perhaps after a number, or with a run of such bytes.
_BEGINNING = Pattern(
    rf"(?P<named>(?:0+[ /-])?(?:{_NAMES}|Mon|Tue|Wed|Thu|Fri|Sat|Sun))"
    rf"|(?:0000-00-00(?: t[ime=]{{0,4}}|{_COLUMN_GAP})|0)[0:./ ,T_-]*+"
)
_SHORTEST, _LONGEST = 4, 64


class Form:
    """Where the parts of a stamp stand, counted from its first byte."""

    def __init__(self, format: str, size: int, parts: tuple[tuple[str, int, int], ...]) -> None:
        self.format = format
        self.size = size
        self.spans = {part: slice(start, end) for part, start, end in parts}


_form = lru_cache(maxsize=512)(Form)


def find_form(shape: bytes, at: int) -> Form | None:
    """The form of the stamp that begins at `at`. Looks no further than the word after it."""
    begun = _BEGINNING.match(shape, at)
    if begun and (begun["named"] or begun.end() - at >= _SHORTEST):
        for name, row in _ROWS:
            if found := row.match(shape, at):
                return _form_of(name, found)
    return None


def declared_form(shape: bytes, time_format: str) -> Form | None:
    """The form of a stamp that is written as the operator says."""
    found = _declared_row(time_format).match(shape)
    return found and _form_of("declared", found)


@lru_cache(maxsize=64)
def _declared_row(time_format: str) -> Pattern:
    def piece(found: re.Match[str]) -> str:
        if found[1]:
            return _DIRECTIVES[found[1]]
        return " +" if found[0].isspace() else "0" if found[0].isdigit() else re.escape(found[0])

    return _row(re.sub(r"%(.)| +|.", piece, time_format))


def _form_of(name: str, found: re.Match[bytes]) -> Form:
    at = found.start()
    present = (part for part, text in found.groupdict().items() if text)
    parts = tuple((part, found.start(part) - at, found.end(part) - at) for part in present)
    return _form(name, found.end() - at, parts)


def form_reach(shape: bytes, at: int) -> int:
    """How far `find_form` looked before it found nothing."""
    begun = _BEGINNING.match(shape, at)
    if begun and begun["named"]:
        return at + _LONGEST
    end = begun.end() if begun else at
    return end + (3 if shape[end : end + 1].isupper() else 1)
