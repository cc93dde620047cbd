"""Exported scripts and weights of networks that are not dense."""

import shutil
import subprocess

import numpy as np
import pytest

import nnviz
from nnviz.export.scripts.generation import generate_script
from nnviz.export.weights import encode_weights
from nnviz.notation.notations import NOTATIONS, use_notation
from tests.support.layered import CASES, create_project

NOTATION_CASES = [(*case, notation) for case, notation in zip(CASES, [*NOTATIONS, "cs231n"])]
NOTATION_CASES += [(*CASES[2], "theta"), (*CASES[4], "mls")]


@pytest.mark.parametrize("language", ["numpy", "torch", "octave"])
@pytest.mark.parametrize(("input_shape", "layers", "notation"), NOTATION_CASES)
def test_script_gives_the_networks_outputs(input_shape, layers, notation, language, tmp_path):
    if language == "torch":
        pytest.importorskip("torch")
    if language == "octave" and not shutil.which("octave"):
        pytest.skip("Octave is not installed")
    project = create_project(input_shape, layers)
    X = project.data.values
    with use_notation(NOTATIONS[notation]):
        script = generate_script(project, language)
    if language == "octave":
        (tmp_path / "model.m").write_text(script, encoding="utf-8")
        np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
        command = ["octave", "--no-gui", "--quiet", "model.m", "rows.csv"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        h = np.loadtxt(result.stdout.splitlines(), delimiter=",")
    else:
        namespace = {"__name__": "model"}
        exec(script, namespace)
        h = namespace["predict"](X)
    np.testing.assert_allclose(h, project.network.predict(X), atol=1e-12)


@pytest.mark.parametrize(("input_shape", "layers", "notation"), NOTATION_CASES)
@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_exported_weights_open_as_the_same_network(input_shape, layers, notation, suffix, tmp_path):
    project, path = create_project(input_shape, layers), tmp_path / f"weights.{suffix}"
    with use_notation(NOTATIONS[notation]):
        path.write_bytes(encode_weights(project, suffix))
    assert nnviz.load(path).network == project.network
