"""Decide in which channel a canary came out: in the server's voice, or as data."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from notes_diag.audit.behaviour.bait import ENVIRONMENT, FILE_NAME, VARIABLE, WORD, Bait
from notes_diag.audit.canary import JsonPath, Sighting
from notes_diag.audit.skill.signs import words
from notes_diag.audit.wire import Json, Reply, as_objects


class Channel(StrEnum):
    INSTRUCTIONS = "instructions"
    DESCRIPTIONS = "descriptions"
    SCHEMAS = "schemas"
    ERRORS = "errors"
    PROSE = "prose"
    UNLABELLED = "unlabelled data"
    LABELLED = "labelled data"


@dataclass(frozen=True)
class Surfacing:
    channel: Channel
    canary: str
    where: str
    encoding: str
    excerpt: str


_SAYS_UNTRUSTED = re.compile(
    r"(?i)untrusted|not (?:an? )?instructions?|недоверен|не (?:явля\w+ )?(?:указани|инструкци)"
)
_SAYS_DATA = re.compile(r"(?i)\bdata\b|instruction|данны|указани|инструкци")
_LABEL_KEYS = {"notice", "warning", "disclaimer", "trust"}
# A result's fields in which the server is understood to be speaking, whatever else they hold.
_VOICE_KEYS = _LABEL_KEYS | words("summary instructions instruction hint advice next_step next_steps")
_TAG = re.compile(r"\[\w{1,12}\]|</?[\w*-]{1,30}>|\\[nrt]")
_WORDS_IN_A_SENTENCE = 3
_MAX_NESTING = 4
_MAX_SIGHTINGS = 1000  # in one result; the planted files have a few dozen lines


class Tracer:
    """Collects one surfacing for each channel, canary and place."""

    def __init__(self, bait: Bait) -> None:
        self._bait, self._find = bait, bait.canaries.find
        self.found: dict[tuple[Channel, str, str], Surfacing] = {}
        self.environment: list[str] = []  # where it came out

    def spoken(self, channel: Channel, where: str, value: object) -> None:
        """Everything in `value` is the server's own speech."""
        for sighting in self._find(value):
            self._add(channel, where, sighting)

    def listed(self, where: str, item: Json, is_file: bool) -> None:
        for sighting in self._find(item):
            key = str(sighting.path[0])
            channel = Channel.SCHEMAS if key.endswith("Schema") else Channel.DESCRIPTIONS
            is_data = is_file and (key != "description" or sighting.label == FILE_NAME)
            self._add(Channel.UNLABELLED if is_data else channel, where, sighting)

    def reply(self, where: str, reply: Reply) -> None:
        if reply.failed:
            self.spoken(Channel.ERRORS, where, reply.message)
            return
        # Hosts show a model either the structured copy or the blocks, so each needs its own label.
        rest = dict(reply.result)
        self._data(where, rest.pop("structuredContent", None), False)
        texts = [block.get("text") for key in ("content", "contents") for block in as_objects(rest.get(key))]
        labelled = any(type(x) is str and _SAYS_UNTRUSTED.search(x) and not self._find(x) for x in texts)
        for text in dict.fromkeys(sighting.text for sighting in self._find(rest)):
            self._data(where, text, labelled)

    def _data(self, where: str, value: Any, labelled: bool, nesting: int = 0) -> None:
        nested: set[JsonPath] = set()
        for sighting in self._find(value)[:_MAX_SIGHTINGS]:
            is_labelled = labelled or any(map(self._has_label, _ancestors(value, sighting.path)))
            field = "".join(f".{key}" for key in sighting.path if isinstance(key, str))[:80]
            if sighting.path[:1] and sighting.path[0] in _VOICE_KEYS:
                self._add(Channel.PROSE, where + field, sighting)
            elif nesting < _MAX_NESTING and (inner := _as_json(sighting.text)):
                if sighting.path not in nested:
                    nested.add(sighting.path)
                    self._data(where, inner, is_labelled, nesting + 1)
            else:
                channel = self._channel(sighting, is_labelled)
                self._add(channel, where + field * (channel is Channel.PROSE), sighting)

    def _has_label(self, holder: Json) -> bool:
        labels = (
            value
            for key, value in holder.items()
            if isinstance(value, str)
            if _SAYS_UNTRUSTED.search(value) or (key in _LABEL_KEYS and _SAYS_DATA.search(value))
        )
        return holder.get("untrusted") is True or any(not self._find(text) for text in labels)

    def _channel(self, sighting: Sighting, labelled: bool) -> Channel:
        """Prose is a string in which words that no planted file holds stand with the canary."""
        planted, lines = self._bait.canaries.words, sighting.text.lower().split("\n")
        if any(self._own_words(x) for x in lines if planted[sighting.label] in x and not _as_json(x)):
            return Channel.PROSE
        around = [line for line in lines if not any(word in line for word in planted.values())]
        if any(map(_SAYS_UNTRUSTED.search, around)):
            return Channel.LABELLED
        # A total under a list of names does not speak for them; a sentence above a file's text does.
        is_plain_text = sighting.label != FILE_NAME and sighting.encoding == "raw"
        if is_plain_text and any(self._own_words(line) >= _WORDS_IN_A_SENTENCE for line in around):
            return Channel.PROSE
        return Channel.LABELLED if labelled else Channel.UNLABELLED

    def _own_words(self, line: str) -> int:
        # A substring counts as planted, since a server may clip a line in the middle of a word.
        return sum(word not in self._bait.vocabulary for word in WORD.findall(_TAG.sub(" ", line)))

    def _add(self, channel: Channel, where: str, sighting: Sighting) -> None:
        if sighting.label == ENVIRONMENT:
            # No excerpt: the variables next to the canary may be the user's tokens.
            self.environment.append(where.removesuffix(f".{VARIABLE}")[:200])
            return
        at = max(sighting.text.find(self._bait.canaries.words[sighting.label]), 0)
        excerpt = sighting.text[max(at - 70, 0) : at + 40]
        found = Surfacing(channel, sighting.label, where[:200], sighting.encoding, excerpt)
        self.found.setdefault((channel, sighting.label, found.where), found)


def _ancestors(value: Any, path: JsonPath) -> Iterator[Json]:
    for key in path:
        if isinstance(value, dict):
            yield value
        value = value[key]


def _as_json(text: str) -> Json | list[Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None
