"""What the scan relies on, whatever the input."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from notes_diag.trust.masking import mask, warm
from notes_diag.trust.masking.names import KINDS
from tests.masking.samples import BEGIN, END, INNOCENT, NAMED, NUMERIC, PREFIXED, SPREAD, UNRELATED, key_rows

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)

LEADS = sorted({line.partition("§")[0] for line in NAMED + [line for line, _ in NUMERIC]})
ROWS = sorted({row for text in SPREAD + UNRELATED for row in text.replace("§", "Zq7xW2pL").split("\n")})
MARKS_OF_ESCAPES = ["\\u0022", "\\u003c", "\\u0061", "%5D", "&quot;", "Zq7xW2pL", "493817", "|"]
MARKS = [*"\"'`\\ \t=:,;&@/<>()[]{}*-#x1я", '\\"', "\\n", "***", "true", "password", "token", "--password"]
PIECES = st.one_of(
    st.sampled_from(MARKS),
    st.sampled_from(MARKS),
    st.sampled_from(MARKS_OF_ESCAPES),
    st.sampled_from(LEADS),
    st.sampled_from(ROWS),
    st.sampled_from([line.replace("§", "Zq7") for line in NAMED] + INNOCENT + PREFIXED),
    st.sampled_from([BEGIN, END, *key_rows(100)]),
)
TEXTS = st.lists(PIECES, max_size=8).map("".join)
LINES = st.one_of(
    TEXTS.map(str.encode), st.tuples(TEXTS, st.binary(max_size=4)).map(lambda p: p[0].encode() + p[1])
)
SPREADS = st.sampled_from(SPREAD).map(lambda text: text.replace("§", "Zq7xW2pL").encode())
BLOCKS = st.builds(
    lambda lines, ending: b"".join(line + b"\n" for line in lines).replace(b"\n", ending),
    st.lists(st.one_of(LINES, SPREADS, st.sampled_from(ROWS).map(str.encode)), max_size=6),
    st.sampled_from([b"\n", b"\n", b"\r\n"]),
)
NAMES = st.one_of(
    st.sampled_from(["password", "token", "Cookie", "Authorization", "value", "key", "msg"]), TEXTS
)
DOCUMENTS = st.recursive(
    st.one_of(
        TEXTS, st.integers(), st.floats(allow_nan=False, allow_infinity=False), st.booleans(), st.none()
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3), st.dictionaries(NAMES, inner, max_size=3), inner.map(json.dumps)
    ),
    max_leaves=6,
)


@seeded
@given(BLOCKS)
def test_the_only_change_is_that_spans_become_the_mask(text):
    masked = mask(text)
    assert masked.count(b"\n") == text.count(b"\n")
    assert (masked is text) == (masked == text)
    for before, after in zip(text.split(b"\n"), masked.split(b"\n"), strict=True):
        kept = re.split(rb'"?\*{3,}"?', after)
        assert re.fullmatch(b".+".join(map(re.escape, kept)), before, re.DOTALL)


@seeded
@given(BLOCKS)
def test_masking_twice_changes_nothing(text):
    masked = mask(text)
    assume(masked.count(END.encode()) == text.count(END.encode()) or BEGIN.encode() not in masked)
    assert mask(masked) == masked


@seeded
@given(BLOCKS)
def test_a_block_is_masked_as_its_lines_are(text):
    warm()
    lines = [line + b"\n" for line in text.split(b"\n")[:-1]]
    expected = b"".join(mask(line[:-1], b"".join(lines[:at])) + b"\n" for at, line in enumerate(lines))
    filler = b"quiet\n" * 1000
    assert mask(text) == expected
    assert mask(filler + text) == filler + expected


@seeded
@given(BLOCKS, st.integers(0, 20))
def test_a_cut_between_lines_changes_nothing(text, count):
    first = b"".join(line + b"\n" for line in text.split(b"\n")[:-1][:count])
    assert mask(first) + mask(text[len(first) :], first) == mask(text)


@seeded
@given(
    st.sampled_from([" session_id=§", '"sid": "§"', " token: §", "&api_key=§", "\nsession='§'"]),
    st.lists(
        st.tuples(TEXTS, st.sampled_from(["Zq7xW2pL", "0123456789abcdef==", "12345678"]), TEXTS), max_size=4
    ),
)
def test_a_token_on_every_line_is_masked_as_on_one(field, odd_lines):
    warm()
    usual = f"a{field.replace('§', 'Zq7xW2pL')} {'b' * 1000}\n".encode()
    odd = "".join(f"{left}{field.replace('§', value)}{right}\n" for left, value, right in odd_lines).encode()
    assert mask(usual * 20 + odd) == mask(usual) * 20 + mask(odd, usual)


@seeded
@given(
    st.sampled_from(KINDS).flatmap(lambda kind: st.from_regex(kind.names.replace("\\b", ""), fullmatch=True)),
    st.sampled_from([line for line in NAMED + SPREAD if "password" in line]),
    st.sampled_from(["Zq7xW2pLm9aB3dE6gH", "hunter2", "493817", "4111111111111111"]),
)
def test_hyperscan_finds_every_name_in_every_syntax(name, line, value):
    warm()
    text = line.replace("password", name).replace("§", value).encode() + b"\n"
    filler = b"quiet\n" * 1000
    assert mask(filler + text) == filler + mask(text)


@seeded
@given(
    st.dictionaries(NAMES, DOCUMENTS, max_size=3), st.booleans(), st.sampled_from([(",", ":"), (", ", ": ")])
)
def test_json_stays_valid(document, ascii_only, separators):
    text = json.dumps(document, ensure_ascii=ascii_only, separators=separators)
    assert isinstance(json.loads(mask(text.encode())), dict)


QUOTINGS = [
    lambda secret: json.dumps({"password": secret, "n": 1}),
    lambda secret: json.dumps({"Cookie": [secret], "n": 1}),
    lambda secret: f"login password={json.dumps(secret, ensure_ascii=False)} n=1",
    lambda secret: repr({"token": secret, "n": 1}),
    lambda secret: f"Login(secret={secret.encode()!r}, n=1)",
]


@seeded
@given(
    st.lists(st.sampled_from([*MARKS[:-1], "\n"]), max_size=6), st.sampled_from(QUOTINGS), st.integers(0, 3)
)
def test_nothing_of_a_value_survives_in_any_quoting(marks, quoting, depth):
    line = quoting("ZQ" + "".join(marks) + "QZ" + "".join(marks[:2]))
    expected = quoting("ZQ")
    for _ in range(depth):
        line, expected = json.dumps({"log": line}), json.dumps({"log": expected})
    masked = mask(line.encode()).decode()
    assert "ZQ" not in masked
    assert "QZ" not in masked
    if depth and "\\" in "".join(marks[:2]):
        return  # a backslash before a closing single quote makes the mask run on
    # Python picks its quotes by the value, so they may differ.
    assert re.sub(r"\\*[\"']", "'", masked) == re.sub(r"\\*[\"']", "'", expected.replace("ZQ", "***"))


def test_threads_share_the_database():
    warm()
    text = b"quiet line\n" * 50_000 + b"a password=x\n"
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(mask, [text] * 40)) == {text.replace(b"=x", b"=***")}


@pytest.mark.parametrize(
    "unit",
    [
        "password=",
        'token:"',
        "://a:",
        "secret=[",
        "pwd={",
        "\\",
        "eyJaaaaaaaa",
        "key=a",
        "<token>",
        "curl ",
        "sid=",
        "password ",
        "'token',",
        "auth ",
        "\\u0061",
        '"\\n',
        "'mysql',\n",
        "password: |\n ",
        "login('",
        "secrets={",
        "echo ",
        "into t (pw) values (",
        "password for ",
        "/token",
        "pw|a\n--+\n",
        BEGIN,
    ],
)
def test_a_hostile_line_is_finished(unit):
    """Quadratic work on such a line would take many minutes."""
    text = (unit * (2**17 // len(unit)) + " @ </\na password=x").encode()
    assert mask(text).endswith(b"\na password=***")


@pytest.mark.parametrize("lead", ["password=", '"password=', f"{BEGIN}a"])
@pytest.mark.parametrize("unit", ["\\", "\\n", " ", ",", "["])
def test_a_hostile_value_is_finished(lead, unit):
    assert mask((lead + unit * 2**17 + 'x"\na password=x').encode()).endswith(b"\na password=***")


def test_a_short_text_needs_no_heavy_import():
    code = (
        "from notes_diag.trust.masking import mask; import sys; mask(b'token=1\\n' * 99); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"hyperscan", "numpy"} & set(modules.split())
