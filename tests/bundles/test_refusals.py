"""A bundle that cannot be read says why, soon and in little memory, and the other logs are still answered."""

import gzip
import json
import os
import random
import resource
import struct
import subprocess
import sys
import tarfile
import time
import zipfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.query.work import Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.files.io import bundle
from notes_diag.sources.files.single import NotReached
from notes_diag.sources.files.source import NotALog
from notes_diag.trust.walk import Skipped
from tests.bundles.packing import lines, names, pack, reasons, tar, write, zipped
from tests.harness import SERVER, Tools, served

MIB = 1 << 20
ZEROS = gzip.compress(bytes(4 * MIB))


def header(name, **attributes):
    info = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.GNU_FORMAT)


def with_directory(data, change):
    """A zip whose list of members is rewritten."""
    start, end = data.index(b"PK\1\2"), data.rindex(b"PK\5\6")
    entries = change(data[start:end])
    many = min(entries.count(b"PK\1\2"), 0xFFFF)
    return data[:start] + entries + struct.pack("<4s4xHHIIH", b"PK\5\6", many, many, len(entries), start, 0)


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth else {"a.log": lines("deep")})


def pax(fields):
    padding = bytes(-len(fields) % 512)
    return header("x", type=tarfile.XHDTYPE, size=len(fields)) + fields + padding + header("a") + bytes(1024)


HOSTILE = {
    "huge.tgz": (lambda: gzip.compress(header("a.log", size=1 << 40)) + ZEROS * 50, Skipped.EXPANDS),
    "endless.tgz": (lambda: gzip.compress(header("a.log")) + ZEROS * 500, Skipped.EXPANDS),
    "overlapping.zip": (
        lambda: with_directory(zipped({"a.log": bytes(8 * MIB)}), lambda entry: entry * 5000),
        Skipped.DAMAGED_BUNDLE,
    ),
    "huge.zip": (
        lambda: with_directory(
            zipped({"a.log": b"a"}), lambda x: x[:24] + struct.pack("<I", 3 << 30) + x[28:]
        ),
        Skipped.EXPANDS,
    ),
    "many.zip": (lambda: with_directory(zipped({"a": b""}), lambda x: x * 400_000), Skipped.MANY_MEMBERS),
    "many.tgz": (lambda: gzip.compress(header("a") * 2000) * 500, Skipped.MANY_MEMBERS),
    "long.tgz": (lambda: tar({"a/" * 400_000 + "a": b""}), Skipped.MANY_MEMBERS),
    "header.tgz": (
        lambda: gzip.compress(header("x", type=tarfile.GNUTYPE_LONGNAME, size=1 << 30)) + ZEROS * 256,
        Skipped.DAMAGED,
    ),
    "digits.tar": (lambda: pax(b"1" * 900_000), Skipped.DAMAGED),
    "backwards.tar": (lambda: pax(b"14 size=-1536\n"), Skipped.DAMAGED),
    "cut.zip": (lambda: zipped({"a.log": lines("a", 99)})[:-30], Skipped.DAMAGED_BUNDLE),
}


def test_hostile_bundles_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    # A size that lies: bzip2 packs these 40 MiB into a few dozen bytes, and the zip says that they are 9.
    lying = zipped({"a.log": b"a" * 40 * MIB}, zipfile.ZIP_BZIP2)
    lying = with_directory(lying, lambda entry: entry[:24] + struct.pack("<I", 9) + entry[28:])
    files = {name: make() for name, (make, _) in HOSTILE.items()}
    write(tmp_path, files | {"good.log": lines("good"), "nested.zip": nested(6), "lying.zip": lying})

    def cap():
        for kind, most in (("DATA", 300 * MIB), ("FSIZE", 8 * MIB), ("CPU", 15)):
            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))

    command = [sys.executable, "-m", "notes_diag", "list", "--json", "--all", "--logs", tmp_path]
    result = json.loads(subprocess.run(command, capture_output=True, preexec_fn=cap, check=True).stdout)
    assert reasons(result) == {name: reason for name, (_, reason) in HOSTILE.items()} | {
        "nested.zip/in.zip/in.zip/in.zip": Skipped.TOO_DEEP,
        "lying.zip/a.log": Skipped.DAMAGED,
    }
    assert result["files"][0]["file"] == "good.log"


def test_one_bad_bundle_shows_only_where_it_is_selected(tmp_path):
    tools = Tools(write(tmp_path, {"app.log": lines("a"), "bad.zip": b"PK\3\4 cut off"}))
    everything, one = tools("log_search", level="error"), tools("log_search", level="error", file="app.log")
    assert names(everything) == names(one) == ["app.log"]
    assert (everything["complete"], reasons(everything)) == (False, {"bad.zip": Skipped.DAMAGED_BUNDLE})
    assert one["complete"] and not reasons(one)


def test_an_encrypted_member_is_named_and_the_others_read(tmp_path):
    loose = write(tmp_path / "loose", {"open.log": lines("open"), "shut.log": lines("shut")})
    pack("zip -q {0} open.log && zip -qP secret {0} shut.log", tmp_path / "logs/b.zip", loose)
    result = Tools(tmp_path / "logs")("log_search")
    assert (names(result), reasons(result)) == (["b.zip/open.log"], {"b.zip/shut.log": Skipped.ENCRYPTED})
    assert not result["complete"]
    with pytest.raises(NotReached):
        Tools(tmp_path / "logs")("log_read", file="b.zip/shut.log", line=1)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_what_came_before_a_cut_is_read(tmp_path, mode):
    noise = "".join(f"{random.Random(n).getrandbits(256):x}\n" for n in range(3000)).encode()
    data = tar({"a.log": lines("a"), "b.log": noise, "c.log": lines("c")}, mode)
    result = Tools(write(tmp_path, {"b.tar": data[: len(data) // 2]}))("log_summary", group_by="file")
    assert {group["key"] for group in result["matches"]} == {"b.tar/a.log", "b.tar/b.log"}
    assert reasons(result) == dict.fromkeys(["b.tar", "b.tar/b.log"], Skipped.DAMAGED)


@settings(max_examples=150)
@given(st.sampled_from([tar, zipped]), st.integers(0, 999), st.integers(0, 255), st.booleans())
def test_damage_is_never_silent(tmp_path_factory, packer, where, byte, is_cut):
    members = {"a.log": lines("a"), "b.log": lines("b")}
    data = bytearray(packer(members))
    at = where % len(data)
    data[at : None if is_cut else at + 1] = [byte]
    try:
        result = Tools(
            write(tmp_path_factory.mktemp("logs"), {"b.zip" if packer is zipped else "b.tgz": data})
        )("log_search", text="2026")
    except (NoSuchLog, NotALog):
        return
    if result["complete"] and len(data) > 2:  # or it has not even the mark of its kind
        texts = sorted(match["text"] for match in result["matches"])
        assert texts == sorted(b"".join(members.values()).decode().splitlines())


@pytest.mark.parametrize("packer", [tar, zipped])
def test_unpacking_goes_on_in_the_next_call(tmp_path, monkeypatch, packer):
    monkeypatch.setattr(bundle, "_STEP", 500)
    tools = Tools(write(tmp_path, {"b.tar": packer({"a.log": lines("a", 300)}), "c.log": lines("c")}))
    for calls in count():
        steps, work = count(), Work()
        work.out_of_time = lambda steps=steps: next(steps) > 8
        listed = {row.name: row.bytes for row in tools.workspace.files.listing("", work)}
        if not work.skipped:
            break
        assert (list(listed), set(work.skipped.values())) == (["c.log"], {Skipped.UNPACKING}) and calls < 9
    assert calls > 1 and tools.texts(file="b.tar", limit=500) == lines("a", 300).decode().splitlines()


def test_a_zip_is_unpacked_only_as_far_as_it_is_selected_and_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "MOST_SPOOLED", 1000)
    files = {"big.log": lines("big", 99), "small.log": lines("small")}
    tools = Tools(write(tmp_path, {"b.zip": zipped(files), "c.tgz": tar(files)}))
    assert tools("log_search", file="b.zip/small.log")["complete"]
    assert reasons(tools("log_search")) == dict.fromkeys(["b.zip/big.log", "c.tgz"], Skipped.NO_ROOM)


@pytest.mark.parametrize(("mode", "is_read"), [("w", False), ("w:gz", True)])
def test_a_member_never_gives_anothers_text_when_its_bundle_changes_in_mid_call(tmp_path, mode, is_read):
    tools = Tools(write(tmp_path, {"b.tar": tar({"a.log": lines("a")}, mode)}))
    (row,) = tools.workspace.files.listing("", work := Work())
    time.sleep(0.02)  # a tick of the file system's clock
    write(tmp_path, {"b.tar": tar({"secret.log": lines("secret")}, mode)})
    assert set(row.details(work)[-1]) == set(lines("a").splitlines() if is_read else ())
    (tmp_path / "b.tar").unlink()
    assert not row.details(work).format


def test_the_spool_is_private_made_again_if_lost_and_gone_after_a_kill(tmp_path):
    write(tmp_path, {"b.tgz": tar({"app.log": lines("a", 10)})})
    with served("--logs", tmp_path, command=SERVER, TMPDIR=str(tmp_path)) as tools:
        first = tools("log_search", limit=4)
        (spool,) = tmp_path.glob(".notes-diag-*/*")
        assert "app" not in spool.name and not (spool.stat().st_mode | spool.parent.stat().st_mode) & 0o77
        spool.unlink()
        rest = tools("log_search", cursor=first["cursor"])
        assert (len(rest["matches"]), names(rest), rest["complete"]) == (6, ["b.tgz/app.log"], True)
        tools.wire.process.kill()
        deadline = time.monotonic() + 20
        while spool.parent.exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_an_unused_spool_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "KEPT_SECONDS", 0.2)
    monkeypatch.setattr(bundle.workers, "are_started", lambda: True)
    folder = Path(bundle._spool_folder(os.getpid()))
    tools, before = Tools(write(tmp_path, {"b.tgz": tar({"a.log": lines("a")})})), set(folder.iterdir())
    tools.workspace.files.listing("", Work())
    (spool,) = set(folder.iterdir()) - before
    deadline = time.monotonic() + 20
    while spool.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert len(tools.texts()) == 3
