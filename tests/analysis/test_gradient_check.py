from dataclasses import replace

import numpy as np
import pytest

from nnviz import InputError, Network
from nnviz.analysis.cost_surface import compute_cost_curve, compute_cost_surface
from nnviz.analysis.gradient_check import check_gradient
from nnviz.datasets.dataset import Dataset
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.parameters import Weight
from nnviz.presets import create_truth_table, load_preset
from nnviz.project.project import Project
from tests.support import oracle
from tests.support.cases import FUNCTION_COMBINATIONS, REFERENCE, create_debug_project, create_random_project


def with_mistakes(project, *mistakes):
    return replace(project, mistakes=frozenset(mistakes))


def train_project(project, epoch_count, **settings):
    project = project.with_settings(**settings)
    trainer = project.create_trainer()
    list(trainer.run_passes(epoch_count))
    return project.with_weights(trainer.objective.weights)


def create_unscaled_project(scale):
    X = np.random.default_rng(0).uniform(0.3, 1, (50, 2)) * scale
    return Project(
        Network([[[1, 0, 0]]]), Dataset.from_arrays(X, 1.0 * (X.sum(axis=1, keepdims=True) > 1.2 * scale))
    )


def test_gradient_check_matches_published_values():
    result = check_gradient(create_debug_project())
    assert result.ok and result.relative_difference < 1e-9
    assert result.weights[:6] == (*(Weight(1, j, 0) for j in range(1, 6)), Weight(1, 1, 1))
    published = REFERENCE["debug_network"]["published"]["gradient_lambda3"]
    np.testing.assert_allclose([result.analytic, result.numeric], [published] * 2, rtol=1e-4)
    mistake_result = check_gradient(with_mistakes(create_debug_project(), "lambda-not-divided-by-m"))
    assert mistake_result.relative_difference == pytest.approx(0.555439, abs=1e-6)
    assert mistake_result.agreement_mask.tolist() == [weight.i == 0 for weight in mistake_result.weights]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_every_mistake_is_detected(mistake):
    for project in (
        create_debug_project(),
        create_random_project(1, activation="tanh"),
        load_preset("xor").with_settings(lam=0.001),
    ):
        assert not check_gradient(with_mistakes(project, mistake)).ok
    for epsilon in (1e-14, 10):
        assert not check_gradient(with_mistakes(create_debug_project(), mistake), epsilon).ok


@pytest.mark.parametrize("mistake", list(MISTAKES)[3:])
def test_mistakes_are_detected_on_saturated_gate(mistake):
    assert not check_gradient(with_mistakes(load_preset("xnor"), mistake)).ok


@pytest.mark.parametrize("model", FUNCTION_COMBINATIONS, ids=lambda model: "-".join(model.values()))
def test_correct_gradients_pass(model):
    for seed, penalty in enumerate(["l2", "l1"]):
        project = create_random_project(seed, penalty=penalty, **model)
        weights = project.network.weights
        for test_weights in (weights, 0 * weights, 1e-7 * weights, 40 * weights, (2 * weights).round()):
            assert check_gradient(project.with_weights(test_weights)).ok
        assert not check_gradient(with_mistakes(project, "not-divided-by-m")).ok


@pytest.mark.parametrize("name", ["and", "not", "xnor", "full-adder"])
@pytest.mark.parametrize("scale", [0, 1, 3, 10, 100])
def test_gate_passes_or_is_inconclusive_for_vanishing_gradient(name, scale):
    result = check_gradient(load_preset(name).with_weights(scale * load_preset(name).network.weights))
    assert result.agreement_mask.all()
    assert result.status == ("right" if np.abs(result.analytic).max() > 1e-10 else "inconclusive")
    assert result.passed is (True if result.ok else None)


def test_verdict_states_cause_of_discrepancy():
    relu = Project(
        Network([[[0, 1, 1], [-1, 1, 1]], [[0.3, 1, -2]]], "relu", "linear"), create_truth_table("0110")
    )
    converged = train_project(create_debug_project(), 200, optimizer="lbfgs")
    for project, epsilon, cause in [
        (create_debug_project(), 1e-12, "ε is so small"),
        (create_debug_project(), 0.5, "ε is so large"),
        (create_unscaled_project(100), 1e-4, "inputs are large"),
        (create_unscaled_project(1e8), 1e-4, "inputs are large"),
        (relu, 1e-4, "corner"),
        (
            create_debug_project().with_settings(penalty="l1").with_weight_values({Weight(1, 1, 1): 3e-9}),
            1e-4,
            "corner",
        ),
        (converged, 1e-4, "almost zero"),
        (with_mistakes(create_debug_project(0), "no-regularization"), 1e-4, "do not show"),
    ]:
        result = check_gradient(project, epsilon)
        assert result.ok and cause in result.verdict
    assert not check_gradient(with_mistakes(create_unscaled_project(1e8), "not-divided-by-m")).ok
    assert not check_gradient(with_mistakes(relu, "sign-flipped")).ok


def test_large_networks_are_sampled_in_every_layer(monkeypatch):
    monkeypatch.setattr("nnviz.analysis.gradient_check.TIME_BUDGET_SECONDS", 0.05)
    project, fractions = load_preset("digits").with_settings(lam=1.0), []
    result = check_gradient(project, on_progress=fractions.append)
    assert result.ok and result.weight_count == 10285 and "sample" in result.verdict
    assert {(l, i == 0) for l, _j, i in result.weights} == {(1, True), (1, False), (2, True), (2, False)}
    assert fractions == sorted(fractions) and fractions[-1] == 1
    mistake_result = check_gradient(with_mistakes(project, "bias-regularized"))
    assert mistake_result.weights == result.weights and "Only biases" in mistake_result.verdict


def test_progress_callback_cancels_check():
    def cancel_check(_fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        check_gradient(create_debug_project(), on_progress=cancel_check)


@pytest.mark.parametrize("epsilon", [0, -1, np.nan, np.inf])
def test_invalid_epsilon_is_rejected(epsilon):
    with pytest.raises(InputError, match="ε"):
        check_gradient(create_debug_project(), epsilon)


def test_overflow_is_rejected():
    project = create_random_project(0, activation="linear", output="linear")
    with pytest.raises(InputError, match="overflows"):
        check_gradient(project.with_weights(1e200 * project.network.weights))


def test_cost_surface_matches_oracle():
    project, x_weight, y_weight = create_debug_project(), Weight(1, 2, 3), Weight(2, 1, 0)

    def compute_expected_cost(values):
        thetas = list(project.with_weight_values(values).network.theta.values())
        return oracle.compute_cost_and_gradient(thetas, project.data.values, project.data.Y, 3.0)[0]

    xs, ys = np.array([-1.0, 0, 2]), np.array([0.5, 3])
    np.testing.assert_allclose(
        compute_cost_curve(project, x_weight, xs), [compute_expected_cost({x_weight: x}) for x in xs]
    )
    expected = [[compute_expected_cost({x_weight: x, y_weight: y}) for x in xs] for y in ys]
    np.testing.assert_allclose(compute_cost_surface(project, x_weight, y_weight, xs, ys), expected)
    with pytest.raises(InputError):
        compute_cost_curve(project, Weight(3, 1, 0), xs)
