"""Files -> blocks -> records -> matches and groups. Knows nothing of MCP."""
