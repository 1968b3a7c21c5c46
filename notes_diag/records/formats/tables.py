"""Logs whose header row names their columns: CSV and TSV, and the W3C format of IIS and CloudFront."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache, partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING

from notes_diag.records.formats import keys
from notes_diag.records.formats.habits import MOST_BLOCKS
from notes_diag.records.formats.header import starts_record
from notes_diag.records.formats.instants import ASSUMED_DATE, Clock, read_value
from notes_diag.records.formats.layout import Layout, Match, Read
from notes_diag.records.formats.levels import level_of, level_of_word
from notes_diag.records.formats.patterns import Pattern, decoded, first_line
from notes_diag.records.formats.titles import any_title

if TYPE_CHECKING:
    from notes_diag.trust.policy.formats import Declared

Table = tuple[tuple[Layout, ...], Pattern | None]  # its layouts, and the lines that are no records

_DELIMITERS = ",;\t|"
_MOST_TITLES, _MOST_COLUMNS, _MOST_HEADERS, _SAMPLE_ROWS = 12, 300, 16, 20
_DIRECTIVE = Pattern(
    r"#(?:(?:Software|Version|Fields|Date|Start-Date|End-Date|Remark|Log-type|Time Format):"
    r"|(?:fields|types|path|open|close|separator|set_separator|empty_field|unset_field)\s)"  # Zeek
)
_FIELDS = Pattern(r"(?m)^#[Ff]ields:?[ \t]++([^\n]{1,8000})\n(?:#[^\n]*+\n){0,8}(\d{4}-\d\d-\d\d\s[\d:]{8})?")
# Where the comma is the decimal sign, spreadsheets put semicolons between the columns. Elsewhere 1,207 alone
# could still be either, and stays as it is.
_DECIMAL_COMMA = re.compile(r"(-?\d+|-?\d{1,3}(?:[. \xa0\u202f]\d{3})+),(\d+)")
_THOUSANDS_COMMA = re.compile(r"(?=.*[.,].*[.,])(-?\d{1,3}(?:,\d{3})+)(?:\.(\d+))?")
_TOTAL = r'"?(?:Totals?|TOTAL|Sum|Summe|Итого|Всего):?"?'
_ZONE_NOTE = (
    r"(?i:(?<![a-z])((?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?)[])]?$)|[(\[]([A-Z][a-z]+/[A-Z]\w+)[])]$"
    r"|[a-z](UTC|Utc)$|^(Utc)[A-Z]"
)
_ANY_CLOCK = Clock(UTC, 0, ("mdy",)), Clock(UTC, 0, ("dmy",))


@lru_cache(maxsize=1024)
def _bare(name: str) -> str:
    """A column's name without its case, punctuation and a note such as (UTC)."""
    return re.sub(r"[\W_]", "", re.sub(r" [(\[].*", "", name.casefold()))


# The second name that a column gets, by the bare names that it may have. The first found counts.
_ROLES = {
    role: [_bare(name) for name in names]
    for role, names in {
        "time": (*keys.TIME_KEYS, "Date and Time", "время", "дата и время", "дата", "Zeit", "Zeitstempel"),
        "date": ("date", "day", "дата", "Datum"),
        "level": (
            *keys.LEVEL_KEYS,
            "Entry Type",
            "уровень",
            *(rule.key for rule in keys.LEVEL_RULES if len(rule.key) > 2),
        ),
        "message": (*keys.MESSAGE_KEYS, "text", "description", "content", "сообщение", "Meldung"),
        "_status": keys.STATUS_KEYS,
        "method": (*keys.METHOD_KEYS, "cs-method"),
        "path": ("path", "cs-uri-stem"),
        "_target": ("url", "uri", "request_uri", "cs-uri"),
        "query": ("cs-uri-query",),
        "client": ("client", "c-ip", "client_ip", "remote_addr"),
        "user": ("user", "cs-username"),
        "user_agent": ("user_agent", "cs(User-Agent)"),
        "referer": ("referer", "cs(Referer)"),
        "host": ("host", "cs-host", "x-host-header", "cs(Host)"),
        "bytes": ("bytes", "sc-bytes"),
        "_s_or_ms": ("time-taken",),
    }.items()
}
_KNOWN = frozenset(chain.from_iterable(_ROLES.values()))
# A row whose values do not look like this was written under another #Fields line.
_W3C_VALUES = {
    "date": r"\d{4}-\d\d-\d\d",
    "cs-method": r"[A-Za-z_-]++",
    "cs-version": r"HTTP/\S++|-",
    **dict.fromkeys(("c-ip", "s-ip"), r"[\w%]*+[.:]\S*+|-"),
    **dict.fromkeys(("sc-status", "sc-substatus", "sc-bytes", "cs-bytes", "s-port"), r"\d++|-"),
}


class Row(Layout):
    """A layout with one group for each column. `since` is the earliest line that it may be used for."""

    is_a_line = False

    def __init__(
        self,
        name: str,
        source: str,
        delimiter: str,
        names: Sequence[str],
        roles: dict[str, int],
        since: str = "",
        read_level: Callable[[str], int] = level_of_word,
    ) -> None:
        super().__init__(name, source)
        self._names, self._roles, self._since = names, roles, since
        self._read_level = read_level
        note = "time" in roles and re.search(_ZONE_NOTE, names[roles["time"]])  # as in `Time [UTC]`
        zone = note[note.lastindex or 0] if note else "UTC" if name == "w3c" and "date" in roles else ""
        self._zone = zone and f" {zone if '/' in zone else zone.upper()}"
        self._number = _DECIMAL_COMMA if delimiter == ";" else _THOUSANDS_COMMA

    @property
    def key(self) -> object:
        return super().key, self._since, self._read_level.__name__

    @cached_property
    def match(self) -> Callable[[str], Match | None]:
        match, since = self._compiled.match, self._since
        return (lambda line: match(line) if line >= since else None) if since else match

    def _groups(self) -> Iterable[tuple[str, int]]:
        named = [(name, nth) for nth, name in enumerate(self._names) if name]
        return [(name, nth + 1) for name, nth in (*self._roles.items(), *named)]

    def read_level(self, word: str) -> int:
        return self._read_level(word) or level_of_word(word)

    def value(self, text: str | None, read: Read | None = None) -> str | None:
        text = (text or "").strip()
        if text.startswith('"'):
            text = text[1:].removesuffix('"').replace('""', '"').strip()
        if "," in text and (number := self._number.fullmatch(text)):
            text = re.sub(r"[^\d-]", "", number[1]) + (f".{number[2]}" if number[2] else "")
        return super().value(text, read)

    def stamp(self, found: Match) -> str:
        return _from_serial(super().stamp(found)) + self._zone

    def caption(self, found: Match) -> bytes:
        """With neither message nor request, all the cells but the time and level."""
        left_out = [self._roles.get(role) for role in ("date", "time", "level")]
        cells = (self.value(cell) for nth, cell in enumerate(found.groups()) if nth not in left_out)
        return super().caption(found) or b" " + first_line(" ".join(filter(None, cells)))


def _from_serial(text: str) -> str:
    """A spreadsheet's time that lost its format counts days: 46095.375 is 2026-03-14 09:00."""
    if text[5:6] != "." or not re.fullmatch(r"[3-5]\d{4}\.\d+", text):
        return text
    return str(datetime(1899, 12, 30) + timedelta(milliseconds=round(float(text) * 86_400_000)))


def find_table(
    head: bytes, tail: Callable[[], bytes], blocks: Callable[[], Iterable[bytes]], declared: "Declared | None"
) -> Table:
    if _DIRECTIVE.match(head):  # and not one further on, which anyone who writes a line could forge
        return _by_directives(head, tail, blocks)
    lines = head[:16384].split(b"\n", _MOST_TITLES + _SAMPLE_ROWS)[:-1] or head.split(b"\n", 1)[:1]
    titles: list[bytes] = []
    for nth, line in enumerate(lines[:_MOST_TITLES]):
        if not starts_record(line):
            titles.append(line)
        elif nth > len(titles):  # one such line may be a title with a date, but two make a log
            break
        for delimiter in sorted(_DELIMITERS, key=lambda mark: -line.count(ord(mark)))[:2]:
            if ord(delimiter) in line and (rows := _csv(line, delimiter, lines[nth + 1 :], declared)):
                mark = re.escape(delimiter)
                # Empty rows, rules and a row of sums are no records either.
                empty = rf'[" -]*+{mark}[" {delimiter}-]*+|{_TOTAL}{mark}[\d"., {delimiter}-]*+'
                return rows, Pattern(f"(?:{any_title([*titles, line])}|{empty})$")
    return (), None


def _csv(
    header: bytes, delimiter: str, below: list[bytes], declared: "Declared | None"
) -> tuple[Row, ...] | None:
    """The layouts that this line names, if it is a header row."""
    names = _cells(header, delimiter)
    named = [name for name in names if name]
    is_plain = all(len(name) < 64 and re.match(r"[^\d\[{]", name) and "=" not in name for name in named)
    if (
        len(named) < 2
        or len(names) > _MOST_COLUMNS
        or not is_plain
        or re.search(rb"\d(?<![+-]\d)(?<![+-]\d\d):\d\d", header)
    ):
        return None
    given = {role: names.index(name) for role, name in (declared.keys if declared else ()) if name in names}
    if len(named) < 3 and _KNOWN.isdisjoint(map(_bare, named)) and not given:
        return None
    rows = [cells for cells in _rows(below, delimiter) if any(cells)]
    full = [cells for cells in rows if len(cells) >= len(named)]
    by_name = _roles(names, []) | given
    # Event Viewer does not name its last column.
    if "message" not in by_name and 2 * sum(any(cells[len(names) :]) for cells in full) > len(full):
        names.append("message")
    whole = [cells for cells in full if not any(cells[len(names) :])]
    roles = _roles(names, full) | given
    level, read_level = _level_column(names, full, dict(declared.levels if declared else ()))
    roles |= {} if level is None or "level" in given else {"level": level}
    if 4 * len(full) < len(rows) and len(by_name) < 3:
        return None
    # Prose has commas too: it takes two known names, or one and a time, or three full columns and a time.
    is_timed = (
        "time" in roles
        and 2 * len(whole) > len(rows)
        and (names[-1] in named or not names[-1] or "time" in by_name or len(named) > 3)
    )
    if not (len(set(by_name.values())) > 1 or (is_timed and (by_name or len(named) > 2))):
        return None
    return _csv_rows(tuple(names), delimiter, tuple(roles.items()), read_level, declared)


@lru_cache(maxsize=64)
def _csv_rows(
    names: tuple[str, ...],
    delimiter: str,
    role_items: tuple[tuple[str, int], ...],
    read_level: Callable[[str], int] = level_of_word,
    declared: "Declared | None" = None,
) -> tuple[Row, ...]:
    """For a row, and for the first line of one that goes on before its time is given."""
    roles, mark = dict(role_items), re.escape(delimiter)
    # A quoted cell that is not closed goes on in the next line.
    cell = rf'(?> *+"(?>(?:[^"]++|"")*)(?:" *+(?={mark}|$)|$)|[^{delimiter}]*+)'
    cells = [f"({cell})"] * len(names)
    if "time" in roles:
        # An odd quote before the time ends a cell that began on an earlier line.
        paired = cell.replace(
            f"[^{delimiter}]*+", f'[^{delimiter}"]*+(?>(?:"[^{delimiter}"]*+"[^{delimiter}"]*+)*)'
        )
        cells[: roles["time"]] = [f"({paired})"] * roles["time"]
        cells[roles["time"]] = rf'(?=[" ]*+(?:[A-Za-z,. \x80-\uffff]{{0,24}}+\d|{mark}|$))({cell})'
    if roles.get("message") == len(names) - 1:  # typed by hand, it may hold the delimiter
        cells[-1] = r'( *+"(?>(?:[^"]++|"")*)"? *+$|.*)'
    # Empty cells at the end may be left out, once the time and two cells have been given.
    needed = max(roles.get("time", len(names) - 1), 1) + 1
    rest = "".join(f"(?:{mark}{cell}|$)" for cell in cells[needed:])
    whole = f"{mark.join(cells[:needed])}{rest}(?:{mark} *+)*$"
    ends_no_cell = rf'(?!(?>(?:[^"]++|"")*)(?<!{mark})"(?:{mark}|$))'
    begun = rf'{ends_no_cell}(?>(?:{cell}{mark})*) *+"(?>(?:[^"]++|"")*)$'
    row = Row("csv", whole, delimiter, names, roles, read_level=read_level)
    return row.as_declared(declared), Row("csv", begun, delimiter, (), {}).as_declared(declared)


def _rows(lines: list[bytes], delimiter: str) -> list[list[str]]:
    try:
        rows = list(csv.reader(map(decoded, lines), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [[cell.strip() for cell in row] for row in rows]


def _cells(line: bytes, delimiter: str) -> list[str]:
    return next(iter(_rows([line], delimiter)), [])


def _mostly(rows: list[list[str]], test: Callable[[str], object], *columns: int) -> bool:
    values = [" ".join(row[nth] for nth in columns) for row in rows if len(row) > max(columns)]
    return 2 * sum(bool(test(value)) for value in values) > sum(map(bool, values))


def _level_column(
    names: list[str], rows: list[list[str]], declared: dict[str, str]
) -> tuple[int | None, Callable[[str], int]]:
    """One with a level's name, on the scale that JSON has under that name; else any with levels' words."""
    bare = list(map(_bare, names))
    named = [nth for nth, name in enumerate(bare) if name in _ROLES["level"]]
    choices: list[tuple[int, Callable[[str], int]]] = [(nth, level_of_word) for nth in named]
    for key, read, beside in keys.LEVEL_RULES:
        is_plain = len(key) > 2 and key not in keys.LEVEL_KEYS  # a 30 under Level may be anything
        if key in names and (not set(beside).isdisjoint(names) if beside else is_plain):
            choices.append((names.index(key), read))
    choices += [(nth, level_of) for nth in range(len(names))]
    for nth, read in choices:
        if _mostly(rows, lambda value: value in declared or read(value), nth):  # noqa: B023
            return nth, read
    return None, level_of_word


def _roles(names: Sequence[str], rows: list[list[str]]) -> dict[str, int]:
    """Each role's column, by its name; the time also by what the rows hold."""
    places = {_bare(name): nth for nth, name in reversed(list(enumerate(names)))}
    found = {role: [places[name] for name in known if name in places] for role, known in _ROLES.items()}
    roles = {role: columns[0] for role, columns in found.items() if columns}
    if not rows:
        return roles

    mostly = partial(_mostly, rows)

    def is_dated(value: str) -> bool:
        instants = (read_value(value, clock) for clock in _ANY_CLOCK)
        return any(time is not None and not flags & ASSUMED_DATE for time, _, flags in instants)

    columns = [*found["time"], *range(len(names))]
    date = roles.pop("date", None)
    clock = next((nth for nth in columns if mostly(re.compile(r"\d\d?:\d\d").match, nth)), None)
    if (
        date is not None
        and clock is not None
        and not mostly(is_dated, date)
        and mostly(is_dated, date, clock)
    ):
        roles |= {"date": date, "time": clock}
    elif (time := next((nth for nth in columns if mostly(is_dated, nth)), None)) is not None:
        roles["time"] = time
    return roles


def _by_directives(head: bytes, tail: Callable[[], bytes], blocks: Callable[[], Iterable[bytes]]) -> Table:
    """IIS writes a new #Fields line whenever it starts, and its columns may differ from then on."""
    headers = _FIELDS.compiled.findall(head)
    if not headers:
        return (), None
    if not (ending := tail()):  # an archive, whose end tells nothing until all before it is read
        headers = list(_all_headers(islice(blocks(), MOST_BLOCKS))) or headers
    elif not head.endswith(ending):
        known, later = _w3c_rows(headers), _FIELDS.compiled.findall(ending)
        first = next((decoded(line) for line in ending.split(b"\n") if line[:1].isdigit()), None)
        if not first or any(row.match(first) for row in known):
            headers += later
        else:  # the change came between the head and the tail
            headers = list(_all_headers(blocks())) or headers + later
    return _w3c_rows(headers), _DIRECTIVE


def _all_headers(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for block, following in pairwise(chain(blocks, [b""])):
        for found in _FIELDS.compiled.finditer(block + following[:1024] if b"#" in block else b""):
            if found.start() < len(block):
                yield found[1], found[2] or b""


def _w3c_rows(headers: list[tuple[bytes, bytes]]) -> tuple[Row, ...]:
    """Each header is for the lines from its first row's time on. Failing that, any that fits will do."""
    changes = [each for nth, each in enumerate(headers) if not nth or each[0] != headers[nth - 1][0]]
    changes = changes[:1] + changes[1:][-_MOST_HEADERS:]
    dated = [(names, since) for names, since in reversed(changes[1:]) if since]
    undated = dict.fromkeys((names, b"") for names, _ in changes)
    return tuple(row for each in (*dated, *undated) for row in _w3c_row(*each))


@lru_cache(maxsize=64)
def _w3c_row(header: bytes, since: bytes) -> tuple[Row, ...]:
    if b"," in header:  # Exchange
        commas = tuple(_cells(header, ",")[:_MOST_COLUMNS])
        return _csv_rows(commas, ",", tuple(_roles(commas, []).items()))
    names = decoded(header).split()[:_MOST_COLUMNS]
    roles = _roles(names, [])
    rows = []
    for gap, cell in ((" ", r'(?>"[^"]*+"(?= |$)|\S++)'), ("\t", r"[^\t]*+")):
        cells = (f"({_W3C_VALUES.get(name, cell)})" for name in names)
        rows.append(Row("w3c", gap.join(cells) + r"\s*+$", gap, names, roles, decoded(since)))
    return tuple(rows)
