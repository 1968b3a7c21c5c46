"""Find how far the value reaches that follows a name and its separator."""

import re
from functools import cache

from notes_diag.trust.masking.lookalikes import ERROR_NAME, SCHEMES, is_harmless, is_lookalike, is_placeholder
from notes_diag.trust.masking.names import Ending, Kind
from notes_diag.trust.masking.values import (
    CLOSING,
    COLOUR,
    NEXT_FIELD,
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

_PADDING = rf"(?>(?:[ \t]|{COLOUR})*)".encode()
_SCHEME = rb"(?:" + SCHEMES + rb")(?: ++|%20)"
_PARAMETERS = rb"(?:digest|oauth|hawk|signature|aws4?[\w-]{0,24}|sharedkey\w{0,12}) ++"
_PARAMETER_LIST = rb'(?>(?:=\\*+"[^"]*+"?|, *+|(?!\\++["nr])[^\s"])*)'
STRING_END = rb'\\++"(?:, ?\\++"\w|\}++$)'  # in nested JSON, not a value's opening quote
_LITERAL = rb"(?:true|false|null|True|False|None)(?=[ \t]*+(?:[,}\]]|$))"
_REDACTED = rb"\[(?:filtered|redacted|hidden|masked|protected)\]"
_PLAIN = (
    rb"(?P<gap> ?+(?P<quote>[\"']?+))(?:\*\*\*|"
    # Letters and digits, which rules out a word, a number and, unless it has a capital, an error's name.
    rb"(?=[\w.%%+/~-]{6})(?=[A-Za-z_.%%+/~-]*+\d)(?![\d.eE+-]++(?![\w%%/~]))(?:(?=[a-z\d-]++[^\w.])|(?!%s))%s"
    rb"(?P<value>(?:[\w.+/~-]++|%%2[BFbf]|%%3[ADad])++={0,2}+))"
    rb"(?=(?P=quote)(?:[)\]}]*+(?!\S)|(?<=[\"'])[,}]|\"(?:[,}](?:\"\w|(?!\S))|(?!\S))|%s))"
)


@cache
def plain_token(kind: Kind) -> bytes:
    """A pattern for a value whose reading depends on nothing else in its line: `a1b2c3d4 `, or in quotes."""
    return _PLAIN % (ERROR_NAME, kind.value.pattern if kind.value else b"", NEXT_FIELD)


def value(line: Line, found: re.Match[bytes], ending: Ending = "secret", name: bytes = b"") -> Read:
    """After a secret's name an object is left to the names inside it, since it may hold a user's too."""
    spans, end = _read(line, found, name, ending)
    return (_without_scheme(line, spans) if ending == "authorization" else spans), end


def _without_scheme(line: Line, spans: list[Span]) -> list[Span]:
    """The scheme stays, as it tells an engineer what was tried."""
    kept = []
    for start, stop, stand_in in spans:
        start = skip(_SCHEME + b"|" + _PARAMETERS, line.lower, start, stop)
        if start < stop and not is_placeholder(line.text, start, stop):
            kept.append((start, stop, stand_in))
    return kept


def _read(line: Line, found: re.Match[bytes], name: bytes, ending: Ending) -> Read:
    text, lead, at = line.text, found[0], found.end()
    if text[at : at + 1] in b" \t\x1b\\#":
        at = skip(_PADDING, text, at, len(text))
    limit = line.limit(at)
    is_member = ord('"') in lead or ord("'") in lead
    if inside := quoted(line, at, limit):
        if not is_member and compiled(STRING_END).match(text, at, limit):
            return [], at
        if lead.rstrip().endswith((b",", b'"', b"'")) and compiled(CLOSING + b":").match(text, inside[1]):
            return [], at  # not a list's next item, but an object's next name
        return ([] if is_harmless(text, name, *inside) else hide(line, *inside)), inside[1]
    if is_member and (number := json_number(line, at, limit)):
        return ([] if is_harmless(text, name, *number[:2]) else [number]), number[1]
    if is_member and compiled(_LITERAL).match(text, at, limit):
        return [], at
    opener = text[at : min(at + 1, limit)]
    if opener == b"[" or opener == b"{":
        if compiled(rb"[\[{ ]{1,8}+(?:[bu]?\\*+[\"']|[]}])").match(text, at, limit) or (
            is_member and limit == len(text) and b'"' in lead
        ):
            return (
                _members(line, name, at, limit)
                if ending in ("password", "cookies") or opener == b"["
                else ([], at)
            )
        if not compiled(ERROR_NAME).match(text, at) and (enclosed := _enclosed(line, at, limit)):
            return enclosed
    end = _BARE[ending](line, at, limit) if ending in _BARE else _word(line, found, at, limit)
    if is_lookalike(line, found, name, at, end):
        return [], max(at, end - 64)  # what was passed over may hold a name of its own
    return hide(line, at, end), end


def _members(line: Line, name: bytes, at: int, limit: int) -> Read:
    """Every string and number in a list or an object, apart from the names."""
    text, depth = line.text, 0
    spans: list[Span] = []
    while at < limit:
        if inside := quoted(line, at, limit):
            at = skip(CLOSING, text, inside[1], limit)
            is_name = compiled(rb"[ \t]*+(?::|=>)").match(text, at, limit)
            if not is_name and not is_harmless(text, name, *inside):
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


def _word(line: Line, found: re.Match[bytes], at: int, limit: int) -> int:
    text, lead = line.text, found[0]
    if at == found.end():
        return _argument_end(line, at, limit) or word_end(line, at, limit)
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


def _argument_end(line: Line, at: int, limit: int) -> int | None:
    """In `['app', '--password=a b']` the value goes on to the quote that closes the argument."""
    start = max(at - 80, 0)
    opening = max(line.text.rfind(b"'", start, at), line.text.rfind(b'"', start, at))
    if opening < 0 or not compiled(rb"-[\w:%.=-]*+|[A-Z_]++=").fullmatch(line.text, opening + 1, at):
        return None
    if not line.text[max(opening - 16, 0) : opening].rstrip(b"\\ ").endswith((b"[", b",", b"(")):
        return None
    closed = compiled(rb"""((?:(?! -)[^"'\\]){1,200}+)\\*+["'](?:,|\]| ?\)|$)""").match(line.text, at)
    return closed.end(1) if closed and closed.end(1) <= limit else None


def digits_end(line: Line, at: int, limit: int) -> int:
    """A code or a card's number may be written in groups."""
    end = skip(rb"\d{3,6}+(?: \d{3,6}+(?![\w:.-]\w)){1,4}+|\d++(?=\.(?!\w))", line.text, at, limit)
    return end if end > at else word_end(line, at, limit)


def _credentials(line: Line, at: int, limit: int) -> int:
    if compiled(_PARAMETERS).match(line.lower, at, limit):
        return skip(_PARAMETERS + _PARAMETER_LIST, line.lower, at, limit)
    # The scheme may be anyone's own word, if what follows looks nothing like prose.
    scheme = _SCHEME + rb"|[a-z][\w-]{1,24} (?=[\w+/.~-]{16})(?=[a-z]{0,15}[^a-z])"
    at = skip(scheme, line.lower, at, limit)
    inside = quoted(line, at, limit)
    return skip(CLOSING, line.text, inside[1], limit) if inside else word_end(line, at, limit)


def _cookie_list(line: Line, at: int, limit: int) -> int:
    end = word_end(line, at, limit)
    while (more := skip(rb"(?:; ?|[,&])(?=[^\s=;]{1,80}=)", line.text, end, limit)) > end:
        end = word_end(line, more, limit)
    return end


# Where an unquoted value is more than one word.
_BARE = {"cookies": _cookie_list, "authorization": _credentials, "digits": digits_end}
