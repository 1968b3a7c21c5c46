"""Parse JavaScript and TypeScript into Python's kind of tree, so that one analysis serves both.

`fetch` becomes the name `js.fetch`, and python_rules.SYNONYMS says which of Python's names does the same.
"""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser
from tree_sitter_typescript import language_tsx, language_typescript

from notes_diag.audit.skill.places import place_in
from notes_diag.audit.skill.python import read_tree
from notes_diag.audit.skill.python_rules import METHODS, SYNONYMS
from notes_diag.audit.skill.signs import Embedded, Hit, Language
from notes_diag.audit.text import Unreadable

# Code with none of these words and no path can reach nothing outside itself.
_WAYS_OUT = {*METHODS, "import", "from", "constructor", "\\", ".."}
_WAYS_OUT |= {name.split(".")[1] for name in SYNONYMS if name.startswith("js.")}
_FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "method_definition"}
_NEVER_RUN = "comment", "_annotation", "_signature", "interface_declaration", "type_alias_declaration"
_BINDERS = {"variable_declarator", "assignment_expression", "augmented_assignment_expression"}
_ESCAPE = re.compile(r"(?i)\\(?:u\{0*([\da-f]{1,5})\}|u([\da-f]{4})|x([\da-f]{2})|\n|([^nt]))")


def read_javascript(text: str) -> Iterator[Hit | Embedded]:
    if _WAYS_OUT.isdisjoint(re.findall(r"\w+|\\|\.\.", text)) and not place_in(text):
        return
    for grammar in (language_tsx, language_typescript):  # `<T>x` is a tag in the one and a cast in the other
        root = Parser(Grammar(grammar())).parse(text.encode(errors="replace")).root_node
        if not root.has_error:
            break
    yield from read_tree(ast.Module([_convert(root)], []), Language.JAVASCRIPT)
    if root.has_error:
        raise Unreadable("not valid JavaScript or TypeScript")


def _text(node: Node) -> str:
    r"""As the engine reads it: `\u0065val` is `eval`."""
    text = (node.text or b"").decode(errors="replace")
    return _ESCAPE.sub(lambda e: chr(int(n, 16)) if (n := e[1] or e[2] or e[3]) else e[4] or "", text)


def _new(node: Node, kind: Any, *fields: object) -> Any:
    """Fields that are left out are None, which the analysis takes as empty."""
    return kind(*fields, *[None] * (len(kind._fields) - len(fields)), lineno=node.start_point[0] + 1)


def _member(key: Node, owner: Any) -> Any:
    if (word := _text(key).strip("'\"")).isupper() or key.type == "computed_property_name":
        index = _new(key, ast.Constant, word) if word.isidentifier() else _convert(key)
        return _new(key, ast.Subscript, owner, index)  # process.env.HOME is os.environ["HOME"]
    return _new(key, ast.Attribute, owner, word)


def _convert(node: Node, role: Any = ast.Load) -> Any:
    kind, field = node.type, node.child_by_field_name
    parts = [part for part in node.named_children if not part.type.endswith(_NEVER_RUN)]
    first, last = (parts or [node])[0], (parts or [node])[-1]
    if kind in ("identifier", "this", "import") or kind.startswith("shorthand_property"):
        return _new(node, ast.Name, f"js.{_text(node)}", role())
    if kind in ("string", "string_fragment", "escape_sequence"):
        # Node expands no `~`: there `~/lib` is an import alias, and no home folder.
        text = _text(node)[1:-1] if kind == "string" else _text(node)
        return _new(node, ast.Constant, text.removeprefix("~/"))
    if kind == "pair" and first.type != "computed_property_name":
        return _convert(last, role)
    if kind == "member_expression":
        return _member(last, _convert(first))
    if kind == "subscript_expression":
        return _new(node, ast.Subscript, _convert(first), _convert(last))
    if kind == "binary_expression" and node.children[1].type == "+":
        return _new(node, ast.BinOp, _convert(first), ast.Add(), _convert(last))
    if kind in _FUNCTIONS:
        return _function(node, field("name"))
    if source := field("source"):
        if node.children[1].type == "type":
            return _new(node, ast.Pass)
        return _import(source) if first == source else _bind(first, source, _import)
    if (kind in _BINDERS or kind == "for_in_statement") and (value := field("value") or field("right")):
        is_named = value.type in _FUNCTIONS and not first.children
        bound = _function(value, first) if is_named else _bind(first, value, _convert)
        return bound if kind in _BINDERS else _new(node, ast.Tuple, [bound, _convert(last)])
    if kind in ("call_expression", "new_expression") and last.type == "arguments":
        return _call(first, [part for part in last.named_children if part.type != "comment"])
    # In `(a = b) => …` only the first part is given a value.
    is_default = kind.endswith(("assignment_pattern", "parameter"))
    items = [_convert(part, ast.Load if is_default and part != first else role) for part in parts]
    if kind == "template_string":
        return _new(node, ast.JoinedStr, items)
    if wrapper := {"return_statement": ast.Return, "unary_expression": ast.Compare}.get(kind):
        return _new(node, wrapper, *items[:1])
    return items[0] if len(items) == 1 and kind != "array" else _new(node, ast.Tuple, items)


def _import(source: Node) -> Any:
    return _new(source, ast.Call, _new(source, ast.Name, "js.import", ast.Load()), [_convert(source)], [])


def _bind(pattern: Node, value: Node, convert: Callable[[Node], Any]) -> Any:
    """`{a: b} = value` is `b = value.a`. That repeats the value, so a long one goes whole to every name."""
    parts, is_short = pattern.named_children, value.end_byte - value.start_byte < 100
    if pattern.type in ("object_pattern", "import_clause", "named_imports") and is_short:
        return _new(pattern, ast.Tuple, [_bind(part, value, convert) for part in parts] or [convert(value)])
    if pattern.type in ("pair_pattern", "import_specifier", "shorthand_property_identifier_pattern"):
        key, name = (parts[0], parts[-1]) if parts else (pattern, pattern)
        return _new(pattern, ast.Assign, [_convert(name, ast.Store)], _member(key, convert(value)))
    return _new(pattern, ast.Assign, [_convert(pattern, ast.Store)], convert(value))


def _inputs(function: Node) -> Any:
    given = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    return _convert(given, ast.Store) if given else _new(function, ast.Tuple, [])


def _function(node: Node, name: Node | None) -> Any:
    inputs, body = _inputs(node), _convert(node.named_children[-1])
    names = [ast.arg(n.id) for n in ast.walk(inputs) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
    is_value = node.named_children[-1].type != "statement_block"
    steps = [inputs, _new(node, ast.Return, body) if is_value else body]
    steps += map(_convert, name.named_children if name else ())  # a name may be computed
    listed = ast.arguments([], names, None, [], [], None, [])
    return _new(node, ast.FunctionDef, f"js.{_text(name) if name else ''}", listed, steps, [])


def _call(callee: Node, given: list[Node]) -> Any:
    """Options become keywords. A callback's parameters get the call's result, as in `reply.then(r => …)`."""
    callbacks = [part for part in given if part.type in _FUNCTIONS]
    options = [entry for part in given if part.type == "object" for entry in part.named_children]
    keywords = [
        ast.keyword(_text((o.named_children or [o])[0])[:99].strip("'\""), _convert(o)) for o in options
    ]
    called, values = _convert(callee), [_convert(p) for p in given if p.type not in {"object", *_FUNCTIONS}]
    match called, values:
        case ast.Attribute(promise, "then"), [handler]:
            called, values = handler, [promise]
        case ast.Attribute(owner, "constructor"), _:
            called, values = _new(callee, ast.Name, "js.eval", ast.Load()), [*values, owner]
        case ast.Name("js.createRequire"), [ast.Attribute(ast.Tuple([]))]:
            return _new(callee, ast.Name, "js.require", ast.Load())  # given import.meta.url
        case ast.Attribute(_, "from"), [_, ast.Constant("base64" | "hex")]:
            called = _new(callee, ast.Name, "js.atob", ast.Load())
        case _, [ast.Constant(str()) as program, ast.Tuple(words)]:  # spawn("git", ["push"])
            values = [_new(callee, ast.Tuple, [program, *words])]
    call = _new(callee, ast.Call, called, values, keywords)
    if not callbacks:
        return call
    bound = _new(callee, ast.NamedExpr, _new(callee, ast.Tuple, [*map(_inputs, callbacks)]), call)
    return _new(callee, ast.Tuple, [bound, *(_convert(back.named_children[-1]) for back in callbacks)])
