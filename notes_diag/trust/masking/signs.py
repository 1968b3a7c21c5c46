"""What hyperscan looks for in place of `named.PATTERN`, which finds every name and judges it in Python.

A sign may also be found where there is nothing to mask. That costs only time, but on an ordinary
line it would cost it on every one.
"""

from notes_diag.trust.masking import escapes
from notes_diag.trust.masking.looks import GENERATED, Look
from notes_diag.trust.masking.named import NUMBERED, SETTER, SETTINGS, VERB_SIGN
from notes_diag.trust.masking.names import KINDS, PASSWORD, SPELLED_SIGN, STEMS


def _followed(look: Look) -> str:
    return rf"""[ \t\\"'`\[]*(?:b')?(?-i:{look.sign or look.start})"""


_ASSIGNED = r"""[\[0\]"'\\`* \t]*[=:]"""
_SPACED = rf"[ \t]{VERB_SIGN}"
# Every name in every syntax would take long to compile, so the rarer syntaxes go by a name's stem.
_OPEN, _CLOSED = (
    "|".join(stem.rstrip("$") for stem in STEMS.split("|") if stem.endswith("$") is closed)
    for closed in (False, True)
)
_REST, _NO_LETTER = r"[\w.\[\x80-\xff-]*", r"[\d_.\[\x80-\xff-]"
_ANY_NAME = rf"(?:(?:{_OPEN}){_REST}|(?:{_CLOSED})(?:{_NO_LETTER}{_REST})?)(?: (?:id|is|n\w+|hash))?"
# Hexadecimal ids are full of these two stems, and following up each would take a third of the scan.
_OUTSIDE_IDS = _ANY_NAME.replace("|2fa|", r"|(?:^|[^\da-f]|[xu0]2[27])2fa|").replace(
    "|cc|", r"|(?:^|[^\da-f]|[xu0]2[27])cc|"
)
_AFTER_ANY_NAME = (
    r"""[\\"' ,:{\r\n\t]+(?:type.*|parameter)?(?:value|number)[\\"' ]*[=:u]""",  # a pair
    r"""\\*["'][, ][ b\\]*["'][^"'\n]*(?:["'][^:]|\n|["']?$)""",  # a list
    rf"""[]\\"' =:,|>\[-]*(?:{escapes.COMMON}|[%\x1b>]|<[/\\]|#033|\*\* |\xd0[\xbe\xba][ \xd1])""",
    r"""\\*"\\*":|["'], args""",  # JSON in a CSV file, and a Redis client's error
    r"""[\\"]*;s:\d|, ?(?:<<|\\+u003|&lt|\\*"[^"\n]+"\})""",  # PHP's serialize, and Erlang's tuple
    # The value is on a later line.
    r"""["' \t]*(?:[=:,\\>]|is)[ \t\[{\r]*(?:[|>\\].?.?.?)?\n|["' \t\r]*\n[ \t]*-""",
)
# These end where the value begins, so the finder can pass over one that is only a state, such as `null`.
BEFORE_VALUE = (
    *(kind.sign + _ASSIGNED for kind in KINDS if not kind.value),
    f"(?:{SPELLED_SIGN}){_ASSIGNED}",
)
# One of these is in every line where a name has a value to mask.
NAMED_SIGNS = (
    *BEFORE_VALUE,
    *(kind.sign + _ASSIGNED + "[=>]?" + _followed(kind.value) for kind in KINDS if kind.value),
    *(kind.sign + _SPACED + _followed(kind.in_prose) for kind in KINDS if kind.in_prose),
    *(f"{kind.sign} {NUMBERED}" for kind in KINDS if kind.in_prose is GENERATED),
    r"\n[ |+:]*--+:? ?[|+]|\\n[ |+:]*--",  # the rule under a table's headings
    rf"form-data; name=.*{_ANY_NAME}",
    rf"{SETTER}\S*{_ANY_NAME} ",
    rf"{PASSWORD.sign}{_SPACED}\\*[\"'`&]",
    rf"(?:{SETTINGS})[ \t]",
    rf"(?:^|\W)-[\w.-]*{_ANY_NAME}[ \t,]",
    # As one pattern, since a part with no word of its own would be looked for at every quote.
    _OUTSIDE_IDS + "(?:" + "|".join(_AFTER_ANY_NAME) + ")",
    r"(?:pass|token|secret|key)\w* [\w:-]+(?:=|\\+u003d)[\\\"].*(?:>|u003e)",
)
