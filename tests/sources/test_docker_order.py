"""Every line once, from any place and in either direction, however two streams' long lines overlap."""

import os
import random
from datetime import UTC, datetime

import pytest

from notes_diag.query.work import Work
from notes_diag.sources.docker import lines, log
from notes_diag.sources.docker.engine import Container

START = 1_772_366_400


class Replay:
    """Prints stored parts as `docker logs --timestamps` does. test_docker.py has the real one."""

    is_podman = False

    def __init__(self, parts, rng):
        self.parts, self.work, self._rng = parts, Work(), rng

    def runs(self, _container):
        return b""

    def logs(self, _container, option="--since=0"):
        name, value = option.split("=")
        parts = self.parts[-int(value) :] if name == "--tail" else self.parts
        parts = [part for part in parts if name == "--tail" or part[0] >= int(value)]
        while parts:
            size = self._rng.randint(1, 9)
            yield tuple(
                "".join(
                    f"{datetime.fromtimestamp(time, UTC):%FT%T}.000000000Z {text}"
                    for time, stream, text in parts[:size]
                    if stream == wanted
                ).encode()
                for wanted in (0, 1)
            )
            parts = parts[size:]


def stored_parts(rng):
    """And the finished lines, each of which starts with its time."""
    parts, begun, finished, time = [], {}, [], START
    for _ in range(rng.randint(1, 12)):
        stream, kind = rng.randrange(2), rng.choice(["short", "short", "long"])
        for _ in range(rng.choice([1, 1, 3, 20]) if kind == "short" else 1):
            time += rng.choice([1, 1, 1, 100])
            first = begun.setdefault(stream, time)
            text = (str(time) if first == time else "") + ("." * 4096 if kind == "long" else "\n")
            parts.append((first, stream, text))
            if kind == "short":
                finished.append(begun.pop(stream))
    return parts, sorted(finished)


def paged(read, mark, rng):
    """A new reading for every few lines."""
    times = []
    while page := [each for _, each in zip(range(rng.randint(1, 9)), read(mark), strict=False)]:
        times += [int(line.text[:10]) for line, _ in page]
        mark = page[-1][1]
        assert len(times) < 500
    return times, mark


def test_every_line_comes_once(monkeypatch):
    monkeypatch.setattr(log, "RECENT_LINES", 8)
    monkeypatch.setattr(lines, "HELD_BACK", 1)
    monkeypatch.setattr(lines, "HELD_FOR_SPLIT", 2)
    for seed in range(int(os.environ.get("ROUNDS", 100))):
        check(random.Random(seed), seed)


def check(rng, seed):
    parts, expected = stored_parts(rng)
    engine = Replay(parts, rng)
    read = log.ContainerLog(engine, Container("", "", True), rng.choice([3000, 1 << 20]), pytest.fail)
    since = rng.choice([START, *expected])
    onwards = paged(lambda mark: read.forwards(mark, since * lines.NANOSECONDS), None, rng)[0]
    assert sorted(time for time in onwards if time >= since) == [t for t in expected if t >= since], seed
    assert paged(lambda mark: read.backwards(mark, None), None, rng)[0] == expected[::-1], seed
    followed, mark = [], None
    for count in sorted({*rng.choices(range(1, len(parts) + 1), k=4), len(parts)}):
        engine.parts = parts[:count]
        more, mark = paged(lambda mark: read.forwards(mark, None), mark, rng)
        followed += more
    assert (sorted(followed), engine.work.gap) == (expected, False), seed
