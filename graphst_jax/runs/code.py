"""What a piece of code does, as text that comments, layout and type annotations do not change."""

import ast
import hashlib
import inspect
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

_IGNORED_FIELDS = {"annotation", "returns", "ctx", "type_comment", "kind"}

SHIPPED = {
    "contrast": "b12ef2f51225",
    "adversarial": "44e228f47b81",
    "CrossView": "ffaced68138b",
    "pool_views": "e0ef3dd1308c",
    "infomin_reward": "70cfb355dbcd",
    "reconstruction": "38005ff600fa",
    "information": "a179df80cd7d",
    "restore": "fd7f1943c437",
    "resist": "77a88dc4f3e4",
    "normalise": "3aad909a5140",
    "cosine": "b427fa56c0af",
    "info_nce": "806c1bde8eb1",
    "Posterior": "33abb1cf39eb",
    "Augmentation": "2e0b2b0b1b73",
    "VariationalAugmenter": "7c4c223837b3",
    "drop_at_random": "ad5911738766",
    "decode_graph": "175cb340291b",
    "ForecastRecord": "26f0d439b96c",
    "forecast": "8670281f5e30",
}
"""The digest of each built-in loss and part as shipped. A run knows those by their names alone,
so that it outlives an upgrade. After a change that keeps a part's results, renew its digest."""

EDITABLE_MODULES = ("losses", "contrast", "augmenter", "article")


def syntax_of(value: Any) -> list[str]:
    """The syntax tree of a function, class or module; empty if it has no source."""
    try:
        return [" ".join(_tokens(_tree(value)))]
    except OSError, TypeError, SyntaxError:
        return []


def edits_of(value: Any) -> list[str]:
    """For one of this library's losses or parts, a digest of its code if a fork has edited it."""
    if not _is_editable(value):
        return []
    digest = digest_of(value)
    return [] if SHIPPED.get(value.__qualname__) == digest else [digest]


def digest_of(value: Any) -> str:
    """Of a loss or part, with the helpers and constants that it refers to."""
    reached, pieces = [value], []
    for each in reached:
        pieces += syntax_of(each)
        known = vars(sys.modules[each.__module__])
        names = {node.id for node in _nodes(each) if isinstance(node, ast.Name)}
        for referred in (inspect.unwrap(known[name]) for name in sorted(names & known.keys())):
            if isinstance(referred, int | float):
                pieces.append(repr(referred))
            elif _is_editable(referred) and referred not in reached:
                reached.append(referred)
    return hashlib.sha256(" ".join(pieces).encode()).hexdigest()[:12]


def _is_editable(value: Any) -> bool:
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return False
    path = str(value.__module__).split(".")
    return path[0] == __name__.partition(".")[0] and path[-1] in EDITABLE_MODULES


def _tree(value: Any) -> ast.AST:
    return ast.parse(textwrap.dedent(inspect.getsource(value)))


def _nodes(value: Any) -> Iterator[ast.AST]:
    return ast.walk(_tree(value)) if syntax_of(value) else iter(())


def _tokens(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _tokens(child)
    elif not isinstance(node, ast.AST):
        yield repr(node)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
        yield f"{type(node).__name__}("
        for name, field in ast.iter_fields(node):
            if name not in _IGNORED_FIELDS and field not in (None, []):
                yield name
                yield from _tokens(field)
        yield ")"
