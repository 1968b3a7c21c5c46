"""Credentials that are known by their place among a call's arguments, or among a row's values in SQL."""

import re
from typing import NamedTuple

from notes_diag.trust.masking.columns import holds_secret, secret_names
from notes_diag.trust.masking.lookalikes import is_harmless
from notes_diag.trust.masking.values import CLOSING, Line, Read, Span, compiled, hide, quoted, skip

# How a function's name ends, and where it takes the password. The first row that fits counts.
_LOGS_IN = r"login|_bind|bind_s|authenticate|auth|credentials?|auth_password|pw_set|oci_p?connect"
_CONNECTS = r"connect|connection|(?:pdo|mysqli)(?:->__construct)?"
_TAKES_PASSWORD = r"passw(?:or)?d(?:_?(?:verify|hash))?|(?:hash|check)pw|set_?(?:token|api_?key|secret)"
CALL = rf"(?:(?P<logs_in>{_LOGS_IN})|(?P<connects>{_CONNECTS})|{_TAKES_PASSWORD})\("
CALL_HINTS = (
    "login(|bind|authenticate(|auth(|credential|passw|pw|connect(|connection(|pdo|mysqli|token(|key(|secret("
)
# A Java frame has such a name too, but no quote between its brackets.
CALL_SIGN = (
    r"(?:login|bind|bind_s|authenticate|auth|credentials?|passw(?:or)?d|verify|hash|hashpw|checkpw|pw_set|connect|connection"
    r"""|pdo|mysqli|construct|token|api_?key|secret)\([^)\n]*(?:\),.*)?(?:["'&]|\\[ux])"""
)
_LOOKS_UP = rb"(?:get|read|fetch|load|find|ask|prompt|forgot|request|has|require)[a-z_]{0,24}\Z"

INSERT = r"into [^\s(]{1,200}+ ?\((?P<names>[^()]{1,4000}+)\)\s*+values?\s*+\("


class _Literal(NamedTuple):
    place: int  # which argument it is in
    start: int
    end: int
    is_whole: bool  # a string that is the argument, rather than a number or a part of an expression


def _literals(line: Line, at: int, limit: int) -> tuple[list[_Literal], int]:
    """The strings and numbers from `at`, which is just inside a bracket, and where that bracket closes."""
    text, literals = line.text, []
    place, depth, is_first = 0, 1, True
    while depth and (at := skip(rb"\s*+", text, at, limit)) < limit:
        start, mark = at, text[at]
        if inside := quoted(line, at, limit):
            at = skip(CLOSING, text, inside[1], limit)
            is_last = inside[1] == limit or compiled(rb" *+[,)]").match(text, at, limit)
            literals.append(_Literal(place, *inside, is_first and bool(is_last)))
        else:
            at = skip(rb"\w++|\\++(?![\"'])|.", text, at, limit)
            depth += (mark in b"([{") - (mark in b")]}")
            if is_first and text[start:at].isdigit():
                literals.append(_Literal(place, start, at, False))
        is_first = depth == 1 and mark == ord(",")
        place += is_first
        at = max(at, start + 1)
    return literals, at


def call(line: Line, found: re.Match[bytes]) -> Read:
    """`login('bob', 'X')`, `connect('db', 'bob', 'X', 'shop')` and `set_password('X')`."""
    at = found.end()
    following = found.re.search(line.lower, at)  # it is read in its own turn, so that no byte is read twice
    limit = min(line.limit(at), following.start() if following else len(line.text))
    if following and line.text.count(b"'", at, limit) % 2:  # the name was inside a password
        limit = line.limit(at)
    literals, end = _literals(line, at, limit)
    strings = [each for each in literals if each.is_whole]
    if found["connects"]:
        secrets = [each for each in strings if each.place == 2]
    elif compiled(_LOOKS_UP).search(line.lower, max(found.start() - 32, 0), found.start()):
        secrets = []
    elif found["logs_in"]:
        # One string is a user's name, unless it follows a variable that holds the name, or goes to Redis.
        is_alone = len(strings) == 1 and (strings[0].place == 2 or found["logs_in"] == b"auth")
        secrets = strings if is_alone else strings[1:2]
    else:
        secrets = strings
    places = [(each.start, each.end) for each in secrets]
    return [
        span for each in places if not is_harmless(line.text, b"", *each) for span in hide(line, *each)
    ], end


def insert(line: Line, found: re.Match[bytes]) -> Read:
    """`INSERT INTO users (email, password) VALUES ('a@example.com', 'X'), (...)`."""
    names = secret_names(line.text[slice(*found.span("names"))].split(b","))
    if not names:
        return [], found.end()
    spans: list[Span] = []
    at, limit = found.end(), line.limit(found.end())
    while True:
        literals, end = _literals(line, at, limit)
        for place, start, stop, _ in literals:
            if place in names and holds_secret(names[place], line.text, start, stop):
                spans += hide(line, start, stop)
        if (at := skip(rb"\s*+,\s*+\(", line.text, end, limit)) == end:
            return spans, end
