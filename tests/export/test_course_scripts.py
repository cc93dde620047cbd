"""Scripts in each course's terms give nnviz's outputs, cost and gradient."""

import json
import runpy
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from nnviz import Network
from nnviz.datasets.dataset import Dataset
from nnviz.export.scripts.generation import generate_script
from nnviz.nn.settings import Settings
from nnviz.notation.notations import NOTATIONS, use_notation
from nnviz.project.project import Project
from tests.export.test_code import LANGUAGES

# For each course: the first matrix's number, the gradient's keys, and whether examples are columns.
COURSES = {
    "mls": (1, "dJ_dW", "dJ_db", False),
    "dls": (1, "dW", "db", True),
    "cs231n": (1, "W", "b", False),
    "nielsen": (2, "nabla_w", "nabla_b", True),
}
MODELS = [
    (("tanh", "relu"), "sigmoid", "cross-entropy", "l2"),
    (("sigmoid", "linear"), "softmax", "cross-entropy", "l1"),
    (("relu", "tanh"), "softmax", "squared", "l2"),
    (("tanh", "tanh"), "sigmoid", "squared", "l2"),
    (("tanh", "tanh"), "linear", "squared", "l2"),
]
X = np.random.default_rng(0).normal(size=(5, 3))
Y = np.eye(2)[[0, 1, 1, 0, 1]]


def run_python_scripts(paths, X_course, Y_course):
    for path in paths:
        script = runpy.run_path(str(path))
        yield script["predict"](X), *script["compute_cost_and_gradient"](X_course, Y_course)


def run_octave_scripts(paths, X_course, Y_course):
    def format_literal(array):
        return f"reshape({array.T.ravel().tolist()}, {list(array.shape)})"

    program = "".join(
        f"source('{path.name}');"
        f"X = {format_literal(X_course)}; Y = {format_literal(Y_course)};"
        "[cost, grads] = nn_compute_cost_and_gradient(X, Y);"
        f"disp(jsonencode({{nn_predict({format_literal(X)}), cost, grads}}));"
        for path in paths
    )
    process = subprocess.run(
        ["octave", "--eval", program], cwd=paths[0].parent, capture_output=True, timeout=60
    )
    assert process.returncode == 0, process.stderr
    return map(json.loads, process.stdout.splitlines())


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("course", COURSES)
def test_script_computes_outputs_cost_and_gradient(tmp_path, course, language):
    first_number, weight_key, bias_key, has_columns = COURSES[course]
    projects, paths = [], []
    for activation, output, cost, penalty in MODELS:
        network = Network.random([3, 4, 4, 2], 1, activation=activation, output=output, cost=cost)
        projects.append(
            Project(network, Dataset.from_arrays(X, Y), replace(Settings(lam=1.5), penalty=penalty))
        )
        paths.append(tmp_path / f"script{len(paths)}.{'m' if language == 'octave' else 'py'}")
        with use_notation(NOTATIONS[course]):
            script = generate_script(projects[-1], language)
        assert "theta" not in script.lower() and (course != "cs231n" or "reg" in script)
        paths[-1].write_text(script, encoding="utf-8")
    run_scripts = run_octave_scripts if language == "octave" else run_python_scripts
    results = run_scripts(paths, *((X.T, Y.T) if has_columns else (X, Y)))
    for project, (outputs, cost, grads) in zip(projects, results, strict=True):
        network, penalty = project.network, project.settings.penalty
        np.testing.assert_allclose(outputs, network.predict(X), atol=1e-12)
        assert cost == pytest.approx(network.cost(X, Y, 1.5, penalty), abs=1e-12)
        for number, D in enumerate(network.gradient(X, Y, 1.5, penalty).values(), first_number):
            dW, db = grads[f"{weight_key}{number}"], grads[f"{bias_key}{number}"]
            np.testing.assert_allclose(dW, D[:, 1:] if has_columns else D[:, 1:].T, atol=1e-12)
            is_column = has_columns and language != "octave"  # JSON flattens Octave's vectors
            np.testing.assert_allclose(db, D[:, :1] if is_column else D[:, 0], atol=1e-12, strict=True)
