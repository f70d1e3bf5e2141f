"""The file around a record: netCDF with a format version, sealed by a checksum.

The seal follows the last byte that HDF5 reads, so netCDF tools ignore it. It is checked before
HDF5 sees the file, because that library can crash or loop on corrupt input.
"""

import hashlib
import io
import json
import os
import re
from collections.abc import Hashable
from typing import Any

import h5py
import numpy as np
import xarray as xr

from bayespao.atomic import as_path, write_atomically
from bayespao.errors import BayesPAOError

VERSION = 1
VERSION_KEY = "bayespao_format_version"
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SEAL_MARK = b"\nbayespao sha256 "
SEAL_LENGTH = len(SEAL_MARK) + 64
COMPRESS_FROM = 4096  # Bytes. Below this, HDF5's index of chunks outweighs the gain.
ESCAPED = "bayespao_escaped"
NOT_IN_NETCDF = re.compile(r"[\0\ud800-\udfff]")


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write the tree with the format's version and a seal, atomically."""
    tree = tree.map_over_datasets(_escape_labels)
    tree.attrs[VERSION_KEY] = VERSION
    buffer, encoding = io.BytesIO(), {node.path: _compression(node) for node in tree.subtree}
    try:
        tree.to_netcdf(buffer, engine="h5netcdf", encoding=encoding)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise BayesPAOError(f"netCDF cannot hold part of the idata; change it: {error}") from error
    body = buffer.getvalue()
    write_atomically(path, body + _seal(body))


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    """Return the tree that `write_tree` was given, or say what is wrong with the file."""
    try:
        content = as_path(path).read_bytes()
    except OSError as error:
        raise BayesPAOError(f"Cannot read {path}: {error.strerror}; check the path.") from error
    body, seal = content[:-SEAL_LENGTH], content[-SEAL_LENGTH:]
    if not seal.startswith(SEAL_MARK):
        raise _why_unsealed(content, path)
    if seal != _seal(body):
        raise _damaged(path, "its checksum does not match")
    tree = xr.load_datatree(io.BytesIO(body), engine="h5netcdf")
    if (version := tree.attrs.pop(VERSION_KEY)) != VERSION:
        raise _other_version(path, version)
    return tree.map_over_datasets(_restore_labels)


def _compression(group: xr.DataTree) -> dict[Hashable, dict[str, Any]]:
    """Compress large arrays. A log-likelihood, whose items repeat, shrinks the most."""
    return {
        name: {"zlib": True, "complevel": 1}
        for name, variable in group.data_vars.items()
        if variable.dtype.kind in "biuf" and variable.nbytes >= COMPRESS_FROM
    }


def _escape_labels(group: xr.Dataset) -> xr.Dataset:
    """Write as JSON the labels of a coordinate that holds a NUL or a lone surrogate."""
    escaped = {
        name: (labels.dims, [*map(json.dumps, labels.values)], labels.attrs | {ESCAPED: "json"})
        for name, labels in group.coords.items()
        if labels.dtype.kind in "UO" and labels.ndim == 1
        if any(isinstance(x, str) and NOT_IN_NETCDF.search(x) for x in labels.values)
    }
    return group.assign_coords(escaped)


def _restore_labels(group: xr.Dataset) -> xr.Dataset:
    restored = {
        name: (labels.dims, np.array([*map(json.loads, labels.values)], object), attrs)
        for name, labels in group.coords.items()
        if (attrs := dict(labels.attrs)).pop(ESCAPED, None)
    }
    return group.assign_coords(restored)


def _seal(body: bytes) -> bytes:
    return SEAL_MARK + hashlib.sha256(body).hexdigest().encode()


def _why_unsealed(content: bytes, path: object) -> BayesPAOError:
    foreign = BayesPAOError(f"{path} was not written by bayespao; give a file made by bp.save.")
    if not HDF5_SIGNATURE.startswith(content[: len(HDF5_SIGNATURE)]):
        return foreign
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            version = np.ravel(file.attrs.get(VERSION_KEY))[0]
    except (OSError, KeyError, RuntimeError):
        return _damaged(path, "it is cut short or overwritten")
    if version is None:
        return foreign
    if version != VERSION:
        return _other_version(path, version)
    return _damaged(path, "it was cut short, or changed by another program, and lost its checksum")


def _damaged(path: object, how: str) -> BayesPAOError:
    return BayesPAOError(f"{path} is damaged: {how}. Restore a copy, or save the result again.")


def _other_version(path: object, version: Any) -> BayesPAOError:
    return BayesPAOError(
        f"{path} has format version {version}, and this bayespao reads version {VERSION}; "
        "upgrade to a newer bayespao."
    )
