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
    """The article's traffic: a share of each platform's passengers moves on at each step.

    Args:
        network: The metro; by default the article's, of 11 stations.
        seed: Of the starting counts and the noise.
        **settings: Fields of `SimulationConfig`, such as `episodes` and `state_additive`.

    Returns:
        The `network` and its `series` of (episodes × steps, nodes). `recover` takes it whole.

    Raises:
        InputError: If a setting is unknown or the series would be too large.

    Example:
        >>> import graphst_jax as gj
        >>> gj.simulate_metro(episodes=4, state_additive=5).series
        <Series: 28 nodes, 80 steps in 4 episodes>
    """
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
