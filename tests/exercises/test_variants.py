import json
from functools import cache
from itertools import combinations

import numpy as np
import pytest

import nnviz
from nnviz.errors import InputError
from nnviz.exercises.creation import Assignment, format_template
from nnviz.exercises.keys import format_key
from nnviz.exercises.marking import MarkStatus, compute_score, find_first_error, mark_answer, mark_answers
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import EXERCISE_TYPES, generate_variant
from nnviz.exercises.students import Student
from nnviz.nn.architecture import Architecture
from nnviz.notation.notations import NOTATIONS, use_notation
from nnviz.steps.step import Matrix, Value, get_item_expression
from tests.support import simulated_students
from tests.support.notations import filter_foreign_texts
from tests.support.simulated_students import format_value


def create_options(type_id, *network, **options):
    return ExerciseOptions(type_id, 1, Architecture.from_sizes(*network) if network else None, **options)


CASES = {type_id: create_options(type_id) for type_id in EXERCISE_TYPES} | {
    "penalty": create_options("backprop", lam=0.5),
    "l1": create_options("backprop", (2, 2, 1), "tanh", "sigmoid", "cross-entropy", lam=0.3, penalty="l1"),
    "relu": create_options("backprop", (3, 3, 1), "relu", "linear", "squared", lam=1.0),
    "softmax": create_options("backprop", (2, 3, 3, 3), "tanh", "softmax", "cross-entropy"),
    "squared": create_options("backprop", (2, 2, 2), "sigmoid", "sigmoid", "squared"),
    "squared-softmax": create_options("backprop", (2, 2, 2), "tanh", "softmax", "squared"),
    "cost-softmax": create_options("cost", (2, 3, 2), "relu", "softmax", "cross-entropy", lam=1.0),
}


def create_key(variant):
    return json.loads(format_key(Student("id", "", "id"), variant))


@cache
def generate_class(case):
    variants = [generate_variant(CASES[case], f"s{index}") for index in range(15)]
    return [(variant, create_key(variant)) for variant in variants]


def mark_student(variant, key, decimals=None, errors=None):
    answers = simulated_students.Student(decimals, errors).compute_answers(key)
    return mark_answers(variant, {name: format_value(value) for name, value in answers.items()})


@pytest.mark.parametrize("case", [case for case in CASES if case != "gate"])
def test_answers_match_oracle_and_follow_through_formulas(case):
    for variant, key in generate_class(case):
        expected = simulated_students.Student().compute_answers(key)
        assert list(key["answers"]) == list(expected)
        for question in variant.questions:
            np.testing.assert_allclose(key["answers"][question.name], expected[question.name], atol=1e-7)
            if question.compute:
                np.testing.assert_allclose(question.compute(expected), question.expected, atol=1e-7)


@pytest.mark.parametrize("decimals", [None, 4, 3])
@pytest.mark.parametrize("case", CASES)
def test_correct_student_is_marked_correct(case, decimals):
    for variant, key in generate_class(case):
        assert {mark.status for mark in mark_student(variant, key, decimals)} == {MarkStatus.CORRECT}


@pytest.mark.parametrize("case", CASES)
def test_planted_error_costs_only_its_own_step(case):
    for variant, key in generate_class(case)[:4]:
        for question in variant.questions:
            error = (
                np.negative if case == "gate" else lambda v, q=question: v + (0.04 if q.rounding_count else 1)
            )
            marks = mark_student(variant, key, 3, {question.name: error})
            assert [mark.question for mark in marks if not mark.has_credit] == [question]
            assert find_first_error(marks).question is question


@pytest.mark.parametrize("case", [case for case in CASES if case != "gate"])
def test_classic_mistakes_are_distinct_and_named(case):
    for variant, key in generate_class(case)[:3]:
        for question in variant.questions:
            wrong_answers = variant.list_wrong_answers(question)
            for first, second in combinations([question.expected, *(a.value for a in wrong_answers)], 2):
                assert np.abs(first - second).max() > 2 * key["tolerances"][question.name]
            for mistake_id, value in wrong_answers:
                mark = mark_answer(variant, question, format_value(value.round(3)))
                assert (mark.status, mark.mistake_id) == (MarkStatus.WRONG, mistake_id)
                assert all(describe_mistake(mistake_id))


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def test_hand_made_mistakes_are_named_and_followed_through():
    for variant, key in generate_class("backprop"):
        right, theta = simulated_students.Student().compute_answers(key), list(map(np.array, key["theta"]))
        a2, a3, slopes = right["a2"], right["a3"], right["a2"] * (1 - right["a2"])
        back = theta[1][0] * right["delta3"]
        for name, mistake_id, value in [
            ("z2", "bias-omitted", theta[0][:, 1:] @ key["x"]),
            ("z2", "weights-transposed", theta[0][:, 1:].T @ key["x"] + theta[0][:, 0]),
            ("a2", "sigmoid-sign-flipped", 1 - a2),
            ("J", "cost-log10", right["J"] / np.log(10)),
            ("delta3", "sign-flipped", key["y"] - a3),
            ("delta3", "extra-output-derivative", right["delta3"] * a3 * (1 - a3)),
            ("delta2", "missing-hidden-derivative", back[1:]),
            ("delta2", "derivative-of-a", back[1:] * sigmoid(a2) * (1 - sigmoid(a2))),
            ("delta2", "wrong-bias-entry-dropped", back[:-1] * slopes),
            ("Theta1_new", "update-sign-flipped", theta[0] + key["alpha"] * right["D1"]),
        ]:
            marks = mark_student(variant, key, 3, {name: lambda _right, value=value: value})
            assert [(m.question.name, m.mistake_id) for m in marks if not m.has_credit] == [
                (name, mistake_id)
            ]


@pytest.mark.parametrize("constant", [0, 1, -1, 0.0001])
@pytest.mark.parametrize("case", EXERCISE_TYPES)
def test_constant_answers_earn_nothing(case, constant):
    for variant, _key in generate_class(case)[:5]:
        texts = {q.name: format_value(np.full(q.shape, constant)) for q in variant.questions}
        assert compute_score(mark_answers(variant, texts)) == 0


def test_zero_error_earns_no_follow_through():
    variant, key = generate_class("backprop")[0]
    marks = mark_student(variant, key, 3, {"delta3": np.zeros_like})
    assert [mark.has_credit for mark in marks] == [True] * 5 + [False] * 6


def test_small_or_round_wrong_values_keep_follow_through():
    variant, key = generate_class("backprop")[0]
    for name, value in (("z3", 1.0), ("delta3", 0.013)):
        marks = mark_student(variant, key, 4, {name: lambda _right, value=value: np.array([value])})
        assert [mark.question.name for mark in marks if not mark.has_credit] == [name]


def test_two_decimals_are_named_as_the_mistake():
    variant, key = generate_class("backprop")[0]
    assert {mark.mistake_id for mark in mark_student(variant, key, 2) if not mark.has_credit} == {
        "too-few-decimals"
    }


def test_gate_key_computes_its_expression_and_an_output_of_one_half_is_wrong():
    rows = np.array([[k >> 3 & 1, k >> 2 & 1, k >> 1 & 1, k & 1] for k in range(16)])
    for variant, key in generate_class("gate"):
        for gate, question in zip(key["gates"], variant.questions):
            bias, *weights = key["answers"][question.name]
            z = rows @ weights + bias
            assert np.array_equal(z > 0, simulated_students.compute_gate_targets(gate, rows))
            assert mark_answer(variant, question, format_value(question.expected / 1000)).has_credit
            mark = mark_answer(variant, question, format_value([bias - z[z > 0].min(), *weights]))
            assert "z = 0 is not above 0" in mark.message


def test_backpropagation_variants_are_distinct_and_suit_hand_calculation():
    keys = [create_key(generate_variant(CASES["backprop"], str(index))) for index in range(100)]
    assert len({json.dumps(key["answers"]) for key in keys}) == 100
    for key in keys:
        numbers = np.concatenate([np.ravel(values) for values in (*key["theta"], key["x"])])
        assert np.array_equal(numbers, numbers.round(1)) and not np.isin(np.abs(numbers), (0, 1)).any()
        assert all(0.09 < a < 0.91 for a in key["answers"]["a2"] + key["answers"]["a3"])
        assert np.abs(key["answers"]["delta2"]).min() >= 0.02 and max(key["tolerances"].values()) < 0.015


def test_variant_depends_on_seed_and_identifier():
    def get_givens(seed, student_id):
        return generate_variant(ExerciseOptions(seed=seed), student_id).givens

    assert get_givens(1, "007") == get_givens(1, "007")
    assert get_givens(1, "007") not in (get_givens(2, "007"), get_givens(1, "7"))


@pytest.mark.parametrize("notation_id", NOTATIONS)
@pytest.mark.parametrize("case", [*EXERCISE_TYPES, "penalty"])
def test_every_notation_has_consistent_texts_and_steps(case, notation_id):
    with use_notation(notation := NOTATIONS[notation_id]):
        variant = generate_variant(CASES[case], "s1")
        texts = [
            variant.statement,
            format_template(Assignment(Student("s1", "", "s1"), variant), CASES[case]),
        ]
        lines = list(variant.given_lines)
        for question in variant.questions:
            steps = question.build_steps()
            lines += [[question.symbol], *([step.formula] for step in steps)]
            texts += [question.hint, *(text for name in question.mistakes for text in describe_mistake(name))]
            result = steps[-1].lines[-1][-1]
            if isinstance(result, Value | Matrix) and case not in ("gate", "cost"):
                np.testing.assert_allclose(np.ravel(result[0]), question.expected.ravel(), atol=1e-9)
            if question.compute:
                np.testing.assert_allclose(
                    question.compute(variant.expected_values), question.expected, atol=1e-7
                )
        texts += [notation.format_text(get_item_expression(item)) for line in lines for item in line]
        assert "@" not in "".join(texts)
        assert notation_id == "theta" or not filter_foreign_texts(notation_id, texts)
        assert (variant.project is not None) == (case in ("gate", "forward", "cost", "backprop", "penalty"))
        if case == "momentum":
            assert compute_score(mark_student(variant, create_key(variant), 3)) == 1


@pytest.mark.parametrize(
    ("notation_id", "weight_name", "bias_name", "is_transposed"),
    [
        ("dls", "dW1", "db1", False),
        ("mls", "dJ_dW1", "dJ_db1", True),
        ("nielsen", "nabla_w2", "nabla_b2", False),
    ],
)
def test_gradient_has_the_names_and_layout_of_the_notation(
    notation_id, weight_name, bias_name, is_transposed
):
    with use_notation(NOTATIONS[notation_id]):
        key = create_key(generate_variant(CASES["penalty"], "s1"))
    D1 = simulated_students.Student().compute_answers(key)["D1"]
    np.testing.assert_allclose(key["answers"][weight_name], D1[:, 1:].T if is_transposed else D1[:, 1:])
    np.testing.assert_allclose(key["answers"][bias_name], D1[:, 0])


def test_cs231n_penalty_is_not_divided_by_example_count():
    with use_notation(NOTATIONS["cs231n"]):
        key = create_key(generate_variant(create_options("cost", lam=0.2), "s1"))
    squares = sum(np.square(theta)[:, 1:].sum() for theta in key["theta"])
    assert key["answers"]["penalty"] == pytest.approx(0.5 * 0.2 * squares)


def test_shapes_of_open_convolutional_network():
    network = nnviz.create_network((1, 20, 20), "conv:8x5,maxpool:2,conv:4x3:stride=2:pad=1,dropout:0.2", 10)
    variant = generate_variant(ExerciseOptions("shapes", architecture=network.architecture), "s1")
    key = create_key(variant)
    channels, *sides = key["input_shape"]
    first, second, outputs = (
        int(t.split(":")[1].split("x")[0]) for t in key["layers"].split(",") if "pool" not in t
    )
    pooled = [(side - 4) // 2 for side in sides]
    strided = [(side + 2 - 3) // 2 + 1 for side in pooled]
    counts = [
        first * (25 * channels + 1),
        second * (9 * first + 1),
        outputs * (second * np.prod(strided) + 1),
    ]
    shapes = [[first, sides[0] - 4, sides[1] - 4], [first, *pooled], [second, *strided]]
    assert list(key["answers"].values()) == [*shapes, *counts, sum(counts)]
    for question in variant.questions:
        assert np.array_equal(question.compute(variant.expected_values), question.expected)


def test_open_network_keeps_architecture_and_limits_hyperparameters():
    project = nnviz.load("xnor").with_settings(alpha=10.0, lam=0.5)
    variant = generate_variant(ExerciseOptions().with_project(project), "s1")
    assert variant.project.network.architecture == project.network.architecture
    assert (variant.givens["alpha"], variant.givens["lambda"]) == (2.0, 0.5)
    with pytest.raises(InputError, match="too large for hand calculation"):
        generate_variant(ExerciseOptions().with_project(nnviz.load("deep")), "s1")
