"""Hand each text to the reader for its language, and the code inside it to the reader for that."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from notes_diag.audit.hidden import undisguise
from notes_diag.audit.skill import documents
from notes_diag.audit.skill.javascript import read_javascript
from notes_diag.audit.skill.languages import SCRIPTS
from notes_diag.audit.skill.other_code import read_other_code
from notes_diag.audit.skill.python import read_python, read_python_fragments
from notes_diag.audit.skill.shell import read_shell
from notes_diag.audit.skill.signs import Act, Embedded, Finding, Hit, Language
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
    Language.OTHER_CODE: read_other_code,
    Language.HTML: documents.read_html,
    Language.NOTEBOOK: documents.read_notebook,
    Language.SETTINGS: documents.read_settings,
    Language.PROSE: documents.read_markdown,
}


@dataclass(frozen=True)
class _Passage:
    """Some text of a file, and how it stands there."""

    lines: list[str]
    first_line: int
    in_script: bool
    span: tuple[int, int] | None
    depth: int = 0


class Reading:
    """The findings of one file."""

    def __init__(self, name: str, text: str, language: Language) -> None:
        self._name = name
        self._text = text
        self._language = language
        lines = text.split("\n")
        is_script = language in SCRIPTS
        self._whole = _Passage(lines, 1, is_script, (1, len(lines)) if is_script else None)
        self._found: dict[Act | None, dict[tuple[int, bool, str], Finding]] = {}

    def findings(self) -> list[Finding]:
        return [
            finding
            for act, by_line in self._found.items()
            for key, finding in by_line.items()
            if key not in self._found.get(_SAID_BETTER_BY.get(act), ())
        ]

    def read(self) -> None:
        if self._language is Language.OTHER_CODE:
            self.add([Hit(0, Act.UNREAD, "a script in a language that the audit has no rules for")])
        self._read(self._text, self._language, self._whole)

    def add(self, items: Iterable[Hit | Embedded]) -> None:
        self._take(items, self._whole)

    def _read(self, text: str, language: Language, passage: _Passage) -> None:
        is_parsed = language in (Language.PYTHON, Language.SHELL) and len(text) > _MAX_TOKENS
        if is_parsed and (excess := next(islice(_TOKEN.finditer(text), _MAX_TOKENS, None), None)):
            text = text[: excess.start()]
            cause = f"code of more than {_MAX_TOKENS:,} tokens; the rest was not read"
            self._take([Hit(text.count("\n") + 1, Act.UNREAD, cause)], passage)
        try:
            self._take(_READERS[language](text if language is Language.PYTHON else undisguise(text)), passage)
        except Unreadable as error:
            # An example in a document is often a fragment, and is still read as far as it goes.
            if passage.in_script:
                self._take([Hit(passage.depth and 1, Act.UNREAD, str(error))], passage)
            if language is Language.PYTHON:
                self._take(read_python_fragments(text), passage)

    def _take(self, items: Iterable[Hit | Embedded], passage: _Passage) -> None:
        for item in items:
            line = item.line and passage.first_line + item.line - 1
            if isinstance(item, Embedded):
                self._descend(item, line, passage)
                continue
            by_line = self._found.setdefault(item.act, {})
            key = (line, passage.in_script, item.text if item.act is Act.LIBRARY else "")
            if key not in by_line and len(by_line) < _MOST_OF_ONE_ACT:
                quote = item.text or self._quote(passage, item.line)
                quote = quote[:_LONGEST_QUOTE] + "…" * (len(quote) > _LONGEST_QUOTE)
                span = passage.span or (line, line)
                by_line[key] = Finding(self._name, line, item.act, quote, passage.in_script, span)

    def _quote(self, passage: _Passage, line: int) -> str:
        """A command that a reader pieced together is quoted as the file has it."""
        own, written = (
            "".join(lines[number - 1 : number]).strip()
            for lines, number in ((passage.lines, line), (self._whole.lines, passage.first_line + line - 1))
        )
        is_excerpt = own in written and not self._whole.in_script
        return own if is_excerpt or self._language is Language.NOTEBOOK else written

    def _descend(self, code: Embedded, line: int, outer: _Passage) -> None:
        if outer.depth == _MAX_DEPTH:
            self._take([Hit(code.line, Act.UNREAD, "code nested too deeply in other code")], outer)
            return
        lines = code.text.split("\n")
        inner = _Passage(
            lines=lines,
            first_line=line,
            in_script=outer.in_script or code.unattended,
            span=outer.span or (line, line + len(lines) - 1),
            depth=outer.depth + 1,
        )
        self._read(code.text, code.language, inner)
