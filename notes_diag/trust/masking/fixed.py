"""Readers for credentials whose own syntax says where they end."""

import re
from binascii import a2b_base64

from notes_diag.trust.masking.lookalikes import WORD, is_common_word, is_harmless
from notes_diag.trust.masking.looks import GENERATED, RANDOM, SECRET
from notes_diag.trust.masking.values import CLOSING, Line, Read, compiled, hide, quoted, skip, word_end

_PORT = rb"(?:\d{1,5}|<\*>)(?:\\?/|[?#,][^@=:\s]{0,64}+[=:])|[0-9a-f:]{0,40}+\]"
_WORDS = WORD + rb"(?:[_-][a-z]{1,12})?[.=]?"
_TOKEN = rb"(?>(?:[\w.~+/=%-]++|\\/)*)"
_PROTOCOL = rb"ftp|pop3|imap|\bcmd\b|\bcommand\b|\bc: "
_AUTH_USER_QUOTED = rb"""b?\\*+["'][^\s"'\\]{1,64}+\\*+["'],? ?(?=b?\\*+["'](?![^"']*+["']:))"""
_AUTH_USER = rb"""([A-Za-z][\w.-]{0,32}+) (?:(?<=PLAIN )|(?<=default )|(?=[^\s"=]++=*+(?:"|\\[nr]|$)))"""


def whole(line: Line, found: re.Match[bytes]) -> Read:
    """The pattern's first group, or else all of it."""
    return hide(line, *found.span(1 if found.re.groups else 0)), found.end()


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


def basic(line: Line, found: re.Match[bytes]) -> Read:
    """`Basic` is a plain word too, so what follows must be `user:password` in base64, or look random."""
    start = found.end()
    end = skip(_TOKEN, line.text, start, len(line.text))
    whole_groups = line.text[start : skip(rb"(?:[A-Za-z0-9+/]{4})*+", line.text, start, end)]
    is_pair = compiled(rb"[\w.@+\\-]{2,}+:[ -~]*+").fullmatch(a2b_base64(whole_groups))
    is_random = end - start >= 10 and RANDOM.fits(line.text, start, end)
    return (hide(line, start, end), end) if is_pair or is_random else ([], start)


def redis_auth(line: Line, found: re.Match[bytes]) -> Read:
    """`AUTH [user] password`. In quotes it is a command, and bare it may be the start of a sentence."""
    text, at = line.text, found.end()
    in_quotes = ord('"') in found[0] or ord("'") in found[0]
    if in_quotes:
        at = skip(_AUTH_USER_QUOTED, text, at, len(text))
        inside = quoted(line, at, line.limit(at))
        if not inside or text.startswith((b'":', b'\\":', b"':"), inside[1]):
            return [], at
        is_command = b"," not in found[0] or (
            text.startswith(b"AUTH", found.start()) and not text[slice(*inside)].isupper()
        )
        if is_command or SECRET.fits(text, *inside):
            return hide(line, *inside), inside[1]
        return [], at
    if not text.startswith(b"AUTH", found.start()):
        return [], at
    user = compiled(_AUTH_USER).match(text, at)
    if user and not is_common_word(user[1].lower()):
        at = user.end()
    end = word_end(line, at, line.limit(at))
    return (hide(line, at, end), end) if SECRET.fits(text, at, end) else ([], found.end())


def piped(line: Line, found: re.Match[bytes]) -> Read:
    """What `echo` sends to a program that reads a password. For chpasswd, the user's name comes first."""
    start, end = found.span("sent")
    inside = quoted(line, start, end)
    if inside and skip(CLOSING, line.text, inside[1], end) == end:
        start, end = inside
    if b"chpasswd" in line.lower[found.end() : found.end() + 32]:
        start = skip(rb"[\w.${}-]++:", line.text, start, end)
    return ([] if is_harmless(line.text, b"", start, end) else hide(line, start, end)), found.end()


def sent_to_server(line: Line, found: re.Match[bytes]) -> Read:
    """The last word of `PASS X` in FTP and POP3, and of `a1 LOGIN bob X` in IMAP. Tests print PASS too."""
    text, at = line.text, found.end()
    limit = line.limit(at)
    inside = quoted(line, at, limit)
    start, end = inside or (at, skip(rb"""(?:[^\s"'\\]|["'](?=\w)|\\(?![\\"'rn]))*+""", text, at, limit))
    if not compiled(rb"""[\\"']|\s*+\Z""").match(text, end) or is_harmless(text, b"", start, end):
        return [], at
    is_protocol = compiled(_PROTOCOL).search(line.lower, max(found.start() - 200, 0), found.start())
    is_name = compiled(rb"(?i)test|\S*[/.](?:test|spec)|\S*::").match(text, start, end)
    is_secret = is_protocol or (SECRET.fits(text, start, end) and not is_name)
    return (hide(line, start, end) if is_secret else []), end


def link_token(line: Line, found: re.Match[bytes]) -> Read:
    """A path's part that opens an account, as in a link sent by mail. It may follow a verb or a user's id."""
    look = SECRET if found["sure"] else GENERATED
    at = found.end()
    for _ in range(3):
        part = compiled(rb"\\*+/([\w%=~.-]++)").match(line.text, at)
        if not part:
            break
        is_file = compiled(rb"\.[a-z\d]{2,5}\Z").search(part[1])
        if not is_file and not part[1].isdigit() and look.fits(part[1]):
            return hide(line, *part.span(1)), part.end()
        at = part.end()
    return [], found.end()


def bearer(line: Line, found: re.Match[bytes]) -> Read:
    """A bearer token outside a header, unless it is a word, as in "Bearer authentication"."""
    start = found.end()
    end = skip(_TOKEN, line.text, start, len(line.text))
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
