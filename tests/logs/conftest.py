import pytest

from bayespao.logs import delimited, files, regroup


@pytest.fixture
def written(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["one batch", "many batches"])
def any_batching(request, monkeypatch):
    """Run a test as a small file is read, and again as a huge one is."""
    if request.param == "many batches":
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 40)
        monkeypatch.setattr(files, "batch_size", lambda width: 7)
        monkeypatch.setattr(regroup, "batch_size", lambda width: 3)
