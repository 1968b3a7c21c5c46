"""Makes every Python that has this folder on its PYTHONPATH look like macOS's. .ci/macos uses it.

It is a simulation: the kernel, the C library and the compiled packages are still Linux's.
"""

import ctypes  # these would look for parts of a real Mac when they are imported
import errno
import fcntl
import os
import resource
import select
import signal
import socket
import sys
import sysconfig
import time
import types

_LINUX_ONLY = {
    os: """O_PATH O_TMPFILE O_NOATIME O_DIRECT SCHED_BATCH SCHED_IDLE sched_getaffinity sched_setaffinity
        sched_getscheduler sched_setscheduler getxattr setxattr removexattr listxattr posix_fadvise
        posix_fallocate pipe2 fdatasync memfd_create eventfd pidfd_open splice copy_file_range getrandom
        getresuid setresuid unshare setns waitid""",
    fcntl: "F_SETPIPE_SZ F_GETPIPE_SZ F_SETLEASE F_GETLEASE F_SETSIG F_GETSIG F_NOTIFY F_ADD_SEALS",
    select: "epoll",
    signal: "pidfd_send_signal sigtimedwait sigwaitinfo SIGPWR SIGRTMIN SIGRTMAX",
    socket: "SO_PEERCRED SOCK_CLOEXEC SOCK_NONBLOCK TCP_KEEPIDLE AF_NETLINK",
    resource: "prlimit RUSAGE_THREAD",
    time: "CLOCK_BOOTTIME pthread_getcpuclockid",
}
_NOT_IN_LIBC = {"renameat2", "mallopt", "malloc_trim", "prctl"}
_PATH_MAX, _OPEN_FILES, _F_GETPATH = 1024, 256, 50
_PROC = os.environ["NOTES_DIAG_TEST_PROC"]  # /proc itself is empty
_MOUNTS = tuple(os.environ["NOTES_DIAG_TEST_DISKS"] + name for name in ("/exfat/", "/folding/"))
_fcntl, _fork, _symbol = fcntl.fcntl, os.fork, ctypes.CDLL.__getitem__


def _as_listed(path):
    """Linux remembers a name as it was asked for. This shares no code with the product's rule."""
    from unicodedata import normalize

    if not path.startswith(_MOUNTS):
        return path
    folder, name = os.path.split(path)
    same = (x for x in os.listdir(folder) if normalize("NFD", x).lower() == normalize("NFD", name).lower())
    return f"{_as_listed(folder)}/{next(same, name)}"


def _fcntl_with_getpath(descriptor, command, argument=0):
    if command != _F_GETPATH:
        return _fcntl(descriptor, command, argument)
    path = os.fsencode(_as_listed(os.readlink(f"{_PROC}/self/fd/{descriptor}").removesuffix(" (deleted)")))
    if len(path) >= _PATH_MAX:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return path.ljust(len(argument), b"\0")


def _fork_for_the_tests_only():
    if not sys._getframe(1).f_code.co_filename.endswith("tests/fork_server.py"):
        raise RuntimeError("a fork without an exec is not safe on macOS")
    return _fork()


def _symbol_of_a_mac(library, name):
    if name in _NOT_IN_LIBC:
        raise AttributeError(name)
    return _symbol(library, name)


sysconfig.get_config_vars()
for module, names in _LINUX_ONLY.items():
    for name in names.split():
        vars(module).pop(name, None)
fcntl.F_GETPATH, fcntl.fcntl = _F_GETPATH, _fcntl_with_getpath
os.fork, ctypes.CDLL.__getitem__ = _fork_for_the_tests_only, _symbol_of_a_mac
resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
sys.modules["_scproxy"] = types.SimpleNamespace(_get_proxies=dict, _get_proxy_settings=dict)
sys.platform = "darwin"
