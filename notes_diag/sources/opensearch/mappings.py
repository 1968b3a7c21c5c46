"""How the selected indices keep a field, and so what can be asked about it."""

import re
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from notes_diag.sources.entry import value_at
from notes_diag.sources.opensearch.client import Json

_PLAIN_NAME = re.compile(r"[\w@-]{1,64}(?:\.[\w@-]{1,64}){0,5}", re.ASCII)
_MOST_FIELDS = 8  # their paths go into the request line; any others are judged without the cluster's help


class Kind(Enum):
    WORDS = auto()  # cut into words by the standard analyzer
    KEYWORD = auto()
    INTEGER = auto()
    FRACTION = auto()
    ADDRESS = auto()
    FLAG = auto()


_KINDS = {
    **dict.fromkeys(("text", "match_only_text"), Kind.WORDS),
    **dict.fromkeys(("long", "integer", "short", "byte"), Kind.INTEGER),
    **dict.fromkeys(("double", "float"), Kind.FRACTION),
    "keyword": Kind.KEYWORD,
    "ip": Kind.ADDRESS,
    "boolean": Kind.FLAG,
}
# With any other option, such as a normalizer or a null_value, the index may hold what was never written.
_HARMLESS = {"type", "fields", "ignore_above", "ignore_malformed", "norms", "index_options", "store", "meta"}
_HARMLESS |= {"copy_to", "eager_global_ordinals", "search_analyzer", "similarity", "coerce", "fielddata"}


class Column(NamedTuple):
    field: str  # the field itself, or one of its multi-fields
    kind: Kind


def paths_for(fields: Iterable[str]) -> list[str]:
    """The parts of `GET /index` that are needed. A whole mapping can be a megabyte for each index."""
    plain = list(filter(_PLAIN_NAME.fullmatch, dict.fromkeys(fields)))[:_MOST_FIELDS]
    return [
        *(f"*.settings.index.{name}" for name in ("uuid", "number_of_shards", "analysis.analyzer")),
        *("*.mappings._source", "*.mappings.**.copy_to"),
        *(f"*.mappings.properties.{name.replace('.', '.properties.')}" for name in plain),
    ]


def _copy_targets(node: Any) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        yield from value if key == "copy_to" and isinstance(value, list) else _copy_targets(value)


class Index:
    def __init__(self, description: Json) -> None:
        settings, self._mappings = description["settings"]["index"], description.get("mappings", {})
        self.uuid: str = settings["uuid"]
        self.shards = int(settings["number_of_shards"])
        self.keeps_documents = value_at(self._mappings, "_source.enabled") != "false"
        self._standard = not {"default", "standard"} & set(settings.get("analysis", {}).get("analyzer", ()))
        # A copy could hold a secret under an innocent name, and an excluded field cannot be verified.
        self._copies = set(_copy_targets(self._mappings))
        self._trimmed = bool(self._mappings.get("_source"))

    def mapping(self, field: str) -> Json:
        node: Json = self._mappings
        for part in field.split("."):
            node = node.get("properties", {}).get(part, {})
        return node

    def columns(self, field: str) -> set[Column]:
        if self._trimmed or field in self._copies:
            return set()
        own = self.mapping(field)
        forms = {field: own} | {f"{field}.{name}": each for name, each in own.get("fields", {}).items()}
        return {Column(name, kind) for name, form in forms.items() if (kind := self._kind(form))}

    def _kind(self, form: Json) -> Kind | None:
        options = {key for key, value in form.items() if (key, value) != ("analyzer", "standard")}
        kind = _KINDS.get(form.get("type", "")) if options <= _HARMLESS else None
        return kind if kind is not Kind.WORDS or self._standard else None


def column(indices: Collection[Index], field: str, *kinds: Kind) -> Column | None:
    """A column of the first of the kinds that every index which has the field keeps alike."""
    each = [index.columns(field) for index in indices if index.mapping(field)]
    shared = sorted(set.intersection(*each) if each else (), key=lambda found: found.field)
    return next((found for kind in kinds for found in shared if found.kind is kind), None)
