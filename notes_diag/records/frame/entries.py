"""Records that are written over several lines on purpose, and the one line that stands for each."""

from contextlib import suppress
from typing import NamedTuple

from notes_diag.records.decode.batches import NoBatch, as_record, records_of
from notes_diag.records.formats.exports import LIST_KEYS
from notes_diag.records.formats.levels import ERROR
from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.frame.exceptions import by_line

NO_RECORD = -1  # the level of text that is no record, such as the brackets around an export

# PostgreSQL explains an error in further lines, each with the full prefix.
DETAIL_MARK = b":  "
_DETAIL_WORDS = (  # in each language of its messages
    "DETAIL|STATEMENT|HINT|CONTEXT|QUERY|LOCATION|BACKTRACE|TIPP|ANFRAGE|ZUSAMMENHANG|ANWEISUNG"
    "|DETALLE|CONSULTA|CONTEXTO|SENTENCIA|DÉTAIL|ASTUCE |REQUÊTE |CONTEXTE |INSTRUCTION "
    "|DETTAGLI|SUGGERIMENTO|CONTESTO|ISTRUZIONE|DETALJ|TIPS|FRÅGA|KONTEXT|SATS"
    "|ПОДРОБНОСТИ|ПОДСКАЗКА|ЗАПРОС|КОНТЕКСТ|ОПЕРАТОР|ВІДОМОСТІ|УКАЗІВКА|ЗАПИТ|ІНСТРУКЦІЯ"
    "|詳細|ヒント|問い合わせ|文脈|(?<= )文|상세정보|힌트|내용|명령 구문|详细信息|提示|查询|上下文|语句"
    "|დეტალები|მინიშნება|მოთხოვნა|კონტექსტი|ოპერატორი"
)
DETAIL = by_line(rf"(?!\{{)(?:(?:(?!:  ).){{0,240}}?[ :\]])?(?:{_DETAIL_WORDS}):  ")
DETAIL_ENDINGS = [word.encode()[-4:] for word in _DETAIL_WORDS.replace("(?<= )", " ").split("|")]

# java.util.logging writes the time and the caller, and on the next line the level and the message.
JUL_LINES = by_line(
    r"([A-Za-z]{3} \d\d, \d{4} \d\d?:\d\d:\d\d(?:(?: |\xe2\x80\xaf)[APap][Mm])?) \S++(?: \S++)? *+\n"
    r"(SEVERE|WARNING|INFO|CONFIG|FINE|FINER|FINEST): ?(.*)"
)


class Entry(NamedTuple):
    start: int  # of its first line
    caption: bytes
    level: int = 0
    format: str = ""  # if not the caption's


Entries = tuple[list[Entry], int]  # and the position of the line after them

_OBJECT = by_line(r'[ \t]*+(?:\[ ?|\}, ?|, ?)?(?=\{\s*+")')
# Up to the next brace. A line that no JSON writer would start so is the end of an unfinished object.
_TO_BRACE = by_line(r'(?>(?:[^"{}\n]++|"(?>(?:[^"\\\n]++|\\.)*)"|\n(?=[ \t"\[\]},]))*)')
_LIST = by_line(rf'"(?:logRecords|{"|".join(LIST_KEYS)})" ?: ?\[\s*+')
_WRAPPED = by_line(r'"(?:_source|attributes|body)" ?: ?\{')  # in a batch too long to be read whole


def _past(pattern: Pattern, text: bytes, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _object_end(text: bytes, at: int) -> tuple[int, int]:
    """Where the object at `at` ends or breaks off, and how many braces it leaves open."""
    depth = 0
    while text.startswith((b"{", b"}"), at):
        depth += 1 if text.startswith(b"{", at) else -1
        if not depth:
            return at + 1, 0
        at = _past(_TO_BRACE, text, at + 1)
    return at, depth


def _line_start(text: bytes, at: int) -> int:
    return text.rfind(b"\n", 0, at) + 1


def read_object(text: bytes, start: int) -> Entries | None:
    if not (opening := _OBJECT.match(text, start)):
        return None
    brace = opening.end()
    end, unclosed = _object_end(text, brace)
    last_line = _line_start(text, end)
    after = text.find(b"\n", end) + 1
    if last_line > start and text.startswith((b"}, {", b"},{"), last_line) and end == last_line + 1:
        after = last_line  # the next object begins on this one's last line
    joined = b"".join(map(bytes.strip, text[brace:end].split(b"\n")))
    if (
        unclosed
        and (wrapper := _LIST.compiled.search(joined, len(joined) - 20))
        and wrapper.end() == len(joined)
    ):
        return [Entry(start, b"", NO_RECORD)], after
    with suppress(NoBatch):  # a list that a file begins with, and that ends within the run
        records = [] if unclosed or not _LIST.compiled.search(joined) else list(records_of(text[brace:end]))
        starts = [start, *(_line_start(text, brace + at) for at, _ in records[1:])]
        if len(set(starts)) == len(records) > 0:
            return [Entry(at, record) for at, (_, record) in zip(starts, records, strict=True)], after
    joined += b"}" * unclosed
    return [Entry(start, as_record(joined) if _WRAPPED.compiled.search(joined) else joined)], after


_MYSQL_BANNER = r"\S++ Version: .* started with:\n"
_SLOW_QUERY = by_line(
    r"(?=# (?:Time|User@Host): )(?:# Time: (?P<time>.*)\n)?"
    r"(?:# User@Host: (?P<user>[^\[\n]*+).*?@ (?P<host>\S*+) ?\[(?P<client>[^]\n]*+)\](?P<id>.*)\n)?"
    r"(?P<figures>(?>(?:#(?! Time: | User@Host: | administrator).*\n)*))"
    r"(?:use (?P<database>.*);\n)?(?:SET .*timestamp=(?P<epoch>[\d.]++);\n)?"
    rf"(?P<message>(?>(?:(?!# Time: |# User@Host: |{_MYSQL_BANNER}).*\n)*))"
)
_FIGURE = by_line(r"\b(\w++): ++([^\s:]++)(?!\S)")
_BANNER = by_line(rf"{_MYSQL_BANNER}(?:Tcp port: .*\n)?(?:Time +Id .*\n)?")
_SLOW_REQUEST = by_line(
    r"\[(?P<time>[^]\n]++)\] ++\[pool (?P<pool>[^]\n]++)\] pid (?P<pid>\d++)\n"
    r"script_filename = (?P<script_filename>.*)\n"
    r"(?:\[0x\w++\] (?P<function>\S+)\(\) (?P<source>.*)\n(?:\[0x\w++\] (?P<caller>\S+)\(\) .*\n)?)?"
    r"(?>(?:\[0x\w++\] .*\n)*)"
)
_APT_RUN = by_line(r"Start-Date: .*\n(?>(?:(?!Start-Date)[A-Z][\w-]*+: .*\n)*)")


def read_slow_query(text: bytes, start: int) -> Entries | None:
    """MySQL and MariaDB. A query in the same second as the last one has no `# Time:` line."""
    if banner := _BANNER.match(text, start):
        return [Entry(start, b"", format="mysql-slow")], banner.end()
    if not (found := _SLOW_QUERY.match(text, start)) or found.end() == start:
        return None
    said = {name: value for name, value in found.groupdict().items() if value}
    time, epoch = said.pop("time", b""), said.pop("epoch", b"")
    figures = _FIGURE.compiled.findall(said.pop("id", b"") + b"\n" + said.pop("figures", b""))
    fields = {"time": time if b"T" in time else epoch or time} | said
    caption = _caption({name.decode(): value for name, value in figures} | fields)
    return [Entry(start, caption, format="mysql-slow")], found.end()


def read_slow_request(text: bytes, start: int) -> Entries | None:
    """PHP-FPM prints the stack of a request that is taking too long, innermost call first."""
    if not (found := _SLOW_REQUEST.match(text, start)):
        return None
    fields = {name: value for name, value in found.groupdict().items() if value}
    message = b"slow request" + (b" in %s()" % found["function"] if found["function"] else b"")
    return [Entry(start, _caption(fields | {"message": message}), format="php-fpm-slow")], found.end()


def read_apt_run(text: bytes, start: int) -> Entries | None:
    if not (found := _APT_RUN.match(text, start)):
        return None
    pairs = (line.partition(b": ") for line in found[0].split(b"\n")[:-1])
    fields = {name.decode(): value for name, _, value in pairs}
    lead = {"time": fields.pop("Start-Date"), "message": fields.get("Commandline", b"apt")}
    return [Entry(start, _caption(lead | fields), ERROR if "Error" in fields else 0, "apt")], found.end()


def read_report(text: bytes, start: int) -> Entries | None:
    return read_slow_query(text, start) or read_slow_request(text, start) or read_apt_run(text, start)


def _caption(fields: dict[str, bytes]) -> bytes:
    """JSON, so that nothing in a value can pass for another field."""
    import msgspec.json  # most commands never need it

    texts = {name: " ".join(value.decode(errors="replace").split()) for name, value in fields.items()}
    return msgspec.json.encode(texts)
