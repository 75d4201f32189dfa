"""The files that a user names: a path, a pattern, or the members of a zip."""

import glob
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from graphst_jax.errors import InputError

Source = Any
"""A path, or a pandas or GeoPandas data frame."""

_DEEPEST_ZIP = 2  # a year's archive may hold one per month


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def existing_file(source: str | os.PathLike[str], flag: str) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"--{flag}: {source} {problem}. Check the path.")
    return path


def matches(pattern: Source, flag: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.exists() or not glob.has_magic(str(path)):
        return [existing_file(path, flag)]
    if found := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [Path(name) for name in found]
    raise InputError(f"--{flag}: no file matches {pattern}. Check the pattern.")


def unpacked(
    archive: Path, scratch: Path, wanted: Callable[[Path], bool], name: str, depth: int = 1
) -> dict[str, Path]:
    """Extracts a zip into `scratch`. Returns the `wanted` files, by what messages call them."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [m for m in opened.infolist() if not (m.is_dir() or _is_litter(m.filename))]
            if (size := sum(m.file_size for m in members)) > shutil.disk_usage(folder).free / 2:
                raise InputError(
                    f"{name} unpacks to {size / 1e9:,.1f} GB, too much for the temporary folder. "
                    "Set TMPDIR to a larger disk."
                )
            paths = {m.filename: Path(opened.extract(m, folder)) for m in members}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"Cannot unzip {name}: {error}. Unpack it, or fetch it again.") from error
    found: dict[str, Path] = {}
    for member, path in sorted(paths.items()):
        if path.suffix.lower() == ".zip" and depth < _DEEPEST_ZIP:
            found |= unpacked(path, scratch, wanted, f"{member} in {name}", depth + 1)
        elif wanted(path):
            found[f"{member} in {name}"] = path
    return found


def _is_litter(member: str) -> bool:
    path = PurePosixPath(member)
    return "__MACOSX" in path.parts or path.name.lower().startswith((".", "readme", "licen"))
