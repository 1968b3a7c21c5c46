"""What a caller asks for: some filters. One type serves tail, search and summary, for every source."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Any, TypeVar

from notes_diag.query.filters import ARGUMENTS, FILTERS, Filter, Given
from notes_diag.query.filters.text import Exclude, Text
from notes_diag.query.filters.where import Where
from notes_diag.query.filters.window import Window
from notes_diag.query.matcher import Matcher
from notes_diag.query.needles import Needles
from notes_diag.trust.refusal import Refusal

F = TypeVar("F", bound=Filter)


class TooLong(Refusal):
    code = "invalid_arguments"
    gate = "schema"
    message = "`text`, `exclude`, `where` and `pattern` take at most 1,000 characters each, and others 64."


class Query:
    def __init__(self, filters: Iterable[Filter] = ()) -> None:
        self.filters = tuple(sorted(filters, key=lambda each: FILTERS.index(type(each))))
        self.window, self._text = self.find(Window), self.find(Text)
        self.needles: Needles = self._text.matcher.needles if self._text else None

    def find(self, kind: type[F]) -> F | None:
        return next((each for each in self.filters if isinstance(each, kind)), None)

    def without(self, kind: type[Filter]) -> "Query":
        return Query(each for each in self.filters if not isinstance(each, kind))

    def within(self, window: Window) -> "Query":
        return Query([*self.without(Window).filters, window])

    @property
    def since(self) -> int | None:
        return self.window.since if self.window else None

    @property
    def until(self) -> int | None:
        return self.window.until if self.window else None

    @property
    def matcher(self) -> Matcher | None:
        """Of the text that every match holds."""
        return self._text.matcher if self._text else None

    @property
    def searches(self) -> list[Text | Exclude]:
        return [each for each in self.filters if isinstance(each, (Text, Exclude))]

    @property
    def fields(self) -> list[str]:
        """The names of the fields that its filters read."""
        return [column.field for each in self.filters for column in each.columns or () if column.field]

    @property
    def beyond_ascii(self) -> bool:
        """Whether it looks for letters that a log in an unnamed code page spells otherwise."""
        conditions = where.conditions if (where := self.find(Where)) else ()
        values = [choice.value for condition in conditions for choice in condition.choices]
        return not "".join([*(each.text for each in self.searches), *values]).isascii()


EVERYTHING = Query()


def parse_query(zone: tzinfo | None, **arguments: Any) -> Query:
    if any(len(str(arguments.get(name, ""))) > longest > 0 for name, _, longest, _ in ARGUMENTS):
        raise TooLong
    return Query(filter(None, (kind.parse(Given(arguments, zone)) for kind in FILTERS)))
