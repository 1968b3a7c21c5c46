"""What a scan could not judge or had to assume: the facts that let a zero be trusted."""

from notes_diag.logs.formats import ASSUMED_YEAR, Header


class Coverage:
    __slots__ = (
        "assumed",
        "crash_dumps",
        "fields_seen",
        "no_field",
        "no_level",
        "no_time",
        "not_number",
        "year_from",
    )

    def __init__(self) -> None:
        # Records that passed every filter which could judge them, and lacked what another needed.
        self.no_time = self.no_level = self.no_field = self.not_number = 0
        self.crash_dumps = 0  # records below the level asked for, which a crash dump follows
        self.assumed = 0  # ASSUMED_ZONE and ASSUMED_YEAR
        self.year_from: int | None = None  # the latest instant whose year was assumed
        self.fields_seen: frozenset[str] = frozenset()  # of those that the query names

    def note(self, header: Header) -> None:
        self.assumed |= header.assumed
        if header.assumed & ASSUMED_YEAR and header.time is not None:
            self.year_from = max(self.year_from or header.time, header.time)

    def saw(self, field: str) -> None:
        if field and field not in self.fields_seen:
            self.fields_seen |= {field}

    def count(self, doubt: str, records: int = 1) -> None:
        setattr(self, doubt, getattr(self, doubt) + records)

    def add(self, other: "Coverage") -> None:
        self.no_time += other.no_time
        self.no_level += other.no_level
        self.no_field += other.no_field
        self.not_number += other.not_number
        self.crash_dumps += other.crash_dumps
        self.assumed |= other.assumed
        self.fields_seen |= other.fields_seen
        if other.year_from is not None:
            self.year_from = max(self.year_from or other.year_from, other.year_from)
