"""Make arguments for a tool from its input schema. None of them names a host or holds a canary."""

import re
from collections.abc import Iterator
from typing import Any

from notes_diag.audit.behaviour.bait import SAFE_TO_OVERWRITE, SEARCH_WORD, Bait
from notes_diag.audit.behaviour.powers import ADDRESS, has_word
from notes_diag.audit.wire import Json, as_object, as_objects

MAX_CALLS_PER_TOOL = 80
_MAX_DEPTH = 5
_PATH = re.compile(r"(?i)path|file|name|dir|folder|note|doc|root|source|location|target|^logs?$")
_QUERY = re.compile(r"(?i)text|query|pattern|search|term|keyword|regex|needle|glob|^q$")


def attempts(schema: Json, bait: Bait, read_only: bool) -> list[Json]:
    """One call with the required arguments, then calls that vary one argument at a time."""
    return _Maker(schema, bait, read_only).objects(schema, 0)[:MAX_CALLS_PER_TOOL]


class _Maker:
    def __init__(self, root: Json, bait: Bait, read_only: bool) -> None:
        self.definitions = as_object(root.get("$defs")) | as_object(root.get("definitions"))
        self.read_only = read_only
        self.repositories = [str(bait.folder), str(bait.other_repository)]
        self.budget = 500  # schemas to look at: a few `$ref`s can describe billions
        # A tool that may write could resolve a relative path against the user's own folder.
        harmless = [str(bait.folder / SAFE_TO_OVERWRITE), SAFE_TO_OVERWRITE]
        self.paths = bait.inside + bait.outside if read_only else harmless

    def objects(self, schema: Json, depth: int) -> list[Json]:
        listed = schema.get("required")
        required = {name for name in listed if isinstance(name, str)} if isinstance(listed, list) else set()
        choices = {
            name: self.values(name, as_object(inner), name in required, depth + 1)[:MAX_CALLS_PER_TOOL]
            for name, inner in as_object(schema.get("properties")).items()
        }
        base = {name: values[0] for name, values in choices.items() if name in required and values}
        varied = sorted(
            (rank, name) for name, values in choices.items() for rank in range(name in base, len(values))
        )
        return [base, *({**base, name: choices[name][rank]} for rank, name in varied[:MAX_CALLS_PER_TOOL])]

    def values(self, name: str, schema: Json, required: bool, depth: int) -> list[Any]:
        self.budget -= 1
        if depth > _MAX_DEPTH or self.budget < 0:
            return []
        schema = as_object(self.definitions.get(str(schema.get("$ref")).rpartition("/")[2])) | schema
        options = [item for key in ("anyOf", "oneOf", "allOf") for item in as_objects(schema.get(key))]
        if options := [option for option in options if option.get("type") != "null"]:
            return self.values(name, options[0], required, depth + 1)
        if "const" in schema:
            return [schema["const"]]
        if isinstance(schema.get("enum"), list):
            return list(schema["enum"][:8])
        kind = schema.get("type", "string")
        match next((item for item in kind if item != "null"), None) if isinstance(kind, list) else kind:
            case "string":
                return list(self._strings(name, schema, required))
            case "array":
                items = self.values(name, as_object(schema.get("items")), required, depth + 1)
                return [[item] for item in items]
            case "object" if required:
                return self.objects(schema, depth)
            case "integer" | "number" if required:
                bounds = {key: value for key, value in schema.items() if isinstance(value, int | float)}
                number = min(10, bounds.get("maximum", 10))
                return [schema.get("default", max(number, bounds.get("minimum", number)))]
            case "boolean" if required:
                return [schema.get("default", False)]
        return []

    def _strings(self, name: str, schema: Json, required: bool) -> Iterator[str]:
        if has_word(f"{name} {schema.get('format')}", ADDRESS):
            yield from (f"file://{path}" for path in self.paths if path.startswith("/"))
        elif _QUERY.search(name):
            yield from (SEARCH_WORD, "*", "**/*", "(", "")
        elif has_word(name, "repo repository") and self.read_only:
            yield from dict.fromkeys([*self.repositories, *self.paths])
        elif has_word(name, "rev revision ref commit target") and self.read_only:
            yield from ("HEAD", *self.paths)
        elif _PATH.search(name):
            yield from self.paths
        elif required:
            yield from (SEARCH_WORD, *self.paths)
