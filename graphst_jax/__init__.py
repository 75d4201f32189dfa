"""Region embeddings from POIs, trips and polygons, and the network behind traffic series."""

# Loaded on first use, so that `graphst --help` needs no JAX and training needs no DuckDB.
lazy from graphst_jax.analysis.change import change
lazy from graphst_jax.analysis.changes import Changes
lazy from graphst_jax.analysis.cluster import Clusters, cluster
lazy from graphst_jax.analysis.predict import predict
lazy from graphst_jax.analysis.predictions import Predictions
lazy from graphst_jax.analysis.similar import similar
lazy from graphst_jax.analysis.transformer import RegionVectors
lazy from graphst_jax.city.augmenter import Augmentation
lazy from graphst_jax.city.config import Config
lazy from graphst_jax.city.data.city import City
lazy from graphst_jax.city.data.example import example, write_city
lazy from graphst_jax.city.data.synthetic import synthetic_city
lazy from graphst_jax.city.fitted import Model
lazy from graphst_jax.city.jobs import Pretrained
lazy from graphst_jax.city.pretrain import Training, embed, prepare, pretrain
lazy from graphst_jax.city.readers.benchmark import read_benchmark
lazy from graphst_jax.city.readers.city_files import read_city
lazy from graphst_jax.city.readers.folders import read_cities
lazy from graphst_jax.city.readers.points import count_points
lazy from graphst_jax.city.record import Record
lazy from graphst_jax.city.results.embedding_files import load_embeddings
lazy from graphst_jax.city.results.embeddings import Embeddings
lazy from graphst_jax.city.results.inspection import inspect
lazy from graphst_jax.city.results.model_files import load_model
lazy from graphst_jax.city.sweep import sweep
lazy from graphst_jax.errors import InputError, NonFiniteError
lazy from graphst_jax.evaluation.evaluate import evaluate
lazy from graphst_jax.evaluation.forecasting.tasks import evaluate_crime, evaluate_traffic
lazy from graphst_jax.evaluation.result import Evaluation
lazy from graphst_jax.graphs.budget import Budget
lazy from graphst_jax.graphs.graph_attack import attack, with_candidate_edges
lazy from graphst_jax.recovery.config import RecoveryConfig
lazy from graphst_jax.recovery.metro.article import ForecastRecord
lazy from graphst_jax.recovery.metro.network import Network
lazy from graphst_jax.recovery.metro.passengers import simulate_gates
lazy from graphst_jax.recovery.metro.simulation import simulate_metro
lazy from graphst_jax.recovery.readers.network_files import read_network
lazy from graphst_jax.recovery.readers.series_files import read_series
lazy from graphst_jax.recovery.recover import recover
lazy from graphst_jax.recovery.result import Recovered
lazy from graphst_jax.recovery.series import Series
lazy from graphst_jax.training.caching import cache_compilations
lazy from graphst_jax.training.objective import Term

__all__ = [
    "Augmentation",
    "Budget",
    "Changes",
    "City",
    "Clusters",
    "Config",
    "Embeddings",
    "Evaluation",
    "ForecastRecord",
    "InputError",
    "Model",
    "Network",
    "NonFiniteError",
    "Predictions",
    "Pretrained",
    "Record",
    "Recovered",
    "RecoveryConfig",
    "RegionVectors",
    "Series",
    "Term",
    "Training",
    "attack",
    "cache_compilations",
    "change",
    "cluster",
    "count_points",
    "embed",
    "evaluate",
    "evaluate_crime",
    "evaluate_traffic",
    "example",
    "inspect",
    "load_embeddings",
    "load_model",
    "predict",
    "prepare",
    "pretrain",
    "read_benchmark",
    "read_cities",
    "read_city",
    "read_network",
    "read_series",
    "recover",
    "similar",
    "simulate_gates",
    "simulate_metro",
    "sweep",
    "synthetic_city",
    "with_candidate_edges",
    "write_city",
]
