"""Answers in each course's names, computed here with that course's formulas."""

from dataclasses import replace

import numpy as np
import pytest

from nnviz import Network
from nnviz.datasets.dataset import Dataset
from nnviz.grading.homework import diagnose_variables
from nnviz.i18n import set_language
from nnviz.io.arrays.literals import parse_variables
from nnviz.nn.mistakes import ALL_MISTAKES, MISTAKES
from nnviz.nn.settings import Settings
from nnviz.notation.mistake_texts import get_mistake_fix, get_mistake_title, list_applicable_mistakes
from nnviz.notation.notations import CS231N, DLS, MLS, NIELSEN, NOTATIONS, THETA, use_notation
from nnviz.project.project import Project
from tests.support.courses import find_foreign_symbols

M, LAMBDA = 5, 1.5
X = np.random.default_rng(0).normal(size=(3, M))
Y = np.eye(3)[:, [0, 2, 1, 1, 0]]
# Every matrix is square, so only the notation can orient it.
PROJECT = Project(Network.random([3, 3, 3], 1), Dataset.from_arrays(X.T, Y.T), Settings(lam=LAMBDA))
(b1, W1), (b2, W2) = (np.hsplit(theta, [1]) for theta in PROJECT.network.theta.values())
Z1 = W1 @ X + b1
A1 = 1 / (1 + np.exp(-Z1))
Z2 = W2 @ A1 + b2
A2 = 1 / (1 + np.exp(-Z2))
dZ2 = A2 - Y
dZ1 = W2.T @ dZ2 * A1 * (1 - A1)
DATA_COST = -(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)).sum() / M
SQUARES = (W1**2).sum() + (W2**2).sum()


def compute_dls_gradients(rate=LAMBDA / M):
    return {
        "dW1": dZ1 @ X.T / M + rate * W1,
        "db1": dZ1.mean(axis=1, keepdims=True),
        "dW2": dZ2 @ A1.T / M + rate * W2,
        "db2": dZ2.mean(axis=1, keepdims=True),
    }


def compute_cs231n_gradients(rate):
    return {name[1:]: array.T.squeeze() for name, array in compute_dls_gradients(rate).items()}


def check_answer(notation, answer, project=PROJECT):
    variables = parse_variables(answer) if isinstance(answer, str) else answer
    return diagnose_variables(project, variables, notation=notation)


@pytest.mark.parametrize("notation", [DLS, THETA], ids=["dls", "theta"])
def test_dls_answer_is_right(notation):
    values = {"Z1": Z1, "A1": A1, "AL": A2, "dZ2": dZ2, "dZ1": dZ1, "lambd": LAMBDA}
    cost = DATA_COST + LAMBDA / (2 * M) * SQUARES
    diagnosis = check_answer(
        notation, f"cost = {cost}\ncache = {values!r}\ngrads = {compute_dls_gradients()!r}"
    )
    assert diagnosis.ok and len(diagnosis.values) == 11


def test_layer_numbers_follow_the_notation():
    assert check_answer(THETA, {"a2": A1}).ok and check_answer(NIELSEN, {"a2": A1, "delta2": dZ1}).ok
    assert check_answer(DLS, {"A2": A2, "dZ2": dZ2}).ok
    assert check_answer(DLS, {"dZ2": dZ1}).verdict == "wrong"


def test_square_gradient_is_oriented_by_the_notation():
    dW1 = compute_dls_gradients()["dW1"]
    assert check_answer(DLS, {"dW1": dW1}).ok and check_answer(MLS, {"dJ_dW1": dW1.T}).ok
    diagnosis = check_answer(MLS, {"dW1": dW1})
    assert "dJ_dW1 differs in 6 of 9 entries." in diagnosis.message
    assert not find_foreign_symbols(diagnosis.message, MLS)


def test_dls_unrolls_each_array_by_rows():
    assert check_answer(
        DLS, {"grad": np.concatenate([a.ravel() for a in compute_dls_gradients().values()])}
    ).ok


@pytest.mark.parametrize("template", ["grads = {!r}", "{!r}"])
@pytest.mark.parametrize("factor", [1, 2])
def test_cs231n_penalties_are_right(template, factor):
    reg = LAMBDA / M
    answer = template.format(compute_cs231n_gradients(factor * reg))
    answer += f"\nL = {DATA_COST + factor / 2 * reg * SQUARES}\nreg = {reg}\nN = {M}\nscores = {Z2.T!r}"
    diagnosis = check_answer(CS231N, answer + f"\ndscores = {dZ2.T / M!r}\ndz1 = {dZ1.T / M!r}")
    assert diagnosis.ok and not diagnosis.mistakes
    assert ("reg ΣW², which some" in diagnosis.message) == (factor == 2)


def test_cs231n_mistakes_are_named_in_its_terms():
    diagnosis = check_answer(CS231N, f"grads = {compute_cs231n_gradients(LAMBDA)!r}")
    assert diagnosis.mistakes == ["lambda-not-divided-by-m"] and "reg is multiplied by N" in diagnosis.message
    assert check_answer(CS231N, {"dscores": dZ2.T}).mistakes == ["not-divided-by-m"]


@pytest.mark.parametrize("columns", [slice(None), slice(3, 4)], ids=["sum", "one example"])
def test_nielsen_nabla_has_no_mean_and_no_penalty(columns):
    nabla_w = [dZ1[:, columns] @ X[:, columns].T, dZ2[:, columns] @ A1[:, columns].T]
    nabla_b = [delta[:, columns].sum(axis=1, keepdims=True) for delta in (dZ1, dZ2)]
    assert check_answer(NIELSEN, f"nabla_w = {nabla_w!r}\nnabla_b = {nabla_b!r}").ok
    assert check_answer(NIELSEN, f"nabla_w2 = {nabla_w[0]!r}\nnabla_w[-1] = {nabla_w[1]!r}").ok
    assert check_answer(NIELSEN, {"nabla_w2": nabla_w[0].T}).verdict == "wrong"


def test_restated_alpha_is_the_course_value():
    project = replace(PROJECT, settings=Settings(optimizer="momentum", alpha=0.05))
    assert check_answer(DLS, {"learning_rate": 0.5, "A1": A1}, project).ok


@pytest.mark.parametrize("language", ["en", "zh_CN"])
@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
def test_mistake_texts_have_no_foreign_symbol(notation, language):
    names = [*list_applicable_mistakes(notation), *(ALL_MISTAKES.keys() - MISTAKES.keys())]
    set_language(language)
    try:
        with use_notation(notation):
            text = "\n".join(f"{get_mistake_title(name)}. {get_mistake_fix(name)}" for name in names)
    finally:
        set_language("en")
    assert not find_foreign_symbols(text, notation)
