"""The pieces of a query. A caller's text appears only as a JSON value, or as letters and digits."""

from collections.abc import Iterable
from typing import Any

from notes_diag.sources.opensearch.client import Json


def all_of(*clauses: Json | None) -> Json:
    return {"bool": {"filter": [clause for clause in clauses if clause]}}


def any_of(*clauses: Json) -> Json:
    return {"bool": {"should": list(clauses), "minimum_should_match": 1}}


def not_(clause: Json) -> Json:
    return {"bool": {"must_not": clause}}


def exists(field: str) -> Json:
    return {"exists": {"field": field}}


def one_of(field: str, values: Iterable[Any]) -> Json:
    return {"terms": {field: list(values)}}


def between(field: str, **bounds: Any) -> Json:
    return {"range": {field: {name: bound for name, bound in bounds.items() if bound is not None}}}


def or_absent(field: str, clause: Json) -> Json:
    """Where the index has no value, the document may still have one: too long, or inside the message."""
    return any_of(clause, not_(exists(field)))
