"""`--loss=NAME=module:function[*WEIGHT]` and `--loss=NAME=off`, turned into terms."""

import importlib
import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graphst_jax.errors import InputError
from graphst_jax.training.objective import Changes, Term

_SPEC = re.compile(r"(?P<name>[\w.-]+)=(?:off|(?P<target>[\w.]+:[\w.]+)(?:\*(?P<weight>.+))?)")


def parse_losses(specs: Sequence[str]) -> Changes:
    changes: dict[str, Term | None] = {}
    for spec in specs:
        if not (match := _SPEC.fullmatch(spec)):
            raise InputError(
                f"--loss={spec} is neither NAME=module:function[*WEIGHT] nor NAME=off."
            )
        target = match["target"]
        if match["name"] in changes:
            raise InputError(f"--loss names the term {match['name']!r} twice; keep one.")
        try:
            weight = float(match["weight"] or 1)
        except ValueError:
            raise InputError(f"--loss={spec}: the weight must be a number.") from None
        changes[match["name"]] = Term(load_code(target, "loss"), weight) if target else None
    return changes


def load_code(target: str, flag: str) -> Any:
    """The object that `module:name` names."""
    # Last, so that a file in the working directory cannot stand in for a library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:
        raise InputError(
            f"--{flag}: cannot load {target} ({type(error).__name__}: {error}). "
            "The module must be installed or in the working directory."
        ) from error
