"""From a stamp's digits to an instant: the calendar, zones and missing years."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

from notes_diag.records.formats.months import half_of, months_of
from notes_diag.records.formats.patterns import SHAPE, Pattern
from notes_diag.records.formats.stamps import REGIONS, ZONES, Form, declared_form, find_form

ASSUMED_ZONE = 1
ASSUMED_YEAR = 2
ASSUMED_DATE = 4
ORDERS = ("mdy", "dmy", "ymd")  # of month, day and year, in a date such as 03/04/05
LONGEST_VALUE = 80
_EPOCH = datetime(1970, 1, 1)
_EPOCH_DAY = _EPOCH.toordinal()
_EPOCHS = range(900_000_000, 2_500_000_000)  # other ten-digit numbers are likelier to be ids
_YEARS = range(1970, 2200)
_UNITS = {"minute": 60_000_000, "second": 1_000_000, "epoch": 1_000_000, "millis": 1000}
_OFFSET = Pattern(r"[A-Z]*([+-])(\d\d?)(?::?(00|30|45))?$")
_SLACK = timedelta(days=2)  # zones and clocks differ, so a stamp may be a little after the file's time


class Clock(NamedTuple):
    """What fills the gaps in a stamp."""

    zone: tzinfo | None  # None is this machine's
    modified: float  # the file's mtime
    orders: tuple[str, ...] = ORDERS  # those that the file's dates may be written in
    region: int | None = None  # of REGIONS, if the file shows which its zones' names are from


Instant = tuple[int | None, int, int]  # microseconds since the epoch, UTC offset, ASSUMED flags
NO_INSTANT: Instant = (None, 0, 0)
Reader = Callable[[bytes, Clock], Instant]


@lru_cache(maxsize=128)
def reader(form: Form) -> Reader:
    """A function that reads stamps of this form, and works out each minute only once."""
    spans = form.spans
    second = spans.get("second") or spans.get("epoch") or slice(form.size, form.size)
    fraction = spans.get("fraction") or spans.get("millis") or slice(second.stop, second.stop)
    before, after = slice(max(second.start, second.stop - 2)), slice(fraction.stop, None)
    second = slice(before.stop, second.stop)
    fraction = slice(fraction.start, min(fraction.stop, fraction.start + 6))
    unit = 1000 if "millis" in spans else 10 ** (6 - fraction.stop + fraction.start)
    zeros, last_second = b"0" * (after.start - before.stop), 99 if "epoch" in spans else 60

    @lru_cache(maxsize=64)
    def minute(stamp: bytes, clock: Clock) -> Instant:
        return _instant({part: stamp[span] for part, span in spans.items()}, clock)

    def read(stamp: bytes, clock: Clock) -> Instant:
        time, offset, assumed = minute(stamp[before] + zeros + stamp[after], clock)
        seconds = int(stamp[second] or 0)
        if time is None or seconds > last_second:
            return NO_INSTANT
        return time + seconds * 1_000_000 + int(stamp[fraction] or 0) * unit, offset, assumed

    return read


def ticks(form: Form) -> list[tuple[int, int, int]]:
    """Each digit that is finer than the hour: its place, its worth in microseconds, and its usual top."""
    found: list[tuple[int, int, int]] = []
    for part, span in form.spans.items():
        places = range(span.start, span.stop)
        if part == "fraction":
            found += ((at, 100_000 // 10**nth, 9) for nth, at in enumerate(places))  # nanoseconds are 0
        elif part in _UNITS:
            tens = 5 if part in ("minute", "second") else 9
            found += (
                (at, _UNITS[part] * 10**nth, tens if nth else 9) for nth, at in enumerate(places[:-5:-1])
            )
    return found


def read_value(text: str, clock: Clock, time_format: str = "") -> Instant:
    """The time in a field that holds a stamp and nothing else of note."""
    if text.endswith("e+09") and text[:-4].replace(".", "", 1).isdigit():  # older zap: 1.7105e+09
        digits = text[:-4].replace(".", "").ljust(11, "0") if text[1] == "." else ""
        text = f"{digits[:10]}.{digits[10:19]}"
    stamp = text[:LONGEST_VALUE].encode("utf-8", "replace")[:LONGEST_VALUE]
    form = form_of_value(stamp.translate(SHAPE), time_format)
    return reader(form)(stamp[: form.size], clock) if form else NO_INSTANT


@lru_cache(maxsize=256)
def form_of_value(shape: bytes, time_format: str) -> Form | None:
    return declared_form(shape, time_format) if time_format else find_form(shape, 0)


def _instant(parts: dict[str, bytes], clock: Clock) -> Instant:
    if "epoch" in parts:
        seconds = int(parts["epoch"])
        return (seconds * 1_000_000, 0, 0) if seconds in _EPOCHS else NO_INSTANT
    try:
        written = _zone(parts["zone"], clock.region) if "zone" in parts else None
        zone = written or clock.zone
        hour, minute = int(parts.get("hour", 0)), int(parts.get("minute", 0))
        if "half" in parts and hour <= 12:
            hour = hour % 12 + (half_of(parts["half"]) or 0)
        day, assumed = _day(parts, clock, zone)
        seconds = int(datetime(day.year, day.month, day.day, hour, minute, 0, 0, zone).timestamp())
    except (ValueError, OverflowError, OSError, KeyError):
        return NO_INSTANT
    utc_offset = ((day.toordinal() - _EPOCH_DAY) * 24 + hour) * 3600 + minute * 60 - seconds
    return seconds * 1_000_000, utc_offset, assumed | (0 if written else ASSUMED_ZONE)


def _day(parts: dict[str, bytes], clock: Clock, zone: tzinfo | None) -> tuple[date, int]:
    """The stamp's date, and how much of it was assumed."""
    if "three" in parts:
        return _of_three_numbers(parts, clock), 0
    if "day_of_year" in parts:
        return date(_year(parts["year"]), 1, 1) + timedelta(int(parts["day_of_year"]) - 1), 0
    if "one" in parts:
        one, two = int(parts["one"]), int(parts["two"])
        readings = {"mdy": (one, two), "dmy": (two, one)}
        # Unless just one reading is left, this raises: either number may be the month.
        ((month, day),) = {
            pair for order, pair in readings.items() if order in clock.orders and pair[0] <= 12
        }
    elif "month" in parts:
        name, day = parts["month"], int(parts["day"])
        months = {int(name)} if name.isdigit() else months_of(name)
        if len(months) > 1:  # only the file's time can tell the language
            month = (_EPOCH + timedelta(seconds=clock.modified)).month
            if month not in months:
                raise ValueError("another month in each language")
            return date(_year(parts["year"]), month, day) if "year" in parts else _latest(
                month, day, clock
            ), ASSUMED_YEAR
        (month,) = months
    else:  # the file's timeline moves it back if midnight came between
        return datetime.fromtimestamp(clock.modified, zone).date(), ASSUMED_DATE
    if "year" in parts:
        return date(_year(parts["year"]), month, day), 0
    return _latest(month, day, clock), ASSUMED_YEAR


def _year(digits: bytes) -> int:
    year = int(digits)
    if len(digits) == 2:
        year += 2000 if year < 70 else 1900
    if year not in _YEARS:
        raise ValueError("not a year that a log was written in")
    return year


def _of_three_numbers(parts: dict[str, bytes], clock: Clock) -> date:
    """Of the dates that 03/04/05 may be, the only one, or else the only one near the file's time."""
    dates = {}
    for order in clock.orders:
        digits = dict(zip(order, (parts["one"], parts["two"], parts["three"]), strict=True))
        with suppress(ValueError):
            dates[order] = date(_year(digits["y"]), int(digits["m"]), int(digits["d"]))
    written = (_EPOCH + timedelta(seconds=clock.modified)).year
    likely = {day for day in dates.values() if written - day.year in (0, 1)}
    if "year_first" in parts and "ymd" in dates and (dates["ymd"] in likely or not likely):
        return dates["ymd"]
    (day,) = likely or set(dates.values())  # raises if there are several
    return day


@lru_cache(maxsize=64)
def _latest(month: int, day: int, clock: Clock) -> date:
    """The last such day up to the file's time."""
    limit = _EPOCH + timedelta(seconds=clock.modified) + _SLACK
    year = limit.year - ((month, day) > (limit.month, limit.day))
    while (month, day) == (2, 29) and (year % 4 or (year % 100 == 0 and year % 400)):
        year -= 1
    return date(year, month, day)


@lru_cache(maxsize=64)
def _zone(text: bytes, region: int | None) -> tzinfo | None:
    if region is not None and text in REGIONS[region]:
        return timezone(timedelta(hours=REGIONS[region][text]))
    if text in ZONES:
        return timezone(timedelta(seconds=ZONES[text]))
    if b"/" in text:
        from zoneinfo import ZoneInfo

        with suppress(KeyError, ValueError, OSError):  # some path, such as Europe/orders
            return ZoneInfo(text.decode())
    found = _OFFSET.match(text)
    if not found or int(found[2]) > 14:  # some other number, such as a process id after a dash
        return None
    east = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timezone(-east if found[1] == b"-" else east)
