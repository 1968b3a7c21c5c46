"""Readers for the value that follows a name and its separator."""

import re
from collections.abc import Callable

from notes_diag.trust.masking.lookalikes import SCHEMES, is_lookalike, is_placeholder
from notes_diag.trust.masking.values import (
    COLOUR,
    Line,
    Read,
    Span,
    compiled,
    hide,
    json_number,
    quoted,
    skip,
    word_end,
)

Bare = Callable[[Line, re.Match[bytes], int, int], int]  # finds the end of an unquoted value

_PADDING = rf"(?>(?:[ \t]|{COLOUR})*)".encode()
_SCHEME = rb"(?:" + SCHEMES + rb")(?: ++|%20)"
_PARAMETERS = rb"(?:digest|oauth|hawk|signature|aws4?[\w-]{0,24}|sharedkey\w{0,12}) ++"
_CLOSING = rb"(?:\\*+[\"'`])?"
_STRING_END = rb'\\++"(?:, ?\\++"\w|\}++$)'  # in nested JSON, not a value's opening quote
_LITERAL = rb"(?:true|false|null|True|False|None)(?=[ \t]*+(?:[,}\]]|$))"
_REDACTED = rb"\[(?:filtered|redacted|hidden|masked|protected)\]"


def value(line: Line, found: re.Match[bytes]) -> Read:
    """An object is left to the names inside it, as `credentials` holds a user's name too."""
    return _read(line, found, _plain, objects=False)


def password(line: Line, found: re.Match[bytes]) -> Read:
    return _read(line, found, _plain, objects=True)


def cookies(line: Line, found: re.Match[bytes]) -> Read:
    return _read(line, found, _cookie_list, objects=True)


def authorization(line: Line, found: re.Match[bytes]) -> Read:
    """The scheme stays, as it tells an engineer what was tried."""
    spans, end = _read(line, found, _credentials, objects=False)
    kept = []
    for start, stop, stand_in in spans:
        start = skip(_SCHEME + b"|" + _PARAMETERS, line.lower, start, stop)
        if start < stop and not is_placeholder(line.text, start, stop):
            kept.append((start, stop, stand_in))
    return kept, end


def _read(line: Line, found: re.Match[bytes], bare: Bare, *, objects: bool) -> Read:
    text, lead, at = line.text, found[0], found.end()
    if text[at : at + 1] in b" \t\x1b\\#":
        at = skip(_PADDING, text, at, len(text))
    limit = line.limit(at)
    is_member = ord('"') in lead or ord("'") in lead
    if inside := quoted(line, at, limit):
        if not is_member and compiled(_STRING_END).match(text, at, limit):
            return [], at
        if lead.endswith(b",") and compiled(_CLOSING + b":").match(text, inside[1]):
            return [], at  # not a list's next item, but an object's next name
        return ([] if is_lookalike(line, found, *inside, quoted=True) else hide(line, *inside)), inside[1]
    if is_member and (number := json_number(line, at, limit)):
        return [number], number[1]
    if is_member and compiled(_LITERAL).match(text, at, limit):
        return [], at
    opener = text[at : min(at + 1, limit)]
    if opener == b"[" or opener == b"{":
        if compiled(rb"[\[{ ]{1,8}+(?:[bu]?\\*+[\"']|[]}])").match(text, at, limit) or (
            is_member and limit == len(text) and b'"' in lead
        ):
            return _members(line, at, limit) if objects or opener == b"[" else ([], at)
        if enclosed := _enclosed(line, at, limit):
            return enclosed
    end = bare(line, found, at, limit)
    if is_lookalike(line, found, at, end, quoted=False):
        return [], max(at, end - 64)  # what was passed over may hold a name of its own
    return hide(line, at, end), end


def _members(line: Line, at: int, limit: int) -> Read:
    """Every string and number in a list or an object, apart from the names."""
    text, depth = line.text, 0
    spans: list[Span] = []
    while at < limit:
        if inside := quoted(line, at, limit):
            at = skip(_CLOSING, text, inside[1], limit)
            if not compiled(rb"[ \t]*+(?::|=>)").match(text, at, limit):
                spans += hide(line, *inside)
        elif number := json_number(line, at, limit):
            spans.append(number)
            at = number[1]
        elif text[at] in b"[{]}":
            depth += 1 if text[at] in b"[{" else -1
            at += 1
            if not depth:
                break
        elif (after := skip(rb"[ \t,:]++|=>|" + _LITERAL, text, at, limit)) > at:
            at = after
        else:
            break
    return spans, at


def _enclosed(line: Line, at: int, limit: int) -> Read | None:
    """`[a b]`, as Go prints a header, and `{a;b}`, as ODBC quotes a value."""
    if compiled(_REDACTED).match(line.lower, at):
        return [], at
    end = skip(rb"\[[^][]*+\](?=[]\s,;)}]|$)|\{[^{}]*+\}(?=;|$)", line.text, at, limit)
    return (hide(line, at + 1, end - 1), end) if end > at else None


def _plain(line: Line, found: re.Match[bytes], at: int, limit: int) -> int:
    text, lead = line.text, found[0]
    if at == found.end():
        return word_end(line, at, limit)
    if (
        lead.endswith(b"=")
        and lead[-2:] != b" ="
        and text[at - 1] in b" \t"
        and compiled(rb"[\w.-]{1,40}=(?!=)").match(text, at)
    ):
        return at  # the value is empty, and this is the next field
    end = word_end(line, at, limit)
    if lead.endswith((b":", b"=")) and line.opens_with_name(found.start()):
        # In YAML and INI files a setting has a line to itself, and its value may hold spaces.
        return max(end, skip(rb"\S*+(?>(?:[ \t]++(?![\w.-]{1,40}[=:])[^\s#]\S*+)*)", text, at, limit))
    return end


def _credentials(line: Line, _found: re.Match[bytes], at: int, limit: int) -> int:
    if compiled(_PARAMETERS).match(line.lower, at, limit):
        return limit if limit == len(line.text) else skip(rb"(?>(?:[^\\]++|\\[^nr])*)", line.text, at, limit)
    # The scheme may be anyone's own word, if what follows looks nothing like prose.
    scheme = _SCHEME + rb"|[a-z][\w-]{1,24} (?=[\w+/.~-]{16})(?=[a-z]{0,15}[^a-z])"
    at = skip(scheme, line.lower, at, limit)
    inside = quoted(line, at, limit)
    return skip(_CLOSING, line.text, inside[1], limit) if inside else word_end(line, at, limit)


def _cookie_list(line: Line, _found: re.Match[bytes], at: int, limit: int) -> int:
    end = word_end(line, at, limit)
    while (more := skip(rb"(?:; ?|[,&])(?=[^\s=;]{1,80}=)", line.text, end, limit)) > end:
        end = word_end(line, more, limit)
    return end
