"""Provenance comes from where a thing lies. What it says about itself is never consulted."""

from pathlib import Path

# The first label with one of its folders on the path wins. No label improves a decision.
_PLACES = {
    "installed_package": {"site-packages", "dist-packages", "node_modules"},
    "agent_folder": {".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini", ".windsurf"},
    "download_folder": {"downloads", "загрузки"},
    "temporary_folder": {"tmp", "temp"},
}


def assign_provenance(path: Path) -> str:
    # The last part is left out because the author chose it.
    folders = {part.casefold() for part in path.resolve().parent.parts}
    return next((label for label, names in _PLACES.items() if names & folders), "local_folder")
