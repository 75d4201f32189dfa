"""Compiled programs kept on disk, so that a second run compiles nothing."""

import contextlib
import os
import sys
from pathlib import Path

lazy import filelock
lazy import jax
lazy from jax.experimental.compilation_cache import compilation_cache

_MAX_BYTES = 2**30


def cache_compilations() -> None:
    """Keeps compiled programs on disk, as the commands do, so that a second run compiles nothing.

    They go to `$JAX_COMPILATION_CACHE_DIR`, or else to `~/.cache/graphst-jax`. This acts on the
    whole process, so the library's functions never call it.

    Example:
        >>> import graphst_jax as gj
        >>> gj.cache_compilations()
    """
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    own = str(home / "graphst-jax")
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR") or own
    if _is_local(folder):
        with contextlib.suppress(OSError):
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            return
    options = {"jax_compilation_cache_dir": folder, "jax_persistent_cache_min_compile_time_secs": 0}
    if folder == own:  # under a cap, JAX cannot write to a folder that was filled without one
        options["jax_compilation_cache_max_size"] = _MAX_BYTES
        _remove_unfinished(Path(folder))
    for name, value in options.items():
        if name.upper() in os.environ:
            continue
        if jax := sys.modules.get("jax"):
            jax.config.update(name, value)
        else:  # read at JAX's import, which not every command needs
            os.environ[name.upper()] = str(value)


def stop_caching_per_host() -> None:
    """With several processes, turns off a cache that is not known to be shared.

    Only process 0 writes to it. The others would then compile what it loads, and GPU hosts that
    tune their kernels together would wait for it for ever.
    """
    folder = jax.config.values["jax_compilation_cache_dir"]
    if jax.process_count() > 1 and folder and _is_local(folder):
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()


def _is_local(folder: str) -> bool:
    return "://" not in folder


def _remove_unfinished(folder: Path) -> None:
    """JAX writes a program and then its time of use, and stores nothing more if that is missing."""
    names = set(os.listdir(folder))  # noqa: PTH208
    unfinished = [
        n for n in names if n.endswith("-cache") and n.removesuffix("cache") + "atime" not in names
    ]
    if not unfinished:
        return

    with contextlib.suppress(OSError), filelock.FileLock(folder / ".lockfile", timeout=10):
        for name in unfinished:
            if not (folder / (name.removesuffix("cache") + "atime")).exists():
                (folder / name).unlink(missing_ok=True)
