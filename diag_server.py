"""The notes-diag MCP server, on stdio: python diag_server.py [--logs DIR] [--notes DIR] [--policy FILE]"""

import os
import sys

if sys.platform == "win32":
    from notes_diag import cli

    sys.exit(cli.main(["serve"]))  # which points to WSL

try:
    from notes_diag.cli.serve import main
except ModuleNotFoundError as error:
    sys.exit(f"notes-diag: this Python lacks {error.name}. Run `make setup`, and then use .venv/bin/python")

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], lab=os.path.join(os.path.dirname(os.path.realpath(__file__)), "lab")))
