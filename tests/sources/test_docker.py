"""What only containers have: two streams, split lines, an engine that reads only forwards, and its client."""

import pytest

from notes_diag.query.work import Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.docker import DockerPolicy, engine, feed, lines, log
from notes_diag.trust.policy.formats import declared
from tests.harness import Tools, served
from tests.sources.conftest import only_on
from tests.sources.stores import stamp

PROGRAM = r"""
pause() { /bin/busybox sleep 0.05; }
printf '2026-03-01 12:00:00 \033[32mINFO\033[0m listening\n'; pause
printf 'INFO: login password='; pause; echo 'DEBUG: slow disk' >&2; pause; echo 'hunter2 done'; pause
printf 'ERROR %20000s needle\n' x; pause
echo 'INFO lease ends 2099-01-01T00:00:00.123456789Z and began 2020-01-01T00:00:00.123456789Z ok'; pause
printf 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    pay()\nKeyError: 7\n' >&2; pause
printf 'INFO bye'
"""


def tools_for(containers, glob="*", **settings):
    return Tools(docker=DockerPolicy((containers.prefix + glob,), **settings))


def as_file(containers, name):
    return Tools(containers.log(name).parent).everything(file=containers.log(name).name)


def wait_for(tools, file, text):
    assert any(tools.texts(file=file, text=text) for _ in range(200))


def texts(result):
    return [match["text"] for match in result["matches"]]


@only_on("docker", "podman/docker")
def test_a_real_container_gives_what_its_log_file_does(containers):
    containers.run("app", PROGRAM)
    tools, file = tools_for(containers), containers.selector("app")
    found = tools.everything(file=file, limit=3)
    assert [(each["level"], each["text"][:40]) for each in found] == [
        ("info", "2026-03-01 12:00:00 INFO listening"),
        ("debug", "DEBUG: slow disk"),
        ("info", "INFO: login password=*** done"),
        ("error", "ERROR".ljust(40)),
        ("info", "INFO lease ends 2099-01-01T00:00:00.1234"),
        ("error", "Traceback (most recent call last):\n  Fil"),
        ("info", "INFO bye"),
    ]
    for key in ("text", "time", "level"):
        assert sorted(each[key] for each in found) == sorted(each[key] for each in as_file(containers, "app"))
    assert tools.everything(file=file, order="newest", limit=4) == found[::-1]
    assert len(tools.texts(file=file, text=r"ERROR +x needle$", regex=True)) == 1
    assert len(tools.texts(file=file, where=f"stream=stderr container={containers.prefix}app")) == 2


@only_on("podman")
def test_the_tail_of_a_running_container(containers):
    containers.run("app", "echo one; echo two; printf hal; exec /bin/busybox sleep 600", "--detach")
    tools, file = tools_for(containers), containers.selector("app")
    first = tools("log_tail", file=file)
    containers.send("exec", containers.prefix + "app", "/bin/busybox", "sh", "-c", "echo f >/proc/1/fd/1")
    second = tools("log_tail", file=file, cursor=first["cursor"])
    assert (texts(first), texts(second), second["complete"]) == (["one", "two"], ["half"], True)
    containers.log("app").unlink()
    containers.drop()
    containers.run("app", "echo anew")
    third = tools("log_tail", file=file, cursor=second["cursor"])
    assert (texts(third), third["gap"]) == (["anew"], True)
    assert tools("log_tail", file=file, cursor=third["cursor"])["complete"]


def test_a_terminal_and_a_driver_that_keeps_nothing(containers):
    containers.run("tty", "echo one; echo two >&2", "--tty")
    containers.run("mute", "echo lost", logs=False)
    found = tools_for(containers)("log_search", file="docker:*")
    assert (texts(found), found["complete"]) == (["one", "two"], False)
    assert found["files"] == [{"file": containers.selector("mute"), "reason": log.Trouble.NO_READING}]


def test_a_containers_own_format_is_found_or_declared(docker):
    docker.write("table", [(0, "time,status,path"), (1, "2026-03-01T12:00:01Z,502,/pay")])
    docker.write("own", [(0, "<<bad>> db down"), (1, "<<error>> disk full")])
    formats = declared({"docker:*own": {"regex": "^<<(?P<level>[a-z]+)>> (?P<message>.*)"}}, "formats")
    tools = Tools(docker=DockerPolicy((docker.prefix + "*",)), formats=formats)
    assert len(tools.texts(file=docker.selector("table"), where="status=502")) == 1
    assert tools.texts(file=docker.selector("own"), level="error") == ["<<error>> disk full"]


def test_only_the_policys_containers_are_offered(docker):
    docker.write("app", [(0, "offered")])
    docker.write("db", [(1, "private")])
    tools = tools_for(docker, "a*")
    assert [row["file"] for row in tools("log_list")["files"]] == [docker.selector("app")]
    assert tools.texts(file="docker:*") == ["offered"]
    for name in (
        f"{docker.prefix}db",
        "absent",
        "--latest",
        f"{docker.prefix}app {docker.prefix}db",
        "a\0",
    ):
        with pytest.raises(NoSuchLog):
            tools("log_search", file=f"docker:{name}")


@pytest.mark.parametrize(
    ("containers", "order"), [("podman", "oldest"), ("docker", "newest")], indirect=["containers"]
)
def test_logs_that_are_longer_than_what_is_held(containers, monkeypatch, order):
    monkeypatch.setattr(log, "RECENT_LINES", 50)
    monkeypatch.setattr(feed, "HELD_BYTES", 100_000)
    monkeypatch.setattr(feed, "MOST_PROCESSES", 1)
    # Ninety lines share each time, so that tails and pages end among them.
    every = [(n // 90 * 100, f"INFO n{n}", "stderr F" if n % 90 > 80 else "stdout F") for n in range(720)]
    for name, own in (("a", 0), ("b", 100)):
        written = [line for line in every if line[0] % 200 == own]
        containers.write(name, [(seconds + ("err" in kind), text, kind) for seconds, text, kind in written])
    tools, step = tools_for(containers), 1 if order == "oldest" else -1
    expected = [text for _, text, _ in every]
    assert tools.texts(file="docker:*", order=order, limit=1000) == expected[::step]
    assert (
        tools.texts(file="docker:*", order=order, since=stamp(200), until=stamp(400))
        == expected[180:360][::step]
    )


LATE_LONG_LINE = r"""
echo 'INFO first'; printf 'INFO long %20000s' x; /bin/busybox sleep 0.2
for n in $(/bin/busybox seq 500); do echo "WARN e$n" >&2; done
/bin/busybox sleep 0.2; echo ' end'; for n in $(/bin/busybox seq 900); do echo "INFO o$n"; done
"""


def test_no_line_is_lost_near_a_long_one(docker, monkeypatch):
    """It has the time of its first part, and is finished 500 lines later."""
    docker.run("app", LATE_LONG_LINE)
    tools, file = tools_for(docker), docker.selector("app")
    tools.workspace.result_bytes = 1 << 20
    expected = ["INFO first", "INFO long", *(f"WARN e{n + 1}" for n in range(500))]
    expected += [f"INFO o{n + 1}" for n in range(900)]

    def found(**arguments):
        return [text[:10].strip() for text in tools.texts(file=file, **arguments)]

    since = tools("log_search", file=file, text="WARN", limit=1)["matches"][0]["time"]
    assert found(since=since, limit=1000) == expected[2:]
    assert found(limit=400) == expected
    for held in ("HELD_BACK", "HELD_FOR_SPLIT"):  # so the long line cannot be waited for
        monkeypatch.setattr(lines, held, 1)
    monkeypatch.setattr(log, "RECENT_LINES", 150)
    assert sorted(found(limit=400)) == sorted(expected)
    assert found(order="newest", limit=400) == expected[::-1]


def test_the_tail_gives_a_long_line_when_it_is_finished(docker):
    script = "printf 'INFO long %20000s' x; /bin/busybox sleep 0.1; echo one >&2; exec /bin/busybox sleep 600"
    docker.run("app", script, "--detach")
    tools, file = tools_for(docker), docker.selector("app")
    wait_for(tools, file, "one")
    page = tools("log_tail", file=file)
    seen = [texts(page)]
    for command in ("echo two >/proc/1/fd/2", "echo end >/proc/1/fd/1", "echo three >/proc/1/fd/2"):
        docker.send("exec", docker.prefix + "app", "/bin/busybox", "sh", "-c", command)
        page = tools("log_tail", file=file, cursor=page["cursor"], wait=10)
        seen.append([text[:9] for text in texts(page)])
        assert page["complete"]
    assert seen == [["one"], ["two"], ["INFO long"], ["three"]]


def test_a_run_that_ends_with_no_line_end(containers):
    first = "echo 'INFO up'; printf 'INFO bye'; printf 'FATAL no disk' >&2"
    second = "echo 'INFO again'; exec /bin/busybox sleep 600"
    marker = containers.folder / "marker"
    marker.write_text("")
    script = f"if [ -s /m ]; then {second}; else echo >/m; {first}; fi"
    containers.run("app", script, "--volume", f"{marker}:/m")
    containers.send("start", containers.prefix + "app")
    tools, expected = tools_for(containers), ["FATAL no disk", "INFO again", "INFO bye", "INFO up"]
    wait_for(tools, "docker:*", "again")
    assert sorted(tools.texts(file="docker:*")) == expected
    if containers.program == "docker":  # in Podman's file, nothing tells it from a line written in two parts
        assert sorted(each["text"] for each in as_file(containers, "app")) == expected


@pytest.mark.parametrize(
    ("row", "running"),
    [("Up 1 second ago", True), ("Exited (0) 2 hours ago", False), ("paused", True), ("", None)],
)
def test_what_ps_says(tmp_path, row, running):
    program = tmp_path / "podman"
    program.write_text(f"#!/bin/sh\necho '{'a' * 64} web {row}'\n")
    program.chmod(0o755)
    listing = engine.Engine(str(program), Work()).containers
    if running is None:
        with pytest.raises(engine.DockerUnreadable):
            listing()
    else:
        assert listing() == [("a" * 64, "web", running)]


def test_the_tail_gives_late_and_simultaneous_lines_once(docker):
    docker.write("a", [(100, "INFO old"), (100, "INFO last")])
    docker.write("b", [(10, "INFO idle")])
    tools = tools_for(docker)
    first = tools("log_tail", file="docker:*", lines=1)
    docker.write(
        "a", [(100, "INFO same"), (100, "INFO same"), (101, "INFO next"), (90, "INFO clock went back")]
    )
    docker.write("b", [(20, "INFO late")])
    pages = list(tools.pages("log_tail", file="docker:*", lines=2, cursor=first["cursor"]))
    assert [[text[5:] for text in texts(page)] for page in (first, *pages)] == [
        *(["last"], ["late", "same"], ["same", "next"], ["clock went back"])
    ]
    docker.log("a").write_text("")
    docker.write("a", [(200, "INFO rotated")])
    found = tools("log_tail", file="docker:*", cursor=pages[-1]["cursor"])
    assert (texts(found), found["gap"]) == (["INFO rotated"], True)


@only_on("podman/docker")
def test_an_engine_that_is_down(containers, monkeypatch):
    containers.write("app", [(0, "hello")])
    monkeypatch.setenv("DOCKER_HOST", f"unix://{containers.folder}/absent.sock")
    with pytest.raises(engine.DockerUnreachable):
        tools_for(containers)("log_tail", file="docker:*")
    monkeypatch.setenv("PATH", f"{containers.folder}/docker-bin:{containers.home}/bin")
    assert tools_for(containers).texts(file="docker:*") == ["hello"]
    with pytest.raises(engine.DockerUnreachable):
        tools_for(containers, program="docker")("log_tail", file="docker:*")


def test_without_a_client_the_files_are_still_listed(tmp_path, monkeypatch):
    (tmp_path / "a.log").write_text("hello\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    listing = Tools(tmp_path, docker=DockerPolicy(("*",)))("log_list")
    assert [row.get("reason") for row in listing["files"]] == [None, engine.NoDocker.message]


def test_the_flag_over_stdio(docker):
    docker.write("app", [(0, "ERROR db down")])
    with served("--docker", docker.prefix + "*") as server:
        found = server("log_search", file=docker.selector("app"), level="error")
    assert (found["source"], found["trust"], texts(found)) == ("docker", "untrusted", ["ERROR db down"])
