"""Tell a credential from what merely follows a word such as `token` or `password`."""

import re

from notes_diag.trust.masking.values import Line, compiled

_NO_VALUE = frozenset(
    b"null none nil true false undefined <nil> <null> (null) <none> <empty> {} - | > |- >-".split()
)

# How a message goes on after "failed to refresh token:" or "Password:".
_PROSE = frozenset(
    """
    a access all an ask authentication authorization bad can cannot changed check connection context could
    denied dial does empty eof error expired failed failure file forbidden found from get http illegal in
    incorrect invalid is it malformed mismatch missing must no not ok open operation password permission
    please post read rejected request required revoked rpc see signature stored success such the this
    timed timeout token too unable unauthorized unexpected unknown updated user valid was wrong yes
    в не неверный истёк истек см спросите у хранится отсутствует
    """.encode().split()
)

# Names that end like a credential's and are not one.
_OTHER_NAME = (
    rb"(?:(?:page|next|continuation|pagination|cancell?ation|sync|resume|idempotency|fencing|max|per|eos|bos"
    rb"|pad|first|last|unexpected|window)[-_. ]?token"
    rb"|(?:cache|sort|partition|primary|foreign|routing|idempotency|public|object|row|shard|lock|s3)_key"
    rb"|/passwd|nopasswd|(?:by|com|sur|tres|render|first|second)[-_]?pass|oldpwd)\Z"
)
_WEAK_NAME = (
    rb" (?:token|secret|credentials?|cookie|authorization|auth|pass|key|%s):\Z" % "токен|секрет".encode()
)
_REFERENCE = rb"\$\{[A-Za-z_]\w*\}|\$[A-Z_]+|\$\(\w+|\{\{|<[a-z][a-z_-]*>|\*+"
# Patterns are masked too, and must keep the words that follow a variable.
_STAND_IN = rb"(?:<\*>|<name>)[^\w\x80-\xff]{0,4}(?: |\Z)"
_OBJECT = rb"(?:[A-Z][a-z]+){1,4}\{(?:[0-9a-f]{5,8}|<\*>)\}*\Z|[a-z]+\.[\w.$]+@[0-9a-f]{5,8}\b"


def is_lookalike(line: Line, found: re.Match[bytes], start: int, end: int, *, quoted: bool) -> bool:
    """Whether the value from `start` to `end`, after the name that `found` matched, is no secret."""
    text, lower, lead = line.text, line.lower, found[0]
    stem = compiled(rb"[\w-]*+").match(lead)
    name_end = found.start() + (stem.end() if stem else 0)
    name = lower[max(found.start() - 16, 0) : name_end]
    if compiled(_OTHER_NAME).search(name) or compiled(_REFERENCE).fullmatch(text, start, end):
        return True
    if name.endswith(b"pwd") and compiled(rb"/(?:[a-z][\w. -]*+(?:/|\Z)|\Z)|[A-Z]:\\").match(
        text, start, end
    ):
        return text[name_end - 3 : name_end] == b"PWD" and text[name_end - 4 : name_end - 3] != b"_"
    if compiled(_STAND_IN).match(text, start, end):
        return True
    if quoted:
        return False
    value = lower[start:end]
    if value in _NO_VALUE or compiled(_OBJECT).match(text, start, end):
        return True
    if name.endswith(b"pass") and value.isdigit() and len(value) < 4:
        return True
    if lead.endswith((b"=", b">")) or start == found.end():
        return lead.endswith(b":") and value.startswith((b":", b"chauthtok"))
    if value.split(b" ", 1)[0].rstrip(b".,:;)!") in _PROSE:
        return True
    is_weak = compiled(_WEAK_NAME).search(lower, max(found.start() - 1, 0), found.end())
    return bool(is_weak and compiled(rb"[A-Za-z][a-z]{1,13}:? [a-z]+(?:[ .,:]|$)").match(text, start))
