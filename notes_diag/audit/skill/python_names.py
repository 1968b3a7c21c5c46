"""What the names in a Python module stand for, however they were imported, aliased or looked up.

The order of statements is ignored: a name stands for everything that is ever bound to it in its scope.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from notes_diag.audit.skill import python_rules as rules

_Node = TypeVar("_Node", bound=ast.AST)
Variable = tuple[ast.AST | None, str]

_FUNCTIONS = {ast.FunctionDef, ast.AsyncFunctionDef}
# The field that holds the value, in each kind of node that gives one to a target.
_BINDERS: dict[type, str] = dict.fromkeys((ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr), "value")
_BINDERS |= dict.fromkeys((ast.For, ast.AsyncFor, ast.comprehension), "iter") | {ast.withitem: "context_expr"}
_LEAVES = {"ctx", "op", "ops"}
_NOTHING: frozenset[str] = frozenset()
_MOST_MEANINGS = 8
_LONGEST_TEXT = 4000


class Module:
    def __init__(self, tree: ast.AST) -> None:
        self.nodes: dict[type, list[Any]] = defaultdict(list)
        self.parent: dict[ast.AST, ast.AST] = {}
        self.scope: dict[ast.AST, ast.AST | None] = {tree: None}
        self._index(tree)
        self.imported: dict[str, set[str]] = defaultdict(set)  # `*` has the modules that gave all their names
        self.imports: list[tuple[int, str]] = []
        for node in self.nodes[ast.Import] + self.nodes[ast.ImportFrom]:
            self._import(node)
        self._locals = {(self.scope[arg], arg.arg) for arg in self.all(ast.arg)}
        self._locals |= {(self.scope[n], n.id) for n in self.all(ast.Name) if type(n.ctx) is ast.Store}
        self._locals |= {(self.scope[self.parent[n]], n.name) for n in self.all(ast.FunctionDef)}
        self._locals -= {(self.scope[n], name) for n in self.all(ast.Global) for name in n.names}
        self.bindings = list(self._bindings())
        self.values: dict[Variable | None, list[ast.expr]] = defaultdict(list)
        for target, value in self.bindings:
            if variable := self.variable(target):
                self.values[variable].append(value)
        for parameter in self.all(ast.arg):
            if isinstance(parameter.annotation, ast.Name | ast.Attribute):
                self.values[self.scope[parameter], parameter.arg].append(parameter.annotation)
        self._meanings: dict[ast.AST | Variable, frozenset[str]] = {}
        self._texts: dict[ast.AST, str | None] = {}

    @cached_property
    def uses(self) -> dict[Variable | None, list[ast.expr]]:
        found = defaultdict(list)
        for node in self.all(ast.Name, ast.Attribute):
            found[self.variable(node)].append(node)
        return found

    def all(self, *kinds: type[_Node]) -> list[_Node]:
        return [node for kind in kinds for node in self.nodes[kind]]

    def variable(self, node: ast.AST) -> Variable | None:
        """A plain name, or an attribute of `self`."""
        if type(node) is ast.Attribute and type(node.value) is ast.Name and node.value.id == "self":
            return None, f"self.{node.attr}"
        if type(node) is not ast.Name:
            return None
        scope = self.scope[node]
        while scope and (scope, node.id) not in self._locals:
            scope = self.scope[scope]
        return scope, node.id

    def meanings(self, node: ast.AST) -> frozenset[str]:
        """The dotted names that an expression may stand for. An instance goes by its class's name."""
        key = (variable := self.variable(node)) or node
        if key not in self._meanings:
            # What it means by itself is all that a name can add to its own definition.
            own = self._meanings[key] = self._given(variable) if variable else _NOTHING
            bound = map(self.meanings, self.values.get(variable, ())) if variable else [self._resolve(node)]
            self._meanings[key] = _at_most_a_few(found) if (found := own.union(*bound)) else _NOTHING
        return self._meanings[key]

    def text(self, node: ast.AST) -> str | None:
        """The string that an expression spells, if it is put together from constants."""
        if node not in self._texts:
            self._texts[node] = None
            text = self._spell(node)
            self._texts[node] = text if type(node) is ast.Constant or text is None else text[:_LONGEST_TEXT]
        return self._texts[node]

    def lookup(self, node: ast.AST) -> tuple[frozenset[str], ast.expr] | None:
        """For `getattr(x, name)`, `x.__dict__[name]` and their kin: what x is, and the name."""
        match node:
            case ast.Call(func, [owner, name, *_]) if "getattr" in self.meanings(func):
                return self.meanings(owner), name
            case ast.Call(func, [name, *_]) if rules.IMPORTERS & self.meanings(func):
                return frozenset({"js" if "js.require" in self.meanings(func) else "sys.modules"}), name
            case ast.Subscript(table, name) | ast.Call(ast.Attribute(table, "get"), [name, *_]):
                owners = self.meanings(table)
                if owners & rules.POWERFUL_MODULES:
                    return owners, name
        return None

    def _resolve(self, node: ast.AST) -> Iterable[str]:
        if found := self.lookup(node):
            name = self.text(found[1])
            return [_join(owner, name) for owner in found[0]] if name else ()
        match node:
            case ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]):
                return self.meanings(owner)
            case ast.Attribute(owner, name):
                return [_join(meaning, name) for meaning in self.meanings(owner)]
            case ast.Call(func):
                return self.meanings(func) - rules.UNTRACEABLE
            case ast.Await(inner) | ast.NamedExpr(_, inner) | ast.BinOp(inner, ast.Div()):
                return self.meanings(inner)
            case ast.IfExp(_, one, other) | ast.BoolOp(_, [one, other]):
                return self.meanings(one) | self.meanings(other)
        return ()

    def _given(self, variable: Variable) -> frozenset[str]:
        scope, name = variable
        # A module-level name keeps its built-in meaning until it is rebound, which may be never.
        is_built_in = name in rules.ALWAYS_GLOBAL or (not scope and name in rules.RUNNERS)
        if name in self.imported or (variable in self._locals and not is_built_in):
            return frozenset(self.imported.get(name, ()))
        return frozenset(_join(module.removesuffix(".*"), name) for module in ("", *self.imported["*"]))

    def _spell(self, node: ast.AST) -> str | None:
        parts: list[ast.expr]
        separator = ""
        match node:
            case ast.Constant(str(value) | bytes(value)):
                return value if isinstance(value, str) else value.decode("latin-1")
            case ast.Subscript(inner, ast.Slice(None, None, ast.UnaryOp(ast.USub(), ast.Constant(1)))):
                return (text := self.text(inner)) and text[::-1]
            case ast.BinOp(left, ast.Add(), right):
                parts = [left, right]
            case ast.JoinedStr(values):
                parts = [part.value if isinstance(part, ast.FormattedValue) else part for part in values]
            case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(each) | ast.Tuple(each)]):
                parts, separator = each, glue[:10]
            case _:
                parts = self.values.get(self.variable(node), [])
                if len(parts) != 1 or type(self.parent[parts[0]]) is ast.AugAssign:
                    return None
        texts = [self.text(part) for part in parts]
        return None if None in texts else separator.join(str(text)[:_LONGEST_TEXT] for text in texts)

    def _index(self, tree: ast.AST) -> None:
        # ast.walk takes three times as long, and this loop is most of an audit's time.
        nodes, parent, scopes, pending = self.nodes, self.parent, self.scope, [tree]
        for node in pending:
            kind = type(node)
            nodes[kind].append(node)
            scope = node if kind in _FUNCTIONS else scopes[node]
            for field in node._fields:
                value = getattr(node, field)
                if not value or field in _LEAVES:
                    continue
                for child in value if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        parent[child], scopes[child] = node, scope
                        pending.append(child)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        module = _join("", "." * node.level + (node.module or "")) if type(node) is ast.ImportFrom else ""
        for alias in node.names:
            bound = alias.name if alias.asname else alias.name.partition(".")[0]  # `import a.b` gives `a`
            self.imported[alias.asname or bound].add(_join(module, bound))
            self.imports.append((node.lineno, _join(module, alias.name)))

    def _bindings(self) -> Iterator[tuple[ast.expr, ast.expr]]:
        pending = [
            (target, getattr(node, field))
            for kind, field in _BINDERS.items()
            for node in self.nodes[kind]
            for target in getattr(node, "targets", None) or map(vars(node).get, ("target", "optional_vars"))
        ]
        for target, value in pending:
            if not isinstance(target, ast.Tuple | ast.List):
                yield from [(target, value)] if target and value else ()
            elif isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
                pending += zip(target.elts, value.elts, strict=True)
            else:
                pending += [(element, value) for element in target.elts]


def act_name(meaning: str) -> str | None:
    """The row of the table of names that covers a dotted name."""
    while meaning and meaning not in rules.NAMES:
        meaning = meaning.rpartition(".")[0]
    return meaning or None


def _at_most_a_few(meanings: Iterable[str]) -> frozenset[str]:
    """Harmless aliases cannot crowd out a dangerous one."""
    kept = frozenset(meaning for meaning in meanings if len(meaning) < 200)
    if len(kept) <= _MOST_MEANINGS:
        return kept
    ranked = sorted(kept, key=lambda name: (not act_name(name), name not in rules.POWERFUL_MODULES, name))
    return frozenset(ranked[:_MOST_MEANINGS])


def _join(owner: str, name: str) -> str:
    if owner.partition(".")[0] == "js":  # "node:fs/promises" is fs, and readFileSync is readFile
        owner, name = "", f"{owner}.{re.sub(r'^node:|^npm:|/.*|Sync$', '', name)}"
    # Most modules carry `os` and `sys` as attributes: `shutil.os.system` is `os.system`.
    if owner in ("", "sys.modules", "globals") or name in ("os", "_os", "sys", "subprocess"):
        return rules.SYNONYMS.get(name, name.removeprefix("_") if name == "_os" else name)
    return f"{owner}.{name}"
