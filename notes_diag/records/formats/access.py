"""A request with its status: in quotes, as the common log format and many others have it, or bare."""

from typing import NamedTuple

import stringzilla as sz

from notes_diag.records.formats.patterns import HEAD, STRING, Pattern, Spans, decoded, fields_at, spans_of

FIELDS = ("client", "user", "method", "path", "query", "status", "bytes", "referer", "user_agent")
# The line's first quoted string is the request. After a bracketed stamp it may be any rubbish.
# Apache writes an empty user name as "".
_REQUEST = Pattern(rf'(?P<before>{STRING}(?:(?<= )""(?= \[){STRING})?)(?<![^ ])"(?P<request>{STRING})"')
_OUTCOME = Pattern(r" (?P<status>\d{3})(?![^ ])(?: (?P<bytes>\d++|-)(?![^ ]))?")
_AGENT = Pattern(rf'"(?P<referer>{STRING})" "(?P<user_agent>{STRING})"')
_BEFORE_AGENT = Pattern(r'( \d{3}(?: \d{1,20}| -)? )(?=")|[ \d-]*+')
_METHOD = Pattern(r"[A-Z]{3,16}+ (?=[^ ?])")
_TARGET = Pattern(r"(?P<method>[A-Z]{3,16}) (?P<path>[^ ?]++)(?:\?(?P<query>[^ ]*+))?")
_PROTOCOL = Pattern(r".* HTTP/[\d.]{1,3}$")
_CLIENT = Pattern(
    r"(?<![^ |])(?:[\w./-]++:(?:\d++:)?(?=\d++\.))?"  # a file's name, as grep writes it
    r"(?P<client>[^\s|,]++)(?:, ?[^\s,]++)*,? "  # of a forwarded list, the first
    r"(?:- (?P<user_>[A-Za-z]++ \w++)|\S++ (?P<user>\S++)) \[(?:\d\d?/|\d{4}-)|"
    r"(?<![^ ])(?P<client_>\d{1,3}(?:\.\d{1,3}){3}|[\da-f]*+:[\da-f:]+?)(?::\d++)?(?: -)? $"
)

BARE_FIELDS = ("client", "method", "path", "query", "status", "bytes", "duration")
PROXIES = ("access", "epoch")  # the formats whose requests may name a host, and not only a path
PATH_CUE, HOST_CUES = b" /", (b" http", b"CT ")
_METHODS = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT"
METHOD_ENDS = [method[-2:].encode() for method in _METHODS.split("|")]  # one stands before a cue's space
_CODE = r"(?P<status>10[01]|20[0-7]|30[0-8]|4[0-2]\d|4(?:31|44|51|99)|50\d|52\d)"
_BARE = Pattern(
    f"(?P<method>{_METHODS}) "
    r"(?:(?<=CONNECT )\S++|(?:https?(?:://[^/\s]*+| \S++ \"?))?"
    r'(?P<path>/[^\s?"]*+)(?:\?(?P<query>[^\s"]*+))?"?)(?: HTTP/[\d.]++)?'
    rf"(?:(?: (?:[-=]++>?|\|))? ++{_CODE}(?![\w.]| ?ms\b)(?: (?P<bytes>\d++)(?![\w.]| ?ms\b))?)?"
    r"(?:[^\d]{1,24}+(?P<duration>\d[\d.]*+ ?m?s)\b)?"
)
_STATUS_BEFORE = Pattern(rf"(?<![^ /\[]){_CODE}\]? (?:(?P<bytes>\d++) |- )?$")
_STATUS_REACH = 26  # the longest that it matches, with a size of 20 digits
_ADDRESS = r"(?<![\w./])(?P<client>\d{1,3}(?:\.\d{1,3}){3})(?![\w.])"
_ANY_CLIENT, _NAMED_CLIENT = Pattern(_ADDRESS), Pattern(rf"(?:[Cc]lient|from) {_ADDRESS}")


class Piece(NamedTuple):
    reach: int  # see `memory`
    end: int = 0  # 0 if there is none


def read_request(text: bytes, format: str, *, status_only: bool = False) -> dict[str, str]:
    """The fields of the request that `text` reports. The opening of an access log has read its client."""
    found = ord('"') in text and _REQUEST.match(text)
    if not found:
        return {}
    before, request, after = found["before"][-HEAD:], found["request"], text[found.end() :]
    outcome = _OUTCOME.match(after)
    if not outcome or not ((format == "access" and before.endswith(b"] ")) or names_protocol(request[-9:])):
        return {}
    if status_only:
        return {"status": outcome["status"].decode()}
    client = {} if format == "access" else read_client(before)
    agent = read_agent(after[find_agent(after).end :])
    return client | read_target(request) | read_outcome(after) | agent


def read_bare_request(line: bytes, format: str) -> dict[str, str]:
    """A method and its target before any quote, with a status beside them: `GET /a 502`, `502 GET /a`."""
    unquoted = line.partition(b'"')[0]
    is_cued = sz.contains(unquoted, PATH_CUE) or (format in PROXIES and any(x in unquoted for x in HOST_CUES))
    found = is_cued and _BARE.compiled.search(line)
    if not found or found.start() > len(unquoted):
        return {}
    if format not in PROXIES and found.start("path") != found.end("method") + 1:
        return {}
    if (before := line[: found.start()][-HEAD:])[-1:].isalnum():
        return {}
    earlier = None if found["status"] else _STATUS_BEFORE.compiled.search(before, len(before) - _STATUS_REACH)
    if not (found["status"] or earlier):
        return {}
    client = _NAMED_CLIENT.compiled.search(line) or _ANY_CLIENT.compiled.search(before)
    fields = {
        name: value
        for each in (found, earlier, client)
        if each
        for name, value in each.groupdict().items()
        if value
    }
    return {name: decoded(value.replace(b" ", b"")) for name, value in fields.items()}


def names_protocol(ending: bytes) -> bool:
    return bool(_PROTOCOL.match(ending))


def find_method(request: bytes) -> Piece:
    """The method and the space after it, if a path follows."""
    found = _METHOD.match(request)
    return Piece(found.end() + 1, found.end()) if found else Piece(18)


def find_agent(after: bytes) -> Piece:
    """The status and size, if a quoted referer follows."""
    found = _BEFORE_AGENT.match(after)
    assert found
    return Piece(found.end() + 1, found.end() if found[1] else 0)


def find_client(before: bytes) -> Spans:
    return spans_of(_CLIENT.compiled.search(before))


def read_client(before: bytes, /) -> dict[str, str]:
    return fields_at(find_client(before), before)


def read_outcome(after: bytes, /) -> dict[str, str]:
    return fields_at(spans_of(_OUTCOME.match(after)), after)


def read_target(request: bytes, /) -> dict[str, str]:
    return fields_at(spans_of(_TARGET.match(request)), request)


def read_agent(rest: bytes, /) -> dict[str, str]:
    return fields_at(spans_of(_AGENT.match(rest)), rest)
