"""Where records come from. A new source is a package with a `KIND` in it, and its name here."""

import importlib

from notes_diag.sources.kind import Kind

_PACKAGES = ("journal", "opensearch", "docker", "kubernetes")

FILES = Kind("log")  # made at the start, with the roots that it reads
REMOTE: list[Kind] = [importlib.import_module(f"{__name__}.{name}").KIND for name in _PACKAGES]
SOURCES = (*REMOTE, FILES)
SECTIONS = {kind.channel: kind.section for kind in REMOTE if kind.section}
READERS = {section.key: section.reader for section in SECTIONS.values()}
FLAGS = {name: section for name, section in SECTIONS.items() if section.flag_help}
SELECTORS = ", ".join(kind.prefix + kind.log_name for kind in REMOTE)


def kind_of(selector: str) -> Kind:
    return next(kind for kind in SOURCES if selector.startswith(kind.prefix))
