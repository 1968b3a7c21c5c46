"""Results for a person's eyes. They arrive sealed, so no log's escape sequence reaches the terminal."""

import os
import re
import sys
from typing import Any

from notes_diag.query.coverage import COUNTS
from notes_diag.tools.seal import Result
from notes_diag.tools.words import Hint

_COLOURS = {
    "dim": "2",
    "name": "35",
    "match": "1;4",
    "bar": "36",
    "warning": "33",
    "error": "31",
    "fatal": "1;31",
}
_BAR = 24
_INDENT = " " * 12
_FIGURES = ("p50", "p95", "p99", "max", "sum")


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


def _flag(argument: re.Match[str]) -> str:
    return "--" + (argument[1] or argument[2]).replace("_", "-")


def in_commands(advice: str) -> str:
    """Advice written for an agent, with the tools called as a person calls them."""
    advice = re.sub(r"log_(overview|list|search|summary|read)", r"`notes-diag \1`", advice)
    return re.sub(r"`(since|regex|where|stats|sort|group_by)`|\b(baseline_since)", _flag, advice)


def short_time(time: str) -> str:
    return time[:19].replace("T", " ")


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def place(record: dict[str, Any]) -> str:
    return str(record["file"]) + (f":{record['line']}" if "line" in record else "")


def _numbers(stats: dict[str, float] | None, unit: str, names: tuple[str, ...]) -> str:
    names += tuple(name for name in stats or () if name not in ("count", "min", *_FIGURES))
    shown = (f"{name} {stats[name]:,.12g}{unit}" for name in names if stats and name in stats)
    return "  ".join(shown) or "no numbers"


def stats_of(holder: dict[str, Any], unit: str, names: tuple[str, ...]) -> str:
    """Of a group or a whole result, with those of its baseline."""
    if not (holder.keys() & {"stats", "baseline_stats"}):
        return ""
    earlier = holder.get("baseline_stats")
    return _numbers(holder.get("stats"), unit, names) + (
        f" (was {_numbers(earlier, unit, names)})" * bool(earlier)
    )


class Screen:
    def __init__(self) -> None:
        self._colour = (
            sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        self._most = 0  # the count that fills a bar, kept from page to page

    def paint(self, text: str, colour: str) -> str:
        return (
            f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if self._colour and colour in _COLOURS and text else text
        )

    def files(self, result: Result) -> None:
        width = max((len(row["file"]) for row in result["files"]), default=0)
        for row in result["files"]:
            size = _size(row["bytes"]) if "bytes" in row else ""
            span = " to ".join(short_time(row.get(end, "?")) for end in ("first_time", "last_time"))
            notes = [
                f"{row.get('format', ''):<9}",
                span if "first_time" in row else "",
                self.paint("rotated", "dim") if "rotated" in row else "",
                self.paint(row.get("reason", ""), "warning"),
            ]
            name = self.paint(f"{row['file']:<{width}}", "name")
            print(f"{size:>10}  {name}  {'  '.join(filter(str.strip, notes))}".rstrip())
            if "fields" in row and len({each.get("log", each["file"]) for each in result["files"]}) == 1:
                print(self.paint(f"{'fields':>10}  {', '.join(row['fields'])}", "dim"))

    def records(self, result: Result, arguments: dict[str, Any]) -> None:
        literal = "" if arguments.get("regex") else re.escape(arguments.get("text", ""))
        flags = 0 if arguments.get("case_sensitive") else re.IGNORECASE
        for match in result["matches"]:
            parts = re.split(f"({literal})", match["text"], flags=flags) if literal else [match["text"]]
            text = "".join(
                self.paint(x, "match" if n % 2 else match.get("level", "")) for n, x in enumerate(parts)
            )
            marks = "".join(f" [{flag}]" for flag in ("partial", "clipped") if flag in match)
            # A record's further lines are set off, so that none can pass for a record of another file.
            rows = [
                *(self.paint(f"- {each}", "dim") for each in match.get("before", ())),
                f"{self.paint(place(match), 'name')}: {text}{self.paint(marks, 'dim')}",
                *(self.paint(f"+ {each}", "dim") for each in match.get("after", ())),
            ]
            print("\n".join(row.replace("\n", "\n  | ") for row in rows) + "\n" * (len(rows) > 1))

    def _example(self, group: dict[str, Any]) -> None:
        if "text" in group:
            text = f"{place(group)}: {group['text']}".replace("\n", f"\n{_INDENT}  | ")
            print(self.paint(_INDENT + text, "dim"))

    def _bar(self, count: int, change: str, label: str, level: str) -> None:
        eighths = max(count * _BAR * 8 // (self._most or 1), bool(count))
        bar = f"{'█' * (eighths // 8)}{' ▏▎▍▌▋▊▉'[eighths % 8]}".rstrip()
        if not sys.stdout.encoding.lower().startswith("utf"):
            bar = "#" * len(bar)
        colour = level if level in _COLOURS else "bar"
        print(f"{count:>10,}  {change}{self.paint(f'{bar:<{_BAR}}', colour)}  {label}")

    def groups(self, result: Result, by: str) -> None:
        self._most = max([self._most, *(group["count"] for group in result["matches"])])
        figures = _FIGURES[:2] if "baseline_total" in result else _FIGURES
        for group in result["matches"]:
            before = None if "share" in group else group.get("baseline_count")
            change = "" if before is None else f"{f'was {before:,}' if before else 'NEW':<12}"
            parts = [one_line(group[name]) for name in ("key", "subkey") if name in group]
            parts += filter(None, [stats_of(group, result.get("unit", ""), figures)])
            if "share" in group:
                parts.append(
                    f"{group['share']:.0%} of the selected, {group['baseline_share']:.0%} of the others"
                )
            elif before and not group["count"] and group.get("last_time"):
                parts.append(f"(stopped at {short_time(group['last_time'])})")
            level = group.get("level", "") if by in ("pattern", "level") else ""
            self._bar(group["count"], change, "  ".join(parts), level)
            self._example(group)

    def warnings(self, result: Result) -> None:
        sys.stdout.flush()
        coverage = result.get("coverage")
        unread = (row for row in result.get("files", ()) if coverage and "reason" in row)
        lines = [f"{row['file']}: {row['reason']}" for row in unread]
        lines += (hint for hint in result.get("hints", ()) if hint != Hint.MORE_GROUPS)  # the footer says so
        for line in lines:
            print(f"notes-diag: {in_commands(line)}", file=sys.stderr)

    def footer(self, result: Result, found: bool) -> None:
        self.warnings(result)
        coverage = result.get("coverage", {})
        facts = []
        if "logs" in result:
            facts.append(f"findings: {result['groups']:,}; logs: {result['logs']:,}")
        elif "groups" in result:
            facts.append(f"{result['total']:,} records in {result['groups']:,} groups")
            facts += filter(None, [stats_of(result, result.get("unit", ""), ("min", *_FIGURES))])
        elif coverage and not found:
            facts.append(f"no match in {result['scanned_lines']:,} lines")
        details = (*COUNTS, "assumed_zone", "assumed_year", "assumed_date")
        facts += [f"{key.replace('_', ' ')}: {coverage[key]}" for key in details if key in coverage]
        if result["stop_reason"]:
            facts.append(f"there is more: use {'' if 'logs' in result else '--limit or '}--all")
        elif not result["complete"]:
            facts.append("INCOMPLETE: not everything could be read")
        if facts:
            print(f"({'; '.join(facts)})", file=sys.stderr)
