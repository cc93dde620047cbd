from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from nnviz import InputError, check
from nnviz.grading.homework import diagnose_variables
from nnviz.io.arrays.literals import parse_variables
from nnviz.nn.mistakes import ALL_MISTAKES, MISTAKES
from nnviz.nn.parameters import Weight
from nnviz.notation.mistake_texts import get_mistake_fix
from nnviz.presets import load_preset
from tests.grading.student_code import compute_cost_and_gradient, unroll_matrices
from tests.support import oracle
from tests.support.cases import (
    FUNCTION_COMBINATIONS,
    REFERENCE,
    create_debug_project,
    create_forum_project,
    create_random_project,
)

FORMAT_SPECS = [".17g", ".5g", ".4g", ".4f"]


def round_values(values, format_spec):
    return np.atleast_2d(np.vectorize(lambda value: float(format(value, format_spec)))(values))


def compute_answer(project, *mistakes, format_spec=".17g"):
    thetas, data = list(project.network.theta.values()), project.data
    J, D = compute_cost_and_gradient(thetas, data.values, data.Y, project.settings.lam, *mistakes)
    return {
        "J": round_values(J, format_spec),
        "grad": round_values(
            unroll_matrices(D, "C" if "row-major-unrolling" in mistakes else "F"), format_spec
        ),
    }


def test_descriptions_list_switchable_mistakes_first():
    assert list(ALL_MISTAKES)[:10] == list(MISTAKES)


def test_published_gradient_is_accepted():
    grad = np.array([REFERENCE["debug_network"]["published"]["gradient_lambda3"]]).T
    diagnosis = diagnose_variables(
        replace(create_debug_project(), mistakes=frozenset(["sign-flipped"])), {"": grad}
    )
    assert diagnosis and (diagnosis.mistakes, diagnosis.differences, str(diagnosis)) == (
        [],
        [],
        "Your gradient is right.",
    )


@pytest.mark.parametrize("model", FUNCTION_COMBINATIONS, ids=lambda model: "-".join(model.values()))
def test_correct_answer_reports_no_mistakes(model):
    for seed, format_spec in enumerate(FORMAT_SPECS):
        penalty = ["l2", "l1"][seed % 2]
        project = create_random_project(seed, penalty=penalty, **model)
        thetas, data = list(project.network.theta.values()), project.data
        J, D = oracle.compute_cost_and_gradient(thetas, data.values, data.Y, 0.7, penalty, **model)
        variables = {f"THETA{l}_grad": round_values(d, format_spec) for l, d in enumerate(D, 1)} | {
            "cost": round_values(J, format_spec)
        }
        diagnosis = diagnose_variables(project, variables)
        assert diagnosis.ok and not diagnosis.mistakes
        unaveraged = {f"D{l}": round_values(5 * d, format_spec) for l, d in enumerate(D, 1)}
        assert diagnose_variables(project, unaveraged).mistakes == [
            "lambda-not-divided-by-m",
            "not-divided-by-m",
        ]


@pytest.mark.parametrize("mistake", [name for name in ALL_MISTAKES if name != "cost-error-not-halved"])
def test_diagnosis_identifies_each_mistake(mistake):
    for seed, format_spec in enumerate(FORMAT_SPECS):
        project = create_random_project(seed)
        diagnosis = diagnose_variables(project, compute_answer(project, mistake, format_spec=format_spec))
        assert not diagnosis and diagnosis.mistakes == [mistake]
        assert get_mistake_fix(mistake) in diagnosis.message


def test_diagnosis_identifies_mistake_pairs():
    masked_pairs = {("missing-hidden-derivative", "derivative-of-a")}
    masked_pairs |= {(other, "no-regularization") for other in list(MISTAKES)[:2]}
    for seed, pair in enumerate(sorted(set(combinations(MISTAKES, 2)) - masked_pairs)):
        project = create_random_project(seed)
        assert diagnose_variables(
            project, compute_answer(project, *pair, format_spec=".5g")
        ).mistakes == list(pair)
    mistakes = ["bias-regularized", "cost-bias-regularized", "cost-log10"]
    assert (
        diagnose_variables(
            create_forum_project(), compute_answer(create_forum_project(), *mistakes, format_spec=".4f")
        ).mistakes
        == mistakes
    )


def test_diagnosis_identifies_unhalved_squared_error():
    assert diagnose_variables(load_preset("mazur"), {"J": np.array([[0.59674]])}).mistakes == [
        "cost-error-not-halved"
    ]


def test_diagnosis_lists_undetectable_mistakes():
    diagnosis = diagnose_variables(
        create_debug_project(0), compute_answer(create_debug_project(0), "bias-regularized")
    )
    assert diagnosis.ok and "λ = 0" in diagnosis.message and "bias-regularized" in diagnosis.unrevealed
    linear = create_random_project(0, activation="linear")
    assert "derivative-of-a" in diagnose_variables(linear, compute_answer(linear)).unrevealed
    # With m = 2, omitting the factor 1/m and omitting the factor ½ both double J.
    mazur = load_preset("mazur")
    duplicated_project = replace(
        mazur, data=mazur.data.from_arrays(mazur.data.values[[0, 0]], mazur.data.Y[[0, 0]], "values")
    )
    diagnosis = diagnose_variables(duplicated_project, {"J": np.array([[0.59674]])})
    assert {*diagnosis.mistakes, *diagnosis.alternatives[0]} == {
        "cost-not-divided-by-m",
        "cost-error-not-halved",
    }
    assert "cannot tell" in diagnosis.message


def test_unexplained_answer_lists_differing_entries():
    project = create_debug_project()
    variables = compute_answer(project)
    variables["grad"][0, [20, 22]] += [0.01, 0.5]
    diagnosis = diagnose_variables(project, variables)
    assert not diagnosis.ok and not diagnosis.mistakes
    assert [weight for weight, *_values in diagnosis.differences] == [Weight(2, 3, 0), Weight(2, 1, 0)]
    assert diagnosis.differences[0][1:] == pytest.approx((0.597401, 0.097401), abs=1e-6)
    assert (
        "D1 is right" in diagnosis.message and "2 of 18 entries, all in the bias column" in diagnosis.message
    )


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda grad: 3 * grad, "3 times"),
        (lambda grad: 0 * grad, "all zeros"),
        (lambda grad: grad * np.nan, "NaN"),
        (lambda grad: grad * np.inf, "infinity"),
        (lambda grad: grad.round(2), "few digits"),
    ],
)
def test_diagnosis_message_describes_error_pattern(transform, message):
    diagnosis = diagnose_variables(
        create_debug_project(), {"grad": transform(compute_answer(create_debug_project())["grad"])}
    )
    assert not diagnosis and message in diagnosis.message


def test_octave_scale_factor_and_float32_are_accepted():
    project = create_debug_project(3e4)
    grad = compute_answer(project)["grad"]
    assert diagnose_variables(project, {"grad": (grad / 100).round(4) * 100})
    assert diagnose_variables(project, {"grad": grad.astype(np.float32)})


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"Theta1": np.ones((5, 4))}, "No answer"),
        ({"D1": np.ones((4, 5))}, "must be 5×4"),
        ({"D3": np.ones((4, 5))}, "no D3"),
        ({"grad": np.ones((1, 37))}, "38 weights"),
        ({"J": np.ones((5, 1))}, "one number"),
    ],
)
def test_invalid_answer_is_rejected(variables, message):
    with pytest.raises(InputError, match=message):
        diagnose_variables(create_debug_project(), variables)


def create_course_function(
    *mistakes, input_order="F", output_order="F", encode_labels=lambda y, K: np.eye(K)[y - 1]
):
    def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_=0.0):
        split_index = hidden_layer_size * (input_layer_size + 1)
        Theta1 = nn_params[:split_index].reshape(hidden_layer_size, -1, order=input_order)
        Theta2 = nn_params[split_index:].reshape(num_labels, -1, order=input_order)
        J, D = compute_cost_and_gradient(
            [Theta1, Theta2], X, encode_labels(y, num_labels), lambda_, *mistakes
        )
        return J, unroll_matrices(D, output_order)

    return nnCostFunction


@pytest.mark.parametrize("order", "FC")
@pytest.mark.parametrize(
    "encode_labels", [lambda y, K: np.eye(K)[y - 1], lambda y, K: np.eye(K)[y], lambda y, K: y]
)
def test_check_supports_course_signature_in_every_convention(order, encode_labels):
    assert check(create_course_function(input_order=order, output_order=order, encode_labels=encode_labels))
    mistakes = ["lambda-not-divided-by-m", "derivative-of-a"]
    assert (
        check(
            create_course_function(
                *mistakes, input_order=order, output_order=order, encode_labels=encode_labels
            )
        ).mistakes
        == mistakes
    )


@pytest.mark.parametrize(("input_order", "output_order"), ["FC", "CF"])
def test_mixed_array_orders_report_unrolling_mistake(input_order, output_order):
    assert check(create_course_function(input_order=input_order, output_order=output_order)).mistakes == [
        "row-major-unrolling"
    ]


def test_check_supports_alternative_signatures_and_return_types():
    def compute_with_separate_matrices(Theta1, Theta2, X, y, lam):
        J, D = compute_cost_and_gradient([Theta1, Theta2], X, np.eye(3)[y - 1], lam)
        Theta1[:, 0] = 0
        return J, *D

    assert check(compute_with_separate_matrices)
    assert check(lambda thetas, X, Y, lam: compute_cost_and_gradient(thetas, X, Y, lam))
    assert check(lambda thetas, X, Y, *, reg: compute_cost_and_gradient(thetas, X, Y, reg)[0])
    assert check(lambda t, a, b, c: dict(enumerate(compute_cost_and_gradient([t[1], t[2]], a, b, c)[1], 1)))
    assert check(
        lambda thetas, X, Y, lam: unroll_matrices(compute_cost_and_gradient(thetas, X, Y, lam)[1]).tolist()
    )
    assert (
        "column of ones"
        in check(lambda thetas, X, Y, lam: compute_cost_and_gradient(thetas, X[:, 1:], Y, lam)).message
    )
    assert "λ = 0" in check(lambda thetas, X, Y: compute_cost_and_gradient(thetas, X, Y, 0)).message
    diagnosis = check(
        lambda thetas, X, Y, lam: compute_cost_and_gradient(thetas, X, Y, lam, "lambda-not-divided-by-m")
    )
    assert diagnosis.relative_difference == pytest.approx(0.555439, abs=1e-6)


@pytest.mark.parametrize("pack_gradient", [lambda D: [unroll_matrices(D, "F")], lambda D: D])
def test_non_scalar_cost_is_rejected(pack_gradient):
    def compute_unsummed_cost(Theta1, Theta2, X, y, lam):
        return np.ones((3, 3)), *pack_gradient(
            compute_cost_and_gradient([Theta1, Theta2], X, np.eye(3)[y - 1], lam)[1]
        )

    report = check(compute_unsummed_cost)
    assert (
        report.verdict == "wrong" and "has the shape (3, 3), and the expected shape is ()" in report.message
    )


def test_diagnosis_accepts_mixed_variable_notations():
    project = create_debug_project()
    J, (D1, D2) = compute_cost_and_gradient(
        list(project.network.theta.values()), project.data.values, project.data.Y, 3
    )
    assert not diagnose_variables(project, {"D1": D1 + 1, "Theta2_grad": D2})
    diagnosis = diagnose_variables(project, {"Theta1_grad": D1, "d2": np.ones((5, 5)), "d3": np.ones((5, 3))})
    assert diagnosis.values == {"Theta1_grad": "right", "d2": "wrong", "d3": "wrong"}
    for text in ("J(Θ) = {}\nD⁽¹⁾ = {}", "Cost: {}\nD(1) = {}"):
        text_diagnosis = diagnose_variables(project, parse_variables(text.format(J + 1, D1.tolist())))
        assert not text_diagnosis and "Your J is" in text_diagnosis.message


def test_check_accepts_custom_network():
    project = create_random_project(3)
    arguments = (project.network, project.data.values, project.data.class_indices + 1, 0.5)
    assert check(
        lambda thetas, X, Y, lam: compute_cost_and_gradient(thetas, X, Y, lam, "sign-flipped"), *arguments
    ).mistakes == ["sign-flipped"]
    with pytest.raises(InputError, match="together"):
        check(compute_cost_and_gradient, project.network)


def test_student_exception_is_chained():
    def raise_key_error(thetas, X, Y, lam):
        _J, _D = compute_cost_and_gradient(thetas, X, Y, lam)
        return {}["typo"]

    with pytest.raises(InputError, match="KeyError") as exception_info:
        check(raise_key_error)
    assert isinstance(exception_info.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("function", "message"),
    [(3.0, "itself"), (lambda theta: 0, "how to call"), (lambda thetas, X, y, lam: None, "NoneType")],
)
def test_invalid_function_is_rejected(function, message):
    with pytest.raises(InputError, match=message):
        check(function)
