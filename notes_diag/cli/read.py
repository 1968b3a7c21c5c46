"""`notes-diag overview`, `list`, `tail`, `search`, `summary` and `read`: the read tools for a person."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from notes_diag.cli.given import workspace_for
from notes_diag.cli.options import fail, root_parser
from notes_diag.cli.progress import progress_bar
from notes_diag.cli.show import Screen, in_commands
from notes_diag.query.filters import ARGUMENTS
from notes_diag.query.work import Work
from notes_diag.sources import FLAGS, SELECTORS
from notes_diag.tools.seal import Result, error_body, seal, to_json
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.roots import OutsideRoots

_POLL_SECONDS = 0.2
_PAGE = 1000
_UNLIMITED = 1 << 40
_FILE_HELP = (
    f"a log's name or a glob, or {SELECTORS}; by default every log file. "
    "With nothing served, a path; - or a pipe reads the standard input"
)
_OUTSIDE = "That path is outside the served folders. Name a folder with --logs, and a file relative to it."
_NOT_TOOL_ARGUMENTS = ("logs", "notes", *FLAGS, "rotate", "policy", "json", "all", "follow")


def _number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return number


def _parser(command: str, description: str, *positionals: str) -> argparse.ArgumentParser:
    parser = root_parser(command, description)
    parser.argument_default = argparse.SUPPRESS
    helps = {"text": "a literal to find; leave it out to match every record", "file": _FILE_HELP}
    for name in positionals:
        parser.add_argument(name, nargs="?", help=helps[name])
        parser.add_argument(f"--{name}", help=f"the same, as a flag (--{name}=-x takes a leading dash)")
    parser.add_argument("--json", action="store_true", default=False, help="print the tool's result")
    return parser


def _add_paging(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--limit", type=_number(1, _PAGE), help="show at most this many")
    parser.add_argument(
        "--all", action="store_true", default=False, help="show all; with --json, a page a line"
    )


def _add_filters(parser: argparse.ArgumentParser, with_text: bool = False) -> None:
    for name, about, longest, short in ARGUMENTS:
        if name != "text" or with_text:
            flags = filter(None, (short, f"--{name.replace('_', '-')}"))
            parser.add_argument(*flags, action="store" if longest else "store_true", help=about)


class _Command:
    def __init__(self, tool: Callable[..., Result], args: argparse.Namespace, workspace: Workspace) -> None:
        self.args, self.screen, self._workspace = args, Screen(), workspace
        self.arguments = {
            name: value for name, value in vars(args).items() if name not in _NOT_TOOL_ARGUMENTS
        }
        if not args.json or self.arguments.keys() & {"limit", "lines", "offset", "line"}:
            self._workspace.result_bytes = _UNLIMITED
        self._tool = partial(tool, self._workspace)
        if workspace.policy.closes_some:
            from notes_diag.guard.closed import with_grants

            self._tool = partial(with_grants(tool, workspace))

    def call(self, **more: Any) -> Result:
        """There is no time budget: a person can press Ctrl-C."""
        work = Work(seconds=_UNLIMITED)
        try:
            with progress_bar(work):
                return seal(self._tool(work, **self.arguments | more), self._workspace.policy.mask_secrets)
        except Refusal as refusal:
            if self.args.json:
                self.print_json(error_body(refusal))
            fail(_OUTSIDE if isinstance(refusal, OutsideRoots) else in_commands(refusal.message))

    @staticmethod
    def print_json(result: Result) -> None:
        """Without the cursor, which would not outlive this process."""
        sys.stdout.buffer.write(to_json({key: result[key] for key in result if key != "cursor"}) + b"\n")
        sys.stdout.buffer.flush()

    def pages(self, show: Callable[[Result], None], sized: bool = True) -> int:
        """Show one page, or with --all each of them. The status is 1 if nothing was found."""
        paging: dict[str, Any] = {"limit": _PAGE} if self.args.all and sized else {}
        found = False
        while True:
            result = self.call(**paging)
            found |= bool(result.get("matches", result.get("files")))
            (self.print_json if self.args.json else show)(result)
            if not (self.args.all and "cursor" in result):
                break
            paging["cursor"] = result["cursor"]
        if not self.args.json:
            self.screen.footer(result, found)
        return 0 if found else 1


@contextmanager
def _command(
    tool: Callable[..., Result], args: argparse.Namespace, counts: bool = False
) -> Iterator[_Command]:
    with workspace_for(args, lone_text_may_be_file=counts) as workspace:
        yield _Command(tool, args, workspace)


def overview(argv: list[str]) -> int:
    from notes_diag.cli.overview import Markdown, Terminal
    from notes_diag.tools.log_overview import log_overview

    about = "Find what went wrong in a window, since when and on what. Exits 1 if there is no finding."
    parser = _parser("overview", about, "file")
    parser.add_argument(
        "--since", help="ISO 8601, 17:07 or an age such as 15m; by default the latest trouble"
    )
    parser.add_argument("--until", help="exclusive; like --since")
    parser.add_argument("--baseline-since", metavar="TIME", help="compare with a calm time that starts here")
    parser.add_argument("--baseline-until", metavar="TIME", help="and ends here")
    parser.add_argument("--where", help="only records that meet these conditions, as for search")
    parser.add_argument("--all", action="store_true", default=False, help="show every finding and log")
    parser.add_argument("--markdown", action="store_true", default=False, help="print a report to paste")
    args = parser.parse_intermixed_args(argv)
    if args.markdown and args.json:
        parser.error("--markdown and --json are two forms of output: choose one")
    view = Markdown() if vars(args).pop("markdown") else Terminal()
    with _command(log_overview if args.json else partial(log_overview, trend=True), args) as command:
        return command.pages(view.show, sized=False)


def list_logs(argv: list[str]) -> int:
    from notes_diag.tools.log_list import log_list

    parser = _parser("list", "List the logs, largest first.", "file")
    _add_paging(parser)
    with _command(log_list, parser.parse_intermixed_args(argv)) as command:
        return command.pages(command.screen.files)


def search(argv: list[str]) -> int:
    from notes_diag.tools.log_search import log_search

    parser = _parser("search", "Find records. Exits 1 if there are none, and 2 on an error.", "text", "file")
    _add_filters(parser)
    _add_paging(parser)
    parser.add_argument("-C", "--context", type=_number(0, 50), help="records to show around each match")
    parser.add_argument("--order", choices=("oldest", "newest"))
    with _command(log_search, parser.parse_intermixed_args(argv)) as command:
        return command.pages(partial(command.screen.records, arguments=command.arguments))


def summary(argv: list[str]) -> int:
    from notes_diag.tools.log_summary import log_summary

    parser = _parser("summary", "Count records in groups.", "text", "file")
    _add_filters(parser)
    _add_paging(parser)
    keys = (
        "pattern, level, file, time, minute, hour, day, a duration (10s) or a field; or two, as minute,file; "
        "or * for the values that tell the selected records from the rest"
    )
    parser.add_argument("--group-by", "--by", help=keys)
    parser.add_argument("--stats", metavar="FIELD", help="count, min, max, sum and percentiles of this field")
    parser.add_argument("--no-examples", dest="examples", action="store_false", help="only keys and counts")
    parser.add_argument("--sort", choices=("count", "sum", "max", "p95"))
    parser.add_argument("--baseline-since", metavar="TIME", help="compare with a window that starts here")
    parser.add_argument("--baseline-until", metavar="TIME", help="and ends here; by default at --since")
    with _command(log_summary, parser.parse_intermixed_args(argv), counts=True) as command:
        return command.pages(partial(command.screen.groups, by=command.arguments.get("group_by", "pattern")))


def read(argv: list[str]) -> int:
    from notes_diag.tools.log_read import log_read

    parser = _parser("read", "Show one record in full. FILE:LINE, as a search prints it, names one.", "file")
    parser.add_argument("--line", type=_number(1, 1 << 53), help="any line of the record")
    parser.add_argument("--offset", type=_number(0, 1 << 53), help="the byte at which it starts")
    parser.add_argument("-C", "--context", type=_number(0, 50), help="records to show around it")
    parser.set_defaults(all=False)
    args = parser.parse_intermixed_args(argv)
    if not vars(args).keys() & {"line", "offset"}:
        if not (place := re.fullmatch(r"(.+):([1-9][0-9]{0,14}):?", getattr(args, "file", ""))):
            parser.error("name a record with FILE:LINE, --line or --offset")
        args.file, args.line = place[1], int(place[2])
    with _command(log_read, args) as command:
        command.arguments.setdefault("file", "")
        return command.pages(partial(command.screen.records, arguments={}))


def tail(argv: list[str]) -> int:
    from notes_diag.tools.log_tail import log_tail

    parser = _parser(
        "tail", "Show the last records. With a filter or --wait, exits 1 if there are none.", "file"
    )
    _add_filters(parser, with_text=True)
    parser.add_argument(
        "--wait", type=_number(0, 1 << 24), metavar="SECONDS", help="if none matches yet, wait for the first"
    )
    parser.add_argument("-n", "--lines", type=_number(1, _PAGE), help="how many; 50 by default")
    parser.add_argument("-f", "--follow", action="store_true", default=False, help="go on, across rotations")
    with _command(log_tail, parser.parse_intermixed_args(argv)) as command:
        return _follow(command)


def _follow(command: _Command) -> int:
    result, told = command.call(), None
    while True:
        news = result.get("files"), result.get("gap")
        if command.args.json and (result["matches"] or news != told):
            command.print_json(result)
        elif not command.args.json:
            command.screen.records(result, command.arguments)
            if news != told:
                command.screen.warnings(result)
        if not command.args.follow:
            is_question = "scanned_lines" in result or "wait" in command.arguments
            return 1 if is_question and not result["matches"] else 0
        sys.stdout.flush()
        told = result.get("files"), None
        if not result["stop_reason"]:
            time.sleep(_POLL_SECONDS)
        result = command.call(cursor=result["cursor"], lines=_PAGE, wait=0)
