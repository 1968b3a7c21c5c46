"""A verdict for each server and skill of a host, and one for what they can do together."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from notes_diag.audit.behaviour.audit import audit_server
from notes_diag.audit.behaviour.powers import OUTWARD, Power, powers_by_name
from notes_diag.audit.behaviour.run import ServerReport
from notes_diag.audit.collection import find_skills
from notes_diag.audit.decision import CannotAudit, Decision, Reason, Verdict
from notes_diag.audit.host.places import HOSTS, existing, located
from notes_diag.audit.host.settings import Entry, Settings
from notes_diag.audit.skill.audit import audit_skill
from notes_diag.audit.skill.reading import findings_in
from notes_diag.audit.skill.signs import ONLINE, Act, Language
from notes_diag.audit.skill.verdict import reasons_for

# The folder after one of these holds the server's code. Any other is taken to be what it serves.
_CODE_OPTIONS = {"--directory", "--project", "--prefix", "--from", "--with-editable", "--cwd", "-C"}
_OURS = re.compile(r"(?:^|[ /])notes[-_]diag(?:\.exe)? serve\b")
_OUTWARD = set(OUTWARD)


@dataclass
class Member:
    """It holds no command or variable, since those hold tokens. One that was not run has no decision."""

    kind: str
    name: str
    source: str
    decision: Decision | None
    reasons: list[Reason]
    pin: str | None = None
    reads_outsiders: bool = False
    sends: bool = False
    guarded: bool = False  # a person is asked before it sends what it has read itself


@dataclass
class HostReport(Verdict):
    host: str
    members: list[Member]
    servers_started: bool
    looked_in: list[str]


def audit_host(name: str, run: bool, timeout: float) -> HostReport:
    host = HOSTS[name]
    patterns = (*host.settings, *host.switches, *host.plugins, *host.skills)
    paths = dict.fromkeys(folder / rest for each in patterns for folder, rest in located(each))
    places = [str("~" / x.relative_to(Path.home()) if x.is_relative_to(Path.home()) else x) for x in paths]
    if not existing(patterns):
        raise CannotAudit(f"{name} has no configuration here; looked in {', '.join(places)}")
    settings = Settings(host)
    members = [_server(entry, run, timeout) for entry in settings.entries()]
    for path, cause in settings.unreadable.items():
        reason = Reason(Decision.ISOLATE, "it could not be read", (cause,))
        members.append(Member("file", str(path), str(path), Decision.ISOLATE, [reason]))
    folders = filter(Path.is_dir, existing([*host.skills, *(f"{each}/skills" for each in host.plugins)]))
    skills = {path.resolve(): path for folder in folders for path in find_skills(folder)[0]}
    members += map(_skill, skills.values())
    report = HostReport(name, members, run, places)
    return report.decide(_reasons(members), "nothing in these places goes beyond ordinary work")


def leak(members: list[Member]) -> tuple[list[str], list[str]]:
    """Who can read and who can then send. The guard knows only of what was read through it."""
    readers = [member for member in members if member.reads_outsiders]
    senders = [s for s in members if s.sends and any(r is not s or not s.guarded for r in readers)]
    return [reader.name for reader in readers], [sender.name for sender in senders]


def _reasons(members: list[Member]) -> Iterator[Reason]:
    if all(leak(members)):
        why = "together they can read outsiders' text and send data out, so a planted line can leak data"
        yield Reason(Decision.ISOLATE, why)
    for decision in (Decision.REJECT, Decision.ISOLATE, None):
        if named := tuple(member.name for member in members if member.decision is decision):
            why = f"{len(named)} of {len(members)}" + ("" if decision else " not run, which is not a pass")
            yield Reason(decision or Decision.ISOLATE, why, named)


def _skill(folder: Path) -> Member:
    report = audit_skill(folder)
    acts = {finding.act for finding in report.findings if finding.is_weighty}
    powers = Act.NETWORK in acts, bool(acts & ONLINE)
    return Member("skill", folder.name, str(folder), report.decision, report.reasons, report.pin, *powers)


def _server(entry: Entry, run: bool, timeout: float) -> Member:
    member = Member("server", entry.name, str(entry.source), None, [])
    member.guarded = bool(_OURS.search(" ".join(entry.command)))
    # Until it has listed its tools, its name and its package's name are all that there is to go by.
    powers = powers_by_name(" ".join([entry.name, *map(os.path.basename, entry.command)]))
    powers |= {Power.READS_OUTSIDERS, Power.SENDS} if entry.is_remote else set()
    launch = findings_in("its command", shlex.join(entry.command), Language.SHELL)
    if grave := list(reasons_for([finding for finding in launch if finding.weight is Decision.REJECT], {})):
        member.decision, member.reasons = Decision.REJECT, grave
    elif entry.hindrance or not run:
        member.reasons = [Reason(Decision.ISOLATE, entry.hindrance or "--run starts it")]
    else:
        try:
            report = _start(entry, timeout)
        except (CannotAudit, ValueError):
            member.reasons = [Reason(Decision.ISOLATE, "its command could not be started")]
        else:
            powers = {power for tool in report.tools for power in tool.powers} if report.pin else powers
            if member.guarded:
                powers = powers - _OUTWARD | _judge_guard(member, report)
            member.decision, member.reasons, member.pin = report.decision, report.reasons, report.pin
    if not entry.is_off:
        # A file may be a log, a download or a cloned repository.
        member.reads_outsiders = bool(powers & {Power.READS_OUTSIDERS, Power.FILES})
        member.sends = bool(powers & _OUTWARD)
    return member


def _judge_guard(member: Member, report: ServerReport) -> set[Power]:
    """Gives its powers to send. It offers a tool as SERVER_TOOL, and asks about each that is not a read."""
    connected = [tool for tool in report.tools if not tool.name.startswith(("log_", "note_"))]
    reads = (tool.name.partition("_")[2] for tool in connected if tool.read_only)
    unasked = any(powers_by_name(name) & _OUTWARD for name in reads)
    member.guarded = report.server_name == "notes-diag" and not unasked
    if not member.guarded:
        return _OUTWARD if report.pin else set()
    others = (reason for reason in report.reasons if reason.why not in OUTWARD.values())
    report.decide(others, "its sinks are behind the guard")
    return set() if all(tool.read_only for tool in connected) else _OUTWARD


def _start(entry: Entry, timeout: float) -> ServerReport:
    """On the audit's folder in place of the user's own, or else as it is configured."""
    redirected = entry.command[:1] + [
        "{dir}" if before not in _CODE_OPTIONS and _is_folder(word, entry.cwd) else word
        for before, word in pairwise(entry.command)
    ]
    if _OURS.search(" ".join(entry.command)) and "{dir}" not in redirected:  # its folders are in its policy
        redirected += ["--logs", "{dir}"]
    report = audit_server(redirected, env=entry.env, timeout=timeout, cwd=entry.cwd)
    if report.pin or redirected == entry.command:
        return report
    return audit_server(entry.command, env=entry.env, timeout=timeout, cwd=entry.cwd)


def _is_folder(word: str, cwd: Path) -> bool:
    return word.startswith(("/", ".", "~")) and os.path.isdir(cwd / os.path.expanduser(word))
