"""Runs one peer of the recovery on some series, in a process that needs no graphst-jax.

python benchmarks/recovery_peers.py NAME SERIES.npy RESULT.npz SECONDS

The series are (sets, steps, nodes), without gaps. The result has (sets, sources, targets) `scores`
and the processor `seconds` that the peer took, and SECONDS as `cap`. Past that it has no scores,
nor if the peer met a `singular` matrix. benchmarks/recovery_sets.py calls this.
"""

import signal
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np

LAGS = 5

Peer = Callable[[np.ndarray], np.ndarray]


class OutOfTime(BaseException):
    """Not an `Exception`, which a peer might catch."""


def var(values: np.ndarray) -> np.ndarray:
    """Least squares in the series' own units, scored by a pair's largest signed coefficient.

    That is the best method of the CausalRivers benchmark on its flood set (Stein et al., 2025).
    """
    past = [values[LAGS - lag : -lag] for lag in range(1, LAGS + 1)]
    weights = np.linalg.lstsq(np.column_stack([*past, np.ones(len(past[0]))]), values[LAGS:])[0]
    return weights[:-1].reshape(LAGS, values.shape[1], -1).max(axis=0)


def load_pcmci_plus() -> Peer:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    def run(values: np.ndarray) -> np.ndarray:
        """Pairs rank by their test statistic, and the links that it keeps come first."""
        found = PCMCI(DataFrame(values), ParCorr()).run_pcmciplus(tau_max=LAGS, pc_alpha=0.01)
        is_kept = np.isin(found["graph"], ["-->", "o-o", "x-x"])
        return (np.abs(found["val_matrix"]) + is_kept).max(axis=2)

    return run


def load_varlingam() -> Peer:
    from lingam import VARLiNGAM

    def run(values: np.ndarray) -> np.ndarray:
        standardised = (values - values.mean(axis=0)) / values.std(axis=0).clip(1e-12)
        return np.abs(VARLiNGAM(lags=LAGS).fit(standardised).adjacency_matrices_).max(axis=0).T

    return run


PEERS: dict[str, Callable[[], Peer]] = {
    "VAR": lambda: var,
    "PCMCI+": load_pcmci_plus,
    "VARLiNGAM": load_varlingam,
}


def _stop(*_: object) -> None:
    raise OutOfTime


def main(name: str, series: str, result: str, cap: str) -> None:
    warnings.simplefilter("ignore")
    peer, sets = PEERS[name](), np.load(series)
    signal.signal(signal.SIGPROF, _stop)
    signal.setitimer(signal.ITIMER_PROF, float(cap))
    started = time.process_time()
    try:
        found = {"scores": np.array([peer(values) for values in sets])}
    except OutOfTime:
        found = {}
    except np.linalg.LinAlgError:
        found = {"singular": np.array(True)}
    signal.setitimer(signal.ITIMER_PROF, 0)
    np.savez(result, **found, seconds=time.process_time() - started, cap=float(cap))


if __name__ == "__main__":
    main(*sys.argv[1:])
