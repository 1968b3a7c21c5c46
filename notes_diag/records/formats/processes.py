"""The process id that a text header states. syslog's is part of its tag."""

from notes_diag.records.formats.memory import remembered
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.patterns import Pattern, spans_of
from notes_diag.records.formats.syslog import Tag

_WITHIN = 36  # bytes after the opening
# A bare [12] is not among them: to log4net and others it is a thread.
_AFTER_OPENING = Pattern(
    r" #(?P<pid>0++)\]"  # Ruby's Logger
    r"| \[[a-z]++\] (?P<pid_>0++)#0"  # nginx
    r"|\] \[(?P<pid__>0++)\] \[[A-Z]{4}"  # gunicorn
    r"| ++[A-Z]++ (?P<pid___>0++) --- "  # Spring Boot
    r"| ++\((?P<pid____>0++)\) : "  # HAProxy's own messages
    r"| ++(?P<pid_____>0++) ++0++ [VDIWEFA] "  # logcat
    r"|(?:\]? ++(?:\[[^]]*+\]|[A-Z]++))*?\]? ++[\[(](?:pid|PID)[ :=] ?(?P<pid______>0++)[^0]"
)
_REDIS = Pattern(r"(?P<pid>0++):[MSCX] ")


def _pid(shape: bytes) -> Tag:
    opening = read_opening(shape)
    if opening.format in ("", "json", "access", "syslog"):
        return Tag(opening.reach)
    if opening.format == "redis":
        return Tag(opening.reach, spans_of(_REDIS.match(shape)))
    stop = opening.end + _WITHIN
    found = _AFTER_OPENING.match(shape, opening.end, stop)
    return Tag(max(opening.reach, stop), spans_of(found))


read_pid = remembered(_pid)
