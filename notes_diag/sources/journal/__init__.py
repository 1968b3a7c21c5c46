"""The systemd journal, read through journalctl."""

from typing import NamedTuple

from notes_diag.sources.kind import Kind, Section
from notes_diag.trust.policy import readers as read


class JournalPolicy(NamedTuple):
    units: tuple[str, ...] = ()
    directory: str = ""


SECTION = Section(
    "journal",
    JournalPolicy(),
    lambda path: read.section(JournalPolicy, units=read.list_of(read.text), directory=path),
    "journald units to offer",
)
KIND = Kind("journal", f"{__name__}.source:JournalSource", SECTION, "UNIT", searches_message=True)
