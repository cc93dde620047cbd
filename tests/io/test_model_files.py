"""Each fixture was saved by its own library. NAME.npz holds X and that library's outputs h."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from safetensors.numpy import save_file
from scipy.special import softmax

import nnviz
from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.registry import write_export
from nnviz.loading import LoadOptions, load_source
from nnviz.nn.network import Network
from nnviz.project.evaluation import evaluate_project

MODELS = Path(__file__).parents[1] / "fixtures" / "models"
MODEL_PATHS = sorted(path for path in MODELS.iterdir() if path.suffix in (".onnx", ".keras", ".h5"))


def read_expected(path):
    with np.load(MODELS / f"{path.name.split('.')[0]}.npz") as file:
        X, h = file["X"], file["h"].reshape(len(file["X"]), -1)
    is_logits = h.shape[1] > 1 and not np.allclose(h.sum(axis=1), 1)
    return X, softmax(h, axis=1) if is_logits else h


def export_onnx(project, path):
    write_export(ExportContext(project), path)
    onnx.checker.check_model(path, full_check=True)
    return ReferenceEvaluator(str(path))


def save_graph(path, nodes, **initializers):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 2]) for name in "xy")
    tensors = [numpy_helper.from_array(np.float32(array), name) for name, array in initializers.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "graph", [x], [y], tensors)), path)


@pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: path.name)
def test_outputs_match_the_source_library(tmp_path, path):
    X, h = read_expected(path)
    outputs = nnviz.load(path).predict_outputs(X)
    h = h[:, -outputs.shape[1] :]
    np.testing.assert_allclose(outputs, h, atol=1e-5)
    np.savez(tmp_path / "data.npz", X=X, y=np.arange(len(X)) % max(2, h.shape[1]))
    project = load_source(path, LoadOptions(data=tmp_path / "data.npz")).project
    np.testing.assert_allclose(evaluate_project(project).h, h, atol=1e-5)


@pytest.mark.parametrize("name", ["keras_cnn.keras", "keras_functional.keras", "torch_mean.onnx"])
def test_exported_images_are_channels_first(tmp_path, name):
    X, h = read_expected(MODELS / name)
    X, evaluator = X.transpose(0, 3, 1, 2), export_onnx(nnviz.load(MODELS / name), tmp_path / "a.onnx")
    np.testing.assert_allclose(evaluator.run(None, {"X": X})[0], h, atol=1e-5)
    np.testing.assert_allclose(nnviz.load(tmp_path / "a.onnx").predict_outputs(X), h, atol=1e-5)


def test_export_includes_preprocessing_and_names(tmp_path):
    rows = (f"{k * 7 % 31},{['red', 'green', 'blue'][k % 3]},{1000 + 13.5 * k}" for k in range(30))
    (tmp_path / "a.csv").write_text("\n".join(["mass,colour,price", *rows]))
    project = nnviz.load(tmp_path / "a.csv")
    preprocessor = replace(project.data.preprocessor, products=((0, 0), (0, 2)), sines=(0,))
    network = Network.random([7, 3, 1], output="linear", activation="leaky-relu:0.3")
    project = replace(project, network=network, data=replace(project.data, preprocessor=preprocessor))
    (h,) = export_onnx(project, tmp_path / "a.onnx").run(None, {"X": np.float32([[3, 2], [np.nan, 0]])})
    table = {"colour": ["red", "blue"], "mass": [3, None]}
    expected = np.concatenate(list(project.model.iterate_outputs(np.array([[3, 2], [np.nan, 0]]))))
    np.testing.assert_allclose(h, expected, rtol=1e-5)
    np.testing.assert_allclose(nnviz.load(tmp_path / "a.onnx").model.predict(table), h[:, 0], rtol=1e-5)
    assert tmp_path.name.encode() not in (tmp_path / "a.onnx").read_bytes()


def test_exported_digit_model_takes_upright_images(tmp_path):
    project = nnviz.load("digits-cnn-trained")
    images = project.data.image_shape.to_tensors(project.data.values[[0, 4000]]).astype(np.float32)
    (h,) = export_onnx(project, tmp_path / "a.onnx").run(None, {"X": images})
    np.testing.assert_allclose(h, project.predict_outputs(project.data.values[[0, 4000]]), atol=1e-5)


@pytest.mark.parametrize(
    ("operator", "inputs", "message"),
    [("Elu", ["z"], "“Elu”"), ("Add", ["z", "x"], "Add: a branch"), ("Reshape", ["z", "W"], "Reshape")],
)
def test_unsupported_onnx_is_refused_by_name(tmp_path, operator, inputs, message):
    nodes = [helper.make_node("MatMul", ["x", "W"], ["z"]), helper.make_node(operator, inputs, ["y"])]
    save_graph(tmp_path / "a.onnx", nodes, W=np.eye(2))
    with pytest.raises(InputError, match=message):
        nnviz.load(tmp_path / "a.onnx")


def test_external_onnx_data_is_refused(tmp_path):
    model = onnx.load(MODELS / "torch_cnn.onnx")
    onnx.save(model, tmp_path / "a.onnx", save_as_external_data=True, location="a.data", size_threshold=0)
    with pytest.raises(InputError, match="external_data=False"):
        nnviz.load(tmp_path / "a.onnx")


def test_external_hdf5_link_is_refused(tmp_path):
    h5py = pytest.importorskip("h5py")
    for name in ("a.h5", "b.h5"):
        (tmp_path / name).write_bytes((MODELS / "keras_norm.h5").read_bytes())
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file["model_weights"]
        file["model_weights"] = h5py.ExternalLink(str(tmp_path / "b.h5"), "model_weights")
    with pytest.raises(InputError, match="another file"):
        nnviz.load(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"RandomFlip"', '"Lambda"', "“Lambda”"), ('"tanh"', '"gelu"', "activation=gelu")],
)
def test_unsupported_keras_layer_is_refused_by_name(tmp_path, old, new, message):
    with (
        zipfile.ZipFile(MODELS / "keras_cnn.keras") as source,
        zipfile.ZipFile(tmp_path / "a.keras", "w") as copy,
    ):
        copy.writestr("config.json", json.dumps(json.loads(source.read("config.json"))).replace(old, new))
        copy.writestr("model.weights.h5", source.read("model.weights.h5"))
    with pytest.raises(InputError, match=message):
        nnviz.load(tmp_path / "a.keras")


@pytest.mark.parametrize(
    "name", ["torch_cnn.onnx", "keras_cnn.keras", "keras_norm.h5", "torch_mlp.safetensors"]
)
def test_truncated_model_raises_input_error(tmp_path, name):
    (tmp_path / name).write_bytes((MODELS / name).read_bytes()[:400])
    with pytest.raises(InputError):
        nnviz.load(tmp_path / name)


def test_state_dict_is_ordered_by_shape(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"input.weight": (5, 4), "hidden.weight": (5, 5), "classifier.weight": (3, 5)}
    tensors, X = {name: rng.normal(size=shape) for name, shape in shapes.items()}, rng.normal(size=(6, 4))
    save_file(tensors, tmp_path / "a.safetensors")
    W1, W2, W3 = tensors.values()
    expected = softmax(np.maximum(np.maximum(X @ W1.T, 0) @ W2.T, 0) @ W3.T, axis=1)
    np.testing.assert_allclose(nnviz.load(tmp_path / "a.safetensors").predict_outputs(X), expected)


def test_state_dict_takes_its_layers_from_the_option(tmp_path):
    path = MODELS / "torch_mlp.safetensors"
    X, h = read_expected(path)
    with pytest.raises(InputError, match="--layers"):
        nnviz.load(path)
    options = LoadOptions(weights=(path,)).with_layers("dense:6,batchnorm,leaky-relu:0.2,dense:5,sigmoid")
    np.testing.assert_allclose(load_source(None, options).project.predict_outputs(X), h, atol=1e-5)


def test_large_inputs_train_like_cached_inputs(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 256, (60, 1, 6, 5), np.uint8), np.arange(60) % 3
    np.savez(tmp_path / "a.npz", X=X, y=y)

    def compute_costs():
        trainer = nnviz.load(tmp_path / "a.npz").with_settings(batch_size=16).create_trainer()
        result = nnviz.train(Network.random([30, 3]), X, y, alpha=1e-5, iterations=2, batch_size=16)
        return [*trainer.run_passes(2), *result.costs]

    expected = compute_costs()
    for module in ("datasets.dataset", "nn.network"):
        monkeypatch.setattr(f"nnviz.{module}.MAX_CACHED_INPUT_CELLS", 0)
    assert compute_costs() == expected
