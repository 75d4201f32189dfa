"""The flags that join several processes into one run."""

import dataclasses
import logging

from absl import flags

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
    import jax

    hosts = _Hosts(**given)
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
            coordinator_bind_address=hosts.coordinator,  # JAX's default is every interface
        )
    else:
        raise InputError(
            "Give --coordinator=auto alone, or --coordinator=HOST:PORT with --processes and a "
            "--process below it."
        )
    if jax.process_index():
        logging.getLogger("graphst_jax").setLevel(logging.WARNING)
