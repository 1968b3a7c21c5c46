"""Take the header off a shape, where a stamp reads `0 0:0:0,0`.

A logger's name that is left on does no harm, as it is the same each time a statement runs. A word
of the message that is taken off can join two meanings. So only what is plainly header goes.
"""

from notes_diag.logs.formats.levels import level_of
from notes_diag.logs.formats.patterns import Pattern
from notes_diag.logs.patterns.words import MONTH, WEEKDAY, tells_outcome

_REACH = 400
_BRACKETS = r"\[(?:[^][]|\[[^][]*+\])*+\]"
_ID = r'[^\s|="0]*+0[^\s|="]*+'
_TIME = r"0:0:0(?:[.,+:]0)*+"
_TAG = r"[^\s:\[]++(?:(?: [\w.-]++){1,3}(?=\[0))?(?:\[0\](?: \([^()]*+\))?)?:(?: ++|$)"

_SYSLOG = Pattern(
    rf"(?:(?:(?:{_ID}|[A-Z-]++) ){{0,3}}(?:[\w#.-]++ )??)??(?:<0>)?(?:{MONTH}) ++0 (?:0 )?{_TIME} ++"
    rf"(?:(?P<host>[^\s\[]++)(?<!:) ++(?:[a-z0]++\.[a-z]++ (?=\S+: ))?)?(?:{_TAG})?"
    rf"|{_TIME} (?P<peer>[\w.-]++) (?=[^\s:\[]++\[0\]: |[a-z-]++: ){_TAG}"
    rf"|<0>0 {_TIME}(?: \S++){{4}} (?:-|(?:{_BRACKETS})++) ?"
    rf"|{_TIME} std(?:out|err) [FP] "
)
_STAMP = Pattern(rf"0[:./ ,]0|(?:{WEEKDAY}),? (?:{MONTH}|0)|(?:{MONTH}) ++0|\[ *+0\.0\]")
_TOKEN = Pattern(
    rf"(?P<token>{_BRACKETS}|\([^()]*+\)(?=[\s:])|[^\s|]++)(?P<gap>(?:[\s|]|(?<=\])[:,]|[-:]++(?=\s))*+)"
)
_STAMP_PART = Pattern(rf"(?:{MONTH}|{WEEKDAY}|[AP]M|UTC|GMT|MSK|[A-Z]{{1,2}}[SDE]T|[-*#.]),?$")
_LOGGER = Pattern(
    r"[A-Za-z_][\w$-]*+(?:(?:\.|::|/)[\w$<>-]++)++(?<!Error)(?<!Exception)(?::[\w<>]++){0,2}[]:]?$"
)
_LEVEL = Pattern(r"(?:[\[<(] *+)?(?:\w++[:.](?=[A-Za-z]))??([A-Za-z]++) *+[]>):,]*+$")
_HEADER_FIELD = Pattern(r'(?:time|ts|timestamp|level|lvl)=(?:"[^"]*+"|[^"]*+)$')
_MOST_TOKENS = 16


def without_header(shape: bytes) -> bytes:
    """Syslog and container runtimes wrap lines that may have a header of their own."""
    wrapper = _SYSLOG.match(shape, 0, _REACH)
    if wrapper and not _is_level(wrapper["host"] or wrapper["peer"] or b""):
        shape = shape[wrapper.end() :] or shape
    return shape[_header_end(shape) :].strip() or shape


def _header_end(shape: bytes) -> int:
    """Walk over stamps, ids, brackets, a level and a logger, up to the first word of prose."""
    at = cut = 0
    stamped = levelled = named = parted = False
    spare_words = 2  # such as a host or a thread, which count as header only if a level follows
    for _ in range(_MOST_TOKENS):
        found = _TOKEN.match(shape, at, _REACH)
        if not found or found.end() >= min(len(shape), _REACH) or found[0].startswith((b'{"', b'"')):
            break
        token, gap, end = found["token"], found["gap"], found.end()
        is_apart = bool(gap.strip())
        if not levelled and _is_level(token, at == 0 or spare_words < 2, stamped):
            levelled, spare_words, cut = True, 2, end
        elif not stamped and (_STAMP.match(shape, at) or _STAMP.match(shape, at + token.startswith(b"["))):
            stamped, cut = True, end if spare_words == 2 or b"|" in shape[:at] else cut
        elif token[0] in b"[(":
            if tells_outcome(token[1:-1].strip().decode("latin-1")) or shape.startswith(b"]:0", end - 2):
                break
            cut = end if spare_words == 2 and (stamped or levelled) else cut
        elif b"=" in token:
            if not _HEADER_FIELD.match(token):
                break
            cut = end if at == cut else cut
        elif not named and (stamped or levelled) and spare_words == 2 and _LOGGER.match(token):
            named, cut = True, end if levelled or is_apart or token[-1] in b"]:" else cut
            if token.endswith(b":") and not shape.startswith(b"[", end):
                break
        elif b"0" in token or _STAMP_PART.match(token):
            if spare_words == 2 and (stamped or levelled) and (is_apart or not (levelled or named or parted)):
                cut = end
        elif stamped and b"|" in gap and shape[:at].rstrip().endswith(b"|"):
            cut = end
        elif levelled or not spare_words or tells_outcome(token.decode("latin-1")):
            break
        elif is_apart or token.isupper() or b"@" in token or not token.rstrip(b":").isalpha():
            spare_words = 1
        else:
            spare_words = 0
        at, parted = end, parted or is_apart
    return cut


def _is_level(token: bytes, strict: bool = True, stamped: bool = False) -> bool:
    """Where prose could stand, only capitals or brackets make `error` a level."""
    found = _LEVEL.match(token)
    if not found:
        return False
    word = found[1].decode()
    if len(word) == 1:
        return stamped and not strict and word in "VDIWEF"
    return (bool(level_of(word)) or word == "LOG") and (not strict or word.isupper() or token[0] in b"[<")
