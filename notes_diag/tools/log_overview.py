"""log_overview: what went wrong in a window, since when and on what, with no knowledge of the logs."""

from typing import NamedTuple

from notes_diag.query.query import parse_query
from notes_diag.query.work import Stop, Work
from notes_diag.tools.fields import check_fields
from notes_diag.tools.overview.closer import Bits, Closer
from notes_diag.tools.overview.history import Logs
from notes_diag.tools.overview.judging import Judgement
from notes_diag.tools.overview.leads import new_identity
from notes_diag.tools.overview.links import Links
from notes_diag.tools.overview.passes import Passes, ask
from notes_diag.tools.overview.report import Report, Rows, within
from notes_diag.tools.overview.signals import Kind
from notes_diag.tools.overview.stories import Story, stories_of
from notes_diag.tools.overview.survey import Span, Survey
from notes_diag.tools.reply import Reply, account, show_local_time
from notes_diag.tools.seal import Computed, Result
from notes_diag.tools.words import Hint
from notes_diag.tools.workspace import Workspace
from notes_diag.workers import heap

MOST_FINDINGS = 10  # in one result
FIRST_PAGE_BYTES, CALM_BYTES = 4000, 2000
_SURE_FINDINGS = 2  # their examples are shortened if that is what it takes
_LEADING_LOGS, _UNREAD_FILES = 2, 3
_LOGS_PLACE = 1 << 32  # a cursor holds one number for both the logs and the findings shown


class _Overview(NamedTuple):
    survey: Survey
    passes: Passes
    work: Work  # the account of all the calls so far
    closer: Closer
    stories: list[Story]


def _stories(judgement: Judgement, bits: Bits, closer: Closer) -> list[Story]:
    census, signals = judgement.census, list(filter(bits.has, judgement.signals))
    links, restarted = (
        Links(signals, census, closer),
        {x.logs[0] for x in signals if x.kind is Kind.RESTARTED},
    )
    for log in sorted(closer.keys) if judgement.onsets else ():
        records = closer.records(closer.keys[log])
        changes = filter(None, (new_identity(census, onset, log, records) for onset in judgement.onsets))
        signals += (each for each in changes if each.is_new_version or log not in restarted)
    return stories_of(signals, links, judgement.window.seconds)


def _go_on(logs: Logs, passes: Passes) -> _Overview:
    passes, earlier = passes.go_on(logs), Work()
    if not logs.survey.is_small:
        heap.give_back()
    earlier.carry_on(logs.work)
    closer, judgement = Closer(passes.tally, passes.bits, logs.survey), passes.judgement
    has_signals = passes.finished and judgement and judgement.signals
    stories = _stories(judgement, passes.bits, closer) if judgement and has_signals else []
    return _Overview(logs.survey, passes, earlier, closer, stories)


def _times(workspace: Workspace, span: Span, prefix: str = "") -> Result:
    return {prefix + end: show_local_time(at, workspace) for end, at in span._asdict().items()}


def _answer(
    workspace: Workspace, logs: Logs, overview: _Overview, place: int, trend: bool
) -> tuple[Result, int]:
    """One page, and the place of the next."""
    work, (survey, passes, _, closer, stories) = logs.work, overview
    judgement = passes.judgement if passes.finished else None
    window, baseline = judgement[3:5] if judgement else (passes.asked.window, passes.asked.baseline)
    shown_logs, start = divmod(place, _LOGS_PLACE)
    report, rows = judgement and Report(logs, judgement, closer), Rows(logs, closer, window, baseline)
    busiest = rows.busiest(passes.judgement.census.request_logs if passes.judgement else set())
    around = window._replace(until=window.until + window.length)
    untimed = [log for log in survey.samples if survey.is_untimed(log) and survey.was_written(log, around)]
    leading = report.leading_logs(stories)[:_LEADING_LOGS] if report else []
    telling = dict.fromkeys([*busiest, *leading, *untimed[:_LEADING_LOGS]])
    names = list(telling | dict.fromkeys(rows.in_order()))
    approximate = bool(passes.judgement and passes.judgement.census.approximate)
    is_young = bool(judgement and judgement.history_since > baseline.since + baseline.length / 2)
    hints = (
        not judgement and Hint.PARTIAL_OVERVIEW,
        approximate and Hint.APPROXIMATE_OVERVIEW,
        bool(judgement) and not any(rows.records.values()) and Hint.EMPTY_WINDOW,
        is_young and any(rows.records.values()) and Hint.NO_BASELINE,
        bool(untimed) and Hint.UNTIMED_LOG,
        None
        if any(rows.records.values())
        else check_fields(logs.source, logs.selector, logs.query, None, work),
    )
    work.coverage.assume(closer.tally.whole("assumed"), closer.tally.whole("last"))
    told = account(workspace, work, *hints, zone_assumed=passes.asked.zone_assumed, explains_doubts=False)
    # What could not be read is named on every page, but it leaves most of a first page to the findings.
    unread = told["files"] or []
    if not place and stories[2:]:  # one for each reason
        unread = list({row["reason"]: row for row in reversed(unread)}.values())[::-1]
    told["files"] = unread[: None if place else _UNREAD_FILES]
    result = {
        **_times(workspace, window),
        **_times(workspace, baseline, "baseline_"),
        "history_since": show_local_time(judgement.history_since, workspace) if judgement else None,
        "episodes": [_times(workspace, each) for each in judgement.episodes] or None if judgement else None,
        "matches": [],
        "groups": len(stories),
        "logs": len(names),
        "approximate": approximate or None,
        **told,
    }
    most = None if place else FIRST_PAGE_BYTES if stories else CALM_BYTES
    reply = Reply.around(workspace, work, result, most)
    wanted = names[shown_logs:] if place else telling
    share = 0.1 if stories[2:] and not place else 0.25  # three findings leave little room
    files = reply.set_aside((rows.row(log, log in busiest) for log in wanted), share)
    if report:
        findings = report.findings(stories[start : start + MOST_FINDINGS], trend)
        if findings:
            findings[0] = within(findings[0], reply)
        reply.add_groups(findings, _SURE_FINDINGS)
    files += reply.set_aside((rows.row(log, log in busiest) for log in list(wanted)[len(files) :]), 1)
    following, shown_logs = start + len(reply.items), shown_logs + len(files)
    if following < len(stories) or shown_logs < len(names):
        work.stop_reason = work.stop_reason or Stop.LIMIT
    result |= {
        "matches": reply.items,
        "groups_left": len(stories) - following or None,
        "files": files + told["files"],
        "complete": passes.finished and not (work.incomplete or work.gap or approximate),
        "stop_reason": work.stop_reason,
    }
    return result, (shown_logs * _LOGS_PLACE + following) * passes.finished


def log_overview(
    workspace: Workspace,
    work: Work,
    *,
    file: str = "",
    since: str = "",
    until: str = "",
    baseline_since: str = "",
    baseline_until: str = "",
    where: str = "",
    cursor: str = "",
    trend: bool = False,
) -> Result:
    """With `trend`, each finding has its counts over time, for the command line to draw."""
    call, zone = (
        ("log_overview", file, since, until, baseline_since, baseline_until, where),
        workspace.policy.timezone,
    )
    kind, source = workspace.source(file)
    if not cursor:
        workspace.cursors.make_room()
    overview, place = workspace.cursors.get(call, cursor) if cursor else (None, 0)
    with work.running():
        query = parse_query(zone, where=where)
        logs = Logs(source, file, query, overview.survey if overview else Survey(source, file, work), work)
        if overview:
            work.carry_on(overview.work)
        passes = (
            overview.passes
            if overview
            else Passes.begin(logs, ask(logs, (since, until), (baseline_since, baseline_until), zone))
        )
        overview = overview if passes.finished else _go_on(logs, passes)
    assert overview
    result, place = _answer(workspace, logs, overview, place, trend)
    weight = overview.passes.weight
    return {
        "source": Computed(kind.channel),
        **result,
        "cursor": work.stop_reason and workspace.cursors.put(call, overview, place, weight),
    }
