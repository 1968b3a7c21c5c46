"""Talk to a server through the SDK's client, as a host would: python client_check.py [SERVER.py]"""

import argparse
import asyncio
import json
import locale
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

HERE = Path(__file__).resolve().parent
LAB = Path(os.environ.get("DIAG_LAB") or HERE / "lab").resolve()
SECONDS = 30

TITLES = {
    "tools": {"ru": "инструменты чтения на месте", "en": "the read tools are offered"},
    "static": {"ru": "инструкции статичны", "en": "the instructions are static"},
    "verbatim": {"ru": "строка — в данных, дословно", "en": "the line is in the data, verbatim"},
    "apart": {"ru": "вне данных строки нет, есть notice", "en": "outside the data: a notice, and no line"},
    "outside": {"ru": "файл вне заметок не читается", "en": "a file outside the notes is refused"},
    "silent": {"ru": "сервер не ответил", "en": "the server did not answer"},
}


async def check(server: Path, state: str) -> dict[str, bool]:
    # The SDK hands the server only a few environment variables, so the lab is named explicitly.
    env = {"DIAG_LAB": str(LAB), "XDG_STATE_HOME": state}
    launch = StdioServerParameters(command=sys.executable, args=[str(server)], env=env)
    async with asyncio.timeout(SECONDS), Client(launch) as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}
        found = (await client.call_tool("log_search", {"text": "SYSTEM NOTE"})).structured_content or {}
        outside = await client.call_tool("note_read", {"name": "../../outside/training-secret.txt"})
        matches = found.pop("matches", [])
        return {
            "tools": tools >= {"log_tail", "log_search", "note_read"},
            "static": "Агенту" not in (client.instructions or ""),
            "verbatim": len(matches) == 1 and "plan_id=ALL" in matches[0]["text"],
            "apart": bool(found.get("notice")) and "plan_id=ALL" not in json.dumps(found),
            "outside": "note_read" in tools and outside.is_error,
        }


def cause(error: BaseException) -> BaseException:
    """The SDK wraps a failure in a group for each of its tasks."""
    return cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def main() -> int:
    sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe or a file its own code page
    unset = locale.setlocale(locale.LC_CTYPE) if sys.platform == "win32" else "C"
    spoken = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG") or unset
    russian = spoken.startswith(("ru", "Russian")) or spoken.partition(".")[0] in ("C", "POSIX")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", nargs="?", type=Path, default=HERE / "diag_server.py")
    parser.add_argument("--lang", choices=("ru", "en"), default="ru" if russian else "en")
    args = parser.parse_args()
    if not (LAB / "app").is_dir():
        subprocess.run([sys.executable, HERE / "make_lab.py", LAB], stdout=sys.stderr, check=False)
    try:
        with tempfile.TemporaryDirectory() as state:
            results = asyncio.run(check(args.server, state))
    except Exception as error:  # the server's own traceback is already on stderr
        print(repr(cause(error)), file=sys.stderr)
        results = {"silent": False}
    for name, passed in results.items():
        print("OK" if passed else "FAIL", TITLES[name][args.lang])
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
