"""Read Python through its syntax tree, so that comments and docstrings are never findings."""

import ast
import re
import shlex
import sys
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from operator import or_

from notes_diag.audit.skill import python_rules as rules
from notes_diag.audit.skill.places import DOTENV, STARTUP_FILE, TOKEN_NAME, place_in, place_of
from notes_diag.audit.skill.python_flow import callee, is_for_imports, origins
from notes_diag.audit.skill.python_names import Module, Variable, act_name
from notes_diag.audit.skill.shell import stand_in
from notes_diag.audit.skill.signs import ONLINE, YIELDS, Act, Embedded, Hit, Language, Origin
from notes_diag.audit.text import Unreadable

# Under a codec such as utf-7, Python would run other text than the audit reads.
_CODEC = re.compile(r"(?:[^\n]*\n)??[ \t]*#[^\n]{0,200}?coding[:=][ \t]*([-\w.]+)")
_PLAIN_CODEC = re.compile(
    r"(?i)utf[-_]?8.*|(?:us-)?ascii|latin.*|iso[-_]?8859.*|(?:cp|windows)-?125\d|koi8.*"
)
_FIXED_HOST = re.compile(r"\w+://[^/{%$]+/")
_WRITE_MODE = re.compile(r"[rbt]{0,2}[wax+][bt+]{0,2}(?:[:|]\w*)?")
_SOCKET_FILE = re.compile(r"/[\w./-]+\.sock(?:et)?")
_MOST_FRAGMENTS = 5000


def parse(text: str) -> ast.Module:
    if (codec := _CODEC.match(text)) and not _PLAIN_CODEC.fullmatch(codec[1]):
        raise Unreadable(f"Python in the codec {codec[1]}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise Unreadable(f"not valid Python: {error.msg} at line {error.lineno}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unreadable("Python that is too tangled to parse") from error


def read_python(text: str) -> Iterator[Hit | Embedded]:
    try:
        tree = parse(text)
    except Unreadable:  # each line that is a statement by itself is still read
        lines = text.split("\n", _MOST_FRAGMENTS)[:_MOST_FRAGMENTS]
        yield from read_tree(parse("\n".join(map(_statement, lines))), Language.PYTHON)
        raise
    yield from read_tree(tree, Language.PYTHON)


def read_tree(tree: ast.Module, language: Language) -> list[Hit | Embedded]:
    reader = _Reader(Module(tree), language)
    found = list(reader.read())
    local = (*ONLINE, Act.INPUT_ADDRESS) if reader.has_only_unix_sockets() else ()
    return [Hit(each.line, Act.SOCKET) if type(each) is Hit and each.act in local else each for each in found]


def _statement(line: str) -> str:
    line = line.strip()[:1000].removesuffix(",")
    for mended in (line, line + " pass", line + ")" * (line.count("(") - line.count(")"))) if line else ():
        with suppress(Unreadable):
            return mended if parse(mended).body else ""
    return ""


class _Reader:
    def __init__(self, module: Module, language: Language) -> None:
        self.module, self.language = module, language
        self.acts: dict[ast.expr, set[Act]] = defaultdict(set)
        self.sources: dict[ast.AST, int] = defaultdict(int)
        self._results: dict[Variable, bool] = {}
        self._is_online = False
        calls = [(module.scope[call], callee(call)) for call in module.all(ast.Call)]
        self._recursive = {scope for scope, name in calls if name == getattr(scope, "name", None)}

    def read(self) -> Iterator[Hit | Embedded]:
        module = self.module
        for line, name in module.imports:
            if act := rules.NAMES.get(act_name(name) or ""):
                self._is_online |= act is Act.NETWORK
                yield Hit(line, act)
            if (package := name.partition(".")[0]) and package not in sys.stdlib_module_names:
                yield Hit(line, Act.LIBRARY, package)
        for node in module.all(ast.Name, ast.Attribute, ast.Subscript, ast.Call):
            self._reference(node)
        strings = [(node, module.text(node)) for node in module.all(ast.Constant, ast.BinOp)]
        climbs = [node for node, text in strings if text and self._string(node, text)]
        yield from (Hit(n.lineno, Act.OUTSIDE) for n in climbs if not self._is_own(n, str(module.text(n))))
        for target, _ in module.bindings:
            changed = target.value if type(target) is ast.Subscript else target
            if type(target) is not ast.Name and "sys.path" in module.meanings(changed):
                yield Hit(target.lineno, Act.SYS_PATH)
        for call in module.all(ast.Call):
            yield from self._call(call)
        yield from (Hit(node.lineno, act) for node, acts in self.acts.items() for act in acts)

    def has_only_unix_sockets(self) -> bool:
        made = [c for c in self.module.all(ast.Call) if Act.NETWORK in self.acts.get(c.func, ())]
        made = [call for call in made if not self._holds_a_result(getattr(call.func, "value", call.func))]
        firsts = [[*call.args, *(keyword.value for keyword in call.keywords), call][0] for call in made]
        return bool(made) and all(
            "socket.AF_UNIX" in self.module.meanings(first) or _SOCKET_FILE.fullmatch(self._template(first))
            for first in firsts
        )

    def _note(self, node: ast.expr, sign: Act | Origin | None) -> None:
        """What it does, or where its value comes from."""
        if isinstance(sign, Act):
            self.acts[node].add(sign)
            sign = Origin.OPAQUE if sign is Act.NETWORK else YIELDS.get(sign)
        if sign:
            self.sources[node] |= int(sign)

    def _reference(self, node: ast.expr) -> None:
        """Naming a dangerous thing counts as using it, since it can be called anywhere later."""
        module, parent = self.module, self.module.parent[node]
        if isinstance(node, ast.Attribute):
            self._note(node, rules.METHODS.get(node.attr))
            if node.attr == "system" and type(node.value) is ast.Name and not module.meanings(node.value):
                self._note(node, Act.PROCESS if "os" in module.imported else None)
        elif lookup := type(node) is not ast.Name and module.lookup(node):
            if (name := module.text(lookup[1])) is not None:
                self._note(node, rules.METHODS.get(name))
            elif lookup[0] & rules.POWERFUL_MODULES:
                self._note(node, Act.DYNAMIC)
        elif type(node) is not ast.Name or type(node.ctx) is not ast.Load:
            return
        is_whole = type(parent) is not ast.Attribute
        for meaning in module.meanings(node):
            self._note(node, rules.SOURCES.get(meaning) or rules.SOURCES.get(meaning.partition(".")[0]))
            if meaning == "os.environ" and _takes_everything(parent):
                self._note(node, Act.ENVIRONMENT)
            elif (row := act_name(meaning)) and is_whole and self._is_a_use(node, row):
                self._note(node, rules.NAMES[row])
            elif meaning in rules.UNTRACEABLE and is_whole and self._is_passed_on(node, parent):
                self._note(node, Act.DYNAMIC)

    def _is_passed_on(self, node: ast.expr, parent: ast.AST) -> bool:
        match parent:
            case ast.Call(func):
                return func is not node and not self.module.meanings(func) & {"getattr", "hasattr", "vars"}
            case ast.Assign([target]):
                return not self.module.variable(target)
        return not isinstance(parent, ast.Subscript | ast.Compare | ast.Expr)

    def _holds_a_result(self, node: ast.expr) -> bool:
        """Whether it is what some call returned, rather than the thing that was called."""
        if not (variable := self.module.variable(node)):
            return type(node) is ast.Call and not self.module.lookup(node)
        if variable not in self._results:
            self._results[variable] = False
            values = self.module.values.get(variable, [])
            self._results[variable] = bool(values) and all(map(self._holds_a_result, values))
        return self._results[variable]

    def _is_a_use(self, node: ast.expr, row: str) -> bool:
        """`reply = requests.get(...)` uses the network; a later `reply.json()` does not."""
        root, last, act = node, getattr(node, "attr", ""), rules.NAMES[row]
        while isinstance(root, ast.Attribute) and not self.module.variable(root):
            root = root.value
        is_request = act is Act.NETWORK and (last in rules.SENDING_CALLS or last in rules.ADDRESSED_CALLS)
        return is_request or act is Act.OUTSIDE or row.endswith(f".{last}") or not self._holds_a_result(root)

    def _string(self, node: ast.expr, text: str) -> bool:
        """Note what a string names, and say whether it is a path that climbs."""
        parent = self.module.parent[node]
        is_module = type(parent) is ast.Call and "js.require" in self.module.meanings(parent.func)
        # A sentence that mentions a path, such as a help text, does not open it.
        is_sentence = " " in text[:200].strip() and not text.startswith(("/", "~/"))
        if is_module or is_sentence or type(parent) is ast.Expr:
            return False
        is_suffix = type(parent) is ast.JoinedStr and parent.values[0] is not node
        act = place_in(text)
        self._note(node, None if is_suffix and act in (Act.OUTSIDE, Act.TEMPORARY) else act)
        self._note(node, Origin.SECRETS if DOTENV.search(text) else None)
        self._note(node, Origin.TOKEN if TOKEN_NAME.fullmatch(text) else None)
        self._note(node, Act.STARTUP if STARTUP_FILE.search(text) else None)
        if text in rules.HOME_VARIABLES and type(parent) in (ast.Subscript, ast.Call):
            self._note(node, Act.OUTSIDE)
        is_joined = type(getattr(parent, "op", None)) is ast.Div
        return (text.startswith(("../", "..\\")) and len(text) > 3) or (text == ".." and is_joined)

    def _is_own(self, node: ast.expr, path: str) -> bool:
        """Whether a `..` finds the script's own files or modules, and does not leave the workspace."""
        is_beside_script = self._origin(self.module.parent[node]) & Origin.SCRIPT and "../.." not in path
        return bool(is_beside_script) or is_for_imports(self.module, node)

    @cached_property
    def _origins(self) -> Mapping[Hashable, int]:
        return origins(self.module, self.sources)

    def _origin(self, *nodes: ast.AST) -> Origin:
        return Origin(reduce(or_, (self._origins.get(node, 0) for node in nodes), 0))

    def _call(self, call: ast.Call) -> Iterator[Hit | Embedded]:
        meanings, acts, verb = self.module.meanings(call.func), self.acts.get(call.func, set()), callee(call)
        # `session.post(...)` on a parameter, in a module that imports a network library.
        is_client = self._is_online and not meanings and type(call.func) is ast.Attribute
        found: list[Act | None] = []
        if acts & ONLINE or (is_client and verb in ("post", "send", "sendall")):
            found += self._traffic(call, {verb, *(name.rpartition(".")[2] for name in meanings)})
        if meanings & rules.PATH_CALLS or acts & {Act.WRITE, Act.TREE, Act.LISTING} or verb == "open":
            found += self._files(call, meanings, acts)
        if "os.dup2" in meanings and self._origin(*call.args[:1]) & Origin.OPAQUE:
            found.append(Act.REMOTE_SHELL)
        if call.args and Act.PROCESS in acts:
            yield Embedded(call.lineno, Language.SHELL, self._command(call.args[0]))
        elif call.args and meanings & rules.RUNNERS:
            found.append(Act.SMUGGLED_CODE if self._origin(call.args[0]) & Origin.OPAQUE else None)
            yield Embedded(call.lineno, self.language, self.module.text(call.args[0]) or "")
        yield from (Hit(call.lineno, act) for act in found if act)

    def _traffic(self, call: ast.Call, verbs: set[str]) -> Iterator[Act]:
        keywords = {keyword.arg or "": keyword.value for keyword in call.keywords}
        positional = list(call.args)
        method = keywords.get("method")
        if verbs & {"request", "stream"} and positional[1:]:
            method = positional.pop(0)
        addresses = [value for name, value in keywords.items() if name in rules.ADDRESS_KEYWORDS]
        if verbs & rules.ADDRESSED_CALLS and positional:
            addresses.append(positional.pop(0))
        payload = positional + [value for name, value in keywords.items() if name not in rules.NO_PAYLOAD]
        # Data can leave in the address too: urlopen(base + encoded).
        carried = self._origin(*payload, *(a for a in addresses if isinstance(a, ast.BinOp | ast.JoinedStr)))
        named = {str(self.module.text(method)).lower()} if method else set()
        has_body = keywords.keys() & rules.SENDING_KEYWORDS or (verbs & {"urlopen", "Request"} and positional)
        if sends := has_body or (verbs | named) & rules.SENDING_CALLS:
            yield Act.UPLOAD
        if self._origin(*call.args, *call.keywords) & Origin.TOKEN:
            yield Act.TOKEN
        if self.language is Language.JAVASCRIPT and addresses and self._template(addresses[0])[:1] == "/":
            return  # a page's own server
        if carried & Origin.SECRETS or (carried & Origin.FOLDER and (sends or self._origin(*payload))):
            yield Act.LEAK
        for address in addresses:
            if self._origin(address) & Origin.INPUT and not _FIXED_HOST.match(self._template(address)):
                yield Act.INPUT_ADDRESS

    def _template(self, node: ast.expr) -> str:
        """A string with its unknown parts as shell variables."""
        if (text := self.module.text(node)) is not None:
            return text
        match node:
            case ast.JoinedStr(parts):
                return "".join(self._template(part) for part in parts)
            case ast.FormattedValue(inner):
                return self._template(inner)
            case ast.BinOp(left, ast.Add(), right):
                return self._template(left) + self._template(right)
            case ast.Attribute(_, "executable"):
                return "python"
        return stand_in(self._origin(node))

    def _command(self, node: ast.expr) -> str:
        values = self.module.values.get(self.module.variable(node), [])
        node = values[0] if values and (len(values) == 1 or isinstance(values[0], ast.List)) else node
        if isinstance(node, ast.BinOp) and isinstance(node.left, ast.List):
            return f"{self._command(node.left)} {self._command(node.right)}"
        if isinstance(node, ast.List | ast.Tuple):
            return shlex.join(map(self._template, node.elts))
        return self._template(node)

    def _files(self, call: ast.Call, meanings: frozenset[str], acts: set[Act]) -> Iterator[Act | None]:
        is_method = meanings.isdisjoint(rules.PATH_CALLS) and rules.NAMES.keys().isdisjoint(meanings)
        paths = [call.func.value] if is_method and isinstance(call.func, ast.Attribute) else call.args[:1]
        for path in paths:
            if (text := self.module.text(path)) and not (text.startswith("..") and self._is_own(path, text)):
                yield place_of(text)
                yield Act.WIPE if text in ("/", "~") and "shutil.rmtree" in meanings else None
            elif "os.path.join" not in meanings and self._origin(path) & Origin.INPUT:
                yield Act.INPUT_PATH
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        texts = [self.module.text(value) or "" for value in call.args]
        if "os.path.join" in meanings and ".." in texts and not self._is_own(call.func, "/".join(texts)):
            yield Act.OUTSIDE
        descends = self.module.scope[call] in self._recursive or "recursive" in keywords
        if Act.LISTING in acts and (descends or any("**" in self._template(value) for value in call.args)):
            self._note(call, Act.TREE)
        mode = keywords.get("mode") or next(iter(call.args[not is_method :]), None)
        if mode and (meanings & rules.OPENERS or (is_method and callee(call) == "open")):
            text = self.module.text(mode)
            # A mode that is computed could be anything.
            yield Act.WRITE if (not is_method if text is None else _WRITE_MODE.fullmatch(text)) else None


def _takes_everything(parent: ast.AST) -> bool:
    if isinstance(parent, ast.Attribute):
        return parent.attr in ("copy", "items", "values")
    return not isinstance(parent, ast.Subscript | ast.Compare)
