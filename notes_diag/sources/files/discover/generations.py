"""What a file's name, and its folder's, say about the log that it belongs to."""

import re
import time
from collections.abc import Container
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from notes_diag.sources.files.io.generation import COMPRESSED, NOT_READ

_PACKED = COMPRESSED + NOT_READ
BUNDLE_ENDING = re.compile(r"\.(?i:zip|tar|tgz|tbz2?|txz|tzst)\b")  # also in "logs.tar (1).gz"
_ITSELF = " ~"  # sorts after the date of any archive that was made from a dated file

_MONTH, _DAY = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = (
    r"(?<!\d)(?P<date>(?:"
    rf"(?P<day>(?:19|20)\d\d(?P<s>[-_.]?){_MONTH}(?P=s){_DAY})"  # 2026-03-01
    rf"|(?P<year_last>{_DAY}(?P<t>[-_.]?){_DAY}(?P=t)20\d\d)"  # 03-01-2026 or 01-03-2026
    r")(?P<time>[-_.T ]?\d(?:[-_.:+]?\d)*)?Z?"
    r"|(?P<epoch>1\d{9})(?:\d{3})?"
    rf"|(?P<month>20[1-3]\d(?:[-_.]W?[0-5]\d|{_MONTH}))(?P<part>[-_.]\d{{1,3}})?"  # or a week
    r")"
)
_SUFFIX = re.compile(rf"(?P<log>.+?)(?:[-_.]*{_DATE}|\.(?P<number>\d{{1,5}}|old|bak))", re.ASCII)
_DATE_INSIDE = re.compile(rf"(?=\d){_DATE}(?P<end>(?:[-_.][a-zA-Z].*)?\.[a-zA-Z]+)$", re.ASCII)
_NUMBER_INSIDE = re.compile(r"(.*?[^-_.\d])([-_.]?)(\d{1,6})(\.[a-zA-Z]+)", re.ASCII)
# logrotate gives this ending to a file that it finds in the way of one that it is about to create.
_SET_ASIDE = re.compile(r"(.+)-\d{10}\.backup", re.ASCII)
_ARCHIVE_FOLDER = re.compile(
    r"(?<![^/])(?:(?P<word>(?:logs?)?[-_.]?(?:old|archive[sd]?|rotated|backups?|bak|history|prev(?:ious)?)"
    rf"(?:[-_.]?(?:logs?|dir))?)|(?P<year>20[1-3]\d(?:/\d\d){{0,3}})|{_DATE})/",
    re.ASCII | re.IGNORECASE,
)


class Claim(IntEnum):
    """How well a name alone shows that a file is a log's generation rather than another log."""

    SURE = 0
    LIKELY = 1  # unless the files were written side by side
    POSSIBLE = 2  # only if they were plainly written one after another


class Place(NamedTuple):
    """Where a file stands in its log. With no date, number or compression, it is the live file."""

    log: str
    date: str = ""  # digits that sort by time: the day, then after a space each further part
    number: int | None = None
    compressed: bool = False
    inside: str | None = None  # for a date or number before the extension, the separator before the number
    claim: Claim = Claim.SURE
    year_last: bool = False  # the date is taken as month first, and may be day first
    aside: bool = False  # it had this place when it was set aside, and has kept its name since

    @property
    def live(self) -> bool:
        return not self.date and self.number is None and not (self.compressed or self.aside)


def unpacked(name: str) -> str:
    if name.endswith((".tgz", ".tar", *(f".tar{each}" for each in COMPRESSED))):
        return name[: name.rindex(".t")] or name
    return (name.rpartition(".")[0] or name) if name.endswith(_PACKED) else name


def before_set_aside(name: str) -> str:
    """app.log.1 for app.log.1-2026030114.backup, and empty for a file that was not set aside."""
    return found[1] if name.endswith(".backup") and (found := _SET_ASIDE.fullmatch(name)) else ""


def _date(found: re.Match[str]) -> tuple[str, int | None]:
    """The date as Place has it, and the number of the part where a day has several files."""
    if found["epoch"]:
        return time.strftime("%Y%m%d 000000%H%M%S", time.gmtime(int(found["epoch"]))), None
    day = re.sub(r"\D", "", found["day"] or found["year_last"] or found["month"])
    if found["year_last"]:
        day = day[4:] + day[:4]
    parts = re.findall(r"\d+", found["time"] or found["part"] or "")
    number = int(parts.pop()) if parts and len(parts[-1]) <= 3 else None
    return " ".join([day, *(part.zfill(12) for part in parts)]), number


def _by_suffix(stem: str, siblings: Container[str]) -> Place | None:
    """app.log.1, app.log-20260301"""
    found = _SUFFIX.fullmatch(stem) if stem[-1].isdigit() or stem.endswith(("Z", ".old", ".bak")) else None
    if not found or (found["log"][-1].isdigit() and found["log"] not in siblings):
        return None
    if found["date"]:
        return Place(found["log"], *_date(found), year_last=bool(found["year_last"]))
    number = int(found["number"]) if found["number"].isdigit() else 1
    return Place(found["log"], "", number, claim=Claim.SURE if number < 1000 else Claim.LIKELY)  # or a port


def _by_date_inside(stem: str, siblings: Container[str], series: Container[str]) -> Place | None:
    """app-2026-03-01.log, log20260301_001.txt, app.log.2026-03-01.log, 2026-03-01-app.log"""
    if not (found := _DATE_INSIDE.search(stem)):
        return None
    start, end = stem[: found.start()].rstrip("-_."), found["end"]
    log = start if start.endswith(end) else start + end if start else end[1:]
    if "." not in log or not (log in siblings or log in series):
        return None
    return Place(log, *_date(found), inside=".", year_last=bool(found["year_last"]))


def _by_number_inside(stem: str, packed: bool, siblings: Container[str]) -> Place | None:
    """app.1.log, app-1.log.gz, log_001.txt, app1.log"""
    if not (found := _NUMBER_INSIDE.fullmatch(stem)) or found[1] + found[4] not in siblings:
        return None
    start, separator, number, end = found.groups()
    likely = separator == "." or (separator and packed) or (separator == "_" and number[0] == "0")
    claim = Claim.LIKELY if likely else Claim.POSSIBLE
    return Place(start + end, "", int(number), inside=separator, claim=claim)


def place_of(name: str, siblings: Container[str], series: Container[str] = ()) -> Place:
    """`siblings` are the other names in the folder: a name that may be a log's own needs its live file.

    `series` are the logs that need none, as each of their files has a date.
    """
    if earlier := before_set_aside(name):
        return place_of(earlier, siblings, series)._replace(aside=True)
    stem = unpacked(name)
    packed = stem != name
    suffix = _by_suffix(stem, siblings)
    place = _by_date_inside(suffix.log if suffix else stem, siblings, series)
    if place and suffix:  # a dated file that was itself rotated
        place = within(suffix._replace(log=place.log, inside="."), place.date, place.number)._replace(
            year_last=place.year_last
        )
    elif place:
        place = place._replace(date=place.date + _ITSELF)
    place = place or suffix or _by_number_inside(stem, packed, siblings) or Place(stem)
    return place._replace(compressed=True) if packed else place


def within(place: Place, date: str, number: int | None = None) -> Place:
    """The place of a generation of something that is itself dated: a file or a folder."""
    return place._replace(
        date=f"{date} {place.date}" if place.date else date + _ITSELF,
        number=place.number if number is None else number,
        claim=Claim.SURE,
    )


class Annex(NamedTuple):
    """A folder whose name says that it holds archives: `old/`, `2026-03/`, `archive/web/`."""

    home: str  # its prefix without those names
    date: str
    worded: bool  # whether one of them is a word rather than a date


@lru_cache(512)
def annex_of(prefix: str) -> Annex | None:
    if not (parts := list(_ARCHIVE_FOLDER.finditer(prefix))):
        return None
    dates = (
        _date(part)[0] + f" {_date(part)[1] or 0:012}" if part["date"] else part["year"].replace("/", "")
        for part in parts
        if not part["word"]
    )
    return Annex(_ARCHIVE_FOLDER.sub("", prefix), " ".join(dates), any(part["word"] for part in parts))
