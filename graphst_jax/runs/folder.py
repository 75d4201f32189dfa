"""A folder that belongs to one run: its configuration, metrics and checkpoints."""

import contextlib
import importlib.metadata
import itertools
import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from graphst_jax.errors import InputError
from graphst_jax.runs import atomic
from graphst_jax.runs.checkpoints import latest_checkpoint, load_checkpoint, save_checkpoint
from graphst_jax.training.loop import Metrics
from graphst_jax.training.step import State

FORMAT_VERSION = 2
_LIBRARIES = ("graphst-jax", "jax", "jaxlib", "flax", "optax", "jraph", "numpy", "scipy")

Identity = Mapping[str, Mapping[str, Any]]
"""Sections of JSON values. Two runs are the same run if all of these are equal."""

logger = logging.getLogger(__name__)


class RunFolder:
    """Records a run as it goes, and resumes it. Never writes into a folder that is not its own."""

    def __init__(self, path: str | os.PathLike[str], identity: Callable[[int], Identity]) -> None:
        """Checks that `path` is new, empty or this run's; writes nothing yet.

        `identity` describes the run as a folder of the given format version would.
        """
        self.path = Path(path).expanduser()
        self._identity = lambda version: json.loads(json.dumps(identity(version)))
        self._config = self.path / "config.json"
        self._metrics = self.path / "metrics.jsonl"
        self._checkpoints = self.path / "checkpoints"
        self._check()

    @contextlib.contextmanager
    def claim(self, notes: tuple[str, ...]) -> Iterator[None]:
        """Holds the folder against other processes, and writes the configuration of a new run."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"--out: another process is writing to {self.path}. Wait for it to end."
            ) from None
        try:
            self._check()
            if not self._config.exists():
                config = {"format_version": FORMAT_VERSION, **self._identity(FORMAT_VERSION)}
                config |= {"notes": notes, "versions": _versions()}
                atomic.write_text(self._config, json.dumps(config, indent=2) + "\n")
            yield
        finally:
            lock.release()

    @property
    def is_begun(self) -> bool:
        return self._config.exists()

    @property
    def has_checkpoint(self) -> bool:
        return latest_checkpoint(self._checkpoints) is not None

    def resume(self, start: State) -> tuple[State, list[Metrics]]:
        """The latest checkpoint, or `start`, and the metrics up to it; later ones are redone."""
        state, lines = start, []
        if checkpoint := latest_checkpoint(self._checkpoints):
            state = load_checkpoint(checkpoint, start)
            logger.info("%s: resuming from step %d", self.path, state.step)
        with contextlib.suppress(FileNotFoundError), self._metrics.open() as file:
            lines = [line for line in itertools.islice(file, int(state.step)) if line[-1] == "\n"]
        atomic.write_text(self._metrics, "".join(lines))
        return state, list(map(json.loads, lines))

    def log(self, metrics: list[Metrics]) -> None:
        with self._metrics.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in metrics)
            file.flush()
            os.fsync(file.fileno())  # a checkpoint must never be ahead of the metrics

    def save(self, state: State) -> None:
        save_checkpoint(self._checkpoints, state)

    def _check(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"--out: {self.path} is a file. Name a new or empty folder.")
        if all(entry.name.startswith(".") for entry in self.path.iterdir()):
            return
        try:
            saved = json.loads(self._config.read_bytes())
            version = int(saved["format_version"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            raise InputError(
                f"--out: {self.path} holds files that are not a run's. Name a new or empty folder."
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(f"--out: a newer graphst-jax wrote {self.path}. Upgrade to open it.")
        if differences := list(self._differences(saved, version)):
            raise InputError(
                f"--out: {self.path} holds a run with other inputs or settings "
                f"({'; '.join(differences)}). Choose a new --out, or repeat that run's command."
            )

    def _differences(self, saved: Mapping[str, Any], version: int) -> Iterator[str]:
        for section, ours in self._identity(version).items():
            theirs = saved.get(section, {})
            for name in theirs | ours:
                if (there := _essence(theirs.get(name))) != (here := _essence(ours.get(name))):
                    values = (
                        f" is {there} there, {here} here" if section == "settings" else " differs"
                    )
                    yield f"{section}: {name}{values}"


def saved_run(path: str | os.PathLike[str] | None) -> dict[str, Any]:
    """The configuration of the run in `path`; empty if there is none."""
    try:
        saved = (
            json.loads(Path(path or "", "config.json").expanduser().read_bytes()) if path else {}
        )
    except OSError, ValueError:
        return {}
    return saved if isinstance(saved, dict) and "format_version" in saved else {}


def _essence(entry: Any) -> Any:
    """A function may move to another module. Its path is kept only for people to read."""
    return {k: v for k, v in entry.items() if k != "function"} if isinstance(entry, dict) else entry


def _versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # a bare checkout
            versions[library] = importlib.metadata.version(library)
    return versions
