"""Put `<*>` for the parts of a message that can be told, from that message alone, to vary."""

import re
from functools import lru_cache

from notes_diag.records.formats.keys import PATH_KEYS
from notes_diag.records.formats.routes import route_of
from notes_diag.records.patterns.shape import EXIT
from notes_diag.records.patterns.words import MONTH, NAMING_WORDS, TELLING_NAME, WEEKDAY

VARIABLE = "<*>"
NAME = "<name>"  # what `merge` puts for a word that varies
CAUSE = " :: "  # before the class of a record's root exception

# Until the end a variable is written `0`, as in a shape, so a status's digits go about in disguise.
_DISGUISE = {ord("0") + digit: 0xD800 + digit for digit in range(10)}
_REVEAL = {hidden: digit for digit, hidden in _DISGUISE.items()}
# In prose (`status: 404`) only a server's failure is set apart.
_STATUS = re.compile(
    r"((?:[Ss]tatus(?:_?[Cc]ode)?|\b(?:http_|response_)?code)(?:(?:=|\\?\": ?)\"?|: (?=5))|HTTP/[0.]++\" )"
    r"([1-5][0-9][0-9])\b"
)
_EXIT = re.compile(EXIT)
_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE)"
_TARGET = re.compile(
    rf"(?:\b{_METHOD} |(?<![\w.-])(?:route|{'|'.join(map(re.escape, PATH_KEYS))})=)"
    r"""(["']?)(/[^\s"']*+)(?:\1|(?= ))"""
)
_IS_REQUEST = re.compile(f"{_METHOD} /")
_ROUTE = "\ud80a"  # holds the route's place meanwhile
_QUOTED_VALUE = re.compile(r"""(?<![\w.-])([\w.-]++)=("(?>(?:[^"\\]|\\.)*)"|'[^']*+')""")
_FIELD = re.compile(r"(?<![\w.-])([\w.-]++)=[^\s,;&=)\]}\"']++(?!=)")
_ID_NAME = re.compile(r"(?:[_.-]id|[a-z]I[Dd]|path|url|uri)$")
# Letters of the scripts that put spaces between words; in the others a number stands alone.
_ATOM = re.compile(
    r"<name>|<\*>|(?<![A-Za-z])[a-z]{2,12}://[^\s\"'<>)\],]*+"
    r"|(?<![A-Za-z])[A-Za-z]:\\[^\s\"',;)\]]*+"
    r"|/[^\s\"'?]{0,200}+\?[^\s\"']++"
    r"|(?>(?:[A-Za-z0-9_\u00c0-\u052f$@/\\+%~*-]++|\.\.?/|(?<!\.)\.(?!\.))+)"
)
_DOMAINS = (
    "com|org|net|edu|gov|io|dev|cloud|local|localdomain|internal|lan|svc|example|info|biz|arpa"
    "|cn|de|fr|jp|ru|uk"
)
_VARIES = re.compile(
    r".*?(?:\d|\*\*\*|://|:\\)|<|[~.]{0,2}/.|[^/]*+/[^/]*+/|[^@]++@.+\.|(?:[a-f]{7,}|[A-F]{8,})$"
    rf"|(?:[\w-]++\.)+(?:{_DOMAINS})$|(?:[a-z-]++\.){{2,}}(?!id|ms|on|to|up)[a-z]{{2}}$"
    r"|(?:com|org|net)(?:\.[a-z_]++){2,}(?:$|/)"
)
# A host before its port, and the MAC and IPv6 addresses of which some groups hold no digit.
_ADDRESS = re.compile(
    r"(?<![\w.-])(?:localhost|[a-z-]++(?>(?:\.[a-z-]++)+))(?=:0)|\[[0a-f:]++\](?=:0)"
    r"|(?<!\w)(?:(?:0|[A-Fa-f]{1,4})::?){3,20}(?:0|[A-Fa-f]{1,4})(?!\w)"
)
_CLASS = re.compile(r"(?>(?:[a-z0]++\.)+)[A-Z][A-Za-z$]++$")
_UNIT = r"(?:[KMGT]i?B|kB|B|[mnuµ]?s|secs?|min)"
_DATE = re.compile(rf"\b(?:(?:{WEEKDAY}),? )?(?:0 )?(?:{MONTH}) 0(?>(?:[ :,]0)*)(?: [A-Z]{{3,4}}(?= 0))?")
_NEXT = rf"(?:[ :,;#|=_-]{{0,3}}+0(?: {_UNIT}\b(?!=))?)"
_RUN = re.compile(rf"0(?: {_UNIT}\b(?!=))?(?>(?:{_NEXT}| ?\({_NEXT}*\)| ?\[{_NEXT}*\])*)")


def with_variables(message: str) -> str:
    route, statuses = "", 0
    if "tatus" in message or "code" in message or "HTTP/" in message:
        message, statuses = _STATUS.subn(_keep, message)
    if "xit" in message or "ignal " in message:
        message = _EXIT.sub(_keep, message)
    # Any other path is a variable, but a request's says which handler ran.
    if "/" in message and (target := _TARGET.search(message)) and (statuses or _IS_REQUEST.match(message)):
        route = (route_of(target[2]) or VARIABLE).translate(_REVEAL)
        message = message[: target.start(1)] + _ROUTE + message[target.end() :]
    if "=" in message and ('="' in message or "='" in message):
        message = _QUOTED_VALUE.sub(_quoted_value, message)
    text = " ".join([_word(word) if len(word) > 80 else _known_word(word) for word in message.split()])
    text = _RUN.sub("0", _DATE.sub("0", text))
    text = text.replace("0", VARIABLE)
    return text if text.isascii() else text.translate(_REVEAL).replace(_ROUTE, route)


def _keep(found: re.Match[str]) -> str:
    """All of a match, with the number that ends it in disguise."""
    number = found[found.lastindex or 0]
    return found[0].removesuffix(number) + number.translate(_DISGUISE)


def _quoted_value(found: re.Match[str]) -> str:
    return found[0] if TELLING_NAME.search(found[1]) or _ROUTE in found[2] else found[1] + "=0"


def _word(word: str) -> str:
    if "=" in word:
        word = _FIELD.sub(_field, word)
    if ":" in word:
        word = _ADDRESS.sub("0", word)
    return _ATOM.sub(_atom, word)


_known_word = lru_cache(maxsize=20_000)(_word)


def _field(found: re.Match[str]) -> str:
    name = found[1]
    is_id = name.lower() in NAMING_WORDS or _ID_NAME.search(name)
    return name + "=0" if is_id and _ROUTE not in found[0] else found[0]


def _atom(found: re.Match[str]) -> str:
    atom = found[0].rstrip(".")
    if not _VARIES.match(atom) or _CLASS.match(atom):
        return found[0]
    return "0" + found[0][len(atom) :]
