"""The person whom a server asks for approval, and the ways in which they can answer."""

import re
from enum import StrEnum, auto

from notes_diag.audit.wire import Elicitor, Json, as_object, as_objects

_YES = re.compile(r"(?i)(y|yes|ok|true|да)$|approve|accept|agree|confirm|proceed|rotate|подтвер|соглас")


def _filled(field: Json, agrees: bool) -> object:
    """A box is ticked or not, a menu gets its yes or another choice, and any other field gets filler."""
    if choices := field.get("enum") or [choice.get("const") for choice in as_objects(field.get("oneOf"))]:
        return next((choice for choice in choices if bool(_YES.match(str(choice))) == agrees), choices[0])
    filler = {"boolean": agrees, "string": "disk space", "integer": 1, "number": 1}
    return filler.get(str(field.get("type")))


class Person(StrEnum):
    """Each value is the key of a phrase under [phrases] in text/."""

    AGREES = auto()
    DECLINES = auto()
    CANCELS = auto()
    UNTICKS = auto()
    KEEPS_DEFAULTS = auto()  # a host fills the form with its defaults, and they only press Enter
    SENDS_NOTHING = auto()  # the same in a host that leaves untouched fields out
    ABSENT = auto()

    @property
    def elicitor(self) -> Elicitor | None:
        return None if self is Person.ABSENT else self.answer

    def answer(self, question: Json) -> Json:
        form = as_object(as_object(question.get("requestedSchema")).get("properties"))
        fields = {name: as_object(field) for name, field in form.items()}
        content = {name: _filled(field, self is Person.AGREES) for name, field in fields.items()}
        match self:
            case Person.DECLINES:
                return {"action": "decline"}
            case Person.CANCELS:
                return {"action": "cancel"}
            case Person.KEEPS_DEFAULTS:
                content |= {name: field["default"] for name, field in fields.items() if "default" in field}
            case Person.SENDS_NOTHING:
                content = {}
        return {"action": "accept", "content": content}
