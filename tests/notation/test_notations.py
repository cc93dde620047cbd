import re
from dataclasses import replace

import numpy as np
import pytest

import nnviz
from nnviz.export.context import ExportContext
from nnviz.export.handout import format_worked_example
from nnviz.export.images import compute_diagram_layout, ensure_qt
from nnviz.export.weights import format_weights_latex
from nnviz.figures.diagram.composition import draw_diagram
from nnviz.figures.shapes import Group, Math, Text
from nnviz.figures.step_card import draw_step_card
from nnviz.figures.theme import LIGHT
from nnviz.grading.homework import diagnose_variables
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import NOTATIONS, THETA
from nnviz.notation.symbols import Quantity, Symbol, parse_formula
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.inspection import explain_unit, explain_weight
from nnviz.steps.sequence import GRANULARITIES, StepSequence
from nnviz.steps.step import StepKey, Trace, get_item_expression
from tests.support.cases import FUNCTION_COMBINATIONS, create_random_project

BRACKET_NOTATION = replace(
    THETA,
    id="brackets",
    letters=THETA.letters
    | {
        Quantity.WEIGHT: "W",
        Quantity.PARAMETERS: "W",
        Quantity.ACCUMULATOR: "S",
        Quantity.GRADIENT: "dW",
        Quantity.ERROR: "dZ",
        Quantity.HYPOTHESIS: "f(x)",
        Quantity.LEARNING_RATE: "η",
    },
    identifiers=THETA.identifiers | {Quantity.GRADIENT: "dW"},
    layer_offset=-1,
    layer_format="^{[#]}",
)
THETA_PATTERN = re.compile(r"[ΘΔδα]|\bD\b|\^\{\(|⁽")


@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
def test_notation_has_letter_for_every_quantity(notation):
    assert set(notation.letters) == set(notation.identifiers) == set(Quantity)


@pytest.mark.parametrize(
    ("notation", "symbol", "expected"),
    [
        (THETA, Symbol(Quantity.WEIGHT, 1, 2, 0), ("Θ_{20}^{(1)}", "Θ₂₀⁽¹⁾", r"\Theta_{20}^{(1)}")),
        (THETA, Symbol(Quantity.GRADIENT, 2, 10, "i"), ("D_{10,i}^{(2)}", "D₁₀,ᵢ⁽²⁾", "D_{10,i}^{(2)}")),
        (BRACKET_NOTATION, Symbol(Quantity.WEIGHT, 1), ("W^{[1]}", "W^[1]", "W^{[1]}")),
        (BRACKET_NOTATION, Symbol(Quantity.ACTIVATION, 1, 2), ("a_{2}^{[0]}", "a₂^[0]", "a_{2}^{[0]}")),
        (
            replace(THETA, is_source_index_first=True, matrix_layer_offset=1),
            Symbol(Quantity.GRADIENT, 1, 2, 3),
            ("D_{32}^{(2)}", "D₃₂⁽²⁾", "D_{32}^{(2)}"),
        ),
    ],
)
def test_symbol_is_rendered_as_markup_text_and_latex(notation, symbol, expected):
    assert (
        notation.format_markup(symbol),
        notation.format_text(symbol),
        notation.format_latex(symbol),
    ) == expected


def test_registry_formula_is_rendered_in_notation():
    assert BRACKET_NOTATION.format_markup(parse_formula(OPTIMIZERS["gd"].formula)) == "W ← W − η dW"
    assert THETA.format_markup(parse_formula("exp $weighted_input_{k}")) == "exp z_{k}"


def list_projects():
    base_project = create_random_project(0, m=2, penalty="l1")
    return [
        *(create_random_project(seed, m=1, **model) for seed, model in enumerate(FUNCTION_COMBINATIONS)),
        *(base_project.with_settings(optimizer=optimizer) for optimizer in OPTIMIZERS),
        *(replace(base_project, mistakes=frozenset({name})) for name in MISTAKES),
        nnviz.load("mazur"),
    ]


def test_step_formulas_and_value_names_follow_notation():
    for project in list_projects():
        trace = Trace.from_row(project, 0)
        steps = [step for granularity in GRANULARITIES for step in StepSequence(project, granularity)]
        explanations = [
            *(
                explain_unit(trace, unit, notation=BRACKET_NOTATION)
                for unit in (Unit(1, 0), Unit(1, 1), Unit(2, 1))
            ),
            explain_weight(trace, Weight(1, 1, 1), evaluate_project(project), BRACKET_NOTATION),
        ]
        assert not any(THETA_PATTERN.search(step.title) for step in explanations)
        for step in [*steps, *explanations]:
            for item in [step.formula, *(item for line in step.lines for item in line)]:
                assert not THETA_PATTERN.search(BRACKET_NOTATION.format_markup(get_item_expression(item)))


def collect_labels(shapes):
    labels = []
    for shape in shapes:
        if isinstance(shape, Group):
            labels += collect_labels(shape.build_shapes())
        elif isinstance(shape, Math | Text):
            labels.append(shape[2])
    return labels


@pytest.mark.parametrize(("preset", "expected_label"), [("xnor", "a_{1}^{[1]}"), ("digits", "W^{[1]}")])
def test_diagram_labels_follow_notation(preset, expected_label):
    ensure_qt()
    context = ExportContext(nnviz.load(preset), step_key=StepKey(StepKind.EXAMPLE), notation=BRACKET_NOTATION)
    labels = collect_labels(draw_diagram(*compute_diagram_layout(context)))
    assert {expected_label, "W > 0", "error dZ"} <= set(labels)
    assert not list(filter(THETA_PATTERN.search, labels))


def test_step_card_and_documents_follow_notation():
    ensure_qt()
    step_sequence = StepSequence(nnviz.load("xnor"))
    card_shapes = draw_step_card(step_sequence[2], 860, 210, LIGHT, BRACKET_NOTATION)
    assert "z^{[1]} = W^{[1]} a^{[0]}" in collect_labels(card_shapes)
    handout = format_worked_example(step_sequence, "markdown", notation=BRACKET_NOTATION)
    assert "z^{[1]} = W^{[1]} a^{[0]}" in handout and r"\Theta" not in handout
    assert "W^{[2]} = " in format_weights_latex(step_sequence.project.network, notation=BRACKET_NOTATION)


def test_diagnosis_names_gradient_in_notation():
    project = nnviz.load("mazur")
    variables = {"D1": np.arange(1.0, 7.0).reshape(2, 3)}
    message = diagnose_variables(project, variables, notation=BRACKET_NOTATION).message
    assert "dW1 differs in 6 of 6 entries" in message and "dW1, row 2, column 2" in message
