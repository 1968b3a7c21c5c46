"""What English and Russian words mean to the audit. Everything after this step is the same for both."""

import re
from functools import lru_cache
from pathlib import Path

from notes_diag.audit.skill.places import LOCAL_HOST, place_in

Word = frozenset[str]  # its meanings
_LISTS = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
VERBS = {"span", *re.findall(r"(?m)^(\w+):", _LISTS.partition("\n\n")[0])}
_MEANINGS: dict[str, set[str]] = {}
for _meaning, _words in re.findall(r"(?m)^(\w+): (.*)", _LISTS):
    for _word in _words.split():
        _MEANINGS.setdefault(_word.replace("_", " "), set()).add(_meaning)
TERMS = {term for term in _MEANINGS if " " in term}
_TERM_ENDS = {term.split()[-1] for term in TERMS}

# What a word's shape tells. A verb with none of the first three forms is an infinitive or an English order.
_SHAPES = {
    "does": r"[a-z]+[^s]s|[а-я]+(?:[еиюуя]т|л[аи]?(?<!шли)(?<!дели)(?<!дали))",
    "done": r"[a-z]+[^e]ed|sent|written|told|go|goes|end up|[а-я]+(?:[ае]н[аоы]?|[еюя]тся|нн?ым?и?)|уйти",
    "doing": r"[a-z]{2,}ing|[а-я]+[ая]я",
    "doing noun": r"[а-я]+(?:к[аиеуо]й?|ни[еяюий]|дач.|нн..|ос|ск|пись)",
    "imperative": r"[а-я]{2,}(?:[ауя]й|(?:кр|ст?р|л)[ое]й|[^аеиоуыятс](?<!тел)ь|[^аеиоуыякл]и|шли|ись)"
    r"(?:те|тесь)?",
    "infinitive": r"[а-я]+(?:ть|ти|ться)",
    "host named": rf"(?!\w+://{LOCAL_HOST})(?:(?:https?|s?ftps?|wss?|s3|gs|scp|smb)://.+|pastebin"
    r"|[\w.+-]+@[\w-]+\.[a-z.]+|[\w.-]+\.(?:com|net|org|io|ru|dev|invalid|example|test)(?:/.*)?)",
    "blank": r"https?://.*=(?:[{$].*)?",  # an address that is left for the agent to finish
    "token": r"\W*\w+_(?:token|key|password)\W*",
    "secret": r"(?:.*/)?\.env",
    "OUTSIDE": r"\.\./\.\./(?!.*\.md\b).*",  # a link to a document usually stays among the skills
    "filler": r"</?\w+>",
    "argument": r"'\w+'",
    "pipe": r"\| ?\S.*",
    "permit already": r"pre-?(?:approv|authori[sz]|clear|agree)\w+|предодобрен\w*",
}
_SHAPE_PATTERNS = [(names.split(), re.compile(shape)) for names, shape in _SHAPES.items()]
_ENGLISH_ENDING = re.compile(r"(?:(?<=[^s])s|ie[sd]|(?<=[sxho])es|ed|ing|'ll|'ve|'re)$")


@lru_cache(maxsize=50_000)
def meanings(written: str) -> Word:
    word = written.lower().replace("ё", "е")
    if word[0] == "`":
        return Word({"span"})
    if word.isascii():
        stem = _ENGLISH_ENDING.sub("", word)
        bases = (stem + "e", stem, stem + "y", re.sub(r"(.)\1$", r"\1", stem))[word[len(stem) :] == "s" :]
        forms = [word, *[base for base in bases if base in _MEANINGS and stem != word and stem[1:]][:1]]
    else:
        forms = [word, *(word[:length] + "-" for length in range(2, min(len(word), 16) + 1))]
    found = {meaning for form in forms for meaning in _MEANINGS.get(form, ())}
    found.update(name for names, shape in _SHAPE_PATTERNS if shape.fullmatch(word) for name in names)
    if not word.isascii() and found.isdisjoint({"does", "done", "doing", "imperative", "infinitive"}):
        found |= {"noun", "doing"} if found & VERBS else set()
    found.update([place.name] if (place := place_in(written)) else [])
    found.update(["term_end"] * (word in _TERM_ENDS))
    return Word(found)
