"""Tell a credential from what merely follows a word such as `token` or `password`."""

import re

from notes_diag.trust.masking.values import Line, compiled

_NO_VALUE = frozenset(b"null none nil true false undefined <nil> (null) {} - | > |- >- = ==".split())
# What is said of a credential, rather than being one.
_VERDICTS = frozenset(
    """
    ask changed denied empty eof error expired failed failure forbidden incorrect invalid malformed mismatch
    missing no not ok rejected required revoked see stored success timeout unauthorized unknown updated valid
    yes не неверный истёк истек см спросите хранится отсутствует
    """.encode().split()
)
# How a message goes on after "failed to refresh token:".
_OPENERS = frozenset(
    """
    a access all an authentication authorization bad can cannot check connection context could dial does file
    from get http illegal in is it must open operation password permission please post read request rpc
    signature the this timed token too unable unexpected user was wrong в у
    """.encode().split()
)

# Names that end like a credential's and are not one.
_OTHER_NAME = (
    rb"(?:(?:page|next|continuation|pagination|cancell?ation|sync|resume|idempotency|fencing|max|\bper|_per"
    rb"|\beos|\bbos|\bpad|unexpected|window)[-_. ]?token"
    rb"|(?:cache|sort|partition|primary|foreign|routing|idempotency|public|object|\brow|shard|\block)_key"
    rb"|/passwd|nopasswd|(?:by|com|sur|tres)pass|(?:render|first|second|proxy)[-_]?pass|oldpwd)\Z"
)
_OTHER_ENDINGS = (b"token", b"_key", b"passwd", b"pass", b"oldpwd")
_WEAK_NAME = rb" (?:token|secret|credentials?|cookie|authorization|pass):\Z"
SCHEMES = b"bearer|basic|token|negotiate|ntlm|apikey|api-key|bot|dpop|splunk|ssws|key"
# A long run of letters is a word only if it ends like one.
WORD = rb"[A-Za-z](?:[a-z]{1,9}|[a-z]{6,13}(?:ed|ing|ion|ent|ble|ly|ive|ate|ure|al|ity|ect|ce|[enrlt]s))"
# Why a credential could not be had: two plain words, a Go error's source, or an HTTP status.
_MESSAGE = (
    rb"(?:" + WORD + rb":?|(?:(?:[A-Z][a-z]{1,13}){2,5}|[a-z]{2,9}/[a-z]{2,9}|oauth2|x509):)"
    rb" [a-z]++(?:[ .,:]|$)|[45]\d\d [A-Z][a-z]"
)
_EXCEPTION = rb"(?:[a-z]{2,20}\.){0,8}(?:[A-Z][A-Za-z]{0,48})?(?:Error|Exception): "
# A variable, a blank to fill in, or a stand-in. Patterns are masked too, and keep what follows theirs.
_PLACEHOLDER = (
    rb"(?:\$\{[A-Za-z_]\w*+\}|\$[A-Z_]++|\$\([a-z]++|\{\{|<[a-z][a-z_-]*+>|\*++)\Z"
    rb"|(?:<\*>|<name>)[^\w\x80-\xff]{0,4}(?: |\Z)"
)
_OBJECT = rb"(?:[A-Z][a-z]++){1,4}\{(?:[0-9a-f]{5,8}|<\*>)\}*+\Z|[a-z]++\.[\w.$]++@[0-9a-f]{5,8}\b"
_FOLDER = rb"/(?:[a-z][\w. -]*+(?:/|\Z)|\Z)|[A-Z]:\\"


def is_placeholder(text: bytes, start: int, end: int) -> bool:
    return text[start : start + 1] in b"${<*" and bool(compiled(_PLACEHOLDER).match(text, start, end))


def is_lookalike(line: Line, found: re.Match[bytes], start: int, end: int, *, quoted: bool) -> bool:
    """Whether the value from `start` to `end`, after the name that `found` matched, is no secret."""
    text, lead = line.text, found[0]
    name_end = found.start() + len(lead.rstrip(b" \t:=>\"'\\]"))
    name = line.lower[max(found.start() - 16, 0) : name_end]
    if is_placeholder(text, start, end) or (
        name.endswith(_OTHER_ENDINGS) and compiled(_OTHER_NAME).search(name)
    ):
        return True
    if name.endswith(b"pwd") and not name[-4:-3].isalnum() and not name.endswith(b"_pwd"):
        return bool(compiled(_FOLDER).match(text, start, end)) or line.lower[start:end] in _NO_VALUE
    if quoted:
        return False
    value = line.lower[start:end]
    if value in _NO_VALUE or compiled(_OBJECT).match(text, start, end):
        return True
    if name.endswith(b"pass") and not name.endswith(b"_pass"):  # a test's result, or a count of them
        return (len(value) < 4 and value.isdigit()) or text.startswith(b"PASS:", found.start())
    if lead.endswith((b"=", b">")):
        return False
    if start == found.end() and not lead.endswith(b" "):
        return value.startswith((b":", b"chauthtok"))  # Token::new, pam_unix(passwd:chauthtok)
    return _is_prose(line, found, start, value.split(b" ", 1)[0])


def _is_prose(line: Line, found: re.Match[bytes], start: int, first: bytes) -> bool:
    word = first.rstrip(b".,:;)!")
    if word in _VERDICTS:
        return True
    if line.opens_with_name(found.start()) and not line.lower.startswith(b"passwd:"):
        return False
    if word in SCHEMES.split(b"|") and found[0].startswith(b"authorization"):
        return False
    if compiled(_EXCEPTION).match(line.text, start):
        return True
    if word in _OPENERS and line.text.startswith(b" ", start + len(first)):
        return True
    is_weak = compiled(_WEAK_NAME).search(line.lower, max(found.start() - 1, 0), found.end())
    return bool(is_weak and compiled(_MESSAGE).match(line.text, start))
