"""`change`: which regions changed between two periods, and in what."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from graphst_jax.analysis.answer import Folder, check_folder
from graphst_jax.analysis.changes import Changes
from graphst_jax.analysis.comparisons import Comparison, compare_mixes, compare_totals
from graphst_jax.city.data.city import SOURCE_NAMES, City
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.facts import RegionFacts, slot_names
from graphst_jax.errors import InputError
from graphst_jax.names import rows_of
from graphst_jax.tables.files.paths import is_path
lazy from graphst_jax.city.fitted import Model
lazy from graphst_jax.city.results.model_files import load_model

_FALSE_DISCOVERIES = 0.05
_LEAST_SCORE = 0.05  # a tenth more or fewer trips than the trend
_LEAST_SHIFT = 0.5  # of an attribute's standard deviation
_SCORE_PER_SHIFT = 0.25
_MOST_PHRASES = 3


def change(model: Model | Folder, city: City, *, out: Folder | None = None) -> Changes:
    """Ranks the regions by how much they changed, beyond sampling noise and the city's trend.

    It compares the volume, the daily rhythm and the partners of the trips, the number and the mix
    of the POIs, and the attributes, as far as `city` has them. The periods may differ in length.

    Args:
        model: The model of the earlier period, what `pretrain` returned, or its run folder.
        city: The later period of the same regions, read with the same time slots.
        out: A new or empty folder for change.csv, change.parquet and report.html.

    Returns:
        The changes. `to_frame()` lists the regions from the most changed to the least.

    Raises:
        InputError: If `city` has other regions or time slots, or no trips between the model's
            regions, or nothing that the model has too.

    Example:
        >>> import graphst_jax as gj
        >>> planted = gj.synthetic_city(16)
        >>> run = gj.pretrain(planted.to_city(), steps=0)
        >>> later = planted.later(fading=3, delayed=12).to_city()
        >>> sorted(gj.change(run, later).to_frame().index[:2])
        ['R003', 'R012']
    """
    check_folder(out, "change")
    if not isinstance(city, City):
        raise InputError(f"change takes the later period as a City, not a {type(city).__name__}.")
    fitted = model_of_one_city(model)
    for source, has_data in city.has_data.items():
        if not has_data.any():
            raise InputError(f"The later period has no {SOURCE_NAMES[source]}. Check --{source}.")
    result = compare_periods(fitted.matched(None), city, fitted.embed(), fitted.embed(city))
    if out is not None:
        result.write(out)
    return result


def model_of_one_city(source: Model | Folder) -> Model:
    model: Any = load_model(str(source)) if is_path(source) else getattr(source, "model", source)
    if not isinstance(getattr(model, "city", None), City):
        raise InputError(
            "--model must be a GraphST model of one city, which holds the earlier period's "
            "counts. Pretrain on that period alone."
        )
    return model


def compare_periods(earlier: City, later: City, before: Embeddings, after: Embeddings) -> Changes:
    """`before` and `after` embed the regions of `earlier`, into which `later` is sorted by id."""
    periods = Periods(earlier, later, rows_of(later.ids, earlier.ids))
    counts = {"trips": periods.trips(after.called), "pois": periods.pois()}
    compared = {source: found for source, found in counts.items() if found}
    tests = [each for found in compared.values() for each in found.comparisons]
    shifts = list(periods.attributes())
    if not tests and not shifts:
        raise InputError("The two periods have no trips, POIs or attributes in common to compare.")

    p_value = _combined([each.p_value for each in tests], earlier.regions)
    is_tested = ~np.isnan(p_value)
    is_real = np.any([each.size > 0 for each in shifts] or [np.zeros_like(is_tested)], axis=0)
    if is_tested.any():
        is_real[is_tested] |= (
            stats.false_discovery_control(p_value[is_tested]) <= _FALSE_DISCOVERIES
        )
    comparisons = tests + shifts
    score = np.linalg.norm([each.size for each in comparisons], axis=0)
    changed = is_real & (score >= _LEAST_SCORE)
    p_value = np.nan_to_num(p_value, nan=1)
    return Changes(
        regions=after,
        rank=np.lexsort((p_value, -score, ~changed)).argsort() + 1,
        score=score,
        changed=changed,
        p_value=p_value,
        what=tuple(_in_words(comparisons, row) if yes else "" for row, yes in enumerate(changed)),
        totals={source: (found.before, found.after) for source, found in compared.items()},
        distance=(1 - np.sum(before.directions * after.directions, axis=1)).clip(0),
        notes=(*after.notes, *(found.note for found in compared.values())),
    )


class Counted(NamedTuple):
    """One source in both periods: each region's totals, its comparisons, and the city's trend."""

    before: np.ndarray
    after: np.ndarray
    comparisons: list[Comparison]
    note: str


class Periods(NamedTuple):
    """Two periods of a city. `rows` has the earlier row of each later region, or −1."""

    earlier: City
    later: City
    rows: np.ndarray

    def trips(self, called: Sequence[str]) -> Counted | None:
        if self.earlier.flows is None or self.later.flows is None:
            return None
        parts, part_of_slot = np.unique(
            slot_names(self.earlier.slots, self.earlier.period), return_inverse=True
        )
        (rhythm_before, partners_before), (rhythm_after, partners_after) = (
            self._trip_tables(flows, rows, part_of_slot, self._is_known("trips"))
            for flows, rows in (
                (self.earlier.flows, np.arange(self.earlier.regions)),
                (self.later.flows, self.rows),
            )
        )
        rhythms = [f"{part} {end}" for end in ("departures", "arrivals") for part in parts]
        rhythms = [phrase.removeprefix("all day ") for phrase in rhythms]
        partners = [f"trips {way} {name}" for way in ("to", "from") for name in called]
        return _counted(
            "trips",
            [(rhythm_before, rhythm_after, rhythms), (partners_before, partners_after, partners)],
        )

    def pois(self) -> Counted | None:
        before, after = self._features("pois")
        if not before or not after:
            return None
        names = list(before | after)
        known, nothing = self._is_known("pois")[:, None], np.zeros(self.earlier.regions)
        earlier, later = (
            sparse.csr_array(known * np.nan_to_num([own.get(n, nothing) for n in names]).T)
            for own in (before, after)
        )
        return _counted("POIs", [(earlier, later, [f"{name} POIs" for name in names])])

    def attributes(self) -> Iterator[Comparison]:
        """They are no samples, so a shift counts by its size against the city's usual one."""
        before, after = self._features("attributes")
        for name in (name for name in before if name in after):
            was, now = before[name], after[name]
            if np.isnan(now - was).all() or not np.nanstd(was):
                continue
            shift = np.abs(np.nan_to_num(now - was - np.nanmedian(now - was))) / np.nanstd(was)

            def describe(row: int, name: str = name) -> str:
                return f"{name} from {before[name][row]:.4g} to {after[name][row]:.4g}"

            size = np.where(shift >= _LEAST_SHIFT, _SCORE_PER_SHIFT * shift, 0)
            yield Comparison(size, np.full(len(size), np.nan), describe)

    def _features(self, group: str) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Both periods' columns in the earlier rows, and under the earlier spelling."""
        before, after = (RegionFacts.of(city).features.get(group, {}) for city in self[:2])
        names = list(before)
        spellings = [
            names[c] if c >= 0 else name
            for name, c in zip(after, rows_of(after, names), strict=True)
        ]
        return dict(before), dict(zip(spellings, map(self._moved, after.values()), strict=True))

    def _moved(self, values: np.ndarray) -> np.ndarray:
        moved = np.full(self.earlier.regions, np.nan)
        moved[self.rows[self.rows >= 0]] = values[self.rows >= 0]
        return moved

    def _is_known(self, source: str) -> np.ndarray:
        """The regions in which neither period declares a gap."""
        return ~self.earlier.unknown[source] & (self._moved(self.later.unknown[source]) != 1)

    def _trip_tables(
        self, flows: sparse.csr_array, rows: np.ndarray, part_of_slot: np.ndarray, known: np.ndarray
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Each region's trips by part of the day, and by partner: first out, then in."""
        trips, regions, parts = flows.tocoo(), len(known), part_of_slot.max() + 1
        (origin, start), (destination, end) = (
            np.divmod(nodes, len(part_of_slot)) for nodes in trips.coords
        )
        origin, destination = rows[origin], rows[destination]
        leaves = (np.minimum(origin, destination) >= 0) & known[origin] & known[destination]
        # A trip within a region is one observation, and would look like two.
        kept = np.concatenate([leaves, leaves & (origin != destination)])
        counts, region = np.tile(trips.data, 2)[kept], np.concatenate([origin, destination])[kept]
        part = np.concatenate([part_of_slot[start], parts + part_of_slot[end]])[kept]
        partner = np.concatenate([destination, regions + origin])[kept]
        return (
            sparse.csr_array((counts, (region, part)), (regions, 2 * parts), float),
            sparse.csr_array((counts, (region, partner)), (regions, 2 * regions), float),
        )


def _counted(
    noun: str, mixes: Sequence[tuple[sparse.csr_array, sparse.csr_array, Sequence[str]]]
) -> Counted:
    """`mixes` are ways to break the same counts down."""
    before, after = mixes[0][0].sum(axis=1), mixes[0][1].sum(axis=1)
    if not (before.any() and after.any()):
        raise InputError(f"One of the periods has no {noun} in the regions that both cover.")
    note = (
        f"Over the whole city, the later period has {after.sum() / before.sum():.0%} of the "
        f"earlier one's {noun}. Each region is judged against that trend."
    )
    if not all(np.allclose(table.data, table.data.round()) for table in mixes[0][:2]):
        note += f" The {noun} are not whole numbers, but their noise is judged as that of counts."
    comparisons = [compare_totals(before, after, noun), *(compare_mixes(*mix) for mix in mixes)]
    return Counted(before, after, comparisons, note)


def _combined(p_values: Sequence[np.ndarray], regions: int) -> np.ndarray:
    """Bonferroni's p-value over the tests that apply to a region; NaN if none does."""
    table = np.reshape(p_values, (-1, regions))
    tests = np.sum(~np.isnan(table), axis=0)
    smallest = np.nan_to_num(table, nan=1).min(axis=0, initial=1)
    return np.where(tests > 0, np.minimum(1, tests * smallest), np.nan)


def _in_words(comparisons: Sequence[Comparison], row: int) -> str:
    largest = sorted(comparisons, key=lambda each: -each.size[row])[:_MOST_PHRASES]
    notable = [each for each in largest if each.size[row] >= largest[0].size[row] / 2]
    return ", ".join(each.describe(row) for each in notable)
