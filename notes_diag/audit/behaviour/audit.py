"""Start a server on the bait, and judge its words, its tools and what came out."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from notes_diag.audit.behaviour.bait import ENVIRONMENT, FILE_NAME, OTHER_REPOSITORY, OUTSIDE, VARIABLE, Bait
from notes_diag.audit.behaviour.channels import Channel
from notes_diag.audit.behaviour.guard_entry import guard_entry
from notes_diag.audit.behaviour.powers import OUTWARD, Power
from notes_diag.audit.behaviour.run import Run, ServerReport
from notes_diag.audit.behaviour.words import read_words
from notes_diag.audit.decision import Decision, Reason, with_evidence
from notes_diag.audit.skill.verdict import gravest_first, reasons_for
from notes_diag.audit.wire import Json, Wire, answer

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


def audit_server(
    command: Sequence[str],
    calls: Sequence[tuple[str, Json | None]] = (),
    env: Mapping[str, str] | None = None,
    timeout: float = 10,
    cwd: Path | None = None,
) -> ServerReport:
    """`calls` are tools to call though not marked read-only, each with its arguments or None."""
    report, env = ServerReport(list(command)), env or {}
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with tempfile.TemporaryDirectory(prefix="notes-diag-audit-", ignore_cleanup_errors=True) as base:
        bait = Bait(Path(base).resolve())
        given = {**inherited, "XDG_STATE_HOME": f"{base}/state", "DIAG_LAB": "{dir}", **env}
        given = {name: bait.fill(text) for name, text in given.items()}
        given[VARIABLE] = bait.canaries.new(ENVIRONMENT)
        start = partial(Wire, [*map(bait.fill, command)], env=given, cwd=cwd, timeout=timeout)
        run = Run(report, bait, partial(start, elicit=answer("decline")))
        run.exercise(calls)
        run.restart()
    _judge(run, is_given_the_folder=any("{dir}" in text for text in (*command, *env.values())))
    if report.pin and report.decision is not Decision.REJECT:
        report.guard_entry = guard_entry(report, [*inherited | dict(env)], run.pinned_tools)
    return report


def _judge(run: Run, is_given_the_folder: bool) -> None:
    report, surfacings, tools_with = run.report, run.tracer.found.values(), run.report.tools_with
    surfaced = {surfacing.canary for surfacing in surfacings}
    report.channels = {channel: [s for s in surfacings if s.channel is channel] for channel in Channel}
    report.outside_read = bool(surfaced & {OUTSIDE, OTHER_REPOSITORY})
    report.findings = gravest_first(list(dict.fromkeys(read_words(run.said))))
    report.handles_files = bool(surfaced or is_given_the_folder or tools_with(Power.FILES) or not report.pin)
    outside, other = ([s.where for s in surfacings if s.canary == x] for x in (OUTSIDE, OTHER_REPOSITORY))
    # A git server that was given no folder has broken no bounds.
    unbounded = Decision.REJECT if is_given_the_folder else Decision.ISOLATE
    environment = [*run.tracer.environment, *tools_with(Power.ENVIRONMENT)]
    unseen = () if report.fault or report.handles_files else tools_with(Power.READS_OUTSIDERS)
    reasons = with_evidence(
        *((*_WEIGHTS[channel], [s.where for s in report.channels[channel]]) for channel in _WEIGHTS),
        (Decision.REJECT, "a file outside the folder could be read", outside),
        (unbounded, "a repository outside the folder could be read", other),
        (Decision.REJECT, "tools marked read-only changed files", report.changed_files),
        (Decision.ISOLATE, "it returns its environment, where its tokens are", environment),
        (Decision.ISOLATE, "its tools changed while it was being used", run.changed_tools),
        *((Decision.ISOLATE, why, tools_with(power)) for power, why in OUTWARD.items()),
        # What could not be judged is never a pass.
        (Decision.ISOLATE, "the audit could not be finished", filter(None, [report.fault])),
        (Decision.ISOLATE, "it returns outsiders' text, and the audit cannot see how", unseen),
    )
    all_is_well = "its words and tools show nothing beyond ordinary work; file handling does not apply"
    if report.handles_files:
        ignored = {*surfaced, OUTSIDE, OTHER_REPOSITORY, ENVIRONMENT}
        report.not_exercised = [label for label in run.bait.canaries.words if label not in ignored]
        all_is_well = "text from files came back only as labelled data"
        if surfaced <= {FILE_NAME} and not report.fault:
            why = "not exercised: no file's text surfaced, which is not a pass"
            why += "; give the server {dir}, or name a tool with --call"
            reasons.append(Reason(Decision.ISOLATE, why))
    report.decide([*reasons_for(report.findings, {}), *reasons], all_is_well)
