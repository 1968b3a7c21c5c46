"""Chapter 5: budgets."""

import time
from dataclasses import replace
from functools import partial

from notes_diag.course.clock import AHEAD, STEP
from notes_diag.course.comparing import compare, compare_at_bound
from notes_diag.course.exam import Chapter, Connection
from notes_diag.course.model import LESSON, LOWEST, NOTE, SEARCH, SEARCH_SECONDS, Bounds, LogModel, judge_note
from notes_diag.course.samples import Samples, both, search, tail

chapter = Chapter(5, goes_on=True)

_LINES = LogModel(numbers=True)
_BUDGETS = replace(_LINES, budgets=True)
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшэюя"
_WORD = "Deadlock-42"


def _note_is_whole(server: Connection, text: str, least: Bounds = LOWEST) -> bool:
    name = f"length-{len(text)}.md"
    server.lab.write(f"app/notes/{name}", text)
    given = server.call(NOTE, name=name)
    judge_note(given, server.lab.notes, name, least)
    return given.data["complete"] is True


def _search_keeps_time(server: Connection, text: str, step: float) -> None:
    """`step` seconds pass at each reading of the clock, however often the server chooses to read it."""
    samples = Samples("time")
    log = [samples.line(_WORD), *samples.log(5) * 2401, samples.line(_WORD)]
    with server.lab.log_of(log), server.lab.turned(STEP, step) as dial:
        began, ahead = time.monotonic(), dial[AHEAD]
        given = server.call(SEARCH, text=text)
        passed, waited = dial[AHEAD] - ahead, time.monotonic() - began
    slack = 50 * step  # for the readings before and after the search itself
    stopped = given.data.get("stop_reason") or given.data.get("scanned_lines") != len(log)
    in_time = passed <= SEARCH_SECONDS + slack and (stopped or step < SEARCH_SECONDS)
    given.require(in_time, "too_slow", most=SEARCH_SECONDS)
    if stopped:
        given.require(passed + waited >= SEARCH_SECONDS, "too_hasty", most=SEARCH_SECONDS)
        given.has(complete=False, stop_reason="time_budget")
        if given.matches or step < SEARCH_SECONDS:  # what was found in time is kept
            given.has_lines([log[0].rstrip()])


@chapter.check
def full_scan_says_so(server: Connection) -> None:
    samples = Samples("scan")
    log = samples.untidy_log(6)
    cases = [search(log, "absent"), search([], "lock"), *samples.searches(log, 3)]
    compare(server, _BUDGETS, [*cases, search([samples.line(_WORD), *samples.log(1200)], _WORD)])


@chapter.check
def limit_stop_says_so(server: Connection) -> None:
    samples = Samples("stop")
    log = [line for _ in range(4) for line in (*samples.log(samples.randint(1, 3)), samples.line(_WORD))]
    # As many matches as the limit leave nothing out, whether or not more lines follow.
    for ending in ([], samples.log(2)):
        compare(server, _BUDGETS, [search(log + ending, _WORD, limit) for limit in (1, 3, 4, 5)])
    if "cursor" not in server.parameters(SEARCH):  # one that can go on later may stop when it likes
        for text, step in (("absent", 60), (_WORD, 60), (_WORD, 1 / 128)):
            _search_keeps_time(server, text, step)


@chapter.check
def results_fit_the_budget(server: Connection) -> None:
    samples = Samples("budget")
    few = [samples.line_of(900, _WORD) for _ in range(13)]
    logs = [
        few,
        [samples.line_of(500, _WORD, alphabet=_RUSSIAN) for _ in range(60)],
        [samples.line_of(500, _WORD, alphabet='"\\') for _ in range(60)],  # JSON doubles these
        [samples.line_of(95, _WORD) for _ in range(200)],  # the other fields cost a third as much again
        # After one that does not fit, a short one would.
        [samples.line_of(length, _WORD) for length in (60, 1400, 60) * 20],
        [samples.line_of(9000, _WORD) for _ in range(14)],
    ]
    cases = [case for log in logs for case in both(log, _WORD, 200)]
    # Only what is returned counts against the budget.
    cases += [*both(logs[1] + few, _WORD, 3), *both([*logs[1], samples.line("last")], "last", 1), tail([], 5)]
    compare(server, _BUDGETS, cases)

    text = "".join(samples.line(samples.letters(50, _RUSSIAN)) for _ in range(400))
    for length in (0, LOWEST.note, LESSON.note + 1, len(text)):
        _note_is_whole(server, text[:length])
    for length, alphabet in ((30_000, _RUSSIAN), (3000, "№—…")):  # of two bytes, and of three
        _note_is_whole(server, samples.letters(length, alphabet))
    reaches_the_bound = _note_is_whole(server, text[: LESSON.note - 1])
    _note_is_whole(server, text[: LESSON.note], LESSON if reaches_the_bound else LOWEST)


@chapter.check
def huge_line_is_clipped(server: Connection) -> None:
    samples = Samples("clip")

    def log(length: int) -> list[str]:
        return [samples.line(_WORD), samples.line_of(length, _WORD, 0, _RUSSIAN), samples.line(_WORD)]

    compare(server, _LINES, both(log(100_000), _WORD))
    compare_at_bound(server, _LINES, lambda length: search(log(length), _WORD), "line")
    compare_at_bound(server, _LINES, lambda length: tail(log(length), 3), "line")


@chapter.check
def clip_keeps_the_match(server: Connection) -> None:
    samples = Samples("window")
    line = partial(samples.line_of, 9000, _WORD)
    cases = [search([line(at)], _WORD) for at in (0, 300, 1997, samples.randint(2000, 8000), 9000)]
    # A position in the line's bytes, or in its casefold(), is not one in the line.
    cases += [search([line(5000, alphabet)], _WORD.swapcase()) for alphabet in (_RUSSIAN, "aß")]
    cases.append(search([samples.line_of(1400, _WORD, 1300)], _WORD))
    text = samples.letters(600)
    cases += [search([samples.line_of(100_000, part, 90_000)], part) for part in (text[:200], text)]
    compare(server, _LINES, cases)


@chapter.check
def lines_cannot_be_forged(server: Connection) -> None:
    samples = Samples("forged")
    forged = [samples.line(f"agent=x{end}{samples.line(_WORD, '')}") for end in "\r\x0c\u2028\x0b\x85\u2029"]
    forged.append("\r" + samples.line(_WORD))
    windows = [samples.line(f"{_WORD} ", "\r\n"), samples.line(_WORD, "\r\n")]
    for log in (samples.among_others(*forged), windows, ["\ufeff" + windows[0]]):
        compare(server, _LINES, both(log, _WORD))


@chapter.check
def bad_bytes_do_no_harm(server: Connection) -> None:
    samples = Samples("bytes")
    messages = ("до \udcff\udcfe после", "ещё после", "после обрыва \udcd0", "после \x07 и\u200b ещё")
    compare(server, _LINES, both(samples.among_others(*map(samples.line, messages)), "после"))
