"""The flags that join several processes into one run."""

import dataclasses
import logging
import socket

from absl import flags
lazy import jax

from graphst_jax.cli.command import define_settings, given_settings
from graphst_jax.errors import InputError
from graphst_jax.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Hosts(Settings):
    coordinator: str | None = setting(
        None, "HOST:PORT of process 0, or `auto` under Slurm, Open MPI or on a TPU pod."
    )
    processes: int | None = setting(None, "How many processes share the run.", low=1)
    process: int | None = setting(None, "This one's number, from 0.", low=0)


def define_hosts(values: flags.FlagValues) -> None:
    define_settings(_Hosts, values)


def join_hosts(values: flags.FlagValues) -> None:
    """Connects to the other processes, if there are any. Only the first then says anything."""
    if not (given := given_settings(_Hosts, values)):
        return

    hosts = _Hosts(**given)
    # That service swallows SIGTERM, and a run needs no warning: it resumes from its checkpoints.
    jax.config.update("jax_enable_preemption_service", False)
    if hosts.coordinator == "auto" and len(given) == 1:
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError("--coordinator=auto found no cluster; give HOST:PORT.") from error
    elif len(given) == 3 and ":" in given["coordinator"] and given["process"] < given["processes"]:
        jax.distributed.initialize(
            hosts.coordinator,
            hosts.processes,
            hosts.process,
            cluster_detection_method="deactivate",
            coordinator_bind_address=bind_address(given["coordinator"]),
        )
    else:
        raise InputError(
            "Give --coordinator=auto alone, or --coordinator=HOST:PORT with --processes and a "
            "--process below it."
        )
    if jax.process_index():
        logging.getLogger("graphst_jax").setLevel(logging.WARNING)


def bind_address(coordinator: str) -> str:
    """Where process 0 listens: on the address given, and not on every interface as JAX would.

    Debian points a host's own name at 127.0.1.1, where no other host can reach it. Only then is
    every interface used.
    """
    host, _, port = coordinator.rpartition(":")
    try:
        address = socket.gethostbyname(host)
    except OSError:
        return coordinator
    means_loopback = host in (address, "localhost")
    return f"[::]:{port}" if address.startswith("127.") and not means_loopback else coordinator
