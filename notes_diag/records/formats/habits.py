"""What a file's first lines show of how it is written. Each test is quick on an ordinary log."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice, pairwise

from notes_diag.records.formats.fields import wrapped_line
from notes_diag.records.formats.header import Header
from notes_diag.records.formats.instants import ASSUMED_ZONE
from notes_diag.records.formats.objects import read_object
from notes_diag.records.formats.opening import Opening, read_opening
from notes_diag.records.formats.patterns import HEAD, SHAPE, Pattern
from notes_diag.records.formats.severity import severity_reader
from notes_diag.records.formats.stamps import UNCLEAR_ZONES

_SAMPLE = 2048
_HOUR = 3600 * 1_000_000
MOST_BLOCKS = 256
# On a shape. The 0 comes first so that the search can skip to it.
_DATE_AND_TIME = Pattern(r"0(?<![\w./:-]0)0?(?:([./-])00?\1(?:00|0000)|[./]00)[ ,:-]{1,3}00?:00")
_DATE = Pattern(r"(?<![\w./:-])\d\d?(?:([./-])\d\d?\1\d\d(?:\d\d)?|[./]\d\d(?= \d\d?:))(?![\d./])")

_MAY_BE_UNCLEAR = Pattern(rf":\d\d(?:[.,]\d++)? ?(?:{UNCLEAR_ZONES}|GMT)(?![\w.+-])")
_COLLECTORS_NAME = Pattern(  # of a member or a column
    r"(?:__REALTIME_TIMESTAMP|textPayload|_raw|_index|short_message|@message|timeUnixNano"
    r'|insertId|"(?:log|line)"(?= ?: ?"\D))(?!\w)'
)

Row = dict[str, int | None]  # one line's time, by order
Readers = Mapping[str, Callable[[bytes], Header]]  # by the order that each reads dates in


def may_name_columns(head: bytes) -> bool:
    """Unless the file begins with two ordinary records. One could be a title with the date of an export."""
    return not all(read_opening(line).format for line in head[:_SAMPLE].split(b"\n", 2)[:2] if line) or (
        b"\n\n" in head[:HEAD]
    )


def _word_level(line: bytes, opening: Opening) -> bytes:
    """The level after the stamp, if it is a plain word that is not in capitals, or comes late."""
    rest = line[opening.end : opening.end + HEAD]
    end = severity_reader(opening.follows, True)(rest).end
    if end and not opening.level and not severity_reader(opening.follows, False)(rest).level:
        return rest[:end].rpartition(b" ")[2].lower()
    word = rest[:end].rpartition(b" ")[2]
    return word.lower() if word.isalpha() and not word.isupper() and rest.startswith(b" ", end) else b""


def has_level_column(head: bytes) -> bool:
    """`error` may begin a message. It is a level where nearly every line has such a word in that place."""

    def words(text: bytes, most: int) -> Iterable[bytes]:
        openings = ((line, read_opening(line)) for line in text.split(b"\n", most)[:most])
        return (_word_level(line, opening) for line, opening in openings if opening.form)

    first = next(iter(words(head[:_SAMPLE], 4)), None)
    if not first and not any(words(head[head.rfind(b"\n", 0, -1) + 1 :], 1)):
        return False
    found = list(words(head, 100))
    levels = [word for word in found if word]
    return 4 * len(levels) >= 3 * len(found) and (len(levels) > 2 or any(word != b"error" for word in levels))


def wraps_lines(head: bytes, message_of: Callable[[bytes], bytes] | None) -> bool:
    """Whether its objects, or the rows whose message `message_of` gives, are a collector's around lines."""
    if not message_of and not head[:16].lstrip(b"[ \n").startswith(b"{"):
        return False
    lines = head[: 2 * _SAMPLE].split(b"\n", 3)[:3]
    messages = (
        map(message_of, lines)
        if message_of
        else (wrapped_line(read_object(x)) for x in lines if x.startswith(b'{"'))
    )
    return bool(_COLLECTORS_NAME.compiled.search(head, 0, 1024)) or any(
        read_opening(x).format for x in messages
    )


def may_name_unclear_zone(head: bytes) -> bool:
    """A log that begins in GMT may end in BST or IST."""
    lines = head[:_SAMPLE].split(b"\n") if _MAY_BE_UNCLEAR.compiled.search(head, 0, _SAMPLE) else ()
    return any(_MAY_BE_UNCLEAR.compiled.search(line, 0, 100) for line in lines)


def zone_region(
    readers: Mapping[int | None, Callable[[bytes], Header]], modified: float, end: bytes
) -> int | None:
    """Of the regions that a name such as CST may be from, that in which the file's last time fits its own.

    None, which stands for the assumed zone, if that is one of the name's meanings or if none fits.
    """
    lines = (line for line in reversed(end.split(b"\n")) if readers[None](line).time is not None)
    headers = {region: read(last) for last in islice(lines, 1) for region, read in readers.items()}
    # How long before the file's last change the line was written, in each region that knows the name.
    ages = {
        region: age
        for region, (time, _, _, _, assumed, _) in headers.items()
        if not assumed & ASSUMED_ZONE and (age := modified * 1e6 - (time or 0)) > -_HOUR / 12
    }
    if not ages or any(headers[region].time == headers[None].time for region in ages):
        return None
    nearest = min(ages, key=ages.__getitem__)
    return nearest if ages[nearest] < 3 * _HOUR else None


def last_lines(tail: Callable[[], bytes], blocks: Callable[[], Iterable[bytes]]) -> bytes:
    """An archive has to be read to its end, if that is near enough."""
    if end := tail():
        return end
    for number, block in enumerate(blocks()):
        if number == MOST_BLOCKS:
            return b""
        end = (end + block)[-4 * _SAMPLE :]
    return end


def may_hide_date_order(head: bytes) -> bool:
    return bool(_DATE_AND_TIME.compiled.search((head[:1024] + head[1024:][-512:]).translate(SHAPE)))


def date_orders(
    readers: Readers,
    modified: float,
    head: bytes,
    tail: Callable[[], bytes],
    blocks: Callable[[], Iterable[bytes]],
) -> tuple[str, ...]:
    """The orders that dates such as 04/02/2026 may be written in, after all that the file shows."""
    ends = [_times(readers, head)]
    if len(_possible(ends[0])) > 1:
        ends.append(_times(readers, tail()))
    times = [row for rows in ends for row in rows]
    orders = _likely(_possible(times), ends, modified)
    # The middle of a file can hold another date only if its ends differ.
    if len(orders) > 1 and (not ends[-1] or _are_days_apart(ends[0][-1], ends[-1][0])):
        for block in islice(blocks(), MOST_BLOCKS):
            times += _times(readers, block[block.rfind(b"\n", 0, -_SAMPLE) + 1 :])
            if len(possible := _possible(times)) < 2:
                orders = possible
                break
    return orders or tuple(readers)


def _likely(orders: tuple[str, ...], ends: list[list[Row]], modified: float) -> tuple[str, ...]:
    """Each sign narrows the choice, unless no order has it."""
    if len(orders) < 2:
        return orders
    last = (ends[-1] or ends[0])[-1]
    steps = {
        order: [(after[order] or 0) - (row[order] or 0) for rows in ends for row, after in pairwise(rows)]
        for order in orders
    }
    # 23:59 on 01/04 and then 00:01 on 02/04 are two minutes apart in one order, and a month in the other.
    short = {order: sum(0 < step < 6 * _HOUR for step in steps[order]) for order in orders}
    signs: tuple[Callable[[str], bool], ...] = (
        lambda order: short[order] == max(short.values()),
        lambda order: (
            len({step > 0 for step in steps[order] if abs(step) > 24 * _HOUR}) < 2
        ),  # no turning back
        lambda order: abs((last[order] or 0) - modified * 1e6) < 24 * _HOUR,
    )
    for sign in signs:
        orders = tuple(filter(sign, orders)) or orders
    return orders


def _times(readers: Readers, text: bytes) -> list[Row]:
    """For the first and last line of each run of one date."""
    dated = [
        (found[0], line) for line in text.split(b"\n") if (found := _DATE.compiled.search(line, 0, 1024))
    ]
    dates = [b"", *(date for date, _ in dated), b""]
    edges = [line for nth, (date, line) in enumerate(dated) if not dates[nth] == date == dates[nth + 2]]
    rows = (
        {order: read(line).time for order, read in readers.items()} for line in edges[:50] + edges[50:][-50:]
    )
    return [row for row in rows if len(set(row.values())) > 1]


def _possible(times: list[Row]) -> tuple[str, ...]:
    return tuple(order for order in times[0] if all(row[order] is not None for row in times)) if times else ()


def _are_days_apart(one: Row, other: Row) -> bool:
    return any((other[order] or 0) - time > 48 * _HOUR for order, time in one.items() if time)
