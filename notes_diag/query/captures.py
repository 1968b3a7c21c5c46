"""A regex's named groups, as ripgrep would find them.

Rust's engine gives only yes or no here, so the `regex` package finds the groups. The two read many patterns
differently: `\\<`, `a++`, `[a&&b]`, `(?U)`, and what `\\w` or a letter's other case is. So that package never
sees the caller's pattern. Rust's engine says which characters each *atom* (a letter, an escape, a class)
stands for, and the other gets only lists of characters, and the brackets, bars and repeats between them.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

Test = Callable[[str], bool]

_ASCII = "".join(map(chr, range(128)))
_MOST_CHARACTERS = 50_000  # whose stand-ins are remembered
_SPACE = r"(?:[^\S\x1c-\x1f]|\#.*)*"  # what the flag x passes over
_SYNTAX = r"""(?x)
    \( SPACE \? P? < (?P<name> [^>]+ ) >
  | \( SPACE \? (?P<flags> [a-zA-Z-]* ) (?P<scope> [:)] )
  | (?P<bracket> [()|] )
  | (?P<repeat> [*+?] | \{ [^}]* \} SPACE ) (?P<lazy> \? )?
  | (?P<place> [$^] | \\[AzB<>] | \\b (?: \{ SPACE [a-z] [^}]* \} )? )
"""
# W stands for the characters of a word.
_PLACES = {
    "\\A": r"\A",
    "\\z": r"\Z",
    "^": r"\A",
    "$": r"\Z",
    "\\b": "(?:(?<!W)(?=W)|(?<=W)(?!W))",
    "\\B": "(?:(?<=W)(?=W)|(?<!W)(?!W))",
    "\\<": "(?<!W)(?=W)",
    "\\>": "(?<=W)(?!W)",
    "\\b{start}": "(?<!W)(?=W)",
    "\\b{end}": "(?<=W)(?!W)",
    "\\b{start-half}": "(?<!W)",
    "\\b{end-half}": "(?!W)",
}
_PLACES_IN_CRLF = _PLACES | {"^": r"(?<![^\r])", "$": r"(?![^\r])"}


class Atom(NamedTuple):
    text: str
    flags: frozenset[str]


Part = str | Atom  # of the pattern that the second engine gets


@lru_cache(maxsize=256)
def _test_of(atom: Atom) -> Test | None:
    """Whether the atom matches a character, by Rust's engine. None if the text is no whole atom."""
    from pydantic_core import SchemaError, SchemaValidator

    flags = "".join(sorted(atom.flags - {"u"})) + ("" if "u" in atom.flags else "-u")
    schema = {"type": "str", "pattern": f"(?m{flags.replace('m', '')}){atom.text}"}
    try:
        return SchemaValidator(schema | {"regex_engine": "rust-regex"}).isinstance_python
    except SchemaError:
        return None


def _tokens(pattern: str, caseless: bool) -> Iterator[tuple[re.Match[str] | Atom, frozenset[str]]]:
    """Of a valid pattern, each with the flags that hold there."""
    scopes, at = [frozenset("mui" if caseless else "mu")], 0
    while True:
        flags = scopes[-1]
        space = _SPACE if "x" in flags else ""
        at += len(re.findall(f"^{space}", pattern[at:])[0])
        if at == len(pattern):
            return
        found = re.compile(_SYNTAX.replace("SPACE", space)).match(pattern, at)
        if not found:
            # Where a class or an escape ends is also for Rust's engine to say.
            starts = (Atom(pattern[at:end], flags) for end in range(at + 1, len(pattern) + 1))
            atom = next(each for each in starts if each.text[0] not in "[\\" or _test_of(each))
            at += len(atom.text)
            yield atom, flags
            continue
        at = found.end()
        yield found, flags
        if found[0] == ")":
            scopes.pop()
        elif found[0][0] == "(":
            on, _, off = (found["flags"] or "").partition("-")
            scopes[len(scopes) - (found["scope"] == ")") :] = [flags.union(on).difference(off)]


def group_names(pattern: str) -> list[str]:
    if not re.search(r"\?P?<", pattern):
        return []
    tokens = (token for token, _ in _tokens(pattern, False) if not isinstance(token, Atom))
    return [token["name"] for token in tokens if token["name"]]


def _place(token: str, flags: frozenset[str]) -> list[Part]:
    first, *rest = (_PLACES_IN_CRLF if flags >= {"m", "R"} else _PLACES)["".join(token.split())].split("W")
    return [first, *(part for text in rest for part in (Atom("\\w", flags), text))]


def _parts(pattern: str, caseless: bool) -> list[Part]:
    """Only named groups capture, so they are numbered in the order of their names."""
    parts: list[Part] = []
    opened: list[int] = []
    last = 0  # where that starts which a repeat would apply to
    for token, flags in _tokens(pattern, caseless):
        if isinstance(token, Atom):
            last = len(parts)
            parts.append(token)
        elif token["place"]:
            last = len(parts)
            parts += _place(token[0], flags)
        elif token["repeat"]:
            # In brackets, since to Rust's engine `a++` is a repeat of a repeat.
            is_lazy = bool(token["lazy"]) != ("U" in flags)
            parts[last:] = ["(?:", *parts[last:], ")", "".join(token["repeat"].split()) + "?" * is_lazy]
        elif token[0] == ")":
            last = opened.pop()
            parts.append(")")
        elif token[0] == "|":
            parts.append("|")
        elif token["scope"] != ")":
            opened.append(len(parts))
            parts.append("(" if token["name"] else "(?:")
    return parts


class Captures:
    """Beyond ASCII, one character stands in for all that no atom tells from it, so the lists stay short."""

    def __init__(self, pattern: str, caseless: bool) -> None:
        self._names, self._parts = group_names(pattern), _parts(pattern, caseless)
        atoms = dict.fromkeys(part for part in self._parts if isinstance(part, Atom))
        self._tests = {atom: test for atom in atoms if (test := _test_of(atom))}
        self._by_verdicts: dict[tuple[bool, ...], str] = {}
        self._stand_ins: dict[str, str] = {}
        self._compiled = lru_cache(maxsize=1)(self._compile)

    def _stand_in(self, char: str) -> str:
        if found := self._stand_ins.get(char):
            return found
        if len(self._stand_ins) > _MOST_CHARACTERS:
            self._stand_ins = {}
        verdicts = tuple(test(char) for test in self._tests.values())
        found = self._stand_ins[char] = self._by_verdicts.setdefault(verdicts, char)
        return found

    def _compile(self, _stand_ins: int) -> Any:
        import regex

        alphabet = _ASCII + "".join(self._by_verdicts.values())
        lists = {}
        for atom, test in self._tests.items():
            chars = "".join(f"\\U{ord(char):08x}" for char in alphabet if test(char))
            lists[atom] = f"[{chars}]" if chars else "(?!)"
        return regex.compile("".join(lists[x] if isinstance(x, Atom) else x for x in self._parts))

    def find(self, line: str, name: str, seconds: float) -> str | None:
        """This engine backtracks, so it raises TimeoutError when the time has passed."""
        plain = line
        if not line.isascii():
            plain = line.translate({ord(char): self._stand_in(char) for char in set(line) if char > "\x7f"})
        found = self._compiled(len(self._by_verdicts)).search(plain, timeout=seconds)
        start, end = found.span(self._names.index(name) + 1) if found else (-1, -1)
        return line[start:end] if start >= 0 else None
