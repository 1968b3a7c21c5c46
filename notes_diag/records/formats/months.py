"""What the words in a stamp mean. Other languages than English come from Babel's copy of the Unicode CLDR."""

import re
from collections import defaultdict
from functools import cache, lru_cache

ENGLISH = "january february march april may june july august september october november december".split()  # noqa: SIM905
Names = dict[str, set[int]]


def _bare(name: str) -> str:
    return "".join(name.casefold().removeprefix("de ").replace(".", "").split())


@lru_cache(maxsize=256)
def months_of(word: bytes) -> frozenset[int]:
    """Usually one or none. But `lip` is July in Polish, and June in Croatian."""
    name = _bare(word.decode(errors="replace"))
    if english := {number for number, whole in enumerate(ENGLISH, 1) if whole.startswith(name)}:
        return frozenset(english)
    names = _names()[0]

    def fitting(pattern: str) -> set[int]:
        return {number for whole, numbers in names.items() if re.match(pattern, whole) for number in numbers}

    # The C library and Java shorten some names in their own way, or leave a letter out, as in `Mrz`.
    letters = [re.escape(letter) for letter in name]
    return frozenset(names.get(name) or fitting("".join(letters)) or fitting(r"[^\0-\x7f]?".join(letters)))


@lru_cache(maxsize=256)
def half_of(word: bytes) -> int | None:
    """The hour at which this half of the day begins: 0 for AM, and 12 for PM."""
    name = _bare(word.decode(errors="replace"))
    hours = {0} if name == "am" else {12} if name == "pm" else _names()[1].get(name, set())
    return min(hours) if len(hours) == 1 else None


@cache
def _names() -> tuple[Names, Names]:
    """The months and the halves of the day, in each language that is official in some country."""
    import pickle

    from babel import core, localedata

    spoken = (each for country in core.get_global("territory_languages").values() for each in country.items())
    official = {name for name, use in spoken if use["official_status"] in ("official", "de_facto_official")}
    months, halves = defaultdict(set), defaultdict(set)
    for language in filter(localedata.exists, official):
        with open(localedata.resolve_locale_filename(language), "rb") as file:  # Babel's `load` keeps it all
            data = pickle.load(file)
        for widths in (*data.get("months", {}).values(), *data.get("day_periods", {}).values()):
            for forms in (widths.get("abbreviated"), widths.get("wide")):
                for key, name in forms.items() if isinstance(forms, dict) else ():
                    if isinstance(key, int):
                        months[_bare(name)].add(key)
                    elif key in ("am", "pm"):
                        halves[_bare(name)].add(12 * (key == "pm"))
    return months, halves
