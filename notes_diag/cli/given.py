"""Logs that a command is given directly, as grep is: one file, a bundle or a path into one, or a pipe."""

import argparse
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from notes_diag.cli.options import fail, open_workspace, uses_lab
from notes_diag.sources.scratch import private_folder
from notes_diag.tools.workspace import Workspace

PIPE = "-"
_SPOOLED = "stdin"
_PATIENCE_SECONDS = 3


def _has_pipe() -> bool:
    """A terminal is none, and nor is /dev/null or the socket that some programs give their children."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def _file_on(path: str) -> tuple[str, str]:
    """The file that a path names or, as with a bundle, goes through; and the rest of the path."""
    file = path
    while file and not os.path.exists(file):
        file = file.rpartition("/")[0]
    return (file, path[len(file) :]) if os.path.isfile(file) else ("", "")


def _path(args: argparse.Namespace, lone_text_may_be_file: bool) -> str:
    """What to read instead of served folders, if anything. It is taken out of the arguments."""
    given = vars(args)
    if given.get("file") == PIPE:
        return str(given.pop("file"))
    if len(args.logs) == 1 and "file" not in given and os.path.exists(args.logs[0]):
        return "" if os.path.isdir(args.logs[0]) else str(args.logs.pop())
    if len(args.logs) == 1 and os.path.isfile(args.logs[0]):  # a bundle, and `file` is a name in it
        bundle = args.logs.pop()
        return f"{bundle}/{given.pop('file').removeprefix(os.path.basename(bundle) + '/')}"
    if not uses_lab(args):
        return ""
    if "file" in given:
        return str(given.pop("file")) if os.path.exists(args.file) or _file_on(args.file)[0] else ""
    text = given.get("text", "") if lone_text_may_be_file else ""
    if text == PIPE or _file_on(text)[0] or ("/" in text.strip("/") and os.path.exists(text)):
        return str(given.pop("text"))
    return PIPE if _has_pipe() else ""


@contextmanager
def _private_folder() -> Iterator[str]:
    import shutil
    import signal

    owner = os.getpid()

    def leave(number: int, _: object) -> None:
        if os.getpid() == owner:  # a worker inherits this handler
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(128 + number)

    with private_folder() as folder:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, leave)
        yield folder


def _spool(stream: BinaryIO, folder: str) -> None:
    import select
    import shutil

    if not select.select([stream], [], [], _PATIENCE_SECONDS)[0]:
        print("notes-diag: waiting for the pipe; --logs DIR reads files instead", file=sys.stderr)
    with open(os.path.join(folder, _SPOOLED), "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
        if not copy.tell():
            print("notes-diag: the pipe was empty", file=sys.stderr)


@contextmanager
def workspace_for(args: argparse.Namespace, lone_text_may_be_file: bool = False) -> Iterator[Workspace]:
    """For one file or a pipe, `args.file` is set to the name that selects it."""
    if not (path := _path(args, lone_text_may_be_file)):
        if uses_lab(args):
            print("notes-diag: reading the course's lab; --logs DIR names your own logs", file=sys.stderr)
        yield open_workspace(args, keeps_state=False)
    elif path != PIPE and os.path.isdir(path):
        yield open_workspace(args, keeps_state=False, logs=(os.path.abspath(path),))
    elif path != PIPE and (found := _file_on(path))[0]:
        folder, name = os.path.split(os.path.realpath(found[0]))
        args.file = name + found[1]
        yield open_workspace(args, keeps_state=False, logs=(folder,))
    elif getattr(args, "follow", False):
        fail("a pipe is read to its end before it is shown, so -f takes only files")
    else:
        with _private_folder() as folder:
            try:
                # A buffered read would go on waiting after a Ctrl-C that came together with some input.
                with open(0 if path == PIPE else path, "rb", buffering=0, closefd=path != PIPE) as stream:
                    _spool(stream, folder)
            except OSError as error:
                fail(f"the input could not be copied to a temporary folder (TMPDIR): {error.strerror}")
            args.file = _SPOOLED
            yield open_workspace(args, keeps_state=False, logs=(folder,), index=False)
