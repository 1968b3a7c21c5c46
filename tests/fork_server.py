"""Imports the SDK, or all of notes-diag, once and forks for each server, since that is most of a start.

A test runs a stub, which hands over its pipes, arguments and environment, and waits. So the server's code,
its stdio and its exit status are real, but it is not the stub's child: a test of the process itself, or of
its children, starts the server in the ordinary way.
"""

import atexit
import contextlib
import gc
import logging
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from functools import cache

# Importing `socket` and `json` would take longer than all the rest of it.
_STUB = """
import _socket, _struct, marshal, os, sys
cores = list(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
link = _socket.socket(_socket.AF_UNIX)
link.connect({address!r})
link.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _struct.pack("3i", 0, 1, 2))])
link.sendall(marshal.dumps([[{script!r}, *sys.argv[1:]], os.getcwd(), dict(os.environ), cores]))
sys.exit(link.recv(1)[0])
"""
_running = contextlib.ExitStack()
atexit.register(_running.close)


def stub_source(script, loaded="sdk"):
    """`loaded` is what the script finds imported already: "sdk" or "product"."""
    return _STUB.format(address=_address(loaded), script=str(script))


def forked_command(script, loaded="sdk"):
    """Stands for `python SCRIPT`."""
    return [sys.executable, "-S", "-c", stub_source(script, loaded)]


def forked_python(path=sys.executable, loaded="sdk"):
    """Stands for `python`, and claims to be at this path."""
    return [*forked_command(os.path.join(os.path.dirname(__file__), "any_python.py"), loaded), str(path)]


@cache
def _address(loaded):
    # Not tmp_path: a socket's path may have only about 100 characters.
    address = f"{_running.enter_context(tempfile.TemporaryDirectory())}/fork"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", "-X", "warn_default_encoding", __file__, str(listener.fileno())]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*command, loaded], pass_fds=[listener.fileno()], **pipes)
    _running.enter_context(process)
    _running.callback(process.kill)
    return address


def _run(arguments, folder, environment, cores):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    if cores and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    sys.argv, tempfile.tempdir = arguments, None
    # The flag cannot be set after the start, so it is always on, and its warnings are off unless asked for.
    warnings.simplefilter("ignore", EncodingWarning)
    if "PYTHONWARNDEFAULTENCODING" in environment:
        warnings.filterwarnings("default", category=EncodingWarning, module="__main__")
    gc.enable()
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _serve(link):
    """Run one server in a child, and end it if the stub is killed."""
    _, pipes, *_ = socket.recv_fds(link, 1, 3)
    request = marshal.load(link.makefile("rb"))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (server := os.fork()):
        os.setsid()
        link.close()
        for number, pipe in enumerate(pipes):
            os.dup2(pipe, number)
            os.close(pipe)
        status = _run(*request)
        atexit._run_exitfuncs()
        sys.stderr.flush()
        os._exit(status)

    def end_with_the_stub():
        link.recv(1)
        os.killpg(server, signal.SIGKILL)

    for pipe in pipes:
        os.close(pipe)
    threading.Thread(target=end_with_the_stub, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(server, 0)[1])
    with contextlib.suppress(OSError):
        os.killpg(server, signal.SIGKILL)
    link.send(bytes([status % 256]))


def _load_the_product():
    """Only what a server and its workers do as they start, whatever their arguments and environment are."""
    import notes_diag.cli.serve
    import notes_diag.server.guarded
    import notes_diag.server.rotation
    import notes_diag.server.start  # noqa: F401
    from notes_diag.sources.files import warm

    warm.for_small_scans()
    warm.for_real_messages()
    warm.in_a_worker("")
    warm.for_the_index()


def main():
    gc.disable()
    listener, tests = socket.socket(fileno=int(sys.argv[1])), os.getppid()
    from mcp.server.mcpserver import MCPServer

    MCPServer("warm-up").run()  # stdin is empty, so this only imports what a run needs
    if sys.argv[2] == "product":
        _load_the_product()
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while os.getppid() == tests:
        if select.select([listener], [], [], 1)[0]:
            with listener.accept()[0] as link:
                if not os.fork():
                    try:
                        listener.close()
                        _serve(link)
                    finally:
                        os._exit(0)


if __name__ == "__main__":
    main()
