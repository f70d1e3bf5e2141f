import os

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import bayespao as bp
from bayespao.storage.container import SEAL_LENGTH, read_tree, write_tree
from bayespao.storage.records import from_dataset, to_dataset

TEXT = st.text(st.characters(), max_size=6) | st.sampled_from(["a/b", "a_b", "", "\0", "record"])
ARRAYS = hnp.arrays(
    st.sampled_from([bool, np.int8, np.uint8, np.int32, np.int64, np.uint64, np.float32, float]),
    hnp.array_shapes(min_dims=0, min_side=0, max_side=3),
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | ARRAYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def write(record, path):
    write_tree(xr.DataTree.from_dict({"group": to_dataset(record)}), path)
    return path


def read(path):
    return from_dataset(read_tree(path)["group"].to_dataset())


def spelled_out(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {value.tolist()}"
    if isinstance(value, dict):
        return {key: spelled_out(item) for key, item in value.items()}
    return [spelled_out(item) for item in value] if isinstance(value, list) else repr(value)


@pytest.fixture
def saved(tmp_path):
    return write({"name": "x", "table": np.arange(2000.0)}, tmp_path / "saved.nc")


@settings(max_examples=40)
@given(st.dictionaries(TEXT, VALUES, max_size=4))
def test_any_record_comes_back_exactly(tmp_path_factory, record):
    path = write(record, tmp_path_factory.getbasetemp() / "record.nc")
    assert spelled_out(read(path)) == spelled_out(record)


def test_keys_that_make_the_same_variable_name_stay_apart(tmp_path):
    record = {"a/b": np.arange(2), "a_b": np.arange(3), "a": {"b": np.arange(4)}}
    assert spelled_out(read(write(record, tmp_path / "x.nc"))) == spelled_out(record)


@pytest.mark.parametrize("value", [{1: 2}, {2, 3}, np.array(["text"]), len])
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(TypeError, match="'outer', 0"):
        to_dataset({"outer": [value]})


def test_xarray_opens_the_file_without_being_told_how(saved):
    assert xr.load_datatree(saved)["group"]["table"].sum() == 1999000


def test_a_flipped_bit_anywhere_is_reported(saved):
    content = saved.read_bytes()
    end = len(content)
    for position in [*range(0, end, 97), *range(end - SEAL_LENGTH, end)]:
        broken = bytearray(content)
        broken[position] ^= 1 << position % 8
        saved.write_bytes(broken)
        with pytest.raises(bp.BayesPAOError, match=r"saved\.nc is damaged"):
            read(saved)


def test_a_file_cut_short_anywhere_is_reported(saved):
    content = saved.read_bytes()
    end = len(content)
    for length in [*range(0, end, 211), 4, end - SEAL_LENGTH, end - 1]:
        saved.write_bytes(content[:length])
        with pytest.raises(bp.BayesPAOError, match=r"saved\.nc is damaged"):
            read(saved)


def test_other_programs_files_are_named_as_such(tmp_path):
    (tmp_path / "log.csv").write_text("a,b\n1,0\n")
    xr.Dataset({"x": ("i", [1])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name in ["log.csv", "other.nc"]:
        with pytest.raises(bp.BayesPAOError, match="not written by bayespao"):
            bp.load(tmp_path / name)
    with pytest.raises(bp.BayesPAOError, match=r"Cannot read .*absent"):
        bp.load(tmp_path / "absent.nc")


def test_a_newer_format_asks_for_an_upgrade_whether_or_not_it_is_sealed(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr("bayespao.storage.container.VERSION", 2)
        sealed = write({}, tmp_path / "sealed.nc")
    xr.load_datatree(sealed).to_netcdf(tmp_path / "unsealed.nc")
    for path in [sealed, tmp_path / "unsealed.nc"]:
        with pytest.raises(bp.BayesPAOError, match=r"version 2.*upgrade"):
            bp.load(path)


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(saved, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        write({"name": "y"}, saved)
    assert read(saved)["name"] == "x"
    assert list(saved.parent.iterdir()) == [saved]


def test_replacing_a_file_keeps_its_permissions_and_links_to_it(saved):
    saved.chmod(0o640)
    link = saved.with_name("latest.nc")
    link.symlink_to(saved)
    write({"name": "y"}, link)
    assert link.is_symlink()
    assert read(saved) == {"name": "y"}
    assert saved.stat().st_mode & 0o777 == 0o640


def test_a_path_that_cannot_be_a_file_is_refused(tmp_path):
    with pytest.raises(bp.BayesPAOError, match="no folder"):
        write({}, tmp_path / "absent" / "x.nc")
    with pytest.raises(bp.BayesPAOError, match="not a regular file"):
        write({}, tmp_path)
