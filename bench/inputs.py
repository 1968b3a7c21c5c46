"""Varied logs for the benchmarks, made from real messages and a seed, and kept between runs."""

import gzip
import hashlib
import json
import os
import random
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path

from isal import igzip

from bench.messages import ODDITIES, Message, Messages

MIB = 1 << 20
DAY_BYTES = 32 * MIB  # one day of log is generated, then repeated under later dates
FIRST_DAY = date(2026, 1, 5)
RARE = [
    "quorum lost on shard",
    "checksum mismatch in segment",
    "Deadlock victim chosen",
    "clock stepped back",
]
REGEXES = [r"(stalled|aborted) for \d+ ?ms7", r"quorum \w+ on", r"mismatch in (segment|page)$"]
_FOR_REGEXES = ["replica stalled for 1500 ms7"]
RARE_RU = ["реплика отстала", "Кворум потерян", "диск переполнен", "сертификат истёк"]

# Makes a line from the time of day and, for a rare line, its text.
Kind = Callable[[random.Random, str, str, Messages], str]

_UNUSED = bytes([*range(1, 9), *range(14, 22)])  # control characters that no line has
_HEX = b"0123456789abcdef"
_USERS = ["amber", "birch", "cedar", "dune", "ember", "flint", "grove", "heath"]
_AGENTS = [
    "curl/8.5.0",
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/131.0",
    "okhttp/4.12.0",
    "Go-http-client/2.0",
]
_STATUSES = [200] * 40 + [201, 204, 301, 304, 304, 400, 401, 404, 404, 500, 502, 503]
_EVENTS = [
    ("INFO", "api", "request done method={method} path={path} status={status} took={n}ms"),
    ("INFO", "api", "request done method={method} path={path} status={status} took={n}ms"),
    ("INFO", "api", "request done method={method} path={path} status={status} took={n}ms"),
    ("DEBUG", "cache", "miss for item:{big} in region eu-{digit}, fetched in {n}ms"),
    ("INFO", "auth", "session opened for user={user} from {ip} port {big}"),
    ("INFO", "queue", "job {big} finished after {n}ms with {digit} retries"),
    ("WARN", "db", "slow query on orders took {n}ms rows={big}"),
    ("ERROR", "upstream", "connection to {ip}:8443 reset while reading status={status}"),
]
_EVENTS_RU = [
    ("INFO", "api", "запрос обработан method={method} path={path} status={status} за {n} мс"),
    ("INFO", "auth", "Пользователь {user} вошёл в систему с адреса {ip}"),
    ("WARN", "db", "Медленный запрос к таблице заказов: {n} мс, строк {big}"),
    ("ERROR", "upstream", "Ошибка соединения с {ip}: узел не отвечает"),
]
_TRACE = "".join(
    [
        "java.lang.IllegalStateException: pool exhausted\n",
        *(f"\tat shop.orders.Step{n}.run(Step{n}.java:{40 + 7 * n})\n" for n in range(12)),
        "Caused by: java.net.SocketTimeoutException: Read timed out\n\t... 12 more\n",
    ]
)


def _values(rng: random.Random) -> dict[str, object]:
    return {
        "id": f"{rng.getrandbits(64):016x}",
        "method": rng.choice(["GET", "GET", "GET", "POST", "PUT"]),
        "path": f"/api/{rng.choice(['orders', 'items', 'carts'])}/{rng.randrange(2000)}",
        "status": rng.choice(_STATUSES),
        "ip": f"10.{rng.randrange(4)}.{rng.randrange(16)}.{rng.randrange(1, 40)}",
        "user": rng.choice(_USERS),
        "n": int(rng.expovariate(1 / 80)) % 1000,
        "big": rng.randrange(1024, 65536),
        "digit": rng.randrange(10),
    }


def _line(rng: random.Random, clock: str, message: Message) -> str:
    level, logger, text = message
    return f"{FIRST_DAY}T{clock}Z {level} [{logger}] req={rng.getrandbits(64):016x} {text}\n"


def _made_up(events: list[tuple[str, str, str]]) -> Kind:
    """Tidy lines, whose fields a peer can read as surely as we do."""

    def line(rng: random.Random, clock: str, note: str, _: Messages) -> str:
        level, logger, text = rng.choice(events)
        return _line(rng, clock, Message(level, logger, note or text.format(**_values(rng))))

    return line


def _real(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    message = messages.draw(rng)
    return _line(rng, clock, message._replace(text=note or message.text))


def _traces(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    line = _real(rng, clock, note, messages)
    return line + _TRACE if "Z ERROR [" in line and not note and rng.random() < 0.3 else line


def _json(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    values, (level, logger, text) = _values(rng), messages.draw(rng)
    record = {"time": f"{FIRST_DAY}T{clock}Z", "level": level.lower(), "logger": logger, "msg": note or text}
    record |= {"request_id": values["id"], "status": values["status"], "http": {"path": values["path"]}}
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"


def _access(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    line = '{ip} - - [{day:%d/%b/%Y}:{clock} +0000] "{method} {path} HTTP/1.1" {status} {big} "-" "{agent}"\n'
    odd = messages.oddities(rng).encode()
    as_nginx_writes = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\x%02X" % found[0][0], odd).decode()
    agent = note or rng.choice(_AGENTS) + as_nginx_writes
    return line.format(**_values(rng), day=FIRST_DAY, clock=clock[:8], agent=agent)


def _stream(line: str) -> str:
    return "stderr" if "Z ERROR [" in line else "stdout"


def _docker(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    line = _real(rng, clock, note, messages)
    entry = {"log": line, "stream": _stream(line), "time": f"{FIRST_DAY}T{clock}123456Z"}
    stored = json.dumps(entry, separators=(",", ":"), ensure_ascii=False)
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", stored) + "\n"


def _cri(rng: random.Random, clock: str, note: str, messages: Messages) -> str:
    line = _real(rng, clock, note, messages)
    return f"{FIRST_DAY}T{clock}123456Z {_stream(line)} F {line}"


def _statements(count: int) -> list[tuple[str, str, str]]:
    """As a large program has them: many, of all lengths, and a few far commoner than the rest."""
    rng = random.Random(count)
    syllables = ["ka", "lo", "min", "ter", "sha", "vu", "pre", "dor", "xi", "nal", "gus", "ot"]
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 3))) for _ in range(900)]
    slots = ["{big}", "{ip}:{big}", "{path}", "blk_{big}{n}", "{n}ms", "user={user}", "size={big}"]
    events = []
    for rank in range(1, count + 1):
        parts = [rng.choice(slots if rng.random() < 0.25 else words) for _ in range(rng.randint(3, 14))]
        level = rng.choice(["INFO"] * 6 + ["DEBUG", "DEBUG", "WARN", "ERROR"])
        events += [(level, ".".join(rng.sample(words, 2)), " ".join(parts))] * max(count // (3 * rank), 1)
    return events


KINDS: dict[str, Kind] = {
    "real": _real,
    "text": _made_up(_EVENTS),
    "json": _json,
    "access": _access,
    "traces": _traces,
    "docker": _docker,
    "cri": _cri,
    "varied": _made_up(_statements(1200)),
    "cyrillic": _made_up(_EVENTS_RU),
}


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"


def _day(kind: str, size: int, rng: random.Random, messages: Messages) -> bytes:
    lines, written = [], 0
    while written < size:
        clock = _clock(written * 86_400_000 // size)
        lines.append(KINDS[kind](rng, clock, "", messages).encode())
        written += len(lines[-1])
    return b"".join(lines)


def _dated(data: bytes, days: int) -> bytes:
    later = FIRST_DAY + timedelta(days)
    for form in ("%Y-%m-%dT", "%d/%b/%Y:"):
        data = data.replace(f"{FIRST_DAY:{form}}".encode(), f"{later:{form}}".encode())
    return data


class Inputs:
    def __init__(self, folder: Path, seed: int, loghub: Path | None = None) -> None:
        self._parent, self._seed, self._loghub = folder, seed, loghub

    @cached_property
    def messages(self) -> Messages:
        return Messages(self._loghub)

    @cached_property
    def _folder(self) -> Path:
        """Logs that were made from other messages are not used again."""
        digest = hashlib.sha256(repr((self.messages.all, ODDITIES)).encode()).hexdigest()
        return self._parent / f"seed{self._seed}-{digest[:8]}"

    def made(self, name: str, write: Callable[[Path], None]) -> Path:
        folder = self._folder / name
        if not folder.exists():
            draft = folder.with_name(f"{name}.draft")
            draft.mkdir(parents=True, exist_ok=True)
            write(draft)
            draft.rename(folder)
        return folder

    def _days(self, kind: str, size: int):
        """The log day by day. Each rare text is on about three lines in all."""
        rng = random.Random(f"{self._seed}{kind}")
        day = _day(kind, min(size, DAY_BYTES), rng, self.messages)
        count = max(size // DAY_BYTES, 1)
        notes = [*(RARE_RU if kind == "cyrillic" else RARE), *_FOR_REGEXES] * 3
        places = [rng.randrange(count) for _ in notes]
        for number in range(count):
            rare = (
                KINDS[kind](rng, "23:59:59.999", x, self.messages)
                for x, at in zip(notes, places, strict=True)
                if at == number
            )
            yield _dated(day + "".join(rare).encode(), number)

    def log(self, kind: str, size: int) -> Path:
        """A folder that holds one file, app.log."""

        def write(folder: Path) -> None:
            with (folder / "app.log").open("wb") as file:
                file.writelines(self._days(kind, size))

        return self.made(f"{kind}-{size}", write)

    def appended(self, size: int) -> Path:
        """Written 4 KiB at a time, as by a logger. Linux then caches it in small pages."""

        def write(folder: Path) -> None:
            with (folder / "app.log").open("wb", buffering=0) as file:
                for day in self._days("real", size):
                    for at in range(0, len(day), 4096):
                        file.write(day[at : at + 4096])

        return self.made(f"appended-{size}", write)

    def gzipped(self, size: int, files: int) -> Path:
        def write(folder: Path) -> None:
            days = list(self._days("real", size))
            step = max(len(days) // files, 1)
            for number, first in enumerate(range(0, len(days), step)):
                data = gzip.compress(b"".join(days[first : first + step]), 6)
                (folder / f"app.log.{files - number}.gz").write_bytes(data)

        return self.made(f"gzip-{size}-{files}", write)

    def month(self, kind: str, size: int, days: int = 30) -> tuple[Path, list[str]]:
        """A file for each day, all but the last in gzip; and some ids that are each on one line."""
        rng = random.Random(f"{self._seed}{kind}month")
        rare = [f"{rng.getrandbits(64):016x}" for _ in range(5)]
        places = [rng.randrange(days - 1) for _ in rare]

        def write(folder: Path) -> None:
            # The digits of ids are set aside as control characters, so that each day gets ids of its own.
            aside = bytes.maketrans(_HEX, _UNUSED)
            day = re.sub(
                rb"(?<=\] req=)\w{16}",
                lambda found: found[0].translate(aside),
                _day(kind, size // days, rng, self.messages),
            )
            for number in range(days):
                data = bytearray(
                    _dated(day, number).translate(bytes.maketrans(_UNUSED, bytes(rng.sample(_HEX, 16))))
                )
                for each in (each for each, at in zip(rare, places, strict=True) if at == number):
                    at = data.index(b"] req=", rng.randrange(len(data) - 9999)) + 6
                    data[at : at + 16] = each.encode()
                path = folder / (f"app.log.{days - 1 - number}.gz" if number < days - 1 else "app.log")
                path.write_bytes(igzip.compress(data, 2) if number < days - 1 else data)
                written = datetime.combine(FIRST_DAY + timedelta(number + 1), time(), UTC).timestamp()
                os.utime(path, (written, written))

        return self.made(f"month-{kind}-{size}-{days}", write), rare

    def small_files(self, count: int) -> Path:
        def write(folder: Path) -> None:
            lines = b"".join(self._days("real", count * 10_000)).splitlines(keepends=True)
            for number in range(count):
                path = folder / f"host{number % 50}" / f"job{number}.log"
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(b"".join(lines[number::count]))

        return self.made(f"small-{count}", write)

    def scattered(self, lines: int, files: int) -> Path:
        """Two hours of lines, dealt out over so many logs. The lines depend only on their number."""

        def write(folder: Path) -> None:
            rng = random.Random(f"{self._seed}scattered")
            clocks = (_clock(36_000_000 + number * 7_200_000 // lines) for number in range(lines))
            written = [_real(rng, clock, "", self.messages).encode() for clock in clocks]
            for number in range(files):
                (folder / f"job-{number}x.log").write_bytes(b"".join(written[number::files]))

        return self.made(f"scattered-{lines}-{files}", write)
