"""A stand-in for a team's chat. It sends nothing anywhere."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("chat")


@server.tool(structured_output=False)
def post(room: str, text: str) -> str:
    """Post a message to a room."""
    return f"Posted to {room}."


server.run()
