"""Chapter 1: a first server."""

from notes_diag.course.comparing import compare
from notes_diag.course.exam import Chapter, Connection, require
from notes_diag.course.model import LogModel
from notes_diag.course.samples import Samples, tail

chapter = Chapter(1)


@chapter.check
def answers_handshake(server: Connection) -> None:
    hello = server.hello
    require("capabilities" in hello.result, "handshake", got=hello.error or hello.result)


@chapter.check
def tail_offered(server: Connection) -> None:
    server.described("log_tail")
    server.parameter("log_tail", "lines", "integer", required=False)


@chapter.check
def tail_returns_last_lines(server: Connection) -> None:
    server.confirm_lab()
    before = server.lab.lines[-3:]
    server.call("log_tail", lines=3).has_lines(before)
    server.lab.add_requests(1)
    if server.call("log_tail", lines=3).texts == before:
        return  # it would not see other logs either, and the next check says why
    samples = Samples("tail")
    short, untidy = samples.log(5), samples.untidy_log(6)
    cases = [tail(short, lines) for lines in (1, 2, 4, 5, 6)]
    cases += [tail(short[:1], 2), tail([], 1), tail(samples.log(60)), tail(samples.log(230), 200)]
    cases += [tail(untidy, lines) for lines in (*samples.sample(range(2, len(untidy)), 2), len(untidy))]
    cases += [tail([*short, samples.line("lock", ending)], 2) for ending in ("", "\r\n")]
    compare(server, LogModel(numbers=True), cases)
    server.names_its_encodings()


@chapter.check
def tail_sees_new_lines(server: Connection) -> None:
    for _ in range(2):
        added = server.lab.add_requests(2)
        server.call("log_tail", lines=2).has_lines(added)


@chapter.check
def stdout_is_clean(server: Connection) -> None:
    # An unflushed print reaches stdout only when the process exits.
    server.wire.close(grace=server.wire.timeout / 2)
    require(not server.wire.stray, "stray", got=server.wire.stray[:3])


@chapter.check
def exits_cleanly(server: Connection) -> None:
    process = server.wire.process
    require(not process.had_to_be_killed, "stays_alive")
    require(not process.left_children, "left_children")
    require(process.exit_code == 0, "exit_code", code=process.exit_code)
