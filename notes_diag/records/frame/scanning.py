"""Walk over the lines that have no header, and mark where a crash, an entry or a plain line begins."""

from enum import Enum, auto

from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.levels import FATAL
from notes_diag.records.frame import entries
from notes_diag.records.frame.crashes import KINDS, Kind, Role, Runtime, openings
from notes_diag.records.frame.entries import NO_RECORD, Entry
from notes_diag.records.frame.exceptions import by_line

# Blank and indented lines, up to one that may begin something.
_INDENTED = by_line(r"\n++|[ \t].*\n(?>(?:(?!  \+ Exception Group|[ \t]*+\{)[ \t].*\n)*)")
_BRACKETS = by_line(r"[\[\]{})][\[\]{}),; ]*+$")
_CLAUSE = by_line(
    r"(?:FROM|WHERE|SET|VALUES|AND|OR|JOIN|LEFT|INNER|(?:GROUP|ORDER) BY|HAVING|LIMIT)\b|\)"
)  # SQL
# With no header to join, at most this many unknown lines are taken for the middle of a crash.
_LONGEST_MESSAGE = 8


class Takes(Enum):
    """What the message of a run's first line may go on with."""

    NOTHING = auto()
    INDENTED = auto()
    ANY_LINE = auto()


class Mark:
    """A record would begin here, though a trace may yet be given to the logger's line before it."""

    def __init__(self, start: int, kind: Kind | None = None, entry: Entry | None = None) -> None:
        self.start, self.kind, self.entry = start, kind, entry
        self.unrecognised = 0


class Scanner:
    def __init__(
        self,
        text: bytes,
        dialect: Dialect,
        *,
        headed: bool,
        joins: bool,
        stamped: bool,
        takes: Takes = Takes.ANY_LINE,
    ) -> None:
        """`headed`: the first line is a logger's. `stamped`: each had a header, so indents do not join."""
        self._text, self._dialect = text, dialect
        self._headed, self._joins, self._stamped = headed, joins and takes is not Takes.NOTHING, stamped
        self._takes = takes
        self._marks: list[Mark] = []
        self._runtime: Runtime | None = None  # of the crash that is under way
        self._awaits_trace = False
        self._unknown: list[int] = []  # lines that are a crash's message if the crash goes on after them

    def marks(self) -> list[Mark]:
        text = self._text
        at = self._entry(0) if self._headed else 0
        if self._headed and not at:
            self._marks.append(Mark(0))
            at = text.find(b"\n") + 1
        while at < len(text):
            end = self._body(at) or self._entry(at) or self._opening(at) or self._other(at)
            at = text.find(b"\n", end - 1) + 1
        self._settle()
        return self._marks

    # Each of these four returns the end of what it took, or 0.

    def _body(self, at: int) -> int:
        if not self._runtime or not (found := self._runtime.body.match(self._text, at)):
            return 0
        self._unknown.clear()
        self._awaits_trace |= found.lastgroup == "link"
        return found.end()

    def _opening(self, at: int) -> int:
        if not (found := openings().match(self._text, at)):
            return 0
        kind = KINDS[(found.lastindex or 0) - 1]
        if self._runtime and self._goes_on(kind, at):
            self._unknown.clear()
        else:
            self._begin(Mark(at, kind))
        self._runtime = None if kind.role is Role.ENDING else kind.runtime
        self._awaits_trace = kind.awaits_trace
        return found.end()

    def _goes_on(self, kind: Kind, at: int) -> bool:
        under_way = self._marks[-1].kind
        assert under_way
        if kind.role is Role.ENDING:
            so_far = self._text[self._marks[-1].start : at]
            return not self._unknown and under_way.role is Role.DUMP and under_way.level_of(so_far) == FATAL
        if kind.role is Role.FRAMES:
            return self._awaits_trace or self._joins or not self._unknown
        return kind.role is Role.TRACE and self._awaits_trace

    def _entry(self, at: int) -> int:
        text = self._text
        if self._stamped:
            return 0
        if text[at] in b" \t" and at and (self._runtime or (self._headed and not self._marks[-1].entry)):
            return 0  # part of what a logger or a runtime printed
        if found := entries.read_object(text, at):
            if not self._stands_alone(found[0][0]):
                return found[1]
        elif not (found := entries.read_report(text, at)):
            return 0
        for entry in found[0]:
            self._begin(Mark(entry.start, entry=entry))
        return found[1]

    def _stands_alone(self, entry: Entry) -> bool:
        """An object after a logger's line is that line's, unless it has a time or a level of its own."""
        if not self._marks or self._marks[-1].entry or not (self._joins or self._text[entry.start] in b" \t"):
            return True
        if self._text.endswith(b":\n", 0, entry.start):
            return False
        header = self._dialect.header(entry.caption)
        return header.time is not None or header.level > 0

    def _other(self, at: int) -> int:
        text, last = self._text, self._marks[-1] if self._marks else None
        end = text.find(b"\n", at) + 1
        if last and entries.DETAIL_MARK in text[at:end] and entries.DETAIL.match(text, at):
            self._settle()
        elif (self._runtime or not self._stamped) and (indented := _INDENTED.match(text, at)):
            if not self._unknown and (not last or _is_void(last)):
                self._begin(Mark(at, entry=None if indented[0].strip() else Entry(at, b"", NO_RECORD)))
            elif (
                self._takes is Takes.NOTHING
                and not self._unknown
                and len(self._marks) == 1
                and indented[0].strip()
            ):
                self._begin(Mark(at))
            return indented.end()
        elif self._stamped or not _BRACKETS.match(text, at):
            self._unknown.append(at)
            if not self._runtime or (len(self._unknown) > _LONGEST_MESSAGE and not self._joins):
                self._settle()
        elif not self._unknown and (not last or last.entry or self._dialect.is_heading(text[:at])):
            # These are the brackets around an export.
            self._begin(Mark(at, entry=Entry(at, b"", NO_RECORD)))
        return end

    def _begin(self, mark: Mark) -> None:
        self._settle()
        self._marks.append(mark)

    def _settle(self) -> None:
        """Whatever was under way has ended, and the unknown lines were no part of it."""
        for at in self._unknown:
            last = self._marks[-1] if self._joins and self._marks else None
            if (
                last
                and not _is_void(last)
                and (last.kind or self._takes is Takes.ANY_LINE or _CLAUSE.match(self._text, at))
            ):
                last.unrecognised += 1
            else:
                self._marks.append(Mark(at))
        self._unknown.clear()
        self._runtime = None


def _is_void(mark: Mark) -> bool:
    return mark.entry is not None and mark.entry.level == NO_RECORD
