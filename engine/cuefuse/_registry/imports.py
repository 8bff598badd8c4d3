"""Which of the engine's modules some code imports, directly or through others.

It is read from the source and not from what is loaded, so it includes imports within functions, and is the same in
every process.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

ENGINE = "cuefuse"
ENGINE_FOLDER = Path(__file__).parents[1]
# These make no value. They test, or settle which components run, on which part of a file, with which options
# and weights. The key holds all that itself.
_NOT_FOLLOWED = tuple(
    f"{ENGINE}.{name}"
    for name in ("_execution", "_registry", "_study.recording", "_study.routes", "_version", "testing", "weights._")
)
_NAME_IN_TEXT = re.compile(rf"{ENGINE}[._][\w.]+(:[\w.]+)?")


@lru_cache(maxsize=1024)
def names_used(source: bytes) -> frozenset[str]:
    """The dotted names in the engine, or in a `cuefuse_*` package, that a plugin's source imports or spells out."""
    if ENGINE.encode() not in source:
        return frozenset()
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # It cannot run either.
        return frozenset()
    names = {name for name in _imported(tree.body) if name.startswith((f"{ENGINE}.", f"{ENGINE}_"))}
    nodes = list(ast.walk(tree))
    aliases = {ENGINE} | {node.asname for node in nodes if isinstance(node, ast.alias) and node.name == ENGINE}
    inner_parts = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Name) and node not in inner_parts:
            first, *rest = _dotted(node)
            if first in aliases:
                names.add(".".join([ENGINE, *rest]))
        elif isinstance(node, ast.Constant) and _NAME_IN_TEXT.fullmatch(str(node.value)):
            name = str(node.value).partition(":")[0]
            if not name.startswith(f"{ENGINE}.") or module_of(name) != ENGINE:  # Not any text that begins so.
                names.add(name)
    return frozenset(names)


def _dotted(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_dotted(node.value), node.attr]
    return [node.id if isinstance(node, ast.Name) else ""]


def _imported(statements: Iterable[ast.AST]) -> Iterator[str]:
    """The dotted names that statements import when they run. The engine has no relative imports."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            yield from _imported(node.orelse)
        else:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imported(getattr(node, block, ()))


@cache
def module_file(module: str) -> Path | None:
    """The file of the engine's module of this dotted name, if there is one."""
    path = ENGINE_FOLDER.joinpath(*module.split(".")[1:])
    # Listing the folder tells `Features` from `features` on any file system.
    if not path.parent.is_dir() or path.name not in {each.stem for each in path.parent.iterdir()}:
        return None
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _exports() -> dict[str, str]:
    """The module that holds each name that the engine offers at its top, such as `Skeleton`."""
    tree = ast.parse((ENGINE_FOLDER / "__init__.py").read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def module_of(name: str) -> str:
    """The engine's module that holds what a dotted name means, or `ENGINE` itself where that cannot be told."""
    parts = name.split(".")
    if len(parts) > 1 and parts[1] in _exports():
        return _exports()[parts[1]]
    while len(parts) > 1 and not module_file(".".join(parts)):
        parts.pop()
    return ".".join(parts)


def reached_from(modules: Iterable[str]) -> set[str]:
    """These modules of the engine, and all those that they import in turn."""
    reached: set[str] = set()
    unread = list(modules)
    while unread:
        module = unread.pop()
        if module not in reached and module != ENGINE and not module.startswith(_NOT_FOLLOWED):
            reached.add(module)
            unread += _direct_imports(module)
    return reached


@cache
def _direct_imports(module: str) -> list[str]:
    file = module_file(module)
    assert file, f"The engine has no module {module}."
    names = _imported(ast.parse(file.read_bytes()).body)
    return [module_of(name) for name in names if name.startswith(f"{ENGINE}.")]
