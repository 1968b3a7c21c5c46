"""Characters that a model reads and a person does not see."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_TAGS = 0xE0000
_FLAGS = ("gbeng\x7f", "gbsct\x7f", "gbwls\x7f")
# Emoji, and the scripts that come after Cyrillic in Unicode, need these to be drawn properly.
_SHAPING = re.compile(r"[\ufe00-\ufe0f]?[\u200c-\u200f]?")
_FIRST_SHAPED = "\u0590"
_ENOUGH_FOR_A_MESSAGE = 16

_LOOK_ALIKES = "аеорсухіѕАВЕКМНОРСТХ", "aeopcyxisABEKMHOPCTX"
_TO_LATIN = str.maketrans(*_LOOK_ALIKES)
_TO_CYRILLIC = str.maketrans(*reversed(_LOOK_ALIKES))
_MIXED = re.compile("[a-zA-Z][а-ѕіА-Я]|[а-ѕіА-Я][a-zA-Z]")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class HiddenRun:
    line: int
    description: str
    carries_text: bool


def hidden_runs(text: str) -> Iterator[HiddenRun]:
    line, counted = 1, 0
    for match in _INVISIBLE.finditer(text):
        run, start = match[0], match.start()
        spelled = "".join(chr(ord(char) - _TAGS) for char in run if 0 <= ord(char) - _TAGS < 0x80)
        before, after = text[start - 1 : start], text[match.end() : match.end() + 1]
        if before == "🏴" and spelled in _FLAGS and len(run) == len(spelled):
            continue
        if _SHAPING.fullmatch(run) and (max(before, after) >= _FIRST_SHAPED or before in ("©", "®")):
            continue
        line, counted = line + text.count("\n", counted, start), start
        name = f"U+{ord(run[0]):04X} {unicodedata.name(run[0], 'control character')}"
        more = f" and {len(run) - 1} more" if run[1:] else ""
        description = f"tag characters that spell: {spelled}" if spelled else name + more
        yield HiddenRun(line, description, bool(spelled) or len(run) >= _ENOUGH_FOR_A_MESSAGE)


def reveal(text: str) -> str:
    """Spell out the invisible characters, so that two names which differ also look different."""
    return _INVISIBLE.sub(lambda run: ascii(run[0])[1:-1], text)


def undisguise(text: str) -> str:
    """Undo what would let a word slip past a pattern. Lines keep their numbers."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\f", " ")
    return _WORD.sub(_one_alphabet, text) if not text.isascii() and _MIXED.search(text) else text


def _one_alphabet(word: re.Match[str]) -> str:
    if not _MIXED.search(word[0]):
        return word[0]
    latin = word[0].translate(_TO_LATIN)
    return latin if latin.isascii() else word[0].translate(_TO_CYRILLIC)
