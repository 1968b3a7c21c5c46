"""A summary's groups as the items of a result."""

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any

from notes_diag.query.aggregates.stats import Stats
from notes_diag.query.columns import Bucket
from notes_diag.query.grouping import Key
from notes_diag.query.query import Query
from notes_diag.query.ranking import Groups
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.records.clip import clip, fits, without_noise
from notes_diag.records.instants import in_zone
from notes_diag.records.record import EXAMPLE_CHARACTERS, Record
from notes_diag.sources.base import Source
from notes_diag.tools.reply import log_line, show_time
from notes_diag.tools.seal import Computed

_FETCHED = 20  # examples at a time, since a reply may be full before the next are needed
_EXAMPLE_SECONDS = 0.5  # beyond the call's budget, so that partial counts have examples too


def show_stats(tally: Tally | None, key: Key) -> dict[str, Any] | None:
    if tally is None or key not in tally.numbers:
        return None
    if not isinstance(stats := tally.aggregates.get("stats"), Stats):
        asked = {each.name: tally.get(each.name, key) for each in tally.grouping.shown}
        return {"count": tally.get("count", key), **asked} if asked else None
    if not (summary := stats.of(tally.numbers[key])):
        return {"count": 0}
    return dict(zip(("count", *summary._fields[1:]), summary, strict=True))


def show_key(name: str, value: str) -> dict[str, Any]:
    return {name: value} if fits(value) else {name: clip(value, 0, EXAMPLE_CHARACTERS), "clipped": True}


def show_example(item: dict[str, Any], example: Record | None) -> dict[str, Any]:
    line = log_line(example) if example else {}
    return item | line | {"clipped": item.get("clipped") or line.get("clipped")}


def examples(
    source: Source, file: str, query: Query, tally: Tally, keys: Sequence[Key], work: Work
) -> dict[Key, Record | None]:
    def lean(record: Record | None) -> Record | None:
        """One that was too long has lost its noise already, apart from the line that matched."""
        if (
            not record
            or record.clipped
            or query.matcher
            or (text := without_noise(record.text)) == record.text
        ):
            return record
        return record._replace(text=text, clipped=True)

    work.out_of_time()
    fetching = Work(max(work.deadline - monotonic(), 0) + _EXAMPLE_SECONDS)
    with fetching.running():
        return dict(zip(keys, map(lean, source.examples(file, query, tally, keys, fetching)), strict=True))


def _item(groups: Groups, key: Key, example: Record | None) -> dict[str, Any]:
    grouping, count = groups.window.grouping, groups.count(key)
    item: dict[str, Any] = {}
    for name, column, value in zip(("key", "subkey"), grouping.keys, key, strict=False):
        if isinstance(column, Bucket):
            item[name] = Computed(in_zone(value, column.zone).isoformat())
        else:
            item |= show_key(name, value)
    item |= {"count": count, "baseline_count": None if grouping.bucket else groups.baseline_count(key)}
    item |= {"stats": show_stats(groups.window, key), "baseline_stats": show_stats(groups.baseline, key)}
    tally = groups.window if count or groups.baseline is None else groups.baseline
    if not grouping.has_examples or key not in tally.numbers:
        return item
    offset, files = example.header.utc_offset if example else 0, len(tally.files.of(tally.numbers[key]))
    item |= {f"{end}_time": show_time(tally.get(end, key), offset) for end in ("first", "last")}
    return show_example(item | {"file_count": files if files > 1 else None}, example)


def items(
    groups: Groups,
    keys: Sequence[Key],
    source: Source,
    file: str,
    queries: list[Query],
    work: Work,
    with_examples: bool,
) -> Iterator[dict[str, Any]]:
    """A group that has stopped has its example from the baseline."""
    for start in range(0, len(keys), _FETCHED):
        some = keys[start : start + _FETCHED]
        found: dict[Key, Record | None] = {}
        for query, tally in zip(queries, (groups.window, groups.baseline), strict=False):
            if tally is not None and tally.grouping.has_examples and with_examples:
                own = [key for key in some if key in tally.numbers and key not in found]
                found |= examples(source, file, query, tally, own, work)
        yield from (_item(groups, key, found.get(key)) for key in some)
