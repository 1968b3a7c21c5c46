"""Requests, as web servers and proxies log them."""

from notes_diag.logs.formats.patterns import HEAD, Pattern, decoded

FIELDS = ("client", "user", "method", "path", "query", "status", "bytes", "referer", "user_agent")
_STRING = r'(?:[^"\\]++|\\.)*+'
# The line's first quoted string is the request. After a bracketed stamp it may be any rubbish.
_REQUEST = Pattern(rf'(?P<before>[^"]*+)(?<![^ ])"(?P<request>{_STRING})"')
STATUS = Pattern(r" (?:status: )?(?P<status>\d{3})(?![^ ])")
_TAIL = Pattern(
    rf'{STATUS.source}(?: (?:len: )?(?P<bytes>\d++|-)(?![^ ]))?(?: "(?P<referer>{_STRING})" "(?P<user_agent>{_STRING})")?'
)
_ENVOY = Pattern(
    rf'{STATUS.source} [A-Z,-]++(?: [^\s"]++ [^\s"]++ "{_STRING}")? \d++ (?P<bytes>\d++) \d++ \S++ '
    rf'"(?P<client>[^",]*+)[^"]*+" "(?P<user_agent>{_STRING})"'
)
_HAPROXY = Pattern(r"(?P<client>\S+):\d++ \[\S++ \S++ \S++ [\d/+-]++ (?P<status>\d{3}) \+?(?P<bytes>\d++) ")
TARGET = Pattern(r"(?P<method>[A-Z]{3,16}) (?P<path>[^ ?]++)(?:\?(?P<query>[^ ]*+))?")
_PROTOCOL = Pattern(r".* HTTP/[\d.]{1,3}$")
_CLIENT = Pattern(
    r"(?<![^ :|])(?P<client>[^\s|]+?),? \S++ (?P<user>\S++) \[\d\d?/|"
    r"(?<![^ ])(?P<peer>\d{1,3}(?:\.\d{1,3}){3}|[\da-f]*+:[\da-f:]+?)(?::\d++)?(?: -)? $"
)
_FILE_NAME = Pattern(r"[\w./-]*[A-Za-z][\w./-]*+:(?:\d++:)?(?=\d++\.)")
# The columns that IIS writes unless told otherwise.
_W3C = Pattern(
    r"\S++ \S++ \S++ (?P<method>[A-Z]{3,16}) (?P<path>/\S*+) (?P<query>\S++) \d++ (?P<user>\S++) (?P<client>\S++) "
    r"(?P<user_agent>\S++) (?:(?P<referer>\S++) )?(?P<status>\d{3}) \d++ \d++ \d++$"
)


def read_request(text: bytes, format: str = "") -> dict[str, str]:
    """The fields of the request that `text` reports. One that is written as `-` is absent."""
    if format == "w3c" and (columns := _W3C.match(text)):
        parts = columns.groupdict()
    elif found := _REQUEST.match(text):
        parts = _quoted_request(found["before"][-HEAD:], found["request"], text[found.end() :])
    else:
        return {}
    return {name: decoded(value) for name, value in parts.items() if value and value != b"-"}


def _quoted_request(before: bytes, request: bytes, after: bytes) -> dict[str, bytes]:
    tail = _TAIL.match(after)
    if not (tail and before.endswith(b"] ")) and not _PROTOCOL.match(request[-9:]):
        return {}
    target = TARGET.match(request)
    parts = target.groupdict() if target else {}
    if not tail:
        proxy = _HAPROXY.compiled.search(before)
        return parts | proxy.groupdict() if proxy else {}
    if not tail["referer"] and (envoy := _ENVOY.match(after)):
        return parts | envoy.groupdict()
    return read_client(before) | parts | tail.groupdict()


def read_client(before: bytes) -> dict[str, bytes]:
    found = _CLIENT.compiled.search(before)
    if not found:
        return {}
    client = found["client"] or found["peer"]
    name = _FILE_NAME.match(client)  # as grep writes it
    return {"client": client[name.end() :] if name else client, "user": found["user"]}
