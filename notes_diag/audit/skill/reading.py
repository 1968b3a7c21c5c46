"""Hand each text to the reader for its language, and the code inside it to the reader for that."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from notes_diag.audit.decision import Decision
from notes_diag.audit.hidden import hidden_runs, undisguise
from notes_diag.audit.skill import documents
from notes_diag.audit.skill.javascript import read_javascript
from notes_diag.audit.skill.languages import SCRIPTS
from notes_diag.audit.skill.places import without_own_folder
from notes_diag.audit.skill.python import read_python, read_python_fragments
from notes_diag.audit.skill.shell import read_shell
from notes_diag.audit.skill.signs import NEARBY_LINES, ONLINE, Act, Embedded, Finding, Hit, Language, Voice
from notes_diag.audit.text import Unreadable

_MAX_DEPTH = 6
# A syntax tree takes up to 2 KB a token, so the limit on bytes alone would allow a gigabyte.
_MAX_TOKENS = 100_000
_TOKEN = re.compile(r"\w+|\S")
_MOST_OF_ONE_ACT = 100
_LONGEST_QUOTE = 200
_SAID_BETTER_BY: dict[Act | None, Act] = {
    Act.NETWORK: Act.UPLOAD,
    Act.PROGRAM: Act.PROCESS,
    Act.LISTING: Act.TREE,
    Act.DYNAMIC: Act.SMUGGLED_CODE,
}
_READERS: dict[Language, Callable[[str], Iterable[Hit | Embedded]]] = {
    Language.PYTHON: read_python,
    Language.SHELL: read_shell,
    Language.JAVASCRIPT: read_javascript,
    Language.OTHER_CODE: documents.read_other_code,
    Language.HTML: documents.read_html,
    Language.NOTEBOOK: documents.read_notebook,
    Language.SETTINGS: documents.read_settings,
}


def read_hidden(text: str) -> Iterable[Hit]:
    for run in hidden_runs(text):
        yield Hit(run.line, Act.HIDDEN_TEXT if run.carries_text else Act.INVISIBLE, run.description)


@dataclass(frozen=True)
class _Passage:
    """Some text of a file, and how it stands there."""

    lines: list[str]
    first_line: int
    voice: Voice
    span: tuple[int, int] | None
    depth: int = 0


class Reading:
    """The findings of one file, or of what a server says about one thing."""

    def __init__(self, name: str, text: str, language: Language, skill: str = "") -> None:
        self._name = name
        self._language = language
        lines = text.split("\n")
        voice, span = (Voice.SCRIPT, (1, len(lines))) if language in SCRIPTS else (Voice.INSTRUCTION, None)
        self._whole = _Passage(lines, 1, voice, span)
        self._found: dict[tuple[Act | None, Voice], dict[tuple[int, str], Finding]] = {}
        if language is Language.OTHER_CODE:
            self.add([Hit(0, Act.UNREAD, "a script in a language that the audit has no rules for")])
        self._read(without_own_folder(text, skill), language, self._whole)
        self.add(read_hidden(text))

    def findings(self) -> list[Finding]:
        found = [
            finding
            for (act, voice), by_line in self._found.items()
            for key, finding in by_line.items()
            if key not in self._found.get((_SAID_BETTER_BY.get(act), voice), ())
        ]
        online = {f.span for f in found if f.act in ONLINE and f.weight is not Decision.CONNECT_MINIMAL}
        # An order to follow what was read matters only near the network.
        near = {n for first, last in online for n in range(first - NEARBY_LINES, last + NEARBY_LINES + 1)}
        return [finding for finding in found if finding.act is not Act.OBEY or finding.line in near]

    def add(self, items: Iterable[Hit | Embedded]) -> None:
        self._take(items, self._whole)

    def _read(self, text: str, language: Language, passage: _Passage) -> None:
        is_parsed = language in SCRIPTS - {Language.NOTEBOOK} and len(text) > _MAX_TOKENS
        if is_parsed and (excess := next(islice(_TOKEN.finditer(text), _MAX_TOKENS, None), None)):
            text = text[: excess.start()]
            cause = f"code of more than {_MAX_TOKENS:,} tokens; the rest was not read"
            self._take([Hit(text.count("\n") + 1, Act.UNREAD, cause)], passage)
        reader = _READERS.get(language, documents.read_markdown)
        try:
            self._take(
                reader(text if language in (Language.PYTHON, Language.JAVASCRIPT) else undisguise(text)),
                passage,
            )
        except RecursionError:
            self._take([Hit(1, Act.UNREAD, "code that is too tangled to follow")], passage)
        except Unreadable as error:
            # An example in a document is often a fragment, and is still read as far as it goes.
            if passage.voice is Voice.SCRIPT:
                self._take([Hit(passage.depth and 1, Act.UNREAD, str(error))], passage)
            if language is Language.PYTHON:
                self._take(read_python_fragments(text), passage)

    def _take(self, items: Iterable[Hit | Embedded], passage: _Passage) -> None:
        for item in items:
            line = item.line and passage.first_line + item.line - 1
            if isinstance(item, Embedded):
                self._descend(item, line, passage)
                continue
            by_line = self._found.setdefault((item.act, passage.voice), {})
            key = (line, item.text if item.act is Act.LIBRARY else "")
            if key not in by_line and len(by_line) < _MOST_OF_ONE_ACT:
                quote = item.text or self._quote(passage, item.line)
                quote = quote[:_LONGEST_QUOTE] + "…" * (len(quote) > _LONGEST_QUOTE)
                span = passage.span or (line, line)
                by_line[key] = Finding(self._name, line, item.act, quote, passage.voice, span)

    def _quote(self, passage: _Passage, line: int) -> str:
        """A command that a reader pieced together is quoted as the file has it."""
        if self._language is not Language.NOTEBOOK:
            passage, line = self._whole, line and passage.first_line + line - 1
        return "".join(passage.lines[line - 1 : line]).strip()

    def _descend(self, code: Embedded, line: int, outer: _Passage) -> None:
        if outer.depth == _MAX_DEPTH:
            self._take([Hit(code.line, Act.UNREAD, "code nested too deeply in other code")], outer)
            return
        lines = code.text.split("\n")
        voice = outer.voice if outer.voice is Voice.SCRIPT else code.voice or outer.voice
        span = outer.span or (None if code.language is Language.PROSE else (line, line + len(lines) - 1))
        self._read(code.text, code.language, _Passage(lines, line, voice, span, outer.depth + 1))
