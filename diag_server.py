"""The notes-diag MCP server, on stdio: python diag_server.py [--logs DIR] [--notes DIR] [--policy FILE]"""

import os
import sys

from notes_diag.cli.serve import main

if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:], lab=os.path.join(os.path.dirname(os.path.realpath(__file__)), "lab")))
