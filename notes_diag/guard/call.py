"""One call to a connected tool: what its arguments may be, and which grant lets it through."""

from notes_diag.guard import grants, refusals
from notes_diag.guard.bounds import is_within
from notes_diag.guard.closed import Closed, View
from notes_diag.guard.connection import Json
from notes_diag.guard.offer import ConnectedTool
from notes_diag.guard.reach import OwnFiles, paths_named


class Call:
    """Making one is the third gate, as far as the arguments decide it."""

    def __init__(self, tool: ConnectedTool, arguments: Json, closed: Closed, own_files: OwnFiles) -> None:
        for name, globs in tool.only.items():
            if not is_within({name: globs}, arguments, tool.folders):
                refusal = refusals.OutsideOnly()
                refusal.argument = name  # as the policy spells it
                raise refusal
        self.tool, self.arguments, self._policy, self._own_files = tool, arguments, closed.policy, own_files
        self._paths = paths_named(tool, arguments)
        if own_files.include_any(self._paths):
            raise refusals.OwnFile
        self.view = View(closed, tool.name)
        self.files = closed.labels.served_at(self._paths) if closed.policy.labels else []
        if tool.sink and tool.connection.altered.is_changed(arguments):
            raise refusals.AlteredText
        if tool.sink and tool.connection.altered.is_cut_short(arguments):
            raise refusals.CutShort
        self.grants: dict[str, str] = {}  # the one that let it through, for the trail

    def check_files(self) -> None:
        """A file server must not read or move a closed log. This lists the served folders, so it is slow."""
        if self.view.closed_among(name + end for name in self.files for end in ("", "/")):
            raise refusals.NeedsGrant

    def goes_unasked(self, is_clean: bool) -> bool:
        """Under a grant or on a clean connection, unless the call might itself make a grant."""
        tool, arguments, at_risk = self.tool, self.arguments, self._own_files.are_at_risk
        for grant in grants.in_force(self._policy, tool.name):
            if is_within(grant.only, arguments, tool.folders) and not at_risk(
                tool, arguments, self._paths, grant.only
            ):
                self.grants[grant.id] = grant.purpose
                return True
        return is_clean and not at_risk(tool, arguments, self._paths, {})
