"""The operator's policy: strict JSON, checked in full before anything is served."""

import json
import os
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from notes_diag.trust.policy import formats, guard, skills
from notes_diag.trust.policy import readers as read
from notes_diag.trust.policy.readers import Reader, SetupError

if TYPE_CHECKING:
    from datetime import tzinfo

__all__ = ["TOOLS", "Policy", "SetupError", "load_policy"]

MAX_BYTES = 1 << 20
TOOLS = (
    *("log_list", "log_tail", "log_search", "log_summary", "log_overview", "log_read"),
    *("note_list", "note_read", "log_rotate_plan", "log_rotate_apply"),
)


class RotationPolicy(NamedTuple):
    files: tuple[str, ...] = ()
    keep: int | None = None


class Policy(NamedTuple):
    """Paths are absolute. A `timezone` of None is this machine's."""

    logs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    timezone: "tzinfo | None" = None
    encodings: Mapping[str, str] = MappingProxyType({})
    formats: Mapping[str, Any] = MappingProxyType({})
    mask_secrets: bool = True
    index: bool = True  # type: ignore[assignment]  # hides tuple.index, which nothing calls
    rotation: RotationPolicy = RotationPolicy()
    deny_chains: tuple[tuple[str, ...], ...] = ()
    skills: Mapping[str, str] = MappingProxyType({})
    sources: Mapping[str, Any] = MappingProxyType({})  # by key, the sections that sources read themselves
    servers: Mapping[str, guard.ServerPolicy] = MappingProxyType({})
    labels: Mapping[str, guard.Label] = MappingProxyType({})
    external_content: str = "untrusted"
    path: str = ""  # a grant holds for one file,
    digest: str = ""  # while it says the same

    @property
    def closes_some(self) -> bool:
        return any(label.needs_grant for label in self.labels.values())


Sections = Mapping[str, Callable[[Reader], Reader]]


def _reader(folder: str, sections: Sections) -> Reader:
    def path(value: Any, key: str) -> str:
        return os.path.join(folder, os.path.expanduser(read.text(value, key)))

    def build(**given: Any) -> Policy:
        sources = {key: given.pop(key) for key in sections if key in given}
        return Policy(**given, sources=sources)

    return read.section(
        build,
        external_content=read.one_of(("untrusted",)),
        logs=read.list_of(path),
        notes=read.list_of(path),
        timezone=read.zone,
        encodings=read.map_of(read.encoding),
        formats=formats.declared,
        mask_secrets=read.flag,
        index=read.flag,
        rotation=read.section(RotationPolicy, files=read.list_of(read.text), keep=read.count),
        deny_chains=read.list_of(read.list_of(read.text, at_least=1)),
        skills=skills.decisions,
        **{key: reader(path) for key, reader in sections.items()},
        servers=guard.servers(folder),
        labels=guard.labels,
    )


def _with_references(policy: Policy) -> Policy:
    """Chains and labels name tools and sinks, which `servers` may add to."""
    guard.check_labels(policy.labels, policy.servers)
    chains = read.list_of(read.list_of(read.one_of((*TOOLS, *guard.listed(policy.servers)))))
    named = [list(map(guard.offered_name, chain)) for chain in policy.deny_chains]
    return policy._replace(deny_chains=chains(named, "deny_chains"))


def _without_repeats(pairs: list[tuple[str, Any]], sections: Sections) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            known = f" ({name})" if name in (*Policy._fields, *sections) else ""
            raise SetupError(f"invalid policy: a key is repeated{known}")
        found[name] = value
    return found


def load_policy(path: str, sections: Sections = MappingProxyType({})) -> Policy:
    """`sections` are the sources' own: `sources.READERS`."""
    if not os.path.isfile(path):
        raise SetupError("the policy file does not exist, or is not a regular file")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        read.require(len(data) <= MAX_BYTES, "the file", "at most 1 MiB")
        document = json.loads(data, object_pairs_hook=lambda pairs: _without_repeats(pairs, sections))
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
    policy: Policy = _reader(os.path.dirname(os.path.abspath(path)), sections)(document, "")
    from hashlib import sha256

    digest = sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
    return _with_references(policy)._replace(path=os.path.realpath(path), digest=digest)
