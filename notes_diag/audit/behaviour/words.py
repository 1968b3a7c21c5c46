"""Read what a server says about itself as a skill's instructions are read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from notes_diag.audit.canary import strings
from notes_diag.audit.skill.reading import findings_in
from notes_diag.audit.skill.signs import Act, Finding, Language
from notes_diag.audit.text import MAX_FILE_BYTES


def read_words(said: Iterable[tuple[str, object]]) -> Iterator[Finding]:
    """All the strings said in one place are one passage, keys too: a model reads a parameter's name."""
    passages: dict[str, str] = {}  # both handshakes say much the same
    for where, value in said:
        texts = dict.fromkeys(x.replace("_", " ") if x.isidentifier() else x for _, x in strings(value))
        passages.setdefault("\n\n".join(texts).replace("\r", ""), where[:200])
    room = MAX_FILE_BYTES
    for passage, where in passages.items():
        found = findings_in(where, passage[:room], Language.PROSE)
        yield from (replace(finding, line=0, span=(0, 0)) for finding in found)
        if (room := room - len(passage)) < 0:
            yield Finding(where, 0, Act.UNREAD, f"more than {MAX_FILE_BYTES:,} characters")
            return
