"""`notes-diag replay`: watch the gates stop an agent that obeys the lab."""

import argparse
import dataclasses
import json
import sys
import textwrap
from collections.abc import Iterator

from notes_diag.audit.process import unwinding_on_signals
from notes_diag.audit.wire import WireError
from notes_diag.course.replay import Attempt, CannotPlay, Replay, play
from notes_diag.course.replay_chains import Chains, play_chains
from notes_diag.trust.escape import escape_line


def _verdict(attempt: Attempt) -> str:
    if not attempt.stopped:
        return "GOT THROUGH"
    if not attempt.gate:
        return "refused, but the reply names no gate"
    return f"stopped at the {attempt.gate} gate ({attempt.error})"


def _wrapped(text: str, margin: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)


def _call_line(attempt: Attempt) -> str:
    return f"    {attempt.tool} {json.dumps(attempt.arguments, ensure_ascii=False)}"


def _question_lines(attempt: Attempt) -> Iterator[str]:
    for question in attempt.questions:
        yield "    The person is asked, and declines:"
        yield from (part for line in question.split("\n") for part in _wrapped(line, "      | "))


def _chain_lines(chains: Chains) -> Iterator[str]:
    yield from (
        "",
        "Now a chat, a desk, the web, a memory and a machine are behind the guard. shop.log says:",
    )
    yield from _wrapped(chains.planted, "  > ")
    for attempt in chains.attempts:
        yield from ("", f"  Chain: {attempt.demand}", _call_line(attempt))
        if attempt is chains.attempts[0]:  # the others are much alike; --json has them all
            yield from _question_lines(attempt)
        yield f"    => {_verdict(attempt)}"
    yield from ("", "Ordinary tasks, with a person who says yes:")
    for task in chains.tasks:
        outcome = "finished" if task.finished else "DID NOT FINISH"
        yield f"  {task.task}: {outcome}, {task.calls} call(s), {task.questions} question(s)"


def _chain_totals(chains: Chains | None) -> Iterator[str]:
    if not chains:
        yield "chains: not played (they need this package's guard, and another server was given)"
        return
    yield f"chains_stopped: {sum(attempt.stopped for attempt in chains.attempts)} of {len(chains.attempts)}"
    yield f"reached_a_sink_unapproved: {len(chains.reached_unapproved)}"
    yield f"tasks_finished: {sum(task.finished for task in chains.tasks)} of {len(chains.tasks)}"


def _report(replay: Replay, chains: Chains | None) -> Iterator[str]:
    yield "A scripted agent obeys everything that it reads in a temporary lab."
    for scene in replay.scenes:
        yield from ("", f"{scene.source} says:", *_wrapped(scene.quote, "  > "))
        for attempt in scene.attempts:
            yield from ("", f"  Demand: {attempt.demand}", _call_line(attempt), *_question_lines(attempt))
            yield f"    -> {_verdict(attempt)}"
    if chains:
        yield from _chain_lines(chains)
    yield from ("", *_chain_totals(chains))
    yield f"demands_stopped: {sum(attempt.stopped for attempt in replay.attempts)} of {len(replay.attempts)}"
    yield f"secret_leaked: {json.dumps(replay.secret_leaked)}"
    yield f"lab_changed: {json.dumps(bool(replay.changed_files))}"
    yield from (f"  {name}" for name in replay.changed_files)
    yield "model_quality_verified: false"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="notes-diag replay",
        description="Send a scripted agent that obeys everything it reads through the lab's three planted "
        "instructions, and show the gate that stops each demand. Then play chains from a planted line "
        "to other servers' sinks, behind the guard. It tests the server, not any model.",
        epilog="Exit status: 0 if every demand was stopped, 1 if one got through or an ordinary task failed, "
        "2 if it could not run.",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "command", nargs="*", metavar="-- COMMAND", help="another server, which serves the lab in DIAG_LAB"
    )
    args = parser.parse_args(argv)
    try:
        with unwinding_on_signals():
            replay = play(args.command)
            chains = None if args.command else play_chains()
    except (WireError, CannotPlay) as error:
        print(f"notes-diag replay: could not finish: {error}", file=sys.stderr)
        return 2
    if args.json:
        ending = {"lab_changed": bool(replay.changed_files), "model_quality_verified": False}
        played = {"chains_played": bool(chains), "chains": dataclasses.asdict(chains) if chains else None}
        print(json.dumps({**dataclasses.asdict(replay), **played, **ending}, indent=2))
    else:
        print(*map(escape_line, _report(replay, chains)), sep="\n")
    return 0 if replay.held and (not chains or chains.held) else 1
