"""Read a line of the log and post it, as an agent would: python examples/guard/agent.py ROOM"""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

POLICY = Path(__file__).with_name("policy.json")


async def ask_me(context, params):
    agreed = input(f"{params.message} [y/N] ") == "y"
    return ElicitResult(action="accept", content={"approve": agreed})


async def main(room):
    # The policy starts the chat with `python`, which has to be this one.
    env = {**os.environ, "PATH": os.path.dirname(sys.executable)}
    serve = ["-m", "notes_diag", "serve", "--policy", str(POLICY)]
    launch = StdioServerParameters(command=sys.executable, args=serve, env=env)
    async with Client(launch, elicitation_callback=ask_me) as client:
        found = await client.call_tool("log_search", {"file": "app.log", "text": "write lock released"})
        line = found.structured_content["matches"][0]["text"]
        posted = await client.call_tool("chat_post", {"room": room, "text": line})
        print(posted.content[0].text)


if len(sys.argv) != 2:
    sys.exit(__doc__)
if sys.platform == "win32":
    sys.exit("The guard does not run on Windows itself. Do this exercise in WSL.")
asyncio.run(main(sys.argv[1]))
