"""Which language the course speaks, and its sentences."""

import locale
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LANGUAGES = ("ru", "en")

Text = dict[str, Any]


def from_locale(environment: Mapping[str, str]) -> str:
    """Russian for a Russian locale or none at all, and English for any other."""
    # Windows sets no variable, and has names such as Russian_Russia.1251.
    unset = locale.setlocale(locale.LC_CTYPE) if sys.platform == "win32" else "C"
    name = next(filter(None, map(environment.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), unset)
    return "ru" if name.startswith(("ru", "Russian")) or name.partition(".")[0] in ("C", "POSIX") else "en"


def load_text(language: str) -> Text:
    return tomllib.loads((Path(__file__).parent / "text" / f"{language}.toml").read_text(encoding="utf-8"))
