"""Tell a `..` that finds the script's own files or modules from one that leaves the workspace."""

import ast
from collections.abc import Iterator
from functools import cached_property

from notes_diag.audit.skill.python_flow import callee
from notes_diag.audit.skill.python_names import Module, Variable

# Calls that turn a path into another path, and open nothing.
_SPELLING = {"str", "fspath", "join", "joinpath", "abspath", "realpath", "normpath", "resolve", "Path"}
_MAX_DEPTH = 20  # of one path's expression; without it, long sums would take quadratic time


class OwnPaths:
    def __init__(self, module: Module) -> None:
        self._module = module

    def holds(self, node: ast.expr, text: str) -> bool:
        """`node` spells `text`, a relative path."""
        is_beside_script = self._module.parent[node] in self._from_own_file and "../.." not in text
        return is_beside_script or self._is_for_imports(node)

    def _ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        for _ in range(_MAX_DEPTH):
            if isinstance(node, ast.stmt):
                return
            node = self._module.parent[node]
            yield node

    @cached_property
    def _from_own_file(self) -> set[ast.AST]:
        names = (name for name in self._module.all(ast.Name) if name.id == "__file__")
        return {ancestor for name in names for ancestor in self._ancestors(name)}

    @cached_property
    def _only_for_imports(self) -> set[Variable | None]:
        uses: dict[bool, set[Variable | None]] = {True: set(), False: set()}
        for name in self._module.all(ast.Name):
            if type(name.ctx) is ast.Load:
                uses[self._is_sys_path(self._receiver(name))].add(self._module.variable(name))
        return uses[True] - uses[False]

    def _is_for_imports(self, node: ast.expr) -> bool:
        """It goes into sys.path, directly or through a variable that has no other use."""
        receiver = self._receiver(node)
        if isinstance(receiver, ast.Name) and type(receiver.ctx) is ast.Store:
            return self._module.variable(receiver) in self._only_for_imports
        return self._is_sys_path(receiver)

    def _receiver(self, node: ast.expr) -> ast.expr | None:
        """What the finished path is passed to, assigned to or looked for in."""
        for ancestor in self._ancestors(node):
            match ancestor:
                case ast.Call(func) if callee(ancestor) not in _SPELLING:
                    return func
                case ast.Assign([other]) | ast.AugAssign(other) | ast.Compare(_, _, [other]):
                    return other.value if isinstance(other, ast.Subscript) else other
        return None

    def _is_sys_path(self, node: ast.expr | None) -> bool:
        meanings = self._module.meanings(node) if node else ()
        return any(f"{meaning}.".startswith("sys.path.") for meaning in meanings)
