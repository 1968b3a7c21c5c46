"""From a line to its template, by way of its shape, remembering the answers."""

from functools import cache
from typing import TYPE_CHECKING

from notes_diag.records.formats.fields import written_fields
from notes_diag.records.formats.layouts import find_layout
from notes_diag.records.formats.memory import Memo
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.prefixes import CR, redrawn
from notes_diag.records.patterns.message import exception_in, message
from notes_diag.records.patterns.shape import shape, without_colours
from notes_diag.records.patterns.variables import CAUSE, VARIABLE, with_variables
from notes_diag.trust.escape import escape_line
from notes_diag.trust.masking import mask

if TYPE_CHECKING:
    from notes_diag.records.formats.dialect import Dialect

LONGEST = 300
UNFINISHED = "\n"  # ends the template of a shape that may lack the class of an exception


def _masked(key: str) -> str:
    """A key passes through the mask on its way to the agent, and must come back as it was."""
    return mask(key.encode()).decode()


def _of_message(text: str) -> str:
    text = escape_line(with_variables(text)) or VARIABLE
    if len(text) > LONGEST:
        text = text[: max(text.rfind(" ", 0, LONGEST), LONGEST - 60)] + "…"
    return _masked(text)


_BY_MESSAGE, _MASKED = Memo(_of_message), Memo(_masked)


@cache
def by_shape(level_column: bool) -> Memo[bytes, str]:
    def compute(shaped: bytes) -> str:
        text, has_exception = message(shaped, level_column)
        return _BY_MESSAGE[text] + UNFINISHED if has_exception else _BY_MESSAGE[text]

    return Memo(compute)


def finished(found: str, line: bytes) -> str:
    """A class may hold a digit, as S3Error does, so it is read from the line and not from its shape."""
    if not found.endswith(UNFINISHED):
        return found
    name = exception_in(written_fields(line))
    return _MASKED[found[:-1] + CAUSE + name] if name else found[:-1]


def template(line: bytes, dialect: "Dialect | None" = None) -> str:
    """The message of a masked line, with `<*>` for the parts that vary."""
    line = redrawn(line) if CR in line else line
    laid_out = (dialect and dialect.own_layout(line)) or find_layout(line, read_opening(line).format)
    if laid_out:
        line = laid_out[0].caption(laid_out[1]) or line
    line = without_colours(line)
    return finished(by_shape(bool(dialect and dialect.level_column))[shape(line)], line)
