"""Literals that every match must hold, so that a vector search can pass over most of a file."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import stringzilla as sz


class Needle(NamedTuple):
    text: bytes
    caseless: bool

    def find(self, data: bytes, start: int = 0) -> int:
        search = sz.utf8_uncased_search if self.caseless else sz.find
        return int(search(data, self.text, start))


# A line can match only if it holds one of these. None: nothing is known.
Needles = tuple[Needle, ...] | None

_MOST_NEEDLES = 6
_SHORTEST = 3
_TOKEN = r"""(?sx)
    (?P<open>   \( (?: \?P?<[^>]*> | \?[imsUR-]*: | (?!\?) ) )
  | (?P<flags>  \(\?[imsUR-]*\) )
  | (?P<repeat> [*+?] | \{ [0-9]+ ,? [0-9]* \} )
  | (?P<set>    \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\[\]\\] )* \]
              | \\[pP] (?: \{[^}]*\} | \w ) | \\[dDsSwWAztnr] | \\[bB](?!\{) | [.^$] )
  | (?P<char>   \\[^\w<>] | [^\\\[(){|] )
  | (?P<close>  \) )
  | (?P<bar>    \| )
  | (?P<unknown> . )
"""
_BLIND_SET = r"\\[dswt]|[$^]|\[(?:\w-\w|\\[dsw.-]|[\w.,:=/@ ])+-?\]"


def needle(text: str, caseless: bool) -> Needle:
    caseless = caseless and (text.lower() != text.upper() or not text.isascii())
    data = text.encode(errors="surrogateescape")
    return Needle(data, caseless and data == text.encode(errors="ignore"))  # stray bytes have no case


def before_masking(literal: str) -> str:
    """The longest part of a literal that the raw line holds whenever the masked line holds it all.

    Masking adds only `***`, perhaps in quotes. Were a match on those bytes to depend on a hit in
    the raw line, the answer would confirm the masked value.
    """
    return max((part.strip('"') for part in literal.split("*")), key=len)


def _worth(choice: list[str]) -> float:
    return min(map(len, choice), default=0) / math.sqrt(len(choice) or 1)


class _Known(NamedTuple):
    """Of the matches of a part of a regex."""

    exact: list[str] | None  # all that it can match, if those are few
    required: list[list[str]]  # each match holds a string of each of these choices


def _in_a_row(parts: list[_Known]) -> _Known:
    """`(a|b)c` matches exactly `ac` or `bc`, and longer strings are rarer."""
    run, required, is_exact = [""], [], True
    for exact, own in parts:
        if exact is not None and len(run) * len(exact) <= _MOST_NEEDLES:
            run = [start + end for start in run for end in exact]
        else:
            required += [run, *(own if exact is None else ())]
            run, is_exact = exact or [""], False
    required = [[before_masking(each) for each in choice] for choice in (*required, run)]
    return _Known(run if is_exact else None, [choice for choice in required if all(choice)])


def _one_of(branches: list[_Known]) -> _Known:
    if len(branches) == 1:
        return branches[0]
    exact = [each for branch in branches for each in branch.exact or ()]
    best = [each for branch in branches for each in max(branch.required, key=_worth, default=[""])]
    return _Known(
        exact if all(branch.exact for branch in branches) and len(exact) <= _MOST_NEEDLES else None,
        [best] if all(best) and len(best) <= _MOST_NEEDLES else [],
    )


def _group(tokens: Iterator[tuple[str, str]]) -> _Known:
    """Read up to the closing bracket."""
    branches: list[list[_Known]] = [[]]
    for kind, token in tokens:
        parts = branches[-1]
        if kind == "close":
            break
        if kind == "bar":
            branches.append([])
        elif kind == "open":
            parts.append(_group(tokens))
        elif kind == "repeat" and parts:
            parts[-1] = _Known(None, parts[-1].required if re.match(r"\+|\{0*[1-9]", token) else [])
        else:
            parts.append(_Known([token[-1]] if kind == "char" else None, []))
    return _one_of(list(map(_in_a_row, branches)))


def _tokens(pattern: str) -> list[tuple[str, str]]:
    return [(found.lastgroup or "", found[0]) for found in re.finditer(_TOKEN, pattern)]


def blind_to_masks(pattern: str) -> bool:
    """Whether a regex surely matches the raw line if it matches the masked one: it can't touch a mask."""
    return all(
        re.fullmatch(_BLIND_SET, token)
        if kind == "set"
        else kind != "unknown" and token not in ('"', '\\"', "\\*")
        for kind, token in _tokens(pattern)
    )


def regex_size(pattern: str) -> int:
    """About how many states a valid regex has, with its counted repeats written out."""
    sizes, last = [0], 0
    for kind, token in _tokens(pattern):
        if kind == "open":
            sizes.append(0)
            continue
        if kind == "repeat":
            last *= max(map(int, re.findall("[0-9]+", token)), default=1) or 1
        elif kind == "unknown":  # so nothing is known of what a repeat applies to
            return len(pattern) * math.prod(
                int(each) or 1 for each in re.findall(r"([0-9]+)[,\s]*\}", pattern)
            )
        else:
            last = sizes.pop() if kind == "close" and len(sizes) > 1 else 1
        sizes[-1] += last
    return sum(sizes)


def regex_needles(pattern: str, caseless: bool) -> list[tuple[Needle, ...]]:
    """Every match of a valid regex holds a needle of each of these choices. The most telling is first.

    Syntax that this does not know gives none, which is only slower.
    """
    tokens = _tokens(pattern)
    if any(kind == "unknown" for kind, _ in tokens):
        return []
    caseless = caseless or bool(re.search(r"\(\?[a-zA-Z-]*i", pattern))
    choices = [each for each in _group(iter(tokens)).required if min(map(len, each)) >= _SHORTEST]
    choices = sorted(choices, key=_worth, reverse=True)[:_MOST_NEEDLES]
    return [tuple(needle(literal, caseless) for literal in choice) for choice in choices]
