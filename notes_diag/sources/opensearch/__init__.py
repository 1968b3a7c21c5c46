"""OpenSearch, read through its official client."""

from typing import Any, NamedTuple

from notes_diag.sources.kind import Kind, Section
from notes_diag.trust.policy import readers as read


class OpenSearchPolicy(NamedTuple):
    url: str = ""
    indices: tuple[str, ...] = ()
    time_field: str = ""  # each of these three is otherwise found in each index's mapping
    message_field: str = ""
    level_field: str = ""
    ca_file: str = ""


def _url(value: Any, key: str) -> str:
    url = read.text(value, key)
    read.require(url.startswith(("https://", "http://")), key, "an http or https address")
    read.require("@" not in url, key, "free of credentials, which come from the environment")
    return url


def _reader(path: read.Reader) -> read.Reader:
    return read.section(
        OpenSearchPolicy,
        ("url", "indices"),
        url=_url,
        indices=read.list_of(read.text),
        time_field=read.text,
        message_field=read.text,
        level_field=read.text,
        ca_file=path,
    )


SECTION = Section("opensearch", OpenSearchPolicy(), _reader)
KIND = Kind(
    "opensearch",
    f"{__name__}.source:OpenSearchSource",
    SECTION,
    "INDEX",
    searches_message=True,
    open_world=True,
)
