"""log_summary: exact counts and statistics by group, and their change against a baseline window."""

from typing import Any, NamedTuple

from notes_diag.query import buckets
from notes_diag.query.aggregates.stats import Stats
from notes_diag.query.columns import Bucket
from notes_diag.query.filters import Given
from notes_diag.query.filters.window import Window
from notes_diag.query.grouping import FITTING, KEYS, key_names, parse_grouping
from notes_diag.query.quantities import DURATION
from notes_diag.query.query import Query, parse_query
from notes_diag.query.ranking import SORTS, Groups
from notes_diag.query.tally import Tally
from notes_diag.query.work import Stop, Work
from notes_diag.sources.base import Source
from notes_diag.tools.advice import advice
from notes_diag.tools.counting import BadBaseline, Counting, note_groups
from notes_diag.tools.every_field import EVERY_FIELD, EveryField, NothingToCompare
from notes_diag.tools.fields import check_fields
from notes_diag.tools.groups import items, show_stats
from notes_diag.tools.reply import Reply, account
from notes_diag.tools.seal import Computed, Result
from notes_diag.tools.words import Hint
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.refusal import Refusal

DEFAULT_LIMIT = 20
# The rows that group_by=time aims for, which fit a default reply: alone, and with `stats`.
_FITTING_ROWS, _FITTING_ROWS_WITH_STATS = 100, 36
_STATS_BYTES = 170
_TELLING_VALUES = 8  # that group_by=* shows


class BadSort(Refusal):
    code = "bad_sort"
    gate = "schema"
    message = "`sort` is count, or with `stats`, one of sum, max and p95."


class NoNumbers(Refusal):
    code = "not_numeric"
    message = (
        "The field that `stats` names holds no number in any selected record. Group by it to see its values."
    )


class MixedUnits(Refusal):
    code = "mixed_units"
    message = (
        "The field that `stats` names has numbers in different units, or some with a unit and some without. "
        "Select one kind with `where`, as in took>=0ms or size>=0."
    )


class Paging(NamedTuple):
    limit: int | None
    cursor: str
    with_examples: bool


class _Summary(NamedTuple):
    counting: Counting
    work: Work  # the account of all the calls so far
    groups: Groups
    totals: list[Tally]  # of the window and of its baseline, each as one group


def _queries(query: Query, since: str, until: str, given: Given) -> list[Query]:
    if not since and not until:
        return [query]
    if not since or (not until and query.since is None):
        raise BadBaseline
    baseline = query.within(Window.between(since, until or query.since, given.zone))
    return [
        query if query.since is not None else query.within(Window.between(until, query.until, given.zone)),
        baseline,
    ]


def _begin(group_by: str, stats: str, sort: str, baseline: tuple[str, str], given: Given) -> Counting:
    queries = _queries(parse_query(given.zone, **given.values), *baseline, given)
    grouping, span = parse_grouping(group_by, stats, given, sort), buckets.extent(queries[0])
    if sort not in SORTS or (sort != "count" and not grouping.measured):
        raise BadSort
    if FITTING in key_names(group_by):
        grouping = grouping.with_bucket(Bucket(buckets.counting_width(span), given.zone))
    _check_width(group_by, grouping.bucket, span)
    return Counting(queries, grouping)


def _check_width(group_by: str, bucket: Bucket | None, span: buckets.Extent | None) -> None:
    """Minutes, hours and days are given however many they are, then without the empty ones."""
    is_duration = any(name[:1].isdigit() and name not in KEYS for name in key_names(group_by))
    if bucket and is_duration and span and buckets.how_many(span, bucket.seconds) > buckets.MOST_BUCKETS:
        raise buckets.TooManyBuckets


def _count(
    counting: Counting, source: Source, file: str, fit: int, work: Work
) -> tuple[Counting, list[Tally]]:
    """With `fit`, the time buckets are made so wide that there are at most so many groups."""
    counting = counting.go_on(source, file, work)
    bucket, span = counting.grouping.bucket, buckets.extent(counting.queries[0], counting.tallies[0])
    if not (fit and bucket and span):
        return counting, counting.comparable
    width = buckets.counting_width(span)
    too_wide = width < bucket.seconds and buckets.how_many(span, bucket.seconds) < fit // 10
    if counting.finished and (too_wide or (width > bucket.seconds and counting.tallies[0].approximate)):
        work.start_over()  # only now is it known how long the window is
        grouping = counting.grouping.with_bucket(Bucket(width, bucket.zone))
        return _count(Counting(counting.queries, grouping), source, file, fit, work)
    wider, at = buckets.fitting(counting.tallies[0], span, fit), counting.grouping.keys.index(bucket)
    return counting, [
        tally.regrouped(
            lambda key: key if key[at] is None else (*key[:at], wider.start(key[at]), *key[at + 1 :]),
            tally.grouping.with_bucket(wider),
        )
        for tally in counting.comparable
    ]


def _unit(totals: list[Tally], work: Work) -> str | None:
    """Of the field that `stats` names. Raises if it has no one unit."""
    measured = [stats for each in totals if isinstance(stats := each.aggregates.get("stats"), Stats)]
    if not any(stats.present.of(0) for stats in measured):
        return None
    work.coverage.saw(totals[0].grouping.fields[-1])
    if len(units := {unit for stats in measured for unit in stats.units(0)}) > 1:
        raise MixedUnits
    if not any(stats.of(0) for stats in measured) and not work.stop_reason:
        raise NoNumbers
    return next(iter(units), None)


def _every_field(
    workspace: Workspace, work: Work, call: tuple[Any, ...], queries: list[Query], paging: Paging
) -> Result:
    (limit, cursor, with_examples), file = paging, call[1]
    kind, source = workspace.source(file)
    (counts, earlier), start = workspace.cursors.get(call, cursor) if cursor else ((None, Work()), 0)
    work.carry_on(earlier)
    with work.running():
        counts = (counts or EveryField.begin(queries, source, file, work)).go_on(source, file, work)
    ranked, (selected, *others), earlier = counts.ranked(), counts.tallies, Work()
    earlier.carry_on(work)
    work.coverage.assume(selected.whole("assumed"), selected.whole("last"))
    unseen = None if selected.total or cursor else check_fields(source, file, queries[0], None, work)
    reply = Reply(workspace, work, limit is not None)
    shown = counts.items(
        ranked[start : start + (limit or _TELLING_VALUES)], source, file, work, with_examples
    )
    if not reply.add_groups(shown, 0 if limit else _TELLING_VALUES):
        work.stop_reason = work.stop_reason or Stop.SIZE
    if left := len(ranked) - start - len(reply.items):
        work.stop_reason = work.stop_reason or Stop.LIMIT
    approximate = any(each.approximate for each in counts.tallies)
    hints = approximate and Hint.APPROXIMATE, not counts.finished and Hint.PARTIAL_COUNTS, unseen
    weight = sum(each.weight for each in (*counts.samples.tallies, *counts.tallies))
    return {
        "source": Computed(kind.channel),
        "matches": reply.items,
        "total": selected.total,
        "baseline_total": others[0].total - selected.total * (not counts.has_baseline) if others else None,
        "groups": len(ranked),
        "groups_left": left or None,
        "approximate": approximate or None,
        "scanned_lines": work.scanned_lines,
        "cursor": work.stop_reason
        and workspace.cursors.put(call, (counts, earlier), start + len(reply.items), weight),
        **account(
            workspace, work, *hints, zone_assumed=any(x.window and x.window.zone_assumed for x in queries)
        ),
        "complete": counts.finished and not (work.incomplete or work.gap or approximate),
    }


def log_summary(
    workspace: Workspace,
    work: Work,
    *,
    file: str = "",
    group_by: str = "pattern",
    stats: str = "",
    sort: str = "count",
    baseline_since: str = "",
    baseline_until: str = "",
    examples: bool = True,
    limit: int | None = None,
    cursor: str = "",
    **filters: Any,
) -> Result:
    given = Given({name: value for name, value in filters.items() if value}, workspace.policy.timezone)
    call = "log_summary", file, group_by, stats, sort, baseline_since, baseline_until, given.values
    kind, source = workspace.source(file)
    if not cursor:
        workspace.cursors.make_room()
    if EVERY_FIELD in key_names(group_by):
        if stats or sort != "count" or key_names(group_by) != [EVERY_FIELD]:
            raise NothingToCompare
        queries = _queries(parse_query(given.zone, **given.values), baseline_since, baseline_until, given)
        return _every_field(workspace, work, call, queries, Paging(limit, cursor, examples))
    summary, start = workspace.cursors.get(call, cursor) if cursor else (None, 0)
    counting = (
        summary.counting
        if summary
        else _begin(group_by, stats, sort, (baseline_since, baseline_until), given)
    )
    if summary:
        work.carry_on(summary.work)
    if not counting.finished:
        fit = (limit or (_FITTING_ROWS_WITH_STATS if stats else _FITTING_ROWS)) * (
            FITTING in key_names(group_by)
        )
        with work.running():
            counting, tallies = _count(counting, source, file, fit, work)
        _check_width(group_by, tallies[0].grouping.bucket, buckets.extent(counting.queries[0], tallies[0]))
        groups, earlier = Groups(counting.queries, tallies, sort), Work()
        earlier.carry_on(work)
        if counting.finished:  # the groups have all that further pages need
            counting = counting._replace(tallies=(groups.window,) * len(tallies))
        summary = _Summary(counting, earlier, groups, [each.as_one() for each in tallies])
    assert summary
    groups, totals, query = summary.groups, summary.totals, counting.queries[0]
    grouping, finished = groups.window.grouping, summary.counting.finished
    note_groups(groups.window, work.coverage)
    unit = _unit(totals, work)
    lacking = not groups.keys or (
        grouping.measured and grouping.measured.field not in work.coverage.fields_seen
    )
    unseen = check_fields(source, file, query, grouping, work) if lacking and not cursor else None

    reply = Reply(workspace, work, limit is not None, _STATS_BYTES * len(totals) * bool(stats))
    most = limit or (len(groups.keys) if grouping.bucket else DEFAULT_LIMIT)
    shown = items(groups, groups.keys[start : start + most], source, file, counting.queries, work, examples)
    if not reply.add_groups(shown, 0 if limit else DEFAULT_LIMIT):
        work.stop_reason = work.stop_reason or Stop.SIZE
    if left := len(groups.keys) - start - len(reply.items):
        work.stop_reason = work.stop_reason or Stop.LIMIT
    approximate = groups.window.approximate or bool(groups.baseline and groups.baseline.approximate)
    hints = (
        Hint.APPROXIMATE if approximate else None,
        Hint.PARTIAL_COUNTS if not finished else Hint.MORE_GROUPS if left else None,
        unseen,
        *advice(kind, source, file, query, work, found=any(each.total for each in totals)),
    )
    zone_assumed = bool(grouping.bucket) or any(
        each.window and each.window.zone_assumed for each in counting.queries
    )
    following = start + len(reply.items) if finished else 0
    return {
        "source": Computed(kind.channel),
        "matches": reply.items,
        "total": totals[0].total,
        "baseline_total": totals[1].total if totals[1:] else None,
        "stats": show_stats(totals[0], ()),
        "baseline_stats": show_stats(totals[1], ()) if totals[1:] else None,
        "unit": Computed(DURATION) if unit == DURATION else None,
        "bucket_seconds": grouping.bucket.seconds if grouping.bucket else None,
        "groups": len(groups.keys),
        "groups_left": left or None,
        "approximate": approximate or None,
        "scanned_lines": work.scanned_lines,
        "cursor": work.stop_reason
        and workspace.cursors.put(
            call, summary, following, groups.weight + getattr(counting.position, "weight", 0)
        ),
        **account(workspace, work, *hints, zone_assumed=zone_assumed),
        # The counts are whole even when this page shows only some of the groups.
        "complete": finished and not (work.incomplete or work.gap or approximate),
    }
