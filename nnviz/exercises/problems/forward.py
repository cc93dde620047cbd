"""The forward pass: z and a of each layer."""

from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.dense_case import DenseCase, draw_dense_givens
from nnviz.exercises.variant import Formula, Givens, Question, Values, Variant
from nnviz.i18n import _
from nnviz.nn.activations import sigmoid
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.symbols import Quantity, Symbol

DEFAULT_SIZES = (2, 3, 2)


def draw_forward_givens(rng: Random, options: ExerciseOptions) -> Givens | None:
    return draw_dense_givens(rng, options, DEFAULT_SIZES)


def build_forward_variant(givens: Givens) -> Variant:
    case = DenseCase(givens)
    return Variant(
        type_id="forward",
        givens=givens,
        statement=f"{_('Propagate the input forward through the network.')} {case.describe_layout()}",
        given_lines=case.build_given_lines(),
        questions=build_forward_questions(case),
        build_project=case.build_project,
    )


def build_forward_questions(case: DenseCase) -> list[Question]:
    return [build(case, l) for l in range(2, case.L + 1) for build in (_build_z_question, _build_a_question)]


def read_layer(case: DenseCase, values: Values, quantity: Quantity, l: int) -> Array:
    """Return z, a or δ of layer `l` from the answers `values`, as units × examples. Layer 1 is the input."""
    return case.X.T if l == 1 else case.from_answer(values[case.get_name(quantity, l)])


def list_layer_names(case: DenseCase, l: int, *quantities: Quantity) -> tuple[str, ...]:
    """Return the question names of `quantities` in layer `l`. The input layer has none."""
    return tuple(case.get_name(quantity, l) for quantity in quantities if l > 1)


def list_output_aliases(case: DenseCase, quantity: Quantity, l: int) -> tuple[str, ...]:
    """Return the other names of `quantity` if `l` is the output layer, such as zL and scores."""
    names = [f"{case.get_name(quantity)}L", case.notation.output_aliases.get(quantity, "")]
    if quantity == Quantity.ACTIVATION:
        names += [case.get_name(Quantity.OUTPUT), "h", "h(x)", "yhat"]
    return tuple(name for name in names if name and l == case.L)


def has_nonlinear_source(case: DenseCase, l: int) -> bool:
    """Return whether a differs from z in layer `l` of every variant."""
    name = case.architecture.get_activation(l) if l > 1 else "linear"
    return name != "linear" and not (case.get_activation(l).has_kink and case.network.sizes[l - 1] == 1)


def _build_z_question(case: DenseCase, l: int) -> Question:
    W, b = case.theta[l - 1][:, 1:], case.theta[l - 1][:, :1]

    def create_formula(
        weights: Array, bias: Array | float, source: Quantity = Quantity.ACTIVATION
    ) -> Formula:
        return lambda values: case.to_answer(weights @ read_layer(case, values, source, l - 1) + bias)

    mistakes = {"bias-omitted": create_formula(W, 0.0)}
    if W.shape[0] == W.shape[1] > 1:
        mistakes["weights-transposed"] = create_formula(W.T, b)
    if has_nonlinear_source(case, l - 1):
        mistakes["activation-omitted"] = create_formula(W, b, Quantity.WEIGHTED_INPUT)
    return Question(
        name=case.get_name(Quantity.WEIGHTED_INPUT, l),
        symbol=Symbol(Quantity.WEIGHTED_INPUT, l),
        prompt=_("The weighted sums of layer {number}").format(number=l + case.notation.layer_offset),
        hint=_("For each unit, multiply every incoming value by its weight, add these up, and add the bias."),
        expected=case.to_answer(case.propagation.z[l]),
        build_steps=partial(case.build_steps, l, StepKind.WEIGHTED_INPUT),
        dependencies=list_layer_names(case, l - 1, Quantity.ACTIVATION),
        compute=create_formula(W, b),
        mistakes=mistakes,
        rounding_count=2 if l == 2 else W.shape[1],  # the products of layer 2 have two decimals
        aliases=list_output_aliases(case, Quantity.WEIGHTED_INPUT, l),
        bias_entry="one" if case.m == 1 else None,
    )


def _build_a_question(case: DenseCase, l: int) -> Question:
    name = case.architecture.get_activation(l)

    def create_formula(g: Callable[[Array, Array], Array], sign: int = 1) -> Formula:
        def compute_a(values: Values) -> Array:
            z = sign * read_layer(case, values, Quantity.WEIGHTED_INPUT, l)
            return case.to_answer(g(z, np.empty_like(z)))

        return compute_a

    mistakes = {"activation-omitted": create_formula(np.positive)} if has_nonlinear_source(case, l) else {}
    if name == "sigmoid":
        mistakes["sigmoid-sign-flipped"] = create_formula(sigmoid, -1)
    elif name == "softmax":
        mistakes["softmax-as-sigmoid"] = create_formula(sigmoid)
    return Question(
        name=case.get_name(Quantity.ACTIVATION, l),
        symbol=Symbol(Quantity.ACTIVATION, l),
        prompt=_("The activations of layer {number}").format(number=l + case.notation.layer_offset),
        hint=_("Apply @activation_function to the weighted sums of this layer."),
        expected=case.to_answer(case.propagation.a_without_bias[l]),
        build_steps=partial(case.build_steps, l, StepKind.ACTIVATION),
        dependencies=list_layer_names(case, l, Quantity.WEIGHTED_INPUT),
        compute=create_formula(case.get_activation(l).g),
        mistakes=mistakes,
        rounding_count={"sigmoid": 2, "tanh": 3, "softmax": case.network.sizes[-1] + 1}.get(name, 1),
        aliases=list_output_aliases(case, Quantity.ACTIVATION, l),
        bias_entry="one" if case.m == 1 else None,
    )
