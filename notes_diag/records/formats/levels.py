"""The six levels, and the words, letters and numbers that logs use for them."""

LEVELS = ("", "trace", "debug", "info", "warning", "error", "fatal")
TRACE, DEBUG, INFO, WARNING, ERROR, FATAL = range(1, 7)

_SPELLINGS = {
    TRACE: "trace trc trce trac finest finer verbose vrb verb silly",
    DEBUG: "debug dbg dbug debu fine",
    INFO: "info inf information informational notice note",
    WARNING: "warning warn wrn",
    ERROR: "error err erro eror severe fail",
    FATAL: "fatal ftl fata critical crit crt alert emerg emergency panic dpanic pani",
}
_WORDS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
LETTERS = dict(zip(b"TVDINWECFA", (1, 1, 2, 3, 3, 4, 5, 6, 6, 6), strict=True))
SYSLOG_SEVERITIES = (FATAL, FATAL, FATAL, ERROR, WARNING, INFO, INFO, DEBUG)
NUMBERS = {str(10 * level): level for level in range(TRACE, FATAL + 1)}  # pino and bunyan
POSTGRESQL_LEVELS = r"DEBUG\d?|LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC"
_PYTHON = {"5": TRACE, "10": DEBUG, "20": INFO, "30": WARNING, "40": ERROR, "50": FATAL}
_SEVERITIES = {str(number): level for number, level in enumerate(SYSLOG_SEVERITIES)}
_OTLP = {str(number + 1): TRACE + number // 4 for number in range(24)}
_AZURE = {"0": TRACE, "1": INFO, "2": WARNING, "3": ERROR, "4": FATAL}  # Application Insights
_WINDOWS = {"0": INFO, "1": FATAL, "2": ERROR, "3": WARNING, "4": INFO, "5": TRACE}
_STATUS_CLASSES = {"1": INFO, "2": INFO, "3": INFO, "4": WARNING, "5": ERROR}


def level_of(name: str) -> int:
    """The level that a word names, in any usual spelling, or 0."""
    # Apache has trace1 to trace8, PostgreSQL DEBUG1 to DEBUG5.
    word = name.strip().lower()
    return _WORDS.get(word[:5] if word[:5] in ("trace", "debug") and word[5:].isdigit() else word, 0)


def level_of_word(value: str) -> int:
    """The level in a field that is known to hold one, where a letter or PostgreSQL's LOG will do."""
    if len(value) == 1:
        return LETTERS.get(ord(value), 0)
    if value[-1:] == "." or not value.isascii():  # typed by hand, perhaps in full-width letters
        from unicodedata import normalize

        value = normalize("NFKC", value).removesuffix(".")
    return INFO if value == "LOG" else level_of(value)


def level_of_value(value: str) -> int:
    return level_of_word(value) or NUMBERS.get(value, 0)


def level_of_python(number: str) -> int:
    return _PYTHON.get(number, 0)


def level_of_otlp(number: str) -> int:
    return _OTLP.get(number, 0)


def level_of_azure(value: str) -> int:
    return _AZURE.get(value) or level_of(value)


def level_of_windows(digit: str) -> int:
    return _WINDOWS.get(digit, 0)


def level_of_severity(digit: str) -> int:
    return _SEVERITIES.get(digit, 0)


def level_of_priority(digits: str) -> int:
    return SYSLOG_SEVERITIES[int(digits) % 8] if int(digits) < 192 else 0


def http_status(value: str) -> str | None:
    """The three digits, if the value is an HTTP status. Some encoders write 502.0."""
    status = value.removesuffix(".0")
    return status if len(status) == 3 and status[0] in _STATUS_CLASSES and status.isdecimal() else None


def level_of_status(value: str) -> int:
    return _STATUS_CLASSES[value[0]] if http_status(value) else 0
