"""What a field's name says of its values."""

import re
from functools import lru_cache

# Of a name in lower case, with _ between its words.
_DURATION = (
    r"duration|latency|elapsed|(?:^|_)(?:took|dur|u?rt|rtt)(?:_|$)|time_?(?:taken|spent)"
    r"|(?:^|_)(?:ms|millis|secs|seconds)$"
    r"|(?:request|resp|response|query|exec|execution|process|processing|run|service|total|wait)_?time"
)
_SETTING = r"time_?out|limit|interval|ttl|(?:^|_)(?:age|max|min|at|start|end|ts)(?:_|$)|uptime|stamp|epoch"
_SIZE = r"bytes|size|length|(?:^|_)(?:len|time|date)(?:_|$)"
_MILLISECONDS = {
    "ns|nanos": 1e-6,
    "us|usec|micros|microseconds": 1e-3,
    "ms|msec|millis|milliseconds": 1,
    "s|sec|secs|seconds": 1e3,
}
_VERSION = r"(?<!http)(?<!tls)(?<!ssl)(?<!proto)(?:^|_)(?:version|ver|release|revision|build|commit|image)$"


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z]+", "_", name).lower()


def is_duration(name: str) -> bool:
    return bool(re.search(_DURATION, words(name)))


def is_setting(name: str) -> bool:
    """A span of time that was chosen, or an instant, and not the time that something took."""
    return bool(re.search(_SETTING, words(name)))


def is_measure(name: str) -> bool:
    return is_duration(name) or bool(re.search(_SIZE, words(name)))


def milliseconds(name: str) -> float | None:
    """What the unit that the name ends with is worth."""
    return next(
        (worth for units, worth in _MILLISECONDS.items() if re.search(f"_(?:{units})$", words(name))), None
    )


def is_version(name: str) -> bool:
    """Of the program, and not of a protocol."""
    return bool(re.search(_VERSION, words(name)))
