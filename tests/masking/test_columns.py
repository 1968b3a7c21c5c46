"""A file whose header row names a credential."""

import pytest

from notes_diag.trust.masking import mask, secret_columns
from tests.harness import Tools

TABLES = [
    "user,password,role\nbob,§,admin\nann,,guest\n",
    'Export of March\n\n"User";"API Key (live)"\r\n"bob";"§"\r\n',
    "password\tuser\n§\tbob\nno cells here\n",
    "user,password\rbob,§\r",
    "user, password\nbob, §\n",
    'user,note,token\nbob,"one, and\ntwo",§\nann,"a ""b"", c",§\n',
    "user,password,role\nbob,§,§,admin\n",  # a comma too many: any of them may be it
    "token,level,message\n§,info,one, two\nexpired,warn,three\n",
    "#Software: IIS\n#Fields: date cs(Cookie) sc-status\n03-14 § 200\n03-14 - 404\n03-14 500\n",
    "session_id,pin,user\n42,17,bob\n§,§,ann\n",
]


@pytest.mark.parametrize("table", TABLES)
def test_only_that_column_goes_in_a_block_and_line_by_line(table):
    text, expected = (table.replace("§", value).encode() for value in ("Zq7xW2pLm9", "***"))
    columns = secret_columns(text)
    assert mask(text, columns=columns) == mask(expected, columns=columns) == expected
    assert b"\n".join(mask(line, columns=columns) for line in text.split(b"\n")) == expected


@pytest.mark.parametrize(
    "first",
    [
        "wrong password, try again",
        "Enter a user, then the password",
        "id,max_tokens,cache_key",
        "INFO,token,issued",
        "Loaded user,password\nready",
    ],
)
def test_other_first_lines_are_no_such_header(first):
    assert secret_columns(f"{first}\na,b,c\n".encode()) is None


@pytest.mark.parametrize("timed", [True, False])
def test_no_answer_depends_on_the_column_far_below_its_header(tmp_path, timed):
    row = "2026-03-14T09:00:00Z," * timed + "user{0},sunflower{0},ok\n"
    header = "time," * timed + "user,password,result\n"
    (tmp_path / "a.csv").write_text(header + "".join(map(row.format, range(3000))))
    tools = Tools(tmp_path)
    assert tools.texts(file="a.csv", text="user2999,") == [
        row.format(2999).strip().replace("sunflower2999", "***")
    ]
    assert tools.texts(file="a.csv", text="sunflower") == []
    assert not timed or tools.texts(file="a.csv", where="password=sunflower7") == []
