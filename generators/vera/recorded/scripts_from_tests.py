"""Turns Python's tests and calls into scripts that print their results, whose inputs can be varied."""

import ast
from collections.abc import Iterator, Sequence

_EQUALITIES = ("assertEqual", "assertAlmostEqual", "assertListEqual", "assertDictEqual", "assertIs")
_CONDITIONS = ("assertTrue", "assertFalse")


def scripts_from_tests(path: str, source: str) -> Iterator[tuple[range, str]]:
    """For each test that takes no fixture: its lines, and the script."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    classes = [
        node for node in module.body if isinstance(node, ast.ClassDef) and any(map(_is_test, node.body))
    ]
    shared = [
        node
        for node in module.body
        if node not in classes and not _is_test(node) and not isinstance(node, ast.If)
    ]
    for members in (module.body, *(each.body for each in classes)):
        setup = [
            line
            for node in members
            if isinstance(node, ast.FunctionDef) and node.name == "setUp"
            for line in node.body
        ]
        for test in members:
            if not isinstance(test, ast.FunctionDef) or not _is_test(test):
                continue
            if {each.arg for each in test.args.args} - {"self"} or test.decorator_list:
                continue
            lines = range(test.lineno, (test.end_lineno or 0) + 1)
            body = _Printing().visit(ast.Module([*setup, *test.body], [])).body
            text = ast.unparse(ast.fix_missing_locations(ast.Module([*_needed(shared, body), *body], [])))
            if "print(" in text:
                opening = f"__file__ = {path!r}\n" * ("__file__" in text) + "class self: pass\n" * (
                    "self." in text
                )
                yield lines, f"python3 - <<'END'\n{opening}{text}\nEND"


def scripts_from_calls(path: str, source: str) -> Iterator[str]:
    """A script for each call with literal arguments that a module makes of its own public functions."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    public = {node.name for node in module.body if isinstance(node, ast.FunctionDef) and node.name[0] != "_"}
    for node in ast.walk(module):
        match node:
            case ast.Call(func=ast.Name(id=name), args=[_, *_], keywords=[]) if name in public and not _names(
                node.args
            ):
                text = f"globals().update(__import__('runpy').run_path({path!r}))\nprint({ast.unparse(node)})"
                yield f"python3 - <<'END'\n{text}\nEND"


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _needed(shared: Sequence[ast.stmt], body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The module's statements that the body relies on."""
    used, kept = _names(body), list[ast.stmt]()
    for node in reversed(shared):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [
                each for each in node.names if (each.asname or each.name.partition(".")[0]) in {*used, "*"}
            ]
            if names:
                kept.append(
                    ast.Import(names)
                    if isinstance(node, ast.Import)
                    else ast.ImportFrom(node.module, names, node.level)
                )
        elif _defined(node) & used or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
            kept.append(node)
            used |= _names([node])
    return kept[::-1]


def _names(nodes: Sequence[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return _names(node.targets) if isinstance(node, ast.Assign) else set()


class _Printing(ast.NodeTransformer):
    """Prints the subject of each assertion of equality or truth, and drops the other assertions."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        match node.test:
            case ast.Compare(left=found, ops=[ast.Eq() | ast.Is()], comparators=[expected]):
                return _printed(found, expected)
        return _printed(node.test, ast.Constant(True))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Call(func=ast.Attribute(attr=name), args=[found, *rest]) if name.startswith("assert"):
                if name in _EQUALITIES and rest:
                    return _printed(found, rest[0])
                return _printed(found, ast.Constant(True)) if name in _CONDITIONS else ast.Pass()
        return node

    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt]:
        manager = ast.unparse(node.items[0].context_expr).casefold()
        if "raises" in manager:
            return ast.Pass()
        self.generic_visit(node)
        return node.body if "subtest" in manager else node


def _printed(found: ast.expr, expected: ast.expr) -> ast.stmt:
    """Values that the test takes for equal, as 3 and 3.0, are printed alike."""
    if isinstance(found, ast.Constant | ast.List | ast.Dict):
        found, expected = expected, found
    subject, wanted = ast.unparse(found), ast.unparse(expected)
    if wanted in ("True", "False"):
        form = f"bool({subject})"
    elif wanted.lstrip("-").replace(".", "").isdigit() or wanted.startswith(("Decimal(", "pytest.approx(")):
        form = f"'%.6f' % ({subject})"
    elif isinstance(expected, ast.Dict | ast.Set):
        form = f"sorted(({subject}){'.items()' * isinstance(expected, ast.Dict)})"
    else:
        form = f"repr({subject})"
    return ast.parse(f"print({form})").body[0]
