"""A trained model, which embeds its own city and new data."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import jax
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.alignment import aligned
from graphst_jax.city.data.city import City
from graphst_jax.city.data.vocabulary import Vocabulary
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.features.gaps import filled_in, likely_gaps
from graphst_jax.city.results.embeddings import Embeddings, join_embeddings
from graphst_jax.errors import InputError, NonFiniteError
from graphst_jax.runs.checkpoints import by_name
from graphst_jax.runs.fingerprint import describe, fingerprint
from graphst_jax.runs.folder import FORMAT_VERSION
from graphst_jax.training.devices import in_float32
from graphst_jax.training.objective import Params


class Embedder(Protocol):
    """All that is fitted to the data besides the weights. It is a tree of arrays."""

    def arrays(self, city: City, config: Config) -> Any:
        """A whole city as the final pass takes it."""

    def apply(
        self, config: Config, encoder: GraphEncoder | None, params: Params, arrays: Any
    ) -> jax.Array:
        """(regions, width) embeddings, differentiable in `arrays`."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `pretrain` learned. It is a result's `model`, and what `load_model` returns.

    Attributes:
        config: The settings of its run.
        city: The city that it was trained on; None if there were several.
        vocabulary: If there were several, their POI categories, attributes and time slots.
        embedder: All that was fitted besides the weights.
        params: The weights that embedding needs.
        encoder: The user's encoder, if there is one and it was given.
        encoder_record: That encoder's name and fingerprint.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city(16).to_city(slots=2)
        >>> model = gj.pretrain(city, steps=0).model
        >>> model.embed(city).embeddings.shape
        (16, 96)
    """

    config: Config
    city: City | None
    vocabulary: Vocabulary | None
    embedder: Embedder
    params: Params
    encoder: GraphEncoder | None = None
    encoder_record: Mapping[str, str] | None = None

    @classmethod
    def of(
        cls,
        config: Config,
        known: City | Vocabulary,
        embedder: Embedder,
        params: Params,
        encoder: GraphEncoder | None,
    ) -> Self:
        record = None if encoder is None else describe(encoder, FORMAT_VERSION)
        if isinstance(known, City):
            return cls(config, known, None, embedder, params, encoder, record)
        return cls(config, None, known, embedder, params, encoder, record)

    def __repr__(self) -> str:
        trained_on = f"{self.city.regions:,} regions" if self.city else "many cities"
        return f"<Model of {trained_on} in {self.config.width} dimensions>"

    @in_float32
    def embed(
        self, city: City | Mapping[str, City] | None = None, *, empty: str | None = None
    ) -> Embeddings:
        """New data on the model's axes, with no training.

        A model of one city takes new data for its regions. Regions, POI categories and attributes
        are matched by name, and a source that `city` lacks altogether is the model's own. A model
        of many cities takes any city, or several by name, with any of the sources that it knows.

        Args:
            city: The new data; by default, the model's own city.
            empty: As in `Config`; by default as in training.

        Returns:
            (regions, width) embeddings, with notes on what was matched.

        Raises:
            InputError: If the data does not fit the model, or its encoder was not given.
        """
        if empty not in (None, self.config.empty):
            changed = dataclasses.replace(self, config=self.config.replace(empty=empty))
            return changed.embed(city)
        if isinstance(city, Mapping):
            if self.city:
                raise InputError("This model knows one city. Give it new data for that one alone.")
            return self.joined(city, [self._vectors(self.matched(c)) for c in city.values()])
        matched = self.matched(city)
        return self.described(matched, self._vectors(matched))

    def matched(self, city: City | None) -> City:
        """`city` in the model's columns, and for a model of one city in its rows."""
        if self.city:
            return self.city if city is None else aligned(city, self.city)
        if city is None or self.vocabulary is None:
            raise InputError("A model of many cities keeps none of them. Give it a city to embed.")
        return self.vocabulary.matched(city)

    def apply(self, arrays: Any) -> jax.Array:
        """(regions, width) embeddings of what `embedder.arrays` returns, differentiable in it."""
        if self.encoder_record and self.encoder is None:
            raise InputError(
                f"This model was trained with the encoder {self.encoder_record['function']}. "
                "Its code is not in the model's file, so give the same one as --encoder."
            )
        return self.embedder.apply(self.config, self.encoder, self.params, arrays)

    def described(self, city: City, vectors: np.ndarray) -> Embeddings:
        """The `vectors` of a matched city, with what was filled in."""
        filled = {
            source: tuple(city.ids[region] for region in np.flatnonzero(mask))
            for source, mask in filled_in(city, self.config).items()
        }
        notes = (*city.notes, *likely_gaps(city, self.config))
        return Embeddings.of(city, vectors.astype(np.float32), filled, notes, self.id)

    def joined(self, cities: Mapping[str, City], vectors: Sequence[np.ndarray]) -> Embeddings:
        pairs = zip(cities.items(), vectors, strict=True)
        return join_embeddings({n: self.described(self.matched(c), v) for (n, c), v in pairs})

    @functools.cached_property
    def id(self) -> str:
        """Names the model's axes. It is the same after saving and loading."""
        arrays = by_name(jax.device_get((self.params, self.embedder)))
        return fingerprint([np.asarray(arrays[name]) for name in sorted(arrays)])

    def _vectors(self, city: City) -> np.ndarray:
        return finite(self.apply(self.embedder.arrays(city, self.config)))


def finite(embeddings: Any) -> np.ndarray:
    array = np.asarray(embeddings, float)
    if not np.isfinite(array).all():
        raise NonFiniteError("The final embeddings are not finite. Lower --learning_rate.")
    return array
