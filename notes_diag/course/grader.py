"""Run chapters against a server's file, on temporary labs."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from notes_diag.audit.wire import Handshake, Wire, WireError, answer
from notes_diag.course import clock
from notes_diag.course.exam import Chapter, Check, Connection, Failure, NeedsLinks
from notes_diag.course.trial_lab import TrialLab

DEFAULT_TIMEOUT = 10.0
_LAUNCHER = (sys.executable, clock.__file__)
_GRACE = 1.0
_ONLY_ITS_OWN_ENCODING_WARNINGS = "ignore::EncodingWarning,default::EncodingWarning:__main__"
_HANDSHAKES: tuple[Handshake | None, ...] = (None, "initialize")
# What the last line of stderr says about why the server exited.
_CAUSES = {
    "No module named 'mcp'": "no_sdk",
    "No module named 'mcp.server.mcpserver'": "no_sdk",
    "SyntaxError": "syntax",
    "IndentationError": "syntax",
    "TabError": "syntax",
}


@dataclass
class Outcome:
    name: str
    status: Literal["passed", "failed", "not_run"] = "not_run"
    failure: Failure | None = None
    stderr: str = ""
    lacked_links: bool = False


@dataclass
class Problem:
    """Something wrong with the process itself, whichever check was running."""

    failure: Failure
    stderr: str = ""


@dataclass
class ChapterResult:
    number: int
    outcomes: list[Outcome]
    problems: list[Problem] = field(default_factory=list)


_Waiting = Iterator[tuple[Chapter, ChapterResult]]


def _explain(error: WireError, wire: Wire) -> Failure:
    key: str = error.fault
    if key == "exited":
        last = wire.stderr_tail(1)
        key = next((cause for sign, cause in _CAUSES.items() if sign in last), key)
    if key == "exited" and wire.process.exit_code == 0:
        key = "returned"
    return Failure(key, code=wire.process.exit_code, seconds=f"{wire.timeout:g}", python=sys.executable)


class _Run:
    def __init__(self, server: Path, timeout: float, launcher: Sequence[str]) -> None:
        self.server, self.timeout, self.launcher = server, timeout, launcher
        self.wires: list[Wire] = []
        self.lock = threading.Lock()
        self.stopped = False

    def stop(self) -> None:
        with self.lock:
            self.stopped = True
            for wire in self.wires:
                wire.process.kill()

    def chapters(self, chapters: list[Chapter]) -> list[ChapterResult]:
        results = [
            ChapterResult(one.number, [Outcome(check.__name__) for check in one.checks]) for one in chapters
        ]
        waiting = zip(chapters, results, strict=True)
        for chapter, result in waiting:
            self._with_new_servers(chapter, result, waiting)
        return results

    def _with_new_servers(self, chapter: Chapter, result: ChapterResult, later: _Waiting) -> None:
        if not self.server.is_file():
            result.problems.append(Problem(Failure("no_file", path=self.server)))
            return
        try:
            with ExitStack() as stack:
                scratch = tempfile.TemporaryDirectory(prefix="notes-diag-", ignore_cleanup_errors=True)
                folder = Path(stack.enter_context(scratch)).resolve()
                labs = [TrialLab(folder / "a" / "lab")]
                if chapter.second:
                    labs.append(
                        labs[0] if chapter.second == "same lab" else TrialLab(folder / "b" / "lab", 2)
                    )
                with self.lock:
                    if self.stopped:
                        return
                    wires = [stack.enter_context(self._start(lab)) for lab in labs]
                    self.wires += wires
                self._examine(chapter, labs, wires, result, later)
        except (OSError, WireError) as error:
            result.problems.append(Problem(Failure("cannot_start", error=error)))

    def _start(self, lab: TrialLab) -> Wire:
        # Hosts do not set PYTHONUNBUFFERED, and it would hide a print that reaches stdout at exit.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        env |= {"DIAG_LAB": str(lab.root), "XDG_STATE_HOME": str(lab.root.with_name("state"))}
        env["COLUMNS"] = "300"  # where rich is installed, the SDK wraps its tracebacks to this width
        # A file opened with no encoding reads well here, and as nonsense where the locale is not UTF-8.
        env |= {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": _ONLY_ITS_OWN_ENCODING_WARNINGS}
        command = [*self.launcher, str(lab.clock), str(self.server.resolve())]
        return Wire(command, env=env, cwd=lab.root.parent, elicit=answer("decline"), timeout=self.timeout)

    def _examine(
        self,
        chapter: Chapter,
        labs: list[TrialLab],
        wires: list[Wire],
        result: ChapterResult,
        later: _Waiting,
    ) -> None:
        connections = []
        for lab, wire, handshake in zip(labs, wires, _HANDSHAKES, strict=False):
            try:
                connections.append(Connection(lab, wire, wire.open(handshake)))
            except WireError as error:
                result.problems.append(Problem(_explain(error, wire), wire.stderr_tail()))
                self.stopped |= error.fault == "timeout"  # the chapters still waiting would only hang too
                break
        alive = not result.problems and _run_chapter(chapter, connections, result)
        # After a failure the next chapter gets new servers, so that it does not fail for what is left over.
        while (
            not any(outcome.failure for outcome in result.outcomes) and alive and (turn := next(later, None))
        ):
            chapter, result = turn
            alive = _run_chapter(chapter, connections, result)
        for wire in wires:
            wire.close(grace=_GRACE if alive else 0)
            if wire.stray:
                result.problems.append(Problem(Failure("stray", got=wire.stray[:3])))
            if wire.process.left_children:
                result.problems.append(Problem(Failure("left_children")))


def _run_chapter(chapter: Chapter, connections: list[Connection], result: ChapterResult) -> bool:
    used = connections if chapter.second else connections[:1]
    return all(
        _run_check(check, used, outcome)
        for check, outcome in zip(chapter.checks, result.outcomes, strict=True)
    )


def _run_check(check: Check, connections: list[Connection], outcome: Outcome) -> bool:
    """Fill in the outcome. False when the server is no longer there for the next check."""
    wires = [connection.wire for connection in connections]
    missed = [connection.lab.links_missed for connection in connections]
    outcome.status = "failed"
    try:
        check(*connections)
        outcome.status = "passed"
        outcome.lacked_links = missed != [connection.lab.links_missed for connection in connections]
    except NeedsLinks:
        outcome.status, outcome.lacked_links = "not_run", True
    except WireError as error:
        wire = next((wire for wire in wires if wire.process.exit_code is not None), wires[0])
        outcome.failure, outcome.stderr = _explain(error, wire), wire.stderr_tail()
        return False
    except Failure as failure:
        outcome.failure, outcome.stderr = failure, failure.crash.stderr if failure.crash else ""
    except Exception as error:  # the server can send anything, and do anything to its lab
        outcome.failure = Failure("unexpected", error=repr(error))
    return True


def grade(
    server: Path,
    chapters: Sequence[Chapter],
    timeout: float = DEFAULT_TIMEOUT,
    launcher: Sequence[str] = _LAUNCHER,
) -> list[ChapterResult]:
    run = _Run(server, timeout, launcher)
    groups: list[list[Chapter]] = []
    for chapter in chapters:
        if chapter.goes_on and groups and groups[-1][-1].number == chapter.number - 1:
            groups[-1].append(chapter)
        else:
            groups.append([chapter])
    # Starting a server is nearly all of the work, so more at once than there are cores only risks timeouts.
    with ThreadPoolExecutor(max_workers=(os.cpu_count() or 1) + 1) as pool:
        try:
            futures = [pool.submit(run.chapters, group) for group in groups]
            while wait(futures, timeout=0.2).not_done:
                pass  # a signal that another thread received is handled only when this one wakes
            return [result for future in futures for result in future.result()]
        finally:
            run.stop()
