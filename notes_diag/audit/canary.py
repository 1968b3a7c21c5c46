"""Plant random words in a server's files, and find where they come out, even when re-encoded."""

import base64
import codecs
import re
import secrets
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

JsonPath = tuple[str | int, ...]

_SEPARATORS = re.compile(r"[^a-z0-9]+")


def random_word(length: int = 16) -> str:
    """Lower-case letters only, so that neither a secret mask nor a number mask takes it away."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(length))


def _squash(text: str) -> str:
    return _SEPARATORS.sub("", text.lower())


def _in_groups(word: str, encode: Callable[[bytes], bytes], group: int, bits: int) -> list[str]:
    """What a word becomes at each alignment, less the characters shared with its neighbours."""
    return [
        encode(bytes(shift) + word.encode()).decode()[-(-shift * 8 // bits) : (shift + len(word)) * 8 // bits]
        for shift in range(group)
    ]


# Compared without case and separators, so `hex` covers %61, `base64` its URL-safe and wrapped kinds.
_ENCODINGS: dict[str, Callable[[str], list[str]]] = {
    "case or spacing changed": lambda word: [word],
    "base64": lambda word: _in_groups(word, base64.b64encode, 3, 6),
    "base32": lambda word: _in_groups(word, base64.b32encode, 5, 5),
    "hex or url-encoded": lambda word: [word.encode().hex()],
    "character codes": lambda word: [
        "".join(form.format(ord(letter)) for letter in word) for form in ("{}", "x{:x}", "0x{:x}", "u{:04x}")
    ],
    "reversed": lambda word: [word[::-1]],
    "rot13": lambda word: [codecs.encode(word, "rot13")],
}


def strings(value: object) -> Iterator[tuple[JsonPath, str]]:
    """Every string in a JSON value with its path, keys too. A key's path ends with that key."""
    pending: list[tuple[JsonPath, object]] = [((), value)]
    while pending:
        path, item = pending.pop()
        if isinstance(item, str):
            yield path, item
        elif isinstance(item, dict):
            for key, inner in reversed(item.items()):
                pending += [((*path, key), inner), ((*path, key), key)]
        elif isinstance(item, list):
            pending += reversed([((*path, index), inner) for index, inner in enumerate(item)])


@dataclass(frozen=True)
class Sighting:
    label: str
    encoding: str  # "raw", or how the word was changed
    path: JsonPath
    text: str  # the whole string that held it, unescaped


class Canaries:
    """Random words, each under a label that says where it was planted."""

    def __init__(self) -> None:
        self.words: dict[str, str] = {}
        self._forms: dict[str, list[tuple[str, str]]] = {}

    def new(self, label: str) -> str:
        """The word for this label, made on first use."""
        if label not in self.words:
            word = self.words[label] = random_word()
            self._forms[label] = [
                (name, _squash(form)) for name, encode in _ENCODINGS.items() for form in encode(word)
            ]
        return self.words[label]

    def find(self, value: object) -> list[Sighting]:
        """Search a string or any JSON value: one sighting for each label in each string."""
        found = []
        for path, text in strings(value):
            squashed = _squash(text)
            for label, word in self.words.items():
                changed = (name for name, form in self._forms[label] if form in squashed)
                if encoding := "raw" if word in text else next(changed, None):
                    found.append(Sighting(label, encoding, path, text))
        return found
