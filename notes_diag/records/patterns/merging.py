"""Join templates that differ only in names, which no single line could reveal.

A joined group's key has `<name>` where its templates differ. `<*>` would not do: the key `job <*>`
would then claim `job queued` too, and a key has to select its own templates and no others.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice, repeat

from notes_diag.records.patterns.variables import CAUSE, NAME, VARIABLE
from notes_diag.records.patterns.words import NAMING_WORDS, TELLING_NAME, may_be_name
from notes_diag.trust.masking import mask

Words = tuple[str, ...]

_GAP = re.compile(r"""([ =,;:()\[\]{}"'|]+)""")
_GAP_OR_SLASH = re.compile(r"""([ =,;:()\[\]{}"'|/]+)""")
_ROUTE = re.compile(r"(?<=[ =])/\S*+")  # no other path is left in a template
_IDENTIFIER = re.compile(r"\w[._@/-]\w")
_PREPOSITIONS = frozenset(["for", "from", "by", "для", "от"])
_NOTHING = frozenset(["null", "none", "None", "nil", "-"])
_MOST_NAMES = 6
_MOST_SEGMENTS = 50  # more in one place of a route are slugs or a scanner's guesses, and no handlers
_RARE = 4  # a word is rare if the commonest of its template is this many times as common
_MOST_COMPARED = 8000  # of one family; comparing cannot be cancelled, and holds every word in memory

_may_be_name = lru_cache(maxsize=10_000)(may_be_name)


def merge(counts: Mapping[str, int]) -> dict[str, str]:
    """The key of each template's group. Counts matter only in choosing among too many templates."""
    keys = {template: template for template in counts}
    families: dict[Words, dict[Words, str]] = defaultdict(dict)  # by their gaps, and then by their words
    for template in sorted(counts, key=lambda template: (-counts[template], template)):
        words, gaps = _split(template)
        families[gaps][words] = template
    for gaps, family in families.items():
        if len(family) > 1 and (candidates := _generalise(set(islice(family, _MOST_COMPARED)), gaps)):
            for key, members in _claims(candidates, family, gaps):
                keys.update(dict.fromkeys(members, key))
    return keys


def belongs(template: str, key: str) -> bool:
    """Whether `template` is in the group that `merge` called `key`."""
    if NAME not in key:
        return template == key or ("/" in template and _without_route(template) == key)
    (words, gaps), (wanted, key_gaps) = _split(template), _split(key)
    return gaps == key_gaps and _fits(words, wanted)


def _without_route(template: str) -> str:
    """`GET <*> status=500` selects every route."""
    return _ROUTE.sub(VARIABLE, template).replace(f" route={VARIABLE}", "")


def _split(template: str) -> tuple[Words, Words]:
    """The words, and the gaps between them. An exception's class is a last gap, so it never varies."""
    text, mark, cause = template.partition(CAUSE)
    parts = (_GAP_OR_SLASH if "/" in text and _ROUTE.search(text) else _GAP).split(text)
    parts += [mark + cause, ""] if mark else []
    return tuple(parts[::2]), tuple(parts[1::2])


def _is_open(words: Words, at: int) -> bool:
    """A number that is left in a template is a status or an exit code."""
    return (
        bool(words[at])
        and not words[at][0].isdigit()
        and _may_be_name(words[at], at > 0 and words[at - 1].lower() in NAMING_WORDS)
    )


def _fits(words: Words, key: Words) -> bool:
    return all(
        word == wanted or (wanted == NAME and _is_open(words, at))
        for at, (word, wanted) in enumerate(zip(words, key, strict=True))
    )


def _generalise(rows: set[Words], gaps: Words) -> set[Words]:
    """Candidate keys for templates that have the same punctuation."""
    sums = {row: _sum(row) for row in _joinable(_join_rare(rows, gaps))}
    for _ in range(2):
        size = len(sums)
        for at, column in reversed(list(enumerate(zip(*sums, strict=True)))):
            if len(set(column)) > 1:
                _join_at(sums, gaps, at)
        if len(sums) == size:
            break
    return {row for row in sums if NAME in row}


def _joinable(rows: set[Words]) -> Iterable[Words]:
    """Two rows that differ in one place alone have the same even words, or the same odd ones."""
    found = {row for row in rows if NAME in row}
    for first in (0, 1):
        seen: dict[Words, Words] = {}
        for row in rows:
            if (other := seen.setdefault(row[first::2], row)) is not row:
                found.update((row, other))
    return found


def _sum(row: Words) -> int:
    """A hash from which one word can be taken out, without a pass over the others."""
    return sum(map(hash, enumerate(row)))


def _join_at(sums: dict[Words, int], gaps: Words, at: int) -> None:
    """Join rows that differ in one place alone."""
    rests = [total - hash((at, row[at])) for row, total in sums.items()]
    times = Counter(rests)
    if len(times) == len(rests):
        return
    alike: dict[Words, list[Words]] = defaultdict(list)
    for row, rest in zip(sums, rests, strict=True):
        if times[rest] > 1:
            alike[(*row[:at], NAME, *row[at + 1 :])].append(row)
    gone, joined = _join(alike, gaps)
    for row in gone:
        del sums[row]
    sums.update((key, _sum(key)) for key in joined)


def _times_seen(column: Words) -> Iterable[int]:
    if column.count(column[0]) == len(column):
        return repeat(len(column), len(column))
    return map(Counter(column).__getitem__, column)


def _join_rare(rows: set[Words], gaps: Words) -> set[Words]:
    """Join rows whose rare words differ, for messages in which several names change at once."""
    if len(rows) < _RARE:
        return rows
    columns = map(_times_seen, zip(*rows, strict=True))
    alike: dict[Words, list[Words]] = defaultdict(list)
    for row, seen in zip(rows, zip(*columns, strict=True), strict=True):
        if (rare := max(seen) // _RARE) >= min(seen):
            words = [
                NAME if times <= rare and _is_open(row, at) else row[at] for at, times in enumerate(seen)
            ]
            alike[tuple(words)].append(row)
        else:
            alike[row].append(row)
    gone, joined = _join(alike, gaps)
    return (rows - gone) | joined


def _join(alike: dict[Words, list[Words]], gaps: Words) -> tuple[set[Words], set[Words]]:
    """The rows that may be joined under the keys proposed for them, and those keys."""
    gone: set[Words] = set()
    joined = set()
    for key, members in alike.items():
        if len(members) > 1 and _says_enough(key):
            places = [at for at, word in enumerate(key) if word == NAME]
            members = [row for row in members if all(_is_open(row, at) for at in places)]
            values = {at: {row[at] for row in members} for at in places}
            if members and all(_varies(values[at], key, gaps, at) for at in places):
                gone.update(members)
                joined.add(key)
    return gone, joined


def _says_enough(key: Words) -> bool:
    names = key.count(NAME)
    fixed = len(key) - names - key.count(VARIABLE) - key.count("")
    return fixed >= max(names, 2) and names <= _MOST_NAMES


def _varies(values: set[str], key: Words, gaps: Words, at: int) -> bool:
    """Whether so many different words in this place show a variable. Its surroundings set the bar."""
    before, gap = (key[at - 1], gaps[at - 1]) if at else ("", "")
    after, next_gap = (key[at + 1], gaps[at]) if at < len(gaps) else ("", "")
    is_quoted = gap.endswith(("'", '"')) and next_gap.startswith(gap[-1]) and next_gap[1:2] != ":"
    mark = gap.strip(" \"'")
    # After `tag:` a word that more words follow begins a sentence.
    is_field = mark == "=" or (mark == ":" and next_gap != " ")
    if NAME in values:
        return True
    if gap.endswith("/"):
        return len(values) > _MOST_SEGMENTS
    if next_gap.startswith("()") or (mark in ("=", ":") and TELLING_NAME.search(before)):
        return False
    names = values - {VARIABLE}
    if before.lower() in NAMING_WORDS or (before, after) == ("for", "from") or is_quoted or names <= _NOTHING:
        needed = 2
    elif all(_IDENTIFIER.search(name) for name in names):
        needed = 2 if VARIABLE in values or before in _PREPOSITIONS else 3
    elif is_field or before in _PREPOSITIONS:
        needed = 3
    else:
        needed = 6 if at else 12
    return len(values) >= needed


def _claims(candidates: set[Words], family: dict[Words, str], gaps: Words) -> Iterable[tuple[str, list[str]]]:
    """Each key with all the templates that fit it. Of two keys that share one, the bigger stays."""
    members: dict[Words, list[str]] = defaultdict(list)
    layouts = Counter(tuple(at for at, word in enumerate(key) if word == NAME) for key in candidates)
    # Each layout costs a pass over the rows, so their number is bounded.
    tried = sorted(layouts, key=lambda places: (-layouts[places], places))[:32]
    for row, template in family.items():
        for places in tried:
            words = list(row)
            for at in places:
                words[at] = NAME
            if (key := tuple(words)) in candidates and all(_is_open(row, at) for at in places):
                members[key].append(template)
    taken: set[str] = set()
    for key in sorted(members, key=lambda key: (-len(members[key]), key)):
        text = "".join(word + gap for word, gap in zip(key, (*gaps, ""), strict=True))
        if taken.isdisjoint(members[key]) and mask(text.encode()) == text.encode():
            taken.update(members[key])
            yield text, members[key]
