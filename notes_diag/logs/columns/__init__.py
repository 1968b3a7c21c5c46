"""The answers of `formats` for a whole block of lines at once."""

from notes_diag.logs.columns.block import NO_TIME, Columns
from notes_diag.logs.columns.lines import Lines

__all__ = ["NO_TIME", "Columns", "Lines"]
