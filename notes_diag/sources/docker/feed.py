"""The lines of some containers, in the order of their times. A place has a mark for each container."""

import heapq
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice, repeat

from notes_diag.query.work import Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.docker.engine import Container, find_engine
from notes_diag.sources.docker.lines import Line
from notes_diag.sources.docker.log import SLACK, ContainerLog, Lines, Mark
from notes_diag.sources.remote.entry import Entry, showable
from notes_diag.sources.remote.feed import Entries, any_glob, wanted_glob
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.line_feed import MOST_PROCESSES, LineFeed, Scope
from notes_diag.trust.closed import closed_among

HELD_BYTES = 32 << 20  # of lines, for all containers together

Marks = Mapping[str, Mark]  # by a container's id, since a new container can take an old one's name


class DockerFeed(LineFeed):
    format = "docker"
    joins = True

    def __init__(self, policy: DockerPolicy, selector: str, judge: Judge, work: Work) -> None:
        super().__init__(judge, work)
        self._engine, offered = find_engine(policy, work)
        wanted = [wanted_glob(selector)]
        self._containers = {f"docker:{each.name}": each for each in offered if any_glob([each.name], wanted)}
        for name in closed_among(self._containers, near=(f"docker:{each.name}" for each in offered)):
            del self._containers[name]
        if not self._containers:
            raise NoSuchLog
        self.names = sorted(self._containers)

    def lines(self, scope: Scope, newest: bool, after: Marks | None) -> Entries:
        self._engine.work = self.work
        present = {each.id for each in self._containers.values()}
        marks = {id: mark for id, mark in (after or {}).items() if id in present}
        if len(marks) < len(after or ()):  # a container was removed, perhaps with lines that were not read
            self.work.gap = True
            yield Entry("", marks, b"", None)  # moves the place on, so that it is said only once
        containers = [self._containers[name] for name in scope.names]
        with ExitStack() as stack:
            logs = [
                stack.enter_context(closing(self._log(each, scope, newest, marks))) for each in containers
            ]
            with ThreadPoolExecutor(MOST_PROCESSES) as pool:  # each is a wait for a process to start
                firsts = list(pool.map(lambda log: list(islice(log, 1)), logs))
            if newest and after is None:
                self.last_line = {
                    each.id: first[0][1] for each, first in zip(containers, firsts, strict=True) if first
                }
            labelled = [
                zip(chain(*pair), repeat(each)) for *pair, each in zip(firsts, logs, containers, strict=True)
            ]
            for (line, mark), container in heapq.merge(
                *labelled, key=lambda each: each[0][0].key, reverse=newest
            ):
                marks = {**marks, container.id: mark}
                yield _entry(line, container, marks)

    def _log(self, container: Container, scope: Scope, newest: bool, marks: Marks) -> Lines:
        lose = partial(self.lose, [f"docker:{container.name}"])
        log = ContainerLog(self._engine, container, HELD_BYTES // len(scope.names), lose)
        since, until = (bound and bound * 1000 for bound in (scope.since, scope.until))
        until = until and until + SLACK  # a line has the time at which it began
        mark = marks.get(container.id)
        if newest:
            lines = log.backwards(mark, until)
        else:
            read = log.forwards if len(scope.names) <= MOST_PROCESSES else log.forwards_in_turns
            lines = read(mark, since)
        with closing(lines):
            for line, reached in lines:
                if (since and line.key.time < since) if newest else (until and reached.earliest > until):
                    return
                yield line, reached


def _entry(line: Line, container: Container, marks: Marks) -> Entry:
    stream = line.key.stream
    return Entry(
        f"docker:{container.name}",
        marks,
        line.text,
        showable(line.began // 1000),
        writer=stream,
        envelope={"stream": stream, "container": container.name},
    )
