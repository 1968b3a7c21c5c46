"""The table of what credentials look like."""

from collections.abc import Sequence

from notes_diag.trust.masking import arguments, commands, extent, fixed, members, named
from notes_diag.trust.masking.commands import COMMANDS, GAP, OPEN, Command
from notes_diag.trust.masking.looks import SECRET
from notes_diag.trust.masking.names import STEMS
from notes_diag.trust.masking.signs import NAMED_SIGNS
from notes_diag.trust.masking.values import QUOTE, Line, Reader, Span, compiled


class Shape:
    """One way in which a credential is written.

    `hints` are lower-case literals, parted by `|`, one of which is in every line that matches (with
    a last `$`, no letter follows it). `lead` is how a match starts, in syntax that `re` and hyperscan
    share. `rest` continues it for `re` alone, and `ahead` for hyperscan alone, to keep it quiet on
    innocent lines. The patterns see the line in lower case, unless `cased`. Where hyperscan cannot
    take `lead`, or is slow with it, `signs` gives it simpler patterns, one of which every match holds.
    A pattern that `starts_at_hint` is tried only there, which saves a search of the line.
    """

    __slots__ = ("cased", "hints", "pattern", "read", "signs", "starts_at_hint")

    def __init__(
        self,
        hints: str,
        lead: str,
        read: Reader,
        rest: str = "",
        *,
        ahead: str = "",
        signs: Sequence[str] = (),
        cased: bool = False,
        starts_at_hint: bool = False,
    ) -> None:
        self.hints = tuple(hints.encode().split(b"|"))
        self.pattern = (lead + rest).encode()
        self.signs = [("" if cased else "(?i)") + sign for sign in signs or [lead + ahead]]
        self.read = read
        self.cased = cased
        self.starts_at_hint = starts_at_hint

    def spans(self, line: Line, hinted: list[int]) -> list[Span]:
        pattern, text = compiled(self.pattern), line.text if self.cased else line.lower
        spans: list[Span] = []
        hints, at = iter(hinted), 0
        while True:
            if self.starts_at_hint:
                found = next(filter(None, (pattern.match(text, hint) for hint in hints if hint >= at)), None)
            else:
                found = pattern.search(text, at)
            if not found:
                return spans
            end = found.end()
            if not (line.read_apart and line.is_read_apart(*found.span())):
                line.leads += 1
                more, end = self.read(line, found)
                spans += more
            at = max(end, found.start() + 1)


def _prefixed(hints: str, prefix: str, length: int = 20, letters: str = r"[\w-]") -> Shape:
    """A credential that is known by its own first characters, wherever it stands."""
    rest = rf"{letters}{{{length}}}[\w-]*+(?>(?:\.[\w-]{{20,}}+)*)"
    return Shape(hints, f"(?:{prefix})", fixed.whole, rest, ahead=letters + "{4}", cased=True)


def _command(command: Command) -> Shape:
    program = rf"(?:{command.programs.replace(' ', GAP + OPEN)})[\w.-]{{0,20}}+{GAP}{OPEN}"
    # The search stops where the program is named again, so that no byte is passed twice.
    others = rf"""(?:(?!&&|{program})[^|;]){{0,{command.reach}}}?(?<=[ "'])""" if command.reach else ""
    pattern = f"{program}{others}(?:{command.lead})"
    # The commonest letter would be tried at every tenth byte.
    hints = "|".join(program.split()[-1].removeprefix("e") for program in command.programs.lower().split("|"))
    return Shape(hints, pattern, extent.value, signs=commands.SIGNS, cased=True)


_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|token|secret|(?:api|access|secret|private)[-_]?key)"
_IN_QUERY = r"(?:key|auth|sig|signature)"
_BARE_KEY = rf"key(?:{QUOTE})?[=:] ?(?:{QUOTE})?"
# JSON in a CSV file, where every quote is doubled.
_CSV_MEMBER = rf'(?:{_NAME}|authorization|cookie)"":'
_CSV_VALUE = r' ?""((?>(?:(?!""(?:[,} ]|$))(?:\\.|[^"\\]))+))'
# {"value": "...", "name": "NAME"}, as an encoder that does not keep the order writes a pair.
_VALUE_FIRST = (
    rf"""(?= ?{QUOTE}[^"']{{1,400}}+["'], ?{QUOTE}(?:name|key){QUOTE}: ?{QUOTE}[\w.-]*{_NAME}{QUOTE})"""
)
_REDIS_AUTH = rf"auth2?(?:{QUOTE}(?:, args: \[ ?|, ?| )(?=b?{QUOTE})| )"
_REDIS_AUTH_SIGNS = (*NAMED_SIGNS, rf"(?-i:AUTH2? (?:[\w.-]+ )?{SECRET.start})")
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/"
_IMAP_LOGIN = (
    r"""(?<![^\s<>"'])[A-Za-z]{0,4}+\d{1,6}+ (?:LOGIN|login) """
    r"(?!(?i:fail|ok |succe|for |by |from ))[^\s=]++ "
)
_RESETS = (
    r"(?:reset|forgot|set|recover)[_-]?password|password(?:[_-]?|s?\\*/)reset|magic[_-]?link|verify[_-]?email"
)
_OPENS_ACCOUNT = (
    r"token|reset|invit(?:e|ation)s?|unsubscribe"
    r"|(?:users?|accounts?|e?mail|auth|signup|register)\\*[/_-](?:confirm|verif|activat)[a-z]*"
)
_ARGUMENT = r"""((?>(?:[^\s"'\\]|\\[^nr"'])+))"""

SHAPES = (
    # Known by the name before them.
    Shape(STEMS, named.PATTERN, named.read, signs=NAMED_SIGNS, starts_at_hint=True),
    Shape(
        "key",
        rf"\b{_BARE_KEY}",
        fixed.random_key,
        signs=[r"""\bkey[\\"']*[=:][ \\"']*[a-z0-9]*[A-Z][\w+/-]{7}"""],
        cased=True,
    ),
    Shape(
        "key=|uth=|gnature=|sig=",
        rf"[?&](?:x-[a-z]+-)?{_IN_QUERY}=",
        extent.value,
        signs=[rf"(?:[?&;-]|u0026){_IN_QUERY}(?:=|\\+u003d)"],
    ),
    Shape(
        "code=",  # OAuth's
        r"[?&]code=",
        fixed.whole,
        r"([\w%./~-]{20,}+=*+)",
        signs=[r"(?:[?&;]|u0026)code=[\w%./~-]{20}"],
    ),
    Shape('"":', _CSV_MEMBER, fixed.whole, _CSV_VALUE, signs=NAMED_SIGNS),
    Shape(
        "value\"|value'|value\\",
        rf"value{QUOTE}:",
        extent.value,
        _VALUE_FIRST,
        signs=[r"""value[\\"'].*["'](?:name|key)[\\"'][^,\n]*(?:pass|pwd|token|secret|key)"""],
    ),
    Shape(members.HINTS, members.LEAD, members.read, signs=[members.SIGN]),
    Shape(
        "rejected value",
        r"""password\\*': rejected value \[""",
        fixed.whole,
        r'(?!null\])((?:[^"\\]|\\.){1,200}?)\](?:;|$|\\*+")',
        signs=[r"password.*: rejected value"],
    ),  # Spring
    # Known by their place.
    Shape(arguments.CALL_HINTS, arguments.CALL, arguments.call, signs=[arguments.CALL_SIGN]),
    Shape("values|value (|value(", arguments.INSERT, arguments.insert, signs=[r"into .*\)\s*values?\s*\("]),
    Shape("cho |printf ", commands.PIPED, fixed.piped, signs=commands.STDIN_SIGNS),
    Shape("<<<", commands.HERE_STRING, extent.value, signs=commands.STDIN_SIGNS),
    Shape(
        "pass ",
        r"\bPASS ",
        fixed.sent_to_server,
        signs=[r"""PASS [^ \n]+ ?(?:[\\"'\r\n]|$)|PASS [\\"'&]"""],
        cased=True,
    ),
    Shape(
        "login ",
        _IMAP_LOGIN,
        fixed.sent_to_server,
        signs=[r"""\d (?:LOGIN|login) [^ =\n]+ (?:[^ \n]+ ?(?:[\\"'\r\n]|$)|[\\"'&])"""],
        cased=True,
    ),
    Shape(
        "passw|magic|verif|token/|token\\|reset/|reset\\|vitation|vite|unsub|confirm|activat",
        rf"/(?:(?P<sure>{_RESETS})|{_OPENS_ACCOUNT})(?=\\*+/)",
        fixed.link_token,
        signs=[r"(?:password|reset|link|email|token|invit|subscribe|confirm|verif|activat)[a-z]*\\*/"],
    ),
    # Known by the syntax around them.
    Shape("@", r"https://", fixed.whole, r"([a-z0-9]{32,}+)@", signs=["[a-z0-9]{32}@"]),
    Shape("oracle", r"jdbc:oracle:\w+:\w+\\*/", fixed.whole, r"([^\s@]{1,128}+)@"),
    Shape(
        "sqlplus|pdp |sqlldr",
        r"(?:sqlplus|expdp|impdp|sqlldr)\W+(?:-\w+\W+)*\w+\\*/",
        fixed.whole,
        r"""([^\s@"'\\]++)""",
    ),
    Shape("@", r':(?://|\\+/\\+/)[^\s:/"]*:', fixed.url_password, ahead=r'[^\s"]+@'),
    Shape("@", r':[^\s:"]+@(?:tcp|unix)\(', fixed.dsn_password),
    Shape("bear", r"bearer(?: |%20)", fixed.bearer, ahead=r"[\w.~+/=%\\-]{8}"),
    Shape("basic ", "basic ", fixed.basic, ahead=r"(?-i:[\w+/][a-z]*[A-Z0-9+/])"),
    Shape(
        "word is",
        r"password is generated for [\w@]+: ",
        fixed.whole,
        r'((?>(?:[^\s"\\]|\\[^nr"]|\\"(?![,}]))+))',
    ),
    Shape(
        "word for ",
        r"set password for [^\s=]+ ?= ?",
        extent.value,
        rf"(?={QUOTE})",
        signs=["set password for "],
    ),
    Shape(
        "fied ", r"identified (?:with \w+ )?(?:by|as) ", extent.value, rf"(?={QUOTE})", ahead=r"""[\\"']"""
    ),
    Shape("password ", r"\bPASSWORD \w+ = ", extent.value, signs=[r"PASSWORD \w+ [=\\]"], cased=True),
    Shape("machine ", r"machine \S+ +login \S+ +password +", extent.value),  # .netrc
    Shape("auth=(", r"auth=\(", extent.value, rf"{QUOTE}[^,]{{1,80}}+,"),  # Python's requests
    Shape("auth", _REDIS_AUTH, fixed.redis_auth, signs=_REDIS_AUTH_SIGNS),
    Shape("auth-pass ", r"sentinel auth-pass \S+ ", extent.value),
    Shape(
        "setuser|on >|on ~|on +|on all",
        r"(?:setuser|user \S+ on\b)",
        fixed.whole,
        rf"""[ "'\\,][^>]{{0,200}}+(?<=[ "'])>{_ARGUMENT}""",
        ahead=r".*(?:>|u003e)",
    ),
    *map(_command, COMMANDS),
    # Known by their own first characters.
    Shape("yj", r"eyJ[\w-]{8}", fixed.jwt, cased=True),
    Shape("kia|asia", "A[KS]IA[A-Z0-9]{4}", fixed.whole, r"[A-Z0-9]{12}(?![A-Z0-9])", cased=True),
    Shape("k-", r"(?:\b|\\[nrt]|_|u0...|%5[BbDd])sk-", fixed.openai_key, ahead="[A-Za-z0-9]{3}", cased=True),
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
