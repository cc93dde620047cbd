"""No command replaces a user's data."""

import numpy as np
import pytest
from scipy.io import savemat

from nnviz import load
from tests.support.viewers import run_cli

CSV_TEXT = "x,y\n1,0\n2,1\n"
saving_commands = pytest.mark.parametrize("command", [("gate", "a&b"), ("train", "xnor", "--iterations", 1)])


@saving_commands
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv", CSV_TEXT),
        ("data", CSV_TEXT),
        ("data.nnviz", CSV_TEXT),
        ("package.json", '{"name": "mine"}'),
    ],
)
def test_project_does_not_overwrite_other_file_type(command, name, content, tmp_path):
    path = tmp_path / name
    path.write_text(content)
    assert run_cli(*command, "-o", path).exit_code == 2
    assert path.read_text() == content


@saving_commands
@pytest.mark.parametrize(
    "name", ["new.CSV", "new.tsv", "new.csv.gz", "new.h5", "new.png", "new.svg", "new.py"]
)
def test_project_rejects_suffix_of_other_format(command, name, tmp_path):
    result = run_cli(*command, "-o", tmp_path / name)
    assert result.exit_code == 2 and ".nnviz" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.nnviz", "model.json", "model"])
def test_project_overwrites_empty_file_or_project(name, tmp_path):
    path = tmp_path / name
    path.touch()
    for expression in ("a&b", "a&b&c"):
        assert run_cli("gate", expression, "-o", path).exit_code == 0
    assert load(path).network.sizes == (3, 1)


def test_overlong_file_name_is_rejected_before_training(tmp_path):
    result = run_cli("train", "moons", "--iterations", 10**12, "-o", tmp_path / ("n" * 300 + ".nnviz"))
    assert result.exit_code == 2 and "could not be written" in result.stderr


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".npz"])
def test_export_overwrites_previous_export_but_not_data_file(suffix, tmp_path):
    arrays = {"X": np.eye(2), "y": np.ones((2, 1))}
    (tmp_path / "data.csv").write_text(CSV_TEXT)
    savemat(tmp_path / "data.mat", arrays)
    np.savez(tmp_path / "data.npz", **arrays)
    data_path = tmp_path / f"data{suffix}"
    expected_bytes = data_path.read_bytes()
    result = run_cli("export", "xnor", data_path)
    assert result.exit_code == 2 and "may contain data" in result.stderr
    assert data_path.read_bytes() == expected_bytes
    for _attempt in range(2):
        assert run_cli("export", "xnor", tmp_path / f"result{suffix}", "--iterations", 2).exit_code == 0
