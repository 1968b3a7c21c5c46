"""Private keys, the one credential that spans lines."""

import json

import pytest

from notes_diag.trust.masking import KEY_REACH, mask
from tests.masking.samples import BEGIN, END, key_rows

FRAMES = [
    "§",
    "    §",
    "2026-01-02 03:04:05 INFO app[7]: §",
    r'{"log":"§\n","stream":"stdout"}',
    'msg="§" n=1',
    "> §",
]


def framed(frame, rows):
    return "".join(frame.replace("§", row) + "\n" for row in rows).encode()


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("size", "width"), [(1190, 64), (1155, 64), (1153, 64), (399, 70), (48, 64), (600, 76)]
)
def test_every_row_goes_whatever_header_it_has(frame, size, width):
    rows = key_rows(size, width)
    text = framed(frame, [BEGIN, *rows, END, rows[0]])
    expected = framed(frame, [BEGIN, *["***"] * len(rows), END, rows[0]])
    assert mask(text) == expected
    lines = text.splitlines(keepends=True)
    alone = [mask(line, b"".join(lines[:at]).replace(b"\n", b"\r\n")) for at, line in enumerate(lines)]
    assert b"".join(alone) == expected


@pytest.mark.parametrize("gap", [r"\n", r"\\n", r"\r\n", " ", "#012"])
def test_a_key_on_one_line(gap):
    line = gap.join([BEGIN, *key_rows(), END])
    assert (
        mask(f'{{"pem":"{line}","n":1}}'.encode()).decode() == f'{{"pem":"{BEGIN}{gap}***{gap}{END}","n":1}}'
    )


def test_a_key_as_a_list_of_rows():
    rows = key_rows(1155)
    assert json.loads(mask(json.dumps([BEGIN, *rows, END]).encode())) == [BEGIN, *["***"] * len(rows), END]


def test_a_named_value_that_runs_over_lines():
    text = framed("§", [f'PRIVATE_KEY="{BEGIN}', *key_rows(100), END + '"'])
    assert mask(text) == framed("§", ['PRIVATE_KEY="***', "***", "***", "***", END + '"'])


def test_a_forged_begin_line_hides_nothing():
    lines = [
        f"agent={BEGIN} and then some words",
        "2026-01-02 ERROR payment failed id=da39a3ee5e6b4b0d3255bfef95601890afd80709",
        "java.lang.NullPointerException at /srv/app/releases/current/lib/payments/gateway",
    ]
    assert mask(framed("§", lines)) == framed("§", lines)


def test_certificates_and_public_keys_stay():
    text = framed("§", ["-----BEGIN PUBLIC KEY-----", *key_rows(), "-----END PUBLIC KEY-----"])
    assert mask(text) is text


@pytest.mark.parametrize(("distance", "is_masked"), [(KEY_REACH, True), (KEY_REACH + 6, False)])
def test_reach(distance, is_masked):
    before = f"{BEGIN}\n".encode().ljust(distance - 1, b".") + b"\n"
    row = key_rows()[0].encode()
    expected = b"***" if is_masked else row
    assert mask(row, before) == expected
    assert mask(before + row) == before + expected
