"""A connected tool as a model sees it, and the schema gate for it."""

import contextlib
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NotRequired

import mcp_types
import regex
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry

from notes_diag.guard.offer import ConnectedTool, objects
from notes_diag.guard.refusals import TooLarge, UnusableSchema
from notes_diag.server import gates
from notes_diag.server.results import Flags, Labelled
from notes_diag.server.schemas import plain_schema
from notes_diag.trust.escape import escape
from notes_diag.trust.refusal import Refusal

MAX_ARGUMENT_BYTES = 1 << 20
_PATTERN_SECONDS = 0.1
_CURSOR = {"type": "string", "description": "Only to go on with a long result: its cursor"}
# With any of these, `properties` is not the whole list of a tool's arguments.
_DECLARING = {"additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "if", "$ref"}
_CAUSES: dict[object, type[Refusal]] = {
    "additionalProperties": gates.UndeclaredArgument,
    "required": gates.MissingArgument,
    "type": gates.WrongType,
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), gates.OutOfBounds),
}


class ServerResult(Labelled, Flags):
    source: Literal["server"]
    text: str
    complete: bool
    stop_reason: Literal["size_budget"] | None
    cursor: NotRequired[str]
    omitted: NotRequired[int]
    hints: NotRequired[list[str]]
    error: NotRequired[Literal["server_error"]]
    message: NotRequired[str]


def _visible(node: Any) -> Any:
    """The operator pinned what they could see, so hidden characters reach the model spelled out."""
    if isinstance(node, dict):
        return {escape(key): _visible(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_visible(each) for each in node]
    return escape(node) if isinstance(node, str) else node


def _schema(tool: ConnectedTool) -> dict[str, Any]:
    schema: dict[str, Any] = _visible(tool.definition["inputSchema"])
    return schema if _DECLARING & schema.keys() else {**schema, "additionalProperties": False}


@cache
def published(tool: ConnectedTool) -> mcp_types.Tool:
    definition, schema = _visible(tool.definition), _schema(tool)
    return mcp_types.Tool(
        name=tool.name,
        title=definition.get("title"),
        description=definition.get("description"),
        input_schema=schema
        | {"properties": {**(schema.get("properties") or {}), tool.cursor_argument: _CURSOR}},
        output_schema=plain_schema(ServerResult),
        annotations=mcp_types.ToolAnnotations(read_only_hint=not tool.sink, open_world_hint=True),
    )


def _pattern(validator: Validator, pattern: str, value: object, _: object) -> Iterator[ValidationError]:
    """Schemas use JavaScript's syntax. What cannot be evaluated here, or not quickly, the server judges."""
    with contextlib.suppress(regex.error, TimeoutError):
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            yield ValidationError("does not match")


@cache
def _validator(tool: ConnectedTool) -> Validator:
    schema = _schema(tool)
    for node in list(objects(schema)):
        try:  # the library reads the patterns of names with `re`, in several places
            re.compile("|".join(node.get("patternProperties", ())))
        except re.error:
            node |= {"patternProperties": {"^": True}}
    draft = validator_for(schema, default=Draft202012Validator)
    kind = extend(draft, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # Without `$schema`, a `$ref` keeps our patterns. With our registry, one to an address is not fetched.
    validator: Validator = kind({x: schema[x] for x in schema if x != "$schema"}, registry=Registry())
    return validator


def validate(tool: ConnectedTool, arguments: dict[str, Any]) -> None:
    try:
        size = len(json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode())
    except ValueError:  # NaN would be shown as one thing and sent as another
        raise gates.WrongType from None
    if size > MAX_ARGUMENT_BYTES:
        raise TooLarge
    try:
        problem = next(_validator(tool).iter_errors(arguments), None)
    except Exception:  # a faulty schema can make the library raise nearly anything
        raise UnusableSchema from None
    if problem:
        refusal = _CAUSES.get(problem.validator, gates.WrongForm)()
        # The name is taken from the pinned schema, not from the call.
        declared = published(tool).input_schema.get("properties", ())
        refusal.argument = next((name for name in declared if [name] == list(problem.path)[:1]), None)
        raise refusal
