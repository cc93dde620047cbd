import re
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import pytest

import nnviz
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.propagation import Propagation
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.mistake_texts import get_mistake_title
from nnviz.notation.notations import THETA
from nnviz.notation.symbols import Quantity, Symbol, flatten_expression
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.inspection import explain_unit, explain_weight
from nnviz.steps.sequence import GRANULARITIES, StepSequence
from nnviz.steps.step import Matrix, StepKey, Trace, Value
from tests.support import oracle
from tests.support.cases import (
    FUNCTION_COMBINATIONS,
    REFERENCE,
    create_classification_project,
    create_forum_project,
    create_random_project,
)

parametrize_models = pytest.mark.parametrize(
    "model", FUNCTION_COMBINATIONS, ids=lambda model: "-".join(model.values())
)


def assert_close(actual, expected):
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), rtol=1e-8, atol=1e-11)


def get_named_values(line):
    """Return (name, scalar or matrix) for each named value in `line`."""
    return [(item.name, item[0]) for item in line if isinstance(item, Value | Matrix)]


def to_key(expression):
    """Return the symbols of `expression` and the operators between them, as a hashable tuple."""
    groups = groupby(filter(None, flatten_expression(expression)), lambda part: isinstance(part, str))
    return tuple(part for is_text, parts in groups for part in (["".join(parts)] if is_text else parts))


class ExpectedValues:
    """The oracle's values for one iteration, keyed by the symbols that name them in a step."""

    def __init__(self, project):
        self.function_options, settings, data = (
            project.network.function_options,
            project.settings,
            project.data,
        )
        self.thetas, self.X, self.Y = list(project.network.theta.values()), data.values, data.Y
        self.examples = [
            oracle.trace_example(self.thetas, x, y, **self.function_options) for x, y in zip(self.X, self.Y)
        ]
        self.alpha, self.penalty = settings.alpha, (settings.lam, settings.penalty)
        _J, self.D = oracle.compute_cost_and_gradient(
            self.thetas, self.X, self.Y, *self.penalty, **self.function_options
        )
        self.updated_thetas = [theta - self.alpha * D for theta, D in zip(self.thetas, self.D)]

    def compute_Delta(self, l, example_count):
        return sum((example["added"][l] for example in self.examples[:example_count]), 0 * self.thetas[l - 1])

    def compute_costs(self, thetas):
        data, J = (
            oracle.compute_cost_and_gradient(thetas, self.X, self.Y, *penalty, **self.function_options)[0]
            for penalty in ((), self.penalty)
        )
        return [data, J - data, J]

    def compute_example_values(self, n, kind):
        example, y, L = self.examples[n], self.Y[n], len(self.thetas) + 1
        h = np.array(example["a"][L])
        a, z, delta = (
            partial(Symbol, q) for q in (Quantity.ACTIVATION, Quantity.WEIGHTED_INPUT, Quantity.ERROR)
        )
        h_k, y_k = Symbol(Quantity.OUTPUT, row="k"), Symbol(Quantity.TARGET, row="k")
        expected = {
            to_key(Quantity.INPUT): self.X[n],
            to_key(Quantity.EXAMPLE_COST): example["J"],
            to_key(Quantity.LEARNING_RATE): self.alpha,
            to_key(t"Σ_{{k}} ({h_k} − {y_k}) {h_k}"): (h - y) @ h,
            to_key(t"Σ_{{k}} exp {z(row='k')}"): np.exp(example["z"][L]).sum(),
        }

        def add_vector(symbol, values, start_index=1, prefix="", suffix=""):
            for j, value in [(None, values), *enumerate(values, start_index)]:
                expected[to_key(t"{prefix}{symbol._replace(row=j)}{suffix}")] = value

        add_vector(Symbol(Quantity.TARGET), y)
        add_vector(a(L), 1 - h, prefix="1 − ")
        for l, values in example["a"].items():
            add_vector(a(l), values, start_index=int(l == L))
            expected[to_key(t"({a(l)})^{{T}}")] = values
            if kind is StepKind.ACTIVATION and l < L:  # the bias unit is added by the next step
                expected[to_key(a(l))] = values[1:]
        for l, values in example["z"].items():
            add_vector(z(l), values)
            add_vector(delta(l), example["delta"][l])
            options = self.function_options
            name = options["output"] if l == L else oracle.get_activation(options["activation"], l)
            if g := oracle.DERIVATIVES.get(name):
                add_vector(z(l), list(map(g, values)), prefix=t"{Quantity.ACTIVATION_FUNCTION}′(", suffix=")")
        for l, back in example["back"].items():
            product = t"({Symbol(Quantity.WEIGHT, l)})^{{T}} {delta(l + 1)}"
            expected |= {to_key(t"[{product}]_{{{i}}}"): value for i, value in enumerate(back)}
            expected |= {to_key(product): back, to_key(t"[{product}]_{{1…{len(back) - 1}}}"): back[1:]}
        return expected

    def compute_named_values(self, n, kind):
        """Return the values for example index `n`, and the new Δ and Θ if a step of `kind` updates them."""
        expected, updated, m = self.compute_example_values(n, kind), {}, len(self.X)
        mean_factor = rt"\frac{{1}}{{{Quantity.EXAMPLE_COUNT}}} "
        penalty_factor = rt"\frac{{{Quantity.REGULARIZATION}}}{{{Quantity.EXAMPLE_COUNT}}} "
        if self.penalty[1] == "l1":
            penalty_factor += t"sign "

        def add_matrix(destination, quantity, l, values, factor=""):
            entries = {Symbol(quantity, l): values}
            entries |= {Symbol(quantity, l, j): row for j, row in enumerate(values, 1)}
            entries |= {Symbol(quantity, l, j + 1, i): value for (j, i), value in np.ndenumerate(values)}
            destination.update({to_key(t"{factor}{symbol}"): value for symbol, value in entries.items()})

        example_count = {StepKind.ACCUMULATION: n, StepKind.EXAMPLE: n + 1}.get(kind, m)
        for l, (theta, D, updated_theta) in enumerate(zip(self.thetas, self.D, self.updated_thetas), 1):
            expected[to_key(t"({Symbol(Quantity.WEIGHT, l)})^{{T}}")] = theta.T
            mean = self.compute_Delta(l, m) / m
            add_matrix(expected, Quantity.WEIGHT, l, theta)
            add_matrix(expected, Quantity.GRADIENT, l, D)
            add_matrix(expected, Quantity.ACCUMULATOR, l, self.compute_Delta(l, example_count))
            add_matrix(expected, Quantity.ACCUMULATOR, l, mean, mean_factor)
            add_matrix(expected, Quantity.WEIGHT, l, D - mean, penalty_factor)
            add_matrix(updated, Quantity.ACCUMULATOR, l, self.compute_Delta(l, n + 1))
            add_matrix(updated, Quantity.WEIGHT, l, updated_theta)
        return expected, updated if kind in (StepKind.ACCUMULATION, StepKind.UPDATE) else {}

    def assert_step_values(self, step, n):
        if step.step_key.kind == StepKind.TOTAL_COST:
            for line, thetas in zip(step.lines, (self.thetas, self.updated_thetas), strict=True):
                assert_close([value for _name, value in get_named_values(line)], self.compute_costs(thetas))
            return
        expected, updated = self.compute_named_values(n, step.step_key.kind)
        for line in step.lines:
            for item in line:
                if isinstance(item, Value | Matrix):
                    assert_close(
                        item[0], (updated if updated and item is line[-1] else expected)[to_key(item.name)]
                    )


def assert_equations_hold(step, project):
    """Evaluate each equation in `step.lines` and assert that its sides are equal."""
    g = project.network.architecture.get_activation(max(2, step.step_key.l))
    scope = {"ln": np.log, "exp": np.exp}
    scope["g"] = (
        np.vectorize(oracle.ACTIVATIONS[g])
        if g in oracle.ACTIVATIONS
        else lambda z: np.exp(z) / np.exp(z).sum()
    )
    for line in step.lines:
        text = ""
        for k, item in enumerate(line):
            if isinstance(item, Value | Matrix):
                scope[f"v{k}"] = item[0]
                text += f"(v{k})"
            elif item == "·" and isinstance(line[k - 1], Matrix):
                text += "@"
            else:
                text += THETA.format_markup(item)
        if step.step_key.kind == StepKind.DROP_BIAS:
            assert_close(np.delete(line[0].values, line[0].dropped_row), line[-1].values)
        if "⋯" in text or "→" in text:
            continue
        text = re.sub(r"\\frac\{1\}\{(\d+)\}·", r"1/\1*", text)
        for old, new in {"−": "-", "·": "*", "⊙": "*", r"\frac{1}{2}": "0.5*", "^{2}": "**2"}.items():
            text = text.replace(old, new)
        sides = [eval(side, scope) for side in text.split(" = ") if re.search(r"\(v\d", side)]
        assert (
            len(sides) == 2 or step.step_key.kind in (StepKind.INPUT, StepKind.BIAS) or step.step_key.l == 1
        )
        for side in sides[1:]:
            assert_close(sides[0], side)


def list_weights(project):
    thetas = project.network.theta.items()
    return [Weight(l, j + 1, i) for l, theta in thetas for j, i in np.ndindex(theta.shape)]


def build_explanations(project, row):
    trace, evaluation, sizes = Trace.from_row(project, row), evaluate_project(project), project.network.sizes
    units = [Unit(l, j) for l, size in enumerate(sizes, 1) for j in range(1, size + 1)]
    return (
        [explain_unit(trace, unit) for unit in units],
        {weight: explain_weight(trace, weight, evaluation) for weight in list_weights(project)},
    )


@parametrize_models
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_step_values_match_oracle(model, penalty):
    project = create_random_project(
        FUNCTION_COMBINATIONS.index(model) + 50 * (penalty == "l1"), penalty=penalty, m=2, **model
    )
    project = project.with_settings(alpha=0.05)
    expected_values = ExpectedValues(project)
    for granularity in GRANULARITIES:
        step_sequence = StepSequence(project, granularity)
        for index in range(len(step_sequence)):
            step = step_sequence[index]
            expected_values.assert_step_values(step, step_sequence.locate_step(index)[0])
            assert_equations_hold(step, project)


def test_steps_use_the_activation_of_each_layer():
    project = create_random_project(0, m=3, activation=["relu", "tanh", "sigmoid"])
    expected_values, (unit_steps, _weight_steps) = ExpectedValues(project), build_explanations(project, 1)
    for step in unit_steps:
        expected_values.assert_step_values(step, 1)
        assert_equations_hold(step, project)


@parametrize_models
def test_explanation_values_match_oracle(model):
    project = create_random_project(
        FUNCTION_COMBINATIONS.index(model),
        penalty=["l2", "l1"][FUNCTION_COMBINATIONS.index(model) % 2],
        m=3,
        **model,
    )
    expected_values, (units, weights) = ExpectedValues(project), build_explanations(project, 1)
    for step in units:
        expected_values.assert_step_values(step, 1)
        assert_equations_hold(step, project)
    for (l, j, i), step in weights.items():
        (*terms, total), gradient = step.lines
        pairs = [(example["a"][l][i], example["delta"][l + 1][j - 1]) for example in expected_values.examples]
        assert_close([value for _name, value in get_named_values(terms)], pairs)
        expected_values.assert_step_values(replace(step, lines=[[total], gradient]), 1)
        assert_equations_hold(step, project)


@pytest.mark.parametrize("mistakes", [*([name] for name in MISTAKES), list(MISTAKES)], ids="+".join)
def test_steps_with_mistakes_are_consistent_and_name_mistake(mistakes):
    for seed in (0, 1, 3, 6, 14):
        project = replace(
            create_random_project(seed, m=2, **FUNCTION_COMBINATIONS[seed]), mistakes=frozenset(mistakes)
        )
        project = project.with_settings(alpha=0.01)
        units, weights = build_explanations(project, 0)
        steps = [*StepSequence(project, "layer"), *StepSequence(project, "unit")]
        for step in [*steps, *units, *weights.values()]:
            assert_equations_hold(step, project)
        explanation_text = " ".join(step.explanation for step in steps)
        assert len(mistakes) > 1 or get_mistake_title(mistakes[0]) in explanation_text
        assert not any("∂J" in step.formula for step in weights.values())
        displayed_values = [
            step.lines[0][-1].values
            for step in StepSequence(project)
            if step.step_key.kind == StepKind.GRADIENT
        ]
        assert_close(np.concatenate([D.ravel() for D in displayed_values]), evaluate_project(project).D)


def test_term_targets_reference_displayed_weight():
    project = create_random_project(4, m=1)
    for step in [*StepSequence(project, "layer"), *StepSequence(project, "unit")]:
        for item in (
            step.lines[0] if step.step_key.kind in (StepKind.WEIGHTED_INPUT, StepKind.WEIGHTED_DELTA) else ()
        ):
            if isinstance(item, Value) and isinstance(item.target, Weight):
                assert project.network[item.target] == item.value
            elif isinstance(item, Matrix) and isinstance(item.target(0, 0), Weight):
                assert all(
                    project.network[item.target(*entry_index)] == v
                    for entry_index, v in np.ndenumerate(item.values)
                )


@pytest.mark.parametrize("granularity", GRANULARITIES)
def test_Delta_accumulation_is_independent_of_access_order(granularity):
    project = create_random_project(2)
    expected_values, step_sequence = ExpectedValues(project), StepSequence(project, granularity)
    for n in (3, 0, 4, 1, 2, 2):
        for l, Delta in step_sequence.compute_Delta((n + 1) * len(step_sequence.example_keys) - 1).items():
            assert_close(Delta, expected_values.compute_Delta(l, n + 1))
            assert_close(
                step_sequence.compute_Delta(n * len(step_sequence.example_keys))[l],
                expected_values.compute_Delta(l, n + (granularity == "example")),
            )
    assert_close(step_sequence.compute_Delta(len(step_sequence) - 1)[1], expected_values.compute_Delta(1, 5))


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_update_step_equals_one_training_iteration(optimizer, batch_size):
    settings = {"optimizer": optimizer, "alpha": 0.1, "lam": 0.7, "batch_size": batch_size}
    project, start = create_random_project(1).with_settings(**settings), (0, None)
    initial_network = project.network
    for iterations in (1, 2):  # iteration 2 depends on the optimizer state
        step_sequence = StepSequence(project, "layer", None, *start)
        run = nnviz.train(
            initial_network, project.data.values, project.data.Y, iterations=iterations, **settings
        )
        assert_close(step_sequence.updated_project.network.weights, run.network.weights)
        for l, theta in run.network.theta.items():
            step = step_sequence[step_sequence.update_index + l - 1]
            assert_close(step.lines[0][-1].values, theta)
            assert_equations_hold(step, project)
        assert_close(step_sequence[len(step_sequence) - 1].lines[1][-1].value, run.costs[-1])
        project, start = (
            step_sequence.updated_project,
            (step_sequence.trainer.iteration, step_sequence.trainer.optimizer_state),
        )


def test_step_propagation_cost_is_independent_of_example_count(monkeypatch):

    forward, column_counts, column_totals = Propagation.forward, [], []
    monkeypatch.setattr(
        Propagation, "forward", lambda run, x: column_counts.append(x.shape[1]) or forward(run, x)
    )
    for m in (4, 5000):
        step_sequence = StepSequence(create_random_project(3, m=m))
        assert all(step_sequence[index] for index in range(3 * len(step_sequence.example_keys)))
        column_totals.append(sum(column_counts))
        column_counts.clear()
    assert column_totals[0] == column_totals[1]


def test_long_sum_shows_largest_terms_and_ellipsis():
    project = create_classification_project(nnviz.Network.random([12, 2], 0), np.ones((1, 12)), [1], 0.0)
    line = explain_unit(Trace.from_row(project, 0), Unit(2, 1)).lines[0]
    displayed_values = sorted(
        abs(value) for name, value in get_named_values(line) if name.quantity is Quantity.WEIGHT
    )
    assert " + ⋯" in line and displayed_values == sorted(abs(project.network.theta[1][0]))[-3:]


def test_saturated_output_cost_avoids_log_zero():
    project = create_classification_project(
        nnviz.Network([[[40.0, 0.0], [0.0, 0.0]]]), np.ones((1, 1)), [2], 0.0
    )
    assert_equations_hold(
        next(step for step in StepSequence(project) if step.step_key.kind == StepKind.COST), project
    )


def get_step_results(step_sequence, step_key):
    return [step.lines[0][-1][0] for step in step_sequence if step.step_key == step_key]


def test_forum_case_deltas_match_reference():
    step_sequence, computed = StepSequence(create_forum_project()), REFERENCE["forum_case"]["computed"]
    assert_close(get_step_results(step_sequence, StepKey(StepKind.HIDDEN_DELTA, 2)), computed["delta2"])
    assert_close(get_step_results(step_sequence, StepKey(StepKind.OUTPUT_DELTA, 3)), computed["delta3"])


def test_mazur_steps_match_published_values():
    step_sequence, published = StepSequence(nnviz.load("mazur")), REFERENCE["mazur"]["published"]
    updated_thetas = [get_step_results(step_sequence, StepKey(StepKind.UPDATE, l))[0] for l in (1, 2)]
    actual = {
        "a2": get_step_results(step_sequence, StepKey(StepKind.ACTIVATION, 2)),
        "h": get_step_results(step_sequence, StepKey(StepKind.ACTIVATION, 3)),
        "E": get_step_results(step_sequence, StepKey(StepKind.COST, 3)),
        "w1_to_w8_after": [theta[:, 1:] for theta in updated_thetas],
    }
    for name, expected in published.items():
        np.testing.assert_allclose(np.ravel(actual[name]), expected, atol=1e-8)
    assert [theta[:, 0].tolist() for theta in updated_thetas] == [[0.35, 0.35], [0.6, 0.6]]
    assert_equations_hold(step_sequence[step_sequence.update_index], step_sequence.project)
    unlocked_sequence = StepSequence(replace(step_sequence.project, locks=frozenset()))
    for sequence, name in ((step_sequence, "locked"), (unlocked_sequence, "free")):
        assert_close(
            sequence[len(sequence) - 1].lines[1][-1].value,
            REFERENCE["mazur"]["computed"][f"E_after_one_step_biases_{name}"],
        )
