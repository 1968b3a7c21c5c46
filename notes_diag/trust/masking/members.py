"""Credentials that are known by their parent's name: `"secrets": {"db": "X"}` and `tokens=['X']`."""

import re

from notes_diag.trust.masking.lookalikes import is_harmless
from notes_diag.trust.masking.looks import SECRET
from notes_diag.trust.masking.values import CLOSING, QUOTE, Line, Read, Span, compiled, hide, quoted, skip

_ONLY_SECRETS = r"secrets|passwords|(?:api|access|secret|private|signing|encryption)[_-]?keys"
_SEVERAL = rf"{_ONLY_SECRETS}|tokens"
PARENT = rf"(?:{_SEVERAL}|secret|token|credentials?|creds)"
HINTS = "secret|tokens|token\"|token'|token\\|token:|token =|token=>|token={|token=map|passwords|keys|cred"
# A list under a singular name is masked whole, by that name.
_OPENS = rf"(?:{QUOTE})? ?(?:=>|[=:]) ?"
LEAD = rf"{PARENT}{_OPENS}(?:%?\{{|map\[)|(?:{_SEVERAL}){_OPENS}\["
SIGN = rf"""{PARENT}[\\"' ]*[=:]>? ?(?:%?\{{|(?:map)?\[)"""

# Members that say which credential is meant, rather than what it is.
_DESCRIBES = (
    rb"(?i)(?:name|user|login|id|type|kind|path|file|ur[il]|host|region|version|arn|ref|_at|time|date|scope"
    rb"|namespace|source|provider|backend|email|sub|iss|aud|jti|status|state|error|message|reason|mode)s?\Z"
)
_TIED = rb" ?(?:=>|:|=(?![=\s,}\]]|\Z))"


def read(line: Line, found: re.Match[bytes]) -> Read:
    """Such a container holds names and counts too, so a value must look like a secret."""
    text, at, limit = line.text, found.end(), line.limit(found.end())
    holds_only_secrets = found[0].endswith(b"{") and compiled(_ONLY_SECRETS.encode()).match(found[0])
    spans: list[Span] = []
    depth, key = 1, b""
    while depth and (at := skip(rb"[\s,]*+", text, at, limit)) < limit:
        if text[at] in b"[{]}":
            depth += 1 if text[at] in b"[{" else -1
            at, key = at + 1, b""
            continue
        if inside := quoted(line, at, limit):
            (start, end), after = inside, skip(CLOSING, text, inside[1], limit)
        else:
            start = at
            after = end = skip(rb"""[\w.-]++(?=%s)|[^\s,\[\]{}"'\\]++""" % _TIED, text, at, limit)
        if (at := skip(_TIED, text, after, limit)) > after:
            key = text[start:end]
            continue
        if after == start:
            break
        is_likely = (holds_only_secrets and inside and depth == 1) or (
            SECRET.fits(text, start, end) and not compiled(rb"[\d.eE+-]++").fullmatch(text, start, end)
        )
        if (
            is_likely
            and not compiled(_DESCRIBES).search(key)
            and not is_harmless(text, b"secret", start, end)
        ):
            spans += hide(line, start, end)
    return spans, at
