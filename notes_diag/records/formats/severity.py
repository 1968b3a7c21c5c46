"""The rest of a header: the level and the names that follow an opening, up to where the message starts."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from notes_diag.records.formats.levels import DEBUG, INFO, LETTERS, POSTGRESQL_LEVELS, WARNING, level_of
from notes_diag.records.formats.memory import remembered
from notes_diag.records.formats.opening import NAMES, NOTHING, REDIS, RFC5424, SYSLOG, stamp_at
from notes_diag.records.formats.patterns import HEAD, Pattern
from notes_diag.records.formats.syslog import TAGGED, find_tag
from notes_diag.records.formats.tokens import GAP, LABEL, PROSE, WORD, read_token

_REDIS = {b" . ": DEBUG, b" - ": DEBUG, b" * ": INFO, b" # ": WARNING}
# logcat's letter follows the process ids; MongoDB's, the stamp.
_LETTER = Pattern(r"(?: +0+){2,3} ([VDIWEFA]) | ([VDIWEFA])/| ([DIWEF]) {1,2}[A-Z]")
_HOST = Pattern(r" [^\s\[]*+")
_OWN_HEADER = Pattern(r"[\[(<0]|\w+\.[\w.$]+[ :]|\w+=")
_LOGGER = Pattern(
    r"[A-Za-z_][\w$-]*+(?>(?:(?:\.|::|/)[\w$<>-]++)+)(?<!Error)(?<!Exception)(?::[\w<>]++){0,2}(?=[]:\s|;,])"
)
_POSTGRESQL_PREFIX = Pattern(rf".*?(?<![A-Za-z])(?:{POSTGRESQL_LEVELS}):  ")
_MOST_TOKENS = 12
_LATE_WORDS = (
    4  # that look like a message, and may yet stand before the level of a log that has one on each line
)


class Severity(NamedTuple):
    reach: int  # see `memory`
    level: int = 0
    end: int = 0


@cache
def severity_reader(follows: int, level_column: bool) -> Callable[[bytes], Severity]:
    """Reads what follows an opening. With a `level_column`, a plain `error` or a late `ERROR` counts too."""
    return remembered(partial(_severity, follows=follows, level_column=level_column))


def _severity(shape: bytes, follows: int, level_column: bool) -> Severity:
    if follows == REDIS and shape[:3] in _REDIS:
        return Severity(3, _REDIS[shape[:3]], 3)
    if letter := _LETTER.match(shape):
        group = letter.lastindex or 0
        return Severity(letter.end(), LETTERS[letter[group][0]], letter.end(group))
    at, reach = 0, 3
    words, begun = 1, False
    if follows == SYSLOG and (host := _HOST.match(shape)) and not host[0].isupper():
        at, reach = host.end(), host.end() + 1
    if follows == RFC5424:
        reach, _, at = find_tag(shape, 0, follows)
        begun = at > 0
    spare = _LATE_WORDS if level_column else 0
    for _ in range(_MOST_TOKENS):
        gap = GAP.match(shape, at)
        assert gap
        if at and b": " in gap[0]:  # the message has begun, and only its own header may hold a level
            begun = True
        at = gap.end()
        token = read_token(shape, at)
        reach = max(reach, token.reach)
        word = (
            shape[at : token.end].decode("latin-1")
            if level_column and spare == _LATE_WORDS and not begun
            else ""
        )
        if level := token.level or level_of(word):
            return Severity(reach, level, token.end)
        stamp = stamp_at(shape, at)
        reach = max(reach, stamp.reach)
        if stamp.form:
            at, words, begun = stamp.end, 1, False
            if stamp.level:
                return Severity(reach, stamp.level, at)
            continue
        words -= token.kind == WORD
        # Pairs belong to the message, but for PostgreSQL's user=ann,db=shop.
        pair = b"=" in shape[at : token.end] and shape[at] not in b"[{"
        listed = gap[0] == b"," or shape.startswith((b",", b"["), token.end)
        if (
            token.kind == PROSE
            or words < 0
            or (pair and not listed)
            or (begun and not _OWN_HEADER.match(shape, at, token.end + 1))
        ):
            if not spare or token.end == at:
                break
            spare -= 1
        at = token.end
    return Severity(reach)


def message_start(rest: bytes, follows: int, level_column: bool, tells: Callable[[str], bool]) -> int:
    """Where the message starts in what follows an opening. `tells` says of a word that it must stay.

    A logger's name that is left on does no harm, as it is the same each time a statement runs. A word
    of the message that is taken off can join two meanings. So only what is plainly header goes.
    """
    shape = rest[:HEAD]
    severity = severity_reader(follows, level_column)(shape) if follows != NAMES else Severity(0)
    if not severity.level and b":  " in shape and (prefix := _POSTGRESQL_PREFIX.match(shape)):
        return prefix.end()
    if follows == NOTHING and b"0:0" not in shape[: severity.end]:
        return 0  # with no opening to go by, it takes a time and then a level to make a header
    tag = find_tag(shape, 0, follows).end if follows in TAGGED else 0
    return _past_names(shape, max(tag, severity.end), follows == NAMES or severity.level > 0, tells)


def _past_names(shape: bytes, at: int, levelled: bool, tells: Callable[[str], bool]) -> int:
    """Walks over brackets, ids, columns and one logger's name."""
    gap = GAP.match(shape, at)
    assert gap
    start = at = gap.end()
    named = parted = False
    for _ in range(_MOST_TOKENS):
        logger = None if named else _LOGGER.match(shape, at)
        token = read_token(shape, at)
        end = logger.end() if logger else token.end
        text, before, gap = shape[at:end], gap[0], GAP.match(shape, end)
        assert gap
        if not text or gap.end() >= len(shape) or (b"=" in text and text[0] != ord("[")):
            break
        is_apart = bool(gap[0].strip()) and gap[0] not in (b":", b",")
        if text[0] in b"[(<":
            if tells(text[1:-1].strip().decode("latin-1")) or shape.startswith(b":0", end):
                break
            goes = True
        elif logger:
            goes, named = levelled or is_apart, True
        elif b"0" in text:
            goes = is_apart or not (levelled or named or parted)
        elif (b"|" in before and b"|" in gap[0]) or (token.kind == LABEL and before == gap[0] == b":"):
            goes = True
        else:
            break
        at, parted = gap.end(), parted or is_apart
        start = at if goes else start
        if logger and gap[0].startswith(b":") and not shape.startswith(b"[", at):
            break
    return start
