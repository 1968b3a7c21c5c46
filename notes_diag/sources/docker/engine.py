"""Run docker or podman, and turn what it says into constants. It only reads."""

import re
import shutil
from collections.abc import Generator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.sources.docker import PROGRAMS, DockerPolicy
from notes_diag.sources.remote.feed import any_glob
from notes_diag.sources.remote.program import MOST_SAID, ProgramFailed, output, users_environment
from notes_diag.trust.refusal import Refusal

# A container is only ever named to the engine by its id, which cannot be read as an option.
_LISTED = re.compile(r"([0-9a-f]{64}) (\S*) ([A-Za-z]+).*")
_RUNNING = ("running", "paused", "stopping", "up")  # Podman 4.3 says "Up 1 second ago"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)  # Docker also lists a link, as `web/db`
# Before 4.7, Podman's --tail joins the first part of a split line to the line above.
_BAD_TAIL = re.compile(rb"\S*podman version (?:[123]|4\.[0-6])\.")
_VERSIONS: dict[str, bytes] = {}  # by program


class NoDocker(Refusal):
    code = "no_docker"
    message = "Neither docker nor podman was found on the server's PATH. Install one, or use log files."


class DockerDenied(Refusal):
    code = "docker_denied"
    gate = "permissions"
    message = "The server's user may not talk to the container engine. `docker ps` must work for that user."


class DockerUnreachable(Refusal):
    code = "docker_unreachable"
    message = (
        "The container engine is not running, or cannot be reached. Start it, or give the server "
        "DOCKER_HOST or DOCKER_CONTEXT in its environment."
    )


class DockerFailed(Refusal):
    code = "docker_failed"
    message = "docker or podman failed. Run `docker ps` or `podman ps` in a terminal to see why."


class DockerUnreadable(Refusal):
    code = "docker_unreadable"
    message = (
        "`docker ps` or `podman ps` printed a row that is not a container's id, names and state. If the "
        "program is a wrapper, it must print nothing of its own on stdout."
    )


class DockerSlow(Refusal):
    code = "docker_slow"
    message = "The container engine gave nothing in time. Name fewer containers, or try again."


_FAILURES: dict[bytes, type[Refusal]] = {
    b"permission denied": DockerDenied,
    b"connect": DockerUnreachable,
}


class Container(NamedTuple):
    id: str
    name: str
    running: bool


class Engine:
    def __init__(self, program: str, work: Work) -> None:
        self.work = work
        self._program = program
        self._runs: dict[str, bytes] = {}

    def containers(self) -> list[Container]:
        """Stopped ones too."""
        listed = self._answer("ps", "--all", "--no-trunc", "--format={{.ID}} {{.Names}} {{.State}}")
        containers = []
        for row in filter(str.strip, listed.decode(errors="replace").splitlines()):
            if not (found := _LISTED.fullmatch(row)):
                raise DockerUnreadable
            id, names, state = found.groups()
            running = state.lower() in _RUNNING
            containers += [Container(id, name, running) for name in filter(_NAME.fullmatch, names.split(","))]
        return containers

    @cached_property
    def is_podman(self) -> bool:
        """Whichever client speaks to it."""
        return b"podman engine" in self._answer("version").lower()

    def runs(self, container: Container) -> bytes:
        """When a run last began and when one last ended, in RFC 3339, each followed by a space."""
        if container.id not in self._runs:
            wanted = "--format={{json .State.StartedAt}}{{json .State.FinishedAt}}"
            said = self._answer("container", "inspect", wanted, container.id)
            self._runs[container.id] = said.replace(b'"', b" ")
        return self._runs[container.id]

    def logs(self, container: Container, *options: str) -> Generator[tuple[bytes, bytes], None, None]:
        """A tail may be longer than was asked."""
        if self._program not in _VERSIONS:
            _VERSIONS[self._program] = self._answer("--version")
        if _BAD_TAIL.match(_VERSIONS[self._program]):
            options = tuple(option for option in options if not option.startswith("--tail"))
        return self._run("logs", "--timestamps", *options, container.id)

    def _answer(self, *arguments: str) -> bytes:
        answer, said = bytearray(), b""
        try:
            with closing(self._run(*arguments)) as run:
                for out, err in run:
                    answer += out
                    said = (said + err.lower())[:MOST_SAID]
        except ProgramFailed:
            raise next((each for sign, each in _FAILURES.items() if sign in said), DockerFailed) from None
        return bytes(answer)

    def _run(self, *arguments: str) -> Generator[tuple[bytes, bytes], None, None]:
        return output([self._program, *arguments], users_environment(), self.work)


def find_engine(policy: DockerPolicy, work: Work) -> tuple[Engine, list[Container]]:
    """The first engine that has an offered container, and those containers."""
    programs = [path for name in PROGRAMS if policy.program in ("", name) and (path := shutil.which(name))]
    if not programs:
        raise NoDocker
    refusals = []
    for program in programs:
        engine = Engine(program, work)
        try:
            if offered := [each for each in engine.containers() if any_glob([each.name], policy.containers)]:
                return engine, offered
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:  # the containers may be in the engine that did not answer
        raise refusals[0]
    return engine, []
