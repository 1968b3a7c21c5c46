"""A caller's regex: Rust's regex crate, which ripgrep also uses, with Unicode in \\w, \\b and case.

pydantic-core, already a dependency, exposes it as a yes-or-no test on a string.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

from notes_diag import workers
from notes_diag.query.captures import Captures, group_names
from notes_diag.query.needles import blind_to_masks, regex_needles, regex_size
from notes_diag.query.work import RUNNING, OutOfTime
from notes_diag.trust.refusal import Refusal

_CHUNK = 16384
# Linear time is still states times bytes, at up to 10 ns each, and a test cannot be interrupted.
# One that may take longer than this runs in a worker, which can be ended.
_MOST_STEPS = 10_000_000
_CAPTURE_SECONDS = 0.4


class BadRegex(Refusal):
    code = "bad_regex"
    gate = "schema"
    message = (
        "The regex is not valid: check its brackets, repeats and escapes (the syntax is ripgrep's), "
        "or leave `regex` false to search for the text as it is."
    )


class RegexNotLinear(BadRegex):
    message = (
        "The regex uses look-around or a backreference, which cannot run in linear time. "
        "Rewrite it without them; `exclude` often does the job."
    )


class RegexTooBig(BadRegex):
    message = "The regex is too big to compile. Use smaller repeat counts and less nesting."


class SlowGroups(BadRegex):
    message = "The regex's named groups take too long to find on some line. Avoid repeats inside repeats."


def _test_apart(pattern: str, caseless: bool, text: bytes, _stop: Callable[[], bool]) -> bool:
    return compiled(pattern, caseless).hit(text)


class Regex:
    def __init__(self, pattern: str, caseless: bool) -> None:
        from pydantic_core import SchemaError, SchemaValidator

        self._source = pattern, caseless
        self._flagged = f"(?m{'i' * caseless}){pattern}"
        try:
            validator = SchemaValidator(
                {"type": "str", "pattern": self._flagged, "regex_engine": "rust-regex"}
            )
        except SchemaError as error:
            cause = str(error).rpartition("error: ")[2]
            if "look-around" in cause or "backreferences" in cause:
                raise RegexNotLinear from None
            raise (RegexTooBig if "exceed" in cause else BadRegex) from None
        self._test, self._validate = validator.isinstance_python, validator.validate_python
        # These tell a line's ends from a text's, so many lines cannot be tested at once.
        self._line_by_line = bool(re.search(r"\\[Az]|\(\?[a-zA-Z]*(?:-[a-zA-Z]*m|R)", pattern))
        self._quick_bytes = _MOST_STEPS // (regex_size(pattern) or 1)
        self._untimed = 0
        self.required = regex_needles(pattern, caseless)
        self.needles = self.required[0] if self.required else None
        self.blind_to_masks = blind_to_masks(pattern)
        self.group_names = frozenset(group_names(pattern))

    def hit(self, text: bytes) -> bool:
        """Whether the regex matches anywhere in the text, across lines too."""
        self._untimed += len(text)
        if self._untimed > self._quick_bytes and (work := RUNNING.get()):
            self._untimed = 0
            if work.out_of_time():
                raise OutOfTime
            if len(text) > self._quick_bytes:
                task = workers.start().submit(_test_apart, (*self._source, text), work)
                if (found := task.result()) is None:
                    work.stalled = task.stalled
                    raise OutOfTime
                return found
        if len(text) > 2 * _CHUNK:
            from pydantic_core import ValidationError

            try:  # the engine checks the encoding anyway, so a block is not looked through for that first
                return self._validate(text) is not None
            except ValidationError as error:
                if error.errors(include_input=False)[0]["type"] != "string_unicode":
                    return False
        return self._test(text if text.isascii() else text.decode(errors="replace"))

    def matching_lines(self, text: bytes) -> Iterator[int]:
        """Where each matching line starts. `text` has no final line end."""
        if len(text) > 2 * _CHUNK and not (self._line_by_line or self.hit(text)):
            return
        start = 0
        while start <= len(text):
            end = text.find(b"\n", start + _CHUNK)
            end = len(text) if end < 0 else end
            chunk = text[start:end]
            if self._line_by_line or self.hit(chunk):
                test = self._test if chunk.isascii() and len(chunk) <= self._quick_bytes else self.hit
                for line in chunk.split(b"\n"):
                    if test(line):
                        yield start
                    start += len(line) + 1
            start = end + 1

    def find(self, text: bytes) -> int:
        """About where the first match starts, or -1. The engine gives no positions, so bisect for one."""
        start = next(self.matching_lines(text), -1)
        if start < 0:
            return -1
        line = text[start:].partition(b"\n")[0]
        # A cut end is padded, so that it does not pass for `$`.
        steps = range(0, len(line), 256)
        end = 256 * bisect_left(steps, True, key=lambda cut: self.hit(line[:cut] + "…".encode()))
        return start + max(0, min(end, len(line)) - 384)

    def matches(self, text: bytes) -> bool:
        return next(self.matching_lines(text), -1) >= 0 if b"\n" in text else self.hit(text)

    @cached_property
    def _captures(self) -> Captures:
        return Captures(*self._source)

    def group(self, text: bytes, name: str) -> str | None:
        """What a named group holds on the first line that matches."""
        if b"\n" in text:
            if (start := next(self.matching_lines(text), -1)) < 0:
                return None
            text = text[start:].partition(b"\n")[0]
        elif not self.hit(text):
            return None
        try:
            return self._captures.find(text.decode(errors="replace"), name, _CAPTURE_SECONDS)
        except TimeoutError:
            raise SlowGroups from None


compiled = lru_cache(maxsize=4)(Regex)
