"""What to mask once a shape's pattern has matched.

A reader returns the spans to mask and the place from which the search goes on, so that no byte
is read twice for one shape.
"""

import re
from collections.abc import Callable

from notes_diag.trust.masking.lookalikes import is_lookalike
from notes_diag.trust.masking.values import Line, Span, compiled, hide, json_number, quoted, word_end

Read = tuple[list[Span], int]
Reader = Callable[[Line, re.Match[bytes]], Read]

_COLOUR = rb"(?:\x1b\[[0-9;]{0,12}m)"
_PADDING = rb"(?:[ \t]|%s)*+" % _COLOUR
_SCHEME = rb"(?:bearer|basic|token|negotiate|ntlm|apikey|api-key|bot|dpop|splunk|ssws|key)(?: ++|%20)"
_PARAMETERS = rb"(?:digest|oauth|hawk|signature|aws4?[\w-]{0,24}|sharedkey\w{0,12}) ++"
_REST = rb"(?:[^\\]++|\\[^nr])*+"


def whole(line: Line, found: re.Match[bytes]) -> Read:
    """The pattern itself delimits the value: its first group, or else all of it."""
    return hide(line, *found.span(1 if found.re.groups else 0)), found.end()


def named(line: Line, found: re.Match[bytes]) -> Read:
    """The value after a name and its separator."""
    return _value(line, found, _plain)


def authorization(line: Line, found: re.Match[bytes]) -> Read:
    """Like `named`, but the scheme stays, as it tells an engineer what was tried."""
    spans, end = _value(line, found, _credentials)
    kept = []
    for start, stop, stand_in in spans:
        scheme = compiled(_SCHEME + b"|" + _PARAMETERS).match(line.lower, start, stop)
        kept += hide(line, scheme.end(), stop) if scheme else [(start, stop, stand_in)]
    return kept, end


def cookies(line: Line, found: re.Match[bytes]) -> Read:
    """Like `named`, for a list of cookies."""
    return _value(line, found, _cookie_list)


def element(line: Line, found: re.Match[bytes]) -> Read:
    """The text of an XML element. Without a closing tag, `<token>` is a placeholder in prose."""
    at = found.end()
    limit = line.limit(at)
    if line.text.startswith(b"<![CDATA[", at):
        end = line.text.find(b"]]>", at, limit)
        end = limit if end < 0 else end
        return hide(line, at + len(b"<![CDATA["), end), end
    end = _skip(rb"[^<]*+", line.text, at, limit)
    return (hide(line, at, end) if line.text.startswith((b"</", b"<\\/"), end) else []), end


def url_password(line: Line, found: re.Match[bytes]) -> Read:
    """From the colon after the user's name to the last `@` before the host."""
    start = line.text.index(b":", found.start() + 1) + 1
    if compiled(rb"(?:\d{1,5}|<\*>)\\?[/?#,]|[0-9a-f:]*+\]").match(line.lower, start):
        return [], start  # a port or an IPv6 address, and the `@` belongs to what follows
    end = _skip(rb'(?:[^\s/?#@",\\]*+@)*+', line.text, found.end(), len(line.text))
    return hide(line, start, end - 1), end


def dsn_password(line: Line, found: re.Match[bytes]) -> Read:
    """Go's `user:password@tcp(host)`."""
    return hide(line, found.start() + 1, line.text.rindex(b"@", 0, found.end())), found.end()


def bearer(line: Line, found: re.Match[bytes]) -> Read:
    """A bearer token outside a header, unless it is a word, as in "Bearer authentication"."""
    start = found.end() - 8
    end = _skip(rb"(?:[\w.~+/=%-]|\\/)*+", line.text, start, len(line.text))
    is_word = compiled(rb"[A-Za-z][a-z_-]{0,17}[.=]?").fullmatch(line.text, start, end)
    return ([] if is_word else hide(line, start, end)), end


def jwt(line: Line, found: re.Match[bytes]) -> Read:
    """Three or five dotted parts, or two where the line was cut. One part is only base64."""
    header = _skip(rb"[\w-]*+=*+", line.text, found.end(), len(line.text))
    end = _skip(rb"\.\.?[\w-]{2,}+=*+(?:\.[\w-]++=*+){0,3}", line.text, header, len(line.text))
    return (hide(line, found.start(), end) if end > header else []), end


def random_key(line: Line, found: re.Match[bytes]) -> Read:
    """A bare `key` is usually a map's. It is a credential when its value is long and random."""
    start = _skip(rb"key[\\\"'=: ]++", line.text, found.start(), found.end())
    end = _skip(rb"[\w+/=-]*+", line.text, start, len(line.text))
    value = line.text[start:end]
    is_random = len(value) >= 20 and not value.isupper() and compiled(rb"\d[A-Za-z]").search(value)
    return (hide(line, start, end) if is_random else []), end


def _value(
    line: Line, found: re.Match[bytes], bare: Callable[[Line, re.Match[bytes], int, int], int]
) -> Read:
    text = line.text
    at = _skip(_PADDING, text, found.end(), len(text))
    limit = line.limit(at)
    if inside := quoted(line, at, limit):
        return ([] if is_lookalike(line, found, *inside, quoted=True) else hide(line, *inside)), inside[1]
    is_member = found[0].rstrip(b": \t").endswith(b'"') and limit == len(text)
    if text.startswith(b"[", at):
        return _items(line, at + 1, limit, is_member)
    if b'"' in found[0] or b"'" in found[0]:
        if number := json_number(line, at, limit):
            return [number], number[1]
        if is_member and compiled(rb"\{|(?:true|false|null)\b").match(text, at):
            return [], at
    if compiled(rb"\{ ?\\*+[\"']").match(text, at):
        return [], at  # an object: the names inside it decide
    if text.startswith(b"{", at) and (close := text.find(b"};", at, min(at + 256, limit))) > 0:
        return hide(line, at + 1, close), close  # as ODBC quotes a value
    end = bare(line, found, at, limit)
    if is_lookalike(line, found, at, end, quoted=False):
        return [], max(at, end - 256)  # what was passed over may hold a name of its own
    return hide(line, at, end), end


def _items(line: Line, at: int, limit: int, is_json: bool) -> Read:
    """The strings and numbers of a list, or all that stands in a pair of brackets."""
    text, spans, first = line.text, [], at
    while True:
        at = _skip(rb"[ \t,]*+", text, at, limit)
        if inside := quoted(line, at, limit):
            spans += hide(line, *inside)
            at = _skip(rb"\\*+[\"'`]?", text, inside[1], limit)
        elif is_json and (number := json_number(line, at, limit)):
            spans.append(number)
            at = number[1]
        elif at == first and not is_json:
            close = _skip(rb"[^\]]*+", text, at, limit)
            end = max(word_end(line, first - 1, limit), close)
            if compiled(rb"(?:filtered|redacted|hidden|masked|protected)\]").match(line.lower, at):
                return [], end
            return (
                hide(line, at, close) if not text[close:end].strip(b"])}") else hide(line, at - 1, end)
            ), end
        else:
            return spans, at


def _skip(pattern: bytes, text: bytes, at: int, limit: int) -> int:
    found = compiled(pattern).match(text, at, limit)
    return found.end() if found else at


def _rest(line: Line, at: int, limit: int) -> int:
    return limit if limit == len(line.text) else _skip(_REST, line.text, at, limit)


def _plain(line: Line, found: re.Match[bytes], at: int, limit: int) -> int:
    text, spaced = line.text, at > found.end()
    if spaced and not found[0].endswith(b" =") and compiled(rb"[\w.-]{1,40}=[^=\s]").match(text, at):
        return at  # the value is empty, and this is the next field
    end = word_end(line, at, limit)
    # In YAML and INI files a setting has a line to itself, and its value may hold spaces.
    is_setting = spaced and found.start() < 128 and found[0].endswith((b":", b"="))
    if is_setting and compiled(rb"[ \t]*+(?:- )?[\w.\x80-\xff-]*+").fullmatch(text, 0, found.start()):
        return max(end, _skip(rb"(?:[ \t]*+(?![\w.-]{1,40}[=:])[^\s#]\S*+)*+", text, at, limit))
    return end


def _credentials(line: Line, _found: re.Match[bytes], at: int, limit: int) -> int:
    if compiled(_PARAMETERS).match(line.lower, at, limit):
        return _rest(line, at, limit)
    # The scheme may be anyone's own word, if what follows looks nothing like prose.
    scheme = _SCHEME + rb"|[a-z][\w-]{1,24} (?=[\w+/.~-]{16})(?=[a-z]{0,15}[^a-z])"
    at = _skip(scheme, line.lower, at, limit)
    inside = quoted(line, at, limit)
    return _skip(rb"\\*+[\"'`]?", line.text, inside[1], limit) if inside else word_end(line, at, limit)


def _cookie_list(line: Line, _found: re.Match[bytes], at: int, limit: int) -> int:
    end = word_end(line, at, limit)
    while (more := _skip(rb"[;,&] ?(?=[^\s=;]{1,80}=)", line.text, end, limit)) > end:
        if line.text.startswith(b", ", end):
            break
        end = word_end(line, more, limit)
    return end
