"""The folder that holds plans and the audit trail."""

import os


def state_folder() -> str:
    """Where state lives; it may not exist yet. A relative XDG_STATE_HOME is ignored, as its spec says."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.local/state")
    return os.path.join(base, "notes-diag")


def private_folder(*parts: str) -> str:
    """A folder under the state folder, made if missing, that only this user can enter."""
    top = state_folder()
    folder = os.path.join(top, *parts)
    os.makedirs(top, mode=0o700, exist_ok=True)
    if os.stat(top).st_mode & 0o077:
        os.chmod(top, 0o700)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder
