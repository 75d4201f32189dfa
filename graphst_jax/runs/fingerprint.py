"""Digests of what a run was given, by which a run folder knows its own run from another."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import sysconfig
import types
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
from scipy import sparse

from graphst_jax.runs.code import edits_of, syntax_of
from graphst_jax.runs.folder import FORMAT_VERSION
from graphst_jax.training.objective import Objective

_LIBRARY = __name__.partition(".")[0]
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def fingerprint(value: Any, version: int = FORMAT_VERSION) -> str:
    """A digest of arrays, containers and callables that is the same in every process.

    A function counts with its code and with the helpers and constants it refers to. This
    library's own functions count by name, unless a fork has edited them. A folder of format
    `version` 1 holds digests of users' source as it was written, comments included.
    """
    digest = hashlib.sha256()
    for piece in _Walk(version).pieces(value):
        digest.update(hashlib.sha256(piece.encode() if isinstance(piece, str) else piece).digest())
    return digest.hexdigest()[:16]


def describe(function: Any, version: int) -> dict[str, str]:
    return {"function": name_of(function), "fingerprint": fingerprint(function, version)}


def describe_terms(objective: Objective, version: int) -> dict[str, dict[str, Any]]:
    return {
        name: {"weight": term.weight, **describe(term.function, version)}
        for name, term in objective.items()
    }


def name_of(function: Any) -> str:
    """`module:name` of a function, or of a callable object's class."""
    function = getattr(function, "func", function)
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


class _Walk:
    """Takes a value apart, visiting each object once."""

    def __init__(self, version: int) -> None:
        self._version = version
        self._code = _written_source if version == 1 else syntax_of
        self._seen: set[int] = set()

    def pieces(self, value: Any) -> Iterator[str | bytes]:
        if value is None or isinstance(value, str | bytes | int | float | complex | range):
            yield repr(value)
        elif hasattr(type(value), "__array__"):
            is_key = isinstance(value, jax.Array) and jax.dtypes.issubdtype(
                value.dtype, jax.dtypes.prng_key
            )
            array = np.asarray(jax.random.key_data(value) if is_key else value)
            yield f"{array.dtype.str}{array.shape}"
            yield from self.pieces(array.tolist()) if array.dtype == object else [array.tobytes()]
        elif isinstance(value, set | frozenset):
            yield from sorted(fingerprint(member, self._version) for member in value)
        else:
            for part in self._parts(value):
                yield from self.pieces(part)

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return [len(value), *value]
        if isinstance(value, Mapping):
            return list(value.items())
        if sparse.issparse(value):
            entries = sparse.coo_array(value, copy=True)
            entries.sum_duplicates()
            return [entries.shape, np.array(entries.coords, np.int64), entries.data]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if id(value) in self._seen:
            return []
        self._seen.add(id(value))
        if isinstance(value, types.ModuleType):
            return [] if _is_installed(value) else self._code(value)
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if isinstance(value, types.FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            if _is_installed(value):
                return [value.__qualname__, *edits_of(value)]
            members = filter(inspect.isfunction, vars(value).values())
            return [*self._code(value), [m for m in members if not _is_installed(m)]]
        if dataclasses.is_dataclass(value):
            # Flax gives every module these two fields.
            names = [f.name for f in dataclasses.fields(value) if f.name not in ("parent", "name")]
            return [type(value), {name: getattr(value, name) for name in names}]
        own_state = not _is_installed(type(value)) or isinstance(value, types.SimpleNamespace)
        return [type(value), getattr(value, "__dict__", None) if own_state else None]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        if function.__module__ and function.__module__.partition(".")[0] == _LIBRARY:
            return [function.__qualname__, closure, *edits_of(function)]
        codes = list(_nested(function.__code__))
        bytecode = [(c.co_code, c.co_names, list(filter(_is_plain, c.co_consts))) for c in codes]
        # Two lambdas on one line share their source, and a function typed at a prompt has none.
        body = self._code(function) if function.__name__ != "<lambda>" else []
        names = [] if _is_installed(function) else sorted({n for c in codes for n in c.co_names})
        known = function.__globals__
        referred = {name: known[name] for name in names if name in known}
        return [body or bytecode, function.__defaults__, function.__kwdefaults__, closure, referred]


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if not _is_plain(constant):
            yield from _nested(constant)


def _is_plain(constant: Any) -> bool:
    return not isinstance(constant, types.CodeType)


def _written_source(value: Any) -> list[str]:
    with contextlib.suppress(OSError, TypeError):
        return [inspect.getsource(value)]
    return []


def _is_installed(value: Any) -> bool:
    """Whether a module, class or function is this library's or any installed package's."""
    module = inspect.getmodule(value)
    if module is None or module.__name__ == "__main__":
        return False
    path = getattr(module, "__file__", None)
    return module.__name__.partition(".")[0] == _LIBRARY or not path or path.startswith(_INSTALLED)
