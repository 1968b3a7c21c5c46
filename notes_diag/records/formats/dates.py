"""Whether a line shows a date, though perhaps none that can be read. It is then never given another."""

from functools import lru_cache

from notes_diag.records.formats.patterns import HEAD, SHAPE, Pattern
from notes_diag.records.formats.stamps import MONTHS

_WORD = r"[A-Za-z\x80-\xff]{3,16}\.?"  # a month, in any language
_MONTH = rf"(?i:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
# On a shape. Dots are also a version's and an address's, so they count only between pairs of digits.
_DATE = (
    r"(?<![\w./-])(?:0{1,4}(?:/00?/|-00?-)(?:00?|0000)|00(?:00)?\.00\.00(?:00)?|0000\xe5\xb9\xb4[0\x80-\xff]{8,10}"
    rf"|00?[/-]{_WORD}[/-]00(?:00)?|00?\.? {_WORD} 0000|{_WORD} 00?, 0000"
    rf"|{_MONTH}[ ./-]00?(?:[./-]00(?:00)?)?|00?[ ./-]?{_MONTH}(?:00(?:00)?)?)(?![0/-]|\.0)"
)
DATE = Pattern(_DATE)
LEADING_DATE = Pattern(rf"[][( ,|]{{0,3}}{_DATE}")
_CLOCK = Pattern(r"0:00(?!0)")  # and not a port
_WITH_CLOCK = Pattern(rf"{_DATE}[^0]{{1,12}}00?:00|0:00(?:[.,]0++)?[][( ,|]{{1,3}}{_DATE}")


def shows_date(line: bytes) -> bool:
    """As its own: at its start, or with a time of day. Any other date is only something that it mentions."""
    return _is_dated(line[:HEAD].translate(SHAPE))


@lru_cache(maxsize=2048)
def _is_dated(shape: bytes) -> bool:
    has_clock = b"0:00" in shape and _CLOCK.compiled.search(shape)
    return bool(LEADING_DATE.match(shape) or (has_clock and _WITH_CLOCK.compiled.search(shape)))
