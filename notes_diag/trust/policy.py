"""The operator's policy: strict JSON, checked in full before anything is served."""

import codecs
import json
import os
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from datetime import tzinfo

MAX_BYTES = 1 << 20
TOOLS = (
    *("log_list", "log_tail", "log_search", "log_summary"),
    *("note_list", "note_read", "log_rotate_plan", "log_rotate_apply"),
)
DECISIONS = ("connect_minimal", "isolate", "reject")


class SetupError(Exception):
    """Start-up must stop. The message names keys and lines, but quotes nothing from a file."""


class RotationPolicy(NamedTuple):
    files: tuple[str, ...] = ()
    keep: int | None = None


class JournalPolicy(NamedTuple):
    units: tuple[str, ...] = ()
    directory: str = ""


class OpenSearchPolicy(NamedTuple):
    url: str = ""
    indices: tuple[str, ...] = ()
    time_field: str = "@timestamp"
    message_field: str = "message"
    level_field: str = "log.level"
    ca_file: str = ""


class Policy(NamedTuple):
    """Paths are absolute. A `timezone` of None is this machine's."""

    logs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    timezone: "tzinfo | None" = None
    encodings: Mapping[str, str] = MappingProxyType({})
    mask_secrets: bool = True
    rotation: RotationPolicy = RotationPolicy()
    deny_chains: tuple[tuple[str, ...], ...] = ()
    skills: Mapping[str, str] = MappingProxyType({})
    journal: JournalPolicy = JournalPolicy()
    opensearch: OpenSearchPolicy = OpenSearchPolicy()
    external_content: str = "untrusted"


# A reader turns a JSON value into the policy's value; its second argument is the key, for errors.
Reader = Callable[[Any, str], Any]


def _require(holds: object, key: str, what: str) -> None:
    if not holds:
        raise SetupError(f"invalid policy: {key} must be {what}")


def _text(value: Any, key: str) -> str:
    _require(isinstance(value, str) and value and value.isprintable(), key, "non-empty, printable text")
    return str(value)


def _flag(value: Any, key: str) -> bool:
    _require(isinstance(value, bool), key, "true or false")
    return bool(value)


def _count(value: Any, key: str) -> int:
    _require(type(value) is int and value >= 1, key, "a whole number, 1 or more")
    return int(value)


def _zone(value: Any, key: str) -> "tzinfo":
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(_text(value, key))
    except (KeyError, ValueError, OSError):
        raise SetupError(f"invalid policy: {key} must be an IANA zone such as Europe/Berlin") from None


def _encoding(value: Any, key: str) -> str:
    try:
        "\n".encode(_text(value, key))
    except (LookupError, ValueError):
        raise SetupError(f"invalid policy: {key} must be a text encoding such as cp1251") from None
    return codecs.lookup(value).name


def _url(value: Any, key: str) -> str:
    url = _text(value, key)
    _require(url.startswith(("https://", "http://")), key, "an http or https address")
    _require("@" not in url, key, "free of credentials, which come from the environment")
    return url


def _one_of(choices: tuple[str, ...]) -> Reader:
    def read(value: Any, key: str) -> Any:
        _require(value in choices, key, " or ".join(f'"{choice}"' for choice in choices))
        return value

    return read


def _list_of(item: Reader, at_least: int = 0) -> Reader:
    def read(value: Any, key: str) -> tuple[Any, ...]:
        _require(isinstance(value, list), key, "a list")
        _require(len(value) >= at_least, key, f"a list of at least {at_least}")
        return tuple(item(each, f"entry {n} of {key}") for n, each in enumerate(value, 1))

    return read


def _map_of(item: Reader) -> Reader:
    def read(value: Any, key: str) -> dict[str, Any]:
        _require(isinstance(value, dict), key, "an object")
        return {name: item(each, f"each value of {key}") for name, each in value.items()}

    return read


def _section(build: Callable[..., Any], needs: tuple[str, ...] = (), /, **readers: Reader) -> Reader:
    def read(value: Any, key: str) -> Any:
        where = key or "the top level"
        _require(isinstance(value, dict), where, "an object")
        for position, name in enumerate(value, 1):
            if name not in readers:
                from difflib import get_close_matches

                near = "".join(f" Did you mean {x}?" for x in get_close_matches(name[:50], readers, n=1))
                raise SetupError(
                    f"invalid policy: unknown key (number {position} in {where}).{near} "
                    f"The keys there are: {', '.join(readers)}"
                )
        for name in needs if value else ():
            _require(name in value, f"{key}.{name}", "given")
        return build(**{name: readers[name](x, f"{key}.{name}".lstrip(".")) for name, x in value.items()})

    return read


def _reader(folder: str) -> Reader:
    def path(value: Any, key: str) -> str:
        return os.path.join(folder, os.path.expanduser(_text(value, key)))

    return _section(
        Policy,
        external_content=_one_of(("untrusted",)),
        logs=_list_of(path),
        notes=_list_of(path),
        timezone=_zone,
        encodings=_map_of(_encoding),
        mask_secrets=_flag,
        rotation=_section(RotationPolicy, files=_list_of(_text), keep=_count),
        deny_chains=_list_of(_list_of(_one_of(TOOLS), at_least=1)),
        skills=_map_of(_one_of(DECISIONS)),
        journal=_section(JournalPolicy, units=_list_of(_text), directory=path),
        opensearch=_section(
            OpenSearchPolicy,
            ("url", "indices"),
            url=_url,
            indices=_list_of(_text),
            time_field=_text,
            message_field=_text,
            level_field=_text,
            ca_file=path,
        ),
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            known = f" ({name})" if name in Policy._fields else ""
            raise SetupError(f"invalid policy: a key is repeated{known}")
        found[name] = value
    return found


def load_policy(path: str) -> Policy:
    if not os.path.isfile(path):
        raise SetupError("the policy file does not exist, or is not a regular file")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        _require(len(data) <= MAX_BYTES, "the file", "at most 1 MiB")
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise SetupError(f"the policy file cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise SetupError(
            f"invalid policy: not JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Strict JSON has straight double quotes, no comments and no trailing commas"
        ) from None
    except UnicodeError:
        raise SetupError("invalid policy: the file is not in UTF-8 or UTF-16") from None
    except (RecursionError, ValueError):
        raise SetupError("invalid policy: nested too deeply, or a number is too long") from None
    policy: Policy = _reader(os.path.dirname(os.path.abspath(path)))(document, "")
    return policy
