"""Tells whether a user's model has changed since its answers were kept."""

import ast
import hashlib
import inspect
import pickle
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from types import ModuleType


def code_version(module: ModuleType, name: str) -> str:
    """A hash of the module's statements that `name` depends on, and of the estimators among them.

    So editing a model's prompt or helper changes it, while a comment or another model in the same
    file does not. It does not follow imports, files that the code reads, or the environment.
    """
    try:
        statements = ast.parse(Path(inspect.getfile(module)).read_bytes()).body
    except (OSError, TypeError, ValueError, SyntaxError):
        statements = []
    defining = defaultdict(list)
    for statement in statements:
        for defined in _defined_by(statement):
            defining[defined].append(statement)
    digest, names = hashlib.sha256(), [name]
    for each in names:  # the list grows
        for statement in defining[each]:
            digest.update(ast.unparse(statement).encode())
            names += sorted(_names_in(statement) - set(names))
        value = getattr(module, each, None)
        if hasattr(value, "fit") and not inspect.isclass(value):  # it may have been fitted anew
            with suppress(Exception):  # pickling runs the user's code
                digest.update(pickle.dumps(value))
    return digest.hexdigest()[:16]


def _defined_by(statement: ast.stmt) -> set[str]:
    """Imports are left out, since a new model often adds a name to one."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target))):  # such as `model.fit(X)`
            return _names_in(target)
        case ast.If(test=test) if "__name__" in _names_in(test):
            return set()
    stored = (n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", None), ast.Store))
    return set().union(*map(_names_in, stored))


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
