"""The table of time stamps. A new way of writing the time is one more row.

A row is matched against a line's shape, so it cannot tell one digit from another. Its groups:
year, month, day (or `one`, `two` and `three`, when their order is in doubt), hour, minute, second,
fraction, millis (a count, not padded); or epoch and fraction. AM or PM (half) and a zone may follow any.
`year_first` marks three numbers that are likely to begin with the year. The first row that matches wins.
"""

import re
from functools import lru_cache

from notes_diag.records.formats.months import ENGLISH, half_of, months_of
from notes_diag.records.formats.patterns import Pattern

MONTHS = tuple(name[:3] for name in ENGLISH)
_HOURS_EAST = {
    0: "Z UTC GMT WET",
    1: "CET WEST",
    2: "CEST EET SAST",
    3: "EEST MSK",
    5: "PKT",
    7: "WIB",
    8: "HKT SGT AWST",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -3: "BRT",
    -4: "EDT",
    -5: "EST",
    -6: "MDT",
    -7: "MST PDT",
    -8: "PST AKDT",
    -9: "AKST",
    -10: "HST",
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
_NAMED_ZONES = b"|".join(ZONES).decode()
_PLACE = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[A-Z][A-Za-z_/-]{2,28}+"
_CJK_YEAR, _CJK_MONTH, _CJK_DAY = "(?:年|년)", "(?:月|월)", "(?:日|일)"

_PARTS = {
    "YYYY": "(?P<year>0000)",
    "YY": "(?P<year>00)",
    "MM": "(?P<month>00)",
    "M": "(?P<month>00?)",
    "DD": "(?P<day>00)",
    "D": "(?P<day>00?)",
    "MON": r"(?P<month>[A-Za-z\x80-\xff]{3,30}+)\.?",
    "DAY": "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? ",
    # Between a date and its time, as in `Mar 14, 2026 @ 09:00` and `14. März 2026 um 09:00`.
    "AT": r"(?: ?(?:г|р)\.)?,? (?:(?:[-@]|at|um|om|v|à|в|о|às|kl\.|klo|alle ore) )?",
    "TIME": "(?P<hour>00?):(?P<minute>00?):(?P<second>00?)"
    "(?:[.,](?P<fraction>0{1,9})|(?::| (?=000 [+-]0000))(?P<millis>0{1,3}))?",
    "HOUR_MINUTE": "(?P<hour>00?):(?P<minute>00)(?!:0)",
    "CLOCK": "(?P<hour>00?):(?P<minute>00)"
    "(?::(?P<second>00)(?:[.,](?P<fraction>0{1,9})|:(?P<millis>0{1,3}))?)?(?!:0)",
    "DOTTED": r"(?P<hour>00?)\.(?P<minute>00)\.(?P<second>00)",
    "HHMMSS": "(?P<hour>00)(?P<minute>00)(?P<second>00)(?:[.,](?P<fraction>0{1,9}))?",
    "HALF": r"(?: ?(?P<half>[AP]M\b|[ap]m\b|[AaPp]\. ?[Mm]\.|(?:μ|π)\.μ\.))?",
    "EAST_HALF": "(?:(?P<half_>[AP]M|[\\x80-\\xff]{6}) ?)?",
    "ANY_HALF": r" (?P<half__>[A-Za-z.\x80-\xff]{2,12}+)(?= |$)",
    "ZONE": r"(?: ?(?P<zone>(?:(?:GMT|UTC)?[+-]00(?::?00)?|(?:GMT|UTC)[+-]0(?::00)?)(?![\w.])"
    rf"|(?:{_NAMED_ZONES}|{UNCLEAR_ZONES})(?![\w.+-])|{_PLACE}(?![\w.])))?"
    rf"(?: ?[(\[](?P<zone_>(?:GMT|UTC)[+-]00?(?::?00)?|[+-]00:?00|(?!Z)(?:{_NAMED_ZONES})|{_PLACE})[])])?",
}
_TABLE = (
    ("iso8601", "{YYYY}-{MM}-{DD}(?:[T_]| time=|" + _COLUMN_GAP + "|{AT}){TIME}"),
    ("ctime", "(?:{DAY})?{MON} {1,2}{D} {TIME}{HALF}{ZONE} {YYYY}(?=[]:,]|\\s|$)"),
    ("syslog", "(?:{DAY})?{MON} {1,2}{D} {TIME}"),
    ("syslog", f"{{M}}{_CJK_MONTH} {{1,2}}{{D}} {{TIME}}"),
    ("access", "{D}/{MON}/{YYYY}[: ]{TIME}"),
    ("slash-date", "{YYYY}/{M}/{D}(?:{AT}|[T-]){EAST_HALF}{TIME}"),
    ("slash-date", "{YYYY}/{M}/{D} {HOUR_MINUTE}"),
    ("dot-date", r"{YYYY}\. ?{M}\. ?{D}\.?[ _-]{EAST_HALF}{TIME}"),
    ("dot-date", r"{D}\. ?{M}\. ?{YYYY}\.?{AT}{CLOCK}"),
    ("dot-date", r"{D}\.{M}\.{YYYY}{AT}{DOTTED}"),
    ("glog", "(?<=[IWEF]){YYYY}?{MM}{DD} {TIME}"),
    ("logcat", "{MM}-{DD} {TIME}"),
    ("named-month", r"(?:{DAY})?{D}\.?[ -](?:de )?{MON}[ -](?:de )?{YYYY}\.?{AT}{CLOCK}"),
    # java.util.logging, in any language but English
    ("named-month", "(?![A-Z][a-z]++ [0 ,:.]++[A-Za-z]){MON} {D}, {YYYY} {TIME}{ANY_HALF}"),
    ("named-month", f"{{M}}{_CJK_MONTH} {{D}}, {{YYYY}} {{TIME}}{{ANY_HALF}}"),
    ("named-month", "(?:{DAY})?{MON} {1,2}{D},? {YYYY}{AT}{CLOCK}"),
    ("named-month", r"{D}\.? {MON} {YYYY}{AT}{DOTTED}"),
    ("ctime", r"{D}\.? {MON} {TIME}{ZONE} {YYYY}"),
    ("named-month", "{D}-{MON}-{YY} {CLOCK}"),
    ("named-month", "{MON}[/-]{DD}[/-]{YYYY},? {CLOCK}"),
    ("redis", r"{D}\.? {MON} {TIME}"),  # before version 5
    ("named-month", r"{YYYY}\.?[ -]{MON}[ -]{1,2}{D}\.? {TIME}"),
    ("named-month", f"{{YYYY}}{_CJK_YEAR} ?{{M}}{_CJK_MONTH} ?{{D}}{_CJK_DAY} ?{{EAST_HALF}}{{CLOCK}}"),
    (
        "iso8601",
        r"{YYYY}-{MM}-{DD}[ T_-](?P<hour>00)[.-](?P<minute>00)[.-](?P<second>00)(?:\.(?P<fraction>0{1,9}))?",
    ),
    ("iso8601", "{YYYY}-{MM}-{DD}[ T]{HOUR_MINUTE}"),
    ("compact-date", "{YYYY}{MM}{DD}[ T-]{TIME}"),
    ("compact-date", "{YYYY}{MM}{DD}[ T_-]?{HHMMSS}"),
    ("compact-date", "{YY}{MM}{DD} {1,2}{TIME}"),
    ("compact-date", "{YY}{MM}{DD} {HHMMSS}"),
    # Two-digit years give no order away, but before a log4j level this is Hadoop's and Spark's.
    (
        "slash-date",
        "(?P<year_first>(?P<one>00))/(?P<two>00)/(?P<three>00) {TIME}"
        "(?= (?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL) )",
    ),
    ("slash-date", "(?P<one>00?)[/-](?P<two>00?)[/-]{YYYY}(?:{AT}|[:-]){TIME}"),
    ("slash-date", "(?P<one>00?)[/-](?P<two>00?)[/-]{YYYY},? {HOUR_MINUTE}"),
    ("slash-date", "(?P<one>00?)[./-](?P<two>00?)[./-](?P<three>00){AT}{CLOCK}"),
    ("dot-date", "(?P<one>00)[./](?P<two>00) {TIME}"),
    ("time-only", r"(?=00?:00:00){TIME}(?:(?![:.]?\w)|(?=Z\b|[AP]M\b))"),
    ("time-only", "{HOUR_MINUTE}(?=[AP]M)"),
    ("epoch", r"(?P<epoch>0{10})\.?(?P<fraction>(?<=\.)0{1,9}|(?:000){1,3})?(?<!\.)(?![\w.-])"),
    ("epoch", r"/Date\((?P<epoch>0{10})(?P<fraction>000)"),  # .NET's JSON
)
# What the policy's `time_format` may hold, as in strptime.
_DIRECTIVES = {
    "Y": "{YYYY}",
    "y": "{YY}",
    "m": "{M}",
    **dict.fromkeys("de", " ?{D}"),
    **dict.fromkeys("bBh", "{MON}"),
    **dict.fromkeys("aA", r"[A-Za-z\x80-\xff]{2,30}\.?"),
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
    """No digit may follow a stamp, unless a bracket has closed it."""
    return Pattern(re.sub(r"\{([A-Z_]+)\}", lambda part: _PARTS[part[1]], source) + "(?!(?<![])])0)")


_ROWS = [(name, _row(source)) for name, source in _TABLE]
_ENDING = _row("{HALF}{ZONE}")  # apart, since it takes longer to compile than any row
_NAMES = "|".join(f"{name.title()}|{name.upper()}" for name in MONTHS)
# Every row begins with a month's or day's name, perhaps after a number, or with a run of such bytes.
_BEGINNING = Pattern(
    rf"(?P<named>(?:0+[ /-])?(?:{_NAMES}|Mon|Tue|Wed|Thu|Fri|Sat|Sun)|/D)"
    rf"|(?:0000-00-00(?: t[ime=]{{0,4}}|{_COLUMN_GAP})|0)[0:./ ,T_-]*+"
)
# Any other word may be a month too. It is looked up only if the digits around it are like a stamp's.
_OTHER_MONTH = Pattern(
    r"(?P<before>0{1,4}+\.?[ /-]?(?:de )?)?"
    r"(?:(?P<word>(?<=0[/-])[A-Za-z\x80-\xff]++|[A-Za-z\x80-\xff][a-z\x80-\xff]*+)"
    r"\.?[ /-]{0,2}(?(before)(?:de? ?)?)(?P<after>0[0 :,./-]*+)?)?"
)
_MAY_BE_AT = Pattern(r"(?<=[0 ,.]{2}[0./-]{4}[0 ,.])[@aoukv\xc3\xd0\xd1]")
_SHORTEST, _LONGEST = 4, 80


class Form:
    """Where the parts of a stamp stand, counted from its first byte."""

    def __init__(self, format: str, size: int, parts: tuple[tuple[str, int, int], ...]) -> None:
        self.format = format
        self.size = size
        self.spans = {part.rstrip("_"): slice(start, end) for part, start, end in parts}


_form = lru_cache(maxsize=512)(Form)


def find_form(shape: bytes, at: int) -> Form | None:
    """The form of the stamp that begins at `at`. Looks no further than the word after it."""
    found = form_or_reach(shape, at)
    return None if isinstance(found, int) else found


def form_or_reach(shape: bytes, at: int) -> Form | int:
    """With no stamp there, how far it looked."""
    begun, other = _BEGINNING.match(shape, at), _OTHER_MONTH.match(shape, at)
    assert other
    end = begun.end() if begun else at
    has_month = (begun and begun["named"]) or (other["after"] and _is_like_a_stamp(*other.groups(b"")))
    if has_month or end - at >= _SHORTEST:
        for name, row in _ROWS:
            if (found := row.match(shape, at)) and _has_real_words(found):
                ending = None if name in ("ctime", "epoch") else _ENDING.match(shape, found.end())
                return _form_of(name, found, *filter(None, [ending]))
        if has_month or _MAY_BE_AT.match(shape, end):
            return end + _LONGEST
    return max(other.end() + 1, end + (3 if shape[end : end + 1].isupper() else 1), at + 2)


def _is_like_a_stamp(before: bytes, word: bytes, after: bytes) -> bool:
    has_year = b"0000" in after and bool(before or not after.startswith(b"000"))
    return has_year or b"0:00" in after or bool(before and not word.isascii())


def _has_real_words(found: re.Match[bytes]) -> bool:
    parts = found.groupdict()
    month, half = parts.get("month", b"0"), parts.get("half_") or parts.get("half__")
    return bool(month.isdigit() or months_of(month)) and (not half or half_of(half) is not None)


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


def _form_of(name: str, *found: re.Match[bytes]) -> Form:
    at = found[0].start()
    present = ((each, part) for each in found for part, text in each.groupdict().items() if text)
    parts = tuple((part, each.start(part) - at, each.end(part) - at) for each, part in present)
    return _form(name, found[-1].end() - at, parts[::-1])  # of two zones, the first counts
