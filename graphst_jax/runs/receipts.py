"""A note in a finished run's folder, by which the same command knows that nothing is left to do.

Opening the run would tell that too, but takes seconds. A receipt that does not match costs only
those seconds, so it covers everything that could matter, down to this library's source.
"""

import contextlib
import hashlib
import pickle
from pathlib import Path

from graphst_jax.runs.atomic import write_text

_FILE = ".finished"


class Receipt:
    """For the files in `folder`, which follow from the plain data in `given`."""

    def __init__(self, folder: Path, given: object) -> None:
        self._folder = folder.expanduser()
        self._digest = hashlib.sha256(pickle.dumps(given))  # only hashed, and never loaded
        for path in sorted(Path(__file__).parents[1].rglob("*")):
            if path.suffix in (".py", ".html", ".js", ".css"):
                self._digest.update(path.read_bytes())

    @property
    def is_filed(self) -> bool:
        with contextlib.suppress(OSError):
            return (self._folder / _FILE).read_bytes() == self._text().encode()
        return False

    def file(self) -> None:
        write_text(self._folder / _FILE, self._text())

    def _text(self) -> str:
        states = [path.stat() for path in sorted(self._folder.rglob("[!.]*"))]
        return f"{self._digest.hexdigest()} {[(s.st_size, s.st_mtime_ns) for s in states]}"
