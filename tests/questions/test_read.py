"""log_read: the whole of a record that a search had to clip."""

import gzip
import json

import pytest

from notes_diag.sources.base import NoRecordThere, NoSuchLog
from tests.harness import Tools
from tests.questions.shop import stamp

VALUES = "".join(f"\n  ({n}, 'é\"😀')," for n in range(3000))
RECORDS = [
    f"{stamp(0)} INFO before",
    f"{stamp(1)} ERROR INSERT password=hunter2 {VALUES}",
    f"{stamp(2)} INFO after",
]
TEXT = "".join(f"{each}\n" for each in RECORDS)
STORED = {
    "app.log": TEXT.encode(),
    "app.log.1.gz": gzip.compress(TEXT.encode()),
    "wide.log": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "cri.log": "".join(f"{stamp(0)} stdout F {line}\n" for line in TEXT.splitlines()).encode(),
    "docker.log": "".join(
        json.dumps({"log": line, "stream": "stdout", "time": stamp(0)}, separators=(",", ":")) + "\n"
        for line in TEXT.splitlines(True)
    ).encode(),
}


@pytest.mark.parametrize("name", STORED)
@pytest.mark.one_in(3)
def test_a_clipped_record_is_read_whole_in_pages(tmp_path, name):
    (tmp_path / name).write_bytes(STORED[name])
    tools = Tools(tmp_path)
    (match,) = tools("log_search", level="error")["matches"]
    assert match["clipped"]
    offset = match["offset"]
    for place in ({"offset": offset}, {"line": 900}, {"line": 2, "offset": offset}, {"line": 2, "offset": 0}):
        pages = list(tools.pages("log_read", file=name, context=1, **place))
        parts = [page["matches"][0] for page in pages]
        assert "".join(part["text"] for part in parts) == RECORDS[1].replace("hunter2", "***")
        assert (parts[0]["before"], parts[-1]["after"], parts[0]["line"]) == (RECORDS[:1], RECORDS[2:], 2)
        assert [page["complete"] for page in pages] == [False] * (len(pages) - 1) + [True]
        assert max(len(json.dumps(page, ensure_ascii=False).encode()) for page in pages) < 24_000
    assert tools("log_read", file=name, line=3003)["matches"][0]["text"] == RECORDS[2]
    for place in ({"offset": offset + 1}, {"offset": 1 << 40}, {"line": 3004}):
        with pytest.raises(NoRecordThere):
            tools("log_read", file=name, **place)


def test_a_name_means_that_file_and_not_its_generations(tmp_path):
    for name in ("app.log", "app.log.1"):
        (tmp_path / name).write_text(f"in {name}")
    assert Tools(tmp_path)("log_read", file="app.log", offset=0)["matches"][0]["text"] == "in app.log"
    with pytest.raises(NoSuchLog):
        Tools(tmp_path)("log_read", file="*", offset=0)


@pytest.mark.parametrize("size", [300_000, 4_000_000])
def test_a_very_long_line_is_whole_or_says_that_it_is_not(tmp_path, size):
    line = f"{stamp(0)} INFO " + "select 1, " * (size // 10) + "end"
    (tmp_path / "app.log").write_text(f"{line}\n{stamp(1)} INFO next\n")
    parts = Tools(tmp_path).everything("log_read", file="app.log", line=1)
    assert "".join(part["text"] for part in parts) == line or all(part["clipped"] for part in parts)
