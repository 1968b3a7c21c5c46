"""The table of what credentials look like."""

from notes_diag.trust.masking import fixed, named
from notes_diag.trust.masking.values import COLOUR, Line, Reader, Span, compiled


class Shape:
    """One way in which a credential is written.

    `hints` are lower-case literals, parted by `|`, one of which is in every line that matches.
    `lead` is how a match starts, in syntax that `re` and hyperscan share. `rest` continues it for
    `re` alone, and `ahead` for hyperscan alone, to keep it quiet on innocent lines. The patterns
    see the line in lower case, unless `cased`. Where hyperscan is slow to compile or to run `lead`,
    `sign` gives it something simpler that every match holds.
    """

    __slots__ = ("cased", "hints", "pattern", "read", "sign")

    def __init__(
        self,
        hints: str,
        lead: str,
        read: Reader,
        rest: str = "",
        *,
        ahead: str = "",
        sign: str = "",
        cased: bool = False,
    ) -> None:
        self.hints = tuple(hints.encode().split(b"|"))
        self.pattern = (lead + rest).encode()
        self.sign = (("" if cased else "(?i)") + (sign or lead + ahead)).encode()
        self.read = read
        self.cased = cased

    def spans(self, line: Line) -> list[Span]:
        search = compiled(self.pattern).search
        text = line.text if self.cased else line.lower
        spans: list[Span] = []
        found = search(text)
        while found:
            more, end = self.read(line, found)
            spans += more
            found = search(text, max(end, found.end()))
        return spans


def _prefixed(hints: str, prefix: str, length: int = 20, letters: str = r"[\w-]") -> Shape:
    """A credential that is known by its own first characters, wherever it stands."""
    rest = rf"{letters}{{{length}}}[\w-]*+(?>(?:\.[\w-]{{20,}}+)*)"
    return Shape(hints, f"(?:{prefix})", fixed.whole, rest, ahead=letters + "{4}", cased=True)


def _option(hint: str, command: str, option: str) -> Shape:
    """A short option that takes a password in one command, and anything at all in others."""
    return Shape(
        hint, command + " ", named.value, r"(?:[^\s|;]{1,200}+ ){0,24}?" + option, ahead=".*-", cased=True
    )


_QUOTE = r"""\\{0,15}["']"""
# name=  name:  "name":  ['name'] =>  **name:**  and a name in colour
_ASSIGN = rf"(?:{_QUOTE}\]?|\]|`|\*\*|(?:{COLOUR})+)?[ \t]*(?:=>|:=|:\*\* |[=:])"
# {"name": "NAME", "value":  <add key="NAME" value=  "NAME": {"value":
_VALUE_OF = rf"{_QUOTE}(?:, ?{_QUOTE}| |: ?\{{{_QUOTE})value(?:{_QUOTE})? ?[=:]"
_IS = f"(?:{_VALUE_OF}|{_ASSIGN})"

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)?|pwd|psk|_pw)(?:[-_]?(?:confirm(?:ation)?|hash|[12]))?"
_TOKEN = r"(?:token|secret(?:[-_]?(?:id|string|value))?|credentials?|jwt|(?:phpsess|jsession)id)"
_KEY = (
    r"(?:api|access|secret|private|signing|encryption|master|client|licen[sc]e|app|application|auth|session"
    r"|account|shared|subscription|service|admin|consumer|hmac|ssh)[-_. ]?key(?:[-_]?(?:base|data))?"
)
_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|token|secret|(?:api|access|secret|private)[-_]?key)"
_RUSSIAN = r"(?:(?:п|П)ароль|ПАРОЛЬ|(?:т|Т)окен|ТОКЕН|(?:с|С)екрет|СЕКРЕТ)(?: (?:от|к) [^\s:=\"]+)?"
_IN_QUERY = r"(?:[?&]|&amp;|\\u0026)(?:key|auth|sig|(?:x-[a-z]+-)?signature)="
_FLAG = rf"""(?:--(?:[a-z]+-){{0,3}}|[ "']-){_NAME} """
_LISTED_FLAG = rf"""["']--?(?:[a-z]+-){{0,3}}{_NAME}{_QUOTE},"""
_FLAG_HINTS = "-pass|-pwd|-token|-secret|-api|-access|-private"
_NO_FLAG = r"""(?! *+\\*+["']?-)"""
# DB_PASSWORD_PROD holds a password, and DB_PASSWORD_FILE a path.
_VARIANT = (
    r"(?![A-Z_]{0,30}?(?:FILE|PATH|DIR|UR[IL]|ENDPOINT|NAME|ID|ARN|TYPE|HEADER|TTL|EXPIR|TIME|_AGE|LEN|MIN|MAX"
    r"|LIMIT|COUNT|ENABLED|REQUIRED|POLICY))[A-Z0-9_]{1,30}+="
)
_BARE_KEY = rf"\bkey(?:{_QUOTE})?[=:] ?(?:{_QUOTE})?"
_TAG = rf'<[\w:.-]*{_NAME}(?: [\w:-]+=\\?"[^<>\n"]*")*>'
_URL_ENCODED = rf"{_NAME}(?:%3d|%22%3a(?:%20|\+)?%22)"
# JSON whose quotes are written as nginx, .NET, HTML or CSV write them.
_ODD_QUOTE = r'(?:\\{1,4}(?:x22|u0022)|&quot;|""|\\"\\")'
_ODD_MEMBER = rf"(?:{_NAME}|authorization|cookie){_ODD_QUOTE}:"
_ODD_VALUE = rf' ?{_ODD_QUOTE}((?>(?:(?!{_ODD_QUOTE}(?:[,}} ]|$))(?:\\.|[^"\\]))+))'
_ODD_SIGN = r'(?:pass|word|wd|phrase|token|secret|key|zation|cookie)(?:\\+[xu]|&q|""|\\"\\")'
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/"

SHAPES = (
    # Known by the name before them.
    Shape("pass|pw|psk", _PASSWORD + _IS, named.password),
    Shape("ken|cret|cred|jwt|psess|jsess", _TOKEN + _IS, named.value),
    Shape("key", _KEY + _IS, named.value),
    Shape("key", "_KEY" + _IS, named.value, cased=True),
    Shape(
        "word_|cret_|ken_|key_",
        "(?:PASSWORD|SECRET|TOKEN|API_KEY)_",
        named.value,
        _VARIANT,
        ahead=r"\w+=",
        cased=True,
    ),
    Shape("key", _BARE_KEY, fixed.random_key, ahead="[a-z0-9]*[A-Z]", cased=True),
    Shape("оль|ОЛЬ|кен|КЕН|крет|КРЕТ", _RUSSIAN + _ASSIGN, named.value),
    Shape("zation", "authorization" + _IS, named.authorization),
    Shape('uth=|uth |uth:|uth"|uth\\', r'(?:_auth ?=|"auth\\*":|x-auth:)', named.authorization),
    Shape("kie", "cookies?" + _IS, named.cookies),
    Shape("key=|uth=|gnature=|sig=", _IN_QUERY, named.value),
    Shape("code=", r"[?&]code=", fixed.whole, r"([\w%./~-]{20,}+=*+)", ahead=r"[\w%./~-]{8}"),  # OAuth
    # Known by the syntax around them.
    Shape(_FLAG_HINTS, _FLAG, named.value, _NO_FLAG),
    Shape(_FLAG_HINTS, _LISTED_FLAG, named.value, _NO_FLAG),
    Shape("',", rf"\(b?'[\w-]*{_NAME}',", named.value),
    Shape("',", r"\(b?'(?:authorization|cookie)',", named.authorization),
    Shape("</|<\\/|<![", _TAG, fixed.element, sign=rf"{_NAME}(?: [^<>\n]*)?>[^<\n]*<[/\\!]"),
    Shape("%3", _URL_ENCODED, fixed.whole, r'((?>(?:(?!%2[26])[^\s&"\\])+))'),
    Shape('x22:|0022:|quot;:|"":|"\\":', _ODD_MEMBER, fixed.whole, _ODD_VALUE, sign=_ODD_SIGN),
    Shape("@", r"https://", fixed.whole, r"([a-z0-9]{32,}+)@", sign="[a-z0-9]{32}@"),
    Shape("oracle", r"jdbc:oracle:\w+:\w+/", fixed.whole, r"([^\s@]{1,128}+)@"),
    Shape("@", r':(?://|\\+/\\+/)[^\s:/"]*:', fixed.url_password, ahead=r'[^\s"]+@'),
    Shape("@", r':[^\s:"]+@(?:tcp|unix)\(', fixed.dsn_password),
    Shape("bear", r"bearer(?: |%20)", fixed.bearer, ahead=r"[\w.~+/=%\\-]{8}"),
    Shape("word '|word \"|word \\", "password ", named.value, f"(?={_QUOTE})", ahead=_QUOTE),
    Shape("word is", "password is ", named.value, r"""(?=\\?["'`]|[^\s\d"]{0,32}+\d)"""),
    Shape("word is", r"password is generated for [\w@]+: ", fixed.whole, r'((?>(?:[^\s"\\]|\\[^nr])+))'),
    Shape("fied ", r"identified (?:with \w+ )?by ", named.value, r"""(?=\\?["'])""", ahead=r"""\\?["']"""),
    _option("mysql", "mysql(?:dump|admin)?", r"-p(?=[^\s\"])"),
    _option("shpass", "sshpass", "-p"),
    _option("-cli", "redis-cli", "-a "),
    _option("ker login", "docker login", "-p "),
    Shape("url ", "curl ", fixed.curl_password, ahead=".*-u"),
    # Known by their own first characters.
    Shape("yj", r"eyJ[\w-]{8}", fixed.jwt, cased=True),
    Shape("kia|asia", "A[KS]IA[A-Z0-9]{4}", fixed.whole, r"[A-Z0-9]{12}\b", cased=True),
    Shape("k-", r"(?:\b|\\[nrt]|_)sk-", fixed.openai_key, ahead="[A-Za-z0-9]{3}", cased=True),
    Shape("hooks", _WEBHOOK, fixed.whole, r"(?:\w++/){1,2}([\w-]{16,}+)"),
    Shape("/bot", r"/bot\d+:", fixed.whole, r"([\w-]{30,}+)"),
    _prefixed("ghp_|gho_|ghu_|ghs_|ghr_|b_pat_", "gh[pousr]_|github_pat_"),
    _prefixed("glpat-|glrt-|glsa_|hvs.|kr_pat_", r"glpat-|glrt-|glsa_|hvs\.|dckr_pat_"),
    _prefixed("xox|xapp-", "xox[abeprs]-|xapp-", 10),
    _prefixed("k_live_|k_test_|whsec_", r"[sr]k_live_|[sr]k_test_|whsec_", 10, "[A-Za-z0-9]"),
    _prefixed("iza|ya29.|gocspx-|sg.", r"AIza|ya29\.|GOCSPX-|SG\."),
    _prefixed("npm_|hf_|shpat_|p_v1_", "npm_|hf_|shpat_|dop_v1_", 30, "[A-Za-z0-9]"),
    _prefixed("pypi-|key", "pypi-AgE|AGE-SECRET-KEY-1"),
)
