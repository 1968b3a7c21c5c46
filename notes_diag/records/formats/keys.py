"""The names that structured logs give to the parts of a record. In each list the first one found counts."""

from collections.abc import Callable
from typing import NamedTuple

from notes_diag.records.formats import levels


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# As an object's first member, one of these is its time whatever follows.
MAIN_TIME_KEYS = _names(
    """
    time timestamp timestamp.seconds @timestamp ts @t asctime datetime Timestamp Time t t.$date timeMillis
    instant.epochSecond __REALTIME_TIMESTAMP StartUTC time_iso8601 time_local record.time.timestamp eventTime
    timeUnixNano time_unix_nano timeStamp TimeStamp TIMESTAMP time_stamp @time _time
    """
)
_OTHER_TIME_KEYS = _names(
    """
    start_time date datetime.date observedTimeUnixNano timestamp_ms timestampMs time_ms ts_ms timestamp_utc T
    dt dateTime DateTime Datetime date_time Date EventTime event_time eventTimestamp event_timestamp logTime
    log_time logtime log_timestamp logged logged_at loggedAt TimeGenerated TimeCreated UtcTime utc when
    requestReceivedTimestamp stageTimestamp lastTimestamp EdgeStartTimestamp EdgeEndTimestamp requestTime
    requestTimeEpoch startTime StartTime started_at startedAt occurred_at occurredAt metadata.timestamp
    receiveTimestamp received_at end_time finished_at msec epoch unix_time published event.created created
    created_at createdAt
    """
)
TIME_KEYS = MAIN_TIME_KEYS + _OTHER_TIME_KEYS
DATE_KEYS = ("date", "Date")
# Each holds a time by itself, or two hold one between them.
TIME_SOURCES = (
    *(("date", "time"), ("Date", "Time"), ("datetime.date", "datetime.timezone")),
    *((key,) for key in TIME_KEYS),
)
LEVEL_KEYS = _names(
    """
    levelname level_name level severity lvl log.level @l @level loglevel log_level logLevel LogLevel Level
    severity_text severityText SeverityText record.level.name error_severity Severity levelName L
    LevelDisplayName
    """
)
PAIR_LEVEL_KEYS = _names("level lvl severity loglevel log.level")
MESSAGE_KEYS = _names(
    """
    msg message @m @mt @message MESSAGE Message RenderedMessage MessageTemplate short_message event
    fields.message record.message textPayload jsonPayload.message body Body log line _raw LogMessage
    """
)
METHOD_KEYS = _names(
    "method req.method request.method request_method RequestMethod http.method http.request.method"
)
STATUS_KEYS = _names(
    """
    status statusCode status_code StatusCode http_status httpStatus response_code responseCode res.statusCode
    res.status response.status response.statusCode response.status_code http.status http.status_code
    http.response.status_code httpRequest.status DownstreamStatus EdgeResponseStatus responseStatus.code
    sc-status
    """
)
PATH_KEYS = _names(
    """
    path url uri request_uri request_path request_url requestPath requestUri requestURI RequestPath Path
    req.url req.path request.url request.uri request.path http.path http.url http.target http.request.path
    url.path url.original url.full httpRequest.requestUrl ClientRequestURI cs-uri-stem endpoint request
    """
)
CLIENT_KEYS = _names(
    """
    client_ip clientIp clientIP remote_addr remote_ip remoteAddr request.client_ip request.remote_ip
    request.remote_addr req.remoteAddress client.ip client.address httpRequest.remoteIp ClientHost ClientIP
    """
)
# By the unit that the name states, or that the one program which uses the name counts in.
DURATION_KEYS = {
    "ms": _names("duration_ms durationMs elapsed_ms elapsedMs latency_ms took_ms response_time_ms"),
    "s": _names("request_time rt Query_time duration_s duration_sec duration_seconds"),
    "us": _names("duration_us"),
    "ns": _names("duration_ns event.duration"),
}
SPELLED_DURATION_KEYS = _names("latency elapsed took httpRequest.latency")  # if the value has a unit
TRACE_KEYS = _names(
    """
    exc_info exc_text stack_trace stacktrace stackTrace StackTrace stack traceback exception Exception @x
    err.stack error.stack error.stack_trace error.stacktrace exception.stacktrace exception.stack throwable
    """
)
EXCEPTION_KEYS = _names(
    """
    err.type err.name error.type error.name error.kind error.class exception.type exception.class exc_type
    exception.exception_class exception_type exception_class error_type error_class errorType thrown.name
    context.exception.class record.exception.type
    """
)


class LevelRule(NamedTuple):
    """`read` makes a level of the key's value, in an object that also has one of the keys `beside`."""

    key: str
    read: Callable[[str], int]
    beside: tuple[str, ...] = ()


# 40 is an error in Python and a warning in pino and bunyan, so the object's other keys say whose it is.
_OF_PYTHON = _names("asctime levelno funcName lineno pathname created exc_info processName taskName")
_OF_NODE = _names("msg pid hostname v")
_LIKE_PYTHON = _names("message name logger event")

LEVEL_RULES = (
    *(LevelRule(key, levels.level_of_word) for key in LEVEL_KEYS),
    LevelRule("levelno", levels.level_of_python),
    LevelRule("level", levels.level_of_python, _OF_PYTHON),
    LevelRule("level", levels.level_of_value, _OF_NODE),
    LevelRule("level", levels.level_of_python, _LIKE_PYTHON),
    *(LevelRule(key, levels.level_of_value) for key in LEVEL_KEYS),
    LevelRule("level", levels.level_of_severity, ("short_message",)),  # GELF
    LevelRule("PRIORITY", levels.level_of_severity),  # journald
    LevelRule("severityNumber", levels.level_of_otlp),
    *(LevelRule(key, levels.level_of_azure) for key in ("severityLevel", "SeverityLevel")),
    LevelRule("Level", levels.level_of_windows, ("ProviderName",)),
    LevelRule("s", lambda value: levels.level_of_word(value[:1]), ("t.$date",)),  # MongoDB has D1 to D5
    LevelRule("@t", lambda _: levels.INFO),  # Serilog leaves the usual level out
)
STATUS_RULES = (
    *(LevelRule(key, levels.level_of_status) for key in STATUS_KEYS),
    LevelRule("status", levels.level_of, ("service", "ddsource")),  # Datadog
)
# In a text line, a number is no level (a battery has level=50), and a status needs its request.
PAIR_RULES = (
    *(LevelRule(key, levels.level_of_word) for key in PAIR_LEVEL_KEYS),
    LevelRule("status", levels.level_of_status, ("method", "path")),
)


def level_by(rules: tuple[LevelRule, ...], fields: dict[str, str]) -> int:
    for rule in rules:
        if rule[0] in fields:  # most keys are absent, and this is sooner than unpacking the rule
            key, read, beside = rule
            if (level := read(fields[key])) and (not beside or fields.keys() & beside):
                return level
    return 0
