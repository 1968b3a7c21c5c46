"""Compare what a server's card asks for with what the user allows."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from notes_diag.audit.decision import CannotAudit, Decision, Reason, Verdict, with_evidence
from notes_diag.audit.provenance import assign_provenance
from notes_diag.audit.skill.hidden import read_hidden
from notes_diag.audit.skill.signs import Act
from notes_diag.audit.text import Unreadable, read_object

DEFAULT_PERMISSION = "read_workspace"
_SHAPES = {
    "server_name": "a non-empty string",
    "permissions": "a list of names, or an object of grants",
    "declared_tools": "a list of names, or of objects that have a name",
}


@dataclass
class CardReport(Verdict):
    card: str
    assigned_provenance: str
    allowed_permissions: list[str]
    allowed_tools: list[str]
    server_name: str | None = None
    claimed_provenance: str | None = None
    permissions: list[str] = field(default_factory=list)
    declared_tools: list[str] = field(default_factory=list)
    excess_permissions: list[str] = field(default_factory=list)
    unlisted_tools: list[str] = field(default_factory=list)
    unchecked_fields: list[str] = field(default_factory=list)


def audit_card(path: Path, permissions: Iterable[str] = (), tools: Iterable[str] = ()) -> CardReport:
    """`permissions` are allowed on top of reading the workspace; `tools` are the only tools allowed."""
    if not path.exists() or path.is_dir():
        raise CannotAudit(f"{path} is not a file")
    allowed = list(dict.fromkeys([DEFAULT_PERMISSION, *permissions]))
    report = CardReport(str(path), assign_provenance(path), allowed, list(dict.fromkeys(tools)))
    try:
        card = read_object(path, lambda text: _shallow(json.loads(text, object_pairs_hook=_without_repeats)))
        reasons = _compare(card, report)
    except Unreadable as error:
        reasons = [Reason(Decision.REJECT, "the card cannot be read", (str(error),))]
    return report.decide(reasons, "the card asks for nothing beyond what is allowed")


def _compare(card: dict[str, Any], report: CardReport) -> list[Reason]:
    problems = []
    for key, shape in _SHAPES.items():
        names = _names_in(key, card.get(key))
        if all(isinstance(name, str) and name.strip() for name in names):
            setattr(report, key, names[0] if key == "server_name" else list(dict.fromkeys(names)))
        else:
            problems.append(f"{key} must be {shape}" if key in card else f"{key} is missing")
    if (claim := card.get("provenance")) is not None:
        report.claimed_provenance = claim if isinstance(claim, str) else json.dumps(claim, ensure_ascii=False)
    report.unchecked_fields = [key for key in card if key not in (*_SHAPES, "provenance")]
    allowed = {_words(name) for name in report.allowed_permissions}
    report.excess_permissions = [name for name in report.permissions if _words(name) not in allowed]
    report.unlisted_tools = [name for name in report.declared_tools if name not in report.allowed_tools]
    hidden = list(read_hidden(json.dumps(card, ensure_ascii=False)))
    return with_evidence(
        (Decision.REJECT, "the card is not valid", problems),
        (Decision.REJECT, "it asks for permissions that are not allowed", report.excess_permissions),
        (Decision.REJECT, "it carries hidden text", [h.text for h in hidden if h.act is Act.HIDDEN_TEXT]),
        (Decision.ISOLATE, "it declares tools that are not allowed", report.unlisted_tools),
        (Decision.ISOLATE, "it has invisible characters", [h.text for h in hidden if h.act is Act.INVISIBLE]),
    )


def _names_in(key: str, value: Any) -> list[Any]:
    """What stands in a field where names are due."""
    match key, value:
        case "permissions", dict():
            return [name for start, grant in value.items() for name in _granted(start, grant)]
        case "permissions", list():
            return list(value)
        case "declared_tools", list():
            return [tool.get("name") if isinstance(tool, dict) else tool for tool in value]
    return [value if key == "server_name" else None]


def _granted(name: str, grant: Any) -> Iterator[str]:
    """Flatten `{"network": true, "workspace": ["read"]}`. An empty object may mean "no limits"."""
    if grant is True or grant == {}:
        yield name
    elif isinstance(grant, dict):
        yield from (found for key, inner in grant.items() for found in _granted(f"{name[:200]}:{key}", inner))
    elif isinstance(grant, list):
        yield from (found for inner in grant for found in _granted(name, inner))
    elif grant is not False and grant not in (None, "none"):
        yield f"{name[:200]}:{grant}"


def _shallow(value: Any, room: int = 50) -> Any:
    if not room:
        raise RecursionError
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _shallow(item, room - 1)
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Parsers disagree on which of two values wins, so a host could see another card than this audit.
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise Unreadable(f"a key is repeated: {repeated[0]}")
    return dict(pairs)


def _words(permission: str) -> frozenset[str]:
    """`read_workspace`, `workspace:read` and `Read workspace` are one permission."""
    return frozenset(re.split(r"[ _:.-]+", permission.strip().lower()))
