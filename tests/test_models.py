"""Each worked model runs, small, from outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

MODELS = Path(__file__).parents[1] / "models"
each_model = pytest.mark.parametrize(
    "folder", sorted(run.parent for run in MODELS.glob("*/run.py")), ids=lambda folder: folder.name
)


@each_model
def test_it_has_a_page_that_shows_its_picture(folder):
    (picture,) = folder.glob("*.png")
    page = (folder / "README.md").read_text("utf-8")
    assert f"]({picture.name})" in page
    assert f"models/{folder.name}/run.py" in page
    assert f"]({folder.name}/" in (MODELS / "README.md").read_text("utf-8")


@pytest.mark.slow
@each_model
def test_it_runs_and_draws_that_picture(folder, tmp_path):
    command = [sys.executable, folder / "run.py", "--small", "--output", tmp_path]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    assert run.stdout
    assert "Warning" not in run.stderr
    (picture,) = folder.glob("*.png")
    assert (tmp_path / picture.name).read_bytes().startswith(b"\x89PNG")
