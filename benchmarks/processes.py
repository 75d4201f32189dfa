"""Times a piece of work in a process of its own, so that its peak memory is its own."""

import concurrent.futures
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

lazy import jax
lazy from absl import flags


class Timed(NamedTuple):
    result: Any
    seconds: float
    gigabytes: float


def apart(function: Callable[..., Any], *arguments: Any) -> Timed:
    context = multiprocessing.get_context("forkserver")  # a spawned child inherits our peak
    with concurrent.futures.ProcessPoolExecutor(1, context) as process:
        return process.submit(_timed, function, *arguments).result()


def define_cases(cases: Iterable[str], values: flags.FlagValues) -> None:
    """The flags of a benchmark that runs limits under a cap."""
    flags.DEFINE_list("cases", list(cases), "Which limits.", flag_values=values)
    flags.DEFINE_float("gigabytes", 16, "The cap on a case's memory.", flag_values=values)


def cap_this_process(gigabytes: float) -> None:
    """Limits its memory, and makes it compile everything anew."""
    resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 1e9),) * 2)
    jax.config.update("jax_enable_compilation_cache", False)


def peak_gigabytes() -> float:
    """Of this process, or its largest child."""
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak = max(resource.getrusage(who).ru_maxrss for who in whose)
    return peak / 1e9 * (1 if sys.platform == "darwin" else 1024)


def _timed(function: Callable[..., Any], *arguments: Any) -> Timed:
    started = time.perf_counter()
    result = function(*arguments)
    return Timed(result, time.perf_counter() - started, peak_gigabytes())
