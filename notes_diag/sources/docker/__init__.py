"""Containers, read through the user's own docker or podman."""

from typing import NamedTuple

from notes_diag.sources.kind import Kind, Section
from notes_diag.trust.policy import readers as read

PROGRAMS = ("docker", "podman")


class DockerPolicy(NamedTuple):
    containers: tuple[str, ...] = ()
    program: str = ""  # by default the first of PROGRAMS that has an offered container


SECTION = Section(
    "docker",
    DockerPolicy(),
    lambda _: read.section(DockerPolicy, containers=read.list_of(read.text), program=read.one_of(PROGRAMS)),
    "containers to offer",
)
KIND = Kind("docker", f"{__name__}.source:DockerSource", SECTION, "NAME")
