"""An overview for a person: on a terminal, or as Markdown. It arrives sealed, as every result does."""

import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from notes_diag.cli.show import Screen, one_line, place, short_time, stats_of
from notes_diag.tools.seal import Result

Finding = dict[str, Any]
Quote = Callable[[str], str]  # sets a log's text off from the words around it

_INDENT = " " * 12
_SPARKS, _PLAIN_SPARKS = " ▁▂▃▄▅▆▇█", " ..::||##"
_COUNTS = {"records": "records", "baseline_records": "was", "errors": "errors", "baseline_errors": "was"}
_NARROWEST = 40


def _sparkline(counts: list[int]) -> str:
    sparks = _SPARKS if sys.stdout.encoding.lower().startswith("utf") else _PLAIN_SPARKS
    return "".join(sparks[-(-count * 8 // max(*counts, 1))] for count in counts)


def _span(holder: dict[str, Any], prefix: str = "") -> str:
    """The end has its date only if that is another day."""
    since, until = (short_time(holder.get(prefix + end, "?")) for end in ("since", "until"))
    return f"{since} to {until.removeprefix(since[:11])}"


def _title(finding: Finding, quote: Quote) -> str:
    key = "" if finding["group_by"] == "file" else f"  {quote(finding['key'])}"
    return quote(finding.get("log") or finding["file"]) + key


def _figures(finding: Finding, quote: Quote) -> str:
    if finding["finding"] == "slower":
        amount = f"{quote(finding['field'])} {stats_of(finding, finding.get('unit', ''), ('p50', 'p95'))}"
    else:
        amount = f"{finding['count']:,} (was {finding['baseline_count']:,})"
    return f"{amount}, since {short_time(finding['since'])}" + ", rare" * ("rare" in finding)


def _details(finding: Finding, quote: Quote) -> Iterator[tuple[str, str]]:
    if "missing" in finding:
        where = f" in {quote(finding['missing_in'])}" if "missing_in" in finding else ""
        yield "missing", quote(finding["missing"]) + where
    for each in finding.get("explained_by", ()):
        value, where = (
            quote(f"{each['field']}={each['value']}"),
            quote(each["file"]) if "file" in each else "",
        )
        shares = f"{each['share']:.0%}, against {each['baseline_share']:.0%}"
        yield "on", f"{value} ({shares}{f', in {where}' if where else ''})"
    if restart := finding.get("restarted"):
        yield (
            "restarted",
            f"{short_time(restart['time'])[11:]} {quote(restart['file'])}: {quote(restart['text'])}",
        )
    for line in finding.get("before", ()):
        yield "after", quote(line)
    for each in finding.get("also", ()):
        key = "" if each["key"] == each["file"] else f"  {quote(each['key'])}"
        yield "also", f"{each['count']:,} in {quote(each['file'])}{key}"
    if "also_left" in finding:
        yield "also", f"{finding['also_left']} more"


def _remarks(row: dict[str, Any]) -> str:
    remarks = [flag.replace("_", " ") for flag in ("no_baseline", "no_time") if flag in row]
    if "p95" in row:
        now, earlier = (
            f"{row[x]:,.12g}{row.get('unit', '')}" if x in row else "none" for x in ("p95", "baseline_p95")
        )
        remarks.append(f"p95 {now} (was {earlier})")
    if "last_time" in row and not row["records"]:
        remarks.append(f"last at {short_time(row['last_time'])}")
    return ", ".join(remarks)


def _times(result: Result) -> Iterator[tuple[str, str]]:
    yield "window", f"{_span(result)} {result.get('until', '')[-6:]}"
    yield "baseline", _span(result, "baseline_")
    if "history_since" in result:
        yield "history", f"since {short_time(result['history_since'])}"
    yield from (("earlier", _span(each)) for each in result.get("episodes", ()))


def _cut(text: str, room: int) -> str:
    """To so many cells of a terminal."""
    text, used = (
        text.expandtabs(4).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding),
        0,
    )
    for at, character in enumerate(text):
        used += (
            0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in "WF")
        )
        if used > room - (at < len(text) - 1):
            return text[:at] + ("…" if sys.stdout.encoding.lower().startswith("utf") else ">")
    return text


class Terminal:
    """Lines are cut to the terminal's width, or to COLUMNS. In a pipe they are whole."""

    def __init__(self) -> None:
        self._screen, self._is_first = Screen(), True
        self._width = max(shutil.get_terminal_size((1 << 30, 0)).columns, _NARROWEST)

    def _line(self, label: str, text: str, colour: str = "", label_colour: str = "dim") -> None:
        paint = self._screen.paint
        print(
            f"{paint(f'{label:>10}', label_colour)}  {paint(_cut(text, self._width - len(_INDENT)), colour)}"
        )

    def _finding(self, finding: Finding) -> None:
        self._line(finding["finding"].upper(), _title(finding, one_line), "name", finding.get("level", ""))
        self._line("", f"[{_sparkline(finding['trend'])}]", "bar")
        self._line("", _figures(finding, one_line))
        for label, text in _details(finding, one_line):
            self._line(label, text)
        if "text" in finding:
            first, *others = finding["text"].split("\n")
            for line in (f"{place(finding)}: {first}", *(f"  | {each}" for each in others)):
                self._line("", line, "dim")
        print()

    def show(self, result: Result) -> None:
        for finding in result["matches"]:
            self._finding(finding)
        if self._is_first:
            if not result["matches"]:
                print("No finding.\n")
            for label, text in _times(result):
                self._line(label, text)
            print(
                self._screen.paint(
                    _cut("\n" + "".join(f"{x:>9}" for x in _COUNTS.values()), self._width), "dim"
                )
            )
        for row in (each for each in result["files"] if "records" in each):
            counts = "".join(f"{row[name]:>9,}" for name in _COUNTS)
            print(_cut(f"{counts}  {row['file']}  {_remarks(row)}".rstrip(), self._width))
        self._is_first = False


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it cannot end its own code span or block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = one_line(text)
    pad = " " * (text[:1] in "` " or text[-1:] in "` ")
    return f"{_ticks(text, 1)}{pad}{text or ' '}{pad}{_ticks(text, 1)}"


class Markdown:
    """Whatever comes from a log stands in code, where no link, image or tag is made of it.

    There is no table, since a bar in a code span would still end its cell.
    """

    def __init__(self) -> None:
        Screen()  # which lets any character be printed
        self._is_first = True

    def show(self, result: Result) -> None:
        if self._is_first:
            print("# Log overview\n", *(f"- **{label}** {text}" for label, text in _times(result)), sep="\n")
            if not result["complete"]:
                print("- **incomplete**: not everything could be read or compared")
            print("\nNo finding.\n" * (not result["matches"]), end="")
        for finding in result["matches"]:
            print(f"\n## {finding['finding'].capitalize()}: {_title(finding, _code)}\n")
            print(f"- {_code(_sparkline(finding['trend']))} {_figures(finding, _code)}")
            for label, text in _details(finding, _code):
                print(f"- **{label}** {text}")
            if "text" in finding:
                fence = _ticks(finding["text"], 3)
                print(f"\n{_code(place(finding))}\n\n{fence}text\n{finding['text']}\n{fence}")
        print("\n## Logs\n")
        for row in result["files"]:
            counts = (
                "{records:,} records (was {baseline_records:,}), {errors:,} errors (was {baseline_errors:,})"
            )
            said = [counts.format_map(row), _remarks(row)] if "records" in row else [row["reason"]]
            print(f"- {_code(row['file'])}: {', '.join(filter(None, said))}")
        self._is_first = False
