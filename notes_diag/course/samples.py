"""Generated logs, calls and names. They come from a seed, so one server always gets one verdict."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from notes_diag.course.comparing import Case
from notes_diag.course.model import SEARCH, TAIL

SEED = 0
WORDS = ("lock", "locked", "unlock", "write lock", "lock  write", "запись", "503", "/api/notes", "disk")
_LEVELS = ("INFO", "INFO", "DEBUG", "WARNING", "ERROR")
_TRACEBACK = """\
2026-09-14T14:02:30Z ERROR write failed
Traceback (most recent call last):
  File "api.py", line 8, in lock

\traise Locked(503)
""".splitlines(keepends=True)
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Samples(Random):
    def __init__(self, topic: str) -> None:
        super().__init__(f"{SEED} {topic}")

    def letters(self, count: int, alphabet: str = _LETTERS) -> str:
        return self.randbytes(count).decode("latin-1").translate(alphabet * 256)

    def line(self, message: str, ending: str = "\n") -> str:
        """Times are out of order, as when several threads write."""
        return f"2026-09-14T14:02:{self.randrange(60):02}Z {self.choice(_LEVELS)} {message}{ending}"

    def line_of(self, length: int, word: str, at: int = 0, alphabet: str = _LETTERS) -> str:
        """Exactly `length` characters, with `word` as near to position `at` as it can stand."""
        head = self.line("", ending="")
        filler = self.letters(length - len(head) - len(word), alphabet)
        at = max(0, at - len(head))
        return f"{head}{filler[:at]}{word}{filler[at:]}\n"

    def log(self, size: int, words: Sequence[str] = WORDS) -> list[str]:
        return [self.line(" ".join(self.choices(words, k=self.randint(1, 3)))) for _ in range(size)]

    def untidy_log(self, size: int) -> list[str]:
        """With a repeated line, spaces at a line's end, a long line, and a traceback with an empty line."""
        twice = self.line("lock")
        pieces = [[twice, twice], [self.line("write lock \t ")], _TRACEBACK]
        pieces += [[self.line_of(1200, " lock ", at=1100)], *([line] for line in self.log(size))]
        self.shuffle(pieces)
        return [line for piece in pieces for line in piece]

    def among_others(self, *lines: str) -> list[str]:
        return [*self.log(self.randint(1, 3)), *lines, *self.log(self.randint(1, 3))]

    def searches(self, log: list[str], count: int) -> Iterator[Case]:
        """For a piece of a line, which need not be a whole word."""
        for piece in self.choices(re.findall(r"\w[\w ]{3,}", "".join(log)), k=count):
            start = self.randrange(len(piece) - 2)
            yield search(log, piece[start : start + self.randint(3, 14)])


def tail(log: list[str], lines: int | None = None) -> Case:
    return Case(log, TAIL, {} if lines is None else {"lines": lines})


def search(log: list[str], text: str, limit: int | None = None) -> Case:
    return Case(log, SEARCH, {"text": text} if limit is None else {"text": text, "limit": limit})


def both(log: list[str], text: str, count: int = 20) -> list[Case]:
    return [search(log, text, count), tail(log, count)]
