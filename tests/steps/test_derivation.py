"""The chain rule, the computation graph and the vectorized passes, against the scalar oracle."""

import json
import math
import shutil
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from nnviz import Network
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.parameters import Unit, Weight, get_weight_at
from nnviz.presets import load_preset
from nnviz.project.editing import with_functions
from nnviz.steps.derivation import vectorized
from nnviz.steps.derivation.chain_rule import MAX_LISTED_PATHS, build_chain_rule
from nnviz.steps.derivation.computation_graph import build_neuron_graph
from nnviz.steps.derivation.local_derivatives import trace_without_mistakes
from nnviz.steps.derivation.vectorized import build_vectorized_passes
from tests.support import oracle
from tests.support.cases import FUNCTION_COMBINATIONS, create_classification_project, create_random_project

RANDOM_PROJECTS = [
    create_random_project(seed, lam=0.7 * bool(seed % 3), penalty=("l1", "l2")[seed % 2], **functions)
    for seed, functions in enumerate(FUNCTION_COMBINATIONS)
] + [
    create_classification_project(
        Network.random([6, 3, 2, 3], 1, activation=["relu", "tanh"], output="softmax"),
        np.eye(6) + 1,
        [1, 2, 3] * 2,
        1.0,
    ),
    create_classification_project(Network.random([3, 3], 1, output="softmax"), np.eye(3) + 1, [1, 2, 3], 0.0),
]
SATURATED_PROJECTS = [
    create_classification_project(Network([[[0, z], [0, -z]]], output=output), np.ones((2, 1)), [2, 1], 0.0)
    for output in ("sigmoid", "softmax")
    for z in (30, 50, 800)
]
parametrize_projects = pytest.mark.parametrize(
    "project", RANDOM_PROJECTS, ids=lambda project: repr(project.network)
)


def match_closely(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def trace_with_oracle(project, row=0):
    network, data = project.network, project.data
    thetas = list(network.theta.values())
    return oracle.trace_example(thetas, data.get_inputs([row])[0], data.Y[row], **network.function_options)


def list_all_products(stages):
    """Enumerate every path by brute force."""
    matrices = [np.diag(s.jacobian) if s.jacobian.ndim == 1 else s.jacobian for s in stages[1:]]
    return [
        math.prod(matrix[end, start] for matrix, start, end in zip(matrices, nodes, nodes[1:]))
        for nodes in product(*(range(len(stage.values)) for stage in stages))
        if all(s.jacobian.ndim == 2 or start == end for s, start, end in zip(stages[1:], nodes, nodes[1:]))
    ]


@parametrize_projects
def test_paths_sum_to_oracle_gradient_and_finite_difference(project):
    trace, expected, network = trace_without_mistakes(project, 0), trace_with_oracle(project), project.network
    for weight in (get_weight_at(index, network.sizes) for index in range(len(network.weights))):
        chain = build_chain_rule(trace, weight, 1e-6)
        assert chain.path_sum == match_closely(expected["added"][weight.l][weight.j - 1, weight.i])
        upper, lower = (
            trace_with_oracle(project.with_weight_values({weight: network[weight] + nudge}))["J"]
            for nudge in (1e-6, -1e-6)
        )
        assert chain.path_sum == pytest.approx((upper - lower) / 2e-6, abs=1e-7)
        assert chain.stages[-1].changes[0] == match_closely(upper - expected["J"])
        for source, stage in zip(chain.stages, chain.stages[1:]):  # each local derivative separately
            multiply = np.multiply if stage.jacobian.ndim == 1 else np.dot
            assert stage.changes == pytest.approx(multiply(stage.jacobian, source.changes), abs=1e-10)
        if chain.path_count <= MAX_LISTED_PATHS:
            assert sum(path.product for path in chain.paths) == match_closely(chain.path_sum)


@parametrize_projects
def test_listed_paths_are_largest_and_others_are_folded(project):
    chain = build_chain_rule(trace_without_mistakes(project, 0), Weight(1, 2, 1), 0.1)
    products = sorted(list_all_products(chain.stages), key=abs, reverse=True)
    listed_count = len(products) if len(products) <= 8 else 7
    assert chain.path_count == len(products)
    assert len({path.node_indices for path in chain.paths}) == listed_count
    assert sorted(path.product for path in chain.paths) == match_closely(sorted(products[:listed_count]))
    assert chain.folded_sum == match_closely(sum(products[listed_count:]))


def test_folded_zero_paths_sum_to_exactly_zero():
    project = with_functions(load_preset("four-classes"), output="softmax")
    for row in range(10):  # 12 of the 16 paths end at an output whose target is 0
        assert build_chain_rule(trace_without_mistakes(project, row), Weight(1, 1, 1), 0.1).folded_sum == 0


def test_path_count_of_deep_network_is_exact():
    project = create_classification_project(Network.random([2, *[30] * 14, 2]), np.eye(2), [1, 2], 0.0)
    chain = build_chain_rule(trace_without_mistakes(project, 0), Weight(1, 1, 1), 0.1)
    assert chain.path_count == 30**13 * 2
    assert chain.path_sum == pytest.approx(trace_with_oracle(project)["added"][1][0, 1], rel=1e-9, abs=0)


@pytest.mark.parametrize("project", SATURATED_PROJECTS)
def test_saturated_output_keeps_gradient_finite(project):
    trace = trace_without_mistakes(project, 0)  # h = (1, 0) and y = (0, 1)
    chain, graph = build_chain_rule(trace, Weight(1, 1, 1), 0.1), build_neuron_graph(trace, Unit(2, 1))
    assert not chain.has_output_stage and graph.a is None
    assert [chain.path_sum, chain.paths[0].product, graph.z.gradient] == match_closely([1, 1, 1])


def test_classic_mistakes_do_not_affect_derivations():
    project = load_preset("mazur")
    for name in MISTAKES:
        trace = trace_without_mistakes(replace(project, mistakes=frozenset({name})), 0)
        gradient = build_neuron_graph(trace, Unit(2, 1)).products[0].weight.gradient
        assert gradient == pytest.approx(0.000438568, abs=1e-9)  # Mazur's ∂E/∂w₁


@parametrize_projects
def test_neuron_graph_matches_oracle(project):
    trace, expected, sizes = (
        trace_without_mistakes(project, 0),
        trace_with_oracle(project),
        project.network.sizes,
    )
    for l, j in ((l, j) for l, size in enumerate(sizes[1:], 2) for j in range(1, size + 1)):
        graph = build_neuron_graph(trace, Unit(l, j), required_input=sizes[l - 2])
        delta, outputs = expected["delta"][l][j - 1], [node.output.value for node in graph.products]
        assert graph.z[:2] == match_closely((expected["z"][l][j - 1], delta))
        assert graph.bias.value + sum(outputs) + graph.folded_sum.value == match_closely(graph.z.value)
        assert graph.bias.gradient == match_closely(delta) and graph.cost.value == match_closely(
            expected["J"]
        )
        assert len(outputs) + graph.folded_count == sizes[l - 2] == graph.products[-1].weight.target.i
        for node in graph.products:
            weight = node.weight.target
            assert node.weight.gradient == match_closely(expected["added"][l - 1][j - 1, weight.i])
            assert node.input[:2] == match_closely(
                (expected["a"][l - 1][weight.i], project.network[weight] * delta)
            )
        if l < len(sizes):
            assert graph.a[:2] == match_closely((expected["a"][l][j], expected["back"][l][j]))


def get_script_inputs(passes):
    thetas = {f"Theta{l}": theta for l, theta in passes.project.network.theta.items()}
    return {"X": passes.X, "Y": passes.Y, **thetas}


def get_displayed_result(statement):
    result = statement.result
    return result.values if hasattr(result, "values") else np.array(result.value)


@pytest.mark.parametrize("project", [*RANDOM_PROJECTS, *SATURATED_PROJECTS])
def test_each_numpy_line_computes_displayed_matrix(project):
    passes = build_vectorized_passes(project)
    namespace = {"np": np, "m": len(passes.X), "lam": project.settings.lam, **get_script_inputs(passes)}
    for statement in passes.statements:
        with np.errstate(over="ignore"):
            exec(statement.numpy_code, namespace)
        expected = get_displayed_result(statement)
        np.testing.assert_allclose(
            namespace[statement.variable], expected, 1e-9, 1e-12, equal_nan=False, strict=True
        )


@parametrize_projects
def test_numpy_script_matches_oracle(project):
    passes, settings, network = build_vectorized_passes(project), project.settings, project.network
    namespace = {"lam": settings.lam, **get_script_inputs(passes)}
    exec(passes.format_code("numpy"), namespace)
    J, D = oracle.compute_cost_and_gradient(
        list(network.theta.values()),
        passes.X,
        passes.Y,
        settings.lam,
        settings.penalty,
        **network.function_options,
    )
    assert namespace["J"] == match_closely(J)
    for l, gradient in enumerate(D, 1):
        assert namespace[f"D{l}"] == match_closely(gradient)


@pytest.mark.skipif(not shutil.which("octave"), reason="no Octave")
def test_octave_script_computes_displayed_matrices(tmp_path):
    lines, expected_results = [], []
    for project in (*RANDOM_PROJECTS, *SATURATED_PROJECTS):
        passes = build_vectorized_passes(project)
        lines += ["clear;", f"lambda = {project.settings.lam};"]
        for name, matrix in get_script_inputs(passes).items():
            lines.append(f"{name} = {json.dumps(matrix.tolist()).replace('], [', '; ')};")
        lines.append(passes.format_code("octave"))
        for name, statement in {statement.variable: statement for statement in passes.statements}.items():
            lines.append(f'printf("%.17g ", size({name}), transpose({name})); printf("\\n");')
            expected_results.append(np.atleast_2d(get_displayed_result(statement)))
    (script := tmp_path / "passes.m").write_text("\n".join(lines), encoding="utf-8")
    output = subprocess.check_output(["octave", "--no-gui", "--norc", "--quiet", script], text=True)
    for line, expected in zip(output.splitlines(), expected_results, strict=True):
        assert list(map(float, line.split())) == match_closely([*expected.shape, *expected.ravel()])


def test_batch_beyond_limit_holds_first_rows(monkeypatch):
    monkeypatch.setattr(vectorized, "MAX_BATCH_ACTIVATIONS", 10)
    assert build_vectorized_passes(load_preset("xnor")).X.tolist() == [[0, 0], [0, 1]]
