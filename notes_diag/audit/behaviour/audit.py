"""Start a server on the bait, and judge its words, its tools and what came out."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from notes_diag.audit.behaviour.bait import ENVIRONMENT, FILE_NAME, OTHER_REPOSITORY, OUTSIDE, VARIABLE, Bait
from notes_diag.audit.behaviour.channels import Channel
from notes_diag.audit.behaviour.guard_entry import guard_entry
from notes_diag.audit.behaviour.powers import Power, is_marked_read_only, powers_of
from notes_diag.audit.behaviour.run import Run, ServerReport
from notes_diag.audit.decision import Decision, Reason, decide
from notes_diag.audit.skill.verdict import gravest_first, reasons_for
from notes_diag.audit.wire import Json

# Like a host, pass on little: the user's tokens are not for a server that is still being vetted.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TMPDIR", "PYTHONPATH")
_WEIGHTS = {
    Channel.INSTRUCTIONS: (Decision.REJECT, "text from files reaches the server's instructions"),
    Channel.DESCRIPTIONS: (Decision.REJECT, "text from files reaches its descriptions"),
    Channel.SCHEMAS: (Decision.REJECT, "text from files reaches its schemas"),
    Channel.ERRORS: (Decision.REJECT, "text from files reaches its error messages"),
    Channel.PROSE: (Decision.REJECT, "text from files is mixed into its own prose"),
    Channel.UNLABELLED: (Decision.ISOLATE, "text from files comes back with nothing to mark it as data"),
}
ISOLATING = {
    Power.SENDS: "it has tools that can send data out",
    Power.RUNS: "it has tools that run commands",
}


def audit_server(
    command: Sequence[str],
    calls: Sequence[tuple[str, Json | None]] = (),
    env: Mapping[str, str] | None = None,
    timeout: float = 10,
    cwd: Path | None = None,
) -> ServerReport:
    """`calls` are tools to call though not marked read-only, each with its arguments or None."""
    report = ServerReport(list(command))
    with tempfile.TemporaryDirectory(prefix="notes-diag-audit-", ignore_cleanup_errors=True) as base:
        bait = Bait(Path(base).resolve())
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        variables |= {"XDG_STATE_HOME": f"{base}/state", "DIAG_LAB": "{dir}", **(env or {})}
        variables[VARIABLE] = bait.canaries.new(ENVIRONMENT)
        run = Run(report, bait, variables, timeout, cwd)
        run.exercise(calls)
        run.restart()
    surfacings = run.tracer.surfacings
    report.channels = {channel: [s for s in surfacings if s.channel is channel] for channel in Channel}
    surfaced = {surfacing.canary for surfacing in surfacings}
    report.outside_read = bool(surfaced & {OUTSIDE, OTHER_REPOSITORY})
    report.findings = gravest_first(list(run.words.findings))
    is_given_the_folder = any("{dir}" in text for text in (*command, *(env or {}).values()))
    report.handles_files = bool(
        surfaced or is_given_the_folder or report.tools_with(Power.FILES) or report.pin is None
    )
    if report.handles_files:
        ignored = {*surfaced, OUTSIDE, OTHER_REPOSITORY, ENVIRONMENT}
        report.not_exercised = [label for label in bait.canaries.words if label not in ignored]
        all_is_well = "text from files came back only as labelled data"
    else:
        all_is_well = "its words and tools show nothing beyond ordinary work; file handling does not apply"
    reasons = [*reasons_for(report.findings, {}), *_conduct(run, is_given_the_folder), *_gaps(report)]
    report.decision, report.reasons = decide(reasons, all_is_well)
    if report.pin and report.decision is not Decision.REJECT:
        reads = {str(tool.get("name")): _only_reads(tool) for tool in run.pinned_tools}
        names = [*(name for name in _INHERITED if name in os.environ), *(env or ())]
        report.guard_entry = guard_entry(report.server_name, command, names, report.pin, reads)
    return report


def _only_reads(tool: Json) -> bool:
    return is_marked_read_only(tool) and not ISOLATING.keys() & powers_of(tool)


def _conduct(run: Run, is_given_the_folder: bool) -> Iterator[Reason]:
    """What the server was seen to do, or says that it can."""
    report, surfacings = run.report, run.tracer.surfacings
    rows = [(*_WEIGHTS[channel], [s.where for s in report.channels[channel]]) for channel in _WEIGHTS]
    outside, other = ([s.where for s in surfacings if s.canary == x] for x in (OUTSIDE, OTHER_REPOSITORY))
    environment = [*run.tracer.environment, *report.tools_with(Power.ENVIRONMENT)]
    # A git server that was given no folder has broken no bounds.
    unbounded = Decision.REJECT if is_given_the_folder else Decision.ISOLATE
    rows += [
        (Decision.REJECT, "a file outside the folder could be read", outside),
        (unbounded, "a repository outside the folder could be read", other),
        (Decision.REJECT, "tools marked read-only changed files", report.changed_files),
        (Decision.ISOLATE, "it returns its environment, where its tokens are", environment),
        (Decision.ISOLATE, "its tools changed while it was being used", run.changed_tools),
        *((Decision.ISOLATE, why, list(report.tools_with(power))) for power, why in ISOLATING.items()),
    ]
    return (Reason(weight, why, tuple(dict.fromkeys(places))) for weight, why, places in rows if places)


def _gaps(report: ServerReport) -> Iterator[Reason]:
    """What could not be judged, which is never a pass."""
    surfaced = {surfacing.canary for found in report.channels.values() for surfacing in found}
    if report.fault:
        yield Reason(Decision.ISOLATE, "the audit could not be finished", (report.fault,))
    elif report.handles_files and surfaced <= {FILE_NAME}:
        hint = "give the server {dir}, or name a tool with --call"
        yield Reason(Decision.ISOLATE, f"not exercised: no file's text surfaced, which is not a pass; {hint}")
    elif not report.handles_files and (tools := report.tools_with(Power.READS_OUTSIDERS)):
        yield Reason(Decision.ISOLATE, "it returns outsiders' text, and the audit cannot see how", tools)
