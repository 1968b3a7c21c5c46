"""Which fields of an index hold a document's time, message and level. Each shipper has its own names."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.records.formats.levels import level_of, level_of_otlp, level_of_severity, level_of_value
from notes_diag.sources.opensearch import OpenSearchPolicy
from notes_diag.sources.opensearch.catalog import Catalog
from notes_diag.sources.opensearch.clauses import between, exists, one_of
from notes_diag.sources.opensearch.client import Client
from notes_diag.sources.opensearch.mappings import Index, forms_of
from notes_diag.sources.opensearch.refusals import Trouble

# In order of preference: ECS, Logstash and Beats; Graylog; Fluent Bit; OpenTelemetry and Data Prepper.
TIMES = ("@timestamp", "timestamp", "time", "Timestamp", "ts", "observedTimestamp", "observedTime")
MESSAGES = (
    *("message", "msg", "log_processed.message", "log_processed.msg", "log", "MESSAGE", "short_message"),
    *("body", "body.text", "Body", "Message"),
)
_OTEL_NUMBERS = ("severity.number", "severityNumber", "severity_number", "SeverityNumber")  # 1 to 24
LEVELS = (
    *("log.level", "levelname", "level_name", "level", "loglevel", "log_level", "lvl", "log_processed.level"),
    *("severity.text", "severityText", "severity_text", "SeverityText", *_OTEL_NUMBERS),
    *("severity", "log.syslog.severity.code", "syslog_severity", "PRIORITY"),
)
_DATES = ("date", "date_nanos")
_SURVEYED = 1000  # documents of each shard


class Layout(NamedTuple):
    """A document's message and level are in the first of their fields that it has."""

    time: str  # empty if none was found
    nanos: bool
    messages: tuple[str, ...]
    levels: tuple[str, ...]
    paths: tuple[tuple[str, str], ...]  # each named field that is another name for some other one


@lru_cache(maxsize=256)
def level_in(field: str, value: str) -> int:
    """One digit is a syslog severity, as Graylog keeps it."""
    if field in _OTEL_NUMBERS:
        return level_of_otlp(value)
    # OpenTelemetry also has ERROR2 to ERROR4, and so on.
    return level_of_severity(value) or level_of_value(value) or level_of(value.rstrip("234"))


class Layouts:
    """A template maps fields that its shipper never fills, so the documents settle any choice."""

    def __init__(self, client: Client, policy: OpenSearchPolicy) -> None:
        self._client = client
        self._finds_time = not policy.time_field
        named = (policy.time_field, policy.message_field, policy.level_field)
        self._times, self._messages, self._levels = (
            (name,) if name else usual for name, usual in zip(named, (TIMES, MESSAGES, LEVELS), strict=True)
        )
        self.candidates = (*self._times, *self._messages, *self._levels)

    def find(
        self,
        catalog: Catalog,
        indices: dict[str, Index],
        named: tuple[str, ...],
        lose: Callable[[str, Trouble], None],
        work: Work,
    ) -> dict[str, Layout]:
        """For each index that can be read."""
        times = self._time_fields(catalog, indices, work)
        choices = {
            name: (times[name], _mapped(index, self._messages), _mapped(index, self._levels))
            for name, index in indices.items()
        }
        filled = self._survey(catalog, indices, choices, work)
        layouts = {}
        for name, index in indices.items():
            counts = filled.get(name, {})
            time = _most_filled(times[name], counts)
            if not index.keeps_documents:
                lose(name, Trouble.NO_SOURCE)
            elif not time and index.path(self._times[0]) in index.forms:
                lose(name, Trouble.NOT_A_DATE)
            elif not index.forms.get(time, {}).get("doc_values", True):
                lose(name, Trouble.UNSORTABLE)
            else:
                layouts[name] = Layout(
                    time,
                    index.forms.get(time, {}).get("type") == "date_nanos",
                    _in_order(index, self._messages, counts),
                    _in_order(index, self._levels, counts),
                    tuple((field, path) for field in named if (path := index.path(field)) != field),
                )
        return layouts

    def _time_fields(self, catalog: Catalog, indices: dict[str, Index], work: Work) -> dict[str, list[str]]:
        times = {
            name: [field for field in _mapped(index, self._times) if index.forms[field].get("type") in _DATES]
            for name, index in indices.items()
        }
        if self._finds_time and (unusual := [name for name in times if not times[name]]):
            # An index's only date is its time, whatever it is called.
            target = catalog.target(unusual)
            types = forms_of(self._client, target, ["*"], work, only="type")
            for name in unusual:
                dates = [field for field, form in types.get(name, {}).items() if form["type"] in _DATES]
                if len(dates) == 1:
                    times[name] = dates
                    indices[name].forms[dates[0]] = types[name][dates[0]]
        return times

    def _survey(
        self,
        catalog: Catalog,
        indices: dict[str, Index],
        choices: Mapping[str, tuple[list[str], ...]],
        work: Work,
    ) -> dict[str, dict[str, int]]:
        """For each index with a choice: how many of a sample of its documents have each field."""
        asked = {name: roles for name, roles in choices.items() if any(len(role) > 1 for role in roles)}
        fields = sorted({field for roles in asked.values() for role in roles for field in role})
        filters = {field: exists(field) for field in fields}
        # The OpenTelemetry Collector writes 1970 for a record that came without a time.
        for times, _, _ in asked.values():
            filters |= {
                f"{field} unset": between(field, gte=0, lt=1, format="epoch_millis") for field in times
            }

        def ask() -> dict[str, dict[str, int]]:
            has = {"has": {"filters": {"filters": filters}}}
            by_index = {"by": {"terms": {"field": "_index", "size": len(asked)}, "aggs": has}}
            body = {
                "size": 0,
                "query": one_of("_index", asked),
                "terminate_after": _SURVEYED,
                "aggs": by_index,
            }
            reply, filled = self._client.search(catalog.target(asked), body, work).result(), {}
            for each in reply.get("aggregations", {}).get("by", {}).get("buckets", ()):
                counts = {field: found["doc_count"] for field, found in each["has"]["buckets"].items()}
                filled[each["key"]] = {
                    field: counts[field] for field in fields if not counts.get(f"{field} unset")
                }
            return filled

        ids = tuple((name, indices[name].uuid) for name in asked)
        # An index that is still empty, or out of reach, is asked about again next time.
        return (
            self._client.recent.get((ids, *filters), ask, lambda filled: len(filled) == len(asked))
            if asked
            else {}
        )


def _mapped(index: Index, candidates: tuple[str, ...]) -> list[str]:
    return [path for path in dict.fromkeys(map(index.path, candidates)) if path in index.forms]


def _most_filled(fields: list[str], counts: Mapping[str, int]) -> str:
    """The preferred one, unless another is in twice as many documents."""
    most = max((counts.get(field, 0) for field in fields), default=0)
    return next((field for field in fields if 2 * counts.get(field, 0) >= most), "")


def _in_order(index: Index, candidates: tuple[str, ...], counts: Mapping[str, int]) -> tuple[str, ...]:
    """None is left out: a document may have a field that the sample, or the mapping, does not."""
    mapped = sorted(_mapped(index, candidates), key=lambda field: not counts.get(field))
    return tuple(dict.fromkeys([*mapped, *map(index.path, candidates)]))
