"""Region embeddings from POIs, trips and polygons, and the network behind traffic series."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphst_jax.analysis.change import change as change
    from graphst_jax.analysis.changes import Changes as Changes
    from graphst_jax.analysis.cluster import Clusters as Clusters
    from graphst_jax.analysis.cluster import cluster as cluster
    from graphst_jax.analysis.predict import predict as predict
    from graphst_jax.analysis.predictions import Predictions as Predictions
    from graphst_jax.analysis.similar import similar as similar
    from graphst_jax.analysis.transformer import RegionVectors as RegionVectors
    from graphst_jax.city.augmenter import Augmentation as Augmentation
    from graphst_jax.city.config import Config as Config
    from graphst_jax.city.data.city import City as City
    from graphst_jax.city.data.example import example as example
    from graphst_jax.city.data.example import write_city as write_city
    from graphst_jax.city.data.synthetic import synthetic_city as synthetic_city
    from graphst_jax.city.fitted import Model as Model
    from graphst_jax.city.jobs import Pretrained as Pretrained
    from graphst_jax.city.pretrain import Training as Training
    from graphst_jax.city.pretrain import embed as embed
    from graphst_jax.city.pretrain import prepare as prepare
    from graphst_jax.city.pretrain import pretrain as pretrain
    from graphst_jax.city.readers.benchmark import read_benchmark as read_benchmark
    from graphst_jax.city.readers.city_files import read_city as read_city
    from graphst_jax.city.readers.folders import read_cities as read_cities
    from graphst_jax.city.readers.points import count_points as count_points
    from graphst_jax.city.record import Record as Record
    from graphst_jax.city.results.embedding_files import load_embeddings as load_embeddings
    from graphst_jax.city.results.embeddings import Embeddings as Embeddings
    from graphst_jax.city.results.inspection import inspect as inspect
    from graphst_jax.city.results.model_files import load_model as load_model
    from graphst_jax.city.sweep import sweep as sweep
    from graphst_jax.errors import InputError as InputError
    from graphst_jax.errors import NonFiniteError as NonFiniteError
    from graphst_jax.evaluation.evaluate import evaluate as evaluate
    from graphst_jax.evaluation.forecasting.tasks import evaluate_crime as evaluate_crime
    from graphst_jax.evaluation.forecasting.tasks import evaluate_traffic as evaluate_traffic
    from graphst_jax.evaluation.result import Evaluation as Evaluation
    from graphst_jax.graphs.budget import Budget as Budget
    from graphst_jax.graphs.graph_attack import attack as attack
    from graphst_jax.graphs.graph_attack import with_candidate_edges as with_candidate_edges
    from graphst_jax.recovery.config import RecoveryConfig as RecoveryConfig
    from graphst_jax.recovery.metro.article import ForecastRecord as ForecastRecord
    from graphst_jax.recovery.metro.network import Network as Network
    from graphst_jax.recovery.metro.passengers import simulate_gates as simulate_gates
    from graphst_jax.recovery.metro.simulation import simulate_metro as simulate_metro
    from graphst_jax.recovery.readers.network_files import read_network as read_network
    from graphst_jax.recovery.readers.series_files import read_series as read_series
    from graphst_jax.recovery.recover import recover as recover
    from graphst_jax.recovery.result import Recovered as Recovered
    from graphst_jax.recovery.series import Series as Series
    from graphst_jax.training.caching import cache_compilations as cache_compilations
    from graphst_jax.training.objective import Term as Term

# Loaded on first use, so that `graphst --help` needs no JAX and training needs no DuckDB.
_HOMES = {
    "Augmentation": "city.augmenter",
    "Budget": "graphs.budget",
    "Changes": "analysis.changes",
    "City": "city.data.city",
    "Clusters": "analysis.cluster",
    "Config": "city.config",
    "Embeddings": "city.results.embeddings",
    "Evaluation": "evaluation.result",
    "ForecastRecord": "recovery.metro.article",
    "InputError": "errors",
    "Model": "city.fitted",
    "Network": "recovery.metro.network",
    "NonFiniteError": "errors",
    "Predictions": "analysis.predictions",
    "Pretrained": "city.jobs",
    "Record": "city.record",
    "Recovered": "recovery.result",
    "RecoveryConfig": "recovery.config",
    "RegionVectors": "analysis.transformer",
    "Series": "recovery.series",
    "Term": "training.objective",
    "Training": "city.pretrain",
    "attack": "graphs.graph_attack",
    "cache_compilations": "training.caching",
    "change": "analysis.change",
    "cluster": "analysis.cluster",
    "count_points": "city.readers.points",
    "embed": "city.pretrain",
    "evaluate": "evaluation.evaluate",
    "evaluate_crime": "evaluation.forecasting.tasks",
    "evaluate_traffic": "evaluation.forecasting.tasks",
    "example": "city.data.example",
    "inspect": "city.results.inspection",
    "load_embeddings": "city.results.embedding_files",
    "load_model": "city.results.model_files",
    "predict": "analysis.predict",
    "prepare": "city.pretrain",
    "pretrain": "city.pretrain",
    "read_benchmark": "city.readers.benchmark",
    "read_cities": "city.readers.folders",
    "read_city": "city.readers.city_files",
    "read_network": "recovery.readers.network_files",
    "read_series": "recovery.readers.series_files",
    "recover": "recovery.recover",
    "similar": "analysis.similar",
    "simulate_gates": "recovery.metro.passengers",
    "simulate_metro": "recovery.metro.simulation",
    "sweep": "city.sweep",
    "synthetic_city": "city.data.synthetic",
    "with_candidate_edges": "graphs.graph_attack",
    "write_city": "city.data.example",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
