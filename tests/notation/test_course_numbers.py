"""Displayed numbers against numpy formulas that are written in each course's own convention."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import nnviz
from nnviz.errors import InputError
from nnviz.i18n import DEFAULT_SYMBOLS, _, set_language
from nnviz.io.arrays.literals import format_matrix
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import CS231N, DLS, NOTATIONS, THETA, use_notation
from nnviz.notation.symbols import Quantity
from nnviz.pairing import create_project_from_arrays
from nnviz.project.evaluation import evaluate_project
from nnviz.project.notation_ids import NOTATION_IDS
from nnviz.steps.derivation.vectorized import build_vectorized_passes
from nnviz.steps.inspection import explain_unit, explain_weight, explain_weight_effect
from nnviz.steps.sequence import GRANULARITIES, StepSequence
from nnviz.steps.step import Matrix, Trace, Value, get_item_expression
from tests.support.cases import FUNCTION_COMBINATIONS, create_random_project
from tests.support.notations import FOREIGN_PATTERNS, filter_foreign_texts

COURSE_IDS = list(FOREIGN_PATTERNS)
M, LAMBDA, ALPHA = 5, 0.7, 0.3


def create_project():
    random = np.random.default_rng(0)
    network = nnviz.Network(
        [random.normal(size=(4, 4)), random.normal(size=(2, 5))], activation="tanh", output="softmax"
    )
    project = create_project_from_arrays(network, random.normal(size=(M, 3)), np.eye(2)[[0, 1, 1, 0, 1]])
    return project.with_settings(lam=LAMBDA, alpha=ALPHA, optimizer="gd", auto_lambda=False)


def compute_column_course(project):
    """Return the arrays of DLS and Nielsen: W is units × inputs, and examples are columns."""
    (b1, W1), (b2, W2) = ((theta[:, :1], theta[:, 1:]) for theta in project.network.theta.values())
    X, Y = project.data.get_inputs().T, project.data.Y.T
    Z1 = W1 @ X + b1
    Z2 = W2 @ np.tanh(Z1) + b2
    dZ2 = np.exp(Z2) / np.exp(Z2).sum(axis=0) - Y
    dZ1 = W2.T @ dZ2 * (1 - np.tanh(Z1) ** 2)
    dW1, db1 = dZ1 @ X.T / M + LAMBDA / M * W1, dZ1.sum(axis=1, keepdims=True) / M
    return [W1, b1, Z1[:, :1], dZ2[:, :1], dZ1[:, :1], dW1, db1]


def compute_row_course(project, is_cs231n):
    """Return the arrays of MLS and CS231n: W is inputs × units, and examples are rows."""
    (b1, W1), (b2, W2) = ((theta[:, 0], theta[:, 1:].T) for theta in project.network.theta.values())
    X, Y = project.data.get_inputs(), project.data.Y
    z1 = X @ W1 + b1
    scores = np.tanh(z1) @ W2 + b2
    dscores = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True) - Y
    error_divisor, sum_divisor = (M, 1) if is_cs231n else (1, M)
    dscores /= error_divisor
    dz1 = dscores @ W2.T * (1 - np.tanh(z1) ** 2)
    dW1, db1 = X.T @ dz1 / sum_divisor + LAMBDA / M * W1, dz1.sum(axis=0) / sum_divisor
    return [W1, b1[None], z1[:1], dscores[:1], dz1[:1], dW1, db1[None]]


@pytest.mark.parametrize(
    ("notation_id", "names"),
    [
        ("dls", "W^[1] b^[1] Z^[1] dZ^[2] dZ^[1] dW^[1] db^[1]"),
        ("nielsen", "w² b² z² δ³ δ² ∂C/∂w² ∂C/∂b²"),
        ("mls", "W^[1] b^[1] z^[1] ∂L/∂z^[2] ∂L/∂z^[1] ∂J/∂W^[1] ∂J/∂b^[1]"),
        ("cs231n", "W1 b1 z1 dz2 dz1 dW1 db1"),
    ],
)
def test_steps_display_course_arrays(notation_id, names):
    project, notation = create_project(), NOTATIONS[notation_id]
    has_columns = notation_id in ("dls", "nielsen")
    arrays = (
        compute_column_course(project) if has_columns else compute_row_course(project, notation is CS231N)
    )
    with use_notation(notation):
        steps = list(StepSequence(project))
    displayed = {}
    for item in (item for step in steps for line in step.lines for item in line if isinstance(item, Matrix)):
        displayed.setdefault(notation.format_text(item.name), item.values)
    for name, expected in zip(names.split(), arrays, strict=True):
        np.testing.assert_allclose(displayed[name], expected, strict=True, err_msg=name)
    update = next(step for step in steps if step.step_key.kind is StepKind.UPDATE)
    for line, old, gradient in zip(update.lines, arrays[:2], arrays[-2:], strict=True):
        np.testing.assert_allclose(line[-1].values, old - ALPHA * gradient)
    assert not {step.step_key.kind for step in steps} & {StepKind.BIAS, StepKind.DROP_BIAS}


def evaluate_line(items):
    """Evaluate the numbers and operators of `items` as Python. A product of two matrices is @."""
    operators = {" − ": "-", " ⊙ ": "*", " / ": "/", " + ": "+", "(": "(", ")": ")"}
    values = [item.values if isinstance(item, Matrix) else getattr(item, "value", None) for item in items]
    source = ""
    for index, item in enumerate(items):
        if values[index] is not None:
            source += f"values[{index}]"
        elif item == "·":
            source += "@" if np.ndim(values[index - 1]) and np.ndim(values[index + 1]) else "*"
        else:
            source += operators[item]
    return eval(source, {"values": values})


@pytest.mark.parametrize("granularity", ["layer", "unit"])
@pytest.mark.parametrize("notation_id", COURSE_IDS)
def test_displayed_operands_give_displayed_result(notation_id, granularity):
    skipped_kinds = (StepKind.INPUT, StepKind.ACTIVATION, StepKind.COST, StepKind.TOTAL_COST)
    project = create_project()
    mistakes = ("not-divided-by-m", "bias-regularized", "lambda-not-divided-by-m", "wrong-bias-entry-dropped")
    variants = [replace(project, mistakes=frozenset({name})) for name in MISTAKES if name in mistakes]
    for variant in (project, *variants):
        with use_notation(NOTATIONS[notation_id]):
            steps = [
                step for step in StepSequence(variant, granularity) if step.step_key.kind not in skipped_kinds
            ]
        for line in (line for step in steps for line in step.lines):
            *operands, _equals, result = line[not isinstance(line[0], Matrix | Value | str) :]
            expected = result.values if isinstance(result, Matrix) else result.value
            np.testing.assert_allclose(evaluate_line(operands), expected, atol=1e-12)


def list_step_texts(notation, step):
    items = [step.formula, *(get_item_expression(item) for line in step.lines for item in line)]
    return [step.title, step.explanation, *map(notation.format_markup, items)]


@pytest.mark.parametrize("language", ["en", "zh_CN"])
@pytest.mark.parametrize("notation_id", COURSE_IDS)
def test_steps_contain_no_foreign_symbol(notation_id, language, request):
    request.addfinalizer(lambda: set_language("en"))
    set_language(language)
    base_project, notation = create_random_project(0, m=2, penalty="l1"), NOTATIONS[notation_id]
    projects = [
        *(create_random_project(seed, m=1, **model) for seed, model in enumerate(FUNCTION_COMBINATIONS)),
        *(base_project.with_settings(optimizer=optimizer) for optimizer in OPTIMIZERS),
        *(replace(base_project, mistakes=frozenset({name})) for name in MISTAKES),
        nnviz.load("mazur"),
    ]
    texts = set()
    with use_notation(notation):
        for project in projects:
            trace, evaluation = Trace.from_row(project, 0), evaluate_project(project)
            weights = (Weight(1, 1, 0), Weight(1, 1, 1))
            steps = [
                *(step for granularity in GRANULARITIES for step in StepSequence(project, granularity)),
                *(explain_unit(trace, Unit(l, 1)) for l in (1, 2)),
                *(explain_weight(trace, weight, evaluation) for weight in weights),
                *(explain_weight_effect(trace, weight) for weight in weights),
            ]
            texts.update(text for step in steps for text in list_step_texts(notation, step))
        # This mistake exists only in code that has a bias unit, so its remedy names one.
        texts = {text.replace(_(MISTAKES["wrong-bias-entry-dropped"].fix), "") for text in texts}
    assert filter_foreign_texts(notation_id, texts) == set()


def get_script_inputs(project, passes, notation):
    lam = project.settings.lam / (project.data.m if notation is CS231N else 1)
    arrays = notation.to_named_arrays(Quantity.WEIGHT, project.network.theta)
    return arrays | {"X": passes.X, "Y": passes.Y, notation.format_identifier(Quantity.REGULARIZATION): lam}


def list_batch_projects():
    projects = [
        create_random_project(seed, m=3, penalty=("l1", "l2")[seed % 2], **model).with_settings(lam=0.5)
        for seed, model in enumerate(FUNCTION_COMBINATIONS)
    ]
    saturated_projects = [project.with_weights(project.network.weights * 900) for project in projects]
    return [*projects, *(p for p in saturated_projects if p.network.architecture.loss != "squared")]


@pytest.mark.parametrize("notation_id", COURSE_IDS)
def test_batch_numpy_code_gives_displayed_numbers(notation_id):
    notation = NOTATIONS[notation_id]
    for project in list_batch_projects():
        with use_notation(notation):
            passes = build_vectorized_passes(project)
        variables = get_script_inputs(project, passes, notation)
        exec(passes.format_code("numpy").split(passes.statements[0].numpy_code)[0], variables)
        for statement in passes.statements:
            with np.errstate(over="ignore"):
                exec(statement.numpy_code, variables)
            result, actual = statement.result, np.atleast_2d(variables[statement.variable])
            expected = np.atleast_2d(result.values if isinstance(result, Matrix) else result.value)
            np.testing.assert_allclose(
                actual, expected, 1e-6, 1e-7, err_msg=statement.numpy_code, strict=True
            )
        gradients = notation.from_named_arrays(Quantity.GRADIENT, variables)
        packed_gradient = np.concatenate([matrix.ravel() for matrix in gradients.values()])
        np.testing.assert_allclose(packed_gradient, evaluate_project(project).D, 1e-6, 1e-7)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_batch_octave_code_gives_displayed_numbers(tmp_path):
    lines = []
    for notation in map(NOTATIONS.get, COURSE_IDS):
        for project in list_batch_projects():
            with use_notation(notation):
                passes = build_vectorized_passes(project)
            inputs = get_script_inputs(project, passes, notation)
            lines += [f"{name} = {format_matrix(value, 'octave')};" for name, value in inputs.items()]
            lines.append(passes.format_code("octave"))
            for name, result in {s.variable: s.result for s in passes.statements}.items():
                expected = format_matrix(
                    result.values if isinstance(result, Matrix) else result.value, "octave"
                )
                lines.append(f"assert({name}, {expected}, 1e-6 * (1 + max(abs({name}(:)))));")
    (tmp_path / "batch.m").write_text("\n".join(lines))
    command = ["octave-cli", "--norc", "batch.m"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("granularity", GRANULARITIES)
def test_stored_index_identifies_step_in_every_notation(granularity):
    theta_sequence = StepSequence(create_project(), granularity)
    sequence = theta_sequence.with_notation(DLS)
    for index in range(len(sequence)):
        stored_index = sequence.to_stored_index(index)
        assert sequence.locate_step(index) == theta_sequence.locate_step(stored_index)
        assert sequence.from_stored_index(stored_index) == index
    assert sequence.from_stored_index(len(theta_sequence) - 1) == len(sequence) - 1


@pytest.mark.parametrize(
    ("notation_id", "expected"),
    [
        ("theta", "Θ₂₃⁽¹⁾ Θ₂₀⁽¹⁾ a⁽¹⁾ Θ⁽ˡ⁾ δ⁽ᴸ⁾ J @home"),
        ("mls", "W₃₂^[1] b₂^[1] a^[0] W^[l+1] ∂L/∂z^[L] J @home"),
        ("dls", "W₂₃^[1] b₂^[1] A^[0] W^[l+1] dZ^[L] J @home"),
        ("cs231n", "W1₃₂ b1₂ x W⁽ˡ⁺¹⁾ dz⁽ᴸ⁾ L @home"),
        ("nielsen", "w₂₃² b₂² a¹ wˡ⁺¹ δᴸ C @home"),
    ],
)
def test_placeholders_take_stored_indices(notation_id, expected):
    prose = "@weight[1,2,3] @weight[1,2,0] @activation[1] @weight[l] @error[L] @cost @home"
    assert NOTATIONS[notation_id].expand_text(prose) == expected


def test_messages_use_active_notation():
    assert THETA.prose_symbols == DEFAULT_SYMBOLS and tuple(NOTATIONS) == NOTATION_IDS
    with use_notation(CS231N):
        assert _("Landscape of @cost") == "Landscape of L"
    assert _("Landscape of @cost") == "Landscape of J"


def test_project_file_omits_unset_notation(tmp_path):
    path, project = tmp_path / "project.nnviz", nnviz.load("xnor")
    save_project(project, path)
    assert read_project(path).notation is None and "notation" not in path.read_text(encoding="utf-8")
    save_project(replace(project, notation="dls"), path)
    assert read_project(path).notation == "dls"
    path.write_text(path.read_text(encoding="utf-8").replace('"dls"', '"other"'), encoding="utf-8")
    with pytest.raises(InputError, match="notation"):
        read_project(path)
