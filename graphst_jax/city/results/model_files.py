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
from graphst_jax.city.features.basis import Basis
from graphst_jax.city.features.gaps import AttributeGaps
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.sources import Source
from graphst_jax.city.fitted import Model
from graphst_jax.city.readout import Readout
from graphst_jax.errors import InputError
from graphst_jax.runs import atomic
from graphst_jax.runs.checkpoints import by_name
from graphst_jax.runs.folder import FORMAT_VERSION

MODEL_FILE = "model.npz"
_TABLES = ("pois", "attributes", "coordinates")
_NAMES = ("ids", "categories", "attribute_names", "names")
_OUTLINES = ("polygons", "boundaries")


def save_model(folder: Path, model: Model) -> None:
    city = model.city
    header = {
        "format_version": FORMAT_VERSION,
        "settings": dataclasses.asdict(model.config),
        "period": city.period,
    } | {name: getattr(city, name) for name in _NAMES}
    arrays: dict[str, Any] = {name: getattr(city, name) for name in _TABLES}
    for name in _OUTLINES:
        if (shapes := getattr(city, name)) is not None:
            arrays[name] = np.frombuffer(shapely.geometrycollections(shapes).wkb, np.uint8)
    arrays["gaps"] = dict(city.gaps)
    if city.flows is not None:
        arrays["flows"] = {
            name: getattr(city.flows, name) for name in ("data", "indices", "indptr")
        }
    tree = {
        "city": arrays,
        "basis": model.basis._replace(attribute_gaps=None),
        "params": model.params,
        "readout": model.readout,
    }
    with atomic.replacing(folder / MODEL_FILE) as file:
        np.savez(
            file, header=json.dumps(header), allow_pickle=False, **by_name(jax.device_get(tree))
        )


def load_model(folder: str | os.PathLike[str]) -> Model:
    """The model that `pretrain` saved in `folder`."""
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
        if header["format_version"] <= FORMAT_VERSION:
            return _model(header, tree)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a model, or is damaged. Run pretrain again.") from error
    raise InputError(f"A newer graphst-jax wrote {path}. Upgrade to open it.")


def _model(header: dict[str, Any], tree: dict[str, Any]) -> Model:
    arrays, basis = tree["city"], tree["basis"]
    if flows := arrays.get("flows"):
        stored = (flows["data"], flows["indices"], flows["indptr"])
        arrays["flows"] = sparse.csr_array(stored, shape=(len(flows["indptr"]) - 1,) * 2)
    for name in arrays.keys() & _OUTLINES:
        arrays[name] = shapely.get_parts(shapely.from_wkb(arrays[name].tobytes()))
    names: dict[str, Any] = {name: tuple(header[name]) for name in _NAMES}
    sources = {name: Source(**source) for name, source in basis["sources"].items()}
    readout: dict[str, Any] = {
        name: Standard(**part) if isinstance(part, dict) else part
        for name, part in tree["readout"].items()
    }
    config, city = Config(**header["settings"]), City(period=header["period"], **names, **arrays)
    if header["format_version"] == 1 and "skipgram" in sources:  # POI vectors were never filled in
        config = config.replace(empty="keep")
    gaps = AttributeGaps.of(city.attributes)
    return Model(
        config,
        city,
        Basis(basis.get("categories"), sources, basis["counted"], basis["spreads"], gaps),
        tree["params"],
        Readout(**readout),
    )
