"""Grade a server written for the course: python check.py --chapter N diag_server.py"""

import sys

from notes_diag.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["check", *sys.argv[1:]]))
