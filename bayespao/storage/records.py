"""A record (nested JSON values and arrays) as one netCDF group, and back."""

import json
import re
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

type Place = tuple[str | int, ...]


def to_dataset(record: dict[str, Any]) -> xr.Dataset:
    """Return a variable for each array of the record, and the rest as JSON in an attribute.

    An array leaves a null in the JSON, and its variable says where. So no key is reserved, and no
    user's name has to be a legal netCDF name.
    """
    arrays: dict[Place, NDArray[Any]] = {}
    text = json.dumps(_without_arrays(record, (), arrays), separators=(",", ":"))
    variables: dict[str, xr.Variable] = {}
    for place, array in arrays.items():
        name = re.sub(r"\W", "_", "_".join(map(str, place)), flags=re.ASCII)[:100]
        while name in variables:
            name += "_"
        dims = [f"{name}.{axis}" for axis in range(array.ndim)]
        variables[name] = xr.Variable(dims, array, attrs={"place": json.dumps(place)})
    return xr.Dataset(variables, attrs={"record": text})


def from_dataset(dataset: xr.Dataset) -> dict[str, Any]:
    """Return the record that `to_dataset` was given, with tuples as lists."""
    record = json.loads(dataset.attrs["record"])
    for variable in dataset.variables.values():
        *above, key = json.loads(variable.attrs["place"])
        reduce(getitem, above, record)[key] = variable.to_numpy()
    return record


def _without_arrays(value: Any, place: Place, arrays: dict[Place, NDArray[Any]]) -> Any:
    """Return `value` as JSON values, moving its arrays into `arrays`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_without_arrays(item, (*place, i), arrays) for i, item in enumerate(value)]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _without_arrays(item, (*place, key), arrays) for key, item in value.items()}
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[place] = value
        return None
    raise TypeError(f"A record cannot hold {value!r:.80}, found at {list(place)}.")
