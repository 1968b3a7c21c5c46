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
# PostgreSQL translates its levels into the language of `lc_messages`.
_TRANSLATED = {
    DEBUG: "ОТЛАДКА НАЛАГОДЖЕННЯ 디버그 调试 გამართვა",
    INFO: "LOG HINWEIS NOTIFICA LOGG NOTIS СООБЩЕНИЕ ИНФОРМАЦИЯ ЗАМЕЧАНИЕ ЗАПИСУВАННЯ ІНФОРМАЦІЯ "
    "ПОВІДОМЛЕННЯ 로그 정보 알림 日志 信息 注意 ჟურნალი ინფორმაცია",
    WARNING: "WARNUNG ATTENTION ATTENZIONE VARNING ПРЕДУПРЕЖДЕНИЕ ПОПЕРЕДЖЕННЯ 경고 警告 გაფრთხილება",
    ERROR: "FEHLER ERREUR ERRORE FEL ОШИБКА ПОМИЛКА 오류 错误 შეცდომა",
    FATAL: "PANIK FATALE PANICO FATALT ВАЖНО ПАНИКА ФАТАЛЬНО ПАНІКА 치명적오류 손상 致命错误 ფატალური პანიკა",
}
_OF_POSTGRESQL = {word: level for level, words in _TRANSLATED.items() for word in words.split()}
POSTGRESQL_LEVELS = rf"DEBUG\d?|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC|{'|'.join(_OF_POSTGRESQL)}"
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
    """The level in a field that is known to hold one, where a letter or a word of PostgreSQL's will do."""
    if len(value) == 1:
        return LETTERS.get(ord(value), 0)
    if value[-1:] == "." or not value.isascii():  # typed by hand, perhaps in full-width letters
        from unicodedata import normalize

        value = normalize("NFKC", value).removesuffix(".")
    return _OF_POSTGRESQL.get(value) or level_of(value)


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
