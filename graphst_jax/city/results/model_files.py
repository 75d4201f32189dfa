"""A trained model as one archive of named arrays, with no pickle."""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
import shapely
from flax import traverse_util
from scipy import sparse

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.data.vocabulary import Vocabulary
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.fitted import Embedder, Model
from graphst_jax.city.multiview.embedder import MultiViewEmbedder
from graphst_jax.city.regional.embedder import RegionalEmbedder
from graphst_jax.errors import InputError
from graphst_jax.runs import atomic
from graphst_jax.runs.checkpoints import by_name
from graphst_jax.runs.fingerprint import fingerprint
from graphst_jax.runs.folder import FORMAT_VERSION
from graphst_jax.training.objective import as_part

MODEL_FILE = "model.npz"
_TABLES = ("pois", "attributes", "coordinates")
_NAMES = ("ids", "categories", "attribute_names", "names")
_SPARSE = ("data", "indices", "indptr")
_OUTLINES = ("polygons", "boundaries")


def save_model(folder: Path, model: Model) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "settings": dataclasses.asdict(model.config),
        "encoder": model.encoder_record,
        "vocabulary": model.vocabulary and model.vocabulary._asdict(),
    }
    tree = {"params": model.params, "embedder": model.embedder}
    if city := model.city:
        header |= {name: getattr(city, name) for name in (*_NAMES, "period", "integer_ids")}
        tree["city"] = _city_arrays(city)
    with atomic.replacing(folder / MODEL_FILE) as file:
        np.savez(
            file, header=json.dumps(header), allow_pickle=False, **by_name(jax.device_get(tree))
        )


def load_model(folder: str | os.PathLike[str], *, encoder: GraphEncoder | None = None) -> Model:
    """The model that `pretrain` saved. Loading runs and imports no code that the file names.

    Args:
        folder: The run's `out`, or its model.npz.
        encoder: The encoder that the run was given, if any. The model cannot embed without it.

    Returns:
        The model.

    Raises:
        InputError: If there is no model, if it is damaged or newer than this version, or if it was
            trained with another encoder.

    Example:
        >>> import graphst_jax as gj
        >>> _ = gj.pretrain(gj.synthetic_city(16).to_city(slots=2), steps=0, out="run")
        >>> gj.load_model("run")
        <Model of 16 regions in 96 dimensions>
    """
    path = Path(folder).expanduser()
    path = path if path.is_file() else path / MODEL_FILE
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Name the --out of a finished run of --method=graphst."
        )
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            tree = traverse_util.unflatten_dict(dict(archive), sep="/")
        header = json.loads(str(tree["header"]))
        model = _model(header, tree) if header["format_version"] <= FORMAT_VERSION else None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a model, or is damaged. Run pretrain again.") from error
    if model is None:
        raise InputError(f"A newer graphst-jax wrote {path}. Upgrade to open it.")
    if encoder is None:
        return model
    encoder, record = as_part(encoder, "--encoder"), model.encoder_record
    if not record or record["fingerprint"] != fingerprint(encoder):
        used = f"the encoder {record['function']}, as its code was then" if record else "none"
        raise InputError(f"--encoder is not the one that {path} was trained with: that was {used}.")
    return dataclasses.replace(model, encoder=encoder)


def _model(header: dict[str, Any], tree: dict[str, Any]) -> Model:
    settings = header["settings"]
    if header["format_version"] == 1:
        tree["embedder"] = tree
        if settings["terms"] == "default":
            settings["terms"] = "multiview"
        if "skipgram" in tree["basis"]["sources"]:  # POI vectors were never filled in
            settings["empty"] = "keep"
    config, city = Config(**settings), _city(header, tree["city"]) if "city" in tree else None
    embedder: Embedder
    if config.is_multiview and city:
        embedder = MultiViewEmbedder.from_arrays(tree["embedder"], city)
    else:
        embedder = RegionalEmbedder.from_arrays(tree["embedder"])
    vocabulary = None if city else Vocabulary(**header["vocabulary"])
    return Model(config, city, vocabulary, embedder, tree["params"], None, header.get("encoder"))


def _city_arrays(city: City) -> dict[str, Any]:
    arrays: dict[str, Any] = {name: getattr(city, name) for name in _TABLES}
    for name in _OUTLINES:
        if (shapes := getattr(city, name)) is not None:
            arrays[name] = np.frombuffer(shapely.geometrycollections(shapes).wkb, np.uint8)
    if city.flows is not None:
        arrays["flows"] = {name: getattr(city.flows, name) for name in _SPARSE}
    return arrays | {"gaps": dict(city.gaps)}


def _city(header: dict[str, Any], arrays: dict[str, Any]) -> City:
    if flows := arrays.get("flows"):
        stored = tuple(flows[name] for name in _SPARSE)
        arrays["flows"] = sparse.csr_array(stored, shape=(len(flows["indptr"]) - 1,) * 2)
    for name in arrays.keys() & _OUTLINES:
        arrays[name] = shapely.get_parts(shapely.from_wkb(arrays[name].tobytes()))
    names: dict[str, Any] = {name: tuple(header[name]) for name in _NAMES}
    integer_ids = header.get("integer_ids", False)
    return City(period=header["period"], integer_ids=integer_ids, **names, **arrays)
