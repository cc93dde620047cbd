"""The steps of networks that are not dense."""

import re
from dataclasses import replace

import numpy as np
import pytest

from nnviz.export.handout import format_worked_example
from nnviz.nn.parameters import Unit, Weight, split_layers
from nnviz.notation.notations import NOTATIONS, use_notation
from nnviz.notation.symbols import flatten_expression
from nnviz.steps.inspection import explain_unit, explain_weight_effect
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import Matrix, Value
from tests.support.layered import CASES, create_project

REPLACEMENTS = {"−": "-", "⊙": "*", "·": "*", "√": "np.sqrt"}


def evaluate_line(line):
    """Return both sides of the last equation of `line`, computed from the displayed operands alone."""
    operands, code = [], ""
    for item in line[:-2]:
        if isinstance(item, Value | Matrix):
            code += f"operands[{len(operands)}]"
            operands.append(item[0])
        else:
            code += "".join(part for part in flatten_expression(item) if isinstance(part, str))
    code = re.split("[=→]", code)[-1]
    code = re.sub(r"\\frac\{1\}\{(\d+)\}", r"1 / \1 *", code)
    code = re.sub(r"Σ (\S+( ⊙ \S+)?)", r"np.sum(\1)", re.sub(r"max (\S+)", r"np.max(\1)", code))
    for symbol, replacement in REPLACEMENTS.items():
        code = code.replace(symbol, replacement)
    return eval(code.strip()), line[-1][0]


@pytest.mark.parametrize("notation", ["theta", "cs231n"])
@pytest.mark.parametrize(("input_shape", "layers"), CASES)
def test_each_displayed_equation_holds(input_shape, layers, notation, monkeypatch):
    monkeypatch.setattr("nnviz.steps.step.MAX_TERMS", 10**6)
    project, line_count = create_project(input_shape, layers, row_count=5), 0
    with use_notation(NOTATIONS[notation]):
        sequence = StepSequence(project)
        for index, (kind, l, _j) in enumerate(sequence.example_keys, 2 * len(sequence.example_keys)):
            if kind in ("z", "back", "Delta") and not sequence.get_trace(2).is_dense(l + (kind != "z")):
                for line in sequence[index].lines:
                    actual, expected = evaluate_line(line)
                    np.testing.assert_allclose(actual, expected, atol=1e-12, err_msg=f"{kind} {l}")
                    line_count += 1
    assert line_count >= 6


@pytest.mark.parametrize(("input_shape", "layers"), CASES)
def test_examples_add_up_to_the_gradient_that_training_descends(input_shape, layers):
    project = create_project(input_shape, layers, row_count=5, alpha=0.1)
    sequence = StepSequence(project, iteration=3)
    network, updated = project.network, sequence.updated_project.network
    for l, theta in network.theta.items():
        increments = [sequence.get_trace(k).propagation.Delta[l] for k in range(5)]
        np.testing.assert_allclose(updated.theta[l], theta - 0.1 * np.mean(increments, axis=0), atol=1e-13)
        np.testing.assert_allclose(
            split_layers(sequence.evaluation.D, network.sizes)[l], np.mean(increments, axis=0), atol=1e-13
        )
        partial_Delta = sequence.compute_Delta(3 * len(sequence.example_keys) - 1)[l]
        np.testing.assert_allclose(partial_Delta, np.sum(increments[:3], axis=0), atol=1e-13)


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize(("input_shape", "layers"), CASES[2::2])
def test_handout_and_inspection_cover_every_layer(input_shape, layers, notation):
    project = replace(create_project(input_shape, layers, row_count=3, batch_size=2, lam=0.1))
    with use_notation(NOTATIONS[notation]):
        for granularity, output_format in (("layer", "latex"), ("example", "markdown"), ("layer", "text")):
            text = format_worked_example(
                StepSequence(project, granularity), output_format, 2, NOTATIONS[notation]
            )
        assert "Normalize" in text
        assert ("Θ" in text) == (notation == "theta")
        sequence = StepSequence(project, "unit")
        assert all(sequence[index].lines for index in range(0, len(sequence.example_keys), 13))
        trace = sequence.get_trace(0)
        assert all(explain_unit(trace, Unit(l, 2)).lines for l in range(1, trace.L + 1))
        assert all(explain_weight_effect(trace, Weight(l, 2, 1)).lines for l in trace.theta)
