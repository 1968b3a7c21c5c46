"""The index saves reading, follows a log through rotation, and never changes an answer."""

import gzip
import mmap
import os
import queue
import random
import shutil
import signal
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest

from notes_diag.evaluate.table import RecordTable
from notes_diag.query.query import parse_query
from notes_diag.query.work import Work
from notes_diag.sources.files.index import idle, store, verifying
from notes_diag.sources.files.index.answers import Answers
from notes_diag.sources.files.index.entry import Entry
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.unpacker import Unpacker
from notes_diag.sources.files.scan import indexing
from notes_diag.sources.files.scan import run as runner
from notes_diag.tools.overview import columns_read, history, survey
from tests.harness import REPO, Tools, in_this_process, served

BLOCK = 1 << 16
SECRET = "Zq81xWvT55mmKe"
RARE = "c0ffee00deadbeef"
QUESTIONS = [
    ("log_search", {"text": RARE}),
    ("log_search", {"text": RARE.upper()[2:], "order": "newest"}),
    ("log_summary", {}),
    ("log_summary", {"level": "error", "group_by": "day"}),
    ("log_summary", {"since": "2026-03-04T23:00", "level": "error"}),
    ("log_summary", {"group_by": "status", "stats": "took"}),
    ("log_summary", {"where": "status>=500", "group_by": "level,file"}),
]


def day_of_log(day, lines=9000):
    rng = random.Random(day)
    text = ""
    for number in range(lines):
        second = number * 86400 // lines
        stamp = f"2026-03-{day:02} {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        request = RARE if (day, number) == (2, 5000) else f"{rng.getrandbits(64):016x}"
        status = rng.choice([200] * 9 + [503])
        event = f"login password={SECRET}" if number % 500 == 0 else rng.choice(["served", "cache miss"])
        level = "INFO" if status == 200 else "ERROR"
        text += f"{stamp} {level} {event} req={request} status={status} took={number % 90}ms\n"
    return text.encode()


DAYS = {day: day_of_log(day) for day in (1, 2, 3, 4)}


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    monkeypatch.setattr(runner, "INLINE_BYTES_COLD", 1 << 40)
    monkeypatch.setattr(verifying, "QUICK_TO_CHECK", 0)  # as if the logs were large
    in_this_process(monkeypatch)
    folder = tmp_path / "logs"
    folder.mkdir()
    for day in (1, 2, 3):
        (folder / f"app.log.{4 - day}.gz").write_bytes(gzip.compress(DAYS[day], 1))
    (folder / "app.log").write_bytes(DAYS[4])
    time.sleep(0.03)  # a file that was written this very tick is not trusted
    return folder


@pytest.fixture
def share_read(monkeypatch):
    """Gives what was read or decompressed since it was last asked, as a share of all the text."""
    sizes, read, decode = [], Reader.read, Unpacker._decode_more

    def counted_read(reader, lo, hi):
        data = read(reader, lo, hi)
        sizes.append(0 if reader._unpacker else len(data))
        return data

    def counted_decode(unpacker, wanted):
        before = unpacker._stop
        decode(unpacker, wanted)
        sizes.append(unpacker._stop - before)

    monkeypatch.setattr(Reader, "read", counted_read)
    monkeypatch.setattr(Unpacker, "_decode_more", counted_decode)

    def share():
        total = sum(sizes)
        sizes.clear()
        return total / sum(map(len, DAYS.values()))

    return share


def answers(folder, questions=QUESTIONS, **policy):
    """From a new server."""
    tools = Tools(folder, block=BLOCK, **policy)
    return [tools(tool, **arguments) | {"cursor": ""} for tool, arguments in questions]


def build(folder, **policy):
    Tools(folder, block=BLOCK, **policy).workspace.files.build_index("", Work(), False, columns_read)


def cached(folder):
    return [path for path in (folder.parent / "cache").rglob("*") if path.is_file()]


def test_a_whole_index_gives_the_same_answers_from_little_reading(logs, share_read):
    expected = answers(logs, index=False)
    assert not cached(logs) and len(expected[0]["matches"]) == 1
    assert answers(logs) == expected
    build(logs)
    for question, answer in zip(QUESTIONS, expected, strict=True):
        share_read()
        assert answers(logs, [question]) == [answer]
        assert share_read() < 0.35, question
    assert sum(path.stat().st_size for path in cached(logs)) < sum(map(len, DAYS.values())) / 10
    assert all(path.stat().st_mode & 0o077 == 0 for path in (logs.parent / "cache/notes-diag").rglob("*"))


def test_an_overview_of_the_newest_records_parses_no_block_that_has_a_table(logs, monkeypatch):
    monkeypatch.setattr(survey, "_SMALL_BYTES", 0)
    monkeypatch.setattr(history, "_NEAR_RECORDS", 0)
    monkeypatch.setattr(indexing, "TABLED_SHARE", 0.1)
    failure = "2026-03-04 23:59:{:02} ERROR disk full req={:016x} status=507 took=3ms\n"
    with (logs / "app.log").open("a") as file:
        file.writelines(failure.format(59, number) for number in range(40))
    question = [("log_overview", {"since": "2026-03-04T23:00"})]
    (expected,) = answers(logs, question, index=False)
    assert expected["matches"][0]["count"] == 40
    build(logs)
    with monkeypatch.context() as patch:
        patch.delattr(RecordTable, "templates")
        assert answers(logs, question) == [expected]
    for entry in map(Entry, store.folders(store.cache_folder())):
        for blob in (each for each in entry.blobs.values() if each.is_table):
            os.truncate(f"{entry.folder}/{blob.name}", blob.size - 1)
    assert answers(logs, question) == [expected]
    build(logs)
    monkeypatch.delattr(RecordTable, "templates")
    assert answers(logs, question) == [expected]


@pytest.mark.parametrize("question", QUESTIONS[2:6])
def test_a_query_fills_it_in_passing(logs, share_read, question):
    first = answers(logs, [question])
    assert share_read() >= 1
    assert answers(logs, [question]) == first
    assert share_read() < 0.3


def test_it_follows_a_log_through_rotation_and_compression(logs, share_read):
    build(logs)
    for number in (3, 2, 1):
        (logs / f"app.log.{number}.gz").rename(logs / f"app.log.{number + 1}.gz")
    (logs / "app.log.1.gz").write_bytes(gzip.compress(DAYS[4], 1))
    (logs / "app.log").write_bytes(b"2026-03-05 00:00:00 INFO served status=200\n")
    time.sleep(0.03)
    expected = answers(logs, index=False)
    share_read()
    assert answers(logs, QUESTIONS[2:3]) == expected[2:3]
    assert share_read() < 0.5  # only the newly compressed day is checked
    assert answers(logs) == expected


@pytest.mark.parametrize("append", [b"", b"2026-03-04 23:59:59 INFO served\n"])
def test_an_edit_in_place_is_seen(logs, append):
    build(logs)
    before = (logs / "app.log").stat()
    with (logs / "app.log").open("r+b") as file:
        file.seek(at := DAYS[4].index(b"2026-03-04 12:00"))
        file.write(
            DAYS[4][at : at + 300].replace(b"2026-03-04 12", b"2026-02-01 12").replace(b"took", b"seen")
        )
        file.seek(0, os.SEEK_END)
        file.write(append)
    os.utime(logs / "app.log", ns=(before.st_atime_ns, before.st_mtime_ns))
    questions = [("log_summary", {"until": "2026-03-01"}), ("log_search", {"text": "0 seen="}), *QUESTIONS]
    found = answers(logs, questions)
    assert found == answers(logs, questions, index=False) and found[0]["total"] >= 3


def edit(path, old, new):
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(old))
        file.write(new)
    time.sleep(0.03)


def test_what_a_call_has_no_time_to_check_makes_it_incomplete_and_spares_no_small_file(logs, monkeypatch):
    (logs / "other.log").write_bytes(b"".join(DAYS[2].splitlines(True)[100:3000]))
    build(logs)
    monkeypatch.setattr(verifying, "CHECKING_SHARE", 0)
    monkeypatch.setattr(verifying, "_INLINE_BYTES", 5 * BLOCK)
    with (logs / "app.log").open("ab") as file:
        file.write(b"2026-03-04 23:59:59 INFO served\n")
    edit(logs / "other.log", b"2026-03-02 03:00", b"2026-02-01 03:00")
    question = [("log_summary", {"until": "2026-03-01"})]
    (hurried,) = answers(logs, question)
    assert (hurried["total"], hurried["complete"]) == (1, False)
    assert hurried["coverage"]["unverified_bytes"] > 4 * BLOCK
    monkeypatch.setattr(verifying, "CHECKING_SHARE", 0.5)
    (checked,) = answers(logs, question)
    assert checked["complete"] and [checked] == answers(logs, question, index=False)


@pytest.mark.parametrize(
    ("room", "back"),
    [(b"", 200), (bytes(5 * BLOCK), 0), (b" " * 5 * BLOCK, 0), (b"", 4 * BLOCK)],
    ids=["last block", "NULs", "spaces", "ring"],
)
def test_a_write_through_a_memory_map_is_seen(logs, room, back, monkeypatch):
    if back > BLOCK:
        monkeypatch.setattr(verifying, "QUICK_TO_CHECK", 1 << 20)
    line, at = b"\n2026-02-01 00:00:00 FATAL written through the map\n", len(DAYS[4]) - back
    (logs / "app.log").write_bytes(DAYS[4] + room)
    questions = [("log_search", {"text": "through the map"}), ("log_summary", {"until": "2026-03-01"})]
    with (logs / "app.log").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[at : at + len(line)] = mapped[at : at + len(line)]  # only a page's first write moves the times
        time.sleep(0.03)
        build(logs)
        answers(logs, questions)
        mapped[at : at + len(line)] = line
        found, counted = answers(logs, questions)
    assert (len(found["matches"]), counted["total"]) == (1, 1)


def logs_in_the_index(logs):
    return sum(path.name == store.ENTRY for path in cached(logs))


def test_the_entry_of_a_deleted_or_emptied_log_goes_at_the_next_build(logs):
    build(logs)
    build(logs, timezone=ZoneInfo("Asia/Kathmandu"))
    (logs.parent / "cache/notes-diag" / ("0" * 32)).mkdir()
    (logs.parent / "cache/notes-diag" / ("0" * 32) / store.ENTRY).write_text("as an earlier release left it")
    (logs / "app.log.3.gz").unlink()
    (logs / "app.log.2.gz").rename(logs / "app.log.3.gz")
    os.truncate(logs / "app.log", 0)
    Tools(logs, block=BLOCK).workspace.files.build_index("app.log.1.gz", Work(), politely=True)
    assert logs_in_the_index(logs) == 2 * 2
    for path in logs.iterdir():
        path.unlink()
    build(logs)
    assert not cached(logs)


def test_a_build_removes_another_servers_entries_only_with_their_logs(logs, tmp_path):
    build(logs)
    (other := tmp_path / "other").mkdir()
    (logs / "app.log.3.gz").unlink()
    (logs / "app.log").rename(logs / "app.log.0")
    build(other)
    assert logs_in_the_index(logs) == 3
    shutil.rmtree(logs)
    build(other)
    assert not cached(logs)


def flip_bytes(rng, path):
    data = bytearray(path.read_bytes())
    for at in rng.choices(range(len(data)), k=1 + len(data) // 100):
        data[at] ^= 1 << rng.randrange(8)
    path.write_bytes(data)


DAMAGE = {
    "flipped": flip_bytes,
    "zeroed": lambda _, path: path.write_bytes(bytes(path.stat().st_size)),
    "cut": lambda rng, path: os.truncate(path, rng.randrange(path.stat().st_size)),
    "missing": lambda _, path: path.unlink(),
    "swapped": lambda rng, path: path.write_bytes(
        rng.choice(sorted(path.parent.parent.glob("*/*"))).read_bytes()
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.one_in(2)
def test_damage_changes_no_answer_and_is_mended(logs, share_read, damage):
    expected, rng = answers(logs, QUESTIONS[:5], index=False), random.Random(damage)
    build(logs)
    entry = next(path for path in cached(logs) if path.name == store.ENTRY)
    for path in cached(logs):
        if path.name not in (store.ENTRY, store.OWNER) or path == entry:
            DAMAGE[damage](rng, path)
    assert answers(logs, QUESTIONS[:5]) == expected
    build(logs)
    share_read()
    assert answers(logs, QUESTIONS[2:3]) == expected[2:3] and share_read() < 0.35


def test_other_settings_do_not_use_its_entries(logs):
    build(logs)
    declared = {"regex": r"^(?P<time>\S+ \S+) \w+ (?P<message>.*)", "time_format": "%Y-%d-%m %H:%M:%S"}
    from notes_diag.trust.policy import formats

    for policy in (
        {"timezone": ZoneInfo("Asia/Kathmandu")},
        {"formats": formats.declared({"app*": declared}, "formats")},
        {"mask_secrets": False},
    ):
        questions = [*QUESTIONS[2:5], ("log_summary", {"text": SECRET})]
        assert answers(logs, questions, **policy) == answers(logs, questions, **policy | {"index": False})


def unpacked(stored):
    if isinstance(stored, tuple | dict):
        return b"".join(map(unpacked, stored.values() if isinstance(stored, dict) else stored))
    return zlib.decompress(stored) if isinstance(stored, bytes) and stored.startswith(b"x") else b""


def test_it_holds_no_credential_and_confirms_none(logs, monkeypatch):
    monkeypatch.setattr(indexing, "TABLED_SHARE", 1)
    answers(logs, mask_secrets=False)
    assert not cached(logs)
    build(logs)
    answers(
        logs, [("log_summary", {"group_by": "password"}), ("log_summary", {"where": f"password={SECRET}"})]
    )
    seen = b""
    for path in cached(logs):
        seen += path.read_bytes()
        if path.name not in (store.ENTRY, store.OWNER):
            seen += unpacked(store.read(str(path)))
    assert b"login password=***" in seen and SECRET.encode() not in seen
    for path in (path for path in cached(logs) if path.name == store.ENTRY):
        entry = Entry(str(path.parent))
        guess, common = (
            Answers(entry, parse_query(None, text=text), None, 1000)
            for text in (f"password={SECRET}", "login password")
        )
        assert all(map(guess.has, entry.facts)) and not common.has(0)


def test_a_log_that_only_starts_like_an_indexed_one_learns_nothing_from_it(logs, tmp_path):
    build(logs)
    (other := tmp_path / "other").mkdir()
    (other / "app.log").write_bytes(b"".join(DAYS[2].splitlines(True)[:3000]) + DAYS[3])
    assert answers(other) == answers(other, index=False)
    assert answers(logs) == answers(logs, index=False)


def test_it_is_never_inside_a_served_folder(logs, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(logs / "cache"))
    build(logs)
    assert answers(logs, QUESTIONS[2:3])[0]["total"] == 36_000 and not (logs / "cache").exists()


def test_the_least_recently_used_go_first(logs, monkeypatch):
    build(logs)
    folders = sorted({path.parent for path in cached(logs)})
    for folder in folders:
        os.utime(folder, (0, 0))
    answers(logs, [("log_summary", {"file": "app.log.2.gz"})])
    (used,) = [folder for folder in folders if folder.stat().st_mtime]
    store.trim(str(used.parent), sum(path.stat().st_size for path in used.iterdir()))
    assert {path.parent for path in cached(logs)} == {used}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Large enough for the real block size."""
    folder = tmp_path_factory.mktemp("large")
    (folder / "app.log").write_bytes(DAYS[3] * 3 + DAYS[4] * 3)
    (folder / "app.log.1.gz").write_bytes(gzip.compress(DAYS[1] * 3 + DAYS[2], 1))
    return folder


def command(cache, *words, before=()):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "TZ": "UTC"}
    words = [*before, sys.executable, "-m", "notes_diag", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(words, cwd=REPO, env=environment, start_new_session=True, text=True, **pipes)


def summary(cache, folder, before=()):
    output, errors = command(cache, "summary", "--json", "--logs", folder, before=before).communicate()
    assert not errors
    return output


def test_builders_that_race_or_are_killed_leave_the_answer_as_it_was(large, tmp_path):
    expected = summary(tmp_path / "none", large)
    first, second, killed = (command(tmp_path, "index", "--logs", large) for _ in range(3))
    while not list(tmp_path.glob("notes-diag/*/*")) and killed.poll() is None:
        time.sleep(0.001)
    with suppress(ProcessLookupError):
        os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    assert all("Indexed 2 files" in each.communicate()[1] for each in (first, second))
    assert summary(tmp_path, large) == expected
    assert command(tmp_path, "index", "--clear").communicate() and not list(tmp_path.glob("notes-diag/*"))


@pytest.mark.parametrize("options", ["size=8k", "ro"])
@pytest.mark.one_in(2)
def test_a_full_disk_or_a_read_only_home_changes_no_answer(large, tmp_path, options):
    (home := tmp_path / "home").mkdir()
    before = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o {options} none {home} && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*before, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    assert summary(home, large, before) == summary(tmp_path / "other", large)
    builder = command(home, "index", "--logs", large, before=before)
    assert "cannot be" in builder.communicate()[1] and builder.returncode == 2


def test_an_idle_server_builds_it(large, tmp_path):
    def filtered():
        entries = (Entry(str(path.parent)) for path in tmp_path.glob("notes-diag/*/entry"))
        return sum(any(not blob.kind for blob in entry.blobs.values()) for entry in entries)

    with served("--logs", large, XDG_CACHE_HOME=str(tmp_path)) as server:
        deadline = time.monotonic() + 60
        while filtered() < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert filtered() == 2
        assert [match["file"] for match in server("log_search", text=RARE)["matches"]] == ["app.log.1.gz"]


def test_a_remembered_end_does_not_outlive_an_append(logs):
    assert answers(
        logs, [("log_search", {"file": "app.log", "level": "info", "order": "newest", "limit": 1})]
    )
    with (logs / "app.log").open("ab") as file:
        file.write(DAYS[3])
    time.sleep(0.03)
    late = [
        (
            "log_search",
            {"file": "app.log", "text": "req=", "since": "2026-03-03T12:00", "until": "2026-03-04"},
        )
    ]
    early = [("log_search", {"file": "app.log", "since": "2026-03-03", "until": "2026-03-04"})]
    assert answers(logs, early + late) == answers(logs, early + late, index=False)


def test_the_time_that_a_server_takes_to_start_is_no_quiet(monkeypatch):
    monkeypatch.setattr(idle, "_QUIET_SECONDS", 0.2)
    spare, built = idle.IdleTime(), queue.Queue()
    time.sleep(0.2)
    ready = time.monotonic()
    spare.use_for(lambda work: built.put(time.monotonic()))
    assert built.get(timeout=60) >= ready + 0.2


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_a_match_is_found_however_far_past_its_block_its_record_goes(logs, order):
    cut = DAYS[4].rindex(b"\n", 0, 2 * BLOCK - 200) + 1
    frames = b"".join(b"\tat shop.Cart.add(Cart.java:%d)\n" % number for number in range(900))
    (logs / "app.log").write_bytes(DAYS[4][:cut] + frames + b"\tat shop.Quorum.lose\n" + DAYS[4][cut:])
    time.sleep(0.03)
    asked = [("log_search", {"text": "Quorum.lose", "order": order})]
    Tools(logs, block=BLOCK).workspace.files.build_index("", Work(), False)
    (found,) = answers(logs, asked)
    assert [each["offset"] for each in found["matches"]] == [DAYS[4].rindex(b"\n", 0, cut - 1) + 1]
    assert [found] == answers(logs, asked, index=False)
