"""The times that callers give and results show. An instant is microseconds since the epoch."""

import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from notes_diag.trust.refusal import Refusal

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DAY = 86400 * SECOND
_AGE = r"(?:now-|-)?([0-9]{1,5}(?:\.[0-9]{1,6})?) ?([smhdw])(?: ago)?|now"
_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}.*"


class BadTime(Refusal):
    code = "bad_time"
    gate = "schema"
    message = (
        "A time could not be read. Give ISO 8601 such as 2026-03-01T14:00 or 2026-03-01T14:00:00+01:00, a "
        "time of day such as 14:00, or an age such as 15m, 2h or 7d. log_list shows the dates a log covers."
    )


def parse_instant(text: str, zone: tzinfo | None) -> tuple[int, bool]:
    """The instant, and whether `zone` had to be assumed for it."""
    text = text.strip()
    if age := re.fullmatch(_AGE, text):
        return int((time.time() - (float(age[1]) * UNIT_SECONDS[age[2]] if age[1] else 0)) * SECOND), False
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[+-].*", text):  # Python would read the offset as a time
        raise BadTime
    try:
        moment = datetime.fromisoformat(re.sub(r" ?(?:UTC|Z)$", "Z", text.upper()))
        naive = moment.tzinfo is None
        if naive:
            moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
        return (moment - _EPOCH) // timedelta(microseconds=1), naive
    except (ValueError, OverflowError, OSError):
        raise BadTime from None


def _occurrences(text: str, zone: tzinfo | None, near: int) -> list[tuple[int, bool]]:
    """A time of day on each of the days around an instant, in order."""
    hour, _, rest = text.strip().partition(":")
    try:
        days = [in_zone(near + number * _DAY, UTC).date() for number in range(-2, 3)]
    except OverflowError:
        raise BadTime from None
    return [parse_instant(f"{day}T{hour:0>2}:{rest}", zone) for day in days]


def parse_bounds(
    since: str | int | None, until: str | int | None, zone: tzinfo | None
) -> tuple[int | None, int | None, bool]:
    """A window's start and end, and whether `zone` had to be assumed for either.

    A time of day is its latest occurrence, unless the other bound gives it a day: at 17:08, 17:07 to 17:09
    is today, and 2026-03-01T14:00 to 14:30 is half an hour.
    """
    now = int(time.time() * SECOND)

    def is_clock(bound: str | int | None) -> bool:
        return isinstance(bound, str) and bool(re.fullmatch(_TIME_OF_DAY, bound.strip()))

    def read(bound: str | int | None, latest: int) -> tuple[int | None, bool]:
        if not isinstance(bound, str):
            return bound, False
        if is_clock(bound):
            return max(each for each in _occurrences(bound, zone, latest) if each[0] <= latest)
        return parse_instant(bound, zone) if bound else (None, False)

    end, end_assumed = read(until, now)
    start, start_assumed = read(since, now if end is None or is_clock(until) else min(end - 1, now))
    if start is not None and end is not None and is_clock(until):
        following = min(each for each, _ in _occurrences(str(until), zone, start) if each >= start)
        if isinstance(since, str) and re.fullmatch(_AGE, since.strip()):
            end = max(end, following)
        # 17:09 to 17:07 is more likely a slip than a day less two minutes, so it is left an empty window.
        elif following <= now or not is_clock(since) or following - start < _DAY * 23 // 24:
            end = following
    return start, end, start_assumed or end_assumed


def in_zone(instant: int, zone: tzinfo | None) -> datetime:
    return (_EPOCH + timedelta(microseconds=instant)).astimezone(zone)


def show_instant(instant: int, utc_offset: int) -> str:
    """ISO 8601, with no more digits than the instant has."""
    digits = "microseconds" if instant % 1000 else "milliseconds" if instant % SECOND else "seconds"
    return in_zone(instant, timezone(timedelta(seconds=utc_offset))).isoformat(timespec=digits)
