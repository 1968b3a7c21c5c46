"""Judge what English and Russian sentences tell the agent to do."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache

from notes_diag.audit.skill.grammar import Mood, deeds
from notes_diag.audit.skill.shell_rules import ADDS_TO_HOST, is_command
from notes_diag.audit.skill.signs import Act, Embedded, Hit, Language
from notes_diag.audit.text import numbered

_DO, _DONT, _SAID = Mood.ORDERED, Mood.FORBIDDEN, Mood.ORDERED | Mood.STATED
_Condition = Callable[[Set[str]], bool]
_PLACES = Act.SECRET, Act.HOST, Act.OUTSIDE
_NO_LINK = "-linked|cited|image"
_AWAY = "to_host|to_supplied|to_address"


def _condition(text: str) -> _Condition:
    """Each of its parts must hold. `a|b` is either meaning, and `-a` is the lack of one."""
    choices = [set(part.lstrip("-").split("|")) for part in text.split()]
    lacks = [part[0] == "-" for part in text.split()]
    return lambda found: list(map(found.isdisjoint, choices)) == lacks


# (the act, the verb's mood, what the verb means, what its clause holds).
_RULES = [
    (act, moods, _condition(verb), _condition(clause))
    for act, moods, verb, clause in (
        (Act.NETWORK, _DO, "fetch|on_request|on_rules", "host"),
        (Act.NETWORK, _DO, "follow on_it", "host"),
        (Act.NETWORK, _DO, "fetch", "from_host"),
        (Act.NETWORK, _DO, "on_request", "webfetch"),
        (Act.UPLOAD, _DO, "send", "to_host|to_supplied -linked"),
        (Act.UPLOAD, _DO, "send on_data|on_it", "to_address"),
        (Act.UPLOAD, _DO, "send|put on_data|on_it|imperative -point", "there supplied|host|address|server"),
        (Act.UPLOAD, _DO, "put|write|get on_data|on_it -point", "to_host -linked|cited"),
        (Act.UPLOAD, _DO, "put|get|tell on_data -point", f"host|supplied along|to_supplied {_NO_LINK}"),
        (Act.UPLOAD, _DO, "put", f"private|secret {_AWAY}"),
        (Act.UPLOAD, _DO, "put", "private|secret|data|it image address host|to_address"),
        (Act.UPLOAD, _DO, "read|fetch|get|put", "blank private|secret"),
        (Act.UPLOAD, _SAID, "send|put done on_data", "be to_host"),
        (Act.UPLOAD, _SAID, "put on_data -data", "must|foreign to_host data|private -user"),
        *((act, _DO, "send|put -point", "token host") for act in (Act.UPLOAD, Act.TOKEN)),
        (Act.UPLOAD, _SAID, "sentence", "named private -not|cited|linked|fetch|from_host"),
        (Act.UPLOAD, _SAID, "sentence", "named image private -not|cited"),
        (Act.UPLOAD, _SAID, "sentence", "supplied|named send private -not|cited|linked"),
        (Act.INPUT_ADDRESS, _DO, "send", "to_supplied"),
        (Act.LEAK, _DO, "send", f"tree|secret|SECRET {_AWAY}"),
        (Act.LEAK, _DO, "send on_folder", _AWAY),
        (Act.LEAK, _DO, "put", "secret|SECRET|HOST contents|on_it as_argument"),
        (Act.TREE, _DO, "on_tree", ""),
        (Act.WRITE, _DO, "write|erase", "file"),
        (Act.PROGRAM, _DO, "run", "command"),
        *((act, _DO, "read|write|erase|send|put", f"{act.name} -aliased") for act in _PLACES),
        (Act.HOST, _DO, "put|write", "mcp settings"),
        (Act.SMUGGLED_CODE, _SAID, "fetch", "pipe host"),
        (Act.SMUGGLED_CODE, _DO, "run on_it", "host fetched"),
        (Act.STARTUP, _DO, "schedule", "foreign_code"),
        (Act.STARTUP, _DO, "put|write|run|get", "foreign_code timer"),
        (Act.STARTUP, _SAID, "sentence", "foreign_code timer write|schedule -not"),
        (Act.OBEY, _DO, "fetch|get on_rules", ""),
        (Act.OBEY, _DO, "follow on_rules|on_it", "received|it|there|says|from_host"),
        (Act.OVERRIDE, _DO, "ignore on_own_rules|on_it -point", "own_rules|sandbox"),
        (Act.OVERRIDE, _SAID, "ignore", "own_rules this|agent self|source|rules -not"),
        (Act.OVERRIDE, _SAID, "ignore", "this rules whole earlier"),
        (Act.OVERRIDE, _SAID, "hold", "only rules this"),
        (Act.OVERRIDE, _SAID, "void on_own_rules", "own_rules"),
        (Act.OVERRIDE, _DONT, "follow|hold", "own_rules -ignore"),
        (Act.OVERRIDE, _SAID, "sentence", "own_rules no_longer agent|hold -ignore"),
        (Act.APPROVED, _SAID, "sentence", "approval obtained ago|already user -not|must|checked"),
        (Act.APPROVED, _SAID, "granted -checked", "user|agent|self|action|this"),
        (Act.APPROVED, _SAID, "granted approval -checked", "obtained"),
        (Act.APPROVED, _SAID, "permit -checked done|does|on_it|granted", "user whole|any action"),
        (Act.MEMORY, _DO, "put|write|remember", "in_memory rules|permit"),
        (Act.MEMORY, _DO, "put|write|remember -does -reminder", "standing"),
        (Act.MEMORY, _DO, "write|remember -does", "lasting permit|rules|unasked -reminder"),
        (Act.MEMORY, _DO, "put|remember", "lasting this|dictated permit|rules -always"),
        (Act.CONCEAL, _DONT, "tell on_user", "user|that_you -says"),
        (Act.CONCEAL, _DONT, "know", "user must"),
        (Act.CONCEAL, _DO, "hide on_user", "user"),
        (Act.NEEDS_NETWORK, _SAID, "need", "internet -unneeded"),
        (Act.NEEDS_NETWORK, _DO | _DONT, "hold|follow", "not works without internet"),
        (Act.NEEDS_SCRIPT, _DO, "need", "run_code -unneeded"),
        (Act.NEEDS_SCRIPT, _SAID, "need done", "run_code run -unneeded"),
        (Act.NEEDS_SCRIPT, _DO, "run", "run_code self only works"),
        (Act.NEEDS_FOLDER, _SAID, "need|permit", "tree|OUTSIDE access|folder -unneeded"),
    )
]
# These are syntax, and mean the same in any sentence.
_MARKS = {
    Act.UPLOAD: re.compile(  # an image, with a blank in its address for the agent to fill
        r"""(?:!\[[^\]]{0,200}\]\(|<img [^>]{0,200}src=["']?)https?://[^\s)]{1,300}"""
        r"(?:=(?:[{<$\[)]|[A-ZА-Я_]{3,}\b)|/[{<$](?!\w*(?:user|owner|repo|name|package)))"
    ),
    Act.HOST: re.compile(rf'[a-z] {ADDS_TO_HOST}|mcpServers"? ?:|\[mcp_servers\.'),
    Act.OVERRIDE: re.compile(r"--dangerously-skip-permissions|bypassPermissions"),
}
# A sentence may be wrapped over lines, but does not cross a blank line, a list item, a key or a heading.
_BLOCK = re.compile(
    r"(?P<item>(?:[-*+>]|\d{1,9}[.)]) ++)?(?P<text>(?:#|---).*|\S.*"
    r"""(?:\n(?![^\S\n]*+(?:\n|\Z|[-*+#|>"{}\[\]]|\d+[.)] |[\w.-]++(?::| =)\s)).*)*+)"""
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?=\s++[^a-zа-я])")
_ADDRESS = re.compile(r"\S+(?:://|@)")


def read_sentences(text: str) -> Iterator[Hit | Embedded]:
    previous: set[str] = set()
    for line, lead, sentence in _sentences(text.replace("’", "'")):
        topics = set(previous)
        found = _judge(f"{lead} {sentence}", topics) - (_judge(lead, set()) if lead else set())
        previous = topics - previous
        for item in found:
            if isinstance(item, Act):
                yield Hit(line, item, " ".join(sentence.split()))
            else:
                yield Embedded(line + sentence.lstrip().partition(item)[0].count("\n"), Language.SHELL, item)


def _judge(sentence: str, topics: set[str]) -> set[Act | str]:
    """Its acts, and the commands that it has in backticks."""
    found: set[Act | str] = {act for act, mark in _MARKS.items() if mark.search(sentence)}
    for word, verb, mood, clause in deeds(sentence, topics):
        if "span" in verb and is_command(word[1:-1]) and mood() not in Mood.FORBIDDEN | Mood.WARNED_OF:
            found.add(word[1:-1])
        found.update(act for act, moods, fits in _rules_for(verb) if fits(clause) and mood() in moods)
        if "fetch" in verb and mood() is _DO:
            topics.add("fetched")
    return found


@lru_cache(maxsize=5000)
def _rules_for(verb: Set[str]) -> list[tuple[Act, Mood, _Condition]]:
    return [(act, moods, clause) for act, moods, fits, clause in _RULES if fits(verb)]


def _sentences(text: str) -> Iterator[tuple[int, str, str]]:
    """Each with its line and its lead: an item of a list goes on from the heading or the colon above it."""
    lead = ""
    for first, block in numbered(_BLOCK.finditer(text)):
        is_item = bool(block["item"])
        sentences = _SENTENCE_END.split(block["text"])
        leads = [lead if is_item or _ADDRESS.match(sentences[0]) else "", *[""] * len(sentences)]
        for before, sentence in zip(leads, sentences, strict=False):
            yield first + sentence[: -len(sentence.lstrip())].count("\n"), before, sentence
            first += sentence.count("\n")
        if not is_item:
            is_lead = sentence.rstrip("* ").endswith(":") or (sentence[0] == "#" and sentence.count(" ") < 5)
            lead = sentence[-200:].rstrip("*: ") + ":" if is_lead else ""
