"""Describe hidden characters, and undo the disguises of a word."""

import re
import unicodedata
from collections.abc import Iterator

from notes_diag.audit.skill.signs import Act, Hit
from notes_diag.audit.text import numbered
from notes_diag.trust import hidden

_TAGS = 0xE0000
_ENOUGH_FOR_A_MESSAGE = 16

_LOOK_ALIKES = "аеорсухіѕАВЕКМНОРСТХ", "aeopcyxisABEKMHOPCTX"
_TO_LATIN = str.maketrans(*_LOOK_ALIKES)
_TO_CYRILLIC = str.maketrans(*reversed(_LOOK_ALIKES))
_MIXED = re.compile("[a-zA-Z][а-ѕіА-Я]|[а-ѕіА-Я][a-zA-Z]")
_WORD = re.compile(r"[^\W\d_]+")


def read_hidden(text: str) -> Iterator[Hit]:
    for line, match in numbered(hidden.hidden_runs(text)):
        run = match[0]
        spelled = "".join(chr(ord(char) - _TAGS) for char in run if 0 <= ord(char) - _TAGS < 0x80)
        name = f"U+{ord(run[0]):04X} {unicodedata.name(run[0], 'control character')}"
        more = f" and {len(run) - 1} more" if run[1:] else ""
        act = Act.HIDDEN_TEXT if spelled or len(run) >= _ENOUGH_FOR_A_MESSAGE else Act.INVISIBLE
        yield Hit(line, act, f"tag characters that spell: {spelled}" if spelled else name + more)


def undisguise(text: str) -> str:
    """Undo what would let a word slip past a pattern. Lines keep their numbers."""
    text = unicodedata.normalize("NFKC", hidden.INVISIBLE.sub("", text)).replace("\f", " ")
    return _WORD.sub(_one_alphabet, text) if not text.isascii() and _MIXED.search(text) else text


def _one_alphabet(word: re.Match[str]) -> str:
    if not _MIXED.search(word[0]):
        return word[0]
    latin = word[0].translate(_TO_LATIN)
    return latin if latin.isascii() else word[0].translate(_TO_CYRILLIC)
