"""The shapes of the read tools' results, from which their output schemas are made."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from notes_diag.sources import SECTIONS

StopReason = Literal["limit", "time_budget", "size_budget"] | None


class Labelled(TypedDict):
    notice: str
    trust: Literal["untrusted"]


class Flags(TypedDict, total=False):
    clipped: bool
    decoded: bool
    masked: bool
    escaped: bool


class Unread(Flags):
    file: str
    reason: str


class Paged(Labelled):
    source: Literal["log", "note", *SECTIONS]  # type: ignore[valid-type]
    complete: bool
    stop_reason: StopReason
    cursor: NotRequired[str]
    hints: NotRequired[list[str]]


class Coverage(TypedDict):
    files_read: int
    files_unreadable: int
    files_damaged: int
    files_not_utf8: int
    files_skipped: NotRequired[int]
    no_time: NotRequired[int]
    no_level: NotRequired[int]
    no_field: NotRequired[int]
    not_number: NotRequired[int]
    unrecognised_lines: NotRequired[int]
    unverified_bytes: NotRequired[int]
    assumed_date: NotRequired[bool]
    assumed_zone: NotRequired[str]
    assumed_year: NotRequired[int]


class Scanned(Paged):
    coverage: Coverage
    gap: NotRequired[bool]
    files: NotRequired[list[Unread]]


class Details(Flags):
    offset: NotRequired[int]
    line: NotRequired[int]
    time: NotRequired[str]
    time_until: NotRequired[str]
    level: NotRequired[Literal["trace", "debug", "info", "warning", "error", "fatal"]]
    partial: NotRequired[bool]


class LogLine(Details):
    text: str
    file: str


class Match(LogLine, total=False):
    before: list[str]
    after: list[str]


class Stats(TypedDict):
    count: int
    min: NotRequired[float]
    max: NotRequired[float]
    sum: NotRequired[float]
    p50: NotRequired[float]
    p95: NotRequired[float]
    p99: NotRequired[float]


class Group(Details):
    """A time bucket has no example, and so no `text` or `file`."""

    key: str
    subkey: NotRequired[str]
    count: int
    baseline_count: NotRequired[int]
    share: NotRequired[float]
    baseline_share: NotRequired[float]
    stats: NotRequired[Stats]
    baseline_stats: NotRequired[Stats]
    first_time: NotRequired[str]
    last_time: NotRequired[str]
    file_count: NotRequired[int]
    text: NotRequired[str]
    file: NotRequired[str]


class Explanation(Flags):
    field: str
    value: str
    share: float
    baseline_share: float
    file: NotRequired[str]


class Also(Flags):
    file: str
    key: str
    count: int


class Restart(Flags):
    file: str
    time: str
    text: str


class Finding(Group):
    finding: Literal[
        "crash", "new", "grown", "slower", "stopped", "fallen", "restarted", "unfinished", "ongoing"
    ]
    group_by: Literal["pattern", "route", "file", "field"]
    since: str
    explained_by: NotRequired[list[Explanation]]
    restarted: NotRequired[Restart]
    also: NotRequired[list[Also]]
    also_left: NotRequired[int]
    before: NotRequired[list[str]]
    missing: NotRequired[str]
    missing_in: NotRequired[str]
    approximate: NotRequired[bool]
    log: NotRequired[str]
    rare: NotRequired[bool]
    field: NotRequired[str]
    unit: NotRequired[Literal["ms"]]
    where: NotRequired[str]
    regex: NotRequired[str]


class Episode(TypedDict):
    since: str
    until: str


class LogCounts(Flags):
    """A file that could not be read has only a reason."""

    file: str
    records: NotRequired[int]
    errors: NotRequired[int]
    baseline_records: NotRequired[int]
    baseline_errors: NotRequired[int]
    field: NotRequired[str]
    unit: NotRequired[Literal["ms"]]
    p95: NotRequired[float]
    baseline_p95: NotRequired[float]
    last_time: NotRequired[str]
    no_baseline: NotRequired[bool]
    no_time: NotRequired[bool]
    reason: NotRequired[str]


class LogFile(Flags):
    file: str
    bytes: NotRequired[int]
    modified: NotRequired[str]
    format: NotRequired[str]
    first_time: NotRequired[str]
    last_time: NotRequired[str]
    rotated: NotRequired[bool]
    log: NotRequired[str]
    log_bytes: NotRequired[int]
    fields: NotRequired[list[str]]
    reason: NotRequired[str]


class Note(Flags):
    name: str
    title: NotRequired[str]
    match: NotRequired[Literal["phrase", "all_words", "some_words"]]
    snippet: NotRequired[str]
    bytes: int
    modified: NotRequired[str]


class ListResult(Paged):
    files: list[LogFile]
    total: int
    total_bytes: int


class TailResult(Scanned):
    matches: list[LogLine]
    scanned_lines: NotRequired[int]


class ReadResult(Scanned):
    matches: list[Match]


class SearchResult(Scanned):
    matches: list[Match]
    scanned_lines: int


class SummaryResult(Scanned):
    matches: list[Group]
    total: int
    groups: int
    scanned_lines: int
    groups_left: NotRequired[int]
    baseline_total: NotRequired[int]
    approximate: NotRequired[bool]
    stats: NotRequired[Stats]
    baseline_stats: NotRequired[Stats]
    unit: NotRequired[Literal["ms"]]
    bucket_seconds: NotRequired[int]


class OverviewResult(Paged):
    since: NotRequired[str]
    until: NotRequired[str]
    baseline_since: NotRequired[str]
    baseline_until: NotRequired[str]
    history_since: NotRequired[str]
    episodes: NotRequired[list[Episode]]
    matches: list[Finding]
    groups: int
    groups_left: NotRequired[int]
    files: list[LogCounts]
    logs: int
    approximate: NotRequired[bool]
    coverage: Coverage
    gap: NotRequired[bool]


class NoteListResult(Paged):
    notes: list[Note]
    files: NotRequired[list[Unread]]


class NoteResult(Paged, Flags):
    text: str
    encoding: NotRequired[str]
