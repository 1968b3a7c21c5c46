import json

import pytest

from notes_diag.records.decode.batches import NoBatch, records_of


def unbatched(document):
    try:
        return [record for _, record in records_of(document)] or None
    except NoBatch:
        return None


def attribute(key, **value):
    return {"key": key, "value": value}


def otlp(*records, resource=()):
    scopes = [{"scope": {"name": "shop.pay"}, "logRecords": list(records)}]
    return {"resourceLogs": [{"resource": {"attributes": list(resource)}, "scopeLogs": scopes}]}


def test_each_record_of_an_otlp_batch_is_a_flat_object():
    batch = otlp(
        {"observedTimeUnixNano": "1773478801000000000", "severityNumber": 9, "body": {"stringValue": "paid"}},
        {
            "attributes": [
                attribute("status", intValue="502"),
                attribute("severityText", stringValue="INFO"),
                attribute("tags", arrayValue={"values": [{"boolValue": True}]}),
            ],
            "body": {"kvlistValue": {"values": [attribute("order", stringValue="A77")]}},
            "severityText": "ERROR",
            "timeUnixNano": "1773478802000000000",
            "traceId": "",
        },
        resource=[attribute("service.name", stringValue="shop")],
    )
    first, second = map(json.loads, unbatched(json.dumps(batch).encode()))
    shared = {"service.name": "shop", "scope": "shop.pay"}
    assert first.items() >= {"timeUnixNano": "1773478801000000000", "body": "paid", **shared}.items()
    assert second == {
        "timeUnixNano": "1773478802000000000",
        "severityText": "ERROR",
        "body": {"order": "A77"},
        "status": "502",
        "tags": [True],
        **shared,
    }


@pytest.mark.parametrize("around", [b"[%s]", b'{"Records":[%s]}', b'{"records": [%s]}\r'])
def test_the_items_of_a_list_stay_as_written(around):
    items = [rb'{"eventTime":"2026-03-14T09:00:01Z","sum":1.50}', rb'{"eventTime": 2, "n": "\u00e9"}']
    assert unbatched(around % b", ".join(items)) == items


@pytest.mark.parametrize(
    "line",
    [
        b'[{"id":1},{"id":2}]',
        b'[{"time":1},2]',
        b'{"records":[{"time":1}],"msg":"saved"}',
        b'{"Records":[]}',
        b'{"resourceLogs":7}',
        b'{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":1,"attributes":[3]}]}]}]}',
        b'[{"time":' + b"[" * 100_000,
        json.dumps(otlp(*[{}] * 5000, resource=[attribute("a", stringValue="x" * 20_000)])).encode(),
    ],
    ids=lambda line: line[:24],
)
def test_anything_else_is_no_batch(line):
    assert unbatched(line) is None


@pytest.mark.parametrize(
    "reply",
    [
        lambda items: {"data": {"actor": {"account": {"nrql": {"results": items}}}}},
        lambda items: {"fields": [{"name": "_raw"}], "messages": [{"map": item} for item in items]},
    ],
)
def test_records_are_found_under_members_of_any_name(reply):
    items = [{"timestamp": 1773478801000 + n, "message": f"paid {n}"} for n in range(3)]
    assert [json.loads(line) for _, line in records_of(json.dumps(reply(items)).encode())] == items
