"""What is masked, and what is not."""

import json

import pytest

from notes_diag.trust.masking import mask, warm
from tests.masking.samples import INNOCENT, NAMED, PREFIXED

FILLER = b"nothing to see here\n" * 300


def masked(line):
    """The masked line, which must be the same alone and in a block that hyperscan reads."""
    warm()
    alone = mask(line.encode())
    assert mask(FILLER + line.encode() + b"\n") == FILLER + alone + b"\n"
    return alone.decode()


@pytest.mark.parametrize("line", NAMED)
def test_only_the_value_goes(line):
    assert masked(line.replace("§", "Zq7xW2pLm9")) == line.replace("§", "***")


# Escaped twice, a line break cannot be told from a password's own backslash, and is masked with it.
@pytest.mark.parametrize("line", [line for line in NAMED if "§\\n" not in line])
def test_only_the_value_goes_when_the_line_is_a_json_string(line):
    wrapped = json.dumps({"log": line, "n": 1}, ensure_ascii=False)
    assert masked(wrapped.replace("§", "Zq7xW2pLm9")) == wrapped.replace("§", "***")


@pytest.mark.parametrize("token", PREFIXED)
@pytest.mark.parametrize("line", ["§", "using § now", '{"a":"x\\n§"}', "https://§@example.org"])
def test_well_known_credentials_need_no_name(line, token):
    assert masked(line.replace("§", token)) == line.replace("§", "***")


@pytest.mark.parametrize("line", INNOCENT)
def test_lookalikes_come_back_as_the_same_object(line):
    text = line.encode()
    assert mask(text) is text
    assert masked(line) == line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"password":123456,"n":1}', '{"password":"***","n":1}'),
        ('{"token":[1,"a b"],"n":1}', '{"token":["***","***"],"n":1}'),
        ("  password: correct horse battery # old", "  password: *** # old"),
        ("passphrase: the quick brown fox", "passphrase: ***"),
        ("password: password", "password: ***"),
        ('a password=x"y,z;w&v b', "a password=*** b"),
        ("a password=x(y) b", "a password=*** b"),
        ('a password="cut off here', 'a password="***'),
        ('a password="x"y z" b', 'a password="***" b'),
        ("PASSWORD 'it''s' b", "PASSWORD '***' b"),
        ('5" disk password="a b" c', '5" disk password="***" c'),
        ("Cookie: a=1; sid=2; c=3 status=200", "Cookie: *** status=200"),
        ('Authorization: Digest username="a", response="b"', "Authorization: Digest ***"),
        ("db://u:p/w@ss@h/x a@b", "db://u:***@h/x a@b"),
        ("db://u:12#ab/c@h/x", "db://u:***@h/x"),
        ("a key=aB3dE6gH9jK2mN5pQ8sT1v b", "a key=*** b"),
        (
            "https://hooks.slack.com/services/T1/B2/aB3dE6gH9jK2mN5pQ8",
            "https://hooks.slack.com/services/T1/B2/***",
        ),
        ("no to Authorization: Bearer onlylowercase", "no to Authorization: Bearer ***"),
        ("a Authorization: Negotiate yyndxzgewobq", "a Authorization: Negotiate ***"),
        ("a token: yyndxzgewobq for bob", "a token: *** for bob"),
        ("a Cookie: yyndxzgewobq was sent", "a Cookie: *** was sent"),
        ("a Bearer yyndxzgewobqxrcf b", "a Bearer *** b"),
        ("bad token: aB3dE6gH9j: not valid", "bad token: *** not valid"),
        ("GET /cb?code=aB3dE6gH9jK2mN5pQ8sT1v&state=1", "GET /cb?code=***&state=1"),
        (f"fetch https://{'3f9a' * 10}@example.org/a.git", "fetch https://***@example.org/a.git"),
        ("a token: expired password=x", "a token: expired password=***"),
        ("password=x\r\nnext\r\n", "password=***\r\nnext\r\n"),
    ],
)
def test_where_a_value_ends(line, expected):
    assert masked(line) == expected


def test_invalid_bytes_are_kept_outside_a_value_and_masked_inside():
    assert mask(b"\xff a password=\xfe\x00x b \xc3") == b"\xff a password=*** b \xc3"
