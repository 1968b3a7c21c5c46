"""Lines that begin late: after a progress bar, or after whatever words a log puts before each stamp."""

import re

from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.layouts import find_layout
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.patterns import HEAD, SHAPE, Pattern, decoded, first_line

CR = 13
_DATE = (
    r"\d{1,4}+[-/.]\w++[-/.]\d{1,4}+|\d\d?\.? (?:de )?[^\s\d]++(?: (?:de )?\d{4})?"
    r"|[^\s\d\[(|]++ ++\d\d?+(?!\.? [^\s\d]{3})(?:,? \d{4})?"  # and not a weekday before `14. Mär`
)
_STAMP = rf"\[?(?:{_DATE})(?:[T:]|[^\d:]{{1,12}}+)\d\d?:\d\d(?!\d)"
_AFTER_BAR = Pattern(rf"(?<![\d/.-]){_STAMP}")
_SAMPLED = 20


def redrawn(line: bytes) -> bytes:
    """What a logger wrote after a progress bar's last CR. A line with a header of its own stays whole."""
    if CR not in line or read_opening(line).format:
        return line
    last = line[line.rfind(b"\r") + 1 :]
    if read_opening(last).format:
        return last
    found = _AFTER_BAR.compiled.search(last, 0, 2 * HEAD)  # a bar does not end its own line
    return last[found.start() :] if found and read_opening(last[found.start() :]).form else line


class Prefixed(Layout):
    def caption(self, found: Match) -> bytes:
        """A sentence before the stamp says what happened. Names, columns and a weekday do not."""
        before = found.string[: found.start("message")]
        is_sentence = re.search(r"\w [a-z]+ \[?$", before) and not found["message"].startswith("{")
        return b"" if is_sentence else first_line(found["message"])


PREFIXED = Prefixed("prefixed", rf'(?=\S)[^"]{{0,200}}?(?<![^\s|\])>,;=])(?P<message>(?:{_STAMP}|\{{").*)')


def has_prefixes(head: bytes) -> bool:
    """Whether most lines show a time only after words that no header has. One such line only mentions it."""

    def opens(line: bytes) -> bool:
        opening = read_opening(line)
        return bool(opening.form or opening.format == "json")

    def is_read(line: bytes) -> bool:
        return opens(line) or bool(find_layout(line, read_opening(line).format))

    if is_read(head[: head.find(b"\n")]) or not (b'{"' in head or b"0:00:00" in head[:2048].translate(SHAPE)):
        return False
    lines = [line for line in head.split(b"\n", _SAMPLED)[:_SAMPLED] if line[:1].strip()]
    found = (PREFIXED.match(decoded(line)) for line in lines if not is_read(line))
    late = sum(opens(each["message"].encode()) for each in found if each)
    return late > 1 and 2 * late > len(lines)
