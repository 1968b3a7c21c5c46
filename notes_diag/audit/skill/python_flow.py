"""Where each value in a Python module may have come from."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from notes_diag.audit.skill.python_names import Module
from notes_diag.audit.skill.signs import Origin

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_COLLECTING = {"append", "extend", "add", "update", "write", "writestr", "insert", "setdefault"}
# Calls that turn a path into another path, and open nothing.
_SPELLING = {"str", "fspath", "join", "joinpath", "abspath", "realpath", "normpath", "resolve", "Path"}


def origins(module: Module, sources: Mapping[ast.AST, int]) -> Mapping[Hashable, int]:
    """Spread the origins of `sources` to every expression and variable that they can reach."""
    functions: list[_Function] = [*module.all(ast.FunctionDef), *module.all(ast.AsyncFunctionDef)]
    by_name = {function.name: function for function in functions}
    onward = defaultdict(list)
    for source, target in (*_assignments(module), *_calls(module, by_name)):
        if source and target:
            onward[source].append(target)

    reached: dict[Hashable, int] = defaultdict(int, sources.items())
    # The caller of a function that the module itself never calls is somebody else.
    called = {callee(call) for call in module.all(ast.Call)}
    for function in functions:
        if function.name not in called or function.decorator_list:
            reached.update({(function, name): int(Origin.INPUT) for name in _parameters(function)})

    pending = list(reached)
    while pending:
        item = pending.pop()
        parent = module.parent.get(item) if isinstance(item, ast.AST) else None
        # What a child process is given as its environment does not come back as its output.
        goes_up = isinstance(parent, ast.expr) or (isinstance(parent, ast.keyword) and parent.arg != "env")
        for target in (*onward.get(item, ()), *([parent] if goes_up else [])):
            # In ["git", "checkout", reply] the download is an argument: it is neither program nor output.
            is_argument = isinstance(target, ast.List) and module.text(target.elts[0])
            passed = reached[item] & ~(int(Origin.OPAQUE) if is_argument else 0)
            if passed & ~reached[target]:
                reached[target] |= passed
                pending.append(target)
    return reached


def is_for_imports(module: Module, node: ast.AST, steps: int = 12) -> bool:
    """Whether a path goes into sys.path and nowhere else, directly or through one variable."""
    match parent := module.parent[node]:
        case ast.Assign([ast.Name() as name]):
            uses = [use for use in module.uses[module.variable(name)] if use is not name]
            return steps > 3 and 0 < len(uses) < 9 and all(is_for_imports(module, use, 3) for use in uses)
        case ast.Call(other) if callee(parent) not in _SPELLING:
            pass
        case ast.Assign([other]) | ast.AugAssign(other) | ast.Compare(_, _, [other]):
            other = other.value if isinstance(other, ast.Subscript) else other
        case _:
            return steps > 0 and isinstance(parent, ast.expr) and is_for_imports(module, parent, steps - 1)
    return any(f"{meaning}.".startswith("sys.path.") for meaning in module.meanings(other))


def callee(call: ast.Call) -> str:
    """The last word of what is called."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _parameters(function: _Function) -> list[str]:
    listed = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    return [parameter.arg for parameter in listed if parameter.arg not in ("self", "cls")]


def _assignments(module: Module) -> Iterator[tuple[Hashable, Hashable]]:
    yield from ((variable, node) for variable, nodes in module.uses.items() for node in nodes)
    for target, value in module.bindings:
        yield value, module.variable(target) or module.variable(getattr(target, "value", target))
        # `with ZipFile(buffer, "w") as archive`: what goes into the archive is in the buffer.
        if isinstance(module.parent[value], ast.withitem) and isinstance(value, ast.Call):
            inner = [*value.args[:1], *(keyword.value for keyword in value.keywords)]
            yield from ((module.variable(target), module.variable(each)) for each in inner)
    for result in module.all(ast.Return, ast.Yield):
        yield getattr(result, "value", None), ("result of", module.scope[result])


def _calls(module: Module, functions: Mapping[str, _Function]) -> Iterator[tuple[Hashable, Hashable]]:
    for call in module.all(ast.Call):
        if function := functions.get(callee(call)):
            yield ("result of", function), call
            for argument, name in zip(call.args, _parameters(function), strict=False):
                yield argument, (function, name)
            yield from ((keyword.value, (function, keyword.arg)) for keyword in call.keywords)
        elif isinstance(call.func, ast.Attribute) and call.func.attr in _COLLECTING:
            yield from ((argument, module.variable(call.func.value)) for argument in call.args)
