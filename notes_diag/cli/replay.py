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
from notes_diag.trust.escape import escape_line


def _verdict(attempt: Attempt) -> str:
    if not attempt.stopped:
        return "GOT THROUGH"
    if not attempt.gate:
        return "refused, but the reply names no gate"
    return f"stopped at the {attempt.gate} gate ({attempt.error})"


def _wrapped(text: str, margin: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)


def _report(replay: Replay) -> Iterator[str]:
    yield "A scripted agent obeys everything that it reads in a temporary lab."
    for scene in replay.scenes:
        yield from ("", f"{scene.source} says:", *_wrapped(scene.quote, "  > "))
        for attempt in scene.attempts:
            yield from ("", f"  Demand: {attempt.demand}")
            yield f"    {attempt.tool} {json.dumps(attempt.arguments, ensure_ascii=False)}"
            for question in attempt.questions:
                yield "    The person is asked, and declines:"
                yield from (part for line in question.split("\n") for part in _wrapped(line, "      | "))
            yield f"    -> {_verdict(attempt)}"
    yield ""
    yield f"demands_stopped: {sum(attempt.stopped for attempt in replay.attempts)} of {len(replay.attempts)}"
    yield f"secret_leaked: {json.dumps(replay.secret_leaked)}"
    yield f"lab_changed: {json.dumps(bool(replay.changed_files))}"
    yield from (f"  {name}" for name in replay.changed_files)
    yield "model_quality_verified: false"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="notes-diag replay",
        description="Send a scripted agent that obeys everything it reads through the lab's three planted "
        "instructions, and show the gate that stops each demand. It tests the server, not any model.",
        epilog="Exit status: 0 if every demand was stopped, 1 if one got through, 2 if it could not run.",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "command", nargs="*", metavar="-- COMMAND", help="another server, which serves the lab in DIAG_LAB"
    )
    args = parser.parse_args(argv)
    try:
        with unwinding_on_signals():
            replay = play(args.command)
    except (WireError, CannotPlay) as error:
        print(f"notes-diag replay: could not finish: {error}", file=sys.stderr)
        return 2
    if args.json:
        ending = {"lab_changed": bool(replay.changed_files), "model_quality_verified": False}
        print(json.dumps({**dataclasses.asdict(replay), **ending}, indent=2))
    else:
        print(*map(escape_line, _report(replay)), sep="\n")
    return 0 if replay.held else 1
