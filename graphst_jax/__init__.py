"""Region embeddings from POIs, trips and polygons, by adversarial contrastive learning."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphst_jax.api import Pretrained as Pretrained
    from graphst_jax.api import pretrain as pretrain
    from graphst_jax.city.augmenter import Augmentation as Augmentation
    from graphst_jax.city.city import City as City
    from graphst_jax.city.config import Config as Config
    from graphst_jax.city.record import Record as Record
    from graphst_jax.city.synthetic import synthetic_city as synthetic_city
    from graphst_jax.errors import InputError as InputError
    from graphst_jax.errors import NonFiniteError as NonFiniteError
    from graphst_jax.io.city_files import read_benchmark as read_benchmark
    from graphst_jax.io.city_files import read_city as read_city
    from graphst_jax.io.example import write_city as write_city
    from graphst_jax.training.objective import Term as Term

# Loaded on first use, so that `graphst --help` needs no JAX and training needs no DuckDB.
_HOMES = {
    "Augmentation": "city.augmenter",
    "City": "city.city",
    "Config": "city.config",
    "InputError": "errors",
    "NonFiniteError": "errors",
    "Pretrained": "api",
    "Record": "city.record",
    "Term": "training.objective",
    "pretrain": "api",
    "read_benchmark": "io.city_files",
    "read_city": "io.city_files",
    "synthetic_city": "city.synthetic",
    "write_city": "io.example",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
