"""Protocol errors in constant words: the SDK's own quote the method, URI or value that was sent."""

from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND
from pydantic import ValidationError

_MESSAGES = {
    METHOD_NOT_FOUND: "Method not found",
    INVALID_REQUEST: "Invalid request",
    INVALID_PARAMS: "Invalid parameters, or no such item. This server offers tools only.",
    INTERNAL_ERROR: "Internal error",
}


async def constant_errors(ctx: Any, call_next: Any) -> Any:
    try:
        return await call_next(ctx)
    except MCPError as error:
        raise MCPError(
            code=error.code, message=_MESSAGES.get(error.code, "The request was refused")
        ) from None
    except (ValidationError, ValueError):
        raise MCPError(code=INVALID_PARAMS, message=_MESSAGES[INVALID_PARAMS]) from None
    except Exception:
        raise MCPError(code=INTERNAL_ERROR, message=_MESSAGES[INTERNAL_ERROR]) from None
