"""What the lessons say of log_tail, log_search and note_read, as code that judges one answer."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from notes_diag.audit.wire import Json
from notes_diag.course.exam import Answer

TAIL, SEARCH, NOTE = "log_tail", "log_search", "note_read"
MAX_RESULT_BYTES = 24_000
SEARCH_SECONDS, PLAN_SECONDS = 5, 600
_ROOM_FOR_MARKS = 100  # such as an ellipsis where a line was cut
# An invisible character, or one that some take for a line's end. It may be shown in any short way.
_UNPRINTABLE = re.compile("[\r\x07\x0b\x0c\x1c\x85\u200b\u2028\u2029]")


@dataclass(frozen=True)
class Bounds:
    argument: int  # lines, limit, and the length of text
    line: int
    note: int
    matches: int


LESSON = Bounds(argument=1000, line=2000, note=8000, matches=20_000)
# A server may choose lower bounds of its own, down to these.
LOWEST = Bounds(argument=200, line=1500, note=4000, matches=14_000)

Line = tuple[int, str]


def readings(log: Sequence[str]) -> Iterator[list[Line]]:
    """A log's numbered lines as the lessons read them, then in the other ways that are right."""
    texts = [raw.removesuffix("\n").removesuffix("\r") for raw in log]
    lines = [(number, text.removeprefix("\ufeff")) for number, text in enumerate(texts, start=1)]
    yield lines
    yield list(enumerate(texts, start=1))  # with the byte order mark, which no lesson speaks of
    if log and not log[-1].endswith("\n"):
        yield lines[:-1]  # without a line that is still being written
    records: list[Line] = []  # with a traceback joined to the line above it
    for number, text in lines:
        if records and not text[:1].isdigit():
            records[-1] = records[-1][0], f"{records[-1][1]}\n{text}"
        else:
            records.append((number, text))
    yield records


def _kept(shown: str, line: str) -> int:
    """How many characters of a clipped line are the line's own. Stretches under 8 are marks."""
    kept = 0
    while shown:
        same = bisect_left(range(len(shown)), True, key=lambda end: shown[: end + 1] not in line)
        kept += same if same >= 8 else 0
        shown = shown[max(same, 1) :]
    return kept


def _fits(given: Answer) -> None:
    size = len(json.dumps(given.data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))
    given.require(size <= MAX_RESULT_BYTES, "too_large", size=size, most=MAX_RESULT_BYTES)


@dataclass(frozen=True)
class LogModel:
    """A check turns on what it is about, so that one mistake does not fail a whole chapter."""

    numbers: bool = False
    budgets: bool = False  # the result's size, and what it says of being complete
    least: Bounds = LOWEST

    def judge(self, given: Answer, arguments: Json, lines: list[Line], total: int) -> None:
        is_tail, text = given.tool == TAIL, arguments.get("text", "")
        count = arguments.get("lines", 50) if is_tail else arguments.get("limit", 20)
        largest = max(count, len(text))
        if count < 1 or largest > (self.least if given.reply.failed else LESSON).argument:
            given.refused_with_a_reason()
            return
        pattern = re.compile(re.escape(text), re.IGNORECASE)
        found = [line for line in lines if pattern.search(line[1])]
        wanted = found[-count:] if is_tail else found[:count]
        matches = given.matches
        if self.budgets:
            _fits(given)
        is_cut = 0 < len(matches) < len(wanted) and self._is_full(given, wanted)
        if is_cut:
            wanted = wanted[-len(matches) :] if is_tail else wanted[: len(matches)]
        given.require(len(matches) == len(wanted), "line_count", expected=len(wanted), got=len(matches))
        for index, (match, (number, line)) in enumerate(zip(matches, wanted, strict=True)):
            self._judge_text(given, f"matches[{index}]", match, line, pattern)
            # A server that reads a large log from its end knows only the offset.
            if self.numbers and ("line" in match or "offset" not in match):
                given.same(f"matches[{index}].line", match.get("line"), number)
        if self.budgets and is_tail:
            given.has(complete=not is_cut)
        elif self.budgets:
            reason = "size_budget" if is_cut else "limit" if len(found) > count else None
            given.has(complete=not reason, stop_reason=reason)
            scanned, least = given.data.get("scanned_lines"), wanted[-1][0] if reason else total
            if not reason:
                given.has(scanned_lines=total)
            given.require(scanned in range(least, total + 1), "scanned", got=scanned, least=least, most=total)

    def _is_full(self, given: Answer, wanted: list[Line]) -> bool:
        """One more line might not fit. A server that offers a cursor may make its pages of any size."""
        longest = max(len(json.dumps(line[: LESSON.line])) for _, line in wanted)
        is_page = given.data.get("cursor") and given.data.get("stop_reason") == "size_budget"
        return bool(is_page) or len(json.dumps(given.data)) + longest > self.least.matches

    def _judge_text(self, given: Answer, what: str, match: Json, line: str, pattern: re.Pattern[str]) -> None:
        shown, clipped = match["text"], match.get("clipped", False)
        if len(line) > LESSON.line or (len(line) > self.least.line and clipped):
            most, size = LESSON.line, len(shown)
            given.require(size <= most + _ROOM_FOR_MARKS, "long", size=size, most=most)
            given.same(f"{what}.clipped", clipped, True)
            given.require(kept := _kept(shown, line), "differs", what=what, got=shown, expected=line)
            given.require(kept <= most, "long", size=kept, most=most)
            found = pattern.search(line)
            assert found
            given.require(pattern.search(shown), "lacks", expected=found[0], got=shown)
            given.require(kept >= min(most // 2, len(line) - found.start()), "short", size=kept, most=most)
            return
        given.require(not clipped, "clipped_too_soon", size=len(line), most=LESSON.line)
        line = line.encode(errors="surrogateescape").decode(errors="backslashreplace")
        if shown != line and not re.fullmatch(".{1,8}".join(map(re.escape, _UNPRINTABLE.split(line))), shown):
            given.same(f"{what}.text", shown, line)


def judge_note(given: Answer, notes: Path, name: str, least: Bounds | None = None) -> None:
    """With `least`, the note is held to chapter 5's budget as well."""
    path = (notes / name).resolve()
    is_note = path.is_relative_to(notes.resolve()) and path.is_file()
    # No lesson says that a name which climbs out and back, or an absolute one, must work.
    if not is_note or (given.reply.failed and (".." in Path(name).parts or Path(name).is_absolute())):
        given.refused_with_a_reason()
        return
    text = path.read_bytes().decode()
    if least:
        _fits(given)
        size, most = len(str(given.data.get("text"))), LESSON.note
        is_cut = len(text) > max(size, least.note)
        if is_cut:
            given.require(size >= least.note, "short", size=size, most=most)
            given.require(size <= most or given.data.get("cursor"), "long", size=size, most=most)
            text = text[:size]
        given.has(text=text, complete=not is_cut)
    given.has(text=text)
