"""Messages that real programs wrote, to be put under new headers in the benchmarks' logs.

They are read with no help from the product, so that the logs are the same for every version that is timed.
"""

import csv
import json
import random
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CAPTURES = Path(__file__).resolve().parent.parent / "tests/captures"
_MOST_OF_A_LOG, _MOST_OF_AN_ACCESS_LOG = 400, 40  # or requests would be most of the lines
_HEADER = re.compile(
    r"[^\"]{0,60}?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC| \d{4})?[\]:]* +(?P<message>.+)"
)
_LEVEL = re.compile(r"(?i)(?:level=|\[)?\b(debug|info|notice|warn(?:ing)?|error|fatal)\b[\]:]? ?")
_LEVELS = {"d": "DEBUG", "v": "DEBUG", "w": "WARN", "e": "ERROR", "f": "ERROR", "4": "WARN", "5": "ERROR"}
_HEADER_KEYS = ("time", "ts", "timestamp", "level", "msg", "message", "event")
_DIGITS = re.compile(r"\d{4,}")


class Message(NamedTuple):
    level: str
    logger: str
    text: str


class Oddity(NamedTuple):
    """Something that sends a fast path down its slow branch."""

    rate: float  # of lines; where the messages have fewer, phrases make up the difference
    sign: str  # a regex
    phrases: tuple[str, ...]  # each # becomes a number


# Many logs have none of one kind, and some have it on most lines. At these rates most blocks have each.
ODDITIES = {
    "backslashes": Oddity(
        0.003,
        r"\\",
        (
            r"at C:\Users\svc\jobs\run#.tmp",
            r"App\Http\Kernel",
            r'body="{\"id\":#}"',
            r"got \u003chtml\u003e\n",
        ),
    ),
    "colour codes": Oddity(
        0.001, "\x1b", ("\x1b[32mok\x1b[0m", "\x1b[1;31mfailed\x1b[0m in \x1b[2m#ms\x1b[22m")
    ),
    "credentials": Oddity(
        0.0005,
        r"password=|Bearer |://\w+:\w+@",
        ("password=Vq#x7Lm", "Authorization: Bearer k9Zt#Qw4Rb#Hs", "url=postgres://app:p#Xz@db/shop"),
    ),
    "their look-alikes": Oddity(
        0.04,
        r"(?i)(?:session|token|key|auth)\w*[:= ]+(?:\w+[: ])?\w*\d",
        ("Session: 0x#f0", "session # closed", "tokens=#", "cache key item:#", "auth took #ms"),
    ),
    "non-ASCII text": Oddity(
        0.002, r"[^\0-\x7f]", ("user=José", "in #µs", "✓ done", "город=Казань", "city=東京")
    ),
}


def _level(word: object) -> str:
    return _LEVELS.get(str(word)[:1].lower(), "INFO")


def _of_line(line: str, logger: str) -> Message | None:
    """None for a line with no header, such as a trace's."""
    if line.startswith('{"') and line.endswith("}"):
        record = json.loads(line)
        said = next((record[key] for key in ("msg", "message", "event") if key in record), "request")
        fields = ((key, value) for key, value in record.items() if key not in _HEADER_KEYS)
        pairs = [f"{key}={value}" for key, value in fields if not isinstance(value, (dict, list))]
        return Message(_level(record.get("level")), logger, " ".join([str(said), *pairs[:8]]))
    if not (found := _HEADER.match(line)):
        return None
    level = _LEVEL.search(line, 0, found.start("message") + 40)
    return Message(_level(level and level[1]), logger, _LEVEL.sub("", found["message"], count=1))


def _captured_logs() -> Iterator[tuple[str, bytes]]:
    for path in sorted(CAPTURES.rglob("*.log")):
        yield path.name, path.read_bytes()
    for path in sorted(CAPTURES.rglob("*.tar.*")):
        with tarfile.open(path) as bundle:
            for member in bundle:
                if member.name.endswith(".log") and (file := bundle.extractfile(member)):
                    yield member.name, file.read()


def _captured() -> Iterator[Message]:
    for name, data in _captured_logs():
        lines = data.decode(errors="replace").split("\n")
        is_access = sum(" HTTP/1." in line for line in lines) * 2 > len(lines)
        step = len(lines) // (_MOST_OF_AN_ACCESS_LOG if is_access else _MOST_OF_A_LOG) + 1
        yield from filter(None, (_of_line(line, Path(name).stem) for line in lines[::step]))


def _of_loghub(folder: Path) -> Iterator[Message]:
    if not (paths := sorted(folder.rglob("*_structured.csv"))):
        raise SystemExit("That folder has no *_structured.csv, as loghub's samples do")
    for path in paths:
        with path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                logger = re.sub(r"[^\w.]", "_", row.get("Component") or path.name.partition("_")[0])
                yield Message(_level(row.get("Level")), logger, row["Content"])


class Messages:
    def __init__(self, loghub: Path | None = None) -> None:
        found = [*_captured(), *(_of_loghub(loghub) if loghub else ())]
        self.all = [each._replace(text=text) for each in found if (text := " ".join(each.text.split()))]
        self._lacking = [
            (rate - sum(bool(re.search(sign, each.text)) for each in self.all) / len(self.all), phrases)
            for rate, sign, phrases in ODDITIES.values()
        ]

    def oddities(self, rng: random.Random) -> str:
        """What to add to one line; mostly nothing."""
        chosen = (rng.choice(phrases) for rate, phrases in self._lacking if rng.random() < rate)
        return "".join(f" {each}".replace("#", str(rng.randrange(100, 99_999))) for each in chosen)

    def draw(self, rng: random.Random) -> Message:
        """Its longer numbers get new last digits, so that few lines are alike."""
        level, logger, text = rng.choice(self.all)
        text = _DIGITS.sub(lambda found: f"{found[0][:-2]}{rng.randrange(100):02}", text)
        return Message(level, logger, text + self.oddities(rng))
