import base64
import json
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.network import Network
from nnviz.nn.parameters import Weight
from nnviz.presets import PRESETS, load_preset
from nnviz.project.evaluation import evaluate_project
from nnviz.project.project import Project

VERSION_1 = Path(__file__).parents[1] / "fixtures/version1/all_fields.nnviz"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("projects") / "a.nnviz"


def save_and_reload(project, path):
    save_project(project, path)
    return read_project(path)


@pytest.mark.parametrize("name", [name for name in PRESETS if name != "digits"])
def test_presets_round_trip_exactly(name, path):
    assert save_and_reload(load_preset(name), path) == load_preset(name)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", ">f8", "?"])
@pytest.mark.parametrize("row_count", [3, 3000])
def test_every_dtype_round_trips(dtype, row_count, path):
    values = np.asfortranarray(np.random.default_rng(0).uniform(0, 99, (row_count, 4)).astype(dtype))
    if values.dtype.kind == "f":
        values[1, 2] = np.nan
    project = Project(
        Network.random([4, 1]), Dataset.from_arrays(values, np.ones((row_count, 1))), title='“标题” "\n'
    )
    project = project.with_settings(alpha=np.float32(0.5), iterations=np.int64(3))
    assert save_and_reload(project, path) == project


def test_version_1_file_loads():
    project = read_project(VERSION_1)
    data = project.data
    assert (project.title, project.locks, project.mistakes) == ("花", {Weight(1, 1, 0)}, {"sign-flipped"})
    assert (project.settings.optimizer, project.settings.lam, data.classes) == ("adam", 0.5, ("no", "yes"))
    assert data.preprocessor.input_names == ("size", "colour = blue", "colour = red")
    assert np.isnan(data.values[1, 0]) and data.test_rows.tolist() == [3]
    np.testing.assert_array_equal(project.network.theta[2], np.full((1, 1301), 0.001))  # a packed matrix
    assert np.isfinite(evaluate_project(project).J)


def test_small_weights_are_stored_as_json_lists(path):
    save_project(load_preset("xnor"), path)
    assert json.loads(path.read_text("utf-8"))["network"]["theta"][1] == [[-10, 20, 20]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bom_and_utf16_files_load(encoding, path):
    path.write_text(VERSION_1.read_text("utf-8"), encoding)
    assert read_project(path) == read_project(VERSION_1)


def test_newer_corrupt_or_missing_file_is_rejected(path):
    text = VERSION_1.read_text("utf-8")
    for contents, message in [
        ('{"format": "nnviz", "version": 3, "other": 1}', "newer nnviz"),
        (text[:500], "damaged"),
        ('{"a": ' + "[" * 100_000, "damaged"),
        (text.replace('"lam": 0.5', '"lam": -1'), "λ must be"),
    ]:
        path.write_text(contents, "utf-8")
        with pytest.raises(InputError, match=message):
            read_project(path)
    with pytest.raises(InputError, match="could not be read"):
        read_project(path.with_name("absent"))


@pytest.mark.parametrize(("shape", "message"), [([4, 2], "shape"), ([10**6, 10**6], "takes up to")])
def test_packed_data_size_is_validated(shape, message, path):
    contents = json.loads(VERSION_1.read_bytes())
    chunks = [base64.b64encode(zlib.compress(bytes(10**6))).decode()]
    contents["data"]["values"] = {"type": "u1", "shape": shape, "pieces": chunks}
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match=message):
        read_project(path)


def iterate_json_entries(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iterate_json_entries(node[key])


@settings(max_examples=300)
@given(
    st.integers(0, 10**6), st.sampled_from([None, True, -1, 0, 7, 10**30, 1e308, "", "x", [], [[]], [0], {}])
)
def test_mutated_entry_loads_or_raises_input_error(path, entry_index, value):
    contents = json.loads(VERSION_1.read_bytes())
    entries = list(iterate_json_entries(contents))
    node, key = entries[entry_index % len(entries)]
    node[key] = value
    path.write_text(json.dumps(contents))
    with suppress(InputError):
        assert read_project(path).network.sizes[0] == 3


def test_surrogate_in_title_is_replaced(path):
    assert save_and_reload(replace(load_preset("and"), title="a\udcff"), path).title == "a?"
