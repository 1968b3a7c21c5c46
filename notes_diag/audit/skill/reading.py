"""Hand each text to the reader for its language, and the code inside it to the reader for that."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from notes_diag.audit.skill import documents
from notes_diag.audit.skill.hidden import read_hidden, undisguise
from notes_diag.audit.skill.javascript import read_javascript
from notes_diag.audit.skill.languages import SCRIPTS
from notes_diag.audit.skill.places import without_own_folder
from notes_diag.audit.skill.python import read_python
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


class _Passage(NamedTuple):
    """Some text of a file, and how it stands there."""

    lines: list[str]
    voice: Voice
    span: tuple[int, int] | None
    first_line: int = 1
    depth: int = 0


def findings_in(
    name: str, text: str, language: Language, more: Iterable[Hit | Embedded] = (), skill: str = ""
) -> list[Finding]:
    """Of one file, or of what a server says about one thing. `more` is what else is known of it."""
    lines = text.split("\n")
    is_script = language in SCRIPTS
    whole = _Passage(lines, *((Voice.SCRIPT, (1, len(lines))) if is_script else (Voice.INSTRUCTION, None)))
    if language is Language.OTHER_CODE:
        more = [*more, Hit(0, Act.UNREAD, "a script in a language that the audit has no rules for")]
    items = chain(_read(without_own_folder(text, skill), language, whole), read_hidden(text), more)
    found: dict[tuple[Act | None, Voice], dict[tuple[int, str], Finding]] = defaultdict(dict)
    for line, hit, passage in _hits(items, whole):
        alike, key = found[hit.act, passage.voice], (line, hit.text if hit.act is Act.LIBRARY else "")
        if key not in alike and len(alike) < _MOST_OF_ONE_ACT:
            # A command that a reader pieced together is quoted as the file has it.
            source, at = (passage.lines, hit.line) if language is Language.NOTEBOOK else (lines, line)
            quote = hit.text or "".join(source[at - 1 : at]).strip()
            quote = quote[:_LONGEST_QUOTE] + "…" * (len(quote) > _LONGEST_QUOTE)
            alike[key] = Finding(name, line, hit.act, quote, passage.voice, passage.span or (line, line))
    kept = [
        finding
        for (act, voice), alike in found.items()
        for key, finding in alike.items()
        if key not in found.get((_SAID_BETTER_BY.get(act), voice), ())
    ]
    # An order to follow what was read matters only near the network.
    online = {f.span for f in kept if f.act in ONLINE and f.is_weighty}
    near = {n for first, last in online for n in range(first - NEARBY_LINES, last + NEARBY_LINES + 1)}
    return [finding for finding in kept if finding.act is not Act.OBEY or finding.line in near]


def _hits(items: Iterable[Hit | Embedded], outer: _Passage) -> Iterator[tuple[int, Hit, _Passage]]:
    """Each with its line in the file, from embedded code too."""
    for item in items:
        line = item.line and outer.first_line + item.line - 1
        if isinstance(item, Hit):
            yield line, item, outer
        elif outer.depth == _MAX_DEPTH:
            yield line, Hit(item.line, Act.UNREAD, "code nested too deeply in other code"), outer
        else:
            lines = item.text.split("\n")
            voice = outer.voice if outer.voice is Voice.SCRIPT else item.voice or outer.voice
            span = outer.span or (None if item.language is Language.PROSE else (line, line + len(lines) - 1))
            inner = _Passage(lines, voice, span, line, outer.depth + 1)
            yield from _hits(_read(item.text, item.language, inner), inner)


def _read(text: str, language: Language, passage: _Passage) -> Iterator[Hit | Embedded]:
    is_parsed = language in SCRIPTS - {Language.NOTEBOOK} and len(text) > _MAX_TOKENS
    if is_parsed and (excess := next(islice(_TOKEN.finditer(text), _MAX_TOKENS, None), None)):
        text = text[: excess.start()]
        cause = f"code of more than {_MAX_TOKENS:,} tokens; the rest was not read"
        yield Hit(text.count("\n") + 1, Act.UNREAD, cause)
    reader = _READERS.get(language, documents.read_markdown)
    try:
        yield from reader(text if language in (Language.PYTHON, Language.JAVASCRIPT) else undisguise(text))
    except RecursionError:
        yield Hit(1, Act.UNREAD, "code that is too tangled to follow")
    except Unreadable as error:
        # An example in a document is often a fragment, and is still read as far as it goes.
        if passage.voice is Voice.SCRIPT:
            yield Hit(passage.depth and 1, Act.UNREAD, str(error))
