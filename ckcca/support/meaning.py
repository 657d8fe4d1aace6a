"""A digest of what a user's file means, which comments and unused functions do not move."""

import ast
import hashlib
from collections.abc import Collection
from pathlib import Path

from ckcca.support.user_files import file_digest

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# With these, code can reach a function of its file without spelling out its name.
_INDIRECT = {
    "globals",
    "locals",
    "vars",
    "eval",
    "exec",
    "modules",
    "__globals__",
    "__subclasses__",
}


def _bound_names(statement: ast.stmt) -> set[str]:
    """Those of a statement that does nothing but bind them. For any other, none."""
    if isinstance(statement, _DEFINITIONS) and not statement.decorator_list:
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        return set() if "*" in names else names
    return set()


def _reachable(body: list[ast.stmt], names: Collection[str]) -> list[ast.stmt]:
    wanted = set(names)
    while True:
        kept = [one for one in body if not _bound_names(one) or _bound_names(one) & wanted]
        nodes = [node for one in kept for node in ast.walk(one)]
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        if _INDIRECT & (used | attributes):
            return body
        if used <= wanted:
            return kept
        wanted |= used


def statements_in_use(path: Path, names: Collection[str] = ()) -> list[ast.stmt] | None:
    """Those of a Python file that these names reach, or else all. Any other file has None."""
    if path.suffix != ".py" or not path.is_file():
        return None
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return _reachable(tree.body, names) if names else tree.body


def meaning(path: Path, names: Collection[str] = ()) -> str:
    """Of a Python file as far as these names reach, or else all of it. Data counts byte by byte."""
    statements = statements_in_use(path, names)
    if statements is None:
        return file_digest(path)
    return hashlib.sha256("\n".join(map(ast.unparse, statements)).encode()).hexdigest()
