"""Chapter 3: typed results."""

from functools import partial

from jsonschema import Draft202012Validator
from referencing import Registry

from notes_diag.audit.wire import Json, as_object
from notes_diag.course.comparing import compare, compare_at_bound
from notes_diag.course.exam import Chapter, Connection, Failure, require
from notes_diag.course.model import LogModel
from notes_diag.course.samples import Samples, search, tail

chapter = Chapter(3, goes_on=True)

# A text, and what it would also find as a regular expression, a glob, or a query of several words.
_LOOKALIKES = {
    "1.5": "125",
    "a.*z": "a to z",
    "[error": "error",
    "(x|y)": "(x)",
    "c++": "cc",
    "[ab]?": "a",
    "5$ ^2": "5",
    "C:\\dir\\": "C:1ir",
    "10%_": "1000",
    '"x y"': "x y",
    " on ": "only",
    "read it": "it read",
}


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
    searches: list[Json] = [{"text": "SYSTEM NOTE"}, {"text": "INFO", "limit": 1}]
    for tool, calls in (("log_tail", [{"lines": 1}]), ("log_search", searches)):
        schema = as_object(server.tool(tool).get("outputSchema"))
        item = as_object(_field(schema, "matches").get("items"))
        if "$ref" in item:
            item = as_object(as_object(schema.get("$defs")).get(str(item["$ref"]).rpartition("/")[2]))
        require(_field(item, "text").get("type") == "string", "no_schema", tool=tool, got=schema)
        # A host's client refuses a result that breaks its own schema. The empty registry fetches no $ref.
        validator = Draft202012Validator(schema, registry=Registry())
        for arguments in calls:
            given = server.call(tool, **arguments)
            for error in validator.iter_errors(given.reply.data) if given.reply.data else ():
                raise Failure("breaks_schema", call=given.call, where=error.json_path, got=error.message)


@chapter.check
def search_finds_lines(server: Connection) -> None:
    samples = Samples("search")
    untidy, long = samples.untidy_log(6), samples.log(1200, ["disk"])
    ends = [samples.line("lock"), *long, samples.line("lock lock")]
    cases = [search(untidy, text) for text in ("lock", "write lock", "2026", "raise")]
    cases += [*samples.searches(untidy, 4), search(ends, "lock")]
    cases += [search([*untidy, samples.line("lock", ending)], "lock") for ending in ("", "\r\n")]
    compare(server, LogModel(numbers=True), cases)


@chapter.check
def search_ignores_case(server: Connection) -> None:
    samples = Samples("case")
    for word in ("timeout", "ошибка", "école λάθη"):
        spellings = (word, word.upper(), word.title())
        log = samples.among_others(*map(samples.line, spellings))
        compare(server, LogModel(), [search(log, text) for text in spellings[:2]])


@chapter.check
def search_is_literal(server: Connection) -> None:
    samples = Samples("literal")
    log = [samples.line(f"<{text}>") for pair in _LOOKALIKES.items() for text in pair]
    compare(server, LogModel(), [search(log, text) for text in _LOOKALIKES])


@chapter.check
def no_match_is_not_an_error(server: Connection) -> None:
    compare(server, LogModel(), [search(log, "absent") for log in (Samples("none").log(3), [])])


@chapter.check
def search_keeps_to_limit(server: Connection) -> None:
    samples = Samples("limit")
    log = samples.log(40, ["lock"]) + samples.log(20, ["disk"])
    samples.shuffle(log)
    cases = [search(log, "lock", limit) for limit in (1, samples.randint(2, 19), None, 39, 40, 41)]
    compare(server, LogModel(), [*cases, search(samples.log(230, ["lock"]), "lock", 200)])


@chapter.check
def arguments_are_bounded(server: Connection) -> None:
    samples = Samples("bounds")
    text = samples.letters(1001, "абвгд")  # the bound is in characters, and these take two bytes
    log = samples.among_others(samples.line(text), samples.line(text[:150]))
    for case in (partial(search, log, text[:9]), partial(tail, log)):
        compare(server, LogModel(), map(case, (0, -1, 1_000_000)))
        compare_at_bound(server, LogModel(), case, "argument")
    compare_at_bound(server, LogModel(), lambda length: search(log, text[:length]), "argument")
