"""Compiled programs kept on disk, so that a second run compiles nothing."""

import contextlib
import os
import sys
from pathlib import Path

_MAX_BYTES = 2**30


def cache_compilations() -> None:
    """Keeps them in $JAX_COMPILATION_CACHE_DIR, or else ~/.cache/graphst-jax. Commands always do.

    It acts on the whole process, so the library's functions never call it.
    """
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    own = home / "graphst-jax"
    folder = Path(os.environ.get("JAX_COMPILATION_CACHE_DIR") or own)
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return
    options = {
        "jax_compilation_cache_dir": str(folder),
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    if folder == own:  # under a cap, JAX cannot write to a folder that was filled without one
        options["jax_compilation_cache_max_size"] = _MAX_BYTES
    for name, value in options.items():
        if name.upper() in os.environ:
            continue
        if jax := sys.modules.get("jax"):
            jax.config.update(name, value)
        else:  # read at JAX's import, which not every command needs
            os.environ[name.upper()] = str(value)
