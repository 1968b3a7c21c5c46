"""What is masked, and what is not."""

import json

import pytest

from notes_diag.trust.masking import mask, warm
from tests.masking.samples import INNOCENT, NAMED, NUMERIC, PREFIXED, SPREAD, UNRELATED

FILLER = b"nothing to see here\n" * 300


def masked(line):
    """The masked line, which must be the same alone and in a block that hyperscan reads."""
    warm()
    alone = mask(line.encode())
    assert mask(FILLER + line.encode() + b"\n") == FILLER + alone + b"\n"
    return alone.decode()


def escaping(characters):
    """A JSON encoder that writes these characters as \\uXXXX."""

    def encode(text):
        inside = (f"\\u{ord(c):04x}" if c in characters else json.dumps(c)[1:-1] for c in text)
        return f'{{"log":"{"".join(inside)}","level":"info"}}'.replace("\\u00a7", "§")

    return encode


PYTHON, GO, DOTNET, GSON = map(escaping, ("", "<>&", "<>&'\"+`", "<>&'="))
WRITERS = {
    "bare": lambda text: text,
    "python": PYTHON,
    "go": GO,
    "dotnet": DOTNET,
    "gson": GSON,
    "php": lambda text: PYTHON(text).replace("/", "\\/"),
    "letters": escaping("aeiosSAE"),
    "nested": lambda text: GO(GO(text)),
}
CASES = [(line, "Zq7xW2pLm9") for line in NAMED + SPREAD] + NUMERIC


@pytest.mark.parametrize("writer", WRITERS)
def test_only_the_value_goes(writer):
    lines = [(WRITERS[writer](line), value) for line, value in CASES]
    assert [masked(line.replace("§", value)) for line, value in lines] == [
        line.replace("§", "***") for line, _ in lines
    ]


@pytest.mark.parametrize("writer", WRITERS)
def test_evidence_stays(writer):
    lines = [WRITERS[writer](line) for line in INNOCENT + UNRELATED]
    assert list(map(masked, lines)) == lines


@pytest.mark.parametrize("value", ["s3cr3t-thing", "9f86d081884c7d65", "SECRET123456", "xKqPwZmRtv"])
def test_values_of_other_spellings(value):
    assert [line for line in NAMED + SPREAD if value[-4:] in masked(line.replace("§", value))] == []


@pytest.mark.parametrize("token", PREFIXED)
@pytest.mark.parametrize("line", ["§", "using § now", '{"a":"x\\n§"}', "https://§@example.org"])
def test_well_known_credentials_need_no_name(line, token):
    assert masked(line.replace("§", token)) == line.replace("§", "***")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"password":123456,"n":1}', '{"password":"***","n":1}'),
        ('{"token":[1,"a b"],"n":1}', '{"token":["***","***"],"n":1}'),
        ("  password: correct horse battery # old", "  password: *** # old"),
        ("passphrase: the quick brown fox", "passphrase: ***"),
        ("password: password", "password: ***"),
        ('a password=x"y,z;w&v b', "a password=*** b"),
        ("password=abc,Zq7xW next=1", "password=*** next=1"),
        ("a password=abc;Zqxw next=1", "a password=*** next=1"),
        ("a token=abc&Zq7xW2pLm9== next=1", "a token=*** next=1"),
        ("a token=abc123,status=200", "a token=***,status=200"),
        ("['app', '--password=a b,c', '-v']", "['app', '--password=***', '-v']"),
        ('Authorization: Digest a="b c", d=e status=200', "Authorization: Digest *** status=200"),
        ("header Basic dXNlcjpwYXNz ok", "header Basic *** ok"),
        ("using token aB3dE6gH9jK2mN5pQ8 now", "using token *** now"),
        ("password correct-horse-battery-staple ok", "password *** ok"),
        ('[["password", "letmein"]]', '[["password", "***"]]'),
        ("requirepass foobared", "requirepass ***"),
        ("a secret: Zq7xW2pLm9Error", "a secret: ***"),
        ("a password: NotMyPassword", "a password: ***"),
        ('{"pin":4821,"card":4111111111111111,"n":1}', '{"pin":"***","card":"***","n":1}'),
        ('{"pass\\u0077ord":"a\\u0022b","n":1}', '{"pass\\u0077ord":"***","n":1}'),
        ("password: |\n  two words # and more\nn: 1", "password: |\n  ***\nn: 1"),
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
        ("a password: letmein is too short", "a password: *** is too short"),
        ("a secret=correct-horse client_secret=shop/db", "a secret=*** client_secret=***"),
        ('    password = decode("c2VjcmV0")', "    password = ***"),
        ("password = true love waits", "password = ***"),
        ("ftp: PASS letmein", "ftp: PASS ***"),
        ('{"secrets":{"db":"letmein","name":"web"}}', '{"secrets":{"db":"***","name":"web"}}'),
        ("insert into t (id, pin) values (7, 4821)", "insert into t (id, pin) values (7, ***)"),
        ("password=x\r\nnext\r\n", "password=***\r\nnext\r\n"),
    ],
)
def test_where_a_value_ends(line, expected):
    assert masked(line) == expected


def test_invalid_bytes_are_kept_outside_a_value_and_masked_inside():
    assert mask(b"\xff a password=\xfe\x00x b \xc3") == b"\xff a password=*** b \xc3"
