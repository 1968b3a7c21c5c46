"""The table of names that announce a credential."""

import re
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from notes_diag.trust.masking import looks
from notes_diag.trust.masking.values import compiled

Ending = Literal["password", "secret", "token", "digits", "authorization", "cookies"]


class Kind(NamedTuple):
    """`names` is how such a name ends, in lower case. `_?` parts two words, and `\\b` starts one.

    `ending` says how the end of the value is found. Where a name has harmless uses too, `value` is
    what it must be followed by. `in_prose` is the same for a name that has only a space after it.
    """

    names: str
    ending: Ending
    value: looks.Look | None = None
    in_prose: looks.Look | None = None

    @property
    def sign(self) -> str:
        return "(?:" + self.names.replace("_?", r"[-_. \[]?").replace(r"\b", "") + ")"


def _any_case(word: str) -> str:
    """Neither `bytes.lower` nor hyperscan folds Cyrillic."""
    return "|".join((word, word.capitalize(), word.upper()))


_KEYS = (
    r"(?:access|secret|private|signing|encryption|master|client|licen[sc]e|app|application|auth|session"
    r"|account|shared|subscription|service|admin|consumer|customer|hmac|ssh|functions?|webhook|deploy|aes|jwt"
    r"|unseal|recovery)_?key(?:_?(?:base|data))?"
)
_CODES = (
    r"\b[th]?otp(?:_?code)?|\b[m2]fa|code_?verifier"
    r"|(?:[m2]fa|factor|time|verification|verify|confirmation|sms|auth|authorization"
    r"|recovery|backup|reset|login|access|activation)_?code"
)
_PASSWORD_RU, _TOKEN_RU, _SECRET_RU = map(_any_case, ("пароль", "токен", "секрет"))
_CODE_RU, _CARD_RU = _any_case("код подтверждения"), _any_case("карта") + "|" + _any_case("карты")

PASSWORD = Kind(rf"pass(?:word|wd|phrase|code)|pwd|{_PASSWORD_RU}", "password", in_prose=looks.SECRET)
TOKEN = Kind(r"token|api_?key", "token", in_prose=looks.GENERATED)
KINDS = (
    PASSWORD,
    Kind(r"(?:pass(?:word|wd)?|pwd)_?(?:confirm(?:ation)?|hash|digest|[12])", "password"),
    Kind(r"pass|psk|\bpw|(?:root|bind)pw|(?:master|primary)auth", "password"),
    TOKEN,
    Kind(rf"token_?value|jwt|{_KEYS}|{_TOKEN_RU}", "token", in_prose=looks.GENERATED),
    Kind(r"secret", "secret", in_prose=looks.GENERATED),
    Kind(rf"secret_?(?:id|string|value)|credentials?|{_SECRET_RU}", "secret"),
    Kind(r"authorization|\bx_?auth", "authorization"),
    Kind(r"cookies?", "cookies"),
    Kind(r"sess(?:ion)?_?id|connect_?sid", "token", looks.NOT_A_COUNTER, looks.NO_HANDLE),
    Kind(r"session|\bsid", "token", looks.RANDOM),
    Kind(r"\bauth|\bcreds", "secret", looks.SECRET, looks.GENERATED),
    Kind(rf"{_CODES}|{_CODE_RU}", "digits", looks.CODE, looks.DIGITS),
    Kind(r"\bpin(?:_?(?:code|number))?", "digits", looks.PIN, looks.DIGITS),
    Kind(r"\bcv[vc]2?|security_?code", "digits", looks.CHECK_DIGITS, looks.THREE_DIGITS),
    Kind(
        rf"(?:\bcard|(?:credit|debit|bank)card|\bcc)(?:_?(?:number|num|no))?|\bpan|{_CARD_RU}",
        "digits",
        looks.CARD,
        looks.CARD,
    ),
)

# Every name above holds one of these. With `$`, no letter follows.
STEMS = (
    "pass|pw|psk|token|jwt|key|secret|cred|auth|cookie|sess|sid$|"
    "otp|mfa|2fa$|code|pin$|pinnum|cvv|cvc|card|cc$|ccn|pan$|"
    + "|".join(map(_any_case, ("пароль", "токен", "секрет", "код п", "карт")))
)

# Names that are told by more than their last words, as they are spelled.
_SPELLED = (
    r"_KEY|\b[xX]-[\w-]+-(?i:key)"
    # DB_PASSWORD_PROD holds a password, and DB_PASSWORD_FILE a path.
    r"|(?:PASSWORD|SECRET|TOKEN|API_KEY)_(?![A-Z_]*(?:FILE|PATH|DIR|UR[IL]|ENDPOINT|NAME|ID|ARN|TYPE|HEADER|TTL"
    r"|EXPIR|TIME|_AGE|LEN|MIN|MAX|LIMIT|COUNT|ENABLED|REQUIRED|POLICY|PREFIX|PATTERN|METHOD|MODE|PROVIDER"
    r"|ISSUER|VERSION))[A-Z0-9_]+"
)
SPELLED_SIGN = r"(?-i:_KEY|(?:PASSWORD|SECRET|TOKEN|API_KEY)_\w+)|x-[\w-]+-key"
# Names that end like a credential's and are not one.
_OTHER = (
    r"(?:page|next|continuation|pagination|cancell?ation|sync|resume|idempotency|fencing|max|\bper|\beos|\bbos"
    r"|\bpad|unexpected|window|\bper_[a-z]+|to_(?:first|last))_?token"
    r"|(?:cache|sort|partition|primary|foreign|routing|idempotency|public|object|request|\brow|shard|\block)_key"
    r"|/passwd|nopasswd|(?:by|com|sur|tres)pass|(?:render|first|second|proxy)_?pass|oldpwd|xauth"
    r"|^_+(?:no|ask|skip)_\w+|(?:start|end|run|response|exec)_?time_?code"
)
# Words that say little without the one before them, as in "api key", "page token" and "/etc/passwd".
SECOND_WORDS = (b"token", b"key", b"code", b"passwd")
_LONGEST = 64


class Name(NamedTuple):
    kind: Kind | None
    spelled: bytes


def name_at(text: bytes, stem: int, end: int) -> Name:
    """The whole name that holds the stem at `stem` and stops at `end`."""
    backwards = text[max(end - _LONGEST, 0) : end][::-1]
    start = compiled(rb"[\w.\[\x80-\xff-]*+").match(backwards, end - stem)
    size = start.end() if start else 0
    if text[end - size : end].lower() in SECOND_WORDS:
        before = compiled(rb"/| [A-Za-z2]++").match(backwards, size)
        size = before.end() if before else size
    return classify(text[end - size : end])


@cache
def _last_words(names: str) -> re.Pattern[str]:
    return re.compile("(?:" + names.replace(r"\b", r"(?<![^\W_])").replace(" ", "_") + ")$")


_EVERY_KIND = "|".join(f"({kind.names})" for kind in KINDS)


@lru_cache(maxsize=4096)
def classify(spelled: bytes) -> Name:
    # With its words parted and as one word, for `userPin` and `PassWord`.
    # Only ASCII is folded, as in hyperscan.
    parted = compiled(rb"(?<=[a-z\d])(?=[A-Z])|[-. \[]").sub(b"_", spelled)
    forms = [each.lower().decode(errors="replace") for each in (parted, spelled)]
    found = next(filter(None, map(_last_words(_EVERY_KIND).search, forms)), None)
    if found and found.lastindex:
        kind: Kind | None = KINDS[found.lastindex - 1]
    else:
        kind = TOKEN if compiled(f"(?:{_SPELLED})$".encode()).search(spelled) else None
    return Name(None if kind and any(map(_last_words(_OTHER).search, forms)) else kind, spelled)
