import numpy as np
import pytest

from nnviz.errors import InputError
from nnviz.io.file_kind import detect_file_kind
from nnviz.io.project_file import save_project
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.dataset_reader import read_data
from nnviz.loading import LoadOptions, load, load_source
from nnviz.nn.network import Network
from nnviz.pairing import create_project_from_arrays, load_weights
from nnviz.presets import load_preset
from nnviz.project.defaults import create_default_project
from nnviz.project.evaluation import evaluate_project


def open_project(source, **options):
    read_options = ReadOptions(options.pop("label", None), encoding=options.pop("encoding", None))
    return load_source(source and str(source), LoadOptions(read_options=read_options, **options)).project


def train_and_evaluate(project):
    trainer = project.create_trainer()
    list(trainer.run_passes(project.settings.iterations))
    return evaluate_project(project.with_weights(trainer.objective.weights))


@pytest.fixture
def pets_path(tmp_path):
    path = tmp_path / "pets.csv"
    rows = (f"{1000 + 7 * k + 900 * (k % 2)},{'xyz'[k % 3]},{('cat', 'dog')[k % 2]}\n" for k in range(40))
    path.write_text("mass,home,kind\n" + "".join(rows))
    return path


def save_weights(directory, network):
    np.savez(directory / "w.npz", **{f"Theta{l}": theta for l, theta in network.theta.items()})
    return directory / "w.npz"


def test_default_source_is_xnor_and_unknown_name_is_rejected():
    assert open_project(None) == load_preset("xnor")
    with pytest.raises(InputError, match="xnor-learn"):
        load("xnorr")


def test_seed_changes_only_random_weights_and_data():
    for name in ("xnor", "digits-trained"):
        assert open_project(name, seed=3).network == load_preset(name).network
    assert open_project("xnor-learn", seed=3).network == Network.random([2, 2, 1], 3)
    moons = open_project("moons", seed=3)
    assert moons.data != load_preset("moons").data and moons.data.m == load_preset("moons").data.m


def test_load_options_configure_network_and_settings():
    project = open_project("moons", hidden=(3, 4), optimizer="adam", activation="tanh", output="softmax")
    assert project.network == Network.random([2, 3, 4, 2], activation="tanh", output="softmax")
    assert project.settings.alpha == 0.01


def test_table_gets_default_model_and_training_set_scaling(pets_path):
    project = open_project(pets_path)
    assert (project.network.function_options, project.settings.lam) == (
        load_preset("xnor").network.function_options,
        0,
    )
    mass = project.data.get_inputs(project.data.train_rows)[:, 0]
    assert (project.data.m, mass.mean(), mass.std()) == (32, pytest.approx(0), pytest.approx(1))
    assert train_and_evaluate(project).test_score == 1
    settings = open_project(pets_path, alpha=0.3).settings
    assert (settings.optimizer, settings.alpha, settings.batch_size) == ("gd", 0.3, None)


def test_defaults_fit_regression_and_truth_tables():
    curve_csv = "\n".join(f"{x},{5000 + 900 * np.sin(x / 20)}" for x in range(0, 200, 2))
    assert train_and_evaluate(create_default_project(read_data(curve_csv).data, "")).test_score > 0.95
    parity = read_data("\n".join(",".join(f"{k:03b}{k.bit_count() % 2}") for k in range(8)))
    assert all(
        train_and_evaluate(create_default_project(parity.data, "", seed)).score == 1 for seed in range(3)
    )


def test_external_weights_use_all_rows_unscaled_and_one_based_labels(tmp_path):
    network, X, y = Network.random([2, 3, 5]), np.arange(60.0).reshape(30, 2) / 7, np.array([2, 5] * 15)
    np.savetxt(tmp_path / "a.csv", np.column_stack([X, y]), delimiter=",")
    project = open_project(tmp_path / "a.csv", weights=(save_weights(tmp_path, network),))
    h, Y = network.predict(X), np.eye(5)[y - 1]
    assert pytest.approx(-(Y * np.log(h) + (1 - Y) * np.log(1 - h)).sum() / 30) == evaluate_project(project).J


def test_mismatched_weight_shapes_are_rejected(pets_path, tmp_path):
    with pytest.raises(InputError, match="2 inputs need 3 columns"):
        load_weights(load_preset("xnor"), [save_weights(tmp_path, Network.random([3, 1]))])
    with pytest.raises(InputError, match="3 outputs"):
        load_weights(load(pets_path), [save_weights(tmp_path, Network.random([4, 3]))])


@pytest.mark.parametrize(("sizes", "row_count"), [([2, 2, 1], 4), ([400, 3, 10], 5000), ([30, 2], 20)])
def test_weights_file_loads_with_default_dataset(tmp_path, sizes, row_count):
    path = save_weights(tmp_path, Network.random(sizes))
    project = load(path)
    assert (detect_file_kind(path), project.network, len(project.data)) == (
        "weights",
        Network.random(sizes),
        row_count,
    )


def test_project_keeps_preprocessor_with_new_data(pets_path, tmp_path):
    project, path, other_path = open_project(pets_path), tmp_path / "a.nnviz", tmp_path / "other.csv"
    save_project(project, path)
    assert load_source(str(path)).path == path
    assert load_source(str(path), LoadOptions(lam=2.0)).path is None
    other_path.write_text("Kind;Home;extra;Mass\nDOG;y;1;1907\ndog;new;2;1000\n")
    result = load_source(str(path), LoadOptions(data=other_path))
    data = result.project.data
    np.testing.assert_array_equal(data.get_inputs([0]), project.data.get_inputs([1]))
    assert (data.get_inputs([1])[0, 1:].tolist(), data.class_indices.tolist()) == ([0, 0, 0], [1, 1])
    assert "home = new" in result.notes[0]
    for text, message in [
        ("home,kind\nx,cat\ny,dog", "lack: mass"),
        ("mass,home,kind\n1,x,fox", "no class “fox”"),
    ]:
        other_path.write_text(text)
        with pytest.raises(InputError, match=message):
            open_project(path, data=other_path)


@pytest.mark.parametrize(
    ("output_count", "y", "task"),
    [
        (1, [0, 1, 1], "classes"),
        (1, ["a", "b", "a"], "classes"),
        (3, [3, 1, 1], "classes"),
        (1, [0.2, 0, 1], "values"),
    ],
)
def test_project_from_arrays_infers_task_and_matches_cost(output_count, y, task):
    network, X = Network.random([2, output_count]), [[0.5, 1], [2, 3], [4, 5]]
    project = create_project_from_arrays(network, X, y)
    assert (project.data.task, evaluate_project(project).J) == (task, pytest.approx(network.cost(X, y)))
