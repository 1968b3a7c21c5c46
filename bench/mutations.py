"""Every small change to a Python file that a fixed set of rules makes in its syntax tree."""

import ast
import copy
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile, zip_longest

_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq, ast.Gt, ast.LtE),
    ast.NotEq: (ast.Eq, ast.NotIn),
    ast.Is: (ast.IsNot,),
    ast.NotIn: (ast.In,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.FloorDiv: (ast.Mult,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
# A name, attribute, keyword or string, and what is easily written in its place.
_LOOKALIKES = {
    "resolve": "absolute",
    "is_file": "exists",
    "search": "match fullmatch",
    "start": "end",
    "removesuffix": "rstrip strip",
    "splitlines": "split",
    "read": "readline",
    "pop": "get",
    "get": "pop",
    "rename": "replace",
    "max": "min",
    "sum": "max",
    "token_hex": "token_urlsafe",
    "st_ino": "st_size st_mtime st_mode",
    "IGNORECASE": "MULTILINE",
    "ge": "gt",
    "le": "lt",
    "max_length": "min_length",
    "Count": "int",
    "PlanId": "str",
    "Labelled": "BaseModel",
    "ToolError": "ValueError",
    "Refusal": "ToolError",
    "NOTES": "LAB",
    "'utf-8'": "latin-1",
    "'utf-8-sig'": "utf-8 latin-1",
    "'backslashreplace'": "ignore replace",
    "'limit'": "size_budget",
    "'size_budget'": "limit",
    "'allowlist'": "schema",
    "'schema'": "permissions",
    "'permissions'": "approval",
    "'approval'": "permissions",
    "'accept'": "decline",
}


@dataclass(frozen=True)
class Mutant:
    name: str  # where, and what became what. It does not change when lines move
    line: str
    source: str


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _lookalikes(word: object) -> list[str]:
    return _LOOKALIKES.get(str(word), "").split()


def _constants(value: object) -> list[object]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1, *([value * 10, value // 10] if value >= 100 else [])]
    return _lookalikes(repr(value)) or [""] if isinstance(value, str) else []


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(value):
            yield from map(ast.Constant, _constants(value))  # type: ignore[arg-type]
        case ast.Name(word, ast.Load()):
            yield from map(ast.Name, _lookalikes(word))
        case ast.Attribute(_, word):
            yield from (_with(node, attr=other) for other in _lookalikes(word))
        case ast.keyword(word):
            yield from (_with(node, arg=other) for other in _lookalikes(word))
        case ast.Compare(_, [operator]):
            yield from (_with(node, ops=[other()]) for other in _OPERATORS.get(type(operator), ()))
        case ast.BinOp(op=operator) | ast.AugAssign(op=operator):
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(operator), ()))
        case ast.BoolOp(operator, values):
            yield _with(node, op=_OPERATORS[type(operator)][0]())
            yield from (_with(node, values=[one for one in values if one is not out]) for out in values)
        case ast.UnaryOp(_, operand) | ast.Subscript(operand, ast.Slice()):
            yield operand
        case ast.If() | ast.IfExp() | ast.While():
            yield from (_with(node, test=ast.Constant(always)) for always in (True, False))
        case ast.Try(handlers=handlers) if len(handlers) > 1:
            yield from (_with(node, handlers=[one for one in handlers if one is not out]) for out in handlers)
        case ast.Call(function, arguments, keywords):
            yield from (_with(node, keywords=[one for one in keywords if one is not out]) for out in keywords)
            if isinstance(function, ast.Attribute) and not keywords:
                is_module = ast.unparse(function.value) in sys.stdlib_module_names
                yield from arguments[:1] if is_module else [function.value]
    if isinstance(node, ast.Expr | ast.AugAssign | ast.Raise | ast.Break | ast.AnnAssign):
        yield ast.Pass()


def _places(node: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST, str, ast.AST]]:
    """Each node with its scope, parent and field. Left out: what no client can ever see."""
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    is_tool = is_function and bool(getattr(node, "decorator_list", ()))
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if isinstance(child, ast.AST) and (is_tool or not is_docstring):
                yield scope, node, field, child
                if not is_docstring and not isinstance(child, ast.JoinedStr):
                    is_scope = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
                    yield from _places(child, vars(child)["name"] if is_scope else scope)


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _difference(before: str, after: str) -> str:
    """The words that changed in the first line that did, with two on each side."""
    lines = zip_longest(before.split("\n"), after.split("\n"), fillvalue="")
    was, now = next((old.split(), new.split()) for old, new in lines if old != new)
    start = max(0, _shared(was, now) - 2)
    end = -max(0, _shared(was[::-1], now[::-1]) - 2) or None
    return f"{' '.join(was[start:end])} => {' '.join(now[start:end])}"


def mutants(source: str) -> Iterator[Mutant]:
    tree = ast.parse(source)
    original = ast.unparse(tree)
    seen = {original}
    names: Counter[str] = Counter()
    for scope, parent, field, node in list(_places(tree, "module")):
        value = getattr(parent, field)
        for change in _changes(node):
            swapped = [change if one is node else one for one in value] if isinstance(value, list) else change
            setattr(parent, field, swapped)
            if (text := ast.unparse(tree)) not in seen:
                seen.add(text)
                name = f"{scope}: {_difference(original, text)}"
                names[name] += 1
                line = source.split("\n")[getattr(node, "lineno", 1) - 1]
                yield Mutant(name + "'" * (names[name] - 1), line, text)
            setattr(parent, field, value)
