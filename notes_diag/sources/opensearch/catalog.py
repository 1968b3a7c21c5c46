"""Which indices a selector names. Only names that the cluster lists and the policy allows are sent back."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.opensearch.client import Client
from notes_diag.sources.opensearch.refusals import Alias, Failed
from notes_diag.sources.remote.feed import any_glob, wanted_glob
from notes_diag.trust.closed import closed_among

_LONGEST_TARGET = 2000  # the cluster takes a request line of 4 KiB


class Catalog(NamedTuple):
    names: dict[str, str]  # by index, as results show it; a data stream's indices share its name
    closed: dict[str, str]  # likewise
    aliases: list[str]  # selected, and with indices behind them that are not
    patterns: str  # cover every index in `names`, and perhaps more

    def target(self, indices: Collection[str]) -> str:
        """What to put in a request's path. It may be wider, so each query also names its indices."""
        listed = ",".join(indices)
        return listed if len(listed.encode()) <= _LONGEST_TARGET else self.patterns


def _patterns(globs: Iterable[str]) -> str:
    """The cluster's only wildcard is `*`, which also replaces whatever it would read as syntax."""
    return ",".join(re.sub(r"\[.*\]|^[-+_<]|[?,:/]", "*", glob) for glob in globs)


def _offered(name: str, globs: Iterable[str]) -> bool:
    """System indices start with a dot, and only a glob that does too offers them."""
    return any_glob([name], [glob for glob in globs if glob.startswith(".") or not name.startswith(".")])


def find(client: Client, globs: Collection[str], selector: str, work: Work) -> Catalog:
    """Aliases are not followed: one could point at any index, or have a filter that must not be lost."""
    reply = client.resolve(_patterns(globs), work)
    if "indices" not in reply:
        raise Failed
    closed = {index["name"] for index in reply["indices"] if "closed" in index.get("attributes", ())}
    logs = {index["name"]: [index["name"]] for index in reply["indices"]}
    logs |= {stream["name"]: stream["backing_indices"] for stream in reply.get("data_streams", ())}

    def is_selected(name: str) -> bool:
        return _offered(name, globs) and any_glob([name], [wanted_glob(selector)])

    chosen = list(filter(is_selected, logs))
    # A data stream's indices can also be selected by their own names, and an alias has a name too.
    indices = {index for name in chosen for index in logs[name]}
    reached = [name for name in logs if indices.intersection(logs[name])]
    reached += [each["name"] for each in reply.get("aliases", ()) if is_selected(each["name"])]
    shut = closed_among(*((f"opensearch:{name}" for name in names) for names in (reached, logs)))
    hidden = {index for name in reached if f"opensearch:{name}" in shut for index in logs.get(name, [name])}
    chosen = [name for name in chosen if hidden.isdisjoint(logs[name])]
    aliases = {
        each["name"]: each["indices"]
        for each in reply.get("aliases", ())
        if is_selected(each["name"]) and each["name"] not in hidden
    }
    if not chosen:
        raise Alias if aliases else NoSuchLog
    names = {index: f"opensearch:{name}" for name in chosen for index in logs[name]}
    return Catalog(
        {index: name for index, name in names.items() if index not in closed},
        {index: name for index, name in names.items() if index in closed},
        # One that only happens to fit a glob was not asked for.
        [
            f"opensearch:{name}"
            for name in aliases
            if name in globs and not names.keys() >= set(aliases[name])
        ],
        # A search fails if its path names an index that is absent or closed.
        _patterns(glob for glob in globs if any_glob(set(chosen) - closed, [glob])),
    )
