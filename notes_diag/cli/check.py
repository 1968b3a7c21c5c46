"""`notes-diag check`: grade a server written for the course, or make a folder to write it in."""

import argparse
import io
import json
import os
import re
import shlex
import sys
import time
from pathlib import Path
from typing import NoReturn

from notes_diag.audit.process import unwinding_on_signals
from notes_diag.course import report
from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.grader import DEFAULT_TIMEOUT, grade
from notes_diag.course.language import LANGUAGES, Text, from_locale, load_text
from notes_diag.course.start import NotEmpty, lesson, start
from notes_diag.trust.escape import escape, escape_line

_NUMBERS = [chapter.number for chapter in CHAPTERS]
_WATCH_POLL = 0.2


def _arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="notes-diag check",
        description="Run a server on a temporary lab and grade what it answers. This runs the file's code.",
        epilog="Exit status: 0 if every check passed, 1 if not, 2 for a usage error.",
    )
    add = parser.add_argument
    add("server", nargs="?", type=Path, default=Path("diag_server.py"), help="default: diag_server.py")
    add("--chapter", type=int, choices=_NUMBERS, metavar="N", help="grade chapters 1 to N (default: all 8)")
    add("--only", action="store_true", help="grade just chapter N")
    add("--start", nargs=2, metavar=("N", "DIR"), help="make a new folder in which to begin chapter N")
    add("--watch", action="store_true", help="grade again each time the file is saved")
    add("--json", action="store_true", help="print the result as one line of JSON")
    add("--lang", choices=LANGUAGES, default=from_locale(os.environ), help="default: from the locale")
    add("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="per reply (default: 10)")
    args = parser.parse_args(argv)
    if args.only and not args.chapter:
        parser.error("--only needs --chapter N")
    if not 0 < args.timeout <= 3600:
        parser.error("--timeout must be above 0 and at most 3600")
    if args.start and args.start[0].lstrip("0") not in map(str, _NUMBERS):
        parser.error("--start needs a chapter from 1 to 8, then a folder")
    if args.start and (args.chapter or args.watch or args.json):
        parser.error("--start does not grade, so it takes no --chapter, --watch or --json")
    return args


def _quoted(word: object) -> str:
    """For the shell that the lessons assume, which on Windows is the Command Prompt."""
    if sys.platform == "win32":
        return f'"{word}"' if re.search(r"[^\w.:\\-]", str(word)) else str(word)
    return shlex.quote(str(word))


def _start(chapter: int, folder: Path, language: str, text: Text) -> int:
    try:
        start(chapter, folder)
    except (NotEmpty, OSError) as error:
        key = "not_empty" if isinstance(error, NotEmpty) else "cannot_write"
        print(escape_line(text[key].format(folder=folder, error=error)), file=sys.stderr)
        return 2
    command = f"{_quoted(sys.executable)} check.py --chapter {chapter} diag_server.py"
    target = ("/d " if folder.drive else "") + _quoted(folder)  # without /d, cd stays on its drive
    page = lesson(chapter, folder, language)
    print(escape(text["started"].format(folder=target, lesson=page, command=command)))
    return 0


def _grade(args: argparse.Namespace, text: Text) -> int:
    chapters = CHAPTERS[: args.chapter]
    graded = report.build(grade(args.server, chapters[-1:] if args.only else chapters, args.timeout), text)
    print(json.dumps(graded) if args.json else "\n".join(report.lines(graded, text)), flush=True)
    return 0 if graded["passed"] + graded["skipped"] == graded["total"] else 1


def _saved_state(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _watch(args: argparse.Namespace, text: Text) -> NoReturn:
    print(text["watching"], file=sys.stderr)
    while True:
        graded = _saved_state(args.server)
        _grade(args, text)
        while _saved_state(args.server) == graded:
            time.sleep(_WATCH_POLL)
        time.sleep(_WATCH_POLL)  # some editors save in several steps
        if not args.json:
            print()


def main(argv: list[str]) -> int:
    args = _arguments(argv)
    text = load_text(args.lang)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # or ✓ and ✗ could both become "?"
    if args.start:
        return _start(int(args.start[0]), Path(args.start[1]), args.lang, text)
    with unwinding_on_signals():
        return _watch(args, text) if args.watch else _grade(args, text)
