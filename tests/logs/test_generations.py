"""Which files make up a log, as rotators, logging libraries and container runtimes leave them."""

import gzip
import itertools
import json
import os
import random
import shutil
import subprocess
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from notes_diag.sources.files.discover import catalog
from notes_diag.sources.files.discover.catalog import Catalog
from notes_diag.sources.files.discover.evidence import Evidence
from notes_diag.sources.files.discover.families import Families
from notes_diag.trust.roots import OutsideRoots, Roots
from notes_diag.trust.skills import Skills
from notes_diag.trust.walk import Skipped
from tests.harness import Tools

LOGROTATE = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
START = datetime(2026, 3, 1, tzinfo=UTC)


def lines(hour, label="app", count=3):
    times = (START + timedelta(hours=hour, minutes=n) for n in range(count))
    return [f"{time:%Y-%m-%dT%H:%M:%SZ} INFO {label} {hour}.{n}" for n, time in enumerate(times)]


def write(path, texts, mode="wb"):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = "".join(f"{text}\n" for text in texts).encode()
    with path.open(mode) as file:
        file.write(gzip.compress(data) if ".gz" in path.name else data)
    return texts


def history(folder, names):
    """An hour to each file, oldest first. They are written out of order, as a copy would be."""
    for hour, name in sorted(enumerate(names), key=lambda _: random.Random(_[1]).random()):
        write(folder / name, lines(hour))
    return [line for hour in range(len(names)) for line in lines(hour)]


def select(*folders, file=""):
    return Catalog(Roots("logs", list(map(str, folders))), {}).select(file)


def layout(*folders, file=""):
    return {log.name: [each.name for each in log.selected()] for log in select(*folders, file=file).logs}


# The log's name, then its files from the oldest.
HISTORIES = {
    "dateext": "app.log: app.log-20260227.gz app.log-20260228 app.log",
    "dateformat hour": "app.log: app.log-2026022823.gz app.log-2026030100 app.log",
    "dateformat seconds": "app.log: app.log-20260301-1772323200 app.log-20260301-1772326800 app.log",
    "dateformat epoch": "app.log: app.log.1772323200.gz app.log.1772326800 app.log",
    "dateformat month": "app.log: app.log-202512.gz app.log-202601 app.log",
    "dateformat week": "app.log: app.log-2025-52.gz app.log-2026-01 app.log",
    "dateformat bare": "app.log: app.log20260228 app.log20260301 app.log",
    "dateformat day first": "app.log: app.log-28-02-2026 app.log-01-03-2026 app.log",
    "extension": "app.log: app.3.log.gz app.2.log.gz app.1.log app.log",
    "olddir": "app.log: old/app.log.10.gz old/app.log.2.gz old/app.log.1 app.log",
    "olddir of any name": "app.log: done/app.log.2.gz done/app.log.1 app.log",
    "olddir beside": "web/app.log: archive/app.log.2.gz archive/app.log.1 web/app.log",
    "olddir that mirrors": "web/app.log: archive/web/app.log-20260228.gz web/app.log",
    "olddir and no live file": "app.log: old/app.log.2.gz old/app.log.1",
    "python": "app.log: app.log.2026-02-28_09 app.log.2026-02-28_10 app.log.2026-03-01_00 app.log",
    "log4j2": "app.log: 2025-12/app-12-31-2025-1.log.gz 2026-01/app-01-02-2026-2.log.gz "
    "2026-01/app-01-02-2026-10.log.gz app.log",
    "log4j2 by size": "app.log: app-1.log.gz app-2.log.gz app-3.log.gz app.log",
    "log4j2 plain": "app.log: app-1.log app-2.log app.log",
    "log4j2 direct": "app.log: app-2026-02-28-1.log.gz app-2026-02-28-2.log.gz app-2026-03-01-1.log",
    "logback": "app.log: archived/app.2026-02-28.0.log archived/app.2026-02-28.1.log app.log",
    "logback folders": "app.log: 2025/12/app.log 2026/01/app.log 2026/02/app.log",
    "logback after the name": "app.log: app.log.2026-02-28.log app.log.2026-03-01.log app.log",
    "spring boot": "spring.log: spring.log.2026-02-28.0.gz spring.log.2026-02-28.1.gz spring.log",
    "pm2": "api-out.log: api-out__2026-02-28_00-00-00.log.gz api-out__2026-03-01_00-00-00.log api-out.log",
    "winston": "app.log: app.log app1.log app2.log",
    "winston zipped": "app.log: app.log.gz app1.log.gz app2.log",
    "winston tailable": "app.log: app2.log app1.log app.log",
    "winston daily": "app.log: app-2026-02-28.log.gz app-2026-03-01.log.gz app-2026-03-01.log.1.gz "
    "app-2026-03-01.log.2",
    "winston date first": "app.log: 2026-02-28-app.log 2026-03-01-app.log",
    "serilog": "log.txt: log20260228.txt log20260301.txt log20260301_001.txt log20260301_002.txt",
    "serilog by size": "log.txt: log.txt log_001.txt log_002.txt",
    "serilog by month": "log.txt: log-202602.txt log-202602_010.txt log-202603.txt",
    "nlog sequence": "logs/app.log: archives/app.00000.log archives/app.00001.log logs/app.log",
    "nlog rolling": "app.log: app.1.log app.0.log app.log",
    "nlog 6": "app.log: app_07.log app_08.log app.log",
    "nlog by day": "app.log: app-2026-03-01.0.log app-2026-03-01.1.log app-2026-03-01.log",
    "nlog folders": "app.log: 2026-02-28/app.log 2026-03-01/app.log",
    "a dated file rotated": "app.log: app-2026-03-01.log.20260301T100000.000000Z app-2026-03-01.log",
    "set aside": "app.log: app.log.2 app.log-2026030114.backup app.log.1 app.log-2026030215.backup app.log",
    "set aside, extension": "app.log: app.2.log.gz app.1.log.gz-2026030114.backup app.1.log app.log",
    "kubelet": "0.log: 0.log.20260301-090000.gz 0.log.20260301-100000 0.log",
}


@pytest.mark.parametrize("case", HISTORIES.values(), ids=HISTORIES)
def test_a_name_selects_its_generations_in_order(tmp_path, case):
    log, *names = case.replace(":", "").split()
    written = history(tmp_path, names)
    assert layout(tmp_path) == layout(tmp_path, file=log) == {log: names}
    tools = Tools(tmp_path)
    assert tools.texts(file=log) == written
    assert [match["text"] for match in tools("log_tail", lines=4)["matches"]] == written[-4:]
    if names[0] != log:
        assert tools.texts(file=names[0]) == written[:3]


@pytest.mark.parametrize(
    "others",
    [
        "app.logic app-worker.log app2.log app-8001.log",
        "app1.log app2.log",
        "app-0.log app-1.log",
        "app.1.log app.2.log",
        "app.log.8001 app.log.8002",
        "billing/app.log billing/app.log.1",
        "billing/app.log.1.gz",
        "billing/app.log.1 billing/other.log",
        "billing/app-2026-03-01.log",
        "backup/app-2026-03-01.log",
        "old/app.log old/app.log.1",
        "2026-03-01/app.log",
    ],
)
def test_logs_that_ran_side_by_side_stay_apart(tmp_path, others):
    own = write(tmp_path / "app.log", lines(0))
    for name in others.split():
        write(tmp_path / name, lines(0, name))
    tools = Tools(tmp_path)
    result = tools("log_search", file="app.log")
    assert ([match["text"] for match in result["matches"]], result["complete"]) == (own, True)
    assert layout(tmp_path)["app.log"] == ["app.log"]
    assert len(tools.texts()) == 3 + 3 * len(others.split())


@pytest.mark.parametrize(
    "names",
    [
        "app.log.10.gz app.log.2.gz app.log.1 app.log",
        "app.2.log app.1.log app.log",
        "app-2026-02-28.log.gz app-2026-03-01-2.log app-2026-03-01-10.log app.log",
        "app.log app_001.log app_002.log",
    ],
)
def test_names_give_the_order_where_records_have_no_times(tmp_path, names):
    for name in reversed(names.split()):
        write(tmp_path / name, [f"in {name}"])
    assert layout(tmp_path) == {"app.log": names.split()}


@pytest.mark.parametrize("archive", ["app.1.log", "app.1.log.gz", "old/app.1.log", "app.log.1"])
def test_an_old_worker_may_go_on_writing_to_the_archive(tmp_path, archive):
    new = write(tmp_path / "app.log", lines(1, "new", 4))
    old = write(tmp_path / archive, lines(0, "old", 4) + lines(1, "old", 5))
    result = Tools(tmp_path)("log_search", file="app.log")
    assert ([match["text"] for match in result["matches"]], result["complete"]) == (old + new, True)


@pytest.mark.parametrize("other", ["app.1.log", "done/app.log.1"])
def test_what_began_a_moment_before_its_log_is_in_doubt(tmp_path, other):
    write(tmp_path / "app.log", lines(1, count=30))
    write(tmp_path / other, ["2026-03-01T00:59:58Z INFO starting", *lines(1, "other", 30)])
    assert select(tmp_path, file="app.log").skipped == {other: Skipped.MAYBE_ARCHIVE}


def test_a_tail_knows_the_file_that_it_has_followed(tmp_path):
    tools, (first, *rest) = Tools(tmp_path), lines(0, "old", 5)
    write(tmp_path / "app.log", [first])
    cursor = tools("log_tail", file="app.log")["cursor"]
    write((tmp_path / "app.log").rename(tmp_path / "app.1.log"), rest, "ab")
    new = write(tmp_path / "app.log", lines(0, "new", 5))
    page = tools("log_tail", file="app.log", cursor=cursor)
    assert ([match["text"] for match in page["matches"]], page["complete"]) == (rest + new, True)


def test_part_of_a_copy_that_was_set_aside_is_not_read_twice(tmp_path):
    written = history(tmp_path, ["app.log.2.gz", "app.log.1", "app.log"])
    write(tmp_path / "app.log.1.gz-2026030114.backup", written[:2])
    assert Tools(tmp_path).texts(file="app.log") == written


@pytest.mark.parametrize("busy_with", ["other files", "the log"])
def test_a_folder_that_never_holds_still(tmp_path, monkeypatch, busy_with):
    tools, live, turns = Tools(tmp_path), tmp_path / "app.log", itertools.count(1)
    write(live, lines(0))
    cursor, gather, written = tools("log_tail", file="app.log")["cursor"], Families.gather, []

    def disturbed(*arguments):
        turn = next(turns)
        if busy_with == "the log":
            live.rename(tmp_path / f"app.log-{1772323200 + turn}")
        (tmp_path / f"upload{turn}.tmp").touch()
        written.extend(write(live, lines(turn), "ab"))
        return gather(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(catalog, "_ATTEMPTS_SECONDS", 0)
        patch.setattr(Families, "gather", disturbed)
        first = tools("log_tail", file="app.log", cursor=cursor)
        assert (
            first["complete"] == tools("log_search", file="app.log")["complete"] == (busy_with != "the log")
        )
    second = tools("log_tail", file="app.log", lines=1000, cursor=first["cursor"])
    assert [match["text"] for match in first["matches"] + second["matches"]] == written
    assert "gap" not in first and second["complete"]


def test_what_starts_after_the_live_file_is_no_archive_of_it(tmp_path):
    history(tmp_path, ["app.log", "billing/app.log.1"])
    assert select(tmp_path, file="app.log").skipped == {}
    assert layout(tmp_path, file="app.log") == {"app.log": ["app.log"]}


def test_a_numbered_file_with_archives_of_its_own_is_a_log(tmp_path):
    history(tmp_path, ["api-1__2026-03-01_00-00-00.log", "api-1.log", "api.log"])
    assert set(layout(tmp_path)) == {"api-1.log", "api.log"}


def test_files_without_times_are_one_log_only_if_they_were_filled_to_one_size(tmp_path):
    for name, count in {"app.log": 200, "app1.log": 201, "app2.log": 7, "w.log": 200, "w1.log": 90}.items():
        write(tmp_path / name, [f"in {name[:1]} {len(name) + count}"] * count)
        os.utime(tmp_path / name, (0, 1_772_323_200 + int(name[-5] in "12" and name[-5])))
    assert layout(tmp_path) == {
        "app.log": ["app.log", "app1.log", "app2.log"],
        "w.log": ["w.log"],
        "w1.log": ["w1.log"],
    }
    assert select(tmp_path, file="w.log").skipped == {"w1.log": Skipped.MAYBE_ARCHIVE}


@pytest.mark.parametrize(
    ("log", "names"),
    [("app.log", ["done/app.log.1"]), ("a/app.log", ["archive/app.log.1", "b/app.log"])],
    ids=["nothing shows whose", "two logs have the name"],
)
def test_an_archive_that_may_be_another_logs_is_named_and_not_counted(tmp_path, log, names):
    for name in (log, *names):
        write(tmp_path / name, [f"in {name}"])
    found = select(tmp_path, file=log)
    assert (layout(tmp_path, file=log), found.skipped) == ({log: [log]}, {names[0]: Skipped.MAYBE_ARCHIVE})
    assert not select(tmp_path).skipped


def test_an_olddir_may_be_a_root_of_its_own(tmp_path):
    names = ["archive/app.log.1.gz", "web/app.log"]
    history(tmp_path, names)
    assert layout(tmp_path / "web", tmp_path / "archive", file="web/app.log") == {"web/app.log": names}


@pytest.mark.parametrize("file", ["", "app.log", "app-*.log"])
def test_a_tail_goes_on_into_the_next_days_file(tmp_path, file):
    tools, today = Tools(tmp_path), tmp_path / "app-2026-03-01.log"
    old = write(today, lines(0))
    cursor = tools("log_tail", file=file)["cursor"]
    today.unlink()
    write(tmp_path / "app-2026-03-01.log.gz", old + lines(1))
    write(tmp_path / "app-2026-03-02.log", lines(24))
    page = tools("log_tail", file=file, cursor=cursor)
    assert [match["text"] for match in page["matches"]] == lines(1) + lines(24)


@pytest.mark.skipif(not LOGROTATE, reason="logrotate is not installed")
@pytest.mark.parametrize("file", ["", "web/app.log"])
@pytest.mark.parametrize(
    "options",
    [
        "olddir old; create; compress; delaycompress",
        "olddir old; copytruncate; compress",
        "olddir kept; create; compress",
        "olddir ../archive; nocreate",
        "olddir old; create; extension .log; compress",
        "olddir old; create; dateext; dateformat -%Y-%m-%d-{turn}",
    ],
)
def test_logrotate_loses_and_repeats_nothing(tmp_path, options, file):
    logs, config = tmp_path / "logs", tmp_path / "logrotate.conf"
    live = logs / "web/app.log"
    written = write(live, lines(0))
    tools = Tools(logs)
    cursor = tools("log_tail", file=file)["cursor"]
    for turn in range(1, 4):
        new = write(live, lines(2 * turn - 1), "ab")
        directives = options.format(turn=turn).replace("; ", "\n")
        config.write_text(f"{live} {{\nrotate 9\ncreateolddir\n{directives}\n}}\n")
        config.chmod(0o644)
        live.parent.chmod(0o755)
        subprocess.run([LOGROTATE, "--force", "--state", tmp_path / "state", config], check=True)
        new += write(live, lines(2 * turn), "ab")
        page = tools("log_tail", file=file, cursor=cursor)
        assert ([match["text"] for match in page["matches"]], page["complete"]) == (new, True)
        cursor, written = page["cursor"], written + new
    assert tools.texts(file=file) == written


LONG = [f"line {n:04} {'x' * 40}" for n in range(300)]


@pytest.mark.parametrize(
    ("plain", "packed", "expected"),
    [
        (LONG, LONG, LONG),
        (LONG, LONG[:200], LONG),
        (LONG[:200], LONG, LONG),
        ([*LONG[:200], "b"], [*LONG[:200], "a"], [*LONG[:200], "a", *LONG[:200], "b"]),
    ],
    ids=["the same", "being packed", "holds more", "only starts alike"],
)
def test_of_a_file_and_its_packed_twin_no_line_is_lost(tmp_path, plain, packed, expected):
    write(tmp_path / "app.log.1", plain)
    write(tmp_path / "app.log.1.gz", packed)
    assert Tools(tmp_path).texts(file="app.log") == Tools(tmp_path).texts(file="*.1*") == expected


def test_a_file_that_goes_while_it_is_compared_is_not_listed(tmp_path, monkeypatch):
    history(tmp_path, ["old/app.log.1", "app.log"])
    write(tmp_path / "old/app.log.1.gz", lines(0))
    redundant = Evidence.redundant

    def packing_ends(*arguments):
        (tmp_path / "old/app.log.1").unlink()
        os.utime(tmp_path / "old", (0, 0))  # its clock may not have ticked since the listing
        return redundant(*arguments)

    monkeypatch.setattr(Evidence, "redundant", packing_ends)
    assert layout(tmp_path) == {"app.log": ["old/app.log.1.gz", "app.log"]}


def test_the_sieve_changes_no_logs_files(tmp_path):
    for number in range(catalog.MANY_FILES):
        write(tmp_path / f"job{number}.log", [])
    write(tmp_path / "app.log", lines(0))
    write(tmp_path / "app.1.log", lines(0, "other"))

    def sieve(folders):
        return [{name: (0,) for name in names if name != "app.1.log"} for _, names in folders]

    found = Catalog(Roots("logs", [str(tmp_path)]), {}).select("", sieve=sieve)
    assert [log.name for log in found.logs] == ["app.1.log", "app.log"]
    assert list(found.sifted.values()) == [(0,)] * catalog.MANY_FILES


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    ("link", "file"), [("b.log", ""), ("web", "*.log"), ("app.log.1", "app.log"), ("old", "app.log")]
)
def test_a_link_that_leaves_the_roots_may_hide_a_log(tmp_path, link, file, exists):
    write(tmp_path / "logs/app.log", lines(0))
    if exists:
        (tmp_path / "outside").mkdir()
    (tmp_path / "logs" / link).symlink_to("../outside")
    (tmp_path / "logs/quiet.log").symlink_to(os.devnull)
    skipped = select(tmp_path / "logs", file=file).skipped
    assert {name: why for name, why in skipped.items() if not why.is_no_log} == {link: Skipped.BAD_LINK}


@pytest.mark.parametrize("file", ["", "web", "web/current", "*/current/*", "*.log", "web/*.log"])
def test_a_linked_folder_is_read_and_only_once(tmp_path, file):
    written = write(tmp_path / "releases/5/app.log", lines(0))
    (tmp_path / "web").mkdir()
    for link, target in {"current": "../releases/5", "latest": "current", "up": "..", "here": "."}.items():
        (tmp_path / "web" / link).symlink_to(target)
    (tmp_path / "releases/5/back").symlink_to("../../web")
    result = Tools(tmp_path)("log_search", file=file)
    assert ([match["text"] for match in result["matches"]], result["complete"]) == (written, True)


WEB, DB = "ab" * 32, "cd" * 32


def container(folder, identifier, name, hour=0):
    write(folder / identifier / "config.v2.json", [json.dumps({"ID": identifier, "Name": name})])
    for file in ("hostconfig.json", "hostname", "hosts", "resolv.conf", "resolv.conf.hash", "mounts/shm/x"):
        write(folder / identifier / file, ["no log"])
    write(folder / identifier / f"{identifier}-json.log.1", lines(hour))
    write(folder / identifier / f"{identifier}-json.log", lines(hour + 1))


@pytest.mark.parametrize(
    "file", ["web", "web/web-json.log", "w*", WEB, f"{WEB}/{WEB}-json.log", "abab*", f"*/{WEB}-json.log"]
)
def test_dockers_containers_go_by_name_and_still_by_id(tmp_path, file):
    container(tmp_path, WEB, "/web")
    container(tmp_path, DB, "/db", hour=5)
    assert layout(tmp_path, file=file) == {"web/web-json.log": ["web/web-json.log.1", "web/web-json.log"]}
    result = Tools(tmp_path)("log_search", file=file)
    assert ([match["text"] for match in result["matches"]], result["complete"]) == (lines(0) + lines(1), True)


@pytest.mark.parametrize(
    ("served", "name"), [("", "containers/web/"), ("containers", "web/"), (f"containers/{WEB}", "")]
)
def test_any_level_of_dockers_folder_may_be_served(tmp_path, served, name):
    container(tmp_path / "containers", WEB, "/web")
    found = select(tmp_path / served)
    assert ([log.name for log in found.logs], found.skipped) == ([f"{name}web-json.log"], {})
    assert {each.fields for each in found.logs[0].generations} == {(("container", "web"),)}


@pytest.mark.parametrize("name", ["/../web", "/a/b", "", 7, "/taken", "/db", "/web\nSYSTEM"])
def test_a_containers_name_cannot_stand_for_anything_else(tmp_path, name):
    container(tmp_path, "0" * 64, "/db")
    container(tmp_path, WEB, name)
    write(tmp_path / "taken/a.log", lines(0))
    assert set(layout(tmp_path)) == {"db/db-json.log", "taken/a.log", f"{WEB}/{WEB}-json.log"}


POD = "pods/shop_web-7d9f8-x2x4z_0b1c2d3e-1111-2222-3333-444455556666/nginx"
LINK = f"containers/web-7d9f8-x2x4z_shop_nginx-{WEB}.log"


@pytest.mark.parametrize(
    ("served", "file"),
    [([""], ""), ([""], LINK), (["pods"], ""), ([POD], ""), (["containers", "pods"], "containers")],
)
def test_the_kubelets_paths_name_the_pod(tmp_path, served, file):
    history(tmp_path / POD, ["0.log.20260301-090000.gz", "0.log.20260301-100000", "0.log"])
    write(tmp_path / POD / "0.log.20260301-100000.tmp", ["being packed"])
    (tmp_path / "containers").mkdir()
    (tmp_path / LINK).symlink_to(tmp_path / POD / "0.log")
    (log,) = select(*(tmp_path / each for each in served), file=file).logs
    fields = {"container": "nginx", "pod": "web-7d9f8-x2x4z", "namespace": "shop"}
    assert [dict(each.fields) for each in log.generations] == [fields] * 3


def test_deep_folders_cost_a_few_system_calls_each(tmp_path, monkeypatch):
    write(tmp_path / ("d/" * 300) / "app.log", lines(0))
    calls, roots = [], Roots("logs", [str(tmp_path)])
    for name in ("stat", "lstat", "open"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *a, real=real, **k: calls.append(1) or real(*a, **k))
    assert len(Catalog(roots, {}).select("").logs) == 1
    assert len(calls) < 300 * 5


def test_a_skill_is_hidden_at_any_depth(tmp_path):
    skill = tmp_path / ("d/" * 40)
    write(skill / "below/app.log", lines(0))
    write(skill / "SKILL.md", ["a skill"])
    roots = Roots("logs", [str(tmp_path)], Skills([str(tmp_path)], {}))
    assert not Catalog(roots, {}).select("").logs
    with pytest.raises(OutsideRoots):
        roots.open(str(skill / "below/app.log"))


def test_a_listed_file_takes_little_memory(tmp_path):
    for number in range(3000):
        (tmp_path / f"job-{number}.log").touch()
    tracemalloc.start()
    found = select(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(found.logs) == 400 * 3000
