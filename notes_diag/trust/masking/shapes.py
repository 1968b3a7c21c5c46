"""The table of what credentials look like."""

from notes_diag.trust.masking.readers import (
    Reader,
    authorization,
    bearer,
    cookies,
    dsn_password,
    element,
    jwt,
    named,
    random_key,
    url_password,
    whole,
)
from notes_diag.trust.masking.values import Line, Span, compiled


class Shape:
    """One way in which a credential is written.

    `hints` are lower-case literals, one of which is in every match; those that start with a rare
    letter are the cheapest. `lead` is the start of a match, in syntax that `re` and hyperscan share,
    and `rest` continues it for `re` alone. Both see the line in lower case, unless `cased`.
    """

    __slots__ = ("cased", "hints", "lead", "pattern", "read")

    def __init__(self, hints: str, lead: str, read: Reader, rest: str = "", *, cased: bool = False) -> None:
        self.hints = hints.encode().split()
        self.lead = lead.encode()
        self.pattern = (lead + rest).encode()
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


def _token(hints: str, lead: str, rest: str = r"[\w-]*+") -> Shape:
    """A credential that is known by its own first characters, wherever it stands."""
    return Shape(hints, lead, whole, rest, cased=True)


_QUOTE = r"""\\{0,7}["']"""
_COLOUR = r"\x1b\[[0-9;]{0,12}m"
# name=  name:  "name":  ['name'] =>  **name:**  and a name in colour
_ASSIGN = rf"(?:{_QUOTE}\]?|\]|`|\*\*|(?:{_COLOUR})+)?[ \t]*(?:=>|:=|:\*\* |[=:])"
# {"name": "NAME", "value":  <add key="NAME" value=  "NAME": {"value":
_VALUE_OF = rf"{_QUOTE}(?:, ?{_QUOTE}| |: ?\{{{_QUOTE})value(?:{_QUOTE})? ?[=:]"
_IS = f"(?:{_VALUE_OF}|{_ASSIGN})"

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)?|pwd|psk)(?:[-_]?(?:confirm(?:ation)?|hash|[12])|s)?"
_TOKEN = r"(?:token|secret(?:[-_]?(?:id|string|value))?|credentials?|jwt|(?:phpsess|jsession)id)"
_KEY_KINDS = (
    "api|access|secret|private|signing|encryption|master|client|licen[sc]e|app|application|auth|session"
    "|account|shared|subscription|service|admin|consumer|hmac|ssh"
)
_KEY = rf"(?:{_KEY_KINDS})[-_. ]?key(?:[-_]?(?:base|data))?"
_ANY_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|token|secret|(?:api|access|secret|private)[-_]?key)"
_ANY_HINT = "pass pwd ken cret key"
_RUSSIAN = "(?:(?:п|П)ароль|ПАРОЛЬ|(?:т|Т)окен|ТОКЕН|(?:с|С)екрет|СЕКРЕТ)"
_ARGUMENTS = r"(?: [^\s|;]{1,200}+){0,12}?"

SHAPES = (
    # Known by the name before them.
    Shape("pass pwd psk", _PASSWORD + _IS, named),
    Shape("ken cret cred jwt psess jsess", _TOKEN + _IS, named),
    Shape("key", _KEY + _IS, named),
    Shape("key", "[A-Z]_KEY" + _IS, named, cased=True),
    Shape(
        "key", rf"\bkey(?:{_QUOTE})?[=:] ?(?:{_QUOTE})?[a-z0-9]*[A-Z][A-Za-z0-9]{{8}}", random_key, cased=True
    ),
    Shape("оль ОЛЬ кен КЕН крет КРЕТ", _RUSSIAN + r"(?: (?:от|к) [^\s:=]+)?" + _ASSIGN, named),
    Shape("zation", "authorization" + _IS, authorization),
    Shape("uth", r'(?:_auth ?=|"auth\\{0,7}":|x-auth:)', authorization),
    Shape("kie", "cookies?" + _IS, cookies),
    Shape("key uth gnature= sig=", r"(?:[?&]|&amp;|\\u0026)(?:key|auth|sig|(?:x-[a-z]+-)?signature)=", named),
    # Known by the syntax around them.
    Shape(
        _ANY_HINT,
        rf"""(?:--(?:[a-z]+-){{0,3}}|[ "']-){_ANY_NAME}(?: |{_QUOTE},)""",
        named,
        r"(?! *+\\*+[\"']?-)",
    ),
    Shape(_ANY_HINT, rf"\(b?'[\w-]*{_ANY_NAME}',", named),
    Shape("zation kie", r"\(b?'(?:authorization|cookie)',", authorization),
    Shape(_ANY_HINT, rf"<[\w:.-]*{_ANY_NAME}(?: [^<>\n\"]*(?:\"[^<>\n\"]*\"[^<>\n\"]*)*)?>", element),
    Shape(_ANY_HINT, rf"{_ANY_NAME}(?:%3d|%22%3a(?:%20|\+)?%22)", whole, r"((?:(?!%2[26])[^\s&\"\\])++)"),
    Shape("@", r"(?:://|:\\/\\/)[^\s:/@\"]*:[^\s\"@]+@", url_password),
    Shape("@", r":[^\s:\"]+@(?:tcp|unix)\(", dsn_password),
    Shape("bear", r"bearer(?: |%20)[\w.~+/-]{8}", bearer),
    Shape("pass", r"password(?: is)? ", named, r"(?=\\?'|(?<=is )(?:\\?\"|`|[^\s\d\"]{0,32}\d))"),
    Shape("fied", r"identified (?:with \w+ )?by ", named, r"(?=\\?[\"'])"),
    Shape(
        "mysql",
        r"mysql(?:dump|admin)? -",
        named,
        rf"(?:[^\s|;]{{1,200}}+{_ARGUMENTS} -)??p(?=\S)",
        cased=True,
    ),
    Shape("pass", r"sshpass -p", named),
    Shape("-cli", r"redis-cli ", named, rf"(?:[^\s|;]{{1,200}}+ ){{0,12}}?-a "),
    Shape("ker", r"docker login ", named, rf"(?:[^\s|;]{{1,200}}+ ){{0,12}}?-p "),
    Shape(
        "url",
        r"curl ",
        named,
        rf"(?:[^\s|;]{{1,200}}+ ){{0,24}}?(?:-u ?|--user[ =])['\"]?[^\s:\"]{{0,200}}+:",
    ),
    # Known by their own first characters.
    Shape("yj", r"eyJ[\w-]{8}", jwt, cased=True),
    _token("kia asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}", r"\b"),
    _token("ghp_ gho_ ghu_ ghs_ ghr_ b_pat_", r"(?:gh[pousr]|github_pat)_\w{20}"),
    _token("glpat- glrt-", r"gl(?:pat|rt)-[\w-]{20}"),
    _token("xox xapp-", r"(?:xox[abeprs]|xapp)-[\w-]{10}"),
    _token("k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_\w{10}"),
    _token("k-", r"sk-(?:ant-|proj-|svcacct-|[A-Za-z0-9]{8})", r"(?<![A-Za-z]sk-.{8})[\w-]{12,}+"),
    _token("iza ya29. gocspx-", r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24}"),
    _token("npm_ hf_ pypi- shpat_ _v1_", r"(?:npm_|hf_|pypi-AgE|shpat_|dop_v1_)[A-Za-z0-9]{30}"),
    _token("hvs. glsa_ kr_pat_", r"(?:hvs\.|glsa_|dckr_pat_)[\w-]{24}"),
    _token("sg.", r"SG\.[\w-]{20}", r"[\w-]{0,8}+\.[\w-]{20,}+"),
    _token("key", r"AGE-SECRET-KEY-1\w{20}"),
    _token(
        "hooks", r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/", r"(?:\w++/){1,2}([\w-]{16,}+)"
    ),
    _token("/bot", r"/bot\d+:", r"([\w-]{30,}+)"),
)
