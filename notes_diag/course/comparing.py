"""Put a server's log tools beside the model, and shrink a difference until a learner can read it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from notes_diag.audit.wire import Json
from notes_diag.course.exam import Connection, Failure
from notes_diag.course.model import LESSON, LOWEST, LogModel, readings

_SHRINKING_CALLS = 40
_LINES_SHOWN = 3


@dataclass(frozen=True)
class Case:
    log: list[str]  # each line with its ending. A lone surrogate stands for an invalid byte
    tool: str
    arguments: Json


def _difference(server: Connection, model: LogModel, case: Case) -> Failure | None:
    with server.lab.log_of(case.log):
        given = server.call(case.tool, **case.arguments)
    failures = []
    for lines in readings(case.log):
        try:
            model.judge(given, case.arguments, lines, len(case.log))
            return None
        except Failure as failure:
            failures.append(failure)
    return failures[0]


def _smaller(case: Case) -> Iterator[Case]:
    """Without half of the log, then a quarter, down to one line; and asking for fewer lines."""
    size = len(case.log)
    while size > 1:
        size = (size + 1) // 2
        for start in islice(range(0, len(case.log), size), 6):
            yield replace(case, log=case.log[:start] + case.log[start + size :])
    for name, count in case.arguments.items():
        if isinstance(count, int) and count > max(1, len(case.log)) and count < LESSON.argument:
            yield replace(case, arguments=case.arguments | {name: max(1, len(case.log))})


def _shown(raw: str) -> str:
    line = raw if len(raw) <= 90 else f"{raw[:30]}…({len(raw.rstrip())})…{raw[-8:]}"
    return repr(line).replace("\\udc", "\\x")


def _shrunk(server: Connection, model: LogModel, case: Case, failure: Failure) -> Failure:
    candidates = _smaller(case)
    for _ in range(_SHRINKING_CALLS):
        if not (smaller := next(candidates, None)):
            break
        if (found := _difference(server, model, smaller)) and found.key == failure.key:
            case, failure, candidates = smaller, found, _smaller(smaller)
    lines = [*map(_shown, case.log[:_LINES_SHOWN]), *["…"][: len(case.log) > _LINES_SHOWN]]
    failure.context = Failure("on_log", count=len(case.log), lines=f"[{', '.join(lines)}]")
    return failure


def compare(server: Connection, model: LogModel, cases: Iterable[Case]) -> None:
    for case in cases:
        if failure := _difference(server, model, case):
            raise _shrunk(server, model, case, failure)


def compare_at_bound(server: Connection, model: LogModel, case: Callable[[int], Case], bound: str) -> None:
    """A server may keep a lower bound than the lesson's. One that stops just short of it has slipped."""
    least, most = getattr(LOWEST, bound), getattr(LESSON, bound)
    exact = replace(model, least=replace(LOWEST, **{bound: most}))
    compare(server, model, map(case, (least, most + 1)))
    compare(server, model if _difference(server, exact, case(most - 1)) else exact, [case(most)])
