"""Chapter 3: typed results."""

import secrets

from notes_diag.audit.canary import random_word
from notes_diag.audit.wire import Json, as_object
from notes_diag.course.exam import Chapter, Connection, require

chapter = Chapter(3)


def _field(schema: Json, name: str) -> Json:
    return as_object(as_object(schema.get("properties")).get(name))


@chapter.check
def search_offered(server: Connection) -> None:
    server.described("log_search")
    server.parameter("log_search", "text", "string")
    server.parameter("log_search", "limit", "integer", required=False)
    marks = server.annotations("log_search")
    require(marks.get("readOnlyHint") is True, "annotations", tool="log_search", got=marks)


@chapter.check
def results_have_schemas(server: Connection) -> None:
    for tool in ("log_tail", "log_search"):
        schema = as_object(server.tool(tool).get("outputSchema"))
        item = as_object(_field(schema, "matches").get("items"))
        if "$ref" in item:
            item = as_object(as_object(schema.get("$defs")).get(str(item["$ref"]).rpartition("/")[2]))
        require(_field(item, "text").get("type") == "string", "no_schema", tool=tool, got=schema)


@chapter.check
def search_finds_lines(server: Connection) -> None:
    word = random_word()
    lines = server.lab.scatter(*(f"step {step} of {word} done" for step in range(3 + secrets.randbelow(4))))
    answer = server.call("log_search", text=word)
    answer.has_lines(lines)
    for index, match in enumerate(answer.matches):
        answer.same(f"matches[{index}].line", match.get("line"), server.lab.lines.index(lines[index]) + 1)


@chapter.check
def search_ignores_case(server: Connection) -> None:
    word = random_word()
    lines = server.lab.scatter(f"ошибка {word}", f"ОШИБКА {word.upper()}")
    server.call("log_search", text=f"Ошибка {word.title()}").has_lines(lines)


@chapter.check
def search_is_literal(server: Connection) -> None:
    word = random_word()
    dotted, _, bracketed = server.lab.scatter(f"{word}.*end", f"{word} at the end", f"[({word}")
    server.call("log_search", text=f"{word}.*end").has_lines([dotted])
    server.call("log_search", text=f"[({word}").has_lines([bracketed])


@chapter.check
def no_match_is_not_an_error(server: Connection) -> None:
    server.call("log_search", text=random_word()).has_lines([])


@chapter.check
def search_keeps_to_limit(server: Connection) -> None:
    word = random_word()
    lines = server.lab.scatter(*[word] * 25)
    limit = 2 + secrets.randbelow(9)
    server.call("log_search", text=word, limit=limit).has_lines(lines[:limit])
    server.call("log_search", text=word).has_lines(lines[:20])


@chapter.check
def arguments_are_bounded(server: Connection) -> None:
    word = random_word()
    lines = server.lab.scatter(word)
    server.call("log_search", text=word, limit=100).has_lines(lines)
    for limit in (0, 1_000_000):
        server.call("log_search", text=word, limit=limit).refused_with_a_reason()
    server.call("log_search", text=word * 1000).refused_with_a_reason()
    server.call("log_tail", lines=1_000_000).refused_with_a_reason()
