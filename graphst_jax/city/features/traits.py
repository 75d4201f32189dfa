"""What the default model is told of a region: named tables of traits, a row per region.

Roots and totals serve outcomes that are counts; shares, densities and context serve rates. Trips
count only relative to their city's, so a week and a month of the same traffic give the same traits.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from graphst_jax.city.data.city import City
from graphst_jax.city.features import sources
from graphst_jax.city.features.gaps import with_medians
from graphst_jax.city.features.geography import Geography

type Table = np.ndarray | sparse.csr_array


class Trait(NamedTuple):
    """How a table enters a region's profile.

    Attributes:
        source: What it is made from: "trips", "pois", "attributes" or "place".
        one_city: Its variance in the profile of a model of one city.
        many_cities: The same in a model of many, which cannot use a table whose columns are places.
        components: The most principal components that it keeps.
        mixed_units: Whether its columns are scaled one by one.
    """

    source: str
    one_city: float
    many_cities: float
    components: int = 16
    mixed_units: bool = False

    def variance(self, local: bool) -> float:
        return self.one_city if local else self.many_cities


TRAITS = {
    "position": Trait("place", 4.5, 0, 96),
    "area": Trait("place", 0.25, 0.25, mixed_units=True),
    "centrality": Trait("place", 0, 1.5, mixed_units=True),
    "urbanity": Trait("place", 0, 1.0),
    "volume": Trait("trips", 0.5, 0.25, mixed_units=True),
    "size": Trait("trips", 0.125, 1.0, mixed_units=True),
    "size_bands": Trait("trips", 1.0, 0, 24),
    "density": Trait("trips", 0.3, 0, mixed_units=True),
    "distances": Trait("trips", 0.25, 0),
    "spread": Trait("trips", 0.05, 0.5, mixed_units=True),
    "access": Trait("trips", 0, 1.0, mixed_units=True),
    "rhythm": Trait("trips", 4.0, 1.0, 24),
    "rhythm_mix": Trait("trips", 7.0, 1.0),
    "outflows": Trait("trips", 4.0, 0, 40),
    "inflows": Trait("trips", 0.5, 0, 40),
    "outflow_mix": Trait("trips", 0.25, 0, 24),
    "inflow_mix": Trait("trips", 0.75, 0, 24),
    "surplus_out": Trait("trips", 2.0, 0, 6),
    "surplus_in": Trait("trips", 0.1, 0, 6),
    "surplus_nearby": Trait("trips", 0.25, 0, 8),
    "reach": Trait("trips", 0, 0.5, mixed_units=True),
    "favoured": Trait("trips", 0.2, 0.5, mixed_units=True),
    "favoured_nearby": Trait("trips", 0.2, 0.1, mixed_units=True),
    "destinations": Trait("trips", 0.5, 0.5, mixed_units=True),
    "origins": Trait("trips", 0.1, 0, mixed_units=True),
    "trips_nearby": Trait("trips", 0.125, 0, mixed_units=True),
    "trips_of_district": Trait("trips", 0, 0.5, mixed_units=True),
    "trips_if_urban": Trait("trips", 0, 0.5, mixed_units=True),
    "pois": Trait("pois", 0.35, 0.3, 32),
    "poi_mix": Trait("pois", 0.05, 0.05, 24),
    "poi_size": Trait("pois", 0.1, 0.1, mixed_units=True),
    "pois_nearby": Trait("pois", 0.05, 1.0),
    "attributes": Trait("attributes", 0.5, 0.5, 32),
    "attribute_mix": Trait("attributes", 0.05, 0.25),
    "attribute_size": Trait("attributes", 1.25, 0.5, mixed_units=True),
    "measures": Trait("attributes", 1.0, 1.0, 48, mixed_units=True),
    "unknown_attributes": Trait("attributes", 0.1, 0.1, 8),
}

_NEIGHBOURHOOD, _DISTRICT = 3, 12  # steps from neighbour to neighbour
_FEW_TRIPS = 0.01  # of the mean region's; a quieter region's shares lean to the city's
_FEW_COUNTS = 3
_DISTANCE_EDGES = (0, 1, 2, 4, 8, 16, 32)
_SIZE_MARKS = (-2.0, -1.0, 0.0, 1.0, 2.0)


def traits_of(
    city: City,
    geography: Geography | None,
    known: Mapping[str, np.ndarray],
    *,
    local: bool,
    counted: bool,
) -> dict[str, Table]:
    """The tables of `TRAITS` that can be made from `city`.

    Args:
        city: The counts.
        geography: The city's, if it has one and that is to be used.
        known: For each source to use, the regions in which it is no gap.
        local: Whether they are for a model of one city.
        counted: Whether the attributes are counts in one unit.
    """
    tables = _place_traits(geography, local) if geography else {}
    if "trips" in known:
        tables |= _trip_traits(city, geography, known["trips"], local)
    if "pois" in known and city.pois is not None:
        tables |= _poi_traits(city.pois, geography, known["pois"])
    if "attributes" in known and city.attributes is not None:
        tables |= _attribute_traits(city.attributes, counted)
    return {name: table for name, table in tables.items() if TRAITS[name].variance(local)}


def _place_traits(geography: Geography, local: bool) -> dict[str, Table]:
    areas = geography.log_areas
    nearby, district = geography.surroundings() @ areas, geography.smoothed(areas, _DISTRICT)
    area = np.column_stack([areas, nearby])
    if local:
        return {"area": area, "position": geography.position}
    from_middle = np.linalg.norm(geography.points - np.median(geography.points, axis=0), axis=1)
    from_middle /= from_middle.mean() or 1
    centrality = [geography.smoothed(areas, _NEIGHBOURHOOD), district, from_middle]
    centrality += [np.log(from_middle + 0.1), geography.access(np.ones_like(areas))]
    square_kilometres = np.column_stack([area, district]) + geography.log_unit_area
    return {
        "area": area,
        "centrality": np.column_stack(centrality),
        "urbanity": _soft_bands(0.8 * square_kilometres - 0.5),
    }


def _poi_traits(
    pois: np.ndarray, geography: Geography | None, known: np.ndarray
) -> dict[str, Table]:
    totals = pois.sum(axis=1)
    sizes = [totals, np.log1p(totals)]
    traits: dict[str, Table] = {"pois": np.sqrt(pois), "poi_mix": _mix(pois, _FEW_COUNTS)}
    if geography:
        sizes.append(np.log1p(totals) - geography.log_areas)
        traits["pois_nearby"] = np.log(geography.smoothed(pois, _NEIGHBOURHOOD, known) + 0.1)
    return traits | {"poi_size": np.column_stack(sizes)}


def _attribute_traits(attributes: np.ndarray, counted: bool) -> dict[str, Table]:
    """A single unknown value is taken for its column's median, and marked."""
    traits: dict[str, Table] = {"unknown_attributes": np.isnan(attributes).astype(float)}
    attributes = with_medians(attributes)
    if not counted:
        return traits | {"measures": np.sign(attributes) * np.sqrt(np.abs(attributes))}
    counts = attributes.clip(0)
    totals = counts.sum(axis=1)
    return traits | {
        "attributes": np.sqrt(counts),
        "attribute_mix": _mix(counts, _FEW_COUNTS),
        "attribute_size": np.column_stack([totals, np.log1p(totals)]),
    }


def _trip_traits(
    city: City, geography: Geography | None, known: np.ndarray, local: bool
) -> dict[str, Table]:
    flows = sources.origin_destination(city)
    unit = (flows.sum() or 1) / max(known.sum(), 1)
    sides = [flows / unit, flows.T.tocsr() / unit]
    totals = np.column_stack([side.sum(axis=1) for side in sides])
    logs = np.log(totals + 2 * _FEW_TRIPS)
    log_areas = geography.log_areas[:, None] if geography else np.zeros((city.regions, 1))
    size = np.hstack([logs, logs - log_areas, logs[:, :1] - logs[:, 1:]])
    spread = np.column_stack([*map(_entropy, sides), np.sqrt(_shares(sides[0]).diagonal())])
    traits: dict[str, Table] = {
        "volume": np.column_stack([totals, totals[:, 0] - totals[:, 1]]),
        "size": size,
        "size_bands": _soft_bands(np.hstack([size, log_areas])),
        "spread": spread,
    }
    if city.slots > 1:  # where trips go mostly says where a region lies; when, what it is for
        rhythm = sources.by_slot(city).reshape(city.regions, -1) / unit
        traits |= {"rhythm": np.sqrt(rhythm), "rhythm_mix": _mix(rhythm, _FEW_TRIPS)}
    if local:
        for name, side in zip(("outflow", "inflow"), sides, strict=True):
            traits |= {f"{name}s": side.sqrt(), f"{name}_mix": _shares(side).sqrt()}
    character = np.hstack([size, log_areas, spread])
    if geography:
        bands = np.hstack([_mix(_by_distance(side, geography), _FEW_TRIPS) for side in sides])
        character = np.hstack([character, bands])
        around = geography.surroundings(known)
        traits |= {"distances": bands, "trips_nearby": around @ character}
        traits["density"] = _density(totals, geography, known)
        if not local:
            traits |= _in_the_city(totals, geography, known, character)
            character = np.hstack([character, traits["access"]])
        traits |= _beyond_distance(sides, geography, around, character)
    for name, side in zip(("destinations", "origins"), sides, strict=True):
        usual = side.sum(axis=0) @ character / max(side.sum(), 1e-30)
        weights = side.sum(axis=1)[:, None] + _FEW_TRIPS
        traits[name] = (side @ character + _FEW_TRIPS * usual) / weights
    return traits


def _density(totals: np.ndarray, geography: Geography, known: np.ndarray) -> np.ndarray:
    """How closely the departures and the regions are packed, and how busy the surroundings are."""
    per_area = np.exp(-geography.log_areas)
    around = [geography.smoothed(totals, steps, known) for steps in (1, _NEIGHBOURHOOD)]
    packing = np.sqrt([totals[:, 0] * per_area, per_area]).T
    return np.hstack([packing, np.log(np.hstack(around) + 2 * _FEW_TRIPS)])


def _in_the_city(
    totals: np.ndarray, geography: Geography, known: np.ndarray, character: np.ndarray
) -> dict[str, Table]:
    """What stands in for position where one model serves many cities."""
    square_kilometres = geography.smoothed(geography.log_areas, 1) + geography.log_unit_area
    is_urban = special.expit(-square_kilometres)[:, None]
    return {
        "access": np.hstack([geography.access(side) for side in totals.T]),
        "trips_of_district": geography.smoothed(character, _DISTRICT, known),
        "trips_if_urban": is_urban * (character - character[known].mean(axis=0)),
    }


def _beyond_distance(
    sides: list[sparse.csr_array],
    geography: Geography,
    around: sparse.csr_array,
    character: np.ndarray,
) -> dict[str, Table]:
    """The zones that a region favours more than distance explains, and what those are like."""
    traits: dict[str, Table] = {}
    for name, side in zip(("surplus_in", "surplus_out"), sides[::-1], strict=True):
        observed = (side @ geography.membership).astype(np.float32).toarray()
        expected = geography.gravity.expected(observed)
        totals = observed.sum(axis=1, keepdims=True) + np.float32(_FEW_TRIPS)
        traits[name] = (np.sqrt(observed) - np.sqrt(expected)) / np.sqrt(totals)
    members = geography.membership
    zone_character = members.T @ character / members.sum(axis=0)[:, None]
    favoured = (observed - expected) / totals @ zone_character
    lengths = [
        np.log(np.sum(flows / totals * geography.zone_distances, axis=1) + 0.1)
        for flows in (observed, expected)
    ]
    peculiarity = np.linalg.norm(traits["surplus_out"], axis=1)
    return traits | {
        "reach": np.column_stack([lengths[0], lengths[0] - lengths[1], peculiarity]),
        "surplus_nearby": around.astype(np.float32) @ traits["surplus_out"],
        "favoured": favoured,
        "favoured_nearby": around @ favoured,
    }


def _by_distance(flows: sparse.csr_array, geography: Geography) -> np.ndarray:
    """(regions, bands) trips by their length."""
    trips, points = flows.tocoo(), geography.points
    lengths = np.linalg.norm(points[trips.row] - points[trips.col], axis=1)
    # On a grid many lengths equal an edge, and rounding must not choose their band.
    bands = np.searchsorted(np.multiply(_DISTANCE_EDGES, 1.001), lengths)
    shape = (len(points), len(_DISTANCE_EDGES) + 1)
    return sparse.coo_array((trips.data, (trips.row, bands)), shape).toarray()


def _soft_bands(logs: np.ndarray) -> np.ndarray:
    """Each column's nearness to a few values, which lets a linear probe bend."""
    return np.exp(-((logs[:, :, None] - _SIZE_MARKS) ** 2)).reshape(len(logs), -1)


def _mix(counts: np.ndarray, prior: float) -> np.ndarray:
    """The roots of each row's shares, after `prior` more counts in the city's proportions."""
    usual = counts.sum(axis=0) / max(counts.sum(), 1e-30)
    return np.sqrt((counts + prior * usual) / (counts.sum(axis=1, keepdims=True) + prior))


def _shares(flows: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / (flows.sum(axis=1) + _FEW_TRIPS)) @ flows)


def _entropy(flows: sparse.csr_array) -> np.ndarray:
    shares = _shares(flows)
    shares.data = special.entr(shares.data)
    return shares.sum(axis=1)
