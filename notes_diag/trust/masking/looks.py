"""What a value must look like when its name alone does not prove it a secret."""

import sys
from typing import NamedTuple

from notes_diag.trust.masking.values import compiled


class Look(NamedTuple):
    """How a value starts, in syntax that `re` and hyperscan share, and how it must not, for `re` alone.

    Hyperscan is slow to compile a choice between loops, so a start has one loop at most.
    """

    start: str
    never: str = "(?!)"
    sign: str = ""  # for hyperscan in place of `start`, to leave out the commonest of `never`

    @property
    def pattern(self) -> bytes:
        return f"(?={self.start})(?!{self.never})".encode()

    def fits(self, text: bytes, start: int = 0, end: int = sys.maxsize) -> bool:
        """`never` is long, and is compiled only when a value starts right."""
        starts = compiled(self.start.encode()).match(text, start, end)
        return bool(starts) and not compiled(self.never.encode()).match(text, start, end)


_ENDS = r"""[.:!?]?(?:[\s)\]}"'\\<]|[,;&](?:[\s"'\\]|$|[\w.-]++[=:])|$)"""
_WORDS = (
    r"(?:[A-Za-z][a-z]{0,15}+|[A-Z]{2,15}+)"
    r"(?:[_.:/]{1,2}[A-Za-z][a-z]{0,15}+|_?[A-Z]{2,15}+(?![a-z])|[A-Z][a-z]{2,15}+|I[dns]|O[fn]|To|By"
    r"|-[a-z]{2,15}+(?!-[a-z]++-))*+"
)
_ALGORITHM = (
    r"(?i:[a-z_-]{0,12}(?:sha|md|aes|rsa|argon|pbkdf|base|utf|oauth|ntlmv|tlsv|\bx|\bv)-?"
    r"(?:[1-58]|64|128|256|384|509|512)(?:id?|[_-][a-z]++\d*+)?)"
)
# What messages are made of.
_ORDINARY = "|".join(
    (
        r"0x|S-1-|\d{4}-\d\d-\d\d",  # a handle, a Windows account, a date
        r"[\w.-]{1,40}=(?!=|\s|$)",  # the next field
        r"[a-z]++://|[~.]{0,2}/[a-z.]++[/.]|[A-Z]:\\",  # an address or a path
        r"%[sdrv(]|\(?#\d|\$[A-Z_{(]++(?![a-z\d])",  # a blank to fill in
        rf"(?:{_WORDS}|{_ALGORITHM}){_ENDS}",
        rf"{_WORDS}[(\[](?:[)\s\"']|$|{_WORDS}[,)\]=.])",  # code, as a traceback quotes it
        rf"v?\d++(?:[.:/-]\d++)++{_ENDS}",  # a version, a time, an IP address
        rf"[\d.]++-?(?i:[mnu]?s|secs?|min|h|days?|chars?|bits?|bytes?|[kmg]i?b){_ENDS}",
        rf"[\w.+-]++@[a-z\d-]++(?:\.[a-z]{{2,}}+)++{_ENDS}",  # an e-mail address
    )
)
_MIXED = r"\d[A-Za-z]|[a-z][A-Z]"


def _shorter_than(length: int) -> str:
    return rf"""[^\s"'\\]{{0,{length - 1}}}+(?![^\s"'\\])"""


# As an id is generated, and as a person makes up a password.
_RANDOM = rf"[\w%.:+/-]*(?:{_MIXED}|[A-Za-z]\d{{4}}|\w{{14}})"
_NO_HANDLE = r"(?:[1-9A-Za-z_%.:+/-]|0[^x\s])"
RANDOM = Look(
    _RANDOM,
    f"{_shorter_than(8)}|{_ORDINARY}",
    rf"{_NO_HANDLE}{_RANDOM}|[1-9][A-Za-z]|0[A-Za-wyz]|[a-z][A-Z]|[A-Za-z]\d{{4}}|(?:[^\W0]\w|0[^\Wx])\w{{12}}",
)
SECRET = Look(
    rf"""[^\s"'\\]*(?:{_MIXED}|[A-Za-z][_-]?\d|\d{{6}}|[!@#$^*][\w!]|[a-z]{{15}}|-[a-z]+-[a-z]+-)""",
    f"{_shorter_than(6)}|{_ORDINARY}",
)
# After "token" or "secret" and a space there is more often the name or the id of one.
GENERATED = Look(
    rf"[\w+/.-]*(?:{_MIXED})",
    rf"{_shorter_than(10)}|(?!\w{{24}}|(?=[\w+/.-]*?[a-z][A-Z\d])[\w+/.-]*?\d[a-z]*+[A-Z])|{_ORDINARY}",
)
# Databases and ZooKeeper number their sessions, and those numbers open nothing.
NOT_A_COUNTER = Look(
    r"[A-Za-z_%$+/]|-\w|[1-9]x|\d*(?:\d[A-Za-wyz_%.:+/-]|\d\dx|\d{8})",
    r"%[sdr]\b|[a-z_.]*session_?id\b|[a-z_]++(?:\.[a-z_]++)++(?![\w%+/-])|[A-Za-z_][\w.]*+\(|str\b",
)
NO_HANDLE = Look(_NO_HANDLE + _RANDOM, RANDOM.never)
DIGITS = Look(r"\d{3}[ -]?\d", r"\d{4}-\d\d-\d\d|\d++\.\d")
CODE = Look(rf"[\w-]*(?:{_MIXED}|\d{{3}}[ -]?\d|[A-Z]\d)", rf"{DIGITS.never}|(?!\d{{3}})(?:{SECRET.never})")
PIN = Look(rf"\w*(?:{_MIXED}|\d{{4}})", rf"{DIGITS.never}|sha\d|(?!\d{{4}})(?:{RANDOM.never})")
CHECK_DIGITS = Look(rf"\w*(?:{_MIXED}|\d{{3}})")
THREE_DIGITS = Look(r"\d{3}")
CARD = Look(r"\d{4}[\d +-]{9}", r"(?!(?:\d[ +-]?){13})|\d{4}-\d\d-\d\d\b")
