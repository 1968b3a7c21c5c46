"""A bundle gives the answers of the folder that it was made from."""

import gzip
import json
import lzma
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.guard.labels import Labels
from notes_diag.query.work import Work
from notes_diag.rotation.planner import make_plan
from notes_diag.sources.files.io.members import tar_members
from notes_diag.trust.policy import RotationPolicy
from notes_diag.trust.policy.guard import Label
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.walk import Skipped
from tests.bundles.packing import WRITTEN, lines, names, pack, reasons, tar, write, zipped
from tests.harness import REPO, Tools, served

FILES = {
    "var/log/app.log": lines("live", 40)
    + b"2026-03-14T09:59:00Z ERROR login password=Hunter2secret\n  at x\n",
    "var/log/app.log.1.gz": gzip.compress(lines("yesterday", 30, day=13)),
    "var/log/old/app.log.2.xz": lzma.compress(lines("before", 20, day=12)),
    "var/log/syslog": b"Mar 14 09:00:01 host cron[7]: error: no year here\n",
    "var/log/журнал.txt": lines("wide").decode().encode("utf-16"),
    "var/log/wtmp": bytes(range(256)) * 3,
    "var/log/empty.log": b"",
    f"{'long-' * 30}/{'name-' * 30}.log": lines("far"),
}
PACKERS = [
    ("b.tar", "tar cf {} ."),
    ("b.tar.gz", "tar czf {} *"),
    ("b.TGZ", "tar czf {} --format=pax ./*"),
    ("b.tar.xz", "tar cJf {} --sparse ."),
    ("b.tar.bz2", "tar cjf {} --listed-incremental=../../state ."),
    ("b.tar.zst", "zstd --version >/dev/null && tar c . | zstd -qo {}"),
    ("b.tar (1).gz", "bsdtar czf '{}' ."),
    ("b.zip", "zip -qr {} ."),
    ("b.zip", "zip -qr0 {} ."),
    ("b.zip", "zip -qr -fz {} ."),  # zip64
    ("b.zip", "zip -qr -Z bzip2 - . | cat > {}"),  # sizes after the data
    ("b.zip", "bsdtar -a -cf {} ."),
]


def answers(tools, top):
    calls = [
        ("log_list", {"file": top}),
        ("log_search", {"file": top, "level": "error", "limit": 100}),
        ("log_search", {"file": f"{top}/var/log/app.log", "text": "7", "order": "newest", "context": 1}),
        ("log_search", {"file": f"{top}/*.txt", "text": "wide"}),
        ("log_search", {"text": "Hunter2secret"}),
        ("log_summary", {"file": f"{top}/var", "group_by": "file"}),
        ("log_tail", {"file": f"{top}/var/log/app.log", "lines": 45}),
        ("log_read", {"file": f"{top}/var/log/app.log", "line": 42}),
        ("log_overview", {"since": "2026-03-14T09:00", "until": "2026-03-14T10:00"}),
    ]
    return [tools(tool, **arguments) | {"cursor": None} for tool, arguments in calls]


@pytest.mark.parametrize(("name", "command"), PACKERS)
@pytest.mark.one_in(3)
def test_every_tool_answers_as_for_the_folder(tmp_path, name, command):
    pack(command, tmp_path / "packed" / name, write(tmp_path / "loose" / name, FILES))
    packed = answers(Tools(tmp_path / "packed"), name)
    assert packed == answers(Tools(tmp_path / "loose"), name)
    assert packed[1]["complete"] and len(names(packed[1])) == 6
    assert "password=***" in packed[7]["matches"][0]["text"] and not packed[4]["matches"]


@pytest.mark.parametrize("name", ["bundle-tar-a.tar.gz", "bundle-zip-a.zip"])
def test_errors_in_a_window_are_counted(name):
    window = {"since": "2026-03-14T09:00", "until": "2026-03-14T09:05"}
    result = Tools(Path(__file__).parent / "cases")("log_summary", file=name, level="error", **window)
    assert (result["total"], result["complete"]) == (2, True)


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("packer", [tar, zipped, lambda files: tar(files, "w")])
def test_paging_gives_each_record_once(tmp_path, packer, order):
    files = {"app.log": lines("new", 60), "app.log.1.gz": gzip.compress(lines("old", 60, day=13))}
    write(tmp_path, {"b.tar": packer({"pad": b"x" * 700} | files)})
    texts = Tools(tmp_path, block=200).texts(file="b.tar/app.log", limit=7, order=order)
    expected = (lines("old", 60, day=13) + lines("new", 60)).decode().splitlines()
    assert texts == (expected if order == "oldest" else expected[::-1])


@pytest.mark.parametrize("packer", [tar, zipped, lambda files: tar(files, "w")])
def test_among_many_small_members(tmp_path, packer):
    files = {f"host{n % 3}/job{n}x.log": lines(f"job{n}x") for n in range(250)}
    files["host1/job7x.log.1.gz"] = gzip.compress(lines("job7x", day=13))
    write(tmp_path, {"packed/b.tar": packer(files)})
    folders = tmp_path / "packed", write(tmp_path / "loose/b.tar", files).parent
    packed, loose = (Tools(each)("log_search", text="job7x") for each in folders)
    assert packed == loose and (len(packed["matches"]), packed["coverage"]["files_read"]) == (6, 251)


def test_bundles_in_bundles(tmp_path):
    inner = {"a.tar": tar({"a.log": lines("a")}, "w"), "b.tgz": tar({"c.zip": zipped({"c.log": lines("c")})})}
    write(tmp_path, {"o.zip": zipped(inner), "p.tar": tar(inner, "w")})
    result = Tools(tmp_path)("log_search", level="error")
    assert result["complete"] and [x["text"][-3] for x in result["matches"]] == ["a", "c", "a", "c"]
    assert names(result) == [
        f"{o}/{x}" for o in ("o.zip", "p.tar") for x in ("a.tar/a.log", "b.tgz/c.zip/c.log")
    ]


def test_what_selects_a_bundle(tmp_path):
    data = tar({"logs/a.log": lines("a"), "logs/b.txt": lines("b")})
    write(tmp_path, {"s.tgz": data, "download": data, "app.log": lines("x"), "my.tar.log": lines("y")})
    tools = Tools(tmp_path)
    for file, expected in {
        "*.tgz": ["s.tgz/logs/a.log", "s.tgz/logs/b.txt"],
        "*.txt": ["s.tgz/logs/b.txt"],
        "s.tgz/logs/": ["s.tgz/logs/a.log", "s.tgz/logs/b.txt"],
        "download/*.log": ["download/logs/a.log"],
        "my.tar.log": ["my.tar.log"],
    }.items():
        assert names(tools("log_search", file=file)) == expected
    assert reasons(tools("log_search")) == {"download": Skipped.UNOPENED}


@pytest.mark.parametrize("name", ["app.log.1.zip", "app-2026-03-13.log.zip", "app.log-20260313.tar.gz"])
def test_a_log_has_the_bundles_that_are_named_as_its_archives(tmp_path, name):
    packed = (zipped if name.endswith("zip") else tar)({"logs/old.txt": lines("old", day=13)})
    write(tmp_path, {"app.log": lines("new"), name: packed, "api.log.1.zip": packed, "app/a.log": lines("a")})
    tools = Tools(tmp_path)
    for file in ("app.log", "app*.log"):
        result = tools("log_search", file=file, text="old")
        assert (names(result), result["complete"]) == ([f"{name}/logs/old.txt"], True)
    assert names(tools("log_search", file="app")) == ["app/a.log"]


def test_a_tail_follows_a_log_into_its_zip(tmp_path):
    write(tmp_path, {"app.log": lines("old", 3)})
    tools = Tools(tmp_path)
    cursor = tools("log_tail", file="app.log")["cursor"]
    (tmp_path / "app.log").unlink()
    write(tmp_path, {"app.log.1.zip": zipped({"app.log.1": lines("old", 5)}), "app.log": lines("new", 1, 15)})
    result = tools("log_tail", file="app.log", cursor=cursor)
    assert [match["text"][-5:] for match in result["matches"]] == ["old 3", "old 4", "new 0"]
    assert result["complete"]


def test_zips_of_windows_and_macos(tmp_path):
    attributes = b"\0\5\x16\7\0\2\0\0Mac OS X"
    mac = {"logs/": b"", "logs/a.log": lines("a"), "__MACOSX/logs/._a.log": attributes}
    windows = zipped({"Logs\\w.log": lines("w")}, zipfile.ZIP_LZMA, create_system=0)
    write(tmp_path, {"m.zip": zipped(mac), "m.tgz": tar({"./._a.log": attributes}), "w.zip": windows})
    result = Tools(tmp_path, timezone=ZoneInfo("Asia/Tokyo"))("log_list")
    assert [row["file"] for row in result["files"]] == ["m.zip/logs/a.log", "w.zip/Logs/w.log"]
    assert result["files"][1]["modified"].startswith(
        "2026-03-14T23:00:0"
    )  # a local time, in the policy's zone


@pytest.mark.parametrize("modified", [0, -5, 1 << 60])
def test_a_member_with_no_real_time_has_its_bundles(tmp_path, modified):
    write(tmp_path, {"b.tar": tar({"a.log": {"mtime": modified}}, "w", format=tarfile.GNU_FORMAT)})
    assert Tools(tmp_path)("log_list")["files"][0]["modified"] == "2026-03-14T23:00:00+00:00"


@pytest.mark.parametrize("command", ["tar cSf {} .", "tar cSzf {} --format=pax .", "bsdtar czf {} ."])
def test_a_log_with_holes(tmp_path, command):
    (tmp_path / "loose").mkdir()
    with (tmp_path / "loose/app.log").open("wb") as log:
        for number in range(30):  # more than GNU's first header has room for
            log.seek((number + 1) << 26)
            log.write(lines(f"part{number}"))
    pack(command, tmp_path / "packed/b.tar", tmp_path / "loose")
    assert len(Tools(tmp_path / "packed").texts(file="b.tar/app.log", level="error")) == 30


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.text("aя /=\n.", max_size=300), st.binary(max_size=1100)), max_size=4),
    st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
)
def test_tar_headers_are_read_as_they_were_written(members, form):
    members = [(f"x{name}x", content) for name, content in members]
    data = tar(members, "w", format=form) * 2  # as cat joins them
    found = [x for x in tar_members(lambda lo, hi: data[lo:hi]) if x.name != "/"]
    assert [(x.name.lstrip("/"), data[x.start : x.start + x.size]) for x in found] == members * 2
    assert all(each.modified == WRITTEN for each in found)


def test_names_are_data(tmp_path):
    given_names = ["/etc/abs.log", "../../up.log", "a//./b.log", "x\n\x1b[2J.log", "caf\udce9.log", "."]
    write(tmp_path, {"logs/b.tgz": tar({name: lines("n") for name in given_names})})
    shown = ["_", "__/__/up.log", "a/b.log", "caf\\xe9.log", "etc/abs.log", "x\\x0a\\x1b[2J.log"]
    with served("--logs", tmp_path / "logs") as tools:
        assert names(tools("log_search", level="error")) == [f"b.tgz/{name}" for name in shown]
        for name in shown:
            assert tools("log_read", file=f"b.tgz/{name}", line=2)["matches"][0]["level"] == "error"
        assert tools.refusal("log_search", file="b.tgz/../../up.log")["error"] == "outside_roots"
    assert [path.name for path in tmp_path.rglob("*")] == ["logs", "b.tgz"]


def test_of_members_with_one_name_the_last_counts_and_the_rest_is_said(tmp_path):
    members = [
        ("a.log", lines("first")),
        ("./a.log", lines("last")),
        ("d", lines("file")),
        ("d/e", lines("e")),
    ]
    tools = Tools(write(tmp_path, {"b.tgz": tar(members)}))
    result = tools("log_search", level="error")
    assert [match["text"].split()[2] for match in result["matches"]] == ["last", "e"]
    assert reasons(result) == dict.fromkeys(["b.tgz/a.log", "b.tgz/d"], Skipped.SAME_NAME)
    assert not result["complete"]
    assert "first" in tools.texts(file="b.tgz/a.log~1")[0] and "file" in tools.texts(file="b.tgz/d~1")[0]


def test_links_and_devices_are_not_followed(tmp_path):
    write(tmp_path, {"secret.log": lines("secret")})
    links = {"soft.log": "real/a.log", "current": "real", "quiet.log": "/dev/null"}
    members = {"real/a.log": lines("a"), "hard.log": {"type": tarfile.LNKTYPE, "linkname": "./real/a.log"}}
    members |= {name: {"type": tarfile.SYMTYPE, "linkname": target} for name, target in links.items()}
    members |= {"pipe": {"type": tarfile.FIFOTYPE}, "tty": {"type": tarfile.CHRTYPE}}
    out = {"out.log": {"type": tarfile.SYMTYPE, "linkname": str(tmp_path / "secret.log")}}
    link = zipped({"out.log": "../secret.log"}, create_system=3, external_attr=0o120777 << 16)
    tools = Tools(write(tmp_path / "logs", {"b.tgz": tar(members), "c.tgz": tar(out), "d.zip": link}))
    whole = tools("log_search", file="b.tgz")
    assert (names(whole), whole["complete"]) == (["b.tgz/real/a.log"], True)
    for file in ("b.tgz/soft.log", "b.tgz/hard.log", "b.tgz/current/a.log", "*/current/*", "c.tgz", "d.zip"):
        result = tools("log_search", file=file)
        assert not (result["matches"] or result["complete"])
        assert set(reasons(result).values()) == {Skipped.BUNDLE_LINK}


def test_a_containers_folder_keeps_its_name_and_its_secrets(tmp_path):
    folder, line = (
        f"containers/{'c' * 64}",
        {"log": "up\n", "stream": "stdout", "time": "2026-03-14T09:00:00Z"},
    )
    config = json.dumps({"Name": "/web", "Config": {"Env": ["up=private"]}})
    files = {f"{folder}/{'c' * 64}-json.log": json.dumps(line) + "\n", f"{folder}/config.v2.json": config}
    result = Tools(write(tmp_path, {"b.zip": zipped(files)}))("log_search", text="up")
    assert names(result) == ["b.zip/containers/web/web-json.log"]


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_bundle_that_is_replaced_while_a_cursor_is_out(tmp_path, mode, in_place):
    def replace(members):
        write(tmp_path, {"b.tar" if in_place else "new": tar(members, mode)})
        in_place or os.rename(tmp_path / "new", tmp_path / "b.tar")

    tools = Tools(write(tmp_path, {"b.tar": tar({"a.log": lines("one", 10)}, mode)}))
    first = tools("log_search", limit=4)
    replace({"0.txt": b"\n" * 900, "a.log": lines("one", 12)})  # collected again, a little later
    rest = tools("log_search", cursor=first["cursor"], limit=2000)
    texts = [x["text"] for x in first["matches"] + rest["matches"] if x["text"]]
    assert texts == lines("one", 12).decode().splitlines() and not rest.get("gap")
    replace({"a.log": lines("two", 10)})
    other = tools("log_search", cursor=first["cursor"], limit=100)
    assert other["gap"] and [x["text"] for x in other["matches"]] == lines("two", 10).decode().splitlines()


def test_the_index_serves_members_and_goes_with_their_bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    logs = write(tmp_path / "logs", {"b.tgz": tar({"a.log": lines("one", 900)})})

    def entries_after_indexing(politely):
        Tools(logs, block=2000).workspace.files.build_index("", Work(), politely)
        return len([path for path in (tmp_path / "cache").glob("*/*") if len(path.name) == 32])

    assert [entries_after_indexing(politely) for politely in (True, False, True)] == [0, 1, 1]
    assert Tools(logs, block=2000)("log_summary", level="error")["total"] == 300
    write(logs, {"b.tgz": tar({"a.log": lines("one", 900).replace(b"ERROR one 898", b"DEBUG one 898")})})
    assert Tools(logs, block=2000)("log_summary", level="error")["total"] == 299
    (logs / "b.tgz").unlink()
    assert entries_after_indexing(True) == 0


def test_the_policys_globs_apply_to_members(tmp_path):
    write(tmp_path, {"b.zip": zipped({"win/a.log": "2026-03-14 09:00:00 ошибка\n".encode("cp1251")})})
    assert len(Tools(tmp_path, encodings={"*/win/*": "cp1251"}).texts(text="ошибка")) == 1


@pytest.mark.parametrize(
    ("glob", "name", "covers"),
    [
        ("billing/*", "b.tgz/var/billing/pay.log", True),
        ("billing/*", "b.tgz/var/archive/pay.log.1", True),
        ("billing/*", "b.tgz/var/archive/web.log.1", False),
        ("pay.log", "b.tgz/var/archive/pay.log.1", True),
        ("pay.log", "b.tgz/var/billing/pay.log~1", True),
        ("*.tgz", "b.tgz/var/web/web.log", True),
        ("logs/b.tgz", "b.tgz/var/web/web.log", True),
        ("link.tgz", "b.tgz/var/web/web.log", True),
        ("b.tgz", "link.tgz/var/web/web.log", True),
        ("billing/*", "b.tgz/var/web/web.log", False),
    ],
)
def test_labels_cover_members_as_they_do_files(tmp_path, glob, name, covers):
    members = ["billing/pay.log", "archive/pay.log.1", "archive/web.log.1", "web/web.log"]
    logs = write(tmp_path / "logs", {"b.tgz": tar({f"var/{each}": lines("x") for each in members})})
    (logs / "link.tgz").symlink_to("b.tgz")
    labels = Labels(Tools(logs, labels={glob: Label(("chat",))}).workspace)
    assert (labels.of_files_read([name]) | labels.of_links() == {glob}) == covers


@pytest.mark.parametrize("bundle", ["pay.log.1.zip", "pay.log-20260301.tar.gz", "old/pay.log.2.tgz"])
def test_a_logs_label_covers_its_archives_that_are_bundles(tmp_path, bundle):
    labels = Labels(Tools(tmp_path, labels={"billing/pay.log": Label(("chat",))}).workspace)
    assert labels.of_file(f"billing/{bundle}/x.txt") and not labels.of_file(f"web/{bundle}/x.txt")


def test_a_member_is_never_rotated(tmp_path):
    tools = Tools(write(tmp_path, {"b.tar": tar({"app.log": lines("a")}, "w")}))
    assert tools.texts(file="b.tar/app.log")
    with pytest.raises(Refusal) as refusal:
        make_plan(tools.workspace.log_roots, RotationPolicy(files=("*",)), "b.tar/app.log")
    assert refusal.type.__name__ in ("NotLive", "NoSuchLog")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["b.tgz"], ["b.tgz/a.log", "b.tgz/web/b.log"]),
        (["b.tgz/web/b.log"], ["b.tgz/web/b.log"]),
        (["--logs", "b.tgz", "web/*.log"], ["b.tgz/web/b.log"]),
        (["-"], ["stdin/a.log", "stdin/web/b.log"]),
    ],
)
def test_on_the_command_line(tmp_path, words, expected):
    data = tar({"a.log": lines("a"), "web/b.log": lines("b")})
    write(tmp_path, {"b.tgz": data, "other.log": lines("other")})
    (tmp_path / "tmp").mkdir()
    done = subprocess.run(
        [sys.executable, "-m", "notes_diag", "search", "--json", "ERROR", *words],
        input=data,
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": str(REPO)},
    )
    assert (names(json.loads(done.stdout)), done.stderr) == (expected, b"")
    assert not list((tmp_path / "tmp").iterdir())
