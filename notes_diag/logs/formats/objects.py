"""JSON objects in logs: their members by dotted path, and the keys that loggers use."""

from typing import Any

TIME_KEYS = (
    *("time", "timestamp", "@timestamp", "ts", "@t", "t.$date", "asctime", "datetime", "Timestamp", "Time"),
    *("timeMillis", "instant.epochSecond", "__REALTIME_TIMESTAMP", "StartUTC", "time_iso8601", "time_local"),
    *("record.time.timestamp", "eventTime", "start_time", "_time", "t"),
)
LEVEL_KEYS = (
    *("levelname", "level_name", "level", "severity", "lvl", "log.level", "@l", "@level", "loglevel"),
    *("log_level", "logLevel", "LogLevel", "Level", "severity_text", "severityText", "SeverityText"),
    *("record.level.name", "error_severity"),
)
MESSAGE_KEYS = (
    *("msg", "message", "@m", "@mt", "@message", "MESSAGE", "Message", "RenderedMessage", "MessageTemplate"),
    *("short_message", "event", "fields.message", "record.message", "textPayload", "body", "Body", "log"),
)
DEEPEST = 16


def parse_object(text: bytes) -> dict[str, Any]:
    """The object that `text` is, or an empty one."""
    import orjson  # most text logs never need it

    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def flatten(members: dict[str, Any]) -> dict[str, str]:
    """Every value as text, by dotted path. An array is one value. Nothing, if nested too deeply."""
    fields: dict[str, str] = {}
    return fields if _gather(members, "", fields, DEEPEST) else {}


def as_text(value: object) -> str:
    import orjson

    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _gather(members: dict[str, Any], path: str, fields: dict[str, str], room: int) -> bool:
    for key, value in members.items():
        kind = type(value)
        if kind is str:
            fields.setdefault(path + key, value)
        elif kind is int:
            fields.setdefault(path + key, str(value))
        elif kind is dict:
            # A long key is repeated in each path below it, which would not be linear.
            if room == 1 or (
                len(path) + len(key) < 256 and not _gather(value, f"{path}{key}.", fields, room - 1)
            ):
                return False
        elif kind is list and not _shallow(value, room):
            return False
        else:
            fields.setdefault(path + key, as_text(value))
    return True


def _shallow(value: object, room: int) -> bool:
    if not isinstance(value, list | dict):
        return True
    items = value.values() if isinstance(value, dict) else value
    return room > 1 and all(_shallow(item, room - 1) for item in items)
