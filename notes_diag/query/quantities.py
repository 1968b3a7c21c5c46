"""A field's value as a number with a unit. Every duration is in ms, so that 1.2s is more than 500ms."""

import re
from functools import lru_cache

DURATION = "ms"
_QUANTITY = r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?) ?([a-zA-Zµμ%]{0,7})"
_GO_DURATION = r"(?:([0-9]+)h)?([0-9]+)m([0-9]+(?:\.[0-9]+)?)s"  # from a minute up, Go writes 2m3.5s
_MILLISECONDS = {
    spelling: worth
    for spellings, worth in (
        ("ns", 1e-6),
        ("us µs μs usec usecs", 1e-3),
        ("ms msec msecs millis", 1),
        ("s sec secs second seconds", 1e3),
        ("min mins minute minutes", 6e4),
        ("h hour hours", 3.6e6),
    )
    for spelling in spellings.split()
}
_LONGEST, _LONGEST_UNIT = 40, 3


@lru_cache(maxsize=1 << 12)
def _quantity(text: str) -> tuple[float, str] | None:
    if found := re.fullmatch(_QUANTITY, text):
        number, unit = float(found[1]), found[2]
        if unit in _MILLISECONDS:
            return round(number * _MILLISECONDS[unit], 9), DURATION
        return (number, unit) if len(unit) <= _LONGEST_UNIT else None
    if parts := re.fullmatch(_GO_DURATION, text):
        return round((int(parts[1] or 0) * 3600 + int(parts[2]) * 60 + float(parts[3])) * 1e3, 9), DURATION
    return None


def quantity(text: str) -> tuple[float, str] | None:
    if len(text) >= _LONGEST:
        return None
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text), ""
    return _quantity(text)
