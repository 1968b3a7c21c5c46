"""The MCP server: its tools, their results, and all of its own words."""
