"""Region embeddings from POIs, trips and polygons, and the network behind traffic series."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphst_jax.api import Pretrained as Pretrained
    from graphst_jax.api import pretrain as pretrain
    from graphst_jax.caching import cache_compilations as cache_compilations
    from graphst_jax.city.augmenter import Augmentation as Augmentation
    from graphst_jax.city.city import City as City
    from graphst_jax.city.config import Config as Config
    from graphst_jax.city.embeddings import Embeddings as Embeddings
    from graphst_jax.city.fitted import Model as Model
    from graphst_jax.city.inspection import inspect as inspect
    from graphst_jax.city.record import Record as Record
    from graphst_jax.city.synthetic import synthetic_city as synthetic_city
    from graphst_jax.errors import InputError as InputError
    from graphst_jax.errors import NonFiniteError as NonFiniteError
    from graphst_jax.evaluation.api import evaluate as evaluate
    from graphst_jax.evaluation.forecasting.api import evaluate_crime as evaluate_crime
    from graphst_jax.evaluation.forecasting.api import evaluate_traffic as evaluate_traffic
    from graphst_jax.evaluation.scoring import Evaluation as Evaluation
    from graphst_jax.io.city_files import read_benchmark as read_benchmark
    from graphst_jax.io.city_files import read_city as read_city
    from graphst_jax.io.example import write_city as write_city
    from graphst_jax.io.model_files import load_model as load_model
    from graphst_jax.io.network_files import read_network as read_network
    from graphst_jax.io.points import count_points as count_points
    from graphst_jax.io.series_files import read_series as read_series
    from graphst_jax.recovery import recover as recover
    from graphst_jax.structure.article import ForecastRecord as ForecastRecord
    from graphst_jax.structure.config import RecoveryConfig as RecoveryConfig
    from graphst_jax.structure.metro import simulate_metro as simulate_metro
    from graphst_jax.structure.network import Network as Network
    from graphst_jax.structure.result import Recovered as Recovered
    from graphst_jax.structure.series import Series as Series
    from graphst_jax.sweeps import sweep as sweep
    from graphst_jax.training.objective import Term as Term

# Loaded on first use, so that `graphst --help` needs no JAX and training needs no DuckDB.
_HOMES = {
    "Augmentation": "city.augmenter",
    "City": "city.city",
    "Config": "city.config",
    "Embeddings": "city.embeddings",
    "Evaluation": "evaluation.scoring",
    "ForecastRecord": "structure.article",
    "InputError": "errors",
    "Model": "city.fitted",
    "Network": "structure.network",
    "NonFiniteError": "errors",
    "Pretrained": "api",
    "Record": "city.record",
    "Recovered": "structure.result",
    "RecoveryConfig": "structure.config",
    "Series": "structure.series",
    "Term": "training.objective",
    "cache_compilations": "caching",
    "count_points": "io.points",
    "evaluate": "evaluation.api",
    "evaluate_crime": "evaluation.forecasting.api",
    "evaluate_traffic": "evaluation.forecasting.api",
    "inspect": "city.inspection",
    "load_model": "io.model_files",
    "pretrain": "api",
    "read_benchmark": "io.city_files",
    "read_city": "io.city_files",
    "read_network": "io.network_files",
    "read_series": "io.series_files",
    "recover": "recovery",
    "simulate_metro": "structure.metro",
    "sweep": "sweeps",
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
