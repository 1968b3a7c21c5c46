"""A cursor loses and repeats nothing, whatever happens to the log between calls."""

import gzip
import itertools
import os
import random
import shutil

import pytest

from notes_diag.query.query import parse_query
from notes_diag.sources.files.cursor.direction import Direction
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.scan import run as runner
from notes_diag.sources.files.scan.contract import Piece, State
from notes_diag.sources.files.scan.piece import scan_all
from notes_diag.tools.cursors import BadCursor, WrongCursor
from tests.harness import THOROUGH, Tools


class Log:
    """A writer that keeps its descriptor, and logrotate's ways of rotating under it."""

    def __init__(self, folder, append=True):
        self.path = folder / "app.log"
        self.flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else 0)
        self.descriptor = os.open(self.path, self.flags)
        self.written = []

    def write(self, count=1):
        for _ in range(count):
            self.written.append(f"line {len(self.written)} {'x' * (len(self.written) % 50)}")
            os.write(self.descriptor, f"{self.written[-1]}\n".encode())

    def reopen(self):
        os.close(self.descriptor)
        self.descriptor = os.open(self.path, self.flags | os.O_APPEND)

    def _shift(self):
        for old in sorted(self.path.parent.glob("app.log.*"), key=lambda path: -int(path.name.split(".")[2])):
            parts = old.name.split(".")
            old.rename(old.with_name(".".join([*parts[:2], str(int(parts[2]) + 1), *parts[3:]])))
        return self.path.with_name("app.log.1")

    def rename(self):
        self.path.rename(self._shift())
        self.path.touch()
        self.write(2)  # these still go to the archive
        self.reopen()

    def copytruncate(self):
        shutil.copyfile(self.path, self._shift())
        os.truncate(self.path, 0)

    def compress(self):
        for plain in self.path.parent.glob("app.log.*[0-9]"):
            plain.with_name(f"{plain.name}.gz").write_bytes(gzip.compress(plain.read_bytes()))
            plain.unlink()

    def disturb(self, rng):
        for _ in range(rng.randrange(4)):
            rng.choice(
                [self.rename, self.copytruncate, self.compress, lambda: self.write(rng.randrange(30))]
            )()


def texts(result):
    return [match["text"] for match in result["matches"]]


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    monkeypatch.setattr(runner, "INLINE_BYTES_COLD", 1 << 40)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUNDS", 40 if THOROUGH else 14))))
@pytest.mark.parametrize("call", ["tail", "oldest", "newest"])
def test_each_line_comes_once(tmp_path, call, seed):
    rng = random.Random(seed)
    log, tools = Log(tmp_path, append=seed % 2), Tools(tmp_path, block=rng.choice([128, 1 << 20]))
    log.write(rng.choice([0, 60]) if call == "tail" else 60)
    log.disturb(rng)
    tool, size = ("log_tail", "lines") if call == "tail" else ("log_search", "limit")
    arguments = {"file": rng.choice(["", "app.log"])} | ({} if call == "tail" else {"order": call})
    before = list(log.written)
    result = tools(tool, **arguments, **{size: 5})
    seen = texts(result)
    for turn in range(1000):
        if "cursor" not in result or (turn > 12 and not result["stop_reason"]):
            break
        if turn <= 12:
            log.disturb(rng)
        result = tools(tool, **arguments, **{size: rng.choice([3, 25])}, cursor=result["cursor"])
        assert "gap" not in result
        seen += texts(result)
    assert result["complete"]
    assert (
        seen
        == {"tail": log.written[max(len(before) - 5, 0) :], "oldest": log.written, "newest": before[::-1]}[
            call
        ]
    )


def follower(tools):
    cursor = tools("log_tail")["cursor"]

    def poll():
        nonlocal cursor
        result = tools("log_tail", cursor=cursor)
        cursor = result["cursor"]
        return texts(result), result.get("gap", False)

    return poll


def test_an_unfinished_line_comes_again_once_whole(tmp_path):
    path = tmp_path / "a.log"
    path.write_text("one\ntw")
    tools = Tools(tmp_path)
    assert [match.get("partial") for match in tools("log_tail")["matches"]] == [None, True]
    poll = follower(tools)
    for more, expected in [("", []), ("o", []), ("!\nthr", ["two!", "thr"]), ("", []), ("ee\n", ["three"])]:
        with path.open("a") as file:
            file.write(more)
        assert poll() == (expected, False)


def test_the_rest_of_a_trace_comes_as_one_record(tmp_path):
    path = tmp_path / "a.log"
    path.write_text("2026-03-01T10:00:00Z ERROR boom\n  at a\n")
    poll = follower(Tools(tmp_path))
    with path.open("a") as file:
        file.write("  at b\n  at c\n2026-03-01T10:00:01Z INFO next\n")
    assert poll() == (["  at b\n  at c", "2026-03-01T10:00:01Z INFO next"], False)


BANNER = "banner\n" * 1000


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("one\ntwo\n", "", []),
        ("one\ntwo\n", "uno\ndos\n", ["uno", "dos"]),
        ("one\ntwo\n", "three\nfour\nfive\n", ["three", "four", "five"]),
        (BANNER + "one\ntwo\n", BANNER + "one\n", []),
    ],
    ids=["emptied", "same size", "larger", "cut short"],
)
def test_a_truncated_log_reports_a_gap_once(tmp_path, old, new, expected):
    (tmp_path / "a.log").write_text(old)
    poll = follower(Tools(tmp_path))
    (tmp_path / "a.log").write_text(new)
    assert poll() == (expected, True)
    assert poll() == ([], False)


def test_a_copy_is_not_read_twice_before_its_original_is_truncated(tmp_path):
    log = Log(tmp_path)
    log.write(3)
    poll = follower(Tools(tmp_path))
    log.write()
    shutil.copyfile(log.path, tmp_path / "app.log.1")
    assert poll() == (log.written[3:], False)
    os.truncate(log.path, 0)
    log.write()
    assert poll() == (log.written[4:], False)


def test_pruning_a_finished_archive_is_no_gap_and_a_new_log_is_followed(tmp_path):
    for name in ("a.log", "a.log.1"):
        (tmp_path / name).write_text(f"in {name}\n")
    poll = follower(Tools(tmp_path))
    (tmp_path / "a.log.1").unlink()
    (tmp_path / "b.log").write_text("new\n")
    assert poll() == (["new"], False)


def test_a_cursor_can_be_retried_but_not_invented_or_moved(tmp_path):
    Log(tmp_path).write(50)
    tools = Tools(tmp_path)
    cursor = tools("log_search", text="line")["cursor"]
    assert len(cursor) <= 32
    assert texts(tools("log_search", text="line", cursor=cursor)) == texts(
        tools("log_search", text="line", cursor=cursor)
    )
    with pytest.raises(WrongCursor):
        tools("log_search", text="other", cursor=cursor)
    with pytest.raises(WrongCursor):
        tools("log_tail", cursor=cursor)
    with pytest.raises(BadCursor):
        tools("log_search", text="line", cursor="0" * 24)


@pytest.mark.parametrize("name", ["app.log", "app.log.gz"])
@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_a_time_budget_stops_the_scan_and_its_cursor_gets_to_the_end(tmp_path, name, order):
    lines = [f"line {n} {'rare' if n % 300 == 0 else 'usual'}" for n in range(2000)]
    data = "".join(f"{line}\n" for line in lines).encode()
    (tmp_path / name).write_bytes(gzip.compress(data, 1) if name.endswith("gz") else data)
    tools = Tools(tmp_path, block=2048)
    tools.seconds = 0.0005
    pages = list(tools.pages("log_search", text="rare", order=order))
    assert (pages[0]["stop_reason"], pages[0]["complete"], pages[-1]["complete"]) == (
        "time_budget",
        False,
        True,
    )
    assert [text for page in pages for text in texts(page)] == lines[::300][:: 1 if order == "oldest" else -1]
    *_, first, last = tools.pages("log_summary", text="usual", group_by="file")
    assert (first["complete"], last["complete"], last["total"], last["scanned_lines"]) == (
        False,
        True,
        1993,
        2000,
    )


def test_what_is_remembered_is_never_stale(tmp_path):
    def write(day, count, width=20, mode="w"):
        with (tmp_path / "a.log").open(mode) as file:
            file.writelines(f"2026-03-{day:02}T10:00:00Z INFO {'x' * width}\n" for _ in range(count))

    def count(day):
        result = tools(
            "log_summary", since=f"2026-03-{day:02}", until=f"2026-03-{day + 1:02}", group_by="file"
        )
        return result["total"], result["scanned_lines"]

    tools = Tools(tmp_path, block=16384)
    write(1, 4000)
    assert count(2) == (0, 4000)
    write(2, 4000)  # the same size
    assert count(2) == (4000, 4000)
    write(3, 1000, mode="a")
    assert (count(2), count(3)) == ((4000, 5000), (1000, 5000))
    write(4, 3000, width=67)  # larger
    assert count(4) == (3000, 3000)


def test_a_renamed_archive_is_not_read_again(tmp_path):
    (tmp_path / "a.log").write_text("live\n")
    (tmp_path / "a.log.1.gz").write_bytes(gzip.compress(os.urandom(50_000).hex().encode())[:-9])
    tools = Tools(tmp_path)
    cursor = tools("log_tail", lines=1)["cursor"]
    (tmp_path / "a.log.1.gz").rename(tmp_path / "a.log.2.gz")
    assert tools("log_tail", cursor=cursor)["complete"]  # reading it would have met the damage


@pytest.mark.parametrize("at", range(4))
def test_compressing_as_a_cursor_is_looked_up_is_no_gap(tmp_path, monkeypatch, at):
    (tmp_path / "app.log.1").write_text("pruned\n")
    log, tools = Log(tmp_path), Tools(tmp_path)
    log.write(3)
    poll = follower(tools)
    (tmp_path / "app.log.1").unlink()
    log.rename()
    select, listings = tools.workspace.files._catalog.select, []

    def select_then_compress(*arguments, **more):
        listings.append(select(*arguments, **more))
        if len(listings) == at + 1:
            log.compress()
        return listings[-1]

    monkeypatch.setattr(tools.workspace.files._catalog, "select", select_then_compress)
    assert poll() == (log.written[3:], False)


@pytest.mark.parametrize("direction", Direction)
def test_a_piece_without_candidates_can_be_stopped_between_blocks(tmp_path, direction):
    (tmp_path / "a.log").write_text("line\n" * 20_000)
    files = Tools(tmp_path, block=1024).workspace.files
    (generation,) = files._catalog.select("").logs[0].generations
    job = files._job._replace(query=parse_query(None, text="absent"), direction=direction)
    piece = Piece(Mark("a.log", generation, 0), *direction.ordered([10_240, 81_920]))
    asked = itertools.count()
    (result,) = scan_all(job, [piece], lambda: next(asked) >= 5)
    assert result.state is State.STOPPED and 0 < result.reached.passed <= 5 * 205


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUNDS", "15"))))
def test_a_tail_may_come_between_any_two_steps_of_copytruncate(tmp_path, seed):
    rng, log, tools = random.Random(seed), Log(tmp_path), Tools(tmp_path)
    poll, seen, destroyed = follower(tools), [], set()

    def step(most):
        log.write(rng.choice([0, 1, most]))
        if rng.random() < 0.6:
            lines, gap = poll()
            assert not gap or destroyed - set(seen)
            seen.extend(lines)

    for _ in range(5):
        step(200)
        copy = log._shift()
        for share in (0, rng.random(), 1):
            data = log.path.read_bytes()
            copy.write_bytes(data[: max(int(len(data) * share), copy.stat().st_size if share else 0)])
            step(3)
        destroyed |= set(log.path.read_text().splitlines()) - set(copy.read_text().splitlines())
        os.truncate(log.path, 0)
        step(3)
        if rng.random() < 0.5:
            log.compress()
    while lines := poll()[0]:
        seen += lines
    assert seen == [line for line in log.written if line not in destroyed or line in seen]
