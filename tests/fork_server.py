"""Imports the SDK once and forks for each server, since that import is most of a server's start.

A test runs a stub, which hands over its pipes, arguments and environment, and waits. So the server's code,
its stdio and its exit status are real, but it is not the stub's child: a test of the process itself, or of
its children, starts the server in the ordinary way.
"""

import atexit
import contextlib
import gc
import json
import logging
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

_STUB = """
import json, os, socket, sys
cores = list(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
with socket.socket(socket.AF_UNIX) as link:
    link.connect({address!r})
    socket.send_fds(link, [b"!"], [0, 1, 2])
    request = [[{script!r}, *sys.argv[1:]], os.getcwd(), dict(os.environ), cores]
    link.sendall(json.dumps(request).encode() + b"\\n")
    sys.exit(link.recv(1)[0])
"""
_running = contextlib.ExitStack()
atexit.register(_running.close)


def stub_source(script):
    return _STUB.format(address=_address(), script=str(script))


def forked_command(script):
    """Stands for `python SCRIPT`."""
    return [sys.executable, "-S", "-c", stub_source(script)]


@cache
def _address():
    # Not tmp_path: a socket's path may have only about 100 characters.
    address = f"{_running.enter_context(tempfile.TemporaryDirectory())}/fork"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", "-X", "warn_default_encoding", __file__, str(listener.fileno())]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, pass_fds=[listener.fileno()], **pipes)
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
    request = json.loads(link.makefile("rb").readline())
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


def main():
    gc.disable()
    listener, tests = socket.socket(fileno=int(sys.argv[1])), os.getppid()
    from mcp.server.mcpserver import MCPServer

    MCPServer("warm-up").run()  # stdin is empty, so this only imports what a run needs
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
