"""Pages add up, budgets hold, and work grows no faster than the data."""

import gzip
import lzma
import sys
import threading
import time

import pytest

from notes_diag import workers
from notes_diag.query import tally
from notes_diag.query.work import OutOfTime, Work
from notes_diag.sources.files.io.unpacker import Unpacker
from notes_diag.sources.files.scan import run as runner
from notes_diag.sources.files.scan.piece import Scan
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.walk import Skipped
from tests.harness import Tools, in_this_process

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LINE = b"2026-03-01T10:00:00Z INFO nothing of note happened here, and then nothing else did\n"


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    monkeypatch.setattr(runner, "INLINE_BYTES_COLD", 1 << 40)
    in_this_process(monkeypatch)


@pytest.mark.parametrize("copies", [20, 20_000])
def test_a_credential_hides_a_level_in_a_log_of_any_size(tmp_path, copies):
    (tmp_path / "a.log").write_text("2026-03-01T10:00:00Z request Cookie: sid=abc123; level=error\n" * copies)
    result = Tools(tmp_path)("log_summary", level="error")
    assert (result["total"], result["coverage"]["no_level"]) == (0, copies)


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_pages_over_many_small_files_count_each_line_once(tmp_path, order):
    for number in range(300):
        (tmp_path / f"{number}.log").write_bytes(
            LINE * 9 + LINE.replace(b"note", b"rare" if number < 5 else b"note")
        )
    pages = list(Tools(tmp_path).pages("log_search", text="rare", limit=2, order=order))
    assert [len(page["matches"]) for page in pages] == [2, 2, 1]
    assert sum(page["scanned_lines"] for page in pages) == 3000 and pages[-1]["coverage"]["files_read"] == 300


def test_a_page_that_runs_out_of_time_on_one_log_offers_no_later_record(tmp_path, monkeypatch, inline):
    (tmp_path / "a.log").write_text("2026-03-02T10:00:00Z INFO wanted later\n" * 5)
    (tmp_path / "b.log").write_bytes(LINE * 2000 + b"2026-03-01T11:00:00Z INFO wanted first\n")
    tools, take = Tools(tmp_path, block=1 << 14), Scan._take

    def slow(self, lo, hi):
        if lo > 50_000:
            time.sleep(0.3)
            self._reader.check()
            raise OutOfTime
        return take(self, lo, hi)

    with monkeypatch.context() as patch:
        patch.setattr(Scan, "_take", slow)
        tools.seconds = 0.25
        page = tools("log_search", text="wanted", limit=2)
    assert (page["stop_reason"], page["matches"]) == ("time_budget", [])
    tools.seconds = 20
    assert tools("log_search", text="wanted", cursor=page["cursor"])["matches"][0]["text"].endswith("first")


def test_a_group_is_new_only_if_its_baseline_really_lacks_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "MAX_BYTES", 100_000)
    lines = [f"2026-03-01T10:00:00Z INFO client=c{n}\n" for n in range(8000)]
    lines += [
        f"2026-03-01T11:00:00Z INFO client={name}\n"
        for name in [*(f"c{n}" for n in range(0, 8000, 99)), "new"]
    ]
    (tmp_path / "a.log").write_text("".join(lines))
    window = {"since": "2026-03-01T11:00Z", "baseline_since": "2026-03-01T10:00Z"}
    result = Tools(tmp_path, block=4096)("log_summary", group_by="client", **window)
    assert result["approximate"] and result["baseline_total"] == 8000
    assert [group["key"] for group in result["matches"] if group["baseline_count"] == 0] == ["new"]


@pytest.mark.parametrize("size", [200_000, 1_000_000])  # read in this process, and in a worker
@pytest.mark.one_in(2)
def test_a_slow_regex_holds_up_neither_the_server_nor_its_own_call(tmp_path, size):
    (tmp_path / "a.log").write_bytes(b"a" * size + b"\n")
    tools, ticks, done = Tools(tmp_path), [time.monotonic()], threading.Event()
    workers.start()
    tools.seconds = 1.5

    def tick():
        while not done.wait(0.01):
            ticks.append(time.monotonic())

    threading.Thread(target=tick).start()
    result = tools("log_search", text=r"(?:[a-z]{1,100}){1,100}\d{9}", regex=True)
    done.set()
    # Unchecked, it takes over 20 s for each 200 KB, during which no other thread runs.
    assert result["stop_reason"] == "time_budget" and ticks[-1] - ticks[0] < 8 and len(ticks) > 20
    tools.seconds = 20
    assert tools("log_summary")["total"] == 1


def test_a_fault_in_a_worker_is_located_and_quotes_nothing(capfd):
    from notes_diag.workers.pool import Pool

    with pytest.raises(Refusal) as refusal:
        Pool(1, None).submit(int, ("text from a log",), Work()).result()
    errors = capfd.readouterr().err
    assert refusal.value.code == "internal_error" and "regex" not in refusal.value.message
    assert "workers/process.py:" in errors and "from a log" not in errors


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_paging_through_an_archive_decompresses_it_only_a_few_times(tmp_path, monkeypatch, inline, order):
    data = (LINE * 12_000 + LINE.replace(b"note", b"rare")) * 40
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(data, 1))
    sizes, decode = [], Unpacker._decode_more

    def counted(unpacker, wanted):
        before = unpacker._stop
        decode(unpacker, wanted)
        sizes.append(unpacker._stop - before)

    monkeypatch.setattr(Unpacker, "_decode_more", counted)
    lines = [match["line"] for match in Tools(tmp_path).everything(text="rare", limit=1, order=order)]
    assert lines == list(range(12_001, 12_001 * 41, 12_001))[:: -1 if order == "newest" else 1]
    assert sum(sizes) < 3.5 * len(data)


@pytest.mark.parametrize(("bits", "readable"), [(26, True), (28, False)])
@pytest.mark.parametrize("kind", ["zst", "xz"])
def test_a_large_window_is_read_or_named_as_the_cause(tmp_path, kind, bits, readable):
    if kind == "zst":
        packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: bits})
    else:
        packer = lzma.LZMACompressor(filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 1 << bits}])
    (tmp_path / f"a.log.{kind}").write_bytes(packer.compress(LINE * 100_000) + packer.flush())
    result = Tools(tmp_path)("log_summary")
    assert (result["total"], result["complete"]) == (100_000 * readable, readable)
    assert readable or (result["files"][0]["reason"], result["coverage"]["files_damaged"]) == (
        Skipped.NEEDS_MEMORY,
        0,
    )


@pytest.mark.parametrize(
    ("data", "total", "complete"),
    [
        (LINE.decode().encode("utf-16-le") * 9, 0, False),
        (bytes(range(256)) * 40, 0, False),
        (bytes(range(256)) * 40 + b"\n" + LINE * 9, 9, True),
        (b"\x89PNG\r\n" + bytes(900) + b"\n" + LINE * 9, 9, True),
    ],
    ids=["utf-16", "binary", "payload", "image"],
)
def test_what_may_be_a_log_is_read_or_spoils_complete(tmp_path, data, total, complete):
    (tmp_path / "a.log").write_bytes(data)
    (tmp_path / "b.log").write_text("other\n")
    result = Tools(tmp_path)("log_summary", text="nothing of note")
    assert (result["total"], result["complete"]) == (total, complete)


def test_a_folder_of_links_that_leave_it_gives_no_complete_zero(tmp_path):
    (tmp_path / "real.log").write_bytes(LINE)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.log").symlink_to(tmp_path / "real.log")
    result = Tools(tmp_path / "links")("log_search", text="nothing")
    assert not result["complete"] and "serve" in result["files"][0]["reason"]
