"""Ask the cluster through `kubectl proxy`, and turn what goes wrong into constants.

A kubectl for each log would spend most of its time starting and logging in. One proxy does both once. Its
socket is in a folder that only the user can enter, and it passes on only GETs of pods, logs and events.
"""

import http.client
import os
import shutil
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from select import POLLIN, poll
from time import monotonic
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from notes_diag.query.work import Work
from notes_diag.sources.remote.feed import POLL_SECONDS, NoAnswer, wait_limit
from notes_diag.sources.remote.program import MOST_SAID, users_environment
from notes_diag.sources.scratch import private_folder
from notes_diag.trust.refusal import Refusal

T = TypeVar("T")

LEASE_SECONDS = 300
PATIENCE = 30.0  # seconds of silence. The command line has no other limit.
_CHUNK_BYTES = 1 << 15
_FILTER = (
    "--accept-paths=^/api/v1/(namespaces/[^/]+/)?(pods|events)$,^/api/v1/namespaces/[^/]+/pods/[^/]+/log$",
    "--reject-methods=^[^G]",
)
# Its input ends however the server does, even by SIGKILL. Then the process group goes.
_KEEPER = '"$@" </dev/null & exec >/dev/null; read _; kill -9 0'


class NoKubectl(Refusal):
    code = "no_kubectl"
    message = "kubectl was not found on the server's PATH. Install it, or name its folder in the PATH."


class BadSettings(Refusal):
    code = "k8s_settings"
    message = (
        "`kubectl proxy` did not start. It needs kubectl 1.23 or later, and a kubeconfig that has the "
        "policy's `kubernetes.context`. Run `kubectl config get-contexts` in a terminal."
    )


class NoLogin(Refusal):
    code = "k8s_login"
    gate = "permissions"
    message = (
        "The login to the cluster has expired or failed. Log in again, so that `kubectl get pods` works."
    )


class Forbidden(Refusal):
    code = "k8s_forbidden"
    gate = "permissions"
    message = (
        "The cluster's role for this user may not list pods there. A role in one namespace needs that "
        "namespace spelled out in the policy, as in shop/*."
    )


class Unreachable(Refusal):
    code = "k8s_unreachable"
    message = (
        "The cluster cannot be reached, or is not trusted. Run `kubectl get pods` in a terminal; if that "
        "works, give the server KUBECONFIG in its environment."
    )


class Failed(Refusal):
    code = "k8s_failed"
    message = "The cluster gave an error. Run `kubectl get pods` in a terminal to see why."


class Missing(Failed):
    pass


class Slow(Refusal):
    code = "k8s_slow"
    message = "The cluster gave no answer in time. Name fewer pods, give `since`, or try again."


class Silent(NoAnswer):
    """One request got nothing for long, though the call has time left."""


_BY_STATUS: dict[int, type[Refusal]] = {401: NoLogin, 403: Forbidden, 404: Missing}


def _refusal(status: int, said: bytes) -> type[Refusal]:
    if status == 500 and not said.startswith(b"{"):  # kubectl's own words, and not the cluster's
        return NoLogin if b"credentials" in said or b"token" in said else Unreachable
    return _BY_STATUS.get(status, Failed)


class Lease(Generic[T]):
    """What calls share for a few minutes. It lives on for as long as a call is using it."""

    def __init__(self) -> None:
        self._held: dict[object, T] = {}
        self._lock = threading.Lock()

    def get(self, make: Callable[[], T], key: object = None) -> T:
        with self._lock:
            if (value := self._held.get(key)) is None:
                self._held.clear()
                self._held = {key: (value := make())}
                weakref.finalize(self, self._held.clear)
                timer = threading.Timer(LEASE_SECONDS, self._held.clear)
                timer.daemon = True
                timer.start()
            return value

    def end(self) -> None:
        self._held.clear()


def _wait_for(descriptor: int, work: Work, patience: float) -> None:
    waiting, until = poll(), monotonic() + patience
    waiting.register(descriptor, POLLIN)
    while not (work.out_of_time() and monotonic() > wait_limit(work)):
        if waiting.poll(POLL_SECONDS * 1000):
            return
        if monotonic() > until:
            raise Silent
    raise NoAnswer


class _Socket(socket.socket):
    limits: tuple[Work, float]

    def recv_into(self, *arguments: Any) -> int:
        _wait_for(self.fileno(), *self.limits)
        return super().recv_into(*arguments)


def _stop(keeper: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), keeper:
        os.write(keeper.stdin.fileno(), b"\n")  # type: ignore[union-attr]


class _Proxy:
    def __init__(self, context: str) -> None:
        if not (program := shutil.which("kubectl")):
            raise NoKubectl
        weakref.finalize(self, (stack := ExitStack()).close)
        self.path = os.path.join(stack.enter_context(private_folder()), "k8s")
        command = [program, "proxy", f"--unix-socket={self.path}", "--append-server-path", *_FILTER]
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "sh", *command, *[f"--context={context}"] * bool(context)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=users_environment(),
            start_new_session=True,
        )
        stack.callback(_stop, self._keeper)

    def wait_until_ready(self, work: Work) -> None:
        """It prints a line once it listens, and closes the pipe if it fails."""
        _wait_for(self._keeper.stdout.fileno(), work, PATIENCE)  # type: ignore[union-attr]
        if not os.path.exists(self.path):
            raise BadSettings


def _last_changes() -> tuple[float, ...]:
    """Of the kubeconfig, so that a new login or current context holds from the next call on."""
    paths = (os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")).split(os.pathsep)
    return tuple(map(os.path.getmtime, filter(os.path.exists, paths)))


class Kubectl:
    def __init__(self, context: str) -> None:
        self._context = context
        self._proxy = Lease[_Proxy]()

    def get(
        self, path: str, work: Work, patience: float = 0, **query: object
    ) -> Generator[bytes, None, None]:
        """The answer's body as it comes. Arguments with no value are left out."""
        proxy = self._proxy.get(lambda: _Proxy(self._context), _last_changes())
        target = f"/api/v1/{path}?{urlencode({name: value for name, value in query.items() if value})}"
        try:
            proxy.wait_until_ready(work)
            with closing(http.client.HTTPConnection("localhost")) as connection:
                connection.sock = own = _Socket(socket.AF_UNIX)
                own.limits = work, patience or PATIENCE
                own.connect(proxy.path)
                connection.request("GET", target)
                with connection.getresponse() as answer:
                    if answer.status != 200:
                        raise _refusal(answer.status, answer.read(MOST_SAID))
                    while chunk := answer.read(_CHUNK_BYTES):
                        yield chunk
                    if answer.length:
                        raise Failed
        except (BadSettings, NoLogin, Unreachable):
            self._proxy.end()  # a new one reads the kubeconfig again
            raise
        except (OSError, http.client.HTTPException):
            self._proxy.end()
            raise Failed from None
