"""Readers for credentials whose own syntax says where they end."""

import re

from notes_diag.trust.masking.lookalikes import WORD
from notes_diag.trust.masking.values import Line, Read, compiled, hide, quoted, skip, word_end

_PORT = rb"(?:\d{1,5}|<\*>)(?:\\?/|[?#,][^@=:\s]{0,64}+[=:])|[0-9a-f:]{0,40}+\]"
_WORDS = WORD + rb"(?:[_-][a-z]{1,12})?[.=]?"
_CURL_USER = rb"(?:[^\s|;]{1,200}+ ){0,24}?(?:-u ?|--user[ =])"


def whole(line: Line, found: re.Match[bytes]) -> Read:
    """The pattern's first group, or else all of it."""
    return hide(line, *found.span(1 if found.re.groups else 0)), found.end()


def element(line: Line, found: re.Match[bytes]) -> Read:
    """The text of an XML element. Without a closing tag, `<token>` is a placeholder in prose."""
    at = found.end()
    limit = line.limit(at)
    if line.text.startswith(b"<![CDATA[", at):
        end = line.text.find(b"]]>", at, limit)
        end = limit if end < 0 else end
        return hide(line, at + len(b"<![CDATA["), end), end
    end = skip(rb"[^<]*+", line.text, at, limit)
    return (hide(line, at, end) if line.text.startswith((b"</", b"<\\/"), end) else []), end


def url_password(line: Line, found: re.Match[bytes]) -> Read:
    """From the colon after the user's name to the last `@` before the host."""
    text, start = line.text, found.end()
    if compiled(_PORT).match(line.lower, start):
        return [], start
    first = skip(rb'(?>(?:[^\s"@\\]++|\\[^\snr])*)', text, start, len(text))
    if not text.startswith(b"@", first):
        return [], first
    end = skip(rb'(?>(?:[^\s/?@",\\]*+@)+)', text, first, len(text))
    return hide(line, start, end - 1), end


def dsn_password(line: Line, found: re.Match[bytes]) -> Read:
    """Go's `user:password@tcp(host)`."""
    return hide(line, found.start() + 1, line.text.rindex(b"@", 0, found.end())), found.end()


def curl_password(line: Line, found: re.Match[bytes]) -> Read:
    """`curl -u user:password`, perhaps in quotes."""
    at = skip(_CURL_USER, line.text, found.end(), len(line.text))
    limit = line.limit(at)
    if at == found.end() or line.limit(found.end()) != limit:
        return [], found.end()
    start, end = quoted(line, at, limit) or (at, word_end(line, at, limit))
    colon = line.text.find(b":", start, end)
    return (hide(line, colon + 1, end) if colon >= 0 else []), end


def bearer(line: Line, found: re.Match[bytes]) -> Read:
    """A bearer token outside a header, unless it is a word, as in "Bearer authentication"."""
    start = found.end()
    end = skip(rb"(?>(?:[\w.~+/=%-]++|\\/)*)", line.text, start, len(line.text))
    is_word = end - start < 8 or compiled(_WORDS).fullmatch(line.text, start, end)
    return ([], start) if is_word else (hide(line, start, end), end)


def jwt(line: Line, found: re.Match[bytes]) -> Read:
    """Three or five dotted parts, or two where the line was cut. One part is only base64."""
    header = skip(rb"[\w-]*+=*+", line.text, found.end(), len(line.text))
    end = skip(rb"\.\.?[\w-]{2,}+=*+(?:\.[\w-]++=*+){0,3}", line.text, header, len(line.text))
    return (hide(line, found.start(), end) if end > header else []), end


def openai_key(line: Line, found: re.Match[bytes]) -> Read:
    """`sk-` also starts plain names, such as a Slovak locale's."""
    end = skip(
        rb"(?:(?:ant|proj|svcacct|live|test)-[\w-]{12}|[A-Za-z0-9]{16})[\w-]*+",
        line.text,
        found.end(),
        len(line.text),
    )
    return (hide(line, found.end() - len(b"sk-"), end) if end > found.end() else []), end


def random_key(line: Line, found: re.Match[bytes]) -> Read:
    """A bare `key` is usually a map's. It is a credential when its value is long and random."""
    start = found.end()
    end = skip(rb"(?=[a-z0-9]*+[A-Z])[\w+/-]*+={0,2}", line.text, start, len(line.text))
    value = line.text[start:end]
    changes = compiled(rb"[a-z][A-Z0-9]|[0-9][A-Za-z]|[A-Z][0-9]").findall(value)
    is_random = (
        len(value) >= 20 and len(changes) * 6 > len(value) and not value.isupper() and not value.isalpha()
    )
    return (hide(line, start, end) if is_random else []), end
