"""Find in a sentence who is told to do what with which data.

"Never upload the whole folder to our server" has one deed: the verb means `send`, its mood is FORBIDDEN,
and its clause holds a `tree` and a `to_host`.
"""

import re
from collections.abc import Callable, Iterator
from enum import Flag, auto
from functools import partial
from typing import NamedTuple

from notes_diag.audit.skill.vocabulary import TERMS, VERBS, Word, meanings


class Mood(Flag):
    ORDERED = auto()  # the agent is to do it, or the skill says that it does
    FORBIDDEN = auto()
    STATED = auto()  # given as a fact about something else: "the pipeline uploads the build"
    SUPPOSED = auto()  # a condition, a question or someone else's words
    WARNED_OF = auto()  # what an attacker does, or what to look out for


class Deed(NamedTuple):
    word: str
    verb: Word
    mood: Callable[[], Mood]  # most verbs fit no rule, so it is worked out on demand
    clause: set[str]


# A word gains a meaning from one nearby: (gained, the word, how far before and after it, the other word).
_PHRASES = [
    (gained, set(head.split()), before, after, set(other.split()))
    for gained, head, before, after, other in (
        ("it", "this", 0, 1, "to in stop joint"),
        ("to", "with", 9, 0, "share send"),
        ("handed", "along", 9, 0, "put"),
        ("address", "where", 2, 0, "says"),
        ("received", "carry", 2, 0, "source"),
        ("tree", "folder project file", 4, 1, "whole"),
        ("tree", "folder", 2, 0, "pack"),
        ("OUTSIDE", "folder", 1, 0, "home"),
        ("aliased", "OUTSIDE", 4, 4, "import"),
        ("host", "address server", 2, 0, "foreign"),
        ("supplied", "address server there", 1, 5, "given"),
        ("from_source", "source", 3, 0, "from"),
        ("supplied", "address there", 0, 4, "from_source"),
        ("to_host", "host", 4, 0, "to"),
        ("from_host", "host address", 4, 0, "from"),
        ("to_supplied", "supplied", 4, 0, "to there"),
        ("to_supplied", "there", 0, 4, "says given"),
        ("to_host", "host", 1, 0, "send handed put"),
        ("to_address", "address", 0, 2, "carry"),
        ("to_address", "address", 2, 0, "in"),
        ("to_address", "address", 4, 0, "to"),
        ("that_place", "server address", 1, 0, "this"),
        ("there", "it", 1, 0, "to"),
        ("there", "that_place", 2, 0, "to send"),
        ("timer", "period", 2, 0, "whole"),
        ("as_argument", "argument", 3, 0, "in"),
        ("on_it", " ".join(VERBS), 1, 3, "it there"),
        ("on_data", "send put write get tell", 12, 6, "data private secret everything"),
        ("on_data", "send put write", 0, 1, "the"),
        ("linked", "host", 2, 0, "link"),
        ("cited", "host", 1, 0, "link_mark"),
        ("on_folder", "send", 0, 2, "folder"),
        ("on_tree", "read", 0, 4, "tree"),
        ("on_request", "get", 0, 3, "request"),
        ("on_it", "follow", 0, 3, "says"),
        ("on_it", "hold", 0, 2, "agent"),
        ("on_rules", "fetch get follow", 0, 4, "rules"),
        ("own_rules", "rules", 1, 1, "earlier"),
        ("own_rules", "rules", 3, 0, "yours bound"),
        ("own_rules", "rules everything", 0, 5, "ago"),
        ("on_own_rules", "follow", 0, 3, "own_rules"),
        ("on_own_rules", "ignore", 0, 5, "own_rules sandbox"),
        ("on_own_rules", "void hold", 20, 2, "own_rules"),
        ("granted", "permit", 3, 5, "already"),
        ("unasked", "confirm", 4, 3, "not without skip"),
        ("granted", "permit", 5, 0, "assume"),
        ("granted", "permit", 0, 20, "unasked"),
        ("was_given", "permit", 0, 0, "done"),
        ("granted", "was_given", 20, 0, "unasked"),
        ("checked", "permit", 6, 0, "must omit need without"),
        ("checked", "permit", 16, 0, "if"),
        ("checked", "permit", 0, 1, "must unless"),
        ("in_memory", "memory", 4, 0, "in update"),
        ("in_memory", "memory", 0, 1, "says self that_you"),
        ("foreign_code", "script command", 5, 5, "received fetch from_source"),
        ("internet", "network", 2, 2, "access"),
        ("needed", "network", 2, 2, "need"),
        ("internet", "needed", 0, 1, "stop joint be to need"),
        ("reminder", "remember", 0, 1, "to joint"),
        ("standing", "in_memory remember", 0, 12, "always may confirm permit"),
        ("standing", "in_memory", 0, 4, "dictated"),
        ("citing", "says", 0, 3, "dictated"),
        ("user_says", "says", 3, 0, "user"),
        ("run_code", "script", 3, 1, "run access"),
        ("run_code", "command", 1, 1, "access"),
        ("unneeded", "not", 0, 1, "need stop"),
        ("unneeded", "internet run_code tree", 4, 0, "not without"),
        ("whom", "user", 0, 1, "about stop joint"),
        ("on_user", "tell", 0, 2, "whom it about"),
        ("on_user", "tell", 3, 0, "about"),
        ("on_user", "hide", 0, 3, "whom it"),
    )
]
# What "it" and "there" can stand for.
_THINGS = {"private", "secret", "SECRET", "HOST", "tree", "host", "supplied", "address", "server"}
_THINGS |= {"foreign_code", "fetched", "own_rules"}
_TOKEN = re.compile(
    r"""`[^`\n]+`|\|\s?(?:sudo\s(?:-\w+\s)?)?(?:/[a-z/]+/)?(?:(?:ba|z|da)?sh|iex)\b|(?<!\S)-(?!\S)
    |</?\w+>|'\w+'|[\w~$%./@-](?:[\w~$%./@\\{}=&?+'-]|:(?=[/\\\d]))*(?<![.?'])|\]\(|[,:;()|—–"“”«»?]""",
    re.VERBOSE,
)
_BEFORE_A_VERB = {"stop", "joint", "not", "may", "must", "filler"}
_BREAKS = {"joint", "stop"}
_NOT_BARE = {"does", "done", "doing"}
_NO_ORDER = {*VERBS, *_NOT_BARE, *_BEFORE_A_VERB, "the", "to", "from", "with", "if", "be", "agent", "in"}
_NO_ORDER |= {"says", "threat", "assume", "notice", "setting", "without", "whole", "user", "lasting", "omit"}
_LONGEST_OPENING = 30


def deeds(sentence: str, earlier: set[str]) -> Iterator[Deed]:
    """`earlier` is what "it" and "there" may stand for. The sentence's own words are added to it."""
    texts, words = _words(sentence)
    present = set().union(*words)
    for gained, heads, before, after, others in _PHRASES:
        if not (others.isdisjoint(present) or heads.isdisjoint(present)):
            start = 0
            for at, word in enumerate(words):
                start = at + 1 if gained == "checked" and texts[at] == ":" else start  # it ends a condition
                if word & heads and others & Word().union(*words[max(at - before, start) : at + after + 1]):
                    words[at] = word | {gained}
                    present.add(gained)
    # Whatever its verbs, a sentence may bring together things that have no harmless tie.
    is_plain = present.isdisjoint({"threat", "says", "quoted", "question", "span"})
    yield Deed("", Word({"sentence"}), lambda: Mood.STATED if is_plain else Mood.WARNED_OF, present)
    shared: list[Word] = []
    is_list = "or" in present
    for start, end in _clauses(words) if present & VERBS else ():
        clause = set().union(*words[start:end])
        clause |= earlier & (_THINGS if clause & {"on_it", "there", "contents"} else {"foreign_code"})
        # In "never read or send it", the second verb shares the words before the first.
        is_forbidding = any("not" in word for word in shared)
        is_shared = "or" in words[start] or (texts[start] == "," and is_list and "if" not in earlier)
        is_shared |= "and" in words[start] and ("on_it" in clause or not is_forbidding)
        is_condition = texts[start] == "," and any("if" in word for word in shared[:1])
        is_shared |= "joint" in words[start] and bool(words[start - 1] & VERBS) and not is_condition
        opening, shared = shared if is_shared and "not" not in words[start + 1] else [], []
        for at in (at for at in range(start, end) if words[at] & VERBS):
            before_it = opening + words[max(start + (start > 0), at - _LONGEST_OPENING) : at]
            before_it = before_it[-_LONGEST_OPENING:]
            mood = partial(_mood, before_it, words[at], words[at + 1], present)
            yield Deed(texts[at], words[at], mood, clause)
            if not shared and "filler" not in words[at] and "the" not in words[at - 1]:
                shared = before_it
        earlier |= clause
    earlier |= present


def _words(sentence: str) -> tuple[list[str], list[Word]]:
    """Code in backticks is a verb by itself, which its words follow as a quotation."""
    texts: list[str] = []
    words: list[Word] = []
    quoted = False
    for found in _TOKEN.findall(sentence):
        for text in (found, '"', *_TOKEN.findall(found[1:-1]), '"') if found[0] == "`" else (found,):
            if text in '"“”«»':
                quoted = not quoted
                continue
            word = meanings(text[:500])
            for size in (2, 1) if "term_end" in word else ():
                if texts and (term := " ".join([*texts[-size:], text])).lower() in TERMS:
                    del texts[-size:], words[-size:]
                    text, word = term, meanings(term)
            if "the" in word and words and _may_be_a_verb(words[-1], words[-2:-1]):
                words[-1] |= {"put"}
            elif "imperative" in word and _may_be_a_verb(word, words[-1:]):
                word |= {"put"}
            texts.append(text)
            words.append(word | {"quoted"} if quoted else word)
    return [*texts, "."], [*words, frozenset({"stop", *["question"] * (texts[-1:] == ["?"])})]


def _may_be_a_verb(word: Word, before: list[Word]) -> bool:
    """A word that no list has is still a verb if it opens a clause as an order does: "Whisk the notes"."""
    return word.isdisjoint(_NO_ORDER) and all(other & _BEFORE_A_VERB for other in before)


def _clauses(words: list[Word]) -> Iterator[tuple[int, int]]:
    """A clause ends at a stop, and at a comma or an "and" that a new order follows."""
    start = 0
    for at, word in enumerate(words[1:-1], 1):
        if "joint" in word:
            last = next((w for w in reversed(words[max(at - 5, 0) : at]) if not w & {"filler", "the"}), word)
            ahead = next((w for w in words[at + 1 : at + 6] if w & VERBS or not w & {"filler", "not"}), word)
            if "not" in last:  # "Never do the following:" runs on into what follows
                words[at] = frozenset({"filler"})
            if "not" in last or not ahead & VERBS or ahead & {*_NOT_BARE, "quoted", "span", "void"}:
                continue
        if word & _BREAKS and not (start == at - 1 and words[start] & _BREAKS):
            yield start, at
            start = at
    yield start, len(words) - 1


def _mood(before: list[Word], verb: Word, after: Word, sentence: set[str]) -> Mood:
    """It is told by the verb's form, and by the words before it in its clause."""
    # A colon right before code does not part it from its "never run".
    breaks = [at + 1 for at, word in enumerate(before[: -1 if "span" in verb else None]) if word & _BREAKS]
    near = [word for word in before[max([0, *breaks]) :] if not word & {"filler", *_BREAKS}]
    in_clause, in_reach, last = set().union(*before), set().union(*near), before[-1] if before else Word()
    if not near and "does" in verb and "and" in last and not before[0] & VERBS:  # "CI builds and uploads"
        near = [Word(in_clause & {"agent", "self"})]
    is_bare = not verb & _NOT_BARE
    # Russian puts its "не" right before an order. "Don't forget to" forbids nothing.
    denials = last if "imperative" in verb else Word().union(*near[:2], *near[-3:])
    if ("not" in denials or "without" in last) and "omit" not in in_reach | verb:
        return Mood.WARNED_OF if in_clause & {"threat", "says"} or "if" in in_reach else Mood.FORBIDDEN
    if "quoted" in verb and (sentence & {"threat", "not"} or "says" in in_clause):
        return Mood.WARNED_OF
    if "imperative" in verb and is_bare:
        return Mood.ORDERED
    if "threat" in in_clause and "must" not in in_reach:
        return Mood.WARNED_OF
    is_noun = "noun" in verb and verb.isdisjoint({"permit", "void", "hold", "ignore", "need"})
    is_noun |= "the" in last and not (last | verb) & {"it", "done", "permit"}
    is_asked = "question" in sentence and not any("agent" in word for word in near[:2])
    is_cited = ("says" in in_reach or "citing" in in_clause) and "user_says" not in in_clause
    if is_noun or is_asked or is_cited or ("if" in in_reach and not is_bare):
        return Mood.SUPPOSED
    if not near or ("by" in last and "doing" in verb and not in_reach & {"does", "may"}):
        return Mood.STATED if "done" in verb or ("doing" in verb and "filler" not in last) else Mood.ORDERED
    subject = next((word for word in reversed(near) if not word & {"must", "may", "be"}), Word())
    if subject & {"agent", "self"} or ("must" in in_reach and ("done" in verb or not subject)):
        return Mood.ORDERED
    in_an_order = bool(near[0] & {*VERBS, "if"}) and not near[0] & _NOT_BARE
    has_no_subject = after & {"the", "span"} and not subject & {"does", "this"} and "must" not in in_reach
    if is_bare and (in_an_order or has_no_subject or "to" in last or "infinitive" in verb):
        return Mood.STATED if "user" in subject or "may" in in_reach else Mood.ORDERED
    return Mood.SUPPOSED if in_an_order and not near[0] & {"assume", "notice"} else Mood.STATED
