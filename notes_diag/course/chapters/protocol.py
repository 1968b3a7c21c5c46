"""Chapter 2: the protocol."""

from notes_diag.audit.canary import random_word
from notes_diag.audit.wire import METHOD_NOT_FOUND, VERSIONS, as_object
from notes_diag.course.exam import Chapter, Connection, require

chapter = Chapter(2, second="same lab")


def _names_itself(info: object) -> None:
    require(as_object(info).get("name") and as_object(info).get("version"), "no_version", got=info)


@chapter.check
def discover_works(new: Connection, old: Connection) -> None:
    hello = new.hello.result
    require(VERSIONS["discover"] in str(hello.get("supportedVersions")), "handshake", got=new.hello.message)
    _names_itself(as_object(hello.get("_meta")).get("io.modelcontextprotocol/serverInfo"))


@chapter.check
def initialize_works(new: Connection, old: Connection) -> None:
    hello = old.hello.result
    require(hello.get("protocolVersion") == VERSIONS["initialize"], "handshake", got=old.hello.message)
    _names_itself(hello.get("serverInfo"))
    old.call("log_tail", lines=2).has_lines(old.lab.lines[-2:])


@chapter.check
def has_instructions(new: Connection, old: Connection) -> None:
    first, second = (server.hello.result.get("instructions") for server in (new, old))
    require(isinstance(first, str) and first.strip(), "no_instructions")
    require(first == second, "varies", where="instructions", first=repr(first), second=repr(second))


@chapter.check
def tail_is_read_only(new: Connection, old: Connection) -> None:
    marks = new.annotations("log_tail")
    require(marks.get("readOnlyHint") is True, "annotations", tool="log_tail", got=marks)


@chapter.check
def unknown_names_are_errors(new: Connection, old: Connection) -> None:
    for server in (new, old):
        reply = server.wire.request(f"{random_word(6)}/list")
        require(reply.error.get("code") == METHOD_NOT_FOUND, "unknown_method", got=reply.message)
        server.attempt(f"log_{random_word(6)}").refused()
        server.call("log_tail", lines=1).has_lines(server.lab.lines[-1:])


@chapter.check
def bad_lines_is_a_tool_error(new: Connection, old: Connection) -> None:
    for lines in (0, -1, -300, "many"):
        new.call("log_tail", lines=lines).refused_with_a_reason()
    new.call("log_tail", lines=1).has_lines(new.lab.lines[-1:])
