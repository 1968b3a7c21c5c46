"""What real log folders hold, and the right result for each."""

import bz2
import gzip
import lzma
import os
import socket
import sys
import tracemalloc

import pytest

from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.files.discover import catalog
from notes_diag.sources.files.scan import run as runner
from notes_diag.sources.files.source import NotALog
from notes_diag.trust.roots import OutsideRoots
from tests.harness import Tools

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LINES = [f"2026-03-01T10:00:{n:02}Z INFO шаг {n} done" for n in range(40)]
TEXT = "".join(f"{line}\n" for line in LINES)
DATA = TEXT.encode()
SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "no final newline": DATA[:-1],
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": b"\xfe\xff" + TEXT.encode("utf-16-be"),
    "nul padding": bytes(100_000) + DATA,
    "nul in the middle": DATA.replace(b"\n2026-03-01T10:00:20", b"\n" + bytes(5000) + b"2026-03-01T10:00:20"),
    "nul at the end": DATA + bytes(300),
    "gzip": gzip.compress(DATA),
    "gzip members": gzip.compress(DATA[:333]) + gzip.compress(DATA[333:]) + bytes(8),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "zstd frames": zstd.compress(DATA[:333]) + zstd.compress(DATA[333:]),
    "xz": lzma.compress(DATA),
    "bzip2": bz2.compress(DATA),
}


@pytest.mark.parametrize("block", [50, 1 << 20])
@pytest.mark.parametrize("form", SAVED)
def test_the_same_records_however_the_file_was_saved(tmp_path, form, block):
    (tmp_path / "app.log").write_bytes(SAVED[form])
    tools = Tools(tmp_path, block=block)
    assert tools.texts() == LINES
    assert tools.texts(order="newest", text="ШАГ") == LINES[::-1]
    assert tools.texts(text=r"^2026.*шаг 20 done$", regex=True) == [LINES[20]]
    assert [match["text"] for match in tools("log_tail", lines=3)["matches"]] == LINES[-3:]
    result = tools("log_search", text="шаг 39", level="info")
    assert (result["matches"][0]["line"], result["complete"], result["scanned_lines"]) == (40, True, 40)
    assert result["matches"][0].get("partial", False) == (form == "no final newline")
    row = tools("log_list")["files"][0]
    assert (row["first_time"], row["last_time"]) == ("2026-03-01T10:00:00+00:00", "2026-03-01T10:00:39+00:00")


def test_only_lf_ends_a_line(tmp_path):
    (tmp_path / "a.log").write_text("a\u2028b\x0cc\x85d\re\x1b[2J\u202e\U000e0041\tf\n", newline="")
    (match,) = Tools(tmp_path).everything()
    assert match["text"] == r"a\u2028b\x0cc\u0085d\x0de\x1b[2J\u202e\U000e0041" + "\tf"
    assert match["escaped"]


def test_a_few_invalid_bytes_harm_nothing_else(tmp_path):
    (tmp_path / "a.log").write_bytes(DATA + b"2026-03-01T11:00:00Z INFO \xff\xfe " + "ошибка\n".encode())
    result = Tools(tmp_path)("log_search", text="ОШИБКА")
    assert result["matches"][0]["text"].endswith(r"\xff\xfe ошибка")
    assert result["complete"] and result["coverage"]["files_not_utf8"] == 0


def test_a_legacy_code_page_is_named_or_read_as_the_policy_says(tmp_path):
    (tmp_path / "legacy.log").write_bytes(TEXT.encode("cp1251"))
    (tmp_path / "legacy.log.1.gz").write_bytes(gzip.compress("старый шаг\n".encode("cp1251")))
    result = Tools(tmp_path)("log_search", text="шаг")
    assert (result["matches"], result["complete"], result["coverage"]["files_not_utf8"]) == ([], False, 2)
    assert "encodings" in result["files"][0]["reason"]
    assert Tools(tmp_path, encodings={"legacy*.log": "cp1251"}).texts(text="ШАГ") == ["старый шаг", *LINES]


def test_a_legacy_code_page_far_into_a_file_still_spoils_a_zero(tmp_path):
    (tmp_path / "a.log").write_bytes(b"plain line\n" * 20_000 + "ошибка\n".encode("cp1251"))
    assert not Tools(tmp_path)("log_search", text="ошибка")["complete"]


def test_a_sparse_hole_of_any_size_is_passed_at_once(tmp_path):
    with (tmp_path / "a.log").open("wb") as file:
        file.seek(1 << 40)
        file.write(DATA)
    tools = Tools(tmp_path)
    assert tools.texts() == LINES == tools.texts(order="newest")[::-1]
    assert tools("log_tail", lines=1)["matches"][0]["offset"] > 1 << 40


def test_what_is_no_log_is_skipped_without_a_hang(tmp_path, monkeypatch):
    (tmp_path / "a.log").write_bytes(DATA)
    (tmp_path / "wtmp").write_bytes((b"\x07\0\0\0pts/0" + bytes(27) + b"root" + bytes(344)) * 4)
    (tmp_path / "system.journal").write_bytes(b"LPKSHHRH" + DATA)
    (tmp_path / "core").write_bytes(bytes(range(256)) * 50)
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for link, target in {"here": ".", "again.log": "a.log"}.items():
        (tmp_path / link).symlink_to(target)
    tools = Tools(tmp_path)
    result = tools("log_search", text="шаг 7 ")
    assert [match["file"] for match in result["matches"]] == ["a.log"]
    assert result["complete"] and result["coverage"]["files_skipped"] == 5
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "out.log").symlink_to("../elsewhere")
    skipped = {row["file"] for row in tools("log_list")["files"] if "reason" in row}
    assert skipped == {"wtmp", "system.journal", "core", "pipe", "socket", "loop", "out.log"}
    assert tools.texts(file="again.log") == tools.texts(file="here/a.log") == LINES
    for name, refusal in {"pipe": NotALog, "wtmp": NotALog, "out.log": OutsideRoots, "b*": NoSuchLog}.items():
        with pytest.raises(refusal):
            tools("log_tail", file=name)


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
@pytest.mark.one_in(2)
def test_a_huge_line_is_searched_in_bounded_memory(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    monkeypatch.setattr(runner, "INLINE_BYTES_COLD", 1 << 40)
    filler = b"x " * (15 << 20)
    line = b"start " + filler + b"needle password=hunter2 " + filler + b"end"
    (tmp_path / "a.log").write_bytes(pack(b"first\n" + line + b"\nlast needle\n"))
    tools = Tools(tmp_path)
    tracemalloc.start()
    huge, last = tools.everything(text="NEEDLE")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 << 20
    assert huge["text"].startswith("start x") and "needle password=*** x" in huge["text"]
    assert (huge["clipped"], huge["line"], len(huge["text"]) <= 2000) == (True, 2, True)
    assert (last["line"], last["offset"]) == (3, len(line) + 7)
    assert tools.texts(text="hunter2") == tools.texts(text="^x", regex=True) == []
    assert len(tools.texts(text="x end$", regex=True)) == 1
    assert tools.texts(exclude="needle") == ["first"]
    assert [match["text"][:5] for match in tools("log_tail")["matches"]] == ["first", "start", "last "]


def test_cut_off_gzip_gives_what_decodes(tmp_path):
    data = "".join(f"line {n} {os.urandom(8).hex()}\n" for n in range(5000)).encode()
    (tmp_path / "a.log.1.gz").write_bytes(gzip.compress(data)[:30_000])
    *_, last = pages = list(Tools(tmp_path).pages("log_search", limit=1000))
    texts = [match["text"] for page in pages for match in page["matches"]]
    assert len(texts) > 1000 and data.startswith("\n".join(texts).encode())
    assert (last["complete"], last["coverage"]["files_damaged"]) == (False, 1)


def test_an_archive_that_cannot_be_read_spoils_a_zero(tmp_path):
    (tmp_path / "a.log").write_bytes(DATA)
    (tmp_path / "a.log.1.zip").write_bytes(b"PK\x03\x04")
    assert not Tools(tmp_path)("log_search", text="nothing", file="a.log")["complete"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_unreadable_files_and_folders_are_counted_and_the_rest_answered(tmp_path):
    for name in ("a.log", "b.log"):
        (tmp_path / name).write_bytes(DATA)
    (tmp_path / "b.log").chmod(0)
    (tmp_path / "closed").mkdir(0)
    result = Tools(tmp_path)("log_search", text="шаг 7 ")
    (tmp_path / "closed").chmod(0o700)
    assert (len(result["matches"]), result["complete"], result["coverage"]["files_unreadable"]) == (
        1,
        False,
        2,
    )
    assert {row["file"] for row in result["files"]} == {"b.log", "closed/"}


@pytest.mark.parametrize(
    "harm", [os.unlink, lambda path: os.truncate(path, 100)], ids=["vanishes", "shrinks"]
)
def test_a_file_harmed_in_mid_call_spoils_only_itself(tmp_path, monkeypatch, harm):
    for name in ("a.log", "b.log"):
        (tmp_path / name).write_bytes(DATA)
    tools = Tools(tmp_path)
    select = tools.workspace.files._catalog.select

    def select_then_harm(*arguments, **more):
        monkeypatch.undo()
        listed = select(*arguments, **more)
        harm(tmp_path / "b.log")
        return listed

    monkeypatch.setattr(tools.workspace.files._catalog, "select", select_then_harm)
    result = tools("log_search", text="шаг 7 ")
    assert [match["file"] for match in result["matches"]] == ["a.log"]
    assert (result["complete"], result["coverage"]["files_unreadable"]) == (False, 1)


def test_odd_names_can_be_selected_as_they_are_shown(tmp_path):
    for name in (b"caf\xe9.log", b"two\nlines.log", b"app[1].log", b".hidden"):
        (tmp_path / os.fsdecode(name)).write_text("x\n")
    tools = Tools(tmp_path)
    names = [row["file"] for row in tools("log_list")["files"]]
    assert sorted(names) == [".hidden", "app[1].log", r"caf\xe9.log", r"two\x0alines.log"]
    assert [tools("log_tail", file=name)["matches"][0]["file"] for name in names] == names


def test_several_roots_are_labelled(tmp_path):
    for folder in ("web/logs/sub", "db/logs", "cron"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.log").write_text(f"{folder}\n")
    tools = Tools(tmp_path / "web/logs", tmp_path / "db/logs", tmp_path / "cron")
    assert {row["file"] for row in tools("log_list")["files"]} == {
        "web-logs/sub/a.log",
        "db-logs/a.log",
        "cron/a.log",
    }
    assert (
        tools.texts(file="cron/a.log") == tools.texts(file="cron") == tools.texts(file="c*/*.log") == ["cron"]
    )
    assert len(tools.texts(file="*.log")) == 3


def test_text_is_found_where_json_spells_it_with_escapes(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"msg": "\\u041e\\u0448\\u0438\\u0431\\u043a\\u0430 42"}\n')
    assert len(Tools(tmp_path).texts(text="ошибка 42")) == 1


def test_many_small_files_give_the_same_answer_with_the_sieve(tmp_path, monkeypatch):
    for number in range(300):
        (tmp_path / f"d{number % 3}").mkdir(exist_ok=True)
        (tmp_path / f"d{number % 3}/job{number}.log").write_text(
            "quiet\n" * (number % 4) + "end" * (number % 2)
        )
    for number, data in enumerate([*SAVED.values(), TEXT.encode("cp1251"), b"\x7fELF"]):
        (tmp_path / f"d1/saved{number}.log").write_bytes(data)
    (tmp_path / "d0/job0.log.1").write_bytes(DATA)
    tools = Tools(tmp_path)
    queries = [{"text": "шаг 7 "}, {"text": "nothing", "file": "*.log"}, {"text": "done", "order": "newest"}]

    def answers():
        first = [tools("log_search", **query) | {"cursor": ""} for query in queries[:2]]
        return first, tools.everything(**queries[2], limit=100), tools("log_summary", text="done")

    sifted = answers()
    monkeypatch.setattr(catalog, "MANY_FILES", 1 << 30)
    assert sifted == answers()
    assert len(sifted[0][0]["matches"]) == len(SAVED) + 1
