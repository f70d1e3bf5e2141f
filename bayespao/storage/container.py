"""The file around a record: netCDF with a format version, sealed by a checksum.

The seal follows the last byte that HDF5 reads, so netCDF tools ignore it. It is checked before
HDF5 sees the file, because that library can crash or loop on corrupt input.
"""

import hashlib
import io
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from bayespao.atomic import write_atomically
from bayespao.errors import BayesPAOError

VERSION = 1
VERSION_KEY = "bayespao_format_version"
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SEAL_MARK = b"\nbayespao sha256 "
SEAL_LENGTH = len(SEAL_MARK) + 64


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write the tree with the format's version and a seal, atomically."""
    tree.attrs[VERSION_KEY] = VERSION
    buffer = io.BytesIO()
    tree.to_netcdf(buffer, engine="h5netcdf")
    body = buffer.getvalue()
    write_atomically(path, body + _seal(body))


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    """Return the tree that `write_tree` was given, or say what is wrong with the file."""
    try:
        content = Path(path).expanduser().read_bytes()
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
    return tree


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
