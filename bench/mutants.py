"""How many small faults in the course's stages the grader finds: python -m bench.mutants RESULTS.json

It adds to RESULTS.json and stops after --seconds, so run it again until nothing is left.
A mutant that passes must be listed in mutants.toml, which says whether it breaks a lesson.
"""

import argparse
import json
import tempfile
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.mutations import Mutant, mutants
from notes_diag.course import clock
from notes_diag.course.chapters import CHAPTERS
from notes_diag.course.grader import grade
from notes_diag.course.stages import STAGES, stage_source
from tests.course.grading import forked_python

# Chapters 3 and 5 rewrite the tools, so these three hold every version of them.
MUTATED = (8, 4, 2)
PASSED, DEAD = "passed", "does not start"


def every_mutant() -> dict[str, tuple[int, Mutant]]:
    """A line that several stages share is mutated in the last of them."""
    found = {}
    later: set[str] = set()
    for stage in MUTATED:
        source = stage_source(stage)
        found |= {f"{stage} {one.name}": (stage, one) for one in mutants(source) if one.line not in later}
        later |= set(source.split("\n"))
    return found


def labels() -> dict[str, str]:
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: label for label in groups for group in groups[label] for name in group["mutants"]}


def verdict(stage: int, mutant: Mutant, timeout: float = 15) -> str:
    """The first check that fails. The chapter that brought the changed line is tried first."""
    taught = next(number for number in STAGES if mutant.line in stage_source(number).split("\n"))
    with tempfile.TemporaryDirectory() as folder:
        server = Path(folder, "diag_server.py")
        server.write_text(mutant.source, encoding="utf-8")
        for chapter in sorted(CHAPTERS[:stage], key=lambda one: (one.number < taught, one.number)):
            (result,) = grade(server, [chapter], timeout, [*forked_python(), clock.__file__])
            for index, outcome in enumerate(result.outcomes, start=1):
                if outcome.status != "passed":
                    return f"{chapter.number}.{index} {outcome.failure.key}" if outcome.failure else DEAD
    return PASSED


def summarize(verdicts: dict[str, str], total: int) -> None:
    """A mutant that does not start is no test of a grader, and one that breaks no lesson is no fault."""
    known = labels()
    counts: Counter[str] = Counter()
    for name, found in verdicts.items():
        label = known.get(name, "not labelled")
        kind = label if found == PASSED else DEAD if found == DEAD else "failed"
        if kind == "failed" and name in known:
            kind = "failed, though listed"
        counts[kind] += 1
        if kind in ("not labelled", "failed, though listed"):
            print(f"{kind}: {name}")
    print(f"graded {len(verdicts)} of {total}:", ", ".join(f"{kind} {n}" for kind, n in counts.most_common()))
    faulty = counts["failed"] + counts["missed"] + counts["not labelled"]
    for what, count in (("break a lesson", faulty + counts["waived"]), ("do and are not waived", faulty)):
        print(f"of {count} that {what}, {counts['failed'] / max(count, 1):.1%} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seconds", type=float, default=100)
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    every = every_mutant()
    verdicts = json.loads(args.results.read_bytes()) if args.results.exists() else {}

    def judge(name: str) -> None:
        if name not in verdicts and time.monotonic() < deadline:
            verdicts[name] = verdict(*every[name])

    forked_python()  # starts the warm process before two threads can
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(judge, every))
    args.results.write_text(json.dumps(verdicts, indent=0), encoding="utf-8")
    summarize({name: verdicts[name] for name in every if name in verdicts}, len(every))


if __name__ == "__main__":
    main()
