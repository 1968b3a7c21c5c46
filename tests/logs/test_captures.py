"""A regex is read in one way, whether it selects a line or gives a field."""

import os
import random
import shutil
import subprocess

import pytest

from notes_diag.query.captures import Captures
from notes_diag.query.regexes import BadRegex, Regex
from tests.harness import Tools

_UNSPACED = r"""
    a b k s S i I é ß σ 1 _ - . \. \- \# \t \r \x61 \x{e9} \u00e9 \u{3c3} \U00000062 \w \W \d \D \s \S \pL \PL
    \p{Greek} \p{Lu} \P{Ll} \p{sc=Latin} [ab] [^ab] [a-k] []a] [^]a] [a\]] [[:alpha:]] [[:^digit:]] [[:word:]]
    [[:space:]] [[:upper:]] [a[bk]] [\w&&[^a]] [\w--\d] [a-k~~b-s] [a|b] [a||b] [(?P<no>] [-a]
    [\pL&&\p{Greek}] (?-u:\w) (?-u:[a-z]) } ] < > & ~
"""
ATOMS = [*_UNSPACED.split(), " ", r"\ ", "[ a]", r"\x 6 1"]
PLACES = r"^ $ \A \z \b \B \< \> \b{start} \b{end} \b{start-half} \b{end-half} (?-u:\b)".split()  # noqa: SIM905
REPEATS = ["*", "+", "?", "*?", "+?", "??", "++", "+*", "{2}", "{1,2}", "{1,}?", "{ 1, 2 }", "{1}+", "{2} ?"]
FLAGS = ["i", "-i", "U", "x", "s", "R", "-m", "iU"]
LETTERS = "aaabbkKsSiI1_- .]|\t\r\x1cé\u0301ßẞσςΣ\u212aſİı²٣\u200d‿"


def _pattern(rng, depth=0):
    """No group can be empty: the engines differ in whether a repeat goes round once more for nothing."""
    parts = []
    for _ in range(rng.randint(0, 2)):
        kind = rng.choice([ATOMS, ATOMS, ATOMS, PLACES, FLAGS, None])
        if kind is FLAGS:
            parts.append(f"(?{rng.choice(FLAGS)})")
        elif kind is PLACES:
            parts.append(rng.choice(PLACES))
        elif kind or depth > 1:
            parts.append(rng.choice([x for x in ATOMS if x != " "]) + rng.choice(["", "", *REPEATS]))
        else:
            opening, bar = rng.choice(["(", "(?:", f"(?{rng.choice(FLAGS)}:"]), rng.choice(["", "|"])
            inside = _pattern(rng, depth + 1) + bar + _pattern(rng, depth + 1)
            parts.append(f"{opening}{inside}){rng.choice(['', *REPEATS[:6]])}")
    return "".join([*parts, rng.choice(["", " "]), rng.choice([x for x in ATOMS if x != " "])])


def _cases(seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices(LETTERS, k=rng.randint(1, 12))) + "z" for _ in range(150)]
    for _ in range(25):
        before, inside, after = (_pattern(rng) if rng.random() < x else "" for x in (0.4, 1, 0.4))
        pattern, caseless = f"{before}(?P<it>{inside}{rng.choice(['', '', '+'])}){after}", rng.random() < 0.5
        try:
            yield pattern, caseless, Regex(pattern, caseless), lines
        except BadRegex:
            continue


SEEDS = range(int(os.environ.get("ROUNDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_groups_are_found_in_the_lines_that_match(seed):
    matched = 0
    for pattern, caseless, regex, lines in _cases(seed):
        assert regex.group_names == {"it"}, pattern
        captures = Captures(pattern, caseless)
        for line in lines:
            hit = regex.hit(line.encode())
            assert hit == (captures.find(line, "it", 10) is not None), (pattern, caseless, line)
            assert not (hit and regex.needles) or any(x.find(line.encode()) >= 0 for x in regex.needles)
            matched += hit
    assert matched


@pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_groups_are_ripgreps(seed):
    for pattern, caseless, regex, lines in _cases(seed):
        command = ["rg", "--no-config", "-ano", "-i" if caseless else "-s", "-r", "$it", "-e", pattern]
        done = subprocess.run(command, input="\n".join(lines).encode() + b"\n", capture_output=True)
        if done.returncode == 2 or any(each in pattern for each in (r"\A", r"\z", "-m")):
            continue  # it searches many lines at once, and refuses what could match a line end
        rows = (row.partition(":") for row in reversed(done.stdout.decode().split("\n")[:-1]))
        theirs = {lines[int(number) - 1]: text for number, _, text in rows}
        ours = {line: text for line in lines if (text := regex.group(line.encode(), "it")) is not None}
        assert ours == theirs, (pattern, caseless)


@pytest.mark.parametrize(
    "text",
    [
        r"\<for (?P<u>\w+)",
        r"for\b{end} (?<u>[\w--\d]++)",
        r"(?U)for (?P<u>.+) ",
        r"(?x) for \x20 (?P<u> [[:alpha:]]+ )  # who",
        r"(?P<not.this>for) (?P<u>\p{Latin}{ 3 })",
    ],
)
def test_a_field_from_syntax_that_only_ripgrep_has(tmp_path, text):
    (tmp_path / "a.log").write_text("login for ann from home again\nlogin for bob from work again\n")
    assert Tools(tmp_path)("log_summary", text=text, regex=True, where="u=ann")["total"] == 1
