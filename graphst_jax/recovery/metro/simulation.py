"""A simulated metro: its network, and the traffic that a learner gets to see."""

from typing import Any, NamedTuple

import jax

from graphst_jax.recovery.config import SimulationConfig
from graphst_jax.recovery.metro.network import Network, article_network
from graphst_jax.recovery.metro.simulator import Noise, simulate
from graphst_jax.recovery.series import Series, check_size
from graphst_jax.training.devices import in_float32


class Metro(NamedTuple):
    network: Network
    series: Series
    config: SimulationConfig
    seed: int


@in_float32
def simulate_metro(network: Network | None = None, *, seed: int = 0, **settings: Any) -> Metro:
    """Traffic on `network`, or on the article's. `settings` are fields of `SimulationConfig`."""
    network = network or article_network()
    config = SimulationConfig().replace(**settings)
    check_size(config.episodes * config.episode_steps, len(network.ids))
    readings = simulate(
        jax.random.key(seed),
        network.transition(),
        Noise(*(getattr(config, name) for name in Noise._fields)),
        episodes=config.episodes,
        steps=config.episode_steps,
    )
    return Metro(network, Series.from_array(readings, network.ids), config, seed)
