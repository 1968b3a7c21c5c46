"""An MCP server for logs and runbooks that keeps data separate from instructions."""

__version__ = "2.1.0"
