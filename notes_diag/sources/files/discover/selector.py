"""What the `file` argument selects."""

import os
import re
from collections.abc import Container, Mapping
from fnmatch import translate

from notes_diag.sources.files.discover.containers import Alias, is_container
from notes_diag.sources.files.discover.generations import annex_of
from notes_diag.trust.escape import escape_line
from notes_diag.trust.roots import Roots, check_relative

# The logs that a cursor stands in, each with the identities of the files that it was made of.
Known = Mapping[str, Container[tuple[int, int]]]


def parent_of(name: str) -> str:
    """The prefix of the folder that holds a file or a folder."""
    return name[: name.rfind("/", 0, -1) + 1]


def stem_of(name: str) -> str:
    """What a file's name has in common with every generation of its log."""
    return re.split(r"[-_.\d]", name, maxsplit=1)[0]


class Selector:
    """A name, a folder or a glob. Names are also known as results show them: escaped."""

    def __init__(self, roots: Roots, text: str, also: Known) -> None:
        check_relative(text)
        self.text = text = "/".join(part for part in text.split("/") if part not in ("", "."))
        literal = re.split(r"[*?\[\\]", text)[0]
        self.exact = literal == text
        self.towards = f"{text}/" if self.exact and text else literal
        self.aliases: dict[str, Alias] = {}  # by the prefix shown
        self.also = also
        # Wildcards are free to cross folders, so `*.log` finds logs at any depth.
        self._glob = None if self.exact else re.compile(translate(text.replace("**/", "*")))
        # Unlike `*.log`, `*/current/*` can match a file through a link and not by its real name.
        self.minds_folders = not (self.exact or re.fullmatch(r"\*[^*?\[/]*", text[len(literal) :]))
        self._bundles: set[str] = set()  # the prefixes of those that are selected whole
        self.near = literal[: literal.rfind("/") + 1]
        path = roots.locate(self.towards if self.exact else self.near) if literal else None
        self._is_folder = self.exact and (not text or bool(path and os.path.isdir(path)))
        self.stem = stem_of(text[len(self.near) :]) if self.exact and not self._is_folder else ""

    def note_folder(self, prefix: str) -> None:
        """One in a bundle, which the disk does not show."""
        if self.exact and prefix == self.towards:
            self._is_folder, self.stem = True, ""

    def note_bundle(self, name: str, log: str) -> None:
        """`*.zip` selects all that is in the bundles that it names, and `app.log` all in `app.log.1.zip`."""
        if not self._is_folder and (self._matches(log) or (not self.exact and self._matches(name))):
            self._bundles.add(f"{name}/")

    def _is_in_bundle(self, name: str) -> bool:
        return bool(self._bundles) and any(name[: x.end()] in self._bundles for x in re.finditer("/", name))

    def _matches(self, name: str) -> bool:
        if self._is_in_bundle(name):
            return True
        if self.exact:
            return name == self.text or name.startswith(self.towards)
        return bool(
            name.startswith(f"{self.text}/")
            or (self._glob and self._glob.match(name))
            or self.text in (name, escape_line(name))
        )

    def __call__(self, name: str) -> bool:
        if self._matches(name):
            return True
        cut = name.rfind("/") + 1
        alias = self.aliases.get(name[:cut])
        return bool(
            alias and (self.text == alias.name or self._matches(alias.prefix + alias.on_disk(name[cut:])))
        )

    def wants(self, log: str) -> bool:
        """Whether the log is selected, or is to be there regardless."""
        return log in self.also or self(log)

    def covers(self, prefix: str) -> bool:
        """Whether everything in a folder is selected."""
        return (self.exact and prefix.startswith(self.towards)) or self._is_in_bundle(prefix)

    def goes_through(self, prefix: str) -> bool:
        """Whether a file may be selected by a name with this prefix, and not by its other names."""
        return self.towards.startswith(prefix) or (self.minds_folders and prefix.startswith(self.towards))

    def reaches(self, prefix: str) -> bool:
        """Whether something in or below a folder may be selected, or be a selected log's archive."""
        annex = annex_of(prefix)
        return self._is_in_bundle(prefix) or any(
            self.towards.startswith(each) or each.startswith(self.towards)
            for each in (prefix, annex.home if annex else prefix)
        )

    def looks_into(self, prefix: str) -> bool:
        """Also worth listing: a container, which has another name, and what may be an olddir of any name."""
        beside_the_log = parent_of(prefix) == self.near and not self._is_folder
        return beside_the_log or is_container(prefix) or self.reaches(prefix)
