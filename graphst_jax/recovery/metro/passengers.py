"""A harder metro than the article's: passengers with destinations, trains, and only gate counts."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, sparse
from scipy.sparse import csgraph

from graphst_jax.errors import InputError
from graphst_jax.recovery.config import PassengerConfig
from graphst_jax.recovery.durations import DAY
from graphst_jax.recovery.metro.network import Network, Node, article_network
from graphst_jax.recovery.series import Series, check_size

MAX_JOURNEYS = 50_000_000
_MINUTES = 24 * 60
_FIRST_DAY = np.datetime64("2024-01-01", "s").astype(float)  # a Monday
_OPEN = np.arange(5, 23)  # the hours at which journeys begin
_CHANGE = 4.0  # minutes that a passenger allows for changing lines
_TRIP_LENGTH = 20.0  # minutes, over which the pull of a destination falls by a factor of e
_LATE = 1.0  # minutes by which a train is typically off its timetable
_WEATHER, _LOCAL_EVENTS = 0.08, 0.12  # the spread that they give the logarithm of demand


class Gates(NamedTuple):
    """What a metro's gates record, with a node for each station.

    Attributes:
        tracks: (stations, stations), true between neighbours on a line.
    """

    entries: Series
    exits: Series
    tracks: np.ndarray


def simulate_gates(network: Network | None = None, *, seed: int = 0, **settings: Any) -> Gates:
    """Simulates each passenger's journey, and counts them as they enter and leave.

    People go from homes to jobs in the morning and back in the evening, less so at weekends.
    Demand varies with the weather, and with local events that neighbouring stations share. Each
    passenger takes the quickest route, and waits for trains that run to a timetable, a little late
    or early.

    Args:
        network: The metro; by default the article's, of 11 stations.
        seed: Of the city, the timetable and the passengers.
        **settings: Fields of `PassengerConfig`, such as `days` and `step_minutes`.

    Returns:
        The `entries` and `exits`, each (steps, stations), and the true `tracks`.

    Raises:
        InputError: If a setting is unknown, or there would be too many journeys.

    Example:
        >>> import graphst_jax as gj
        >>> gates = gj.simulate_gates(days=7, daily_entries=500)
        >>> gates.exits
        <Series 'exits': 11 nodes, 672 steps of 15 minutes>
        >>> gj.recover([gates.entries, gates.exits], truth=gates.tracks).scores.shape
        (11, 11)
    """
    network, config = network or article_network(), PassengerConfig().replace(**settings)
    rng, stations = np.random.default_rng(seed), len(network.stations)
    if _MINUTES % config.step_minutes:
        raise InputError(f"--step_minutes must divide a day, which {config.step_minutes} does not.")
    if config.days * stations * config.daily_entries > MAX_JOURNEYS:
        raise InputError(
            f"That is over {MAX_JOURNEYS:,} journeys; lower --days or --daily_entries."
        )
    steps = config.days * _MINUTES // config.step_minutes
    check_size(steps, stations)
    tracks = network.by_station(network.transition()) > 0
    timetable = Timetable.draw(network, config.headway_minutes, rng)
    demand = Demand.draw(timetable.journey_minutes, tracks, config, rng)
    counts = np.zeros((2, steps, stations), np.float32)
    for day in range(config.days):
        origin, destination, entered = demand.journeys(day, rng)
        left = timetable.arrivals(origin, destination, entered, rng)
        for gate, station, minute in zip(
            counts, (origin, destination), (entered, left), strict=True
        ):
            step = ((day * _MINUTES + minute) // config.step_minutes).astype(int)
            np.add.at(gate, (step[step < steps], station[step < steps]), 1)
    entries, exits = (
        _as_series(gate, network, config.step_minutes, name)
        for gate, name in zip(counts, ("entries", "exits"), strict=True)
    )
    return Gates(entries, exits, tracks)


class Timetable(NamedTuple):
    """The places are the stations' halls, followed by their platforms.

    Attributes:
        minutes: (places, places) for each single move: a ride, or the walk to a platform.
        towards: (stations, places), the next place on the quickest way to a station.
        journey_minutes: (stations, stations), infinite where there is no way.
        service: (places,), a number for a platform's line and direction.
        offset: (places,), the minute at which the service's train number 0 is due.
    """

    minutes: sparse.csr_array
    towards: np.ndarray
    journey_minutes: np.ndarray
    service: np.ndarray
    offset: np.ndarray
    headway: float

    @classmethod
    def draw(cls, network: Network, headway: float, rng: np.random.Generator) -> Timetable:
        halls = [Node(station) for station in network.stations]
        platforms = [node for node in network.nodes if node.line]
        index = {place: number for number, place in enumerate(halls + platforms)}
        minutes = sparse.dok_array((len(index), len(index)))
        service, offset = np.zeros(len(index), int), np.zeros(len(index))
        for number, (line, links) in enumerate(network.lines.items()):
            along = {links[0][0]: rng.uniform(0, headway)}
            for here, there in links:
                ride = rng.uniform(1.5, 3.5)
                along.setdefault(there, along.setdefault(here, 0.0) + ride)
                minutes[index[Node(here, line, "+")], index[Node(there, line, "+")]] = ride
                minutes[index[Node(there, line, "-")], index[Node(here, line, "-")]] = ride
            for station, minute in along.items():
                hall, ways = index[Node(station)], [index[Node(station, line, d)] for d in "+-"]
                service[ways], offset[ways] = (2 * number, 2 * number + 1), (minute, -minute)
                minutes[hall, ways], minutes[ways, hall] = _CHANGE, 1.0
        moves = sparse.csr_array(minutes)
        total, towards = csgraph.dijkstra(
            moves.T, indices=range(len(halls)), return_predecessors=True
        )
        return cls(moves, towards, total[:, : len(halls)].T, service, offset, headway)

    def arrivals(
        self,
        origin: np.ndarray,
        destination: np.ndarray,
        start: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The minute at which each passenger of one day leaves."""
        trains = int(2 * _MINUTES / self.headway)
        late = _LATE * rng.normal(size=(self.service.max() + 1, trains))
        place, clock = origin.copy(), start.copy()
        while len(moving := np.flatnonzero(place != destination)):
            here, now = place[moving], clock[moving]
            there = self.towards[destination[moving], here]
            train = np.ceil((now + 1 - self.offset[there]) / self.headway).astype(int)
            leaves = self.offset[there] + train * self.headway
            leaves += late[self.service[there], train % trains]
            is_boarding = here < len(self.towards)
            clock[moving] = np.where(
                is_boarding, np.maximum(leaves, now), now + self.minutes[here, there]
            )
            place[moving] = there
        return clock


class Demand(NamedTuple):
    """Expected journeys.

    Attributes:
        commutes: (homes, jobs) in a day, by a gravity model.
        level: (days, hours, stations), the factor that weather and local events bring.
    """

    commutes: np.ndarray
    level: np.ndarray

    @classmethod
    def draw(
        cls,
        minutes: np.ndarray,
        tracks: np.ndarray,
        config: PassengerConfig,
        rng: np.random.Generator,
    ) -> Demand:
        homes, jobs = rng.lognormal(0, 0.6, (2, len(tracks)))
        commutes = np.outer(homes, jobs) * np.exp(-minutes / _TRIP_LENGTH) * (minutes > 0)
        commutes *= config.daily_entries * len(tracks) / commutes.sum() / 2

        def swings(count: int, persistence: float) -> np.ndarray:
            shocks = rng.normal(size=(config.days * len(_OPEN), count))
            return signal.lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks, axis=0)

        # An event lies between two stations, and sends passengers to both.
        ends = np.eye(len(tracks))[np.argwhere(np.triu(tracks))].sum(axis=1)
        events = swings(len(ends), 0.6) @ (ends / np.sqrt(ends.sum(axis=0)))
        level = np.exp(_WEATHER * swings(1, 0.95) + _LOCAL_EVENTS * events)
        return cls(commutes, level.reshape(config.days, len(_OPEN), -1))

    def journeys(self, day: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Each journey's origin, destination and first minute."""
        peaks, widths, share = ((11, 16), 3.0, 0.6) if day % 7 >= 5 else ((8, 17.5), 1.2, 1.0)
        shapes = 0.1 + np.exp(-(((_OPEN[:, None] - peaks) / widths) ** 2) / 2)
        out, back = (share * shapes / shapes.sum(axis=0)).T[..., None, None]
        rates = (out * self.commutes + back * self.commutes.T) * self.level[day][..., None]
        cells = np.repeat(np.arange(rates.size), rng.poisson(rates).ravel())
        hour, origin, destination = np.unravel_index(cells, rates.shape)
        return origin, destination, 60 * (_OPEN[hour] + rng.random(len(cells)))


def _as_series(counts: np.ndarray, network: Network, step_minutes: int, name: str) -> Series:
    seconds = 60.0 * step_minutes * np.arange(len(counts))
    return dataclasses.replace(
        Series.from_array(counts, network.stations),
        phase=(seconds % DAY // (60 * step_minutes)).astype(int),
        times=_FIRST_DAY + seconds,
        step_seconds=60.0 * step_minutes,
        name=name,
    )
