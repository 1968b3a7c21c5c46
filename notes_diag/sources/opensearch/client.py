"""The connection. Every request that the server can send is a method here, and all of them only read."""

import ipaddress
import json
import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from notes_diag.query.work import Work
from notes_diag.sources.opensearch import OpenSearchPolicy, refusals
from notes_diag.sources.opensearch.recent import Recent
from notes_diag.sources.remote.feed import POLL_SECONDS, NoAnswer, wait_limit

Json = dict[str, Any]

LOOKUP_SECONDS = 5.0  # a cluster that cannot list its indices must not use up log_list's time
_LONGEST_WAIT = 300.0  # the command line has no time budget, but a socket needs one
_BACKOFF = (0.2, 0.6)
_RESULT_WINDOW = re.compile(r"Result window is too large[^[]*\[(\d{1,9})\]")


def stays_private(url: str) -> bool:
    """Whether what is sent to the address is encrypted, or never leaves this machine."""
    parts = urlsplit(url)
    with suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            return True
    return parts.scheme == "https" or parts.hostname == "localhost"


def _login(url: str) -> Json:
    user, password, token = (os.environ.get(f"OPENSEARCH_{x}", "") for x in ("USERNAME", "PASSWORD", "TOKEN"))
    if not (user or token):
        return {}
    if not stays_private(url):
        raise refusals.Unencrypted
    if not (token.isascii() and token.strip().isprintable()):
        raise refusals.BadSettings
    if token:
        return {"headers": {"authorization": f"Bearer {token.strip()}"}}
    from urllib3 import make_headers

    # The client would encode it as Latin-1, and the cluster reads UTF-8.
    return {"headers": make_headers(basic_auth=f"{user}:{password}", basic_auth_encoding="utf-8")}


class Pending:
    """A request in a thread of its own, so that the wait for it can be cancelled."""

    def __init__(self, send: Callable[..., Any], work: Work, limit: float) -> None:
        self._work = work
        self._limit = min(limit, time.monotonic() + _LONGEST_WAIT)
        self._future: Future[Json] = Future()
        threading.Thread(target=self._run, args=(send,), daemon=True).start()

    def result(self) -> Json:
        while True:
            self._work.out_of_time()  # raises if the call was cancelled
            if wait([self._future], POLL_SECONDS).done:
                return self._future.result()
            if time.monotonic() > self._limit:
                raise NoAnswer

    def _run(self, send: Callable[..., Any]) -> None:
        try:
            for pause in _BACKOFF:
                with suppress(refusals.Busy):
                    return self._future.set_result(self._attempt(send))
                time.sleep(pause)
                if self._work.cancelled:
                    return None
            return self._future.set_result(self._attempt(send))
        except Exception as error:
            return self._future.set_exception(error)

    def _attempt(self, send: Callable[..., Any]) -> Json:
        from opensearchpy import exceptions

        failure: type[Exception] = refusals.Failed
        try:
            # At the timeout the socket closes, and the cluster then cancels the search.
            reply = send(request_timeout=max(self._limit - time.monotonic(), POLL_SECONDS))
            if isinstance(reply, dict):
                return reply
        except exceptions.SSLError:
            failure = refusals.Untrusted
        except exceptions.ConnectionTimeout:
            failure = NoAnswer
        except exceptions.ConnectionError:
            failure = refusals.Unreachable
        except exceptions.TransportError as error:
            failure = refusals.BY_STATUS.get(int(error.status_code), failure)
        except (exceptions.OpenSearchException, ValueError, LookupError, AttributeError, RecursionError):
            pass  # not a reply of the shape that OpenSearch gives
        raise failure  # outside the handlers, so that the cluster's text is not even its context


class Client:
    def __init__(self, policy: OpenSearchPolicy) -> None:
        try:
            import opensearchpy
        except ImportError:
            raise refusals.NoClient from None

        warnings.filterwarnings("ignore", category=opensearchpy.OpenSearchWarning)  # they quote the cluster

        class Serializer(opensearchpy.JSONSerializer):
            def loads(self, s: str) -> Any:
                reply = json.loads(s, parse_float=str)  # 1.50 stays 1.50, as in a file
                if isinstance(reply, dict) and "hits" in reply:
                    reply["characters"] = len(s)
                return reply

            def dumps(self, data: Any) -> Any:
                return data if isinstance(data, str) else json.dumps(data)

        try:
            self._client = opensearchpy.OpenSearch(
                policy.url,
                verify_certs=True,
                ca_certs=policy.ca_file or None,
                serializer=Serializer(),
                max_retries=0,
                pool_maxsize=8,
                **_login(policy.url),
            )
        except (ValueError, opensearchpy.ImproperlyConfigured):
            raise refusals.BadSettings from None
        self.recent = Recent()
        self.most_hits = 10_000  # lowered when an index turns out to have a smaller max_result_window

    def about(self, work: Work) -> Json:
        return _look_up(self._client.info, work)

    def resolve(self, patterns: str, work: Work) -> Json:
        return _look_up(
            partial(self._client.indices.resolve_index, name=patterns, expand_wildcards="all"), work
        )

    def field_mappings(self, target: str, fields: Iterable[str], work: Work, only: str = "") -> Json:
        """The stock read-only role may ask this, but not for an index's whole mapping.

        With `only`, just that option of each field is sent back.
        """
        wanted = {"filter_path": f"*.mappings.*.mapping.*.{only}"} if only else {}
        send = partial(
            self._client.indices.get_field_mapping, index=target, fields=",".join(fields), **wanted
        )
        return _look_up(send, work)

    def settings(self, target: str, work: Work) -> Json:
        paths = "*.settings.index.uuid,*.settings.index.analysis.analyzer"
        return _look_up(partial(self._client.indices.get_settings, index=target, filter_path=paths), work)

    def sizes(self, target: str, work: Work) -> Json:
        path = "indices.*.primaries.store.size_in_bytes"
        return _look_up(
            partial(self._client.indices.stats, index=target, metric="store", filter_path=path), work
        )

    def search(self, target: str, body: Json, work: Work) -> Pending:
        """The reply's `full` says whether it has as many hits as it could, so that there may be more."""
        from opensearchpy.exceptions import TransportError

        def send(**options: Any) -> Any:
            try:  # left alone, the cluster looks for shards to skip only in some searches
                return self._client.search(index=target, pre_filter_shard_size=1, **options)
            except TransportError as error:
                if error.status_code != 500 or "aggs" not in body:
                    raise
            # An aggregation fails so when one shard is unavailable and all the others are skipped.
            return self._client.search(index=target, **options)

        def ask(**options: Any) -> Any:
            return self._within_window(lambda bodies: [send(body=bodies[0], **options)], [body])[0]

        return Pending(ask, work, wait_limit(work))

    def search_each(self, searches: Sequence[tuple[Json, Json]], work: Work) -> list[Json]:
        """Each search is a header and a body. The replies are as from `search`, or errors."""
        headers, bodies = zip(*searches, strict=True)

        def ask(**options: Any) -> Json:
            def send(bodies: list[Json]) -> Any:
                lines = [part for search in zip(headers, bodies, strict=True) for part in search]
                return self._client.msearch(body=lines, **options)["responses"]

            return {"replies": self._within_window(send, bodies)}

        replies: list[Json] = Pending(ask, work, wait_limit(work)).result()["replies"]
        return replies

    def _within_window(self, send: Callable[[list[Json]], list[Json]], bodies: Sequence[Json]) -> list[Json]:
        """A read-only user cannot ask for an index's max_result_window, but the index's refusal names it."""
        from opensearchpy import RequestError

        while True:
            sized = [body | {"size": min(body["size"], self.most_hits)} for body in bodies]
            largest = max(body["size"] for body in sized)
            try:
                replies = send(sized)
            except RequestError as error:
                if self._lowers_window(error.info, largest):
                    continue
                raise
            if not self._lowers_window(
                [(each.get("error"), each.get("_shards")) for each in replies], largest
            ):
                for body, reply in zip(sized, replies, strict=True):
                    reply["full"] = len(reply.get("hits", {}).get("hits", ())) >= body["size"]
                return replies

    def _lowers_window(self, failures: object, asked: int) -> bool:
        most = min(map(int, _RESULT_WINDOW.findall(str(failures))), default=asked)
        if 0 < most < asked:
            self.most_hits = min(self.most_hits, most)
        return 0 < most < asked


def _look_up(send: Callable[..., Any], work: Work) -> Json:
    try:
        return Pending(send, work, min(wait_limit(work), time.monotonic() + LOOKUP_SECONDS)).result()
    except NoAnswer:
        raise refusals.Slow from None
