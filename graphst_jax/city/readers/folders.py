"""Cities that each have a folder, of tables or in the benchmark layout."""

import collections
import dataclasses
import glob
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from graphst_jax.city.data.city import City
from graphst_jax.city.readers import benchmark
from graphst_jax.city.readers.city_files import read_city, source_of_option
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.tables.files.paths import Source, is_path

Patterns = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_INPUTS = ("regions", "pois", "trips", "attributes", "stations", "boundary")
_SIDECARS = {".dbf", ".shx", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".qml", ".xml", ".md"}
_BENCHMARK_OPTIONS = {"slots", "region_id", "encoding", "crs", "header", "layer"}
_EXPECTED = "neither mob-adj.npy nor poi_dist.npy, and none of regions.*, pois.* and trips.*"

logger = logging.getLogger(__name__)


def read_cities(patterns: Patterns, **options: Any) -> dict[str, City]:
    """Reads a city from each of some folders. The labels that may lie in them are never opened.

    A folder holds regions.*, pois.*, trips.*, attributes.*, stations.* and boundary.*, as
    `read_city` takes them, and any may be absent. Or it has the layout of `read_benchmark`.

    Args:
        patterns: A folder, a glob pattern, or a list of either.
        **options: Fields of `ReadOptions`. Each holds in the folders to which it applies.

    Returns:
        The cities by the names of their folders.

    Raises:
        InputError: If a pattern matches no city, two folders have one name, or it is unclear
            which of a folder's files to read.

    Example:
        >>> import graphst_jax as gj
        >>> for name in ("north", "south"):
        ...     _ = gj.write_city(gj.synthetic_city(16), f"towns/{name}")
        >>> list(gj.read_cities("towns/*"))
        ['north', 'south']
    """
    return read_folders(patterns, {}, options, {})


def read_folders(
    patterns: Patterns,
    files: Mapping[str, Source],
    options: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> dict[str, City]:
    """As `read_cities`. `files` add to one folder's, and `defaults` need not apply anywhere."""
    ReadOptions().replace(**options)
    folders = _folders(patterns)
    if files and len(folders) > 1:
        raise InputError(f"--{min(files)} cannot serve several cities. Put it in their folders.")
    folders = [folder.with_files(files) for folder in folders]
    for name in options:
        if not any(folder.takes(name) for folder in folders):
            raise InputError(f"--{name} does not apply to --city; leave it out.")
    return {folder.name: folder.read(options, defaults) for folder in folders}


@dataclasses.dataclass(frozen=True)
class CityFolder:
    """A folder, and the `files` in it by the argument of `read_city` that takes each."""

    path: Path
    files: Mapping[str, Source]
    is_benchmark: bool
    notes: tuple[str, ...] = ()

    @classmethod
    def survey(cls, path: Path) -> Self | None:
        """Looks at the files' names only. None if the folder holds no city."""
        entries = sorted(
            e for e in path.iterdir() if e.is_file() and e.suffix.lower() not in _SIDECARS
        )
        arrays = [benchmark.FILES[source] for source in ("trips", "pois")]
        is_benchmark = any((path / name).exists() for name in arrays)
        files, notes = {}, []
        for source in _INPUTS:
            alike = [entry for entry in entries if entry.name.lower().startswith(source)]
            exact = [entry for entry in alike if entry.name.lower().startswith(f"{source}.")]
            rivals = [entry.name for entry in exact or alike]
            if is_benchmark and source in benchmark.FILES and exact:
                rivals += [name for name in arrays if (path / name).exists()]
            elif is_benchmark:
                continue
            if len(rivals) > 1:
                raise InputError(
                    f"--city: {path} has several tables of {source}, {listed(rivals)}, and their "
                    f"roles are unclear. Keep one, or name the files with --{source} in place "
                    "of --city."
                )
            if exact:
                files[source] = exact[0]
            if others := [entry.name for entry in alike if entry not in exact]:
                notes.append(f"Left out {listed(others)} in {path}: only {source}.* is read.")
        if "regions" in files and (unused := files.pop("boundary", None)):
            notes.append(f"Left out {unused}, since the folder has its own regions.")
        if is_benchmark or files.keys() & {"regions", "pois", "trips"}:
            return cls(path, files, is_benchmark, tuple(notes))
        return None

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.path)).name  # noqa: PTH100 (a link keeps its own name)

    def with_files(self, files: Mapping[str, Source]) -> Self:
        own = set(_INPUTS) - {"regions"} if self.is_benchmark else self.files.keys()
        if twice := files.keys() & own:
            raise InputError(f"--city holds its own {min(twice)}; leave out --{min(twice)}.")
        return dataclasses.replace(self, files={**self.files, **files})

    def takes(self, option: str) -> bool:
        if self.is_benchmark:
            return option in _BENCHMARK_OPTIONS
        if option == "h3":
            return "regions" not in self.files
        return source_of_option(option) in (None, *self.files)

    def read(self, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> City:
        options = options if self.is_benchmark else {**defaults, **options}
        options = {name: value for name, value in options.items() if self.takes(name)}
        if self.is_benchmark:
            return benchmark.read_benchmark(self.path, **self.files, **options)
        city = read_city(**self.files, **options)
        return dataclasses.replace(city, notes=(*self.notes, *city.notes))


def _folders(patterns: Patterns) -> list[CityFolder]:
    found: dict[Path, CityFolder] = {}
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        if not is_path(pattern) or not str(pattern):
            raise InputError(f"--city takes folders or patterns, not {pattern!r:.40}.")
        found |= {folder.path.resolve(): folder for folder in _matching(Path(str(pattern)))}
    if not found:
        raise InputError("--city names no folder.")
    names = collections.Counter(folder.name for folder in found.values())
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"--city: several folders are called {listed(repeated)}. Rename them.")
    return list(found.values())


def _matching(pattern: Path) -> list[CityFolder]:
    path = pattern.expanduser()
    if path.exists() or not glob.has_magic(str(path)):
        if not path.is_dir():
            raise InputError(f"--city: {path} is not a folder. Check the path.")
        if (folder := CityFolder.survey(path)) is None:
            raise InputError(f"--city: {path} holds {_EXPECTED}. Check the path.")
        return [folder]
    paths = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    surveyed = {each: CityFolder.survey(each) for each in paths if each.is_dir()}
    if not any(surveyed.values()):
        raise InputError(f"--city: {pattern} matches no folder of a city. Check the pattern.")
    if others := [each.name for each, folder in surveyed.items() if folder is None]:
        logger.info("Left out the folders %s, which hold %s.", listed(others), _EXPECTED)
    return [folder for folder in surveyed.values() if folder]
