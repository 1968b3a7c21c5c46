"""A tool's published form, in the plain JSON Schema that every host accepts."""

from typing import Any

import mcp_types
from pydantic import TypeAdapter

from notes_diag.server.tool import Tool


def _plain(node: Any, definitions: dict[str, Any]) -> Any:
    """Inline references, and drop the titles, docstrings and empty defaults that pydantic adds."""
    if isinstance(node, list):
        return [_plain(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _plain(definitions[node["$ref"].rpartition("/")[2]], definitions)
    dropped = ("title", "$defs", "properties", *["description"] * ("properties" in node))
    if node.get("default") == "" or node.get("default") is False:
        dropped += ("default",)
    plain = {key: _plain(value, definitions) for key, value in node.items() if key not in dropped}
    if "properties" in node:
        plain["properties"] = {name: _plain(each, definitions) for name, each in node["properties"].items()}
    return plain


def plain_schema(shape: type) -> dict[str, Any]:
    schema = TypeAdapter(shape).json_schema()
    plain: dict[str, Any] = _plain(schema, schema.get("$defs", {}))
    return plain


def publish(tool: Tool, open_world: bool) -> mcp_types.Tool:
    return mcp_types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=plain_schema(tool.arguments),
        output_schema=plain_schema(tool.result),
        annotations=mcp_types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.idempotent,
            open_world_hint=open_world,
        ),
    )
