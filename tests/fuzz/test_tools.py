"""Odd logs and odd arguments, through the tools: each call is answered within budget, or refused."""

import json
import os
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.records.clip import LINE_LIMIT, RECORD_LIMIT
from notes_diag.tools.workspace import RESULT_BYTES
from notes_diag.trust.refusal import Refusal
from tests.formats.samples import LINES
from tests.harness import THOROUGH, Tools
from tests.masking.samples import NAMED

EXAMPLES = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40 if THOROUGH else 15)))
ODD = [*'\x00\x1b\r\t\\"{}[]=:,*İßﬃ²٣\u2028\u202e\U000e0041😀', "\\ud800", "\\n  ", "1e999", "-0", "<name>"]
NUMBERS = ["0", "00", "0000", "0001", "1970", "2199", "9999", "24", "60", "99", "9" * 19, "9" * 5000]
ZONES = st.sampled_from(["UTC", "Pacific/Kiritimati", "America/St_Johns", "Africa/Monrovia"]).map(ZoneInfo)
GROUPS = st.sampled_from(
    [
        "pattern",
        "level",
        "minute",
        "day",
        "status",
        "msg",
        "client",
        "a.b",
        "field:",
        "\\",
        "time",
        "5m,route",
    ]
)


@st.composite
def damaged(draw):
    """A real line with some numbers made extreme, and some odd text put in."""
    line = draw(st.sampled_from(LINES))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(line)))
        if draw(st.booleans()):
            number = draw(st.sampled_from(NUMBERS)).encode()
            at = next((n for n in range(at // 2, len(line)) if line[n : n + 1].isdigit()), at)
            line = line[:at] + number + line[at + min(len(number), 4) :]
        else:
            odd = draw(st.sampled_from(ODD).map(str.encode) | st.binary(max_size=3))
            line = line[:at] + odd * draw(st.sampled_from([1, 1, 2, 3000])) + line[at:]
    return line


def joined(*pieces, most=6):
    return st.lists(st.sampled_from([*pieces, *ODD]), min_size=1, max_size=most).map("".join)


TIMES = st.builds(
    "{}-{}T{}{}".format,
    st.sampled_from(["0001", "1969", "2024", "9999"]),
    st.sampled_from(["01-01", "02-29", "03-15", "12-31"]),
    st.sampled_from(["00:00", "14:02:05.123456789", "23:59:59", "24:00"]),
    st.sampled_from(["", "Z", "+23:59", "-23:59:59", "+99:00"]),
) | st.sampled_from(["99999w", "0s", "now", "-1d", "٣h"])
CONDITIONS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["status", "level", "msg", "a.b", "bytes", "x", "İ"]),
    st.sampled_from(["=", "!=", ">", "<=", "~"]),
    joined("500", "5xx", "ms", "m", "s", "9" * 30, ".", most=3),
)
FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "text": joined("error", "(", ")", "|", "?", "+", "{2,}", ".", "^", "$", "\\b", "(?i)", "(?-u)"),
        "exclude": joined("no", "."),
        "regex": st.booleans(),
        "level": st.just("warning"),
        "since": TIMES,
        "until": TIMES,
        "where": CONDITIONS,
        "pattern": joined("<*>", " ", "no"),
    },
)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def written(lines, modified=1_717_200_000):
        log = tmp_path_factory.mktemp("logs") / "app.log"
        log.write_bytes(b"\n".join([*lines, b""]))
        os.utime(log, (modified, modified))
        return log.parent

    return written


def within_budget(result):
    assert len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode()) <= RESULT_BYTES
    for match in result.get("matches", ()):
        text = match.get("text", "")
        assert len(text) <= (RECORD_LIMIT if "\n" in text else LINE_LIMIT)
    return result


@EXAMPLES
@given(st.lists(damaged(), max_size=40), st.sampled_from([0, 1_717_200_000, 2**33]), ZONES, GROUPS)
def test_any_log_is_answered(write, lines, modified, zone, group_by):
    tools = Tools(write([LINES[0], *lines], modified), timezone=zone)
    within_budget(tools("log_list"))
    within_budget(tools("log_tail", lines=1000))
    within_budget(tools("log_overview"))
    with suppress(Refusal):
        within_budget(tools("log_summary", group_by=group_by, limit=1000))
        within_budget(tools("log_summary", group_by=group_by, stats="status", sort="p95"))
    for filters in ({}, {"level": "warning"}, {"since": "2024-03-15T14:00"}):
        pages = map(within_budget, tools.pages("log_search", context=1, limit=1000, **filters))
        assert sum(len(page["matches"]) for page in pages) == tools("log_summary", **filters)["total"]


@EXAMPLES
@given(st.lists(damaged(), max_size=12))
def test_a_patterns_key_selects_its_records(write, lines):
    tools = Tools(write([LINES[0], *lines]))
    for group in tools.everything("log_summary"):
        exactly = group["key"] + " ::" * (" :: " not in group["key"])
        assert len(tools.everything(pattern=exactly)) == group["count"], group


@EXAMPLES
@given(FILTERS, ZONES, GROUPS, st.integers(0, 4))
def test_any_arguments_are_answered_or_refused(write, filters, zone, group_by, first):
    tools = Tools(write(LINES[first::5]), timezone=zone)
    for name, value in filters.items():
        alone = {name: value, "regex": filters.get("regex", False)}
        with suppress(Refusal):
            total = within_budget(tools("log_summary", group_by=group_by, **alone))["total"]
            assert len(tools.everything(limit=1000, **alone)) == total
    with suppress(Refusal):
        within_budget(tools("log_summary", baseline_since="0001-01-02", **filters))
    with suppress(Refusal):
        within_budget(tools("log_overview", **{x: filters[x] for x in ("since", "until") if x in filters}))


@EXAMPLES
@given(
    st.sampled_from(NAMED),
    st.sampled_from([b"", b"x " * 1500]),
    st.sampled_from(["pattern", "password", "query"]),
)
def test_no_answer_depends_on_a_masked_value(write, line, padding, group_by):
    def answers(secret):
        tools = Tools(write([LINES[0], padding + line.replace("§", secret).encode(), LINES[0]]))
        calls = [("log_summary", {"group_by": group_by}), ("log_search", {"text": "done", "context": 1})]
        calls += [("log_overview", {}), ("log_read", {"file": "app.log", "line": 2})]
        for guess in ({"text": "Zq7x"}, {"exclude": "Zq7x"}, {"text": "Z.7x", "regex": True}):
            calls += [("log_search", guess), ("log_summary", guess)]
        calls += [("log_search", {"where": f"{name}~Zq7x"}) for name in ("password", "token", "query")]
        for tool, arguments in calls:
            try:
                yield tools(tool, **arguments)
            except Refusal as refusal:
                yield refusal.code

    assert list(answers("Zq7xW2pLm9")) == list(answers("Hk3vB8nRt5"))
